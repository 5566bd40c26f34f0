"""Turn gapped rows into runs.

The columns that a block's leading rows fill are numbered first, and the others as later rows fill
them. In the file's order, each insertion would break every other row, and the runs would grow with
the square of the rows.
"""

import numpy as np

from tree_sim.accelerate import kernel
from tree_sim.arrays import Bytes, Ints, Ints32
from tree_sim.bases import GAP
from tree_sim.errors import InputError

from .runs import Runs
from .sequences import AMBIGUOUS, CODE_OF_LETTER, NOT_A_LETTER, UNSEEN, Sequences, code_at

_BATCH_LETTERS = 2**22
_LEADING_ROWS = 8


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
        self._block_start, self._block_width, self._block_rows = 1, 0, 0
        self._layout = [np.empty((0, 3), np.int64)]
        self._has_stretches = False
        self._ranks, self._ranked = np.zeros(0, np.int32), np.zeros(2, np.int64)

    def add_row(self, text: bytes, position: int, place: str, *, aligned: bool = True) -> None:
        """A row of the current block. One that is not `aligned` only has its letters checked."""
        self._texts.append(text)
        self._rows.append((position, self._block_start if aligned else -1, len(text)))
        self._block_width = max(self._block_width, len(text) * aligned)
        self._places.append(place)
        self._waiting += len(text) + 64
        self._block_rows += 1
        if self._waiting > _BATCH_LETTERS and self._block_rows >= _LEADING_ROWS:
            self._flush()

    def add_stretches(self, runs: Runs) -> None:
        """A row of the current block, as runs whose columns count from the block's first."""
        if len(runs.lengths):
            columns = self._block_start + runs.columns
            self._tables.append(np.column_stack([runs.positions, columns, runs.lengths]))
            self._has_stretches = True
            self._block_width = max(self._block_width, int(runs.columns[-1] + runs.lengths[-1]))

    def end_block(self) -> None:
        if self._has_stretches and self._learn:
            self._layout.append(np.array([[self._block_start] * 2 + [self._block_width]]))
        self._block_start += self._block_width
        self._block_width, self._block_rows, self._has_stretches = 0, 0, False
        if self._waiting > _BATCH_LETTERS:
            self._flush()

    def finish(self) -> Runs:
        self._flush()
        tables, self._tables, self._ranks = self._tables, [], self._ranks[:0].copy()
        return _of_tables(tables).tidied()

    @property
    def layout(self) -> Runs:
        """Once finished: the columns' numbers, as positions, in the columns of the file."""
        return _of_tables(self._layout)

    def _flush(self) -> None:
        if not self._rows:
            return
        text, rows = np.frombuffer(b"".join(self._texts), np.uint8), np.array(self._rows, np.int64)
        self._texts, codes = [], self._sequences.codes
        row, position, letter = _compare_letters(text, rows, codes, self._learn, self._check)
        if row >= 0:
            raise InputError(f"{self._places[row]}: {self._describe(position, letter)}")
        if (more := rows[rows[:, 1] >= 0, 2].max(initial=0) - len(self._ranks)) > 0:
            self._ranks = np.append(self._ranks, np.zeros(more, np.int32))
        table, layout = _find_runs(text, rows, self._ranks, self._ranked, _LEADING_ROWS)
        self._tables.append(table)
        self._layout.append(layout)
        self._rows, self._places, self._waiting = [], [], 0

    def _describe(self, position: int, letter: int) -> str:
        sequences = self._sequences
        (owner,) = sequences.at(np.array([position]))
        base = f"base {abs(position) - sequences.starts[owner] + 1} of {sequences.names[owner]!r}"
        if CODE_OF_LETTER[letter] == NOT_A_LETTER:
            return f"{base} is {chr(letter)!r}, which is neither a letter nor a gap"
        true_letter = (" ACGTN" if position > 0 else " TGCAN")[
            sequences.codes_at(np.abs([position]))[0]
        ]
        return f"{base} is {chr(letter)} here, but {true_letter} in the truth"


def _of_tables(tables: list[Ints]) -> Runs:
    return Runs(*(np.concatenate([table[:, n] for table in tables]) for n in range(3)))


@kernel
def _compare_letters(
    text: Bytes, rows: Ints, codes: Bytes, learn: bool, check: bool
) -> tuple[int, int, int]:
    """The row, position and letter of the first fault, or row -1."""
    start = 0
    for row in range(len(rows)):
        position, _, width = rows[row]
        for letter in text[start : start + width]:
            if letter == GAP:
                continue
            code, known = int(CODE_OF_LETTER[letter]), code_at(codes, abs(position))
            if position < 0 and code < AMBIGUOUS:
                code = AMBIGUOUS - code
            if check and (code == NOT_A_LETTER or (known != UNSEEN and known != code)):
                return row, position, int(letter)
            if learn:
                codes[abs(position) >> 1] ^= (known ^ code) << 4 * (position & 1)
            position += 1
        start += width
    return -1, 0, 0


@kernel
def _find_runs(
    text: Bytes, rows: Ints, ranks: Ints32, ranked: Ints, leading: int
) -> tuple[Ints, Ints]:
    """The runs of some rows, and the layout of the columns that they are the first to fill.

    A block may go on in the next batch. `ranks` numbers its filled columns from 1, and `ranked`
    holds its first column and how many those are.
    """
    runs, layout, stop = [0, 0, 0], [0, 0, 0], 0
    for row in range(len(rows)):
        position, block, width = rows[row]
        start, stop = stop, stop + width
        if block < 0:
            continue
        count = 1
        if block != ranked[0]:
            ranks[:width], ranked[0], ranked[1] = 0, block, 0
            count = (rows[row : row + leading, 1] == block).sum()
        _rank(text[start : start + count * width].reshape(count, width), ranks, ranked, layout)
        next_rank = -1
        for offset in range(width):
            if text[start + offset] != GAP:
                if ranks[offset] != next_rank:
                    runs.extend((position, block + ranks[offset] - 1, 0))
                runs[-1] += 1
                position, next_rank = position + 1, ranks[offset] + 1
    return np.array(runs).reshape(-1, 3)[1:], np.array(layout).reshape(-1, 3)[1:]


@kernel
def _rank(letters: Bytes, ranks: Ints32, ranked: Ints, layout: list[int]) -> None:
    """Number the columns that these rows fill and no earlier one did."""
    next_new = -1
    for offset in range(letters.shape[1]):
        if ranks[offset]:
            continue
        for row in range(len(letters)):
            if letters[row, offset] != GAP:
                if offset != next_new:
                    layout.extend((ranked[0] + ranked[1], ranked[0] + offset, 0))
                ranked[1] += 1
                layout[-1] += 1
                ranks[offset], next_new = ranked[1], offset + 1
                break
