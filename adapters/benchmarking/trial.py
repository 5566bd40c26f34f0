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

from ..scoring.measuring import Comparison
from ..scoring.prediction import Prediction
from ..scoring.truth import read_truth
from .aligners import Aligner
from .datasets import Dataset
from .programs import checksums, unchanged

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

    @property
    def tips(self) -> list[str]:
        return list(next(iter(self.dataset.sequences.values())))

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
        for number, (name, inputs) in enumerate(_write_inputs(trial, top), start=1):
            folder = top / f"call{number}"
            folder.mkdir()
            commands, result = trial.aligner.filled({**inputs, "output": "alignment"})
            steps += [(str(folder), command) for command in commands]
            results[name] = folder / (result or "stdout")
        before = checksums(trial.aligner)
        usage = _supervised(steps, trial.timeout, stop)
        outcome = {k: usage.get(k) for k in ("wall_seconds", "cpu_seconds", "peak_memory_mb")}
        outcome["programs"] = unchanged(before, checksums(trial.aligner))
        if usage["done"] < len(steps):
            outcome |= _failure(usage, *steps[usage["done"]], trial.timeout)
        else:
            try:
                outcome |= _scores(trial, top, list(results.values()))
            except InputError as error:
                outcome |= {"status": "bad-output", "message": str(error).replace(f"{top}/", "")}
        kept = {n: p.read_bytes() for n, p in results.items() if trial.keep_files and p.is_file()}
        return outcome, kept


def fasta_text(dataset: Dataset, contigs: Iterable[str], tips: Iterable[str]) -> str:
    """Named as in `simulate`'s sequences.fa, and without empty ones, which aligners refuse."""
    lines = []
    for contig in contigs:
        for tip in tips:
            if letters := dataset.sequences[contig][tip]:
                lines.append(f">{tip}.{contig}" if len(dataset.sequences) > 1 else f">{tip}")
                lines += (letters[n : n + _LINE_WIDTH] for n in range(0, len(letters), _LINE_WIDTH))
    return "\n".join(lines) + "\n"


def _write_inputs(trial: Trial, top: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """For each call of the aligner, a name and the values of its placeholders."""
    dataset, tips = trial.dataset, trial.tips

    def write(name: str, text: str) -> str:
        (top / name).write_text(text, encoding="utf-8")
        return f"../{name}"

    tree = {"tree": write("tree.nwk", dataset.newick + "\n")}
    if trial.aligner.mode == "contigs":
        for number, contig in enumerate(dataset.sequences, start=1):
            path = write(f"contig{number}.fa", fasta_text(dataset, [contig], tips))
            yield contig, tree | {"input": path}
        return
    genomes = {
        tip: write(f"genome{number}.fa", fasta_text(dataset, dataset.sequences, [tip]))
        for number, tip in enumerate(tips, start=1)
    }
    if trial.aligner.mode == "pairs":
        for target, query in trial.genome_pairs:
            yield f"{target}.{query}", tree | {"target": genomes[target], "query": genomes[query]}
    else:
        table = "".join(f"{tip} {top / Path(path).name}\n" for tip, path in genomes.items())
        yield "all", tree | {"seqfile": write("seqfile.txt", f"{dataset.newick}\n{table}")}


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


def _scores(trial: Trial, top: Path, results: list[Path]) -> Outcome:
    (top / "true.maf").write_bytes(trial.dataset.true_maf)
    truth, pairs = read_truth(top / "true.maf"), None
    if len(truth.genomes) < 2:
        raise InputError("fewer than two tips have any base left")
    prediction = Prediction(results, truth)
    for file in prediction.files:
        if file.is_empty and trial.aligner.mode != "pairs":  # which may have nothing to report
            raise InputError(f"{file.path}: the file holds no alignment")
    if trial.reference:
        with_bases = set(truth.genomes)
        pairs = [pair for pair in trial.genome_pairs if with_bases.issuperset(pair)]
    score = Comparison(truth, prediction, truth.genomes, pairs or None).measure()
    counts = ("true_pairs", "predicted_pairs", "correct_pairs", "precision", "recall", "f1")
    return {
        "status": "ok",
        **{name: getattr(score, name) for name in counts},
        "normalised_f1": score.normalised and score.normalised.f1,
        "near_indel_f1": score.near_indels.f1,
        "column_score": None if trial.aligner.mode == "pairs" else score.column_score,
        "off_target_pairs": score.off_target_pairs,
        "on_target_f1": score.on_target and score.on_target.f1,
    }
