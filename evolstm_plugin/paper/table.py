"""Frequency tables: the paper's adaptive one, and a smoothed one that knows the previous event.

Both are tries. A root is a base (and the previous site's fate); each level adds one base on each
side, and exists only for contexts that were seen often enough.
"""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from tree_sim.accelerate import inlined, kernel
from tree_sim.arrays import Bytes, Flags, Floats32, Ints, Ints32

from ..alphabet import DUMMY, FATES, KEPT, PAPER_SYMBOLS
from ..archive import Arrays
from ..data.pairs import Sites
from ..learned import DenseModel

_ROOTS = 16
_NONE = -1
_MOST_NEW_NODES = 2**18  # a level, which bounds memory however much data there is
# The adaptive table trims a context until it expects this many changes. It is smoothed only
# enough to give unseen symbols a chance.
ADAPTIVE_LEAST_CHANGES, ADAPTIVE_SMOOTHING = 100.0, 1.0
SMOOTHED_LEAST_CHANGES = 1.0


class TableModel(DenseModel):
    @property
    def _knows_previous(self) -> bool:
        return bool(self.card["settings"]["architecture"] == "smoothed-table")

    @cached_property
    def _probabilities(self) -> Floats32:
        return smoothed(self.arrays, float(self.arrays["smoothing"]))

    def probabilities(self, sites: Sites, chosen: Ints) -> Floats32:
        nodes = find_nodes(
            self.arrays["children"], sites, chosen, self.context, self._knows_previous
        )
        return self._probabilities[nodes]

    def draw_symbols(self, bases: Bytes, unknown: Bytes, draws: Floats32) -> Bytes:
        children, radius = self.arrays["children"], self.context // 2
        return _draw(
            children, self._probabilities, radius, self._knows_previous, bases, unknown, draws
        )


def context_free_model(chunks: Callable[[], Iterable[Sites]]) -> TableModel:
    """Knows a site's base and the previous event, and no more. For scoring only."""
    arrays = count_contexts(chunks, 1, True, SMOOTHED_LEAST_CHANGES) | {
        "smoothing": np.array(1),
        "background": TableModel.background,
        "insertion_weights": np.empty((2, 0)),
        "repeat_factors": np.empty(0),
    }
    settings = {"architecture": "smoothed-table", "context": 1}
    return TableModel({"settings": settings, "unit_length": 0.0}, arrays)


def count_contexts(
    chunks: Callable[[], Iterable[Sites]], context: int, knows_previous: bool, least_changes: float
) -> Arrays:
    """Grow the trie a level at a time, reading the data once for each."""
    children = np.full((_ROOTS, 16), _NONE, np.int32)
    counts = np.empty((0, PAPER_SYMBOLS), np.int64)
    roots, level_starts = np.arange(_ROOTS), [0]
    for level in range(context // 2 + 1):
        first = len(counts)
        level_counts = np.zeros((len(children) - first, PAPER_SYMBOLS), np.int64)
        wider = np.zeros((len(level_counts), 16), np.int64)
        for sites in chunks():
            fates = sites.fates if knows_previous else np.zeros_like(sites.fates)
            _count(
                children,
                level,
                first,
                sites.bases,
                sites.symbols,
                fates,
                sites.scored,
                level_counts,
                wider,
            )
        counts = np.vstack([counts, level_counts])
        level_starts.append(len(counts))
        expected = wider * _change_rates(counts)[roots[first:], np.newaxis]
        enough = max(
            least_changes,
            np.sort(expected, axis=None)[::-1][_MOST_NEW_NODES:].max(initial=0) + 1e-9,
        )
        parents, extensions = np.nonzero(expected >= enough)
        if level == context // 2 or not len(parents):
            break
        children[first + parents, extensions] = len(children) + np.arange(len(parents))
        children = np.vstack([children, np.full((len(parents), 16), _NONE, np.int32)])
        roots = np.append(roots, roots[first + parents])
    return {
        "children": children,
        "counts": counts.astype(np.float32),
        "level_starts": np.array(level_starts),
    }


def _change_rates(counts: Ints | Floats32) -> Floats32:
    """Of each root."""
    totals = counts[:_ROOTS].sum(axis=1, dtype=np.float64)
    kept = counts[np.arange(_ROOTS), np.arange(_ROOTS) % 4]
    return np.asarray((totals - kept + 0.5) / (totals + 1), np.float32)


def smoothed(trie: Arrays, smoothing: float) -> Floats32:
    """Each node's counts, plus its parent's distribution with the weight of `smoothing` changes."""
    children, counts, starts = trie["children"], trie["counts"], trie["level_starts"]
    parents = np.append(np.arange(_ROOTS), np.nonzero(children != _NONE)[0])
    probabilities = counts.copy()
    probabilities[:_ROOTS] += 0.01 + np.tile(np.eye(4, PAPER_SYMBOLS, dtype=np.float32), (4, 1))
    probabilities[:, DUMMY] = 0
    weights = np.empty((len(counts), 1), np.float32)
    weights[:_ROOTS, 0] = smoothing / _change_rates(counts)
    for start, stop in zip(starts[:-1], starts[1:], strict=True):  # noqa: RUF007
        level = probabilities[start:stop]
        if start:
            weights[start:stop] = weights[parents[start:stop]]
            level += weights[start:stop] * probabilities[parents[start:stop]]
        level /= level.sum(axis=1, keepdims=True)
    return probabilities


def find_nodes(
    children: Ints32, sites: Sites, chosen: Ints, context: int, knows_previous: bool
) -> Ints32:
    previous = sites.fates[chosen - 1] * np.uint8(knows_previous)
    return _find_nodes(children, context // 2, sites.bases, chosen, previous)


@kernel
def _find_nodes(
    children: Ints32, radius: int, bases: Bytes, sites: Ints, previous: Bytes
) -> Ints32:
    nodes = np.empty(len(sites), np.int32)
    for index, site in enumerate(sites):
        nodes[index] = _deepest(children, radius, bases, site, previous[index])
    return nodes


@inlined
def _deepest(children: Ints32, radius: int, bases: Bytes, site: int, previous: int) -> int:
    node = 4 * previous + bases[site]
    for reach in range(1, radius + 1):
        child = children[node, 4 * bases[site - reach] + bases[site + reach]]
        if child == _NONE:
            break
        node = child
    return int(node)


@kernel
def _count(
    children: Ints32,
    level: int,
    first: int,
    bases: Bytes,
    symbols: Bytes,
    fates: Bytes,
    scored: Flags,
    counts: Ints,
    wider: Ints,
) -> None:
    for site in range(len(bases)):
        if scored[site]:
            node = _deepest(children, level, bases, site, fates[site - 1]) - first
            if node >= 0:
                counts[node, symbols[site]] += 1
                wider[node, 4 * bases[site - level - 1] + bases[site + level + 1]] += 1


@kernel
def _draw(
    children: Ints32,
    probabilities: Floats32,
    radius: int,
    knows_previous: bool,
    bases: Bytes,
    unknown: Bytes,
    draws: Floats32,
) -> Bytes:
    symbols = bases.copy()
    for site in range(len(bases)):
        if unknown[site]:
            continue
        previous = FATES[bases[site - 1], symbols[site - 1]] if knows_previous else KEPT
        node = _deepest(children, radius, bases, site, previous)
        left = draws[site] - probabilities[node, bases[site]]
        for symbol in range(PAPER_SYMBOLS if left >= 0 else 0):
            left -= probabilities[node, symbol] * (symbol != bases[site])
            if left < 0:
                symbols[site] = symbol
                break
    return symbols
