"""`evolstm benchmark`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from .options import reporting_misuse, switch, value
from .progress import progress_bar


def benchmark(
    context: typer.Context,
    config: Annotated[
        Path,
        typer.Argument(metavar="CONFIG.yaml", help="The tree, root, models, scales and aligners."),
    ],
    out: Annotated[Path | None, value("DIR", "A new folder, or one to resume.")] = None,
    replicates: Annotated[int | None, value("N", "Default: 5.")] = None,
    seed: Annotated[int | None, value("N", "Default: 1.")] = None,
    timeout: Annotated[float | None, value("SECONDS", "For one run. Default: 3600.")] = None,
    keep_files: Annotated[bool | None, switch("Keep each truth and output in DIR/files.")] = None,
    overwrite: Annotated[bool | None, switch("Replace an earlier benchmark in DIR.")] = None,
    threads: Annotated[int | None, value("N", "Aligners at once. Default: all cores.")] = None,
    scheduler: Annotated[str | None, value("ADDRESS", "Align on this Dask cluster.")] = None,
) -> None:
    """Simulate, run aligners and score them; write a table and an HTML report."""
    from ..benchmarking import api

    settings = {key: each for key, each in context.params.items() if key != "config"}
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
