"""In a repeat, an indel has several placements that give the same sequence, and is likelier."""

from tree_sim.accelerate import inlined
from tree_sim.arrays import Bytes
from tree_sim.bases import BASE_BITS


@inlined
def other_placements(bases: Bytes, start: int, length: int, most: int) -> int:
    """In how many other places, up to `most`, deleting `length` bases gives the same sequence."""
    right = left = 0
    while right < most and not (bases[start + right] ^ bases[start + length + right]) & BASE_BITS:
        right += 1
    while left + right < most and not (
        (bases[start - 1 - left] ^ bases[start + length - 1 - left]) & BASE_BITS
    ):
        left += 1
    return left + right
