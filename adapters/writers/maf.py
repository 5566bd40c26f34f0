"""MAF, in blocks of bounded width, with no row or column that is all gaps."""

from collections.abc import Callable, Iterator, Sequence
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

#: From a contig's name and the rows that a block holds, what follows the `a` on its first line.
Attributes = Callable[[str, tuple[int, ...]], str]


def write_maf(result: Result, destination: Destination) -> None:
    destination.write("true.maf", maf_pieces(result))


def maf_pieces(
    result: Result,
    rows: Sequence[int] | None = None,
    attributes: Attributes = lambda contig, rows: "score=0",
) -> Iterator[Piece]:
    """A whole MAF file of the given rows (indices into `result.rows`), in the order given."""
    chosen = np.arange(len(result.rows)) if rows is None else np.array(rows, np.int64)
    nodes = np.array(result.rows)[chosen]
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
        layout = _Layout(chosen, nodes, width, lines, partial(attributes, contig.name))
        for segment in contig.segments:
            blocks = _SegmentBlocks(segment, layout)
            for start in range(0, segment.width, step):
                yield partial(blocks.render, start, min(start + step, segment.width))


class _Layout(NamedTuple):
    rows: Ints
    nodes: Ints
    width: int
    lines: list[bytes]
    attributes: Callable[[tuple[int, ...]], str]


class _Runs(NamedTuple):
    letters: Bytes
    first_ids: Ints32
    starts: Ints  # of each run among the letters, and then their end
    row_offsets: Ints
    column_of_id: Ints32


class _SegmentBlocks:
    """Renders any range of a segment's columns. The first thread to need the segment loads it."""

    def __init__(self, segment: SpooledSegment, layout: _Layout) -> None:
        self._segment, self._layout = segment, layout
        self._lock = Lock()
        self._runs: _Runs | None = None

    def render(self, start: int, stop: int) -> bytes:
        with self._lock:
            runs = self._runs = self._runs or _load_runs(self._segment)
        rows, nodes, width, lines, attributes = self._layout
        edges = [*range(start, stop, width), stop]
        matrix, before = _window(runs, rows, np.array(edges))
        positions = (before + self._segment.node_starts[:][nodes]).tolist()
        is_subset, row_numbers = len(rows) < len(runs.row_offsets) - 1, rows.tolist()
        parts: list[bytes] = []
        for (left, right), (starts, stops) in zip(
            pairwise(edges), pairwise(positions), strict=True
        ):
            block: Any = matrix[:, left - start : right - start]
            if is_subset:
                block = block.compress((block != GAP).any(axis=0), axis=1)
            if held := [index for index in range(len(rows)) if stops[index] > starts[index]]:
                parts.append(f"a {attributes(tuple(row_numbers[i] for i in held))}\n".encode())
                parts += [lines[i] % (starts[i], stops[i] - starts[i], block[i]) for i in held]
                parts.append(b"\n")
        return b"".join(parts)


def _load_runs(spooled: SpooledSegment) -> _Runs:
    segment = spooled.load()
    ids = np.empty(segment.width, np.int32)
    from_runs(segment.column_runs, ids)
    column_of_id = np.empty(ids.max() + 1, np.int32)
    column_of_id[ids] = np.arange(segment.width, dtype=np.int32)
    first_ids, starts = segment.id_runs[:, 0].copy(), np.append(0, segment.id_runs[:, 1]).cumsum()
    return _Runs(segment.letters, first_ids, starts, segment.run_offsets, column_of_id)


@kernel
def _window(runs: _Runs, rows: Ints, edges: Ints) -> tuple[Bytes, Ints]:
    """The gapped rows from the first edge to the last, and their bases before each edge."""
    matrix = np.full((len(rows), edges[-1] - edges[0]), GAP, np.uint8)
    before = np.empty((len(edges), len(rows)), np.int64)
    starts, first_column = runs.starts, edges[0]
    for index, row in enumerate(rows):
        row_start, gapped = starts[runs.row_offsets[row]], matrix[index]
        for edge in range(len(edges)):
            before[edge, index] = _first_letter_from(runs, row, edges[edge]) - row_start
        letter, stop = row_start + before[0, index], row_start + before[-1, index]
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
