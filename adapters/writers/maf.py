"""MAF, in blocks of bounded width, with no row or column that is all gaps."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from tree_sim.accelerate import inlined, kernel
from tree_sim.arrays import Bytes, Ints, Ints32
from tree_sim.bases import GAP
from tree_sim.engine.runs import from_runs

from ..results import Result, SpooledSegment
from .destination import PIECE_BYTES, Destination, Piece

BLOCK_WIDTH = 2000
_MOST_BLOCK_CELLS = 2**24

#: From a contig's name, the lines that have a base in some columns, and those columns: the blocks
#: to write. Each is what follows its `a`, and its lines. A line is an index into the chosen rows.
Blocks = Callable[[str, list[int], Bytes], Iterable[tuple[str, Sequence[int]]]]


def write_maf(result: Result, destination: Destination) -> None:
    destination.write("true.maf", maf_pieces(result))


def maf_pieces(
    result: Result,
    rows: Sequence[int] | None = None,
    blocks: Blocks = lambda contig, held, columns: [("score=0", held)],
) -> Iterator[Piece]:
    """A whole MAF file of the given rows (indices into `result.rows`), in the order given."""
    chosen = range(len(result.rows)) if rows is None else rows
    nodes = np.array([result.rows[row] for row in chosen])
    width = min(BLOCK_WIDTH, _MOST_BLOCK_CELLS // len(chosen) + 1)
    step = width * max(PIECE_BYTES // (width * len(chosen)), 1)
    yield b"##maf version=1\n\n"
    for contig in result.contigs:
        # With a % of its own doubled, each line is a template for the start, size and text.
        lines = [
            f"s {result.tree.names[node]}.{contig.name}".replace("%", "%%").encode()
            + b" %%d %%d + %d %%b\n" % length
            for node, length in zip(nodes, contig.node_lengths[nodes], strict=True)
        ]
        layout = _Layout(rows, nodes, width, lines, partial(blocks, contig.name))
        for segment in contig.segments:
            renderer = _SegmentBlocks(segment, layout)
            for start in range(0, segment.width, step):
                yield partial(renderer.render, start, start + step)


class _Layout(NamedTuple):
    rows: Sequence[int] | None
    nodes: Ints
    width: int
    lines: list[bytes]
    blocks: Callable[[list[int], Bytes], Iterable[tuple[str, Sequence[int]]]]


class _Runs(NamedTuple):
    letters: Bytes
    first_ids: Ints32
    starts: Ints  # of each run among the letters, and then their end
    row_offsets: Ints
    column_of_id: Ints32
    width: int


class _SegmentBlocks:
    """Renders any range of a segment's columns. The first thread to need the segment loads it."""

    def __init__(self, segment: SpooledSegment, layout: _Layout) -> None:
        self._segment, self._layout = segment, layout
        self._lock = Lock()
        self._runs: _Runs | None = None

    def render(self, start: int, stop: int) -> bytes:
        rows, nodes, width, lines, blocks = self._layout
        with self._lock:
            runs = self._runs = self._runs or _load_runs(self._segment, rows)
        stop = min(stop, runs.width)  # some of the rows need fewer columns than all
        if start >= stop:
            return b""
        edges = [*range(start, stop, width), stop]
        matrix, before = _window(runs, np.array(edges))
        positions = (before + self._segment.node_starts[:][nodes]).tolist()
        parts: list[bytes] = []
        for (left, right), (starts, stops) in zip(
            pairwise(edges), pairwise(positions), strict=True
        ):
            columns = matrix[:, left - start : right - start]
            held = [line for line in range(len(lines)) if stops[line] > starts[line]]
            for attributes, members in blocks(held, columns):
                block: Any = columns
                if len(members) < len(held):
                    block = block.compress((block[list(members)] != GAP).any(axis=0), axis=1)
                parts.append(f"a {attributes}\n".encode())
                parts += [lines[i] % (starts[i], stops[i] - starts[i], block[i]) for i in members]
                parts.append(b"\n")
        return b"".join(parts)


def _load_runs(spooled: SpooledSegment, rows: Sequence[int] | None) -> _Runs:
    segment = spooled.load() if rows is None else spooled.select(rows)
    ids = np.empty(segment.width, np.int32)
    from_runs(segment.column_runs, ids)
    column_of_id = np.empty(ids.max(initial=0) + 1, np.int32)
    column_of_id[ids] = np.arange(segment.width, dtype=np.int32)
    first_ids, starts = segment.id_runs[:, 0].copy(), np.append(0, segment.id_runs[:, 1]).cumsum()
    return _Runs(segment.letters, first_ids, starts, segment.run_offsets, column_of_id, len(ids))


@kernel
def _window(runs: _Runs, edges: Ints) -> tuple[Bytes, Ints]:
    """The gapped rows from the first edge to the last, and their bases before each edge."""
    matrix = np.full((len(runs.row_offsets) - 1, edges[-1] - edges[0]), GAP, np.uint8)
    before = np.empty((len(edges), len(matrix)), np.int64)
    starts, first_column = runs.starts, edges[0]
    for row in range(len(matrix)):
        row_start, gapped = starts[runs.row_offsets[row]], matrix[row]
        for edge in range(len(edges)):
            before[edge, row] = _first_letter_from(runs, row, edges[edge]) - row_start
        letter, stop = row_start + before[0, row], row_start + before[-1, row]
        run = np.searchsorted(starts, letter, side="right") - 1
        while letter < stop:
            letters = runs.letters[letter : min(starts[run + 1], stop)]
            columns = runs.column_of_id[runs.first_ids[run] + letter - starts[run] :]
            for offset in range(len(letters)):
                gapped[np.uint64(columns[offset] - first_column)] = letters[offset]
            letter += len(letters)
            run += 1
    return matrix, before


@inlined
def _first_letter_from(runs: _Runs, row: int, column: int) -> int:
    """The index of the row's first letter that lies in this column or a later one."""
    first = low = runs.row_offsets[row]
    high = runs.row_offsets[row + 1]
    while low < high:
        middle = (low + high) // 2
        if runs.column_of_id[runs.first_ids[middle]] < column:
            low = middle + 1
        else:
            high = middle
    if low == first:
        return int(runs.starts[first])
    first_id, start = runs.first_ids[low - 1], runs.starts[low - 1]
    columns = runs.column_of_id[first_id : first_id + runs.starts[low] - start]
    return int(start + np.searchsorted(columns, column))
