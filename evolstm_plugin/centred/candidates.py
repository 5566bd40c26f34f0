"""Step 1 of the sampler: pick each site at its bound, 64 sites at a time."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tree_sim.accelerate import Pointer, copy_items, inlined, pointer
from tree_sim.streams import fill_with_bits

from .byte_lanes import BYTE_LANES, bits_set, bytes_at, scale_and_pick, whole_rates
from .scratch import BATCH, NOISY_BLOCKS, Pass, Scratch
from .tables import FLANK, GROUP

_UNROLLED = 4


@inlined
def pick_candidates(pass_: Pass, size: int, picked: Pointer) -> None:
    """A bit for each site, none unknown. Leaves every site's bound times its regional rate."""
    fours, packed = pointer(pass_.bounds, FLANK, np.uint32), pass_.packed
    by_eight_mer = pointer(pass_.tables.eight_mer_bounds, 0, np.uint32)
    for group in range(size // GROUP):
        fours[group] = by_eight_mer[bytes_at(packed, group) & 0xFFFF]
    bases, scratch, rates = pass_.reading.bases, pass_.scratch, whole_rates(pass_.reading.rates)
    last, rest, noise = size // BYTE_LANES, size % BYTE_LANES, scratch.noise
    copy_items(scratch.last_block, 0, bases, size - rest, rest)
    for first in range(0, last + 1, NOISY_BLOCKS):
        count = min(NOISY_BLOCKS, last + 1 - first)
        fill_with_bits(pointer(noise, 0, np.uint64), 8 * count, pass_.stream)
        for block in range(first, first + count):
            own = pointer(bases, BYTE_LANES * block, np.uint8)
            picked[block] = scale_and_pick(
                own if block < last else pointer(scratch.last_block, 0, np.uint8),
                pointer(pass_.bounds, BYTE_LANES * block, np.uint8),
                pointer(noise, 8 * (block - first), np.uint8),
                rates,
            )
    picked[last] &= np.uint64((1 << rest) - 1)


@inlined
def list_candidates(picked: Pointer, block: int, size: int, scratch: Scratch) -> tuple[int, int]:
    """One batch, from this block on. Returns the next block, and how many were listed."""
    sites, count = pointer(scratch.sites, 0, np.uint32), 0
    while count < BATCH and BYTE_LANES * block < size:
        bits, written = picked[block], count
        count += bits_set(bits)
        # Writing a few too many, to be overwritten, is faster than a loop of unforeseeable length.
        while True:
            for _ in range(_UNROLLED):
                sites[written] = BYTE_LANES * block + np.int64(trailing_zeros(bits))
                bits, written = bits & bits - np.uint64(1), written + 1
            if not bits:
                break
        block += 1
    return block, count
