"""events.tsv: every mutation, by contig, then node in pre-order, then in order of replay."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np

from tree_sim.accelerate import copy_items, inlined, kernel
from tree_sim.arrays import Bytes, Ints, Ints32
from tree_sim.events import DELETION, INSERTION, KIND_NAMES

from ..results import AlignedContig, Result, SpooledSegment
from .destination import Destination, Piece
from .names import tsv_cell
from .rows import row_pieces
from .text import MOST_DIGITS, NEWLINE, TAB, put_number, put_slice

_HEADER = b"node\tcontig\tkind\tposition\tref\talt\n"
_USUAL_LINE = 48

Texts = tuple[Bytes, Ints]  # end to end, and where each starts


def write_events(result: Result, destination: Destination) -> None:
    nodes = _texts([f"{tsv_cell(name)}\t" for name in result.tree.names])

    def pieces(contig: AlignedContig) -> Iterator[Piece]:
        kinds = _texts([f"{tsv_cell(contig.name)}\t{kind}\t" for kind in KIND_NAMES])
        sizes = [segment.most_events * _USUAL_LINE for segment in contig.segments]
        render = partial(_render, nodes, kinds)
        return row_pieces(contig.segments, sizes, render, [""] * len(result.tree), tail="")

    destination.write("events.tsv", chain([_HEADER], *map(pieces, result.contigs)))


def _texts(texts: list[str]) -> Texts:
    encoded = [text.encode() for text in texts]
    return np.frombuffer(b"".join(encoded), np.uint8), np.cumsum([0, *map(len, encoded)])


def _render(
    nodes: Texts, kinds: Texts, segment: SpooledSegment, first: int, stop: int
) -> list[Bytes]:
    events, letters = segment.events(first, stop)
    text, ends = _format(events, letters, first, segment.node_starts[first:stop], nodes, kinds)
    return np.split(text, ends[:-1])


@kernel
def _format(
    events: Ints32, letters: Bytes, first_node: int, node_starts: Ints, nodes: Texts, kinds: Texts
) -> tuple[Bytes, Ints]:
    """The lines, and where each node's lines end."""
    room = len(letters) + len(events) * (len(kinds[0]) + MOST_DIGITS + 3)
    for node in events[:, 0]:
        room += nodes[1][node + 1] - nodes[1][node]
    text, ends = np.empty(room, np.uint8), np.empty(len(node_starts), np.int64)
    at = letter = event = 0
    for index in range(len(node_starts)):
        while event < len(events) and events[event, 0] == first_node + index:
            kind, length = events[event, 1], events[event, 3]
            at = _put_text(text, at, nodes, first_node + index)
            at = _put_text(text, at, kinds, kind)
            at = put_number(text, at, node_starts[index] + events[event, 2])
            for count in (length * (kind != INSERTION), length * (kind != DELETION)):
                text[at] = TAB
                copy_items(text, at + 1, letters, letter, count)
                at += count + 1
                letter += count
            text[at] = NEWLINE
            at += 1
            event += 1
        ends[index] = at
    return text[:at], ends


@inlined
def _put_text(text: Bytes, at: int, texts: Texts, index: int) -> int:
    return put_slice(text, at, texts[0], texts[1][index], texts[1][index + 1])
