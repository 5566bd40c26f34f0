"""The genome-scale events between two genomes that an aligner found, and those that it made up."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from tree_sim.arrays import Flags, Ints
from tree_sim.intervals import Intervals, contains, meets, union
from tree_sim.structure.rates import KINDS

from .landmarks import Events
from .positions.chaining import chained
from .positions.diagonals import Diagonals
from .positions.sequences import Sequences

#: How near to a junction the alignment must be right.
FLANK = 50
SIZE_CLASSES = ("1-100", "101-1,000", "1,001-10,000", "over 10,000")
_CLASS_ENDS = (100, 1000, 10_000)
_FALSE_KINDS = ["duplication", "translocation", "inversion", "transposition"]

#: By the kind, the index of the class of size, and "true", "found" or "false".
Tally = Counter[tuple[str, int, str]]


class BreakpointScore(NamedTuple):
    """Events of one kind and size, summed over the scored pairs of genomes."""

    kind: str
    size: str
    true: int
    found: int
    false: int

    @property
    def recall(self) -> float | None:
        return self.found / self.true if self.true else None


class PairLines(NamedTuple):
    """Between two genomes. `correct` has the paralogs too."""

    orthologs: Diagonals
    predicted: Diagonals
    correct: Diagonals


def scores_of(tally: Tally) -> list[BreakpointScore]:
    kinds = [*KINDS, *sorted({kind for kind, _, _ in tally} - {*KINDS})]
    rows = (
        BreakpointScore(kind, name, *(tally[kind, size, x] for x in ("true", "found", "false")))
        for kind in kinds
        for size, name in enumerate(SIZE_CLASSES)
    )
    return [row for row in rows if row.true or row.false]


def tally_pair(
    lines: PairLines, pair: tuple[int, int], events: Events, sequences: Sequences
) -> Tally:
    correct, forth = lines.correct.in_order(), lines.orthologs.in_order()
    aligned = union(correct.first_spans), union(correct.second_spans)
    tally = _false_events(lines, aligned, sequences)
    sides = (forth, aligned[1]), (forth.swapped(), aligned[0])
    for (genome, other), (orthologs, partners) in zip((pair, pair[::-1]), sides, strict=True):
        own = np.flatnonzero(events.genomes == genome)
        own = own[~np.isin(events.ids[own], events.ids[events.genomes == other])]
        if len(own) and len(orthologs.lengths):
            spans = Intervals(*(ends[own] for ends in events.spans))
            is_seen, is_found = _judged(spans, orthologs, partners, sequences)
            for what, chosen in (("true", own[is_seen]), ("found", own[is_seen & is_found])):
                tally += _tally(
                    events.kind_names, events.kinds[chosen], events.lengths[chosen], what
                )
    return tally


def _tally(names: list[str], kinds: Ints, lengths: Ints, what: str) -> Tally:
    cells = zip(kinds.tolist(), np.searchsorted(_CLASS_ENDS, lengths).tolist(), strict=True)
    return Counter({(names[kind], size, what): n for (kind, size), n in Counter(cells).items()})


def _judged(
    spans: Intervals, orthologs: Diagonals, partners: Intervals, sequences: Sequences
) -> tuple[Flags, Flags]:
    """Which events the two genomes show, and of which every flank is rightly aligned.

    A flank begins at the nearest base that has an ortholog. It is right where that ortholog is
    among the `partners` of any homolog, since either copy of a tandem duplication will do.
    """
    shared = union(orthologs.first_spans)
    right = union(orthologs.swapped().with_firsts_in(partners).second_spans)
    starts, stops = np.r_[shared.starts, sequences.end], np.r_[0, shared.stops]
    first_bases, ends = sequences.strand_bounds(spans.starts)
    is_seen, is_found = np.ones((2, len(spans.starts)), np.bool_)
    for junctions in spans:
        after = np.maximum(starts[shared.stops.searchsorted(junctions, "right")], junctions)
        before = np.minimum(stops[shared.starts.searchsorted(junctions)], junctions)
        has_after, has_before = after < ends, before > first_bases
        is_seen &= has_after & (after - junctions < FLANK) | has_before & (
            junctions - before < FLANK
        )
        # A flank inside the event ends with it.
        high = np.minimum(after + FLANK, np.where(after < spans.stops, spans.stops, ends))
        low = np.maximum(before - FLANK, np.where(before > spans.starts, spans.starts, first_bases))
        is_found &= (~has_after | meets(right, Intervals(after, high))) & (
            ~has_before | meets(right, Intervals(low, before))
        )
    return is_seen, is_found


def _false_events(
    lines: PairLines, aligned: tuple[Intervals, Intervals], sequences: Sequences
) -> Tally:
    """Each chain with no correct pair, named by how it lies to the right ones around it."""
    chains = chained(lines.predicted)
    is_right = np.zeros(len(chains.pairs), np.bool_)
    is_right[chains.chain_of_line[lines.predicted.holders_of(lines.correct)]] = True
    if is_right.all():
        return Counter()
    firsts, seconds = chains.firsts[~is_right], chains.seconds[~is_right]
    middles = (firsts + chains.first_stops[~is_right]) // 2
    other_middles = np.abs(seconds + chains.second_stops[~is_right]) // 2
    beside = seconds
    if is_right.any():
        earlier = np.maximum(chains.firsts[is_right].searchsorted(firsts) - 1, 0)
        beside = chains.seconds[is_right][earlier]
    signs = [
        contains(aligned[0], middles) | contains(aligned[1], other_middles),
        sequences.at(beside) != sequences.at(seconds),
        (beside > 0) != (seconds > 0),
    ]
    return _tally(_FALSE_KINDS, np.select(signs, [0, 1, 2], 3), chains.pairs[~is_right], "false")
