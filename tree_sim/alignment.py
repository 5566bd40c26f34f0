"""The true alignment of one segment, held as sequences and runs of ids and not as gapped rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .accelerate import copy_items, inlined, kernel
from .arrays import Bytes, Ints, Ints32, count_below
from .bases import GAP
from .engine.runs import NO_COPIES, held_runs, ranks_in
from .events import EventCounts, EventLog, Events
from .intervals import Intervals, clip
from .spool import Column, Ragged, Spool
from .structure.outcome import Findings


class Layout(NamedTuple):
    """Some rows of a segment, in memory, with the column of each of their bases."""

    letters: Bytes
    first_ids: Ints32  # of each run
    run_starts: Ints  # among the letters, and then their end
    row_runs: Ints  # each row's first run, and then the end
    column_of_id: Ints32
    width: int
    first_layered: int  # all lower ids are in layer 0; so all are, unless copies share columns
    layers: Ints32  # by id from there on

    def columns(self, row: int, start: int, stop: int) -> Ints:
        """Of some of a row's bases."""
        letters = self.run_starts[self.row_runs[row]] + np.arange(start, stop)
        runs = self.run_starts.searchsorted(letters, "right") - 1
        ids = self.first_ids[runs] + letters - self.run_starts[runs]
        return np.asarray(self.column_of_id[ids], np.int64)


class Copies(NamedTuple):
    """Which of a segment's bases descend from which by duplication.

    A base's original is itself, unless it is a copy. A layer is bases that one event copied
    together, with what was later inserted among them; layer 0 is all others. In any row, a layer
    runs through the originals' columns in order.
    """

    runs: Column  # of all ids in turn: the first, the length, the first's original, the layer
    column_runs: Column  # the originals, in order of columns
    layers: Column  # each one's donor layer and event

    def of(self, id_runs: Ints32) -> tuple[Ints, Ints, Intervals, Ints]:
        """A row's runs, cut finer: each one's start in the row, first id, originals and layer."""
        first, length, original, layer = self.runs[:].T.astype(np.int64)
        starts, lengths = id_runs.T.astype(np.int64)
        index, run, ids = clip(
            Intervals(starts, starts + lengths), Intervals(first, first + length)
        )
        originals = Intervals(*(ends + (original - first)[run] for ends in ids))
        passed = (np.cumsum(lengths) - lengths - starts)[index]
        return ids.starts + passed, ids.starts, originals, layer[run]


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
    copies: Copies | None = None  # here, each has columns of its own
    findings: Findings | None = None  # on their way to the structure's outcome

    def kept_in(self, spool: Spool) -> "AlignedSegment":
        """The same segment, which reads from the spool only what is asked of it."""
        if not self.findings and spool.holds_in_memory(self._size):
            return self
        return replace(
            self,
            letters=self.letters.kept_in(spool),
            id_runs=self.id_runs.kept_in(spool),
            column_runs=spool.keep(self.column_runs),
            node_lengths=spool.keep(self.node_lengths),
            event_counts=spool.keep(self.event_counts),
            events=self.events.kept_in(spool),
            event_letters=self.event_letters.kept_in(spool),
            copies=self.copies and Copies(*map(spool.keep, self.copies)),
            findings=None,
        )

    @property
    def _size(self) -> int:
        """About its bytes, while it is in memory."""
        runs, events = len(self.id_runs.items) + len(self.column_runs), len(self.events.items)
        return len(self.letters.items) + 8 * runs + 16 * events + 136 * len(self.node_lengths)

    @property
    def counts(self) -> EventCounts:
        return EventCounts.of(self.event_counts[:])

    @property
    def row_lengths(self) -> Ints:
        bounds = self.letters.offsets[: self.row_count + 1]
        return np.subtract(bounds[1:], bounds[:-1])

    def sequence(self, row: int, start: int = 0, stop: int | None = None) -> Bytes:
        first, end = self.letters.offsets[row : row + 2]
        return self.letters.items[first + start : end if stop is None else first + stop]

    def sequences(self, first_row: int = 0, stop_row: int | None = None) -> list[Bytes]:
        letters, offsets = self.letters.rows(first_row, stop_row or self.row_count)
        return [letters[start:stop] for start, stop in pairwise(offsets.tolist())]

    def gapped(self, first_row: int = 0, stop_row: int | None = None) -> Bytes:
        """Rows [first_row, stop_row) as a matrix of ASCII letters and gaps."""
        rows = first_row, stop_row or self.row_count
        letters, (id_runs, row_runs) = self.letters.rows(*rows)[0], self.id_runs.rows(*rows)
        return _gapped(letters, id_runs, row_runs, self.column_runs[:], NO_COPIES)

    def columns(self, row: int) -> Ints:
        """The column of each base of a row."""
        return np.flatnonzero(self.gapped(row, row + 1)[0] != GAP)

    def layout(self, rows: Sequence[int] | None = None, paralogs: bool = False) -> Layout:
        """All the aligned rows; or some, in the order given, without the columns of the others.

        paralogs: give a copy its donor's columns.
        """
        if rows is None:
            letters = self.letters.rows(0, self.row_count)[0]
            id_runs, row_runs = self.id_runs.rows(0, self.row_count)
        else:
            letters = np.concatenate([self.sequence(row) for row in rows])
            id_runs, row_runs = Ragged.of([self.id_runs.row(r) for r in rows]).rows(0, len(rows))
        column_runs, copy_runs = self.column_runs[:], NO_COPIES
        if paralogs and self.copies:
            column_runs, copy_runs = self.copies.column_runs[:], self.copies.runs[:]
        if rows is not None or len(copy_runs):
            column_runs = held_runs(column_runs, id_runs, copy_runs)
        return _lay_out(letters, id_runs, row_runs, column_runs, copy_runs)

    def log(self, first_node: int = 0, stop_node: int | None = None) -> EventLog:
        stop_node = stop_node or len(self.node_lengths)
        events, offsets = self.events.rows(first_node, stop_node)
        letters, _ = self.event_letters.rows(first_node, stop_node)
        return EventLog(Events(*events.T.copy()), offsets, letters)


