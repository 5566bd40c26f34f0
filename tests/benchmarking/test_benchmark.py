"""The grid of runs, its table and its report."""

import re
import sys
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from small_runs import tool
from written_files import random_dna

from evolstm_adapters import InputError, benchmark, score
from evolstm_adapters.benchmarking.config import read_benchmark
from evolstm_adapters.benchmarking.figures import accuracy_figure
from evolstm_adapters.benchmarking.summary import estimate, paired_difference
from evolstm_adapters.benchmarking.table import Run
from evolstm_adapters.readers.maf import read_maf


def untimed(runs):
    return [replace(run, wall_seconds=0, cpu_seconds=0, peak_memory_mb=0) for run in runs]


def test_every_combination_gets_a_row_and_users_names_stay_text(space):
    names = ["<b>$x^$", "=1+1"]
    models = [{"name": names[0], "model": "hky", "model-options": {"kappa": 2}}, "jc69"]
    aligners = [
        space.pad,
        space.pad | {"name": names[1]},
        {"name": "<i>", "command": "nil {input}"},
    ]
    runs = benchmark(space.config(models=models, scales=[1, 3], aligners=aligners))
    grid = product([names[0], "jc69"], [1, 3], [1, 2], ["pad", names[1], "<i>"])
    assert [(run.model, run.scale, run.replicate, run.aligner) for run in runs] == list(grid)
    assert [row["aligner"] for row in space.table[:2]] == ["pad", "'=1+1"]
    assert float(space.table[0]["f1"]) == pytest.approx(runs[0].f1, abs=1e-6)
    page = (space.out / "report.html").read_text()
    assert "<b>" not in page and "<i>" not in page and "&lt;b&gt;$x^$" in page
    distant = any(run.off_target_pairs for run in runs)
    assert re.findall(r'(?:src|href)="(.{14})', page) == ["data:image/svg"] * (8 + distant)


def test_rows_agree_with_the_kept_files(space, no_figures):
    aligners = [space.pad | {"name": "../pad"}]
    for run in benchmark(space.config(scales=[4], aligners=aligners), keep_files=True):
        folder = space.out / run.files
        (output,) = folder.glob("*/*.out")
        result = score(folder / "true.maf", output)
        assert (run.f1, run.column_score) == (result.f1, result.column_score)
        (block,) = read_maf(folder / "true.maf")
        same = [
            x == y
            for one, other in combinations(block, 2)
            for x, y in zip(one.text, other.text, strict=True)
            if ord("-") not in (x, y)
        ]
        assert run.identity == pytest.approx(np.mean(same))
        assert run.divergence == pytest.approx(4 * (0.06 + 0.08 + 0.08) / 3)


@pytest.mark.parametrize("root", [{}, {"root": "root.fa", "length": None, "window": 300}])
def test_models_share_roots_and_replicates_do_not(space, no_figures, root):
    config = space.config(tree="(a:0,b:0.1);", models=["gtr", "jc69"], replicates=4, **root)
    runs = benchmark(config, keep_files=True)
    roots = [(space.out / run.files / "sequences.fa").read_text().split(">")[1] for run in runs]
    assert roots[:4] == roots[4:] and len(set(roots)) == 4


def test_matched_indels_follow_another_model(space, no_figures):
    odd = {"insertion-rate": 0.5, "deletion-rate": 0.2, "insertion-lengths": [0, 0, 1]}
    models = [{"model": "gtr", "model-options": odd}, {"model": "jc69", "match-indels": "gtr"}]
    aligners = [{"name": "none", "command": "true {target} {query}"}]
    config = space.config(models=models, aligners=aligners, length=100_000, replicates=1)
    source, matched = benchmark(config)
    assert matched.inserted_bases == 3 * matched.insertions
    for field in ("substitutions", "insertions", "deletions"):
        assert getattr(matched, field) == pytest.approx(getattr(source, field), rel=0.1)


