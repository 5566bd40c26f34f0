"""Regions of the reference genome to include or exclude."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from tree_sim.arrays import Flags
from tree_sim.errors import InputError
from tree_sim.intervals import Intervals, contains, union

from ..readers.intervals import read_intervals
from ..readers.maf import MafRow
from ..simulating.settings import UsageError
from .blocks import Block, Reading, positions

_FEATURE_TYPES = ("CDS",)


class Regions:
    """The intervals of one file."""

    def __init__(self, path: Path, feature_types: Sequence[str]) -> None:
        """Of a GFF, only the records of these types count."""
        self._path = path
        self.is_gff = False
        wanted = {kind.lower() for kind in feature_types}
        spans = defaultdict(list)
        for interval in read_intervals(path):
            self.is_gff |= interval.kind is not None
            if interval.kind is None or interval.kind.lower() in wanted:
                spans[interval.contig].append((interval.start, interval.stop))
        if not spans:
            raise InputError(
                f"{path}: has no intervals (of a GFF, only {', '.join(feature_types)} count)"
            )
        self._spans = {contig: np.array(pairs) for contig, pairs in spans.items()}
        self._merged = cache(lambda contig: union(Intervals(*self._spans[contig].T)))
        self._contigs_met: set[str] = set()
        self._matched = False

    def cover(self, genome: str, row: MafRow) -> Flags:
        """Which columns lie inside. A contig may be named with or without its genome."""
        contig = row.source[len(genome) + 1 :]
        self._contigs_met.add(contig or row.source)
        if (name := contig if contig in self._spans else row.source) not in self._spans:
            return np.zeros(len(row.text), np.bool_)
        self._matched = True
        return contains(self._merged(name), positions(row))

    def check_matched(self, genome: str) -> None:
        if self._contigs_met and not self._matched:
            raise InputError(
                f"{self._path}: none of its contigs, such as {min(self._spans)!r}, is in the "
                f"alignment's reference genome, {genome}, which has, say, "
                f"{min(self._contigs_met)!r}. If they lie on another, name it with --reference"
            )


class RegionFilter:
    def __init__(
        self, include: Sequence[Path], exclude: Sequence[Path], feature_types: Sequence[str]
    ) -> None:
        self._include, self._exclude = (
            [Regions(path, feature_types or _FEATURE_TYPES) for path in paths]
            for paths in (include, exclude)
        )
        self.files = self._include + self._exclude
        if feature_types and not any(regions.is_gff for regions in self.files):
            raise UsageError("--feature-type needs a GFF file in --include or --exclude")

    def apply(self, blocks: Iterable[Block], reading: Reading) -> Iterator[tuple[Block, Flags]]:
        """Each block, with the columns to leave out."""
        unwanted = np.zeros(1, np.bool_)
        for block in blocks:
            genome = reading.region_genome
            if genome is None or genome not in block.rows:
                unwanted = np.full(block.width, unwanted[-1])  # as a gap does
            else:
                row = block.rows[genome]
                outside = ~_cover(self._include, genome, row) & bool(self._include)
                excluded = _cover(self._exclude, genome, row) & ~outside
                unwanted = outside | excluded
                if not block.flaw:
                    reading.columns["outside the included regions"] += int(outside.sum())
                    reading.columns["in excluded regions"] += int(excluded.sum())
            yield block, unwanted
        for regions in self.files:
            regions.check_matched(str(reading.region_genome))


def _cover(files: Sequence[Regions], genome: str, row: MafRow) -> Flags:
    inside = np.zeros(len(row.text), np.bool_)
    for regions in files:
        inside |= regions.cover(genome, row)
    return inside
