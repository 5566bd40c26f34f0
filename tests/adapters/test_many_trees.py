"""Many trees in one run, and inputs that are already in memory."""

import io
import logging

import numpy as np
import pytest
import yaml
from Bio import Phylo
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from written_files import contents, fasta, random_dna, write_fasta

import evolstm_adapters as evolstm
from evolstm_adapters.simulating import api, rehearsal
from evolstm_adapters.writers.formats import FORMATS
from evolstm_plugin import shipped
from tree_sim.pilot import Pilot

SHALLOW, DEEP = "((a:0.02,b:0.03)ab:0.01,c:0.04);", "((a:0.9,c:0.5):0.4,b:1.5);"


def alignments(**settings):
    return [result.alignment() for result in evolstm.simulate_many(**{"seed": 1} | settings)]


@pytest.mark.parametrize("model", ["evolstm", "hky"])
def test_a_result_depends_on_its_place_and_not_on_its_neighbours(model):
    def last(trees, lengths, shapes, threads):
        api._kept_calibration.cache_clear()
        job = {"length": [*lengths, 700], "gamma_shape": [*shapes, 0.7], "threads": threads}
        return alignments(tree=[*trees, SHALLOW], model=model, **job)[-1]

    first = last([SHALLOW, SHALLOW], [10, 10], [0.7, 0.7], 1)
    assert first == last([DEEP, "(x:0.1,y:0.1);"], [500_000, 90], [0.6, 3], 2)
    assert first != last([SHALLOW], [10], [0.7], 1)


def test_a_loop_calibrates_once_and_gets_what_a_fresh_call_gets(monkeypatch):
    api._kept_calibration.cache_clear()
    job, pilots, make = {"root": random_dna(3000), "seed": 1}, [], Pilot.of
    monkeypatch.setattr(Pilot, "of", lambda *given: pilots.append(1) or make(*given))
    fresh = evolstm.simulate(tree=SHALLOW, **job).alignment()
    evolstm.simulate(tree=DEEP, **job)
    assert evolstm.simulate(tree=SHALLOW, **job).alignment() == fresh
    assert len(pilots) == 1
    evolstm.simulate(tree=SHALLOW, root=random_dna(3000, 1, "AAATTTCG"))
    assert len(pilots) == 2


def test_a_model_file_that_was_replaced_is_read_again(tmp_path):
    job, found = {"tree": SHALLOW, "length": 2000, "seed": 1}, []
    for name in ("evolstm", "evolstm-zymoseptoria"):
        (tmp_path / "m.npz").write_bytes((shipped._WEIGHTS / f"{name}.npz").read_bytes())
        found.append(evolstm.simulate(**job, model=tmp_path / "m.npz").alignment())
        assert found[-1] == evolstm.simulate(**job, model=name).alignment()
    assert found[0] != found[1]


@pytest.mark.parametrize("model", ["evolstm", "jc69"])
def test_each_tree_has_its_own_length_and_shape_and_keeps_its_branch_length(model):
    shapes, lengths = np.array([0.18, 0.7, 90]), [10**6, 10**6 + 1, 10**6 + 2]
    job = {"model": model, "model_options": {"indels": False}, "ancestors": True, "seed": 1}
    results = evolstm.simulate_many(
        tree=["(a:0.3);"] * 3, length=lengths, gamma_shape=shapes, **job
    )
    differences = []
    for result, length in zip(results, lengths, strict=True):
        root, tip = result.to_numpy()
        assert len(root) == length
        assert result.counts.totals["substitutions"] == pytest.approx(0.3 * length, rel=0.03)
        differences.append(np.mean(root != tip))
    assert differences[0] * 1.15 < differences[1] < differences[2] / 1.08


@pytest.mark.parametrize("formats", ["fasta", "maf,genomes,sequences", "vcf"])
def test_batches_of_files_equal_those_written_one_by_one(tmp_path, monkeypatch, formats):
    job = {"tree": [SHALLOW] * 150, "length": [200] * 149 + [60_000], "model": "jc69", "seed": 1}
    job |= {"format": formats, "replicates": 1 + ("maf" in formats), "bgzip": formats == "vcf"}
    evolstm.simulate_to_folder(**job, out=tmp_path / "batched")
    monkeypatch.setattr(api, "_MANY", 10**9)
    evolstm.simulate_to_folder(tmp_path / "batched/run.yaml", out=tmp_path / "plain", threads=1)
    written = contents(tmp_path / "batched")
    assert written == contents(tmp_path / "plain")
    assert set(yaml.safe_load(written.pop("run.yaml"))["outputs"]) == set(written)


