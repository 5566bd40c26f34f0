"""A lineage's way from node to node, in pre-order, and the rows that it leaves behind."""

from typing import NamedTuple

import numpy as np

from ..accelerate import copy_items, inlined, kernel, lean_kernel
from ..arrays import Bytes, Floats, Ints, Ints32, with_room
from ..bases import LETTER_OF_STORED
from ..events import DELETION, INSERTION, SUBSTITUTION
from ..regional import TOP_RATE
from ..streams import restart
from .lineage import ACCEPTED, ACCEPTED_BASES, Lineage, address_of, inserted_after, lineage_at
from .runs import from_runs, held_runs, in_column_order, to_runs

_LINEAGE, _LEFT, _WORK = range(3)
_WORK_A_CALL = 2**20  # sites, times the longest parts: a fraction of a second
_FEWEST_SITES = 2**9


class Edges(NamedTuple):
    """What a compiled model is to evolve. It asks `next_edge`, and need not look inside."""

    addresses: Ints  # of lineages, which the caller keeps alive
    progress: Floats  # the lineage at hand, the amount left of its edge, and this call's work
    goes_on: bool  # down each lineage's whole tree
    reads_levels: bool

    @classmethod
    def of(cls, lineages: list[Lineage], amount: float | None, reads_levels: bool) -> "Edges":
        """An `amount` of the edge that one lineage is on; or else all edges of them all."""
        addresses = list(map(address_of, lineages))
        return cls(
            np.array(addresses, np.int64),
            np.array([0, amount or 0, 0.0]),
            amount is None,
            reads_levels,
        )

    @property
    def are_done(self) -> bool:
        return bool(self.progress[_LINEAGE] == len(self.addresses))


@kernel
def next_edge(edges: Edges, most: float) -> tuple[Lineage, float]:
    """A lineage, and an amount of at most `most` to evolve it by. At 0, leave it and return.

    That is when all is done, or it is time to see whether the run has been stopped.
    """
    progress, lineage = edges.progress, lineage_at(0)  # none
    if progress[_WORK] > _WORK_A_CALL:
        progress[_WORK] = 0
        return lineage, 0.0
    while True:
        if progress[_LINEAGE] == len(edges.addresses):
            return lineage, 0.0
        lineage = lineage_at(edges.addresses[int(progress[_LINEAGE])])
        if progress[_LEFT] > 0:
            break
        if edges.goes_on and go_on(lineage):
            lineage.thins_by_level = lineage.is_regional and not edges.reads_levels
            pace = TOP_RATE if lineage.thins_by_level else 1.0
            progress[_LEFT] = lineage.course.amounts[lineage.node] * pace
        else:
            progress[_LINEAGE] += 1
    amount = min(progress[_LEFT], float(most))
    progress[_LEFT] -= amount
    progress[_WORK] += (lineage.size + _FEWEST_SITES) * (amount / most + 0.01)
    return lineage, amount


@lean_kernel
def go_on(lineage: Lineage) -> bool:
    """Leave the node, and stand at the top of the next one's edge. False after the last."""
    node, visits, parents = lineage.node, lineage.visits, lineage.course.parents
    own = visits[node]
    if (
        lineage.row_size + lineage.size * own.is_kept > len(lineage.row_bases)
        or lineage.fork_size + lineage.size * (own.children > 1) > len(lineage.fork_bases)
        or lineage.row_run_size + 2 * lineage.size > len(lineage.row_runs)
        or lineage.fork_run_size + 2 * lineage.size > len(lineage.fork_runs)
    ):
        _make_room_to_keep(lineage)
    if own.is_kept:
        _keep_row(lineage)
    if own.children > 1:
        _keep_fork(lineage)
    if node + 1 == len(parents):
        return False
    if parents[node + 1] != node:
        _return_to(lineage, parents[node + 1])
    visits[parents[node + 1]].children -= 1
    lineage.node = node + 1
    restart(lineage.stream, lineage.key, node + 1)
    return True


@kernel
def _make_room_to_keep(lineage: Lineage) -> None:
    size = lineage.size
    is_kept = lineage.visits[lineage.node].is_kept
    lineage.row_bases = with_room(lineage.row_bases, lineage.row_size + size * is_kept)
    lineage.fork_bases = with_room(lineage.fork_bases, lineage.fork_size + size)
    lineage.row_runs = with_room(lineage.row_runs, lineage.row_run_size + 2 * size)
    lineage.fork_runs = with_room(lineage.fork_runs, lineage.fork_run_size + 2 * size)


