"""The tables against the Keras network, and the thinning sampler against a site-by-site one."""

from functools import cache

import numpy as np
import plain_sampler
import pytest
from scipy import special, stats
from simulating import real_dna

from evolstm_plugin import repeats
from evolstm_plugin.alphabet import DELETED, FATES, GAP, INDEL_CAP, KEPT, SUBSTITUTED, SYMBOLS
from evolstm_plugin.centred import outputs, sampler
from evolstm_plugin.centred.candidates import list_candidates, pick_candidates
from evolstm_plugin.centred.features import (
    DELETION_OFFSET_LAYER,
    DELETION_STATES,
    FIVE_MER_LAYER,
    features,
)
from evolstm_plugin.centred.packed import pack, read_window
from evolstm_plugin.centred.scratch import Pass, new_scratch
from evolstm_plugin.centred.surroundings import (
    Surroundings,
    highest_paces,
    reading_of,
    repeat_class,
)
from evolstm_plugin.centred.tables import build_tables
from evolstm_plugin.settings import Settings
from evolstm_plugin.shipped import primates, zymoseptoria
from evolstm_plugin.training.bounds import find_bounds, find_bounds_after
from evolstm_plugin.training.centred_network import ShortLSTM
from evolstm_plugin.training.loop import build_network, named_weights
from tree_sim.accelerate import kernel
from tree_sim.bases import LEVEL_SHIFT, UNKNOWN, encode
from tree_sim.engine.start import padded
from tree_sim.regional import LEVEL_RATES
from tree_sim.streams import new_stream

EVEN = Surroundings.of(np.empty(0, np.uint8))


def network_inputs(bases, fates, sites, radius):
    window, history, state = features(bases, fates, sites, radius)
    zeros = np.zeros(len(sites), np.float32)
    offsets = {"length_offset": zeros, "sampling_offset": zeros}
    return {"window": window, "history": history, "deletion_state": state, **offsets}


