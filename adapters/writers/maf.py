"""MAF, in blocks of bounded width, with no row or column that is all gaps."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tree_sim.accelerate import inlined, kernel, zeroed
from tree_sim.alignment import AlignedSegment
from tree_sim.arrays import Bytes, Ints, Records
from tree_sim.bases import GAP
from tree_sim.column_blocks import Batch, ColumnBlocks, column_blocks
from tree_sim.genomes import PLUS

from ..results import Result
from .destination import PIECE_BYTES, Content, Destination, Piece
from .genome import source_names
from .text import MOST_DIGITS, NEWLINE, Texts, as_texts, put_number, put_slice, put_text

BLOCK_WIDTH = 2000
_MOST_BLOCK_CELLS = 2**24
_SPACE, _PLUS, _MINUS = b" +-"
_PLAIN_HEAD = as_texts(["a score=0\n"])


class Paragraphs(NamedTuple):
    """What to write of some blocks. Each paragraph has lines of one block."""

    heads: Texts  # all that goes before its lines; one text for each, or one for all
    blocks: Ints
    first_lines: Ints  # of each among `lines`, and then their end
    lines: Ints


def _whole_blocks(_: AlignedSegment, blocks: ColumnBlocks) -> Paragraphs:
    each, lines = np.arange(len(blocks.widths)), np.arange(len(blocks.lines))
    return Paragraphs(_PLAIN_HEAD, each, blocks.first_lines, lines)


def write_maf(result: Result, destination: Destination) -> None:
    destination.write("true.maf", maf_pieces(result))


def write_single_copy_maf(result: Result, destination: Destination) -> None:
    destination.write("true.single-copy.maf", maf_pieces(result, paralogs=False))


def maf_pieces(
    result: Result,
    nodes: Sequence[int] | None = None,
    paragraphs: Callable[[AlignedSegment, ColumnBlocks], Paragraphs] = _whole_blocks,
    paralogs: bool = True,
) -> Iterator[Piece]:
    """A whole MAF file of the given nodes, in the order given."""
    chosen = nodes or result.rows
    width = min(BLOCK_WIDTH, _MOST_BLOCK_CELLS // len(chosen) + 1)
    batch_width = width * max(PIECE_BYTES // (width * len(chosen)), 1)
    sources = as_texts(f"s {name} " for node in chosen for name in source_names(result, node))
    lengths = np.concatenate([result.genome(node).lengths for node in chosen])

    def render(batch: Batch) -> Content:
        blocks = batch.cut()
        return _format(blocks, paragraphs(batch.segment, blocks), sources, lengths).data

    yield b"##maf version=1\n\n"
    for batch in column_blocks(result, nodes, paralogs, width, batch_width):
        yield partial(render, batch)


@kernel
def _format(blocks: ColumnBlocks, paragraphs: Paragraphs, sources: Texts, lengths: Ints) -> Bytes:
    (heads, owners, firsts, chosen), room = paragraphs, len(paragraphs.heads[0])
    has_one_head = len(heads[1]) == 2
    for index, block in enumerate(owners):
        room += 1 + len(heads[0]) * has_one_head
        for line in chosen[firsts[index] : firsts[index + 1]]:
            source = blocks.lines[line].chromosome
            room += sources[1][source + 1] - sources[1][source] + 3 * MOST_DIGITS + 6
            room += blocks.widths[block]
    text, at = np.empty(room, np.uint8), 0
    for index, block in enumerate(owners):
        own, width = chosen[firsts[index] : firsts[index + 1]], blocks.widths[block]
        is_whole = len(own) == blocks.first_lines[block + 1] - blocks.first_lines[block]
        held = zeroed(np.empty(0 if is_whole else width, np.uint8))
        for line in own:
            row = blocks.text[blocks.lines[line].text :]
            for column in range(len(held)):
                held[column] |= row[column] != GAP
        at = put_text(text, at, heads, 0 if has_one_head else index)
        for line in own:
            if not blocks.lines[line].size:
                continue
            at = _put_place(text, at, blocks.lines, line, sources, lengths)
            start = blocks.lines[line].text
            at = put_slice(text, at, blocks.text, start, start + width * is_whole)
            for column in range(len(held)):
                text[at], at = blocks.text[start + column], at + held[column]
            text[at], at = NEWLINE, at + 1
        text[at], at = NEWLINE, at + 1
    return text[:at]


@inlined
def _put_place(
    text: Bytes, at: int, lines: Records, index: int, sources: Texts, lengths: Ints
) -> int:
    line = lines[index]
    at = put_text(text, at, sources, line.chromosome)
    for number in (line.start, line.size):
        at = put_number(text, at, number) + 1
        text[at - 1] = _SPACE
    text[at], text[at + 1] = _PLUS if line.strand == PLUS else _MINUS, _SPACE
    at = put_number(text, at + 2, lengths[line.chromosome])
    text[at] = _SPACE
    return at + 1
