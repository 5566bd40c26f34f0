"""How many passes make a branch, for the root at hand.

A pass is not a fixed number of substitutions: CpGs run down, and uniform DNA has too many. A
pilot on a sample of the root measures the curve, in stages of 1, 2, 4, ... passes.
"""

import math

import numpy as np

from tree_sim.arrays import Bytes, Floats
from tree_sim.bases import encode
from tree_sim.engine.lineage import (
    ACCEPTED,
    NEUTRAL,
    PADDING,
    SUBSTITUTION,
    current_bases,
    history,
    new_lineage,
)
from tree_sim.engine.walk import padded
from tree_sim.errors import InputError
from tree_sim.models.interface import MutationModel
from tree_sim.streams import new_stream

_PIECE = 2**16
_LAST_DEPTH = 1.0  # by here the rate has settled


def passes_at_depths(
    model: MutationModel, sites_per_stage: float, sample: Bytes, depths: Floats, seed: int
) -> Floats:
    """A stage reads about `sites_per_stage` sites, and never fewer than a tenth of that a pass."""

    def pieces_for(passes: int) -> int:
        return min(math.ceil(sites_per_stage / min(passes, 10) / _PIECE), 256)

    lineages = []
    for index, letters in enumerate(np.resize(sample, (pieces_for(1), _PIECE))):
        stream = new_stream("pilot", seed, index)
        bases = encode(padded(letters), stream)
        lineages.append(new_lineage(bases, PADDING, PADDING + _PIECE, NEUTRAL, 1, False, stream))

    def totals() -> tuple[int, int]:
        made = sum(history(lineage)[0][0, SUBSTITUTION, ACCEPTED] for lineage in lineages)
        return made, sum(len(current_bases(lineage)) - 2 * PADDING for lineage in lineages)

    passes, reached = [0], [0.0]
    while reached[-1] <= min(depths.max(), _LAST_DEPTH):
        stage = passes[-1] + 1
        del lineages[pieces_for(stage) :]
        made_before, sites_before = totals()
        for lineage in lineages:
            model.evolve(lineage, float(stage))
        made, sites = totals()
        if made - made_before < 100 or not 0.1 < sites / sites_before < 10:
            raise InputError(
                f"the model cannot reach {depths.max():g} substitutions per site on this root"
            )
        passes.append(passes[-1] + stage)
        reached.append(reached[-1] + 2 * (made - made_before) / (sites + sites_before))
    last_slope = (passes[-1] - passes[-2]) / (reached[-1] - reached[-2])
    beyond = np.maximum(depths - reached[-1], 0) * last_slope
    return np.asarray(np.interp(depths, reached, passes) + beyond)
