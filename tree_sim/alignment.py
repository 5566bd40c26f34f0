"""The true alignment of one segment, held as sequences and runs of ids and not as gapped rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .accelerate import inlined, kernel
from .arrays import Bytes, Ints, Ints32
from .bases import GAP
from .engine.runs import from_runs, held_runs
from .events import EventCounts, EventLog, Events
from .spool import Column, Ragged, Spool


class Layout(NamedTuple):
    """Some rows of a segment, in memory, with the column of each of their bases."""

    letters: Bytes
    first_ids: Ints32  # of each run
    run_starts: Ints  # among the letters, and then their end
    row_runs: Ints  # each row's first run, and then the end
    column_of_id: Ints32
    width: int

    def window(self, edges: Ints) -> tuple[Bytes, Ints]:
        """The gapped rows from the first edge to the last, and their bases before each edge."""
        return _window(*self[:-1], edges)

    def columns(self, rows: Ints | int, bases: Ints) -> Ints32:
        """The column of each of these bases, which are counted along their rows."""
        letters = self.run_starts[self.row_runs[rows]] + bases
        runs = np.searchsorted(self.run_starts, letters, side="right") - 1
        return self.column_of_id[self.first_ids[runs] + letters - self.run_starts[runs]]


@dataclass(frozen=True, slots=True)
class AlignedSegment:
    """What became of root bases [root_start, root_stop) of a contig.

    Rows are the simulation's kept nodes, in order. The first `row_count` are aligned, and no
    column is a gap in all of those. Any others have only letters and ids.
    """

    root_start: int
    root_stop: int
    row_count: int
    width: int
    letters: Ragged  # by row, in ASCII
    id_runs: Ragged  # by row, the ids of those letters
    column_runs: Column  # the id of each column
    node_lengths: Column  # of every node in the tree
    event_counts: Column
    events: Ragged  # by node; empty unless they were logged
    event_letters: Ragged

    def kept_in(self, spool: Spool) -> "AlignedSegment":
        """The same segment, which reads from the spool only what is asked of it."""
        return replace(
            self,
            letters=self.letters.kept_in(spool),
            id_runs=self.id_runs.kept_in(spool),
            column_runs=spool.keep(self.column_runs),
            node_lengths=spool.keep(self.node_lengths),
            event_counts=spool.keep(self.event_counts),
            events=self.events.kept_in(spool),
            event_letters=self.event_letters.kept_in(spool),
        )

    @property
    def counts(self) -> EventCounts:
        return EventCounts.of(self.event_counts[:])

    @property
    def row_lengths(self) -> Ints:
        bounds = self.letters.offsets[: self.row_count + 1]
        return np.subtract(bounds[1:], bounds[:-1])

    def sequence(self, row: int) -> Bytes:
        return self.letters.row(row)

    def sequences(self, first_row: int = 0, stop_row: int | None = None) -> list[Bytes]:
        letters, offsets = self.letters.rows(first_row, stop_row or self.row_count)
        return np.split(letters, offsets[1:-1])

    def gapped(self, first_row: int = 0, stop_row: int | None = None) -> Bytes:
        """Rows [first_row, stop_row) as a matrix of ASCII letters and gaps."""
        return self._layout(first_row, stop_row).window(np.array([0, self.width]))[0]

    def columns(self, row: int) -> Ints32:
        """The column of each base of a row."""
        layout = self._layout(row, row + 1)
        return layout.columns(0, np.arange(len(layout.letters)))

    def layout(self, rows: Sequence[int] | None = None) -> Layout:
        """All the aligned rows; or some, in the order given, without the columns of the others."""
        if rows is None:
            return self._layout(0, None)
        id_runs = Ragged.of([self.id_runs.row(row) for row in rows])
        ids = np.empty(self.width, np.int32)
        from_runs(self.column_runs[:], ids)
        letters = np.concatenate([self.sequence(row) for row in rows])
        return _lay_out(letters, *id_runs.rows(0, len(rows)), held_runs(ids, id_runs.items[:]))

    def log(self, first_node: int = 0, stop_node: int | None = None) -> EventLog:
        stop_node = stop_node or len(self.node_lengths)
        events, offsets = self.events.rows(first_node, stop_node)
        letters, _ = self.event_letters.rows(first_node, stop_node)
        return EventLog(Events(*events.T.copy()), offsets, letters)

    def _layout(self, first_row: int, stop_row: int | None) -> Layout:
        rows = first_row, stop_row or self.row_count
        return _lay_out(self.letters.rows(*rows)[0], *self.id_runs.rows(*rows), self.column_runs[:])


def _lay_out(letters: Bytes, id_runs: Ints32, row_runs: Ints, column_runs: Ints32) -> Layout:
    first_ids, run_starts, column_of_id, width = _index(id_runs, column_runs)
    return Layout(letters, first_ids, run_starts, row_runs, column_of_id, width)


@kernel
def _index(id_runs: Ints32, column_runs: Ints32) -> tuple[Ints32, Ints, Ints32, int]:
    first_ids, run_starts = np.empty(len(id_runs), np.int32), np.zeros(len(id_runs) + 1, np.int64)
    for run in range(len(id_runs)):
        first_ids[run], run_starts[run + 1] = id_runs[run, 0], run_starts[run] + id_runs[run, 1]
    id_count = width = 0
    for run in range(len(column_runs)):
        id_count = max(id_count, column_runs[run, 0] + column_runs[run, 1])
    column_of_id = np.empty(id_count, np.int32)
    for run in range(len(column_runs)):
        columns = column_of_id[column_runs[run, 0] : column_runs[run, 0] + column_runs[run, 1]]
        for offset in range(len(columns)):
            columns[offset] = width + offset
        width += len(columns)
    return first_ids, run_starts, column_of_id, width


@kernel
def _window(
    letters: Bytes, first_ids: Ints32, starts: Ints, row_runs: Ints, columns: Ints32, edges: Ints
) -> tuple[Bytes, Ints]:
    matrix = np.full((len(row_runs) - 1, edges[-1] - edges[0]), GAP, np.uint8)
    before, first_column = np.empty((len(edges), len(matrix)), np.int64), edges[0]
    for row in range(len(matrix)):
        low, high, gapped = row_runs[row], row_runs[row + 1], matrix[row]
        for edge in range(len(edges)):
            letter = _first_letter_from(first_ids, starts, columns, low, high, edges[edge])
            before[edge, row] = letter - starts[low]
        letter, stop = starts[low] + before[0, row], starts[low] + before[-1, row]
        run = low + np.searchsorted(starts[low:high], letter, side="right") - 1
        while letter < stop:
            part = letters[letter : min(starts[run + 1], stop)]
            places = columns[first_ids[run] + letter - starts[run] :]
            for offset in range(len(part)):
                gapped[np.uint64(places[offset] - first_column)] = part[offset]
            letter += len(part)
            run += 1
    return matrix, before


@inlined
def _first_letter_from(
    first_ids: Ints32, starts: Ints, columns: Ints32, first_run: int, stop_run: int, column: int
) -> int:
    """The index of the first letter of these runs that lies in this column or a later one."""
    low, high = first_run, stop_run
    while low < high:
        middle = (low + high) // 2
        if columns[first_ids[middle]] < column:
            low = middle + 1
        else:
            high = middle
    if low == first_run:
        return int(starts[first_run])
    first_id, start = first_ids[low - 1], starts[low - 1]
    return int(start + np.searchsorted(columns[first_id : first_id + starts[low] - start], column))
