"""Recognitions, appearances and totals: for a terminal, as JSON and as CSV."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from itertools import islice
from typing import TYPE_CHECKING

from resight.output.records import csv_bytes, hit_record, rounded_down, text_cell
from resight.output.table import percent
from resight.output.text import aligned, counted, printable
from resight.timecodes import exact_clock

if TYPE_CHECKING:
    from resight.recognition.appearances import Appearance
    from resight.recognition.recogniser import Recognition
    from resight.recognition.reporting import Exposure, Report
    from resight.recognition.watching import Watched

_SHOWN_VOTES = 3


def recognition_record(recognition: Recognition) -> dict[str, object]:
    return vars(recognition) | {"hit": recognition.hit and hit_record(recognition.hit)}


def appearance_record(appearance: Appearance) -> dict[str, object]:
    return asdict(appearance) | {"path": appearance.path and str(appearance.path), "seconds": appearance.seconds}


def totals_record(exposure: Exposure) -> dict[str, object]:
    return {
        "topic": exposure.topic,
        "appearances": len(exposure.appearances),
        "photos": exposure.photos,
        "videos": exposure.videos,
        "seconds": exposure.screen_time,
        "share": exposure.share,
    }


def answer(recognition: Recognition) -> str:
    """For example "Adidas (98%)", or "unknown (votes: Nike 31%, Adidas 4%)"."""
    votes = [f"{label} {percent(share)}" for label, share in islice(recognition.votes.items(), _SHOWN_VOTES)]
    votes = [vote for vote in votes if not vote.endswith(" 0%")]
    if recognition.label is None:
        return printable(f"unknown (votes: {', '.join(votes)})" if votes else "unknown")
    rivals = f"; votes: {', '.join(votes)}" if len(votes) > 1 else ""
    return printable(f"{recognition.label} ({percent(recognition.confidence)}{rivals})")


def watched_text(watched: Watched) -> str:
    watched_for = f"{exact_clock(watched.seconds)} of video"
    if not watched.appearances:
        return f"Nothing recognised in {watched_for}."
    rows = [[*_appearance_cells(own), own.label] for own in watched.appearances]
    totals = [[f"{seconds:.2f}", label] for label, seconds in watched.screen_times.items()]
    summary = f"{counted(len(rows), 'appearance')}, on screen for {watched.screen_time:.2f} s in {watched_for}."
    tables = _columns(["From", "To", "Seconds", "Screen", "Label"], rows), _columns(["Seconds", "In all"], totals)
    return "\n\n".join([*tables, summary])


def report_text(report: Report) -> str:
    parts = []
    for exposure in report.exposures:
        if rows := [[*_appearance_cells(own), str(own.path)] for own in exposure.appearances]:
            parts.append(f"{printable(exposure.topic)}\n{_columns(['From', 'To', 'Seconds', 'Screen', 'File'], rows)}")
    totals = [
        [
            *map(str, (len(own.appearances), own.photos, own.videos)),
            f"{own.screen_time:.2f}",
            _share(own.share),
            own.topic,
        ]
        for own in report.exposures
    ]
    parts.append(_columns(["Appearances", "Photos", "Videos", "Seconds", "Screen", "Topic"], totals))
    seen = f"One topic or more is on screen for {report.screen_time:.2f} s."
    return "\n\n".join([*parts, seen if report.screen_time else "No topic is seen in a video."])


def appearances_csv(appearances: Iterable[Appearance]) -> bytes:
    heads = ["label", "from", "to", "start", "end", "seconds", "share", "peak_share", "confidence", "path"]
    rows = []
    for own in appearances:
        times = [*_appearance_cells(own)[:2], own.start, own.end, None if own.start is None else own.seconds]
        rows.append([own.label, *times, own.share, own.peak_share, rounded_down(own.confidence), own.path])
    return _csv([heads, *rows])


def totals_csv(exposures: Sequence[Exposure]) -> bytes:
    records = list(map(totals_record, exposures))
    return _csv([*map(list, records[:1]), *(record.values() for record in records)])


def _appearance_cells(appearance: Appearance) -> list[str]:
    if appearance.start is None or appearance.end is None:
        return ["", "", "", _share(appearance.share)]
    return [
        exact_clock(appearance.start),
        exact_clock(appearance.end),
        f"{appearance.seconds:.2f}",
        _share(appearance.share),
    ]


def _share(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def _columns(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return aligned({head: [row[column] for row in rows] for column, head in enumerate(heads)}, str.rjust)


def _csv(rows: Iterable[Iterable[object]]) -> bytes:
    def cell(value: object) -> object:
        return f"{value:.4f}" if isinstance(value, float) else None if value is None else text_cell(value)

    return csv_bytes(map(cell, row) for row in rows)
