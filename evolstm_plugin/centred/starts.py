"""Step 2 of the sampler: thin the candidates, as if no site had a change in its history.

It takes a batch in several short loops with few branches. The processor then works on many sites
at once, where one long loop would wait for each.
"""

import numpy as np

from tree_sim.accelerate import Pointer, inlined, pointer, prefetch
from tree_sim.streams import fill_with_uniforms

from . import outputs
from .packed import base_at, central, window_at
from .scratch import Pass
from .simd import LANES, as_float32, exp, load, pick, splat, store
from .surroundings import regional_rate, repeat_class
from .tables import BOUND_RADIUS

_FETCHED_AHEAD = 48  # how many sites early their table rows are asked for
_CHANCE_OF_BOUND = np.append(np.arange(1, 256) / 256, np.inf).astype(np.float32)


@inlined
def draw_starts(pass_: Pass, count: int) -> int:
    """Keep each candidate with its chance over its bound, and draw its outcome.

    Returns how many stay. They move to the front of the scratch.
    """
    tables, reading, packed, scratch = pass_.tables, pass_.reading, pass_.packed, pass_.scratch
    sites, repeats = pointer(scratch.sites, 0, np.uint32), pointer(scratch.repeats, 0, np.uint8)
    draws, odds = pointer(scratch.draws, 0, np.float32), pointer(scratch.odds, 0, np.float32)
    weights = pointer(scratch.weights, 0, np.float32)
    fill_with_uniforms(draws, count, pass_.stream)
    # A site's own 9-mer has a tighter bound, which spares the network two candidates in five.
    for index in range(count):
        site = sites[index]
        draws[index] *= as_float32(pass_.bounds[site] + 1) * as_float32(1 / 256)
        odds[index] = tight_bound(pass_, site, window_at(packed, site))
    sifted = _keep_drawn(count, sites, draws, odds, draws)
    for index in range(min(_FETCHED_AHEAD, sifted)):
        outputs.fetch_rows(tables, window_at(packed, sites[index]))
    for index in range(sifted):
        outputs.fetch_rows(
            tables, window_at(packed, sites[min(index + _FETCHED_AHEAD, sifted - 1)])
        )
        window = window_at(packed, sites[index])
        repeats[index] = repeat_class(reading.bases, sites[index], window)
        odds[index] = outputs.context_logit(tables, window)
    for index in range(0, sifted, LANES):
        store(odds, index, exp(load(odds, index)))
    for index in range(sifted):
        odds[index] = outputs.chance_alone(
            tables, reading, sites[index], repeats[index], odds[index]
        )
    kept = _keep_drawn(sifted, sites, draws, odds, repeats)
    for index in range(kept):
        prefetch(reading.ids, sites[index])  # for its methylation
        window = window_at(packed, sites[index])
        store(weights, LANES * index, outputs.outcome_logits(tables, window, 0, 0, scratch))
    fill_with_uniforms(draws, kept, pass_.stream)
    for index in range(kept):
        store(weights, LANES * index, exp(load(weights, LANES * index)))
    for index in range(kept):
        site, own = sites[index], load(weights, LANES * index)
        own = outputs.proposals(
            own, reading, site, base_at(window_at(packed, site), 0), repeats[index]
        )
        scratch.symbols[index] = pick(own, splat(draws[index]))
    return kept


@inlined
def _keep_drawn(
    count: int, sites: Pointer, draws: Pointer, chances: Pointer, along: Pointer
) -> int:
    kept = 0
    for index in range(count):
        is_kept = draws[index] < chances[index]
        sites[kept], along[kept] = sites[index], along[index]
        kept += is_kept
    return kept


@inlined
def tight_bound(pass_: Pass, site: int, window: int) -> float:
    """On the site's chance alone; it may be over 1."""
    bound = pass_.tables.nine_mer_bounds[central(window, BOUND_RADIUS)]
    return as_float32(_CHANCE_OF_BOUND[bound] * regional_rate(pass_.reading, site))
