"""The report's figures: the analyses of the paper's Figures 4 to 7, and indel lengths."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from evolstm_plugin.evaluation.comparison import FIVE_BASE_FLANK, correlation, strand_log_odds
from evolstm_plugin.evaluation.profile import (
    CHANGE_TYPES,
    DELETIONS,
    INSERTIONS,
    RADIUS,
    SUBSTITUTIONS,
    ChangeType,
    Profile,
)
from tree_sim.arrays import Floats
from tree_sim.bases import BASE_LETTERS

from ..reports.page import COLOURS, plain_label

_LONGEST_SHOWN = 30
_DRILLED = (ChangeType("C", "T"), ChangeType("A", "-"))
_RANKS = {"fastest": 1.0, "median": 0.5, "slowest": 0.0}


def _grid(rows: int, columns: int, height: float) -> tuple[Figure, Any]:
    figure = Figure(figsize=(11, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def cross_entropy(scores: dict[str, dict[str, Any]]) -> Figure:
    """A level line for each model, marked at its context size."""
    figure, ((axes,),) = _grid(1, 1, max(4, 0.25 * len(scores)))
    marks = []
    for score, colour, marker in zip(scores.values(), cycle(COLOURS), cycle("os^Dv")):
        axes.axhline(score["cross_entropy"], color=colour, linewidth=0.8)
        marks += axes.plot(score["context"], score["cross_entropy"], color=colour, marker=marker)
    axes.set(xlabel="context size K", ylabel="cross-entropy, nats a site")
    axes.set_xticks(sorted({score["context"] for score in scores.values()}))
    figure.legend(marks, [plain_label(name[-40:]) for name in scores], loc="outside right upper")
    return figure


def _scatter(axes: Axes, x: Floats, y: Floats, title: str, counts: Floats | None = None) -> None:
    """With `counts`, each dot weighs and covers as much as its context is common."""
    sizes = 7 if counts is None else 1 + 6 * counts / max(counts.mean(), 1)
    axes.axline((0, 0), slope=1, color="#bbbbbb", linewidth=1, zorder=0)
    axes.scatter(x, y, s=sizes, color=COLOURS[0], alpha=0.6, linewidths=0, rasterized=True)
    r = f"{correlation(x, y, counts):.2f}".replace("nan", "n/a")
    axes.set_title(f"{title}   r = {r}", fontsize=10)
    axes.tick_params(labelsize=8)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(4))


def five_base(observed: Profile, simulated: Profile) -> Figure:
    figure, grid = _grid(5, 4, 11)
    for axes, mutation in zip(grid.flat, CHANGE_TYPES, strict=True):
        x, y = (1000 * p.rates(mutation, FIVE_BASE_FLANK).ravel() for p in (observed, simulated))
        _scatter(axes, x, y, str(mutation), observed.counts(mutation, FIVE_BASE_FLANK)[1].ravel())
    figure.supxlabel("observed, per 1,000 sites")
    figure.supylabel("simulated, per 1,000 sites")
    return figure


def drill_down(observed: Profile, simulated: Profile) -> Figure:
    """Each panel widens one context of the panel on its left by a base on each side."""
    figure, grid = _grid(len(_DRILLED) * len(_RANKS), RADIUS, 14)
    paths = ((mutation, *rank) for mutation in _DRILLED for rank in _RANKS.items())
    for row, (mutation, rank, quantile) in zip(grid, paths, strict=True):
        inner: tuple[int, ...] = ()
        word = mutation.old
        row[0].set_ylabel(f"{mutation}, following the {rank}", fontsize=9)
        for flank, axes in enumerate(row, 1):
            ends: Any = (slice(None), *inner, slice(None))
            x, y = (1000 * p.rates(mutation, flank)[ends].ravel() for p in (observed, simulated))
            _scatter(axes, x, y, f"x{word}y", observed.counts(mutation, flank)[1][ends].ravel())
            seen = np.argsort(y)[: max(np.isfinite(y).sum(), 1)]
            chosen = int(seen[round(quantile * (len(seen) - 1))])
            left, right = divmod(chosen, 4)
            inner, word = (left, *inner, right), BASE_LETTERS[left] + word + BASE_LETTERS[right]
            axes.plot(x[chosen], y[chosen], "o", color=COLOURS[1], label=word)
            axes.legend(fontsize=8, loc="lower right", frameon=False, handletextpad=0)
    figure.supxlabel("observed, per 1,000 sites")
    figure.supylabel("simulated, per 1,000 sites")
    return figure


def strands(simulated: Profile) -> Figure:
    figure, grid = _grid(3, RADIUS, 8.5)
    kinds = {"substitutions": SUBSTITUTIONS, "deletions": DELETIONS, "insertions": INSERTIONS}
    for row, (kind, mutations) in zip(grid, kinds.items(), strict=True):
        for flank, axes in enumerate(row, 1):
            x, y = np.hstack(
                [strand_log_odds(simulated, mutation, flank) for mutation in mutations]
            )
            _scatter(axes, x, y, f"{kind}, K = {2 * flank + 1}")
    figure.supxlabel("log2 of the rate in a context over the rate in its middle K − 2 bases")
    figure.supylabel("the same for the reverse complement")
    return figure


def indel_lengths(observed: Profile, simulated: dict[str, Profile]) -> Figure:
    figure, (row,) = _grid(1, 2, 4)
    lengths = np.arange(1, _LONGEST_SHOWN + 1)
    for axes, kind in zip(row, ("insertion", "deletion"), strict=True):

        def shares(profile: Profile, kind: str = kind) -> Floats:
            counts = getattr(profile, f"{kind}_lengths")
            return np.where(counts > 0, counts / max(counts.sum(), 1), np.nan)[lengths]

        marks: list[Any] = [axes.bar(lengths, shares(observed), color="#d5dbe0")]
        for profile, colour in zip(simulated.values(), cycle(COLOURS)):
            marks += axes.plot(lengths, shares(profile), ".-", color=colour)
        axes.set(xlabel=f"{kind} length", ylabel="share", ylim=(1e-4, 1), yscale="log")
    figure.legend(
        marks, ["observed", *map(plain_label, simulated)], loc="outside upper center", ncols=3
    )
    return figure
