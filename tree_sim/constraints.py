"""What makes some bases change more slowly than others, under any model."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .arrays import Floats32, Ints, Ints32
from .coding.roles import NO_EXONS, TIED, Exons, cast_roles
from .coding.transcripts import Coding
from .intervals import Intervals


class ConservedRegion(NamedTuple):
    """Bases [start, stop) with their accept probability: one for all, or one each."""

    start: int
    stop: int
    accept: float | Floats32


class ConstraintTracks(NamedTuple):
    """By base. One that would change nothing is empty."""

    accept: Floats32 = np.empty(0, np.float32)
    roles: Ints32 = np.empty(0, np.int32)
    exons: Exons = NO_EXONS


NO_CONSTRAINTS = ConstraintTracks()


class Constraints:
    """One contig's accept probabilities and coding sequences.

    On a circular contig, a region that reaches past an end goes on beyond it.
    """

    def __init__(
        self, conserved: Iterable[ConservedRegion] = (), coding: Coding | None = None
    ) -> None:
        self._conserved, self.coding = list(conserved), coding
        self._conserved_spans = Intervals.of(region[:2] for region in self._conserved)

    def tracks(self, start: int, stop: int, core: tuple[int, int]) -> ConstraintTracks:
        tracks, last = NO_CONSTRAINTS, core[1] - start - 1
        if self.coding:
            tracks = ConstraintTracks(tracks.accept, *cast_roles(self.coding, start, stop, core))
        if self._conserved:
            tracks = tracks._replace(accept=self.accept(start, stop))
            # A copy may be stored at a cut, and so give a frozen base a free neighbour.
            if not tracks.accept[last : last + 2].any():
                if not self.coding:
                    tracks = tracks._replace(roles=np.zeros(stop - start, np.int32))
                tracks.roles[last] |= TIED
        return tracks

    def accept(self, start: int, stop: int) -> Floats32:
        """Each base's accept probability: the lowest where regions overlap, 1 outside them."""
        track = np.ones(stop - start, dtype=np.float32)
        for index in self._conserved_spans.overlapping(start, stop):
            first, last, accept = self._conserved[index]
            low, high = max(first, start), min(last, stop)
            values = np.broadcast_to(accept, last - first)[low - first : high - first]
            track[low - start : high - start] = np.minimum(
                track[low - start : high - start], values
            )
        return track

    def accept_runs(self, length: int, at_once: int) -> tuple[Ints, Floats32]:
        """Where the accept probability may change along the contig, and what it becomes."""
        starts, values = [np.zeros(1, np.int64)], [np.ones(1, np.float32)]
        for start in range(0, length if self._conserved else 0, at_once):
            track = self.accept(start, min(start + at_once, length))
            changes = np.flatnonzero(np.append(True, track[1:] != track[:-1]))
            starts.append(start + changes)
            values.append(track[changes])
        return np.concatenate(starts), np.concatenate(values)
