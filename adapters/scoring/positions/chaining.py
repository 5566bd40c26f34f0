"""Join lines over short gaps, whatever blocks or records a file had them in."""

from typing import NamedTuple

import numpy as np

from tree_sim.accelerate import kernel
from tree_sim.arrays import Ints

from .diagonals import Diagonals

LONGEST_GAP = 100
_BAND = 2 * LONGEST_GAP


class Chained(NamedTuple):
    """Chains in the order of their first bases. Second bases are signed, as in `Diagonals`."""

    firsts: Ints
    seconds: Ints
    first_stops: Ints
    second_stops: Ints
    pairs: Ints
    chain_of_line: Ints


def chained(lines: Diagonals) -> Chained:
    bands, band_of_line = np.unique((lines.seconds - lines.firsts) // _BAND, return_inverse=True)
    order = np.argsort(lines.firsts, kind="stable")
    table, owners = _chain(
        lines.firsts, lines.seconds, lines.lengths, order, band_of_line, len(bands)
    )
    return Chained._make([*table.T, owners])


@kernel
def _chain(
    firsts: Ints, seconds: Ints, lengths: Ints, order: Ints, bands: Ints, band_count: int
) -> tuple[Ints, Ints]:
    """A line goes on from the latest chain in its band of diagonals, or in one beside it."""
    latest, owners = np.full(band_count + 2, -1), np.empty(len(firsts), np.int64)
    table, count = np.empty((len(firsts), 5), np.int64), 0
    for line in order:
        first, second, chain = firsts[line], seconds[line], count
        for other in latest[bands[line] : bands[line] + 3]:
            gaps = abs(first - table[other, 2]), abs(second - table[other, 3])
            if other >= 0 and max(gaps) <= LONGEST_GAP:
                chain = other
        if chain == count:
            table[chain, 0], table[chain, 1], table[chain, 4], count = first, second, 0, count + 1
        table[chain, 2], table[chain, 3] = first + lengths[line], second + lengths[line]
        table[chain, 4] += lengths[line]
        latest[bands[line] + 1] = owners[line] = chain
    return table[:count].copy(), owners
