"""Stream the records of a GFF3, GTF or GFF2 file."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from tree_sim.errors import InputError

from .bed import is_data

_CIRCULAR = re.compile(r'(?:^|;)\s*Is_circular[= ]+"?true', re.I)


class GffRecord(NamedTuple):
    """Bases [start, stop) of a contig, counted from 0. The other columns stay as written."""

    seqid: str
    source: str
    kind: str
    start: int
    stop: int
    score: str
    strand: str
    phase: str
    attributes: str
    line: int

    @property
    def contig(self) -> str:
        return unquote(self.seqid)

    def attribute(self, key: str) -> str | None:
        """As written, but for its quotes. The key is in lower case here, and in any in the file."""
        found = key in self.attributes.lower() and _attribute(key).search(self.attributes)
        return found[1].strip() or None if found else None

    @property
    def is_circle(self) -> bool:
        """Whether it stands for a circular contig, on which features may go on past the end."""
        return self.start == 0 and bool(_CIRCULAR.search(self.attributes))


@cache
def _attribute(key: str) -> re.Pattern[str]:
    return re.compile(
        rf'(?:^"?|;)\s*{key}(?:\s*=\s*"*|\s+"+|\s+(?=[^\s;"]+\s*(?:;|$)))([^";]*)', re.I
    )


def gff_suffix(path: Path) -> str | None:
    """The suffix with which a file's name claims that it is GFF."""
    known = (".gff", ".gff2", ".gff3", ".gtf", ".bed")
    found = [suffix for suffix in map(str.lower, path.suffixes) if suffix in known]
    return found[-1] if found and found[-1] != ".bed" else None


def gff_records(path: Path, lines: Iterable[tuple[int, str]]) -> Iterator[GffRecord]:
    for number, text in lines:
        if text.startswith(">") or text[:7].upper() == "##FASTA":
            return
        if not is_data(text):
            continue
        fields = [field.strip() for field in text.split("\t", 8)]
        if len(fields) < 8 or not (fields[3].isdecimal() and fields[4].isdecimal()):
            raise InputError(
                f"{path}, line {number}: not GFF: expected eight or nine columns separated by "
                f"tabs, with a start and an end in the fourth and fifth, but found {text[:60]!r}"
            )
        seqid, source, kind, first, last, score, strand, phase, attributes = [*fields, ""][:9]
        if not 1 <= int(first) <= int(last):
            raise InputError(
                f"{path}, line {number}: the start, {first}, must be from 1 to the end, {last}"
            )
        start, stop = int(first) - 1, int(last)
        yield GffRecord(seqid, source, kind, start, stop, score, strand, phase, attributes, number)
