"""What no context exceeds, so that the sampler may skip the network at most sites."""

import numpy as np

from tree_sim.accelerate import kernel
from tree_sim.arrays import Bytes, Floats32

from ..archive import Arrays
from ..centred.features import AFTER_SUBSTITUTION, FIVE_MER_RADIUS, FIVE_MERS
from ..centred.simd import (
    LANES,
    aligned,
    exp,
    largest,
    load,
    maximum,
    multiply_add,
    multiply_four,
    splat,
    store,
    total,
)
from ..centred.surroundings import highest_paces
from ..centred.tables import AFTER_RADIUS, BOUND_RADIUS, SIDE, build_tables

_SLACK = 1e-3  # on a logit, for float32 sums taken in another order


def find_bounds(weights: Arrays, radius: int) -> Bytes:
    """For each central 9-mer, the least n such that P(change) < (n + 1) / 256 in every context.

    That is at a regional rate of 1, and with any repeat's pace.
    """
    tables = build_tables(weights, radius)
    # The outermost bases are left out where the network does not read them.
    unread = 4 ** (SIDE - 1 - max(radius, BOUND_RADIUS + 2))
    left, right = aligned(tables.left[::unread]), tables.right[: 4**SIDE // unread]
    near, width = 4 ** (BOUND_RADIUS + 1), left.shape[1]
    right = aligned(right.reshape(-1, near, width).transpose(1, 2, 0))
    logits = _highest_logits(left.reshape(near, -1, width), right, tables.rate.copy())
    five_mers = (np.arange(len(logits)) >> 2 * (BOUND_RADIUS - FIVE_MER_RADIUS)) % FIVE_MERS
    odds = np.exp(logits + tables.rate_bias[five_mers] + _SLACK, dtype=np.float64)
    chances = odds / (1 + odds) * highest_paces(tables.paces, BOUND_RADIUS)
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


def find_bounds_after(weights: Arrays, radius: int) -> Bytes:
    """The same for each central 7-mer, just after a substitution that stands alone.

    The window's outermost bases are not tried in turn. Each unit is given its worst case instead.
    """
    tables, tried = build_tables(weights, radius), min(max(radius, AFTER_RADIUS), SIDE - 2)
    near, far, width = 4 ** (AFTER_RADIUS + 1), 4 ** (tried - AFTER_RADIUS), len(tables.rate)
    left = tables.left.reshape(near, far, -1, width) + tables.decoded[AFTER_SUBSTITUTION]
    left += tables.deletion[0]
    right = tables.right.reshape(-1, far, near, width).transpose(2, 1, 0, 3)
    ends = [aligned(np.concatenate([x.max(axis=2), x.min(axis=2)], axis=2)) for x in (left, right)]
    over_kept = tables.outcome - tables.outcome.T[:4, :, np.newaxis]
    matrices = aligned(np.hstack([np.maximum(over_kept, 0), np.minimum(over_kept, 0)]))
    biases = tables.outcome_bias[FIVE_MERS:] + tables.deletion_offsets[0]
    biases = aligned(biases - biases.diagonal()[:, np.newaxis])
    sums = _highest_sums(ends[0], ends[1], matrices, biases) * np.exp(_SLACK)
    bounds: Bytes = np.minimum(256 * (1 - 1 / sums), 255).astype(np.uint8)
    return bounds


@kernel
def _highest_sums(
    left: Floats32, right: Floats32, matrices: Floats32, biases: Floats32
) -> Floats32:
    """Of all outcomes' weights, over that of being kept. The sides are [near, far, unit]."""
    highest = np.zeros(4 ** (2 * AFTER_RADIUS + 1), np.float32)
    far, units = left.shape[1:]
    hidden = np.empty((4, units), np.float32)
    logits = np.empty((4, LANES), np.float32)
    for centre in range(len(highest)):
        near_left, near_right = centre % len(left), centre >> 2 * AFTER_RADIUS
        base = near_right & 3
        for first in range(0, far * far, 4):
            for row in range(4):
                far_left, far_right = divmod((first + row) % (far * far), far)
                at_left = (near_left * far + far_left) * units
                at_right = (near_right * far + far_right) * units
                for lane in range(0, units, LANES):
                    both = load(left, at_left + lane) + load(right, at_right + lane)
                    store(hidden, row * units + lane, maximum(both, splat(0)))
                store(logits, row * LANES, load(biases, base * LANES))
            multiply_four(hidden, units, matrices[base], LANES, logits)
            for row in range(4):
                highest[centre] = max(highest[centre], total(exp(load(logits, row * LANES))))
    return highest
