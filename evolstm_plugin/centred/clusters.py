"""What follows each site that starts an event.

A cluster runs from such a site until seven sites in a row are kept. Within it the probabilities
differ from the quiet ones, so its sites get fresh draws, and any start that lies inside an
earlier cluster is dropped. Clusters depend on nothing but the parent sequence: they advance side
by side, one evaluation of the network a round, which keeps the processor's pipeline full.
"""

import math
from typing import NamedTuple

import numpy as np

from tree_sim.accelerate import inlined, kernel, lean_kernel
from tree_sim.arrays import Bytes, Floats32, Ints32, with_room
from tree_sim.bases import UNKNOWN
from tree_sim.streams import Stream, uniform

from ..alphabet import (
    DELETED,
    FATES,
    FIRST_WITH_ONE,
    FIRST_WITH_TWO,
    GAP,
    LONG_INSERTION,
    LONGEST_INDEL,
)
from .features import GAP_OUTCOME, slip_state
from .forward import (
    AHEAD,
    LATEST_FATE,
    Scratch,
    base_at,
    clustered,
    fetch_rows,
    letter_probabilities,
    new_scratch,
    outcome_logits,
    quiet_logit,
)
from .lanes import LANES, exp, load, pick, splat
from .packed import Words, bound_of, window_at
from .tables import Tables

_BOUND_ODDS = np.append(np.arange(1, 256) / np.arange(255, 0, -1), 1e30)
# Added to logits, row n rules out outcome n. The last row rules out none.
_RULED_OUT = (-1e4 * np.eye(LANES + 1, LANES)).astype(np.float32)

# A change is three numbers in a row: its site, its symbol and where the cluster's next one is.
_SYMBOL, _NEXT, _CHANGE = 1, 2, 3
_LAST = -1


class _Open(NamedTuple):
    """The clusters that have not ended, each at the site whose outcome is to be drawn."""

    clusters: Ints32
    sites: Ints32
    histories: Ints32
    deleted: Ints32
    latest: Ints32  # where the cluster's latest change is
    outcomes: Ints32


