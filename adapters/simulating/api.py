"""Run a simulation. Keywords are the flags of `evolstm simulate`, and override `config`."""

import logging
import os
import shutil
import signal
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tree_sim.alignment import AlignedSegment

from ..annotations.gene_files import write_genes
from ..annotations.writing import write_annotations
from ..results import Result
from ..running.executors import open_executor, thread_count
from ..running.outputs import staged_folder, write_record
from ..running.stopping import stoppable
from ..writers.destination import Destination
from ..writers.formats import write_formats
from ..writers.newick import newick_text
from .inputs import Inputs, plan, read_inputs
from .limits import Room
from .record import Request, check_inputs, describe_run, read_request
from .settings import Settings, UsageError
from .structure import library_of

#: Told the share of the job that has been simulated.
Progress = Callable[[float], None]
#: Writes one result's files, and returns how many features each node has lost.
Writer = Callable[[Result, Destination], Counter[str]]

_FAIR_SAMPLE = 1000
_FEWEST_NOTED, _SHARE_NOTED = 3, 0.05

_log = logging.getLogger("evolstm")


class Summary(NamedTuple):
    """What a run wrote. The events are totals over its trees and replicates."""

    out: Path
    seed: int
    alignments: int
    substitutions: int
    insertions: int
    deletions: int
    structural: Mapping[str, int] = {}  # by kind


def simulate(config: Path | str | None = None, **settings: object) -> Result:
    """One alignment, in memory."""
    chosen, inputs = _read_for_memory(config, settings)
    if len(inputs.trees) * chosen.replicates > 1:
        raise UsageError("for several trees or replicates, use simulate_many")
    (result,) = _results_in_memory(chosen, inputs)
    return result


def simulate_many(
    config: Path | str | None = None, **settings: object
) -> Generator[Result, None, None]:
    """Each replicate of each tree in turn, in memory."""
    return _results_in_memory(*_read_for_memory(config, settings))


def simulate_to_folder(
    config: Path | str | None = None, *, progress: Progress | None = None, **settings: object
) -> Summary:
    """Write the files of `evolstm simulate` to the folder `out`."""
    request = read_request(Path(config) if config else None, settings)

    with staged_run(request) as (inputs, stage):
        write = partial(write_result, inputs=inputs, formats=request.settings.formats)
        return write_run(request, inputs, stage, write, request.settings.formats, progress)


def write_result(
    result: Result, destination: Destination, inputs: Inputs, formats: Sequence[str]
) -> Counter[str]:
    write_formats(result, destination, formats)
    if "genes" in formats and inputs.genes:
        write_genes(result, inputs.genes, destination)
    return write_annotations(result, inputs.annotations, destination)


@contextmanager
def staged_run(request: Request) -> Iterator[tuple[Inputs, Path]]:
    """The inputs, and a folder whose files move to `out` if the block succeeds."""
    settings = request.settings
    if settings.out is None:
        raise UsageError("no output folder was given: pass --out")
    files = [settings.root, *settings.annotations, library_of(settings.structure or {})]
    with staged_folder(settings.out, settings.overwrite, inputs=files) as stage:
        inputs = read_inputs(settings, stage)
        check_inputs(request, inputs)
        yield inputs, stage


