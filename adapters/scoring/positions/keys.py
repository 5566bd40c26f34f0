"""Two integers as one that sorts as they do, however large the genomes are."""

import numpy as np

from tree_sim.arrays import Ints

_LIMIT = 2**63


class Keys:
    """For any of the given `highs`, with a low part from 0 up to `stride`."""

    def __init__(self, stride: int, *highs: Ints) -> None:
        self._stride = int(stride) + 1
        widest = max(int(np.abs(each).max(initial=0)) for each in highs) + 1
        # Ranks always fit, but finding them takes a sort.
        self._ranked = np.unique(np.concatenate(highs)) if widest * self._stride >= _LIMIT else None

    def of(self, highs: Ints, lows: Ints) -> Ints:
        ranks = highs if self._ranked is None else self._ranked.searchsorted(highs)
        return np.asarray(ranks * self._stride + lows)

    def split(self, keys: Ints) -> tuple[Ints, Ints]:
        highs, lows = np.divmod(keys, self._stride)
        return highs if self._ranked is None else self._ranked[highs], lows
