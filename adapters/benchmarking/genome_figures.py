"""The report's figures of one model: grids of aligners against anything, and the dot plot."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from tree_sim.structure.rates import KINDS

from ..reports.page import COLOURS, plain_label
from ..scoring.breakpoints import SIZE_CLASSES
from .summary import grouped
from .table import Cells, Run

MOST_ROWS = 45
_DOT_PLOTS_ACROSS = 3
_TRUE = "#c3cad0"

#: From the rows of all replicates, a cell's value; or None.
Measure = Callable[[list[Cells]], float | None]


def ratio(part: str, whole: str) -> Measure:
    def measure(rows: list[Cells]) -> float | None:
        total = sum(row[whole] for row in rows)
        return sum(row[part] for row in rows) / total if total else None

    return measure


def f1(rows: list[Cells]) -> float | None:
    total = sum(row["ortholog_true_pairs"] + row["ortholog_predicted_pairs"] for row in rows)
    return 2 * sum(row["ortholog_correct_pairs"] for row in rows) / total if total else None


def grid_figure(
    runs: Sequence[Run], table: str, measure: Measure | str, title: str
) -> Figure | None:
    """A panel for each scale. The measure is a share, or names a count to average over runs."""
    aligners, by_scale = grouped(runs, "aligner"), sorted(grouped(runs, "scale").items())
    cells = defaultdict(list)
    for run in runs:
        for row in run.details.get(table, ()):
            cells[_label(table, row), run.scale, run.aligner].append(row)
    counts = {key: len(own) for key, own in grouped(runs, "scale", "aligner").items()}
    values = {
        key: sum(row[measure] for row in rows) / counts[key[1:]] or None
        if isinstance(measure, str)
        else measure(rows)
        for key, rows in cells.items()
    }
    labels = dict.fromkeys(key[0] for key, value in values.items() if value is not None)
    if not (rows := sorted(labels, key=lambda label: label[0])[:MOST_ROWS]):
        return None
    is_count, across = isinstance(measure, str), max(min(len(by_scale), 27 // len(aligners)), 1)
    down, width = -(-len(by_scale) // across), 2.4 + 0.36 * across * (len(aligners) + 0.5)
    figure = Figure(
        figsize=(max(width, 6), 0.4 + down * (1.5 + 0.25 * len(rows))), layout="constrained"
    )
    top = np.log1p(max(value or 0 for value in values.values())) if is_count else 1
    for number, (scale, own) in enumerate(by_scale):
        axes = figure.add_subplot(down, across, number + 1)
        grid = np.array([[values.get((row, scale, n)) for n in aligners] for row in rows], float)
        grid[np.isnan(grid) & [is_count and (scale, name) in counts for name in aligners]] = 0
        shades = (np.log1p(grid) if is_count else grid) / top
        colours = "Oranges" if is_count else "Blues"
        axes.pcolormesh(shades, cmap=colours, vmin=0, vmax=1.25, edgecolors="white", linewidth=1)
        for (y, x), value in np.ndenumerate(grid):
            text = "–" if np.isnan(value) else _short(value if is_count else 100 * value)
            colour = "white" if shades[y, x] > 0.75 else "black"
            axes.text(x + 0.5, y + 0.55, text, ha="center", va="center", size=7.5, color=colour)
        names = [plain_label(name[:30]) for name in aligners]
        axes.set_xticks(
            np.arange(len(names)) + 0.5, names, rotation=45, ha="right", rotation_mode="anchor"
        )
        sides = [plain_label(row[1][:50]) * (number % across == 0) for row in rows]
        axes.set_yticks(np.arange(len(rows)) + 0.5, sides)
        axes.set_title(f"Distance {own[0].divergence:.3g}", fontsize=10)
        axes.tick_params(length=0, labelsize=9)
        axes.spines[:].set_visible(False)
        axes.invert_yaxis()
    figure.suptitle(title, fontsize=11)
    return figure


def _short(value: float) -> str:
    return (
        f"{value / 1000:.0f}k"
        if value >= 9999.5
        else f"{value:.{0 if value >= 99.95 or not value else 1}f}"
    )


def _label(table: str, row: Cells) -> tuple[tuple[int, ...], str]:
    """After its rank."""
    if table == "pairs":
        return (row["genome"] == row["other_genome"],), f"{row['genome']}, {row['other_genome']}"
    if table == "strata":
        return (row["stratum"] == "rest",), row["stratum"]
    return (
        KINDS.index(row["kind"]),
        SIZE_CLASSES.index(row["size"]),
    ), f"{row['kind']}, {row['size']}"


def dot_plot_figure(runs: Sequence[Run]) -> Figure | None:
    """At the middle scale: the truth, and then each aligner's chains over it."""
    scales = sorted(grouped([run for run in runs if run.dot_plot], "scale").items())
    if not scales:
        return None
    own = scales[len(scales) // 2][1]
    plots = [(run.aligner, run.dot_plot) for run in own if run.dot_plot]
    truth = plots[0][1]
    panels = [("the truth", truth["true"]), *((name, plot["predicted"]) for name, plot in plots)]
    across = min(len(panels), _DOT_PLOTS_ACROSS)
    down = -(-len(panels) // across)
    figure = Figure(figsize=(3.6 * across + 0.4, 3.5 * down + 0.7), layout="constrained")
    unit, name = (1e6, "Mb") if truth["borders"][0][-1] >= 1e6 else (1e3, "kb")
    for number, (title, chains) in enumerate(panels, start=1):
        axes = figure.add_subplot(down, across, number)
        true, lines = (np.reshape(each, (-1, 2, 2)) / unit for each in (truth["true"], chains))
        is_upright = lines[:, 1, 1] >= lines[:, 0, 1]
        layers = (
            (true, _TRUE, 4),
            (lines[is_upright], COLOURS[0], 1.3),
            (lines[~is_upright], COLOURS[1], 1.3),
        )
        for segments, colour, width in layers:
            axes.add_collection(
                LineCollection(list(segments), colors=colour, linewidths=width, capstyle="round")
            )
        ends = [np.array(each[:: len(each) // 50 + 1]) / unit for each in truth["borders"]]
        size = truth["borders"][0][-1] / unit, truth["borders"][1][-1] / unit
        axes.vlines(ends[0], 0, size[1], "#e6eaed", linewidth=0.6, zorder=0)
        axes.hlines(ends[1], 0, size[0], "#e6eaed", linewidth=0.6, zorder=0)
        axes.set(xlim=(0, size[0]), ylim=(0, size[1]))
        axes.set_title(plain_label(title[:40]), fontsize=11)
        axes.tick_params(labelsize=9)
    figure.supxlabel(plain_label(f"{truth['genomes'][0]}, {name}"), fontsize=11)
    figure.supylabel(plain_label(f"{truth['genomes'][1]}, {name}"), fontsize=11)
    figure.suptitle(f"Replicate {own[0].replicate}, distance {own[0].divergence:.3g}", fontsize=11)
    return figure
