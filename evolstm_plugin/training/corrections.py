"""Set the centred network's arrays that gradient descent does not."""

from itertools import islice

import numpy as np

from tree_sim.arrays import Bytes, Floats, Floats32, Ints
from tree_sim.models.indels import TAIL_START
from tree_sim.streams import new_stream

from ..alphabet import GAP, INDEL_CAP
from ..archive import Arrays
from ..centred import features
from ..centred.features import FIVE_MER_RADIUS, FIVE_MERS, LONG_OUTCOME, OUTCOMES, STATE_LENGTHS
from ..centred.sampler import draw_pass
from ..centred.surroundings import Surroundings
from ..centred.tables import build_tables, offset_table
from ..data.store import PairStore
from .bounds import find_bounds, find_bounds_after
from .surroundings import PRIOR_EVENTS, Counts, fit_methylation, fit_slippage, tally

_DELETION_SEED = "stretch"  # it seeds random streams, so another word would train other bytes
_ROUNDS = 8
_SAMPLED_CHUNKS = 64
_PASSES = 12
# Deletions of so many bases and on share their odds of going on.
_STEPS = np.r_[1 : STATE_LENGTHS + 1, TAIL_START - 1, TAIL_START, 26, 36, 50, 70, 85]


def finish_centred(
    weights: Arrays, radius: int, store: PairStore, deletions: Floats, long_insertions: float
) -> None:
    """deletions: how many of each length are wanted. long_insertions: a factor on their rate."""
    if radius >= FIVE_MER_RADIUS:
        five_mers = f"{features.FIVE_MER_LAYER}.0"
        weights["methylation"] = fit_methylation(
            weights, tally(weights, radius, store).by_methylation
        )
        weights[five_mers] = _fit_five_mers(tally(weights, radius, store).by_five_mer)
        counts = tally(weights, radius, store)
        weights["methylation"] = fit_methylation(weights, counts.by_methylation)
        weights["slippage"] = fit_slippage(weights, counts.by_repeat)
    weights["base_bias.0"][:, LONG_OUTCOME] += np.log(long_insertions)
    weights["bounds"] = find_bounds(weights, radius)
    weights["bounds_after"] = find_bounds_after(weights, radius)
    weights["deletion_offsets"] = _fit_deletion_offsets(weights, radius, store, deletions)


def _fit_five_mers(counts: Counts) -> Floats32:
    """Correct the rates in each central 5-mer.

    A narrow hidden layer spends itself on the common changes, and blurs the transversions of rare
    contexts. Each outcome is scaled by its observed count over the network's expected one, shrunk
    towards 1 where counts are small.
    """
    observed, expected = counts
    is_change = 1 - np.eye(OUTCOMES)[np.arange(FIVE_MERS) >> 2 * FIVE_MER_RADIUS & 3]
    factors = ((observed + PRIOR_EVENTS) / (expected + PRIOR_EVENTS)) ** is_change
    any_change = np.average(factors, axis=1, weights=(expected + 1e-12) * is_change)
    return np.asarray(np.log(np.column_stack([factors, any_change])), np.float32)


def _fit_deletion_offsets(
    weights: Arrays, radius: int, store: PairStore, wanted: Floats
) -> Floats32:
    """Make simulated deletions as long as is wanted.

    Real long deletions tend to end at a repeat that lies beyond the window. The network learns to
    wait for that repeat; in a simulation it is seldom there, and deletions run on. One offset for
    each length, on the odds of going on, restores the lengths.
    """
    ancestors: list[Bytes] = [
        sites.stored_bases
        for _, sites in islice(store.both_strands("train", _DELETION_SEED), _SAMPLED_CHUNKS)
    ]
    tables, stream = build_tables(weights, radius), new_stream(_DELETION_SEED)
    around = Surroundings.of(np.empty(0, np.uint8))
    offsets = np.zeros(INDEL_CAP, np.float32)
    for _ in range(_ROUNDS):
        tables.deletion_offsets[:] = offset_table(weights | {"deletion_offsets": offsets})
        lengths = np.zeros(INDEL_CAP + 1, np.int64)
        for bases in ancestors * _PASSES:
            sites, symbols = draw_pass(tables, around, bases, stream)
            starts = np.flatnonzero(np.diff(sites[symbols == GAP], prepend=-1, append=-1) != 1)
            lengths += np.bincount(np.diff(starts), minlength=len(lengths))
        correction = _log_odds_of_going_on(wanted) - _log_odds_of_going_on(lengths)
        offsets += np.repeat(correction, np.diff(_STEPS, append=INDEL_CAP + 1))
    return offsets


def _log_odds_of_going_on(lengths: Ints | Floats) -> Floats:
    """At each of the steps."""
    going_on = lengths.sum() - np.cumsum(lengths)
    stops, continues = (np.add.reduceat(counts, _STEPS) for counts in (lengths, going_on))
    return np.asarray(np.log((continues + 1) / (stops + 1)))
