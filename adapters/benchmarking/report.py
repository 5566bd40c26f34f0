"""The benchmark's HTML report."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from ..reports.page import as_svg, render_page
from ..scoring.breakpoints import FLANK
from ..scoring.positions.off_target import REACH
from .figures import accuracy_figure, difference_figure
from .genome_figures import MOST_ROWS, dot_plot_figure, f1, grid_figure, ratio
from .summary import Estimate, grouped, mean_of, paired_difference
from .table import Run

_ARM = ("scale", "model", "reference")


def figures_of(scored: Sequence[Run], closest: str) -> dict[str, Figure]:
    """By file name. Some show only the model `closest`."""
    own, by_model = (
        grouped(scored, "model")[closest],
        partial(accuracy_figure, scored, "model", "aligner"),
    )
    figures: dict[str, Figure | None] = {
        "accuracy": by_model("divergence"),
        "precision-recall": by_model("ortholog_recall", "ortholog_precision"),
        "time": by_model("cpu_seconds", "ortholog_f1"),
        "pairs": grid_figure(own, "pairs", f1, "F1 (%)"),
        "dot-plot": dot_plot_figure(own),
        "events-found": grid_figure(own, "breakpoints", ratio("found", "true"), "Events found (%)"),
        "events-false": grid_figure(own, "breakpoints", "false", "False events in one run"),
    }
    for name, whole in (("recall", "true_pairs"), ("precision", "predicted_pairs")):
        title = f"{name.capitalize()} (%), all homologs"
        figures[f"strata-{name}"] = grid_figure(own, "strata", ratio("correct_pairs", whole), title)
    if any(run.structural_events for run in scored):
        figures["orthologs"] = by_model("divergence", "ortholog_f1")
    if any(run.off_target_pairs for run in scored):
        figures["on-target"] = by_model("divergence", "on_target_f1")
    if len(own) < len(scored):
        figures["models"] = accuracy_figure(scored, "aligner", "model", "divergence", "ortholog_f1")
        figures["identity"] = accuracy_figure(scored, "aligner", "model", "identity", "ortholog_f1")
        figures["differences"] = difference_figure(scored, "ortholog_f1")
    return {name: figure for name, figure in figures.items() if figure}


def write_report(
    runs: Sequence[Run], settings: Mapping[str, object], commands: Mapping[str, str], folder: Path
) -> None:
    scored = [run for run in runs if run.f1 is not None]
    models = list(grouped(scored, "model"))
    closest = next((run.model for run in scored if run.structural_events), "".join(models[:1]))
    figures = {n: as_svg(each) for n, each in figures_of(scored, closest).items()} if scored else {}
    for name, svg in figures.items():
        (folder / "figures").mkdir(exist_ok=True)
        (folder / f"figures/{name}.svg").write_bytes(svg)
    by_scale = sorted(scored, key=lambda run: run.scale)
    simulations = [cell[0] for cell in grouped(runs, *_ARM, "replicate").values()]
    page = render_page(
        Path(__file__).with_name("report.html"),
        runs=runs,
        models=models,
        figures=figures,
        failures=grouped((run for run in runs if run.status != "ok"), "aligner", "status"),
        comparisons=grouped(by_scale, "scale", "aligner"),
        cells=grouped(by_scale, "scale", "aligner", "model"),
        arms=grouped(sorted(simulations, key=lambda run: run.scale), *_ARM),
        settings=settings,
        commands=commands,
        mean_of=mean_of,
        paired_difference=paired_difference,
        shown=shown,
        reach=REACH,
        flank=FLANK,
        most_rows=MOST_ROWS,
        closest=closest,
        versions={run.aligner: run.version for run in runs if run.version},
    )
    (folder / "report.html").write_text(page, encoding="utf-8")


def shown(value: Estimate | None, digits: int = 4, margin: bool = True, sign: str = "") -> str:
    if value is None:
        return "–"
    text = f"{value.mean:{sign},.{digits}f}".replace("-", "−")
    return f"{text} ± {value.margin:,.{digits}f}" if margin and value.margin is not None else text
