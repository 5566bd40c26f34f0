"""Microsatellites: pure repeats of one base or of two."""

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

from tree_sim.accelerate import inlined, kernel
from tree_sim.arrays import Bytes
from tree_sim.bases import BASE_BITS, UNKNOWN

from .centred.byte_lanes import differences

PERIODS = (1, 2)
#: Each class of length starts at one of these.
LENGTHS = (8, 10, 13, 17, 24)
#: Class 0 is no repeat. Then come those of each period, by length.
CLASSES = 1 + len(PERIODS) * len(LENGTHS)

_LETTER = UNKNOWN | BASE_BITS


def class_name(index: int) -> str:
    period, rank = divmod(index - 1, len(LENGTHS))
    reach = f"to {LENGTHS[rank + 1] - 1}" if rank + 1 < len(LENGTHS) else "or more"
    return f"{('run', 'dinucleotide repeat')[period]} of {LENGTHS[rank]} {reach}"


@inlined
def repeat_around(bases: Bytes, site: int, period: int, most: int) -> tuple[int, int]:
    """The start and stop of what repeats from this site on, looking at least so far each way."""
    start, stop = site, site + period
    before = after = 16
    while before == 16 and start > site - most:
        unlike = differences(bases, start - 16, start - 16 + period, _LETTER)
        before = int(np.int64(leading_zeros(unlike)))
        start -= before
    while after == 16 and stop < site + most and not bases[stop - 1] & UNKNOWN:
        after = int(np.int64(trailing_zeros(differences(bases, stop, stop - period, _LETTER))))
        stop += after
    return start, stop


@inlined
def class_of(period: int, length: int) -> int:
    rank = 0
    for least in LENGTHS:
        rank += length >= least
    return (period - 1) * len(LENGTHS) + rank if rank else 0


@kernel
def repeat_classes(bases: Bytes) -> tuple[Bytes, Bytes]:
    """The class of each base's repeat, or of the one that starts next; and 1 where each starts.

    An insertion at a repeat's start follows the base before it. `bases` are stored and padded.
    """
    classes, starts = np.zeros(len(bases), np.uint8), np.zeros(len(bases), np.uint8)
    for period in PERIODS:
        site = 1
        while site < len(bases) - 2:
            is_run = (bases[site] ^ bases[site + 1]) & BASE_BITS == 0
            if (bases[site] | bases[site + 1]) & UNKNOWN or is_run != (period == 1):
                site += 1
                continue
            start, stop = repeat_around(bases, site, period, len(bases))
            own = class_of(period, stop - start)
            if own:
                classes[start:stop], starts[start] = own, 1
                classes[start - 1] = classes[start - 1] or own
            site = stop - period + 1
    return classes, starts
