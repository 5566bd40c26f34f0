"""The benchmark's HTML report."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ..reports.page import render_page
from ..scoring.positions.off_target import REACH
from .figures import accuracy_figure, difference_figure
from .summary import Estimate, grouped, mean_of, paired_difference
from .table import Run

_ARM = ("scale", "model", "reference")


def render_report(
    runs: Sequence[Run], settings: Mapping[str, object], commands: Mapping[str, str]
) -> str:
    scored = [run for run in runs if run.f1 is not None]
    models = list(grouped(scored, "model"))
    figures = {}
    if scored:
        figures["ranking"] = accuracy_figure(scored, "model", "aligner", "divergence")
        figures["time"] = accuracy_figure(scored, "model", "aligner", "cpu_seconds")
    if any(run.off_target_pairs for run in scored):
        figures["on_target"] = accuracy_figure(
            scored, "model", "aligner", "divergence", "on_target_f1"
        )
    if len(models) > 1:
        figures["models"] = accuracy_figure(scored, "aligner", "model", "divergence")
        figures["identity"] = accuracy_figure(scored, "aligner", "model", "identity")
        figures["differences"] = difference_figure(scored)
    by_scale = sorted(scored, key=lambda run: run.scale)
    simulations = [cell[0] for cell in grouped(runs, *_ARM, "replicate").values()]
    return render_page(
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
    )


def shown(value: Estimate | None, digits: int = 4, margin: bool = True, sign: str = "") -> str:
    if value is None:
        return "–"
    text = f"{value.mean:{sign},.{digits}f}".replace("-", "−")
    return f"{text} ± {value.margin:,.{digits}f}" if margin and value.margin is not None else text
