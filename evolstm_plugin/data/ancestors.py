"""Infer ancestors from a tree's tips.

The model is fitted by maximum likelihood (stochastic EM), with one substitution matrix for each
edge and CpG context. Ancestors are then drawn from their posterior. Taking the likeliest one, or
dropping doubtful sites, would lose just the hotspots that mutate in several lineages at once.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tree_sim.accelerate import inlined, kernel
from tree_sim.arrays import Bytes, Flags, Floats, Ints
from tree_sim.bases import C, G
from tree_sim.streams import Stream, uniform
from tree_sim.tree import Tree

from ..placements import other_placements
from .pairs import ABSENT, MISSING

_ROUNDS = 12
_FIRST_LENGTH = 0.01
_PRIOR_EVENTS = 20
# The odds of an indel in a repeat, per unit of branch length, grow with the repeat's length.
_GAP_RATE, _GAP_GROWTH, _MOST_PLACEMENTS, _LIKELIEST_GAP = 0.05, 1.6, 13, 0.25
_GAIN_OVER_LOSS = 0.7


class _Parameters(NamedTuple):
    parents: Ints
    rows: Ints  # each node's row of tips, or -1
    # [context, node, from, to]; context = (left is C) + 2 * (right is G). Node 0 has the prior.
    substitutions: Floats
    gaps: Floats  # [other placements, node, from, to]; 0 is absent and 1 is present


class AncestorModel:
    def __init__(self, tree: Tree, sample: Bytes, stream: Stream) -> None:
        """Fit to `sample`, which has a row of cells for each tip. The tree's lengths are unused."""
        self._parents = np.array(tree.parents)
        self._rows = np.full(len(tree), -1)
        self._rows[list(tree.tips)] = np.arange(len(tree.tips))
        start = np.where(np.eye(4), 1 - _FIRST_LENGTH, _FIRST_LENGTH / 3)
        self._update(np.tile(start, (4, len(tree), 1, 1)))
        for _ in range(_ROUNDS):
            counts = np.zeros_like(self._parameters.substitutions)
            _draw_ancestors(self._parameters, sample, np.empty(0, np.int64), counts, stream)
            self._update(counts)

    def _update(self, counts: Floats) -> None:
        counts = counts + counts[[0, 2, 1, 3], :, ::-1, ::-1]  # both strands
        changes = counts * (1 - np.eye(4))
        exposure = counts.sum(axis=3, keepdims=True)
        self.lengths: Floats = (changes.sum((0, 2, 3)) + _FIRST_LENGTH) / (
            counts.sum((0, 2, 3)) + 1
        )
        self.lengths = np.clip(self.lengths, 1e-5, 0.7)
        lengths = self.lengths[:, np.newaxis, np.newaxis]
        # An edge with few changes borrows the pattern of all edges together.
        pattern = (changes[:, 1:].sum(1) + 1) / ((exposure * lengths)[:, 1:].sum(1) + 3)
        expected = np.minimum(pattern[:, np.newaxis] * lengths, 0.3) * (1 - np.eye(4))
        prior = expected + np.eye(4) * (1 - expected.sum(axis=3, keepdims=True))
        substitutions = counts + prior * _PRIOR_EVENTS / lengths
        substitutions[:, 0] = counts[:, 0].sum(axis=1, keepdims=True) + 1
        substitutions /= substitutions.sum(axis=3, keepdims=True)

        rates = _GAP_RATE * _GAP_GROWTH ** np.arange(_MOST_PLACEMENTS + 1)
        loss = np.minimum(np.outer(rates, self.lengths), _LIKELIEST_GAP)
        gain = loss * _GAIN_OVER_LOSS
        gaps = np.stack([1 - gain, gain, loss, 1 - loss], axis=-1).reshape(*loss.shape, 2, 2)
        gaps[:, 0] = 0.5
        self._parameters = _Parameters(self._parents, self._rows, substitutions, gaps)

    def parents_of(self, branches: Sequence[int], tips: Bytes, stream: Stream) -> Bytes:
        """A row of cells for the parent of each tip in `branches`; missing without an outgroup."""
        counts = np.zeros_like(self._parameters.substitutions)
        return _draw_ancestors(self._parameters, tips, np.array(branches), counts, stream)


