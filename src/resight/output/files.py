"""Writing results to files, never at the cost of users' own."""

import io
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from PIL import Image, PngImagePlugin

from resight.arrays import Bytes
from resight.errors import ResightError, UsageError
from resight.example import Example
from resight.media.files import cause
from resight.media.packets import MAGIC, SUFFIX
from resight.store.layout import is_there

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")
# In every picture, plot and video that we write.
SIGNATURE = "Drawn by Resight"
# By its suffix, what shows near the start or the end of a file that it is an earlier result, and may be replaced.
_EARLIER_RESULTS = {
    **dict.fromkeys(PICTURE_SUFFIXES, rf"\A.{{,256}}{SIGNATURE}".encode()),
    ".csv": rb"\A\xef\xbb\xbf(name,time,timecode,seconds|label,from,to,start|topic,appearances,photos),",
    ".mp4": SIGNATURE.encode(),
    ".otio": rb'"name": "Found"',
    ".pdf": rf"/Creator \({SIGNATURE}".encode(),
    ".svg": f"<dc:title>{SIGNATURE}".encode(),
    SUFFIX: rb"\A" + re.escape(MAGIC),
}
# The one output that may have any suffix.
_VOCABULARY = rb"\APK\x03\x04.{26}(version|method)\.npy"
_END_BYTES = 2**16


def check_destination(path: Path, suffixes: Collection[str] = (), examples: Iterable[Example] = ()) -> None:
    """Refuse, before the work is done, a path that cannot or must not be written."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder: name a file to write")
    if suffixes and path.suffix.lower() not in suffixes:
        raise UsageError(f"cannot write {path} in that format: end the name with {' or '.join(suffixes)}")
    if not is_there(path) and not path.parent.is_dir():
        raise UsageError(f"cannot write {path}: the folder {path.parent} does not exist; create it first")
    if not path.is_file():
        return
    inputs = [
        Path(name)
        for example in examples
        for name in (example.image, example.mask)
        if isinstance(name, str | os.PathLike)
    ]
    if any(name.exists() and name.samefile(path) for name in inputs):
        raise UsageError(f"{path} is an example or a mask, and will not be overwritten: choose another name")
    sign = _EARLIER_RESULTS[path.suffix.lower()] if suffixes else _VOCABULARY
    with path.open("rb") as file:
        head = file.read(_END_BYTES)
        file.seek(max(path.stat().st_size - _END_BYTES, len(head)))
        if head and not re.search(sign, head + file.read(), re.DOTALL):
            raise UsageError(f"{path} holds something that Resight did not write: choose another name, or delete it")


def write_file(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Replace the file whole or not at all. A link is replaced, and what it points to is left alone."""
    draft = path.with_name(f".resight-{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            yield file
        draft.replace(path)
    except OSError as error:
        raise cannot_write(path, error) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def cannot_write(path: Path, error: Exception) -> ResightError:
    return ResightError(f"cannot write {path}: {cause(error)}; choose another place")


def write_picture(path: Path, pixels: Bytes) -> None:
    """Write (rows, columns, 3) RGB as PNG or JPEG, as the suffix says."""
    picture, data = Image.fromarray(pixels), io.BytesIO()
    if path.suffix.lower() == ".png":
        notes = PngImagePlugin.PngInfo()
        notes.add_text("Comment", SIGNATURE)
        picture.save(data, "PNG", pnginfo=notes, compress_level=2)
    else:
        picture.save(data, "JPEG", comment=SIGNATURE, quality=90, subsampling="4:4:4")
    write_file(path, data.getvalue())
