"""Cross-entropy on held-out pairs, kept by block so that it can be bootstrapped."""

from typing import NamedTuple

import numpy as np

from tree_sim.arrays import Floats, Ints

from ..data.store import PairStore, Split
from ..learned import LearnedModel

BLOCKS_PER_STRETCH = 8  # a block is about 32 kb of the genome, on all branches
_RESAMPLINGS = 2000


class BlockLosses(NamedTuple):
    nats: Floats
    sites: Floats

    @property
    def site_count(self) -> int:
        return int(self.sites.sum())

    @property
    def cross_entropy(self) -> float:
        return float(self.nats.sum() / self.sites.sum())


def block_of(positions: Ints, size: int) -> Ints:
    return positions * BLOCKS_PER_STRETCH // size


def block_losses(model: LearnedModel, store: PairStore, *splits: Split) -> BlockLosses:
    totals = []
    for stretch in store.stretches(*splits):
        totals.append(np.zeros((2, BLOCKS_PER_STRETCH)))
        for sites in stretch:
            blocks = block_of(np.flatnonzero(sites.scored), len(sites.bases))
            totals[-1][0] -= np.bincount(blocks, model.log_likelihoods(sites), BLOCKS_PER_STRETCH)
            totals[-1][1] += np.bincount(blocks, minlength=BLOCKS_PER_STRETCH)
    return BlockLosses(*np.hstack(totals))


def ratio_interval(numerators: Floats, denominators: Floats) -> tuple[float, float]:
    """The 95% block-bootstrap interval of sum(numerators) / sum(denominators)."""
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(numerators), size=len(numerators)) for _ in range(_RESAMPLINGS))
    ratios = [numerators[drawn].sum() / (denominators[drawn].sum() or np.nan) for drawn in draws]
    low, high = np.nanpercentile(ratios, [2.5, 97.5])
    return float(low), float(high)
