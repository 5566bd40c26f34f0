"""Draw the aligner study's figure, and write its tables into docs/aligner-study.md.

Usage: python benchmarks/aligner_study/summarise.py RESULTS_FOLDER
"""

import json
import re
import sys
from itertools import pairwise, product
from pathlib import Path

import numpy as np
from scipy.stats import kendalltau

from evolstm_adapters.benchmarking.figures import accuracy_figure
from evolstm_adapters.benchmarking.summary import estimate, grouped, mean_of
from evolstm_adapters.benchmarking.table import Journal, Run

PAGE = Path(__file__).parents[2] / "docs/aligner-study.md"
LAYERS = {"jc69": "JC69", "gtr": "GTR", "evolstm": "EvoLSTM", "structure": "with structure"}
MEASURE = "ortholog_f1"

Table = list[list[str]]


def scores(runs: list[Run]) -> Table:
    cells, scales = grouped(runs, "aligner", "scale", "model"), sorted(grouped(runs, "scale"))
    table = [["aligner", *(f"distance {scale:g}" for scale in scales)]]
    for aligner in grouped(runs, "aligner"):
        means = [
            [100 * mean_of(cells[aligner, s, m], MEASURE).mean for m in LAYERS] for s in scales
        ]
        table.append([aligner, *(" → ".join(f"{mean:.1f}" for mean in own) for own in means)])
    return table


def layers(runs: list[Run]) -> Table:
    table = [
        ["distance", "layer added", "mean change in F1", "least and most", "ranking's τ", "best"]
    ]
    for scale, own in sorted(grouped(runs, "scale").items()):
        cells, names = grouped(own, "model", "aligner"), list(grouped(own, "aligner"))
        # [aligner, replicate], in points
        points = {
            model: 100 * np.array([[getattr(r, MEASURE) for r in cells[model, n]] for n in names])
            for model in LAYERS
        }
        for before, after in pairwise(LAYERS):
            old, new = points[before].mean(axis=1), points[after].mean(axis=1)
            mean, margin, _ = estimate((points[after] - points[before]).mean(axis=0))
            row = [f"{mean:+.2f} ± {margin:.2f}", f"{min(new - old):+.1f}, {max(new - old):+.1f}"]
            row += [f"{kendalltau(old, new).statistic:.2f}"]
            row = [cell.replace("-", "−") for cell in row]
            table.append([f"{scale:g}", LAYERS[after], *row, names[new.argmax()]])
    return table


def reality(pairs: dict[str, dict[str, dict[str, dict[str, float]]]]) -> Table:
    table = [["real pair", "measure", "real mean", *LAYERS.values()]]
    for (name, arms), measure in product(pairs.items(), ("coverage", "agreement")):
        real, *others = (
            100 * np.array([*arms[arm][measure].values()]) for arm in ("real", *LAYERS)
        )
        errors = [np.abs(each - real).mean() for each in others]
        cells = [f"**{x:.1f}**" if x == min(errors) else f"{x:.1f}" for x in errors]
        table.append([name, measure, f"{real.mean():.1f}", *cells])
    return table


def main(results: Path) -> None:
    runs = sorted(Journal(results).runs.values(), key=lambda run: (run.aligner, run.replicate))
    if not runs or any(run.status != "ok" for run in runs):
        sys.exit(f"{results}: the study has not run, or some aligner failed")
    runs.sort(key=lambda run: list(LAYERS).index(run.model))
    figure = accuracy_figure(runs, "model", "aligner", "divergence", MEASURE)
    for axes, title in zip(figure.axes, LAYERS.values(), strict=True):
        axes.set_title(title)
        # The windows differ far more than the models do, so only paired intervals say anything.
        for _, caps, bars in axes.containers:
            for artist in (*caps, *bars):
                artist.remove()
    figure.savefig(PAGE.with_suffix(".png"), dpi=110)
    real, text = json.loads((results / "reality.json").read_text()), PAGE.read_text()
    for name, table in {
        "scores": scores(runs),
        "layers": layers(runs),
        "reality": reality(real),
    }.items():
        lines = [f"| {' | '.join(row)} |\n" for row in table]
        lines.insert(1, "|---" * len(table[0]) + "|\n")
        text = re.sub(rf"(<!-- {name} -->\n\n)(\|.*\n)*", rf"\g<1>{''.join(lines)}", text)
    PAGE.write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
