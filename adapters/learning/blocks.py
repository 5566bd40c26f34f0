"""Turn MAF blocks into matrices of cells, one row a genome, sorted into splits by region."""

import hashlib
import math
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evolstm_plugin.data.pairs import CELL_OF_LETTER, MISSING
from evolstm_plugin.data.store import SPLITS, Split
from tree_sim.arrays import Bytes, Ints
from tree_sim.errors import InputError

from ..readers.maf import MafRow, read_maf, split_source

REGION = 100_000
_CHUNK_COLUMNS = 2**18
_SPLIT_OF_REGION = np.array([SPLITS.index("test"), SPLITS.index("validation")] + [0] * 8)


class Block(NamedTuple):
    cells: Bytes
    reference: MafRow
    contig: str

    def positions(self) -> Ints:
        """Each column's forward position in the reference; a gap takes its neighbour's."""
        row = self.reference
        bases: Ints = np.maximum(np.cumsum(np.frombuffer(row.text, np.uint8) != ord("-")) - 1, 0)
        return row.start + bases if row.strand == "+" else row.source_size - 1 - row.start - bases


@dataclass
class Reading:
    """What is known of the files once they have been read."""

    reference: str | None
    columns: Counter[str] = field(default_factory=Counter)  # read, and dropped for each reason
    checksums: list[str] = field(default_factory=list)  # of each file's rows, however it is saved


def read_blocks(paths: Sequence[Path], genomes: Sequence[str], reading: Reading) -> Iterator[Block]:
    """The blocks that can be used."""
    reference, counts = reading.reference, reading.columns
    rows_of = {genome: index for index, genome in enumerate(genomes)}
    sources: set[str] = set()
    found: set[str] = set()
    names = {*genomes, *([reference] if reference else [])}
    for path in paths:
        for rows in _checksummed(path, reading.checksums):
            width = len(rows[0].text)
            counts["read"] += width
            sources.update(row.source for row in rows if len(sources) < 10_000)
            named = [(name, row) for row in rows if (name := split_source(row.source, names))]
            present = {genome: (contig, row) for (genome, contig), row in named}
            found.update(present)
            if reference is None and named:
                reference = reading.reference = named[0][0][0]
            if len(present) < len(named):
                counts["in blocks with two rows of one genome"] += width
            elif len(present.keys() & rows_of.keys()) < min(len(genomes), 3):
                counts["in blocks with too few of the genomes"] += width
            elif reference not in present:
                counts["in blocks without the reference genome"] += width
            else:
                cells = np.full((len(genomes), width), MISSING, np.uint8)
                for genome in present.keys() & rows_of.keys():
                    _fill(cells[rows_of[genome]], present[genome][1].text)
                contig, row = present[reference]
                yield Block(cells, row, contig)
    files = ", ".join(map(str, paths))
    if not sources:
        raise InputError(f"{files}: no alignment blocks")
    if unmatched := sorted(names - found):
        seen = sorted({source.split(".")[0] for source in sources})
        examples = {source.rpartition(".")[0]: source for source in sorted(sources)}
        raise InputError(
            f"{files}: no row belongs to {', '.join(unmatched[:20])}. The rows' names start with "
            f"{', '.join(seen[:40])} (for example {', '.join(list(examples.values())[:5])})"
        )


def _checksummed(path: Path, checksums: list[str]) -> Iterator[list[MafRow]]:
    digest, is_empty = hashlib.sha256(), True
    for rows in read_maf(path):
        is_empty = False
        for row in rows:
            digest.update(f"{row.source} {row.start} {row.strand} ".encode() + row.text.upper())
        yield rows
    if not is_empty and digest.hexdigest() in checksums:
        raise InputError(f"{path}: holds the same alignment as an earlier file; give it once")
    checksums.append(digest.hexdigest())


def _fill(cells: Bytes, text: bytes) -> None:
    """Gaps at a block's edge say nothing about where an indel starts, so they stay missing."""
    start, stop = len(text) - len(text.lstrip(b"-")), len(text.rstrip(b"-"))
    cells[start:stop] = CELL_OF_LETTER[np.frombuffer(text, np.uint8)[start:stop]]


def region_size(reference_bases: int) -> int:
    """100 kb, or less for an alignment too short to fill each split with regions that long."""
    return min(REGION, 10 ** int(math.log10(max(reference_bases / 20, 100))))


def split_chunks(blocks: Iterable[Block], region: int) -> Iterator[tuple[Split, Bytes]]:
    """Blocks of one split, joined by missing columns."""
    waiting: dict[Split, list[Bytes]] = {split: [] for split in SPLITS}
    widths: Counter[Split] = Counter()
    for block in blocks:
        for split, cells in _by_split(block, region):
            waiting[split] += [cells, np.full((len(cells), 1), MISSING, np.uint8)]
            widths[split] += cells.shape[1]
            if widths[split] >= _CHUNK_COLUMNS:
                yield split, np.hstack(waiting[split])
                waiting[split], widths[split] = [], 0
    yield from ((split, np.hstack(pieces)) for split, pieces in waiting.items() if pieces)


def _by_split(block: Block, region: int) -> Iterator[tuple[Split, Bytes]]:
    """Of every ten regions, the first is for testing and the second for validation."""
    row = block.reference
    # Were short contigs all to count from 0, the test split would get too many of them.
    shift = zlib.crc32(row.source.encode()) if row.source_size < 10 * region else 0
    if row.size <= region:
        yield SPLITS[_SPLIT_OF_REGION[(row.forward_start // region + shift) % 10]], block.cells
        return
    regions = block.positions() // region + shift
    starts = np.flatnonzero(np.diff(regions, prepend=-1))
    for start, cells in zip(starts, np.hsplit(block.cells, starts[1:]), strict=True):
        yield SPLITS[_SPLIT_OF_REGION[regions[start] % 10]], cells
