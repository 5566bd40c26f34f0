"""Sets of ids, at a bit each: a run of ids is added or skipped 64 at a time."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..accelerate import inlined, kernel, zeroed
from ..arrays import Ints


@kernel
def new_id_set(id_count: int) -> Ints:
    ids: Ints = zeroed(np.empty(id_count // 64 + 1, np.int64))
    return ids


@inlined
def add_run(ids: Ints, start: int, stop: int) -> None:
    word, bits = start >> 6, -1 << (start & 63)
    while word < stop >> 6:
        ids[word] |= bits
        word, bits = word + 1, -1
    ids[word] |= bits & ~(-1 << (stop & 63))


@inlined
def next_id(ids: Ints, start: int, stop: int, is_held: bool) -> int:
    """The first from `start` on that the set holds, or does not; `stop` if none lies before it."""
    word, flipped = start >> 6, int(is_held) - 1
    bits = (ids[word] ^ flipped) & -1 << (start & 63)
    while not bits and word < stop >> 6:
        word += 1
        bits = ids[word] ^ flipped
    return int(min(64 * word + trailing_zeros(bits), stop))


@inlined
def next_run(ids: Ints, start: int, stop: int) -> tuple[int, int]:
    """The first that the set holds within these bounds; empty, at `stop`, if there is none."""
    first = next_id(ids, start, stop, True)
    return first, next_id(ids, first, stop, False)
