"""Step 3 of the sampler: what happens at a start, and at the sites that follow it.

A cluster runs from a start until seven sites in a row are kept. Within it the history matters, so
its sites get fresh draws. Each is one uniform number, which makes a change if it is below the
site's chance. Most lie above a bound on that chance, and need no network.
"""

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from tree_sim.accelerate import inlined, lean_kernel, pointer
from tree_sim.bases import BASE_BITS, UNKNOWN
from tree_sim.streams import random_bits, uniform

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
from .byte_lanes import bytes_at
from .features import AFTER_SUBSTITUTION, GAP_OUTCOME, deletion_state, latest_fate, with_fate
from .packed import base_at, central, window_at
from .scratch import Pass
from .simd import exp, first_below, first_lane, lanes_of_bytes, multiply_add, pick, splat, total
from .starts import tight_bound
from .surroundings import repeat_class, share
from .tables import AFTER_RADIUS

_FETCHED_AHEAD = 6


@inlined
def open_clusters(pass_: Pass, starts: int) -> None:
    """Settle each start, and find the next site that may change; its rows then come meanwhile."""
    scratch = pass_.scratch
    sites, symbols = pointer(scratch.sites, 0, np.uint32), pointer(scratch.symbols, 0, np.uint8)
    for index in range(starts):
        symbols[index] = _if_it_happens(pass_, sites[index], scratch.repeats[index], symbols[index])
    for index in range(starts):
        symbol, fate = _settled(pass_, sites[index], 0, 0, symbols[index])
        site, history, draw = _move_on(pass_, sites[index], 0, fate)
        symbols[index], scratch.draws[index] = symbol, draw
        scratch.next_sites[index], scratch.histories[index] = site, history


@inlined
def close_clusters(pass_: Pass, starts: int, end: int, count: int) -> tuple[int, int]:
    """Add their changes to the `count` so far. `end` is the first site past the last cluster."""
    scratch, bases = pass_.scratch, pass_.reading.bases
    for index in range(starts):
        site, symbol = int(np.int64(scratch.sites[index])), scratch.symbols[index]
        if site < end:
            continue
        pass_.sites[count], pass_.symbols[count] = site, symbol
        count, deleted = count + (symbol != bases[site] & BASE_BITS), int(symbol == GAP)
        end, draw = (
            int(np.int64(scratch.next_sites[index])),
            float(np.float64(scratch.draws[index])),
        )
        history = int(np.int64(scratch.histories[index]))
        while history:
            outcome = _draw_outcome(pass_, end, history, deleted, draw)
            symbol, fate = _settled(pass_, end, history, deleted, outcome)
            pass_.sites[count], pass_.symbols[count] = end, symbol
            count, deleted = count + (fate != KEPT), (deleted + 1) * (fate == DELETED)
            end, history, draw = _move_on(pass_, end, history, fate)
    return end, count


@inlined
def _settled(pass_: Pass, site: int, history: int, deleted: int, outcome: int) -> tuple[int, int]:
    """An outcome's symbol and fate."""
    symbol = outcome if outcome < 4 else _indel_symbol(pass_, site, history, deleted, outcome)
    return symbol, int(np.int64(FATES[pass_.reading.bases[site] & BASE_BITS, np.uint8(symbol)]))


@inlined
def _move_on(pass_: Pass, site: int, history: int, fate: int) -> tuple[int, int, float]:
    """To the next candidate, with its history and its draw; or to where the history is empty."""
    tables, packed, draw = pass_.tables, pass_.packed, uniform(pass_.stream)
    is_first = latest_fate(history) != DELETED
    site, history = site + 1, with_fate(history, fate)
    if history == AFTER_SUBSTITUTION:
        if 256 * draw >= tables.bounds_after[central(window_at(packed, site), AFTER_RADIUS)] + 1:
            site, history, draw = site + 1, with_fate(history, KEPT), uniform(pass_.stream)
    elif fate == DELETED:  # it will likely go on
        for later in range(site + (1 if is_first else _FETCHED_AHEAD), site + _FETCHED_AHEAD + 1):
            outputs.fetch_rows(tables, window_at(packed, later))
    if latest_fate(history) == KEPT:
        site, history, byte = _next_candidate(pass_, site, history)
        draw = (byte + draw) / 256
    outputs.fetch_rows(tables, window_at(packed, site) * (history > 0))
    return site, history, draw


