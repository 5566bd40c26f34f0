"""A mutation is kept or dropped whole, wherever it is thinned."""

import threading
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from functools import cache

import numpy as np
import pytest
from simulating import letters, one_branch, real_dna

from evolstm_plugin.alphabet import DUMMY, GAP
from evolstm_plugin.centred import sampler
from evolstm_plugin.centred.surroundings import Surroundings
from evolstm_plugin.data.pairs import Sites
from tree_sim import stopping
from tree_sim.bases import UNKNOWN, encode
from tree_sim.constraints import ConservedRegion, Constraints
from tree_sim.engine.lineage import PADDING
from tree_sim.engine.start import padded
from tree_sim.errors import InputError
from tree_sim.events import SUBSTITUTION
from tree_sim.methylation import methylation_classes
from tree_sim.models.interface import Deletion, Insertion, Mutation, StepModel, Substitution
from tree_sim.models.registry import load_model
from tree_sim.rate_variation import RateVariation
from tree_sim.roots import Contig
from tree_sim.simulation import Simulation
from tree_sim.streams import new_stream
from tree_sim.tree import Tree

model_named = cache(load_model)


def excess_pairs(segments):
    """For each substitution: adjacent ones, and ones 2 to 7 away, beyond as many as lie further."""
    pairs, count = np.zeros(50), 0
    for segment in segments:
        child = segment.gapped(1)[0][segment.columns(0)]
        changed = np.flatnonzero((child != segment.sequence(0)) & (child != ord("-")))
        apart = np.concatenate([changed[step:] - changed[:-step] for step in range(1, 20)])
        pairs += np.bincount(apart[apart < 50], minlength=50)
        count += len(changed)
    excess = (pairs - pairs[20:].mean()) / count
    return excess[1], excess[2:8].sum()


def branch(model, constraints, length, replicates, root=None, **options):
    tree = Tree(("parent", "child"), (-1, 0), (0, length))
    contig = Contig("c", real_dna() if root is None else root, constraints)
    return list(Simulation(tree, [contig], model, 1, (0, 1), **options).run(range(replicates)))


@pytest.mark.parametrize(
    ("length", "replicates", "shape", "accept"),
    [(0.0007, 600, None, 1), (0.007, 60, 0.5, 1), (0.035, 60, None, 0.2)],
    ids=["part of a pass", "gamma", "constraint"],
)
def test_clusters_survive_thinning(length, replicates, shape, accept):
    model = model_named("evolstm")
    whole = excess_pairs(branch(model, None, 0.007, 60, rate_variation=RateVariation(regional=())))
    constraints = Constraints([ConservedRegion(0, len(real_dna()), accept)]) if accept < 1 else None
    variation = RateVariation(shape, regional=())
    thinned = branch(model, constraints, length, replicates, rate_variation=variation)
    assert min(whole) > 0.015
    assert excess_pairs(thinned) == pytest.approx(whole, rel=0.2)


def test_the_papers_model_keeps_its_clusters_too():
    model = model_named("evolstm-paper")
    bases = encode(padded(real_dna()[:3000]), new_stream()) & np.uint8(3)
    symbols, firsts = bases.copy(), np.arange(45, 2900, 30)
    changed = np.sort(np.r_[firsts, firsts + 1])
    symbols[changed] ^= 2
    chances = model.chances_alone(Sites(bases, symbols), changed)
    assert chances[::2].min() == 1
    assert 0.05 < chances[1::2].mean() < 0.6


@pytest.mark.parametrize("name", ["evolstm", "evolstm-zymoseptoria"])
def test_the_kernel_gives_the_plain_chances_of_arising_alone(name):
    model = copy(model_named(name))
    model.regional_variances = ()  # the plain chances would guess the rates, and not know them
    bases = encode(padded(real_dna()), new_stream())
    around = Surroundings.of(methylation_classes(bases)[: len(bases) * model.reads_methylation])
    sites, drawn = sampler.draw_pass(model.prepared(), around, bases, new_stream())
    symbols = np.where(bases & UNKNOWN, DUMMY, bases & 3).astype(np.uint8)
    symbols[sites] = drawn
    plain = model.chances_alone(Sites(bases & 3, symbols), sites.astype(np.int64))
    plain[(drawn == GAP) & (symbols[sites - 1] == GAP)] = 0
    assert ((plain > 0) & (plain < 1)).sum() > 50
    fast = np.empty(len(sites), np.float32)
    sampler.weigh_alone(model.prepared(), around, bases, sites, drawn, fast)
    assert fast == pytest.approx(plain, abs=1e-4)


class Proposing(StepModel):
    longest_step = 1

    def __init__(self, proposals):
        self.proposals = proposals

    def propose(self, sequence, step, rng):
        return self.proposals(sequence, step, rng)


def interleaved(sequence, step, rng):
    """In each four bases, the first and third change together, and the second alone."""
    for site in np.arange(PADDING, len(sequence) - PADDING, 4):
        if rng.random() < step:
            yield Substitution(site + 1, 3)
            yield Mutation([Substitution(site + 2, 1), Substitution(site, 1)])


