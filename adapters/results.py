"""One replicate's true alignment, which writers and Python callers read in any order."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tree_sim.alignment import AlignedSegment
from tree_sim.arrays import Bytes, Ints, Ints32
from tree_sim.engine.lineage import ACCEPTED, ACCEPTED_BASES, SUBSTITUTION
from tree_sim.errors import InputError
from tree_sim.tree import Tree

from .readers.config import unknown
from .spool import Spool

if TYPE_CHECKING:
    from Bio.Align import MultipleSeqAlignment

_ARRAYS = [field.name for field in fields(AlignedSegment) if field.type is not int]


class SpooledSegment:
    """An AlignedSegment that is fetched whole, or a few rows at a time."""

    def __init__(self, segment: AlignedSegment, node_starts: Ints, spool: Spool) -> None:
        self.width = segment.width
        self.longest_row = int(segment.row_lengths.max())
        self._fields: dict[str, Any] = vars(segment) | {
            name: spool.keep(getattr(segment, name)) for name in _ARRAYS
        }
        #: Where the segment starts in each node's final sequence.
        self.node_starts = spool.keep(node_starts)
        self.most_events = 0
        if len(segment.events):
            events = segment.counts[:, :, ACCEPTED].sum(axis=1)
            bases = segment.counts[:, :, ACCEPTED_BASES]
            sizes = np.stack([events, bases.sum(axis=1) + bases[:, SUBSTITUTION]], axis=1)
            self._event_offsets = spool.keep(np.cumsum(np.vstack([[0, 0], sizes]), axis=0))
            self.most_events = int(events.max())

    def load(self) -> AlignedSegment:
        arrays = {name: self._fields[name][:] for name in _ARRAYS}
        return AlignedSegment(**(self._fields | arrays))

    def sequences(self, first_row: int, stop_row: int) -> list[Bytes]:
        letters, offsets = self._rows("letters", "letter_offsets", first_row, stop_row)
        return np.split(letters, offsets[1:-1])

    def gapped(self, first_row: int, stop_row: int) -> Bytes:
        letters, letter_offsets = self._rows("letters", "letter_offsets", first_row, stop_row)
        id_runs, run_offsets = self._rows("id_runs", "run_offsets", first_row, stop_row)
        rows = {
            "letters": letters,
            "letter_offsets": letter_offsets,
            "id_runs": id_runs,
            "run_offsets": run_offsets,
            "column_runs": self._fields["column_runs"][:],
        }
        return AlignedSegment(**(self._fields | rows)).gapped()

    def events(self, first_node: int, stop_node: int) -> tuple[Ints32, Bytes]:
        """Those nodes' events and their letters, as in AlignedSegment."""
        if not self.most_events:
            return np.empty((0, 4), np.int32), np.empty(0, np.uint8)
        first, stop = self._event_offsets[first_node : stop_node + 1][[0, -1]]
        return (
            self._fields["events"][first[0] : stop[0]],
            self._fields["event_letters"][first[1] : stop[1]],
        )

    def _rows(self, items: str, offsets: str, first_row: int, stop_row: int) -> tuple[Any, Ints]:
        bounds = self._fields[offsets][first_row : stop_row + 1]
        return self._fields[items][bounds[0] : bounds[-1]], bounds - bounds[0]


@dataclass
class AlignedContig:
    name: str
    segments: list[SpooledSegment]
    node_lengths: Ints  # each node's final length

    @property
    def width(self) -> int:
        return sum(segment.width for segment in self.segments)


@dataclass(frozen=True, repr=False)
class Result:
    """The true alignment of one replicate. `contig` may be left out where the root has one.

    rows: the node of each aligned row.
    counts: [node, kind] = accepted events, their bases, rejected events, their bases.
    """

    tree: Tree
    rows: tuple[int, ...]
    contigs: list[AlignedContig]
    counts: Ints
    seed: int
    replicate: int

    @cached_property
    def names(self) -> list[str]:
        """The name of each row."""
        return [self.tree.names[node] for node in self.rows]

    def sequences(self, contig: str | None = None) -> dict[str, str]:
        """Each row without gaps."""
        segments = self._contig(contig).segments
        return self._joined(segment.sequences(0, len(self.rows)) for segment in segments)

    def alignment(self, contig: str | None = None) -> dict[str, str]:
        """Each row with gaps."""
        segments = self._contig(contig).segments
        return self._joined(segment.gapped(0, len(self.rows)) for segment in segments)

    def to_biopython(self, contig: str | None = None) -> "MultipleSeqAlignment":
        from Bio.Align import MultipleSeqAlignment
        from Bio.Seq import Seq
        from Bio.SeqRecord import SeqRecord

        return MultipleSeqAlignment(
            SeqRecord(Seq(row), name, name, "", annotations={"molecule_type": "DNA"})
            for name, row in self.alignment(contig).items()
        )

    def _joined(self, parts: Iterable[Iterable[Any]]) -> dict[str, str]:
        rows = (b"".join(pieces).decode() for pieces in zip(*parts, strict=True))
        return dict(zip(self.names, rows, strict=True))

    def _contig(self, name: str | None) -> AlignedContig:
        contigs = {contig.name: contig for contig in self.contigs}
        if name is None and len(contigs) > 1:
            raise InputError(f"the root has {len(contigs)} contigs; name the one that you want")
        if name is not None and name not in contigs:
            raise unknown("contig", name, contigs)
        return contigs[name] if name else self.contigs[0]
