"""Scores over whole columns, for alignments in which no base has two columns.

Bases that share both a true and a predicted column form a group, and a group of n holds
n(n - 1)/2 correct pairs. So no pair of rows is ever visited.
"""

import numpy as np

from tree_sim.arrays import Ints

from .counts import Counts
from .intervals import Intervals, depth_profile, members, overlaps, stacked_pairs, union
from .runs import Runs
from .sequences import Sequences


class ColumnGroups:
    def __init__(self, truth: Runs, prediction: Runs) -> None:
        self._truth, self._prediction = truth, prediction
        self._stride = int(truth.column_spans.stops.max(initial=0)) + 1
        true_index, predicted_index, shared = overlaps(truth.base_spans, prediction.base_spans)
        true, predicted = truth.cut(true_index, shared), prediction.cut(predicted_index, shared)
        along = true.positions == predicted.positions
        # Where the two run in opposite directions, each base is on a diagonal of its own.
        run, true_columns = members(true[~along].column_spans)
        column_sums = (true.columns + predicted.columns + true.lengths - 1)[~along][run]
        keys = np.concatenate(
            [
                self._keys(true.columns[along], predicted.columns[along]),
                self._keys(true_columns, column_sums - true_columns),
            ]
        )
        lengths = np.concatenate([true.lengths[along], np.ones_like(run)])
        self._groups, self._sizes = depth_profile(Intervals(keys, keys + lengths))

    def _keys(self, true_columns: Ints, predicted_columns: Ints) -> Ints:
        """A step along both alignments adds 1 to the key."""
        return (predicted_columns - true_columns) * self._stride + true_columns

    def counts(self) -> Counts:
        return Counts(
            stacked_pairs(self._truth.column_spans),
            stacked_pairs(self._prediction.column_spans),
            int(self._groups.lengths @ (self._sizes * (self._sizes - 1) // 2)),
        )

    def column_score(self) -> float | None:
        """The share of true columns of two or more bases that were predicted, with no other."""
        true_stretches, true_depths = depth_profile(self._truth.column_spans)
        stretches, depths = depth_profile(self._prediction.column_spans)
        shifts, starts = np.divmod(self._groups.starts, self._stride)
        spans = Intervals(starts, starts + self._groups.lengths)
        group, stretch, spans = overlaps(spans, true_stretches)
        whole = (self._sizes[group] == true_depths[stretch]) & (self._sizes[group] > 1)
        group = group[whole]
        spans = Intervals(*(ends[whole] + shifts[group] for ends in spans))
        piece, stretch, spans = overlaps(spans, stretches)
        correct = int(spans.lengths[self._sizes[group[piece]] == depths[stretch]].sum())
        columns = int(true_stretches.lengths[true_depths > 1].sum())
        return correct / columns if columns else None


def bases_near_indels(truth: Runs, sequences: Sequences, distance: int) -> Intervals:
    """The bases within `distance` true columns of where any row's inner gap opens or closes."""
    firsts, stops = sequences.strand_bounds(truth.positions)
    spans = truth.column_spans
    edges = np.concatenate(
        [
            spans.starts[truth.positions != firsts],
            spans.stops[truth.positions + truth.lengths != stops],
        ]
    )
    columns = union(Intervals(edges - distance, edges + distance))
    return union(truth.in_columns(columns).base_spans)
