"""Training and evaluation as users run them, on alignments simulated with a planted rule."""

import gzip
import json
import os
import re
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import numpy as np
import pytest
from simulating import uniform_dna

from evolstm_adapters.cli.main import main
from evolstm_adapters.learning.evaluate import evaluate
from evolstm_adapters.learning.source import Source, prepare
from evolstm_adapters.learning.train import train
from evolstm_plugin.data.store import SPLITS
from evolstm_plugin.evaluation.profile import ChangeType, Profile, one_by_one
from evolstm_plugin.evaluation.simulated import simulated_sites
from evolstm_plugin.model_file import load_model_file
from tree_sim.calibration import Calibration
from tree_sim.errors import InputError
from tree_sim.models.interface import Deletion, Insertion, StepModel, Substitution
from tree_sim.rate_variation import RateVariation
from tree_sim.roots import Contig
from tree_sim.simulation import Simulation
from tree_sim.tree import Tree

TREE = Tree(("root", "anc", "a", "b.v2", "out"), (-1, 0, 1, 1, 0), (0, 1, 1, 2, 1))
NEWICK = "((a,b.v2),out);"
RATE, BOOST = 0.01, 10
UNIT = RATE * (1 + (BOOST - 1) / 16)
PAIR = ["--ancestor", "anc", "--descendant", "a"]
SMALL = {"context": 5, "units": 16, "width": 16, "batch": 256}


