"""Read PAF that has CIGAR or cs strings."""

from collections.abc import Iterator
from pathlib import Path

from tree_sim.errors import InputError

from ..files import numbered_lines
from .cigar import Cigar
from .rows import UNALIGNED, Row

_COLUMNS = 12


def read_paf(path: Path) -> Iterator[list[Row]]:
    """A target and a query for each line, or a query alone where it is unmapped."""
    for number, line in numbered_lines(path):
        if line.strip() and not line.startswith(b"#"):
            place = f"{path}, line {number}"
            fields = line.split(b"\t" if line.count(b"\t") >= _COLUMNS - 1 else None)
            try:
                yield _rows([field.strip() for field in fields], place)
            except ValueError as error:
                raise InputError(f"{place}: {error}") from None


def _rows(fields: list[bytes], place: str) -> list[Row]:
    if len(fields) < _COLUMNS:
        raise ValueError(f"a PAF line has at least 12 columns, but this one has {len(fields)}")
    query, strand, target = (fields[n].decode().partition(" ")[0] for n in (0, 4, 5))
    if target == "*" and fields[1].isdigit():
        return [Row(query, int(fields[1]), 0, "+", b"", place, "query", UNALIGNED)]
    numbers = fields[1:4] + fields[6:9]
    if strand not in ("+", "-") or not all(number.isdigit() for number in numbers):
        raise ValueError("the sizes, starts and ends must be whole numbers, and the strand + or -")
    query_size, query_start, query_stop, size, start, stop = map(int, numbers)
    tags = {field[:5]: field[5:] for field in fields[_COLUMNS:]}
    if b"cg:Z:" in tags:
        cigar = Cigar.parse(tags[b"cg:Z:"])
    elif b"cs:Z:" in tags:
        cigar = Cigar.of_differences(tags[b"cs:Z:"])
    else:
        raise ValueError(
            "no CIGAR (cg:Z:) or cs says which bases are aligned; run minimap2 with -c"
        )
    first = query_start if strand == "+" else query_size - query_stop
    return cigar.pair(
        Row(target, size, start, "+", b"", place, "target"),
        Row(query, query_size, first, strand, b"", place, "query"),
        (stop - start, query_stop - query_start),
    )
