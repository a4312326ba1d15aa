"""Reading any media file into samples and facts, in this process. `decoder` has a child do it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from PIL.ImageFile import ImageFile

from resight.example import StrPath
from resight.media.images import capture_time, is_animation, open_image, page_numbers
from resight.media.pictures import show
from resight.media.sampling import Facts, Plan, Sample, Tally
from resight.media.sniffing import is_picture
from resight.options import Kind

# Called as reading gets on, with the number of pixels that the next step decodes in one go, if they are many.
Working = Callable[[int], None]


def read_media(path: StrPath, plan: Plan, working: Working = lambda _: None) -> Iterator[Sample | Facts]:
    """The samples in order, then the facts. PyAV is imported only for what moves."""
    if not is_picture(path):
        from resight.media.footage import read_video

        yield from read_video(path, plan, partial(working, 0))
        return
    with open_image(path) as image:
        if is_animation(image):
            from resight.media.footage import read_animation

            yield from read_animation(image, plan, partial(working, 0))
        else:
            yield from _read_pages(image, plan, working)


def _read_pages(image: ImageFile, plan: Plan, working: Working) -> Iterator[Sample | Facts]:
    """One page is a photo. Several are like a video in which each is a shot of one second."""
    pages, tally = page_numbers(image), Tally()
    kind = Kind.PHOTO if len(pages) == 1 else Kind.VIDEO
    captured = None
    for second, page in enumerate(pages):
        image.seek(page)
        working(image.width * image.height)
        picture = show(image, page, plan.photo_pixels).picture(plan.colour)
        captured = captured or capture_time(image)
        sample = Sample(picture, float(second), second, (second + 1) / len(pages), kind, float(second))
        tally.add(sample)
        yield sample
    yield replace(tally.facts(float(len(pages))), captured=captured)
