"""One contig's coding sequences, and the bases of theirs that must stay as they are."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Bytes, Floats, Floats32, Ints
from ..bases import Letters, on_strand
from ..genomes import PLUS
from ..intervals import Intervals, members, union
from .codes import STOP, GeneticCode, Preferences, translate

SPLICE_SITE = 2
_SYNONYMOUS, _REPLACING = 0.24, 0.72  # of all changes of one base
_CHUNK = 3 * 2**18


class Transcript(NamedTuple):
    """Spans come from left to right. On a circle they may go on past the contig's end."""

    exons: Sequence[tuple[int, int]]  # their coding parts, with the stop codon
    strand: int = PLUS
    phase: int = 0  # the bases before the first whole codon
    code: GeneticCode | None = None  # without one, only the frame is kept
    omega: float = 1.0
    outer_introns: Sequence[tuple[int, int]] = ()  # those in untranslated ends
    name: str = ""

    def pieces(self, length: int) -> list[tuple[int, int]]:
        """The exons in reading order, within a contig of this length."""
        pieces = self.exons
        if pieces[-1][1] > length:
            laps = ((a - lap, b - lap) for a, b in pieces for lap in (0, length))
            pieces = [(max(a, 0), min(b, length)) for a, b in laps if b > 0 and a < length]
        return list(pieces[:: self.strand])


class Condition(NamedTuple):
    has_start: bool
    has_stop: bool
    inner_stops: int

    @classmethod
    def of(cls, transcript: Transcript, code: GeneticCode, letters: Letters) -> "Condition":
        first, last, stops = b"", b"", 0
        for chunk in _whole_codons(transcript, letters):
            protein = translate(chunk, code.amino_acids).tobytes()
            stops += protein.count(STOP)
            first, last = first or chunk[:3].tobytes().upper(), chunk[-3:].tobytes().upper()
        size = sum(stop - start for start, stop in transcript.exons) - transcript.phase
        has_stop = last in code.stops and size % 3 == 0
        stops -= has_stop and protein[-1] == STOP
        return cls(first in code.starts and not transcript.phase, has_stop, stops)


def _whole_codons(transcript: Transcript, letters: Letters) -> Iterator[Bytes]:
    """In chunks, since one CDS may be a whole chromosome."""
    waiting, size, skipped = [], 0, transcript.phase
    parts = [
        slice(low, min(low + _CHUNK, stop))
        for start, stop in transcript.pieces(len(letters))
        for low in range(start, stop, _CHUNK)[:: transcript.strand]
    ]
    for part in parts:
        waiting.append(on_strand(letters[part], transcript.strand))
        size += len(waiting[-1])
        if size >= _CHUNK or part is parts[-1]:
            joined = np.concatenate(waiting)[skipped:]
            size, skipped = len(joined) % 3, 0
            waiting = [joined[len(joined) - size :]]
            if len(joined) >= 3:
                yield joined[: len(joined) - size]


