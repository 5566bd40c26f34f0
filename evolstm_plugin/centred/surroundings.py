"""What lies beyond the network's window, and how it changes a site's rates.

After a kept site, a change is proposed at the network's rate times the site's `pace`, and then
happens with its outcome's `share`. So methylation can only slow a change, and a repeat or a
region can also speed it up.
"""

from typing import Any, NamedTuple

import numpy as np

from tree_sim.accelerate import Pointer, inlined, pointer
from tree_sim.arrays import Bytes, Floats, Floats32, Ints32
from tree_sim.bases import LEVEL_SHIFT, A, C, G, T
from tree_sim.methylation import FIRST_ISLAND, UNMETHYLATED
from tree_sim.regional import EVEN_RATES, LEVEL_RATES, OF_ALL, OF_INDELS

from .. import repeats
from .features import FIVE_MER_RADIUS, FIVE_MERS
from .packed import central
from .simd import LANES, Lanes, as_float32, load, multiply_add, splat

# Methylation has a factor for each of these kinds of substitution. Weak bases are A and T.
OTHER, CPG_TRANSITION, CPG_TRANSVERSION, TO_WEAK, TO_STRONG, SUBSTITUTION_KINDS = range(6)
_FIRST_PATCHY, _PATCH = FIRST_ISLAND - 1, 32
_LEVELS = len(LEVEL_RATES)
_IS_INDEL = (np.arange(LANES) >= 4).astype(np.float32)


def _substitution_kind(left: int, base: int, right: int, new: int) -> int:
    if base != new and (C, G) in ((left, base), (base, right)):
        return CPG_TRANSITION if base ^ new == 2 else CPG_TRANSVERSION
    was_weak, is_weak = base in (A, T), new in (A, T)
    return OTHER if was_weak == is_weak else TO_WEAK if is_weak else TO_STRONG


#: By central 3-mer, with the leftmost base lowest, and new base.
KIND_OF_SUBSTITUTION = np.array(
    [[_substitution_kind(n & 3, n >> 2 & 3, n >> 4, new) for new in range(4)] for n in range(64)],
    np.uint8,
)
_FIVE_MERS = np.arange(FIVE_MERS)
#: 1 or 2 if a 5-mer repeats with that period, else 0.
PERIOD_OF_FIVE_MER = np.select(
    [_FIVE_MERS >> 2 * period == _FIVE_MERS % 4 ** (5 - period) for period in repeats.PERIODS],
    repeats.PERIODS,
).astype(np.uint8)


class Surroundings(NamedTuple):
    methylation: Bytes  # the class of each id; empty if no model heeds it
    ids: Ints32  # of each site; if empty, sites count from 0 and methylation is at its mean
    rates: Floats  # the table of regional rates

    @classmethod
    def of(cls, methylation: Bytes) -> "Surroundings":
        return cls(methylation, np.empty(0, np.int32), EVEN_RATES)


class Reading(NamedTuple):
    """A sequence in its surroundings, as kernels hand it on."""

    bases: Pointer
    methylation: Pointer
    ids: Pointer
    rates: Pointer
    is_methylated: bool
    has_ids: bool


@inlined
def reading_of(around: Surroundings, bases: Bytes) -> Reading:
    return Reading(
        pointer(bases, 0, np.uint8),
        pointer(around.methylation, 0, np.uint8),
        pointer(around.ids, 0, np.int32),
        pointer(around.rates, 0, np.float64),
        len(around.methylation) > 0,
        len(around.ids) > 0,
    )


class Factors(NamedTuple):
    methylation: Floats32  # [class, kind of substitution], at most 1
    paces: Floats32  # by class of repeat: its highest factor, and at least 1
    shares: Floats32  # [class of repeat, outcome]: the factor over the pace


@inlined
def repeat_class(bases: Pointer, site: int, window: int) -> int:
    """0 within two bases of a repeat's end, so that a site's bound can tell that it may be one."""
    period = PERIOD_OF_FIVE_MER[central(window, FIVE_MER_RADIUS)]
    if not period:
        return 0
    start, stop = repeats.repeat_around(bases, site, period, repeats.LENGTHS[-1])
    return repeats.class_of(period, stop - start)


@inlined
def regional_rate(reading: Reading, site: int) -> float:
    return as_float32(reading.rates[OF_ALL * _LEVELS + (reading.bases[site] >> LEVEL_SHIFT)])


@inlined
def favouring_indels(weights: Lanes, reading: Reading, site: int, repeat: int) -> Lanes:
    """The outcomes of a proposal: in a fast region more are indels, and in a slow one fewer.

    Not so in a repeat, where most are indels anyway, and the rest would be swayed the other way.
    """
    factor = reading.rates[OF_INDELS * _LEVELS + (reading.bases[site] >> LEVEL_SHIFT)]
    return weights * multiply_add(splat((factor - 1) * (repeat == 0)), load(_IS_INDEL, 0), splat(1))


@inlined
def share(
    factors: Any, reading: Reading, site: int, window: int, repeat: int, outcome: int
) -> float:
    """`factors` has the fields of Factors."""
    kept = float(factors.shares[repeat, outcome])
    if outcome < 4 and reading.is_methylated:
        base_id = reading.ids[site] if reading.has_ids else site
        own, kind = reading.methylation[base_id], KIND_OF_SUBSTITUTION[central(window, 1), outcome]
        factor = factors.methylation[own, kind]
        if own >= _FIRST_PATCHY and kind == CPG_TRANSITION and reading.has_ids:
            factor = _in_patch(factor, factors.methylation[UNMETHYLATED, kind], base_id)
        kept *= factor
    return kept


@inlined
def _in_patch(mean: float, lowest: float, base_id: int) -> float:
    """Near islands, DNA is methylated or it is not. At the mean rate, every shore would erode."""
    draw = base_id // _PATCH * 0.6180339887498949 % 1
    return mean if mean <= lowest else 1.0 if draw * (1 - lowest) < mean - lowest else lowest


def highest_paces(paces: Floats32, radius: int) -> Floats:
    """For each string of bases within `radius` of a site, in any longer context."""
    strings, size = np.arange(4 ** (2 * radius + 1)), 2 * radius + 1
    bases = strings >> 2 * np.arange(size)[:, np.newaxis] & 3
    periods = PERIOD_OF_FIVE_MER[strings >> 2 * (radius - FIVE_MER_RADIUS) & FIVE_MERS - 1]
    highest = np.ones(len(strings))
    for period, own in zip(repeats.PERIODS, paces[1:].reshape(2, -1), strict=True):
        goes_on = bases[period:] == bases[:-period]
        # One that reaches neither end of the string is too short for a class.
        may_be_long = goes_on[:radius].all(axis=0) | goes_on[-radius:].all(axis=0)
        highest[(periods == period) & may_be_long] = own.max()
    return highest