def write_run(
    request: Request,
    inputs: Inputs,
    stage: Path,
    write: Writer,
    sized_as: Sequence[str],
    progress: Progress | None,
) -> Summary:
    """Simulate, write and record. `write` needs about as much disk as the formats `sized_as`."""
    settings = request.settings
    assert settings.out is not None
    trees = [f"{newick_text(each.tree)}\n".encode() for each in inputs.trees]
    (stage / "tree.nwk").write_bytes(b"".join(trees))
    room = Room(
        shutil.disk_usage(stage).free, f"the disk of {settings.out}", sized_as, settings.bgzip
    )
    totals: Counter[str] = Counter()
    dropped: Counter[str] = Counter()
    placed: Counter[str] = Counter()
    unplaced: Counter[str] = Counter()
    # Writing has its own threads, so that it never queues behind the next replicates.
    with (
        open_executor(settings.threads) as (pool, workers),
        closing(_results(settings, inputs, room, stage, progress)) as results,
    ):
        top = Destination(stage, settings.bgzip, pool if workers > 1 else None, workers)
        for index, result in results:
            folder = stage / (f"tree{index + 1:03d}" if len(trees) > 1 else "")
            folder /= f"rep{result.replicate:03d}" if settings.replicates > 1 else ""
            if folder != stage:
                folder.mkdir(parents=True)
                (folder / "tree.nwk").write_bytes(trees[index])
            dropped += write(result, replace(top, folder=folder))
            totals.update(result.counts.totals)
            if result.structure:
                placed.update(result.structure.counts(placed=True))
                unplaced.update(result.structure.counts(placed=False))
            del result  # frees its spool before the next one fills
    write_record(stage, describe_run(request, inputs, totals, placed, dropped), top.checksums)
    _note_unplaced(placed, unplaced)
    if dropped:
        _log.warning(
            "Features that lost every base were dropped: %s in all, counted by node in run.yaml.",
            f"{dropped.total():,}",
        )
    if not totals.total() + placed.total():
        _log.warning("Nothing changed: every row is the root. Are the branch lengths too short?")
    count = len(trees) * settings.replicates
    return Summary(settings.out, request.given_seed, count, structural=dict(placed), **totals)


def _note_unplaced(placed: Mapping[str, int], unplaced: Mapping[str, int]) -> None:
    if many := [
        f"{kind} {count:,} of {count + placed[kind]:,}"
        for kind, count in unplaced.items()
        if count >= max(_FEWEST_NOTED, _SHARE_NOTED * placed[kind])
    ]:
        _log.warning(
            "Some events fitted nowhere between the chromosomes' ends, genes and constraints, and "
            "were left out: %s.",
            ", ".join(many),
        )


def _read_for_memory(
    config: Path | str | None, given: dict[str, object]
) -> tuple[Settings, Inputs]:
    if given.get("out") is not None:
        raise UsageError("to write files, use simulate_to_folder")
    with stoppable([signal.SIGINT]):
        request = read_request(Path(config) if config else None, given)
        inputs = read_inputs(request.settings)
        check_inputs(request, inputs)
        return request.settings, inputs


def _results_in_memory(settings: Settings, inputs: Inputs) -> Generator[Result, None, None]:
    assert settings.seed is not None
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with closing(_results(settings, inputs, Room(memory, "this machine's memory"))) as results:
        while True:
            with stoppable([signal.SIGINT]):  # not around the yield, where the caller's code runs
                if (item := next(results, None)) is None:
                    return
            yield replace(item[1], seed=settings.seed)


def _results(
    settings: Settings,
    inputs: Inputs,
    room: Room,
    spool_folder: Path | None = None,
    progress: Progress | None = None,
) -> Generator[tuple[int, Result], None, None]:
    """Each tree's index with each of its replicates, once they are known to fit."""
    simulations = plan(settings, inputs)
    replicates = range(settings.first_replicate, settings.first_replicate + settings.replicates)
    root_length = sum(len(contig.letters) for contig in simulations[0].contigs(1))
    count, done = len(simulations) * len(replicates), 0
    room.check(min(len(each.row_nodes) for each in simulations) * root_length, 0, 0, count)
    unchecked = len(simulations) == 1  # other trees may be smaller than the first

    def watch(segment: AlignedSegment) -> None:
        nonlocal done, unchecked
        length = segment.root_stop - segment.root_start
        done += length
        if unchecked and length >= min(_FAIR_SAMPLE, root_length):
            unchecked, bases, scale = False, int(segment.row_lengths.sum()), root_length / length
            gaps, events = segment.row_count * segment.width - bases, segment.counts.accepted.sum()
            room.check(scale * bases, scale * gaps, scale * events, count)
        if progress:
            progress(done / (count * root_length))

    with ExitStack() as stack:
        executor, workers = None, 1
        if thread_count(settings.threads) > 1 or settings.scheduler:
            pool = open_executor(settings.threads, settings.scheduler)
            executor, workers = stack.enter_context(pool)
        results = Result.each_of(simulations, replicates, executor, workers, spool_folder, watch)
        with closing(results):
            yield from ((number // len(replicates), next(results)) for number in range(count))
