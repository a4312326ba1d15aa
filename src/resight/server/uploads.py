"""Pictures that are sent: checked before they are decoded, and kept either for one request or by id."""

import hashlib
import re
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import Self

from fastapi import HTTPException, UploadFile
from PIL import Image

from resight.errors import MediaError, ResightError
from resight.example import Example
from resight.media.files import naming
from resight.media.images import open_image, page_numbers
from resight.media.packets import is_packet
from resight.media.pictures import read_mask
from resight.media.sniffing import is_footage
from resight.server.cache import Cache, name_for
from resight.server.limits import MAX_MEGAPIXELS


class Scratch:
    """The files of one request. Errors that leave the block call them what their sender calls them."""

    def __init__(self) -> None:
        self._cleanup = ExitStack()
        self._names: dict[Path, str] = {}

    def __enter__(self) -> Self:
        self._folder = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="resight-")))
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._cleanup.close()
        if isinstance(error, ResightError):
            message = str(error)
            for path, name in self._names.items():
                message = message.replace(str(path), name)
            error.args = (message,)

    def receive(self, part: UploadFile, *, or_packet: bool = False) -> Path:
        """A file that holds the part, which is a picture within the limits. A packet is checked as it is used."""
        name = file_name(part)
        # Only a suffix tells TGA, and some RAW files from TIFF.
        suffix = PurePosixPath(name).suffix.lower()
        path = self._folder / f"{len(self._names):03}{suffix if re.fullmatch(r'[.][a-z0-9]{1,5}', suffix) else ''}"
        with path.open("wb") as file:
            shutil.copyfileobj(part.file, file)
        self.call(path, name)
        if or_packet and is_packet(Example(path)):
            return path
        with naming(path):
            if is_footage(path):
                raise MediaError("it is video or sound; send one frame, or a packet from `resight encode`")
        with naming(path), open_image(path) as image:
            sizes = [image.size]
            for page in page_numbers(image):
                image.seek(page)
                sizes.append(image.size)
        for size in sizes:
            check_pixels(name, *size)
        return path

    def call(self, path: Path, name: str) -> Path:
        self._names[path] = name
        return path


class Uploads:
    """They are named by their bytes, so that a link to a search can name its examples."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache

    def keep(self, path: Path) -> Path:
        return self._cache.get(digest(path)[:32] + path.suffix, lambda draft: shutil.copyfile(path, draft))

    def keep_mask(self, path: Path, width: int, height: int) -> Path:
        """Stretched to its example's size, at which a phone's browser could not paint."""
        check_pixels("the mask", width, height)

        def write(draft: Path) -> None:
            mask = read_mask(path)
            if not mask.any():
                raise MediaError(f"{path} is empty: paint the object white on black")
            Image.fromarray(mask).resize((width, height)).save(draft, "PNG", compress_level=1)

        return self._cache.get(name_for(digest(path), width, height, suffix=".png"), write)

    def find(self, id_: str) -> Path:
        if path := self._cache.find(id_):
            return path
        raise HTTPException(404, "the server no longer has the picture that was uploaded; add it again")


def check_pixels(name: str, width: int, height: int) -> None:
    if width * height > MAX_MEGAPIXELS * 10**6:
        limit = f"past the limit of {MAX_MEGAPIXELS} megapixels"
        raise HTTPException(413, f"{name} is {width}x{height} pixels, {limit}; send a smaller copy")


def file_name(part: UploadFile) -> str:
    """Without the folders that some clients send."""
    return re.split(r"[/\\]", part.filename or "")[-1] or "picture"


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
