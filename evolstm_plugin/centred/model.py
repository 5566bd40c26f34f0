"""The centred network as a mutation model."""

import threading

from tree_sim.arrays import Floats32, Ints
from tree_sim.compiled import Lineage
from tree_sim.stopping import in_parts

from ..archive import Arrays, fingerprint
from ..data.pairs import Sites
from ..learned import Card, LearnedModel
from . import outputs, sampler
from .candidates import Bounds, with_group_bounds
from .tables import Tables, build_tables

# Tables are far larger than the weights, so they are kept apart from the model object. It then
# travels light to a cluster's workers, and a model that is loaded again finds them built.
_built: dict[str, tuple[Tables, Bounds]] = {}
_building = threading.Lock()
_MOST_KEPT = 8
_PASSES_A_CALL = 64


class CentredModel(LearnedModel):
    def __init__(self, card: Card, arrays: Arrays) -> None:
        super().__init__(card, arrays)
        self._fingerprint = fingerprint(arrays)

    def prepared(self) -> tuple[Tables, Bounds]:
        if found := _built.get(self._fingerprint):
            return found
        with _building:
            if self._fingerprint not in _built:
                if len(_built) >= _MOST_KEPT:
                    del _built[next(iter(_built))]
                tables = build_tables(self.arrays, self.context // 2)
                _built[self._fingerprint] = tables, with_group_bounds(self.arrays["bounds"])
            return _built[self._fingerprint]

    def evolve(self, lineage: Lineage, amount: float) -> None:
        for passes in in_parts(amount, _PASSES_A_CALL):
            sampler.evolve(lineage, *self.prepared(), self.insertions, float(passes))

    def probabilities(self, sites: Sites, chosen: Ints) -> Floats32:
        return outputs.probabilities(self.prepared()[0], sites.bases, sites.fates, chosen)
