"""MAF, in blocks of bounded width, with no row or column that is all gaps."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from tree_sim.arrays import Bytes
from tree_sim.bases import GAP
from tree_sim.column_blocks import ColumnBlock, column_blocks
from tree_sim.genomes import PLUS

from ..results import Result
from .destination import PIECE_BYTES, Destination, Piece

BLOCK_WIDTH = 2000
_MOST_BLOCK_CELLS = 2**24

#: From a contig's name, the lines that have a base in some columns, and those columns: the
#: paragraphs to write. Each is what follows its `a`, and its lines, which count along the nodes.
Paragraphs = Callable[[str, list[int], Bytes], Iterable[tuple[str, Sequence[int]]]]


def write_maf(result: Result, destination: Destination) -> None:
    destination.write("true.maf", maf_pieces(result))


def maf_pieces(
    result: Result,
    nodes: Sequence[int] | None = None,
    paragraphs: Paragraphs = lambda contig, held, columns: [("score=0", held)],
) -> Iterator[Piece]:
    """A whole MAF file of the given nodes, in the order given."""
    names = [result.tree.names[node] for node in nodes or result.rows]
    width = min(BLOCK_WIDTH, _MOST_BLOCK_CELLS // len(names) + 1)
    batch_width = width * max(PIECE_BYTES // (width * len(names)), 1)

    def render(contig: str, templates: list[bytes], cut: Callable[[], list[ColumnBlock]]) -> bytes:
        parts: list[bytes] = []
        for columns, places, starts, sizes in cut():
            held = [line for line, size in enumerate(sizes) if size]
            for attributes, lines in paragraphs(contig, held, columns):
                rows: Any = columns
                if len(lines) < len(held):
                    rows = rows.compress((rows[list(lines)] != GAP).any(axis=0), axis=1)
                parts.append(f"a {attributes}\n".encode())
                parts += [templates[places[n]] % (starts[n], sizes[n], rows[n]) for n in lines]
                parts.append(b"\n")
        return b"".join(parts)

    yield b"##maf version=1\n\n"
    for contig, places, batches in column_blocks(result, nodes, width, batch_width):
        # With a % of its own doubled, each line is a template for the start, size and text.
        templates = [
            f"s {names[line]}.{chromosome}".replace("%", "%%").encode()
            + b" %%d %%d %b %d %%b\n" % (b"+" if strand == PLUS else b"-", length)
            for line, chromosome, length, strand in places
        ]
        yield from (partial(render, contig, templates, cut) for cut in batches)
