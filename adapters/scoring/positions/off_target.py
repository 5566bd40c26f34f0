"""Wrong pairs that join distant places: in a dot plot, no true pair lies within reach of them.

Since only the true pairs say what is near, inversions, contigs and paralogs need no rule.
"""

import numpy as np

from tree_sim.arrays import Ints
from tree_sim.intervals import Intervals, overlaps, union

from .diagonals import Diagonals, joined
from .runs import WORKING_RUNS
from .sequences import MOST_BASES, Sequences

#: In both sequences at once. So a pair that a misplaced gap of 100 bases has shifted is near.
REACH = 50

_STRIDE = MOST_BASES + 2 * REACH


def off_target(wrong: Diagonals, true: Diagonals, sequences: Sequences) -> Ints:
    """How many pairs of each line are out of reach. A base is also truly paired with itself."""
    owners = sequences.at(wrong.firsts)
    own = np.unique(owners[owners == sequences.at(wrong.seconds)])
    starts = np.array(sequences.starts)[own]
    true = joined(true, Diagonals(starts, starts, np.array(sequences.sizes)[own])).in_order()
    spans = _first_spans(true, sequences)
    reached = Intervals(spans.starts - REACH, spans.stops + REACH)
    true_owners, counts = sequences.at(true.firsts), wrong.lengths.copy()
    for start in range(0, len(counts), WORKING_RUNS):
        part = np.arange(start, min(start + WORKING_RUNS, len(counts)))
        lines, true_lines, _ = overlaps(_first_spans(wrong[part], sequences), reached)
        alike = owners[part[lines]] == true_owners[true_lines]
        lines = part[lines[alike]]
        low, high = _steps_within_reach(wrong[lines], true[true_lines[alike]])
        some = low < high
        near = union(Intervals(*(lines[some] * _STRIDE + steps[some] for steps in (low, high))))
        np.subtract.at(counts, near.starts // _STRIDE, near.lengths)
    return counts


def _first_spans(lines: Diagonals, sequences: Sequences) -> Intervals:
    """The first bases, set apart by the sequence of the second."""
    starts = sequences.at(lines.seconds) * _STRIDE + lines.firsts
    return Intervals(starts, starts + lines.lengths)


def _steps_within_reach(lines: Diagonals, true: Diagonals) -> tuple[Ints, Ints]:
    """The steps k in [low, high) along each line for which a step j of its true line is near.

    That needs 0 <= j < length and |ahead + k - j| <= REACH, and the same of the second bases:
    |second_ahead + k - j| <= REACH if the lines run alike, and else |second_ahead + k + j|.
    """
    alike = (lines.seconds > 0) == (true.seconds > 0)
    ahead = lines.firsts - true.firsts
    second_ahead = np.where(alike, lines.seconds - true.seconds, lines.seconds + true.seconds)
    last, both = true.lengths - 1, ahead + second_ahead
    low = np.where(
        alike,
        -second_ahead - REACH,
        np.maximum(-second_ahead - REACH - last, -((2 * REACH + both) // 2)),
    )
    high = np.where(
        alike,
        np.where(np.abs(ahead - second_ahead) <= 2 * REACH, last + REACH - second_ahead, -1),
        np.minimum(REACH - second_ahead, (2 * REACH - both) // 2),
    )
    low = np.maximum(np.maximum(low, -ahead - REACH), 0)
    return low, np.minimum(np.minimum(high, last + REACH - ahead) + 1, lines.lengths)
