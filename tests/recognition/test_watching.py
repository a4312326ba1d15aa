import csv
import json
import shutil
import signal
import subprocess
import sys
from itertools import pairwise
from threading import Event, active_count
from time import sleep

import av
import numpy as np
import pytest
from PIL import Image
from staging import FRAMES, HEIGHT, RATE, SCRIPT, SIDE, WIDTH, card, picture, quad_at, spans, staged_frames, write_video

from resight import Index
from resight.media.camera import Camera
from resight.output.canvas import FOUND
from resight.recognition.watching import Watcher


def as_camera(video, monkeypatch):
    """A device that plays the video over and over, at its own pace."""
    monkeypatch.chdir(video.parent)
    return Camera(f"movie={video.name}:loop=0,setpts=N/{RATE}/TB+1000/TB,realtime,format=yuyv422", driver="lavfi")


def test_a_watch_reports_each_appearance_to_the_frame(command, catalogue, staged, tmp_path):
    (tmp_path / "labels.csv").write_text("astronaut/front.png,=astronaut\ncat/front.png,cat")
    options = ["--labels", "labels.csv", "--csv", "seen.csv", "--annotated", "seen.mp4", "--json"]
    outcome = command("watch", staged, "--index", catalogue.path, *options)
    watched = json.loads(outcome.out)
    seen = [(own["label"].lstrip("="), own["start"] * RATE, own["end"] * RATE) for own in watched["appearances"]]
    assert seen == [pytest.approx(entry[:3]) for entry in SCRIPT]
    assert watched["screen_times"] == pytest.approx({"=astronaut": (31 + 17) / RATE, "cat": 21 / RATE})
    assert watched["screen_time"] == pytest.approx((43 + 17) / RATE)
    assert (outcome.status, watched["frames"], watched["queries"] < 10) == (0, FRAMES, True)
    first = watched["appearances"][0]
    assert first["share"] == pytest.approx(SIDE * (SIDE - 4.5) / WIDTH / HEIGHT, rel=0.05)
    assert np.allclose(first["instances"], [quad_at(SCRIPT[0][3], first["peak_time"] * RATE - 9)], atol=4)
    rows = list(csv.DictReader((tmp_path / "seen.csv").read_text("utf-8-sig").splitlines()))
    assert (rows[0]["label"], rows[0]["from"], rows[0]["seconds"]) == ("'=astronaut", "0:00:00.450", "1.5500")

    with av.open("seen.mp4") as annotated:
        frames = list(annotated.decode(video=0))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(FRAMES) / RATE)
    drawn = [
        (np.abs(frame.to_ndarray(format="rgb24")[::4, ::4] - np.array(FOUND)).max(axis=2) < 30).any()
        for frame in frames
    ]
    assert np.flatnonzero(drawn).tolist() == [*range(9, 52), *range(63, 80)]


def test_only_an_annotated_video_is_overwritten(command, catalogue, tmp_path):
    video = write_video(tmp_path / "short.mp4", staged_frames(frames=2))
    shutil.copy(video, "holiday.mp4")

    def watch(source, annotated):
        return command("watch", source, "--index", catalogue.path, "--annotated", annotated)

    watch(video, "short.mp4").assert_refused(2, "is the video to watch")
    watch(video, "holiday.mp4").assert_refused(2, "did not write")
    watch("gone.mp4", "out.mp4").assert_refused(1, "gone.mp4", "no such file")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["holiday.mp4", "short.mp4"]
    assert [watch(video, "out.mp4").out for _ in range(2)] == ["Nothing recognised in 0:00:00.100 of video.\n"] * 2
    assert video.read_bytes() == (tmp_path / "holiday.mp4").read_bytes()


