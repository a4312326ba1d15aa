"""Reading any media file into samples, in this process. `decoder` runs this in a child."""

from collections.abc import Callable, Iterable, Iterator

from resight.errors import MediaError
from resight.example import StrPath
from resight.media.pictures import open_picture, show, to_picture
from resight.media.recognise import is_picture
from resight.media.sampling import Facts, Sample
from resight.options import Kind


def read_media(path, photo_pixels, video_pixels, working=lambda pixels=0: None):
    if is_picture(path):
        with open_picture(path) as image:
            picture = to_picture(*show(image, photo_pixels))
        yield Sample(picture, 0.0, 0)
        yield Facts(Kind.PHOTO, picture.width, picture.height)
        return
    from resight.media.frames import Converter
    from resight.media.sampler import choose_frames, spans_tick
    from resight.media.video import open_video

    with open_video(path) as video:
        if video is None:
            yield Facts(None)
            return
        converter, starts = Converter(), []
        for frame, start in choose_frames(video.frames(spans_tick, working), converter):
            if start not in starts[-1:]:
                starts.append(start)
            yield Sample(converter.picture(frame, video_pixels), frame.time, len(starts) - 1, video.progress, Kind.VIDEO, start)
        if not starts:
            raise MediaError("none of its frames can be decoded; restore or convert it")
        end = video.timeline.end / 1e6
        yield Facts(Kind.VIDEO, *frame.size, end, tuple(zip(starts, [*starts[1:], end])), damage=video.damage())
