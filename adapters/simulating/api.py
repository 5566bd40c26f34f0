"""Run a simulation. Keywords are the flags of `evolstm simulate`, and override `config`."""

import logging
import os
import shutil
import signal
import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from tree_sim.alignment import AlignedSegment
from tree_sim.calibration import Calibration
from tree_sim.roots import root_length
from tree_sim.simulation import is_one_task

from ..annotations.gene_files import write_genes
from ..annotations.writing import write_annotations
from ..results import Result
from ..running.executors import open_executor, thread_count
from ..running.outputs import staged_folder, write_record
from ..running.stopping import stoppable
from ..writers.destination import Destination
from ..writers.formats import FORMATS, write_formats
from ..writers.small_files import SmallFiles
from .inputs import Inputs, plan, read_inputs
from .limits import Room
from .record import ROOT_FILE, Request, check_inputs, describe_run, read_request
from .rehearsal import rehearsing
from .settings import Settings, UsageError
from .structure import library_of

#: Told the share of the job that has been simulated.
Progress = Callable[[float], None]
#: Writes one result's files, and returns how many features each node has lost.
Writer = Callable[[Result, Destination], Counter[str]]

_FAIR_SAMPLE = 1000
_SECONDS_AT_ONCE = 0.002  # guarding against Ctrl-C takes as long as a small result
_MANY = 100  # results, which are worth compiling a kernel for their files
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
    with (
        staged_folder(settings.out, settings.overwrite, inputs=files) as stage,
        rehearsing(settings),
    ):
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
    trees = [each.text() for each in inputs.trees]
    opening = "//\n" * (len(trees) > 1 and any(each.span_trees for each in inputs.trees))
    plain = Destination(stage)
    plain.write("tree.nwk", ["".join(opening + text for text in trees).encode()])
    if isinstance(settings.root, Mapping):
        records = (f">{name}\n{letters}\n".encode() for name, letters in settings.root.items())
        plain.write(ROOT_FILE, records)
    room = Room(
        shutil.disk_usage(stage).free, f"the disk of {settings.out}", sized_as, settings.bgzip
    )
    count = len(trees) * settings.replicates
    totals: Counter[str] = Counter()
    dropped: Counter[str] = Counter()
    placed: Counter[str] = Counter()
    unplaced: Counter[str] = Counter()
    # Writing has its own threads, so that it never queues behind the next replicates.
    with (
        open_executor(settings.threads) as (pool, workers),
        closing(_results(settings, inputs, room, stage, progress)) as results,
    ):
        # What is compared with a reference is read back, to be indexed.
        is_read_back = any(FORMATS[name].needs_reference for name in settings.formats)
        helpers = pool if workers > 1 else None
        small = SmallFiles(helpers) if count >= _MANY and not is_read_back else None
        shared = helpers, workers, plain.checksums, small
        for index, result in results:
            parts = [f"tree{index + 1:03d}"] * (len(trees) > 1)
            parts += [f"rep{result.replicate:03d}"] * (settings.replicates > 1)
            folder = stage.joinpath(*parts)
            if parts:
                Destination(folder, False, *shared).write("tree.nwk", [trees[index].encode()])
            if lost := write(result, Destination(folder, settings.bgzip, *shared)):
                dropped += lost
            totals.update(result.counts.totals)
            if result.structure:
                placed.update(result.structure.counts(placed=True))
                unplaced.update(result.structure.counts(placed=False))
            del result  # frees its spool before the next one fills
        if small:
            small.finish()
    record = describe_run(request, inputs, trees, totals, placed, dropped)
    write_record(stage, record, plain.checksums, are_all_known=bool(small))
    _note_unplaced(placed, unplaced)
    if dropped:
        _log.warning(
            "Features that lost every base were dropped: %s in all, counted by node in run.yaml.",
            f"{dropped.total():,}",
        )
    if not totals.total() + placed.total():
        _log.warning("Nothing changed: every row is the root. Are the branch lengths too short?")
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
    left = len(inputs.trees) * settings.replicates
    with closing(_results(settings, inputs, Room(memory, "this machine's memory"))) as results:
        while left:
            ready, due = deque[Result](), time.monotonic() + _SECONDS_AT_ONCE
            with stoppable([signal.SIGINT]):  # not around the yield, where the caller's code runs
                while left and (not ready or time.monotonic() < due):
                    ready.append(replace(next(results)[1], seed=settings.seed))
                    left -= 1
            while ready:
                yield ready.popleft()


def _calibration(settings: Settings, inputs: Inputs) -> Calibration | None:
    """That of an earlier call, if this one's could be no different."""
    if inputs.annotations or not all(model.never_changes for model in inputs.models):
        return None
    models, threads = tuple(inputs.models), thread_count(settings.threads)
    return _kept_calibration(models, inputs.root_checksum, threads)


@lru_cache(maxsize=4)
def _kept_calibration(_: object, root_checksum: str | None, threads: int) -> Calibration:
    return Calibration(threads, one_root=root_checksum is not None)


def _results(
    settings: Settings,
    inputs: Inputs,
    room: Room,
    spool_folder: Path | None = None,
    progress: Progress | None = None,
) -> Generator[tuple[int, Result], None, None]:
    """Each tree's index with each of its replicates, once they are known to fit."""
    simulations = plan(settings, inputs, _calibration(settings, inputs))
    replicates = range(settings.first_replicate, settings.first_replicate + settings.replicates)
    lengths = list(inputs.lengths) or [root_length(inputs.root)] * len(simulations)
    count, done, all_bases = len(simulations) * len(replicates), 0, sum(lengths) * len(replicates)
    room.check(min(len(each.row_nodes) for each in simulations) * min(lengths), 0, 0, count)
    unchecked = len(simulations) == 1  # other trees may be smaller than the first

    def watch(segment: AlignedSegment) -> None:
        nonlocal done, unchecked
        length = segment.root_stop - segment.root_start
        done += length
        if unchecked and length >= min(_FAIR_SAMPLE, lengths[0]):
            unchecked, bases, scale = False, int(segment.row_lengths.sum()), lengths[0] / length
            gaps, events = segment.row_count * segment.width - bases, segment.counts.accepted.sum()
            room.check(scale * bases, scale * gaps, scale * events, count)
        if progress:
            progress(done / all_bases)

    with ExitStack() as stack:
        executor, workers = None, 1
        is_small = is_one_task(simulations, len(replicates))
        if settings.scheduler or (not is_small and thread_count(settings.threads) > 1):
            pool = open_executor(settings.threads, settings.scheduler)
            executor, workers = stack.enter_context(pool)
        results = Result.each_of(simulations, replicates, executor, workers, spool_folder, watch)
        with closing(results):
            yield from ((number // len(replicates), next(results)) for number in range(count))
