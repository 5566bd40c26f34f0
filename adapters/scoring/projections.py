"""Counts for each two genomes or sequences. Exact also where a base has several columns."""

from collections.abc import Collection, Iterator

import numpy as np

from tree_sim.arrays import Flags, Ints

from .counts import Counts
from .diagonals import Diagonals, compare
from .intervals import Intervals, overlaps
from .normalise import normalised
from .runs import Runs
from .truth import Truth

Table = dict[tuple[int, int], Counts]


class Projections:
    """The pairs of the truth and of a prediction, one genome against the later ones at a time.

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
        self._truth = truth
        self._partners = None if scope is None else _partners(scope, len(truth.genomes))
        self._alignments = [
            (self._sorted(runs.within(first_in)), self._sorted(runs.within(second_in)))
            for runs in (truth.runs, prediction)
        ]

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

    def _sorted(self, runs: Runs) -> tuple[Runs, Ints]:
        runs = runs[np.argsort(runs.columns, kind="stable")]
        return runs, self._truth.genomes_at(runs.positions)

    def _batches(self) -> Iterator[tuple[Diagonals, Diagonals]]:
        genomes = np.arange(len(self._truth.genomes))
        for genome in range(len(genomes)):
            wanted = genomes >= genome if self._partners is None else self._partners[genome]
            if wanted.any():
                true, predicted = (
                    _project(firsts[owners == genome], seconds[wanted[others]], self._truth, genome)
                    for (firsts, owners), (seconds, others) in self._alignments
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


def _partners(scope: Collection[tuple[int, int]], genomes: int) -> Flags:
    partners = np.zeros((genomes, genomes), np.bool_)
    for pair in scope:
        partners[pair] = True
    return partners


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
