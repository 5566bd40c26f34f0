"""Regions of the reference genome to include or exclude."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from tree_sim.arrays import Flags
from tree_sim.errors import InputError

from ..readers.bed import read_bed
from ..readers.gff import gff_suffix, read_gff
from .blocks import Block


class Regions:
    def __init__(self, path: Path, feature_types: Sequence[str]) -> None:
        """Of a GFF, only the records of these types count."""
        self._path = path
        spans = defaultdict(list)
        for contig, start, stop in _intervals(path, feature_types):
            spans[contig].append((start, stop))
        if not spans:
            raise InputError(
                f"{path}: has no intervals (of a GFF, only {', '.join(feature_types)} count)"
            )
        self._ends = {contig: np.sort(pairs, axis=0).T.copy() for contig, pairs in spans.items()}
        self._contigs_met: set[str] = set()
        self._matched = False

    def cover(self, block: Block) -> Flags:
        """Which columns lie inside. A contig may be named with or without its genome."""
        self._contigs_met.add(block.contig or block.reference.source)
        ends = self._ends.get(block.contig, self._ends.get(block.reference.source))
        if ends is None:
            return np.zeros(block.cells.shape[1], np.bool_)
        self._matched = True
        opened, closed = (np.searchsorted(side, block.positions(), side="right") for side in ends)
        return np.asarray(opened > closed)

    def check_matched(self) -> None:
        if self._contigs_met and not self._matched:
            raise InputError(
                f"{self._path}: none of its contigs, such as {min(self._ends)!r}, is in the "
                f"alignment's reference genome, which has, say, {min(self._contigs_met)!r}"
            )


def _intervals(path: Path, feature_types: Sequence[str]) -> Iterator[tuple[str, int, int]]:
    if not gff_suffix(path):
        return (interval[:3] for interval in read_bed(path))
    wanted = {kind.lower() for kind in feature_types}
    return ((r.contig, r.start, r.stop) for r in read_gff(path) if r.kind.lower() in wanted)
