"""Two pictures side by side, with their matches joined."""

from pathlib import Path

import numpy as np

from resight.arrays import Bytes
from resight.example import Example
from resight.hit import Comparison
from resight.output.canvas import FOUND, HEADING_HEIGHT, MARGIN, TEXT, Canvas, Drawn
from resight.output.table import comparison_verdict

# More lines than this would hide the pictures.
MAX_LINES = 40
_WIDTH, _HEIGHT = 720, 600
_MIN_WIDTH = 240
_CAPTION_HEIGHT = 26
_MATCH = (255, 205, 70)


def draw_matches(example: Example, other: Example, comparison: Comparison) -> Bytes:
    """(rows, columns, 3) RGB: the example on the left, and its outline in the other picture on the right."""
    views = (Drawn.of_example(example, _WIDTH, _HEIGHT), Drawn.read(other, _WIDTH, _HEIGHT))
    if comparison.quad is not None:
        views[1].outline(comparison.quad, FOUND)
    widths = [max(view.pixels.shape[1], _MIN_WIDTH) for view in views]
    height = max(view.pixels.shape[0] for view in views)
    top = MARGIN + HEADING_HEIGHT
    canvas = Canvas(sum(widths) + 3 * MARGIN, top + height + _CAPTION_HEIGHT + MARGIN)

    ends = []
    points = (comparison.example_points, comparison.other_points)
    for side, source in enumerate((example, other)):
        left = MARGIN + side * (widths[0] + MARGIN)
        canvas.panel(left, top, widths[side], height)
        ends.append(canvas.place(views[side], left, top, widths[side], height) + points[side] * views[side].scale)
        canvas.text(Path(source.name).name, left, top + height + _CAPTION_HEIGHT, widths[side], TEXT, weight=500)

    total = len(comparison.example_points)
    from_top = np.argsort(comparison.example_points[:, 1], kind="stable")
    for match in from_top[np.linspace(0, total - 1, min(total, MAX_LINES)).astype(int)]:
        canvas.link(ends[0][match], ends[1][match], _MATCH)
    title, details = comparison_verdict(comparison)
    shown = f" {MAX_LINES} are drawn." if total > MAX_LINES else ""
    canvas.heading(title, f"{details}.{shown}", FOUND if comparison.verified else TEXT)
    return canvas.pixels