def test_windows_avoid_n(space, no_figures):
    (space.folder / "gappy.fa").write_text(">r\n" + "N" * 300 + "acgt" * 25 + "N" * 300)
    config = space.config(root="gappy.fa", length=None, window=100, unmask=True)
    (run,) = benchmark(config, replicates=1, keep_files=True)
    assert run.root == "r:301-400"
    assert "ACGT" in (space.out / run.files / "sequences.fa").read_text()
    with pytest.raises(InputError, match="only 1 separate windows"):
        benchmark(config)


def test_a_pairwise_aligner_that_finds_nothing_scores_zero_on_its_pairs(space, no_figures):
    aligners = [{"name": "none", "command": "true {target} {query}"}]
    config = space.config(tree="(a:0,b:0,c:0,d:0);", aligners=aligners, replicates=1)
    assert [(run.true_pairs, run.f1) for run in benchmark(config)] == [(6 * 500, 0)]
    assert benchmark(config, reference="c", overwrite=True)[0].true_pairs == 3 * 500


def test_divergence_and_identity_are_those_of_the_scored_pairs(space):
    aligners = [{"name": "none", "command": "true {target} {query}"}, space.pad]
    tree = "((a:0.01,b:0.02):0.1,c:0.3);"
    config = space.config(tree=tree, aligners=aligners, reference="a", replicates=1)
    pairwise, whole = benchmark(config, keep_files=True)
    assert pairwise.divergence == pytest.approx((0.03 + 0.41) / 2)
    assert whole.divergence == pytest.approx((0.03 + 0.41 + 0.42) / 3)
    ((own, *others),) = read_maf(space.out / pairwise.files / "true.maf")
    columns = [pair for other in others for pair in zip(own.text, other.text, strict=True)]
    same = [x == y for x, y in columns if ord("-") not in (x, y)]
    assert pairwise.identity == pytest.approx(np.mean(same)) != whole.identity
    page = (space.out / "report.html").read_text()
    assert re.search(r"with a</td>\s*<td>0.220<", page) and re.search(
        r"all</td>\s*<td>0.287<", page
    )


def test_off_target_pairs_are_shown_apart(space):
    tool("lastz", *[space.folder / "root.fa[multiple]"] * 2, "--format=maf")
    repeat = random_dna(300, 1)
    (space.folder / "old.fa").write_text(f">r\n{repeat}{random_dna(2000, 2)}{repeat}\n")
    config = space.config(tree="(a:0,b:0);", root="old.fa", length=None, aligners=["lastz"])
    (run,) = benchmark(config, replicates=1)
    assert (run.off_target_pairs, run.on_target_f1) == (600, 1) and run.f1 < 0.9
    assert space.table[0]["off_target_pairs"] == "600"
    assert "Accuracy without off-target pairs" in (space.out / "report.html").read_text()


@pytest.mark.parametrize("models", [1, 3])
@pytest.mark.parametrize(
    "names",
    [
        ["mafft", "kalign", "minimap2", "lastz", "clustalo"],
        [f"progressive-aligner-{number}-with-the-true-tree" for number in range(8)],
        ["W" * 150, "mafft"],
    ],
)
def test_the_legend_is_whole(names, models):
    runs = [
        Run(f"m{model}", 1, 1, name, "ok", "", 0.1, 0.9, 0, 0, 0, 0, 0, f1=0.9)
        for model, name in product(range(models), names)
    ]
    figure = accuracy_figure(runs, "model", "aligner", "divergence")
    figure.draw_without_rendering()
    (legend,) = figure.legends
    box = legend.get_window_extent()
    assert all(figure.bbox.contains(*corner) for corner in box.corners())
    assert not any(box.overlaps(axes.get_tightbbox()) for axes in figure.axes)
    assert [text.get_text().replace("\n", "") for text in legend.get_texts()] == names


