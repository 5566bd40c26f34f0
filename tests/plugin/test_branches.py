"""Passes, rejection and calibration, through the driver."""

from functools import cache

import numpy as np
import pytest
from scipy import stats
from simulating import SPELLINGS, event_lengths, letters, one_branch, real_dna, uniform_dna

from evolstm_plugin.alphabet import GAP, LONG_INSERTION
from evolstm_plugin.passes import commit_pass, room_for_changes
from tree_sim.bases import decode
from tree_sim.constraints import NO_CONSTRAINTS
from tree_sim.engine.lineage import NO_COURSE, PADDING, current_bases
from tree_sim.engine.start import Recipe, start
from tree_sim.events import DELETION, INSERTION
from tree_sim.models.registry import load_model
from tree_sim.rate_variation import RateVariation

model_named = cache(load_model)


@pytest.mark.parametrize("name", ["evolstm", "evolstm-zymoseptoria", "jc69", "hky", "gtr"])
@pytest.mark.parametrize("root", [real_dna, lambda: uniform_dna(200_000)], ids=["real", "uniform"])
@pytest.mark.parametrize(("length", "replicates"), [(0.001, 150), (0.03, 10), (1, 6)])
def test_branch_lengths_are_substitutions_per_site(name, root, length, replicates):
    segments = one_branch(model_named(name), root(), length, replicates)
    substitutions = sum(segment.counts.accepted[1, 0] for segment in segments)
    sites = sum(segment.node_lengths.mean() for segment in segments)
    assert substitutions / sites == pytest.approx(length, rel=0.03)


@pytest.mark.parametrize("kind", [INSERTION, DELETION])
def test_indels_are_as_long_on_a_short_branch_as_on_a_whole_pass(kind):
    options = {"raw_lengths": True, "log_events": True}
    short = one_branch(model_named("evolstm"), real_dna(), 0.13, 300, **options)
    whole = one_branch(model_named("evolstm"), real_dna(), 1, 40, seed=2, **options)
    counts = [np.bincount(np.minimum(event_lengths(run, kind), 12))[1:] for run in (short, whole)]
    assert stats.chi2_contingency(counts).pvalue > 0.001


METHYLATED = {"rate_variation": RateVariation(methylation="all")}


@cache
def many_short_segments():
    """Segments of 300 bases, all cut in the middle of a CpG."""
    root = uniform_dna(300 * 2000)
    root[299::300], root[::300] = ord("C"), ord("G")
    options = {"raw_lengths": True, "log_events": True, "segment_length": 300}
    return one_branch(model_named("evolstm"), root, 1, 12, **options, **METHYLATED)


def test_rates_beside_a_cut_are_those_elsewhere():
    kinds, positions, _ = np.hstack([segment.log().events for segment in many_short_segments()])
    hits = np.bincount(positions[kinds == 0], minlength=300)
    assert np.r_[hits[2:50], hits[250:290]].mean() == pytest.approx(hits[50:250].mean(), rel=0.05)
    assert hits[0] > 3 * hits[50:250].mean()  # that G sees the C across the cut


def test_cpg_decay_does_not_depend_on_position_modulo_15():
    root = uniform_dna(120_000)
    cpg = np.flatnonzero((root[:-1] == ord("C")) & (root[1:] == ord("G")))
    decayed = np.zeros(15)
    for segment in one_branch(model_named("evolstm"), root, 1, 40, raw_lengths=True, **METHYLATED):
        child = segment.gapped()[1][segment.columns(0)]
        decayed += np.bincount(cpg[child[cpg] == ord("T")] % 15, minlength=15)
    rates = decayed / (40 * np.bincount(cpg % 15))
    assert 0.03 < rates.mean() < 0.06
    assert np.abs(rates / rates.mean() - 1).max() < 0.15


def test_drawn_roots_are_as_poor_in_cpg_as_real_dna():
    (segment,) = one_branch(model_named("evolstm"), 100_000, 0)
    assert 0.01 < segment.sequence(0).tobytes().count(b"CG") / 100_000 < 0.025


def after_pass(text, changes, share=1.0, seed=0, chances=(), with_indels=True):
    recipe = Recipe.of(RateVariation())
    lineage = start(letters(text), 0, len(text), NO_CONSTRAINTS.accept, recipe, NO_COURSE, seed)
    sites, symbols = np.array(list(changes), np.int32), np.array(list(changes.values()), np.uint8)
    insertions = model_named("evolstm").insertions
    commit_pass(
        lineage,
        room_for_changes(len(sites)),
        sites + PADDING,
        symbols,
        np.float32(chances),
        insertions,
        share,
        with_indels,
    )
    return decode(current_bases(lineage)).tobytes().decode().strip("N")


def test_every_symbol_becomes_what_it_spells():
    for symbol in range(GAP + 1):
        assert after_pass("ACT", {1: symbol}) == f"A{SPELLINGS[symbol].strip('-')}T"
        alone = SPELLINGS[symbol][0].replace("-", "C")
        assert after_pass("ACT", {1: symbol}, with_indels=False) == f"A{alone}T"


def test_a_change_goes_with_the_one_that_brought_it_about():
    changes = {1: GAP, 2: GAP, 3: 0, 6: 3}
    results = [after_pass("CCCCCCCC", changes, 0.25, seed, [1, 1, 0, 1]) for seed in range(800)]
    assert set(results) == {"CCCCCCCC", "CACCCC", "CCCCCCTC", "CACCTC"}
    assert results.count("CCCCCCCC") == pytest.approx(800 * 0.75**2, rel=0.1)


def test_a_microsatellite_grows_mostly_by_whole_units():
    text = "GGT" + "CA" * 20 + "TTG"
    grown = [after_pass(text, {22: LONG_INSERTION}, seed=seed) for seed in range(300)]
    assert min(map(len, grown)) >= len(text) + 3
    assert np.mean([not child[3:-3].replace("CA", "") for child in grown]) > 0.55
