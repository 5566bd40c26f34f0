"""`evolstm simulate`. Values are checked in simulating/settings.py, as those from YAML are."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .options import reporting_misuse, switch, value
from .progress import progress_bar

if TYPE_CHECKING:
    from ..simulating.api import Summary


def simulate(
    context: typer.Context,
    config: Annotated[
        Path | None,
        typer.Argument(
            metavar="CONFIG.yaml",
            help="Settings, keyed by these flags' names, or the run.yaml of a run to repeat.",
        ),
    ] = None,
    tree: Annotated[str | None, value("FILE", "A Newick or NEXUS file, or Newick text.")] = None,
    root: Annotated[str | None, value("FASTA", "The root's DNA.")] = None,
    length: Annotated[str | None, value("N", "Draw a root of N bases instead.")] = None,
    out: Annotated[str | None, value("DIR", "A new or empty folder for the results.")] = None,
    model: Annotated[
        str | None, value("NAME|FILE", "See `evolstm models`. Default: evolstm.")
    ] = None,
    model_option: Annotated[
        list[str] | None, value("KEY=VALUE", "An option of the model; may be repeated.")
    ] = None,
    seed: Annotated[str | None, value("N", "Default: drawn, and saved in run.yaml.")] = None,
    replicates: Annotated[str | None, value("N", "Several go to DIR/rep001/ and on.")] = None,
    first_replicate: Annotated[
        str | None, value("K", "Start at replicate K, to split or extend a batch.")
    ] = None,
    scale: Annotated[str | None, value("X", "Multiply every branch length by X.")] = None,
    raw_lengths: Annotated[
        bool | None, switch("Lengths are passes of the model, not substitutions per site.")
    ] = None,
    allow_long_branches: Annotated[
        bool | None, switch("Accept lengths that look like times or counts of mutations.")
    ] = None,
    negative_as_zero: Annotated[bool | None, switch("Take negative branch lengths as 0.")] = None,
    gamma_shape: Annotated[
        str | None, value("ALPHA", "Vary substitution rates among sites, by a discrete gamma.")
    ] = None,
    gamma_categories: Annotated[str | None, value("N", "Default: 4.")] = None,
    invariant_sites: Annotated[
        str | None, value("SHARE", "The share of sites that are never substituted.")
    ] = None,
    annotations: Annotated[
        list[str] | None,
        value("GFF|BED", "Constrain the root, and lift these to every node; may be repeated."),
    ] = None,
    accept_column: Annotated[
        str | None, value("N", "The column of a BED that holds accept probabilities; 0 for none.")
    ] = None,
    keep_frame: Annotated[
        bool | None, switch("Indels keep each CDS in frame. Default: on.")
    ] = None,
    ancestors: Annotated[bool | None, switch("Write the ancestors too.")] = None,
    format: Annotated[
        list[str] | None,
        value("LIST", "From maf,fasta,sequences,phylip,events,vcf,bam. Default: the first three."),
    ] = None,
    reference: Annotated[
        str | None, value("NODE", "What vcf and bam compare each tip with. Default: the root.")
    ] = None,
    bgzip: Annotated[bool | None, switch("Compress those files with bgzip.")] = None,
    overwrite: Annotated[bool | None, switch("Replace an earlier run's files in DIR.")] = None,
    threads: Annotated[str | None, value("N", "Default: all cores.")] = None,
    scheduler: Annotated[
        str | None, value("ADDRESS", "Simulate on the workers of this Dask scheduler.")
    ] = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="No progress bar or summary.")] = False,
) -> None:
    """Evolve a root sequence down a tree, and write the true alignment."""
    own = ("config", "model_option", "quiet")
    settings = {key: value for key, value in context.params.items() if key not in own}
    settings |= {"format": format or None, "annotations": annotations or None}
    settings["model_options"] = model_options(context, model_option)

    def job(progress: Callable[[float], None]) -> "Summary":
        from ..simulating.api import simulate_to_folder

        return simulate_to_folder(config, progress=progress, **settings)

    run_and_report(context, job, quiet)


def model_options(context: typer.Context, pairs: list[str] | None) -> dict[str, str] | None:
    if not all("=" in pair for pair in pairs or ()):
        context.fail("--model-option takes KEY=VALUE, such as kappa=2")
    return dict(pair.split("=", 1) for pair in pairs) if pairs else None


def run_and_report(
    context: typer.Context, job: Callable[[Callable[[float], None]], "Summary"], quiet: bool
) -> None:
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # or its idle threads spin on our cores
    with reporting_misuse(context), progress_bar("Simulating", "Writing", quiet) as progress:
        summary = job(progress)
    if not quiet:
        written = "1 alignment" if summary.alignments == 1 else f"{summary.alignments:,} alignments"
        print(
            f"Wrote {written} to {summary.out} with seed {summary.seed}: "
            f"{summary.substitutions:,} substitutions, {summary.insertions:,} insertions, "
            f"{summary.deletions:,} deletions.",
            file=sys.stderr,
        )
