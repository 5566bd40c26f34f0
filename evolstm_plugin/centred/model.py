"""The centred network as a mutation model."""

import threading

import numpy as np

from tree_sim.arrays import Floats32, Ints
from tree_sim.bases import LEVEL_SHIFT
from tree_sim.compiled import Edges
from tree_sim.models.interface import CompiledModel
from tree_sim.regional import LEVEL_RATES

from ..archive import Arrays, fingerprint
from ..data.activity import likely_levels
from ..data.pairs import Sites
from ..learned import Card, LearnedModel
from . import outputs, sampler
from .surroundings import Surroundings
from .tables import Tables, build_tables, factors_of

# Tables are far larger than the weights, so they are kept apart from the model object. It then
# travels light to a cluster's workers, and a model that is loaded again finds them built.
_built: dict[str, Tables] = {}
_building = threading.Lock()
_MOST_KEPT = 8


class CentredModel(LearnedModel, CompiledModel):
    reads_regional_rates = True

    def __init__(self, card: Card, arrays: Arrays) -> None:
        super().__init__(card, arrays)
        self._fingerprint = fingerprint(arrays)
        factors = factors_of(arrays).methylation
        self.reads_methylation = bool((factors < 0.9).any())

    def prepared(self) -> Tables:
        with _building:
            if self._fingerprint not in _built:
                if len(_built) >= _MOST_KEPT:
                    del _built[next(iter(_built))]
                _built[self._fingerprint] = build_tables(self.arrays, self.context // 2)
            return _built[self._fingerprint]

    def evolve_edges(self, edges: Edges) -> None:
        sampler.evolve(edges, self.prepared(), self.insertions, self.makes_indels)

    def probabilities(self, sites: Sites, chosen: Ints) -> Floats32:
        classes = sites.methylation if self.reads_methylation else np.empty(0, np.uint8)
        around, bases = Surroundings.of(classes), sites.stored_bases
        if self.regional_variances:
            levels = likely_levels(sites.activity[chosen], self.arrays["regional"])
            rates = np.array([LEVEL_RATES, np.ones_like(LEVEL_RATES)])
            around, bases = around._replace(rates=rates), bases.copy()
            bases[chosen] |= levels.astype(np.uint8) << LEVEL_SHIFT
        return outputs.probabilities(self.prepared(), around, bases, sites.fates, chosen)
