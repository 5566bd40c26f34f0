"""A sample of a model's training mutations, by which they are known again in any other file."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ..alphabet import SUBSTITUTED
from .pairs import RESOLVED_FLANK, Sites

Sketch = NDArray[np.uint64]

_SIZE = 4096
_MULTIPLIERS = np.uint64(0x9E3779B97F4A7C15) ** np.arange(
    1, 2 * RESOLVED_FLANK + 3, dtype=np.uint64
)
# Unrelated regions share some by chance, as when one CpG decays in two copies of a repeat.
_MOST_BY_CHANCE, _FEWEST_SHARED = 0.1, 3


def _hashes(sites: Sites) -> Sketch:
    """Of each substitution, with the ancestral bases around it."""
    changed = np.flatnonzero(sites.usable & (sites.fates == SUBSTITUTED))
    around = sites.bases[changed[:, np.newaxis] + np.arange(-RESOLVED_FLANK, RESOLVED_FLANK + 1)]
    return np.asarray((np.column_stack([around, sites.symbols[changed]]) + 1) @ _MULTIPLIERS)


def sketch(chunks: Iterable[Sites]) -> Sketch:
    """The lowest hashes."""
    lowest = np.empty(0, np.uint64)
    for sites in chunks:
        lowest = np.union1d(lowest, _hashes(sites))[:_SIZE]
    return lowest


def overlaps(trained_on: Sketch, chunks: Iterable[Sites]) -> bool:
    """Whether a good part of the one's substitutions are among the other's."""
    found = sketch(chunks)
    if not (len(found) and len(trained_on)):
        return False
    limit = min(found[-1], trained_on[-1])
    fewer = min(np.count_nonzero(each <= limit) for each in (found, trained_on))
    return len(np.intersect1d(found, trained_on)) >= max(_MOST_BY_CHANCE * fewer, _FEWEST_SHARED)
