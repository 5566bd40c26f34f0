"""What genes refuse. `tests/plain_selection.py` is the specification.

A step's events are judged from left to right, each on top of those that were kept before it. They
are judged one by one, and not as mutations, so that a synonymous change is always neutral.
"""

from typing import NamedTuple

import numpy as np

from ..accelerate import copy_items, inlined, kernel, lean_kernel, prefetch
from ..arrays import Bytes, Ints32
from ..bases import BASE_BITS, UNKNOWN
from ..coding.codes import STOP
from ..coding.roles import (
    BEAT,
    FIXED,
    GRADE_BITS,
    GRADE_SHIFT,
    LEFTMOST,
    RIGHTMOST,
    TIED,
    ZONE_SHIFT,
    Exons,
    goes_on,
)
from ..events import DELETION, INSERTION, KIND, LENGTH, POSITION, SUBSTITUTION
from ..streams import Stream, uniform
from .thinning import KEPT, REFUSED

_NOWHERE = 8  # in the padding, and so unknown
_COMPLEMENT = 63
_FETCHED_AHEAD = 16


class _Reading(NamedTuple):
    draft: Bytes  # the sites, and after them each exon's upstream bases
    ids: Ints32
    roles: Ints32
    exons: Exons


class Proposal(NamedTuple):
    events: Ints32
    new_bases: Bytes
    first_bases: Ints32


@kernel
def select(
    bases: Bytes,
    ids: Ints32,
    roles: Ints32,
    exons: Exons,
    proposal: Proposal,
    stream: Stream,
    verdicts: Bytes,
) -> None:
    """Refuse some of the events that are still kept."""
    draft = np.empty(len(bases) + len(exons.upstream), np.uint8)
    for site in range(len(bases)):
        draft[site] = bases[site] & (BASE_BITS | UNKNOWN)
    copy_items(draft, len(bases), exons.upstream, 0, len(exons.upstream))
    _select(_Reading(draft, ids, roles, exons), proposal, stream, verdicts)


@lean_kernel
def _select(reading: _Reading, proposal: Proposal, stream: Stream, verdicts: Bytes) -> None:
    events, draft = proposal.events, reading.draft
    for event in range(len(events)):
        later = events[min(event + _FETCHED_AHEAD, len(events) - 1), POSITION]
        prefetch(reading.roles, reading.ids[later])
        if verdicts[event] != KEPT or not events[event, LENGTH]:
            continue
        if not _roles_allow(reading, events, event):
            verdicts[event] = REFUSED
            continue
        (start, stop), site, chance = _rows_of(reading, events, event), events[event, POSITION], 1.0
        is_indel, flips = events[event, KIND] != SUBSTITUTION, 0
        if not is_indel:
            flips = draft[site] & BASE_BITS ^ proposal.new_bases[proposal.first_bases[event]]
        for row in reading.exons.zone_rows[start:stop]:
            if is_indel:
                chance = min(chance, _indel_chance(reading, row, proposal, event))
            else:
                chance = min(chance, _codon_chance(reading, row, site, flips))
        if chance < 1 and uniform(stream) >= chance:
            verdicts[event] = REFUSED
        elif is_indel and start < stop:
            _close(reading, events, event)
        else:
            draft[site] ^= flips


@inlined
def _roles_allow(reading: _Reading, events: Ints32, event: int) -> bool:
    """In an exon an indel must keep the frame, and some bases must stay."""
    ids, roles, site, length = (
        reading.ids,
        reading.roles,
        events[event, POSITION],
        events[event, LENGTH],
    )
    if events[event, KIND] == SUBSTITUTION:
        return not roles[ids[site]] & FIXED
    before, shifts_frame = roles[ids[site - 1]], length % 3 > 0
    if events[event, KIND] == INSERTION:
        return not (before & TIED or (shifts_frame and goes_on(before)))
    taken = before & TIED
    for base_id in ids[site : site + length]:
        taken |= roles[base_id]
    stays = taken & (LEFTMOST | RIGHTMOST | FIXED | TIED)
    return not (stays or (shifts_frame and taken >> ZONE_SHIFT > 0))


@inlined
def _rows_of(reading: _Reading, events: Ints32, event: int) -> tuple[int, int]:
    """Where the exons that an event lies in are listed."""
    is_insertion = events[event, KIND] == INSERTION
    role = reading.roles[reading.ids[events[event, POSITION] - is_insertion]]
    if not len(reading.exons.table) or (is_insertion and not goes_on(role)):
        return 0, 0
    starts = reading.exons.zone_starts
    return int(starts[role >> ZONE_SHIFT]), int(starts[(role >> ZONE_SHIFT) + 1])


@inlined
def _step(reading: _Reading, row: int, site: int, way: int) -> tuple[int, int]:
    """The exon and the site of the next base of a CDS: to the right if `way` is 1, or left."""
    ids, roles, exon = reading.ids, reading.roles, reading.exons.table[row]
    if site >= len(ids):
        return row, site + 1
    end, zone = (RIGHTMOST, exon.right_zone) if way > 0 else (LEFTMOST, exon.left_zone)
    if not (roles[ids[site]] & end and roles[ids[site]] >> ZONE_SHIFT == zone):
        return row, site + way
    return _leap(reading, row, site, way)


