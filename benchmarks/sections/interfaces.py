"""Each feature through the command, Python and HTTP, on a small and a large index."""

import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import httpx

from benchmarks import distractors, material
from benchmarks.places import DATA, cached
from benchmarks.report import table
from benchmarks.sections.serving import serving
from benchmarks.timing import RESIGHT, run, timed
from resight import Feedback, Index, Recogniser, Scope, Watcher, characteristic_views, compare, report

SCENES = DATA / "homographies"
BOAT, OTHER_BOAT = SCENES / "boat" / "img1.jpg", SCENES / "boat" / "img3.jpg"
CLIP, BOX = DATA / "footage" / "teabox.mp4", DATA / "footage" / "teabox.png"

_ADD, _REMOVE, _DEEP = "Add a photo", "Remove it", "Search with learned vectors"
# What takes longer gains nothing from a second call.
_LONG_SECONDS = 20


class Feature(NamedTuple):
    command: list[object]
    python: Callable[[Index], object]
    # The endpoint, its files and its fields; a GET if it has no files.
    http: tuple[str, dict[str, Path], dict[str, str]] | None = None


def measure() -> str:
    large = cached("distractors.index", partial(run, RESIGHT, "index", distractors.warped_pictures(), "--index"))
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        run(RESIGHT, "index", SCENES, CLIP.with_name("teabox_left.mp4"), "--index", scratch / "small")
        run(RESIGHT, "merge", large, scratch / "small", "--index", scratch / "large")
        run(RESIGHT, "encode", BOAT, "--index", scratch / "small", "--out", scratch / "boat.rsq")
        (scratch / "topics.json").write_text(json.dumps([{"id": "box", "examples": [{"image": str(BOX)}]}]))
        features = _features(scratch)
        times = [_times(features, scratch / size) for size in ("small", "large")]
        run(RESIGHT, "index", SCENES, "--deep", "--index", scratch / "small")
        times[0][_DEEP] = _times({_DEEP: features["Search"]}, scratch / "small")[_DEEP]
    heads = [f"{way}, {size}" for size in ("25 files", "10,025") for way in ("command", "Python", "HTTP")]
    return table(
        ["wall ms", *heads], ([label, *(cell for own in times for cell in _cells(own, label))] for label in times[0])
    )


def _cells(times: dict[str, Sequence[float]], label: str) -> list[str]:
    return [*(f"{1e3 * own:,.0f}" for own in times.get(label, ())), "", "", ""][:3]


def _features(scratch: Path) -> dict[str, Feature]:
    def search(example: Path) -> Feature:
        return Feature(["search", example], lambda index: index.search(example), ("search", {"image": example}, {}))

    marks = {"right": "boat/img5.jpg", "wrong": "bark/img1.jpg"}
    return {
        "Search": search(BOAT),
        "with 12 megapixels": search(min(material.large_jpegs().iterdir())),
        "with a packet": search(scratch / "boat.rsq"),
        "with a video": search(CLIP)._replace(http=None),
        "with two marks": Feature(
            ["search", BOAT, "--right", marks["right"], "--wrong", marks["wrong"]],
            lambda index: index.search(BOAT, feedback=Feedback([marks["right"]], [marks["wrong"]])),
            ("search", {"image": BOAT}, marks),
        ),
        "within a folder": Feature(
            ["search", BOAT, "--in", "boat"],
            lambda index: index.search(BOAT, scope=Scope(("boat",))),
            ("search", {"image": BOAT}, {"within": "boat"}),
        ),
        "Run one topic": Feature(["run", scratch / "topics.json"], lambda index: index.search(BOX)),
        "Choose views": Feature(["views", CLIP], lambda _: characteristic_views(CLIP)),
        "Recognise": Feature(
            ["recognize", BOAT], lambda index: Recogniser(index).recognise(BOAT), ("recognise", {"image": BOAT}, {})
        ),
        "Compare": Feature(
            ["compare", BOAT, OTHER_BOAT, "--out", scratch / "matches.png"],
            lambda _: compare(BOAT, OTHER_BOAT),
            ("compare", {"image": BOAT, "other": OTHER_BOAT}, {}),
        ),
        "Encode": Feature(["encode", BOAT, "--out", scratch / "again.rsq"], lambda index: index.encode(BOAT)),
        "Watch a clip": Feature(["watch", CLIP], lambda index: Watcher(index).watch(CLIP)),
        "Report": Feature(["report", scratch / "topics.json"], lambda index: report(index, scratch / "topics.json")),
        "Info": Feature(["info"], Index.info, ("info", {}, {})),
        "Duplicates": Feature(["duplicates"], Index.duplicates),
        "Check": Feature(["check"], Index.check),
        "Index, with nothing new": Feature(["index", SCENES], lambda index: index.add(SCENES)),
    }


def _times(features: dict[str, Feature], folder: Path) -> dict[str, Sequence[float]]:
    """Python and the server have the index open, and are timed the second time. A command is a whole process."""
    times: dict[str, Sequence[float]] = {}
    with Index.open(folder) as index, serving(folder, 2, "--allow-writes") as server, server.client() as client:
        for label, (command, python, http) in features.items():
            with_index = command if command[0] in ("compare", "views") else [*command, "--index", folder]
            calls = [partial(python, index), *([partial(_request, client, *http)] if http else [])]
            warm = list(map(_when_warm, calls))
            seconds = [timed(run, RESIGHT, *with_index).wall, *warm]
            times[label] = seconds
        times[_ADD], times[_REMOVE] = _changes(index, client)
    return times


def _when_warm(call: Callable[[], object]) -> float:
    first = timed(call).wall
    return first if first > _LONG_SECONDS else timed(call).wall


def _changes(index: Index, client: httpx.Client) -> Iterator[Sequence[float]]:
    """Adding one photo, and removing it, for the second time."""

    def commands() -> list[float]:
        return [timed(run, RESIGHT, verb, BOX, "--index", index.path).wall for verb in ("index", "remove")]

    def requests() -> list[float]:
        adding = timed(_request, client, "catalogue", {"image": BOX}, {})
        address = client.base_url.join("/api/catalogue").copy_set_param("file", adding.result.json()["files"][0]["id"])
        return [adding.wall, timed(lambda: client.delete(address).raise_for_status()).wall]

    ways = (commands, lambda: [timed(change, BOX).wall for change in (index.add, index.remove)], requests)
    return zip(*([way() for _ in range(2)][-1] for way in ways), strict=True)


def _request(client: httpx.Client, endpoint: str, files: dict[str, Path], fields: dict[str, str]) -> httpx.Response:
    parts = {field: (path.name, path.read_bytes()) for field, path in files.items()}
    return client.request(
        "POST" if files else "GET", f"/api/{endpoint}", files=parts or None, data=fields or None
    ).raise_for_status()
