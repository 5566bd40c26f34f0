"""One step of the driver: judge a model's events, log them and apply them."""

from typing import NamedTuple

from ..accelerate import copy_items, inlined, kernel, lean_kernel
from ..arrays import Bytes, Ints, Ints32, with_room
from ..bases import BASE_BITS, LETTER_OF_STORED, LEVEL_BITS, MASKED, UNKNOWN
from ..errors import InputError
from ..events import DELETION, INSERTION, KIND, LENGTH, POSITION, SUBSTITUTION
from .lineage import (
    ACCEPTED,
    ACCEPTED_BASES,
    Lineage,
    inherit_by_address,
    judge_by_address,
    make_room,
)

#: What insertions may make of one segment: in any node, and over the whole tree.
MOST_BASES, MOST_IDS = 2**25, 2**28


class Core(NamedTuple):
    start: int
    stop: int
    starts_contig: bool
    inherited: int  # the bits that new bases take from their neighbours


@lean_kernel
def commit(lineage: Lineage, events: Ints32, new_bases: Bytes) -> None:
    """Apply one step's events, which are sorted by position and do not overlap.

    An event is a row of kind, position and length; an insertion goes before its position.
    `new_bases` holds the bases of the substitutions and insertions, in the events' order.
    On return, an event's length is what was applied: 0 if it was rejected.
    """
    commit_mutations(lineage, events, new_bases, lineage.ids[:0])


@lean_kernel
def commit_mutations(lineage: Lineage, events: Ints32, new_bases: Bytes, mutations: Ints32) -> None:
    """As `commit`, where events may arise together.

    `mutations` has, for each event, the first event of its mutation; empty if each is its own.
    """
    if len(events) > len(lineage.work.verdicts):
        make_room(lineage, len(events))
    first_bases = lineage.work.first_bases
    _spare_unknown_bases(lineage.bases, events, new_bases, first_bases)
    if lineage.judging:
        judge_by_address(lineage.judging, (lineage, events, new_bases, mutations))
    core = core_of(lineage)
    _apply(lineage, core, events, new_bases, first_bases)


@kernel
def impose(lineage: Lineage, events: Ints32, new_bases: Bytes, first_bases: Ints32) -> None:
    """Apply indels of the core that nothing may refuse. Their stored bases keep their own flags."""
    core = Core(lineage.core_start, lineage.core_stop, True, 0)
    if len(events) > len(lineage.work.verdicts):
        make_room(lineage, len(events))
    _apply(lineage, core, events, new_bases, first_bases)


@lean_kernel
def _apply(
    lineage: Lineage, core: Core, events: Ints32, new_bases: Bytes, first_bases: Ints32
) -> None:
    counts, indels = lineage.counts[lineage.node], lineage.work.indels
    if lineage.logging:
        _log(lineage, core, events, new_bases, first_bases)
    count, growth = _substitute(lineage.bases, core, events, new_bases, first_bases, counts, indels)
    if count:
        _apply_indels(lineage, core, events, indels[:count], new_bases, first_bases)
        lineage.core_stop = lineage.core_start + core.stop - core.start + growth


@inlined
def core_of(lineage: Lineage) -> Core:
    return Core(lineage.core_start, lineage.core_stop, lineage.starts_contig, MASKED | LEVEL_BITS)


@inlined
def in_core(core: Core, kind: int, position: int, length: int) -> int:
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


@inlined
def _inserted_bits(core: Core, bases: Bytes, position: int) -> int:
    """Masked if both neighbours are, and at the level of a known one."""
    level = bases[position - (bases[position - 1] & UNKNOWN == 0)] & LEVEL_BITS
    return int((bases[position - 1] & bases[position] & MASKED | level) & core.inherited)


@kernel
def _log(
    lineage: Lineage, core: Core, events: Ints32, new_bases: Bytes, first_bases: Ints32
) -> None:
    size, letter = lineage.log_size, lineage.log_letters_size
    log = lineage.log = with_room(lineage.log, size + 3 * len(events))
    room = letter + len(events)
    for event in range(len(events)):
        room += events[event, LENGTH]
    letters = with_room(lineage.log_letters, room)
    bases, growth = lineage.bases, 0
    for event in range(len(events)):
        kind, position = events[event, KIND], events[event, POSITION]
        length = in_core(core, kind, position, events[event, LENGTH])
        if not length:
            continue
        start = max(position, core.start)
        log[size + KIND], log[size + LENGTH] = kind, length
        log[size + POSITION] = start - core.start + growth
        size += 3
        growth += length * (int(kind == INSERTION) - int(kind == DELETION))
        for site in range(start, start if kind == INSERTION else start + length):
            letters[letter] = LETTER_OF_STORED[bases[site]]
            letter += 1
        mask = _inserted_bits(core, bases, start) if kind == INSERTION else bases[start] & MASKED
        for offset in range(0 if kind == DELETION else length):
            letters[letter] = LETTER_OF_STORED[new_bases[first_bases[event] + offset] | mask]
            letter += 1
    lineage.log_letters, lineage.log_size, lineage.log_letters_size = letters, size, letter


