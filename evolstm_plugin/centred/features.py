"""What the centred network sees at a site, and how its outputs are laid out."""

import numpy as np

from tree_sim.accelerate import inlined, kernel
from tree_sim.arrays import Bytes, Ints, Ints32

from ..alphabet import DELETED
from ..slippage import slide

WIDEST_RADIUS = 7
HISTORY = 7  # the fates that the decoder reads

# While a deletion runs, the decoder also knows its length so far and how far it could slide.
SLIP_LENGTHS = 16
SLIP_STATES = 1 + SLIP_LENGTHS * (WIDEST_RADIUS + 1)

# Outcome 4 * n + b is base b with n bases inserted after it. Then come these two.
GAP_OUTCOME, LONG_OUTCOME, OUTCOMES = 12, 13, 14

# After a kept site, each central 5-mer corrects the outcomes' logits and, in a last column, the
# odds of any change. Its number in base 4 has the leftmost base lowest.
NUDGE_RADIUS = 2
NUDGE_ROWS: int = 4 ** (2 * NUDGE_RADIUS + 1)

# An inserted letter (the only one, the first of two, the second of two) has a logit for each base,
# plus a bonus for copying each neighbour at these offsets from the site.
LETTER_SLOTS = 3
COPY_OFFSETS = (-1, 0, 1, 2)


@inlined
def slip_state(bases: Bytes, site: int, deleted: int, radius: int) -> int:
    if not deleted:
        return 0
    room = slide(bases, site - deleted, deleted, radius)
    return 1 + (min(deleted, SLIP_LENGTHS) - 1) * (WIDEST_RADIUS + 1) + room


@inlined
def deleted_before(fates: Bytes, site: int) -> int:
    deleted = 0
    while fates[site - 1 - deleted] == DELETED:
        deleted += 1
    return deleted


@kernel
def features(bases: Bytes, fates: Bytes, sites: Ints, radius: int) -> tuple[Bytes, Bytes, Ints32]:
    """Each site's window of bases, its history (oldest first) and its slip state."""
    windows = np.empty((len(sites), 2 * radius + 1), np.uint8)
    histories = np.empty((len(sites), HISTORY), np.uint8)
    slips = np.empty(len(sites), np.int32)
    for index, site in enumerate(sites):
        for offset in range(2 * radius + 1):
            windows[index, offset] = bases[site - radius + offset]
        for offset in range(HISTORY):
            histories[index, offset] = fates[site - HISTORY + offset]
        slips[index] = slip_state(bases, site, deleted_before(fates, site), radius)
    return windows, histories, slips
