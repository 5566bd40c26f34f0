"""Formats that go row by row, from an alignment that is stored segment by segment."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from tree_sim.store import AlignedContig, Part, joined_letters

from ..results import Result
from .destination import PIECE_BYTES, Content, Destination, Piece
from .genome import in_pieces, source_names
from .names import safe_names

#: Gives one buffer for each of the rows [first, stop) of a contig's n-th segment.
Render = Callable[[int, int, int], Iterable[Any]]

_LONG_ROW = 2**11


def write_fasta(result: Result, destination: Destination) -> None:
    for contig, stem in _file_stems(result):
        destination.write(f"{stem}.fa", _gapped(contig, [f">{name}\n" for name in result.names]))


def write_phylip(result: Result, destination: Destination) -> None:
    column = max(10, *(len(name) + 2 for name in result.names))
    heads = [name.ljust(column) for name in result.names]
    for contig, stem in _file_stems(result):
        sizes = f"{len(heads)} {contig.width}\n".encode()
        destination.write(f"{stem}.phy", chain([sizes], _gapped(contig, heads)))


def write_sequences(result: Result, destination: Destination) -> None:
    def pieces(contig: AlignedContig) -> Iterator[Piece]:
        suffix = f".{contig.name}" if len(result.contigs) > 1 else ""
        heads = [f">{name}{suffix}\n" for name in result.names]
        sizes = [segment.row_lengths.max() for segment in contig.segments]
        return row_pieces(sizes, lambda n, *rows: contig.segments[n].sequences(*rows), heads)

    in_store_order = chain.from_iterable(map(pieces, result.contigs))
    destination.write("sequences.fa", _rearranged(result) if result.rearranged else in_store_order)


def _rearranged(result: Result) -> Iterator[Piece]:
    """Genome by genome, since their chromosomes differ."""
    is_plain = len({name for node in result.rows for name in result.genome(node).names}) == 1
    for node in result.rows:
        chromosomes = result.chromosomes(node)
        for chromosome, name in enumerate(source_names(result, node)):
            yield f">{result.tree.names[node] if is_plain else name}\n".encode()
            yield from (partial(_letters, parts) for parts in in_pieces(chromosomes, chromosome))
            yield b"\n"


def _letters(parts: Sequence[Part]) -> Content:
    return joined_letters(parts).data


def row_pieces(
    row_bytes: Sequence[int], render: Render, heads: Sequence[str], tail: str = "\n"
) -> Iterator[Piece]:
    """Each row's head, its part of every segment, and the tail.

    A piece is several whole rows or, where rows are long, one row of several segments.
    `row_bytes` says about how much a row of each segment renders.
    """

    def piece(first: int, stop: int, low: int, high: int) -> Content:
        columns = [render(segment, first, stop) for segment in range(low, high)]
        if low == 0:
            columns.insert(0, [head.encode() for head in heads[first:stop]])
        if high == len(row_bytes):
            columns.append([tail.encode()] * (stop - first))
        parts = list(chain.from_iterable(zip(*columns, strict=True)))
        if (stop - first) * sum(row_bytes[low:high]) < _LONG_ROW * len(parts):
            return b"".join(parts)
        # Unlike bytes.join, this copies without holding the GIL.
        return np.concatenate([np.frombuffer(part, np.uint8) for part in parts]).data

    groups, size = [0], 0
    for index, added in enumerate(row_bytes):
        if size and size + added > PIECE_BYTES:
            groups.append(index)
            size = 0
        size += added
    batch = 1 if len(groups) > 1 else max(PIECE_BYTES // (size + 256), 1)
    for first in range(0, len(heads), batch):
        for low, high in zip(groups, [*groups[1:], len(row_bytes)], strict=True):
            yield partial(piece, first, min(first + batch, len(heads)), low, high)


def _gapped(contig: AlignedContig, heads: Sequence[str]) -> Iterator[Piece]:
    widths = [segment.width for segment in contig.segments]
    return row_pieces(widths, lambda n, *rows: contig.segments[n].gapped(*rows), heads)


def _file_stems(result: Result) -> list[tuple[AlignedContig, str]]:
    if len(result.contigs) == 1:
        return [(result.contigs[0], "true")]
    names = safe_names([contig.name for contig in result.contigs], keep_dots=True, for_paths=True)
    return [(contig, f"true.{name}") for contig, name in zip(result.contigs, names, strict=True)]
