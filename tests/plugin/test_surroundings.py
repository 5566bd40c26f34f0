"""Methylation, regional rates, repeats and long indels: as simulated, and as learned."""

import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from scipy import stats
from simulating import event_lengths, letters, one_branch, real_dna, uniform_dna
from written_files import write_fasta

import evolstm_adapters as evolstm
from evolstm_plugin.data.pairs import CELL_OF_LETTER, Pair
from evolstm_plugin.data.store import PairStore
from evolstm_plugin.repeats import class_name, repeat_classes
from evolstm_plugin.shipped import primates
from evolstm_plugin.training.surroundings import fit_regional
from tree_sim.bases import LEVEL_SHIFT, encode
from tree_sim.engine.start import padded
from tree_sim.events import DELETION, INSERTION
from tree_sim.methylation import CLASS_ENDS, UNMETHYLATED, methylation_classes
from tree_sim.models.indels import PRIMATE_TAILS, TAIL_START, Tail
from tree_sim.models.registry import load_model
from tree_sim.rate_variation import RateVariation
from tree_sim.regional import LEVEL_RATES, draw_levels
from tree_sim.streams import new_stream

HUMAN = real_dna().tobytes().decode().upper()
VARIANCES = (0.15, 0.08, 0.04)


def stored(text):
    return encode(padded(letters(text)), new_stream())


def island(seed):
    return "".join(
        np.random.default_rng(seed).choice(list("ACGT"), 1000, p=[0.16, 0.34, 0.34, 0.16])
    )


def deficit(text):
    return text.count("CG") * len(text) / text.count("C") / text.count("G")


def test_classes_follow_plain_counts():
    text = HUMAN[:30_000] + island(1) + "N" * 300 + HUMAN[30_000:50_000] + island(2) * 20
    classes, whole = methylation_classes(stored(text)), "N" * 32 + text + "N" * 32
    for block in range(0, len(whole), 16):
        near, far = (whole[max(block - n, 0) : block + n + 17] for n in (240, 4992))
        count = int(
            near.count("CG") * 500 / max(496 - near[:-1].count("N") - 497 + len(near), 250) + 0.5
        )
        known = len(far) - far.count("N")
        ratio = far.count("CG") * known / far.count("C") / far.count("G")
        if abs(ratio - 0.7) > 0.002:
            assert classes[block] == (
                UNMETHYLATED if ratio > 0.7 else np.digitize(count, CLASS_ENDS)
            )
    assert len(set(classes)) == UNMETHYLATED + 1


def test_islands_outlast_a_long_branch_unless_all_is_methylated(tmp_path):
    text = "".join(HUMAN[n * 20_000 : (n + 1) * 20_000] + island(n) for n in range(10))
    job = {"tree": "(a:0.5);", "root": write_fasta(tmp_path / "r.fa", {"c": text}), "seed": 1}

    def rich(text):
        return sum(text[at : at + 500].count("CG") >= 30 for at in range(0, len(text), 50))

    kept, lost = (evolstm.simulate(**job, methylation=m).sequences()["a"] for m in ("auto", "all"))
    assert 0.7 < rich(kept) / rich(text) < 1.3
    assert rich(lost) < 0.05 * rich(text)
    assert 0.15 < deficit(lost) < deficit(kept) < 0.45


def test_a_root_with_no_deficit_keeps_its_cpgs_and_the_run_says_so(tmp_path, caplog):
    roots = {"even": uniform_dna(100_000).tobytes().decode(), "human": HUMAN}
    for name, choice, least, most in (
        ("human", "auto", 0.15, 0.25),
        ("human", "none", 0.3, 0.6),
        ("even", "all", 0.2, 0.6),
        ("even", "auto", 0.9, 1.1),
    ):
        assert "unmethylated" not in caplog.text
        root = write_fasta(tmp_path / "r.fa", {"c": roots[name]})
        result = evolstm.simulate(tree="(a:0.1);", root=root, seed=1, methylation=choice)
        assert least < deficit(result.sequences()["a"]) < most
    assert "About 100% of the root has no CpG deficit, and was taken as unmethylated" in caplog.text