def test_trees_in_memory_are_their_text(caplog):
    exact = "((a:0.123456789012,'b c':1e-9)95:0.25,c:0.5)top:0.125;"
    wanted = alignments(tree=f"{exact} {DEEP}", length=300, ancestors=True)
    objects = Phylo.parse(io.StringIO(f"{exact}\n{DEEP}"), "newick")
    caplog.clear()
    with caplog.at_level(logging.WARNING):
        assert alignments(tree=objects, length=300, ancestors=True) == wanted
    assert "holds 2 trees" not in caplog.text
    one = Phylo.read(io.StringIO(exact), "newick")
    assert evolstm.simulate(tree=one, length=9).tree == evolstm.simulate(tree=exact, length=9).tree


def test_a_root_in_memory_is_its_file_and_the_run_repeats(tmp_path):
    contigs, job = (
        {"x": random_dna(400, 1, "ACGTacgtN"), "y": random_dna(90)},
        {"tree": DEEP, "seed": 1},
    )
    records = [SeqRecord(Seq(letters), name) for name, letters in contigs.items()]
    wanted = evolstm.simulate(**job, root=write_fasta(tmp_path / "r.fa", contigs)).genomes()
    for root in (contigs, records, iter(records), {each.id: each for each in records}):
        assert evolstm.simulate(**job, root=root).genomes() == wanted
    alone = evolstm.simulate(**job, root={"chr1": contigs["x"]}).genomes()
    for root in (contigs["x"], Seq(contigs["x"]), SeqRecord(Seq(contigs["x"]))):
        assert evolstm.simulate(**job, root=root).genomes() == alone
    evolstm.simulate_to_folder(**job, root=records, out=tmp_path / "a")
    evolstm.simulate_to_folder(tmp_path / "a/run.yaml", out=tmp_path / "b")
    assert fasta(tmp_path / "a/root.fa") == contigs
    assert contents(tmp_path / "a")["true.maf"] == contents(tmp_path / "b")["true.maf"]


def test_the_array_is_the_alignment():
    result = evolstm.simulate(tree=DEEP, root=random_dna(600, 2, "ACGTacgtNr"), seed=1)
    rows = result.alignment()
    assert list(map("".join, result.to_numpy(letters=True))) == [rows[n] for n in result.names]
    codes = [["ACGT-".find(letter.upper()) % 6 for letter in row] for row in rows.values()]
    assert result.to_numpy().tolist() == codes
    assert set(result.to_numpy().ravel()) == set(range(6))


@pytest.mark.parametrize("model", ["evolstm", "gtr", shipped._WEIGHTS / "evolstm-zymoseptoria.npz"])
def test_without_indels_the_branch_lengths_hold(model):
    job = {"tree": "(a:0.1,b:0.1);", "length": 10**6, "model": model, "seed": 1}
    result = evolstm.simulate(**job, model_options={"indels": "false"})
    made = {"substitutions": pytest.approx(2e5, rel=0.03), "insertions": 0, "deletions": 0}
    assert result.counts.totals == made
    assert evolstm.simulate(**job).counts.totals["deletions"] > 5000


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tree": []}, "tree: the list is empty"),
        ({"tree": [SHALLOW, 3]}, "must be a file, Newick text, or a tree of"),
        ({"tree": [SHALLOW, "(a:1,b);"]}, "tree 2, line 1, column 6: the branch above 'b' has no"),
        ({"tree": Phylo.read(io.StringIO("(a:1,b);"), "newick")}, "'b' has no length"),
        ({"length": [5, 6]}, "length: has 2 values for 1 tree"),
        ({"tree": [SHALLOW] * 2, "gamma_shape": [1, 0]}, "the gamma shape is 0"),
        ({"length": None, "root": "ACGT" * 9 + "U"}, "base 37 of 'chr1': 'U' is not a DNA letter"),
        ({"length": None, "root": "data"}, "data: "),
        ({"length": None, "root": {"a b": "ACGT"}}, "a name of its own"),
        ({"length": None, "root": {"a": ""}}, "'a' is empty"),
        ({"model_options": {"indels": "few"}}, "indels must be true or false"),
    ],
)
def test_bad_input_is_named(settings, message):
    with pytest.raises(evolstm.InputError, match=message):
        alignments(**{"tree": SHALLOW, "length": 10} | settings)


def test_the_rehearsal_runs_with_every_format_that_it_may_be_given(tmp_path):
    rehearsal._rehearse(tmp_path, [name for name, form in FORMATS.items() if not form.needs_genes])
    assert {"true.maf", "events.tsv", "bam/a.bam"} <= set(contents(tmp_path / "out"))
