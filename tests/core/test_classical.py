import math
import random

import numpy as np
import pytest
from scipy import linalg, stats
from simulating import event_lengths, letters, one_branch, uniform_dna

from tree_sim.bases import STORED_OF_LETTER
from tree_sim.errors import InputError
from tree_sim.events import DELETION, INSERTION
from tree_sim.models.classical import gtr, hky, jc69
from tree_sim.models.registry import load_model
from tree_sim.rate_variation import RateVariation
from tree_sim.root_sample import sample_root
from tree_sim.roots import Contig, DrawnLetters
from tree_sim.simulation import Simulation
from tree_sim.tree import Tree

NO_INDELS = {"insertion_rate": 0, "deletion_rate": 0}


def rows(segments):
    return np.hstack([segment.gapped() for segment in segments])


@pytest.mark.parametrize("length", [0.01, 0.3, 1, 3])
def test_jc69_p_distances_follow_the_formula(length):
    parent, child = rows(one_branch(jc69(**NO_INDELS), 1_000_000, length))
    expected = 0.75 * (1 - math.exp(-4 * length / 3))
    assert abs(np.mean(parent != child) - expected) < 4 * math.sqrt(expected / 1e6)


def test_gtr_follows_the_matrix_exponential():
    rates, frequencies = [1, 5, 0.5, 2, 7, 1.5], np.array([0.1, 0.2, 0.3, 0.4])
    matrix = np.zeros((4, 4))
    matrix[np.triu_indices(4, 1)] = rates
    matrix = (matrix + matrix.T) * frequencies
    matrix -= np.diag(matrix.sum(axis=1))
    matrix /= -frequencies @ matrix.diagonal()
    segments = one_branch(gtr(rates, frequencies, **NO_INDELS), 400_000, 0.8, raw_lengths=True)
    parent, child = STORED_OF_LETTER[rows(segments)]
    expected = frequencies[:, np.newaxis] * linalg.expm(0.8 * matrix) * len(parent)
    assert stats.chisquare(np.bincount(4 * parent + child), expected.ravel()).pvalue > 0.001


def test_a_skewed_root_still_gets_the_asked_number_of_substitutions():
    model = hky(kappa=8, frequencies=[0.45, 0.05, 0.05, 0.45], **NO_INDELS)
    (segment,) = one_branch(model, uniform_dna(100_000), 0.5)
    assert segment.counts.accepted[1, 0] == pytest.approx(50_000, rel=0.015)


def plain_gillespie(size, time, rng):
    """Indels of three bases, each at rate 1. Returns which of the bases are original."""
    bases = [True] * size
    while (time := time - rng.expovariate(2 * len(bases) + 1)) > 0:
        place = rng.randrange(2 * len(bases) + 1)
        if place % 2:
            del bases[place // 2 : place // 2 + 3]
        else:
            bases[place // 2 : place // 2] = [False] * 3
    return bases


def test_crowded_indels_follow_a_plain_gillespie_simulation():
    rng, lengths = random.Random(1), [0, 0, 1]
    plain = [plain_gillespie(30, 0.4, rng) for _ in range(3000)]
    fast = []
    for segment in one_branch(jc69(1, 1, lengths, lengths), 30, 0.4, 3000, raw_lengths=True):
        parent, child = segment.gapped() != ord("-")
        fast.append(parent[child].tolist())
    for statistic in (len, sum, lambda bases: np.count_nonzero(np.diff(bases))):
        samples = ([statistic(bases) for bases in sample] for sample in (plain, fast))
        assert stats.mannwhitneyu(*samples).pvalue > 0.001


@pytest.mark.parametrize(
    ("spec", "mean"), [("geometric:3", 3), ("power:1:2", 4 / 3), ([0, 1, 0, 1], 3), ("0,1", 2)]
)
def test_indels_have_the_asked_rates_and_lengths(spec, mean):
    segments = one_branch(jc69(0.5, 1, spec, spec), 2_000_000, 0.01, log_events=True)
    for kind, expected in ((INSERTION, 10_000), (DELETION, 20_000)):
        assert len(event_lengths(segments, kind)) == pytest.approx(expected, rel=0.04)
        assert event_lengths(segments, kind).mean() == pytest.approx(mean, rel=0.03)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("jc96", {}, "the models are .*jc69"),
        ("jc69", {"kappa": 2}, "its options are: insertion_rate"),
        ("hky", {"kappa": "high"}, "kappa must hold numbers"),
        ("hky", {"frequencies": [1, 1, 1, 1]}, "add up to 1"),
        ("gtr", {"rates": [1, 2]}, "rates must hold 6"),
        ("jc69", {"deletion_rate": -1}, "deletion_rate must be from 0"),
        ("jc69", {"deletion_lengths": "zipf:2"}, "geometric:MEAN"),
        ("jc69", {"deletion_lengths": [0, 0]}, "must give weight"),
    ],
)
def test_bad_options_are_named(name, options, message):
    with pytest.raises(InputError, match=message):
        load_model(name, **options)


