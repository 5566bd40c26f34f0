"""Evolve real ancestors under a model, giving pairs that are counted just as the real ones are."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor

import numpy as np

from tree_sim.models.interface import MutationModel
from tree_sim.roots import Contig
from tree_sim.simulation import Simulation
from tree_sim.streams import new_stream, stream_key
from tree_sim.tree import Tree

from ..data.pairs import ABSENT, CELL_OF_LETTER, Pair, Sites
from ..data.store import tally
from ..learned import LearnedModel

_LETTER_OF_CELL = np.frombuffer(b"ACGT-N", np.uint8)
_SEED = stream_key("evaluation")  # not one that the data may have been simulated with
_SHORTEST_SAMPLED = 4096
_ONE_STEP = 0.01  # of a classical model; too short for repeat hits to matter
_MOST_DIFFERENT = 0.5


def ancestral_contigs(pairs: Iterable[Pair]) -> list[Contig]:
    return [
        Contig(str(index), _LETTER_OF_CELL[pair.ancestor[pair.ancestor != ABSENT]])
        for index, pair in enumerate(pairs)
    ]


def simulated_sites(
    model: MutationModel,
    ancestors: list[Contig],
    amount: float,
    repeats: int = 1,
    executor: Executor | None = None,
    workers: int = 1,
) -> Iterator[Sites]:
    """The ancestors, `repeats` times over, after `amount` of the model's own unit."""
    tree = Tree(("ancestor", "descendant"), (-1, 0), (0, amount))
    simulation = Simulation(tree, ancestors, model, seed=_SEED, rows=(0, 1), raw_lengths=True)
    stream = new_stream("simulated gaps")
    for segment in simulation.run(range(repeats), executor, workers):
        yield Pair.from_rows(*CELL_OF_LETTER[segment.gapped()]).encode(stream)


def sampled_sites(
    model: MutationModel, ancestors: list[Contig], amount: float, sites: float
) -> Iterator[Sites]:
    """The same for about so many sites: a part of the ancestors, or all of them repeatedly."""
    letters = np.concatenate([contig.letters[:] for contig in ancestors])
    pieces = np.array_split(letters, -(-len(letters) // _SHORTEST_SAMPLED))
    count = math.ceil(sites * len(pieces) / len(letters))
    joint = np.frombuffer(b"N", np.uint8)
    chosen = [part for n in range(count) for part in (pieces[n * len(pieces) // count], joint)]
    return simulated_sites(model, [Contig("sample", np.concatenate(chosen))], amount)


def matching_amount(model: MutationModel, ancestors: list[Contig], differences: float) -> float:
    """How much of its unit the model needs to leave this share of the sites substituted."""
    step, guess = (1.0, model.unit_length) if isinstance(model, LearnedModel) else (_ONE_STEP,) * 2
    wanted = _with_repeat_hits(differences)
    amount = step * wanted / guess
    for substitutions in (1000, 2000, model.pilot_substitutions or 100_000):
        tried = max(amount, step)  # below that, differences are in proportion
        sites = substitutions / max(differences, guess)
        counts = sum(map(tally, sampled_sites(model, ancestors, tried, sites)), Counter[str]())
        made = _with_repeat_hits((counts["substitutions"] + 1) / (counts["sites"] + 1))
        amount = tried * min(wanted / made, 4)
    return amount


def _with_repeat_hits(differences: float) -> float:
    """Jukes and Cantor's distance, which is near enough to any model's for the search to close."""
    return -0.75 * math.log(1 - min(differences, _MOST_DIFFERENT) / 0.75)
