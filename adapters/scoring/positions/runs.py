"""An alignment as gapless runs, so that its cost follows its gaps and not its pairs of bases."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from tree_sim.accelerate import kernel
from tree_sim.arrays import Bytes, Flags, Ints
from tree_sim.bases import GAP
from tree_sim.errors import InputError

from .intervals import Intervals, clip, union
from .sequences import AMBIGUOUS, CODE_OF_LETTER, NOT_A_LETTER, UNSEEN, Sequences

WORKING_RUNS = 2**17
_MOST_WINDOWS = 32
_BATCH_LETTERS = 2**22


@dataclass(frozen=True)
class Runs:
    """Base `positions[run] + k` is in column `columns[run] + k`, for k below `lengths[run]`."""

    positions: Ints
    columns: Ints
    lengths: Ints

    def __getitem__(self, chosen: Ints | Flags | slice) -> "Runs":
        return Runs(self.positions[chosen], self.columns[chosen], self.lengths[chosen])

    @property
    def column_spans(self) -> Intervals:
        return Intervals(self.columns, self.columns + self.lengths)

    @property
    def base_spans(self) -> Intervals:
        """On the plus strand."""
        starts = np.where(self.positions > 0, self.positions, 1 - self.positions - self.lengths)
        return Intervals(starts, starts + self.lengths)

    @cached_property
    def repeats_a_base(self) -> bool:
        """Of compacted runs."""
        starts, stops = self.base_spans
        return bool((starts[1:] < stops[:-1]).any())

    def cut(self, index: Ints, bases: Intervals) -> "Runs":
        """From each indexed run, the part that holds those bases."""
        positions = np.where(self.positions[index] > 0, bases.starts, 1 - bases.stops)
        columns = self.columns[index] + positions - self.positions[index]
        return Runs(positions, columns, bases.lengths)

    def within(self, bases: Intervals | None) -> "Runs":
        """The parts that hold some bases, given as a union of intervals. None is all."""
        if bases is None:
            return self
        index, _, shared = clip(self.base_spans, bases)
        return self.cut(index, shared)

    def in_columns(self, columns: Intervals) -> "Runs":
        index, _, shared = clip(self.column_spans, columns)
        positions = (self.positions - self.columns)[index] + shared.starts
        return Runs(positions, shared.starts, shared.lengths)

    def slices(self) -> Iterator["Runs"]:
        for start in range(0, len(self.lengths) + 1, WORKING_RUNS):
            yield self[start : start + WORKING_RUNS]

    def windows(self) -> Iterator["Runs"]:
        """The alignment a range of columns at a time, which bounds the memory for work on it."""
        count = min(len(self.lengths) // WORKING_RUNS + 1, _MOST_WINDOWS)
        starts, stops = self.column_spans
        edges = np.linspace(0, stops.max(initial=1), count + 1).astype(np.int64)
        for low, high in pairwise(np.unique(edges)):
            window = Intervals(np.array([low]), np.array([high]))
            yield self[np.flatnonzero((starts < high) & (stops > low))].in_columns(window)

    def compacted(self) -> "Runs":
        """In order of bases, without empty columns, and joined where one run continues another."""
        filled = union(self.column_spans)
        skipped = filled.stops - np.cumsum(filled.lengths)
        columns = self.columns - skipped[np.searchsorted(filled.stops, self.columns, side="right")]
        order = np.argsort(self.base_spans.starts, kind="stable")
        return Runs(*_joined(self.positions, columns, self.lengths, order))


@kernel
def _joined(positions: Ints, columns: Ints, lengths: Ints, order: Ints) -> tuple[Ints, Ints, Ints]:
    runs = np.empty((3, len(order)), np.int64)
    last = -1
    for run in order:
        steps = (positions[run] - runs[0, last], columns[run] - runs[1, last])
        if last >= 0 and steps[0] == steps[1] == runs[2, last]:
            runs[2, last] += lengths[run]
        elif last >= 0 and steps[0] == steps[1] == -lengths[run]:  # on the minus strand
            runs[0, last], runs[1, last] = positions[run], columns[run]
            runs[2, last] += lengths[run]
        else:
            last += 1
            runs[0, last], runs[1, last], runs[2, last] = positions[run], columns[run], lengths[run]
    return runs[0, : last + 1], runs[1, : last + 1], runs[2, : last + 1]


class RunCollector:
    """Turns rows into runs, a batch at a time.

    learn: take the letters as the true ones. check: refuse letters that differ from the true ones.
    """

    def __init__(self, sequences: Sequences, *, learn: bool, check: bool) -> None:
        self._sequences, self._learn, self._check = sequences, learn, check
        self._tables = [np.empty((0, 3), np.int64)]
        self._texts: list[bytes] = []
        self._rows: list[tuple[int, int, int]] = []
        self._places: list[str] = []
        self._waiting = 0
        self._block_start = self._block_width = 0

    def add_row(self, text: bytes, position: int, place: str, *, aligned: bool = True) -> None:
        """A row of the current block. One that is not `aligned` only has its letters checked."""
        self._texts.append(text)
        self._rows.append((position, self._block_start if aligned else -1, len(text)))
        self._block_width = max(self._block_width, len(text) * aligned)
        self._places.append(place)
        self._waiting += len(text) + 64
        if self._waiting > _BATCH_LETTERS:
            self._flush()

    def add_stretches(self, runs: Runs) -> None:
        """A row of the current block, as runs whose columns count from the block's first."""
        if len(runs.lengths):
            columns = self._block_start + runs.columns
            self._tables.append(np.column_stack([runs.positions, columns, runs.lengths]))
            self._block_width = max(self._block_width, int(runs.columns[-1] + runs.lengths[-1]))

    def end_block(self) -> None:
        self._block_start += self._block_width
        self._block_width = 0

    def finish(self) -> Runs:
        self._flush()
        tables, self._tables = self._tables, []
        return Runs(*(np.concatenate([table[:, n] for table in tables]) for n in range(3)))

    def _flush(self) -> None:
        if not self._rows:
            return
        text = np.frombuffer(b"".join(self._texts), np.uint8)
        table, (row, position, letter) = _scan(
            text, np.array(self._rows, np.int64), self._sequences.codes, self._learn, self._check
        )
        if row >= 0:
            raise InputError(f"{self._places[row]}: {self._describe(position, letter)}")
        self._tables.append(table)
        self._texts, self._rows, self._places, self._waiting = [], [], [], 0

    def _describe(self, position: int, letter: int) -> str:
        sequences = self._sequences
        (owner,) = sequences.at(np.array([position]))
        base = f"base {abs(position) - sequences.starts[owner] + 1} of {sequences.names[owner]!r}"
        if CODE_OF_LETTER[letter] == NOT_A_LETTER:
            return f"{base} is {chr(letter)!r}, which is neither a letter nor a gap"
        true_letter = (" ACGTN" if position > 0 else " TGCAN")[sequences.codes[abs(position)]]
        return f"{base} is {chr(letter)} here, but {true_letter} in the truth"


@kernel
def _scan(
    text: Bytes, rows: Ints, codes: Bytes, learn: bool, check: bool
) -> tuple[Ints, tuple[int, int, int]]:
    """The runs of some rows; and the row, position and letter of the first fault, or row -1."""
    runs = np.empty((len(text) // 2 + len(rows), 3), np.int64)
    count = start = 0
    for row in range(len(rows)):
        position, column, width = rows[row]
        after_gap = True
        for offset in range(width):
            letter = text[start + offset]
            if letter == GAP:
                after_gap = True
                continue
            code, known = int(CODE_OF_LETTER[letter]), codes[abs(position)]
            if position < 0 and code < AMBIGUOUS:
                code = AMBIGUOUS - code
            if check and (code == NOT_A_LETTER or (known != UNSEEN and known != code)):
                return runs[:0], (row, position, int(letter))
            if learn:
                codes[abs(position)] = code
            if column >= 0:
                if after_gap:
                    runs[count, 0], runs[count, 1], runs[count, 2] = position, column + offset, 0
                    count += 1
                runs[count - 1, 2] += 1
            after_gap = False
            position += 1
        start += width
    return runs[:count].copy(), (-1, 0, 0)
