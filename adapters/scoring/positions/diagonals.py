"""Sets of pairs of bases, held as the diagonal lines that they form in a dot plot."""

from dataclasses import dataclass

import numpy as np

from tree_sim.accelerate import kernel
from tree_sim.arrays import Flags, Ints
from tree_sim.intervals import Intervals, clip, depth_profile, union

from .sequences import MOST_BASES

_STRIDE = MOST_BASES + 2


@dataclass(frozen=True)
class Diagonals:
    """Base `firsts[n] + k` pairs with base `seconds[n] + k`, for k below `lengths[n]`.

    First bases are on the plus strand. A negative second base makes the line an inverted one.
    """

    firsts: Ints
    seconds: Ints
    lengths: Ints

    def __getitem__(self, chosen: Ints | Flags) -> "Diagonals":
        return Diagonals(self.firsts[chosen], self.seconds[chosen], self.lengths[chosen])

    def merged(self) -> "Diagonals":
        """With lines joined where they touch or overlap."""
        return _of_keys(union(self._keys()))

    def shared_with(self, other: "Diagonals") -> "Diagonals":
        """The pairs that two merged sets share."""
        return _of_keys(clip(self._keys(), other._keys())[2])

    def without(self, part: "Diagonals") -> "Diagonals":
        """Of two merged sets, the second of which lies within the first."""
        stretches, depths = depth_profile(joined(self, part)._keys())
        return _of_keys(stretches)[depths == 1]

    def _keys(self) -> Intervals:
        keys = (self.seconds - self.firsts) * _STRIDE + self.firsts
        return Intervals(keys, keys + self.lengths)


def _of_keys(keys: Intervals) -> Diagonals:
    shifts, firsts = np.divmod(keys.starts, _STRIDE)
    return Diagonals(firsts, firsts + shifts, keys.lengths)


def joined(*parts: Diagonals) -> Diagonals:
    fields = zip(*((part.firsts, part.seconds, part.lengths) for part in parts), strict=True)
    return Diagonals(*map(np.concatenate, fields))


def compare(true: Diagonals, predicted: Diagonals) -> tuple[Diagonals, Diagonals, Diagonals]:
    """The true, predicted and correct pairs of two merged sets, with no pair listed twice."""
    if (true.seconds < 0).any() or (predicted.seconds < 0).any():
        both = joined(true, predicted)
        upright = union(both[both.seconds > 0]._keys())
        true, predicted = (_without_crossings(each, upright) for each in (true, predicted))
    return true, predicted, true.shared_with(predicted)


def _without_crossings(lines: Diagonals, upright: Intervals) -> Diagonals:
    """A pair has no strand: where an inverted line crosses an upright one, make it upright."""
    inverted = lines[lines.seconds < 0]
    pieces = _cut_at_crossings(inverted.firsts, inverted.seconds, inverted.lengths, *upright)
    table = np.array(pieces, np.int64).reshape(-1, 3)
    return joined(lines[lines.seconds > 0], Diagonals(*table[table[:, 2] > 0].T)).merged()


@kernel
def _cut_at_crossings(
    firsts: Ints, seconds: Ints, lengths: Ints, key_starts: Ints, key_stops: Ints
) -> list[tuple[int, int, int]]:
    pieces = []
    for line in range(len(firsts)):
        first, second, done = firsts[line], seconds[line], 0
        for step in range(lengths[line]):
            key = (-second - first - 2 * step) * _STRIDE + first + step
            found = np.searchsorted(key_stops, key, side="right")
            if found < len(key_starts) and key_starts[found] <= key:
                pieces.append((first + done, second + done, step - done))
                pieces.append((first + step, -second - step, 1))
                done = step + 1
        pieces.append((first + done, second + done, lengths[line] - done))
    return pieces
