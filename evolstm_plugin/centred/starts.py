"""Step 2 of the sampler: thin the candidates, as if no site had a change in its history."""

from typing import NamedTuple

import numpy as np

from tree_sim.accelerate import inlined
from tree_sim.arrays import Bytes, Floats32
from tree_sim.streams import Stream, fill_with_uniforms

from . import outputs
from .candidates import Places
from .features import WIDEST_RADIUS
from .packed import Packed, window_at
from .simd import LANES, as_float32, exp, load, store
from .surroundings import Surroundings, regional_rate, repeat_class
from .tables import BOUND_RADIUS, Tables

_FETCHED_AHEAD = 48  # how many sites early their table rows are asked for
_NINE_MERS = 4 ** (2 * BOUND_RADIUS + 1)
_CHANCE_OF_BOUND = np.append(np.arange(1, 256) / 256, np.inf).astype(np.float32)


class Pass(NamedTuple):
    """What every step of one pass works with."""

    tables: Tables
    nine_mer_bounds: Bytes
    bounds: Bytes  # by site, on its chance alone
    bases: Bytes
    packed: Packed  # the same bases
    around: Surroundings
    stream: Stream
    scratch: outputs.Scratch


@inlined
def keep_starts(
    pass_: Pass, sites: Places, chances: Floats32, repeats: Bytes, draws: Floats32
) -> int:
    """Keep each candidate with its chance over its bound. Returns how many stay.

    They move to the front, and so do their classes of repeat.
    """
    fill_with_uniforms(draws, len(sites), pass_.stream)
    # A site's own 9-mer has a tighter bound, which spares the network two candidates in five.
    for index in range(len(sites)):
        window = window_at(pass_.packed, sites[index])
        bound = pass_.nine_mer_bounds[window >> 2 * (WIDEST_RADIUS - BOUND_RADIUS) & _NINE_MERS - 1]
        rate = regional_rate(pass_.around, pass_.bases, sites[index])
        chances[index] = _CHANCE_OF_BOUND[bound] * rate
        draws[index] *= bound_at(pass_, sites[index])
    sites = sites[: _keep_drawn(sites, chances, draws, draws)]
    weigh(pass_, sites, chances, repeats)
    return _keep_drawn(sites, chances, draws, repeats)


@inlined
def _keep_drawn(sites: Places, chances: Floats32, draws: Floats32, along: Bytes | Floats32) -> int:
    kept = np.uint64(0)
    for index in range(len(sites)):
        is_kept = draws[index] < chances[index]
        sites[kept], along[kept] = sites[index], along[index]
        kept += np.uint64(is_kept)
    return int(np.int64(kept))


@inlined
def bound_at(pass_: Pass, site: int) -> float:
    return as_float32(pass_.bounds[site] + 1) * as_float32(1 / 256)


@inlined
def weigh(pass_: Pass, sites: Places, chances: Floats32, repeats: Bytes) -> None:
    """Find each site's chance alone, and its class of repeat."""
    tables, packed, bases, last = pass_.tables, pass_.packed, pass_.bases, len(sites) - 1
    for index in range(min(_FETCHED_AHEAD, len(sites))):
        outputs.fetch_rows(tables, window_at(packed, sites[index]))
    for index in range(len(sites)):
        later = sites[np.uint64(min(index + _FETCHED_AHEAD, last))]
        outputs.fetch_rows(tables, window_at(packed, later))
        chances[index] = outputs.context_logit(tables, window_at(packed, sites[index]))
    for index in range(0, len(sites), LANES):
        store(chances, index, exp(load(chances, index)))
    for index in range(len(sites)):
        repeats[index] = repeat_class(bases, sites[index], window_at(packed, sites[index]))
    for index in range(len(sites)):
        rate = regional_rate(pass_.around, bases, sites[index])
        pace = rate * tables.factors.paces[repeats[index]]
        chances[index] = outputs.chance_alone(chances[index], pace)
