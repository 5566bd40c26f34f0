"""What each setting does, from Python, YAML and flags."""

import re
import shutil
import tomllib
from dataclasses import fields, replace
from pathlib import Path

import pytest
import typer
import yaml
from written_files import TREE, contents, fasta, random_dna, write_fasta

import evolstm_adapters as evolstm
from evolstm_adapters.cli.main import app, main
from evolstm_adapters.simulating.settings import Settings

JOB = {"tree": TREE, "length": 300, "model": "jc69", "seed": 5}
FLAGS = [f"--{key}={value}" for key, value in JOB.items()]
NO_INDELS = {"insertion_rate": 0, "deletion_rate": 0}
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return stop.value.code, "".join(capsys.readouterr())

    return run


def differences(first, second):
    return sum(a != b for a, b in zip(first, second, strict=True)) / len(first)


def test_every_setting_is_a_flag():
    flags = {option.name for option in typer.main.get_command(app).commands["simulate"].params}
    settings = {field.name for field in fields(Settings)}
    assert settings - flags == {"clade_models"}


def test_python_and_the_command_line_agree(cli):
    status, message = cli("simulate", *FLAGS, "--out=out", "--format=fasta,sequences,events")
    result = evolstm.simulate(**JOB)
    assert status == 0
    assert result.alignment() == fasta(Path("out/true.fa"))
    assert result.sequences() == fasta(Path("out/sequences.fa"))
    assert {row.id: str(row.seq) for row in result.to_biopython()} == result.alignment()
    events = Path("out/events.tsv").read_text()
    assert "seed 5" in message
    for kind in ("substitution", "insertion", "deletion"):
        assert f" {events.count(kind)} {kind}s" in message


def test_a_replicate_is_the_same_alone_or_in_a_batch():
    batch = [result.alignment() for result in evolstm.simulate_many(**JOB, replicates=20)]
    assert len({str(alignment) for alignment in batch}) == 20
    assert batch[0] == evolstm.simulate(**JOB).alignment()
    assert batch[12] == evolstm.simulate(**JOB, first_replicate=13).alignment()


def test_each_tree_of_a_file_is_simulated_independently(tmp_path):
    (tmp_path / "trees.nwk").write_text(f"{TREE}\n{TREE}\n(x:0.1,y:0.1);\n")
    out = tmp_path / "out"
    evolstm.simulate_to_folder(**JOB | {"tree": tmp_path / "trees.nwk"}, replicates=2, out=out)
    found = [fasta(out / f"tree00{t}/rep00{r}/true.fa") for t in (1, 2, 3) for r in (1, 2)]
    assert len(set(map(str, found))) == 6
    assert list(found[-1]) == ["x", "y"]


def test_a_config_is_relative_to_its_folder_and_flags_override_it(cli):
    Path("job").mkdir()
    Path("job/t.nwk").write_text(TREE)
    write_fasta(Path("job/r.fa"), {"r": random_dna(50)})
    config = "Tree: t.nwk\nroot: r.fa\nmodel: HKY\nmodel_options: {kappa: 2e0}\nseed: 010\nout: o\n"
    Path("job/c.yaml").write_bytes(
        f"{config}ancestors: Yes\n".replace("\n", "\r\n").encode("utf-8-sig")
    )
    assert cli("simulate", "job/c.yaml", "--model-option", "deletion-rate=0")[0] == 0
    record = yaml.safe_load(Path("job/o/run.yaml").read_text())
    assert record["seed"] == 10
    assert record["settings"]["model-options"] == {"kappa": 2, "deletion_rate": 0}
    assert fasta(Path("job/o/sequences.fa"))["root"] == random_dna(50)
    assert cli("simulate", "job/c.yaml", *FLAGS, "--no-ancestors", "--out=p")[0] == 0
    assert fasta(Path("p/true.fa")) == evolstm.simulate(**JOB).alignment()


def test_a_record_repeats_its_run_or_says_what_changed(cli):
    write_fasta(Path("r.fa"), {"x": random_dna(500), "y": random_dna(70)})
    Path("t.nwk").write_text("((Homo sapiens:1,no:2):1,c:3):1;\n(Homo sapiens:1,no:2);")
    Path("c.yaml").write_text(
        "{tree: t.nwk, root: r.fa, model: hky, scale: 0.03, gamma-shape: 0.5, replicates: 2,\n"
        " model-options: {frequencies: [0.1, 0.2, 0.3, 0.4], insertion_rate: 1e-05},\n"
        " clade-models: [{clade: [Homo sapiens, no], model: jc69}]}"
    )
    assert cli("simulate", "c.yaml", "--out=one")[0] == 0
    Path("t.nwk").unlink()
    assert cli("simulate", "one/run.yaml", "--out=two", "--threads=3")[0] == 0
    assert contents(Path("one")) == contents(Path("two"))

    record = Path("one/run.yaml").read_text()
    Path("edited.yaml").write_text(record.replace("1.0e-05", "0.5"))
    status, message = cli("simulate", "edited.yaml", "--out=three")
    assert (status, "the model changed" in message) == (1, True)
    write_fasta(Path("r.fa"), {"x": random_dna(500, seed=1)})
    status, message = cli("simulate", "one/run.yaml", "--out=three")
    assert (status, "the root changed" in message) == (1, True)
    assert cli("simulate", "one/run.yaml", "--out=three", "--root=r.fa")[0] == 0