@lean_kernel
def _leap(reading: _Reading, row: int, site: int, way: int) -> tuple[int, int]:
    """Over an intron. So few bases are hit beside one that a search costs little."""
    ids, roles, table = reading.ids, reading.roles, reading.exons.table
    other = int(table[row].right if way > 0 else table[row].left)
    if other < 0:
        return row, _NOWHERE if way == table[row].strand else len(ids) + 2 * row
    zone = table[other].left_zone if way > 0 else table[other].right_zone
    for found in range(site + way, len(ids) if way > 0 else 0, way):
        if roles[ids[found]] >> ZONE_SHIFT == zone:
            return other, found
    return row, _NOWHERE


@inlined
def _place(reading: _Reading, row: int, site: int) -> int:
    """In its codon, from 0 to 2."""
    exon = reading.exons.table[row]
    return int(exon.strand * ((reading.roles[reading.ids[site]] & BEAT) - exon.beat) % 3)


@inlined
def _codon_chance(reading: _Reading, row: int, site: int, flips: int) -> float:
    """For a substitution that flips these bits of the site's base."""
    exon, exons, draft = reading.exons.table[row], reading.exons, reading.draft
    place, flags = _place(reading, row, site), draft[site]
    codon = (draft[site] & BASE_BITS) << 4 - 2 * place
    at, first = row, site
    for earlier in range(place - 1, -1, -1):
        at, first = _step(reading, at, first, -exon.strand)
        codon, flags = codon | (draft[first] & BASE_BITS) << 4 - 2 * earlier, flags | draft[first]
    at, third = row, site
    for later in range(place + 1, 3):
        at, third = _step(reading, at, third, exon.strand)
        codon, flags = codon | (draft[third] & BASE_BITS) << 4 - 2 * later, flags | draft[third]
    codon ^= _COMPLEMENT * (exon.strand < 0)
    old = exons.amino_acids[exon.code, codon]
    new = exons.amino_acids[exon.code, codon ^ flips << 4 - 2 * place]
    if flags & UNKNOWN or old == STOP or new == STOP:
        return 0.0
    grade = (reading.roles[reading.ids[third]] & GRADE_BITS) >> GRADE_SHIFT
    odds = exon.odds * exons.similarity[old, new] * exons.codon_factors[grade]
    return 1.0 if old == new else float(1 - 1 / (1 + odds))


@lean_kernel
def _rest_of_codons(reading: _Reading, row: int, events: Ints32, event: int) -> tuple[int, ...]:
    """How many bases of the codon that an indel parts lie before it; and that codon's three sites.

    Of a deletion, they are the head of its first codon and the tail of its last. Between two
    codons, it parts none, and the count is 0.
    """
    strand, left = reading.exons.table[row].strand, events[event, POSITION] - 1
    right = left + 1 + events[event, LENGTH] * (events[event, KIND] == DELETION)
    before, after = (left, right) if strand > 0 else (right, left)
    count = (_place(reading, row, before) + 1) % 3
    if count == 1:
        return 1, before, after, _step(reading, row, after, strand)[1]
    if count == 2:
        return 2, _step(reading, row, before, -strand)[1], before, after
    return 0, _NOWHERE, _NOWHERE, _NOWHERE


@lean_kernel
def _indel_chance(reading: _Reading, row: int, proposal: Proposal, event: int) -> float:
    """It is in frame. No codon that it takes away, or that it makes, may be a stop."""
    events, draft, exon = proposal.events, reading.draft, reading.exons.table[row]
    count, first, second, third = _rest_of_codons(reading, row, events, event)
    if events[event, KIND] == INSERTION:
        middle = proposal.new_bases[proposal.first_bases[event] :][: events[event, LENGTH]]
    else:
        middle = draft[events[event, POSITION] :][: events[event, LENGTH]]
    rest = draft[first], draft[second], draft[third]
    for length in (0, len(middle)):
        codon = 0
        for index in range(length + 3 * (count > 0)):
            if count <= index < count + length:
                base = middle[index - count if exon.strand > 0 else length - 1 - index + count]
            else:
                base = rest[index if index < count else index - length]
            base ^= BASE_BITS * (exon.strand < 0)
            codon = (codon << 2 | base & BASE_BITS) & _COMPLEMENT
            is_stop = index % 3 == 2 and reading.exons.amino_acids[exon.code, codon] == STOP
            if is_stop or base & UNKNOWN:
                return 0.0
    return float(exon.omega / (2 - exon.omega))  # half the odds, as real genes have it


@lean_kernel
def _close(reading: _Reading, events: Ints32, event: int) -> None:
    """The draft cannot show an indel. So its codons become unknown, for the rest of the step."""
    start, stop = _rows_of(reading, events, event)
    for row in reading.exons.zone_rows[start:stop]:
        for site in _rest_of_codons(reading, row, events, event)[1:]:
            reading.draft[site] |= UNKNOWN
    if events[event, KIND] == DELETION:
        reading.draft[events[event, POSITION] :][: events[event, LENGTH]] = UNKNOWN
