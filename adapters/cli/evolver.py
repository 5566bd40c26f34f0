"""`evolstm evolver run` and `step`, whose flags are spelled as evolverSimControl spells them."""

import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from .options import Quiet, setting_flags, switch, taking, value
from .simulate import run_and_report

if TYPE_CHECKING:
    from ..simulating.api import Summary

evolver = typer.Typer(
    help="Stand in for Evolver: take its inputs and write its text outputs.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

# The options of simCtrl_runSim.py, with those that it gets from jobTree and sonLib.
_USED = ["--inputNewick", "--rootDir", "--outDir", "--rootName", "--seed", "--paramsDir"]
_USED += ["--stepLength", "--maxThreads", "--noMEs"]
_IDLE_SWITCHES = ["--noBurninMerge", "--noGeneDeactivation"]
_IDLE_SWITCHES += ["--stats", "--reportAllJobLogFiles", "--noCheckPoints", "--logOff", "--logInfo"]
_IDLE_SWITCHES += ["--logDebug", "--rotatingLogging", "--noRotatingLogging"]
_IDLE_VALUES = ["--jobTree", "--batchSystem", "--parasolCommand", "--defaultMemory", "--defaultCpu"]
_IDLE_VALUES += ["--maxCpus", "--maxMemory", "--maxJobs", "--retryCount", "--maxJobDuration"]
_IDLE_VALUES += ["--rescueJobsFrequency", "--waitDuration", "--bigBatchSystem", "--bigMaxCpus"]
_IDLE_VALUES += ["--bigMaxMemory", "--bigMemoryThreshold", "--bigCpuThreshold", "--jobTime"]
_IDLE_VALUES += ["--maxLogFileSize", "--command", "--logLevel", "--logFile"]

Seed = Annotated[str, value("N", "A whole number, or `stochastic`, the default, to draw one.")]
NoElements = Annotated[bool, switch("Insert no mobile elements.", "--noMEs")]
# The folders and their layout decide these. The seed has a flag of its own.
_LEFT_OUT = ["tree", "root", "length", "annotations", "out", "ancestors", "format", "reference"]
_LEFT_OUT += ["bgzip", "replicates", "first_replicate", "seed"]
# Each step would draw the sites' rates anew.
_SITE_RATES = ["gamma_shape", "gamma_categories", "invariant_sites", "omega_codon_shape"]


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
@taking(setting_flags(*_LEFT_OUT, threads="--maxThreads"))
def run(
    context: typer.Context,
    newick: Annotated[str, value("TREE", "Newick text, or a file.", "--inputNewick", "-t")],
    root_dir: Annotated[Path, value("DIR", "Holds seq.fa and annots.gff.", "--rootDir")],
    out_dir: Annotated[Path, value("DIR", "A new or empty folder.", "--outDir", "-o")],
    root_name: Annotated[str, value("NAME", "Default: root.", "--rootName")] = "root",
    seed: Seed = "stochastic",
    no_elements: NoElements = False,
    params_dir: Annotated[
        Path | None, value("DIR", "Copied, and of no effect: --model decides.", "--paramsDir")
    ] = None,
    step_length: Annotated[
        float | None,
        value("X", "Recorded, and of no effect: a branch is one step.", "--stepLength"),
    ] = None,
    config: Annotated[
        Path | None, value("YAML", "Settings of `simulate`, such as clade models.")
    ] = None,
    *,
    quiet: Quiet = False,
    **settings: Any,
) -> None:
    """Simulate a whole tree, in place of simCtrl_runSim.py and its extractors.

    The structure is `primate` unless another is given.
    """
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
            mobile_elements=not no_elements,
            progress=progress,
            seed=_seed(seed),
            **settings,
        )

    run_and_report(context, job, quiet)


@evolver.command()
@taking(setting_flags(*_LEFT_OUT, *_SITE_RATES, "negative_as_zero", threads="--maxThreads"))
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
    no_elements: NoElements = False,
    *,
    quiet: Quiet = False,
    **settings: Any,
) -> None:
    """Simulate one branch, from a parent's folder to a child's.

    The structure is `primate` unless another is given.
    """

    def job(progress: Callable[[float], None]) -> "Summary":
        from ..evolver import api

        return api.step(
            parent_dir,
            child_dir,
            length,
            parent_name=parent_name,
            child_name=child_name,
            mobile_elements=not no_elements,
            progress=progress,
            seed=_seed(seed),
            **settings,
        )

    run_and_report(context, job, quiet)


def _seed(given: str) -> str | None:
    return None if given.lower() == "stochastic" else given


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
