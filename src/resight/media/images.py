"""Opening a picture file with Pillow, and what it states: its pages, orientation and date."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import IO, Any

from PIL import Image, UnidentifiedImageError
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag
from PIL.ImageFile import ImageFile

from resight.errors import MediaError
from resight.example import StrPath
from resight.media.files import cause, is_drive_fault, open_file
from resight.media.limits import MAX_PHOTO_MEGAPIXELS, check_size, too_large
from resight.media.sniffing import RAW_SUFFIXES

# Pillow would also take EPS, which is a program. The commonest come first, as the rest need all its plug-ins loaded.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000", "PSD")
_ANIMATED_FORMATS = ("GIF", "PNG", "WEBP", "AVIF")
_RAW = "camera RAW files are not supported; export it as JPEG or TIFF"
_PREVIEW_OR_MASK = 0b101  # of TIFF's NewSubfileType
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class _PillowSettings:
    """Pillow's size limit and warnings belong to the whole process, so they are ours only while we read."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._readers = 0
        self._restore = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            self._readers += 1
            if self._readers == 1:
                self._restore.callback(setattr, Image, "MAX_IMAGE_PIXELS", Image.MAX_IMAGE_PIXELS)
                self._restore.enter_context(warnings.catch_warnings())
                Image.MAX_IMAGE_PIXELS = MAX_PHOTO_MEGAPIXELS * 10**6
                warnings.filterwarnings("ignore", module=r"PIL\.")

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._readers -= 1
            if not self._readers:
                self._restore.close()


_settings = _PillowSettings()


@contextmanager
def open_image(path: StrPath) -> Iterator[ImageFile]:
    """The picture, not yet decoded. Whatever goes wrong with it inside the block becomes a MediaError."""
    suffix = Path(path).suffix.lower()
    with open_file(path) as file, _settings:
        try:
            with _open(file, suffix) as image:
                # Pillow would give a RAW file's small preview as if it were the photo.
                if image.format == "TIFF" and (suffix in RAW_SUFFIXES or _tag(image, Tag.DNGVersion)):
                    raise MediaError(_RAW)
                check_size(*image.size, MAX_PHOTO_MEGAPIXELS)
                yield image
        except MediaError, MemoryError:
            raise
        except Image.DecompressionBombError:
            raise too_large(MAX_PHOTO_MEGAPIXELS) from None
        except UnidentifiedImageError:
            unknown = "it is damaged, or not a picture in a supported format; restore it, or convert it to PNG"
            raise MediaError(_RAW if suffix in RAW_SUFFIXES else unknown) from None
        except Exception as error:  # Pillow's plug-ins raise a dozen types on a damaged file.
            if is_drive_fault(error):
                raise
            raise MediaError(f"the picture is damaged ({cause(error)}); restore it from another copy") from error


def _open(file: IO[bytes], suffix: str) -> ImageFile:
    head = file.read(12)
    try:
        image = Image.open(file, formats=_formats(head, suffix))
    except UnidentifiedImageError:
        if head[:2] in (b"II", b"MM") and suffix not in RAW_SUFFIXES and (plain := _plain_tiff(file)):
            return plain
        raise
    if not has_channels_apart(image) or max(_tag(image, Tag.BitsPerSample)) <= 8:
        return image
    if plain := _plain_tiff(file):
        return plain
    # Pillow would take each byte for a sample, unless libtiff has to decompress the file.
    if image.info["compression"] == "raw":
        raise UnidentifiedImageError
    return image


def _plain_tiff(file: IO[bytes]) -> ImageFile | None:
    from resight.media.tiffs import plain_copy

    copy = plain_copy(file)
    return None if copy is None else Image.open(copy, formats=["TIFF"])


def _formats(head: bytes, suffix: str) -> tuple[str, ...]:
    if head[4:8] == b"ftyp":
        import pillow_heif

        pillow_heif.register_heif_opener()
        return "AVIF", "HEIF"
    # TGA has no signature, so it would match other things.
    return (*_FORMATS, "TGA") if suffix == ".tga" else _FORMATS


def is_animation(image: ImageFile) -> bool:
    return image.format in _ANIMATED_FORMATS and getattr(image, "is_animated", False)


def page_numbers(image: ImageFile) -> list[int]:
    """The pictures of a TIFF or HEIF file that are worth a search. Other formats only add previews and layers."""
    if image.format == "HEIF":
        return sorted(range(getattr(image, "n_frames", 1)), key=lambda number: number != image.tell())
    if image.format != "TIFF":
        return [image.tell()]
    numbers: list[int] = []
    for number in count():
        try:
            image.seek(number)
        except EOFError:
            break
        except OSError, SyntaxError, TypeError, ValueError, KeyError:
            # Reading this page will fail again, and say so, after the good ones.
            return [*numbers, number]
        if not (_tag(image, Tag.NewSubfileType) or 0) & _PREVIEW_OR_MASK:
            numbers.append(number)
    return numbers or [0]


def stated_turn(image: ImageFile) -> Image.Transpose | None:
    """What is still to be done to the loaded picture for it to be upright."""
    return _TURNS.get(_tag(image, Tag.Orientation))


def is_negative(image: ImageFile) -> bool:
    """Whether a TIFF stores white as zero."""
    return image.format == "TIFF" and _tag(image, Tag.PhotometricInterpretation) == 0


def has_channels_apart(image: ImageFile) -> bool:
    """Whether a TIFF stores one whole channel after the other."""
    return image.format == "TIFF" and len(image.getbands()) > 1 and _tag(image, Tag.PlanarConfiguration) == 2


def capture_time(image: ImageFile) -> datetime | None:
    for stated in (_tag(image, Tag.DateTimeOriginal, IFD.Exif), _tag(image, Tag.DateTime)):
        with suppress(ValueError):
            return datetime.fromisoformat(str(stated)[:19].replace(":", "-", 2)).replace(tzinfo=None)
    return None


def _tag(image: ImageFile, tag: Tag, group: IFD | None = None) -> Any:
    # Viewers show a picture whose tags are broken.
    with suppress(Exception):
        return (image.getexif().get_ifd(group) if group else image.getexif()).get(tag)
    return None
