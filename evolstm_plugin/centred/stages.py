"""What the sampler does to a cluster at one site: draw its outcome, skip ahead, or thin it.

Each function takes many clusters, in several short loops with few branches. The processor then
works on many clusters at once, where one long loop would wait for each.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros
from numpy.typing import NDArray

from tree_sim.accelerate import inlined, prefetch
from tree_sim.arrays import Bytes, Floats32, Records
from tree_sim.bases import UNKNOWN
from tree_sim.streams import Stream, fill_with_uniforms, uniform

from ..alphabet import (
    DELETED,
    FATES,
    FIRST_WITH_ONE,
    FIRST_WITH_TWO,
    GAP,
    INDEL_CAP,
    KEPT,
    LONG_INSERTION,
)
from . import outputs
from .candidates import Places
from .features import GAP_OUTCOME, deletion_state, latest_fate, with_fate
from .packed import base_at, window_at
from .simd import (
    LANES,
    exp,
    first_below,
    load,
    load_bytes,
    multiply_add,
    multiply_four,
    pick,
    splat,
    store,
)
from .starts import Pass, bound_at, weigh
from .surroundings import favouring_indels, share
from .tables import AHEAD

#: A cluster's stage: its site is a candidate, or needs an outcome, or follows a kept site.
CANDIDATE, ASKED, SKIPPING, ENDED = range(4)
CLUSTER = np.dtype(
    [
        ("site", np.uint32),  # in the end, the first past the cluster
        ("changes", np.int32),  # how many so far
        ("history", np.uint16),
        ("deleted", np.uint8),  # how many bases in a row, just before the site
        ("repeat", np.uint8),  # the site's class, if it follows a kept one
        ("outcome", np.uint8),
        ("stage", np.uint8),
    ],
    align=True,
)
CHANGE = np.dtype([("cluster", np.uint32), ("site", np.uint32), ("symbol", np.uint8)], align=True)
BATCH = 64

Cluster = Any  # one record
Numbers = NDArray[np.uint32]  # of clusters

# Added to logits, row n rules out outcome n. The last row rules out none.
_RULED_OUT = (-1e4 * np.eye(LANES + 1, LANES)).astype(np.float32)


@inlined
def _move_on(cluster: Cluster, fate: int) -> None:
    history = cluster.history = with_fate(cluster.history, fate)
    cluster.site, cluster.deleted = cluster.site + 1, (cluster.deleted + 1) * (fate == DELETED)
    cluster.stage = ASKED + (fate == KEPT) + (history == 0)


@inlined
def draw_outcomes(
    pass_: Pass,
    clusters: Records,
    numbers: Numbers,
    draws: Floats32,
    hidden: Floats32,
    weights: Floats32,
) -> None:
    """`hidden` and `weights` have a row for each cluster of a batch."""
    tables, packed, width = pass_.tables, pass_.packed, outputs.width_of(pass_.tables)
    for first in range(0, len(numbers), BATCH):
        some = numbers[first : first + BATCH]
        _fetch(pass_, clusters, some[: BATCH * (first == 0)])
        for index in range(len(some)):
            cluster = clusters[some[index]]
            window, history = window_at(packed, cluster.site), cluster.history
            state = deletion_state(pass_.bases, cluster.site, cluster.deleted, tables.radius)
            outputs.fill_hidden(tables, window, history, state, hidden[index])
            # After a kept site, the network is asked only where a change is proposed.
            ruled_out = base_at(window, 0) if latest_fate(history) == KEPT else LANES
            ruled_out = GAP_OUTCOME if cluster.deleted == INDEL_CAP else ruled_out
            biases = outputs.outcome_biases(tables, window, history, state)
            store(weights, index * LANES, biases + load(_RULED_OUT, ruled_out * LANES))
        for index in range(0, len(some), 4):
            _fetch(pass_, clusters, numbers[first + index + BATCH :][:4])
            multiply_four(hidden[index:], width, tables.outcome, LANES, weights[index])
        for index in range(len(some)):
            store(weights, index * LANES, exp(load(weights, index * LANES)))
        for index in range(len(some)):
            cluster, own = clusters[some[index]], load(weights, index * LANES)
            prefetch(pass_.around.ids, cluster.site)  # for its methylation
            if latest_fate(cluster.history) == KEPT:
                own = favouring_indels(own, pass_.around, pass_.bases, cluster.site)
            cluster.outcome = pick(own, splat(draws[np.uint64(first + index)]))


@inlined
def _fetch(pass_: Pass, clusters: Records, numbers: Numbers) -> None:
    for number in numbers:
        cluster = clusters[number]
        outputs.fetch_outcome_rows(
            pass_.tables, window_at(pass_.packed, cluster.site), cluster.history
        )


@inlined
def settle(
    pass_: Pass, clusters: Records, numbers: Numbers, draws: Floats32, changes: Records
) -> int:
    """Turn the outcomes into symbols, log those that are changes, and return how many they are."""
    packed, factors = pass_.packed, pass_.tables.factors
    for index in range(len(numbers)):
        cluster = clusters[numbers[index]]
        if latest_fate(cluster.history) == KEPT:
            site, outcome, window = cluster.site, cluster.outcome, window_at(packed, cluster.site)
            kept = share(factors, pass_.around, site, window, cluster.repeat, outcome)
            cluster.outcome = outcome if draws[index] < kept else base_at(window, 0)
    logged = np.uint64(0)
    for number in numbers:
        cluster, change = clusters[number], changes[logged]
        symbol = cluster.outcome if cluster.outcome < 4 else _indel_symbol(pass_, cluster)
        fate = FATES[pass_.bases[cluster.site] & 3, np.uint8(symbol)]
        change.cluster, change.site, change.symbol = number, cluster.site, symbol
        logged += np.uint64(fate != KEPT)
        cluster.changes += fate != KEPT
        _move_on(cluster, fate)
        if pass_.bases[cluster.site] & UNKNOWN and fate != KEPT:
            _move_on(cluster, KEPT)
    return int(np.int64(logged))


@inlined
def _indel_symbol(pass_: Pass, cluster: Cluster) -> int:
    """A short insertion has its letters left to draw."""
    if cluster.outcome >= GAP_OUTCOME:
        return GAP if cluster.outcome == GAP_OUTCOME else LONG_INSERTION
    tables, scratch, stream = pass_.tables, pass_.scratch, pass_.stream
    window, base = window_at(pass_.packed, cluster.site), int(cluster.outcome & 3)
    state = deletion_state(pass_.bases, cluster.site, cluster.deleted, tables.radius)
    outputs.fill_hidden(tables, window, cluster.history, state, scratch.hidden)
    outputs.letter_probabilities(tables.letters, tables.radius, window, scratch)
    if cluster.outcome >> 2 == 1:
        return FIRST_WITH_ONE + 4 * base + _draw_letter(scratch.letters[0], stream)
    first = _draw_letter(scratch.letters[1], stream)
    return FIRST_WITH_TWO + 16 * base + 4 * first + _draw_letter(scratch.letters[2], stream)


@inlined
def _draw_letter(probabilities: Floats32, stream: Stream) -> int:
    draw, letter = uniform(stream), 0
    for base in range(3):
        draw -= probabilities[base]
        letter += draw >= 0
    return letter


@inlined
def skip(pass_: Pass, clusters: Records, numbers: Numbers, draws: Floats32) -> None:
    """To the next candidate; or to where the history is empty, if that is nearer."""
    for first in range(0, len(numbers), BATCH):
        some = numbers[first : first + BATCH]
        fill_with_uniforms(draws, AHEAD * len(some), pass_.stream)
        for index in range(len(some)):
            cluster = clusters[some[index]]
            alone = multiply_add(
                load_bytes(pass_.bounds, cluster.site), splat(1 / 256), splat(1 / 256)
            )
            bounds = outputs.chances_ahead(pass_.tables, cluster.history, alone)
            remembered = (17 - leading_zeros(cluster.history)) // 2  # sites, at 2 of 16 bits each
            passed = min(first_below(load(draws, AHEAD * index), bounds), remembered)
            cluster.site, cluster.history = cluster.site + passed, cluster.history >> 2 * passed
            cluster.stage = ENDED * (passed == remembered)


@inlined
def thin(
    pass_: Pass, clusters: Records, numbers: Numbers, sites: Places, alone: Floats32, repeats: Bytes
) -> None:
    """A candidate needs an outcome with its chance of a proposal, over the bound on that."""
    for index in range(len(numbers)):
        sites[index] = clusters[numbers[index]].site
    weigh(pass_, sites[: len(numbers)], alone, repeats)
    for index in range(len(numbers)):
        cluster, tables = clusters[numbers[index]], pass_.tables
        bound = outputs.proposal_chance(tables, cluster.history, bound_at(pass_, cluster.site))
        chance = outputs.proposal_chance(tables, cluster.history, alone[index])
        if uniform(pass_.stream) * bound < chance and not pass_.bases[cluster.site] & UNKNOWN:
            cluster.stage, cluster.repeat = ASKED, repeats[index]
        else:
            _move_on(cluster, KEPT)
