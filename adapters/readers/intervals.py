"""The intervals of an annotation file of any format, for those who need nothing else of it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .bed import read_bed
from .gff import gff_suffix, read_gff


class Interval(NamedTuple):
    """Bases [start, stop) of a contig, counted from 0. `kind` is a GFF's type; a BED has none."""

    contig: str
    start: int
    stop: int
    kind: str | None
    line: int


def read_intervals(path: Path) -> Iterator[Interval]:
    if gff_suffix(path):
        return (Interval(r.contig, r.start, r.stop, r.kind, r.line) for r in read_gff(path))
    return (Interval(r.contig, r.start, r.stop, None, r.line) for r in read_bed(path))
