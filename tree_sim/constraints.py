"""What makes some bases change more slowly than others, under any model."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .arrays import Floats32, Ints, Ints32
from .coding.roles import NO_EXONS, TIED, Exons, cast_roles
from .coding.transcripts import Coding
from .intervals import Intervals

_SYNONYMOUS_SHARE = 0.25


class ConservedRegion(NamedTuple):
    """Bases [start, stop) with their accept probability: one for all, or one each."""

    start: int
    stop: int
    accept: float | Floats32


class ConstraintTracks(NamedTuple):
    accept: Floats32
    roles: Ints32
    exons: Exons = NO_EXONS

    @classmethod
    def of(cls, accept: Floats32) -> "ConstraintTracks":
        return cls(accept, np.zeros(len(accept), np.int32))


NO_CONSTRAINTS = ConstraintTracks.of(np.empty(0, np.float32))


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
        tracks = ConstraintTracks.of(accept := self.accept(start, stop))
        if self.coding:
            tracks = ConstraintTracks(accept, *cast_roles(self.coding, start, stop, core))
        # A copy may be stored at a cut, and a frozen base's neighbour there may then be free.
        if not accept[core[1] - start - 1 :][:2].any():
            tracks.roles[core[1] - start - 1] |= TIED
        return tracks

    def mean_accept(self, start: int, stop: int) -> Floats32:
        """As `accept`, with about what selection leaves of the changes in codons."""
        shares = np.ones(stop - start, np.float32)
        if coding := self.coding:
            rows = coding.spans.overlapping(start, stop)
            for row in rows[coding.is_selected[rows]].tolist():
                span = slice(
                    max(coding.spans.starts[row] - start, 0), coding.spans.stops[row] - start
                )
                # Stop codons are refused at any omega, so no codon is neutral.
                shares[span] = min(_SYNONYMOUS_SHARE + 0.75 * coding.omegas[row], 0.95)
        return shares * self.accept(start, stop)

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
