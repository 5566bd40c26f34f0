"""Make a structure's edits to a lineage, as long insertions and deletions.

Every base is a slot or follows one, and all of a segment's slots have one order, known beforehand.
So a slot has a place in any row, even after a short deletion has taken its base.
"""

from typing import NamedTuple

import numpy as np

from ..accelerate import copy_items, inlined, kernel, lean_kernel
from ..arrays import Bytes, Ints, Ints32, Records, with_room
from ..bases import BASE_BITS, LEVEL_BITS, LEVEL_SHIFT, MASKED, STORED_OF_LETTER, UNKNOWN, A
from ..events import DELETION, INSERTION, KIND, LENGTH, POSITION
from ..genomes import PLUS
from ..structure.records import COPY, NEW, REMOVE
from .commit import impose
from .lineage import Lineage
from .runs import in_column_order, ranks_in

_MIDDLE_LEVEL = 8 << LEVEL_SHIFT


class Supply(NamedTuple):
    """What new DNA is made of."""

    drawn: Bytes  # letters of the background, as many as the NEW edits have bases
    first_drawn: Ints  # by edit
    library: Bytes  # the families' letters, end to end
    family_stops: Ints
    mask: int  # MASKED, if mobile elements are soft-masked


@kernel
def start_editing(lineage: Lineage, edits: Records, slot_count: int) -> Ints32:
    """Give the root's bases their slots. Returns each slot's rank in the order of all."""
    core = lineage.core_stop - lineage.core_start
    lineage.starts_contig = False  # a base inserted there would follow no slot
    lineage.slotted, room = lineage.root_size, lineage.root_size + slot_count
    lineage.donors, lineage.copied_by = np.empty(room, np.int32), np.empty(room, np.int32)
    lineage.slots, hosts = np.empty(room, np.int32), np.empty(slot_count - core, np.int32)
    _count_from(-lineage.core_start, lineage.slots[: lineage.root_size])
    _count_from(core - 1, hosts)
    for edit in edits:
        if edit.action != REMOVE:
            hosts[edit.new_slot - core] = edit.host
    return ranks_in(in_column_order(core, hosts), 0)[0]


@lean_kernel
def _count_from(first: int, numbers: Ints32) -> None:
    for index in range(len(numbers)):
        numbers[index] = first + index


@kernel
def catch_up(lineage: Lineage, more: int) -> None:
    """Let the bases that the model has inserted follow a slot, and make room for `more` ids."""
    slots = lineage.slots = with_room(lineage.slots, lineage.id_count + more)
    donors = lineage.donors = with_room(lineage.donors, lineage.id_count + more)
    lineage.copied_by = with_room(lineage.copied_by, lineage.id_count + more)
    left_ids, root_size = lineage.left_ids, lineage.root_size
    for base_id in range(lineage.slotted, lineage.id_count):
        slots[base_id], donors[base_id] = slots[left_ids[base_id - root_size]], -1
    lineage.slotted = lineage.id_count


@lean_kernel
def _first_from(ids: Ints32, slots: Ints32, ranks: Ints32, rank: int) -> int:
    """How many of these bases come before a rank."""
    low, high = 0, len(ids)
    while low < high:
        middle = (low + high) // 2
        if ranks[slots[ids[middle]]] < rank:
            low = middle + 1
        else:
            high = middle
    return low


@inlined
def _span(ids: Ints32, slots: Ints32, ranks: Ints32, slot: int, length: int) -> tuple[int, int]:
    last = ranks[slot + length - 1]
    return _first_from(ids, slots, ranks, ranks[slot]), _first_from(ids, slots, ranks, last + 1)


@kernel
def find_tracts(lineage: Lineage, ranks: Ints32, tracts: Records, spans: Ints) -> None:
    """Fill in where each starts and stops in the core."""
    catch_up(lineage, 0)
    ids, slots = lineage.ids[lineage.core_start : lineage.core_stop], lineage.slots
    for index, tract in enumerate(tracts):
        spans[index, 0], spans[index, 1] = _span(ids, slots, ranks, tract.slot, tract.length)


@kernel
def make_edits(
    lineage: Lineage,
    ranks: Ints32,
    script: tuple[Records, Records, Ints],
    supply: Supply,
    first: int,
    stop: int,
) -> None:
    """Those from `first` to `stop`, in as few steps as can be.

    script: the edits, their events, and where to put the bases that each inserts or deletes.
    """
    edits, order = script[0], np.empty(stop - first, np.int64)
    while first < stop:
        count = 0
        while first + count < stop and not _needs_earlier(edits, first, first + count):
            index = at = count
            while at and _rank(ranks, edits, order[at - 1]) > _rank(ranks, edits, first + index):
                order[at], at = order[at - 1], at - 1
            order[at], count = first + index, count + 1
        _make_step(lineage, ranks, script, supply, order[:count])
        first += count


