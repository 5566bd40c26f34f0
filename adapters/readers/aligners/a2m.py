"""A2M: FASTA in which lower-case letters are unaligned inserts, which dots may pad."""

from collections.abc import Iterable
from pathlib import Path
from string import ascii_lowercase

import numpy as np

from tree_sim.bases import GAP

from .rows import Stretches

_INSERTS = ascii_lowercase.encode() + b"."
_IS_INSERT = bytes(letter in _INSERTS for letter in range(256))


def is_a2m(path: Path, texts: Iterable[bytes]) -> bool:
    """Whether all rows have the same match columns, and lower case is no mere soft mask.

    It is none where the rows differ in width, where dots pad it, or where the suffix says so.
    """
    first = None
    ragged = dotted = shifted = False
    for text in texts:
        inserts = text.translate(_IS_INSERT)
        first = inserts if first is None else first
        if not 0 < inserts.count(0) == first.count(0):
            return False
        ragged |= len(inserts) != len(first)
        shifted |= inserts != first
        dotted |= b"." in text
    named = not {".a2m", ".a3m"}.isdisjoint(map(str.lower, path.suffixes))
    return named or ragged or (dotted and not shifted)


def match_stretches(text: bytes) -> Stretches:
    text = text.replace(b".", b"")
    is_base = np.frombuffer(text, np.uint8) != GAP
    is_column = ~np.frombuffer(text.translate(_IS_INSERT), np.bool_)
    edges = np.flatnonzero(np.diff(is_base & is_column, prepend=False, append=False))
    starts, stops = edges[::2], edges[1::2]
    offsets, columns = (np.cumsum(flags)[starts] - 1 for flags in (is_base, is_column))
    return Stretches(offsets, columns, stops - starts)
