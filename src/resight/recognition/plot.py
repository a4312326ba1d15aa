"""A report's totals as a plot."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from matplotlib.figure import Figure

from resight.output.plots import write_plot
from resight.output.text import printable
from resight.recognition.reporting import Exposure

_PLOTTED_TOPICS, _PLOTTED_LETTERS = 40, 40


def plot_totals(path: Path, exposures: Sequence[Exposure]) -> None:
    """A bar for each of the topics that are seen most, in each measure that the archive has."""
    shown = sorted(exposures, key=lambda own: (-own.screen_time, -own.photos))[:_PLOTTED_TOPICS]
    measures: dict[str, Sequence[float]] = {
        "Screen time, seconds": [own.screen_time for own in shown],
        "Mean share of the screen, %": [100 * (own.share or 0) for own in shown],
        "Photos": [own.photos for own in shown],
    }
    measures = {name: values for name, values in measures.items() if any(values)} or dict(islice(measures.items(), 1))
    figure = Figure((2.5 + 3 * len(measures), 1.2 + 0.28 * len(shown)), dpi=150, layout="constrained")
    panels = figure.subplots(ncols=len(measures), sharey=True, squeeze=False)[0]
    for axes, (name, values) in zip(panels, measures.items(), strict=True):
        axes.bar_label(
            axes.barh(range(len(shown)), values), fmt="{:,.0f}" if name == "Photos" else "{:,.1f}", padding=3
        )
        axes.set(title=name, xlim=(0, 1.2 * max(values, default=0) or 1), ylim=(len(shown) - 0.4, -0.6), xticks=[])
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    panels[0].set_yticks(range(len(shown)), [printable(own.topic)[:_PLOTTED_LETTERS] for own in shown])
    if len(shown) < len(exposures):
        figure.suptitle(f"The {len(shown)} of {len(exposures):,} topics that are seen most")
    write_plot(path, figure)
