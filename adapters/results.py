"""One replicate's true alignment, which writers and Python callers read in any order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tree_sim.accelerate import kernel
from tree_sim.alignment import AlignedSegment
from tree_sim.arrays import Bytes, Ints, Ints32
from tree_sim.engine.lineage import ACCEPTED, ACCEPTED_BASES
from tree_sim.engine.runs import from_runs, to_runs
from tree_sim.errors import InputError
from tree_sim.events import SUBSTITUTION
from tree_sim.spool import Spool
from tree_sim.tree import Tree

from .readers.config import unknown

if TYPE_CHECKING:
    from Bio.Align import MultipleSeqAlignment

_ARRAYS = [field.name for field in fields(AlignedSegment) if field.type is not int]


class SpooledSegment:
    """An AlignedSegment that is fetched whole, or a few rows at a time.

    Rows past the first `shown` are hidden: they have sequences and ids, but no columns.
    """

    def __init__(
        self, segment: AlignedSegment, node_starts: Ints, spool: Spool, shown: int | None = None
    ) -> None:
        self.shown = shown or segment.row_count
        if self.shown < segment.row_count:
            segment = _narrowed(segment, segment.id_runs[: segment.run_offsets[self.shown]])
        self.width = segment.width
        self.bases = int(segment.letter_offsets[self.shown])
        self.longest_row = int(segment.row_lengths[: self.shown].max())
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
        arrays = self._row_arrays(0, self.shown)
        arrays |= {name: self._fields[name][:] for name in _ARRAYS if name not in arrays}
        return AlignedSegment(**(self._fields | arrays))

    def select(self, rows: Sequence[int]) -> AlignedSegment:
        """The alignment of some of the shown rows, without reading the others or the events."""
        letters = [self.sequence(row) for row in rows]
        runs = [self.id_runs(row) for row in rows]
        arrays = {
            "letters": np.concatenate(letters),
            "letter_offsets": np.cumsum([0, *map(len, letters)]),
            "id_runs": np.concatenate(runs),
            "run_offsets": np.cumsum([0, *map(len, runs)]),
            "column_runs": self._fields["column_runs"][:],
        }
        segment = AlignedSegment(**(self._fields | arrays))
        return _narrowed(segment, segment.id_runs)

    def sequence(self, row: int) -> Bytes:
        start, stop = self._fields["letter_offsets"][row : row + 2]
        letters: Bytes = self._fields["letters"][start:stop]
        return letters

    def id_runs(self, row: int) -> Ints32:
        start, stop = self._fields["run_offsets"][row : row + 2]
        runs: Ints32 = self._fields["id_runs"][start:stop]
        return runs

    def sequences(self, first_row: int, stop_row: int) -> list[Bytes]:
        letters, offsets = self._rows("letters", "letter_offsets", first_row, stop_row)
        return np.split(letters, offsets[1:-1])

    def gapped(self, first_row: int, stop_row: int) -> Bytes:
        return AlignedSegment(**(self._fields | self._row_arrays(first_row, stop_row))).gapped()

    def events(self, first_node: int, stop_node: int) -> tuple[Ints32, Bytes]:
        """Those nodes' events and their letters, as in AlignedSegment."""
        if not self.most_events:
            return np.empty((0, 4), np.int32), np.empty(0, np.uint8)
        first, stop = self._event_offsets[first_node : stop_node + 1][[0, -1]]
        return (
            self._fields["events"][first[0] : stop[0]],
            self._fields["event_letters"][first[1] : stop[1]],
        )

    def _row_arrays(self, first_row: int, stop_row: int) -> dict[str, Any]:
        letters, letter_offsets = self._rows("letters", "letter_offsets", first_row, stop_row)
        id_runs, run_offsets = self._rows("id_runs", "run_offsets", first_row, stop_row)
        return {
            "letters": letters,
            "letter_offsets": letter_offsets,
            "id_runs": id_runs,
            "run_offsets": run_offsets,
            "column_runs": self._fields["column_runs"][:],
        }

    def _rows(self, items: str, offsets: str, first_row: int, stop_row: int) -> tuple[Any, Ints]:
        bounds = self._fields[offsets][first_row : stop_row + 1]
        return self._fields[items][bounds[0] : bounds[-1]], bounds - bounds[0]


def _narrowed(segment: AlignedSegment, id_runs: Ints32) -> AlignedSegment:
    """Without the columns that hold none of these ids."""
    column_runs = _columns_holding(segment.column_runs, segment.width, id_runs)
    return replace(segment, column_runs=column_runs, width=int(column_runs[:, 1].sum()))


@kernel
def _columns_holding(column_runs: Ints32, width: int, id_runs: Ints32) -> Ints32:
    ids = np.empty(width, np.int32)
    from_runs(column_runs, ids)
    id_count = kept = 0
    for run in range(len(column_runs)):
        id_count = max(id_count, column_runs[run, 0] + column_runs[run, 1])
    held = np.zeros(id_count, np.uint8)
    for run in range(len(id_runs)):
        held[id_runs[run, 0] : id_runs[run, 0] + id_runs[run, 1]] = 1
    for base_id in ids:
        ids[kept] = base_id
        kept += held[np.uint32(base_id)]
    return to_runs(ids[:kept])


@dataclass
class AlignedContig:
    name: str
    segments: list[SpooledSegment]
    node_lengths: Ints  # each node's final length

    def add(self, segment: AlignedSegment, spool: Spool, shown: int | None = None) -> None:
        self.segments.append(SpooledSegment(segment, self.node_lengths, spool, shown))
        self.node_lengths = self.node_lengths + segment.node_lengths

    @property
    def width(self) -> int:
        return sum(segment.width for segment in self.segments)


@dataclass(frozen=True, repr=False)
class Result:
    """The true alignment of one replicate. `contig` may be left out where the root has one.

    rows: the node of each aligned row.
    counts: [node, kind] = accepted events, their bases, rejected events, their bases.
    hidden_rows: further nodes, kept only to lift annotations to or to compare the tips with.
    reference: the node that VCF and BAM compare the tips with.
    """

    tree: Tree
    rows: tuple[int, ...]
    contigs: list[AlignedContig]
    counts: Ints
    seed: int
    replicate: int
    hidden_rows: tuple[int, ...] = ()
    reference: int = 0

    @cached_property
    def row_of(self) -> dict[int, int]:
        """Each kept node's row in the segments."""
        return {node: row for row, node in enumerate(self.rows + self.hidden_rows)}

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

    @cached_property
    def _contigs_by_name(self) -> dict[str, AlignedContig]:
        return {contig.name: contig for contig in self.contigs}

    def _contig(self, name: str | None) -> AlignedContig:
        contigs = self._contigs_by_name
        if name is None and len(contigs) > 1:
            raise InputError(f"the root has {len(contigs)} contigs; name the one that you want")
        if name is not None and name not in contigs:
            raise unknown("contig", name, contigs)
        return contigs[name] if name else self.contigs[0]
