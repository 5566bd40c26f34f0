"""From one pass's symbols to events for the driver. Every learned model goes through here."""

from typing import NamedTuple

import numpy as np

from tree_sim.accelerate import inlined, kernel, lean_kernel
from tree_sim.arrays import Bytes, Floats32, Ints32
from tree_sim.bases import BASE_BITS
from tree_sim.compiled import Lineage, commit_mutations, current_bases, random_stream
from tree_sim.events import DELETION, INSERTION, KIND, LENGTH, POSITION, SUBSTITUTION
from tree_sim.streams import Stream, uniform

from .alphabet import FIRST_WITH_ONE, FIRST_WITH_TWO, GAP, INDEL_CAP, LONG_INSERTION
from .long_insertions import InsertionModel, draw_long_insertion


class Proposal(NamedTuple):
    events: Ints32
    new_bases: Bytes
    mutations: Ints32


@kernel
def room_for_changes(count: int) -> Proposal:
    """Each may be a substitution and an insertion."""
    events, mutations = np.empty((2 * count, 3), np.int32), np.empty(2 * count, np.int32)
    return Proposal(events, np.empty(INDEL_CAP * count, np.uint8), mutations)


@lean_kernel
def commit_pass(
    lineage: Lineage,
    proposal: Proposal,
    sites: Ints32,
    symbols: Bytes,
    chances_alone: Floats32,
    insertions: InsertionModel,
    passes_left: float,
    with_indels: bool,
) -> None:
    """Commit the changed sites of a pass. With less than a whole pass left, keep that share.

    `chances_alone` has, for each, the chance that it would have changed so without the changes
    before it. If it would not, it belongs to the mutation before. The chances may be
    left empty where nothing is thinned.
    """
    bases, stream = current_bases(lineage), random_stream(lineage)
    changes, (events, new_bases, mutations) = (sites, symbols, chances_alone), proposal
    count = _fill_events(bases, changes, insertions, stream, proposal, passes_left, with_indels)
    commit_mutations(lineage, events[:count], new_bases, mutations[:count])


@lean_kernel
def _fill_events(
    bases: Bytes,
    changes: tuple[Ints32, Bytes, Floats32],
    insertions: InsertionModel,
    stream: Stream,
    proposal: Proposal,
    share: float,
    with_indels: bool,
) -> int:
    (sites, symbols, chances_alone), (events, new_bases, mutations) = changes, proposal
    count = new = mutation = 0
    is_kept = True
    for index in range(len(sites)):
        site, symbol = sites[index], symbols[index]
        if not with_indels:
            symbol = _base_left(symbol, bases[site] & BASE_BITS)
        if symbol == GAP and index and sites[index - 1] == site - 1 and symbols[index - 1] == GAP:
            if is_kept:
                events[count - 1, LENGTH] += 1
            continue
        chance = chances_alone[index] if len(chances_alone) else 1.0
        if chance >= 1 or uniform(stream) < chance:
            mutation, is_kept = count, share >= 1 or uniform(stream) < share
        if not is_kept:
            continue
        mutations[count] = mutations[count + 1] = mutation
        if symbol < FIRST_WITH_ONE:
            count = _add(events, count, SUBSTITUTION, site, 1)
            new_bases[new] = symbol
            new += 1
        elif symbol == GAP:
            count = _add(events, count, DELETION, site, 1)
        elif symbol == LONG_INSERTION:
            length = draw_long_insertion(insertions, bases, site, stream, new_bases[new:])
            count = _add(events, count, INSERTION, site + 1, length)
            new += length
        else:
            length = 1 if symbol < FIRST_WITH_TWO else 2
            letters = symbol - (FIRST_WITH_ONE if length == 1 else FIRST_WITH_TWO)
            substituted = letters >> 2 * length != bases[site] & BASE_BITS
            if substituted:
                count = _add(events, count, SUBSTITUTION, site, 1)
            count = _add(events, count, INSERTION, site + 1, length)
            for place in range(length - 1 + substituted, -1, -1):
                new_bases[new] = letters >> 2 * place & 3
                new += 1
    return count


@inlined
def _base_left(symbol: int, base: int) -> int:
    """Once a symbol's indel is left out. The driver drops a substitution that changes nothing."""
    if symbol >= GAP:
        return base
    if symbol >= FIRST_WITH_TWO:
        return symbol - FIRST_WITH_TWO >> 4
    return symbol if symbol < FIRST_WITH_ONE else symbol - FIRST_WITH_ONE >> 2


@inlined
def _add(events: Ints32, count: int, kind: int, position: int, length: int) -> int:
    events[count, KIND], events[count, POSITION], events[count, LENGTH] = kind, position, length
    return count + 1
