"""Base ids as runs of consecutive numbers, (first id, length): one run between two indels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from ..accelerate import copy_items, kernel, lean_kernel, pointer, pointer_to, zeroed
from ..arrays import Ints, Ints32
from .id_sets import add_run, new_id_set, next_id, next_run

NO_COPIES = np.empty((0, 4), np.int32)


_AT_ONCE = 16


def _breaks(_: Any, ids: Any, site: Any) -> Any:
    """Bit n of 16 says whether the id after `site + n` starts another run."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        kind = ir.VectorType(cgutils.int32_t, _AT_ONCE)
        own, following = (
            builder.load(pointer_to(context, builder, ids, args[0], at, kind), align=4)
            for at in (args[1], builder.add(args[1], cgutils.intp_t(1)))
        )
        differ = builder.icmp_unsigned("!=", builder.sub(following, own), kind([1] * _AT_ONCE))
        return builder.zext(builder.bitcast(differ, ir.IntType(_AT_ONCE)), cgutils.intp_t)

    return types.intp(ids, types.intp), generate


breaks: Callable[[Any, int], int] = intrinsic(_breaks)


@lean_kernel
def to_runs(ids: Ints32, runs: Ints32) -> int:
    """Write them flattened, with room for one an id. Returns how many they are."""
    own, flat = pointer(ids, 0, np.int32), pointer(runs, 0, np.int32)
    count = start = 0
    for first in range(0, len(ids), _AT_ONCE):
        if first + _AT_ONCE < len(ids):
            ends = breaks(own, first)
        else:
            ends = 1 << len(ids) - 1 - first
            for site in range(first, len(ids) - 1):
                ends |= (own[site + 1] - own[site] != 1) << site - first
        while ends:
            stop, ends = first + trailing_zeros(ends) + 1, ends & ends - 1
            flat[2 * count], flat[2 * count + 1] = own[start], stop - start
            count, start = count + 1, stop
    return count


@lean_kernel
def from_runs(runs: Ints32, count: int, ids: Ints32) -> None:
    """Of the first `count`. The runs may be flattened."""
    start, flat = 0, pointer(runs, 0, np.int32)
    for run in range(count):
        first, length, piece = flat[2 * run], flat[2 * run + 1], pointer(ids, start, np.int32)
        for offset in range(length):
            piece[offset] = first + offset
        start += length


@kernel
def in_column_order(root_size: int, left_ids: Ints32) -> Ints32:
    """As runs. Each later id goes just after its left one, or nowhere if that is negative."""
    jumps, count = zeroed(np.empty(root_size + len(left_ids), np.int32)), 1  # next id - id - 1
    jumps[root_size - 1], jumping = -1 - root_size, new_id_set(len(jumps))
    for base_id, left in enumerate(left_ids, root_size):
        if left >= 0:
            jumps[base_id], jumps[left] = jumps[left] + left - base_id, base_id - left - 1
            count += 2 * (base_id != left + 1)
    for index in range(len(left_ids) + 1):
        left = left_ids[index - 1] if index else 0
        for each in (root_size + index - 1, max(left, 0)):
            add_run(jumping, each, each + (jumps[each] != 0))
    runs, run, first = np.empty((count, 2), np.int32), 0, 0
    while first >= 0:
        last = next_id(jumping, first, len(jumps), True)
        runs[run, 0], runs[run, 1] = first, last + 1 - first
        run, first = run + 1, last + 1 + jumps[last]
    return runs[:run]


@kernel
def ranks_in(runs: Ints32, fewest_ids: int) -> tuple[Ints32, int]:
    """Where each id comes in these runs, and how many they hold."""
    ranks, count = np.empty(max(_id_count(runs), fewest_ids), np.int32), 0
    for run in range(len(runs)):
        own = ranks[runs[run, 0] : runs[run, 0] + runs[run, 1]]
        for offset in range(len(own)):
            own[offset] = count + offset
        count += len(own)
    return ranks, count


@lean_kernel
def _id_count(runs: Ints32) -> int:
    count = 0
    for run in range(len(runs)):
        count = max(count, runs[run, 0] + runs[run, 1])
    return count


@kernel
def held_runs(runs: Ints32, id_runs: Ints32, copy_runs: Ints32) -> Ints32:
    """The ids of `runs` that `id_runs` hold, or hold a copy of; in their order, as runs.

    copy_runs: the first id, the length and the first original; may be empty.
    """
    held = new_id_set(max(_id_count(runs), _id_count(copy_runs)))
    for run in range(len(id_runs)):
        add_run(held, id_runs[run, 0], id_runs[run, 0] + id_runs[run, 1])
    for run in range(len(copy_runs)):
        end, stop = copy_runs[run, 0], copy_runs[run, 0] + copy_runs[run, 1]
        shift = copy_runs[run, 2] - end
        while end < stop:
            start, end = next_run(held, end, stop)
            add_run(held, start + shift, end + shift)
    kept, count = np.empty((2 * len(runs), 2), np.int32), 0
    for run in range(len(runs)):
        end, stop = runs[run, 0], runs[run, 0] + runs[run, 1]
        while end < stop:
            start, end = next_run(held, end, stop)
            if start == end:
                break
            if not count or kept[count - 1, 0] + kept[count - 1, 1] != start:
                if count == len(kept):
                    kept = _first_runs(kept, 2 * count)
                kept[count, 0], count = start, count + 1
            kept[count - 1, 1] = end - kept[count - 1, 0]
    return _first_runs(kept, count)


@kernel
def _first_runs(runs: Ints32, count: int) -> Ints32:
    """A copy, with room for any that are missing."""
    copy = np.empty((count, 2), np.int32)
    copy_items(copy, 0, runs, 0, 2 * min(count, len(runs)))
    return copy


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
