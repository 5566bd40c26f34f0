"""The CIGAR strings of PAF and SAM."""

import re

import numpy as np

from tree_sim.arrays import Ints

from .rows import Stretches

_STEP = re.compile(rb"(\d{1,12})([MIDNSHP=X])")


class Cigar:
    def __init__(self, text: bytes) -> None:
        if _STEP.sub(b"", text) or not text:
            raise ValueError(f"{text[:30].decode(errors='replace')!r} is not a CIGAR string")
        counts, kinds = zip(*_STEP.findall(text), strict=True)
        self._counts = np.array(list(map(int, counts)), np.int64)
        self._kinds = np.frombuffer(b"".join(kinds), np.uint8)
        self._aligned = self._of_kind(b"M=X") > 0
        self._lengths = self._counts[self._aligned]
        self._columns = np.cumsum(self._lengths) - self._lengths
        hard_clips = self._of_kind(b"H")
        self.hard_clipped = int(hard_clips.sum())
        self.leading_hard_clip = int(hard_clips[np.cumsum(self._counts - hard_clips) == 0].sum())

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
