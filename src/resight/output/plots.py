"""Plots, with no pyplot state, in which users' text stays text."""

import io
import warnings
from collections.abc import Mapping
from itertools import cycle, product
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import TABLEAU_COLORS
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import LogFormatter, ScalarFormatter
from numpy.typing import ArrayLike
from PIL import Image

from resight.example import StrPath
from resight.output.files import PICTURE_SUFFIXES, SIGNATURE, write_file, write_picture
from resight.output.text import printable

PLOT_SUFFIXES = (*PICTURE_SUFFIXES, ".svg", ".pdf")
# The x and the y of its points.
Curve = tuple[ArrayLike, ArrayLike]


def new_plot(x_label: str = "", y_label: str = "", size: tuple[float, float] = (7, 4.5)) -> tuple[Figure, Axes]:
    """A figure of that many inches, with one pair of axes. Finish it with `write_plot` or `plot_bytes`."""
    figure = Figure(figsize=size, dpi=150, layout="constrained")
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
    return figure, axes


def draw_curves(axes: Axes, curves: Mapping[str, Curve], marker: str = "") -> None:
    """A line for each name, and a legend."""
    styles = cycle(product(("-", "--", ":", "-."), TABLEAU_COLORS))
    lines = [
        axes.plot(x, y, color=colour, linestyle=dashes, marker=marker, markersize=4)[0]
        for (x, y), (dashes, colour) in zip(curves.values(), styles, strict=False)
    ]
    axes.grid(alpha=0.3)
    # Given outright, or a name that starts with "_" would be left out.
    axes.legend(lines, list(curves), fontsize="small")


def plot_bytes(figure: Figure, kind: str = "png") -> bytes:
    """The figure as "png", "svg" or "pdf"."""
    _keep_text_plain(figure)
    data = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure.savefig(data, format=kind, metadata={"Creator": SIGNATURE})
    return data.getvalue()


def write_plot(path: StrPath, figure: Figure) -> None:
    """In the format that the suffix says. Call `check_destination(path, PLOT_SUFFIXES)` before the work."""
    path = Path(path)
    if path.suffix.lower() in PICTURE_SUFFIXES:
        write_picture(path, np.asarray(Image.open(io.BytesIO(plot_bytes(figure))).convert("RGB")))
    else:
        write_file(path, plot_bytes(figure, path.suffix.lower().removeprefix(".")))


def _keep_text_plain(figure: Figure) -> None:
    """Matplotlib reads whatever stands between two $ as a formula. Only its own numbers need that."""
    numbers = {
        label
        for axes in figure.axes
        for axis in (axes.xaxis, axes.yaxis)
        if isinstance(axis.get_major_formatter(), ScalarFormatter | LogFormatter)
        for tick in (*axis.get_major_ticks(), *axis.get_minor_ticks())
        for label in (tick.label1, tick.label2)
    }
    for text in set(figure.findobj(Text)) - numbers:
        text.set(text="\n".join(map(printable, text.get_text().split("\n"))), parse_math=False, usetex=False)
