"""The centred network as a mutation model."""

import threading
from functools import cached_property
from typing import Any

from tree_sim.arrays import Floats32, Ints
from tree_sim.engine.lineage import Lineage

from ..data.pairs import Sites
from ..learned import LearnedModel
from . import forward, sampler
from .candidates import Bounds, with_group_bounds
from .tables import Tables, build_tables

_building = threading.Lock()


class CentredModel(LearnedModel):
    _tables: Tables | None = None

    @property
    def tables(self) -> Tables:
        """Built on first use, once for all threads."""
        if self._tables is None:
            with _building:
                self._tables = self._tables or build_tables(self.arrays, self.context // 2)
        return self._tables

    @cached_property
    def bounds(self) -> Bounds:
        return with_group_bounds(self.arrays["bounds"])

    def __getstate__(self) -> dict[str, Any]:
        """A cluster's workers rebuild the tables, which are far larger than the weights."""
        return {**self.__dict__, "_tables": None}

    def evolve(self, lineage: Lineage, amount: float) -> None:
        sampler.evolve(lineage, self.tables, self.bounds, self.insertions, amount)

    def probabilities(self, sites: Sites, chosen: Ints) -> Floats32:
        return forward.probabilities(self.tables, sites.bases, sites.fates, chosen)
