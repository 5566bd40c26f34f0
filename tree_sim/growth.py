"""Refuse rates under which a genome would explode or vanish, before any work is done."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .arrays import Ints, Records
from .engine.commit import MOST_BASES, MOST_IDS
from .errors import InputError
from .structure.rates import Structure
from .tree import Tree

MOST_FOLD_CHANGE = 50
MOST_EVENTS, MOST_INHERITED_EVENTS = 50_000_000, 100_000_000
SMALL_ROOT = 10_000  # one element may dwarf a smaller one

_ROOM = 0.9  # the rest is for short insertions


class _Expected(NamedTuple):
    """For one base of the root. The last two are sums over all edges so far."""

    name: str
    size: float
    inserted: float
    substitutions: float


def _expected(tree: Tree, bases: Sequence[tuple[float, float]]) -> Iterator[_Expected]:
    """At each node below the root, given the bases that its edge gains and loses a substitution."""
    sizes, inserted, substitutions = [1.0], 0.0, 0.0
    for node, parent in enumerate(tree.parents[1:], start=1):
        (gained, lost), length = bases[node], tree.lengths[node]
        growth = min((gained - lost) * length, 100) or 1e-9
        sizes.append(sizes[parent] * math.exp(growth))
        made = sizes[parent] * length * math.expm1(growth) / growth
        inserted, substitutions = inserted + gained * made, substitutions + made
        yield _Expected(tree.names[node], sizes[-1], inserted, substitutions)


def check_indels(tree: Tree, bases: Sequence[tuple[float, float]], segment: int) -> None:
    """bases: those inserted and deleted for each substitution; by node, or once for all."""
    most, length = max(bases)[0], sum(tree.lengths)
    # As if nothing were deleted, and all edges lay in a row: most trees are far from even that.
    if segment * math.exp(min(most * max(tree.depths), 100)) * max(most * length, 1) < MOST_BASES:
        return
    bases = list(bases) * (len(tree) // len(bases))
    for (gained, lost), at in zip(bases[1:], _expected(tree, bases), strict=True):
        if segment * at.size > MOST_BASES or segment * at.inserted > MOST_IDS:
            raise InputError(
                f"the model inserts {gained:,.1f} bases and deletes {lost:,.1f} for each "
                f"substitution, so the alignment would grow out of bounds on the way to "
                f"{at.name!r}; lower the rate or the lengths of insertions"
            )


def check_structure(tree: Tree, structure: Structure, contigs: Sequence[int], segment: int) -> None:
    longest, events = max(contigs), sum(contigs) * sum(structure.rates.values())
    gained, lost = structure.bases_per_substitution(longest)
    cause = f"the structure adds {gained:,.3g} bases and deletes {lost:,.3g} for each substitution"
    advice = "Its rates are events per substitution; lower them, or the lengths"
    for at in _expected(tree, [(gained, lost)] * len(tree)):
        if not 1 / MOST_FOLD_CHANGE <= at.size <= MOST_FOLD_CHANGE:
            fate = "explode, to over" if at.size > 1 else "vanish, to under"
            bound = f"{MOST_FOLD_CHANGE} times" if at.size > 1 else f"1/{MOST_FOLD_CHANGE} of"
            raise InputError(
                f"{cause}, so the genome would {fate} {bound} its size at {at.name!r}. {advice}"
            )
        if min(longest, segment) * at.inserted > MOST_IDS:
            raise InputError(f"{cause}, so the alignment would grow out of bounds. {advice}")
        if events * at.substitutions > MOST_EVENTS:
            raise InputError(f"the structure would make more than {MOST_EVENTS:,} events. {advice}")
    if lost * max(tree.depths) > MOST_FOLD_CHANGE:
        raise InputError(
            f"{cause}, so all DNA would be replaced over {MOST_FOLD_CHANGE} times. {advice}"
        )
    if events * sum(tree.depths) > MOST_INHERITED_EVENTS:
        raise InputError(
            f"the nodes would inherit more than {MOST_INHERITED_EVENTS:,} of the structure's "
            "events in all, which is too many to hold; simulate fewer tips or fewer bases at a time"
        )


def check_size(name: str, fold: float, slot_counts: Ints) -> None:
    """As the events are drawn: chance, or constraints on deletions, may outdo what was expected."""
    if fold > 2 * MOST_FOLD_CHANGE:
        raise _grown(name, f"the genome has grown to over {2 * MOST_FOLD_CHANGE} times its size")
    if slot_counts.max() > _ROOM * MOST_IDS:
        raise _grown(name, "the alignment has grown out of bounds")


def check_segments(name: str, root_lengths: Ints, tracts: Records) -> None:
    sizes = np.bincount(tracts["segment"], tracts["length"], len(root_lengths))
    if (sizes > _ROOM * np.maximum(MOST_BASES, 2 * root_lengths)).any():
        raise _grown(name, f"some {MOST_BASES:,} new bases have come to lie in one place")


def _grown(name: str, fault: str) -> InputError:
    return InputError(
        f"on the way to {name!r}, {fault}; lower the rates or the lengths of the structure's "
        "duplications and insertions"
    )
