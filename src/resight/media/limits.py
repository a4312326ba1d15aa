"""The largest media that are read, checked from a file's header before anything is decoded."""

from resight.errors import MediaError

MAX_PHOTO_MEGAPIXELS = 400
MAX_FRAME_MEGAPIXELS = 70
MAX_VIDEO_HOURS = 100
MAX_VIDEO_SECONDS = MAX_VIDEO_HOURS * 3600


def check_size(width: int, height: int, megapixels: int) -> None:
    if width * height > megapixels * 10**6:
        raise too_large(megapixels)


def too_large(megapixels: int) -> MediaError:
    return MediaError(f"the picture is past the limit of {megapixels} megapixels; make a smaller copy")


def reduced_size(width: int, height: int, max_pixels: int) -> tuple[int, int]:
    """The size of the same shape with at most `max_pixels`, and never a larger one."""
    scale = min(1.0, (max_pixels / (width * height)) ** 0.5)
    return max(1, int(width * scale)), max(1, int(height * scale))
