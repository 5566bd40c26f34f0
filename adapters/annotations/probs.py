"""Evolver's accept probabilities: `probs` has two hex digits a base, and `avgprob` their mean."""

import re
from contextlib import suppress

import numpy as np

from tree_sim.arrays import Bytes, Floats32

from ..readers.gff import GffRecord

CONSTRAINED_KINDS = ("CDS", "UTR", "NXE", "NGE")

_PROBS, _MEAN = (
    re.compile(rf'((?:^"?|;)\s*{key}(?:\s*=\s*|\s+)"*)([^";]*)', re.I)
    for key in ("probs", "avgprob")
)


def probability(text: str) -> float | None:
    """The number that the text spells, if it is from 0 to 1."""
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    return None


def has_probs(record: GffRecord) -> bool:
    return _find_probs(record) is not None


def _find_probs(record: GffRecord) -> re.Match[str] | None:
    return _PROBS.search(record.attributes) if "probs" in record.attributes.lower() else None


def read_probs(record: GffRecord) -> Bytes | None:
    """One byte for each base, from left to right."""
    if not (found := _find_probs(record)):
        return None
    try:
        probs = np.frombuffer(bytes.fromhex(found[2]), np.uint8)
    except ValueError:
        raise ValueError("probs must be two hexadecimal digits for each base") from None
    if len(probs) != record.stop - record.start:
        raise ValueError(
            f"probs has {len(probs):,} values, but the record has {record.stop - record.start:,} "
            "bases; it needs two hexadecimal digits for each"
        )
    return probs


def accept_probabilities(record: GffRecord) -> Floats32 | float | None:
    """Each base's probability or, from a record with `avgprob` alone, one for all."""
    probs = read_probs(record)
    if record.kind.upper() not in CONSTRAINED_KINDS:
        if probs is not None:
            kinds = ", ".join(CONSTRAINED_KINDS)
            raise ValueError(f"probs belongs on records of type {kinds}, not {record.kind!r}")
        return None
    if probs is not None:
        return np.asarray(probs / 255, np.float32)
    if not (found := _MEAN.search(record.attributes)):
        return None
    if (mean := probability(found[2])) is None:
        raise ValueError(f"avgprob must be a number from 0 to 1, not {found[2]!r}")
    return mean


def with_probs(attributes: str, probs: Bytes) -> str:
    digits, mean = probs.tobytes().hex(), f"{int(probs.sum()) / len(probs) / 255:.4f}"
    attributes = _MEAN.sub(lambda found: found[1] + mean, attributes, count=1)
    return _PROBS.sub(lambda found: found[1] + digits, attributes, count=1)
