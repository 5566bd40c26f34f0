"""Root sequences: given ones, and ones drawn from a model's background."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .accelerate import kernel, lean_kernel
from .arrays import Bytes, Floats, Ints32
from .bases import LETTER_OF_STORED, Letters
from .constraints import Constraints
from .intervals import Intervals
from .streams import Stream, random_bits, restart

DRAWN_CONTIG = "chr1"
_DRAWN_CHUNK = 4096
_WARM_UP = 16
_SIDE_BY_SIDE = 6


class Genes(NamedTuple):
    """Each is sorted and apart. Inside a span, what is not solid is the middle of an intron."""

    solid: Intervals
    spans: Intervals


@dataclass(frozen=True)
class Contig:
    name: str
    letters: Letters
    constraints: Constraints | None = None
    genes: Genes | None = None  # only genome-scale events heed them


def root_length(root: Sequence[Contig] | int) -> int:
    return root if isinstance(root, int) else sum(len(contig.letters) for contig in root)


class DrawnLetters:
    """A Markov chain's output. Any slice is drawn on demand, and is always the same."""

    def __init__(self, length: int, background: Floats, key: int) -> None:
        self._length, self._key = length, key
        self._background = np.ascontiguousarray(background, np.float64)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, span: slice, /) -> Bytes:
        start, stop, _ = span.indices(self._length)
        first, skipped = divmod(start, _DRAWN_CHUNK)
        return _draw_chunks(self._background, self._key, first, skipped + stop - start)[skipped:]


@kernel
def _draw_chunks(background: Floats, key: int, first: int, length: int) -> Bytes:
    thresholds = np.empty((len(background), 4), np.int32)
    for context in range(len(background)):
        passed = 0.0
        for base in range(4):
            passed += background[context, base]
            thresholds[context, base] = int(passed * 2**16 + 0.5)
    chunks = -(-length // _DRAWN_CHUNK)
    letters = np.empty((chunks, min(length + 3 & -4, _DRAWN_CHUNK)), np.uint8)
    # A base waits for the one before it, so several chunks advance in turn.
    for start in range(0, chunks, _SIDE_BY_SIDE):
        rows = letters[start : start + _SIDE_BY_SIDE]
        streams, contexts = np.empty((len(rows), 1), np.uint64), np.zeros(len(rows), np.uint64)
        for row in range(len(rows)):
            restart(streams[row], key, first + start + row)
        _draw_rows(thresholds, streams, contexts, rows)
    return letters.ravel()[:length]


@lean_kernel
def _draw_rows(
    thresholds: Ints32, streams: Stream, contexts: NDArray[np.uint64], rows: Bytes
) -> None:
    context_mask = np.uint64(len(thresholds) - 1)
    for group in range(-_WARM_UP, rows.shape[1], 4):
        for row in range(len(rows)):
            bits, context = random_bits(streams[row]), contexts[row]
            for offset in range(4):
                draw = np.int32((bits >> np.uint64(16 * offset)) & np.uint64(0xFFFF))
                base = np.uint64(
                    (draw >= thresholds[context, 0])
                    + (draw >= thresholds[context, 1])
                    + (draw >= thresholds[context, 2])
                )
                context = (context << np.uint64(2) | base) & context_mask
                rows[row, max(group, 0) + offset] = LETTER_OF_STORED[base]
            contexts[row] = context
