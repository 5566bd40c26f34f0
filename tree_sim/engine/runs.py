"""Base ids as runs of consecutive numbers, (first id, length): one run between two indels."""

import numpy as np

from ..accelerate import kernel, lean_kernel
from ..arrays import Ints, Ints32


@kernel
def to_runs(ids: Ints32) -> Ints32:
    # Marking the runs' ends vectorises, and then eight marks can be skipped at a time.
    ends_run = np.zeros(-(-len(ids) // 8) * 8, np.uint8)
    following = ids[1:]
    count = np.int32(len(ids) > 0)
    for site in range(len(following)):
        ends_run[site] = np.int32(following[site] - ids[site]) != np.int32(1)
        count = np.int32(count + ends_run[site])
    ends_run[len(following) : len(ids)] = 1
    runs = np.empty((count, 2), np.int32)
    run = start = 0
    eights = ends_run.view(np.uint64)
    for eight in range(len(eights)):
        if eights[eight]:
            for site in range(8 * eight, 8 * eight + 8):
                if ends_run[site]:
                    runs[run, 0], runs[run, 1] = ids[start], site + 1 - start
                    run, start = run + 1, site + 1
    return runs


@lean_kernel
def from_runs(runs: Ints32, ids: Ints32) -> None:
    start = 0
    for run in range(len(runs)):
        first, piece = runs[run, 0], ids[start : start + runs[run, 1]]
        for offset in range(len(piece)):
            piece[offset] = first + offset
        start += len(piece)


@kernel
def held_runs(ids: Ints32, id_runs: Ints32) -> Ints32:
    """Those of `ids` that some run holds, in their order, as runs. `ids` is overwritten."""
    id_count = kept = 0
    for run in range(len(id_runs)):
        id_count = max(id_count, id_runs[run, 0] + id_runs[run, 1])
    held = np.zeros(id_count + 1, np.uint8)
    for run in range(len(id_runs)):
        held[id_runs[run, 0] : id_runs[run, 0] + id_runs[run, 1]] = 1
    for base_id in ids:
        ids[np.uint64(kept)] = base_id
        kept += held[np.uint32(min(base_id, id_count))]
    return to_runs(ids[:kept])


@kernel
def shared_runs(first: Ints32, by_id: Ints, second: Ints32, passed: Ints) -> Ints:
    """Where two lists of runs have the same ids: rows of the start in each, and the length.

    `by_id` sorts the first list. `passed` counts the bases before each, and is moved to their ends.
    """
    starts, id_stops = np.empty(len(first), np.int64), np.empty(len(first), np.int64)
    for run in range(len(first)):
        starts[run], id_stops[run] = passed[0], first[by_id[run], 0] + first[by_id[run], 1]
        passed[0] += first[run, 1]
    shared, count = np.empty((len(first) + len(second), 3), np.int64), 0
    for run in range(len(second)):
        first_id, stop = second[run, 0], second[run, 0] + second[run, 1]
        met = np.searchsorted(id_stops, first_id, side="right")
        while met < len(first) and first[by_id[met], 0] < stop:
            common = max(first_id, first[by_id[met], 0])
            shared[count, 0] = starts[by_id[met]] + common - first[by_id[met], 0]
            shared[count, 1] = passed[1] + common - first_id
            shared[count, 2] = min(stop, id_stops[met]) - common
            count, met = count + 1, met + 1
        passed[1] += second[run, 1]
    return shared[:count]
