"""The centred network's last layers, at one site. Scoring and sampling both go through here."""

import math
from typing import NamedTuple

import numpy as np

from tree_sim.accelerate import inlined, kernel, lean_kernel, prefetch
from tree_sim.arrays import Bytes, Floats32, Ints

from ..alphabet import FIRST_WITH_ONE, FIRST_WITH_TWO, GAP, LONG_INSERTION, SYMBOLS
from .features import (
    COPY_OFFSETS,
    FIVE_MERS,
    GAP_OUTCOME,
    HISTORY,
    LETTER_SLOTS,
    LONG_OUTCOME,
    OUTCOMES,
    WIDEST_RADIUS,
    deleted_before,
    deletion_state,
    latest_fate,
    with_fate,
)
from .packed import base_at, read_window
from .simd import (
    LANES,
    Lanes,
    as_float32,
    exp,
    first_lane,
    load,
    maximum,
    multiply_add,
    splat,
    store,
    total,
)
from .surroundings import (
    Surroundings,
    central_five_mer,
    favouring_indels,
    regional_rate,
    repeat_class,
    share,
)
from .tables import AHEAD, LETTER_OUTPUTS, SIDE, Tables

SIDE_MASK = 4**SIDE - 1


@inlined
def width_of(tables: Tables) -> int:
    return LANES * len(tables.unrolled)


class Scratch(NamedTuple):
    hidden: Floats32
    letter_outputs: Floats32
    letters: Floats32
    outcomes: Floats32