@lean_kernel
def _substitute(
    bases: Bytes,
    core: Core,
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
            bases[position] = bases[position] & ~BASE_BITS | new_bases[first_bases[event]]
            substitutions += (position >= core.start) & (position < core.stop)
        elif length:
            indels[indel_count] = event
            indel_count += 1
            counted = in_core(core, kind, position, length)
            counts[kind, ACCEPTED] += counted > 0
            counts[kind, ACCEPTED_BASES] += counted
            growth += counted if kind == INSERTION else -counted
    counts[SUBSTITUTION, ACCEPTED] += substitutions
    counts[SUBSTITUTION, ACCEPTED_BASES] += substitutions
    return indel_count, growth


@lean_kernel
def _apply_indels(
    lineage: Lineage,
    core: Core,
    events: Ints32,
    indels: Ints32,
    new_bases: Bytes,
    first_bases: Ints32,
) -> None:
    inserted = 0
    for event in indels:
        inserted += events[event, LENGTH] * (events[event, KIND] == INSERTION)
    if lineage.size + inserted > len(
        lineage.ids
    ) or lineage.id_count + inserted > lineage.root_size + len(lineage.left_ids):
        _grow(lineage, inserted)
    # `kept` has the bases before each indel, and then the rest: their start, stop and shift.
    bases, ids, masks = lineage.bases, lineage.ids, lineage.work.masks
    kept = lineage.work.spans[: len(indels) + 1]
    left_ids, first_id = lineage.left_ids, lineage.id_count
    read = shift = margin_shift = left_id = 0
    for index, event in enumerate(indels):
        position, length = events[event, POSITION], events[event, LENGTH]
        kept[index, 0], kept[index, 1], kept[index, 2] = read, position, shift
        left_id, read = ids[position - 1] if position > read else left_id, position
        if events[event, KIND] == DELETION:
            read, shift = read + length, shift - length
            margin_shift -= max(min(read, core.start) - position, 0)
            continue
        if position <= core.start - core.starts_contig:
            margin_shift += length
        elif lineage.slotted and position + shift == core.start + margin_shift:
            left_id = ids[position - 1]  # perhaps just deleted; but unlike the margin, in a slot
        if lineage.inheriting:
            inherit_by_address(lineage.inheriting, (lineage, position, length))
        masks[index], shift = _inserted_bits(core, bases, position), shift + length
        for new_id in range(lineage.id_count, lineage.id_count + length):
            left_ids[new_id - lineage.root_size], left_id = left_id, new_id
        lineage.id_count += length
    kept[-1, 0], kept[-1, 1], kept[-1, 2] = read, lineage.size, shift
    _shift(bases, ids, kept)
    for index, event in enumerate(indels):
        start = kept[index, 1] + kept[index, 2]
        for offset in range(events[event, LENGTH] * (events[event, KIND] == INSERTION)):
            bases[start + offset] = new_bases[first_bases[event] + offset] | masks[index]
            ids[start + offset], first_id = first_id, first_id + 1
    if len(lineage.methylation):
        classes = lineage.methylation
        for new_id in range(lineage.id_count - inserted, lineage.id_count):
            classes[new_id] = classes[left_ids[new_id - lineage.root_size]]
    lineage.size += shift
    lineage.core_start += margin_shift


@kernel
def _grow(lineage: Lineage, inserted: int) -> None:
    longest, id_count = max(MOST_BASES, 2 * lineage.root_size), lineage.id_count + inserted
    if lineage.size + inserted > longest or id_count > max(MOST_IDS, longest):
        raise InputError("insertions have made the sequence grow out of bounds")
    lineage.bases = with_room(lineage.bases, lineage.size + inserted)
    lineage.ids = with_room(lineage.ids, lineage.size + inserted)
    lineage.left_ids = with_room(lineage.left_ids, id_count - lineage.root_size + 64)
    if len(lineage.methylation):
        room = lineage.root_size + len(lineage.left_ids)
        lineage.methylation = with_room(lineage.methylation, room)


@lean_kernel
def _shift(bases: Bytes, ids: Ints32, spans: Ints) -> None:
    """In place: those that go left from the left, and then those that go right from the right."""
    for turn in range(2 * len(spans)):
        leftwards = turn < len(spans)
        span = turn if leftwards else 2 * len(spans) - 1 - turn
        start, stop, shift = spans[span, 0], spans[span, 1], spans[span, 2]
        if shift < 0 if leftwards else shift > 0:
            copy_items(bases, start + shift, bases, start, stop - start)
            copy_items(ids, start + shift, ids, start, stop - start)
