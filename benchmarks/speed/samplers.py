"""Sites a second for one pass on one core, and the same for a loop that calls Keras once a base."""

import os
import time
from collections.abc import Callable
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", TF_CPP_MIN_LOG_LEVEL="2")

import numpy as np

from evolstm_adapters.readers.fasta import read_root
from evolstm_plugin.learned import LearnedModel
from evolstm_plugin.settings import Settings
from evolstm_plugin.shipped import paper, primates
from evolstm_plugin.training.loop import build_network
from tree_sim.simulation import Simulation
from tree_sim.tree import Tree

ROOT = read_root(Path(__file__).parents[2] / "examples/chr22.fa.gz", None).contigs


def per_second(work: Callable[[], object], sites: int) -> float:
    work()
    started = time.perf_counter()
    work()
    return sites / (time.perf_counter() - started)


def passes(model: LearnedModel, count: int, replicates: int) -> float:
    """Through the driver: drawing, applying and aligning."""
    tree = Tree(("parent", "child"), (-1, 0), (0, count))
    simulation = Simulation(tree, ROOT, model, seed=1, raw_lengths=True)
    sites = len(ROOT[0].letters) * count * replicates
    return per_second(lambda: list(simulation.run(range(replicates))), sites)


def keras_loop(model: LearnedModel, bases: int = 50) -> float:
    """`predict` once a base, as the paper's script calls it."""
    network = build_network(Settings(**model.card["settings"]), model.unit_length)
    window = np.zeros((1, model.context), np.float32)
    inputs = {"window": window, "previous": window, "length_offset": window}
    return per_second(lambda: [network.predict(inputs, verbose=0) for _ in range(bases)], bases)


if __name__ == "__main__":
    print(f"evolstm: {passes(primates(), 10, 200):,.0f} sites a second")
    batched, looped = passes(paper(), 1, 1), keras_loop(paper())
    print(f"evolstm-paper: {batched:,.0f} sites a second")
    print(f"Keras once a base: {looped:,.0f} sites a second, {batched / looped:,.0f} times slower")
