"""The report's figures."""

from collections.abc import Iterable, Sequence
from itertools import cycle
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, LogLocator, NullFormatter, StrMethodFormatter

from ..reports.page import COLOURS, plain_label
from .summary import Estimate, grouped, mean_of, paired_difference
from .table import Run

_MARKERS = "os^DvPX"
_MOST_COLUMNS = 4
_SHARE_TICKS = (0, 0.5, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 1)
_PAST_ONE = 1.005
_LABEL_WIDTH, _LETTERS_AN_INCH = 50, 10
_AXIS_TITLES = {
    "divergence": "Mean distance between tips (expected substitutions per site)",
    "identity": "Realised identity of homologous bases",
    "cpu_seconds": "CPU seconds",
    "f1": "F1",
    "ortholog_f1": "F1 of orthologs",
    "ortholog_precision": "Precision",
    "ortholog_recall": "Recall",
    "normalised_f1": "F1, gaps normalised",
    "on_target_f1": "F1 without off-target pairs",
}

Style = dict[str, str]
Points = Iterable[tuple[Estimate | None, Estimate | None]]


def accuracy_figure(runs: Sequence[Run], panels: str, lines: str, x: str, y: str = "f1") -> Figure:
    """A panel for each value of one field and a line for each of another, with a point a scale."""
    groups, styles = grouped(runs, panels), _styles(runs, lines)
    figure, every = _panels(list(groups), x, _AXIS_TITLES[y], share_y=panels == "model")
    for axes, group in zip(every, groups.values(), strict=True):
        for name, line in grouped(group, lines).items():
            by_scale = [cell for _, cell in sorted(grouped(line, "scale").items())]
            _draw(
                axes,
                ((mean_of(cell, x), mean_of(cell, y)) for cell in by_scale),
                styles[name],
                (0, 1),
            )
        if panels == "model" and min(getattr(run, y) or 0 for run in runs) < _SHARE_TICKS[3]:
            _stretch_towards_one(axes, "y")
        if x.endswith("recall") and min(getattr(run, x) or 0 for run in runs) < _SHARE_TICKS[3]:
            _stretch_towards_one(axes, "x")
        if x == "cpu_seconds":
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
            axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
            axes.xaxis.set_minor_formatter(NullFormatter())
    if x == "identity":
        every[0].invert_xaxis()
    _add_legend(figure, styles)
    return figure


def difference_figure(runs: Sequence[Run], y: str = "f1") -> Figure:
    """For each aligner, the first model's accuracy minus each other model's."""
    first, groups = runs[0].model, grouped(runs, "aligner")
    styles = {name: style for name, style in _styles(runs, "model").items() if name != first}
    figure, every = _panels(list(groups), "divergence", f"Difference in {_AXIS_TITLES[y]}")
    for axes, group in zip(every, groups.values(), strict=True):
        cells = grouped(group, "model", "scale")
        axes.axhline(0, color="#56626c", linewidth=0.8)
        for name, style in styles.items():
            points = (
                (mean_of(cell, "divergence"), paired_difference(cells[first, scale], cell, y))
                for (model, scale), cell in sorted(cells.items())
                if model == name and (first, scale) in cells
            )
            _draw(axes, points, style, (-1, 1))
    _add_legend(figure, {f"{first} − {name}": style for name, style in styles.items()})
    return figure


def _stretch_towards_one(axes: Axes, side: str) -> None:
    """Or one aligner that fails would leave all the others on one line."""
    functions = (
        (lambda share: -np.log(np.maximum(_PAST_ONE - share, 1e-3))),
        (lambda x: _PAST_ONE - np.exp(-x)),
    )
    getattr(axes, f"set_{side}scale")("function", functions=functions)
    axis = getattr(axes, f"{side}axis")
    axis.set_major_locator(FixedLocator(_SHARE_TICKS[:: 1 + (side == "x")]))
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))


def _styles(runs: Sequence[Run], field: str) -> dict[str, Style]:
    looks = zip(grouped(runs, field), cycle(COLOURS), cycle(_MARKERS), strict=False)
    return {name: {"color": colour, "marker": marker} for name, colour, marker in looks}


def _panels(
    titles: list[str], x: str, y_title: str, share_y: bool = False
) -> tuple[Figure, list[Axes]]:
    rows = -(-len(titles) // _MOST_COLUMNS)
    columns = -(-len(titles) // rows)
    size = (11 if columns > 1 else 8, 1 + (2.4 * rows if rows > 1 else 3.4))
    figure = Figure(figsize=size, layout="constrained")
    title_width = int(size[0] / columns * _LETTERS_AN_INCH) - 4
    every: list[Axes] = []
    for number, title in enumerate(titles, start=1):
        first = every[0] if every else None
        axes = figure.add_subplot(
            rows, columns, number, sharex=first, sharey=first if share_y else None
        )
        axes.set_title(plain_label(fill(title, title_width)), fontsize=11)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#e6eaed")
        axes.ticklabel_format(axis="y", useOffset=False)
        axes.tick_params(labelsize=9)
        every.append(axes)
    figure.supxlabel(_AXIS_TITLES[x], fontsize=11)
    figure.supylabel(y_title, fontsize=11)
    return figure, every


def _draw(axes: Axes, points: Points, style: Style, bounds: tuple[int, int]) -> None:
    if known := [(x.mean, y.mean, y.margin or 0) for x, y in points if x and y]:
        xs, ys, margins = np.transpose(known)
        margins = np.abs(np.clip([ys - margins, ys + margins], *bounds) - ys)
        colour, marker = style["color"], style["marker"]
        axes.errorbar(
            xs, ys, margins, color=colour, marker=marker, markersize=4, capsize=2.5, lw=1.2
        )


def _add_legend(figure: Figure, styles: dict[str, Style]) -> None:
    """In as many columns as fit. The figure grows by the legend's height."""
    handles = [Line2D([], [], color=s["color"], marker=s["marker"]) for s in styles.values()]
    labels = [plain_label(fill(name, _LABEL_WIDTH)) for name in styles]
    for columns in range(min(len(labels), 2 * _MOST_COLUMNS), 0, -1):
        legend = figure.legend(
            handles, labels, loc="outside upper center", ncols=columns, frameon=False
        )
        width, height = (dots / figure.dpi for dots in legend.get_window_extent().size)
        if width < 0.96 * figure.get_figwidth() or columns == 1:
            break
        legend.remove()
    figure.set_size_inches(
        max(figure.get_figwidth(), width / 0.96), figure.get_figheight() + height
    )
