"""What each base of a segment is to the genes around it, in a form that it can carry for life.

A role is an int32: the base's beat, four flags, its codon's grade, and its zone. The beat counts
0, 1, 2 along the segment, and no indel that keeps the frame upsets it. A zone is a stretch that
lies in the same exons; zone 0 lies in none.
"""

from typing import NamedTuple

import numpy as np

from ..accelerate import inlined
from ..arrays import Bytes, Floats, Ints, Ints32, Records
from ..bases import BASE_BITS, STORED_OF_LETTER, UNKNOWN
from ..genomes import PLUS
from ..intervals import Intervals, members
from .codes import CODON_GRADES, CODONS
from .transcripts import Coding

BEAT = 3
#: It is an exon's leftmost base, or its rightmost. Neither is ever deleted.
LEFTMOST, RIGHTMOST = 4, 8
#: It never changes.
FIXED = 16
#: It and the next base are never deleted, and nothing comes between them.
TIED = 32
GRADE_SHIFT, ZONE_SHIFT = 6, 9
GRADE_BITS = CODON_GRADES - 1 << GRADE_SHIFT

#: An exon's part in the core. `left` and `right` are the rows at which its CDS goes on, or -1.
#: `beat` is that of the first base of its codons, and `code` is a row of the amino acids.
EXON = np.dtype(
    [(name, np.int32) for name in ("left_zone", "right_zone", "left", "right")]
    + [(name, np.int32) for name in ("strand", "beat", "code")]
    + [("omega", np.float32), ("odds", np.float64)]
)


class Exons(NamedTuple):
    """Those of one segment whose codons are under selection."""

    table: Records
    zone_starts: Ints32  # of each zone's rows among the next, and then the end
    zone_rows: Ints32
    upstream: Bytes  # for each, the root's two bases before it in its CDS, the nearer first
    amino_acids: Bytes  # [code, codon]
    similarity: Floats
    codon_factors: Floats  # by grade


NO_EXONS = Exons(
    np.empty(0, EXON),
    np.empty(0, np.int32),
    np.empty(0, np.int32),
    np.empty(0, np.uint8),
    np.empty((0, len(CODONS)), np.uint8),
    np.empty((0, 0)),
    np.empty(0),
)


@inlined
def goes_on(role: int) -> bool:
    """Whether what is inserted after this base is coding, if it may be inserted at all."""
    return role >> ZONE_SHIFT > 0 and not role & RIGHTMOST


def cast_roles(
    coding: Coding, start: int, stop: int, core: tuple[int, int]
) -> tuple[Ints32, Exons]:
    """For bases [start, stop) of the contig. Exons end where the core does."""
    rows = coding.spans.overlapping(*core)
    lefts, rights = (np.clip(ends[rows], *core) - start for ends in coding.spans)
    borders = np.unique(np.concatenate([[0, stop - start], lefts, rights]))
    left_zones, stop_zones = borders.searchsorted(lefts), borders.searchsorted(rights)
    holders, zones = members(Intervals(left_zones, stop_zones))
    is_coding = np.bincount(zones, minlength=len(borders) - 1) > 0
    numbers = (np.arange(len(is_coding)) * is_coding << ZONE_SHIFT).astype(np.int32)
    roles = np.repeat(numbers, np.diff(borders))
    roles[1::3] |= 1
    roles[2::3] |= 2
    roles[lefts] |= LEFTMOST
    roles[rights - 1] |= RIGHTMOST
    fixed, joints = coding.kept
    roles[_within(fixed, start, stop)] |= FIXED
    roles[_within(joints, start + 1, stop + 1)] |= TIED
    roles[borders[1:-1][is_coding[1:] & is_coding[:-1]] - 1] |= TIED
    for cut in core:
        roles[cut - start - 1] |= TIED * (len(coding.spans.overlapping(cut, cut)) > 0)

    chosen = coding.is_selected[rows]
    if not chosen.any():
        return roles, NO_EXONS
    is_read = chosen[holders]
    holders, zones = (np.cumsum(chosen) - 1)[holders[is_read]], zones[is_read]
    rows, spans = rows[chosen], Intervals(lefts[chosen] + start, rights[chosen] + start)
    table = np.empty(len(rows), EXON)
    table["left_zone"], table["right_zone"] = left_zones[chosen], stop_zones[chosen] - 1
    table["omega"], table["odds"] = coding.omegas[rows], coding.odds[rows]
    table["code"] = coding.codes[rows]
    upstream = _link(table, coding, rows, spans, start)
    order = np.argsort(zones, kind="stable")
    return roles, Exons(
        table,
        zones[order].searchsorted(np.arange(len(borders))).astype(np.int32),
        holders[order].astype(np.int32),
        upstream,
        np.array([code.amino_acids for code in coding.genetic_codes]),
        coding.preferences.similarity,
        coding.preferences.codon_factors,
    )


def _within(places: Ints, start: int, stop: int) -> Ints:
    return places[slice(*places.searchsorted([start, stop]))] - start


def _link(table: Records, coding: Coding, rows: Ints, spans: Intervals, origin: int) -> Bytes:
    """Fill in how each exon is read, and return the bases upstream of each.

    Where a codon is not whole within the core, its last part reads the rest from the root. The
    rest cannot read on, and so never changes.
    """
    strands = table["strand"] = coding.strands[rows]
    is_plus = strands == PLUS
    firsts, lasts = np.where(
        is_plus, [spans.starts, spans.stops - 1], [spans.stops - 1, spans.starts]
    )
    offsets = coding.offsets_at(rows, firsts)
    places = (offsets - coding.frames[rows]) % 3
    table["beat"] = (firsts - origin - strands * places) % 3
    follows = (
        (np.diff(offsets) == spans.lengths[:-1])
        & (np.diff(coding.owners[rows]) == 0)
        & ((firsts[1:] - lasts[:-1]) * strands[1:] > 0)
    )
    before = np.append(-1, np.where(follows, np.arange(len(follows)), -1))
    after = np.append(np.where(follows, np.arange(1, len(rows)), -1), -1)
    table["left"], table["right"] = np.where(is_plus, [before, after], [after, before])
    upstream = np.full((len(rows), 2), UNKNOWN, np.uint8)
    for index in np.flatnonzero((before < 0) & (places > 0)).tolist():
        wanted = offsets[index] - 1 - np.arange(places[index])
        if wanted[-1] >= coding.frames[rows[index]]:
            letters = [coding.letters[at : at + 1][0] for at in coding.positions(wanted).tolist()]
            upstream[index, : len(letters)] = STORED_OF_LETTER[letters] & (BASE_BITS | UNKNOWN)
    return upstream.ravel()
