"""Run one aligner on one dataset in a scratch folder, and score it. This is a worker's task."""

import json
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from threading import Event
from typing import Any

from tree_sim.errors import InputError

from ..writers.names import safe_names
from .aligners import Aligner
from .datasets import Dataset
from .programs import checksums, unchanged, version_of
from .scores import scores_of

_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_LINE_WIDTH = 80

Outcome = dict[str, Any]


@dataclass(frozen=True)
class Trial:
    key: str
    dataset: Dataset
    aligner: Aligner
    reference: str | None  # for a pairwise aligner only
    timeout: float
    keep_files: bool
    wants_dot_plot: bool

    @property
    def tips(self) -> list[str]:
        return list(self.dataset.genomes)

    @property
    def genome_pairs(self) -> list[tuple[str, str]]:
        """What a pairwise aligner is given, as target and query."""
        if self.reference:
            return [(self.reference, tip) for tip in self.tips if tip != self.reference]
        return list(combinations(self.tips, 2))


def run_trial(trial: Trial, stop: Event | None = None) -> tuple[Outcome, dict[str, bytes]]:
    """The status and measurements and, if they are to be kept, the aligner's outputs by name."""
    with tempfile.TemporaryDirectory(prefix="evolstm-", ignore_cleanup_errors=True) as scratch:
        top = Path(scratch)
        steps: list[tuple[str, list[str]]] = []
        results = {}
        genomes = _write_genomes(trial, top)
        for number, (name, inputs) in enumerate(_calls(trial, top, genomes), start=1):
            folder = top / f"call{number}"
            folder.mkdir()
            commands, result = trial.aligner.filled(
                {**inputs, "output": "alignment"}, [*genomes.values()]
            )
            steps += [(str(folder), command) for command in commands]
            results[name] = folder / (result or "stdout")
        before = checksums(trial.aligner)
        usage = _supervised(steps, trial.timeout, stop)
        outcome = {k: usage.get(k) for k in ("wall_seconds", "cpu_seconds", "peak_memory_mb")}
        outcome["programs"] = unchanged(before, checksums(trial.aligner))
        outcome["version"] = version_of(trial.aligner)
        if usage["done"] < len(steps):
            outcome |= _failure(usage, *steps[usage["done"]], trial.timeout)
        else:
            try:
                outcome |= scores_of(
                    _write_truth(trial.dataset, top / "truth"),
                    list(results.values()),
                    trial.genome_pairs if trial.aligner.mode == "pairs" else None,
                    trial.genome_pairs[0] if trial.wants_dot_plot else None,
                )
            except InputError as error:
                outcome |= {"status": "bad-output", "message": str(error).replace(f"{top}/", "")}
        kept = {n: p.read_bytes() for n, p in results.items() if trial.keep_files and p.is_file()}
        return outcome, kept


def fasta_text(dataset: Dataset, tips: Iterable[str], contig: str | None = None) -> str:
    """Named as in `simulate`'s sequences.fa, and without empty ones, which aligners refuse."""
    lines = []
    for tip in tips:
        genome = dataset.genomes[tip]
        for name in [contig] if contig else genome:
            if letters := genome[name]:
                lines.append(f">{tip}.{name}" if dataset.names_chromosomes else f">{tip}")
                lines += (letters[n : n + _LINE_WIDTH] for n in range(0, len(letters), _LINE_WIDTH))
    return "\n".join(lines) + "\n"


def _write(path: Path, text: str) -> str:
    """Returns its path from a call's folder."""
    path.write_text(text, encoding="utf-8")
    return f"../{path.name}"


def _write_genomes(trial: Trial, top: Path) -> dict[str, str]:
    """Each file is named after its tip, since XMFA knows a genome by no other name."""
    tips = trial.tips if trial.aligner.mode != "contigs" else []
    stems = zip(tips, safe_names(tips, for_paths=True), strict=True)
    return {
        tip: _write(top / f"{stem}.fa", fasta_text(trial.dataset, [tip])) for tip, stem in stems
    }


def _calls(
    trial: Trial, top: Path, genomes: dict[str, str]
) -> Iterator[tuple[str, dict[str, str]]]:
    """For each call of the aligner, a name and the values of its placeholders."""
    dataset, newick = trial.dataset, trial.dataset.files["tree.nwk"].decode()
    tree = {"tree": _write(top / "tree.nwk", newick)}
    if trial.aligner.mode == "contigs":
        for number, contig in enumerate(dataset.genomes[trial.tips[0]], start=1):
            path = _write(top / f"contig{number}.fa", fasta_text(dataset, trial.tips, contig))
            yield contig, tree | {"input": path}
    elif trial.aligner.mode == "pairs":
        for target, query in trial.genome_pairs:
            yield f"{target}.{query}", tree | {"target": genomes[target], "query": genomes[query]}
    else:
        table = "".join(f"{tip} {top / Path(path).name}\n" for tip, path in genomes.items())
        yield "all", tree | {"seqfile": _write(top / "seqfile.txt", newick + table)}


def _write_truth(dataset: Dataset, folder: Path) -> Path:
    """Only once the aligner has finished."""
    for name, content in dataset.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return next(folder.glob("true.maf*"))


def _supervised(steps: list[tuple[str, list[str]]], timeout: float, stop: Event | None) -> Outcome:
    command = [sys.executable, "-I", "-S", str(_SUPERVISOR)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True) as process:
        assert process.stdin and process.stdout
        process.stdin.write(json.dumps({"steps": steps, "timeout": timeout}).encode() + b"\n")
        process.stdin.flush()
        while process.poll() is None and not (stop and stop.is_set()):
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
        process.stdin.close()
        usage: Outcome = json.loads(process.stdout.read() or b'{"done": 0}')
        return {"code": process.wait()} | usage


def _failure(usage: Outcome, folder: str, command: list[str], timeout: float) -> Outcome:
    if "cannot_start" in usage:
        return {"status": "missing", "message": f"cannot run {command[0]}: {usage['cannot_start']}"}
    if usage.get("stopped"):
        return {"status": "timeout", "message": f"stopped after {timeout:g} s"}
    code = usage["code"]
    cause = f"exit status {code}" if code > 0 else signal.strsignal(-code)
    said = b""
    for name in ("stderr", "stdout"):
        with suppress(OSError), Path(folder, name).open("rb") as file:
            file.seek(max(file.seek(0, 2) - 200, 0))
            said = said or b" ".join(file.read().split())
    message = f"{command[0]}: {cause}" + (f": {said.decode(errors='replace')}" if said else "")
    return {"status": "crashed", "message": message}
