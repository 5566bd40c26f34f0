"""`evolstm evolver run` and `step`, whose flags are spelled as evolverSimControl spells them."""

import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from .options import switch, value
from .simulate import model_options, run_and_report

if TYPE_CHECKING:
    from ..simulating.api import Summary

evolver = typer.Typer(
    help="Stand in for Evolver: take its inputs and write its text outputs.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

# The options of simCtrl_runSim.py, with those that it gets from jobTree and sonLib.
_USED = ["--inputNewick", "--rootDir", "--outDir", "--rootName", "--seed", "--paramsDir"]
_USED += ["--stepLength", "--maxThreads"]
_IDLE_SWITCHES = ["--noMEs", "--noBurninMerge", "--noGeneDeactivation"]
_IDLE_SWITCHES += ["--stats", "--reportAllJobLogFiles", "--noCheckPoints", "--logOff", "--logInfo"]
_IDLE_SWITCHES += ["--logDebug", "--rotatingLogging", "--noRotatingLogging"]
_IDLE_VALUES = ["--jobTree", "--batchSystem", "--parasolCommand", "--defaultMemory", "--defaultCpu"]
_IDLE_VALUES += ["--maxCpus", "--maxMemory", "--maxJobs", "--retryCount", "--maxJobDuration"]
_IDLE_VALUES += ["--rescueJobsFrequency", "--waitDuration", "--bigBatchSystem", "--bigMaxCpus"]
_IDLE_VALUES += ["--bigMaxMemory", "--bigMemoryThreshold", "--bigCpuThreshold", "--jobTime"]
_IDLE_VALUES += ["--maxLogFileSize", "--command", "--logLevel", "--logFile"]

Seed = Annotated[str, value("N", "A whole number, or `stochastic`, the default, to draw one.")]
Model = Annotated[str | None, value("NAME|FILE", "See `evolstm models`. Default: evolstm.")]
ModelOptions = Annotated[
    list[str] | None, value("KEY=VALUE", "An option of the model; may be repeated.")
]
AcceptColumn = Annotated[
    str | None, value("N", "The column of annots.bed that holds accept probabilities; 0 for none.")
]
KeepFrame = Annotated[bool | None, switch("Indels keep each CDS in frame. Default: on.")]
LongBranches = Annotated[
    bool | None, switch("Accept lengths that look like times or counts of mutations.")
]
Threads = Annotated[str | None, value("N", "Default: all cores.", "--maxThreads", "--threads")]
Overwrite = Annotated[bool | None, switch("Replace an earlier run's files.")]
Quiet = Annotated[bool, typer.Option("--quiet", help="No progress bar or summary.")]


class _TakingPrefixes(TyperCommand):
    """Like optparse, takes any start of one of simCtrl_runSim.py's options that fits no other."""

    def parse_args(self, context: Any, args: list[str]) -> list[str]:
        known = _USED + _IDLE_SWITCHES + _IDLE_VALUES
        words = []
        for word in args:
            flag, equals, given = word.partition("=")
            fitting = [name for name in known if name.startswith(flag) and len(flag) > len("--")]
            if len(fitting) > 1 and flag not in fitting:
                context.fail(f"{flag} may be any of {', '.join(fitting)}")
            words.append(fitting[0] + equals + given if len(fitting) == 1 else word)
        return super().parse_args(context, words)


@evolver.command(
    cls=_TakingPrefixes,
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    epilog=f"Accepted, and of no effect: {', '.join(_IDLE_SWITCHES + _IDLE_VALUES)}.",
)
def run(
    context: typer.Context,
    newick: Annotated[str, value("TREE", "Newick text, or a file.", "--inputNewick", "-t")],
    root_dir: Annotated[Path, value("DIR", "Holds seq.fa and annots.gff.", "--rootDir")],
    out_dir: Annotated[Path, value("DIR", "A new or empty folder.", "--outDir", "-o")],
    root_name: Annotated[str, value("NAME", "Default: root.", "--rootName")] = "root",
    seed: Seed = "stochastic",
    params_dir: Annotated[
        Path | None, value("DIR", "Copied, and of no effect: --model decides.", "--paramsDir")
    ] = None,
    step_length: Annotated[
        float | None,
        value("X", "Recorded, and of no effect: a branch is one step.", "--stepLength"),
    ] = None,
    model: Model = None,
    model_option: ModelOptions = None,
    config: Annotated[
        Path | None, value("YAML", "Settings of `simulate`, such as gamma rates or clade models.")
    ] = None,
    accept_column: AcceptColumn = None,
    keep_frame: KeepFrame = None,
    allow_long_branches: LongBranches = None,
    negative_as_zero: Annotated[bool | None, switch("Take negative branch lengths as 0.")] = None,
    threads: Threads = None,
    overwrite: Overwrite = None,
    quiet: Quiet = False,
) -> None:
    """Simulate a whole tree, in place of simCtrl_runSim.py and its extractors."""
    if step_length is not None and not step_length > 0:
        context.fail("--stepLength must be above 0")
    idle = ["--paramsDir"] * bool(params_dir) + ["--stepLength"] * bool(step_length)
    if idle := idle + _idle_flags(context):
        print(f"These have no effect here: {', '.join(idle)}.", file=sys.stderr)

    def job(progress: Callable[[float], None]) -> "Summary":
        from ..evolver import api

        return api.run(
            newick,
            root_dir,
            out_dir,
            root_name=root_name,
            params_dir=params_dir,
            step_length=step_length or 0.001,
            command=shlex.join(sys.argv),
            config=config,
            negative_as_zero=negative_as_zero,
            progress=progress,
            **_settings(context),
        )

    run_and_report(context, job, quiet)


@evolver.command()
def step(
    context: typer.Context,
    parent_dir: Annotated[Path, value("DIR", "Holds seq.fa and annots.gff.", "--parentDir")],
    child_dir: Annotated[Path, value("DIR", "A new or empty folder.", "--childDir")],
    length: Annotated[
        float, value("X", "Substitutions per neutral site.", "--branchLength", "--stepLength")
    ],
    parent_name: Annotated[
        str | None, value("NAME", "Default: its folder's.", "--parentName")
    ] = None,
    child_name: Annotated[
        str | None, value("NAME", "Default: its folder's.", "--childName")
    ] = None,
    seed: Seed = "stochastic",
    model: Model = None,
    model_option: ModelOptions = None,
    accept_column: AcceptColumn = None,
    keep_frame: KeepFrame = None,
    allow_long_branches: LongBranches = None,
    threads: Threads = None,
    overwrite: Overwrite = None,
    quiet: Quiet = False,
) -> None:
    """Simulate one branch, from a parent's folder to a child's."""

    def job(progress: Callable[[float], None]) -> "Summary":
        from ..evolver import api

        return api.step(
            parent_dir,
            child_dir,
            length,
            parent_name=parent_name,
            child_name=child_name,
            progress=progress,
            **_settings(context),
        )

    run_and_report(context, job, quiet)


def _settings(context: typer.Context) -> dict[str, object]:
    given = context.params
    shared = ("model", "accept_column", "keep_frame", "allow_long_branches", "threads", "overwrite")
    return {
        **{key: given[key] for key in shared},
        "seed": None if given["seed"].lower() == "stochastic" else given["seed"],
        "model_options": model_options(context, given["model_option"]),
    }


def _idle_flags(context: typer.Context) -> list[str]:
    """Any other flag is refused, so that a mistyped one does not pass unseen."""
    flags, words = [], iter(context.args)
    for word in words:
        flag, has_value, _ = word.partition("=")
        if flag not in _IDLE_SWITCHES + _IDLE_VALUES:
            context.fail(f"No such option: {flag}")
        if flag in _IDLE_VALUES and not has_value and next(words, "--").startswith("--"):
            context.fail(f"{flag} needs a value")
        flags.append(flag)
    return flags
