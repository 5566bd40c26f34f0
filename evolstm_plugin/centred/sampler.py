"""Draw one pass from exactly the network's distribution, evaluating it at few sites.

The specification is tests/plain_sampler.py: read it first. At every site it asks the network (A),
draws whether the site changes (B) and what it becomes (C), and remembers its fate (D). Here:

1. `pick_candidates` picks each site at a bound on its probability of changing, without the network.
2. `draw_starts` asks the network at those, keeps the starts, and draws their outcomes. Steps 1 and
   2 are A to C for many sites at once, as if none had a change in its history.
3. `open_clusters` and `close_clusters` go on from each start, by A to D, until the history is empty
   again. A start inside an earlier cluster is dropped, since there the history was not empty.
"""

from typing import NamedTuple

import numpy as np

from tree_sim.accelerate import inlined, kernel, lean_kernel, pointer
from tree_sim.arrays import Bytes, Floats32, Ints32
from tree_sim.compiled import (
    Edges,
    Lineage,
    current_bases,
    next_edge,
    random_stream,
    surroundings,
    thins,
)
from tree_sim.streams import Stream

from ..alphabet import DELETED, FATES, INSERTED, SUBSTITUTED
from ..long_insertions import InsertionModel
from ..passes import Proposal, commit_pass, room_for_changes
from .byte_lanes import BYTE_LANES
from .candidates import list_candidates, pick_candidates
from .clusters import close_clusters, open_clusters
from .features import GAP_OUTCOME, HISTORY, OUTCOMES, deletion_state, with_fate
from .outputs import outcome_probabilities
from .packed import pack
from .scratch import Pass, new_scratch
from .starts import draw_starts
from .surroundings import Surroundings, reading_of
from .tables import Tables

_PASSES_AT_ONCE = 64
_SPARE = 4 * BYTE_LANES


class _Room(NamedTuple):
    """For passes over up to `len(sites)` bases. Only what a pass uses of it is ever touched."""

    work: Bytes
    sites: Ints32
    symbols: Bytes
    chances: Floats32


@kernel
def evolve(edges: Edges, tables: Tables, insertions: InsertionModel, with_indels: bool) -> None:
    room, proposal = _room_for(0), room_for_changes(0)
    while True:
        lineage, passes = next_edge(edges, _PASSES_AT_ONCE)
        if not passes:
            return
        while passes > 0:
            size = len(current_bases(lineage))
            if size > len(room.sites):
                room = _room_for(size + size // 8)
            count = _draw_for(lineage, tables, passes, room)
            if 2 * count > len(proposal.mutations):
                proposal = room_for_changes(2 * count)
            _commit(lineage, room, count, proposal, insertions, passes, with_indels)
            passes -= 1


@inlined
def _draw_for(lineage: Lineage, tables: Tables, passes: float, room: _Room) -> int:
    bases, around = current_bases(lineage), Surroundings(*surroundings(lineage))
    count = _draw_changes(tables, around, bases, random_stream(lineage), room)
    if passes < 1 or thins(lineage):
        weigh_alone(tables, around, bases, room.sites, room.symbols, room.chances[:count])
    return count


@inlined
def _commit(
    lineage: Lineage,
    room: _Room,
    count: int,
    proposal: Proposal,
    insertions: InsertionModel,
    passes: float,
    with_indels: bool,
) -> None:
    sites, chances = room.sites[:count], room.chances[: count * (passes < 1 or thins(lineage))]
    commit_pass(lineage, proposal, sites, room.symbols, chances, insertions, passes, with_indels)


@kernel
def draw_pass(
    tables: Tables, around: Surroundings, bases: Bytes, stream: Stream
) -> tuple[Ints32, Bytes]:
    """The sites that change, in order, and their symbols. `bases` is padded with unknown ones."""
    room = _room_for(len(bases))
    count = _draw_changes(tables, around, bases, stream, room)
    return room.sites[:count], room.symbols[:count]


@kernel
def _room_for(size: int) -> _Room:
    work, symbols = np.empty(2 * size + 3 * _SPARE, np.uint8), np.empty(size, np.uint8)
    return _Room(work, np.empty(size, np.int32), symbols, np.empty(size, np.float32))


@lean_kernel
def _draw_changes(
    tables: Tables, around: Surroundings, bases: Bytes, stream: Stream, room: _Room
) -> int:
    """Returns how many there are."""
    size, scratch = len(bases), new_scratch()
    whole = size + _SPARE & -BYTE_LANES
    bounds, packed = pointer(room.work, 0, np.uint8), pointer(room.work, whole, np.uint8)
    picked = pointer(room.work, whole + whole // 4, np.uint64)
    changes = pointer(room.sites, 0, np.int32), pointer(room.symbols, 0, np.uint8)
    reading, own_stream = reading_of(around, bases), pointer(stream, 0, np.uint64)
    pass_ = Pass(tables, reading, packed, bounds, own_stream, scratch, *changes)
    pack(reading.bases, size, packed)
    pick_candidates(pass_, size, picked)
    block = count = end = 0
    while BYTE_LANES * block < size:
        block, listed = list_candidates(picked, block, size, scratch)
        starts = draw_starts(pass_, listed)
        open_clusters(pass_, starts)
        end, count = close_clusters(pass_, starts, end, count)
    return count


@lean_kernel
def weigh_alone(
    tables: Tables,
    around: Surroundings,
    bases: Bytes,
    sites: Ints32,
    symbols: Bytes,
    chances: Floats32,
) -> None:
    """As LearnedModel.chances_alone, but 0 within a deletion, which is one event anyway."""
    scratch, reading = new_scratch(), reading_of(around, bases)
    history = deleted = previous = 0
    for index in range(len(chances)):
        site, base = sites[index], bases[sites[index]] & 3
        between, fate = min(site - previous - 1, HISTORY), FATES[base, symbols[index]]
        history, deleted = history >> 2 * between, deleted * (between == 0)
        chances[index] = not (deleted and fate == DELETED)
        if history and chances[index]:
            state = deletion_state(reading.bases, site, deleted, tables.radius)
            outcome_probabilities(tables, reading, site, 0, 0, scratch)
            alone = _fate_probability(scratch.outcomes, base, fate)
            outcome_probabilities(tables, reading, site, history, state, scratch)
            chances[index] = min(alone / _fate_probability(scratch.outcomes, base, fate), 1.0)
        history, previous = with_fate(history, fate), site
        deleted = deleted + 1 if fate == DELETED else 0


@inlined
def _fate_probability(outcomes: Floats32, base: int, fate: int) -> float:
    probability = 0.0
    for outcome in range(OUTCOMES):
        own = SUBSTITUTED if outcome < 4 else DELETED if outcome == GAP_OUTCOME else INSERTED
        probability += outcomes[outcome] * (own == fate and outcome != base)
    return probability
