import errno
import io
import socket
from datetime import datetime
from fractions import Fraction

import av
import numpy as np
import pytest
from made_media import PIXELS, error, grey, number_of, numbered, read, texture, write_sound, write_video
from PIL import Image

from resight.errors import MediaError
from resight.media import video
from resight.media.sampling import PassingError
from resight.media.sniffing import is_media
from resight.media.stills import read_rgb, read_still
from resight.options import Kind

RGB = texture(0)
GREY = grey(RGB)
OPEN_GROUPS = {"options": {"x264-params": "open-gop=1:b-adapt=0"}}
KINDS = {
    "h264.mp4": {},
    "open.mp4": OPEN_GROUPS,
    "fragmented.mp4": {"options": {"bf": "0"}, "container_options": {"movflags": "frag_keyframe+empty_moov"}},
    "ntsc.mov": {"rate": Fraction(30000, 1001)},
    "sixty.mkv": {"rate": 60},
    "slow.mp4": {"rate": 2},
    "h264.ts": OPEN_GROUPS,
    "h264.m2ts": {},
    "refresh.ts": {"options": {"intra-refresh": "1", "g": "20"}},
    "h264.mpg": {},
    "h264.flv": {},
    "h264.avi": {},
    "bare.h264": {},
    "hevc.mp4": {"codec": "libx265", "options": {"preset": "ultrafast", "x265-params": "log-level=none:keyint=30"}},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"deadline": "realtime", "cpu-used": "8", "g": "30"}},
    "mpeg4.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "mpeg2.mpg": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "bare.m2v": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "mpeg2.mxf": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "wmv2.wmv": {"codec": "wmv2"},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj422p"},
    "bare.mjpeg": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "prores.mov": {"codec": "prores", "pix_fmt": "yuv422p10le"},
    "ffv1.mkv": {"codec": "ffv1"},
    "jpeg2000.mxf": {"codec": "jpeg2000", "pix_fmt": "yuv422p"},
}


