"""Rebuild the centred network as tables: each LSTM's output for every string it can read."""

from typing import NamedTuple

import numpy as np

from tree_sim.accelerate import inlined, kernel
from tree_sim.arrays import Bytes, Floats32
from tree_sim.methylation import CLASSES

from .. import repeats
from ..archive import Arrays
from . import features
from .features import FIVE_MER_RADIUS, FIVE_MERS, GAP_OUTCOME, HISTORY, OUTCOMES, WIDEST_RADIUS
from .simd import (
    LANES,
    Lanes,
    aligned,
    exp,
    largest,
    load,
    maximum,
    multiply_add,
    multiply_four,
    splat,
    store,
)
from .surroundings import SUBSTITUTION_KINDS, Factors, highest_paces

SIDE = WIDEST_RADIUS + 1  # the bases that one LSTM reads, the site included
BOUND_RADIUS = 4
LETTER_OUTPUTS = 2 * LANES
AHEAD = LANES // 2


class Tables(NamedTuple):
    """A string's row is its number in base 4, with the leftmost or oldest letter lowest."""

    left: Floats32
    right: Floats32
    decoded: Floats32
    # By history after a kept site: the factors on the odds of a change at this site and, if all
    # are kept, at the next seven; and then what is added to those odds.
    clustering: Floats32
    deletion: Floats32  # by deletion state: its share of the hidden layer
    deletion_offsets: Floats32  # by deletion state: what is added to the outcomes' logits
    rate: Floats32
    rate_bias: Floats32  # by central 5-mer
    outcome: Floats32
    outcome_bias: Floats32  # by central 5-mer after a kept site; then by base, after a change
    letters: Floats32  # its last row is the bias
    factors: Factors
    radius: int
    # An item for each 16 hidden units. A tuple's length is compiled in, so loops over them unroll.
    unrolled: tuple[int, ...]


def build_tables(weights: Arrays, radius: int) -> Tables:
    left, right = (_side_table(weights, side, radius, SIDE) for side in ("left", "right"))
    heads = np.hstack([weights["decoder_projection.0"], _padded(weights["clustering.0"], LANES)])
    width = left.shape[1]
    bias = np.pad(_padded(weights["clustering.1"], LANES), (width, 0))
    decoded = _lstm_table(weights, "decoder", heads, bias, HISTORY, first_is_lowest=True)
    clustering = np.exp(decoded[:, width : width + 2], dtype=np.float64).astype(np.float32)
    clustering[0] = 1, 0
    # A spare row, since a load of the last one's second half reaches into it.
    ahead = np.arange(4 ** (HISTORY - 1) + 1)[:, np.newaxis] >> 2 * np.arange(AHEAD)
    return Tables(
        left=left,
        right=right,
        decoded=aligned(decoded[:, :width]),
        clustering=aligned(clustering[ahead].transpose(0, 2, 1)).reshape(-1),
        deletion=aligned(weights[f"{features.DELETION_STATE_LAYER}.0"][features.NETWORK_STATES]),
        deletion_offsets=offset_table(weights),
        rate=aligned(weights["rate.0"][:, 0]),
        rate_bias=_rate_bias(weights),
        outcome=aligned(_padded(weights["outcome.0"], LANES)),
        outcome_bias=_outcome_bias(weights),
        letters=aligned(
            _padded(np.vstack([weights["letters.0"], weights["letters.1"]]), LETTER_OUTPUTS)
        ),
        factors=factors_of(weights),
        radius=radius,
        unrolled=(0,) * (width // LANES),
    )


def _rate_bias(weights: Arrays) -> Floats32:
    return np.asarray(weights["rate.1"] + weights[f"{features.FIVE_MER_LAYER}.0"][:, OUTCOMES])


def _outcome_bias(weights: Arrays) -> Floats32:
    by_base = weights["base_bias.0"]
    corrections = weights[f"{features.FIVE_MER_LAYER}.0"][:, :OUTCOMES]
    by_five_mer = by_base[np.arange(FIVE_MERS) >> 2 * FIVE_MER_RADIUS & 3] + corrections
    unused_lanes = [(0, 0), (0, LANES - OUTCOMES)]
    return aligned(np.pad(np.vstack([by_five_mer, by_base]), unused_lanes, constant_values=-1e4))


def offset_table(weights: Arrays) -> Floats32:
    offsets = weights[f"{features.DELETION_OFFSET_LAYER}.0"][features.NETWORK_STATES]
    if "deletion_offsets" in weights:  # by the bases deleted so far, from 1
        offsets[1:, 0] += np.repeat(weights["deletion_offsets"], features.PLACEMENTS)
    return aligned(offsets * (np.arange(LANES) == GAP_OUTCOME))


def factors_of(weights: Arrays) -> Factors:
    """All are 1 in a model that was trained without them."""
    by_repeat = weights.get("slippage", np.ones((repeats.CLASSES, OUTCOMES), np.float32))
    by_class = weights.get("methylation", np.ones((CLASSES, SUBSTITUTION_KINDS), np.float32))
    paces = by_repeat.max(axis=1)
    return Factors(by_class.copy(), paces, by_repeat / paces[:, np.newaxis])


def _padded(values: Floats32, columns: int) -> Floats32:
    return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, columns - values.shape[-1])])


def _side_table(weights: Arrays, side: str, radius: int, letters: int) -> Floats32:
    """One side's share of the hidden layer, for strings of `letters` bases, read or not."""
    projection = weights[f"{side}_projection.0"]
    bias = weights.get(f"{side}_projection.1", np.zeros(projection.shape[1]))
    table = _lstm_table(weights, side, projection, bias, radius + 1, first_is_lowest=side == "left")
    unread = 4 ** (letters - radius - 1)
    if unread == 1:
        return table
    return aligned(np.repeat(table, unread, 0) if side == "left" else np.tile(table, (unread, 1)))