@kernel
def _draw_ancestors(
    model: _Parameters, tips: Bytes, branches: Ints, counts: Floats, stream: Stream
) -> Bytes:
    parents, rows = model.parents, model.rows
    nodes, width = len(parents), tips.shape[1]
    consensus = _consensus(tips)
    ancestors = np.full((len(branches), width), MISSING, np.uint8)
    seen, bases = np.full(nodes, -1), np.zeros(nodes, np.int64)
    present, known, resolved = (
        np.ones(nodes, np.int64),
        np.zeros(nodes, np.bool_),
        np.zeros(nodes, np.bool_),
    )
    partials = np.empty((nodes, 4))
    start = 0
    while start < width:
        stop = _end_of_gap_pattern(tips, start)
        gapped = False
        for node in range(nodes):
            cell = tips[rows[node], start] if rows[node] >= 0 else MISSING
            seen[node] = -1 if cell == MISSING else cell != ABSENT
            gapped |= cell == ABSENT
        _find_resolved(parents, seen, known, resolved)
        present[:] = 1
        if gapped:
            room = min(start, width - stop, _MOST_PLACEMENTS)
            repeat = other_placements(consensus, start, stop - start, room)
            _draw_states(parents, seen, model.gaps, repeat, 2, partials, present, stream)
        for column in range(start, stop if known[0] else start):
            for node in range(nodes):
                cell = tips[rows[node], column] if rows[node] >= 0 else MISSING
                seen[node] = cell if cell < ABSENT else -1
            context = (consensus[max(column - 1, 0)] == C) + 2 * (
                consensus[min(column + 1, width - 1)] == G
            )
            _draw_states(parents, seen, model.substitutions, context, 4, partials, bases, stream)
            for node in range(nodes):
                above = max(parents[node], 0)
                if known[node] and present[node] and present[above]:
                    counts[context, node, bases[above], bases[node]] += 1
            for index, node in enumerate(branches):
                above = parents[node]
                if resolved[above]:
                    ancestors[index, column] = bases[above] if present[above] else ABSENT
        start = stop
    return ancestors


@kernel
def _consensus(tips: Bytes) -> Bytes:
    """Each column's commonest base. Ties go to C and G, the ancestors of decayed CpGs."""
    consensus = np.empty(tips.shape[1], np.uint8)
    votes = np.zeros(MISSING + 1, np.int64)
    for column in range(tips.shape[1]):
        for cell in range(len(votes)):
            votes[cell] = cell in (C, G)
        for row in range(len(tips)):
            votes[tips[row, column]] += 2
        best = 0
        for base in range(1, 4):
            best = base if votes[base] > votes[best] else best
        consensus[column] = best
    return consensus


@kernel
def _end_of_gap_pattern(tips: Bytes, start: int) -> int:
    for column in range(start + 1, tips.shape[1]):
        for row in range(len(tips)):
            if max(tips[row, column], 3) != max(tips[row, start], 3):
                return column
    return int(tips.shape[1])


@kernel
def _find_resolved(parents: Ints, seen: Ints, known: Flags, resolved: Flags) -> None:
    """A node is known if a tip below it is, and resolved if known tips lie in three directions."""
    tips_below = (seen >= 0).astype(np.int64)
    directions = np.zeros(len(parents), np.int64)
    for node in range(len(parents) - 1, 0, -1):
        tips_below[parents[node]] += tips_below[node]
        directions[parents[node]] += tips_below[node] > 0
    for node in range(len(parents)):
        known[node] = tips_below[node] > 0
        resolved[node] = directions[node] + (tips_below[node] < tips_below[0]) >= 3


@inlined
def _draw_states(
    parents: Ints,
    seen: Ints,
    matrices: Floats,
    context: int,
    states: int,
    partials: Floats,
    drawn: Ints,
    stream: Stream,
) -> None:
    """Felsenstein's pruning up the tree, then a draw of every node's state on the way down."""
    for node in range(len(parents)):
        for state in range(states):
            partials[node, state] = seen[node] < 0 or seen[node] == state
    for node in range(len(parents) - 1, 0, -1):
        for above in range(states):
            likelihood = 0.0
            for state in range(states):
                likelihood += matrices[context, node, above, state] * partials[node, state]
            partials[parents[node], above] *= likelihood
    for node in range(len(parents)):
        if seen[node] >= 0:
            drawn[node] = seen[node]
            continue
        above = drawn[parents[node]] if node else 0
        total = 0.0
        for state in range(states):
            total += matrices[context, node, above, state] * partials[node, state]
            partials[node, state] = total
        target = uniform(stream) * total
        drawn[node] = 0
        for state in range(states - 1):
            drawn[node] += partials[node, state] <= target
