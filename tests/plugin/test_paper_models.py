"""The NumPy networks against Keras, and the tables against plain counting."""

from collections import Counter

import numpy as np
import pytest
from scipy import stats
from simulating import one_branch, real_dna

from evolstm_plugin.alphabet import DUMMY, FATES, PAPER_SYMBOLS
from evolstm_plugin.evaluation.simulated import simulated_sites
from evolstm_plugin.model_file import make_model
from evolstm_plugin.paper import table
from evolstm_plugin.settings import make_settings
from evolstm_plugin.shipped import paper, primates
from evolstm_plugin.training.loop import build_network, named_weights
from tree_sim.roots import Contig


def model_from(arrays, **settings):
    donor = primates()
    shared = {
        name: donor.arrays[name] for name in ("background", "insertion_weights", "repeat_factors")
    }
    return make_model({"settings": settings, "unit_length": 0.01}, shared | arrays)


def random_window_model(architecture, context, layers):
    settings = make_settings(architecture=architecture, context=context, layers=layers, units=8)
    rng = np.random.default_rng(0)
    inputs = {
        "window": rng.integers(4, size=(40, context)).astype(np.uint8),
        "previous": rng.integers(PAPER_SYMBOLS, size=(40, context)).astype(np.uint8),
        "length_offset": np.zeros((40, context), np.float32),
    }
    network = build_network(settings, 0.01)
    logits = np.array(network(inputs))
    model = model_from(
        named_weights(network), architecture=architecture, context=context, layers=layers
    )
    return model, inputs, np.exp(logits) / np.exp(logits).sum(axis=2, keepdims=True)


@pytest.mark.parametrize("shape", [("seq2seq", 1, 1), ("seq2seq", 6, 2), ("bilstm", 39, 1)])
def test_numpy_gives_the_keras_probabilities(shape):
    model, inputs, expected = random_window_model(*shape)
    assert (
        np.abs(model.window_probabilities(inputs["window"], inputs["previous"]) - expected).max()
        < 1e-5
    )


def test_batched_windows_draw_what_one_window_after_another_would():
    model, _, _ = random_window_model("seq2seq", 4, 1)
    model.arrays["decoder.0"] *= 8  # so that the symbol carried over matters
    rng = np.random.default_rng(1)
    bases, draws = rng.integers(4, size=200).astype(np.uint8), rng.random(200, np.float32)
    unknown = (np.arange(200) % 50 < 3).astype(np.uint8)
    symbols = bases.copy()
    for site in np.flatnonzero(unknown == 0):
        window = np.arange(4) + site // 4 * 4
        row = model.window_probabilities(bases[None, window], symbols[None, window - 1])[
            0, site % 4
        ]
        row[[DUMMY, bases[site]]] = 0
        if draws[site] < row.sum():
            symbols[site] = np.searchsorted(row.cumsum(), draws[site], side="right")
    assert model.draw_symbols(bases, unknown, draws).tolist() == symbols.tolist()


def test_the_shipped_seq2seq_has_cpg_hotspots():
    root = real_dna()[:100_000] & np.uint8(0xDF)
    (segment,) = one_branch(paper(), root, 2, raw_lengths=True)
    changed = segment.gapped()[1][segment.columns(0)] != root
    is_cpg = (root == ord("C")) & (np.roll(root, -1) == ord("G"))
    assert changed[is_cpg].mean() > 4 * changed[~is_cpg].mean() > 0.02


@pytest.fixture(scope="module")
def sites():
    return next(simulated_sites(primates(), [Contig("c", real_dna()[:60_000])], 14))


@pytest.mark.parametrize("knows_previous", [False, True])
def test_a_table_counts_the_longest_context_that_is_common_enough(sites, knows_previous):
    trie = table.count_contexts(lambda: [sites], 7, knows_previous, least_changes=5)
    chosen = np.flatnonzero(sites.scored)
    nodes = table.find_nodes(trie["children"], sites, chosen, 7, knows_previous)
    levels = np.searchsorted(trie["level_starts"], nodes, side="right") - 1

    def context(site, reach):
        return knows_previous * sites.fates[site - 1], sites.bases[
            site - reach : site + reach + 1
        ].tobytes()

    counts = Counter(
        (context(site, reach), sites.symbols[site]) for site in chosen for reach in range(4)
    )
    assert {2, 3} <= set(levels)
    for site, node, level in list(zip(chosen, nodes, levels, strict=True))[::200]:
        assert trie["counts"][node].tolist() == [
            counts[context(site, level), s] for s in range(PAPER_SYMBOLS)
        ]


def test_a_table_draws_from_its_own_probabilities(sites):
    arrays = table.count_contexts(lambda: [sites], 3, True, 1) | {"smoothing": np.array(10)}
    arrays["history_factors"] = table.fit_history(arrays, 3, lambda: [sites])
    model = model_from(arrays, architecture="smoothed-table", context=3)
    draws = np.random.default_rng(0).random(len(sites.bases), np.float32)
    drawn = type(sites)(
        sites.bases, model.draw_symbols(sites.bases, np.uint8(~sites.usable), draws)
    )
    chosen = np.flatnonzero(sites.usable)
    rows, fates = (
        model.probabilities(drawn, chosen).astype(float),
        FATES[sites.bases[chosen], :PAPER_SYMBOLS],
    )
    cell = 4 * drawn.fates[chosen - 1].astype(int)
    expected = np.bincount((cell[:, None] + fates).ravel(), rows.ravel(), 16)
    observed = np.bincount(cell + drawn.fates[chosen], minlength=16)
    assert stats.chi2.sf(((observed - expected) ** 2 / expected)[expected > 5].sum(), 12) > 0.001
