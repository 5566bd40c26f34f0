"""Counts for each two genomes or sequences. Exact also where a base has several columns."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from tree_sim.arrays import Ints
from tree_sim.intervals import Intervals, clip, overlaps, union

from .breakpoints import PairLines, Tally, tally_pair
from .counts import Counts
from .landmarks import Copies, Events
from .positions.diagonals import Diagonals, compare, joined
from .positions.normalise import normalised
from .positions.off_target import off_target
from .positions.runs import WORKING_RUNS, Runs
from .positions.subsets import Subset, Subsets
from .truth import Truth

ALL = ""
Pair = tuple[int, int]
Table = dict[Pair, Counts]


class Tables(NamedTuple):
    """By the labels of a pair's two sequences. The first two go by subset, or ALL, before that."""

    homologs: dict[str, Table]
    orthologs: dict[str, Table]
    normalised: Table
    off_target: Counter[Pair]
    breakpoints: Tally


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

    def tables(
        self,
        labels: Ints,
        subsets: Mapping[str, Subset] | None = None,
        in_full: bool = False,
        copies: Copies | None = None,
        events: Events | None = None,
    ) -> Tables:
        """Strict counts and, `in_full`, the normalised and the off-target ones."""
        tables = Tables(defaultdict(dict), defaultdict(dict), {}, Counter(), Counter())
        sequences = self._truth.sequences
        every, whole = (
            Subsets({ALL: Subset(), **more}, sequences.end) for more in (subsets or {}, {})
        )
        for lines in self.batches():
            true, predicted, correct = compare(*lines)
            counts = self._tally(true, predicted, correct, labels, every)
            _enter(tables.homologs, counts, every)
            orthologs, paralogs = copies.split(true) if copies else (true, true[:0])
            if copies:  # a true paralog is then neither wanted nor wrong
                found = copies.split(correct)[1]
                for pair, apart in self._tally(paralogs, found, found, labels, every).items():
                    counts[pair] = counts[pair] - apart
                _enter(tables.orthologs, counts, every)
            if events and in_full:
                for pair, own in self._by_genomes(PairLines(orthologs, predicted, correct)):
                    tables.breakpoints.update(tally_pair(own, pair, events, sequences))
            if in_full:
                wrong = predicted.without(correct)
                pairs, index = self._pairs_of(wrong, labels)
                distant = np.bincount(index, off_target(wrong, true, sequences), len(pairs))
                tables.off_target.update(dict(zip(pairs, map(int, distant), strict=True)))
                shifted = compare(*(normalised(each, sequences) for each in lines))
                _enter({ALL: tables.normalised}, self._tally(*shifted, labels, whole), whole)
        return tables

    def _by_genomes(self, lines: PairLines) -> Iterator[tuple[Pair, PairLines]]:
        labels = self._truth.genome_of_sequence
        groups = [self._pairs_of(each, labels) for each in lines]
        for pair in sorted({pair for pairs, _ in groups for pair in pairs if pair[0] != pair[1]}):
            chosen = (
                index == (pairs.index(pair) if pair in pairs else -1) for pairs, index in groups
            )
            yield pair, PairLines(*(each[own] for each, own in zip(lines, chosen, strict=True)))

    def batches(self) -> Iterator[tuple[Diagonals, Diagonals]]:
        """The true pairs and the predicted ones, of one genome with some others."""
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
        self,
        true: Diagonals,
        predicted: Diagonals,
        shared: Diagonals,
        labels: Ints,
        subsets: Subsets,
    ) -> dict[Pair, Ints]:
        """Each is [subset, field of Counts]."""
        kinds = [true, predicted, shared]
        if self._self_pairs:
            kinds[2:] = [
                joined(shared[shared.firsts != shared.seconds], _self_pairs_among(lines, bases))
                for lines, bases in zip((predicted, true), self._bases, strict=True)
            ]
        counts: dict[Pair, Ints] = defaultdict(lambda: np.zeros((len(subsets.names), 4), np.int64))
        for field, lines in enumerate(kinds):
            pairs, index = self._pairs_of(lines, labels)
            for pair, sums in zip(pairs, subsets.count(lines, index, len(pairs)), strict=True):
                counts[pair][:, field] = sums
        for rows in () if self._self_pairs else counts.values():
            rows[:, 3] = rows[:, 2]
        return counts

    def _pairs_of(self, lines: Diagonals, labels: Ints) -> tuple[list[Pair], Ints]:
        """Those that occur, and each line's."""
        first, second = (labels[self._truth.sequences.at(x)] for x in (lines.firsts, lines.seconds))
        pairs = first * len(labels) + second
        changes = np.flatnonzero(np.diff(pairs, prepend=-1))  # neighbours mostly have the same
        found, index = np.unique(pairs[changes], return_inverse=True)
        sizes = np.diff(changes, append=len(pairs))
        return [divmod(pair, len(labels)) for pair in found.tolist()], np.repeat(index, sizes)


def _enter(tables: dict[str, Table], counts: Mapping[Pair, Ints], subsets: Subsets) -> None:
    for pair, rows in counts.items():
        for name, row in zip(subsets.names, rows.tolist(), strict=True):
            tables[name][pair] = Counts(*row)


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
