"""What the root allows a genome-scale event to cut or remove, along all contigs end to end."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..accelerate import lean_kernel
from ..arrays import Bytes, Flags, Floats, Floats32, Ints
from ..bases import LOWER_CASE, encode
from ..genomes import PLUS
from ..intervals import Intervals, contains, union
from ..methylation import FIRST_ISLAND, UNMETHYLATED, methylation_classes
from ..roots import Contig, DrawnLetters
from ..streams import new_stream
from .rope import ROOT_DNA, Ropes, find

#: The ground that a base lies in. That of a cut is the lower of its two neighbours'.
OPEN, INTRON, SOLID = range(3)
#: What is summed over a range: the accept probabilities, their negative logs, and the solid bases.
WEIGHT, COST, SOLIDS = range(3)

_CHUNK = 2**22
_FROZEN_COST = 50.0
_ISLAND_COST = 0.02  # real ones are mostly promoters, and outlast the DNA around them


class Terrain(NamedTuple):
    """Runs of bases that are alike. An N has no weight, since it is never substituted."""

    starts: Ints  # and then the end
    grounds: Bytes
    values: Floats32  # [run, what is summed], for one base
    sums: Floats  # the same, over all earlier runs
    is_flat: bool  # it allows anything
    is_soft_masked: bool

    @classmethod
    def of(cls, contigs: Sequence[Contig], has_islands: bool) -> "Terrain":
        parts, passed, cases = [], 0, set[bool]()
        for contig in contigs:
            starts, grounds, values = _runs(contig, has_islands, cases)
            parts.append((starts + passed, grounds, values))
            passed += len(contig.letters)
        starts, grounds, values = map(np.concatenate, zip(*parts, strict=True))
        new = np.append(True, np.diff(values, axis=0).any(axis=1) | (np.diff(grounds) != 0))
        starts, values = np.append(starts[new], passed), values[new]
        sums = np.cumsum(np.vstack([[0, 0, 0], values * np.diff(starts)[:, np.newaxis]]), axis=0)
        is_flat = len(values) == 1 and not grounds[0] and values[0].tolist() == [1, 0, 0]
        return cls(starts, grounds[new], values, sums, is_flat, len(cases) == 2)

    def solid_from(self, origin: int) -> Intervals:
        """The solid ground, counted from a contig's start."""
        runs = np.flatnonzero(self.grounds == SOLID)
        return Intervals(self.starts[runs] - origin, self.starts[runs + 1] - origin)


def _runs(contig: Contig, has_islands: bool, cases: set[bool]) -> tuple[Ints, Bytes, Floats32]:
    """Where each starts, its ground and its values."""
    length, constraints, none = len(contig.letters), contig.constraints, Intervals.of(())
    found = zip((none, none), *_scan(contig, has_islands, cases), strict=True)
    (unknown, islands), (solid, genes) = (
        (union(*each) for each in found),
        contig.genes or (none, none),
    )
    changes, accept = np.zeros(1, np.int64), np.ones(1, np.float32)
    if constraints:
        changes, accept = constraints.accept_runs(length, _CHUNK)
        solid = union(solid, constraints.coding.spans if constraints.coding else none)
    starts = np.unique(
        np.concatenate([changes, *unknown, *islands, *solid, *genes]).clip(0, length - 1)
    )
    accept = accept[changes.searchsorted(starts, "right") - 1]
    is_solid = contains(solid, starts) | (accept == 0)
    grounds = np.select([is_solid, contains(genes, starts)], [SOLID, INTRON], OPEN).astype(np.uint8)
    with np.errstate(divide="ignore"):
        cost = np.minimum(-np.log(accept), _FROZEN_COST) + _ISLAND_COST * contains(islands, starts)
    values = np.array([accept * ~contains(unknown, starts), cost, is_solid], np.float32)
    return starts, grounds, values.T


def _scan(contig: Contig, has_islands: bool, cases: set[bool]) -> Iterator[tuple[Intervals, ...]]:
    """Runs of N, and CpG islands. Also adds to `cases` whether letters are in lower case."""
    for start in range(0, len(contig.letters), _CHUNK):
        if isinstance(contig.letters, DrawnLetters):
            return
        letters = contig.letters[start : start + _CHUNK]
        cases.update(bool(extreme >= ord("a")) for extreme in (letters.min(), letters.max()))
        classes = methylation_classes(encode(letters[: len(letters) * has_islands], new_stream()))
        is_island = (classes >= FIRST_ISLAND) & (classes != UNMETHYLATED)
        yield _spans(letters | LOWER_CASE == ord("n"), start), _spans(is_island, start)


def _spans(flags: Flags, offset: int) -> Intervals:
    edges = offset + np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return Intervals(edges[::2], edges[1::2])


@lean_kernel
def at_cut(terrain: Terrain, ropes: Ropes, rope: int, position: int) -> tuple[int, float]:
    """The ground before a base, and the accept probability of its freer known neighbour."""
    if terrain.is_flat:
        return OPEN, 1.0
    lowest, freest = SOLID, 0.0
    for side in range(max(position - 1, 0), min(position + 1, ropes.links[rope].total)):
        index, offset = find(ropes, rope, side)
        ground, accept = ropes.tracts[index].ground, 1.0
        if ground == ROOT_DNA:
            run = _run_at(terrain, ropes.tracts[index].origin + offset)
            ground, accept = terrain.grounds[run], terrain.values[run, WEIGHT]
        lowest, freest = min(lowest, ground), max(freest, accept)
    return lowest, freest


@lean_kernel
def summed(terrain: Terrain, ropes: Ropes, rope: int, start: int, stop: int, what: int) -> float:
    if terrain.is_flat:
        return float((what == WEIGHT) * (stop - start))
    total = 0.0
    while start < stop:
        index, offset = find(ropes, rope, start)
        tract = ropes.tracts[index]
        count = min(stop - start, tract.length - offset if tract.strand == PLUS else offset + 1)
        low = tract.origin + (offset if tract.strand == PLUS else offset + 1 - count)
        if tract.ground == ROOT_DNA:
            total += _sum_before(terrain, low + count, what) - _sum_before(terrain, low, what)
        else:
            total += count * (what == WEIGHT)
        start += count
    return total


@lean_kernel
def _sum_before(terrain: Terrain, position: int, what: int) -> float:
    run = _run_at(terrain, position - (position == terrain.starts[-1]))
    inside = position - terrain.starts[run]
    return float(terrain.sums[run, what] + np.float64(terrain.values[run, what]) * inside)


@lean_kernel
def _run_at(terrain: Terrain, position: int) -> int:
    return int(np.searchsorted(terrain.starts, position, side="right")) - 1
