"""What the DNA around a base says of its methylation, as a class that its descendants inherit."""

import numpy as np

from .accelerate import kernel, zeroed
from .arrays import Bytes
from .bases import BASE_BITS, UNKNOWN, C, G

#: A class ends below each of these counts of CpG, within 250 bases on either side.
CLASS_ENDS = (10, 20, 25, 30, 37, 45)
#: Where 10 kb have no CpG deficit, whatever the count.
UNMETHYLATED = len(CLASS_ENDS) + 1
CLASSES = UNMETHYLATED + 1
#: From this one up to UNMETHYLATED, they are CpG islands.
FIRST_ISLAND = CLASS_ENDS.index(30) + 1
REACH = 5000
CHOICES = ("auto", "all", "none")

_NONE = CHOICES.index("none")
_BLOCK = 16
_WINDOW = 500
_NO_DEFICIT = 0.7  # observed over expected; vertebrates have 0.2 to 0.4, and most bacteria about 1
_FEWEST_EXPECTED = 5
_CLASS_OF_COUNT = np.searchsorted(CLASS_ENDS, np.arange(CLASS_ENDS[-1] + 1), "right")


def methylation_classes(bases: Bytes, choice: str = "auto") -> Bytes:
    """Of stored bases. Unless the choice is auto, all are methylated or none."""
    return chosen_classes(bases, CHOICES.index(choice))


@kernel
def chosen_classes(bases: Bytes, choice: int) -> Bytes:
    if not choice:
        return _inferred(bases)
    classes = np.empty(len(bases), np.uint8)
    for site in range(len(bases)):
        classes[site] = UNMETHYLATED * (choice == _NONE)
    return classes


@kernel
def _inferred(bases: Bytes) -> Bytes:
    blocks, letters = len(bases) // _BLOCK + 1, np.uint8(UNKNOWN | BASE_BITS)
    # Four counts in one number, a byte each: known bases, C, G and CpG.
    tallies, following = zeroed(np.empty(blocks * _BLOCK, np.uint32)), bases[1:]
    for site in range(len(following)):
        base, is_c = bases[site] & letters, bases[site] & letters == C
        starts_cpg = is_c & (following[site] & letters == G)
        tallies[site] = (base < UNKNOWN) | is_c << 8 | (base == G) << 16 | starts_cpg << 24
    sums = zeroed(np.empty((blocks + 1, 4), np.int32))
    for block in range(blocks):
        tally = np.uint32(0)
        for offset in range(_BLOCK):
            tally = np.uint32(tally + tallies[np.uint64(block * _BLOCK + offset)])
        for kind in range(4):
            sums[block + 1, kind] = sums[block, kind] + (tally >> 8 * kind & 255)
    classes, near, far = (
        np.empty(blocks * _BLOCK, np.uint8),
        _WINDOW // 2 // _BLOCK,
        REACH // _BLOCK,
    )
    for block in range(blocks):
        low, high = max(block - near, 0), min(block + near + 1, blocks)
        known = max(sums[high, 0] - sums[low, 0], _WINDOW // 2)
        count = int((sums[high, 3] - sums[low, 3]) * _WINDOW / known + 0.5)
        own = _CLASS_OF_COUNT[min(count, len(_CLASS_OF_COUNT) - 1)]
        low, high = max(block - far, 0), min(block + far + 1, blocks)
        pairs = float(sums[high, 1] - sums[low, 1]) * (sums[high, 2] - sums[low, 2])
        expected = pairs / max(sums[high, 0] - sums[low, 0], 1)
        if expected >= _FEWEST_EXPECTED and sums[high, 3] - sums[low, 3] >= _NO_DEFICIT * expected:
            own = UNMETHYLATED
        for offset in range(_BLOCK):
            classes[np.uint64(block * _BLOCK + offset)] = own
    return classes[: len(bases)]
