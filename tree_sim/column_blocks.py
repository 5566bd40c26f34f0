"""The alignment of several genomes, as blocks of columns in which each row lies in one piece."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from threading import Lock
from typing import NamedTuple

import numpy as np

from .alignment import AlignedSegment, Layout
from .arrays import Bytes, Ints
from .genomes import PLUS, Genome, Pieces
from .intervals import Intervals, members
from .spool import Column
from .store import AlignedContig, Replicate

_LONGEST_ROW = 2**40


class Place(NamedTuple):
    """Where a piece lies. Its line is its node's place among the chosen ones."""

    line: int
    chromosome: str
    chromosome_length: int
    strand: int


class ColumnBlock(NamedTuple):
    """Each list has an item for every line, also for those that have no base here."""

    columns: Bytes
    places: list[int]  # an index into the contig's
    starts: list[int]  # along that strand of the chromosome
    sizes: list[int]


class ContigBlocks(NamedTuple):
    """Each batch cuts some of the contig's blocks, on any thread."""

    name: str
    places: list[Place]
    batches: Iterator[Callable[[], list[ColumnBlock]]]


class _Lines(NamedTuple):
    """The chosen nodes, and their pieces of one contig by line and start."""

    nodes: Ints
    rows: Sequence[int] | None
    keys: Ints  # line * _LONGEST_ROW + start
    shifts: Ints  # from a position in the row to one on the piece's strand of its chromosome


def column_blocks(
    replicate: Replicate, nodes: Sequence[int] | None, width: int, batch_width: int
) -> Iterator[ContigBlocks]:
    """Of these aligned nodes, or of all, in blocks of at most `width` columns."""
    rows, chosen = nodes and [replicate.row_of[n] for n in nodes], np.array(nodes or replicate.rows)
    genomes = [replicate.genome(node) for node in chosen.tolist()]
    line = np.repeat(np.arange(len(genomes)), [len(each.pieces.start) for each in genomes])
    chromosome, contig, start, stop, strand = np.hstack([each.pieces for each in genomes])
    # All as one genome, since there may be thousands.
    chromosome += np.cumsum([0, *(len(each.names) for each in genomes)])[line]
    names = [name for each in genomes for name in each.names]
    whole = Genome(names, Pieces(chromosome, contig, start, stop, strand))
    length, offsets = whole.lengths[chromosome], whole.offsets
    shift = np.where(strand == PLUS, offsets - start, length - offsets - stop)
    table = np.array([contig, line * _LONGEST_ROW + start, shift, chromosome, length, strand])
    table = table[:, np.lexsort(table[1::-1])].copy()
    contig_of, keys, shifts = table[:3]
    bounds = np.searchsorted(contig_of, np.arange(len(replicate.contigs) + 1)).tolist()
    for aligned, (first, after) in zip(replicate.contigs, pairwise(bounds), strict=True):
        places = [
            Place(key // _LONGEST_ROW, names[index], size, sign)
            for _, key, _, index, size, sign in table[:, first:after].T.tolist()
        ]
        lines = _Lines(chosen, rows, keys[first:after], shifts[first:after])
        yield ContigBlocks(aligned.name, places, _batches(aligned, lines, width, batch_width))


def _batches(
    contig: AlignedContig, lines: _Lines, width: int, batch_width: int
) -> Iterator[Callable[[], list[ColumnBlock]]]:
    for segment, node_starts in zip(contig.segments, contig.node_starts, strict=True):
        cutter = _Cutter(segment, node_starts, lines)
        for start in range(0, segment.width, batch_width):
            yield partial(cutter.cut, start, start + batch_width, width)


class _Cutter:
    """Cuts any range of a segment's columns. The first thread to need the segment loads it."""

    def __init__(self, segment: AlignedSegment, node_starts: Column, lines: _Lines) -> None:
        self._segment, self._node_starts, self._lines = segment, node_starts, lines
        self._lock = Lock()
        self._loaded: tuple[Layout, Ints, list[int]] | None = None

    def cut(self, start: int, stop: int, width: int) -> list[ColumnBlock]:
        with self._lock:
            layout, row_starts, breaks = self._loaded = self._loaded or self._load()
        stop = min(stop, layout.width)  # some of the rows need fewer columns than all
        if start >= stop:
            return []
        edges = sorted({*range(start, stop, width), stop, *(b for b in breaks if start < b < stop)})
        matrix, before = layout.window(np.array(edges))
        positions = before[:-1] + row_starts
        places = self._lines.keys.searchsorted(positions, side="right") - 1
        starts = positions % _LONGEST_ROW + self._lines.shifts[places]
        columns = (matrix[:, left - start : right - start] for left, right in pairwise(edges))
        sizes = before[1:] - before[:-1]
        return list(map(ColumnBlock, columns, places.tolist(), starts.tolist(), sizes.tolist()))

    def _load(self) -> tuple[Layout, Ints, list[int]]:
        """The rows, the key of each one's first base, and the columns at which a piece begins."""
        nodes, rows, keys, _ = self._lines
        layout = self._segment.layout(rows)
        row_starts = np.arange(len(nodes)) * _LONGEST_ROW + self._node_starts[:][nodes]
        if len(keys) == len(nodes):  # each row is one piece
            return layout, row_starts, []
        row_stops = row_starts + self._segment.node_lengths[:][nodes]
        inside = Intervals(keys.searchsorted(row_starts), keys.searchsorted(row_stops))
        lines, pieces = members(inside)
        return layout, row_starts, layout.columns(lines, keys[pieces] - row_starts[lines]).tolist()
