"""Draw one pass from exactly the network's distribution, evaluating it at few sites.

The specification is tests/plain_sampler.py: read it first. At every site it asks the network (A),
draws whether the site changes (B) and what it becomes (C), and remembers its fate (D). Here:

1. `draw_candidates` picks each site at a bound on its probability of changing, without the network.
2. `keep_starts` asks the network at those, and keeps the starts. Steps 1 and 2 are A and B for all
   sites at once, as if none had a change in its history.
3. `draw_clusters` does C and D at each start, and then A to D until the history is empty again.
4. It drops each cluster that starts inside an earlier one, where that history was not empty.
"""

import numpy as np

from tree_sim.accelerate import inlined, kernel
from tree_sim.arrays import Bytes, Floats32, Ints32
from tree_sim.compiled import Lineage, current_bases, random_stream, surroundings, thins
from tree_sim.regional import OF_ALL
from tree_sim.streams import Stream

from ..alphabet import DELETED, FATES, INSERTED, SUBSTITUTED
from ..long_insertions import InsertionModel
from ..passes import commit_pass
from .candidates import Bounds, draw_candidates
from .clusters import draw_clusters
from .features import GAP_OUTCOME, HISTORY, OUTCOMES, deletion_state, with_fate
from .outputs import new_scratch, outcome_probabilities
from .packed import pack
from .starts import Pass
from .surroundings import Surroundings
from .tables import Tables


@kernel
def evolve(
    lineage: Lineage, tables: Tables, bounds: Bounds, insertions: InsertionModel, passes: float
) -> None:
    while passes > 0:
        bases = current_bases(lineage)
        around = Surroundings(*surroundings(lineage))
        sites, symbols = draw_pass(tables, bounds, around, bases, random_stream(lineage))
        weighed = sites if thins(lineage, passes) else sites[:0]
        chances = chances_alone(tables, around, bases, weighed, symbols)
        commit_pass(lineage, sites, symbols, chances, insertions, passes)
        passes -= 1


@kernel
def draw_pass(
    tables: Tables, bounds: Bounds, around: Surroundings, bases: Bytes, stream: Stream
) -> tuple[Ints32, Bytes]:
    """The sites that change, in order, and their symbols. `bases` is padded with unknown ones."""
    packed = pack(bases)
    candidates, chances = draw_candidates(bounds, bases, packed, around.rates[OF_ALL], stream)
    pass_ = Pass(
        tables, bounds.by_nine_mer, chances, bases, packed, around, stream, new_scratch(tables)
    )
    return draw_clusters(pass_, candidates)


@kernel
def chances_alone(
    tables: Tables, around: Surroundings, bases: Bytes, sites: Ints32, symbols: Bytes
) -> Floats32:
    """As LearnedModel.chances_alone, but 0 within a deletion, which is one event anyway."""
    chances, scratch = np.ones(len(sites), np.float32), new_scratch(tables)
    history = deleted = previous = 0
    for index, site in enumerate(sites):
        between, fate = min(site - previous - 1, HISTORY), FATES[bases[site] & 3, symbols[index]]
        history, deleted = history >> 2 * between, deleted * (between == 0)
        if deleted and fate == DELETED:
            chances[index] = 0
        elif history:
            state, base = deletion_state(bases, site, deleted, tables.radius), bases[site] & 3
            outcome_probabilities(tables, around, bases, site, 0, 0, scratch)
            alone = _fate_probability(scratch.outcomes, base, fate)
            outcome_probabilities(tables, around, bases, site, history, state, scratch)
            chances[index] = min(alone / _fate_probability(scratch.outcomes, base, fate), 1)
        history, previous = with_fate(history, fate), site
        deleted = deleted + 1 if fate == DELETED else 0
    return chances


@inlined
def _fate_probability(outcomes: Floats32, base: int, fate: int) -> float:
    probability = 0.0
    for outcome in range(OUTCOMES):
        own = SUBSTITUTED if outcome < 4 else DELETED if outcome == GAP_OUTCOME else INSERTED
        probability += outcomes[outcome] * (own == fate and outcome != base)
    return probability