@pytest.mark.parametrize("shape", [0.05, 0.5, 3, 500])
def test_gamma_rates_are_the_category_means(shape):
    borders = stats.gamma.ppf(np.linspace(0, 1, 5), shape)
    expected = 4 * np.diff(stats.gamma.cdf(borders, shape + 1))
    speeds, cumulative_shares, top_rate = RateVariation(shape, 4, 0.2).classes
    assert speeds * top_rate == pytest.approx([*expected / 0.8, 0], rel=1e-6, abs=1e-12)
    assert cumulative_shares == pytest.approx([0.2, 0.4, 0.6, 0.8, 1])


def test_drawn_roots_follow_the_chain_however_they_are_sliced():
    background = np.random.default_rng(0).dirichlet([3] * 4, size=16)
    drawn = DrawnLetters(300_000, background, key=7)
    whole = drawn[:]
    assert np.array_equal(whole[4000:9001], drawn[4000:9001])
    bases = STORED_OF_LETTER[whole].astype(int)
    counts = np.bincount(16 * bases[:-2] + 4 * bases[1:-1] + bases[2:]).reshape(16, 4)
    expected = counts.sum(axis=1, keepdims=True) * background
    assert stats.chisquare(counts.ravel(), expected.ravel(), ddof=15).pvalue > 0.001


def test_any_prefix_of_the_root_sample_is_fair():
    contigs = [
        Contig(base, letters(base * size))
        for base, size in zip("ANC", (10**6, 10**6, 3 * 10**6), strict=True)
    ]
    sample = sample_root(contigs).letters
    for size in (2**16, len(sample)):
        assert np.mean(sample[:size] == ord("A")) == pytest.approx(0.25, abs=0.02)
    assert ord("N") not in sample


def test_replicates_are_independent_draws_from_one_distribution():
    counts = [run.counts.accepted[1, 0] for run in one_branch(jc69(**NO_INDELS), 1000, 0.1, 2000)]
    # The padding's hits are not counted, so this is Poisson with mean 100.
    assert np.mean(counts[:1000]) == pytest.approx(100, abs=1.2)
    assert np.mean(counts[1000:]) == pytest.approx(100, abs=1.2)
    assert np.var(counts) == pytest.approx(100, rel=0.12)
    assert abs(np.corrcoef(counts[1:], counts[:-1])[0, 1]) < 0.08


def test_an_earlier_gap_neither_attracts_nor_repels_indels():
    tree = Tree(("root", "parent", "child"), (-1, 0, 1), (0, 0.1, 0.02))
    model = jc69(0, 1, deletion_lengths=[1])
    beside, lost = [], []
    for segment in Simulation(tree, 2_000_000, model, seed=1, rows=range(3)).run():
        _, in_parent, in_child = segment.gapped() != ord("-")
        beside.append(~np.roll(in_parent, 1)[in_parent])
        lost.append(~in_child[in_parent])
    beside, lost = np.concatenate(beside), np.concatenate(lost)
    assert lost[beside].mean() == pytest.approx(lost[~beside].mean(), rel=0.06)
