"""The alignment of several genomes, as blocks of columns in which each line lies in one piece."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from threading import Lock
from typing import NamedTuple

import numpy as np

from .accelerate import inlined, kernel, zeroed
from .alignment import AlignedSegment, Layout, spread
from .arrays import Bytes, Ints, Records, count_below, with_room
from .bases import GAP
from .genomes import PLUS, Genome, Pieces
from .spool import Column
from .store import Replicate

_LONGEST_ROW = 2**40

#: One row's bases in one block; with paralogs, those of one layer.
LINE = np.dtype(
    [
        ("row", np.int64),  # among the chosen nodes
        ("chromosome", np.int64),  # among those of all the chosen nodes in turn
        ("start", np.int64),  # along its strand
        ("size", np.int64),  # may be 0
        ("strand", np.int64),
        ("layer", np.int64),
        ("text", np.int64),  # where its letters and gaps start
    ]
)
# Consecutive letters of a row that lie in one piece and one layer, and so could be one line.
_STRETCH = np.dtype(
    [
        (name, np.int64)
        for name in ("row", "piece", "layer", "start", "run", "letter", "stop", "left", "right")
    ]
)
_PIECE = np.dtype([(name, np.int64) for name in ("shift", "chromosome", "strand")])


class ColumnBlocks(NamedTuple):
    """Some blocks of one segment."""

    widths: Ints
    first_lines: Ints  # of each block, and then their end
    lines: Records
    text: Bytes


class Batch(NamedTuple):
    segment: AlignedSegment
    cut: Callable[[], ColumnBlocks]  # on any thread


class _Rows(NamedTuple):
    """The chosen nodes, and their pieces of one contig by row and start."""

    nodes: Ints
    rows: Sequence[int] | None
    paralogs: bool
    keys: Ints  # row * _LONGEST_ROW + start
    pieces: Records  # `shift` leads from a key to a position on the piece's strand


def column_blocks(
    replicate: Replicate, nodes: Sequence[int] | None, paralogs: bool, width: int, batch_width: int
) -> Iterator[Batch]:
    """Of these aligned nodes, or of all, in blocks of at most `width` columns.

    paralogs: a copy shares its donor's columns. If not, it is new DNA.
    """
    rows, chosen = nodes and [replicate.row_of[n] for n in nodes], np.array(nodes or replicate.rows)
    genomes = [replicate.genome(node) for node in chosen.tolist()]
    row = np.repeat(np.arange(len(genomes)), [len(each.pieces.start) for each in genomes])
    chromosome, contig, start, stop, strand = np.hstack([each.pieces for each in genomes])
    # All as one genome, since there may be thousands.
    chromosome += np.cumsum([0, *(len(each.names) for each in genomes)])[row]
    names = [name for each in genomes for name in each.names]
    whole = Genome(names, Pieces(chromosome, contig, start, stop, strand))
    offsets, keys = whole.offsets, row * _LONGEST_ROW + start
    along = np.where(strand == PLUS, offsets, whole.lengths[chromosome] - offsets - stop + start)
    pieces, order = np.empty(len(keys), _PIECE), np.lexsort((keys, contig))
    pieces["shift"], pieces["chromosome"], pieces["strand"] = along - keys, chromosome, strand
    keys, pieces = keys[order], pieces[order]
    bounds = np.searchsorted(contig[order], np.arange(len(replicate.contigs) + 1)).tolist()
    for aligned, span in zip(replicate.contigs, pairwise(bounds), strict=True):
        own = _Rows(chosen, rows, paralogs, keys[slice(*span)], pieces[slice(*span)])
        for segment, node_starts in zip(aligned.segments, aligned.node_starts, strict=True):
            cutter = _Cutter(segment, node_starts, own)
            for first in range(0, segment.width, batch_width):
                yield Batch(segment, partial(cutter.cut, first, first + batch_width, width))


class _Cutter:
    """Cuts any range of a segment's columns. The first thread to need the segment loads it."""

    def __init__(self, segment: AlignedSegment, node_starts: Column, rows: _Rows) -> None:
        self._segment, self._node_starts, self._rows = segment, node_starts, rows
        self._lock = Lock()
        self._loaded: tuple[Layout, Records, Ints] | None = None

    def cut(self, start: int, stop: int, width: int) -> ColumnBlocks:
        with self._lock:
            layout, stretches, breaks = self._loaded = self._loaded or self._load()
        stop = max(min(stop, layout.width), start)  # some of the rows need fewer columns than all
        edges = np.append(np.arange(start, stop, width), stop)
        if len(breaks):
            edges = np.union1d(edges, breaks[(start < breaks) & (breaks < stop)])
        return _cut(layout, stretches, self._rows.pieces, edges)

    def _load(self) -> tuple[Layout, Records, Ints]:
        """The rows, their stretches, and the columns at which one gives way to another."""
        nodes, rows, paralogs, keys, _ = self._rows
        layout = self._segment.layout(rows, paralogs)
        row_keys = np.arange(len(nodes)) * _LONGEST_ROW + self._node_starts[:][nodes]
        return layout, *_stretches(layout, row_keys, keys)


