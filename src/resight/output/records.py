"""Hits as JSON and as CSV."""

import csv
import io
from collections.abc import Iterable, Sequence

from resight.hit import Hit
from resight.output.text import printable
from resight.timecodes import clock

_FORMULA_STARTS = ("=", "+", "-", "@")


def hit_record(hit: Hit) -> dict[str, object]:
    """The hit in JSON's types. Spelt out, since `dataclasses.asdict` is too slow for long runs."""
    return {
        "path": str(hit.path),
        "name": hit.name,
        "id": hit.id,
        "score": hit.score,
        "verified": hit.verified,
        "confidence": hit.confidence,
        "quad": hit.quad,
        "instances": hit.instances,
        "example": hit.example,
        "mirrored": hit.mirrored,
        "time": hit.time,
        "start": hit.start,
        "end": hit.end,
        "timecode": hit.timecode,
    }


def spreadsheet(hits: Sequence[Hit]) -> bytes:
    """CSV with a row for each hit."""
    heads = ["name", "time", "timecode", "seconds", "start", "end", "confidence", "instances", "mirrored", "path"]
    return csv_bytes([[*heads, "id"], *map(_row, hits)])


def _row(hit: Hit) -> list[object]:
    seconds = (None if value is None else f"{value:.3f}" for value in (hit.time, hit.start, hit.end))
    when = None if hit.time is None else clock(hit.time)
    facts = (f"{rounded_down(hit.confidence):.3f}", len(hit.instances), "yes" if hit.mirrored else "no")
    return [text_cell(hit.name), when, hit.timecode, *seconds, *facts, text_cell(hit.path), text_cell(hit.id)]


def rounded_down(confidence: float) -> float:
    """So that only certainty reads 1."""
    return int(confidence * 1000) / 1000


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    """With the byte-order mark by which Excel knows UTF-8. Users' text must have passed through `text_cell`."""
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode("utf-8-sig")


def text_cell(value: object) -> str:
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
