"""`evolstm benchmark`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from .options import reporting_misuse
from .progress import progress_bar


def benchmark(
    context: typer.Context,
    config: Annotated[
        Path,
        typer.Argument(metavar="CONFIG.yaml", help="The tree, root, models, scales and aligners."),
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder, or one to resume.")
    ] = None,
    replicates: Annotated[int | None, typer.Option(metavar="N", help="Default: 5.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Default: 1.")] = None,
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="For one run. Default: 3600.")
    ] = None,
    keep_files: Annotated[
        bool | None, typer.Option(help="Keep each truth and each aligner's output in DIR/files.")
    ] = None,
    overwrite: Annotated[
        bool | None, typer.Option(help="Start afresh, and replace an earlier benchmark in DIR.")
    ] = None,
    threads: Annotated[
        int | None, typer.Option(metavar="N", help="Aligners at once. Default: all cores.")
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Align on the workers of this Dask scheduler."),
    ] = None,
) -> None:
    """Simulate, run aligners and score them; write a table and an HTML report."""
    from ..benchmarking import api

    settings = {key: value for key, value in context.params.items() if key != "config"}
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
