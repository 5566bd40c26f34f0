"""Move the root's features to a node: each spans its first to its last surviving base."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tree_sim.accelerate import copy_items, kernel
from tree_sim.arrays import Bytes, Ints

from ..homology import shared_blocks
from ..readers.bed import BedInterval
from ..readers.gff import GffRecord
from ..results import Result
from .features import Features, Record
from .probs import read_probs, with_probs


class Lifted(NamedTuple):
    """The surviving records, whose own places are still the root's, and their new places."""

    records: Sequence[Record] = ()
    contigs: Sequence[int] = ()
    starts: Sequence[int] = ()
    stops: Sequence[int] = ()


class Liftover:
    """From the root to one node. Inside, positions count along all contigs end to end."""

    def __init__(self, result: Result, node: int) -> None:
        lengths = np.array([contig.node_lengths[[0, node]] for contig in result.contigs])
        self._offsets = np.cumsum(lengths, axis=0) - lengths
        parts = [
            shared_blocks(result, contig, 0, node) + np.append(offsets, 0)
            for contig, offsets in zip(result.contigs, self._offsets, strict=True)
        ]
        # An empty block past the end spares every search a check of its bounds.
        self._blocks = np.concatenate([*parts, [[*lengths.sum(axis=0), 0]]])
        self._starts = self._blocks[:, 0].copy()
        self._stops = self._starts + self._blocks[:, 2]
        self._shifts = self._blocks[:, 1] - self._starts

    def lift(self, features: Features) -> Lifted:
        """The features that still have a base, in their order."""
        moves = self._moves(features.places[:, 0], features.places[:, 1:])
        kept, contigs, starts, stops = moves[:, :4].T.tolist()
        records = [features.records[index] for index in kept]
        if features.suffix == ".bed":
            touched = np.flatnonzero([_has_thick_part(record) for record in records])
        else:
            touched = np.flatnonzero(moves[:, 4] | moves[:, 5] | moves[:, 7] - moves[:, 6])
        for row, *move in np.column_stack([touched, moves[touched, 1:]]).tolist():
            contig, start, stop, lost_left, lost_right, first, last = move
            if isinstance(record := records[row], BedInterval):
                records[row] = record._replace(extra=self._bed_columns(record, contig, start, stop))
                continue
            if (phase := record.phase).isdecimal():
                lost = lost_right if record.strand == "-" else lost_left
                phase = str((int(phase) - lost) % 3)
            attributes = self._attributes(record, contig, self._blocks[first : last + 1])
            records[row] = record._replace(phase=phase, attributes=attributes)
        return Lifted(records, contigs, starts, stops)

    def _moves(self, contigs: Ints, spans: Ints) -> Ints:
        """A row for each surviving span: index, contig, new ends, bases lost at each, blocks."""
        starts, stops = (spans + self._offsets[contigs, :1]).T
        first = np.searchsorted(self._stops, starts, side="right")
        last = np.searchsorted(self._starts, stops) - 1
        kept = np.flatnonzero((first <= last) & (starts < stops))
        contigs, starts, stops, first, last = (
            a[kept] for a in (contigs, starts, stops, first, last)
        )
        left, right = np.maximum(starts, self._starts[first]), np.minimum(stops, self._stops[last])
        origins = self._offsets[contigs, 1]
        new_ends = left + self._shifts[first] - origins, right + self._shifts[last] - origins
        return np.column_stack(
            [kept, contigs, *new_ends, left - starts, stops - right, first, last]
        )

    def _attributes(self, record: GffRecord, contig: int, blocks: Ints) -> str:
        if (probs := read_probs(record)) is None:
            return record.attributes
        origin = self._offsets[contig, 0] + record.start
        return with_probs(record.attributes, _carry(probs, origin, blocks))

    def _bed_columns(
        self, record: BedInterval, contig: int, start: int, stop: int
    ) -> tuple[str, ...]:
        """The thick part and the blocks of a full BED are positions too."""
        extra = record.extra
        spans = np.array([(int(extra[3]), int(extra[4])), *_bed_blocks(record)])
        moves = self._moves(np.full(len(spans), contig), spans).tolist()
        ends = {index: [low, high] for index, _, low, high, *_ in moves}
        columns = list(extra)
        columns[3:5] = map(str, ends.pop(0, [start, start]))
        if len(spans) > 1:
            # The format has the blocks reach both ends, even where an outer one has been lost.
            blocks = list(ends.values()) or [[start, stop]]
            blocks[0][0], blocks[-1][1] = start, stop
            columns[6:9] = [
                str(len(blocks)),
                "".join(f"{high - low}," for low, high in blocks),
                "".join(f"{low - start}," for low, _ in blocks),
            ]
        return tuple(columns)


def _has_thick_part(record: Record) -> bool:
    cells = record.extra[3:5] if isinstance(record, BedInterval) else ()
    if len(cells) < 2 or not all(map(str.isdecimal, cells)):
        return False
    return record.start <= int(cells[0]) <= int(cells[1]) <= record.stop


def _bed_blocks(record: BedInterval) -> list[tuple[int, int]]:
    try:
        sizes, offsets = (map(int, cell.rstrip(",").split(",")) for cell in record.extra[7:9])
        starts = [record.start + offset for offset in offsets]
        blocks = [(start, start + size) for start, size in zip(starts, sizes, strict=True)]
    except ValueError:
        return []
    return blocks if all(record.start <= a <= b <= record.stop for a, b in blocks) else []


@kernel
def _carry(probs: Bytes, origin: int, blocks: Ints) -> Bytes:
    """Bases keep their values. New ones take the highest from one survivor to the next."""
    lead = max(origin - blocks[0, 0], 0)
    tail = min(origin + len(probs) - blocks[-1, 0], blocks[-1, 2])
    carried = np.empty(blocks[-1, 1] + tail - blocks[0, 1] - lead, np.uint8)
    written = previous = 0
    for index in range(len(blocks)):
        start = max(blocks[index, 0] - origin, 0)
        stop = min(blocks[index, 0] + blocks[index, 2] - origin, len(probs))
        if index:
            inserted = blocks[index, 1] - blocks[index - 1, 1] - blocks[index - 1, 2]
            carried[written : written + inserted] = probs[previous - 1 : start + 1].max()
            written += inserted
        copy_items(carried, written, probs, start, stop - start)
        written, previous = written + stop - start, stop
    return carried
