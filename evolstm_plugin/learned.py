"""What all learned models share."""

from abc import abstractmethod
from typing import Any

import numpy as np

from tree_sim.arrays import Bytes, Floats32, Ints
from tree_sim.bases import BASE_BITS, UNKNOWN
from tree_sim.compiled import Lineage, current_bases, random_stream, thins
from tree_sim.models.interface import MutationModel
from tree_sim.stopping import in_parts
from tree_sim.streams import random_bits

from .alphabet import FATES
from .archive import Arrays
from .centred.features import HISTORY
from .data.pairs import Sites
from .long_insertions import insertion_model
from .passes import commit_pass, room_for_changes

Card = dict[str, Any]

SITES_AT_ONCE = 2**12


class LearnedModel(MutationModel):
    """Its unit is the pass: one reading of the sequence, as long as the training branches."""

    pilot_substitutions = 25_000  # a standard error of 0.6%
    makes_indels = True
    never_changes = True

    def __init__(self, card: Card, arrays: Arrays) -> None:
        self.card, self.arrays = card, arrays
        self.context: int = card["settings"]["context"]
        self.memory = max(self.context, HISTORY)  # no change further back affects a site
        self.unit_length = card["unit_length"]
        variances = arrays["regional"].tolist() if "regional" in arrays else []
        self.regional_variances = tuple(variances) if any(variances) else ()
        self.indel_power = float(arrays.get("indel_power", 1))
        self.background = arrays["background"]
        self.insertions = insertion_model(
            arrays["insertion_weights"], arrays["repeat_factors"], self.background
        )

    @abstractmethod
    def probabilities(self, sites: Sites, chosen: Ints) -> Floats32:
        """The symbols' probabilities at the chosen sites, in order, given the true ones before."""

    def chances_alone(self, sites: Sites, changed: Ints) -> Floats32:
        """For each changed site, the chance that it would have met its fate without earlier ones.

        That is the fate's probability where nothing came before, over its probability here.
        """
        chances = np.ones(len(changed), np.float32)
        near = np.flatnonzero(np.diff(changed) <= self.memory) + 1
        for start in range(0, len(near), SITES_AT_ONCE):
            some = near[start : start + SITES_AT_ONCE]
            chosen = changed[some]
            alone, here = (self.probabilities(each, chosen) for each in (sites.unchanged, sites))
            same = FATES[sites.bases[chosen], : here.shape[1]] == sites.fates[chosen, np.newaxis]
            chances[some] = alone.sum(axis=1, where=same) / here.sum(axis=1, where=same)
        return np.minimum(chances, 1)

    def describe(self) -> dict[str, object]:
        """Enough to tell which model it is. The rest is in its card."""
        data, settings = self.card.get("data", {}), self.card["settings"]
        return {
            **{key: self.card[key] for key in ("sha256", "unit_length") if key in self.card},
            **{key: settings[key] for key in ("architecture", "context")},
            "data": data.get("note") or f"{len(data.get('files', ()))} file(s)",
        }


class DenseModel(LearnedModel):
    """A learned model that draws a symbol at every site."""

    @abstractmethod
    def draw_symbols(self, bases: Bytes, unknown: Bytes, draws: Floats32) -> Bytes:
        """One pass, from one uniform draw a site. Unknown sites keep their base."""

    def evolve(self, lineage: Lineage, amount: float) -> None:
        rng = np.random.default_rng(int(random_bits(random_stream(lineage))))
        for share in in_parts(amount, 1.0):
            stored = current_bases(lineage)
            bases, unknown = stored & np.uint8(BASE_BITS), stored & np.uint8(UNKNOWN)
            symbols = self.draw_symbols(bases, unknown, rng.random(len(bases), np.float32))
            changed = np.flatnonzero(symbols != bases)
            weighed = changed if share < 1 or thins(lineage) else changed[:0]
            chances = self.chances_alone(Sites(bases, symbols), weighed)
            changes = changed.astype(np.int32), symbols[changed], chances
            room = room_for_changes(len(changed))
            commit_pass(lineage, room, *changes, self.insertions, share, self.makes_indels)