@pytest.mark.parametrize("clade", ["anc1", ["b", "a"]])
def test_a_clade_follows_its_own_model(clade):
    transitions_only = {"rates": [0, 1, 0, 0, 1, 0], **NO_INDELS}
    rows = evolstm.simulate(
        **JOB,
        model_options=NO_INDELS,
        clade_models=[{"clade": clade, "model": "gtr", "model-options": transitions_only}],
        ancestors=True,
    ).alignment()
    purines = {name: [base in "AG" for base in row] for name, row in rows.items()}
    assert purines["a"] == purines["b"] == purines["root"] != purines["c"]
    assert rows["a"] != rows["root"]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, 0.552),
        ({"scale": 0.1}, 0.094),
        ({"invariant_sites": 0.75}, 0.187),
        ({"gamma_shape": 1, "gamma_categories": 32}, 0.429),
    ],
)
def test_rate_settings_give_the_textbook_distance(settings, expected):
    job = JOB | {"tree": "(a:0.5,b:0.5);", "length": 40_000, "model_options": NO_INDELS}
    rows = evolstm.simulate(**job, **settings).alignment()
    assert differences(rows["a"], rows["b"]) == pytest.approx(expected, abs=0.01)


def test_unknown_bases_and_masking_are_inherited(tmp_path):
    root = write_fasta(tmp_path / "r.fa", {"r": "ACGTNNNRKacgt"})
    job = {"tree": "(a:2,b:2);", "root": root, "length": None, "model_options": NO_INDELS}
    for row in evolstm.simulate(**JOB | job).sequences().values():
        assert re.fullmatch("[ACGT]{4}NNNRK[acgt]{4}", row)
        assert row != "ACGTNNNRKacgt"


@pytest.mark.parametrize(
    ("tree", "note"),
    [
        ("(A:0,B:0);", "Nothing changed"),
        ("(A:0.1,B:0.1,C:0.1);", "The root was put at its outermost node"),
        ("(Homo sapiens:0.1,B:0.1);", "'Homo sapiens' as Homo_sapiens"),
    ],
)
def test_assumptions_are_stated(tmp_path, caplog, tree, note):
    evolstm.simulate_to_folder(**JOB | {"tree": tree}, out=tmp_path)
    assert len(caplog.messages) == 1
    assert note in caplog.text


def test_long_branches_run_when_allowed():
    job = JOB | {"tree": "(human:6.5,chimp:6.5);"}
    for option in ({"scale": 0.001}, {"allow_long_branches": True}, {"raw_lengths": True}):
        assert evolstm.simulate(**job, **option).names == ["human", "chimp"]


def test_counts_of_mutations_are_stopped_until_their_unit_is_given(tmp_path):
    job = JOB | {"tree": "((a:2,b:0):1.0,c:1);"}
    with pytest.raises(evolstm.InputError, match=r"is a whole number.*--scale"):
        evolstm.simulate(**job)
    for option in ({"scale": 0.003}, {"allow_long_branches": True}, {"raw_lengths": True}):
        assert evolstm.simulate(**job, **option).names == ["a", "b", "c"]
    evolstm.simulate_to_folder(**job, scale=1, out=tmp_path / "one")
    record = tmp_path / "one" / "run.yaml"
    evolstm.simulate_to_folder(record, out=tmp_path / "two")
    assert contents(tmp_path / "one") == contents(tmp_path / "two")
    with pytest.raises(evolstm.InputError, match="is a whole number"):
        evolstm.simulate(record, tree="(x:1,y:0,z:2);")


@pytest.mark.parametrize("tree", ["a:1;", "(a:1,b:1);", "(a:0,b:0,c:0);", "(a:1,b:1,c:0.5);"])
def test_other_whole_lengths_run(tree):
    assert evolstm.simulate(**JOB | {"tree": tree}).tree.lengths[1] in (0, 1)


def test_negative_lengths_run_as_0_when_asked(cli):
    flags = ["simulate", *FLAGS, "--tree=((a:0.1,b:0.2):-0.03,c:0.15);", "--out=one"]
    status, message = cli(*flags)
    assert (status, "--negative-as-zero" in message) == (1, True)
    assert cli(*flags, "--negative-as-zero")[0] == 0
    assert Path("one/tree.nwk").read_text() == "((a:0.1,b:0.2)anc1:0.0,c:0.15)root;\n"
    assert cli("simulate", "one/run.yaml", "--out=two")[0] == 0
    assert contents(Path("one")) == contents(Path("two"))


