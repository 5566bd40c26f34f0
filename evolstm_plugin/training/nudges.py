"""Correct the centred network's rates in each central 5-mer.

A narrow hidden layer spends itself on the common changes, and blurs the transversions of rare
contexts. Each outcome is scaled by its observed count over the network's expected one, shrunk
towards 1 where counts are small.
"""

import numpy as np

from tree_sim.arrays import Floats32, Ints

from ..alphabet import KEPT
from ..archive import Arrays
from ..centred.features import GAP_OUTCOME, LONG_OUTCOME, NUDGE_RADIUS, NUDGE_ROWS, OUTCOMES
from ..centred.forward import probabilities
from ..centred.tables import build_tables
from ..data.store import PairStore

_PRIOR_EVENTS = 20
_EVALUATED_SITES = 10_000_000  # of each strand
_OUTCOME_OF_SYMBOL: Ints = np.concatenate(
    [np.repeat(np.arange(GAP_OUTCOME), np.repeat([1, 4, 16], 4)), [GAP_OUTCOME, 0, LONG_OUTCOME]]
)


def fit_nudges(weights: Arrays, radius: int, store: PairStore) -> Floats32:
    tables = build_tables(weights, radius)
    stride = store.tally("train")["sites"] // _EVALUATED_SITES + 1
    to_outcomes = np.eye(OUTCOMES, dtype=np.float32)[_OUTCOME_OF_SYMBOL]
    observed, predicted = np.zeros((2, NUDGE_ROWS * OUTCOMES))
    for _, sites in store.both_strands("train", "nudges"):
        chosen = np.flatnonzero(sites.usable & (np.roll(sites.fates, 1) == KEPT))
        cells = np.zeros_like(chosen)
        for offset in range(NUDGE_RADIUS, -NUDGE_RADIUS - 1, -1):
            cells = 4 * cells + sites.bases[chosen + offset]
        cells *= OUTCOMES
        observed += np.bincount(
            cells + _OUTCOME_OF_SYMBOL[sites.symbols[chosen]], None, len(observed)
        )
        rows = (
            probabilities(tables, sites.bases, sites.fates, chosen[::stride].copy()) @ to_outcomes
        )
        all_cells = cells[::stride, np.newaxis] + np.arange(OUTCOMES)
        predicted += np.bincount(all_cells.ravel(), rows.ravel(), len(predicted))
    observed, predicted = observed.reshape(-1, OUTCOMES), predicted.reshape(-1, OUTCOMES) + 1e-12
    expected = (
        predicted * observed.sum(axis=1, keepdims=True) / predicted.sum(axis=1, keepdims=True)
    )
    is_change = 1 - np.eye(OUTCOMES)[np.arange(NUDGE_ROWS) >> 2 * NUDGE_RADIUS & 3]
    factors = ((observed + _PRIOR_EVENTS) / (expected + _PRIOR_EVENTS)) ** is_change
    any_change = np.average(factors, axis=1, weights=predicted * is_change)
    return np.asarray(np.log(np.column_stack([factors, any_change])), np.float32)