@kernel
def _stretches(layout: Layout, row_keys: Ints, keys: Ints) -> tuple[Records, Ints]:
    starts, columns = layout.run_starts, layout.column_of_id
    found, count = np.empty(len(row_keys) + 64, _STRETCH), 0
    for row in range(len(row_keys)):
        run, stop_run = layout.row_runs[row], layout.row_runs[row + 1]
        letter, shift = starts[run], row_keys[row] - starts[run]
        while letter < starts[stop_run]:
            if count == len(found):
                found = with_room(found, count + 1)
            new, count = found[count], count + 1
            piece = count_below(keys, letter + shift + 1) - 1
            new.row, new.piece, new.start = row, piece, letter + shift
            new.run, new.letter, new.stop = run, letter, starts[stop_run]
            if piece + 1 < len(keys):
                new.stop = min(new.stop, keys[piece + 1] - shift)
            new.layer, new.stop = _one_layer(layout, run, letter, new.stop)
            new.left = columns[layout.first_ids[run] + letter - starts[run]]
            run += count_below(starts[run:stop_run], new.stop) - 1
            new.right = columns[layout.first_ids[run] + new.stop - 1 - starts[run]] + 1
            letter, run = new.stop, run + (new.stop == starts[run + 1])
    breaks, broken = np.empty(2 * count, np.int64), 0
    for index in range(1, count):
        if found[index].row == found[index - 1].row:
            breaks[broken], breaks[broken + 1] = found[index - 1].right, found[index].left
            broken += 2
    return found[:count], breaks[:broken]


@inlined
def _one_layer(layout: Layout, run: int, letter: int, stop: int) -> tuple[int, int]:
    """A letter's layer, and how far that goes on."""
    starts, layers = layout.run_starts, layout.layers
    at = layout.first_ids[run] + letter - starts[run] - layout.first_layered
    layer = layers[at] if at >= 0 else 0
    while len(layers) and letter < stop:
        shift, end = layout.first_ids[run] - starts[run] - layout.first_layered, starts[run + 1]
        if layer and letter + shift < 0:
            return layer, letter
        for other in range(max(letter, -shift), min(end, stop)):
            if layers[np.uint64(other + shift)] != layer:
                return layer, other
        letter, run = end, run + 1
    return layer, stop


@kernel
def _cut(layout: Layout, stretches: Records, pieces: Records, edges: Ints) -> ColumnBlocks:
    count = len(edges) - 1
    widths, first_lines = np.empty(count, np.int64), zeroed(np.empty(count + 1, np.int64))
    for stretch in stretches:
        for block in range(*_blocks_of(stretch.left, stretch.right, edges)):
            first_lines[block + 1] += 1
    next_lines, next_texts, size = np.empty(count, np.int64), np.empty(count, np.int64), 0
    for block in range(count):
        widths[block] = edges[block + 1] - edges[block]
        next_lines[block], next_texts[block] = first_lines[block], size
        size += first_lines[block + 1] * widths[block]
        first_lines[block + 1] += first_lines[block]
    lines, text = np.empty(first_lines[-1], LINE), np.empty(size, np.uint8)
    for at in range(size):
        text[at] = GAP
    for index, stretch in enumerate(stretches):
        first, stop = _blocks_of(stretch.left, stretch.right, edges)
        if first >= stop:
            continue
        run, letter = _first_letter_from(layout, stretches, index, edges[first])
        piece = pieces[stretch.piece]
        for block in range(first, stop):
            line = lines[next_lines[block]]
            line.row, line.layer, line.text = stretch.row, stretch.layer, next_texts[block]
            line.chromosome, line.strand = piece.chromosome, piece.strand
            line.start = stretch.start + piece.shift + letter - stretch.letter
            gapped = text[line.text : line.text + widths[block]]
            run, reached = spread(layout, run, letter, stretch.stop, edges[block], gapped)
            line.size, letter = reached - letter, reached
            next_lines[block] += 1
            next_texts[block] += widths[block]
    return ColumnBlocks(widths, first_lines, lines, text)


@inlined
def _blocks_of(left: int, right: int, edges: Ints) -> tuple[int, int]:
    first = count_below(edges, left + 1) - 1
    return max(first, 0), min(count_below(edges, right), len(edges) - 1)


@inlined
def _first_letter_from(
    layout: Layout, stretches: Records, index: int, column: int
) -> tuple[int, int]:
    """A stretch's first letter that lies in this column or a later one, after its run."""
    stretch, starts, columns = stretches[index], layout.run_starts, layout.column_of_id
    low, high = stretch.run + 1, layout.row_runs[stretch.row + 1]
    while low < high:
        middle = (low + high) // 2
        if starts[middle] < stretch.stop and columns[layout.first_ids[middle]] <= column:
            low = middle + 1
        else:
            high = middle
    letter, stop = max(starts[low - 1], stretch.letter), min(starts[low], stretch.stop)
    first_id = layout.first_ids[low - 1] + letter - starts[low - 1]
    letter += count_below(columns[first_id : first_id + stop - letter], column)
    return low - (letter < starts[low]), letter
