"""The intervals of an annotation file of any format, for those who need nothing else of it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .annotation_formats import open_annotations
from .bed import BedInterval
from .gff import GffRecord


class Interval(NamedTuple):
    """Bases [start, stop) of a contig, counted from 0. `kind` is a GFF's type; a BED has none."""

    contig: str
    start: int
    stop: int
    kind: str | None
    line: int


def read_intervals(path: Path) -> Iterator[Interval]:
    """A feature over the origin of a circular contig gives an interval on each side of it."""
    file = open_annotations(path)
    records = list(file.records) if file.is_gff else []  # a circle may be declared anywhere
    circles = {r.contig: r.stop for r in records if isinstance(r, GffRecord) and r.is_circle}
    for record in records or file.records:
        contig, start, stop, line = record.contig, record.start, record.stop, record.line
        if isinstance(record, BedInterval):
            yield Interval(contig, start, stop, None, line)
            continue
        for span in within_circle(start, stop, circles.get(contig, stop)):
            yield Interval(contig, *span, record.kind, line)


def within_circle(start: int, stop: int, length: int) -> list[tuple[int, int]]:
    """The bases of a span that may go on past the origin, in their order."""
    spans = (start, min(stop, length)), (max(start - length, 0), stop - length)
    return [span for span in spans if span[0] < span[1]]
