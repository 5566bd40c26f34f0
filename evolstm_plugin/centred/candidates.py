"""Step 1 of the sampler: pick each site at its bound, looking at four sites at a time."""

from typing import NamedTuple

import numpy as np

from tree_sim.accelerate import kernel, lean_kernel
from tree_sim.arrays import Bytes, Ints32
from tree_sim.streams import STRIDE, Stream, random_bits, scramble

from .packed import CENTRE_MASK, Packed, bases_from
from .tables import BOUND_RADIUS

_GROUP = 4  # sites; the bases of one packed byte
_GROUP_CONTEXT = 8  # the group, and two bases on each side


class Bounds(NamedTuple):
    """Each n stands for a probability of (n + 1) / 256."""

    sites: Bytes  # by central 9-mer, of a change
    groups: Bytes  # by 8-mer, of a candidate among its middle four sites


def with_group_bounds(sites: Bytes) -> Bounds:
    by_base = sites.reshape([4] * (2 * BOUND_RADIUS + 1))  # the last axis is the leftmost base
    none = np.ones([4] * _GROUP_CONTEXT)
    for place in range(2, 2 + _GROUP):
        # The bases of this site's 9-mer that lie outside the 8-mer may be any.
        left, right = (
            max(BOUND_RADIUS - place, 0),
            max(place + BOUND_RADIUS + 1 - _GROUP_CONTEXT, 0),
        )
        highest = by_base.reshape(4**right, -1, 4**left).max(axis=0).max(axis=1)
        unseen_left = 4 ** max(place - BOUND_RADIUS, 0)
        none = none.reshape(-1, len(highest), unseen_left) * (255 - highest[:, np.newaxis]) / 256
    return Bounds(sites, (np.ceil(256 * (1 - none.ravel())) - 1).astype(np.uint8))


@kernel
def draw_candidates(bounds: Bounds, packed: Packed, stream: Stream) -> Ints32:
    noise = np.empty(len(packed) // 2 + 1, np.uint64)
    counter = stream[0]
    for index in range(len(noise)):
        counter += STRIDE
        noise[index] = scramble(counter)
    stream[0] = counter
    groups = np.empty(4 * len(packed), np.int32)
    count = _pick_groups(bounds.groups, packed, noise.view(np.uint8), groups)
    candidates = np.empty(_GROUP * count + 1, np.int32)
    return candidates[: _pick_sites(bounds, packed, groups[:count], stream, candidates)]


@lean_kernel
def _pick_groups(bounds: Bytes, packed: Packed, draws: Bytes, groups: Ints32) -> int:
    count = np.uint64(0)
    for word in range(1, len(packed) - 2):  # the others lie in the padding
        pair = bases_from(packed, 16 * word)
        for offset in range(4):
            group = np.uint64(4 * word + offset)
            groups[count] = group
            count += np.uint64(draws[group] <= bounds[pair >> 8 * offset & 0xFFFF])
    return int(np.int64(count))


@lean_kernel
def _pick_sites(
    bounds: Bounds, packed: Packed, groups: Ints32, stream: Stream, sites: Ints32
) -> int:
    """A draw below the group's bound finds its first candidate, if any. Later ones draw anew."""
    count = np.uint64(0)
    for group in groups:
        first_site = _GROUP * group + 2
        bases = bases_from(packed, first_site - BOUND_RADIUS)
        bits = np.int64(random_bits(stream))
        # In units of 2**-32: one less the draw, and the chance of no candidate so far.
        rest = 2**32 - ((bits & 0xFFFFFFFF) * (bounds.groups[bases >> 4 & 0xFFFF] + 1) >> 8)
        none = np.int64(2**32)
        for offset in range(_GROUP):
            bound = np.int64(bounds.sites[bases >> 2 * offset & CENTRE_MASK])
            is_later = rest > none
            none = none * (255 - bound) >> 8
            sites[count] = first_site + offset
            drawn_anew = bits >> 32 + 8 * offset & 255 <= bound
            count += np.uint64((rest > none) & (drawn_anew | (not is_later)))
    return int(np.int64(count))
