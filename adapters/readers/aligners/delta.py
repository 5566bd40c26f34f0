"""Read MUMmer's delta files."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from tree_sim.errors import InputError

from ..files import numbered_lines
from .cigar import Cigar
from .rows import Row


def read_delta(path: Path) -> Iterator[list[Row]]:
    lines = ((number, fields) for number, line in numbered_lines(path) if (fields := line.split()))
    _, (number, (program,)) = islice(lines, 2)
    if program.upper() != b"NUCMER":
        raise InputError(f"{path}, line {number}: promer aligns amino acids; run nucmer")
    names: list[bytes] = []
    for number, fields in lines:
        place = f"{path}, line {number}"
        try:
            if fields[0].startswith(b">"):
                names = b" ".join(fields)[1:].split()
            else:
                yield _rows(names, fields, _distances(lines), place)
        except (ValueError, OverflowError) as error:
            raise InputError(f"{place}: {error}") from None


def _distances(lines: Iterator[tuple[int, list[bytes]]]) -> list[int]:
    """From one gap to the next: negative if that is in the target."""
    distances: list[int] = []
    for _, fields in lines:
        if len(fields) > 1 or not fields[0].removeprefix(b"-").isdigit():
            break
        if not (distance := int(fields[0])):
            return distances
        distances.append(distance)
    raise ValueError("an alignment's gaps are one whole number a line, and end with a 0")


def _rows(names: list[bytes], fields: list[bytes], distances: list[int], place: str) -> list[Row]:
    if len(names) != 4 or len(fields) != 7 or not all(map(bytes.isdigit, names[2:] + fields)):
        raise ValueError("expected >TARGET QUERY and their two sizes, and then seven whole numbers")
    size, query_size, first, last, query_first, query_last = map(int, names[2:] + fields[:4])
    steps = np.array([*distances, 0], np.int64)
    blocks = np.column_stack([np.abs(steps) - 1, steps > 0, steps < 0])
    blocks[-1, 0] = max(last - first + 1 - blocks[:-1, :2].sum(), 0)
    start, strand = (
        (query_first - 1, "+") if query_first <= query_last else (query_size - query_first, "-")
    )
    return Cigar.of_blocks(blocks).pair(
        Row(names[0].decode(), size, first - 1, "+", b"", place, "target"),
        Row(names[1].decode(), query_size, start, strand, b"", place, "query"),
        (last - first + 1, abs(query_last - query_first) + 1),
    )
