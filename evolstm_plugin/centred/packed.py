"""A sequence at two bits a base, from which any site's window is one shift away.

In kernels, a window is one number: the 15 bases around a site, two bits each, the leftmost lowest.
"""

import numpy as np
from numpy.typing import NDArray

from tree_sim.accelerate import inlined, kernel
from tree_sim.arrays import Bytes

from .features import WIDEST_RADIUS
from .tables import BOUND_RADIUS

Packed = NDArray[np.uint32]

WORD = 16  # bases
CENTRE_MASK = 4 ** (2 * BOUND_RADIUS + 1) - 1


@kernel
def pack(bases: Bytes) -> Packed:
    count = len(bases) // WORD  # what is left over lies in the padding
    fours = bases[: count * WORD].view(np.uint32)
    packed = np.zeros(4 * (count + 1), np.uint8)
    for index in range(len(fours)):
        packed[index] = (
            np.uint32((fours[index] & np.uint32(0x03030303)) * np.uint32(0x01041040)) >> 24
        )
    return packed.view(np.uint32)


@inlined
def bases_from(packed: Packed, start: int) -> int:
    """At least 16 packed bases."""
    word = np.uint64(start // WORD)
    pair = np.int64(packed[word]) | np.int64(packed[word + np.uint64(1)]) << 32
    return int(pair >> 2 * (start % WORD))


@inlined
def window_at(packed: Packed, site: int) -> int:
    return bases_from(packed, site - WIDEST_RADIUS)


@inlined
def read_window(bases: Bytes, site: int) -> int:
    """The same from bases that are not packed."""
    window = 0
    for offset in range(2 * WIDEST_RADIUS + 1):
        window |= (bases[site - WIDEST_RADIUS + offset] & 3) << 2 * offset
    return window


@inlined
def base_at(window: int, offset: int) -> int:
    return window >> 2 * (WIDEST_RADIUS + offset) & 3


@inlined
def bound_of(bounds: Bytes, window: int) -> int:
    return int(bounds[window >> 2 * (WIDEST_RADIUS - BOUND_RADIUS) & CENTRE_MASK])