def test_a_cut_video_and_a_missing_picture_cost_only_themselves(command, cards, tmp_path):
    shutil.copytree(cards, "cards", ignore=shutil.ignore_patterns("*.jpg", "cup"))
    with Index.open("resight.index", create=True) as index:
        index.add("cards")
    (tmp_path / "cards" / "cat" / "front.png").unlink()
    script = [("astronaut", 0, 40, (30, 40)), ("cat", 0, 40, (270, 170))]
    whole = write_video(tmp_path / "whole.mkv", staged_frames(script, 40), g="5").read_bytes()
    (tmp_path / "cut.mkv").write_bytes(whole[: len(whole) // 2])
    outcome = command("watch", "cut.mkv")
    assert (outcome.status, "astronaut" in outcome.out, "cat" in outcome.out) == (3, True, False)
    assert ("cut.mkv: " in outcome.err, outcome.err.count("front.png: there is no such file")) == (True, 1)


def test_a_replaced_picture_does_not_lend_its_label_to_another_object(cards, tmp_path):
    shutil.copytree(cards / "cup", tmp_path / "cards" / "cup")
    video = write_video(tmp_path / "cat.mp4", staged_frames([("cat", 0, 3, (180, 100))], 3))
    with Index.open(tmp_path / "index", create=True) as index:
        index.add(tmp_path / "cards")
        shutil.copy(cards / "cat" / "front.png", tmp_path / "cards" / "cup")
        watched = Watcher(index).watch(video)
    assert watched.appearances == []
    assert ["front.png: it has changed" in problem for problem in watched.problems] == [True]


def test_a_camera_is_watched_until_it_is_stopped(catalogue, tmp_path, monkeypatch):
    video = write_video(tmp_path / "held.mp4", staged_frames([("cat", 0, 20, (99, 99))], 20))
    stop, threads = Event(), active_count()
    watched = Watcher(catalogue).watch(as_camera(video, monkeypatch), stop=stop, announce=lambda *_: stop.set())
    assert spans(watched.appearances) == [("cat", 0, round(watched.seconds * RATE))]
    assert (watched.appearances[0].path, watched.problems, active_count()) == (None, [], threads)


def test_a_slow_watcher_skips_frames_to_stay_live():
    frames = Camera("testsrc=size=64x48:rate=200,realtime", driver="lavfi").frames()
    taken = [next(frames)]
    while taken[-1].until - taken[-1].time < 0.006 and len(taken) < 50:
        sleep(0.1)
        taken.append(next(frames))
    frames.close()
    assert len(taken) < 50
    assert all(earlier.until == later.time for earlier, later in pairwise(taken))


def test_what_cannot_be_watched_is_named(command, catalogue, cards, tmp_path):
    command("watch", cards / "cat" / "front.png", "--index", catalogue.path).assert_refused(1, "it is a photo")
    outcome = command("watch", f"camera:{tmp_path / 'unplugged'}", "--index", catalogue.path)
    assert (outcome.status, outcome.out, "unplugged: it cannot be read" in outcome.err) == (1, "", True)


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_ends_a_watch_with_its_report(catalogue, tmp_path):
    frame = next(staged_frames([("cat", 0, 1, (99, 99))], 1))[40:280, 40:280].copy()
    video = write_video(tmp_path / "long.mp4", [frame] * 900, preset="ultrafast")
    words = ["watch", video, "--index", catalogue.path, "--json", "--annotated", tmp_path / "out.mp4"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", "resight", *words], **pipes) as process:
        next(line for line in process.stderr if line.endswith("  cat\n"))
        process.send_signal(signal.SIGINT)
        watched = json.loads(process.stdout.read())
    assert (process.returncode, watched["frames"] < 900) == (0, True)
    assert watched["screen_times"] == {"cat": watched["seconds"]}
    with av.open(tmp_path / "out.mp4") as annotated:
        assert annotated.streams.video[0].frames == watched["frames"]


def test_a_look_alike_that_takes_an_objects_place_at_a_cut_gets_its_own_time(tmp_path):
    packs = {name: card("astronaut", 200) for name in ("brick", "text")}
    frames = []
    for (name, pack), scene in zip(packs.items(), ("camera", "coffee"), strict=True):
        pack[150:] = picture(name, (200, 50))
        Image.fromarray(pack).save(tmp_path / f"{name}.png")
        frame = picture(scene, (WIDTH, HEIGHT))
        frame[60:260, 140:340] = pack
        frames += [frame] * RATE
    with Index.open(tmp_path / "index", create=True) as index:
        index.add(*tmp_path.glob("*.png"))
        watched = Watcher(index).watch(write_video(tmp_path / "packs.mp4", frames))
    assert watched.screen_times == pytest.approx({"brick": 1, "text": 1}, abs=0.11)
