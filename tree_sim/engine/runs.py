"""Base ids as runs of consecutive numbers, (first id, length): one run between two indels."""

import numpy as np

from ..accelerate import inlined, kernel, lean_kernel
from ..arrays import Ints32

_BLOCK = 32


@kernel
def to_runs(ids: Ints32) -> Ints32:
    breaks = 0
    following = ids[1:]
    for site in range(len(following)):
        breaks += following[site] != ids[site] + 1
    runs = np.empty((breaks + 1 if len(ids) else 0, 2), np.int32)
    start = 0
    for run in range(len(runs)):
        stop, offset = start + 1, ids[start] - start
        while stop + _BLOCK <= len(ids) and _is_consecutive(ids[stop:], stop + offset):
            stop += _BLOCK
        while stop < len(ids) and ids[stop] == stop + offset:
            stop += 1
        runs[run, 0], runs[run, 1] = ids[start], stop - start
        start = stop
    return runs


@inlined
def _is_consecutive(ids: Ints32, first: int) -> bool:
    differences = np.int32(0)
    for site in range(_BLOCK):
        differences |= ids[site] ^ np.int32(first + site)
    return bool(differences == 0)


@lean_kernel
def from_runs(runs: Ints32, ids: Ints32) -> None:
    start = 0
    for run in range(len(runs)):
        first, piece = runs[run, 0], ids[start : start + runs[run, 1]]
        for offset in range(len(piece)):
            piece[offset] = first + offset
        start += len(piece)
