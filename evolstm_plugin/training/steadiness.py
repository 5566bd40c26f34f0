"""Keep CpG islands and dinucleotide repeats over long branches, as real genomes do.

At the rates that short branches show, both drain away: selection and biased gene conversion act
too slowly to be seen there, and slippage in a repeat is too fast to be counted. The constants
were fitted on ENCODE's region ENm001.
"""

import re
from collections.abc import Callable, Iterable

import numpy as np

from tree_sim.arrays import Bytes, Floats32
from tree_sim.methylation import FIRST_ISLAND, UNMETHYLATED
from tree_sim.roots import Contig
from tree_sim.simulation import Simulation
from tree_sim.tree import Tree

from .. import repeats
from ..archive import Arrays
from ..centred.features import GAP_OUTCOME
from ..centred.surroundings import CPG_TRANSITION, CPG_TRANSVERSION, TO_WEAK
from ..learned import LearnedModel
from .bounds import find_bounds

_ISLAND_SHELTER = 0.2
# At full strength. The first are by class of dinucleotide repeat; the last spares the shortest.
_EXPANSIONS = np.array([10, 4, 2, 1.7, 1.5])
_CONTRACTIONS, _INTERRUPTIONS = 0.85, 0.02
_DEPTH = 0.5
_FEWEST_REPEATS = 50
_MOST_SITE_PASSES = 5e8
_HALVINGS = 5
_REPEAT = re.compile(rb"([ACGT])(?!\1)([ACGT])(?:\1\2){5,}")


def with_sheltered_islands(factors: Floats32) -> Floats32:
    """Where islands are unmethylated, they lose their other C and G more slowly too."""
    factors = factors.copy()
    if factors[UNMETHYLATED - 1, CPG_TRANSITION] < 0.5:
        factors[FIRST_ISLAND:UNMETHYLATED, [CPG_TRANSVERSION, TO_WEAK]] *= _ISLAND_SHELTER
    return factors


def steady_repeats(
    arrays: Arrays,
    make: Callable[[Arrays], LearnedModel],
    ancestors: list[Contig],
    per_megabase: float | None,
) -> float:
    """Favour them, in place, just enough to keep so many; by default the ancestors' own.

    Returns the strength that it took, from 0 to 1.
    """
    model = make(arrays)
    passes, sizes = _DEPTH / model.unit_length, np.cumsum([len(c.letters) for c in ancestors])
    roots = ancestors[: 1 + int(sizes.searchsorted(_MOST_SITE_PASSES / passes))]
    own = (contig.letters[:] for contig in roots)
    wanted = _per_megabase(own) if per_megabase is None else per_megabase
    if wanted * sizes[len(roots) - 1] / 1e6 < _FEWEST_REPEATS:
        return 0.0

    def favoured(strength: float) -> Arrays:
        changed = arrays | {"slippage": _favoured(arrays["slippage"], strength)}
        return changed | {"bounds": find_bounds(changed, model.context // 2)}

    def is_enough(strength: float) -> bool:
        tree = Tree(("root", "tip"), (-1, 0), (0, passes))
        segments = Simulation(tree, roots, make(favoured(strength)), 1, raw_lengths=True).run()
        return _per_megabase(segment.sequence(0) for segment in segments) >= wanted

    low, high = 0.0, 0.0 if is_enough(0) else 1.0
    for _ in range(_HALVINGS if high else 0):
        middle = (low + high) / 2
        low, high = (low, middle) if is_enough(middle) else (middle, high)
    arrays.update(favoured(high))
    return high


def _favoured(slippage: Floats32, strength: float) -> Floats32:
    factors, shortest = slippage.copy(), 1 + len(repeats.LENGTHS)
    factors[shortest:, 8:GAP_OUTCOME] *= _EXPANSIONS[:, np.newaxis] ** strength
    factors[shortest:, GAP_OUTCOME] *= _CONTRACTIONS**strength
    factors[shortest + 1 :, :4] *= _INTERRUPTIONS**strength
    return factors


def _per_megabase(sequences: Iterable[Bytes]) -> float:
    text = b"N".join(letters.tobytes() for letters in sequences)
    return 1e6 * len(_REPEAT.findall(text)) / max(len(text) - text.count(b"N"), 1)
