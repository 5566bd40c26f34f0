"""Benchmarks with a structure and annotations."""

import csv
import re
import sys

import pytest
from genes_in_genomes import cds_lines, open_frame
from small_runs import tool
from written_files import random_dna, wrapped_fasta, write_fasta

import evolstm_adapters as evolstm
from evolstm_adapters.cli.main import app

STRUCTURE = {
    kind: {"rate": 0.002, "lengths": "geometric:700"}
    for kind in ("inversion", "duplication", "deletion")
}


@pytest.fixture
def genome(space):
    tool("minimap2", "--version")
    contigs = {
        f"chr{n}": random_dna(2000, n) + open_frame(300, n) + random_dna(900, 10 + n)
        for n in range(1, 7)
    }
    (space.folder / "a.gff3").write_text(
        "".join(cds_lines(n, [(2000, 2906)], "+", f"ID={n}") for n in contigs)
    )
    write_fasta(space.folder / "root.fa", contigs)
    return {"root": "root.fa", "length": None, "annotations": "a.gff3", "aligners": ["minimap2"]}


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def test_the_report_its_figures_and_its_tables(space, genome):
    models = [{"name": "<moved>", "model": "jc69", "structure": STRUCTURE}, "jc69"]
    config = space.config(**genome, models=models, replicates=1, **{"keep-files": True})
    moved, plain = evolstm.benchmark(config)
    assert moved.structural_events > 5 and not plain.structural_events
    assert moved.ortholog_true_pairs < moved.true_pairs and plain.ortholog_f1 == plain.f1
    assert re.match(r"\d\.\d+-r\d+$", moved.version)

    kept = space.out / moved.files
    again = evolstm.score(kept / "true.maf", sorted(kept.glob("minimap2/*")))
    own = {
        name: [r for r in rows(space.out / f"{name}.tsv") if r["model"] == "<moved>"]
        for name in ("pairs", "strata", "breakpoints")
    }
    assert {(r["genome"], r["other_genome"]): int(r["correct_pairs"]) for r in own["pairs"]} == {
        pair: counts.correct_pairs for pair, counts in again.per_pair.items()
    }
    assert {r["stratum"]: int(r["ortholog_true_pairs"]) for r in own["strata"]} == {
        name: again.strata[name].orthologs.true_pairs
        for name in ("coding", "duplicated", "inverted", "rest")
    }
    assert [int(r["found"]) for r in own["breakpoints"]] == [row.found for row in again.breakpoints]

    page, figures = (
        (space.out / "report.html").read_text(),
        {path.stem for path in space.out.glob("figures/*.svg")},
    )
    assert {
        "precision-recall",
        "pairs",
        "strata-recall",
        "events-found",
        "dot-plot",
        "orthologs",
    } <= figures
    assert page.count("data:image/svg+xml") == len(figures)
    assert "<moved>" not in page and moved.version in page
    plotted = moved.dot_plot
    assert {y1 < y0 for _, y0, _, y1 in plotted["true"]} == {True, False}
    assert max(chain[2] for chain in plotted["predicted"]) < plotted["borders"][0][-1]
    assert evolstm.benchmark(config) == [moved, plain]


def test_no_aligner_is_told_which_chromosomes_correspond(space, genome, no_figures):
    spy = [
        sys.executable,
        "-S",
        "-c",
        "import sys; print(*(open(p).read() for p in sys.argv[1:]), sep='')",
        "{genomes}",
    ]
    config = space.config(
        **genome | {"aligners": [{"name": "spy", "command": spy}]},
        structure={"inversion": STRUCTURE["inversion"]},
        replicates=1,
        scale=0.01,
        **{"keep-files": True},
    )
    (run,) = evolstm.benchmark(config)
    seen = wrapped_fasta((space.out / run.files / "spy/all.out").read_text())
    assert list(seen) == [f"{tip}.s{n}" for tip in "abc" for n in range(1, 7)]
    orders = {tuple(dna[:12] for name, dna in seen.items() if name[0] == tip) for tip in "abc"}
    assert len(orders) == 3 and len({frozenset(order) for order in orders}) == 1


@pytest.mark.parametrize(
    "where", [{"structure": "primate"}, {"models": [{"model": "jc69", "structure": "primate"}]}]
)
def test_a_global_aligner_is_refused_with_the_reason(space, where):
    with pytest.raises(
        evolstm.InputError, match="pad: a global aligner must be told which contigs"
    ):
        evolstm.benchmark(space.config(**where))
    assert not space.calls


def test_a_window_takes_its_annotations_along(space, genome, no_figures):
    config = space.config(**genome, window=3000, omega=0, format="genes", **{"keep-files": True})
    for run in evolstm.benchmark(config):
        proteins = {
            (space.out / run.files / f"genes/{node}.proteins.fa").read_text()
            for node in ("root", "a", "c")
        }
        assert [text.split()[0] for text in proteins] == [f">{run.root.partition(':')[0]}"]
        assert run.details["strata"][0]["true_pairs"] == 3 * 906


def test_the_other_settings_of_simulate_apply_and_tell_benchmarks_apart(space, no_figures):
    no_indels = {"insertion_rate": 0, "deletion_rate": 0}
    shared = {
        "models": None,
        "model": "jc69",
        "model-options": no_indels,
        "ancestors": True,
        "bgzip": True,
    }
    first, second = evolstm.benchmark(space.config(**shared), scale=2)
    assert (first.f1, first.true_pairs, first.insertions) == (1, 1500, 0)
    assert first.divergence == pytest.approx(2 * 0.22 / 3)
    (alone,) = evolstm.benchmark(
        space.config(**shared), scale=2, first_replicate=2, replicates=1, overwrite=True
    )
    assert (alone.replicate, alone.substitutions) == (2, second.substitutions)
    with pytest.raises(evolstm.InputError, match="that these settings do not give"):
        evolstm.benchmark(
            space.config(**shared), scale=2, clade_models=[{"clade": "c", "model": "hky"}]
        )


def test_shared_options_reach_every_model_or_are_refused(space):
    with pytest.raises(evolstm.InputError, match="kappa"):
        evolstm.benchmark(space.config(models=["hky", "jc69"]), model_options={"kappa": 5})
    with pytest.raises(evolstm.InputError, match="`model` or `models`"):
        evolstm.benchmark(space.config(model="hky"))


def test_aligners_of_pairs_and_of_all_genomes_have_one_truth(space, genome, no_figures):
    tool("progressiveMauve", "--version")
    genome |= {"aligners": ["nucmer", "progressivemauve"], "structure": STRUCTURE}
    nucmer, mauve = evolstm.benchmark(space.config(**genome, replicates=1))
    assert nucmer.true_pairs == mauve.true_pairs > mauve.ortholog_true_pairs
    assert min(nucmer.ortholog_f1, mauve.ortholog_f1) > 0.9


def test_flags_alone_make_a_benchmark(space, genome, no_figures):
    flags = f"--root {space.folder}/root.fa --structure primate --model hky"
    flags += " --aligners minimap2,minimap2-asm20"
    flags += f" --model-option kappa=9 --scale 1,2 --replicates 1 --out {space.out}"
    app(["benchmark", "--tree", "(a:0.01,b:0.01);", *flags.split()], standalone_mode=False)
    assert [(row["model"], row["scale"], row["status"]) for row in space.table[::2]] == [
        ("hky", "1", "ok"),
        ("hky", "2", "ok"),
    ]
