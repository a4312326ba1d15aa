"""Make the index of the present format that every later release must open and search.

    python tests/store/make_fixture.py

Once a format has been released its fixture is never made again: a new format gets a new folder.
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1]))

from store.archive import clip, draw, photo, small_vocabulary

from resight import Index
from resight.store.editing import move_rows
from resight.store.layout import FORMAT_VERSION, LOCK
from resight.store.rows import FileRow
from resight.store.writer import open_writer

SHAPES = 14


def make(target):
    with TemporaryDirectory() as scratch:
        media = Path(scratch).resolve() / "media"
        index = Index.open(Path(scratch, "index"), create=True, vocabulary=small_vocabulary())
        for name, seed in {"one.png": 0, "sub folder/two.png": 1, "copy of one.png": 0, "removed.png": 2}.items():
            photo(media / name, seed, SHAPES)
        clip(media / "film.mp4", [3, 4], shapes=SHAPES)
        (media / "empty.jpg").touch()
        index.add(media)
        with open_writer(index.path) as writer:
            # No trace of this machine stays, and the removed photo's passage does.
            move_rows(writer.catalog, writer.catalog.rows(FileRow), media, Path("/media"))
            writer.catalog.delete(writer.catalog.get(FileRow, "/media/removed.png"))
            writer.forget_unused_contents()
            writer.shrink_catalog()
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(index.path, target / "index", ignore=shutil.ignore_patterns(LOCK))
    # Kept as files, since a later NumPy or Pillow may draw other pictures from the same seeds.
    for name, seed in {"one": 0, "removed": 2, "second shot": 4}.items():
        draw(seed, SHAPES).save(target / f"{name}.png", optimize=True)


if __name__ == "__main__":
    make(Path(__file__).with_name("fixtures") / f"format-{FORMAT_VERSION}")