_MOST_A_STEP = 256


@inlined
def _needs_earlier(edits: Records, first: int, index: int) -> bool:
    """Whether an edit touches slots that those from `first` on have yet to make."""
    edit, unmade = edits[index], edits[first].new_slot
    goes_on_copy = edit.action == COPY and edit.host == edit.new_slot - 1
    touches = edit.action != NEW and edit.slot >= unmade
    touches |= edit.action != REMOVE and edit.host >= unmade and not goes_on_copy
    return bool(touches or index - first >= _MOST_A_STEP)


@inlined
def _rank(ranks: Ints32, edits: Records, index: int) -> int:
    return int(ranks[edits[index].slot if edits[index].action == REMOVE else edits[index].new_slot])


@kernel
def _make_step(
    lineage: Lineage,
    ranks: Ints32,
    script: tuple[Records, Records, Ints],
    supply: Supply,
    order: Ints,
) -> None:
    (edits, events, sizes), core_start = script, lineage.core_start
    catch_up(lineage, 0)
    ids, slots, total = lineage.ids[core_start : lineage.core_stop], lineage.slots, 0
    indels, first_bases = np.empty((len(order), 3), np.int32), np.empty(len(order), np.int32)
    sources = np.empty(len(order), np.int64)
    for row, index in enumerate(order):
        edit, start, stop = edits[index], 0, edits[index].length
        if edit.action != NEW:
            start, stop = _span(ids, slots, ranks, edit.slot, edit.length)
        sources[row], sizes[index], first_bases[row] = core_start + start, stop - start, total
        if edit.action != REMOVE:
            start = _first_from(ids, slots, ranks, ranks[edit.new_slot])
            total += sizes[index]
        indels[row, KIND] = DELETION if edit.action == REMOVE else INSERTION
        indels[row, POSITION], indels[row, LENGTH] = core_start + start, sizes[index]
    catch_up(lineage, total)
    new_bases, first_id = np.empty(total, np.uint8), lineage.id_count
    slots, donors, copied_by = lineage.slots, lineage.donors, lineage.copied_by
    for row, index in enumerate(order):
        edit, at = edits[index], first_bases[row]
        if edit.action == COPY:
            copy_items(new_bases, at, lineage.bases, sources[row], sizes[index])
            copied = lineage.ids[sources[row] : sources[row] + sizes[index]]
            for new_id, donor in enumerate(copied, first_id + at):
                slots[new_id] = slots[donor] - edit.slot + edit.new_slot
                donors[new_id], copied_by[new_id] = donor, edit.event
        elif edit.action == NEW:
            before = lineage.bases[: indels[row, POSITION]]
            _fill(new_bases[at : at + edit.length], events, index, supply, before)
            _count_from(edit.new_slot, slots[first_id + at : first_id + at + edit.length])
            donors[first_id + at : first_id + at + edit.length] = -1
    impose(lineage, indels, new_bases, first_bases)
    lineage.slotted = lineage.id_count
    _copy_traits(lineage, first_id)


@lean_kernel
def _fill(bases: Bytes, events: Records, index: int, supply: Supply, before: Bytes) -> None:
    """Background, over which go any element with its tail, and then its target site again."""
    event, drawn = events[index], supply.drawn[supply.first_drawn[index] :]
    level = _MIDDLE_LEVEL if before[-1] & UNKNOWN else before[-1] & LEVEL_BITS
    for offset in range(len(bases)):
        bases[offset] = STORED_OF_LETTER[drawn[offset]] | level
    if not event.body:
        return
    size, body = event.body + event.tail, supply.family_stops[event.source] - event.body
    for offset in range(size):
        base = STORED_OF_LETTER[supply.library[body + offset]] if offset < event.body else A
        at = offset if event.stored_strand == PLUS else size - 1 - offset
        if not base & UNKNOWN:
            bases[at] = (base if event.stored_strand == PLUS else ~base) & BASE_BITS | level
        bases[at] |= supply.mask
    for back in range(1, min(len(bases) - size, len(before)) + 1):
        bases[-back] = before[-back] & (BASE_BITS | MASKED) | level


@kernel
def _copy_traits(lineage: Lineage, first_id: int) -> None:
    """A copy has its donor's. New DNA is in no gene."""
    accept, rate, roles, classes = lineage.accept, lineage.rate, lineage.roles, lineage.methylation
    for new_id, donor in enumerate(lineage.donors[first_id : lineage.id_count], first_id):
        if len(roles):
            roles[new_id] = roles[donor] if donor >= 0 else 0
        if len(accept) and donor >= 0:
            accept[new_id], rate[new_id] = accept[donor], rate[donor]
        if len(classes) and donor >= 0:
            classes[new_id] = classes[donor]
