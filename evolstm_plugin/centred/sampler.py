"""Draw one pass from exactly the network's distribution, evaluating it at few sites.

As if no site followed an event, a stream of candidates is thinned down to the sites that change:
by a table of true bounds, then by the network. What follows each of them is in clusters.py.
"""

import numpy as np

from tree_sim.accelerate import inlined, kernel, lean_kernel
from tree_sim.arrays import Bytes, Floats32, Ints32
from tree_sim.compiled import Lineage, current_bases, random_stream, thins
from tree_sim.streams import Stream, uniform

from ..alphabet import DELETED, FATES, INSERTED, SUBSTITUTED
from ..long_insertions import InsertionModel
from ..passes import commit_pass
from .candidates import Bounds, draw_candidates
from .clusters import draw_clusters
from .features import GAP_OUTCOME, HISTORY, OUTCOMES, slip_state
from .forward import (
    AHEAD,
    LATEST_FATE,
    base_at,
    fetch_rows,
    new_scratch,
    outcome_probabilities,
    quiet_logit,
    read_window,
)
from .lanes import LANES, exp, load, store
from .packed import Words, bound_of, pack, window_at
from .tables import Tables


@kernel
def evolve(
    lineage: Lineage, tables: Tables, bounds: Bounds, insertions: InsertionModel, passes: float
) -> None:
    while passes > 0:
        bases = current_bases(lineage)
        sites, symbols = draw_pass(tables, bounds, bases, random_stream(lineage))
        chances = chances_alone(
            tables, bases, sites[: len(sites) * thins(lineage, passes)], symbols
        )
        commit_pass(lineage, sites, symbols, chances, insertions, passes)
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


@kernel
def chances_alone(tables: Tables, bases: Bytes, sites: Ints32, symbols: Bytes) -> Floats32:
    """As LearnedModel.chances_alone, but 0 within a deletion, which is one event anyway."""
    chances, weights = np.ones(len(sites), np.float32), np.empty(LANES, np.float32)
    hidden = new_scratch(tables).hidden
    history = deleted = previous = 0
    for index, site in enumerate(sites):
        between, fate = min(site - previous - 1, HISTORY), FATES[bases[site] & 3, symbols[index]]
        history, deleted = history >> 2 * between, deleted * (between == 0)
        if deleted and fate == DELETED:
            chances[index] = 0
        elif history:
            window, slip = read_window(bases, site), slip_state(bases, site, deleted, tables.radius)
            outcome_probabilities(tables, window, 0, 0, hidden, weights)
            alone = _fate_probability(weights, base_at(window, 0), fate)
            outcome_probabilities(tables, window, history, slip, hidden, weights)
            chances[index] = min(alone / _fate_probability(weights, base_at(window, 0), fate), 1)
        history, previous = history >> 2 | fate << LATEST_FATE, site
        deleted = deleted + 1 if fate == DELETED else 0
    return chances


@inlined
def _fate_probability(outcomes: Floats32, base: int, fate: int) -> float:
    probability = 0.0
    for outcome in range(OUTCOMES):
        own = SUBSTITUTED if outcome < 4 else DELETED if outcome == GAP_OUTCOME else INSERTED
        probability += outcomes[outcome] * (own == fate and outcome != base)
    return probability
