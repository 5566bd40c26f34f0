"""One step of the driver: judge a model's events, log them and apply them."""

from typing import NamedTuple

import numpy as np

from ..accelerate import copy_items, inlined, kernel, lean_kernel
from ..arrays import Bytes, Floats32, Ints, Ints32
from ..bases import BASE_BITS, LETTER_OF_STORED, MASKED, UNKNOWN
from ..errors import InputError
from ..streams import Stream, uniform
from .lineage import (
    ACCEPTED,
    ACCEPTED_BASES,
    DELETION,
    INSERTION,
    REJECTED,
    REJECTED_BASES,
    SUBSTITUTION,
    Lineage,
    draw_rates,
    with_room,
)

KIND, POSITION, LENGTH = range(3)
_MOST_IDS = 2**28


class _Core(NamedTuple):
    start: int
    stop: int
    starts_contig: bool


class _Tracks(NamedTuple):
    bases: Bytes
    ids: Ints32
    accept: Floats32
    rate: Floats32
    coding_zones: Ints32


@kernel
def commit(lineage: Lineage, events: Ints32, new_bases: Bytes) -> None:
    """Apply one step's events, which are sorted by position and do not overlap.

    An event is a row of kind, position and length; an insertion goes before its position.
    `new_bases` holds the bases of the substitutions and insertions, in the events' order.
    On return, an event's length is what was applied: 0 if it was rejected.
    """
    # Where each event's new bases start, and then the indels among the events.
    first_bases, indels = np.empty(len(events), np.int32), np.empty(len(events), np.int32)
    core = _Core(lineage.core_start, lineage.core_stop, lineage.starts_contig)
    counts = lineage.counts[lineage.node]
    _spare_unknown_bases(lineage.bases, events, new_bases, first_bases)
    if lineage.selective:
        tracks = _Tracks(
            lineage.bases, lineage.ids, lineage.accept, lineage.rate, lineage.coding_zones
        )
        _select(tracks, lineage.indel_share, core, events, counts, lineage.stream)
    if lineage.logging:
        _log(lineage, core, events, new_bases, first_bases)
    count, growth = _substitute(lineage.bases, core, events, new_bases, first_bases, counts, indels)
    if count:
        _apply_indels(lineage, events, indels[:count], new_bases, first_bases)
        lineage.core_stop = lineage.core_start + core.stop - core.start + growth


@inlined
def _in_core(core: _Core, kind: int, position: int, length: int) -> int:
    """How many of an event's bases are in the core. An insertion at a cut is the left side's."""
    if kind == INSERTION:
        return length if core.start - core.starts_contig < position <= core.stop else 0
    return max(min(position + length, core.stop) - max(position, core.start), 0)


@lean_kernel
def _spare_unknown_bases(
    bases: Bytes, events: Ints32, new_bases: Bytes, first_bases: Ints32
) -> None:
    """Unknown bases never change, deletions stop at them, and nothing is put between two."""
    next_base = 0
    for event in range(len(events)):
        kind, position, length = events[event, KIND], events[event, POSITION], events[event, LENGTH]
        first_bases[event], old = next_base, bases[position]
        if kind == SUBSTITUTION:
            events[event, LENGTH] = (old & UNKNOWN == 0) & (old & BASE_BITS != new_bases[next_base])
            next_base += 1
        elif kind == INSERTION:
            events[event, LENGTH] = 0 if bases[position - 1] & old & UNKNOWN else length
            next_base += length
        else:
            known = 0
            while known < length and not bases[position + known] & UNKNOWN:
                known += 1
            events[event, LENGTH] = known


@lean_kernel
def _select(
    tracks: _Tracks, indel_share: float, core: _Core, events: Ints32, counts: Ints, stream: Stream
) -> None:
    for event in range(len(events)):
        kind, position, length = events[event, KIND], events[event, POSITION], events[event, LENGTH]
        if kind == SUBSTITUTION:
            probability = tracks.accept[tracks.ids[position]] * tracks.rate[tracks.ids[position]]
        else:
            probability = indel_share * _indel_accept(tracks, kind, position, length)
        if uniform(stream) >= probability:
            rejected = _in_core(core, kind, position, length)
            counts[kind, REJECTED] += rejected > 0
            counts[kind, REJECTED_BASES] += rejected
            events[event, LENGTH] = 0


@inlined
def _indel_accept(tracks: _Tracks, kind: int, position: int, length: int) -> float:
    """In coding sequence an indel must keep the frame, and a CDS's end bases must stay."""
    ids, zones = tracks.ids, tracks.coding_zones
    zone = zones[ids[position]]
    if kind == INSERTION:
        shifts_frame = zone and zones[ids[position - 1]] and length % 3
        return 0.0 if shifts_frame else _between(tracks.bases, ids, tracks.accept, position)
    is_inside = zones[ids[position - 1]] == zone and zones[ids[position + length]] == zone
    probability = 0.0 if zone and (length % 3 or not is_inside) else 1.0
    for site in range(position, position + length):
        probability *= tracks.accept[ids[site]] * (zones[ids[site]] == zone)
    return probability


@inlined
def _between(bases: Bytes, ids: Ints32, accept: Floats32, position: int) -> float:
    """The accept probability of the place before a base: that of its freer known neighbour."""
    freest = 0.0
    for site in range(position - 1, position + 1):
        if not bases[site] & UNKNOWN:
            freest = max(freest, accept[ids[site]])
    return freest


