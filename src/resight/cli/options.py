"""The options that several commands have."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from resight.options import Fusion, Grouping
from resight.store.layout import expanded

DEFAULT_INDEX = Path("resight.index")
IndexOption = Annotated[
    Path,
    Option(
        "--index",
        metavar="DIR",
        envvar="RESIGHT_INDEX",
        callback=expanded,
        description="The folder that holds the index.",
    ),
]
ClusterOption = Annotated[
    str | None, Option(metavar="ADDRESS", description="Work on a Ray cluster: HOST:PORT, auto, or local to start one.")
]
FusionOption = Annotated[
    Fusion | None, Option(description="How the votes of several examples become one.  [default: the method's]")
]
MethodOption = Annotated[
    str | None, Option(metavar="NAME", description="The method: default, or the papers' bow, tree, he or pairs.")
]
SetOption = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", description="An option of the method, as in threshold=24. Can be repeated."),
]
OptionsFileOption = Annotated[Path | None, Option("--options", metavar="FILE", description="Such options, as TOML.")]
DEFAULT_TOP = 50
ByOption = Annotated[Grouping, Option(description="A hit for each shot, or only the best of each file.")]
WithinOption = Annotated[
    list[str] | None, Option("--in", metavar="FOLDER|GLOB", description="Search only here. Can be repeated.")
]
NoDeepOption = Annotated[
    bool, Option("--no-deep", description="Leave the index's learned vectors aside, and start sooner.")
]
BoxOption = Annotated[
    list[str] | None,
    Option("--box", metavar="X0,Y0,X1,Y1", description="The object's left, top, right and bottom, in pixels."),
]
MaskOption = Annotated[
    list[str] | None,
    Option("--mask", metavar="FILE", description="A picture of the example's size that is non-zero on the object."),
]
TimeOption = Annotated[
    list[str] | None,
    Option("--time", metavar="TIME", description="The frame of a video to use, in seconds or as h:mm:ss."),
]
LabelsOption = Annotated[
    Path | None,
    Option("--labels", metavar="FILE", description="A CSV of files and labels.  [default: the folders' names]"),
]
# Strings, because an empty Path would mean the current folder.
Paths = Annotated[list[str], Argument(metavar="PATH", description="Folders or files.", show_default=False)]
ExamplesOption = Annotated[
    Path | None, Option(metavar="DIR", description="The folder of the examples, if they are not with the topics.")
]
