"""Set the centred network's arrays that gradient descent does not."""

from itertools import islice

import numpy as np

from tree_sim.arrays import Bytes, Floats, Floats32, Ints
from tree_sim.streams import new_stream

from ..alphabet import GAP, INDEL_CAP, KEPT
from ..archive import Arrays
from ..centred import features
from ..centred.candidates import with_group_bounds
from ..centred.features import FIVE_MER_RADIUS, FIVE_MERS, GAP_OUTCOME, LONG_OUTCOME, OUTCOMES
from ..centred.outputs import probabilities
from ..centred.sampler import draw_pass
from ..centred.tables import build_tables, find_bounds, offset_table
from ..data.store import PairStore
from ..evaluation.profile import Profile

# These seed random streams, so other words would train other bytes.
_FIVE_MER_SEED, _DELETION_SEED = "nudges", "stretch"
_ROUNDS = 6
_SAMPLED_CHUNKS = 64
_PASSES = 12
_PRIOR_EVENTS = 20
_EVALUATED_SITES = 10_000_000  # of each strand
_OUTCOME_OF_SYMBOL: Ints = np.concatenate(
    [np.repeat(np.arange(GAP_OUTCOME), np.repeat([1, 4, 16], 4)), [GAP_OUTCOME, 0, LONG_OUTCOME]]
)


def finish_centred(weights: Arrays, radius: int, store: PairStore) -> None:
    if radius >= FIVE_MER_RADIUS:
        weights[f"{features.FIVE_MER_LAYER}.0"] = _fit_five_mers(weights, radius, store)
    weights["bounds"] = find_bounds(weights, radius)
    weights[f"{features.DELETION_OFFSET_LAYER}.0"] = _fit_deletion_offsets(weights, radius, store)


def _fit_five_mers(weights: Arrays, radius: int, store: PairStore) -> Floats32:
    """Correct the rates in each central 5-mer.

    A narrow hidden layer spends itself on the common changes, and blurs the transversions of rare
    contexts. Each outcome is scaled by its observed count over the network's expected one, shrunk
    towards 1 where counts are small.
    """
    tables = build_tables(weights, radius)
    stride = store.tally("train")["sites"] // _EVALUATED_SITES + 1
    to_outcomes = np.eye(OUTCOMES, dtype=np.float32)[_OUTCOME_OF_SYMBOL]
    observed, predicted = np.zeros((2, FIVE_MERS * OUTCOMES))
    for _, sites in store.both_strands("train", _FIVE_MER_SEED):
        chosen = np.flatnonzero(sites.usable & (np.roll(sites.fates, 1) == KEPT))
        cells = np.zeros_like(chosen)
        for offset in range(FIVE_MER_RADIUS, -FIVE_MER_RADIUS - 1, -1):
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
    is_change = 1 - np.eye(OUTCOMES)[np.arange(FIVE_MERS) >> 2 * FIVE_MER_RADIUS & 3]
    factors = ((observed + _PRIOR_EVENTS) / (expected + _PRIOR_EVENTS)) ** is_change
    any_change = np.average(factors, axis=1, weights=predicted * is_change)
    return np.asarray(np.log(np.column_stack([factors, any_change])), np.float32)


def _fit_deletion_offsets(weights: Arrays, radius: int, store: PairStore) -> Floats32:
    """Make simulated deletions as long as the training data's.

    Real long deletions tend to end at a repeat that lies beyond the window. The network learns to
    wait for that repeat; in a simulation it is seldom there, and deletions run on. One offset for
    each length, on the odds of going on, restores the observed lengths.
    """
    wanted = _log_odds_of_going_on(Profile(store.sections("train")).deletion_lengths)
    ancestors: list[Bytes] = [
        sites.stored_bases()
        for _, sites in islice(store.both_strands("train", _DELETION_SEED), _SAMPLED_CHUNKS)
    ]
    tables, stream = build_tables(weights, radius), new_stream(_DELETION_SEED)
    bounds = with_group_bounds(weights["bounds"])
    offsets = weights[f"{features.DELETION_OFFSET_LAYER}.0"].copy()
    for _ in range(_ROUNDS):
        tables = tables._replace(deletion_offsets=offset_table(offsets))
        lengths = np.zeros(INDEL_CAP + 1, np.int64)
        for bases in ancestors * _PASSES:
            sites, symbols = draw_pass(tables, bounds, bases, stream)
            starts = np.flatnonzero(np.diff(sites[symbols == GAP], prepend=-1, append=-1) != 1)
            lengths += np.bincount(np.diff(starts), minlength=len(lengths))
        correction = wanted - _log_odds_of_going_on(lengths)
        offsets[1:, 0] += np.repeat(correction, features.WIDEST_RADIUS + 1)
    return offsets


def _log_odds_of_going_on(lengths: Ints) -> Floats:
    """After 1, 2, ... deleted bases. The last is for all longer runs: the tail is geometric."""
    going_on = lengths.sum() - np.cumsum(lengths)
    stops, continues = (
        np.append(counts[1 : features.STATE_LENGTHS], counts[features.STATE_LENGTHS :].sum())
        for counts in (lengths, going_on)
    )
    return np.asarray(np.log((continues + 1) / (stops + 1)))