def changed_sites(constraints, length=1, **options):
    root = letters("A" * 80_000)
    (segment,) = branch(Proposing(interleaved), constraints, length, 1, root, **options)
    return (segment.sequence(1) != root).reshape(-1, 4), segment.counts


def test_a_mutation_has_the_lowest_accept_probability_of_its_events():
    accept = np.tile(np.float32([0.5, 0.9, 0.3, 1]), 20_000)
    changed, counts = changed_sites(Constraints([ConservedRegion(0, len(accept), accept)]))
    assert (changed[:, 0] == changed[:, 2]).all()
    assert changed.mean(axis=0) == pytest.approx([0.3, 0.9, 0.3, 0], abs=0.012)
    assert counts.accepted[1, SUBSTITUTION] + counts.rejected[1, SUBSTITUTION] == 60_000


def test_site_rates_keep_a_mutation_whole_and_as_common_and_refuse_nothing():
    changed, counts = changed_sites(None, 0.05, rate_variation=RateVariation(0.3))
    assert (changed[:, 0] == changed[:, 2]).all()
    assert changed.mean(axis=0) == pytest.approx([0.05, 0.05, 0.05, 0], abs=0.005)
    assert counts.rejected[1, SUBSTITUTION] == 0


def test_an_invariant_site_is_spared_and_its_neighbours_keep_their_rate():
    changed, _ = changed_sites(None, 10, rate_variation=RateVariation(invariant_share=0.5))
    assert changed.mean(axis=0) == pytest.approx([0.5, 0.5, 0.5, 0], abs=0.015)


@pytest.mark.parametrize("variation", [RateVariation(0.3), RateVariation(None, 4, 0.6)])
def test_site_rates_leave_the_indels_of_a_clustering_model_alone(variation):
    plain, varied = (
        sum(
            s.counts.accepted[1]
            for s in branch(model_named("evolstm-zymoseptoria"), None, 0.02, 40, **o)
        )
        for o in ({}, {"rate_variation": variation})
    )
    assert varied == pytest.approx(plain, rel=0.05)


@pytest.mark.parametrize(
    ("proposed", "message"),
    [
        ([(40, 1)], r"proposed \(40, 1\), which is not a Substitution"),
        ([Mutation([[40, 1]])], "not a Substitution"),
        ([Substitution(40.5, 1)], "impossible event"),
        ([Substitution(40, "A")], "bases are 0 to 3"),
        ([Insertion(40, 2)], "impossible event"),
        ([Deletion(40, None)], "impossible event"),
        (None, "must yield events"),
    ],
)
def test_what_is_not_an_event_gets_a_message(proposed, message):
    with pytest.raises(InputError, match=message):
        one_branch(Proposing(lambda *_: proposed), 100, 0.1)


@pytest.mark.parametrize(
    "deletions", [{}, {"deletion_rate": 10, "deletion_lengths": "geometric:500"}]
)
def test_runaway_insertions_are_refused_before_any_work(deletions, monkeypatch):
    model = load_model("jc69", insertion_rate=10, insertion_lengths="geometric:500", **deletions)
    monkeypatch.setattr(model, "evolve", None)
    with pytest.raises(InputError, match=r"inserts 5,000.0 bases .* out of bounds .* 'child'"):
        one_branch(model, 100_000, 1)


def test_a_plug_in_that_keeps_inserting_is_stopped():
    model = Proposing(lambda *_: [Insertion(PADDING, np.zeros(2**20, np.uint8).tolist())])
    with pytest.raises(InputError, match="out of bounds"):
        one_branch(model, 100, 40)


@pytest.mark.parametrize("name", ["jc69", "evolstm", "evolstm-paper", "plug-in"])
def test_a_task_ends_when_its_run_is_given_up(name, monkeypatch):
    """The branch would take days, so the test ends only if the task does."""
    plain = Proposing(lambda *_: [])
    model = plain if name == "plug-in" else model_named(name)
    model = load_model(name, insertion_rate=0, deletion_rate=0) if name == "jc69" else model
    simulation = Simulation(Tree(("a", "b"), (-1, 0), (0, 1e12)), 5000, model, 1, raw_lengths=True)
    started, futures = threading.Event(), []
    method = "evolve_edges" if hasattr(model, "evolve_edges") else "evolve"
    evolve = getattr(model, method)
    monkeypatch.setattr(model, method, lambda *arguments: started.set() or evolve(*arguments))

    class Interrupted(ThreadPoolExecutor):
        def submit(self, *arguments):
            futures.append(super().submit(*arguments))
            started.wait()
            raise KeyboardInterrupt

    with Interrupted(1) as pool, pytest.raises(KeyboardInterrupt):
        list(simulation.run(executor=pool))
    assert isinstance(futures[0].exception(), stopping.StoppedError)


def test_steps_from_python_hold_on_to_no_lineage():
    counts = []

    class Counting(Proposing):
        def evolve(self, lineage, amount):
            super().evolve(lineage, amount)
            counts.append(lineage._meminfo.refcount)

    tree = Tree(("a", "b", "c", "d"), (-1, 0, 1, 2), (0, 1, 1, 1))
    list(Simulation(tree, 100, Counting(lambda *_: [Deletion(PADDING, 1)]), 1).run())
    assert counts == [1, 1, 1]
