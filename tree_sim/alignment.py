"""The true alignment of one segment, held as sequences and runs and not as gapped rows."""

from dataclasses import dataclass

import numpy as np

from .accelerate import kernel
from .arrays import Bytes, Ints, Ints32
from .bases import GAP
from .engine.runs import from_runs


@dataclass(frozen=True)
class AlignedSegment:
    """What became of root bases [root_start, root_stop) of one contig in one replicate.

    A contig's alignment is its segments side by side. Rows are the simulation's kept nodes, in
    order, and no column is all gaps.
    """

    replicate: int
    contig: int
    root_start: int
    root_stop: int
    width: int
    letters: Bytes  # the rows' ASCII letters, end to end
    letter_offsets: Ints
    id_runs: Ints32  # the ids of those bases
    run_offsets: Ints
    column_runs: Ints32  # the id of each column
    node_lengths: Ints  # of every node in the tree
    # counts[node, kind] = accepted events, their bases, rejected events, their bases
    counts: Ints
    # Rows of node, kind, position and length, by node and then in order of replay. A position
    # is within this segment. The letters are each event's old bases and then its new ones.
    events: Ints32
    event_letters: Bytes

    @property
    def row_count(self) -> int:
        return len(self.letter_offsets) - 1

    @property
    def row_lengths(self) -> Ints:
        return np.diff(self.letter_offsets)

    def sequence(self, row: int) -> Bytes:
        return self.letters[self.letter_offsets[row] : self.letter_offsets[row + 1]]

    def gapped(self, first_row: int = 0, stop_row: int | None = None) -> Bytes:
        """Rows [first_row, stop_row) as a matrix of ASCII letters and gaps."""
        stop_row = self.row_count if stop_row is None else min(stop_row, self.row_count)
        return _render(
            self.letters[self.letter_offsets[first_row] :],
            self.id_runs,
            self.run_offsets[first_row : stop_row + 1],
            self.column_runs,
            self.width,
        )

    def columns(self, row: int) -> Ints32:
        """The column of each base of a row."""
        ids = np.empty(len(self.sequence(row)), np.int32)
        from_runs(self.id_runs[self.run_offsets[row] : self.run_offsets[row + 1]], ids)
        return _column_of_id(self.column_runs)[ids]


@kernel
def _column_of_id(column_runs: Ints32) -> Ints32:
    id_count = 0
    for run in range(len(column_runs)):
        id_count = max(id_count, column_runs[run, 0] + column_runs[run, 1])
    columns = np.empty(id_count, np.int32)
    column = 0
    for run in range(len(column_runs)):
        piece = columns[column_runs[run, 0] : column_runs[run, 0] + column_runs[run, 1]]
        for offset in range(len(piece)):
            piece[offset] = column + offset
        column += len(piece)
    return columns


@kernel
def _render(
    letters: Bytes, id_runs: Ints32, run_offsets: Ints, column_runs: Ints32, width: int
) -> Bytes:
    column_of_id = _column_of_id(column_runs).view(np.uint32)
    rows = np.full((len(run_offsets) - 1, width), GAP, np.uint8)
    start = 0
    for index in range(len(rows)):
        row = rows[index]
        for run in range(run_offsets[index], run_offsets[index + 1]):
            first, length = id_runs[run, 0], id_runs[run, 1]
            columns, piece = column_of_id[first : first + length], letters[start : start + length]
            for offset in range(length):
                row[columns[offset]] = piece[offset]
            start += length
    return rows
