"""Counts for each two genomes or sequences. Exact also where a base has several columns."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from tree_sim.arrays import Ints
from tree_sim.intervals import Intervals, clip, overlaps, union

from .counts import Counts
from .positions.diagonals import Diagonals, compare, joined
from .positions.normalise import normalised
from .positions.off_target import off_target
from .positions.runs import WORKING_RUNS, Runs
from .truth import Truth

Table = dict[tuple[int, int], Counts]


class Tables(NamedTuple):
    """By the labels of a pair's two sequences."""

    strict: Table
    normalised: Table
    off_target: Counter[tuple[int, int]]


class Projections:
    """The pairs of the truth and of a prediction, a few pairs of genomes at a time.

    scope: the pairs of genomes to count, the lower index first; None for all.
    first_in, second_in: count only pairs whose first, or second, base is among these.
    self_pairs: as mafComparator does, count a base that is twice in a column as a pair.
    """

    def __init__(
        self,
        truth: Truth,
        prediction: Runs,
        scope: Collection[tuple[int, int]] | None,
        first_in: Intervals | None = None,
        second_in: Intervals | None = None,
        *,
        self_pairs: bool = False,
    ) -> None:
        self._truth, self._limits = truth, (first_in, second_in)
        count = len(truth.genomes)
        self._partners = [
            list(range(genome, count)) if scope is None else [] for genome in range(count)
        ]
        for genome, other in sorted(scope or ()):
            self._partners[genome].append(other)
        self._alignments = [_ByGenome(runs, truth) for runs in (truth.runs, prediction)]
        self._self_pairs = self_pairs
        self._bases = [union(runs.base_spans) for runs in (truth.runs, prediction) if self_pairs]

    def tables(self, labels: Ints, in_full: bool = False) -> Tables:
        """Strict counts and, `in_full`, the normalised and the off-target ones."""
        tables, sequences = Tables({}, {}, Counter()), self._truth.sequences
        for true, predicted in self._batches():
            compared = compare(true, predicted)
            tables.strict.update(self._tally(*compared, labels))
            if in_full:
                wrong = compared[1].without(compared[2])
                distant = off_target(wrong, compared[0], sequences)
                tables.off_target.update(self._sums(wrong, distant, labels))
                shifted = compare(*(normalised(x, sequences) for x in (true, predicted)))
                tables.normalised.update(self._tally(*shifted, labels))
        return tables

    def _batches(self) -> Iterator[tuple[Diagonals, Diagonals]]:
        first_in, second_in = self._limits
        sizes = np.diff(self._alignments[0].bounds) + np.diff(self._alignments[1].bounds)
        for genome, partners in enumerate(self._partners):
            if not partners:
                continue
            own = [each.of([genome]).within(first_in) for each in self._alignments]
            batch_numbers = np.cumsum(sizes[partners]) // WORKING_RUNS
            for batch in np.split(partners, np.flatnonzero(np.diff(batch_numbers)) + 1):
                true, predicted = (
                    _project(runs, each.of(batch).within(second_in), self._truth, genome)
                    for runs, each in zip(own, self._alignments, strict=True)
                )
                if self._self_pairs and genome in batch:
                    true, predicted = (
                        joined(lines, _twice_in_a_column(runs.within(second_in))).merged()
                        for lines, runs in zip((true, predicted), own, strict=True)
                    )
                yield true, predicted

    def _tally(
        self, true: Diagonals, predicted: Diagonals, shared: Diagonals, labels: Ints
    ) -> Table:
        kinds = [true, predicted, shared, shared]
        if self._self_pairs:
            kinds[2:] = [
                joined(shared[shared.firsts != shared.seconds], _self_pairs_among(lines, bases))
                for lines, bases in zip((predicted, true), self._bases, strict=True)
            ]
        sums = [self._sums(lines, lines.lengths, labels) for lines in kinds]
        return {pair: Counts(*[each.get(pair, 0) for each in sums]) for pair in set().union(*sums)}

    def _sums(self, lines: Diagonals, amounts: Ints, labels: Ints) -> dict[tuple[int, int], int]:
        sequences = self._truth.sequences
        pairs = labels[sequences.at(lines.firsts)] * len(labels)
        pairs += labels[sequences.at(lines.seconds)]
        found, index = np.unique(pairs, return_inverse=True)
        sums = zip(found.tolist(), np.bincount(index, amounts), strict=True)
        return {divmod(pair, len(labels)): int(count) for pair, count in sums}


class _ByGenome:
    def __init__(self, runs: Runs, truth: Truth) -> None:
        owners = truth.genomes_at(runs.positions)
        self._runs, self._order = runs, np.argsort(owners, kind="stable")
        self.bounds = np.cumsum(np.bincount(owners + 1, minlength=len(truth.genomes) + 1))

    def of(self, genomes: Iterable[int]) -> Runs:
        parts = [self._order[self.bounds[genome] : self.bounds[genome + 1]] for genome in genomes]
        return self._runs[np.concatenate(parts)]


def _project(own: Runs, others: Runs, truth: Truth, genome: int) -> Diagonals:
    """The pairs between one genome's runs and other runs, among which its own may be."""
    index, other_index, shared = overlaps(own.column_spans, others.column_spans)
    firsts = (own.positions - own.columns)[index] + shared.starts
    seconds = (others.positions - others.columns)[other_index] + shared.starts
    lengths = shared.lengths
    minus = np.flatnonzero(firsts < 0)
    for positions in (firsts, seconds):
        positions[minus] = 1 - positions[minus] - lengths[minus]
    # A pair within the genome turns up in both orders: keep the one with the lower base first.
    inner = np.flatnonzero((truth.genomes_at(others.positions) == genome)[other_index])
    first, second, length = firsts[inner], seconds[inner], lengths[inner]
    lengths[inner] = np.where(
        second > 0, length * (first < second), np.minimum(length, (1 - second - first) // 2)
    )
    return Diagonals(firsts, seconds, lengths)[lengths > 0].merged()


def _twice_in_a_column(runs: Runs) -> Diagonals:
    """Each such base, paired with itself."""
    index, other, shared = overlaps(runs.base_spans, runs.base_spans)
    apart = index < other
    shared = Intervals(shared.starts[apart], shared.stops[apart])
    one, two = runs.cut(index[apart], shared), runs.cut(other[apart], shared)
    along = (one.positions == two.positions) & (one.columns == two.columns)
    # Copies on opposite strands meet in one column at most.
    steps, odd = np.divmod(two.columns + two.lengths - 1 - one.columns, 2)
    meet = (one.positions != two.positions) & (odd == 0) & (steps >= 0) & (steps < one.lengths)
    starts = np.append(shared.starts[along], np.abs(one.positions + steps)[meet])
    return Diagonals(starts, starts, np.append(one.lengths[along], np.ones(meet.sum(), np.int64)))


def _self_pairs_among(lines: Diagonals, bases: Intervals) -> Diagonals:
    own = lines[lines.firsts == lines.seconds]
    _, _, found = clip(Intervals(own.firsts, own.firsts + own.lengths), bases)
    return Diagonals(found.starts, found.starts, found.lengths)
