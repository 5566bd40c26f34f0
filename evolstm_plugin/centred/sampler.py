"""Draw one pass from exactly the network's distribution, evaluating it at few sites.

As if no site followed an event, a stream of candidates is thinned down to the sites that change:
by a table of true bounds, then by the network. What follows each of them is in clusters.py.
"""

import numpy as np

from tree_sim.accelerate import kernel, lean_kernel
from tree_sim.arrays import Bytes, Floats32, Ints32
from tree_sim.engine.lineage import Lineage
from tree_sim.streams import Stream, uniform

from ..long_insertions import InsertionModel
from ..passes import commit_pass
from .candidates import Bounds, draw_candidates
from .clusters import draw_clusters
from .forward import AHEAD, fetch_rows, quiet_logit
from .lanes import LANES, exp, load, store
from .packed import Words, bound_of, pack, window_at
from .tables import Tables


@kernel
def evolve(
    lineage: Lineage, tables: Tables, bounds: Bounds, insertions: InsertionModel, passes: float
) -> None:
    while passes > 0:
        sites, symbols = draw_pass(tables, bounds, lineage.bases[: lineage.size], lineage.stream)
        commit_pass(lineage, sites, symbols, insertions, passes)
        passes -= 1


@kernel
def draw_pass(tables: Tables, bounds: Bounds, bases: Bytes, stream: Stream) -> tuple[Ints32, Bytes]:
    """The sites that change, in order, and their symbols. `bases` is padded with unknown ones."""
    words = pack(bases)
    candidates = draw_candidates(bounds, words, stream)
    odds = np.zeros(len(candidates) + LANES, np.float32)
    starts = candidates[: _thin(tables, bounds, words, candidates, odds, stream)]
    return draw_clusters(tables, bounds.sites, bases, words, starts, stream)


@lean_kernel
def _thin(
    tables: Tables, bounds: Bounds, words: Words, candidates: Ints32, odds: Floats32, stream: Stream
) -> int:
    """Keep each candidate with its quiet probability of changing, over its chance of being one."""
    count = len(candidates)
    for index in range(count):
        fetch_rows(tables, window_at(words, candidates[min(index + AHEAD, count - 1)]))
        odds[index] = quiet_logit(tables, window_at(words, candidates[index]))
    for index in range(0, count, LANES):
        store(odds, index, exp(load(odds, index)))
    kept = 0
    for index in range(count):
        site = candidates[kept] = candidates[index]
        chance = (bound_of(bounds.sites, window_at(words, site)) + 1) / 256
        kept += uniform(stream) * chance * (1 + odds[index]) < odds[index]
    return kept