def test_levels_have_a_mean_of_one_and_the_variance_of_each_scale():
    bases = np.zeros(2 * 10**7, np.uint8)
    draw_levels(bases, np.array(VARIANCES), 1.75, new_stream(), table := np.empty((2, 16)))
    of_indels = table.prod(axis=0)
    assert of_indels[bases[::20] >> LEVEL_SHIFT].mean() == pytest.approx(1, abs=0.002)
    assert of_indels[8] / of_indels[4] == pytest.approx((LEVEL_RATES[8] / LEVEL_RATES[4]) ** 1.75)
    assert of_indels.max() == pytest.approx(4)
    rates = LEVEL_RATES[bases[::20] >> LEVEL_SHIFT]
    assert rates.mean() == pytest.approx(1, abs=0.001)
    for lag, shared in (
        (2, 0.6 * 0.15 + 0.96 * 0.08 + 0.04),
        (10, 0.8 * 0.08 + 0.04),
        (100, 0.032),
    ):
        assert np.log(np.mean(rates[lag:] * rates[:-lag])) == pytest.approx(shared, rel=0.1)
    for seed in range(5):  # a short root too
        draw_levels(
            few := np.zeros(600, np.uint8), np.array(VARIANCES), 1.0, new_stream(seed), table
        )
        assert LEVEL_RATES[few >> LEVEL_SHIFT].mean() == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(
    ("model", "choice", "is_uneven"),
    [
        ("evolstm", "own", True),
        ("evolstm", "none", False),
        ("jc69", "own", False),
        ("jc69", "evolstm", True),
    ],
)
def test_regional_rates_are_inherited_act_on_indels_and_keep_the_lengths(model, choice, is_uneven):
    job = {"tree": "(a:0.05,b:0.05);", "length": 10**6, "seed": 1, "ancestors": True}
    result = evolstm.simulate(**job, model=model, regional_rates=choice)
    root, a, b = (letters(row) for row in result.alignment().values())
    a, b, root = (row[root != ord("-")].reshape(-1, 1000) for row in (a, b, root))
    changes, gaps = ((a != root) & (a != ord("-"))).sum(axis=1), np.diff(b == ord("-")).sum(axis=1)
    correlation = np.corrcoef(changes, gaps)[0, 1]
    assert correlation > 0.25 if is_uneven else abs(correlation) < 0.1
    assert result.counts.totals["substitutions"] == pytest.approx(10**5, rel=0.025)


@pytest.mark.parametrize("power", [1, 1.6])
def test_training_recovers_the_regional_rates_from_the_least_clustered_branch(tmp_path, power):
    store, model = PairStore(tmp_path), load_model("jc69")
    for branch, variances in (("draft", (0.4, 0.2, 0.04)), ("finished", VARIANCES)):
        variation = RateVariation(regional=variances, indel_power=power)
        for segment in one_branch(model, 10**7, 0.02, rate_variation=variation, seed=len(branch)):
            store.add("train", {branch: Pair.from_rows(*CELL_OF_LETTER[segment.gapped()])})
    fitted = fit_regional(store)
    assert fitted.branch == "finished"
    assert fitted.variances == pytest.approx(VARIANCES, abs=0.03)
    assert fitted.indel_power == pytest.approx(power, abs=0.15)


def test_repeats_are_classed_by_period_and_length():
    text = "GC" + "A" * 7 + "GC" + "T" * 10 + "GG" + "CA" * 9 + "GG" + "AT" * 3 + "N" + "AT" * 3
    classes, starts = repeat_classes(stored(text))
    assert [class_name(each) for each in classes[starts > 0]] == [
        "run of 10 to 12",
        "dinucleotide repeat of 17 to 23",
    ]
    assert np.count_nonzero(classes) == 11 + 19


def test_microsatellites_persist_and_do_not_run_away():
    segments = one_branch(primates(), real_dna(), 1.0, replicates=10)
    root, child = (b"N".join(s.sequence(row).tobytes() for s in segments).upper() for row in (0, 1))
    before, after = (
        [len(found[0]) for found in re.finditer(rb"([ACGT])(?!\1)([ACGT])(\1\2){5,}", text)]
        for text in (root, child)
    )
    assert 0.5 < len(after) / len(before) < 2
    assert max(after) < 150


@pytest.mark.parametrize("name", ["evolstm", "gtr"])
def test_long_indels_have_the_primate_tail(name):
    segments = one_branch(load_model(name), real_dna(), 0.05, replicates=100, log_events=True)
    for kind, wanted in zip((INSERTION, DELETION), PRIMATE_TAILS.values(), strict=True):
        lengths = event_lengths(segments, kind)
        found = Tail.of(np.bincount(lengths, minlength=101))
        assert found.share == pytest.approx(wanted.share, rel=0.25)
        assert found.exponent == pytest.approx(wanted.exponent, abs=0.4)
        assert 80 < lengths.max() <= 100


def test_a_tail_is_fitted_back_from_its_own_counts():
    weights = Tail(0.1, 1.5).given_to(np.append(0, np.ones(100)))
    counts = stats.multinomial.rvs(10**5, weights / weights.sum(), random_state=1)
    assert Tail.of(counts) == pytest.approx((0.1, 1.5), rel=0.05)
    assert weights[1:TAIL_START].tolist() == [1] * 18


def test_the_choices_are_recorded_and_bad_ones_are_refused(tmp_path):
    job = {"tree": "(a:0.1);", "length": 2000, "seed": 1, "model": "gtr"}
    evolstm.simulate_to_folder(**job, regional_rates="EvoLSTM", out=tmp_path / "a")
    evolstm.simulate_to_folder(tmp_path / "a/run.yaml", out=tmp_path / "b")
    assert len({Path(tmp_path, name, "true.maf").read_text() for name in "ab"}) == 1
    settings = yaml.safe_load((tmp_path / "a/run.yaml").read_text())["settings"]
    assert (settings["regional-rates"], settings["methylation"]) == ("evolstm", "auto")
    for bad, message in (
        ({"regional_rates": "hky"}, "the model hky has none to lend"),
        ({"regional_rates": "yes"}, "give own, none or a model"),
        ({"methylation": "some"}, "unknown choice 'some'"),
    ):
        with pytest.raises(evolstm.InputError, match=message):
            evolstm.simulate(**job, **bad)
