"""Draw one pass from exactly the network's distribution, evaluating it at few sites.

First, as if no site followed an event, thin a stream of candidates down to the sites that
change: by a table of true bounds, then by the network. Then go through those in order. The
sites just after an event have other probabilities, so there the first draws are set aside and
new ones are made, until seven sites in a row are kept.
"""

import math

import numpy as np
from numpy.typing import NDArray

from tree_sim.accelerate import inlined, kernel
from tree_sim.arrays import Bytes, Floats32, Ints32
from tree_sim.bases import UNKNOWN
from tree_sim.engine.lineage import Lineage
from tree_sim.streams import STRIDE, Stream, scramble, uniform

from ..alphabet import (
    DELETED,
    FATES,
    FIRST_WITH_ONE,
    FIRST_WITH_TWO,
    GAP,
    LONG_INSERTION,
    LONGEST_INDEL,
)
from ..long_insertions import InsertionModel
from ..passes import commit_pass
from .features import GAP_OUTCOME, LONG_OUTCOME, WIDEST_RADIUS, slip_state
from .forward import (
    LATEST_FATE,
    base_at,
    clustered,
    fetch_rows,
    letter_probabilities,
    outcome_weights,
    quiet_logit,
)
from .lanes import LANES, exp, load, store, total
from .tables import BOUND_RADIUS, Tables

_CENTRE_MASK = 4 ** (2 * BOUND_RADIUS + 1) - 1
_WORD = 16  # bases in a packed word
_AHEAD = 12  # how many candidates early their table rows are asked for
_BOUND_ODDS = np.append(np.arange(1, 256) / np.arange(255, 0, -1), 1e30)

Words = NDArray[np.uint32]


@kernel
def evolve(
    lineage: Lineage, tables: Tables, bounds: Bytes, insertions: InsertionModel, passes: float
) -> None:
    while passes > 0:
        sites, symbols = draw_pass(tables, bounds, lineage.bases[: lineage.size], lineage.stream)
        commit_pass(lineage, sites, symbols, insertions, passes)
        passes -= 1


@kernel
def draw_pass(tables: Tables, bounds: Bytes, bases: Bytes, stream: Stream) -> tuple[Ints32, Bytes]:
    """The sites that change, in order, and their symbols. `bases` is padded with unknown ones."""
    words = _pack(bases)
    starts = _thin(tables, bounds, words, _candidates(bounds, words, stream), stream)
    return _draw_events(tables, bounds, bases, words, starts, stream)


@kernel
def _pack(bases: Bytes) -> Words:
    count = len(bases) // _WORD  # what is left over lies in the padding
    fours = bases[: count * _WORD].view(np.uint32)
    packed = np.zeros(4 * (count + 1), np.uint8)
    for index in range(len(fours)):
        packed[index] = (
            np.uint32((fours[index] & np.uint32(0x03030303)) * np.uint32(0x01041040)) >> 24
        )
    return packed.view(np.uint32)


