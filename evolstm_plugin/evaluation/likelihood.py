"""Cross-entropy on held-out pairs, kept by block so that it can be bootstrapped."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from tree_sim.arrays import Floats, Floats32, Ints

from ..alphabet import PAPER_SYMBOLS
from ..data.pairs import Sites
from ..data.store import PairStore, Split
from ..learned import SITES_AT_ONCE, LearnedModel

#: The symbols' weights at the chosen sites, given the true symbols before each.
Predictor = Callable[[Sites, Ints], Floats32]

BLOCKS_PER_SECTION = 8  # a block is about 32 kb of the genome, on all branches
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
    return positions * BLOCKS_PER_SECTION // size


def in_batches(sites: Sites) -> Iterator[Ints]:
    scored = np.flatnonzero(sites.scored)
    return (scored[start : start + SITES_AT_ONCE] for start in range(0, len(scored), SITES_AT_ONCE))


def block_losses(
    model: LearnedModel | Mapping[str, Predictor], store: PairStore, *splits: Split
) -> BlockLosses:
    """Over the paper's 86 symbols, for one pass of a model, or for each branch's own predictor."""
    totals: dict[tuple[str, int], Floats] = defaultdict(lambda: np.zeros((2, BLOCKS_PER_SECTION)))
    for split in splits:
        for chunk, sites in zip(store.chunks(split), store.sites(split), strict=True):
            predict = model[chunk.branch] if isinstance(model, Mapping) else model.probabilities
            nats, counts = totals[split, chunk.section]
            for chosen in in_batches(sites):
                rows = predict(sites, chosen)[:, :PAPER_SYMBOLS]
                observed = rows[np.arange(len(rows)), sites.symbols[chosen]]
                logs = np.log(np.maximum(observed / rows.sum(axis=1, dtype=np.float64), 1e-30))
                blocks = block_of(chosen, len(sites.bases))
                nats -= np.bincount(blocks, logs, BLOCKS_PER_SECTION)
                counts += np.bincount(blocks, minlength=BLOCKS_PER_SECTION)
    return BlockLosses(*np.hstack(list(totals.values())))


def ratio_interval(numerators: Floats, denominators: Floats) -> tuple[float, float]:
    """The 95% block-bootstrap interval of sum(numerators) / sum(denominators)."""
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(numerators), size=len(numerators)) for _ in range(_RESAMPLINGS))
    ratios = [numerators[drawn].sum() / (denominators[drawn].sum() or np.nan) for drawn in draws]
    low, high = np.nanpercentile(ratios, [2.5, 97.5])
    return float(low), float(high)
