"""Realised branch lengths, over those asked for. Sites are the mean of parent's and child's."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from tree_sim.arrays import Bytes
from tree_sim.constraints import ConservedRegion, Constraints
from tree_sim.models.interface import MutationModel
from tree_sim.models.registry import load_model
from tree_sim.rate_variation import RateVariation
from tree_sim.roots import Contig, DrawnLetters
from tree_sim.simulation import Simulation
from tree_sim.tree import Tree

ROOT_BASES = 400_000
REPLICATES = 8  # each draws the regional rates anew


def _real(roots: list[Contig]) -> Bytes:
    letters = np.concatenate([contig.letters[:] for contig in roots])
    return letters[letters != ord("N")][:ROOT_BASES]


def _uniform() -> Bytes:
    return DrawnLetters(ROOT_BASES, MutationModel.background, key=1)[:]


def _realised(
    root: Contig,
    stem: tuple[str, float],
    branches: Iterable[tuple[str, float]],
    frozen: int = 0,
    **options: object,
) -> list[float]:
    """For each model and length, below one stem, on enough sister branches to count it well."""
    models = {name: load_model(name) for name in {stem[0], *(name for name, _ in branches)}}
    lengths, clades, groups = [0, stem[1]], {}, []
    for name, length in branches:
        wanted = 40_000 if name == "evolstm-paper" else 400_000
        count = math.ceil(wanted / length / (len(root.letters) - frozen) / REPLICATES)
        groups.append(slice(len(lengths), len(lengths) + count))
        clades |= dict.fromkeys(range(len(lengths), len(lengths) + count), models[name])
        lengths += [length] * count
    parents = (-1, 0, *[1] * (len(lengths) - 2))
    tree = Tree(tuple(map(str, range(len(lengths)))), parents, tuple(lengths))
    made, sizes = np.zeros(len(tree)), np.full(len(tree), -frozen * REPLICATES)
    simulation = Simulation(tree, [root], models[stem[0]], 1, (1,), clades, **options)
    for segment in simulation.run(range(REPLICATES)):
        made += segment.counts.accepted[:, 0]
        sizes += segment.node_lengths
    expected = np.array(lengths) * (sizes + sizes[1]) / 2
    return [made[group].sum() / expected[group].sum() for group in groups]


def _print_table(corner: str, columns: Iterable[object], rows: Mapping[str, list[float]]) -> None:
    print(f"| {corner} | {' | '.join(map(str, columns))} |")
    print("|---" * (corner.count("|") + 1 + len(list(columns))) + "|")
    for label, ratios in rows.items():
        print(f"| {label} | {' | '.join(f'{ratio:.3f}' for ratio in ratios)} |", flush=True)


def single_branches(roots: list[Contig], names: list[str]) -> None:
    lengths = (0.001, 0.01, 0.1, 1)
    rows = {}
    for name in names:
        for kind, letters in (("real", _real(roots)), ("uniform", _uniform())):
            letters = letters[:100_000] if name == "evolstm-paper" else letters
            branches = [(name, length) for length in lengths]
            rows[f"{name} | {kind}"] = _realised(Contig("c", letters), (name, 0), branches)
    _print_table("model | root", lengths, rows)


def across_clades(roots: list[Contig], names: list[str]) -> None:
    """Branches of 0.02 below a stem of 0.3."""
    root, branches = Contig("c", _real(roots)), [(name, 0.02) for name in names]
    _print_table("stem", names, {name: _realised(root, (name, 0.3), branches) for name in names})


def under_selection(roots: list[Contig], names: list[str]) -> None:
    """Branches of 0.1. The frozen half, like the root under gamma, has no CpG deficit."""
    half = ROOT_BASES // 2
    frozen = Constraints([ConservedRegion(0, half, 0.0)])
    mixed = Contig("c", np.append(_uniform()[:half], _real(roots)[:half]), frozen)
    uniform, rows = Contig("c", _uniform()), {}
    variations = [RateVariation(0.2), RateVariation(1), RateVariation(0.5, invariant_share=0.3)]
    for name in names:
        case = (name, 0), [(name, 0.1)]
        rows[name] = _realised(mixed, *case, frozen=half)
        for variation in variations:
            rows[name] += _realised(uniform, *case, rate_variation=variation)
    _print_table("model", ["half frozen", "gamma 0.2", "gamma 1", "gamma 0.5, 30% invariant"], rows)
