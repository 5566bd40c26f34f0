"""Run a benchmark. Keywords are the keys of its YAML file, and override it."""

import shlex
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from itertools import groupby
from pathlib import Path
from threading import Event
from typing import NamedTuple

from tree_sim.errors import InputError
from tree_sim.tasks import run_ahead

from ..running.executors import open_executor
from ..running.outputs import staged_file, staged_folder, write_record
from ..writers.names import safe_names
from .aligners import Aligner
from .config import Config, read_benchmark
from .datasets import Case, Dataset
from .plan import Plan, digest
from .programs import checksums, differing
from .report import write_report
from .table import Journal, Run, write_tables
from .trial import Trial, fasta_text, run_trial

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
    """Write report.html, its figures and its tables to the folder `out`. Returns the runs.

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
        if not a.replicates or case.replicate < chosen.shared.first_replicate + a.replicates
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
        write_tables(runs, stage)
        write_report(runs, shared | {"models": plan.differences}, commands, stage)
        record = {**shared, "aligners": commands, "models": plan.model_descriptions}
        record["versions"] = {run.aligner: run.version for run in runs}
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
            "keep all that gave them, choose another folder, or pass --overwrite to start afresh"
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

    So is a run by an unknown version of its aligner, or one whose files are now to be kept.
    """
    if run is not None and run.status == "timeout":
        return (run.wall_seconds or 0) >= config.timeout
    return bool(
        run and run.status == "ok" and run.programs and (run.files or not config.keep_files)
    )


def _run_tasks(
    tasks: list[_Task], plan: Plan, config: Config, executor: Executor, workers: int
) -> Generator[tuple[str, Run], None, None]:
    """Simulate here, a little ahead of the workers that align and score."""
    out = config.shared.out
    assert out is not None
    stop = None if config.shared.scheduler else Event()
    names = [aligner.name for aligner in config.aligners]
    folders = dict(zip(names, safe_names(names, for_paths=True), strict=True))

    def trials() -> Iterator[Trial]:
        for case, group in groupby(tasks, key=lambda task: task.case):
            dataset = case.simulate(config.unmask, plan.reference)
            for key, _, aligner in group:
                reference = _reference(aligner, plan)
                wanted = config.keep_files, case.replicate == config.shared.first_replicate
                yield Trial(key, dataset, aligner, reference, config.timeout, *wanted)

    cases = {task.key: task.case for task in tasks}
    finished = run_ahead(partial(run_trial, stop=stop), trials(), executor, workers, in_order=False)
    try:
        for trial, (outcome, outputs) in finished:
            case, name = cases[trial.key], trial.aligner.name
            if config.keep_files:
                outcome["files"] = f"files/{case.key}"
                _keep_files(out / outcome["files"], trial.dataset, folders[name], outputs)
            place = {n: getattr(case, n) for n in ("model", "scale", "replicate", "root")}
            facts = trial.dataset.facts[trial.reference]
            yield trial.key, Run(aligner=name, **place | facts | outcome)
    finally:
        finished.close()
        if stop:
            stop.set()


def _keep_files(folder: Path, dataset: Dataset, aligner: str, outputs: dict[str, bytes]) -> None:
    names = safe_names(list(outputs), keep_dots=True, for_paths=True)
    contents = {f"{aligner}/{n}.out": text for n, text in zip(names, outputs.values(), strict=True)}
    if not (folder / "tree.nwk").exists():
        contents["sequences.fa"] = fasta_text(dataset, dataset.genomes).encode()
        contents |= dataset.files
        for tip, stem in zip(
            dataset.genomes, safe_names([*dataset.genomes], for_paths=True), strict=True
        ):
            contents[f"genomes/{stem}.fa"] = fasta_text(dataset, [tip]).encode()
    for name, content in contents.items():
        with staged_file(folder / name, overwrite=True) as path:
            path.write_bytes(content)
