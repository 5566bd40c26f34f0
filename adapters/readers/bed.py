"""Stream the intervals of a BED file."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tree_sim.errors import InputError

from .files import text_lines


class BedInterval(NamedTuple):
    """Bases [start, stop) of a contig, counted from 0."""

    contig: str
    start: int
    stop: int
    extra: tuple[str, ...]
    line: int


def read_bed(path: Path) -> Iterator[BedInterval]:
    """Columns are split at tabs or, on a line without three such columns, at any white space."""
    for number, text in text_lines(path):
        words = text.split()
        if not words or text.startswith("#") or words[0].lower() in ("track", "browser"):
            continue
        fields = [field.strip() for field in text.split("\t")] if text.count("\t") > 1 else words
        if len(fields) < 3 or not (fields[1].isdecimal() and fields[2].isdecimal()):
            raise InputError(
                f"{path}, line {number}: not BED: expected a name, a start and an end, separated "
                f"by tabs, but found {text[:60]!r}; a header line must begin with #"
            )
        start, stop = int(fields[1]), int(fields[2])
        if start > stop:
            raise InputError(f"{path}, line {number}: the start, {start}, is past the end, {stop}")
        yield BedInterval(fields[0], start, stop, tuple(fields[3:]), number)
