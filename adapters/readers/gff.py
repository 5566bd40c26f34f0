"""Stream the records of a GFF3, GTF or GFF2 file."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tree_sim.errors import InputError

from .files import text_lines


class GffRecord(NamedTuple):
    """Bases [start, stop) of a contig, counted from 0. The other columns stay as text."""

    contig: str
    source: str
    kind: str
    start: int
    stop: int
    score: str
    strand: str
    phase: str
    attributes: str
    line: int


def gff_suffix(path: Path) -> str | None:
    """The suffix that marks a file as GFF. A file of annotations without one is BED."""
    known = (".gff", ".gff2", ".gff3", ".gtf", ".bed")
    found = [suffix for suffix in map(str.lower, path.suffixes) if suffix in known]
    return found[-1] if found and found[-1] != ".bed" else None


def read_gff(path: Path) -> Iterator[GffRecord]:
    for number, text in text_lines(path):
        if text.upper().startswith("##FASTA"):
            return
        if not text or text.startswith("#"):
            continue
        fields = [field.strip() for field in text.split("\t", 8)]
        if len(fields) < 8 or not (fields[3].isdecimal() and fields[4].isdecimal()):
            raise InputError(
                f"{path}, line {number}: not GFF: expected eight or nine columns separated by "
                f"tabs, with a start and an end in the fourth and fifth, but found {text[:60]!r}"
            )
        contig, source, kind, first, last, score, strand, phase, attributes = [*fields, ""][:9]
        if not 1 <= int(first) <= int(last):
            raise InputError(
                f"{path}, line {number}: the start, {first}, must be from 1 to the end, {last}"
            )
        start, stop = int(first) - 1, int(last)
        yield GffRecord(contig, source, kind, start, stop, score, strand, phase, attributes, number)
