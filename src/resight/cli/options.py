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
        "--index", metavar="DIR", envvar="RESIGHT_INDEX", callback=expanded, help="The folder that holds the index."
    ),
]
ClusterOption = Annotated[
    str | None, Option(metavar="ADDRESS", help="Work on a Ray cluster: HOST:PORT, auto, or local to start one.")
]
FusionOption = Annotated[
    Fusion | None, Option(help="How the votes of several examples become one.  [default: the method's]")
]
MethodOption = Annotated[
    str | None, Option(metavar="NAME", help="The method: default, or the papers' bow, tree, he or pairs.")
]
SetOption = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="An option of the method, as in threshold=24. Can be repeated."),
]
OptionsFileOption = Annotated[Path | None, Option("--options", metavar="FILE", help="Such options, as TOML.")]
DEFAULT_TOP = 50
ByOption = Annotated[Grouping, Option(help="A hit for each shot, or only the best of each file.")]
WithinOption = Annotated[
    list[str] | None, Option("--in", metavar="FOLDER|GLOB", help="Search only here. Can be repeated.")
]
NoDeepOption = Annotated[bool, Option("--no-deep", help="Leave the index's learned vectors aside, and start sooner.")]
BoxOption = Annotated[
    list[str] | None,
    Option("--box", metavar="X0,Y0,X1,Y1", help="The object's left, top, right and bottom, in pixels."),
]
MaskOption = Annotated[
    list[str] | None,
    Option("--mask", metavar="FILE", help="A picture of the example's size that is non-zero on the object."),
]
TimeOption = Annotated[
    list[str] | None, Option("--time", metavar="TIME", help="The frame of a video to use, in seconds or as h:mm:ss.")
]
LabelsOption = Annotated[
    Path | None, Option("--labels", metavar="FILE", help="A CSV of files and labels.  [default: the folders' names]")
]
# Strings, because an empty Path would mean the current folder.
Paths = Annotated[list[str], Argument(metavar="PATH", help="Folders or files.", show_default=False)]
ExamplesOption = Annotated[
    Path | None, Option(metavar="DIR", help="The folder of the examples, if they are not with the topics.")
]