class Planted(StepModel):
    """A base is ten times as mutable when a G stands `reach` before it and a C as far after."""

    longest_step = 1

    def __init__(self, reach, indels):
        self.reach, self.indels = reach, indels

    def propose(self, sequence, step, rng):
        hot = (np.roll(sequence, self.reach) == 2) & (np.roll(sequence, -self.reach) == 1)
        for site in np.flatnonzero(rng.random(len(sequence)) < RATE * np.where(hot, BOOST, 1)):
            yield Substitution(site, (sequence[site] + rng.integers(1, 4)) % 4)
        for site in rng.integers(len(sequence), size=self.indels * len(sequence) // 2000):
            yield Deletion(site, 2) if site % 2 else Insertion(site, rng.integers(4, size=4))


def maf_text(length, reach=2, indels=True, seed=1):
    model = Planted(reach, indels)
    root = [Contig("c", uniform_dna(length))]
    simulation = Simulation(
        TREE, root, model, seed, range(1, 5), raw_lengths=True, segment_length=2000
    )
    lines, starts = ["##maf version=1"], np.zeros(4, int)
    for segment in simulation.run():
        lines += ["", "a"]
        for name, start, size, row in zip(
            TREE.names[1:], starts, segment.row_lengths, segment.gapped(), strict=True
        ):
            lines.append(f"s {name}.chr1 {start} {size} + {10**7} {row.tobytes().decode()}")
        starts += segment.row_lengths
    return "\n".join(lines) + "\n\n"


@pytest.fixture(scope="module")
def maf(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "planted.maf"
    path.write_text(maf_text(600_000))
    return path


@pytest.fixture(scope="module")
def table(maf):
    source = Source([maf], "anc", "a")
    train(source, maf.with_name("table.npz"), architecture="smoothed-table", context=5)
    return maf.with_name("table.npz")


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code, *capsys.readouterr()


def learned_boost(model, reach=2):
    profile = Profile(one_by_one(simulated_sites(model, [Contig("c", uniform_dna(500_000, 9))], 1)))
    events, sites = np.sum([profile.counts(ChangeType("A", new), reach) for new in "CGT"], axis=0)
    hot_events, hot_sites = events[2, ..., 1].sum(), sites[2, ..., 1].sum()
    return hot_events / hot_sites / ((events.sum() - hot_events) / (sites.sum() - hot_sites))


def test_centred_recovers_the_rule_and_the_unit_length_from_pooled_branches(maf, tmp_path):
    model = train(Source([maf], tree=NEWICK), tmp_path / "model", epochs=3, **SMALL)
    assert learned_boost(model) == pytest.approx(BOOST, rel=0.2)
    assert model.card["branch_lengths"] == pytest.approx({"a": UNIT, "b.v2": 2 * UNIT}, rel=0.06)
    branch, root = Tree(("a", "b"), (-1, 0), (0, 1.5 * UNIT)), [Contig("c", uniform_dna(100_000))]
    _, one_pass = Calibration().amounts(branch, [model] * 2, root, RateVariation())
    assert one_pass == pytest.approx(1, rel=0.08)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@pytest.mark.parametrize(
    ("options", "boost"),
    [
        ({"architecture": "table", "context": 39}, BOOST),
        ({"architecture": "smoothed-table", "context": 3}, BOOST),
        # The two ends of a window of five each see only half of the rule.
        ({"architecture": "seq2seq", **SMALL, "epochs": 3, "batch": 64}, 6.2),
    ],
)
def test_the_other_architectures_train_and_simulate(tmp_path, options, boost):
    (tmp_path / "x.maf").write_text(maf_text(600_000, reach=1))
    model = train(Source([tmp_path / "x.maf"], "anc", "a"), tmp_path / "model", **options)
    assert model.unit_length == pytest.approx(UNIT, rel=0.04)
    assert learned_boost(model, reach=1) == pytest.approx(boost, rel=0.2)


def test_an_interrupted_run_resumes_to_the_same_model(maf, tmp_path):
    source, options = Source([maf], "anc", "a"), {"architecture": "bilstm", **SMALL, "epochs": 2}
    whole = train(source, tmp_path / "whole", **options)

    def interrupt(share):
        if share > 0.6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(source, tmp_path / "model", progress=interrupt, **options)
    assert not (tmp_path / "model").exists()
    with pytest.raises(InputError, match="other data or settings"):
        train(source, tmp_path / "model", **options | {"epochs": 3})
    said = []
    resumed = train(source, tmp_path / "model", say=said.append, **options)
    assert [line[:7] for line in said[1:]] == ["Resumin", "Epoch 2"]
    assert resumed.arrays["symbols.0"] == pytest.approx(whole.arrays["symbols.0"], abs=1e-4)


def test_evaluate_ranks_context_first_and_keeps_off_training_data(maf, table, capsys):
    status, out, _ = run(
        capsys, "evaluate", maf, *PAIR, "--model", table, "--model", "jc69", "--json"
    )
    scores = json.loads(out)
    assert status == 0
    assert {score["split"] for score in scores.values()} == {"test"}
    assert scores["jc69"]["sites"] == pytest.approx(60_000, rel=0.1)
    assert scores[str(table)]["cross_entropy"] < scores["jc69"]["cross_entropy"] - 0.005
    assert scores[str(table)]["cross_entropy"] == pytest.approx(
        load_model_file(table).card["test"]["cross_entropy"], rel=0.001
    )


def test_training_data_is_known_however_it_is_saved(maf, table, tmp_path):
    copy, pipe = tmp_path / "copy.gz", tmp_path / "pipe"
    copy.write_bytes(gzip.compress(maf.read_bytes().replace(b"\n", b"\r\n"), 1))
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=[maf.read_bytes()], daemon=True).start()
    (tmp_path / maf.name).write_text(maf_text(4000, seed=2))
    cut = tmp_path / "cut.maf"
    cut.write_text("\n\n".join(maf.read_text().split("\n\n")[:200]))
    for path, split in (
        (copy, "test"),
        (cut, "test"),
        (pipe, "test"),
        (tmp_path / maf.name, "all"),
    ):
        assert evaluate(Source(path, "anc", "a"), table)[str(table)]["split"] == split


def test_splits_that_differ_from_the_models_are_refused(maf, table, tmp_path):
    other_reference = Source(maf, "a", "out")
    with pytest.raises(InputError, match="--reference anc"):
        evaluate(other_reference, table)
    assert evaluate(other_reference, table, split="all")[str(table)]["sites"] > 500_000
    small, model = tmp_path / "small.maf", tmp_path / "model"
    small.write_text(maf_text(40_000))
    train(Source([maf, small], "anc", "a"), model, architecture="table", context=1)
    with pytest.raises(InputError, match="the files and genomes that it was trained on"):
        evaluate(Source(small, "anc", "a"), model)


def test_a_table_leaves_a_checkpoint_alone(maf, tmp_path):
    (tmp_path / "model.checkpoint").write_text("mine")
    said = []
    source = Source(maf, "anc", "a")
    train(source, tmp_path / "model", architecture="table", context=1, say=said.append)
    assert "Resuming" not in "".join(said)
    assert (tmp_path / "model.checkpoint").read_text() == "mine"


def test_a_report_never_replaces_an_input(maf, table):
    for path in (maf, table):
        with pytest.raises(InputError, match="is an input"):
            evaluate(Source(maf, "anc", "a"), table, report=path, overwrite=True)


def test_a_report_on_too_few_substitutions_claims_no_correlation(table, tmp_path):
    (tmp_path / "x.maf").write_text(maf_text(100))
    scores = evaluate(Source(tmp_path / "x.maf", "anc", "a"), table, report=tmp_path / "x.html")
    assert scores[str(table)]["trinucleotide_r"] is None


def test_the_report_is_one_page_that_keeps_names_as_text(maf, table, tmp_path, capsys):
    model = tmp_path / "<b>$x$.npz"
    model.write_bytes(table.read_bytes())
    page = tmp_path / "report.html"
    status, out, _ = run(
        capsys, "evaluate", maf, *PAIR, "--model", model, "--report", page, "--json"
    )
    assert status == 0
    assert json.loads(out)[str(model)]["five_base_r"]["A→C"] > 0.4
    assert json.loads(out)[str(model)]["trinucleotide_r"] is not None
    html = page.read_text()
    assert "<b>" not in html
    assert [source[:10] for source in re.findall('src="(.*?)"', html)] == ["data:image"] * 5
    assert "exists" in run(capsys, "evaluate", maf, *PAIR, "--model", model, "--report", page)[2]


def tallies(source, folder):
    prepared = prepare(source, folder)
    return [prepared.store.tally(split) for split in SPLITS], prepared


def test_files_as_users_save_them_give_the_same_data(tmp_path):
    text = maf_text(40_000)
    (tmp_path / "clean.maf").write_text(text)
    blocks = (
        re.sub("[ACGT-]{20,}", lambda row: row[0].lower(), text)
        .replace("\n", "\r\n")
        .split("\r\n\r\n")
    )
    (tmp_path / "1.maf.gz").write_bytes(
        gzip.compress("\r\n\r\n".join(blocks[:9]).encode("utf-8-sig"))
    )
    (tmp_path / "2.maf").write_text("\n\n\n".join(blocks[9:]).strip())
    clean, _ = tallies(Source([tmp_path / "clean.maf"], "anc", "a"), tmp_path)
    assert all(counts["substitutions"] for counts in clean)
    assert (
        tallies(Source([tmp_path / "1.maf.gz", tmp_path / "2.maf"], "anc", "a"), tmp_path)[0]
        == clean
    )


def test_duplicated_genomes_are_left_out_and_counted(tmp_path):
    row = "0 40 + 99 " + "ACGT" * 10
    (tmp_path / "x.maf").write_text(
        f"a\ns p.1 {row}\ns q.1 {row}\n\na\ns p.1 {row}\ns q.1 {row}\ns q.2 {row}\n"
    )
    _, prepared = tallies(Source([tmp_path / "x.maf"], "p", "q"), tmp_path)
    assert prepared.store.tally(*SPLITS)["sites"] == 10
    assert "Dropped 40 in blocks with two rows of one genome" in prepared.usage()


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("r.bed", "chr1\t860\t900"),
        ("r.bed", "p.chr1 860 900"),
        ("r.gff3", "chr1\t.\tCDS\t861\t900\t.\t+\t0\t.\nchr1\t.\tgene\t1\t999\t.\t+\t."),
    ],
)
def test_regions_are_in_forward_coordinates_of_the_reference(tmp_path, name, line):
    ancestor, descendant = "A" * 200, "A" * 120 + "C" + "A" * 79
    (tmp_path / "x.maf").write_text(
        f"a\ns p.chr1 0 200 - 1000 {ancestor}\ns q.9 0 200 + 200 {descendant}\n"
    )
    (tmp_path / name).write_text(line + "\n")
    for option, substitutions in (("include", 1), ("exclude", 0)):
        _, prepared = tallies(
            Source([tmp_path / "x.maf"], "p", "q", **{option: tmp_path / name}), tmp_path
        )
        assert prepared.store.tally(*SPLITS)["substitutions"] == substitutions
        assert prepared.columns.total() - 200 == (160 if option == "include" else 40)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (PAIR, 1, r"too few mutations to learn from: the train split has \d+ in"),
        (["--ancestor", "anc", "--descendant", "human"], 1, "no row belongs to human.* a, anc, b"),
        (["--tree", NEWICK, "--branch", "out"], 1, "sister and an outgroup are a, b.v2"),
        (["--tree", "(a,out);"], 1, "takes three tips"),
        ([*PAIR, "--context", "17"], 2, "from 1 to 15"),
        ([*PAIR, "--architecture", "table", "--epochs", "3"], 2, "--epochs is for networks"),
        ([*PAIR, "--feature-type", "exon"], 2, "needs a GFF"),
        (["--ancestor", "anc", "--descendant", "v2"], 1, r"for example .*b\.v2\.chr1"),
        ([*PAIR, "./x.maf"], 1, "same alignment as an earlier file"),
        ([*PAIR, "--out", "."], 1, "not an ordinary file"),
        ([*PAIR, "--out", "x.maf", "--overwrite"], 1, "is an input"),
        ([*PAIR, "--include=regions.bed", "--out=regions.bed", "--overwrite"], 1, "is an input"),
        ([*PAIR, "--exclude", "regions.bed"], 1, "'chrX'.*'chr1'"),
        (["--ancestor", "anc"], 2, "either --ancestor and --descendant, or --tree"),
    ],
)
def test_bad_requests_get_one_message_and_leave_nothing(
    tmp_path, monkeypatch, capsys, arguments, status, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "x.maf").write_text(maf_text(20_000))
    (tmp_path / "regions.bed").write_text("chrX\t0\t5\n")
    code, _, errors = run(capsys, "train", "x.maf", "--out", "model", *arguments)
    assert code == status
    assert re.search(message, errors)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["regions.bed", "x.maf"]


