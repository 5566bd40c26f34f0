"""Move each gap of a pairwise alignment as far left as it goes without changing a letter."""

import numpy as np

from tree_sim.accelerate import kernel
from tree_sim.arrays import Bytes, Ints

from .diagonals import Diagonals, joined
from .keys import Keys
from .sequences import AMBIGUOUS, MOST_BASES, UNSEEN, Sequences, code_at


def normalised(lines: Diagonals, sequences: Sequences) -> Diagonals:
    """Merged lines, after all placements of a gap within a repeat have become the leftmost."""
    lines = lines.in_order()
    first_starts, first_stops = sequences.strand_bounds(lines.firsts)
    second_starts, second_stops = sequences.strand_bounds(lines.seconds)
    # A gap at the very end has no line after it to grow leftwards, so give it an empty one.
    last = (lines.firsts + lines.lengths == first_stops) != (
        lines.seconds + lines.lengths == second_stops
    )
    ends = Diagonals(first_stops[last], second_stops[last], np.zeros(last.sum(), np.int64))
    every = joined(lines, ends)
    first_starts = np.concatenate([first_starts, first_starts[last]])
    second_starts = np.concatenate([second_starts, second_starts[last]])
    first_ends, second_ends = lines.firsts + lines.lengths, lines.seconds + lines.lengths
    before, gaps = _line_before(every.firsts, every.seconds, first_ends, second_ends, second_starts)
    other_before, other_gaps = _line_before(
        every.seconds, every.firsts, second_ends, first_ends, first_starts
    )
    before = np.where(other_gaps < gaps, other_before, before)
    order = np.argsort(every.firsts, kind="stable")
    _shift_gaps(every.firsts, every.seconds, every.lengths, before, order, sequences.codes)
    return every[every.lengths > 0].merged()


def _line_before(
    starts: Ints, other_starts: Ints, ends: Ints, other_ends: Ints, lowest: Ints
) -> tuple[Ints, Ints]:
    """The nearest line that ends where each starts in one sequence, and the gap in the other.

    Going by coordinates, and not by the order of the file, finds it across MAF blocks too.
    """
    if not len(ends):
        return starts, starts
    reach = max(np.abs(each).max() for each in (other_starts, other_ends))
    pairs = Keys(2 * reach, ends, starts)
    order = np.argsort(keys := pairs.of(ends, other_ends + reach), kind="stable")
    before = order[np.searchsorted(keys[order], pairs.of(starts, other_starts + reach)) - 1]
    gaps = other_starts - other_ends[before]
    found = (ends[before] == starts) & (gaps > 0) & (other_ends[before] > lowest)
    return np.where(found, before, -1), np.where(found, gaps, MOST_BASES)


@kernel
def _shift_gaps(
    firsts: Ints, seconds: Ints, lengths: Ints, before: Ints, order: Ints, codes: Bytes
) -> None:
    for line in order:
        while before[line] >= 0:
            previous = before[line]
            if lengths[previous] == 0:  # used up, so two gaps have met
                before[line] = before[previous]
                continue
            first_end = firsts[previous] + lengths[previous]
            second_end = seconds[previous] + lengths[previous]
            if first_end == firsts[line] and second_end < seconds[line]:
                leaving, entering = second_end - 1, seconds[line] - 1
            elif second_end == seconds[line] and first_end < firsts[line]:
                leaving, entering = first_end - 1, firsts[line] - 1
            else:
                break
            code = code_at(codes, abs(leaving))
            if code != code_at(codes, abs(entering)) or not UNSEEN < code < AMBIGUOUS:
                break
            lengths[previous] -= 1
            lengths[line] += 1
            firsts[line] -= 1
            seconds[line] -= 1
