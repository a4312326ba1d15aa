"""A video as the example, recognition, watching and reports: the tables of docs/recognition.md."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path
from statistics import mean, median

import cv2
import numpy as np
from PIL import Image

from benchmarks.places import DATA, cached, tool
from benchmarks.report import table
from benchmarks.suite import PHOTOS, VIDEO, Suite
from resight import Detail, Example, Index, Kind
from resight.cores import single_threaded_libraries
from resight.evaluation.topics import Topic, read_topics
from resight.indexing.encoder import Encoder
from resight.media.frames import Converter
from resight.media.playback import play
from resight.recognition.appearances import Appearance, Log
from resight.recognition.change import ViewChange
from resight.recognition.labels import Labels, labelled_contents
from resight.recognition.recogniser import Recogniser, Recognition, Results, elect
from resight.recognition.reporting import report
from resight.recognition.watching import Schedule, Watcher
from resight.scoring.lists import Lists
from resight.scoring.matching import Stored
from resight.search.characteristic import SIMILAR, compare_frames, select
from resight.search.redundancy import without_repeats
from resight.search.regions import read_region
from resight.search.verification import Verification
from resight.search.views import region_view
from resight.store.segment import Segment
from resight.vocabulary.tree import Vocabulary

FRAME_RATE, CLIP_FRAMES, CLIP_SIZE = 25, 75, (640, 360)
# Every so many frames of box.mp4 are verified.
BOX_STEP = 6


def measure_views(clips_index: Path | None = None) -> str:
    return f"{_view_selection()}\n\n{_pruning(clips_index)}"


def measure_recognition(photos_index: Path | None = None) -> str:
    with index_of(PHOTOS.collection, photos_index) as index, tempfile.TemporaryDirectory() as scratch:
        each_file = _write_labels(Path(scratch) / "files.csv", {name: name for name in PHOTOS.names()})
        brands = {name: _brand(topic) for topic, names in PHOTOS.grades("logos").items() for name in names}
        by_brand = _write_labels(Path(scratch) / "brands.csv", brands)
        return f"{_objects(Recogniser(index, each_file))}\n\n{_brands(index, by_brand)}"


def measure_watch(clips: Sequence[str] = ()) -> str:
    clips = clips or VIDEO.names()
    with index_of(covers()) as index, single_threaded_libraries():
        on_change, queries = _watch(Watcher(index), clips, [ViewChange().focus for _ in clips])
        at_intervals, _ = _watch(
            Watcher(index), clips, [_fixed_intervals(len(clips) * CLIP_FRAMES, queries)] * len(clips)
        )
    heads = ["asking", "queries", *_ACCURACY_HEADS]
    return table(heads, [["when the view changes", *on_change], ["at fixed intervals", *at_intervals]])


def measure_report(clips_index: Path | None = None) -> str:
    with index_of(VIDEO.collection, clips_index) as index:
        result = report(index, [*_topics(VIDEO, "planted"), *_topics(VIDEO, "absent")])
    appearances = [appearance for exposure in result.exposures for appearance in exposure.appearances]
    return table(["", *_ACCURACY_HEADS], [["`resight report`", *_accuracy(appearances, VIDEO.names())]])


def covers() -> Path:
    """A catalogue with a folder for each cover: its phone snapshots, cut out along their masks and squared up."""

    def cut_out(folder: Path) -> None:
        for topic in [*_topics(VIDEO, "planted"), *_topics(VIDEO, "absent")]:
            (folder / str(topic.id)).mkdir(parents=True)
            for example in topic.examples:
                quad = read_region(example).outline.astype(np.float32)
                size = np.linalg.norm(quad[[1, 3]] - quad[0], axis=1).round().astype(int)
                warp = cv2.getPerspectiveTransform(quad, (size * [[0, 0], [1, 0], [1, 1], [0, 1]]).astype(np.float32))
                pixels = cv2.warpPerspective(np.asarray(Image.open(example.name).convert("RGB")), warp, size.tolist())
                Image.fromarray(pixels).save(folder / str(topic.id) / Path(example.name).name, quality=92)

    return cached("covers", cut_out)


@contextmanager
def index_of(folder: Path, ready: Path | None = None) -> Iterator[Index]:
    with tempfile.TemporaryDirectory() as scratch, Index.open(ready or scratch, create=not ready) as index:
        if not ready:
            index.add(folder)
        yield index


def _topics(suite: Suite, name: str) -> list[Topic]:
    return read_topics(suite.folder / f"{name}.topics.json")


def _view_selection() -> str:
    video, vocabulary = DATA / "footage" / "box.mp4", Vocabulary.default()
    encoder, converter = Encoder(vocabulary, Detail.NORMAL), Converter()
    candidates, shares = compare_frames(Example(video))
    frames = []
    for frame in islice(play(video), 0, None, BOX_STEP):
        if all(frame.time != candidate.time for candidate in candidates):
            features = encoder.describe(converter.picture(frame, encoder.plan.video_pixels), Kind.VIDEO)
            segment = Segment.build([encoder.encode([features], [0.0])], vocabulary.word_count)
            frames.append(Stored.read(Lists(segment), 0))
    # (candidates, frames): the matches of each verification that succeeds.
    inliers = np.zeros((len(candidates), len(frames)), int)
    for number, candidate in enumerate(candidates):
        view = region_view(vocabulary, read_region(candidate))
        found = (Verification(view, frame).best() for frame in frames)
        inliers[number] = [len(best.inliers.weights) if best and best.verified else 0 for best in found]

    def reached(views: Sequence[int], level: int) -> float:
        return float(np.mean(inliers[list(views)].max(axis=0) >= level))

    def uniform_views(level: int) -> str:
        spreads = ([int((step + 0.5) * len(candidates) / size) for step in range(size)] for size in range(1, 16))
        return next((str(len(views)) for views in spreads if reached(views, level) >= 0.95), "over 15")

    rows = []
    for similar in (0.05, SIMILAR, 0.25, 0.35):
        chosen = select(shares, similar)
        level = max(int(np.quantile(inliers[chosen].max(axis=0), 0.05, method="lower")), 1)
        name = f"{similar:g}{', the default' * (similar == SIMILAR)}"
        rows.append([name, str(len(chosen)), f"{reached(chosen, 1):.0%}", str(level), uniform_views(level)])
    heads = ["`--similar`", "views", "frames verified", "matches in 95% of the frames", "uniform views for as many"]
    alone = sum(reached([number], 1) >= 0.95 for number in range(len(candidates)))
    return (
        f"{table(heads, rows)}\n\nOf {len(frames)} frames. Uniform views needed only to verify 95% of them: "
        f"{uniform_views(1)}. Of the {len(candidates)} candidates, {alone} do that alone."
    )


def _pruning(clips_index: Path | None) -> str:
    features, precisions = {"all": 0, "without repeats": 0}, {"all": [], "without repeats": []}
    with index_of(VIDEO.collection, clips_index) as index:
        matcher = index.searcher().matcher
        snapshot = matcher.snapshot
        files = labelled_contents(snapshot, Labels(snapshot))
        for topic in _topics(VIDEO, "planted"):
            views = [matcher.view(read_region(example)) for example in topic.examples]
            for name, own in zip(features, (views, without_repeats(views, [0] * len(views))), strict=True):
                features[name] += sum(np.count_nonzero(view.query.probes.weights[:, 0]) for view in own)
                order = np.argsort(-sum(matcher.scan([view], snapshot.live) for view in own))
                ranking = list(dict.fromkeys(files[content][1].name for content in snapshot.content[order].tolist()))
                precisions[name].append(tool("score").average_precision(ranking, VIDEO.grades("planted")[topic.id]))
    rows = [[name, f"{features[name] / len(own):,.0f}", f"{mean(own):.3f}"] for name, own in precisions.items()]
    return table(["features", "scanned for a topic", "mAP of the scan alone"], rows)


def _write_labels(path: Path, labels: dict[str, str]) -> Path:
    path.write_text("".join(f"{name},{label}\n" for name, label in labels.items()), encoding="utf-8")
    return path


def _brand(topic: object) -> str:
    return str(topic).rstrip("0123456789")


def _outcomes(answers: Sequence[tuple[Recognition, object]]) -> list[str]:
    """How many are named rightly, wrongly, and not at all."""
    right = sum(answer.label is not None and answer.label == truth for answer, truth in answers)
    unknown = sum(answer.label is None for answer, _ in answers)
    return [str(number) for number in (len(answers), right, len(answers) - right - unknown, unknown)]


def _objects(recogniser: Recogniser) -> str:
    truth = {topic: next(iter(names)) for topic, names in PHOTOS.grades("phone").items()}
    rows = [
        [
            name,
            *_outcomes([(recogniser.recognise(own.examples), truth.get(str(own.id))) for own in _topics(PHOTOS, name)]),
        ]
        for name in ("phone", "absent")
    ]
    return table(["set", "snapshots", "right", "wrong", "unknown"], rows)


def _brands(index: Index, labels: Path) -> str:
    by_votes, by_svm = Recogniser(index, labels), Recogniser(index, labels, "svm")
    topics = _topics(PHOTOS, "logos")
    # Each view is searched once, and serves every row.
    results = {view: by_votes.results(view) for topic in topics for view in topic.examples}

    def top_result(views: Sequence[Example]) -> Recognition:
        tops: Results = [own for view in views for own in results[view][:1]]
        label, hit = max(tops, key=lambda own: own[1].score)
        return Recognition(label if hit.verified else None, hit.confidence, {label: 1}, hit)

    classifiers = {
        "top result alone": top_result,
        "votes": lambda views: elect([results[view] for view in views], [1] * len(views)),
        "SVM": by_svm.recognise,
    }
    questions = {
        "one view": [([view], _brand(topic.id)) for topic in topics for view in topic.examples],
        "three views": [(topic.examples, _brand(topic.id)) for topic in topics],
    }
    rows = []
    for kind, asked in questions.items():
        for name, classify in classifiers.items():
            answers = [(classify(views), brand) for views, brand in asked]
            first = mean(next(iter(answer.votes), None) == brand for answer, brand in answers)
            sure = mean(answer.confidence for answer, _ in answers)
            rows.append([f"{kind}, {name}", *_outcomes(answers), f"{first:.3f}", f"{sure:.3f}"])
    return table(["logos", "questions", "right", "wrong", "unknown", "first choice right", "mean confidence"], rows)


def _fixed_intervals(frames: int, queries: int) -> Schedule:
    """Evenly through all clips. A question costs the same: its closer look goes round the frame."""
    due, numbers = {int((query + 0.5) * frames / queries) for query in range(queries)}, count()
    generator = np.random.default_rng(0)
    return lambda *_: generator.random(2) * CLIP_SIZE / CLIP_SIZE[0] if next(numbers) in due else None


def _watch(watcher: Watcher, clips: Sequence[str], schedules: Sequence[Schedule]) -> tuple[list[str], int]:
    appearances, queries = [], 0
    for clip, schedule in zip(clips, schedules, strict=True):
        log = Log(VIDEO.collection / clip)
        for moment in watcher.follow(play(VIDEO.collection / clip), schedule):
            log.add(moment.time, moment.until, moment.outlines, *CLIP_SIZE)
            queries += moment.was_asked
        appearances += log.appearances
    return [str(queries), *_accuracy(appearances, clips)], queries


_ACCURACY_HEADS = ["precision", "recall", "covers found", "to the exact frame", "false appearances", "overlap"]


def _accuracy(appearances: Sequence[Appearance], clips: Sequence[str]) -> list[str]:
    """A reported frame is right if the truth has that cover in it."""
    truth = json.loads((VIDEO.folder / "planted.truth.json").read_text())
    true = {
        (clip, truth[clip]["topic"]): _frames(truth[clip]["start"], truth[clip]["end"])
        for clip in clips
        if clip in truth
    }
    reported: dict[tuple[str, str], set[int]] = {}
    overlaps, false = [], 0
    for own in appearances:
        key, frames = (own.path.name, own.label), _frames(own.start, own.end)
        reported.setdefault(key, set()).update(frames)
        false += frames.isdisjoint(true.get(key, ()))
        if (peak := round(own.peak_time * FRAME_RATE)) in true.get(key, ()):
            overlaps.append(_overlap(own.instances[0], truth[key[0]]["quads"][peak - min(true[key])]))
    right = [frames & reported.get(key, set()) for key, frames in true.items()]
    precision, recall = (sum(map(len, right)) / sum(map(len, own.values())) for own in (reported, true))
    exact = sum(frames == reported.get(key) for key, frames in true.items())
    found = f"{sum(map(bool, right))} of {len(true)}"
    return [f"{precision:.3f}", f"{recall:.3f}", found, str(exact), str(false), f"{median(overlaps):.2f}"]


def _frames(start: float, end: float) -> set[int]:
    return set(range(round(start * FRAME_RATE), round(end * FRAME_RATE)))


def _overlap(first: object, second: object) -> float:
    quads = [np.array(quad, np.float32) for quad in (first, second)]
    shared, _ = cv2.intersectConvexConvex(*quads)
    return shared / (sum(map(cv2.contourArea, quads)) - shared)