def _lstm_table(
    weights: Arrays,
    name: str,
    projection: Floats32,
    bias: Floats32,
    steps: int,
    first_is_lowest: bool,
) -> Floats32:
    inputs = aligned(weights[f"{name}.0"] + weights[f"{name}.2"])
    table = aligned(np.broadcast_to(bias, (4**steps, len(bias))))
    recurrent = aligned(weights[f"{name}.1"])
    _read_all_strings(inputs, recurrent, aligned(projection), steps, first_is_lowest, table)
    return table


@kernel
def _read_all_strings(
    inputs: Floats32,
    recurrent: Floats32,
    projection: Floats32,
    steps: int,
    first_is_lowest: bool,
    table: Floats32,
) -> None:
    """Add each string's projected output to its row. Strings share the work on common prefixes."""
    units = len(recurrent)
    outputs = np.zeros((steps + 1, 4, units), np.float32)  # of the four letters after a prefix
    memories = np.zeros((steps + 1, 4, units), np.float32)
    gates = np.zeros((steps + 1, 4, 4 * units), np.float32)
    projected = np.empty((4, table.shape[1]), np.float32)
    for prefix in range(4 ** (steps - 1)):
        row = 0
        for depth in range(steps):
            later = 2 * (steps - 1 - depth)
            letter = prefix >> later & 3
            if depth:
                row += letter << (2 * (depth - 1) if first_is_lowest else later + 2)
            if prefix % (1 << later):
                continue
            _lstm_step(
                inputs,
                gates[depth, letter],
                memories[depth, letter],
                outputs[depth + 1],
                memories[depth + 1],
            )
            if depth < steps - 1:
                gates[depth + 1] = 0
                multiply_four(outputs[depth + 1], units, recurrent, 4 * units, gates[depth + 1])
        projected[:] = 0
        multiply_four(outputs[steps], units, projection, table.shape[1], projected)
        for letter in range(4):
            at = (row + (letter << 2 * (steps - 1) if first_is_lowest else letter)) * table.shape[1]
            for lane in range(0, table.shape[1], LANES):
                share = load(projected, letter * table.shape[1] + lane)
                store(table, at + lane, load(table, at + lane) + share)


@inlined
def _lstm_step(
    inputs: Floats32, gates: Floats32, memory: Floats32, outputs: Floats32, memories: Floats32
) -> None:
    units = len(memory)
    for letter in range(4):
        for lane in range(0, units, LANES):
            at = 4 * units * letter + lane
            write = load(gates, lane) + load(inputs, at)
            keep = load(gates, units + lane) + load(inputs, at + units)
            update = load(gates, 2 * units + lane) + load(inputs, at + 2 * units)
            read = load(gates, 3 * units + lane) + load(inputs, at + 3 * units)
            cell = _sigmoid(keep) * load(memory, lane) + _sigmoid(write) * _tanh(update)
            store(memories, letter * units + lane, cell)
            store(outputs, letter * units + lane, _sigmoid(read) * _tanh(cell))


@inlined
def _sigmoid(x: Lanes) -> Lanes:
    return splat(1) / (splat(1) + exp(splat(0) - x))


@inlined
def _tanh(x: Lanes) -> Lanes:
    return splat(2) * _sigmoid(x + x) - splat(1)


def find_bounds(weights: Arrays, radius: int) -> Bytes:
    """For each central 9-mer, the least n such that P(change) < (n + 1) / 256 in every context.

    That is at a regional rate of 1, and with any repeat's pace.
    """
    letters = max(radius, BOUND_RADIUS + 2) + 1
    left, right = (_side_table(weights, side, radius, letters) for side in ("left", "right"))
    near, width = 4 ** (BOUND_RADIUS + 1), left.shape[1]
    right = aligned(right.reshape(-1, near, width).transpose(1, 2, 0))
    logits = _highest_logits(left.reshape(near, -1, width), right, weights["rate.0"][:, 0].copy())
    five_mers = (np.arange(len(logits)) >> 2 * (BOUND_RADIUS - FIVE_MER_RADIUS)) % FIVE_MERS
    # The slack covers float32 sums taken in another order.
    odds = np.exp(logits + _rate_bias(weights)[five_mers] + 1e-3, dtype=np.float64)
    chances = odds / (1 + odds) * highest_paces(factors_of(weights).paces, BOUND_RADIUS)
    bounds: Bytes = np.minimum(256 * chances, 255).astype(np.uint8)
    return bounds


@kernel
def _highest_logits(left: Floats32, right: Floats32, rate: Floats32) -> Floats32:
    """left[near bases and site, far bases, unit]; right[site and near bases, unit, far bases]."""
    highest = np.empty(4 ** (2 * BOUND_RADIUS + 1), np.float32)
    far, width = left.shape[1:]
    for centre in range(len(highest)):
        near_left, near_right = centre % len(left), centre >> 2 * BOUND_RADIUS
        best = splat(-np.inf)
        for far_left in range(far):
            for lane in range(0, far, LANES):
                logits = splat(0)
                for unit in range(width):
                    hidden = load(right, (near_right * width + unit) * far + lane)
                    hidden = hidden + splat(left[near_left, far_left, unit])
                    logits = multiply_add(splat(rate[unit]), maximum(hidden, splat(0)), logits)
                best = maximum(best, logits)
        highest[centre] = largest(best)
    return highest
