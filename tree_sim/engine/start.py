"""A lineage at the root: its stored bases, and the rates that they carry for life."""

from typing import NamedTuple

import numpy as np

from ..accelerate import copy_items, kernel
from ..arrays import Bytes, Floats, Floats32
from ..bases import encode
from ..methylation import CHOICES, chosen_classes
from ..rate_variation import RateClasses, RateVariation
from ..regional import draw_levels, even_rates
from ..streams import restart
from .lineage import PADDING, Course, Lineage, Traits, draw_rates, new_lineage

_UNKNOWN_LETTER = ord("N")
_UNHEEDED = -1


class Recipe(NamedTuple):
    """A RateVariation, as kernels take it."""

    classes: RateClasses
    variances: Floats  # empty for even rates
    indel_power: float
    methylation: int  # among the CHOICES

    @classmethod
    def of(cls, variation: RateVariation) -> "Recipe":
        choice = CHOICES.index(variation.methylation) if variation.methylation else _UNHEEDED
        variances = np.array(variation.regional or (), np.float64)
        return cls(variation.classes, variances, float(variation.indel_power), choice)

    def needs_thinning(self, reads_levels: bool) -> bool:
        return self.classes.top_rate > 1 or (len(self.variances) > 0 and not reads_levels)


@kernel
def start(
    letters: Bytes,
    core_start: int,
    core_stop: int,
    accept: Floats32,
    recipe: Recipe,
    course: Course,
    key: int,
) -> Lineage:
    """The core is within the letters. `accept` covers their padding too, or is empty."""
    stream, classes = np.empty(1, np.uint64), recipe.classes
    restart(stream, key, -1)
    bases = encode(padded(letters), stream)
    if classes.top_rate > 1 and not len(accept):
        accept = np.empty(len(bases), np.float32)
        for site in range(len(accept)):
            accept[site] = 1
    rate, methylation, rates = np.empty(len(accept), np.float32), bases[:0], even_rates()
    draw_rates(rate, classes, stream)
    if recipe.methylation != _UNHEEDED:
        methylation = chosen_classes(bases, recipe.methylation)
    if len(recipe.variances):
        draw_levels(bases, recipe.variances, recipe.indel_power, stream, rates)
    traits = Traits(accept, rate, classes, methylation, rates)
    return new_lineage(bases, PADDING + core_start, PADDING + core_stop, traits, course, key)


@kernel
def padded(letters: Bytes) -> Bytes:
    whole = np.empty(len(letters) + 2 * PADDING, np.uint8)
    for site in range(PADDING):
        whole[site] = whole[PADDING + len(letters) + site] = _UNKNOWN_LETTER
    copy_items(whole, PADDING, letters, 0, len(letters))
    return whole
