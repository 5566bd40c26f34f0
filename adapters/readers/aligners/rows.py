"""The row of an alignment, as which every format is read."""

from typing import Literal, NamedTuple

import numpy as np

from tree_sim.arrays import Ints

Side = Literal["target", "query"]


class Stretches(NamedTuple):
    """Where a row's gapless stretches begin, from its start and from its block's, and how long."""

    offsets: Ints
    columns: Ints
    lengths: Ints


UNALIGNED = Stretches(*np.empty((3, 0), np.int64))


class Row(NamedTuple):
    """One sequence's part of a block. On the minus strand, `start` counts from the other end.

    size: of the whole sequence, where the file gives it.
    text: the letters from `start` on, where the file has them; with gaps, unless `stretches` say
        which of them are aligned.
    side: which of a pairwise aligner's inputs the sequence came from.
    only_listed: a header names the sequence, which need be no part of the alignment.
    """

    name: str
    size: int | None
    start: int
    strand: str
    text: bytes
    place: str
    side: Side | None = None
    stretches: Stretches | None = None
    only_listed: bool = False

    @property
    def letters(self) -> bytes:
        return self.text.replace(b"-", b"")

    @property
    def stop(self) -> int:
        if self.stretches is None or self.text:
            return self.start + len(self.letters)
        return self.start + int((self.stretches.offsets + self.stretches.lengths).max(initial=0))
