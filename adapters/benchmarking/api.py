"""Run a benchmark. Keywords are the keys of its YAML file, and override it."""

import shlex
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import closing
from pathlib import Path
from threading import Event
from typing import NamedTuple

from tree_sim.errors import InputError

from ..running.executors import open_executor
from ..running.outputs import staged_file, staged_folder, write_record
from ..writers.names import safe_names
from .aligners import Aligner
from .config import Config, read_benchmark
from .datasets import Case, Dataset, Plan, digest
from .programs import checksums, differing
from .report import render_report
from .table import Journal, Run, write_table
from .trial import Outcome, Trial, fasta_text, run_trial

_RECORD = "record.yaml"


class _Task(NamedTuple):
    key: str
    case: Case
    aligner: Aligner


def benchmark(
    config: Path | str | None = None,
    *,
    progress: Callable[[float], None] | None = None,
    **settings: object,
) -> list[Run]:
    """Write results.tsv and report.html to the folder `out`, and return the table's rows.

    Runs that the folder already holds are not repeated, so the same call resumes a benchmark,
    and one with more models, scales, replicates or aligners extends it.
    """
    chosen = read_benchmark(Path(config) if config else None, settings)
    out, plan = chosen.shared.out, Plan(chosen)
    assert out is not None
    tasks = [
        _Task(digest([case.key, a.name, a.commands, a.result, _reference(a, plan)]), case, a)
        for case in plan.cases()
        for a in chosen.aligners
        if case.replicate <= (a.replicates or case.replicate)
    ]
    with staged_folder(out, overwrite=True, record=_RECORD) as stage:
        journal = _open_journal(out, stage, tasks, chosen.shared.overwrite)
        waiting = [task for task in tasks if not _is_settled(journal.runs.get(task.key), chosen)]
        with open_executor(chosen.shared.threads, chosen.shared.scheduler) as (executor, workers):
            _check_versions(journal, chosen, executor)
            with closing(_run_tasks(waiting, plan, chosen, executor, workers)) as finished:
                for done, (key, run) in enumerate(finished, start=1):
                    journal.add(key, run)
                    if progress:
                        progress(1 - (len(waiting) - done) / len(tasks))
        runs = [journal.runs[task.key] for task in tasks]
        commands = {a.name: "; ".join(map(shlex.join, a.commands)) for a in chosen.aligners}
        shared = {**plan.description, "reference": plan.reference, "timeout": chosen.timeout}
        write_table(runs, stage / "results.tsv")
        (stage / "report.html").write_text(render_report(runs, shared, commands), encoding="utf-8")
        record = {**shared, "aligners": commands, "models": plan.model_descriptions}
        write_record(stage, record, record=_RECORD)
    return runs


def _reference(aligner: Aligner, plan: Plan) -> str | None:
    return plan.reference if aligner.mode == "pairs" else None


def _open_journal(out: Path, stage: Path, tasks: list[_Task], overwrite: bool) -> Journal:
    journal = Journal(out)
    if not (out / _RECORD).exists():
        for path in (out / "results.tsv", out / "report.html"):
            if path.exists():
                raise InputError(f"{path}: was not written by an earlier run, so it is kept")
    if overwrite:
        journal.clear()
    elif not journal.runs and any(entry not in stage.parents for entry in out.iterdir()):
        raise InputError(f"{out}: is not empty; choose another folder, or pass --overwrite")
    elif lost := journal.runs.keys() - {task.key for task in tasks}:
        raise InputError(
            f"{out}: holds {len(lost):,} runs that these settings do not give; "
            "choose another folder, or pass --overwrite to start afresh"
        )
    return journal


def _check_versions(journal: Journal, config: Config, executor: Executor) -> None:
    """Where the aligners run, which on a cluster is not here."""
    for aligner in config.aligners:
        own = [run for run in journal.runs.values() if run.aligner == aligner.name]
        if kept := [run for run in own if _is_settled(run, config)]:
            now = executor.submit(checksums, aligner).result()
            if changed := {name for run in kept for name in differing(run.programs, now)}:
                raise InputError(
                    f"{config.shared.out}: holds runs of another version of {aligner.name} "
                    f"({', '.join(sorted(changed))} changed); choose another folder, or pass "
                    "--overwrite to start afresh"
                )


def _is_settled(run: Run | None, config: Config) -> bool:
    """A failure is tried again, unless it would only use up the same time again.

    So is a run by an unknown version of its aligner.
    """
    if run is not None and run.status == "timeout":
        return (run.wall_seconds or 0) >= config.timeout
    return run is not None and run.status == "ok" and bool(run.programs)


def _run_tasks(
    tasks: list[_Task], plan: Plan, config: Config, executor: Executor, workers: int
) -> Generator[tuple[str, Run], None, None]:
    """Simulate here, a little ahead of the workers that align and score."""
    out = config.shared.out
    assert out is not None
    pending: dict[Future[tuple[Outcome, dict[str, bytes]]], tuple[_Task, Dataset]] = {}
    stop = None if config.shared.scheduler else Event()
    names = [aligner.name for aligner in config.aligners]
    folders = dict(zip(names, safe_names(names, for_paths=True), strict=True))

    def collect() -> Iterator[tuple[str, Run]]:
        for future in wait(pending, return_when=FIRST_COMPLETED).done:
            (key, case, aligner), dataset = pending.pop(future)
            outcome, outputs = future.result()
            if config.keep_files:
                outcome["files"] = f"files/{case.key}"
                _keep_files(out / outcome["files"], dataset, folders[aligner.name], outputs)
            place = {n: getattr(case, n) for n in ("model", "scale", "replicate", "root")}
            facts = dataset.facts[_reference(aligner, plan)]
            yield key, Run(aligner=aligner.name, **place | facts | outcome)

    try:
        case = None
        for task in tasks:
            if task.case is not case:
                case, dataset = task.case, task.case.simulate(config.unmask, plan.reference)
            reference = _reference(task.aligner, plan)
            trial = Trial(dataset, task.aligner, reference, config.timeout, config.keep_files)
            pending[executor.submit(run_trial, trial, stop)] = task, dataset
            while len(pending) > 2 * workers or any(future.done() for future in pending):
                yield from collect()
        while pending:
            yield from collect()
    finally:
        for future in pending:
            future.cancel()
        if stop:
            stop.set()


def _keep_files(folder: Path, dataset: Dataset, aligner: str, outputs: dict[str, bytes]) -> None:
    tips = next(iter(dataset.sequences.values()))
    names = safe_names(list(outputs), keep_dots=True, for_paths=True)
    contents = {f"{aligner}/{n}.out": text for n, text in zip(names, outputs.values(), strict=True)}
    if not (folder / "true.maf").exists():
        contents["sequences.fa"] = fasta_text(dataset, dataset.sequences, tips).encode()
        contents["tree.nwk"] = f"{dataset.newick}\n".encode()
        contents["true.maf"] = dataset.true_maf
    for name, content in contents.items():
        with staged_file(folder / name, overwrite=True) as path:
            path.write_bytes(content)
