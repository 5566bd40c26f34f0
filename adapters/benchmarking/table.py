"""The results: one row for each run of an aligner, and the journal that lets a benchmark resume."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, astuple, dataclass, fields
from pathlib import Path

from ..writers.names import tsv_cell


@dataclass(frozen=True)
class Run:
    """A row of results.tsv. The scores are None unless the status is "ok"."""

    model: str
    scale: float
    replicate: int
    aligner: str
    status: str  # ok, missing, crashed, timeout or bad-output
    root: str
    divergence: float  # expected substitutions per site between the scored pairs of tips
    identity: float | None  # the share of their truly homologous pairs that have the same letter
    substitutions: int
    insertions: int
    deletions: int
    inserted_bases: int
    deleted_bases: int
    true_pairs: int | None = None
    predicted_pairs: int | None = None
    correct_pairs: int | None = None
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    normalised_f1: float | None = None
    near_indel_f1: float | None = None
    column_score: float | None = None
    wall_seconds: float | None = None
    cpu_seconds: float | None = None
    peak_memory_mb: float | None = None
    files: str = ""
    message: str = ""
    off_target_pairs: int | None = None
    on_target_f1: float | None = None
    reference: str = ""  # the tip in every scored pair, if not all pairs are scored
    programs: str = ""  # NAME:CHECKSUM for each part of the aligner


def write_table(runs: Iterable[Run], path: Path) -> None:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:.6g}"
        return "" if value is None else tsv_cell(str(value))

    with path.open("w", encoding="utf-8") as file:
        print(*(field.name for field in fields(Run)), sep="\t", file=file)
        for run in runs:
            print(*map(cell, astuple(run)), sep="\t", file=file)


class Journal:
    """Finished runs by key, each saved as soon as it is known."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / ".finished-runs.jsonl"
        self.runs: dict[str, Run] = {}
        for line in self.path.read_bytes().splitlines() if self.path.exists() else ():
            with suppress(ValueError, TypeError):  # a line that a kill or a full disk cut short
                key, values = json.loads(line)
                self.runs[key] = Run(**values)

    def clear(self) -> None:
        self.path.unlink(missing_ok=True)
        self.runs.clear()

    def add(self, key: str, run: Run) -> None:
        self.runs[key] = run
        with self.path.open("a", encoding="utf-8") as file:
            file.write("\n" + json.dumps([key, asdict(run)]))
