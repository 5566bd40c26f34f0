"""What the steps of one pass work with. None of it is allocated, so a short pass costs little."""

from typing import Any, NamedTuple

import numpy as np

from tree_sim.accelerate import Pointer, on_the_stack

from .byte_lanes import BYTE_LANES
from .simd import LANES
from .surroundings import Reading
from .tables import LETTER_OUTPUTS, WIDEST_HIDDEN, Tables

#: Candidates are listed until there are this many.
BATCH = 256
NOISY_BLOCKS = 32
_MOST = BATCH + 2 * BYTE_LANES

Scratch = Any
new_scratch = on_the_stack(
    [
        ("hidden", np.float32, WIDEST_HIDDEN),
        ("letter_outputs", np.float32, LETTER_OUTPUTS),
        ("letters", np.float32, (LANES // 4, 4)),
        ("outcomes", np.float32, LANES),
        ("noise", np.uint64, BYTE_LANES // 8 * NOISY_BLOCKS),
        ("last_block", np.uint8, BYTE_LANES),
        # These have an item for each candidate of a batch, and later for each start.
        ("sites", np.uint32, _MOST),
        ("draws", np.float32, _MOST),
        ("odds", np.float32, _MOST),
        ("repeats", np.uint8, _MOST),
        ("symbols", np.uint8, _MOST),  # at first, only the outcomes
        ("next_sites", np.uint32, _MOST),
        ("histories", np.uint32, _MOST),
        ("weights", np.float32, _MOST * LANES),
    ]
)


class Pass(NamedTuple):
    tables: Tables
    reading: Reading
    packed: Pointer  # the same bases
    bounds: Pointer  # a byte for each site, on its chance alone
    stream: Pointer
    scratch: Scratch
    sites: Pointer  # of the changes
    symbols: Pointer
