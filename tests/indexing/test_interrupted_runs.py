"""The pipeline with its real child processes: long videos, Ctrl-C and kills."""

import os
import signal
import subprocess
import sys
import threading
from itertools import pairwise

import numpy as np
import pytest
from store.archive import DecoderInProcess, clip, holdings, names, photo, records

from resight import Detail, Index
from resight.cli import progress as display
from resight.features.packing import PASSAGE_FRAMES
from resight.indexing import pipeline, update
from resight.indexing.encoder import Encoder
from resight.indexing.recorder import Recorder
from resight.indexing.report import AddReport, Progress
from resight.media.reading import read_media
from resight.media.sampling import Plan
from resight.store import segment_file, writer
from resight.store.snapshot import Shot, Snapshot, shot_id


@pytest.fixture
def media(tmp_path):
    for seed in range(8):
        photo(tmp_path / "media" / f"{seed}.png", seed)
    return tmp_path / "media"


def fresh_build(media, vocabulary):
    index = Index.open(media.parent / "fresh", create=True, vocabulary=vocabulary)
    index.add(media)
    return holdings(index.path)


def test_a_long_video_spans_commits_and_appears_only_when_whole(index, tmp_path, monkeypatch):
    path = clip(tmp_path / "film.mp4", range(2), seconds=PASSAGE_FRAMES // 2 + 1)
    monkeypatch.setattr(segment_file, "MAX_BUFFER_BYTES", 1)
    seen, merge = [], writer.Writer.merge
    monkeypatch.setattr(
        writer.Writer, "merge", lambda self, **options: (merge(self, **options), seen.append(index.info()))
    )
    index.add(path)
    assert [(facts.passages, facts.dead_passages) for facts in seen[:4]] == [(0, 1), (0, 2), (0, 3), (0, 4)]
    assert seen[-1].segments == 1

    *samples, facts = read_media(path, Plan(10**6, 10**6))
    snapshot = Snapshot.latest(index.path)
    passages = [passage for segment in snapshot.segments for passage in segment.unpack()]
    stored = sorted(
        (time, shot) for passage, shot in zip(passages, snapshot.shot, strict=True) for time in passage.times
    )
    assert stored == [(sample.time, sample.shot) for sample in samples]
    assert max(len(passage.times) for passage in passages) == PASSAGE_FRAMES
    assert snapshot.live.all() and snapshot.is_video.all() and len(np.unique(snapshot.tiebreak)) == len(passages)
    spans = snapshot.shot_spans([(snapshot.content[0], shot) for shot in (0, 1)]).values()
    assert tuple(span[:2] for span in spans) == facts.shots
    assert shot_id(records(index)[0], 1, Shot(0, 1)) == "film.mp4#1"


def test_one_video_uses_every_core_and_is_decoded_only_a_little_ahead(index, tmp_path, vocabulary, monkeypatch):
    sample, *_, facts = read_media(clip(tmp_path / "film.mp4", [0]), Plan(10**6, 10**6))
    features = Encoder(vocabulary, Detail.NORMAL).describe(sample.picture, sample.kind)
    together, described, ahead = threading.Barrier(2, timeout=30), [], []

    class Decoder(DecoderInProcess):
        def read(self, *_):
            for number in range(100):
                ahead.append(number - len(described))
                yield sample
            yield facts

    def describe(*_):
        together.wait()
        described.append(None)
        return features

    monkeypatch.setattr(pipeline, "core_count", lambda: 2)
    monkeypatch.setattr(pipeline, "Decoder", Decoder)
    monkeypatch.setattr(Encoder, "describe", describe)
    assert index.add(tmp_path / "film.mp4").is_complete
    assert max(ahead) <= 2 * pipeline.PICTURES_PER_CORE + 1


def test_ctrl_c_commits_the_finished_files(index, media, vocabulary, decoded, monkeypatch, command):
    record, runs, run = Recorder.record, [], update.Update.run

    def press_after_three(self, event):
        record(self, event)
        if self._report.extracted == 3:
            signal.raise_signal(signal.SIGINT)
            assert runs[0]._stop.wait(30)

    with monkeypatch.context() as patch:
        patch.setattr(Recorder, "record", press_after_three)
        patch.setattr(update.Update, "run", lambda self, progress: runs.append(self) or run(self, progress))
        outcome = command("index", media)
    assert (outcome.status, len(names(index))) == (130, 3) and "Interrupted" in outcome.err
    assert index.add(media).extracted == 5
    assert holdings(index.path) == fresh_build(media, vocabulary)


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_run_that_is_killed_again_and_again_ends_like_a_fresh_build(index, media, vocabulary, decoded):
    script = """
import sys
from resight import Detail, Index
from resight.indexing import update
update.COMMIT_SECONDS, update.PROGRESS_SECONDS = 0, 0.003
Index.open(sys.argv[1]).add(sys.argv[2], progress=lambda progress: print(progress.report.extracted, flush=True))
"""
    counts = [0]
    for _ in range(2):
        with subprocess.Popen([sys.executable, "-c", script, index.path, media], stdout=subprocess.PIPE) as process:
            next(line for line in process.stdout if int(line) >= 2)
            process.kill()
        assert index.check() == []
        counts.append(len(names(index)))
    assert all(before < after for before, after in pairwise(counts))
    assert index.add(media).extracted == 8 - counts[-1]
    assert holdings(index.path) == fresh_build(media, vocabulary)


def test_a_video_whose_decoder_was_killed_is_read_again_by_the_next_run(index, tmp_path, monkeypatch):
    path = clip(tmp_path / "film.mp4", range(8), seconds=2, shapes=10)

    class Decoder(pipeline.Decoder):
        def read(self, *arguments):
            for number, item in enumerate(super().read(*arguments)):
                if number == 0:
                    os.kill(self.pid, signal.SIGTERM)
                yield item

    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "Decoder", Decoder)
        assert "killed" in index.add(path).problems[0].reason
    assert 0 < index.info().hours * 3600 < 15
    assert index.add(path).is_complete and index.info().hours * 3600 == pytest.approx(16)
    assert (index.info().skipped, index.check()) == ([], [])


def test_progress_ends_complete_and_nothing_is_left_running(index, media, monkeypatch):
    monkeypatch.setattr(update, "PROGRESS_SECONDS", 0.01)
    seen, children, popen = [], [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *call, **options: children.append(popen(*call, **options)) or children[-1]
    )
    index.add(media / "0.png")
    assert len(children) == 1
    index.add(media, progress=seen.append)
    shares = [progress.share for progress in seen]
    assert shares == sorted(shares) and (shares[-1], seen[-1].done, seen[-1].total) == (1, 7, 7)
    assert all(child.returncode is not None for child in children)


def test_the_progress_line_has_the_rate_and_the_time_left(monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(display, "monotonic", iter([0, 1, 2, 11]).__next__)
        with display.ProgressDisplay() as shown:
            for done in (100, 120, 300):
                shown.show(Progress(done, 3000, done / 3000, done, AddReport()))
    assert capsys.readouterr().err == "10%, 300 of 3,000 files, 20.0 files/s, video at 20x, 0:02:15 left\n"
