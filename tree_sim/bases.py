"""How a base is stored while it evolves.

One byte holds the base in its low two bits (A, C, G, T), then the UNKNOWN and MASKED flags, then
its level of regional rate or, if it is unknown, which ambiguity letter it was. An unknown base
keeps an imputed base in its low bits, as context for its neighbours.
"""

from typing import Protocol

import numpy as np

from .accelerate import kernel
from .arrays import Bytes
from .streams import Stream, uniform

A, C, G, T = range(4)
BASE_BITS = 3
UNKNOWN = 4
MASKED = 8
LEVEL_SHIFT = 4
LEVEL_BITS = 15 << LEVEL_SHIFT

BASE_LETTERS = "ACGT"
AMBIGUITY_LETTERS = "NRYSWKMBDHV"
GAP = ord("-")
LOWER_CASE = np.uint8(32)  # the bit of an ASCII letter


class Letters(Protocol):
    """ASCII letters that can be sliced: a uint8 array, or something that fetches on demand."""

    def __len__(self) -> int: ...

    def __getitem__(self, span: slice, /) -> Bytes: ...


def _translation_tables() -> tuple[Bytes, Bytes]:
    stored = np.full(256, UNKNOWN, dtype=np.uint8)
    letters = np.full(256, ord("N"), dtype=np.uint8)
    known = {letter: code for code, letter in enumerate(BASE_LETTERS)}
    unknown = {letter: index << 4 | UNKNOWN for index, letter in enumerate(AMBIGUITY_LETTERS)}
    for letter, code in (known | unknown).items():
        for spelling, byte in ((letter, code), (letter.lower(), code | MASKED)):
            stored[ord(spelling)] = byte
            alike = slice(byte, byte + 4) if letter in unknown else slice(byte, None, 16)
            letters[alike] = ord(spelling)
    return stored, letters


STORED_OF_LETTER, LETTER_OF_STORED = _translation_tables()
COMPLEMENT_OF_LETTER = np.frombuffer(
    bytes.maketrans(b"ACGTRYKMBDHVacgtrykmbdhv", b"TGCAYRMKVHDBtgcayrmkvhdb"), np.uint8
)


@kernel
def encode(letters: Bytes, stream: Stream) -> Bytes:
    """Store ASCII letters, imputing a base for each unknown one."""
    stored = np.empty(len(letters), dtype=np.uint8)
    for site in range(len(letters)):
        stored[site] = STORED_OF_LETTER[letters[site]]
    for site in range(len(stored)):
        if stored[site] & UNKNOWN:
            base = int(uniform(stream) * 4)
            # A made-up CpG would turn the real base beside it into a hotspot.
            if base == G and site > 0 and stored[site - 1] & BASE_BITS == C:
                base = A
            if base == C and site + 1 < len(stored) and stored[site + 1] & BASE_BITS == G:
                base = T
            stored[site] |= base
    return stored


@kernel
def decode(stored: Bytes) -> Bytes:
    """The ASCII letters of stored bases."""
    letters = np.empty(len(stored), dtype=np.uint8)
    for site in range(len(stored)):
        letters[site] = LETTER_OF_STORED[stored[site]]
    return letters


def on_strand(letters: Bytes, strand: int) -> Bytes:
    """ASCII letters as they are or, on the minus strand, their reverse complement."""
    return letters if strand > 0 else _reverse_complement(letters)


@kernel
def _reverse_complement(letters: Bytes) -> Bytes:
    turned = np.empty(len(letters), np.uint8)
    for site in range(len(letters)):
        turned[np.uint64(len(letters) - 1 - site)] = COMPLEMENT_OF_LETTER[letters[site]]
    return turned
