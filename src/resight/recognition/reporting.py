"""Every appearance of some topics in an indexed archive, from its first frame to its last.

A search names the shots. The index then gives the outlines in their sampled frames, and only the video around those is
decoded, to track each outline both ways.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from os import PathLike

import numpy as np

from resight.cores import every_core
from resight.errors import QUESTION_ERRORS, MediaError
from resight.evaluation.topics import Topic, read_topics
from resight.example import StrPath
from resight.hit import Hit
from resight.index import Index
from resight.indexing.walking import without_links
from resight.media.frames import Converter
from resight.media.playback import play, rewind
from resight.options import Grouping, Scope
from resight.recognition.appearances import Appearance, Log, screen_time, shown
from resight.recognition.catalogue import sightings
from resight.recognition.moments import Moment, Outline, Sighting
from resight.recognition.originals import require_unchanged
from resight.recognition.tracking import trace
from resight.search.characteristic import with_views
from resight.search.default_matcher import DefaultMatcher, require_default
from resight.search.regions import read_region
from resight.search.verification import Verification
from resight.search.views import View, usable_views
from resight.store.browsing import IndexedFile

_EVERYTHING = Scope()
_ROUNDING = 1e-5

# A sampled frame's time, and an instance that the index verifies in it.
Seed = tuple[float, Sighting]


@dataclass(frozen=True)
class Exposure:
    """How much one topic is seen."""

    topic: str
    # By file, then by time.
    appearances: list[Appearance]

    @property
    def photos(self) -> int:
        return sum(appearance.start is None for appearance in self.appearances)

    @property
    def videos(self) -> int:
        return len({appearance.path for appearance in self.appearances if appearance.start is not None})

    @property
    def screen_time(self) -> float:
        return screen_time(self.appearances)

    @property
    def share(self) -> float | None:
        """Of the screen, on average over its time in videos."""
        seconds = self.screen_time
        return sum(own.share * own.seconds for own in self.appearances) / seconds if seconds else None


@dataclass(frozen=True)
class Report:
    # In the order of the topics, less those that could not be searched for.
    exposures: list[Exposure]
    # What is missing from them, and why.
    problems: list[str] = field(default_factory=list)

    @property
    def screen_time(self) -> float:
        """The seconds in which any topic is on screen."""
        return screen_time(appearance for exposure in self.exposures for appearance in exposure.appearances)


def report(index: Index, topics: StrPath | Sequence[Topic], scope: Scope = _EVERYTHING) -> Report:
    """A bad example costs only its topic, and a video that cannot be read only its own appearances."""
    matcher = require_default(index.searcher().matcher, "a report")
    matcher.snapshot.allowed(scope)  # A wrong scope is one error, and no topic's.

    def answer(topic: Topic) -> Report:
        try:
            return _report_topic(index, matcher, topic, scope)
        except QUESTION_ERRORS as error:
            return Report([], [f"topic {topic.id} is left out: {error}"])

    with every_core() as pool:
        parts = list(pool.map(answer, read_topics(topics) if isinstance(topics, str | PathLike) else topics))
    return Report([own for part in parts for own in part.exposures], [own for part in parts for own in part.problems])


def _report_topic(index: Index, matcher: DefaultMatcher, topic: Topic, scope: Scope) -> Report:
    label, examples = str(topic.id), [example for _, example in with_views(topic.examples)]
    hits = index.search(examples, None, Grouping.SHOT, scope, deep=False)
    by_path = defaultdict(list)
    for hit in hits:
        by_path[hit.path].append(hit)
    has_video = any(hit.time is not None for hit in hits)
    views = usable_views(examples, [matcher.view(read_region(own)) for own in examples]) if has_video else {}
    appearances, problems = [], []
    real = without_links(by_path)
    for file in sorted(index.files_of([hit for hit in hits if hit.path in real]), key=lambda file: file.path):
        if file.duration is None:
            appearances.append(_in_photo(label, file, by_path[file.path][0]))
            continue
        try:
            appearances += _track(file, list(_seeds(matcher, views, label, file, by_path[file.path])))
        except MediaError as error:
            problems.append(f"topic {label} is in {file.path}, which is left out: {error}")
    return Report([Exposure(label, appearances)], problems)


def _in_photo(label: str, file: IndexedFile, hit: Hit) -> Appearance:
    outlines = [Outline(label, np.array(quad) / max(file.width, file.height), 0) for quad in hit.instances]
    return replace(shown(file.path, None, outlines, file.width, file.height), confidence=hit.confidence)


def _seeds(
    matcher: DefaultMatcher, views: dict[int, View], label: str, file: IndexedFile, hits: Sequence[Hit]
) -> Iterator[Seed]:
    """A hit is only the best frame of its shot, in which the object may come and go."""
    snapshot, found_at = matcher.snapshot, {hit.time for hit in hits}
    passages = np.flatnonzero(snapshot.content == file.content)
    shots = [
        snapshot.shot[passage] for passage in passages.tolist() if not found_at.isdisjoint(snapshot.times(passage))
    ]
    for passage in passages[np.isin(snapshot.shot[passages], shots)].tolist():
        finding = matcher.verify(views, passage)
        if finding and finding.best.verified:
            yield from ((finding.time, Sighting.of(label, own)) for own in finding.placements)
            stored = matcher.stored(passage)
            for frame, time in enumerate(stored.times.tolist()):
                alone = Verification(views[finding.example], replace(stored, places=stored.places[frame : frame + 1]))
                yield from ((time, sighting) for sighting in sightings(label, alone) if sighting.verified)


def _track(file: IndexedFile, seeds: list[Seed]) -> list[Appearance]:
    """From the surest seed first. Most of the others then lie on its trail, and cost nothing."""
    require_unchanged(file)
    # By each frame's time: its end, its size, and the outlines in it.
    known: dict[float, tuple[float, tuple[int, int], list[Outline]]] = {}
    converter = Converter()

    def is_known(time: float, outline: Outline) -> bool:
        return time in known and any(map(outline.overlaps, known[time][2]))

    def note(moment: Moment, outline: Outline) -> None:
        size = moment.picture.width, moment.picture.height
        known.setdefault(moment.time, (moment.until, size, []))[2].append(outline)

    for time, sighting in sorted(seeds, key=lambda seed: -seed[1].log_odds):
        if is_known(time, sighting):
            continue
        with closing(play(file.path, time + _ROUNDING)) as frames:
            later = (Moment.of(frame, converter) for frame in frames)
            if (origin := next(later, None)) is None:
                raise MediaError(f"it has no frame at {time:.2f} s any more; run `resight index` again")
            note(origin, sighting)
            for moments in (later, rewind(file.path, origin.time, lambda frame: Moment.of(frame, converter))):
                for moment, outline in trace(sighting, origin, moments):
                    if is_known(moment.time, outline):
                        break
                    note(moment, outline)
    log = Log(file.path)
    for time, (until, size, outlines) in sorted(known.items()):
        log.add(time, until, outlines, *size)
    return log.appearances
