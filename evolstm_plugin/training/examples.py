"""Training examples: every change, and a share of the far commoner unchanged sites."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tree_sim.streams import stream_key

from ..alphabet import DUMMY, KEPT, LONG_INSERTION
from ..centred.features import features
from ..data.pairs import Sites
from ..data.store import PairStore, Split
from ..settings import Settings

# The network's inputs by name, with "target" and "weight".
Examples = dict[str, NDArray[Any]]

_UNCHANGED_PER_CHANGE = 3
_UNCHANGED_WINDOWS_PER_CHANGED = 1.5
_SHUFFLED_TOGETHER = 2**18


def centred_examples(
    sites: Sites, context: int, unit: float, offset: float, rng: np.random.Generator
) -> Examples:
    """The network's logit is shifted by the share kept, so that it learns the true rate."""
    share = min(_UNCHANGED_PER_CHANGE * unit, 1)
    changed = sites.fates != KEPT
    after_change = np.roll(changed, 1)
    sampled = rng.random(len(changed), dtype=np.float32) < share
    chosen = np.flatnonzero(sites.usable & (changed | after_change | sampled))
    window, history, state = features(sites.bases, sites.fates, chosen, context // 2)
    return {
        "window": window,
        "history": history,
        "deletion_state": state,
        "length_offset": np.full(len(chosen), offset, np.float32),
        "sampling_offset": np.where(after_change[chosen], 0, -math.log(share)).astype(np.float32),
        "target": sites.symbols[chosen].astype(np.int32),
        "weight": np.ones(len(chosen), np.float32),
    }


def window_examples(
    sites: Sites, context: int, unit: float, offset: float, rng: np.random.Generator
) -> Examples:
    """Windows side by side from a random start. Unchanged ones are weighted by the share kept."""
    first = int(rng.integers(1, context + 1))
    count = (len(sites.bases) - first) // context

    def windows(track: NDArray[Any], shift: int = 0) -> NDArray[Any]:
        return track[first + shift :][: count * context].reshape(count, context)

    share = min(_UNCHANGED_WINDOWS_PER_CHANGED * math.expm1(context * unit), 1)
    changed = windows(sites.fates).any(axis=1) | (windows(sites.fates, -1)[:, 0] != KEPT)
    chosen = windows(sites.scored).any(axis=1) & (changed | (rng.random(count) < share))
    symbols = np.where(sites.symbols == LONG_INSERTION, DUMMY, sites.symbols).astype(np.uint8)
    weights = np.where(changed[chosen], share, 1)[:, np.newaxis] * windows(sites.scored)[chosen]
    return {
        "window": windows(sites.bases)[chosen],
        "previous": windows(symbols, -1)[chosen],
        "length_offset": (windows(sites.fates, -1)[chosen] == KEPT) * np.float32(offset),
        "target": windows(symbols)[chosen].astype(np.int32),
        "weight": weights.astype(np.float32),
    }


def batches(
    store: PairStore, split: Split, settings: Settings, epoch: int
) -> Iterator[tuple[float, Examples]]:
    """Shuffled batches of one size, each with the share of the epoch that came before it."""
    make = centred_examples if settings.architecture == "centred" else window_examples
    unit = store.branch_length("train")
    rng = np.random.default_rng(stream_key(settings.seed, split, epoch))
    chunks = 2 * len(store.chunks(split))
    waiting: list[Examples] = []
    done = 0.0
    for read, (branch, sites) in enumerate(store.both_strands(split, settings.seed, epoch), 1):
        offset = math.log(store.branch_length("train", branch=branch) / unit)
        waiting.append(make(sites, settings.context, unit, offset, rng))
        size = sum(len(examples["target"]) for examples in waiting)
        if size < _SHUFFLED_TOGETHER and read < chunks:
            continue
        pooled = {name: np.concatenate([part[name] for part in waiting]) for name in waiting[0]}
        # The last batch is filled up with repeats: a new shape would be compiled anew.
        count = -(-size // settings.batch)
        order = np.resize(rng.permutation(size), (count, settings.batch))
        for start, rows in zip(
            np.linspace(done, read / chunks, count, endpoint=False), order, strict=True
        ):
            yield float(start), {name: values[rows] for name, values in pooled.items()}
        waiting, done = [], read / chunks
