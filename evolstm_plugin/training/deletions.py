"""Make the centred network's simulated deletions as long as the training data's.

Real long deletions tend to end at a repeat that lies beyond the window. The network learns to
wait for that repeat; in a simulation it is seldom there, and deletions run on. One offset for
each length, on the odds of going on, restores the observed lengths.
"""

from itertools import islice

import numpy as np

from tree_sim.arrays import Bytes, Floats, Floats32, Ints
from tree_sim.streams import new_stream

from ..alphabet import GAP, LONGEST_INDEL
from ..archive import Arrays
from ..centred.candidates import with_group_bounds
from ..centred.features import SLIP_LENGTHS, WIDEST_RADIUS
from ..centred.sampler import draw_pass
from ..centred.tables import build_tables, stretch_table
from ..data.store import PairStore
from ..evaluation.profile import Profile

_ROUNDS = 6
_SAMPLED_CHUNKS = 64
_PASSES = 12


def fit_stretch(weights: Arrays, radius: int, store: PairStore) -> Floats32:
    wanted = _log_odds_of_going_on(Profile(store.stretches("train")).deletion_lengths)
    ancestors: list[Bytes] = [
        sites.stored_bases()
        for _, sites in islice(store.both_strands("train", "stretch"), _SAMPLED_CHUNKS)
    ]
    tables, stream = build_tables(weights, radius), new_stream("stretch")
    bounds = with_group_bounds(weights["bounds"])
    stretch = weights["stretch.0"].copy()
    for _ in range(_ROUNDS):
        tables = tables._replace(stretch=stretch_table(stretch))
        lengths = np.zeros(LONGEST_INDEL + 1, np.int64)
        for bases in ancestors * _PASSES:
            sites, symbols = draw_pass(tables, bounds, bases, stream)
            starts = np.flatnonzero(np.diff(sites[symbols == GAP], prepend=-1, append=-1) != 1)
            lengths += np.bincount(np.diff(starts), minlength=len(lengths))
        correction = wanted - _log_odds_of_going_on(lengths)
        stretch[1:, 0] += np.repeat(correction, WIDEST_RADIUS + 1)
    return stretch


def _log_odds_of_going_on(lengths: Ints) -> Floats:
    """After 1, 2, ... deleted bases. The last is for all longer runs: the tail is geometric."""
    going_on = lengths.sum() - np.cumsum(lengths)
    stops, continues = (
        np.append(counts[1:SLIP_LENGTHS], counts[SLIP_LENGTHS:].sum())
        for counts in (lengths, going_on)
    )
    return np.asarray(np.log((continues + 1) / (stops + 1)))