def test_a_seqfile_lists_the_tree_and_each_genome(space, no_figures):
    code = "import sys; t, *g = open(sys.argv[1]); [print(open(x.split()[1]).read()) for x in g]"
    aligners = [{"name": "all", "command": [sys.executable, "-c", code, "{seqfile}"]}]
    (run,) = benchmark(space.config(tree="(a:0,b:0,c:0);", aligners=aligners, replicates=1))
    assert run.f1 == 1


def test_peak_memory_is_the_aligners_own(space, no_figures):
    aligners = [space.pad, space.script("large", "x = b'x' * 150_000_000")]
    small, large = benchmark(space.config(aligners=aligners, replicates=1))
    assert small.peak_memory_mb < 40 and 150 < large.peak_memory_mb < 190


def test_threads_and_a_cluster_give_the_same_rows(space, no_figures):
    distributed = pytest.importorskip("distributed")
    config = space.config(models=["jc69", "gtr"], aligners=[space.pad])
    alone = benchmark(config, threads=1)
    assert untimed(benchmark(config, threads=3, overwrite=True)) == untimed(alone)
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, **options) as cluster:
        remote = benchmark(config, scheduler=cluster.scheduler_address, overwrite=True)
    assert untimed(remote) == untimed(alone) and space.calls == 12


@pytest.mark.parametrize("count", [2, 3, 10, 500])
def test_intervals_are_students(count):
    values = np.random.default_rng(1).normal(size=count)
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert estimate([*values, None]) == pytest.approx(
        (values.mean(), (high - low) / 2, count), 1e-4
    )


def test_differences_are_paired_by_replicate():
    def runs(scores):
        return [Run("m", 1, n, "a", "ok", "", 0, 1, 0, 0, 0, 0, 0, f1=f1) for n, f1 in scores]

    own, other = runs([(1, 0.5), (2, 0.9), (3, 0.1)]), runs([(3, None), (2, 0.8), (1, 0.4)])
    assert paired_difference(own, other, "f1") == pytest.approx((0.1, 0, 2))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"aligners": ["maft"]}, "did you mean 'mafft'"),
        ({"aligners": ["mafft", "MAFFT"]}, "listed twice"),
        ({"aligners": []}, "must not be empty"),
        ({"aligners": [{"name": "x", "command": "x {input} > {output}"}]}, "without a shell"),
        ({"aligners": [{"name": "x", "command": "x {inptu}"}]}, "did you mean 'input'"),
        ({"aligners": [{"name": "x", "command": "x {target}"}]}, "a command needs"),
        ({"aligners": [{"name": "x", "command": "x '{input}"}]}, "no closing quotation"),
        ({"models": ["jc96"]}, "unknown model"),
        ({"models": [{"model": "gtr", "match-indels": "gtr"}]}, "not a listed model"),
        ({"aligner": 2}, r"line \d+: unknown key 'aligner'; did you mean 'aligners'"),
        ({"scales": [1, 0]}, "above 0"),
        ({"scales": [1, 100]}, "substitutions per site"),
        ({"root": "root.fa"}, "either `root`"),
        ({"window": 10}, "there is none"),
        ({"reference": "z"}, "unknown tip"),
        ({"tree": "(a:0.1);"}, "nothing to align"),
        ({"tree": "(a:1,b:1);(a:1,b:1);"}, "several trees"),
        ({"replicates": 200_000}, "the limit is 100,000"),
        ({"length": 10**10}, "the limit is 2,000,000,000"),
    ],
)
def test_bad_settings_are_refused_before_any_work(space, settings, message):
    with pytest.raises(InputError, match=message):
        benchmark(space.config(**settings))
    assert not space.out.exists()


@pytest.mark.parametrize(
    "name", ["examples/aligner-benchmark/benchmark.yaml", "benchmarks/aligner_study/study.yaml"]
)
def test_the_shipped_configs_are_valid(name):
    config = read_benchmark(Path(__file__).parents[2] / name, {"out": "unused"})
    assert len(config.aligners) > 4 and len(config.models) > 1
    assert "study" in name or (config.shared.root.is_file() and config.shared.tree.is_file())