@inlined
def _next_candidate(pass_: Pass, site: int, history: int) -> tuple[int, int, int]:
    """Its site, its history, which is empty if there is none, and the first byte of its draw."""
    noise, step = np.int64(random_bits(pass_.stream)), splat(1 / 256)
    alone = multiply_add(lanes_of_bytes(bytes_at(pass_.bounds, site)), step, step)
    bounds = outputs.chances_ahead(pass_.tables, history, alone)
    remembered = (65 - leading_zeros(history)) // 2  # sites, at 2 of 64 bits each
    passed = min(first_below(lanes_of_bytes(noise) * step, bounds), remembered)
    return site + passed, history >> 2 * passed, int(noise >> 8 * passed & 255)


@inlined
def _draw_outcome(pass_: Pass, site: int, history: int, deleted: int, draw: float) -> int:
    tables, reading, window = pass_.tables, pass_.reading, window_at(pass_.packed, site)
    base, repeat, follows_kept = base_at(window, 0), 0, latest_fate(history) == KEPT
    if reading.bases[site] & UNKNOWN:
        return base
    if follows_kept:
        bound = min(tight_bound(pass_, site, window), 1.0)
        if draw >= outputs.proposal_chance(tables, history, bound):
            return base
        repeat = repeat_class(reading.bases, site, window)
        odds = first_lane(exp(splat(outputs.context_logit(tables, window))))
        alone = outputs.chance_alone(tables, reading, site, repeat, odds)
        if draw >= outputs.proposal_chance(tables, history, alone):
            return base
    state = deletion_state(reading.bases, site, deleted, tables.radius)
    weights = exp(outputs.outcome_logits(tables, window, history, state, pass_.scratch))
    if deleted == INDEL_CAP:
        weights = outputs.without(weights, GAP_OUTCOME)
    if follows_kept:
        changes = outputs.proposals(weights, reading, site, base, repeat)
    else:
        changes = outputs.without(weights, base)
        if draw * total(weights) >= total(changes):
            return base
    outcome = pick(changes, splat(uniform(pass_.stream)))
    return _if_it_happens(pass_, site, repeat, outcome) if follows_kept else outcome


@inlined
def _if_it_happens(pass_: Pass, site: int, repeat: int, outcome: int) -> int:
    """A proposal's outcome, or else the site's base."""
    window = window_at(pass_.packed, site)
    kept = share(pass_.tables, pass_.reading, site, window, repeat, outcome)
    return outcome if uniform(pass_.stream) < kept else base_at(window, 0)


@lean_kernel
def _indel_symbol(pass_: Pass, site: int, history: int, deleted: int, outcome: int) -> int:
    """A short insertion has its letters left to draw."""
    if outcome >= GAP_OUTCOME:
        return GAP if outcome == GAP_OUTCOME else LONG_INSERTION
    tables, scratch, window = pass_.tables, pass_.scratch, window_at(pass_.packed, site)
    state = deletion_state(pass_.reading.bases, site, deleted, tables.radius)
    outputs.fill_hidden(tables, window, history, state, scratch)
    outputs.letter_probabilities(tables, window, scratch)
    length, letters = outcome >> 2, outcome & 3
    for slot in range(length - 1, 2 * length - 1):
        draw, letters = uniform(pass_.stream), 4 * letters
        for base in range(3):
            draw -= scratch.letters[slot, base]
            letters += draw >= 0
    return (FIRST_WITH_ONE if length == 1 else FIRST_WITH_TWO) + letters
