"""Short ways to run the core, for the tests of the core and of the learned models."""

import gzip
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

from tree_sim.models.interface import StepModel
from tree_sim.roots import Contig
from tree_sim.simulation import Simulation
from tree_sim.tree import Tree

# The paper's symbols, in order.
SPELLINGS = ["".join(word) for size in (1, 2, 3) for word in product("ACGT", repeat=size)]
SPELLINGS += ["-", "?"]


def letters(text):
    return np.frombuffer(text.encode(), np.uint8).copy()


def uniform_dna(length, seed=0):
    return letters("ACGT")[np.random.default_rng(seed).integers(4, size=length)]


@cache
def real_dna():
    (path,) = (Path(__file__).parents[1] / "examples").glob("*.fa.gz")
    lines = gzip.decompress(path.read_bytes()).decode().splitlines()
    return letters("".join(line for line in lines if not line.startswith(">")))


def branch(model, root, constraints, length, replicates=1, **options):
    return one_branch(model, root, length, replicates, constraints, **options)


class Scripted(StepModel):
    """Each step's events come from a function of the step's number and the sequence."""

    longest_step = 1

    def __init__(self, script):
        self.script, self.steps = script, []

    def propose(self, sequence, step, rng):
        self.steps.append(self.script(len(self.steps), sequence, rng))
        return self.steps[-1]


def one_branch(model, root, length, replicates=1, constraints=None, **options):
    """The segments of a parent (row 0) and its child (row 1)."""
    tree = Tree(("parent", "child"), (-1, 0), (0, length))
    root = root if isinstance(root, int) else [Contig("c", root, constraints)]
    options = {"seed": 1, "rows": (0, 1), **options}
    return list(Simulation(tree, root, model, **options).run(range(replicates)))


def event_lengths(segments, kind):
    logs = [segment.log().events for segment in segments]
    return np.concatenate([events.length[events.kind == kind] for events in logs])