class Coding:
    """Its columns have a row for each piece: the transcripts in turn, each in reading order.

    An offset counts bases along all those pieces end to end. A joint is the place before a base.
    """

    def __init__(
        self, transcripts: Sequence[Transcript], letters: Letters, preferences: Preferences
    ) -> None:
        self.transcripts, self.letters, self.preferences = transcripts, letters, preferences
        pieces = [each.pieces(len(letters)) for each in transcripts]
        self.spans = Intervals.of(span for own in pieces for span in own)
        self.owners = np.repeat(np.arange(len(pieces)), [len(own) for own in pieces])
        self.genetic_codes = list(dict.fromkeys(each.code for each in transcripts if each.code))
        numbers = {code: index for index, code in enumerate(self.genetic_codes)}
        facts = [(t.strand, t.phase, numbers[t.code] if t.code else -1) for t in transcripts]
        self.strands, phases, self.codes = np.array(facts)[self.owners].T
        self.is_selected = self.codes >= 0
        self.omegas = np.array([float(each.omega) for each in transcripts])[self.owners]
        self.offsets = np.cumsum(self.spans.lengths) - self.spans.lengths
        self.is_first = np.diff(self.owners, prepend=-1) > 0
        #: The offset of the first whole codon of each piece's transcript.
        self.frames = self.offsets[self.is_first][self.owners] + phases

    @cached_property
    def odds(self) -> Floats:
        odds = np.zeros(len(self.codes))
        for index, code in enumerate(self.genetic_codes):
            own = self.codes == index
            odds[own] = self.preferences.odds(self.omegas[own], code)
        return odds

    def shares(self, start: int, stop: int) -> Floats32:
        """For each base, about what selection leaves of its changes. No stop codon is accepted."""
        shares, rows = np.ones(stop - start, np.float32), self.spans.overlapping(start, stop)
        for row in rows[self.is_selected[rows]].tolist():
            span = slice(max(self.spans.starts[row] - start, 0), self.spans.stops[row] - start)
            shares[span] = _SYNONYMOUS + _REPLACING * self.omegas[row]
        return shares

    def positions(self, offsets: Ints) -> Ints:
        rows = self.offsets.searchsorted(offsets, "right") - 1
        inside, (starts, stops) = offsets - self.offsets[rows], self.spans
        return np.where(self.strands[rows] == PLUS, starts[rows] + inside, stops[rows] - 1 - inside)

    def offsets_at(self, rows: Ints, positions: Ints) -> Ints:
        ahead, behind = positions - self.spans.starts[rows], self.spans.stops[rows] - 1 - positions
        return np.asarray(self.offsets[rows] + np.where(self.strands[rows] == PLUS, ahead, behind))

    @cached_property
    def unparted(self) -> Intervals:
        """Where a segment had better not end: in an exon, or in an intron that splits a codon."""
        rows = np.flatnonzero(~self.is_first & self.is_selected)
        rows = rows[(self.offsets[rows] - self.frames[rows]) % 3 > 0]
        before, after = (self.positions(self.offsets[rows] - back) for back in (1, 0))
        in_order = (after - before) * self.strands[rows] > 0
        ends = np.minimum(before, after), np.maximum(before, after) + 1
        return union(self.spans, Intervals(*(each[in_order] for each in ends)))

    def between_codons(self, joint: int) -> int:
        """The first joint from here on that is between two codons of an exon that holds it."""
        rows = self.spans.overlapping(joint, joint)[:1]
        place = (self.offsets_at(rows, np.array([joint])) - self.frames[rows]) % 3
        return joint + int(np.where(self.strands[rows] == PLUS, -place, place + 1).sum() % 3)

    @cached_property
    def kept(self) -> tuple[Ints, Ints]:
        """Sorted: the bases that never change, and the joints that are never parted."""
        length, codons = len(self.letters), self._end_codons()
        introns = Intervals.of(span for each in self.transcripts for span in _introns(each))
        sites = (
            Intervals(introns.starts, np.minimum(introns.starts + SPLICE_SITE, introns.stops)),
            Intervals(np.maximum(introns.stops - SPLICE_SITE, introns.starts), introns.stops),
        )
        donors, acceptors = (members(each)[1] for each in sites)
        in_codons = np.maximum(codons[:, 1:], codons[:, :-1]).ravel()
        rows = np.flatnonzero(~self.is_first)
        ends = (self.positions(self.offsets[rows] - back) for back in (1, 0))
        over_origin = np.abs(np.subtract(*ends)) == length - 1
        joints = np.unique(np.concatenate([in_codons, donors, acceptors + 1]) % length)
        if over_origin.any() or 0 in joints[:1]:
            joints = np.union1d(joints, [0, length])
        return np.unique(np.concatenate([codons.ravel(), donors, acceptors]) % length), joints

    def _end_codons(self) -> Ints:
        """Each transcript's first codon and its last, where they are whole: three bases a row."""
        firsts, frames = self.offsets[self.is_first], self.frames[self.is_first]
        ends = np.append(firsts[1:], self.spans.lengths.sum())
        wanted = self.is_selected[self.is_first] & (ends - frames >= 3)
        starts, stops = (
            frames[wanted & (frames == firsts)],
            ends[wanted & ((ends - frames) % 3 == 0)],
        )
        return self.positions(np.append(starts, stops - 3)[:, np.newaxis] + np.arange(3))


def _introns(transcript: Transcript) -> list[tuple[int, int]]:
    if not transcript.code:
        return []
    exons = transcript.exons
    inner = [(left[1], right[0]) for left, right in pairwise(exons)]
    return [span for span in (*inner, *transcript.outer_introns) if span[0] < span[1]]
