"""Fit what lies beyond the centred network's window: methylation, repeats and regional rates."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from tree_sim import methylation
from tree_sim.arrays import Flags, Floats, Floats32, Ints
from tree_sim.regional import SCALES

from .. import repeats
from ..alphabet import DELETED, GAP, INSERTED, KEPT, SUBSTITUTED
from ..archive import Arrays
from ..centred.features import FIVE_MER_RADIUS, GAP_OUTCOME, LONG_OUTCOME, OUTCOMES
from ..centred.outputs import probabilities
from ..centred.surroundings import (
    CPG_TRANSITION,
    CPG_TRANSVERSION,
    KIND_OF_SUBSTITUTION,
    OTHER,
    PERIOD_OF_FIVE_MER,
    SUBSTITUTION_KINDS,
    Surroundings,
)
from ..centred.tables import build_tables, factors_of
from ..data.pairs import Sites
from ..data.store import PairStore
from ..settings import INDEL_POWERS

PRIOR_EVENTS = 20

# It seeds random streams, so another word would train other bytes.
_SEED = "nudges"
_EVALUATED_SITES = 10_000_000  # of each strand
_OUTCOME_OF_SYMBOL: Ints = np.concatenate(
    [np.repeat(np.arange(GAP_OUTCOME), np.repeat([1, 4, 16], 4)), [GAP_OUTCOME, 0, LONG_OUTCOME]]
)
_HIGHEST_SLIPPAGE = 8
_INDEL_KINDS = (np.r_[4:8], np.r_[8:GAP_OUTCOME], np.r_[LONG_OUTCOME], np.r_[GAP_OUTCOME])
# The lags at which each scale is the smallest one that is felt. Clusters end before the first.
_LAGS = ((20, 60), (100, 500), (1000, 5000))
_POWER_PRIOR_SD = 0.3


class Counts(NamedTuple):
    """[cell, outcome], at sites after a kept one."""

    observed: Floats
    expected: Floats


class Tallies(NamedTuple):
    by_five_mer: Counts
    by_methylation: Counts  # and then by 3-mer
    by_repeat: Counts  # and then by whether its factors apply


class Regional(NamedTuple):
    variances: Floats  # of the log rate, at each scale
    indel_power: float
    branch: str  # that they were fitted on


def tally(weights: Arrays, radius: int, store: PairStore) -> Tallies:
    """The training data beside what the model, as it stands, expects of them."""
    tables = build_tables(weights, radius)
    stride = store.tally("train")["sites"] // _EVALUATED_SITES + 1
    to_outcomes = np.eye(OUTCOMES, dtype=np.float32)[_OUTCOME_OF_SYMBOL]
    sizes = 4**5, 64 * methylation.CLASSES, 2 * repeats.CLASSES
    sums = [np.zeros((2, size, OUTCOMES)) for size in sizes]
    for _, sites in store.both_strands("train", _SEED):
        chosen = np.flatnonzero(sites.usable & (np.roll(sites.fates, 1) == KEPT))
        outcomes, around = (
            _OUTCOME_OF_SYMBOL[sites.symbols[chosen]],
            Surroundings.of(sites.methylation),
        )
        some = chosen[::stride].copy()
        rows = probabilities(tables, around, sites.stored_bases, sites.fates, some) @ to_outcomes
        for cells, (observed, expected) in zip(_cells(sites, chosen), sums, strict=True):
            observed += np.bincount(cells * OUTCOMES + outcomes, None, observed.size).reshape(
                -1, OUTCOMES
            )
            expected += np.array(
                [np.bincount(cells[::stride], each, len(expected)) for each in rows.T]
            ).T
    for observed, expected in sums:
        expected += 1e-12
        expected *= observed.sum(axis=1, keepdims=True) / expected.sum(axis=1, keepdims=True)
    return Tallies(*(Counts(*each) for each in sums))


def _cells(sites: Sites, chosen: Ints) -> Iterator[Ints]:
    five_mers = np.zeros_like(chosen)
    for offset in range(FIVE_MER_RADIUS, -FIVE_MER_RADIUS - 1, -1):
        five_mers = 4 * five_mers + sites.bases[chosen + offset]
    yield five_mers
    yield 64 * sites.methylation[chosen].astype(np.int64) + (five_mers >> 2 & 63)
    classes = sites.repeats[0][chosen].astype(np.int64)
    yield 2 * classes + (PERIOD_OF_FIVE_MER[five_mers] == (classes - 1) // len(repeats.LENGTHS) + 1)


def fit_methylation(weights: Arrays, counts: Counts) -> Floats32:
    """Relative to the fastest of the common classes, which the 5-mer correction then fits.

    Where DNA without a CpG deficit was hardly seen, its CpGs are taken to change as other bases do.
    """
    is_change = np.arange(4) != (np.arange(64) >> 2 & 3)[:, np.newaxis]
    of_kind = np.eye(SUBSTITUTION_KINDS)[KIND_OF_SUBSTITUTION] * is_change[..., np.newaxis]
    observed, expected = (
        np.einsum("cto,tok->ck", each.reshape(-1, 64, OUTCOMES)[..., :4], of_kind)
        for each in counts
    )
    expected /= factors_of(weights).methylation
    priors = np.ones_like(observed)
    priors[methylation.UNMETHYLATED] = _without_hotspots(counts)
    factors = (observed + PRIOR_EVENTS * priors) / (expected + PRIOR_EVENTS)
    is_common = observed.sum(axis=1) >= observed.sum() / 20
    factors /= factors[is_common].max(axis=0) if is_common.any() else 1
    factors[:, OTHER] = 1
    return np.asarray(np.minimum(factors, 1), np.float32)


def _without_hotspots(counts: Counts) -> Floats:
    by_three_mer = counts.observed.reshape(-1, 64, OUTCOMES).sum(axis=0)
    is_strong = np.isin(np.arange(64) >> 2 & 3, (1, 2))
    in_cpg = (KIND_OF_SUBSTITUTION == CPG_TRANSITION).any(axis=1)
    change = (np.arange(64) >> 2 & 3)[:, np.newaxis] ^ np.arange(4)
    factors = np.ones(SUBSTITUTION_KINDS)
    for kind, is_meant in ((CPG_TRANSITION, change == 2), (CPG_TRANSVERSION, change % 2 == 1)):
        events = (by_three_mer[:, :4] * is_meant).sum(axis=1)
        plain, hot = (
            (events[own].sum() + 1) / (by_three_mer[own].sum() + 1)
            for own in (is_strong & ~in_cpg, in_cpg)
        )
        factors[kind] = plain / hot
    return factors


def fit_slippage(weights: Arrays, counts: Counts) -> Floats32:
    """By class of repeat, so that its insertions and its deletions are as many as observed."""
    factors = weights.get("slippage", np.ones((repeats.CLASSES, OUTCOMES), np.float32)).copy()
    observed, expected = (each.reshape(-1, 2, OUTCOMES) for each in counts)
    for own, kind in product(range(1, repeats.CLASSES), _INDEL_KINDS):
        missing = (observed[own] - expected[own])[:, kind].sum()
        factors[own, kind] *= max(
            1 + missing / (expected[own, 1, kind].sum() + PRIOR_EVENTS / 2), 0
        )
    return np.clip(factors, 1 / _HIGHEST_SLIPPAGE, _HIGHEST_SLIPPAGE)


def fit_regional(store: PairStore) -> Regional:
    """On the least clustered branch, since errors of sequencing and assembly only add clusters."""
    from scipy.optimize import nnls  # slow to load

    overlaps = [[np.maximum(1 - np.arange(*lags) / s, 0).mean() for s in SCALES] for lags in _LAGS]
    lengths = {
        name: store.tally("train", branch=name)["substitutions"] for name in store.branches()
    }
    fits = []
    for branch in (name for name in lengths if 4 * lengths[name] >= max(lengths.values())):
        chunks = zip(store.chunks("train"), store.sites("train"), strict=True)
        counts = _pairs_by_lag(sites for chunk, sites in chunks if chunk.branch == branch)
        pairs, by_chance = counts[0]
        # An excess that counting noise could explain is none.
        excess = np.maximum(pairs - by_chance - 2 * np.sqrt(by_chance), 0) / (by_chance + 1)
        variances = nnls(np.array(overlaps), np.log1p(excess))[0]
        fits.append(Regional(variances, _indel_power(counts), branch))
    return min(fits, key=lambda fit: fit.variances.sum())


def _indel_power(counts: Floats) -> float:
    """The log excess of substitutions after an indel, over that after another; shrunk towards 1."""
    own, after_indels = np.log((counts[:, 0, :2] + 1) / (counts[:, 1, :2] + 1))
    weights = counts[1, 1, :2] * own
    departure = weights @ (after_indels - own) / (weights @ own + _POWER_PRIOR_SD**-2)
    return float(np.clip(1 + departure, *INDEL_POWERS))


def _pairs_by_lag(chunks: Iterator[Sites]) -> Floats:
    """Substitutions outside CpGs, [after one or after an indel, seen or by chance, range of lags].

    Chance is each chunk's own, since no variation is simulated at larger scales.
    """
    totals = np.zeros((2, 2, len(_LAGS)))
    for sites in chunks:
        three_mers = np.roll(sites.bases, 1) + 4 * sites.bases + 16 * np.roll(sites.bases, -1)
        in_cpg = (KIND_OF_SUBSTITUTION == CPG_TRANSITION).any(axis=1)[three_mers]
        counted = sites.usable & ~in_cpg & (sites.symbols != GAP)
        substituted = counted & (sites.fates == SUBSTITUTED)
        events, size = int(substituted.sum()), int(counted.sum())
        chance = events * (events - 1) / max(size * (size - 1), 1)
        totals[0] += _pairs(substituted, substituted), chance * _pairs(counted, counted)
        # Slippage has a pace of its own.
        indels = (sites.fates == INSERTED) | (sites.fates == DELETED) & (sites.deleted_before == 0)
        indels &= sites.usable & (sites.repeats[0] == 0)
        totals[1] += _pairs(indels, substituted), events / max(size, 1) * _pairs(indels, counted)
    return totals


def _pairs(first: Flags, second: Flags) -> Floats:
    passed, places = np.cumsum(second), np.flatnonzero(first)
    within = [
        passed[np.minimum(places + lag - 1, len(passed) - 1)].sum() for lag in np.ravel(_LAGS)
    ]
    return np.diff(within)[::2].astype(np.float64)
