"""What a run wrote beside its truth: which bases are copies, and where its events lie."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tree_sim.arrays import Ints
from tree_sim.errors import InputError
from tree_sim.intervals import Intervals, clip

from ..readers.files import text_lines
from ..writers.names import tsv_cell
from .positions.diagonals import Diagonals
from .truth import Truth

_PLACE = ["node", "chromosome", "start", "end"]


class Copies(NamedTuple):
    """All positions in stretches, each with a number for its copy: 0 for an original."""

    stretches: Intervals
    numbers: Ints

    def split(self, lines: Diagonals) -> tuple[Diagonals, Diagonals]:
        """True pairs, as the orthologs and the paralogs."""
        _, stretch, shared = found = clip(lines.first_spans, self.stretches)
        lines = lines.cut(found[0], shared).swapped()
        index, other, shared = clip(lines.first_spans, self.stretches)
        lines = lines.cut(index, shared).swapped()
        is_same = self.numbers[stretch[index]] == self.numbers[other]
        return lines[is_same], lines[~is_same]


class Events(NamedTuple):
    """A row for each event in each genome that has inherited it. It spans what it placed."""

    genomes: Ints
    spans: Intervals
    kinds: Ints
    lengths: Ints
    ids: Ints
    kind_names: list[str]


def read_copies(truth: Truth) -> Copies | None:
    if not (path := truth.beside("copies.tsv")):
        return None
    numbers: dict[str, int] = {}
    rows = _rows(path, truth, ["copy"])
    table = [(*span, numbers.setdefault(cells[0], len(numbers) + 1)) for span, cells in rows]
    starts, stops, copies = np.array(sorted(table), np.int64).reshape(-1, 3).T
    if (starts[1:] < stops[:-1]).any():
        raise InputError(f"{path}: two of its copies overlap")
    edges = np.r_[0, np.column_stack([starts, stops]).ravel(), truth.sequences.end]
    labels, is_some = np.r_[0, np.column_stack([copies, 0 * copies]).ravel()], np.diff(edges) > 0
    return Copies(Intervals(edges[:-1][is_some], edges[1:][is_some]), labels[is_some])


def read_events(truth: Truth) -> Events | None:
    if not (path := truth.beside("breakpoints.tsv")):
        return None
    kinds: dict[str, int] = {}
    ids: dict[str, int] = {}
    table = [
        (*span, kinds.setdefault(kind, len(kinds)), int(length), ids.setdefault(name, len(ids)))
        for span, (kind, length, name) in _rows(path, truth, ["kind", "length", "id"])
    ]
    starts, stops, kind, lengths, event = np.array(table, np.int64).reshape(-1, 5).T
    spans = Intervals(starts, stops)
    return Events(truth.genomes_at(starts), spans, kind, lengths, event, list(kinds))


def _rows(path: Path, truth: Truth, more: list[str]) -> Iterator[tuple[tuple[int, int], list[str]]]:
    """The span and the further cells, of each row that lies on a true sequence."""
    sequences, header = truth.sequences, _PLACE + more
    index = {
        (truth.genomes[genome], tsv_cell(name[len(truth.genomes[genome]) + 1 :])): number
        for number, (name, genome) in enumerate(
            zip(sequences.names, truth.genome_of_sequence.tolist(), strict=True)
        )
        if genome >= 0
    }
    for number, text in text_lines(path):
        if not text or (cells := text.split("\t")) == header:
            continue
        numeric = [
            cell
            for name, cell in zip(header, cells, strict=False)
            if name in ("start", "end", "length")
        ]
        if len(cells) != len(header) or not all(
            cell.isdecimal() and len(cell) < 19 for cell in numeric
        ):
            raise InputError(f"{path}, line {number}: expected the columns {', '.join(header)}")
        if (sequence := index.get((cells[0], cells[1]))) is not None:
            start, stop, first = int(cells[2]), int(cells[3]), sequences.starts[sequence]
            if not start <= stop <= sequences.sizes[sequence]:
                raise InputError(
                    f"{path}, line {number}: it is not of {truth.path}, which is shorter"
                )
            yield (first + start, first + stop), cells[len(_PLACE) :]