@inlined
def _keep_row(lineage: Lineage) -> None:
    own, start, stop = lineage.visits[lineage.node], lineage.core_start, lineage.core_stop
    own.row_base, own.row_run = lineage.row_size, lineage.row_run_size
    own.row_runs = to_runs(lineage.ids[start:stop], lineage.row_runs[own.row_run :])
    copy_items(lineage.row_bases, own.row_base, lineage.bases, start, stop - start)
    lineage.row_size += stop - start
    lineage.row_run_size += 2 * own.row_runs


@inlined
def _keep_fork(lineage: Lineage) -> None:
    """On a stack, until the node's last child has begun."""
    own = lineage.visits[lineage.node]
    own.size, own.core_start, own.core_stop = lineage.size, lineage.core_start, lineage.core_stop
    own.fork_base, own.fork_run = lineage.fork_size, lineage.fork_run_size
    own.fork_runs = to_runs(lineage.ids[: own.size], lineage.fork_runs[own.fork_run :])
    copy_items(lineage.fork_bases, own.fork_base, lineage.bases, 0, own.size)
    lineage.fork_size += own.size
    lineage.fork_run_size += 2 * own.fork_runs


@inlined
def _return_to(lineage: Lineage, fork: int) -> None:
    """Its bases have been there before, so there is room for them."""
    own = lineage.visits[fork]
    lineage.size, lineage.core_start, lineage.core_stop = own.size, own.core_start, own.core_stop
    copy_items(lineage.bases, 0, lineage.fork_bases, own.fork_base, own.size)
    from_runs(lineage.fork_runs[own.fork_run :], own.fork_runs, lineage.ids)
    if own.children == 1:
        lineage.fork_size, lineage.fork_run_size = own.fork_base, own.fork_run


@kernel
def finish(
    lineage: Lineage, root_length: int
) -> tuple[Bytes, Ints32, Ints, Ints32, int, Ints, Ints, Ints32, Bytes, Ints]:
    """The arrays of an AlignedSegment. Offsets come in pairs, as the rows of one array."""
    parents, rows, counts = lineage.course.parents, lineage.course.rows, lineage.counts
    lengths, logged = np.empty(len(parents), np.int64), np.empty((2, len(parents) + 1), np.int64)
    logged[0, 0] = logged[1, 0] = 0
    for node in range(len(parents)):
        growth = counts[node, INSERTION, ACCEPTED_BASES] - counts[node, DELETION, ACCEPTED_BASES]
        lengths[node] = lengths[parents[node]] + growth if node else root_length
        events, letters = 0, counts[node, SUBSTITUTION, ACCEPTED]  # it has an old one and a new one
        for kind in range(3):
            events += counts[node, kind, ACCEPTED]
            letters += counts[node, kind, ACCEPTED_BASES]
        logged[0, node + 1] = logged[0, node] + events * lineage.logging
        logged[1, node + 1] = logged[1, node] + letters * lineage.logging
    text, offsets = np.empty(lineage.row_size, np.uint8), np.empty((2, len(rows) + 1), np.int64)
    id_runs, visits = np.empty((lineage.row_run_size // 2, 2), np.int32), lineage.visits
    offsets[0, 0] = offsets[1, 0] = 0
    for row in range(len(rows)):
        own, size = visits[rows[row]], lengths[rows[row]]
        _decode(lineage.row_bases[own.row_base : own.row_base + size], text[offsets[0, row] :])
        copy_items(id_runs, 2 * offsets[1, row], lineage.row_runs, own.row_run, 2 * own.row_runs)
        offsets[0, row + 1] = offsets[0, row] + size
        offsets[1, row + 1] = offsets[1, row] + own.row_runs
    ordered = in_column_order(lineage.root_size, inserted_after(lineage))
    aligned = id_runs[: offsets[1, lineage.course.aligned_rows]]
    columns, width = held_runs(ordered, aligned, np.empty((0, 4), np.int32)), 0
    for run in range(len(columns)):
        width += columns[run, 1]
    log = np.empty((lineage.log_size // 3, 3), np.int32)
    copy_items(log, 0, lineage.log, 0, lineage.log_size)
    log_letters = lineage.log_letters[: lineage.log_letters_size]
    return text, id_runs, offsets, columns, width, lengths, counts, log, log_letters, logged


@lean_kernel
def _decode(stored: Bytes, letters: Bytes) -> None:
    for site in range(len(stored)):
        letters[site] = LETTER_OF_STORED[stored[site]]