def keras_network(settings, weights=None):
    network = build_network(settings, unit_length=0.03)
    blank = np.zeros(100, np.uint8)
    network(network_inputs(blank, blank, np.array([50]), settings.context // 2))
    rng = np.random.default_rng(0)
    for layer in network.layers:
        if layer.name == FIVE_MER_LAYER and settings.context < 5:  # training leaves it at 0 there
            continue
        layer.set_weights(
            [
                weights[f"{layer.name}.{index}"] if weights else old + rng.normal(0, 0.2, old.shape)
                for index, old in enumerate(layer.get_weights())
            ]
        )
    return network


@cache
def network_and_tables(name):
    """A shipped model, or a random network with that much context."""
    if name in (primates, zymoseptoria):
        model = name()
        network = keras_network(Settings(**model.card["settings"]), model.arrays)
        return network, model.prepared(), model.arrays
    network = keras_network(Settings(context=name, units=16, width=16))
    weights = named_weights(network)
    weights["bounds"] = find_bounds(weights, name // 2)
    weights["bounds_after"] = find_bounds_after(weights, name // 2)
    return network, build_tables(weights, name // 2), weights


def test_the_prefix_sharing_lstm_is_an_ordinary_lstm():
    import keras

    letters = np.random.default_rng(0).integers(4, size=(50, 8)).astype(np.int32)
    fast, plain = ShortLSTM(16, "fast"), keras.layers.LSTM(16)
    plain.build((None, 8, 4))
    plain.set_weights(fast.get_weights())
    assert np.abs(fast(letters) - plain(np.eye(4)[letters])).max() < 1e-5


@pytest.mark.parametrize("name", [primates, zymoseptoria, 1, 9])
def test_the_tables_give_the_networks_probabilities(name):
    network, tables, _ = network_and_tables(name)
    if name in (primates, zymoseptoria):
        own = {key: array for key, array in name().arrays.items() if "." in key}
        tables = build_tables(own, tables.radius)
    rng = np.random.default_rng(1)
    bases = encode(real_dna()[:20_000], new_stream()) & np.uint8(3)
    fates = np.repeat(rng.choice(4, 10_000, p=[0.8, 0.06, 0.1, 0.04]), rng.geometric(0.4, 10_000))
    fates = fates[:20_000].astype(np.uint8)
    fates[:50] = KEPT
    sites = np.arange(100, 19_900)
    expected = np.exp(network(network_inputs(bases, fates, sites, tables.radius)))
    assert np.abs(outputs.probabilities(tables, EVEN, bases, fates, sites) - expected).max() < 1e-4


@pytest.mark.parametrize("name", [primates, zymoseptoria, 9])
def test_the_bounds_are_the_maxima_over_every_context(name):
    _, tables, _ = network_and_tables(name)
    far, paces, bounds = np.arange(64), highest_paces(tables.paces, 4), tables.nine_mer_bounds
    for centre in [
        0,
        4**9 - 1,
        bounds.argmax(),
        *np.random.default_rng(2).integers(4**9, size=300),
    ]:
        left = tables.left[far + 64 * (centre % 1024)].astype(np.float32)
        right = tables.right[(centre >> 8) + 1024 * far]
        logits = np.maximum(left[:, np.newaxis] + right, 0) @ tables.rate
        logits += tables.rate_bias[(centre >> 4) % 1024]
        highest = min(256 * special.expit(logits.max()) * paces[centre], 256)
        assert bounds[centre] * 0.998 <= highest <= int(bounds[centre]) + 1


@pytest.mark.parametrize("name", [primates, zymoseptoria, 9])
def test_no_context_exceeds_the_bound_after_a_substitution(name):
    tables, far = network_and_tables(name)[1], np.random.default_rng(5)
    fates, slack = np.tile(np.arange(15) == 6, 4**8).astype(np.uint8) * SUBSTITUTED, []
    for centre in [0, 4**7 - 1, *far.integers(4**7, size=12)]:
        windows = np.arange(4**8) % 256 + (centre << 8) + (np.arange(4**8) >> 8 << 22)
        bases = (windows[:, np.newaxis] >> 2 * np.arange(15) & 3).astype(np.uint8).ravel()
        bases, sites = np.pad(bases, 32), 32 + 7 + 15 * np.arange(4**8)
        kept = outputs.probabilities(tables, EVEN, bases, np.pad(fates, 32), sites)[
            :, centre >> 6 & 3
        ]
        slack.append((int(tables.bounds_after[centre]) + 1) / 256 / (1 - kept.min()))
    assert 1 <= min(slack) <= np.median(slack) < 3


def test_no_repeat_outpaces_its_bound():
    paces = np.arange(1, repeats.CLASSES + 1, dtype=np.float32)
    rng = np.random.default_rng(7)
    units = (rng.integers(4, size=rng.integers(1, 3)) for _ in range(3000))
    bases = np.concatenate([np.resize(unit, rng.integers(1, 30)) for unit in units]).astype(
        np.uint8
    )
    highest, sites = highest_paces(paces, 4), range(50, len(bases) - 50)
    found = [paces[repeat_class(bases, site, read_window(bases, site))] for site in sites]
    assert len(set(found)) == repeats.CLASSES
    assert (found <= highest[[bases[n - 4 : n + 5] @ 4 ** np.arange(9) for n in sites]]).all()


@kernel
def candidates(tables, around, bases, packed, bounds, picked, stream, sites):
    reading, scratch = reading_of(around, bases), new_scratch()
    pack(reading.bases, len(bases), packed)
    pick_candidates(
        Pass(tables, reading, packed, bounds, stream, scratch, 0, 0), len(bases), picked
    )
    block = count = 0
    while 64 * block < len(bases):
        block, listed = list_candidates(picked, block, len(bases), scratch)
        for index in range(listed):
            sites[count + index] = scratch.sites[index]
        count += listed
    return sites[:count]


def test_sites_become_candidates_independently_at_their_bounds():
    rng = np.random.default_rng(4)
    bounds = rng.choice([0, 3, 40, 255], 4**9, p=[0.5, 0.3, 0.19, 0.01]).astype(np.uint8)
    codes, levels = rng.integers(4, size=2_000_037), rng.choice([0, 7, 15], 2_000_037)
    unknown = rng.random(len(codes)) < 0.01
    unknown[:32] = unknown[-32:] = True
    bases, rates = (codes | UNKNOWN * unknown | levels << LEVEL_SHIFT).astype(np.uint8), LEVEL_RATES
    tables, around = build_tables(primates().arrays, 7), EVEN._replace(rates=np.array([rates] * 2))
    tables.eight_mer_bounds[:] = bounds.reshape(-1, 4)
    packed, stated = np.zeros((2, len(bases) + 256), np.uint8)
    words, sites = np.zeros((2, len(bases)), np.uint64)
    sites = candidates(tables, around, bases, packed, stated, words, new_stream(), sites)
    picked, inner = np.isin(np.arange(len(bases)), sites), np.arange(32, len(bases) - 32)
    assert (np.diff(sites.astype(int)) > 0).all() and not picked[unknown].any()
    eights = np.lib.stride_tricks.sliding_window_view(codes, 8) @ 4 ** np.arange(8)
    own = bounds.reshape(-1, 4)[eights[(inner - 2) // 4 * 4], (inner - 2) % 4] + 1.0
    wanted = np.where(own == 256, 256, np.ceil(own * np.ceil(16 * rates[levels[inner]]) / 16))
    assert (stated[inner] + 1.0 == np.minimum(wanted, 256)).all()
    chances, known = (stated[inner] + 1.0) / 256, ~unknown[inner]
    assert picked[inner][known & (chances == 1)].all()
    for after_pick in (False, True):
        for chance in np.unique(chances)[:-1]:
            sample = picked[inner][known & (chances == chance) & (picked[inner - 1] == after_pick)]
            assert stats.binomtest(int(sample.sum()), len(sample), chance).pvalue > 0.001


def test_an_eight_mers_bounds_are_the_highest_of_its_four_sites_in_any_context():
    bounds = primates().prepared()
    found = bounds.eight_mer_bounds
    for offset in range(4):
        by_twelve = bounds.nine_mer_bounds[(np.arange(4**12) >> 2 * offset) % 4**9]
        assert (by_twelve.reshape(16, -1, 16).max(axis=(0, 2)) == found[:, offset]).all()


def fast_passes(tables, around, bases, copies):
    tiled, around = np.tile(bases, copies), around._replace(ids=np.tile(around.ids, copies))
    sites, drawn = sampler.draw_pass(tables, around, tiled, new_stream("fast"))
    symbols = tiled & 3
    symbols[sites] = drawn
    return symbols.reshape(copies, -1)


def same_distribution(first, second):
    counts = np.array(
        [
            np.bincount(x.ravel(), minlength=1 + max(first.max(), second.max()))
            for x in (first, second)
        ]
    )
    common = counts.sum(axis=0) >= 20
    assert common.sum() >= 4
    return stats.chi2_contingency(counts[:, common]).pvalue


@pytest.mark.parametrize(("name", "copies"), [(primates, 60_000), (9, 20_000)])
def test_the_fast_sampler_draws_as_the_plain_one_does(name, copies):
    _, tables, weights = network_and_tables(name)
    text = b"ACGTTCGAAAAAAAAAAACGCATCACACACACACGGNNNCGTAGCTTACGNACGTAGGCATTGC"
    bases = encode(padded(np.frombuffer(text, np.uint8)), new_stream())
    rng = np.random.default_rng(8)
    bases |= (
        rng.integers(16, size=len(bases), dtype=np.uint8) * (bases & UNKNOWN == 0) << LEVEL_SHIFT
    )
    classes, ids = rng.integers(8, size=9999, dtype=np.uint8), rng.integers(9999, size=len(bases))
    around = Surroundings(classes, ids.astype(np.int32), np.array([LEVEL_RATES, LEVEL_RATES**0.75]))
    plain = plain_sampler.draw_pass(tables, around, bases, copies, np.random.default_rng(3)).astype(
        int
    )
    fast = fast_passes(tables, around, bases, copies).astype(int)
    unknown = bases & UNKNOWN != 0
    assert (fast[:, unknown] == bases[unknown] & 3).all()
    beside_unknown = ~unknown & (np.roll(unknown, 1) | np.roll(unknown, -1))

    def views(symbols):
        fates = FATES[bases & 3, symbols].astype(int)
        by_site = symbols + SYMBOLS * np.arange(len(bases))
        yield by_site[:, ~unknown]
        yield by_site[:, beside_unknown]
        yield by_site[np.roll(fates, 1, axis=1) != KEPT]
        # What follows each kind of event, at each distance within the decoder's memory and past it.
        # Only from a deletion's last base, or one long deletion would count as many events.
        ends = (fates != KEPT) & ((fates != DELETED) | (np.roll(fates, -1, axis=1) != DELETED))
        yield np.concatenate(
            [
                (16 * lag + 4 * np.roll(fates, lag, axis=1) + fates)[np.roll(ends, lag, axis=1)]
                for lag in range(1, 10)
            ]
        )

    for first, second in zip(views(plain), views(fast), strict=True):
        assert same_distribution(first, second) > 0.001
    # The test has the power to see bounds that are too low.
    for bound, view in (("bounds", 0), ("bounds_after", 2)):
        low = build_tables(weights | {bound: weights[bound] // 20}, tables.radius)
        wrong = fast_passes(low, around, bases, copies).astype(int)
        assert same_distribution(list(views(plain))[view], list(views(wrong))[view]) < 1e-6


def test_both_samplers_stop_deletions_at_the_cap():
    model = primates()
    going_on = np.where(np.arange(DELETION_STATES)[:, None] > 0, 30, 0).astype(np.float32)
    tables = build_tables(model.arrays | {f"{DELETION_OFFSET_LAYER}.0": going_on}, 7)
    bases = encode(padded(real_dna()[:500]), new_stream())
    plain = plain_sampler.draw_pass(tables, EVEN, bases, 200, np.random.default_rng(6))
    for symbols in (plain, fast_passes(tables, EVEN, bases, 200)):
        starts, stops = np.flatnonzero(np.diff(symbols.ravel() == GAP)).reshape(-1, 2).T
        assert (stops - starts).max() == INDEL_CAP
