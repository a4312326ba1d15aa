"""`resight demo`."""

from pathlib import Path
from shlex import quote
from typing import Annotated

from typer import Argument

from resight.cli.messages import announce_compiling, say
from resight.errors import MediaError
from resight.output.text import printable


def demo(
    folder: Annotated[Path, Argument(metavar="FOLDER", description="Where to put it all.")] = Path("resight-demo"),
) -> None:
    """Index and search a few sample photos and a clip."""
    from resight.demo import make_material
    from resight.index import Index
    from resight.output.files import write_picture
    from resight.output.sheet import draw_sheet
    from resight.output.table import report

    material = make_material(folder)
    say(f"Made a few photos and a clip in {folder}. Now indexing and searching them.")
    announce_compiling()
    with Index.open(folder / "demo.index", create=True) as index:
        if problems := index.add(material.collection, retry=True).problems:
            raise MediaError(f"{problems[0].path}: {problems[0].reason}")
        present, absent = (index.search(example, top=None) for example in (material.present, material.absent))
    sheet = folder / "sheet.png"
    write_picture(sheet, draw_sheet([material.present], present))
    print(f"\nWhere is the postcard of {printable(material.present.image)}?\n\n{report(present)}")
    print(f"\nWhere are the coins of {printable(material.absent.image)}?\n\n{report(absent)}")
    print(f"\nOpen {printable(sheet)} to see the postcard outlined in each hit.")
    print(f"To try the web page: resight serve --index {printable(quote(str(folder / 'demo.index')))}")