@inlined
def _bases_from(words: Words, start: int) -> int:
    """At least 16 packed bases."""
    word = np.uint64(start // _WORD)
    pair = np.int64(words[word]) | np.int64(words[word + np.uint64(1)]) << 32
    return int(pair >> 2 * (start % _WORD))


@inlined
def _window(words: Words, site: int) -> int:
    return _bases_from(words, site - WIDEST_RADIUS)


@inlined
def _bound(bounds: Bytes, window: int) -> int:
    return int(bounds[window >> 2 * (WIDEST_RADIUS - BOUND_RADIUS) & _CENTRE_MASK])


@kernel
def _candidates(bounds: Bytes, words: Words, stream: Stream) -> Ints32:
    """Each site, with probability (its bound + 1) / 256."""
    noise = np.empty(2 * len(words), np.uint64)
    counter = stream[0]
    for index in range(len(noise)):
        counter += STRIDE
        noise[index] = scramble(counter)
    stream[0] = counter
    draws = noise.view(np.uint8)
    candidates = np.empty(_WORD * len(words), np.int32)
    count = np.uint64(0)
    for word in range(1, len(words) - 2):
        pair = _bases_from(words, _WORD * word)
        for offset in range(_WORD):
            start = np.uint64(_WORD * word + offset)
            candidates[count] = start + np.uint64(BOUND_RADIUS)
            count += np.uint64(draws[start] <= bounds[pair >> 2 * offset & _CENTRE_MASK])
    return candidates[:count]


@kernel
def _thin(
    tables: Tables, bounds: Bytes, words: Words, candidates: Ints32, stream: Stream
) -> Ints32:
    """Keep each candidate with its quiet probability of changing, over its chance of being one."""
    count = len(candidates)
    odds = np.zeros(count + LANES, np.float32)
    for index in range(count):
        fetch_rows(tables, _window(words, candidates[min(index + _AHEAD, count - 1)]))
        odds[index] = quiet_logit(tables, _window(words, candidates[index]))
    for index in range(0, count, LANES):
        store(odds, index, exp(load(odds, index)))
    kept = 0
    for index in range(count):
        site = candidates[kept] = candidates[index]
        chance = (_bound(bounds, _window(words, site)) + 1) / 256
        kept += uniform(stream) * chance * (1 + odds[index]) < odds[index]
    return candidates[:kept]


@kernel
def _draw_events(
    tables: Tables, bounds: Bytes, bases: Bytes, words: Words, starts: Ints32, stream: Stream
) -> tuple[Ints32, Bytes]:
    sites, symbols = np.empty(len(bases), np.int32), np.empty(len(bases), np.uint8)
    hidden, weights = np.empty(len(tables.rate), np.float32), np.empty(LANES, np.float32)
    count = site = 0
    for index in range(len(starts)):
        coming = starts[min(index + 3, len(starts) - 1)]
        fetch_rows(tables, _window(words, coming))
        fetch_rows(tables, _window(words, coming + 1))
        if starts[index] < site or bases[starts[index]] & UNKNOWN:
            continue
        site = starts[index]
        history = deleted = 0
        while True:
            window = _window(words, site)
            base = symbol = base_at(window, 0)
            after_change = history >> LATEST_FATE != 0
            if not bases[site] & UNKNOWN and (
                after_change or not history or _changes(tables, bounds, window, history, stream)
            ):
                slip = slip_state(bases, site, deleted, tables.radius)
                store(weights, 0, outcome_weights(tables, window, history, slip, hidden))
                impossible = -1 if after_change else base
                if deleted == LONGEST_INDEL:
                    impossible = GAP_OUTCOME
                symbol = _draw_outcome(weights, impossible, base if after_change else -1, stream)
                if symbol >= FIRST_WITH_ONE:
                    symbol = _indel_symbol(
                        tables.letters, tables.radius, window, hidden, symbol, stream
                    )
            sites[count], symbols[count] = site, symbol
            count += symbol != base
            fate = FATES[base, symbol]
            deleted = deleted + 1 if fate == DELETED else 0
            history = history >> 2 | fate << LATEST_FATE
            site += 1
            if not history:
                break
    return sites[:count], symbols[:count]


@inlined
def _changes(tables: Tables, bounds: Bytes, window: int, history: int, stream: Stream) -> bool:
    """Whether a site changes, when the one before it was kept but an earlier one was not."""
    draw = uniform(stream)
    if draw >= clustered(tables, history, _BOUND_ODDS[_bound(bounds, window)]):
        return False
    odds = clustered(tables, history, math.exp(quiet_logit(tables, window)))
    return draw * (1 + odds) < odds


@inlined
def _draw_outcome(weights: Floats32, impossible: int, likeliest: int, stream: Stream) -> int:
    if impossible >= 0:
        weights[impossible] = 0
    target = uniform(stream) * total(load(weights, 0))
    if likeliest >= 0:
        if target < weights[likeliest]:
            return likeliest
        target -= weights[likeliest]
        weights[likeliest] = 0
    return _first_above(weights, LONG_OUTCOME + 1, target)


@inlined
def _first_above(weights: Floats32, count: int, target: float) -> int:
    """The index at which the running sum passes the target; the last one, should rounding miss."""
    running = weights[0] + weights[1] + weights[2] + weights[3]
    if target < running:  # mostly one of the first four, and which one is hard to predict
        first, second = weights[0], weights[0] + weights[1]
        return int(target >= first) + int(target >= second) + int(target >= second + weights[2])
    for index in range(3, count - 1):
        if target < running:
            return index
        running += weights[index + 1]
    return count - 1


@kernel
def _indel_symbol(
    letters: Floats32, radius: int, window: int, hidden: Floats32, outcome: int, stream: Stream
) -> int:
    if outcome >= GAP_OUTCOME:
        return GAP if outcome == GAP_OUTCOME else LONG_INSERTION
    inserted, base = divmod(outcome, 4)
    slots = letter_probabilities(letters, radius, window, hidden)
    if inserted == 1:
        return FIRST_WITH_ONE + 4 * base + _first_above(slots[0], 4, uniform(stream))
    first = _first_above(slots[1], 4, uniform(stream))
    return FIRST_WITH_TWO + 16 * base + 4 * first + _first_above(slots[2], 4, uniform(stream))
