"""Counts for each two genomes or sequences. Exact also where a base has several columns."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np

from tree_sim.arrays import Ints

from .counts import Counts
from .positions.diagonals import Diagonals, compare
from .positions.intervals import Intervals, overlaps
from .positions.normalise import normalised
from .positions.runs import WORKING_RUNS, Runs
from .truth import Truth

Table = dict[tuple[int, int], Counts]


class Projections:
    """The pairs of the truth and of a prediction, a few pairs of genomes at a time.

    scope: the pairs of genomes to count, the lower index first; None for all.
    first_in, second_in: count only pairs whose first, or second, base is among these.
    """

    def __init__(
        self,
        truth: Truth,
        prediction: Runs,
        scope: Collection[tuple[int, int]] | None,
        first_in: Intervals | None = None,
        second_in: Intervals | None = None,
    ) -> None:
        self._truth, self._limits = truth, (first_in, second_in)
        count = len(truth.genomes)
        self._partners = [
            list(range(genome, count)) if scope is None else [] for genome in range(count)
        ]
        for genome, other in sorted(scope or ()):
            self._partners[genome].append(other)
        self._alignments = [_ByGenome(runs, truth) for runs in (truth.runs, prediction)]

    def tables(self, labels: Ints, normalise: bool = False) -> tuple[Table, Table]:
        """Strict counts, and normalised ones if asked, by the labels of a pair's two sequences."""
        strict: Table = {}
        shifted: Table = {}
        for true, predicted in self._batches():
            strict |= self._tally(true, predicted, labels)
            if normalise:
                true, predicted = (normalised(x, self._truth.sequences) for x in (true, predicted))
                shifted |= self._tally(true, predicted, labels)
        return strict, shifted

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
                yield true, predicted

    def _tally(self, true: Diagonals, predicted: Diagonals, labels: Ints) -> Table:
        sequences = self._truth.sequences
        sums: dict[int, list[int]] = {}
        for kind, lines in enumerate(compare(true, predicted)):
            pairs = labels[sequences.at(lines.firsts)] * len(labels)
            pairs += labels[sequences.at(lines.seconds)]
            found, index = np.unique(pairs, return_inverse=True)
            for pair, count in zip(found.tolist(), np.bincount(index, lines.lengths), strict=True):
                sums.setdefault(pair, [0, 0, 0])[kind] = int(count)
        return {divmod(pair, len(labels)): Counts(*counts) for pair, counts in sums.items()}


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
