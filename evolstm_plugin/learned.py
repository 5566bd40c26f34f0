"""What all learned models share."""

from abc import abstractmethod
from typing import Any

import numpy as np

from tree_sim.arrays import Bytes, Floats, Floats32, Ints, Ints32
from tree_sim.bases import BASE_BITS, UNKNOWN
from tree_sim.engine.lineage import Lineage, current_bases, random_stream
from tree_sim.models.interface import MutationModel
from tree_sim.streams import random_bits

from .alphabet import PAPER_SYMBOLS
from .archive import Arrays
from .calibration import passes_at_depths
from .data.pairs import Sites
from .long_insertions import insertion_model
from .passes import commit_pass

Card = dict[str, Any]

_SCORED_AT_ONCE = 2**12


class LearnedModel(MutationModel):
    """Its unit is the pass: one reading of the sequence, as long as the training branches."""

    #: Counted in each stage of calibration; this many give a standard error of 0.7%.
    pilot_substitutions = 20_000

    def __init__(self, card: Card, arrays: Arrays) -> None:
        self.card, self.arrays = card, arrays
        self.context: int = card["settings"]["context"]
        self.unit_length: float = card["unit_length"]
        self.background = arrays["background"]
        self.insertions = insertion_model(
            arrays["insertion_weights"], arrays["repeat_factors"], self.background
        )

    @abstractmethod
    def probabilities(self, sites: Sites, chosen: Ints) -> Floats32:
        """The symbols' probabilities at the chosen sites, in order, given the true ones before."""

    def log_likelihoods(self, sites: Sites) -> Floats:
        """Of each scored site's symbol, among the paper's 86."""
        scored = np.flatnonzero(sites.scored)
        likelihoods = np.empty(len(scored))
        for start in range(0, len(scored), _SCORED_AT_ONCE):
            chosen = scored[start : start + _SCORED_AT_ONCE]
            rows = self.probabilities(sites, chosen)[:, :PAPER_SYMBOLS]
            observed = rows[np.arange(len(rows)), sites.symbols[chosen]]
            likelihoods[start : start + len(rows)] = observed / rows.sum(axis=1, dtype=np.float64)
        return np.log(np.maximum(likelihoods, 1e-30))

    def calibrate(self, root_sample: Bytes, depths: Floats, seed: int) -> Floats:
        return passes_at_depths(
            self, self.pilot_substitutions / self.unit_length, root_sample, depths, seed
        )

    def describe(self) -> dict[str, object]:
        return self.card


class DenseModel(LearnedModel):
    """A learned model that draws a symbol at every site."""

    @abstractmethod
    def draw_symbols(self, bases: Bytes, unknown: Bytes, draws: Floats32) -> Bytes:
        """One pass, from one uniform draw a site. Unknown sites keep their base."""

    def evolve(self, lineage: Lineage, amount: float) -> None:
        rng = np.random.default_rng(int(random_bits(random_stream(lineage))))
        while amount > 0:
            stored = current_bases(lineage)
            bases, unknown = stored & np.uint8(BASE_BITS), stored & np.uint8(UNKNOWN)
            symbols = self.draw_symbols(bases, unknown, rng.random(len(bases), np.float32))
            changed: Ints32 = np.flatnonzero(symbols != bases).astype(np.int32)
            commit_pass(lineage, changed, symbols[changed], self.insertions, amount)
            amount -= 1
