"""Step 1 of the sampler: pick each site at its bound, 64 sites at a time."""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.np.unsafe.ndarray import to_fixed_tuple
from numpy.typing import NDArray

from tree_sim.accelerate import copy_items, kernel, lean_kernel
from tree_sim.arrays import Bytes, Floats
from tree_sim.bases import UNKNOWN
from tree_sim.streams import Stream, fill_with_bits

from .byte_lanes import BYTE_LANES, RATE_UNIT, bits_set, bytes_at, scale_and_pick
from .packed import Packed
from .tables import BOUND_RADIUS

Places = NDArray[np.uint32]

_GROUP, _GROUP_CONTEXT = 4, 8
_FLANK = (_GROUP_CONTEXT - _GROUP) // 2
_BLOCKS_AT_ONCE, _UNROLLED = 64, 4


class Bounds(NamedTuple):
    """A byte n stands for a chance of (n + 1) / 256, and 255 for any larger one too."""

    by_nine_mer: Bytes  # of its middle site
    by_eight_mer: NDArray[np.uint32]  # a byte for each of its middle four


def group_bounds(by_nine_mer: Bytes) -> Bounds:
    """From a model file's bounds. The bases of a 9-mer that lie outside the 8-mer may be any."""
    bounds = np.empty((4**_GROUP_CONTEXT, _GROUP), np.uint8)
    for offset in range(_GROUP):
        lacking = BOUND_RADIUS - _FLANK - offset  # on the left; and then on the right
        left, right = max(lacking, 0), max(1 - lacking, 0)
        highest = by_nine_mer.reshape(4**right, -1, 4**left).max(axis=0).max(axis=1)
        bounds[:, offset] = np.resize(np.repeat(highest, 4 ** max(-lacking, 0)), len(bounds))
    return Bounds(by_nine_mer, bounds.view(np.uint32).ravel())


@kernel
def draw_candidates(
    bounds: Bounds, bases: Bytes, packed: Packed, level_rates: Floats, stream: Stream
) -> tuple[Places, Bytes]:
    """The sites, none of them unknown; and every site's bound times its regional rate."""
    rates = np.empty(len(level_rates), np.uint8)
    for level in range(len(rates)):
        rates[level] = math.ceil(RATE_UNIT * level_rates[level])
    chances = np.empty(len(bases) + BYTE_LANES, np.uint8)
    fours = chances[_FLANK : _FLANK + _GROUP * (len(bases) // _GROUP)].view(np.uint32)
    for group in range(len(fours)):
        fours[group] = bounds.by_eight_mer[bytes_at(packed, group) & 0xFFFF]
    blocks, last = len(bases) // BYTE_LANES, np.full(BYTE_LANES, UNKNOWN, np.uint8)
    copy_items(last, 0, bases, BYTE_LANES * blocks, len(bases) % BYTE_LANES)
    picked, noise = np.empty(blocks + 1, np.uint64), np.empty(8 * _BLOCKS_AT_ONCE, np.uint64)
    count = _pick(bases, chances, rates, stream, noise, picked[:blocks])
    count += _pick(last, chances[BYTE_LANES * blocks :], rates, stream, noise, picked[blocks:])
    sites = np.empty(count + _UNROLLED, np.uint32)
    _list_sites(picked, sites)
    return sites[:count], chances


@lean_kernel
def _pick(
    bases: Bytes, chances: Bytes, rates: Bytes, stream: Stream, noise: Stream, picked: Stream
) -> int:
    count, by_level = 0, to_fixed_tuple(rates, 16)
    for first in range(0, len(picked), _BLOCKS_AT_ONCE):
        some = picked[first : first + _BLOCKS_AT_ONCE]
        fill_with_bits(noise[: 8 * len(some)], stream)
        for block in range(len(some)):
            site = BYTE_LANES * (first + block)
            some[block] = scale_and_pick(bases[site:], chances[site:], noise[8 * block :], by_level)
            count += bits_set(some[block])
    return count


@lean_kernel
def _list_sites(picked: Stream, sites: Places) -> None:
    """Writing a few too many, to be overwritten, is faster than a loop of unforeseeable length."""
    count = np.uint64(0)
    for block in range(len(picked)):
        bits, written = picked[block], count
        count += np.uint64(bits_set(bits))
        while True:
            for _ in range(_UNROLLED):
                sites[written] = BYTE_LANES * block + np.int64(trailing_zeros(bits))
                bits, written = bits & bits - np.uint64(1), written + np.uint64(1)
            if not bits:
                break