def test_fetching_every_contig_does_not_walk_them_all_each_time(tmp_path):
    class Counted(list):
        walks = 0

        def __iter__(self):
            self.walks += 1
            return super().__iter__()

    root = {f"c{number}": random_dna(20, number) for number in range(30)}
    job = {"tree": "(a:0,b:0.1);", "root": write_fasta(tmp_path / "r.fa", root), "length": None}
    result = evolstm.simulate(**JOB | job)
    result = replace(result, contigs=Counted(result.contigs))
    assert {name: result.sequences(name)["a"] for name in root} == root
    assert result.contigs.walks == 1


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--tree=(human:6.5,chimp:6.5);"], 1, "--scale"),
        (["--tree=((a:2,b:2):2,(c:2,d:2):2);"], 1, "millions of years"),
        (["--tree=(a:1e9,b:1);", "--allow-long-branches"], 1, "the limit is 1,000"),
        (["--tree=missing.nwk"], 1, "missing.nwk: cannot be read"),
        (["--model=jc96"], 1, "unknown model 'jc96'"),
        (["--model=missing.npz"], 1, "missing.npz"),
        (["--model-option=kappa=2"], 1, "its options are"),
        (["--length=1e11", "--replicates=1e6"], 1, "needs at least"),
        (["--gamma-shape=0"], 1, "gamma shape"),
        (["--model-option=kappa"], 2, "KEY=VALUE"),
        (["--format=fastq"], 2, "did you mean 'fasta'"),
        (["--length=0"], 2, "whole number"),
        (["--length=10.000"], 2, "whole number"),
        (["--length=nan"], 2, "whole number"),
        (["--threads=100000"], 2, "from 1 to 1024"),
        (["--scale=-1"], 2, "not negative"),
        (["--root=r.fa"], 2, "not both"),
    ],
)
def test_bad_flags_get_one_message_and_leave_nothing(cli, flags, status, message):
    found = cli("simulate", *FLAGS, *flags, "--out=new/out")
    assert found[0] == status
    assert message in found[1]
    assert not Path("new").exists()


@pytest.mark.parametrize("left_out", ["--tree", "--length", "--out"])
def test_a_missing_flag_is_misuse(cli, left_out):
    flags = [flag for flag in [*FLAGS, "--out=out"] if not flag.startswith(left_out)]
    status, message = cli("simulate", *flags)
    assert (status, left_out in message) == (2, True)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("seed: 1\nreplicats: 2", "line 2: unknown key 'replicats'; did you mean 'replicates'?"),
        ("seed: 1\nseed: 2", "line 2: not valid YAML: a key must be a word that is given only"),
        ("seed: 1\nSeed: 2", "line 2: seed is given twice"),
        ("scale: 0,5", "line 1: scale: must be a number"),
        ("ancestors: maybe", "true or false"),
        ("format: [maf", "not valid YAML"),
        ("model-options:\n\tkappa: 2", "line 2: not valid YAML"),
        ("(a:1,b:1);", "not a config file"),
        ("[" * 3000, "not valid YAML"),
        ("clade-models: [{clade: anc9, model: hky}]", "unknown node 'anc9'"),
        ("clade-models: [{clade: a}]", "needs a `clade` and a `model`"),
        ("format-version: 9", "format version 9"),
        ("format-version: 1", "needs its seed"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_configs_are_refused_with_the_place(cli, config, message):
    Path("c.yaml").write_text(config)
    status, found = cli("simulate", "c.yaml", *FLAGS, "--out=out")
    assert status == 1
    assert message in found


def test_the_jc69_example_runs(cli):
    assert cli("simulate", EXAMPLES / "demo-jc69.yaml", "--out=out")[0] == 0
    assert list(fasta(Path("out/true.fa"))) == ["gorilla", "human", "chimp", "orangutan"]
    demo, swapped = (
        yaml.safe_load((EXAMPLES / f"demo{n}.yaml").read_text()) for n in ("", "-jc69")
    )
    assert swapped == demo | {"model": "jc69"}


def test_a_model_from_another_package_plugs_in(cli, tmp_path, monkeypatch):
    package = EXAMPLES / "slippage-model"
    points = tomllib.loads((package / "pyproject.toml").read_text())["project"]["entry-points"]
    ((group, models),) = points.items()
    installed = tmp_path / "site" / "slippage_model-1.0.dist-info"
    installed.mkdir(parents=True)
    (installed / "METADATA").write_text("Name: slippage-model\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text(
        f"[{group}]\nslippage = {models['slippage']}\nbroken = no_such_module:model\n"
    )
    shutil.copy(package / "slippage_model.py", installed.parent)
    monkeypatch.syspath_prepend(installed.parent)

    status, listing = cli("models")
    assert status == 0
    assert re.search(r"slippage +Uniform substitutions", listing)
    assert re.search(r"broken +cannot be loaded", listing)
    assert "slip_rate: 0.4" in cli("models", "slippage")[1]
    flags = ["--model=slippage", "--model-option=slip_rate=2", "--format=events", "--out=out"]
    assert cli("simulate", *FLAGS, *flags)[0] == 0
    events = [line.split("\t") for line in Path("out/events.tsv").read_text().splitlines()[1:]]
    indels = [ref + alt for *_, kind, _, ref, alt in events if kind != "substitution"]
    assert len(indels) > 40
    assert set(map(len, indels)) == {1}