@pytest.mark.parametrize(
    ("backend", "hidden", "cause"),
    [
        ("tensorflow", "keras", "keras"),
        ("tensorflow", "tensorflow", "tensorflow"),
        ("jax", "jax", "jax"),
        ("theano", "theano", "theano"),
    ],
)
def test_a_missing_backend_gets_the_install_hint(tmp_path, backend, hidden, cause):
    program = (
        f"import sys; sys.modules[{hidden!r}] = None; "
        "from evolstm_adapters.cli.main import main; main(sys.argv[1:])"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, "train", "x.maf", *PAIR, "--out", "model"],
        cwd=tmp_path,
        env=os.environ | {"KERAS_BACKEND": backend},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 1
    assert re.search(rf"backend \(.*{cause}.*pip install '\.\[train\]'", done.stderr)
    assert "Traceback" not in done.stderr


def test_data_without_indels_trains_and_says_so(tmp_path):
    (tmp_path / "x.maf").write_text(maf_text(150_000, indels=False))
    said = []
    source = Source(tmp_path / "x.maf", "anc", "a")
    model = train(source, tmp_path / "model", say=said.append, epochs=2, **SMALL)
    assert "no insertions" in said[0]
    assert "no deletions" in said[0]
    assert model.unit_length == pytest.approx(UNIT, rel=0.1)


def rewritten(table, path, change):
    with zipfile.ZipFile(table) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))


def test_cut_foreign_altered_and_future_model_files_are_refused(table, tmp_path):
    path = tmp_path / "model.npz"

    def refusal():
        with pytest.raises(InputError, match=r"model\.npz") as error:
            load_model_file(path)
        return str(error.value)

    assert "cannot be read" in refusal()
    path.write_bytes(table.read_bytes()[:-100])
    assert "cut or damaged" in refusal()
    np.savez(path, weights=np.array([{}], object))
    assert "not an EvoLSTM model" in refusal()
    rewritten(table, path, lambda name, data: data[:-1] + b"\7" if name == "children.npy" else data)
    assert "not the ones it was saved with" in refusal()
    rewritten(
        table, path, lambda _, data: data.replace(b'"format_version": 2', b'"format_version": 3')
    )
    assert "upgrade EvoLSTM" in refusal()


def test_the_manuals_snippet_runs(maf, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/training.md").read_text()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "clade.maf").symlink_to(maf)
    names = {}
    exec(re.search("```python\n(.*?)```", manual, re.S)[1], names)
    assert set(names["scores"]) == {"clade.npz", "jc69"}
    assert set(names["result"].sequences()) == {"x", "y"}
