"""The centred network's last layers, at one site. Scoring and sampling both go through here."""

import numpy as np

from tree_sim.accelerate import Pointer, inlined, kernel, lean_kernel, pointer, prefetch
from tree_sim.arrays import Bytes, Floats32, Ints

from ..alphabet import FIRST_WITH_ONE, FIRST_WITH_TWO, GAP, LONG_INSERTION, SYMBOLS
from .features import (
    COPY_OFFSETS,
    FIVE_MER_RADIUS,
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
from .packed import base_at, central, read_window
from .scratch import Scratch, new_scratch
from .simd import (
    LANES,
    Lanes,
    as_float32,
    exp,
    first_lane,
    load,
    load_sum,
    maximum,
    multiply_add,
    splat,
    store,
    total,
)
from .surroundings import (
    Reading,
    Surroundings,
    favouring_indels,
    reading_of,
    regional_rate,
    repeat_class,
    share,
)
from .tables import AHEAD, LETTER_OUTPUTS, SIDE, Tables

_SIDE_MASK = 4**SIDE - 1
_SHORTS_A_LINE = 32  # of the processor's cache
_ALL_BUT = (1 - np.eye(LANES)).astype(np.float32)


@inlined
def _rows(window: int, width: int) -> tuple[int, int]:
    return (window & _SIDE_MASK) * width, (window >> 2 * WIDEST_RADIUS & _SIDE_MASK) * width


@inlined
def fetch_rows(tables: Tables, window: int) -> None:
    left, right = _rows(window, len(tables.rate))
    for lane in range(0, len(tables.rate), _SHORTS_A_LINE):
        prefetch(tables.left, left + lane)
        prefetch(tables.right, right + lane)


@inlined
def context_logit(tables: Tables, window: int) -> float:
    """The log-odds of a change, from the context alone: where the history is empty."""
    (left, right), logit = _rows(window, len(tables.rate)), splat(0)
    for lane in range(0, len(tables.rate), LANES):
        context = load_sum(tables.left, left + lane, tables.right, right + lane)
        logit = multiply_add(maximum(context, splat(0)), load(tables.rate, lane), logit)
    return as_float32(total(logit) + tables.rate_bias[central(window, FIVE_MER_RADIUS)])


@inlined
def chance_alone(tables: Tables, reading: Reading, site: int, repeat: int, odds: float) -> float:
    """Of a proposal where the history is empty, from the context odds."""
    pace = regional_rate(reading, site) * tables.paces[repeat]
    return as_float32(min(pace * odds / (as_float32(1) + odds), as_float32(1)))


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
def fill_hidden(tables: Tables, window: int, history: int, state: int, scratch: Scratch) -> None:
    width = len(tables.rate)
    left, right = _rows(window, width)
    for lane in range(0, width, LANES):
        context = load_sum(tables.left, left + lane, tables.right, right + lane)
        decoded = load(tables.decoded, history * width + lane)
        decoded = decoded + load(tables.deletion, state * width + lane)
        store(scratch.hidden, lane, maximum(context + decoded, splat(0)))


@inlined
def outcome_logits(
    tables: Tables, window: int, history: int, state: int, scratch: Scratch
) -> Lanes:
    """Leaves the hidden layer in the scratch."""
    fill_hidden(tables, window, history, state, scratch)
    row = int(np.int64(central(window, FIVE_MER_RADIUS)))
    row = FIVE_MERS + base_at(window, 0) if latest_fate(history) else row
    biases = load(tables.outcome_bias, row * LANES) + load(tables.deletion_offsets, state * LANES)
    matrix = pointer(tables.outcome, 0, np.float32)
    return biases + _product(scratch, len(tables.rate), matrix, LANES)


@inlined
def without(weights: Lanes, outcome: int) -> Lanes:
    return weights * load(_ALL_BUT, LANES * outcome)


@inlined
def proposals(weights: Lanes, reading: Reading, site: int, base: int, repeat: int) -> Lanes:
    """After a kept site, the outcomes' weights say only which change is proposed."""
    return favouring_indels(without(weights, base), reading, site, repeat)


@inlined
def _product(scratch: Scratch, width: int, matrix: Pointer, columns: int) -> Lanes:
    """Of the hidden layer and a matrix's first 16 columns."""
    hidden = pointer(scratch.hidden, 0, np.float32)
    # Four sums, so that no addition waits for the one before it.
    first = second = third = fourth = splat(0)
    for unit in range(0, width, 4):
        at = unit * columns
        first = multiply_add(splat(hidden[unit]), load(matrix, at), first)
        second = multiply_add(splat(hidden[unit + 1]), load(matrix, at + columns), second)
        third = multiply_add(splat(hidden[unit + 2]), load(matrix, at + 2 * columns), third)
        fourth = multiply_add(splat(hidden[unit + 3]), load(matrix, at + 3 * columns), fourth)
    return (first + second) + (third + fourth)


@lean_kernel
def letter_probabilities(tables: Tables, window: int, scratch: Scratch) -> None:
    """For each slot of a short insertion, leave the four bases' probabilities in the scratch."""
    outputs, logits, width = scratch.letter_outputs, scratch.letters, len(tables.rate)
    for lane in range(0, LETTER_OUTPUTS, LANES):
        matrix = pointer(tables.letters, lane, np.float32)
        bias = load(matrix, width * LETTER_OUTPUTS)
        store(outputs, lane, _product(scratch, width, matrix, LETTER_OUTPUTS) + bias)
    store(logits, 0, splat(0))
    for slot in range(LETTER_SLOTS):
        for base in range(4):
            logits[slot, base] = outputs[8 * slot + base]
        for index in range(len(COPY_OFFSETS)):
            offset = COPY_OFFSETS[index]
            if -tables.radius <= offset <= tables.radius:
                logits[slot, base_at(window, offset)] += outputs[8 * slot + 4 + index]
    store(logits, 0, exp(load(logits, 0)))
    for slot in range(LETTER_SLOTS):
        summed = logits[slot, 0] + logits[slot, 1] + logits[slot, 2] + logits[slot, 3]
        for base in range(4):
            logits[slot, base] /= summed


@lean_kernel
def outcome_probabilities(
    tables: Tables, reading: Reading, site: int, history: int, state: int, scratch: Scratch
) -> None:
    """Leave them in the scratch, with the hidden layer."""
    window, outcomes = read_window(reading.bases, site), scratch.outcomes
    weights = exp(outcome_logits(tables, window, history, state, scratch))
    if latest_fate(history):
        store(outcomes, 0, weights / splat(total(weights)))
        return
    base, repeat = base_at(window, 0), repeat_class(reading.bases, site, window)
    odds = first_lane(exp(splat(context_logit(tables, window))))
    chance = proposal_chance(tables, history, chance_alone(tables, reading, site, repeat, odds))
    weights = proposals(weights, reading, site, base, repeat)
    store(outcomes, 0, weights * splat(chance / total(weights)))
    for outcome in range(OUTCOMES):
        outcomes[outcome] *= share(tables, reading, site, window, repeat, outcome)
    outcomes[base] = max(1.0 - total(load(outcomes, 0)), 0.0)


@kernel
def probabilities(
    tables: Tables, around: Surroundings, bases: Bytes, fates: Bytes, sites: Ints
) -> Floats32:
    """The 87 symbols' probabilities at each site, given the fates before it."""
    rows = np.zeros((len(sites), SYMBOLS), np.float32)
    scratch, reading = new_scratch(), reading_of(around, bases)
    letters, weights = scratch.letters, scratch.outcomes
    for row, site in zip(rows, sites):  # noqa: B905
        window, history = read_window(reading.bases, site), 0
        for offset in range(HISTORY):
            history = with_fate(history, fates[site - HISTORY + offset])
        state = deletion_state(reading.bases, site, deleted_before(fates, site), tables.radius)
        outcome_probabilities(tables, reading, site, history, state, scratch)
        letter_probabilities(tables, window, scratch)
        for base in range(4):
            row[base] = weights[base]
            for first in range(4):
                row[FIRST_WITH_ONE + 4 * base + first] = weights[4 + base] * letters[0, first]
                for second in range(4):
                    pair = letters[1, first] * letters[2, second]
                    row[FIRST_WITH_TWO + 16 * base + 4 * first + second] = weights[8 + base] * pair
        row[GAP], row[LONG_INSERTION] = weights[GAP_OUTCOME], weights[LONG_OUTCOME]
    return rows
