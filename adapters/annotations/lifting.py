"""Move the root's features to a node: each spans its first to its last surviving base."""

import re
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from tree_sim.accelerate import copy_items, kernel
from tree_sim.arrays import Bytes, Flags, Ints

from ..readers.annotation_formats import Record
from ..readers.gff import GffRecord
from ..results import Result
from .bed_parts import Spans
from .features import Features
from .probs import read_probs, with_probs

_POSITION_ATTRIBUTE = re.compile(
    r"(?:^|;)\s*(?:transl_except|anticodon|(?:start|end|rpt_unit)_range)[= ][^;]*"
)
_ESCAPE_OR_NUMBER = re.compile(r"%..|(\d+)")


class Lifted(NamedTuple):
    """The surviving records, whose own places are still the root's, and their new places."""

    records: Sequence[Record] = ()
    contigs: Sequence[int] = ()
    starts: Sequence[int] = ()
    stops: Sequence[int] = ()
    is_gff3: bool = False
    bed_columns: Sequence[str] = ()  # after the third, each led by its tab


class _Moves(NamedTuple):
    """Spans in the node. One with no base left is the point after the last survivor before it."""

    kept: Flags  # it has a base left, or was a point already
    starts: Ints
    stops: Ints
    lost_left: Ints
    lost_right: Ints
    first_block: Ints
    last_block: Ints


