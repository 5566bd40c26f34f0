"""Frequency tables: the paper's adaptive one, and a smoothed one that knows earlier events.

Both are tries. A root is a base (and the previous site's fate); each level adds one base on each
side, and exists only for contexts that were seen often enough.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tree_sim.accelerate import inlined, kernel
from tree_sim.arrays import Bytes, Floats32, Ints, Ints32

from ..alphabet import DUMMY, FATES, KEPT, PAPER_SYMBOLS
from ..archive import Arrays
from ..data.pairs import Sites
from ..learned import DenseModel
from .history import fate_weights, fit_factors, no_factors, weigh_fates

_ROOTS = 16
_NONE = -1
_MOST_NEW_NODES = 2**18  # a level, which bounds memory however much data there is
# The adaptive table trims a context until it expects this many changes. It is smoothed only
# enough to give unseen symbols a chance.
ADAPTIVE_LEAST_CHANGES, ADAPTIVE_SMOOTHING = 100.0, 1.0
SMOOTHED_LEAST_CHANGES = 1.0


class _Table(NamedTuple):
    children: Ints32
    probabilities: Floats32  # of each symbol, by node
    shares: Floats32  # of each fate, by node
    factors: Floats32
    radius: int
    knows_previous: bool

    def nodes(self, sites: Sites, chosen: Ints) -> Ints32:
        return find_nodes(self.children, sites, chosen, 2 * self.radius + 1, self.knows_previous)


def _table(arrays: Arrays, context: int, knows_previous: bool) -> _Table:
    probabilities = smoothed(arrays, float(arrays["smoothing"]))
    bases = np.arange(len(probabilities)) % 4
    parents = _parents(arrays["children"])
    for _ in arrays["level_starts"]:
        bases = bases[parents]
    fates = FATES[:, :PAPER_SYMBOLS][bases]
    shares = np.stack([probabilities.sum(axis=1, where=fates == fate) for fate in range(4)], 1)
    factors = arrays.get("history_factors", no_factors())
    return _Table(arrays["children"], probabilities, shares, factors, context // 2, knows_previous)


class TableModel(DenseModel):
    @cached_property
    def _table(self) -> _Table:
        knows_previous = self.card["settings"]["architecture"] == "smoothed-table"
        return _table(self.arrays, self.context, knows_previous)

    def probabilities(self, sites: Sites, chosen: Ints) -> Floats32:
        table = self._table
        nodes = table.nodes(sites, chosen)
        weights, _ = fate_weights(
            table.factors, table.shares[nodes], sites.bases, sites.fates, chosen, table.radius
        )
        fates = FATES[sites.bases[chosen], :PAPER_SYMBOLS]
        return table.probabilities[nodes] * np.take_along_axis(weights.astype(np.float32), fates, 1)

    def draw_symbols(self, bases: Bytes, unknown: Bytes, draws: Floats32) -> Bytes:
        return _draw(self._table, bases, unknown, draws)


def fit_history(arrays: Arrays, context: int, chunks: Callable[[], Iterable[Sites]]) -> Floats32:
    """The `history_factors` of a smoothed table."""
    table = _table(arrays, context, knows_previous=True)
    return fit_factors(chunks, lambda *places: table.shares[table.nodes(*places)], table.radius)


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
            chosen = np.flatnonzero(sites.scored)
            nodes = find_nodes(children, sites, chosen, 2 * level + 1, knows_previous) - first
            flanks = 4 * sites.bases[chosen - level - 1] + sites.bases[chosen + level + 1]
            _count(level_counts, nodes, sites.symbols[chosen])
            _count(wider, nodes, flanks)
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


def _parents(children: Ints32) -> Ints:
    """Each node's parent; a root is its own."""
    return np.append(np.arange(_ROOTS), np.nonzero(children != _NONE)[0])


def smoothed(trie: Arrays, smoothing: float) -> Floats32:
    """Each node's counts, plus its parent's distribution with the weight of `smoothing` changes."""
    children, counts, starts = trie["children"], trie["counts"], trie["level_starts"]
    parents = _parents(children)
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
def _count(counts: Ints, rows: Ints32, columns: Bytes) -> None:
    """A negative row is a site whose context ends at an earlier level."""
    for index, row in enumerate(rows):
        if row >= 0:
            counts[row, columns[index]] += 1


@kernel
def _draw(table: _Table, bases: Bytes, unknown: Bytes, draws: Floats32) -> Bytes:
    children, probabilities, shares, factors, radius, knows_previous = table
    symbols, fates, weights = bases.copy(), np.zeros(len(bases), np.uint8), np.ones(4)
    for site in range(len(bases)):
        if unknown[site]:
            continue
        base = bases[site]
        node = _deepest(children, radius, bases, site, fates[site - 1] if knows_previous else KEPT)
        if knows_previous:
            weigh_fates(factors, shares[node], bases, fates, site, radius, weights)
        left = draws[site] - probabilities[node, base] * weights[KEPT]
        for symbol in range(PAPER_SYMBOLS if left >= 0 else 0):
            left -= probabilities[node, symbol] * weights[FATES[base, symbol]] * (symbol != base)
            if left < 0:
                symbols[site], fates[site] = symbol, FATES[base, symbol]
                break
    return symbols
