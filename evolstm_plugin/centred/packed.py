"""A sequence at two bits a base, from which any site's window is one shift away.

In kernels, a window is one number: the 15 bases around a site, two bits each, the leftmost lowest.
"""

import numpy as np

from tree_sim.accelerate import inlined, kernel
from tree_sim.arrays import Bytes

from .byte_lanes import bytes_at
from .features import WIDEST_RADIUS

Packed = Bytes


@kernel
def pack(bases: Bytes) -> Packed:
    fours = bases[: len(bases) & -4].view(np.uint32)  # what is left over lies in the padding
    packed = np.empty(len(fours) + 8, np.uint8)
    packed[len(fours) :] = 0
    for index in range(len(fours)):
        packed[index] = (
            np.uint32((fours[index] & np.uint32(0x03030303)) * np.uint32(0x01041040)) >> 24
        )
    return packed


@inlined
def window_at(packed: Packed, site: int) -> int:
    """Later bases follow in its higher bits."""
    return bytes_at(packed, site - WIDEST_RADIUS >> 2) >> 2 * (site - WIDEST_RADIUS & 3)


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