@kernel
def _lay_out(
    letters: Bytes, id_runs: Ints32, row_runs: Ints, column_runs: Ints32, copy_runs: Ints32
) -> Layout:
    first_ids, run_starts = np.empty(len(id_runs), np.int32), np.empty(len(id_runs) + 1, np.int64)
    run_starts[0] = 0
    for run in range(len(id_runs)):
        first_ids[run], run_starts[run + 1] = id_runs[run, 0], run_starts[run] + id_runs[run, 1]
    plain = count = 0
    if len(copy_runs):
        plain, count = copy_runs[0, 1], copy_runs[-1, 0] + copy_runs[-1, 1]
    (columns, width), layers = ranks_in(column_runs, count), np.empty(count - plain, np.int32)
    for run in range(1, len(copy_runs)):
        first, length, original = copy_runs[run, 0], copy_runs[run, 1], copy_runs[run, 2]
        own, layer = layers[first - plain : first - plain + length], copy_runs[run, 3]
        for offset in range(len(own)):
            own[offset] = layer
        copy_items(columns, first, columns, original, length * (first != original))
    plain = len(columns) - len(layers)
    return Layout(letters, first_ids, run_starts, row_runs, columns, width, plain, layers)


@kernel
def _gapped(
    letters: Bytes, id_runs: Ints32, row_runs: Ints, column_runs: Ints32, copy_runs: Ints32
) -> Bytes:
    layout = _lay_out(letters, id_runs, row_runs, column_runs, copy_runs)
    matrix = np.empty((len(layout.row_runs) - 1, layout.width), np.uint8)
    for row in range(len(matrix)):
        for column in range(layout.width):
            matrix[row, column] = GAP
        run, stop = layout.row_runs[row], layout.run_starts[layout.row_runs[row + 1]]
        spread(layout, run, layout.run_starts[run], stop, 0, matrix[row])
    return matrix


@inlined
def spread(
    layout: Layout, run: int, letter: int, stop: int, first_column: int, gapped: Bytes
) -> tuple[int, int]:
    """Put letters, from one of this run on, in the columns of `gapped` for as long as they fit.

    Returns the run and the letter to go on from.
    """
    starts, stop_column = layout.run_starts, first_column + len(gapped)
    while letter < stop:
        part = layout.letters[letter : min(starts[run + 1], stop)]
        places = layout.column_of_id[layout.first_ids[run] + letter - starts[run] :]
        count = len(part)
        if places[count - 1] >= stop_column:
            count = count_below(places[:count], stop_column)
        for offset in range(count):
            gapped[np.uint64(places[offset] - first_column)] = part[offset]
        letter += count
        if letter < starts[run + 1]:
            break
        run += 1
    return run, letter
