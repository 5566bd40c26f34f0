"""Rebuild the centred network as tables: each LSTM's output for every string it can read."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tree_sim.accelerate import inlined, kernel, zeroed
from tree_sim.arrays import Bytes, Floats32, Shorts
from tree_sim.methylation import CLASSES

from .. import repeats
from ..archive import Arrays
from . import features
from .features import FIVE_MER_RADIUS, FIVE_MERS, GAP_OUTCOME, HISTORY, OUTCOMES, WIDEST_RADIUS
from .simd import (
    LANES,
    Lanes,
    aligned,
    aligned_empty,
    exp,
    load,
    multiply_four,
    splat,
    store,
)
from .surroundings import SUBSTITUTION_KINDS, Factors

SIDE = WIDEST_RADIUS + 1  # the bases that one LSTM reads, the site included
BOUND_RADIUS, AFTER_RADIUS = 4, 3
GROUP, FLANK = 4, 2  # an 8-mer bounds the group of sites in its middle
LETTER_OUTPUTS = 2 * LANES
AHEAD = LANES // 2
WIDEST_HIDDEN = 512
_HUGE_PAGE = 2**21

#: One record, which kernels hand on as a single address, with its arrays' sizes compiled in. A
#: string's row is its number in base 4, with the leftmost or oldest letter lowest. A bound of n
#: stands for a chance of (n + 1) / 256, and 255 for any larger one too.
Tables = Any


def build_tables(weights: Arrays, radius: int) -> Tables:
    left, right, steps = side_tables(weights, radius, SIDE)
    heads = np.hstack([weights["decoder_projection.0"], _padded(weights["clustering.0"], LANES)])
    width, by_row = len(steps), steps[:, np.newaxis]
    bias = np.pad(_padded(weights["clustering.1"], LANES), (width, 0))
    decoded = _lstm_table(weights, "decoder", heads, bias, HISTORY, first_is_lowest=True)
    clustering = np.exp(decoded[:, width : width + 2], dtype=np.float64).astype(np.float32)
    clustering[0] = 1, 0
    # A spare row, since a load of the last one's second half reaches into it.
    ahead = np.arange(4 ** (HISTORY - 1) + 1)[:, np.newaxis] >> 2 * np.arange(AHEAD)
    letters = np.vstack([weights["letters.0"] * by_row, weights["letters.1"]])
    bounds = weights.get("bounds", _no_bounds(BOUND_RADIUS))
    # Each field but the last few fills whole cache lines.
    return _record(
        left=left,
        right=right,
        decoded=decoded[:, :width] / steps,
        # By history after a kept site: the factors on the odds of a change at this site and, if
        # all are kept, at the next seven; and then what is added to those odds.
        clustering=clustering[ahead].transpose(0, 2, 1),
        # By deletion state: its share of the hidden layer, and what is added to the logits.
        deletion=weights[f"{features.DELETION_STATE_LAYER}.0"][features.NETWORK_STATES] / steps,
        deletion_offsets=offset_table(weights),
        rate=weights["rate.0"][:, 0] * steps,
        rate_bias=_rate_bias(weights),  # by central 5-mer
        outcome=_padded(weights["outcome.0"] * by_row, LANES),
        outcome_bias=_outcome_bias(weights),  # by central 5-mer after a kept site; then by base
        letters=_padded(letters, LETTER_OUTPUTS),  # its last row is the bias
        nine_mer_bounds=bounds,
        eight_mer_bounds=_group_bounds(bounds),
        bounds_after=weights.get("bounds_after", _no_bounds(AFTER_RADIUS)),
        **factors_of(weights)._asdict(),
        radius=np.array(radius),
    )


def _record(**arrays: NDArray[Any]) -> Any:
    kinds = {name: np.float32 if x.dtype.kind == "f" else x.dtype for name, x in arrays.items()}
    fields = [(name, kinds[name], array.shape) for name, array in arrays.items()]
    kind = np.dtype((np.record, np.dtype(fields, align=True)))
    record = aligned_empty(kind.itemsize, _HUGE_PAGE).view(kind)
    for name, array in arrays.items():
        record[name] = array
    return record[0]


def _no_bounds(radius: int) -> Bytes:
    return np.full(4 ** (2 * radius + 1), 255, np.uint8)


def _group_bounds(by_nine_mer: Bytes) -> Bytes:
    """The bases of a site's 9-mer that lie outside the 8-mer may be any."""
    bounds = np.empty((4 ** (GROUP + 2 * FLANK), GROUP), np.uint8)
    for offset in range(GROUP):
        lacking = BOUND_RADIUS - FLANK - offset  # on the left; and then on the right
        left, right = max(lacking, 0), max(1 - lacking, 0)
        highest = by_nine_mer.reshape(4**right, -1, 4**left).max(axis=0).T.copy().max(axis=0)
        bounds[:, offset] = np.resize(np.repeat(highest, 4 ** max(-lacking, 0)), len(bounds))
    return bounds


def side_tables(weights: Arrays, radius: int, letters: int) -> tuple[Shorts, Shorts, Floats32]:
    """Both sides' shares of the hidden layer, and the step in which each of its units is counted.

    At 16 bits, a row of the usual width is one cache line, and waiting for rows is much of a pass.
    """
    sides = [_side_table(weights, side, radius, letters) for side in ("left", "right")]
    width = sides[0].shape[1]
    flat = [side.reshape(-1, 64 * width) for side in sides]  # NumPy is slow on short rows
    ends = [end for side in flat for end in (side.max(axis=0), -side.min(axis=0))]
    steps = (np.reshape(ends, (-1, width)).max(axis=0) + 1e-6) / np.float32(2**15 - 2)
    for side in flat:
        np.rint(np.multiply(side, np.tile(1 / steps, 64), out=side), out=side)
    return sides[0].astype(np.int16), sides[1].astype(np.int16), steps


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
    # Each has a row for the four letters after a prefix.
    outputs = zeroed(np.empty((steps + 1, 4, units), np.float32))
    memories = zeroed(np.empty((steps + 1, 4, units), np.float32))
    gates = zeroed(np.empty((steps + 1, 4, 4 * units), np.float32))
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
                zeroed(gates[depth + 1])
                multiply_four(outputs[depth + 1], units, recurrent, 4 * units, gates[depth + 1])
        zeroed(projected)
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
