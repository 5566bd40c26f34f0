"""Put text into a buffer, from inside a kernel. Each helper returns where it stopped."""

from tree_sim.accelerate import copy_items, inlined
from tree_sim.arrays import Bytes

MOST_DIGITS = 19
TAB, NEWLINE, _ZERO = b"\t\n0"


@inlined
def put_slice(text: Bytes, at: int, source: Bytes, start: int, stop: int) -> int:
    copy_items(text, at, source, start, stop - start)
    return int(at + stop - start)


@inlined
def put_number(text: Bytes, at: int, number: int) -> int:
    stop, rest = at + 1, number // 10
    while rest:
        stop, rest = stop + 1, rest // 10
    for place in range(stop - 1, at - 1, -1):
        text[place] = _ZERO + number % 10
        number //= 10
    return stop
