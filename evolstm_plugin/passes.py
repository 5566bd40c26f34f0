"""From one pass's symbols to events for the driver. Every learned model goes through here."""

import numpy as np

from tree_sim.accelerate import inlined, kernel, lean_kernel
from tree_sim.arrays import Bytes, Ints32
from tree_sim.bases import BASE_BITS
from tree_sim.engine.commit import KIND, LENGTH, POSITION, commit
from tree_sim.engine.lineage import DELETION, INSERTION, SUBSTITUTION, Lineage
from tree_sim.streams import Stream, uniform

from .alphabet import FIRST_WITH_ONE, FIRST_WITH_TWO, GAP, LONG_INSERTION, LONGEST_INDEL
from .long_insertions import InsertionModel, draw_long_insertion


@kernel
def commit_pass(
    lineage: Lineage, sites: Ints32, symbols: Bytes, insertions: InsertionModel, passes_left: float
) -> None:
    """Commit the changed sites of a pass. With less than a whole pass left, keep that share.

    A run of adjacent changed sites is kept or rejected whole, so long deletions stay long.
    """
    events = np.empty((2 * len(sites), 3), np.int32)
    long_count = 0
    for symbol in symbols:
        long_count += symbol == LONG_INSERTION
    new_bases = np.empty(3 * len(sites) + LONGEST_INDEL * long_count, np.uint8)
    bases, stream = lineage.bases, lineage.stream
    count = _fill_events(bases, sites, symbols, insertions, passes_left, stream, events, new_bases)
    commit(lineage, events[:count], new_bases)


@lean_kernel
def _fill_events(
    bases: Bytes,
    sites: Ints32,
    symbols: Bytes,
    insertions: InsertionModel,
    passes_left: float,
    stream: Stream,
    events: Ints32,
    new_bases: Bytes,
) -> int:
    count = new = 0
    kept = True
    for index in range(len(sites)):
        site, symbol = sites[index], symbols[index]
        follows = index > 0 and sites[index - 1] == site - 1
        if passes_left < 1 and not follows:
            kept = uniform(stream) < passes_left
        if not kept:
            continue
        if symbol < FIRST_WITH_ONE:
            count = _add(events, count, SUBSTITUTION, site, 1)
            new_bases[new] = symbol
            new += 1
        elif symbol == GAP and follows and symbols[index - 1] == GAP:
            events[count - 1, LENGTH] += 1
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
def _add(events: Ints32, count: int, kind: int, position: int, length: int) -> int:
    events[count, KIND], events[count, POSITION], events[count, LENGTH] = kind, position, length
    return count + 1
