"""Recognising the objects of a catalogue in a video or before a camera, as they appear (slides, "streaming").

The index is asked only when the view has changed, and outlines are tracked in between. A new one is also tracked back
through the last seconds, so an appearance starts when the object did, not when it was asked about.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from resight.arrays import Doubles
from resight.errors import MediaError
from resight.example import StrPath
from resight.index import Index
from resight.media.camera import Camera
from resight.media.frames import Converter, Frame
from resight.media.playback import play
from resight.recognition.annotating import annotating
from resight.recognition.appearances import Appearance, Log, screen_time
from resight.recognition.catalogue import Catalogue
from resight.recognition.change import ViewChange
from resight.recognition.moments import Moment, Outline, Sighting
from resight.recognition.tracking import Tracker, trace

_MEMORY_SECONDS, _MEMORY_FRAMES = 3.0, 90
_HEAD_START = 0.5  # in log odds

# Given a frame and the outlines that are in doubt: where to look closest, or None not to ask about it at all.
Schedule = Callable[[Moment, Sequence[Outline]], Doubles | None]
# Told the label and the time, as soon as an object is recognised that was not on screen.
Announce = Callable[[str, float], None]


@dataclass(frozen=True)
class Watched:
    # In the order in which they began.
    appearances: list[Appearance]
    # How much was watched, and how often the index was asked.
    seconds: float
    frames: int
    queries: int
    # Why a part of the video, or a file of the catalogue, could not be read.
    problems: list[str]

    @property
    def screen_times(self) -> dict[str, float]:
        """Each label's seconds, the most first."""
        by_label: dict[str, list[Appearance]] = {}
        for appearance in self.appearances:
            by_label.setdefault(appearance.label, []).append(appearance)
        return dict(sorted(((label, screen_time(own)) for label, own in by_label.items()), key=lambda pair: -pair[1]))

    @property
    def screen_time(self) -> float:
        """The seconds in which any object is on screen."""
        return screen_time(self.appearances)


class Watcher:
    """For one thread. It keeps what it has read of the catalogue from one video to the next."""

    def __init__(self, index: Index, labels: StrPath | None = None) -> None:
        self._catalogue = Catalogue(index, labels)

    def watch(
        self,
        source: StrPath | Camera,
        annotated: StrPath | None = None,
        *,
        stop: Event | None = None,
        announce: Announce = lambda *_: None,
    ) -> Watched:
        """Until the video ends or `stop` is set. `annotated` names an MP4 file for the video with its outlines."""
        path = None if isinstance(source, Camera) else Path(source).absolute()
        log, problems = Log(path), list[str]()
        seconds, frames, queries = 0.0, 0, 0
        with ExitStack() as stack:
            draw = None if annotated is None else stack.enter_context(annotating(Path(annotated), path))
            played = _frames(source, stop or Event(), problems)
            for moment in self.follow(played, ViewChange().focus, announce, colour=draw is not None):
                log.add(moment.time, moment.until, moment.outlines, moment.picture.width, moment.picture.height)
                seconds, frames, queries = moment.until, frames + 1, queries + moment.was_asked
                if draw:
                    draw(moment)
        return Watched(log.appearances, seconds, frames, queries, problems + self._catalogue.problems)

    def follow(
        self, frames: Iterable[Frame], schedule: Schedule, announce: Announce = lambda *_: None, colour: bool = False
    ) -> Iterator[Moment]:
        """Each frame with its outlines. It comes a few seconds late, when nothing can be added to them any more."""
        converter, recent = Converter(), deque[Moment]()
        trackers: list[Tracker] = []
        near_misses: list[Outline] = []
        for frame in frames:
            moment = Moment.of(frame, converter, colour)
            for tracker in trackers:
                if (outline := tracker.follow(moment)) and not moment.shows(outline):
                    moment.outlines.append(outline)
            fading = [tracker.outline for tracker in trackers if tracker.is_fading]
            if (focus := schedule(moment, [*fading, *near_misses])) is not None:
                moment.was_asked, near_misses = True, []
                for sighting in _renewed(moment, self._catalogue.find(moment.picture, focus)):
                    is_new = all(tracker.outline.label != sighting.label for tracker in trackers)
                    if not sighting.verified:
                        near_misses += [] if moment.shows(sighting) else [sighting]
                    elif _adopt(sighting, moment, trackers, recent) and is_new:
                        announce(sighting.label, moment.time)
            trackers = [tracker for tracker in trackers if not tracker.is_gone(moment)]
            recent.append(moment)
            while len(recent) > _MEMORY_FRAMES or moment.time - recent[0].until > _MEMORY_SECONDS:
                yield recent.popleft()
        yield from recent


def _renewed(moment: Moment, sightings: list[Sighting]) -> list[Sighting]:
    """Take out of the moment what is seen anew, and return the sightings that are to be heard.

    A tracker also follows a look-alike that takes its object's place, so only the present odds count. Yet where the
    two differ may be hidden, so the tracked one has a head start.
    """
    for outline in list(moment.outlines):
        for seen in sightings:
            if seen.verified and seen.label == outline.label and seen.overlaps(outline):
                moment.outlines = [own for own in moment.outlines if own is not outline]
                needed = seen.log_odds + _HEAD_START
                sightings = [own for own in sightings if own is seen or own.log_odds > needed or not own.overlaps(seen)]
                break
    return sightings


def _adopt(sighting: Sighting, moment: Moment, trackers: list[Tracker], recent: deque[Moment]) -> bool:
    """Track it from here on and back, unless a surer object is in its place."""
    rivals = [outline for outline in moment.outlines if outline.overlaps(sighting)]
    if any(rival.label != sighting.label and rival.log_odds >= sighting.log_odds for rival in rivals):
        return False
    trackers[:] = [*(own for own in trackers if not own.outline.overlaps(sighting)), Tracker(sighting, moment)]
    moment.put(sighting)
    for earlier, outline in trace(sighting, moment, reversed(recent)):
        if earlier.shows(outline):
            break
        earlier.outlines.append(outline)
    return True


def _frames(source: StrPath | Camera, stop: Event, problems: list[str]) -> Iterator[Frame]:
    """A fault after the first frame ends the video, and keeps what was seen."""
    has_begun = False

    def note(problem: object) -> None:
        problems.append(f"{source}: {problem}")

    try:
        with closing(source.frames() if isinstance(source, Camera) else play(source, on_damage=note)) as frames:
            for frame in frames:
                has_begun = True
                yield frame
                if stop.is_set():
                    return
    except MediaError as error:
        if not has_begun:
            raise MediaError(f"{source}: {error}") from None
        note(error)
