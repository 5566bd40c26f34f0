"""Random streams that cost nothing to create: one SplitMix64 counter for each edge and segment."""

import hashlib
import math

import numpy as np
from numpy.typing import NDArray

from .accelerate import Pointer, inlined, lean_kernel, pointer
from .arrays import Floats

Stream = NDArray[np.uint64]

STRIDE = np.uint64(0x9E3779B97F4A7C15)


def stream_key(*labels: object) -> int:
    """A key that depends on nothing but the labels: a seed, a purpose, a replicate and so on."""
    digest = hashlib.blake2b(":".join(map(str, labels)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> 1


def new_stream(*labels: object) -> Stream:
    return np.array([stream_key(*labels)], dtype=np.uint64)


@inlined
def scramble(counter: np.uint64) -> np.uint64:
    bits = (counter ^ (counter >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def restart(stream: Stream, key: int, index: int) -> None:
    """Move to the start of the key's `index`-th stream."""
    stream[0] = scramble(np.uint64(key) + np.uint64(index) * STRIDE)


@inlined
def random_bits(stream: Stream) -> np.uint64:
    stream[0] += STRIDE
    return scramble(stream[0])


@inlined
def uniform(stream: Stream) -> float:
    """A draw from [0, 1)."""
    return float(np.int64(random_bits(stream) >> np.uint64(11))) * 2.0**-53


@lean_kernel
def fill_with_bits(numbers: Pointer, count: int, stream: Stream) -> None:
    """As `random_bits` for each, but the loop vectorises."""
    counter = stream[0]
    for index in range(count):
        counter += STRIDE
        numbers[index] = scramble(counter)
    stream[0] = counter


@lean_kernel
def fill_with_uniforms(draws: Pointer, count: int, stream: Stream) -> None:
    """The first `count` get 24 bits each, from [0, 1). There must be room for 15 more."""
    words, whole = pointer(draws, 0, np.uint32), count + 15 & -16
    fill_with_bits(pointer(draws, 0, np.uint64), whole // 2, stream)
    for index in range(whole):
        draws[index] = np.float32(np.int32(words[index] >> 8)) * np.float32(2.0**-24)


@inlined
def exponential(stream: Stream) -> float:
    return -math.log(1.0 - uniform(stream))


@inlined
def choose(cumulative: Floats, stream: Stream) -> int:
    """An index drawn from cumulative weights, of which the first few should hold the most."""
    target = uniform(stream) * cumulative[-1]
    index = 0
    while cumulative[index] <= target and index < len(cumulative) - 1:
        index += 1
    return index
