"""Scores over whole columns, for alignments in which no base has two columns.

Bases that share both a true and a predicted column form a group, and a group of n holds
n(n - 1)/2 correct pairs. So no pair of rows is ever visited.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tree_sim.arrays import Ints
from tree_sim.intervals import Intervals, clip, depth_profile, members, stacked_pairs

from .counts import Counts
from .positions.keys import Keys
from .positions.runs import Runs


class _Groups(NamedTuple):
    """Each of `columns` holds a group of `sizes` bases, predicted `shifts` columns further on."""

    columns: Intervals
    shifts: Ints
    sizes: Ints


def count_by_columns(truth: Runs, prediction: Runs, bases: Intervals | None = None) -> Counts:
    """The pairs of two tidied alignments; with `bases`, those that have both among them."""
    true, predicted = (
        sum(stacked_pairs(part.within(bases).column_spans) for part in runs.windows())
        for runs in (truth, prediction)
    )
    correct = sum(
        int(groups.columns.lengths @ (groups.sizes * (groups.sizes - 1) // 2))
        for _, groups in _groups(truth, prediction, bases)
    )
    return Counts(true, predicted, correct, correct)


def column_score(truth: Runs, prediction: Runs) -> float | None:
    """The share of true columns of two or more bases that were predicted, with no other base."""
    stretches, depths = depth_profile(prediction.column_spans)
    correct = columns = 0
    for part, groups in _groups(truth, prediction, None):
        true_stretches, true_depths = depth_profile(part.column_spans)
        group, stretch, spans = clip(groups.columns, true_stretches)
        whole = (groups.sizes[group] == true_depths[stretch]) & (groups.sizes[group] > 1)
        group = group[whole]
        spans = Intervals(*(ends[whole] + groups.shifts[group] for ends in spans))
        piece, stretch, spans = clip(spans, stretches)
        correct += int(spans.lengths[groups.sizes[group[piece]] == depths[stretch]].sum())
        columns += int(true_stretches.lengths[true_depths > 1].sum())
    return correct / columns if columns else None


def _groups(
    truth: Runs, prediction: Runs, bases: Intervals | None
) -> Iterator[tuple[Runs, _Groups]]:
    predicted_spans = prediction.base_spans
    stride = int(truth.column_spans.stops.max(initial=0)) + 1
    for window in truth.windows():
        part = window.within(bases)
        true_index, predicted_index, shared = clip(part.base_spans, predicted_spans)
        true, predicted = part.cut(true_index, shared), prediction.cut(predicted_index, shared)
        along = true.positions == predicted.positions
        # Where the two run in opposite directions, each base has a shift of its own.
        run, crossing = members(true[~along].column_spans)
        sums = (true.columns + predicted.columns + true.lengths - 1)[~along][run]
        shifts = np.concatenate([(predicted.columns - true.columns)[along], sums - 2 * crossing])
        pairs = Keys(stride, shifts)
        keys = pairs.of(shifts, np.concatenate([true.columns[along], crossing]))
        lengths = np.concatenate([true.lengths[along], np.ones_like(run)])
        stretches, sizes = depth_profile(Intervals(keys, keys + lengths))
        shifts, starts = pairs.split(stretches.starts)
        yield part, _Groups(Intervals(starts, starts + stretches.lengths), shifts, sizes)
