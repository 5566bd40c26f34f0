"""`evolstm simulate`. Values are checked in simulating/settings.py, as those from YAML are."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer


def _value(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


def _switch(text: str) -> Any:
    return typer.Option(help=text, show_default=False)


def simulate(
    context: typer.Context,
    config: Annotated[
        Path | None,
        typer.Argument(
            metavar="CONFIG.yaml",
            help="Settings, keyed by these flags' names, or the run.yaml of a run to repeat.",
        ),
    ] = None,
    tree: Annotated[str | None, _value("FILE", "A Newick or NEXUS file, or Newick text.")] = None,
    root: Annotated[str | None, _value("FASTA", "The root's DNA.")] = None,
    length: Annotated[str | None, _value("N", "Draw a root of N bases instead.")] = None,
    out: Annotated[str | None, _value("DIR", "A new or empty folder for the results.")] = None,
    model: Annotated[
        str | None, _value("NAME|FILE", "See `evolstm models`. Default: evolstm.")
    ] = None,
    model_option: Annotated[
        list[str] | None, _value("KEY=VALUE", "An option of the model; may be repeated.")
    ] = None,
    seed: Annotated[str | None, _value("N", "Default: drawn, and saved in run.yaml.")] = None,
    replicates: Annotated[str | None, _value("N", "Several go to DIR/rep001/ and on.")] = None,
    first_replicate: Annotated[
        str | None, _value("K", "Start at replicate K, to split or extend a batch.")
    ] = None,
    scale: Annotated[str | None, _value("X", "Multiply every branch length by X.")] = None,
    raw_lengths: Annotated[
        bool | None, _switch("Lengths are passes of the model, not substitutions per site.")
    ] = None,
    allow_long_branches: Annotated[
        bool | None, _switch("Accept lengths that look like millions of years.")
    ] = None,
    gamma_shape: Annotated[
        str | None, _value("ALPHA", "Vary substitution rates among sites, by a discrete gamma.")
    ] = None,
    gamma_categories: Annotated[str | None, _value("N", "Default: 4.")] = None,
    invariant_sites: Annotated[
        str | None, _value("SHARE", "The share of sites that are never substituted.")
    ] = None,
    ancestors: Annotated[bool | None, _switch("Write the ancestors too.")] = None,
    format: Annotated[
        list[str] | None,
        _value("LIST", "From maf,fasta,sequences,phylip,events. Default: the first three."),
    ] = None,
    bgzip: Annotated[bool | None, _switch("Compress those files with bgzip.")] = None,
    overwrite: Annotated[bool | None, _switch("Replace an earlier run's files in DIR.")] = None,
    threads: Annotated[str | None, _value("N", "Default: all cores.")] = None,
    scheduler: Annotated[
        str | None, _value("ADDRESS", "Simulate on the workers of this Dask scheduler.")
    ] = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="No progress bar or summary.")] = False,
) -> None:
    """Evolve a root sequence down a tree, and write the true alignment."""
    own = ("config", "model_option", "quiet")
    settings = {key: value for key, value in context.params.items() if key not in own}
    settings["format"] = format or None
    if model_option:
        if not all("=" in option for option in model_option):
            context.fail("--model-option takes KEY=VALUE, such as kappa=2")
        settings["model_options"] = dict(option.split("=", 1) for option in model_option)

    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # or its idle threads spin on our cores
    from ..simulating.api import simulate_to_folder
    from ..simulating.settings import UsageError

    try:
        with _progress_bar(shown=sys.stderr.isatty() and not quiet) as progress:
            summary = simulate_to_folder(config, progress=progress, **settings)
    except UsageError as error:
        context.fail(str(error))
    if not quiet:
        written = "1 alignment" if summary.alignments == 1 else f"{summary.alignments:,} alignments"
        print(
            f"Wrote {written} to {summary.out} with seed {summary.seed}: "
            f"{summary.substitutions:,} substitutions, {summary.insertions:,} insertions, "
            f"{summary.deletions:,} deletions.",
            file=sys.stderr,
        )


@contextmanager
def _progress_bar(shown: bool) -> Iterator[Callable[[float], None] | None]:
    if not shown:
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Simulating", total=1)
        yield lambda share: bar.update(
            task, completed=share, description="Simulating" if share < 1 else "Writing"
        )
