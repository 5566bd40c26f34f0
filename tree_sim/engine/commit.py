"""One step of the driver: judge a model's events, log them and apply them."""

import numpy as np

from ..accelerate import copy_items, inlined, kernel
from ..arrays import Bytes, Ints32
from ..bases import BASE_BITS, LETTER_OF_STORED, MASKED, UNKNOWN
from ..errors import InputError
from ..streams import uniform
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


@kernel
def commit(lineage: Lineage, events: Ints32, new_bases: Bytes) -> None:
    """Apply one step's events, which are sorted by position and do not overlap.

    An event is a row of kind, position and length; an insertion goes before its position.
    `new_bases` holds the bases of the substitutions and insertions, in the events' order.
    On return, an event's length is what was applied: 0 if it was rejected.
    """
    bases, counts = lineage.bases, lineage.counts[lineage.node]
    core_start, core_stop = lineage.core_start, lineage.core_stop
    selective, logging = lineage.selective, lineage.logging
    indels = np.empty((len(events), 2), np.int32)  # the event, and where its new bases start
    indel_count = next_base = core_shift = substitutions = 0
    for event in range(len(events)):
        kind, position, length = events[event, KIND], events[event, POSITION], events[event, LENGTH]
        first_base = next_base
        next_base += 0 if kind == DELETION else length
        length = _possible_length(bases, kind, position, length, new_bases, first_base)
        if kind == INSERTION:
            # An insertion at a cut belongs to the segment on its left.
            in_core = core_start - lineage.starts_contig < position <= core_stop
            start, core_length = position, length if in_core else 0
        else:
            start = max(position, core_start)
            core_length = max(min(position + length, core_stop) - start, 0)
        if length and selective and not _is_accepted(lineage, kind, position, length):
            counts[kind, REJECTED] += core_length > 0
            counts[kind, REJECTED_BASES] += core_length
            length = core_length = 0
        events[event, LENGTH] = length
        if logging and core_length:
            place = start - core_start + core_shift
            _log(lineage, kind, start, core_length, place, new_bases[first_base:])
        if length and kind == SUBSTITUTION:
            bases[position] = bases[position] & MASKED | new_bases[first_base]
            substitutions += core_length
        elif length:
            indels[indel_count, 0], indels[indel_count, 1] = event, first_base
            indel_count += 1
            counts[kind, ACCEPTED] += core_length > 0
            counts[kind, ACCEPTED_BASES] += core_length
            core_shift += core_length if kind == INSERTION else -core_length
    counts[SUBSTITUTION, ACCEPTED] += substitutions
    counts[SUBSTITUTION, ACCEPTED_BASES] += substitutions
    if indel_count:
        _apply_indels(lineage, events, indels[:indel_count], new_bases)
        lineage.core_stop = lineage.core_start + core_stop - core_start + core_shift


@inlined
def _possible_length(
    bases: Bytes, kind: int, position: int, length: int, new_bases: Bytes, first_base: int
) -> int:
    """Unknown bases never change, deletions stop at them, and nothing is put between two."""
    if kind == SUBSTITUTION:
        old = bases[position]
        return int((old & UNKNOWN == 0) & (old & BASE_BITS != new_bases[first_base]))
    if kind == INSERTION:
        return 0 if bases[position - 1] & bases[position] & UNKNOWN else length
    known = 0
    while known < length and not bases[position + known] & UNKNOWN:
        known += 1
    return known


@kernel
def _is_accepted(lineage: Lineage, kind: int, position: int, length: int) -> bool:
    ids, accept, zones = lineage.ids, lineage.accept, lineage.coding_zones
    here = ids[position]
    if kind == SUBSTITUTION:
        return bool(uniform(lineage.stream) < accept[here] * lineage.rate[here])
    probability = lineage.indel_share
    if kind == INSERTION:
        left = ids[position - 1]
        probability *= _between(lineage, position)
        coding = zones[left] != 0 and zones[here] != 0
    else:
        coding = zones[here] != 0
        for site in range(position, position + length):
            probability *= accept[ids[site]] * (zones[ids[site]] == zones[here])
    if coding and length % 3:
        return False
    return uniform(lineage.stream) < probability


@inlined
def _between(lineage: Lineage, position: int) -> float:
    """The accept probability of the place before a base: that of its freer known neighbour."""
    freest = 0.0
    for site in (position - 1, position + 0):
        if not lineage.bases[site] & UNKNOWN:
            freest = max(freest, lineage.accept[lineage.ids[site]])
    return freest


@inlined
def _inserted_mask(bases: Bytes, position: int) -> int:
    return int(bases[position - 1] & bases[position] & MASKED)


@kernel
def _log(lineage: Lineage, kind: int, start: int, length: int, place: int, new: Bytes) -> None:
    size, letter = lineage.log_size, lineage.log_letters_size
    if size + 4 > len(lineage.log) or letter + length + 1 > len(lineage.log_letters):
        lineage.log = with_room(lineage.log, size + 4)
        lineage.log_letters = with_room(lineage.log_letters, letter + length + 1)
    log, letters, bases = lineage.log, lineage.log_letters, lineage.bases
    log[size], log[size + 1], log[size + 2], log[size + 3] = lineage.node, kind, place, length
    if kind != INSERTION:
        for site in range(start, start + length):
            letters[letter] = LETTER_OF_STORED[bases[site]]
            letter += 1
    if kind != DELETION:
        mask = _inserted_mask(bases, start) if kind == INSERTION else bases[start] & MASKED
        for offset in range(length):
            letters[letter] = LETTER_OF_STORED[new[offset] | mask]
            letter += 1
    lineage.log_size, lineage.log_letters_size = size + 4, letter


@kernel
def _apply_indels(lineage: Lineage, events: Ints32, indels: Ints32, new_bases: Bytes) -> None:
    inserted = 0
    for event in indels[:, 0]:
        inserted += events[event, LENGTH] * (events[event, KIND] == INSERTION)
    if lineage.id_count + inserted > _MOST_IDS:
        raise InputError("insertions have made the sequence grow out of bounds")
    lineage.next_column = with_room(lineage.next_column, lineage.id_count + inserted)
    old_bases, old_ids, next_column = lineage.bases, lineage.ids, lineage.next_column
    bases = with_room(lineage.spare_bases, lineage.size + inserted)
    ids = with_room(lineage.spare_ids, lineage.size + inserted)
    read = written = margin_shift = 0
    for indel in range(len(indels)):
        event, first_base = indels[indel, 0], indels[indel, 1]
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
            bases[written], ids[written] = new_bases[first_base + offset] | mask, new_id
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
    accept = _between(lineage, position)
    for new_id in range(first, stop):
        lineage.accept[new_id], zones[new_id] = accept, zone
    draw_rates(lineage, first, length)
