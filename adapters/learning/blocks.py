"""Read MAF blocks, name their rows by genome, and tell which can be used."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evolstm_plugin.alphabet import INDEL_CAP
from tree_sim.arrays import Ints
from tree_sim.bases import COMPLEMENT_OF_LETTER, GAP
from tree_sim.errors import InputError, some

from ..readers.maf import MafRow, read_maf, split_source

_DUPLICATED = "in blocks with two rows of one genome"
_MOST_SHOWN_SOURCES = 10_000


class Origin(NamedTuple):
    """Where a block lay before it was cut, which decides its split."""

    reference: MafRow
    locus: int


class Block(NamedTuple):
    """A block with a flaw is of use only inside a short gap between two others."""

    rows: dict[str, MafRow]  # by genome
    width: int
    flaw: str | None
    origin: Origin | None = None


@dataclass
class Reading:
    """What is looked for in the files, and what is known of them once they have been read."""

    genomes: Sequence[str]
    reference: str | None  # whose coordinates splits and overlaps use
    has_regions: bool
    region_genome: str | None = None
    columns: Counter[str] = field(default_factory=Counter)  # read, and dropped for each reason
    checksums: list[str] = field(default_factory=list)  # of each file's rows, however it is saved

    @property
    def fewest_rows(self) -> int:
        """An ancestor and its descendant, or the three tips that an ancestor is inferred from."""
        return min(len(self.genomes), 3)


def positions(row: MafRow) -> Ints:
    """Each column's forward position; a gap takes its neighbour's."""
    bases: Ints = np.maximum(np.cumsum(np.frombuffer(row.text, np.uint8) != GAP) - 1, 0)
    return row.start + bases if row.strand == "+" else row.source_size - 1 - row.start - bases


def read_blocks(paths: Sequence[Path], reading: Reading) -> Iterator[Block]:
    census = Census({*reading.genomes, *filter(None, [reading.reference])})
    if reading.has_regions:
        reading.region_genome = reading.reference
    guessed = None  # the regions' genome, if nothing but its being first speaks for it
    for path in paths:
        for rows in _in_reading_order(_checksummed(path, reading.checksums)):
            named = census.name(rows)
            if reading.reference is None and named:
                reading.reference = named[0][0]
            if reading.has_regions and reading.region_genome is None:
                if not named or named[0][1] is not rows[0]:
                    guessed = rows[0].source.split(".")[0]
                reading.region_genome = guessed or named[0][0]
            if guessed:
                named += _leading_row(path, rows, guessed, census.names)
            yield _block(named, len(rows[0].text), reading)
    census.require(paths, len(census.names))


class Census:
    """Which of some genomes have rows, and what else does."""

    def __init__(self, names: Collection[str]) -> None:
        self.names = frozenset(names)
        self.found: set[str] = set()
        self._sources: set[str] = set()

    def name(self, rows: Sequence[MafRow]) -> list[tuple[str, MafRow]]:
        """The rows that belong to the genomes, each with its own."""
        if len(self._sources) < _MOST_SHOWN_SOURCES:
            self._sources.update(row.source for row in rows)
        named = [(name[0], row) for row in rows if (name := split_source(row.source, self.names))]
        self.found.update(genome for genome, _ in named)
        return named

    def require(self, paths: Sequence[Path], fewest: int) -> None:
        files = some(paths, 5, " and others")
        if not self._sources:
            raise InputError(f"{files}: no alignment blocks")
        if len(self.found) < fewest:
            seen = sorted({source.split(".")[0] for source in self._sources})
            examples = {source.rpartition(".")[0]: source for source in sorted(self._sources)}
            raise InputError(
                f"{files}: no row belongs to {', '.join(sorted(self.names - self.found)[:20])}. "
                f"The rows' names start with {', '.join(seen[:40])} (for example "
                f"{', '.join(list(examples.values())[:5])})"
            )


def _leading_row(
    path: Path, rows: Sequence[MafRow], genome: str, others: Collection[str]
) -> list[tuple[str, MafRow]]:
    """The row of the MAF's reference, which is first in every block that has it."""
    for row in rows:
        if row.source.split(".")[0] == genome and not split_source(row.source, others):
            if row is rows[0]:
                return [(genome, row)]
            raise InputError(
                f"{path}, line {row.line}: {genome} is first in some blocks only, so the MAF has "
                "no one reference; name the genome that the regions lie on with --reference"
            )
    return []


def _block(named: Sequence[tuple[str, MafRow]], width: int, reading: Reading) -> Block:
    named = [(genome, row) for genome, row in named if row.size]
    rows = dict(named)
    sizes = [rows[genome].size for genome in reading.genomes if genome in rows]
    flaw = None
    if len(rows) < len(named):
        flaw = _DUPLICATED
    elif len(sizes) < reading.fewest_rows:
        flaw = "in blocks with too few of the genomes"
    elif lacking := {reading.reference, reading.region_genome} - {None, *rows}:
        flaw = f"in blocks without the reference genome, {min(map(str, lacking))}"
    reading.columns["read"] += width
    if flaw == _DUPLICATED or (flaw and max(sizes, default=0) > INDEL_CAP):
        rows = {}
    if flaw:
        reading.columns[flaw] += width
    return Block(rows, width, flaw)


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


def _in_reading_order(blocks: Iterable[list[MafRow]]) -> Iterator[list[MafRow]]:
    """Turn round a minus-strand block that follows the one before it on the plus strand."""
    source, stop = "", 0
    for rows in blocks:
        first = rows[0]
        follows = first.source == source and 0 <= first.forward_start - stop <= INDEL_CAP
        yield list(map(_turned, rows)) if follows and first.strand == "-" else rows
        source, stop = first.source, first.forward_start + first.size


def _turned(row: MafRow) -> MafRow:
    return row._replace(
        start=row.source_size - row.start - row.size,
        strand="+" if row.strand == "-" else "-",
        text=row.text[::-1].translate(COMPLEMENT_OF_LETTER.data),
    )
