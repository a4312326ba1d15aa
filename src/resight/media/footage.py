"""Reading a video or an animation into samples and facts."""

from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import replace

from PIL.ImageFile import ImageFile

from resight.errors import MediaError
from resight.example import StrPath
from resight.media.animations import animation_frames
from resight.media.container import (
    capture_time,
    check_length,
    check_sound,
    first_timecode,
    frame_rate,
    open_container,
    video_stream,
)
from resight.media.frames import Converter, Frame
from resight.media.motion import with_motion, with_neighbours
from resight.media.sampler import INTERVAL, choose_frames, shots_centred_in, spans_tick
from resight.media.sampling import Facts, Plan, Sample, Tally
from resight.media.video import NO_FRAMES, Video
from resight.options import Kind

# Where every frame stands alone, as in ProRes, none would be left between samples to find cuts with.
_LOOK_INTERVAL = INTERVAL / 5
_CHEAP_PIXELS = 500_000
# At a low frame rate, skipping frames leaves gaps in which motion looks like a cut.
_SLOW_FRAME_SECONDS = 0.06


def read_video(path: StrPath, plan: Plan, working: Callable[[], None]) -> Iterator[Sample | Facts]:
    with open_container(path) as (container, file):
        stream = video_stream(container)
        if stream is None:
            check_sound(container)
            yield Facts(None, captured=capture_time(container))
            return
        check_length(path, container, stream)
        video = Video(container, stream, file)

        def need(time: float, until: float) -> bool:
            if plan.motion or shots_centred_in(plan.shots, time, until):
                return True
            if video.frames_stand_alone:
                return stream.cctx.width * stream.cctx.height < _CHEAP_PIXELS or spans_tick(time, until, _LOOK_INTERVAL)
            return spans_tick(time, until) or until - time > _SLOW_FRAME_SECONDS

        tally = yield from _samples(video.frames(need, working), plan, lambda: video.watch.progress)
        yield replace(
            tally.facts(video.end),
            captured=capture_time(container),
            frame_rate=frame_rate(stream),
            first_timecode=first_timecode(container),
            damage=video.damage(),
        )


def read_animation(image: ImageFile, plan: Plan, working: Callable[[], None]) -> Iterator[Sample | Facts]:
    end, count = 0.0, getattr(image, "n_frames", 1)

    def frames() -> Iterator[Frame]:
        nonlocal end
        for frame in animation_frames(image):
            working()
            end = frame.until
            yield frame

    tally = yield from _samples(frames(), plan, lambda: (image.tell() + 1) / count)
    yield tally.facts(end)


def _samples(frames: Iterable[Frame], plan: Plan, progress: Callable[[], float]) -> Generator[Sample, None, Tally]:
    converter, tally = Converter(), Tally(plan.shots)
    for frame, shot, start in choose_frames(with_neighbours(frames) if plan.motion else frames, converter, plan):
        picture = with_motion(converter.picture(frame, plan.video_pixels, plan.colour), frame, converter)
        sample = Sample(picture, frame.time, shot, progress(), Kind.VIDEO, start)
        tally.add(sample)
        yield sample
    if not tally:
        raise MediaError(
            "none of its frames lies in a shot of the shot table; check the table" if plan.shots else NO_FRAMES
        )
    return tally
