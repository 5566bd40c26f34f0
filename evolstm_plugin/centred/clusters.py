"""Steps 3 and 4 of the sampler: what happens at each start, and at the sites that follow it.

A cluster runs from a start until seven sites in a row are kept. Within it the history matters, so
its sites get fresh draws. Clusters depend on nothing but the parent sequence, so they go through
the stages side by side, round after round.
"""

import numpy as np

from tree_sim.accelerate import kernel, lean_kernel
from tree_sim.arrays import Bytes, Ints32, Records, with_room
from tree_sim.streams import fill_with_uniforms

from . import outputs
from .candidates import Places
from .simd import LANES
from .stages import (
    ASKED,
    BATCH,
    CANDIDATE,
    CHANGE,
    CLUSTER,
    ENDED,
    SKIPPING,
    Numbers,
    draw_outcomes,
    settle,
    skip,
    thin,
)
from .starts import Pass, keep_starts
from .tables import AHEAD

_DROPPED = -1


@kernel
def draw_clusters(pass_: Pass, candidates: Places) -> tuple[Ints32, Bytes]:
    """The changed sites, in order, and their symbols."""
    count, width, stream = len(candidates), outputs.width_of(pass_.tables), pass_.stream
    alone, repeats = np.zeros(count + LANES, np.float32), np.empty(count, np.uint8)
    draws = np.empty(max(2 * count, AHEAD * BATCH) + 2 * LANES, np.float32)
    count = keep_starts(pass_, candidates, alone, repeats, draws)
    clusters: Records = np.zeros(count, CLUSTER)
    lists = np.empty((3, count), np.uint32)
    running, chosen, places = lists[0], lists[1], lists[2]
    for number in range(count):
        cluster, running[number] = clusters[number], number
        cluster.site, cluster.repeat, cluster.stage = candidates[number], repeats[number], ASKED
    rows = np.zeros(BATCH * (width + LANES) + LANES, np.float32)
    rows = rows[-np.int64(rows.ctypes.data) % 64 // 4 :]  # on a cache line
    hidden = rows[: BATCH * width].reshape(BATCH, width)
    weights = rows[BATCH * width : BATCH * (width + LANES)].reshape(BATCH, LANES)
    changes, logged = np.empty(2 * count, CHANGE), 0
    while len(running):
        if logged + len(running) > len(changes):
            changes = with_room(changes, logged + len(running))
        some = chosen[: _select(clusters, running, ASKED, ASKED, chosen)]
        fill_with_uniforms(draws, 2 * len(some), stream)
        draw_outcomes(pass_, clusters, some, draws, hidden, weights)
        logged += settle(pass_, clusters, some, draws[len(some) :], changes[logged:])
        some = chosen[: _select(clusters, running, SKIPPING, SKIPPING, chosen)]
        skip(pass_, clusters, some, draws)
        running = running[: _select(clusters, running, CANDIDATE, ENDED - 1, running)]
        some = chosen[: _select(clusters, running, CANDIDATE, CANDIDATE, chosen)]
        thin(pass_, clusters, some, places, alone, repeats)
    sites, symbols = np.empty(logged, np.int32), np.empty(logged, np.uint8)
    kept = _drop_overlaps(clusters, candidates, changes[:logged], sites, symbols)
    return sites[:kept], symbols[:kept]


@lean_kernel
def _select(clusters: Records, numbers: Numbers, first: int, last: int, chosen: Numbers) -> int:
    """Write the numbers of those in a range of stages, and return how many they are."""
    count = np.uint64(0)
    for number in numbers:
        chosen[count] = number
        count += np.uint64(np.uint8(clusters[number].stage - first) <= last - first)
    return int(np.int64(count))


@lean_kernel
def _drop_overlaps(
    clusters: Records, starts: Places, changes: Records, sites: Ints32, symbols: Bytes
) -> int:
    """Write the changes in order, except those of a cluster that starts inside a kept one."""
    kept = end = 0
    for number in range(len(clusters)):  # each count becomes the place of the cluster's next change
        cluster = clusters[number]
        if starts[number] < end:
            cluster.changes = _DROPPED
        else:
            cluster.changes, kept, end = kept, kept + cluster.changes, cluster.site
    for change in changes:
        cluster = clusters[change.cluster]
        if cluster.changes != _DROPPED:
            sites[cluster.changes], symbols[cluster.changes] = change.site, change.symbol
            cluster.changes += 1
    return kept
