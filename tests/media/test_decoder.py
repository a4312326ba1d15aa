import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest
from made_media import PIXELS, error, number_of, numbered, read, texture, write_video
from PIL import Image

from resight.errors import MediaError, ResightError
from resight.media.decoder import Decoder
from resight.media.sampling import PassingError, Plan
from resight.options import Kind

needs_signals = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """It has many more samples than the read-ahead and the pipe hold."""
    return write_video(tmp_path_factory.mktemp("decoder") / "clip.mp4", numbered(100), rate=2)


@pytest.fixture
def photo(tmp_path):
    Image.fromarray(texture(0)).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


@pytest.fixture
def decoder():
    with Decoder() as decoder:
        yield decoder


def start(decoder, path):
    return decoder.read(path, Plan(PIXELS, PIXELS))


def assert_works(decoder, photo):
    sample, facts = start(decoder, photo)
    assert (sample.time, sample.shot, facts.kind, facts.damage) == (0, 0, Kind.PHOTO, None)


def peak_kilobytes(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])


def test_one_quiet_child_reads_good_and_bad_files_from_a_cluttered_folder(decoder, clip, photo, monkeypatch, capfd):
    monkeypatch.chdir(photo.parent)
    for module in ("numpy", "pickle", "resight"):
        Path(f"{module}.py").write_text("raise SystemExit(9)")
    Path("bad.mp4").write_text("no video")
    assert_works(decoder, "photo.png")
    pid = decoder.pid
    with pytest.raises(MediaError, match="supported format") as caught:
        list(start(decoder, "bad.mp4"))
    assert not isinstance(caught.value, PassingError)
    with pytest.raises(PassingError, match="no such file"):
        list(start(decoder, "gone.mp4"))
    *samples, facts = start(decoder, clip)
    expected_samples, expected_facts = read(clip)
    assert facts == expected_facts
    assert not any(error(a.picture.grey, b.picture.grey) for a, b in zip(samples, expected_samples, strict=True))
    assert decoder.pid == pid
    assert capfd.readouterr() == ("", "")


@needs_signals
@pytest.mark.parametrize(("name", "reason"), [("SIGSEGV", "crashed"), ("SIGKILL", "was killed"), ("SIGSTOP", "hung")])
def test_a_crash_or_hang_keeps_the_samples_so_far_and_costs_one_file(clip, photo, name, reason):
    with Decoder(patience=5 if name == "SIGSTOP" else 60) as decoder:
        reader = start(decoder, clip)
        first = next(reader)
        os.kill(decoder.pid, getattr(signal, name))
        *samples, facts = first, *reader
        assert reason in facts.damage
        assert facts.may_pass == (name == "SIGKILL")
        assert [number_of(sample.picture) for sample in samples] == list(range(len(samples)))
        assert (facts.kind, facts.width, facts.shots) == (Kind.VIDEO, 192, ((0, samples[-1].time),))
        assert_works(decoder, photo)


@needs_signals
def test_a_crash_before_any_sample_is_an_error(decoder, photo):
    assert_works(decoder, photo)
    pid = decoder.pid
    os.kill(pid, signal.SIGSTOP)
    threading.Timer(0.5, lambda: [os.kill(pid, sent) for sent in (signal.SIGSEGV, signal.SIGCONT)]).start()
    with pytest.raises(MediaError, match="crashed"):
        list(start(decoder, photo))
    assert_works(decoder, photo)


@needs_proc
def test_a_child_that_died_while_idle_costs_nothing(decoder, photo):
    assert_works(decoder, photo)
    os.kill(decoder.pid, signal.SIGKILL)
    os.waitid(os.P_PID, decoder.pid, os.WEXITED | os.WNOWAIT)
    assert_works(decoder, photo)


def test_a_slow_consumer_is_no_hang(clip):
    with Decoder(patience=3) as decoder:
        reader = start(decoder, clip)
        next(reader)
        time.sleep(3.5)
        *samples, facts = reader
    assert (len(samples), facts.damage) == (99, None)


def test_a_video_without_news_still_shows_signs_of_life(tmp_path):
    from resight.media.reading import read_media

    path, signs = write_video(tmp_path / "black.mp4", [texture(0) * 0] * 100), []
    assert len(list(read_media(path, Plan(PIXELS, PIXELS), signs.append))) == 2
    assert len(signs) >= 100


def test_an_abandoned_reader_leaves_the_decoder_usable(decoder, clip, photo):
    abandoned = start(decoder, clip)
    next(abandoned)
    assert_works(decoder, photo)
    with pytest.raises(ResightError, match="closed"):
        next(abandoned)
    assert_works(decoder, photo)


def test_a_broken_installation_is_not_blamed_on_the_file(decoder, photo, monkeypatch):
    (photo.parent / "PIL.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(photo.parent))
    with pytest.raises(ResightError, match="cannot start") as caught:
        list(start(decoder, photo))
    assert not isinstance(caught.value, MediaError)


@needs_proc
def test_the_child_outlives_ctrl_c_but_not_its_parent(clip):
    script = """if True:
        import os, signal, sys
        from resight.media.decoder import Decoder
        from resight.media.sampling import Plan
        signal.signal(signal.SIGINT, lambda *_: None)
        decoder = Decoder()
        reader = decoder.read(sys.argv[1], Plan(99999, 99999))
        next(reader)
        os.killpg(0, signal.SIGINT)
        print(list(reader)[-1].damage, decoder.pid, flush=True)
        next(decoder.read(sys.argv[1], Plan(99999, 99999)))
        os.kill(os.getpid(), signal.SIGKILL)
    """
    run = subprocess.run([sys.executable, "-c", script, clip], capture_output=True, text=True, start_new_session=True)
    damage, pid = run.stdout.split()
    assert (damage, run.stderr) == ("None", "")

    def is_running():
        try:
            return "zombie" not in Path(f"/proc/{pid}/status").read_text()
        except OSError:
            return False

    for _ in range(300):
        if is_running():
            time.sleep(0.1)
    assert not is_running()


@needs_proc
def test_memory_does_not_grow_with_length_and_no_heavy_library_is_loaded(decoder, tmp_path):
    peaks = []
    for count in (100, 1500):
        path = write_video(tmp_path / "long.mkv", numbered(count), rate=4, options={"preset": "superfast"})
        assert sum(1 for _ in start(decoder, path)) == count // 2 + 1
        peaks.append(peak_kilobytes(decoder.pid))
    assert peaks[1] - peaks[0] < 5000
    libraries = Path(f"/proc/{decoder.pid}/maps").read_text()
    assert "libavcodec" in libraries
    assert "llvmlite" not in libraries
    assert "cv2" not in libraries


def test_a_conversion_raises_what_its_function_does_and_keeps_the_child(decoder, photo, tmp_path):
    with pytest.raises(FileNotFoundError):
        decoder.convert(shutil.copy, tmp_path / "missing", tmp_path / "copy")
    pid = decoder.pid
    decoder.convert(shutil.copy, photo, tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == photo.read_bytes()
    assert_works(decoder, photo)
    assert decoder.pid == pid


def test_a_hanging_conversion_is_ended():
    with Decoder(patience=0.5) as decoder:
        with pytest.raises(MediaError, match="hung"):
            decoder.convert(time.sleep, 600)
        assert not psutil.pid_exists(decoder.pid)
