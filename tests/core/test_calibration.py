"""Branch lengths hold on what is really simulated, and one calibration serves many trees."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest
from simulating import letters, real_dna, uniform_dna

from tree_sim.calibration import Calibration
from tree_sim.constraints import ConservedRegion, Constraints
from tree_sim.models.interface import StepModel, Substitution
from tree_sim.models.registry import load_model
from tree_sim.pilot import Pilot
from tree_sim.rate_variation import RateVariation
from tree_sim.roots import Contig
from tree_sim.simulation import Simulation
from tree_sim.tree import Tree

SKEWED = {"frequencies": [0.45, 0.05, 0.05, 0.45], "kappa": 8}


@cache
def model_named(name):
    return load_model("hky", **SKEWED) if name == "skewed" else load_model(name)


def realised(root, stem, depth, name, length, sisters=25, counted=None, **options):
    """Substitutions per counted site on sister branches below a stem, over their length."""
    names = tuple(map(str, range(sisters + 2)))
    tree = Tree(names, (-1, 0, *[1] * sisters), (0, depth, *[length] * sisters))
    clades = dict.fromkeys(range(2, len(tree)), model_named(name))
    simulation = Simulation(tree, [root], model_named(stem), 1, (1,), clades, **options)
    segments = [s for s in simulation.run() if counted is None or counted(s)]
    made = sum(segment.counts.accepted[2:, 0].sum() for segment in segments)
    sites = sum((segment.node_lengths[2:] + segment.node_lengths[1]).sum() for segment in segments)
    return 2 * made / sites / length


@pytest.mark.parametrize(
    ("stem", "name"), list(product(["evolstm", "evolstm-zymoseptoria", "hky", "skewed"], repeat=2))
)
def test_a_clade_is_calibrated_on_what_it_inherits(stem, name):
    # On less DNA, how the regional rates happen to fall would matter by 2%.
    root = Contig("c", np.tile(real_dna(), 5))
    assert realised(root, stem, 0.3, name, 0.02, sisters=5) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("depth", [0.006, 0.04, 0.09, 0.17])
def test_a_short_branch_keeps_its_length_while_cpgs_run_down_above_it(depth):
    root = Contig("c", uniform_dna(500_000))
    assert realised(root, "evolstm", depth, "evolstm", 0.002, 100) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("name", ["evolstm", "skewed"])
@pytest.mark.parametrize("accept", [0, 0.5])
def test_only_neutral_sites_count(name, accept):
    rich = letters("CCGGCGAT")[np.random.default_rng(1).integers(8, size=100_000)]
    constraints = Constraints([ConservedRegion(0, len(rich), accept)])
    root = Contig("c", np.append(rich, real_dna()[:100_000]), constraints)
    options = {"counted": lambda segment: segment.root_start, "segment_length": 100_000}
    assert realised(root, name, 0, name, 0.05, **options) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("name", ["evolstm", "evolstm-zymoseptoria"])
def test_frozen_codon_positions_do_not_speed_up_other_dna(name):
    half, third = real_dna()[:99_999], np.float32([0, 0, 1])
    striped = Constraints([ConservedRegion(0, len(half), np.resize(third, len(half)))])
    root = Contig("c", np.append(half, half), striped)
    options = {"counted": lambda segment: segment.root_start, "segment_length": len(half)}
    assert realised(root, name, 0, name, 0.02, 60, **options) == pytest.approx(1, abs=0.03)
    # Where they are all there is, the free positions get the length.
    alone = realised(Contig("c", half, striped), name, 0, name, 0.02, 150)
    assert alone == pytest.approx(1 / 3, rel=0.03)


@pytest.mark.parametrize("name", ["evolstm", "skewed"])
@pytest.mark.parametrize(
    "variation", [RateVariation(0.2), RateVariation(0.5, 8, 0.3), RateVariation(None, 4, 0.5)]
)
@pytest.mark.parametrize(("depth", "length"), [(0, 0.1), (0.2, 0.02)])
def test_lengths_hold_under_rate_variation(name, variation, depth, length):
    root = Contig("c", uniform_dna(200_000))
    ratio = realised(root, "jc69", depth, name, length, 12, rate_variation=variation)
    assert ratio == pytest.approx(1, abs=0.03)


def branch(length):
    return Tree(("parent", "child"), (-1, 0), (0, length))


def test_a_shared_calibration_is_measured_once_and_changes_no_result(monkeypatch):
    root, models, variation = (
        [Contig("c", real_dna())],
        [model_named("evolstm")] * 2,
        RateVariation(),
    )
    alone = Calibration().amounts(branch(0.013), models, root, variation)
    shared = Calibration()
    shared.amounts(branch(0.3), models, root, variation)
    monkeypatch.setattr(Pilot, "evolve", None)
    assert shared.amounts(branch(0.013), models, root, variation).tolist() == alone.tolist()


def test_a_copy_with_another_root_is_calibrated_for_that_root():
    first = Simulation(branch(0.1), [Contig("c", real_dna())], model_named("evolstm"), 1)
    list(first.run())
    (segment,) = replace(first, root=[Contig("c", uniform_dna(200_000))]).run()
    assert segment.counts.accepted[1, 0] / 200_000 == pytest.approx(0.1, rel=0.03)


class Slow(StepModel):
    """Its own unit is a third of a substitution."""

    longest_step = 0.1

    def calibrate(self, root_sample, depths, seed):
        return 3 * depths

    def propose(self, sequence, step, rng):
        for site in np.flatnonzero(rng.random(len(sequence)) < step / 3):
            yield Substitution(site, sequence[site] ^ 1)


@pytest.mark.parametrize("shape", [None, 0.5])
def test_a_plug_ins_own_calibrate_is_used(shape):
    (segment,) = Simulation(
        branch(0.1), 200_000, Slow(), 1, rate_variation=RateVariation(shape)
    ).run()
    assert segment.counts.accepted[1, 0] / 200_000 == pytest.approx(0.1, rel=0.03)