@kernel
def draw_clusters(
    tables: Tables, bounds: Bytes, bases: Bytes, words: Words, starts: Ints32, stream: Stream
) -> tuple[Ints32, Bytes]:
    """The changed sites, in order, and their symbols."""
    state = np.zeros((6, len(starts)), np.int32)
    open_ = _Open(state[0], state[1], state[2], state[3], state[4], state[5])
    count = 0
    for site in starts:
        open_.clusters[count], open_.sites[count], open_.latest[count] = (
            count,
            site,
            _CHANGE * count,
        )
        count += bases[site] & UNKNOWN == 0
    ends = np.empty(count, np.int32)
    changes, size = np.empty(3 * _CHANGE * count, np.int32), 0
    scratch = new_scratch(tables)
    while count:
        changes = with_room(changes, size + _CHANGE * count)
        _draw_outcomes(tables, bases, words, open_, count, scratch, stream)
        count, size = _advance(
            tables, bounds, bases, words, open_, count, changes, size, ends, scratch, stream
        )
    sites, symbols = np.empty(size // _CHANGE, np.int32), np.empty(size // _CHANGE, np.uint8)
    count = _merge(changes, ends, sites, symbols)
    return sites[:count], symbols[:count]


@lean_kernel
def _draw_outcomes(
    tables: Tables,
    bases: Bytes,
    words: Words,
    open_: _Open,
    count: int,
    scratch: Scratch,
    stream: Stream,
) -> None:
    for index in range(count):
        fetch_rows(tables, window_at(words, open_.sites[min(index + AHEAD, count - 1)]))
        site, history, deleted = open_.sites[index], open_.histories[index], open_.deleted[index]
        window = window_at(words, site)
        # After a kept site, the cluster stops here only because this site is known to change.
        ruled_out = LANES if history >> LATEST_FATE else base_at(window, 0)
        ruled_out = GAP_OUTCOME if deleted == LONGEST_INDEL else ruled_out
        slip = slip_state(bases, site, deleted, tables.radius)
        logits = outcome_logits(tables, window, history, slip, scratch.hidden)
        weights = exp(logits + load(_RULED_OUT, ruled_out * LANES))
        open_.outcomes[index] = pick(weights, splat(uniform(stream)))


@lean_kernel
def _advance(
    tables: Tables,
    bounds: Bytes,
    bases: Bytes,
    words: Words,
    open_: _Open,
    count: int,
    changes: Ints32,
    size: int,
    ends: Ints32,
    scratch: Scratch,
    stream: Stream,
) -> tuple[int, int]:
    """Record the outcomes and move each cluster on. Returns the new count and size."""
    still_open = 0
    for index in range(count):
        site, history, deleted = open_.sites[index], open_.histories[index], open_.deleted[index]
        symbol, latest = int(open_.outcomes[index]), open_.latest[index]
        window = window_at(words, site)
        if symbol >= GAP_OUTCOME:
            symbol = GAP if symbol == GAP_OUTCOME else LONG_INSERTION
        elif symbol >= FIRST_WITH_ONE:
            slip = slip_state(bases, site, deleted, tables.radius)
            outcome_logits(tables, window, history, slip, scratch.hidden)
            letter_probabilities(tables.letters, tables.radius, window, scratch)
            symbol = _short_insertion(symbol, scratch, stream)
        fate = FATES[base_at(window, 0), symbol]
        if fate:
            changes[latest + _NEXT] = size
            changes[size], changes[size + _SYMBOL], changes[size + _NEXT] = site, symbol, _LAST
            latest, size = size, size + _CHANGE
        history, site = history >> 2 | fate << LATEST_FATE, site + 1
        deleted = deleted + 1 if fate == DELETED else 0
        while history and (
            bases[site] & UNKNOWN
            or not (
                history >> LATEST_FATE or _changes(tables, bounds, words, site, history, stream)
            )
        ):
            history, site, deleted = history >> 2, site + 1, 0
        ends[open_.clusters[index]] = site
        open_.clusters[still_open], open_.latest[still_open] = open_.clusters[index], latest
        open_.sites[still_open], open_.histories[still_open] = site, history
        open_.deleted[still_open] = deleted
        still_open += history != 0
    return still_open, size


@inlined
def _changes(
    tables: Tables, bounds: Bytes, words: Words, site: int, history: int, stream: Stream
) -> bool:
    """Whether a site changes, when the one before it was kept but an earlier one was not."""
    draw, window = uniform(stream), window_at(words, site)
    if draw >= clustered(tables, history, _BOUND_ODDS[bound_of(bounds, window)]):
        return False
    odds = clustered(tables, history, math.exp(quiet_logit(tables, window)))
    return draw * (1 + odds) < odds


@inlined
def _short_insertion(outcome: int, scratch: Scratch, stream: Stream) -> int:
    inserted, base = divmod(outcome, 4)
    if inserted == 1:
        return FIRST_WITH_ONE + 4 * base + _letter(scratch.letters[0], stream)
    first = _letter(scratch.letters[1], stream)
    return FIRST_WITH_TWO + 16 * base + 4 * first + _letter(scratch.letters[2], stream)


@inlined
def _letter(probabilities: Floats32, stream: Stream) -> int:
    draw, letter = uniform(stream), 0
    for base in range(3):
        draw -= probabilities[base]
        letter += draw >= 0
    return letter


@lean_kernel
def _merge(changes: Ints32, ends: Ints32, sites: Ints32, symbols: Bytes) -> int:
    """Each cluster's first change was recorded in the first round, so those are in order."""
    count = free = 0
    for cluster in range(len(ends)):
        change = _CHANGE * cluster
        if changes[change] < free:
            continue
        free = ends[cluster]
        while change != _LAST:
            sites[count], symbols[count] = changes[change], changes[change + _SYMBOL]
            change, count = changes[change + _NEXT], count + 1
    return count
