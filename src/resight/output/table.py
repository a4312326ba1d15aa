"""Hits as people read them in a terminal."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from resight.hit import Comparison, Hit
from resight.output.text import aligned, counted
from resight.timecodes import clock, exact_clock

if TYPE_CHECKING:
    from resight.search.duplicates import Duplicate


def report(hits: Sequence[Hit]) -> str:
    """A table of what was found, then a line that sums up."""
    found = [hit for hit in hits if hit.verified]
    summary = f"{verdict(found)}."
    if len(found) < len(hits):
        summary += f" {counted(len(hits) - len(found), 'unconfirmed candidate')}: --json and --sheet show them."
    return f"{_table(found)}\n\n{summary}" if found else summary


def unverified_ranking(hits: Sequence[Hit]) -> str:
    """For a search that verifies nothing, and so cannot say "found" or "not found"."""
    summary = f"{counted(len(hits), 'candidate')}, the best first. To confirm them, add --set verification=ransac."
    return f"{_table(hits)}\n\n{summary}" if hits else summary


def verdict(found: Sequence[Hit]) -> str:
    """For example "Found in 2 photos and 3 shots of 1 video", or "Not found"."""
    shots = [hit.path for hit in found if hit.time is not None]
    places = []
    if len(shots) < len(found):
        places.append(counted(len(found) - len(shots), "photo"))
    if shots:
        videos = counted(len(set(shots)), "video")
        places.append(videos if len(shots) == len(set(shots)) else f"{len(shots):,} shots of {videos}")
    return f"Found in {' and '.join(places)}" if places else "Not found"


def comparison_verdict(comparison: Comparison) -> tuple[str, str]:
    """For example ("Found, mirrored", "Confidence 99%, from 120 matching points")."""
    title = "Not found" if not comparison.verified else "Found, mirrored" if comparison.mirrored else "Found"
    points = counted(len(comparison.example_points), "matching point")
    return title, f"Confidence {percent(comparison.confidence)}, from {points}"


def percent(confidence: float) -> str:
    """Rounded down, so that only certainty reads 100%."""
    return f"{int(confidence * 100)}%"


def remarks(hit: Hit) -> list[str]:
    return ["mirrored"] * hit.mirrored + [f"{len(hit.instances)} instances"] * (len(hit.instances) > 1)


def duplicates_table(groups: Sequence[Sequence[Duplicate]]) -> str:
    """Files are numbered as 2.1, 2.2, ... in the second group."""
    files = [file for group in groups for file in group]
    numbers = {file.id: f"{at}.{own}" for at, group in enumerate(groups, 1) for own, file in enumerate(group, 1)}
    words = {"exact": "exact copy of", "near": "near copy of", "part": "part of"}
    return aligned(
        {
            "#": list(numbers.values()),
            "Is": ["" if file.of is None else f"{words[file.relation]} {numbers[file.of]}" for file in files],
            "Share": ["" if file.share is None else f"{file.share:.0%}" for file in files],
            "Notes": ["" if file.available else "missing or changed" for file in files],
            "File": [str(_short_path(file.path)) for file in files],
        }
    )


def _table(found: Sequence[Hit]) -> str:
    columns = {
        "#": [str(number) for number in range(1, len(found) + 1)],
        "Confidence": [percent(hit.confidence) if hit.verified else "" for hit in found],
        "Time": ["" if hit.time is None else exact_clock(hit.time) for hit in found],
        "Shot": [
            "" if hit.start is None or hit.end is None else f"{clock(hit.start)}-{clock(hit.end)}" for hit in found
        ],
        "Timecode": [hit.timecode or "" for hit in found],
        "Notes": [", ".join(remarks(hit)) for hit in found],
        "File": [str(_short_path(hit.path)) for hit in found],
    }
    return aligned(columns)


def _short_path(path: Path) -> Path:
    here = Path.cwd()
    return path.relative_to(here) if path.is_relative_to(here) else path
