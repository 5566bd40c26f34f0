"""Sort columns into splits, by region of the reference."""

import math
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from evolstm_plugin.data.pairs import MISSING
from evolstm_plugin.data.store import SPLITS, Split
from tree_sim.arrays import Bytes, Ints

from .blocks import Origin
from .joins import Run
from .overlaps import Loci

REGION = 100_000
_CHUNK_COLUMNS = 2**18
_SPLIT_OF_REGION = np.array([SPLITS.index("test"), SPLITS.index("validation")] + [0] * 8)

Chunks = Iterator[tuple[Split, Bytes]]


def region_size(reference_bases: int) -> int:
    """100 kb, or less for an alignment too short to fill each split with regions that long."""
    return min(REGION, 10 ** int(math.log10(max(reference_bases / 20, 100))))


class Splitter(NamedTuple):
    """Of every ten regions, the first is for testing and the second for validation."""

    region: int
    loci: Loci

    def __str__(self) -> str:
        shift = " + a hash of the locus" if self.loci.share_names else ""
        return (
            f"by (start // {self.region}{shift}) % 10 in the reference: "
            "0 test, 1 validation, else train"
        )

    def chunks(self, runs: Iterable[Run]) -> Chunks:
        """Runs of one split, with a missing column after each."""
        waiting: dict[Split, list[Bytes]] = {split: [] for split in SPLITS}
        widths: Counter[Split] = Counter()
        for run in runs:
            for split, cells in self._by_split(run):
                waiting[split] += [cells, np.full((len(cells), 1), MISSING, np.uint8)]
                widths[split] += cells.shape[1]
                if widths[split] >= _CHUNK_COLUMNS:
                    yield split, np.hstack(waiting[split])
                    waiting[split], widths[split] = [], 0
        yield from ((split, np.hstack(parts)) for split, parts in waiting.items() if parts)

    def _by_split(self, run: Run) -> Chunks:
        parts, last = [], 0
        for piece in run.pieces:
            if piece.origin and len(piece.positions):
                parts.append(self._regions(piece.origin, piece.positions))
                last = parts[-1][-1]
            else:
                parts.append(np.full(piece.cells.shape[1], last))
        splits = _SPLIT_OF_REGION[np.concatenate(parts) % 10]
        starts = np.flatnonzero(np.diff(splits, prepend=-1))
        for start, cells in zip(starts, np.hsplit(run.cells, starts[1:]), strict=False):
            # A copy, lest a few waiting columns keep a whole batch in memory.
            yield SPLITS[splits[start]], cells.copy()

    def _regions(self, origin: Origin, positions: Ints) -> Ints:
        row = origin.reference
        if row.size <= self.region:
            positions = np.full_like(positions, row.forward_start)
        # Were loci or short contigs all to count from 0, one split would get too many of them.
        shift = zlib.crc32(row.source.encode()) if row.source_size < 10 * self.region else 0
        return positions // self.region + (origin.locus if self.loci.share_names else shift)
