"""Stream the blocks of a MAF file."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from tree_sim.errors import InputError

from .files import numbered_lines

_BROWSER_LINES = {b"track", b"browser"}
# The format lets any letter name a kind of line. Ensembl gives `score=` a line of its own.
_OTHER_LINE = re.compile(rb"[a-z]|\w+=\S*")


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
        kind = fields[0].partition(b"#")[0].lower() if fields else b""
        if not kind or kind in _BROWSER_LINES:
            continue
        if kind == b"a":
            if block:
                yield block
            block = []
        elif kind == b"s" and block is not None:
            try:
                block.append(_parse_row(fields, number, block))
            except ValueError as error:
                raise InputError(f"{path}, line {number}: {error}") from None
        elif block is None or not _OTHER_LINE.fullmatch(kind):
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
    if b"." in text and len(text) - text.count(b"-") != int(size):
        text = text.replace(b".", b"-")  # dots that the size counts are unknown bases instead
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
