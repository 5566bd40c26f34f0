"""Sets of pairs of bases, held as the diagonal lines that they form in a dot plot."""

from dataclasses import dataclass

import numpy as np

from tree_sim.accelerate import kernel
from tree_sim.arrays import Flags, Ints
from tree_sim.intervals import Intervals, clip, depth_profile, meets, union

from .keys import Keys
from .runs import plus_strand_spans


@dataclass(frozen=True)
class Diagonals:
    """Base `firsts[n] + k` pairs with base `seconds[n] + k`, for k below `lengths[n]`.

    First bases are on the plus strand. A negative second base makes the line an inverted one.
    """

    firsts: Ints
    seconds: Ints
    lengths: Ints

    def __getitem__(self, chosen: Ints | Flags | slice) -> "Diagonals":
        return Diagonals(self.firsts[chosen], self.seconds[chosen], self.lengths[chosen])

    @property
    def first_spans(self) -> Intervals:
        return Intervals(self.firsts, self.firsts + self.lengths)

    @property
    def second_spans(self) -> Intervals:
        return plus_strand_spans(self.seconds, self.lengths)

    def swapped(self) -> "Diagonals":
        seconds = np.where(self.seconds > 0, self.firsts, 1 - self.firsts - self.lengths)
        return Diagonals(self.second_spans.starts, seconds, self.lengths)

    def in_order(self) -> "Diagonals":
        """Of first bases. Searches and sorts along either genome are then much quicker."""
        return self[np.argsort(self.firsts, kind="stable")]

    def cut(self, index: Ints, firsts: Intervals) -> "Diagonals":
        """From each indexed line, the part that has those first bases."""
        shifts = (self.seconds - self.firsts)[index]
        return Diagonals(firsts.starts, firsts.starts + shifts, firsts.lengths)

    def with_firsts_in(self, bases: Intervals) -> "Diagonals":
        """The bases are a union of intervals."""
        index, _, shared = clip(self.first_spans, bases)
        return self.cut(index, shared)

    def holders_of(self, part: "Diagonals") -> Ints:
        """For each line of a part of this merged set, the index of the line that holds it."""
        _, (own, held) = _as_intervals(self, part)
        return own.starts.searchsorted(held.starts, "right") - 1

    def merged(self) -> "Diagonals":
        """With lines joined where they touch or overlap."""
        keys, (own,) = _as_intervals(self)
        return _as_lines(keys, union(own))

    def shared_with(self, other: "Diagonals") -> "Diagonals":
        """The pairs that two merged sets share."""
        keys, both = _as_intervals(self, other)
        return _as_lines(keys, clip(*both)[2])

    def without(self, part: "Diagonals") -> "Diagonals":
        """Of two merged sets, the second of which lies within the first."""
        keys, (both,) = _as_intervals(joined(self, part))
        stretches, depths = depth_profile(both)
        return _as_lines(keys, stretches)[depths == 1]


def _as_intervals(*sets: Diagonals) -> tuple[Keys, list[Intervals]]:
    shifts = [lines.seconds - lines.firsts for lines in sets]
    keys = Keys(max(lines.first_spans.stops.max(initial=0) for lines in sets), *shifts)
    starts = map(keys.of, shifts, (lines.firsts for lines in sets))
    return keys, [Intervals(s, s + lines.lengths) for s, lines in zip(starts, sets, strict=True)]


def _as_lines(keys: Keys, intervals: Intervals) -> Diagonals:
    shifts, firsts = keys.split(intervals.starts)
    return Diagonals(firsts, firsts + shifts, intervals.lengths)


def joined(*parts: Diagonals) -> Diagonals:
    fields = zip(*((part.firsts, part.seconds, part.lengths) for part in parts), strict=True)
    return Diagonals(*map(np.concatenate, fields))


def compare(true: Diagonals, predicted: Diagonals) -> tuple[Diagonals, Diagonals, Diagonals]:
    """The true, predicted and correct pairs of two merged sets, with no pair listed twice."""
    if (true.seconds < 0).any() or (predicted.seconds < 0).any():
        upright = joined(true[true.seconds > 0], predicted[predicted.seconds > 0])
        true, predicted = _made_upright(true, upright), _made_upright(predicted, upright)
    return true, predicted, true.shared_with(predicted)


def _made_upright(lines: Diagonals, upright: Diagonals) -> Diagonals:
    """A pair has no strand: where an inverted line crosses an upright one, make it upright."""
    inverted = lines[lines.seconds < 0]
    # Along an inverted line the sum of the two bases is constant, and along an upright one it
    # rises by two. So few lines hold both the sum and the first base that they can be listed.
    if not len(inverted.lengths):
        return lines
    near = upright[meets(union(inverted.first_spans), upright.first_spans)]
    sums, order = inverted.firsts - inverted.seconds, np.argsort(inverted.firsts - inverted.seconds)
    found = _crossings(
        near.firsts, near.seconds, near.lengths, sums[order], *inverted[order].first_spans
    )
    firsts, seconds = np.array(found, np.int64).reshape(-1, 2)[1:].T
    if not len(firsts):
        return lines
    ones = np.ones(len(firsts), np.int64)
    turned = lines.without(Diagonals(firsts, -seconds, ones).merged())
    return joined(turned, Diagonals(firsts, seconds, ones)).merged()


@kernel
def _crossings(
    firsts: Ints, seconds: Ints, lengths: Ints, sums: Ints, starts: Ints, stops: Ints
) -> list[int]:
    """After two zeros, the two bases of each pair that lies on both kinds of line."""
    found = [0, 0]
    for line in range(len(firsts)):
        lowest = firsts[line] + seconds[line]
        for other in range(np.searchsorted(sums, lowest), len(sums)):
            step, is_odd = divmod(sums[other] - lowest, 2)
            if step >= lengths[line]:
                break
            if not is_odd and starts[other] <= firsts[line] + step < stops[other]:
                found.extend((firsts[line] + step, seconds[line] + step))
    return found
