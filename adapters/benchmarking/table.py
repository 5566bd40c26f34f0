"""The results: one row for each run of an aligner, and the journal that lets a benchmark resume."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from ..writers.names import tsv_cell

Cells = Mapping[str, Any]
_KEY = ("model", "scale", "replicate", "aligner")
COUNTS = ("true_pairs", "predicted_pairs", "correct_pairs", "precision", "recall", "f1")
#: Of all homologs, and then of positional orthologs.
MEASURES = (*COUNTS, *(f"ortholog_{name}" for name in COUNTS))
#: The further tables, with their columns after a run's key.
DETAILS = {
    "pairs": ("genome", "other_genome", *MEASURES, "normalised_f1", "off_target_pairs"),
    "strata": ("stratum", *MEASURES),
    "breakpoints": ("kind", "size", "true", "found", "false"),
}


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
    version: str = ""
    ortholog_true_pairs: int | None = None
    ortholog_predicted_pairs: int | None = None
    ortholog_correct_pairs: int | None = None
    ortholog_precision: float | None = None
    ortholog_recall: float | None = None
    ortholog_f1: float | None = None
    structural_events: int = 0
    # The rest are no columns: the rows of each of DETAILS, and in the first replicate a dot plot.
    details: Mapping[str, Sequence[Cells]] = field(default_factory=dict, repr=False)
    dot_plot: Cells | None = field(default=None, repr=False)


def write_tables(runs: Sequence[Run], folder: Path) -> None:
    _write(
        folder / "results.tsv", [each.name for each in fields(Run) if each.repr], map(vars, runs)
    )
    for name, columns in DETAILS.items():
        if rows := [{**vars(run), **row} for run in runs for row in run.details.get(name, ())]:
            _write(folder / f"{name}.tsv", [*_KEY, *columns], rows)


def _write(path: Path, columns: Sequence[str], rows: Iterable[Cells]) -> None:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:.6g}"
        return "" if value is None else tsv_cell(str(value))

    with path.open("w", encoding="utf-8") as file:
        print(*columns, sep="\t", file=file)
        for row in rows:
            print(*(cell(row[name]) for name in columns), sep="\t", file=file)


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
            file.write("\n" + json.dumps([key, vars(run)]))
