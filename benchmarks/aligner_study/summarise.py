"""Draw the aligner study's plots and print its tables as Markdown.

Usage: python benchmarks/aligner_study/summarise.py RESULTS_FOLDER [PLOT_FOLDER]
"""

import sys
from pathlib import Path

from evolstm_adapters.benchmarking.figures import accuracy_figure, difference_figure
from evolstm_adapters.benchmarking.report import shown
from evolstm_adapters.benchmarking.summary import grouped, mean_of, paired_difference
from evolstm_adapters.benchmarking.table import Journal, Run

MODELS = ("evolstm", "gtr", "jc69")
EVENTS = ("substitutions", "insertions", "deletions", "inserted_bases", "deleted_bases")


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(row), "|")
    print()


def print_events(runs: list[Run]) -> None:
    simulations = [cell[0] for cell in grouped(runs, "scale", "model", "replicate").values()]
    rows = [
        [f"{arm[0].divergence:.2f}", model, shown(mean_of(arm, "identity"), 3)]
        + [shown(mean_of(arm, field), 1) for field in EVENTS]
        for (_, model), arm in grouped(simulations, "scale", "model").items()
    ]
    print_table(["distance", "model", "identity", *(e.replace("_", " ") for e in EVENTS)], rows)


def print_accuracy(runs: list[Run]) -> None:
    rows = []
    for (_, aligner), cell in grouped(runs, "scale", "aligner").items():
        own, gtr, jc69 = (grouped(cell, "model")[model] for model in MODELS)
        row = [f"{own[0].divergence:.2f}", aligner, f"{mean_of(own, 'f1').mean * 100:.1f}"]
        for other, field in ((jc69, "f1"), (gtr, "f1"), (gtr, "normalised_f1")):
            mean, margin, _ = paired_difference(own, other, field)
            text = f"{mean * 100:+.2f} ± {margin * 100:.2f}".replace("-", "−")
            row.append(f"**{text}**" if abs(mean) > margin else text)
        rows.append(row)
    header = ["distance", "aligner", "F1 (%), `evolstm`", "minus `jc69`", "minus `gtr`"]
    print_table([*header, "minus `gtr`, gaps normalised"], rows)


def print_rankings(runs: list[Run]) -> None:
    """On the replicates that every aligner ran."""
    common = min(max(run.replicate for run in own) for own in grouped(runs, "aligner").values())
    rows = []
    for (_, model), arm in grouped(runs, "scale", "model").items():
        by_aligner = grouped((run for run in arm if run.replicate <= common), "aligner")
        order = sorted(by_aligner, key=lambda name: -mean_of(by_aligner[name], "f1").mean)
        rows.append([f"{arm[0].divergence:.2f}", model, ", ".join(order)])
    print_table(["distance", "model", "best to worst"], rows)


def main(results: Path, plots: Path = Path(__file__).parents[2] / "docs") -> None:
    runs = list(Journal(results).runs.values())
    if not runs or any(run.status != "ok" for run in runs):
        sys.exit(f"{results}: the study has not run, or some aligner failed")
    aligners = sorted(grouped(runs, "aligner").items(), key=lambda it: -mean_of(it[1], "f1").mean)
    rank = {name: place for place, (name, _) in enumerate(aligners)}
    runs.sort(key=lambda run: (run.scale, MODELS.index(run.model), rank[run.aligner]))
    difference_figure(runs).savefig(plots / "aligner-study.png", dpi=120)
    by_identity = accuracy_figure(runs, "aligner", "model", "identity")
    by_identity.savefig(plots / "aligner-study-identity.png", dpi=120)
    print_events(runs)
    print_accuracy(runs)
    print_rankings(runs)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
