from itertools import islice

import av
import numpy as np
import pytest
from made_media import PIXELS, error, read, write_video

from resight.media.pictures import read_picture
from resight.media.sniffing import is_media
from resight.media.stills import read_still
from resight.options import Kind

SOUND_ONLY = {"sample_opus.mp4", "bear-id3.mp3"}
SIZES = {
    "rotated.mp4": (544, 1280),
    "portrait_4k60.mp4": (2160, 3840),
    "non_square_pixels.mp4": (1024, 576),
    "interlaced_576i_tff.mpg": (1024, 576),
    "bear-vp9-odd-dimensions.webm": (161, 121),
}


@pytest.mark.slow
def test_every_ordinary_file_is_read_without_complaint(shared_data):
    paths = [path for path in (shared_data / "formats").rglob("*") if path.is_file()]
    media = [path for path in paths if not path.name.startswith(("LICENSE", "README"))]
    assert [path for path in paths if is_media(path)] == media
    assert len(media) > 100
    for path in media:
        samples, facts = read(path)
        assert facts.damage is None, path
        assert (facts.kind is None) == (not samples) == (path.name in SOUND_ONLY), path
        if path.name in SIZES:
            assert (facts.width, facts.height) == SIZES[path.name]
        if facts.kind is Kind.VIDEO and facts.width * facts.height < PIXELS:
            assert error(read_still(path, samples[-1].time, PIXELS).grey, samples[-1].picture.grey) == 0, path


def test_the_eight_orientations_show_one_landscape(shared_data):
    upright, *others = sorted((shared_data / "formats/pictures/exif_orientation").glob("*.jpg"))
    assert len(others) == 7
    for path in others:
        assert error(read_picture(path, 50_000).grey, read_picture(upright, 50_000).grey) < 2


@pytest.mark.parametrize(
    ("name", "starts"),
    [("bikes.mp4", [0, 1.2, 3.04, 5.48, 7.48, 9.68]), ("fades.mp4", [0, 3.56, 6.88]), ("cup.mp4", [0])],
)
def test_cuts_and_fades(shared_data, name, starts):
    facts = read(shared_data / "footage" / name)[1]
    assert [start for start, _ in facts.shots] == pytest.approx(starts)


def test_a_file_with_timestamps_out_of_order(shared_data):
    path = shared_data / "footage/box.mp4"
    with av.open(path) as container:
        stamps, frames = zip(
            *[(frame.time, frame.reformat(160, 120, "gray")) for frame in islice(container.decode(video=0), 100)],
            strict=True,
        )
    assert sorted(stamps) != list(stamps)
    for sample in read(path, 160 * 120)[0][:6]:
        errors = [error(frame.to_ndarray(), sample.picture.grey) for frame in frames]
        assert sorted(stamps)[np.argmin(errors)] == pytest.approx(sample.time, abs=0.001)


def test_a_late_frame_that_depends_on_what_the_first_says_of_its_encoder(shared_data):
    path = shared_data / "footage/cockatoo.mp4"
    with av.open(path) as container:
        frame = next(frame for frame in container.decode(video=0) if frame.time == 4)
        assert error(read_still(path, 4, PIXELS).grey, frame.to_ndarray(format="gray", dst_color_range=2)) < 1


def test_a_low_frame_rate_does_not_shatter_shots(shared_data, tmp_path):
    with av.open(shared_data / "footage/bikes.mp4") as container:
        frames = [frame.to_ndarray(width=160, height=68, format="rgb24") for frame in container.decode(video=0)]
    path = write_video(tmp_path / "slow.mp4", frames[::3], rate=8, options={"x264-params": "b-adapt=0:b-pyramid=none"})
    assert len(read(path)[1].shots) == 6
