"""An alignment as gapless runs, so that its cost follows its gaps and not its pairs of bases."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tree_sim.accelerate import kernel
from tree_sim.arrays import Bytes, Flags, Ints
from tree_sim.bases import GAP
from tree_sim.errors import InputError

from .intervals import Intervals, overlaps, union
from .sequences import AMBIGUOUS, CODE_OF_LETTER, NOT_A_LETTER, UNSEEN, Sequences

_BATCH_LETTERS = 2**22


@dataclass(frozen=True)
class Runs:
    """Base `positions[run] + k` is in column `columns[run] + k`, for k below `lengths[run]`."""

    positions: Ints
    columns: Ints
    lengths: Ints

    def __getitem__(self, chosen: Ints | Flags) -> "Runs":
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
        return bool(union(self.base_spans).lengths.sum() < self.lengths.sum())

    def cut(self, index: Ints, bases: Intervals) -> "Runs":
        """From each indexed run, the part that holds those bases."""
        positions = np.where(self.positions[index] > 0, bases.starts, 1 - bases.stops)
        return Runs(positions, (self.columns - self.positions)[index] + positions, bases.lengths)

    def within(self, bases: Intervals | None) -> "Runs":
        """The parts that hold some bases, given as intervals that do not overlap. None is all."""
        if bases is None:
            return self
        index, _, shared = overlaps(self.base_spans, bases)
        return self.cut(index, shared)

    def in_columns(self, columns: Intervals) -> "Runs":
        index, _, shared = overlaps(self.column_spans, columns)
        positions = (self.positions - self.columns)[index] + shared.starts
        return Runs(positions, shared.starts, shared.lengths)

    def compacted(self) -> "Runs":
        """Without empty columns, and with runs joined wherever one continues another."""
        filled = union(self.column_spans)
        skipped = filled.stops - np.cumsum(filled.lengths)
        columns = self.columns - skipped[np.searchsorted(filled.stops, self.columns, side="right")]
        runs = Runs(self.positions, columns, self.lengths)
        runs = runs[np.argsort(runs.positions, kind="stable")]
        opens = np.ones(len(columns), np.bool_)
        opens[1:] = (np.diff(runs.positions) != runs.lengths[:-1]) | (
            np.diff(runs.columns) != runs.lengths[:-1]
        )
        lengths = np.add.reduceat(runs.lengths, np.flatnonzero(opens))
        return Runs(runs.positions[opens], runs.columns[opens], lengths)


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
        self.width = 0

    def add_row(self, text: bytes, position: int, place: str, *, aligned: bool = True) -> None:
        """A row of the current block. One that is not `aligned` only has its letters checked."""
        self._texts.append(text)
        self._rows.append((position, self.width if aligned else -1, len(text)))
        self._places.append(place)
        self._waiting += len(text) + 64
        if self._waiting > _BATCH_LETTERS:
            self._flush()

    def add_stretches(self, positions: Ints, lengths: Ints) -> None:
        """A row of the current block, as stretches that fill it without gaps."""
        columns = self.width + np.cumsum(lengths) - lengths
        self._tables.append(np.column_stack([positions, columns, lengths]))

    def end_block(self, width: int) -> None:
        self.width += width

    def finish(self) -> Runs:
        self._flush()
        return Runs(*(np.concatenate([each[:, n] for each in self._tables]) for n in range(3)))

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
