"""Read UCSC's pairwise formats: chain and AXT."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from tree_sim.errors import InputError

from ..files import numbered_lines
from .cigar import Cigar
from .rows import Row, Side

_SIDES: tuple[Side, Side] = ("target", "query")


def read_chain(path: Path) -> Iterator[list[Row]]:
    return _records(path, lambda line: line[:5].lower() == b"chain", _chain)


def read_axt(path: Path) -> Iterator[list[Row]]:
    return _records(path, lambda line: line[:1].isdigit(), _axt)


def _records(
    path: Path,
    is_head: Callable[[bytes], bool],
    parse: Callable[[list[str], list[bytes], str], list[Row]],
) -> Iterator[list[Row]]:
    """Each is a line of fields, and the lines up to the next such."""

    def parsed() -> list[Row]:
        try:
            return parse(lines[0].decode().split(), lines[1:], place)
        except ValueError as error:
            raise InputError(f"{place}: {error}") from None

    lines: list[bytes] = []
    for number, line in numbered_lines(path):
        if (line := line.strip()) and not line.startswith(b"#"):
            if is_head(line) or not lines:
                if lines:
                    yield parsed()
                lines, place = [], f"{path}, line {number}"
            lines.append(line)
    if lines:
        yield parsed()


def _chain(head: list[str], lines: list[bytes], place: str) -> list[Row]:
    if len(head) not in (12, 13) or not all(head[n].isdigit() for n in (3, 5, 6, 8, 10, 11)):
        raise ValueError(
            "a chain begins with a score and two names, sizes, strands, starts and ends"
        )
    if not {head[4], head[9]} <= {"+", "-"}:
        raise ValueError("a strand must be + or -")
    numbers = b" ".join(lines).split()
    if len(numbers) != 3 * len(lines) - 2 or not b"".join(numbers).isdigit():
        raise ValueError("a chain's lines have three whole numbers each, and its last has one")
    target, query = (
        Row(head[at], int(head[at + 1]), int(head[at + 3]), head[at + 2], b"", place, side)
        for at, side in zip((2, 7), _SIDES, strict=True)
    )
    blocks = np.array([*(min(int(number), 2**40) for number in numbers), 0, 0]).reshape(-1, 3)
    spans = int(head[6]) - target.start, int(head[11]) - query.start
    return Cigar.of_blocks(blocks).pair(target, query, spans)


def _axt(head: list[str], lines: list[bytes], place: str) -> list[Row]:
    if len(head) < 8 or head[7] not in "+-" or not all(head[n].isdigit() for n in (2, 3, 5, 6)):
        raise ValueError(
            "an AXT record begins with a number, two names, starts and ends, and a strand"
        )
    if len(lines) != 2 or len(lines[0]) != len(lines[1]):
        raise ValueError("an AXT record has two rows of letters, of one width")
    rows = []
    for at, strand, text, side in zip((1, 4), ("+", head[7]), lines, _SIDES, strict=True):
        rows.append(row := Row(head[at], None, int(head[at + 1]) - 1, strand, text, place, side))
        if row.start < 0 or row.stop != int(head[at + 2]):
            raise ValueError(f"the {side}'s letters do not span its start and end, counted from 1")
    return rows
