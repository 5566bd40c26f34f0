"""Turn blocks into cells, one row a genome, and join the blocks that abut.

Where a MAF cuts its blocks is its writer's habit. Left apart, they would lose the sites near
each cut, and every indel that touches one: mostly the long ones.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from evolstm_plugin.alphabet import INDEL_CAP
from evolstm_plugin.data.pairs import ABSENT, CELL_OF_LETTER, MISSING
from tree_sim.arrays import Bytes, Flags, Ints

from .blocks import Block, Origin, Reading, positions
from .lost_indels import NO_SKIP, LostIndels

_BATCH_COLUMNS = 2**18


class Spans(NamedTuple):
    """Where rows lie. Each field has an item for each genome, after one for each piece, if many."""

    strands: Ints  # equal for one strand of one sequence
    starts: Ints
    stops: Ints  # equal to the start, for a genome with no row
    left: Ints  # the column of the first base
    right: Ints  # the column after the last


class Piece(NamedTuple):
    """A block, less the columns that none of the genomes has a base in."""

    cells: Bytes
    spans: Ints  # the fields of Spans
    positions: Ints  # of each column, in the reference; none if the block has a flaw
    reference_bases: int
    origin: Origin | None
    flaw: str | None
    columns_read: int


class Run(NamedTuple):
    """Pieces that abut, and their cells side by side."""

    pieces: Sequence[Piece]
    cells: Bytes


def make_piece(block: Block, unwanted: Flags, reading: Reading) -> Piece:
    cells = np.full((len(reading.genomes), block.width), ABSENT, np.uint8)
    places = [(0, 0, 0)] * len(cells)
    for index, genome in enumerate(reading.genomes):
        if row := block.rows.get(genome):
            cells[index] = CELL_OF_LETTER[np.frombuffer(row.text, np.uint8)]
            places[index] = hash((row.source, row.strand)), row.start, row.start + row.size
    kept = np.flatnonzero((cells != ABSENT).any(axis=0))
    cells = cells.take(kept, axis=1)
    # Gaps at an edge say nothing about where an indel starts, until a neighbour does.
    is_gap = cells == ABSENT
    before = np.logical_and.accumulate(is_gap, axis=1)
    after = np.logical_and.accumulate(is_gap[:, ::-1], axis=1)[:, ::-1]
    cells[before | after | unwanted[kept]] = MISSING
    spans = np.vstack([np.transpose(places), before.sum(axis=1), len(kept) - after.sum(axis=1)])
    reference = block.rows[str(reading.reference)] if block.origin else None
    where, bases = (positions(reference)[kept], reference.size) if reference else (kept[:0], 0)
    return Piece(cells, spans, where, bases, block.origin, block.flaw, block.width)


def joined(pieces: Iterable[Piece], reading: Reading, lost: LostIndels) -> Iterator[Run]:
    batch: list[Piece] = []
    columns = 0
    for piece in pieces:
        batch.append(piece)
        columns += piece.columns_read
        if columns >= _BATCH_COLUMNS:
            yield from _Batch(batch).runs(reading, lost)
            batch, columns = [], 0
    if batch:
        yield from _Batch(batch).runs(reading, lost)


class _Links(NamedTuple):
    """Rows that go on, in piece `after`, from the very base at which they stopped in `before`."""

    genomes: Ints
    before: Ints
    after: Ints


class _Batch:
    """Consecutive pieces. Cut k lies just before piece k; the last one, after them all."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        self._pieces = pieces
        self._spans = Spans(*np.stack([piece.spans for piece in pieces], axis=1))
        self._has_row = self._spans.stops > self._spans.starts
        self._is_sound = np.array([piece.flaw is None for piece in pieces])
        self._offsets = np.cumsum([0, *(piece.cells.shape[1] for piece in pieces)])
        end = np.full((len(pieces[0].cells), 1), MISSING, np.uint8)
        self._cells = np.hstack([*(piece.cells for piece in pieces), end])

    def runs(self, reading: Reading, lost: LostIndels) -> Iterator[Run]:
        lost.add(self._skips())
        links = self._links()
        is_broken = self._broken_cuts(links, reading.fewest_rows)
        run_of = np.cumsum(is_broken)
        self._bridge(
            _Links(*np.array(links)[:, run_of[links.before] == run_of[links.after]]), is_broken
        )
        for first, stop in pairwise(np.flatnonzero(is_broken).tolist()):
            if self._is_sound[first]:
                pieces = self._pieces[first:stop]
                for piece in pieces:
                    if piece.flaw and piece.cells.size:
                        reading.columns[piece.flaw] -= piece.columns_read
                yield Run(pieces, self._cells[:, self._offsets[first] : self._offsets[stop]])

    def _skips(self) -> Ints:
        """How many bases each row leaves out at each cut that lies among sites in use."""
        spans, cuts = self._spans, self._offsets[1:-1]
        skips = spans.starts[1:] - spans.stops[:-1]
        goes_on = self._has_row[1:] & self._has_row[:-1] & (spans.strands[1:] == spans.strands[:-1])
        skips[~goes_on | (skips < 0) | (skips > INDEL_CAP)] = NO_SKIP
        is_used = (self._cells[:, [cuts - 1, cuts]] != MISSING).any(axis=0).all(axis=0)
        return np.asarray(skips[is_used & self._is_sound[1:] & self._is_sound[:-1]])

    def _links(self) -> _Links:
        """A row may be absent from the pieces in between, for as long as an indel can be."""
        spans = self._spans
        owners, pieces = np.nonzero(self._has_row.T)
        genomes, before, after = owners[1:], pieces[:-1], pieces[1:]
        abut = (
            (genomes == owners[:-1])
            & (spans.strands[before, genomes] == spans.strands[after, genomes])
            & (spans.stops[before, genomes] == spans.starts[after, genomes])
            & (self._offsets[after] - self._offsets[before + 1] <= INDEL_CAP)
        )
        return _Links(genomes[abut], before[abut], after[abut])

    def _crossings(self, links: _Links) -> Flags:
        """Which rows go on across each cut."""
        steps = np.zeros((len(self._offsets), len(self._cells)), np.int64)
        steps[links.before + 1, links.genomes] += 1
        steps[links.after + 1, links.genomes] -= 1
        return steps.cumsum(axis=0) > 0

    def _broken_cuts(self, links: _Links, fewest_rows: int) -> Flags:
        """Those that too few rows cross, and those that would end a run on a flawed piece."""
        is_crossed = self._crossings(links).sum(axis=1) >= fewest_rows
        is_broken = np.ones(len(is_crossed), np.bool_)
        for before, after in pairwise(np.flatnonzero(self._is_sound)):
            is_broken[before + 1 : after + 1] = not is_crossed[before + 1 : after + 1].all()
        return is_broken

    def _bridge(self, links: _Links, is_broken: Flags) -> None:
        """Between linked bases lies a true gap. A row that does not cross a cut is broken there."""
        starts = self._offsets[links.before] + self._spans.right[links.before, links.genomes]
        stops = self._offsets[links.after] + self._spans.left[links.after, links.genomes]
        for link in np.flatnonzero(starts < stops):
            self._cells[links.genomes[link], starts[link] : stops[link]] = ABSENT
        cuts, genomes = np.nonzero(~self._crossings(links) & ~is_broken[:, np.newaxis])
        self._cells[genomes, self._offsets[cuts]] = MISSING