def assert_times(path, time_of):
    """Each sample shows the frame that belongs at its time, and asking for that time gives the same picture."""
    samples, facts = read(path)
    assert facts.damage is None
    assert [sample.time for sample in samples] == pytest.approx(
        [time_of(number_of(sample.picture)) for sample in samples], abs=0.0011
    )
    for sample in samples[:: len(samples) // 8 + 1] + samples[-1:]:
        assert error(read_still(path, round(sample.time, 3), PIXELS).grey, sample.picture.grey) == 0
    return samples, facts


@pytest.mark.parametrize("name", KINDS)
def test_times_are_a_players_in_each_container_and_codec(tmp_path, name):
    rate = KINDS[name].get("rate", 25)
    path = write_video(tmp_path / name, numbered(75), **KINDS[name])
    samples, facts = assert_times(path, lambda number: float(number / rate))
    assert (facts.kind, facts.width, facts.height) == (Kind.VIDEO, 192, 128)
    assert facts.duration == pytest.approx(float(75 / rate), abs=0.002)
    assert facts.frame_rate == pytest.approx(float(rate), rel=0.001)
    assert abs(len(samples) - 2 * facts.duration) <= 1
    for number in (0, 28, 29, 30, 59, 74):
        assert number_of(read_still(path, float((number + 0.5) / rate), PIXELS)) == number
    if name != "bare.mjpeg":
        nameless = path.rename(tmp_path / "%d no suffix")
        assert is_media(nameless)
        assert read(nameless)[1] == facts


@pytest.mark.parametrize("name", ["open.mp4", "h264.avi", "mpeg2.mpg", "ffv1.mkv"])
def test_codec_threads_change_nothing(tmp_path, monkeypatch, name):
    path = write_video(tmp_path / name, numbered(75), **KINDS[name])
    monkeypatch.setattr(video, "CODEC_THREADS", 4)
    assert len(assert_times(path, lambda number: number / 25)[0]) == 6


def test_dv(tmp_path):
    path = write_video(tmp_path / "tape.dv", numbered(30, 720, 576), "dvvideo")
    samples, facts = assert_times(path, lambda number: number / 25)
    assert (len(samples), facts.width, facts.height) == (2, 768, 576)


@pytest.mark.parametrize(("codec", "options"), [("mjpeg", {}), ("ffv1", {"g": "1"}), ("ffv1", {"g": "4"})])
def test_large_frames_that_stand_alone_are_thinned_out_safely(tmp_path, codec, options):
    frames = (np.minimum(frame, 129) for frame in numbered(20, 1024, 512))
    path = write_video(
        tmp_path / "master.mkv", frames, codec, pix_fmt="yuvj420p" if codec == "mjpeg" else "gray", options=options
    )
    samples, facts = read(path)
    assert (len(samples), facts.damage) == (2, None)
    for sample in samples:
        assert error(read_still(path, sample.time, PIXELS).grey, sample.picture.grey) == 0


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_ten_hours_at_a_varying_rate(tmp_path, suffix):
    steps = np.random.default_rng(0).choice([20, 33, 40, 700], 200)
    steps[20:180:16] = 3_600_000
    times = (np.cumsum(steps) - steps[0]).tolist()
    path = write_video(tmp_path / f"long{suffix}", numbered(200), times=times)
    samples, facts = assert_times(path, lambda number: times[number] / 1000)
    assert facts.duration > 36_000
    standing = {number for number in range(199) if steps[number + 1] >= 700}
    assert standing <= {number_of(sample.picture) for sample in samples}
    assert number_of(read_still(path, times[163] / 1000 + 1800, PIXELS)) == 163


@pytest.mark.parametrize(("suffix", "start"), [(".mkv", 7_000), (".ts", 3_600_000), (".ts", 2**33 // 90 - 3000)])
def test_a_start_offset_or_a_clock_that_wraps_is_not_shown(tmp_path, suffix, start):
    path = write_video(tmp_path / f"late{suffix}", numbered(100), times=range(start, start + 4000, 40))
    assert len(assert_times(path, lambda number: number / 25)[0]) == 8


def test_a_picture_that_begins_after_the_sound_keeps_its_delay(tmp_path):
    def prepare(container, _):
        write_sound(container, "pcm_s16le")

    path = write_video(tmp_path / "delayed.mkv", numbered(50), times=range(1000, 3000, 40), prepare=prepare)
    assert_times(path, lambda number: 1 + number / 25)
    assert number_of(read_still(path, 0.2, PIXELS)) == 0


def test_timestamps_in_stored_order_are_put_right(tmp_path):
    path = tmp_path / "careless.mp4"
    with av.open(write_video(tmp_path / "good.mp4", numbered(100))) as source, av.open(path, "w") as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for number, packet in enumerate(packet for packet in source.demux() if packet.size):
            packet.pts = packet.dts = number * packet.duration
            packet.stream = stream
            copy.mux(packet)
    assert len(assert_times(path, lambda number: number / 25)[0]) == 8


@pytest.mark.parametrize("second_start", [0, 500_000])
@pytest.mark.parametrize("scanned_bytes", [2**25, 2**14])
def test_joined_recordings_run_on_and_may_change_size(tmp_path, monkeypatch, second_start, scanned_bytes):
    monkeypatch.setattr(video, "_SCANNED_BYTES", scanned_bytes)
    first = write_video(tmp_path / "1.ts", numbered(75), times=range(1000, 4000, 40))
    times = range(1000 + second_start, 4000 + second_start, 40)
    second = write_video(tmp_path / "2.ts", numbered(75, 256, 96, first=75), times=times)
    assert_times(first, lambda number: number / 25)
    (tmp_path / "both.ts").write_bytes(first.read_bytes() + second.read_bytes())
    samples, facts = assert_times(tmp_path / "both.ts", lambda number: number / 25)
    assert [(sample.shot, sample.picture.width) for sample in samples] == [(0, 192)] * 6 + [(1, 256)] * 6
    assert facts.shots == ((0, 3), (3, 6))


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_rotation_mirroring_and_pixel_shape(tmp_path, degrees, mirrored):
    def prepare(_, stream):
        stream.set_display_rotation(degrees, hflip=mirrored)
        stream.cctx.sample_aspect_ratio = Fraction(2)

    stored = np.rot90(np.fliplr(RGB) if mirrored else RGB, -degrees // 90)[:, ::2].copy()
    path = write_video(tmp_path / "turned.mp4", [stored] * 3, prepare=prepare)
    (sample,), facts = read(path)
    assert (facts.width, facts.height) == (192, 128)
    assert error(sample.picture.grey, GREY) < 5
    assert sample.picture.thumbnail.shape == (64, 96, 3)
    image, size = read_rgb(path, 0.1, PIXELS)
    assert size == (192, 128)
    assert error(np.asarray(image), RGB) < 10


@pytest.mark.parametrize(
    ("codec", "pix_fmt", "color_range"),
    [
        ("ffv1", "yuv420p", 1),
        ("ffv1", "yuv420p", 2),
        ("ffv1", "yuv411p", 1),
        ("ffv1", "yuv422p10le", 1),
        ("ffv1", "yuv444p16le", 2),
        ("ffv1", "gbrp12le", 2),
        ("ffv1", "bgra", 2),
        ("ffv1", "gray16le", 2),
        ("rawvideo", "uyvy422", 1),
        ("rawvideo", "nv12", 1),
    ],
)
def test_depth_range_and_layout(tmp_path, codec, pix_fmt, color_range):
    def prepare(_, stream):
        stream.cctx.color_range = color_range

    frames = [RGB] * 15 + [texture(5)] * 15
    samples, _ = read(write_video(tmp_path / "master.mkv", frames, codec, pix_fmt=pix_fmt, prepare=prepare))
    assert [sample.shot for sample in samples] == [0, 1]
    assert error(samples[0].picture.grey, GREY) < 1.5
    assert error(grey(samples[0].picture.thumbnail), GREY[::2, ::2]) < 5


def test_a_black_logo_in_a_transparent_video_stays_visible(tmp_path):
    logo = np.zeros((64, 96, 4), np.uint8)
    logo[20:40, 20:60, 3] = 255
    (sample,), _ = read(write_video(tmp_path / "logo.mkv", [logo] * 3, "ffv1", pix_fmt="yuva444p"))
    assert sample.picture.grey[[30, 5], 30] == pytest.approx([0, 255], abs=2)


def test_hdr_looks_like_its_ordinary_twin(tmp_path):
    def prepare(_, stream):
        stream.cctx.color_trc = 16

    light = (203 / 10_000 * (GREY / 255) ** 2.4) ** 0.1593017578125
    signal = ((0.8359375 + 18.8515625 * light) / (1 + 18.6875 * light)) ** 78.84375
    frame = np.dstack([np.rint(255 * signal).astype(np.uint8)] * 3)
    (sample,), _ = read(write_video(tmp_path / "hdr.mkv", [frame] * 3, "ffv1", pix_fmt="yuv420p10le", prepare=prepare))
    assert error(sample.picture.grey, GREY) < 3 < error(frame[..., 0], GREY)


@pytest.mark.parametrize(("params", "first_row"), [("tff=1", 0), ("bff=1", 1), ("interlaced=0", 0)])
def test_interlacing_leaves_no_combs_whether_flagged_or_not(tmp_path, params, first_row):
    woven = np.roll(RGB, 10, axis=1)
    woven[first_row::2] = RGB[first_row::2]
    options = {"x264-params": params, "crf": "10"} | ({} if "0" in params else {"flags": "+ildct"})
    (sample,), _ = read(write_video(tmp_path / "tape.mp4", [woven] * 3, options=options))
    assert error(sample.picture.grey, GREY) < 4 < error(grey(woven), GREY) / 3


@pytest.mark.parametrize("name", ["h264.mp4", "ntsc.mov", "mpeg2.mxf"])
def test_timecode_and_date_among_tags_that_are_not_utf8(tmp_path, name):
    timecode = "10:00:00;02" if name == "ntsc.mov" else "10:00:00:02"

    def prepare(container, _):
        container.metadata.update(timecode=timecode, creation_time="2011-03-04T05:06:07Z", title="CAFXXX")

    path = write_video(tmp_path / name, numbered(5), prepare=prepare, **KINDS[name])
    path.write_bytes(path.read_bytes().replace(b"CAFXXX", b"CAF\xe9\xff\xfe"))
    facts = read(path)[1]
    assert (facts.first_timecode, facts.captured) == (timecode, datetime(2011, 3, 4, 5, 6, 7))


def test_sound_alone_is_listed_but_is_no_example(tmp_path):
    with av.open(tmp_path / "talk.mp4", "w") as container:
        write_sound(container)
    samples, facts = read(tmp_path / "talk.mp4")
    assert (samples, facts.kind, facts.damage) == ([], None, None)
    with pytest.raises(MediaError, match="only sound"):
        read_still(tmp_path / "talk.mp4", 0, PIXELS)


@pytest.mark.parametrize(
    ("time", "reason"), [(None, "give the time"), (2.1, "ends at 2.00 s"), (1e30, "ends at"), (-1, "no frame at")]
)
def test_a_time_that_names_no_frame(tmp_path, time, reason):
    with pytest.raises(MediaError, match=reason):
        read_still(write_video(tmp_path / "clip.mp4", numbered(50)), time, PIXELS)


@pytest.mark.parametrize(
    "name", ["h264.mp4", "fragmented.mp4", "vp9.webm", "h264.avi", "mpeg2.mxf", "h264.flv", "mpeg2.mpg", "h264.ts"]
)
@pytest.mark.parametrize("fill", [b"", b"\0"], ids=["cut", "zeros"])
def test_the_sound_part_of_a_truncated_video_is_kept(tmp_path, name, fill):
    kind = {"container_options": {"movflags": "faststart"}} if name == "h264.mp4" else KINDS[name]
    path = write_video(tmp_path / name, numbered(200), **kind)
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) * 6 // 10] + fill * (len(whole) * 4 // 10))
    samples, facts = read(path)
    assert "restore" in facts.damage
    assert 6 <= len(samples) <= 12
    # Without the index in its footer, FFmpeg and the players built on it begin an MXF file one frame late.
    late = name.endswith(".mxf")
    for sample in samples[:6]:
        assert number_of(sample.picture) == round(25 * sample.time) - late
    assert number_of(read_still(path, samples[5].time, PIXELS)) == number_of(samples[5].picture)
    assert samples[-1].time < facts.duration < 6


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv", "clip.ts"])
def test_damage_in_the_middle_spares_what_follows(tmp_path, name):
    path = write_video(tmp_path / name, numbered(200))
    data = bytearray(path.read_bytes())
    third = len(data) // 3
    data[third : 2 * third] = bytes(third)
    path.write_bytes(data)
    samples, facts = read(path)
    assert "frames are damaged, first near 0:00:0" in facts.damage
    assert number_of(samples[-1].picture) == round(25 * samples[-1].time) > 190


@pytest.mark.parametrize(("name", "codec"), [("tape.dv", "dvvideo"), ("raw.y4m", "rawvideo"), ("master.nut", "ffv1")])
def test_a_cut_in_a_file_that_states_no_length(tmp_path, name, codec):
    path = write_video(tmp_path / name, numbered(20, 720, 576), codec)
    assert read(path)[1].damage is None
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) * 78 // 100 - 8] + b"\xfe" * 12)
    samples, facts = read(path)
    assert "restore" in facts.damage
    assert 0.5 < facts.duration < 0.7
    assert number_of(samples[0].picture) == round(25 * samples[0].time)


def test_an_mp4_that_lost_its_index_says_so(tmp_path):
    path = write_video(tmp_path / "clip.mp4", numbered(50))
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(MediaError, match="cut short"):
        read(path)


@pytest.mark.parametrize("name", ["noise.mp4", "noise.mp3", "noise.mts"])
def test_noise_is_neither_video_nor_sound(tmp_path, name):
    (tmp_path / name).write_bytes(np.random.default_rng(0).bytes(200_000))
    assert is_media(tmp_path / name)
    with pytest.raises(MediaError, match="restore"):
        read(tmp_path / name)


def test_a_video_past_the_limit_is_refused_but_a_false_duration_is_not(tmp_path):
    with pytest.raises(MediaError, match="limit of 100 hours"):
        read(write_video(tmp_path / "long.mkv", numbered(102), times=range(0, 102 * 3_600_000, 3_600_000)))
    path = write_video(tmp_path / "short.mkv", numbered(50))
    path.write_bytes(path.read_bytes().replace(np.array(2000, ">f8").tobytes(), np.array(1e10, ">f8").tobytes()))
    with av.open(path) as container:
        assert container.duration == 10**13
    samples, facts = read(path)
    assert (len(samples), facts.duration, facts.damage) == (4, 2, None)


def test_a_playlist_opens_no_other_file_or_address(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "private.ts", numbered(25))
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/private.ts"
        for target in ("private.ts", address):
            for playlist in (
                f"ffconcat version 1.0\nfile {target}\n",
                f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{target}\n#EXT-X-ENDLIST\n",
            ):
                (tmp_path / "list.mp4").write_text(playlist)
                with pytest.raises(MediaError, match="supported format"):
                    read(tmp_path / "list.mp4")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    # Left to itself, FFmpeg does follow such a file.
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile private.ts\n")
    with av.open("list.mp4") as container:
        assert len(list(container.decode(video=0))) == 25


@pytest.mark.parametrize("name", ["clip.mkv", "photo.bmp"])
def test_a_failing_drive_is_not_blamed_on_the_file(tmp_path, monkeypatch, name):
    class Failing(io.FileIO):
        def read(self, size=-1):
            if self.tell() > 60_000:
                raise OSError(errno.EIO, "Input/output error")
            return super().read(size)

    write_video(tmp_path / "clip.mkv", numbered(20), "ffv1")
    Image.fromarray(RGB).save(tmp_path / "photo.bmp")
    monkeypatch.setattr("pathlib.Path.open", lambda path, _: Failing(path))
    monkeypatch.setattr(
        "resight.media.container.open", lambda number, *_, **__: Failing(number, closefd=False), raising=False
    )
    with pytest.raises(PassingError, match="Input/output error"):
        read(tmp_path / name)


def test_a_broadcast_that_gains_a_track_is_not_damaged(tmp_path):
    def prepare(container, _):
        write_sound(container, "mp2")

    # FFmpeg lists only the tracks that it meets in the first seconds.
    first = write_video(tmp_path / "1.ts", numbered(500))
    second = write_video(tmp_path / "2.ts", numbered(25, first=500), prepare=prepare)
    (tmp_path / "both.ts").write_bytes(first.read_bytes() + second.read_bytes())
    samples, facts = read(tmp_path / "both.ts")
    assert facts.damage is None
    assert number_of(samples[-1].picture) == round(25 * samples[-1].time) > 510
