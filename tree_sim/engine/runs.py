"""Base ids as runs of consecutive numbers, (first id, length): one run between two indels."""

import numpy as np

from ..accelerate import kernel, lean_kernel
from ..arrays import Ints32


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