@kernel
def new_scratch(tables: Tables) -> Scratch:
    return Scratch(
        np.empty(width_of(tables), np.float32),
        np.empty(LETTER_OUTPUTS, np.float32),
        np.zeros((LANES // 4, 4), np.float32),
        np.empty(LANES, np.float32),
    )


@inlined
def _rows(tables: Tables, window: int) -> tuple[int, int]:
    width = width_of(tables)
    return (window & SIDE_MASK) * width, (window >> 2 * WIDEST_RADIUS & SIDE_MASK) * width


@inlined
def fetch_rows(tables: Tables, window: int) -> None:
    left, right = _rows(tables, window)
    for lane in range(0, width_of(tables), LANES):
        prefetch(tables.left, left + lane)
        prefetch(tables.right, right + lane)


@inlined
def fetch_outcome_rows(tables: Tables, window: int, history: int) -> None:
    fetch_rows(tables, window)
    prefetch(tables.outcome_bias, _bias_row(window, history) * LANES)
    for lane in range(0, width_of(tables), LANES):
        prefetch(tables.decoded, history * width_of(tables) + lane)


@inlined
def _bias_row(window: int, history: int) -> int:
    return FIVE_MERS + base_at(window, 0) if latest_fate(history) else central_five_mer(window)


@inlined
def context_logit(tables: Tables, window: int) -> float:
    """The log-odds of a change, from the context alone: where the history is empty."""
    left, right = _rows(tables, window)
    logit = splat(0)
    for lane in range(0, width_of(tables), LANES):
        context = load(tables.left, left + lane) + load(tables.right, right + lane)
        logit = multiply_add(maximum(context, splat(0)), load(tables.rate, lane), logit)
    return float(total(logit) + tables.rate_bias[central_five_mer(window)])


@inlined
def chance_alone(context_odds: float, pace: float) -> float:
    """Of a proposal where the history is empty, at a pace: the regional rate times the repeat's."""
    return min(pace * context_odds / (as_float32(1) + context_odds), as_float32(1))


@inlined
def chances_ahead(tables: Tables, history: int, alone: Lanes) -> Lanes:
    """Of a proposal after a kept site, and at the next seven if those before are kept too.

    They rise with the chances alone, so bounds on those give bounds on these.
    """
    factors, added = (
        load(tables.clustering, LANES * history),
        load(tables.clustering, LANES * history + AHEAD),
    )
    none = splat(1) - alone
    raised = multiply_add(factors, alone, added * none)
    return raised / (raised + none)


@inlined
def proposal_chance(tables: Tables, history: int, alone: float) -> float:
    return first_lane(chances_ahead(tables, history, splat(alone)))


@inlined
def fill_hidden(tables: Tables, window: int, history: int, state: int, hidden: Floats32) -> None:
    left, right = _rows(tables, window)
    width = width_of(tables)
    for lane in range(0, width, LANES):
        context = load(tables.left, left + lane) + load(tables.right, right + lane)
        decoded = load(tables.decoded, history * width + lane)
        decoded = decoded + load(tables.deletion, state * width + lane)
        store(hidden, lane, maximum(context + decoded, splat(0)))


@inlined
def outcome_biases(tables: Tables, window: int, history: int, state: int) -> Lanes:
    row = _bias_row(window, history)
    return load(tables.outcome_bias, row * LANES) + load(tables.deletion_offsets, state * LANES)


@inlined
def _product(hidden: Floats32, width: int, matrix: Floats32, columns: int, lane: int) -> Lanes:
    # Four sums, so that no addition waits for the one before it.
    first = second = third = fourth = splat(0)
    for unit in range(0, width, 4):
        at = unit * columns + lane
        first = first + splat(hidden[unit]) * load(matrix, at)
        second = second + splat(hidden[unit + 1]) * load(matrix, at + columns)
        third = third + splat(hidden[unit + 2]) * load(matrix, at + 2 * columns)
        fourth = fourth + splat(hidden[unit + 3]) * load(matrix, at + 3 * columns)
    return (first + second) + (third + fourth)


@lean_kernel
def letter_probabilities(letters: Floats32, radius: int, window: int, scratch: Scratch) -> None:
    """For each slot of a short insertion, leave the four bases' probabilities in the scratch."""
    hidden, outputs, logits = scratch.hidden, scratch.letter_outputs, scratch.letters
    for lane in range(0, len(outputs), LANES):
        bias = load(letters, len(hidden) * len(outputs) + lane)
        store(outputs, lane, _product(hidden, len(hidden), letters, LETTER_OUTPUTS, lane) + bias)
    for slot in range(LETTER_SLOTS):
        for base in range(4):
            logits[slot, base] = outputs[8 * slot + base]
        for index, offset in enumerate(COPY_OFFSETS):
            if abs(offset) <= radius:
                logits[slot, base_at(window, offset)] += outputs[8 * slot + 4 + index]
    store(logits, 0, exp(load(logits, 0)))
    for slot in range(LETTER_SLOTS):
        summed = logits[slot, 0] + logits[slot, 1] + logits[slot, 2] + logits[slot, 3]
        for base in range(4):
            logits[slot, base] /= summed


@lean_kernel
def outcome_probabilities(
    tables: Tables,
    around: Surroundings,
    bases: Bytes,
    site: int,
    history: int,
    state: int,
    scratch: Scratch,
) -> None:
    """Leave them in the scratch, with the hidden layer."""
    window, weights = read_window(bases, site), scratch.outcomes
    fill_hidden(tables, window, history, state, scratch.hidden)
    biases = outcome_biases(tables, window, history, state)
    store(
        weights,
        0,
        exp(biases + _product(scratch.hidden, width_of(tables), tables.outcome, LANES, 0)),
    )
    if latest_fate(history):
        store(weights, 0, load(weights, 0) / splat(total(load(weights, 0))))
        return
    base, repeat = base_at(window, 0), repeat_class(bases, site, window)
    pace = regional_rate(around, bases, site) * tables.factors.paces[repeat]
    chance = proposal_chance(
        tables, history, chance_alone(math.exp(context_logit(tables, window)), pace)
    )
    store(weights, 0, favouring_indels(load(weights, 0), around, bases, site))
    weights[base] = 0
    store(weights, 0, load(weights, 0) * splat(chance / total(load(weights, 0))))
    for outcome in range(OUTCOMES):
        weights[outcome] *= share(tables.factors, around, site, window, repeat, outcome)
    weights[base] = max(1 - total(load(weights, 0)), 0)


@kernel
def probabilities(
    tables: Tables, around: Surroundings, bases: Bytes, fates: Bytes, sites: Ints
) -> Floats32:
    """The 87 symbols' probabilities at each site, given the fates before it."""
    rows = np.zeros((len(sites), SYMBOLS), np.float32)
    scratch = new_scratch(tables)
    letters, weights = scratch.letters, scratch.outcomes
    for row, site in zip(rows, sites):  # noqa: B905
        window, history = read_window(bases, site), 0
        for offset in range(HISTORY):
            history = with_fate(history, fates[site - HISTORY + offset])
        state = deletion_state(bases, site, deleted_before(fates, site), tables.radius)
        outcome_probabilities(tables, around, bases, site, history, state, scratch)
        letter_probabilities(tables.letters, tables.radius, window, scratch)
        for base in range(4):
            row[base] = weights[base]
            for first in range(4):
                row[FIRST_WITH_ONE + 4 * base + first] = weights[4 + base] * letters[0, first]
                for second in range(4):
                    pair = letters[1, first] * letters[2, second]
                    row[FIRST_WITH_TWO + 16 * base + 4 * first + second] = weights[8 + base] * pair
        row[GAP], row[LONG_INSERTION] = weights[GAP_OUTCOME], weights[LONG_OUTCOME]
    return rows
