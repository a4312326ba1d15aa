"""Contact sheets: of a search, and of a video's characteristic views."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import count
from math import ceil
from pathlib import Path

from resight.arrays import Bytes
from resight.errors import MediaError
from resight.example import Example
from resight.hit import Hit
from resight.media.packets import is_packet
from resight.output.canvas import EXAMPLE, FAINT, FOUND, HEADING_HEIGHT, MARGIN, TEXT, Canvas, Colour, Drawn
from resight.output.table import percent, remarks, verdict
from resight.output.text import counted
from resight.timecodes import exact_clock

MAX_FOUND = 100
COLUMNS = 4
TILE_WIDTH, PICTURE_HEIGHT, CAPTION_HEIGHT = 320, 240, 56
GAP = 14
_WIDTH = 2 * MARGIN + COLUMNS * (TILE_WIDTH + GAP) - GAP
_ROW_HEIGHT = PICTURE_HEIGHT + CAPTION_HEIGHT + GAP
_SECTION_HEIGHT = 44
_PADDING = 12
_READERS = 4


@dataclass(frozen=True)
class _Tile:
    view: Drawn | None  # None if the file cannot be read now
    title: str
    details: list[str]
    colour: Colour
    excuse: str = "No picture: the file is offline or damaged"


def draw_sheet(examples: Sequence[Example], hits: Sequence[Hit], verifies: bool = True) -> Bytes:
    """(rows, columns, 3) RGB: the examples, what was found, and the best unconfirmed candidates.

    Hits have the numbers that they have in the table. A search that `verifies` nothing cannot say "not found".
    """
    found = [hit for hit in hits if hit.verified]
    candidates = [hit for hit in hits if not hit.verified]
    with ThreadPoolExecutor(_READERS) as pool:
        upper = [*pool.map(_example_tile, examples), *pool.map(_hit_tile, found[:MAX_FOUND], count(1))]
        lower = list(pool.map(_hit_tile, candidates[:COLUMNS]))

    lower_top = MARGIN + HEADING_HEIGHT + ceil(len(upper) / COLUMNS) * _ROW_HEIGHT
    canvas = Canvas(_WIDTH, lower_top + (_SECTION_HEIGHT + _ROW_HEIGHT if lower else 0) - GAP + MARGIN)
    subtitle = f"Resight searched with {counted(len(examples), 'example')}."
    if found:
        subtitle += " Each outline shows where the object is."
    if len(found) > MAX_FOUND:
        subtitle += f" These are the best {MAX_FOUND}."
    canvas.heading(verdict(found) if verifies else "Ranked, not verified", subtitle, FOUND if found else TEXT)
    _draw_tiles(canvas, upper, MARGIN + HEADING_HEIGHT)
    if lower:
        title = f"Unconfirmed candidates: the best {len(lower)} of {len(candidates):,}"
        canvas.text(title, MARGIN, lower_top + 28, _WIDTH, FAINT, size=17, weight=500)
        _draw_tiles(canvas, lower, lower_top + _SECTION_HEIGHT)
    return canvas.pixels


def draw_views(views: Sequence[Example]) -> Bytes:
    """(rows, columns, 3) RGB"""
    top = MARGIN + HEADING_HEIGHT
    canvas = Canvas(_WIDTH, top + ceil(len(views) / COLUMNS) * _ROW_HEIGHT - GAP + MARGIN)
    canvas.heading(counted(len(views), "characteristic view"), Path(views[0].name).name, TEXT)
    tiles = [
        replace(_example_tile(view), title=f"View {number}", details=[f"at {exact_clock(view.time or 0)}"])
        for number, view in enumerate(views, 1)
    ]
    _draw_tiles(canvas, tiles, top)
    return canvas.pixels


def _example_tile(example: Example) -> _Tile:
    if is_packet(example):
        return _Tile(None, Path(example.name).name, ["Example"], EXAMPLE, "No picture: it is a packet")
    details = ["Example"] if example.time is None else ["Example", f"at {exact_clock(example.time)}"]
    return _Tile(Drawn.of_example(example, TILE_WIDTH, PICTURE_HEIGHT), Path(example.name).name, details, EXAMPLE)


def _hit_tile(hit: Hit, number: int | None = None) -> _Tile:
    try:
        view = Drawn.read(Example(hit.path, time=hit.time), TILE_WIDTH, PICTURE_HEIGHT)
        for quad in hit.instances:
            view.outline(quad, FOUND)
    except MediaError:  # its drive may be unplugged
        view = None
    details = [percent(hit.confidence), *([] if hit.time is None else [f"at {exact_clock(hit.time)}"]), *remarks(hit)]
    return _Tile(view, f"{number}. {hit.name}" if number else hit.name, details, FOUND if hit.verified else FAINT)


def _draw_tiles(canvas: Canvas, tiles: Sequence[_Tile], top: int) -> None:
    text_width = TILE_WIDTH - 2 * _PADDING
    for position, tile in enumerate(tiles):
        row, column = divmod(position, COLUMNS)
        x, y = MARGIN + column * (TILE_WIDTH + GAP), top + row * _ROW_HEIGHT
        canvas.panel(x, y, TILE_WIDTH, PICTURE_HEIGHT + CAPTION_HEIGHT)
        if tile.view is None:
            canvas.text(tile.excuse, x + _PADDING, y + PICTURE_HEIGHT // 2, text_width, FAINT, size=14)
        else:
            canvas.place(tile.view, x, y, TILE_WIDTH, PICTURE_HEIGHT)
        canvas.text(tile.title, x + _PADDING, y + PICTURE_HEIGHT + 23, text_width, TEXT, weight=500)
        canvas.text("  ·  ".join(tile.details), x + _PADDING, y + PICTURE_HEIGHT + 44, text_width, tile.colour, size=14)
