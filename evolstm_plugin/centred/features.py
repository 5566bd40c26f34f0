"""What the centred network sees at a site, and how its outputs are laid out.

In kernels, a history is one number: the 7 fates before a site, two bits each, the oldest lowest.
"""

import numpy as np

from tree_sim.accelerate import inlined, kernel
from tree_sim.arrays import Bytes, Ints, Ints32

from ..alphabet import DELETED, INDEL_CAP, SUBSTITUTED
from ..placements import other_placements

WIDEST_RADIUS = 7
HISTORY = 7  # the fates that the decoder reads
#: The history just after a substitution that stands alone.
AFTER_SUBSTITUTION = SUBSTITUTED << 2 * (HISTORY - 1)

# While a deletion runs, the network also knows its state: its length so far, up to STATE_LENGTHS,
# and how many other placements it has. State 0 is no deletion.
STATE_LENGTHS = 16
PLACEMENTS = WIDEST_RADIUS + 1
DELETION_STATES = 1 + STATE_LENGTHS * PLACEMENTS
#: The tables go on to the cap. This is the network's state for each of theirs.
NETWORK_STATES = np.append(
    0,
    1
    + np.add.outer(
        np.minimum(np.arange(INDEL_CAP), STATE_LENGTHS - 1) * PLACEMENTS, range(PLACEMENTS)
    ),
).astype(np.int32)

# Outcome 4 * n + b is base b with n bases inserted after it. Then come these two.
GAP_OUTCOME, LONG_OUTCOME, OUTCOMES = 12, 13, 14

# After a kept site, each central 5-mer corrects the outcomes' logits and, in a last column, the
# odds of any change. Its number in base 4 has the leftmost base lowest.
FIVE_MER_RADIUS = 2
FIVE_MERS: int = 4 ** (2 * FIVE_MER_RADIUS + 1)

# An inserted letter (the only one, the first of two, the second of two) has a logit for each base,
# plus a bonus for copying each neighbour at these offsets from the site.
LETTER_SLOTS = 3
COPY_OFFSETS = (-1, 0, 1, 2)

# A model file names its arrays LAYER.0, LAYER.1 and so on, after the Keras layers. Those names are
# a released format, in which these three are spelt otherwise than in the code.
DELETION_STATE_LAYER, DELETION_OFFSET_LAYER, FIVE_MER_LAYER = "slip", "stretch", "nudge"


@inlined
def latest_fate(history: int) -> int:
    return history >> 2 * (HISTORY - 1)


@inlined
def with_fate(history: int, fate: int) -> int:
    """The next site's history."""
    return history >> 2 | fate << 2 * (HISTORY - 1)


@inlined
def deletion_state(bases: Bytes, site: int, deleted: int, radius: int) -> int:
    if not deleted:
        return 0
    placements = other_placements(bases, site - deleted, deleted, radius)
    return 1 + (min(deleted, INDEL_CAP) - 1) * PLACEMENTS + placements


@inlined
def deleted_before(fates: Bytes, site: int) -> int:
    deleted = 0
    while fates[site - 1 - deleted] == DELETED:
        deleted += 1
    return deleted


@kernel
def features(bases: Bytes, fates: Bytes, sites: Ints, radius: int) -> tuple[Bytes, Bytes, Ints32]:
    """Each site's window of bases, its history (oldest first) and its deletion state."""
    windows = np.empty((len(sites), 2 * radius + 1), np.uint8)
    histories = np.empty((len(sites), HISTORY), np.uint8)
    states = np.empty(len(sites), np.int32)
    for index, site in enumerate(sites):
        for offset in range(2 * radius + 1):
            windows[index, offset] = bases[site - radius + offset]
        for offset in range(HISTORY):
            histories[index, offset] = fates[site - HISTORY + offset]
        states[index] = NETWORK_STATES[
            deletion_state(bases, site, deleted_before(fates, site), radius)
        ]
    return windows, histories, states
