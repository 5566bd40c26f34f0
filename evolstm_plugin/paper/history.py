"""What the smoothed table knows beyond its trie, so that it sees all that the centred network does.

That is the last seven fates, and the deletion state. Four coarser and finer views of them
each hold a factor on the probability of every fate.
"""

from collections.abc import Callable, Iterable

import numpy as np

from tree_sim.accelerate import inlined, kernel
from tree_sim.arrays import Bytes, Floats, Floats32, Ints, Ints32

from ..alphabet import KEPT
from ..centred import features
from ..centred.features import HISTORY, WIDEST_RADIUS, deleted_before, deletion_state
from ..data.pairs import Sites

_LATEST = 4 * HISTORY  # how far back the latest event is, and its fate
_RATE_CLASSES = 16
_VIEW_STARTS = np.cumsum(
    [0, features.DELETION_STATES, _LATEST * (HISTORY + 1), _LATEST * _RATE_CLASSES, 4**HISTORY]
)
_VIEWS = len(_VIEW_STARTS) - 1
_SWEEPS = 3
_PRIOR_EVENTS = 10


@inlined
def weigh_fates(
    factors: Floats32,
    shares: Floats32,
    bases: Bytes,
    fates: Bytes,
    site: int,
    radius: int,
    weights: Floats,
) -> tuple[int, int, int, int]:
    """Leave in `weights` what multiplies each of the trie's `shares`; return the factors' rows."""
    history = events = latest = 0
    for back in range(HISTORY, 0, -1):
        fate = fates[site - back]
        history, events = history << 2 | fate, events + (fate != KEPT)
        latest = 4 * (back - 1) + fate if fate != KEPT else latest
    rate_class = 0
    while history and rate_class < _RATE_CLASSES - 1 and 1 - shares[KEPT] < 0.5**rate_class:
        rate_class += 1
    rows = (
        deletion_state(bases, site, deleted_before(fates, site), min(radius, WIDEST_RADIUS)),
        _VIEW_STARTS[1] + latest * (HISTORY + 1) + events,
        _VIEW_STARTS[2] + latest * _RATE_CLASSES + rate_class,
        _VIEW_STARTS[3] + history,
    )
    total = 0.0
    for fate in range(4):
        weights[fate] = 1
        for row in rows:
            weights[fate] *= factors[row, fate]
        total += weights[fate] * shares[fate]
    for fate in range(4):
        weights[fate] /= total
    return rows


@kernel
def fate_weights(
    factors: Floats32, shares: Floats32, bases: Bytes, fates: Bytes, sites: Ints, radius: int
) -> tuple[Floats, Ints32]:
    """`weigh_fates` at many sites, each with its row of `shares`."""
    weights, rows = np.empty((len(sites), 4)), np.empty((_VIEWS, len(sites)), np.int32)
    for index, site in enumerate(sites):
        found = weigh_fates(factors, shares[index], bases, fates, site, radius, weights[index])
        for view in range(_VIEWS):
            rows[view, index] = found[view]
    return weights, rows


def no_factors() -> Floats32:
    return np.ones((_VIEW_STARTS[-1], 4), np.float32)


def fit_factors(
    chunks: Callable[[], Iterable[Sites]], shares_at: Callable[[Sites, Ints], Floats32], radius: int
) -> Floats32:
    """By iterative scaling, shrunk towards 1, reading the data once for each view and sweep."""
    factors = no_factors()
    for view in list(range(_VIEWS)) * _SWEEPS:
        observed, expected = np.zeros((2, *factors.shape))
        for sites in chunks():
            chosen = np.flatnonzero(sites.scored)
            shares = shares_at(sites, chosen)
            weights, rows = fate_weights(factors, shares, sites.bases, sites.fates, chosen, radius)
            cells = 4 * rows[view] + sites.fates[chosen]
            observed += np.bincount(cells, minlength=factors.size).reshape(factors.shape)
            for fate, column in enumerate((weights * shares).T):
                expected[:, fate] += np.bincount(rows[view], column, len(factors))
        own = slice(*_VIEW_STARTS[view : view + 2])
        factors[own] = ((observed + _PRIOR_EVENTS) / (expected / factors + _PRIOR_EVENTS))[own]
    return factors