@inlined
def _inserted_mask(bases: Bytes, position: int) -> int:
    return int(bases[position - 1] & bases[position] & MASKED)


@kernel
def _log(
    lineage: Lineage, core: _Core, events: Ints32, new_bases: Bytes, first_bases: Ints32
) -> None:
    size, letter = lineage.log_size, lineage.log_letters_size
    log = lineage.log = with_room(lineage.log, size + 4 * len(events))
    letters = with_room(lineage.log_letters, letter + len(events) + events[:, LENGTH].sum())
    bases, node, growth = lineage.bases, lineage.node, 0
    for event in range(len(events)):
        kind, position = events[event, KIND], events[event, POSITION]
        length = _in_core(core, kind, position, events[event, LENGTH])
        if not length:
            continue
        start = max(position, core.start)
        log[size], log[size + 1] = node, kind
        log[size + 2], log[size + 3] = start - core.start + growth, length
        size += 4
        growth += length * (int(kind == INSERTION) - int(kind == DELETION))
        for site in range(start, start if kind == INSERTION else start + length):
            letters[letter] = LETTER_OF_STORED[bases[site]]
            letter += 1
        mask = _inserted_mask(bases, start) if kind == INSERTION else bases[start] & MASKED
        for offset in range(0 if kind == DELETION else length):
            letters[letter] = LETTER_OF_STORED[new_bases[first_bases[event] + offset] | mask]
            letter += 1
    lineage.log_letters, lineage.log_size, lineage.log_letters_size = letters, size, letter


@lean_kernel
def _substitute(
    bases: Bytes,
    core: _Core,
    events: Ints32,
    new_bases: Bytes,
    first_bases: Ints32,
    counts: Ints,
    indels: Ints32,
) -> tuple[int, int]:
    """Count the events, apply the substitutions and list the indels.

    Returns how many indels there are, and the bases that they add to the core.
    """
    indel_count = growth = substitutions = 0
    for event in range(len(events)):
        kind, position, length = events[event, KIND], events[event, POSITION], events[event, LENGTH]
        if length and kind == SUBSTITUTION:
            bases[position] = bases[position] & MASKED | new_bases[first_bases[event]]
            substitutions += (position >= core.start) & (position < core.stop)
        elif length:
            indels[indel_count] = event
            indel_count += 1
            counted = _in_core(core, kind, position, length)
            counts[kind, ACCEPTED] += counted > 0
            counts[kind, ACCEPTED_BASES] += counted
            growth += counted if kind == INSERTION else -counted
    counts[SUBSTITUTION, ACCEPTED] += substitutions
    counts[SUBSTITUTION, ACCEPTED_BASES] += substitutions
    return indel_count, growth


@kernel
def _apply_indels(
    lineage: Lineage, events: Ints32, indels: Ints32, new_bases: Bytes, first_bases: Ints32
) -> None:
    inserted = 0
    for event in indels:
        inserted += events[event, LENGTH] * (events[event, KIND] == INSERTION)
    if lineage.id_count + inserted > _MOST_IDS:
        raise InputError("insertions have made the sequence grow out of bounds")
    lineage.next_column = with_room(lineage.next_column, lineage.id_count + inserted)
    old_bases, old_ids, next_column = lineage.bases, lineage.ids, lineage.next_column
    bases = with_room(lineage.spare_bases, lineage.size + inserted)
    ids = with_room(lineage.spare_ids, lineage.size + inserted)
    read = written = margin_shift = 0
    for event in indels:
        position, length = events[event, POSITION], events[event, LENGTH]
        copy_items(bases, written, old_bases, read, position - read)
        copy_items(ids, written, old_ids, read, position - read)
        written += position - read
        read = position
        if events[event, KIND] == DELETION:
            read += length
            margin_shift -= max(min(read, lineage.core_start) - position, 0)
            continue
        if position <= lineage.core_start - lineage.starts_contig:
            margin_shift += length
        if lineage.selective:
            _inherit_tracks(lineage, position, length)
        mask, left_id = _inserted_mask(old_bases, position), ids[written - 1]
        for offset in range(length):
            new_id = lineage.id_count + offset
            bases[written], ids[written] = new_bases[first_bases[event] + offset] | mask, new_id
            next_column[new_id] = next_column[left_id]
            next_column[left_id] = new_id
            left_id = new_id
            written += 1
        lineage.id_count += length
    copy_items(bases, written, old_bases, read, lineage.size - read)
    copy_items(ids, written, old_ids, read, lineage.size - read)
    lineage.size += written - read
    lineage.core_start += margin_shift
    lineage.bases, lineage.spare_bases = bases, old_bases
    lineage.ids, lineage.spare_ids = ids, old_ids


@kernel
def _inherit_tracks(lineage: Lineage, position: int, length: int) -> None:
    first, stop = lineage.id_count, lineage.id_count + length
    lineage.accept = with_room(lineage.accept, stop)
    lineage.rate = with_room(lineage.rate, stop)
    lineage.coding_zones = zones = with_room(lineage.coding_zones, stop)
    left, right = zones[lineage.ids[position - 1]], zones[lineage.ids[position]]
    # Between two different zones, the new bases are a zone of their own.
    zone = left if left == right else -first if left and right else 0
    accept = _between(lineage.bases, lineage.ids, lineage.accept, position)
    for new_id in range(first, stop):
        lineage.accept[new_id], zones[new_id] = accept, zone
    draw_rates(lineage, first, length)
