"""Evolve real ancestors under a model, giving pairs that are counted just as the real ones are."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor

import numpy as np

from tree_sim.models.interface import MutationModel
from tree_sim.roots import Contig
from tree_sim.simulation import Simulation
from tree_sim.streams import new_stream
from tree_sim.tree import Tree

from ..data.pairs import ABSENT, CELL_OF_LETTER, Pair, Sites

_LETTER_OF_CELL = np.frombuffer(b"ACGT-N", np.uint8)


def ancestral_contigs(pairs: Iterable[Pair]) -> list[Contig]:
    return [
        Contig(str(index), _LETTER_OF_CELL[pair.ancestor[pair.ancestor != ABSENT]])
        for index, pair in enumerate(pairs)
    ]


def simulated_sites(
    model: MutationModel,
    ancestors: list[Contig],
    length: float,
    repeats: int = 1,
    executor: Executor | None = None,
    workers: int = 1,
) -> Iterator[Sites]:
    """The ancestors, `repeats` times over, after `length` substitutions per site."""
    tree = Tree(("ancestor", "descendant"), (-1, 0), (0, length))
    simulation = Simulation(tree, ancestors, model, seed=1, rows=(0, 1))
    stream = new_stream("simulated gaps")
    for segment in simulation.run(range(repeats), executor, workers):
        yield Pair.from_rows(*CELL_OF_LETTER[segment.gapped()]).encode(stream)
