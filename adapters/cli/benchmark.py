"""`evolstm benchmark`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from .options import reporting_misuse, setting_flags, switch, taking, value
from .progress import progress_bar

_OWN = (
    "out",
    "replicates",
    "seed",
    "overwrite",
    "threads",
    "scheduler",
    "model",
    "scale",
    "reference",
)


@taking(setting_flags(*_OWN))
def benchmark(
    context: typer.Context,
    config: Annotated[
        Path | None,
        typer.Argument(metavar="[CONFIG.yaml]", help="Any of these settings, and more."),
    ] = None,
    aligners: Annotated[
        list[str] | None, value("LIST", "Presets; may be repeated.", "--aligners", "--aligner")
    ] = None,
    models: Annotated[
        list[str] | None, value("NAME|FILE", "May be repeated. Default: evolstm.", "--model")
    ] = None,
    scales: Annotated[
        list[str] | None, value("X", "A factor for the branch lengths; may be repeated.", "--scale")
    ] = None,
    window: Annotated[str | None, value("N", "Each replicate takes N bases of the root.")] = None,
    reference: Annotated[str | None, value("TIP", "Give pairwise aligners only its pairs.")] = None,
    out: Annotated[Path | None, value("DIR", "A new folder, or one to resume.")] = None,
    replicates: Annotated[int | None, value("N", "Default: 5.")] = None,
    seed: Annotated[int | None, value("N", "Default: 1.")] = None,
    timeout: Annotated[float | None, value("SECONDS", "For one run. Default: 3600.")] = None,
    keep_files: Annotated[bool | None, switch("Keep each truth and output in DIR/files.")] = None,
    overwrite: Annotated[bool | None, switch("Replace an earlier benchmark in DIR.")] = None,
    threads: Annotated[int | None, value("N", "Aligners at once. Default: all cores.")] = None,
    scheduler: Annotated[str | None, value("ADDRESS", "Align on this Dask cluster.")] = None,
    **_: Any,
) -> None:
    """Simulate, run aligners and score them; write tables and an HTML report."""
    from ..benchmarking import api

    settings = {key: each for key, each in context.params.items() if key != "config"}
    listed = {"aligners": ",".join(aligners or ()), "scales": ",".join(scales or ())}
    settings |= {key: text.split(",") if text else None for key, text in listed.items()}
    settings["models"] = models or None
    with reporting_misuse(context), progress_bar("Aligning", "Drawing the report") as progress:
        runs = api.benchmark(config, progress=progress, **settings)
    failed = [run for run in runs if run.status != "ok"]
    messages = {(run.aligner, run.status): run.message for run in reversed(failed)}
    for (aligner, status), count in Counter((run.aligner, run.status) for run in failed).items():
        print(f"{aligner}: {count} {status}: {messages[aligner, status]}", file=sys.stderr)
    print(
        f"Scored {len(runs) - len(failed):,} of {len(runs):,} runs. "
        f"See report.html and results.tsv in {out or 'the output folder'}.",
        file=sys.stderr,
    )
    if len(failed) == len(runs):
        raise typer.Exit(1)
