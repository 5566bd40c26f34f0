"""Run a simulation. Keywords are the flags of `evolstm simulate`, and override `config`."""

import logging
import os
import shutil
import signal
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tree_sim.engine.lineage import ACCEPTED

from ..annotations.writing import write_annotations
from ..results import Result
from ..running.executors import open_executor
from ..running.outputs import staged_folder, write_record
from ..running.stopping import stoppable
from ..writers.destination import Destination
from ..writers.formats import write_formats
from ..writers.newick import newick_text
from .job import Job, Progress
from .limits import Room
from .record import Request, check_inputs, describe_run, read_request
from .settings import UsageError

#: Writes one result's files, and returns how many features each node has lost.
Writer = Callable[[Job, Result, Destination], Counter[str]]

_log = logging.getLogger("evolstm")


class Summary(NamedTuple):
    """What a run wrote. The events are totals over its trees and replicates."""

    out: Path
    seed: int
    alignments: int
    substitutions: int
    insertions: int
    deletions: int


def simulate(config: Path | str | None = None, **settings: object) -> Result:
    """One alignment, in memory."""
    job = _job_in_memory(config, settings)
    if len(job.simulations) * len(job.replicates) > 1:
        raise UsageError("for several trees or replicates, use simulate_many")
    (result,) = _results_in_memory(job)
    return result


def simulate_many(
    config: Path | str | None = None, **settings: object
) -> Generator[Result, None, None]:
    """Each replicate of each tree in turn, in memory."""
    return _results_in_memory(_job_in_memory(config, settings))


def simulate_to_folder(
    config: Path | str | None = None, *, progress: Progress | None = None, **settings: object
) -> Summary:
    """Write the files of `evolstm simulate` to the folder `out`."""
    request = read_request(Path(config) if config else None, settings)
    return run_to_folder(request, _write_formats, request.settings.format, progress)


def run_to_folder(
    request: Request,
    write: Writer,
    sized_as: Sequence[str],
    progress: Progress | None,
    prepare: Callable[[Job], None] = lambda job: None,
) -> Summary:
    """Run into a staged folder. `write` needs about as much disk as the formats `sized_as`."""
    out = request.settings.out
    if out is None:
        raise UsageError("no output folder was given: pass --out")
    inputs = [request.settings.root, *request.settings.annotations]  # the record keeps the tree
    with staged_folder(out, request.settings.overwrite, inputs=inputs) as stage:
        job = _checked_job(request, stage)
        prepare(job)
        free = shutil.disk_usage(stage).free
        room = Room(free, f"the disk of {out}", sized_as, job.settings.bgzip)
        totals = _write_results(job, stage, room, write, progress)
    if not any(totals.values()):
        _log.warning("Nothing changed: every row is the root. Are the branch lengths too short?")
    return Summary(out, job.given_seed, len(job.simulations) * len(job.replicates), **totals)


def _checked_job(request: Request, spool_folder: Path | None) -> Job:
    job = Job(request.settings, spool_folder)
    check_inputs(request, job)
    return job


def _job_in_memory(config: Path | str | None, settings: dict[str, object]) -> Job:
    if settings.get("out") is not None:
        raise UsageError("to write files, use simulate_to_folder")
    with stoppable([signal.SIGINT]):
        return _checked_job(read_request(Path(config) if config else None, settings), None)


def _results_in_memory(job: Job) -> Generator[Result, None, None]:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with closing(job.results(Room(memory, "this machine's memory"))) as results:
        while True:
            with stoppable([signal.SIGINT]):  # not around the yield, where the caller's code runs
                if (item := next(results, None)) is None:
                    return
            yield item[1]


def _write_results(
    job: Job, stage: Path, room: Room, write: Writer, progress: Progress | None
) -> dict[str, int]:
    trees = [f"{newick_text(simulation.tree)}\n".encode() for simulation in job.simulations]
    (stage / "tree.nwk").write_bytes(b"".join(trees))
    counts = np.zeros(3, np.int64)
    dropped: Counter[str] = Counter()
    # Writing has its own threads, so that it never queues behind the next replicates.
    with (
        open_executor(job.settings.threads) as (pool, workers),
        closing(job.results(room, progress)) as results,
    ):
        top = Destination(stage, job.settings.bgzip, pool if workers > 1 else None, workers)
        for index, result in results:
            folder = stage / (f"tree{index + 1:03d}" if len(trees) > 1 else "")
            folder /= f"rep{result.replicate:03d}" if len(job.replicates) > 1 else ""
            if folder != stage:
                folder.mkdir(parents=True)
                (folder / "tree.nwk").write_bytes(trees[index])
            dropped += write(job, result, replace(top, folder=folder))
            counts += result.counts[:, :, ACCEPTED].sum(axis=0)
            del result  # frees its spool before the next one fills
    totals = dict(zip(("substitutions", "insertions", "deletions"), counts.tolist(), strict=True))
    write_record(stage, describe_run(job, totals, dropped), top.checksums)
    if dropped:
        _log.warning(
            "Features that lost every base were dropped: %s in all, counted by node in run.yaml.",
            f"{dropped.total():,}",
        )
    return totals


def _write_formats(job: Job, result: Result, destination: Destination) -> Counter[str]:
    write_formats(result, destination, job.settings.format)
    if not job.annotations:
        return Counter()
    return write_annotations(result, job.annotations, destination)
