"""Stream the intervals of a BED file."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tree_sim.errors import InputError


class BedInterval(NamedTuple):
    """Bases [start, stop) of a contig, counted from 0."""

    contig: str
    start: int
    stop: int
    extra: tuple[str, ...]
    line: int


def is_data(text: str) -> bool:
    """Not blank, a comment, or a genome browser's header, which a GFF may have too."""
    if not text or text[0] == "#":
        return False
    return text[0] not in "tTbB" or text.split(None, 1)[0].lower() not in ("track", "browser")


def bed_fields(text: str) -> list[str] | None:
    """Columns are split at tabs or, where that gives no start and end, at any white space."""
    for separator in ("\t", None):
        fields = [field.strip() for field in text.split(separator)]
        if len(fields) >= 3 and fields[1].isdecimal() and fields[2].isdecimal():
            return fields
    return None


def bed_intervals(path: Path, lines: Iterable[tuple[int, str]]) -> Iterator[BedInterval]:
    for number, text in lines:
        if not is_data(text):
            continue
        if (fields := bed_fields(text)) is None:
            raise InputError(
                f"{path}, line {number}: not BED: expected a name, a start and an end, separated "
                f"by tabs, but found {text[:60]!r}; a header line must begin with #"
            )
        start, stop = int(fields[1]), int(fields[2])
        if start > stop:
            raise InputError(f"{path}, line {number}: the start, {start}, is past the end, {stop}")
        yield BedInterval(fields[0], start, stop, tuple(fields[3:]), number)
