"""The steps of a pairwise alignment, as CIGAR strings and other formats list them."""

import re

import numpy as np

from tree_sim.arrays import Bytes, Ints

from .rows import Row, Stretches

_STEP = re.compile(rb"(\d{1,12})([MIDNSHP=X])")
_DIFFERENCE = re.compile(
    rb":\d{1,12}|(?:\*[a-z][a-z])+|[-+=][a-z]+|~[a-z]{2}\d{1,12}[a-z]{2}", re.I
)
_KIND_OF_DIFFERENCE = bytes.maketrans(b":*=+-~", b"MMMIDN")


class Cigar:
    def __init__(self, counts: Ints, kinds: Bytes) -> None:
        self._counts, self._kinds = counts[counts > 0], kinds[counts > 0]
        self._aligned = self._of_kind(b"M=X") > 0
        self._lengths = self._counts[self._aligned]
        self._columns = np.cumsum(self._lengths) - self._lengths
        hard_clips = self._of_kind(b"H")
        self.hard_clipped = int(hard_clips.sum())
        self.leading_hard_clip = int(hard_clips[np.cumsum(self._counts - hard_clips) == 0].sum())

    @classmethod
    def parse(cls, text: bytes) -> "Cigar":
        if _STEP.sub(b"", text) or not text:
            raise ValueError(f"{text[:30].decode(errors='replace')!r} is not a CIGAR string")
        counts, kinds = zip(*_STEP.findall(text), strict=True)
        return cls(
            np.array(list(map(int, counts)), np.int64), np.frombuffer(b"".join(kinds), np.uint8)
        )

    @classmethod
    def of_differences(cls, text: bytes) -> "Cigar":
        """From minimap2's cs, short or long."""
        steps = _DIFFERENCE.findall(text)
        if sum(map(len, steps)) != len(text) or not text:
            raise ValueError(f"{text[:30].decode(errors='replace')!r} is not a cs string")
        kinds = bytes(step[0] for step in steps).translate(_KIND_OF_DIFFERENCE)
        return cls(np.array(list(map(_bases_in, steps)), np.int64), np.frombuffer(kinds, np.uint8))

    @classmethod
    def of_blocks(cls, table: Ints) -> "Cigar":
        """A row has the aligned bases, and then those skipped in the target and in the query."""
        return cls(table.ravel(), np.tile(np.frombuffer(b"MDI", np.uint8), len(table)))

    def pair(self, target: Row, query: Row, spans: tuple[int, int]) -> list[Row]:
        """The two rows with their stretches, once these cover the `spans` that the file states."""
        walks = self.walk(b"M=XDN"), self.walk(b"M=XI")
        if (walks[0][1], walks[1][1]) != spans:
            raise ValueError("the alignment does not span the stated starts and ends")
        for row, span in zip((target, query), spans, strict=True):
            if row.start < 0 or row.start + span > (row.size or 0):
                raise ValueError("the alignment ends past the end of a sequence")
        return [target._replace(stretches=walks[0][0]), query._replace(stretches=walks[1][0])]

    def _of_kind(self, kinds: bytes) -> Ints:
        wanted = np.zeros(256, np.int64)
        wanted[list(kinds)] = 1
        counts: Ints = self._counts * wanted[self._kinds]
        return counts

    def walk(self, kinds: bytes) -> tuple[Stretches, int]:
        """Along the sequence that these steps use up: what is aligned, and how far they go."""
        steps = self._of_kind(kinds)
        offsets = (np.cumsum(steps) - steps)[self._aligned]
        return Stretches(offsets, self._columns, self._lengths), int(steps.sum())


def _bases_in(difference: bytes) -> int:
    if difference[:1] in b":~":
        return int(difference[1:] if difference[:1] == b":" else difference[3:-2])
    return len(difference) // 3 if difference[:1] == b"*" else len(difference) - 1
