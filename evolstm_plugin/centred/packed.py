"""A sequence at two bits a base, from which any site's window is one shift away.

In kernels, a window is one number: the 15 bases around a site, two bits each, the leftmost lowest.
"""

import numpy as np

from tree_sim.accelerate import Pointer, inlined, pointer

from .byte_lanes import bytes_at
from .features import WIDEST_RADIUS


@inlined
def pack(bases: Pointer, size: int, packed: Pointer) -> None:
    """The last few are left out; they lie in the padding."""
    fours = pointer(bases, 0, np.uint32)
    for index in range(size // 4):
        packed[index] = (
            np.uint32((fours[index] & np.uint32(0x03030303)) * np.uint32(0x01041040)) >> 24
        )
    for index in range(8):
        packed[size // 4 + index] = 0


@inlined
def window_at(packed: Pointer, site: int) -> int:
    """Later bases follow in its higher bits."""
    return bytes_at(packed, site - WIDEST_RADIUS >> 2) >> 2 * (site - WIDEST_RADIUS & 3)


@inlined
def read_window(bases: Pointer, site: int) -> int:
    """The same from bases that are not packed."""
    window = 0
    for offset in range(2 * WIDEST_RADIUS + 1):
        window |= (bases[site - WIDEST_RADIUS + offset] & 3) << 2 * offset
    return window


@inlined
def central(window: int, radius: int) -> int:
    """The number of the bases within `radius` of the site. Unsigned, it is a faster index."""
    bits = window >> 2 * (WIDEST_RADIUS - radius) & (1 << 4 * radius + 2) - 1
    return np.uint64(bits)  # type: ignore[return-value]


@inlined
def base_at(window: int, offset: int) -> int:
    return window >> 2 * (WIDEST_RADIUS + offset) & 3
