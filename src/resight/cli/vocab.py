"""`resight vocab train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from resight.cli.common import announce_compiling, messages, say
from resight.errors import InputError
from resight.output.text import counted


def train(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Photos like those that you will search.")],
    out: Annotated[Path, Option(metavar="FILE", help="Where to write the vocabulary.")],
    words: Annotated[int, Option(metavar="N", help="The number of visual words, a power of two.")] = 65536,
    seed: Annotated[int, Option(min=0, metavar="N", help="The same seed and photos give the same vocabulary.")] = 0,
) -> None:
    """Train a vocabulary for `resight index --vocabulary`."""
    from resight.indexing.walking import walk
    from resight.media.recognise import is_media
    from resight.output.files import check_destination, write_file
    from resight.vocabulary.training import train_vocabulary

    check_destination(out)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder: name a folder of photos")
    photos = [Path(found.path) for found in walk([folder.resolve()], out) if is_media(found.path)]
    if not photos:
        raise InputError(f"{folder} holds no photos: name a folder that does")
    announce_compiling()
    with messages().status("Training"):
        vocabulary = train_vocabulary(photos, words=words, seed=seed)
    write_file(out, vocabulary.to_bytes())
    say(f"Wrote {counted(vocabulary.word_count, 'word')} to {out}")