class Liftover:
    """From the root to one node. Inside, positions count along all contigs end to end.

    A contig with a feature over its origin is laid down twice, so that the feature is one span.
    """

    def __init__(self, result: Result, node: int, annotations: Sequence[Features]) -> None:
        lengths = np.column_stack([result.genome(each).lengths for each in (0, node)])
        laps = np.ones(len(lengths), np.int64)
        for features in annotations:
            laps[features.contigs[features.parts[1] > lengths[features.contigs, 0]]] = 2
        self._root_lengths, self._lengths = lengths.T
        ends = np.cumsum(lengths * laps[:, None], axis=0)
        self._offsets = ends - lengths * laps[:, None]
        blocks = result.blocks(0, node)
        again = blocks.take(np.flatnonzero(laps[blocks.chromosome] > 1))
        starts, new_starts = np.concatenate(
            [
                np.column_stack([each.start, each.other_start]) + shifts[each.chromosome]
                for each, shifts in ((blocks, self._offsets), (again, self._offsets + lengths))
            ]
            # An empty block past the end spares every search a check of its bounds.
            + [ends[-1:] + 1]
        ).T
        order = np.argsort(starts, kind="stable")
        self._starts, self._shifts = starts[order], (new_starts - starts)[order]
        self._stops = self._starts + np.r_[blocks.length, again.length, 0][order]

    def lift(self, features: Features) -> Lifted:
        """The features that are not lost, in their order."""
        moves = self._moves(features.contigs, features.parts[0], features.parts[1])
        return (self._lift_bed if features.bed_records else self._lift_gff)(features, moves)

    def _moves(self, contigs: Ints, starts: Ints, stops: Ints) -> _Moves:
        offsets, origins = self._offsets[contigs].T
        starts, stops = starts + offsets, stops + offsets
        first = np.searchsorted(self._stops, starts, side="right")
        last = np.searchsorted(self._starts, stops) - 1
        survives = (first <= last) & (starts < stops)
        left, right = np.maximum(starts, self._starts[first]), np.minimum(stops, self._stops[last])
        new_stops = np.maximum(right + self._shifts[last] - origins, 0) * (last >= 0)
        new_starts = np.where(survives, left + self._shifts[first] - origins, new_stops)
        kept = survives | (starts == stops) & (self._lengths[contigs] > 0)
        return _Moves(kept, new_starts, new_stops, left - starts, stops - right, first, last)

    def _lift_bed(self, features: Features, moves: _Moves) -> Lifted:
        kept, starts, stops = moves[:3]
        thick, old = features.thick_parts, features.blocks
        moved = self._moves(features.contigs[old.rows], old.starts, old.stops)
        blocks = Spans(old.rows[moved.kept], moved.starts[moved.kept], moved.stops[moved.kept])
        # The format has the blocks reach both ends, so a record is what is left of its blocks.
        kept[old.rows], kept[blocks.rows] = False, True
        starts[blocks.rows], stops[blocks.rows] = blocks.starts, blocks.stops
        np.minimum.at(starts, blocks.rows, blocks.starts)
        np.maximum.at(stops, blocks.rows, blocks.stops)
        moved = self._moves(features.contigs[thick.rows], thick.starts, thick.stops)
        thick = Spans(thick.rows, *np.clip(moved[1:3], starts[thick.rows], stops[thick.rows]))
        columns = compress(features.columns.with_parts(starts, thick, blocks), kept.tolist())
        lifted = _kept(features, features.records, kept, starts, stops)
        return lifted._replace(bed_columns=list(columns))

    def _lift_gff(self, features: Features, moves: _Moves) -> Lifted:
        contigs, (old_starts, _, heads, tails) = features.contigs, features.parts
        lengths, records = self._lengths[contigs], list(features.gff_records)
        starts = np.where(heads < 0, moves.stops, moves.starts) + heads
        stops = np.where(tails > 0, moves.starts, moves.stops) + tails
        starts, stops = np.clip([starts, stops], moves.starts, moves.stops)
        starts[features.landmarks], stops[features.landmarks] = 0, lengths[features.landmarks]
        no_longer_wraps = (old_starts < self._root_lengths[contigs]) & (starts >= lengths)
        starts, stops = starts - lengths * no_longer_wraps, stops - lengths * no_longer_wraps

        is_codon = (heads < 0) | (tails > 0)
        has_indel = moves.lost_left | moves.lost_right | moves.last_block - moves.first_block
        rows = np.flatnonzero(moves.kept & ~is_codon & (has_indel != 0))
        changes = np.column_stack([rows, contigs[rows], *(column[rows] for column in moves[3:])])
        for row, contig, lost_left, lost_right, first, last in changes.tolist():
            record = records[row]
            if (phase := record.phase).isdecimal():
                lost = lost_right if record.strand == "-" else lost_left
                phase = str((int(phase) - lost) % 3)
            attributes = self._with_new_probs(record, contig, slice(first, last + 1))
            records[row] = record._replace(phase=phase, attributes=attributes)
        for row in features.citing_positions:
            place = contigs[row], starts[row], stops[row]
            records[row] = self._with_new_positions(records[row], *place)
        return _kept(features, records, starts < stops, starts, stops)

    def _with_new_probs(self, record: GffRecord, contig: int, blocks: slice) -> str:
        if (probs := read_probs(record)) is None:
            return record.attributes
        origin = self._offsets[contig, 0] + record.start
        carried = _carry(
            probs, origin, self._starts[blocks], self._stops[blocks], self._shifts[blocks]
        )
        return with_probs(record.attributes, carried)

    def _with_new_positions(
        self, record: GffRecord, contig: int, start: int, stop: int
    ) -> GffRecord:
        """A base that an attribute names, if it is lost, gives way to the survivor before it."""
        own_ends = {record.start + 1: start + 1, record.stop: stop}
        last = max(self._root_lengths[contig], record.stop)

        def position(found: re.Match[str]) -> str:
            if not found[1] or (old := int(found[1])) > last:
                return found[0]
            if old in own_ends:
                return str(own_ends[old])
            return str(max(self._moves(*np.array([[contig], [old], [old]])).stops[0], 1))

        text = _POSITION_ATTRIBUTE.sub(
            lambda found: _ESCAPE_OR_NUMBER.sub(position, found[0]), record.attributes
        )
        return record._replace(attributes=text)


def _kept(
    features: Features, records: Sequence[Record], kept: Flags, starts: Ints, stops: Ints
) -> Lifted:
    contigs, lows, highs = np.array([features.contigs, starts, stops])[:, kept].tolist()
    return Lifted(list(compress(records, kept.tolist())), contigs, lows, highs, features.is_gff3)


@kernel
def _carry(probs: Bytes, origin: int, starts: Ints, stops: Ints, shifts: Ints) -> Bytes:
    """Bases keep their values. New ones take the highest from one survivor to the next."""
    size = min(origin + len(probs), stops[-1]) + shifts[-1] - max(origin, starts[0]) - shifts[0]
    carried = np.empty(size, np.uint8)
    written = previous = 0
    for index in range(len(starts)):
        start, stop = max(starts[index] - origin, 0), min(stops[index] - origin, len(probs))
        if index:
            inserted = starts[index] + shifts[index] - stops[index - 1] - shifts[index - 1]
            carried[written : written + inserted] = probs[previous - 1 : start + 1].max()
            written += inserted
        copy_items(carried, written, probs, start, stop - start)
        written, previous = written + stop - start, stop
    return carried
