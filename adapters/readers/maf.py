"""Stream the blocks of a MAF file."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from tree_sim.errors import InputError

from .files import numbered_lines

_IGNORED_LINES = {b"i", b"e", b"q", b"p", b"f", b"track"}


class MafRow(NamedTuple):
    """An `s` line. On the minus strand, `start` counts along the reverse complement."""

    source: str
    start: int
    size: int
    strand: str
    source_size: int
    text: bytes
    line: int

    @property
    def forward_start(self) -> int:
        return self.start if self.strand == "+" else self.source_size - self.start - self.size


def read_maf(path: Path) -> Iterator[list[MafRow]]:
    """Each block's rows, checked for size, width and bounds."""
    block: list[MafRow] | None = None
    for number, line in numbered_lines(path):
        fields = line.split()
        if not fields or fields[0].startswith(b"#"):
            continue
        kind = fields[0].lower()
        if kind == b"a":
            if block:
                yield block
            block = []
        elif kind == b"s" and block is not None:
            try:
                block.append(_parse_row(fields, number, block))
            except ValueError as error:
                raise InputError(f"{path}, line {number}: {error}") from None
        elif kind not in _IGNORED_LINES:
            seen = line[:30].strip().decode(errors="replace")
            raise InputError(
                f"{path}, line {number}: not MAF: expected an 'a' line, then 's' lines, "
                f"but found {seen!r}"
            )
    if block:
        yield block


def _parse_row(fields: list[bytes], line: int, block: list[MafRow]) -> MafRow:
    if len(fields) != 7:
        raise ValueError(f"an 's' line has 7 fields, but this one has {len(fields)}")
    _, source, start, size, strand, source_size, text = fields
    if not (start.isdigit() and size.isdigit() and source_size.isdigit()):
        raise ValueError("the start, the size and the source's size must be whole numbers")
    if strand not in (b"+", b"-"):
        raise ValueError("the strand must be + or -")
    row = MafRow(
        source.decode(), int(start), int(size), strand.decode(), int(source_size), text, line
    )
    bases = len(text) - text.count(b"-")
    if bases != row.size:
        raise ValueError(f"the size field says {row.size}, but the row has {bases} bases")
    if row.start + row.size > row.source_size:
        raise ValueError(f"the row ends past the {row.source_size} bases of {row.source}")
    if block and len(text) != len(block[0].text):
        raise ValueError(f"the row has {len(text)} columns, but its block has {len(block[0].text)}")
    return row


def split_source(source: str, genomes: Collection[str]) -> tuple[str, str] | None:
    """A row's genome and contig, by the longest known genome name; None if none matches."""
    genome = source
    while genome not in genomes:
        genome, dot, _ = genome.rpartition(".")
        if not dot:
            return None
    return genome, source[len(genome) + 1 :]
