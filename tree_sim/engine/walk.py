"""One segment's walk down the whole tree."""

from dataclasses import dataclass

import numpy as np

from ..accelerate import kernel
from ..alignment import AlignedSegment
from ..arrays import Bytes, Floats, Ints32
from ..bases import decode, encode
from ..constraints import ConstraintTracks
from ..events import DELETION, INSERTION
from ..models.interface import MutationModel
from ..stopping import Stop, check_stop, watching
from ..streams import new_stream, stream_key
from .lineage import (
    ACCEPTED_BASES,
    PADDING,
    Lineage,
    history,
    new_lineage,
    new_selection,
    restore,
    snapshot,
    start_edge,
)
from .runs import to_runs


@dataclass(frozen=True)
class Segment:
    """Root bases [start, stop) of a contig, with the margins that give them context."""

    replicate: int
    contig: int
    start: int
    stop: int
    left_margin: int
    letters: Bytes
    tracks: ConstraintTracks  # of the padding too


@dataclass(frozen=True)
class Walk:
    """All that the segments of a simulation share. Lists have one entry a node, in pre-order."""

    parents: tuple[int, ...]
    last_children: list[int]  # -1 for a tip
    models: list[MutationModel]
    amounts: list[float]
    rows: tuple[int, ...]
    rates: Floats
    rate_class_shares: Floats
    log_events: bool
    seed: int

    def run(self, segments: list[Segment], stop: Stop) -> list[AlignedSegment]:
        with watching(stop):
            return [self._run_one(segment) for segment in segments]

    def _run_one(self, segment: Segment) -> AlignedSegment:
        place = (self.seed, segment.replicate, segment.contig, segment.start)
        lineage, key = self._start(segment, place), stream_key("edges", *place)
        kept = set(self.rows)
        cores = {}
        forks: dict[int, tuple[Bytes, Ints32, int, int]] = {}
        for node, parent in enumerate(self.parents):
            if parent != node - 1:
                restore(lineage, *forks[parent])
                if self.last_children[parent] == node:
                    del forks[parent]
            if self.amounts[node] > 0:
                check_stop()
                start_edge(lineage, node, key)
                self.models[node].evolve(lineage, self.amounts[node])
            if node in kept:
                cores[node] = _core(lineage)
            if self.last_children[node] > node + 1:
                forks[node] = snapshot(lineage)
        return self._align(segment, lineage, [cores[node] for node in self.rows])

    def _start(self, segment: Segment, place: tuple[int, ...]) -> Lineage:
        stream = new_stream("root", *place)
        bases = encode(padded(segment.letters), stream)
        classes = self.rates, self.rate_class_shares
        selection = new_selection(len(bases), *segment.tracks, *classes, stream)
        core_start = PADDING + segment.left_margin
        core_stop = core_start + segment.stop - segment.start
        nodes = len(self.parents)
        return new_lineage(bases, core_start, core_stop, selection, nodes, self.log_events, stream)

    def _align(
        self, segment: Segment, lineage: Lineage, cores: list[tuple[Bytes, Ints32]]
    ) -> AlignedSegment:
        counts, events, event_letters, next_column = history(lineage)
        id_runs = np.concatenate([runs for _, runs in cores])
        column_runs = _order_columns(next_column, id_runs)
        growth = counts[:, INSERTION, ACCEPTED_BASES] - counts[:, DELETION, ACCEPTED_BASES]
        lengths = [segment.stop - segment.start]
        for parent, change in zip(self.parents[1:], growth[1:].tolist(), strict=True):
            lengths.append(lengths[parent] + change)
        return AlignedSegment(
            replicate=segment.replicate,
            contig=segment.contig,
            root_start=segment.start,
            root_stop=segment.stop,
            width=int(column_runs[:, 1].sum()),
            letters=np.concatenate([letters for letters, _ in cores]),
            letter_offsets=np.cumsum([0, *(len(letters) for letters, _ in cores)]),
            id_runs=id_runs,
            run_offsets=np.cumsum([0, *(len(runs) for _, runs in cores)]),
            column_runs=column_runs,
            node_lengths=np.array(lengths),
            counts=counts,
            events=events,
            event_letters=event_letters,
        )


def padded(letters: Bytes) -> Bytes:
    padding = np.full(PADDING, ord("N"), np.uint8)
    return np.concatenate([padding, letters, padding])


@kernel
def _core(lineage: Lineage) -> tuple[Bytes, Ints32]:
    start, stop = lineage.core_start, lineage.core_stop
    return decode(lineage.bases[start:stop]), to_runs(lineage.ids[start:stop])


@kernel
def _order_columns(next_column: Ints32, id_runs: Ints32) -> Ints32:
    """The ids that some row holds, in column order, as runs."""
    held = np.zeros(len(next_column), np.uint8)
    for run in range(len(id_runs)):
        held[id_runs[run, 0] : id_runs[run, 0] + id_runs[run, 1]] = 1
    ordered = np.empty(len(next_column), np.int32)
    base_id = width = np.uint32(0)
    for _ in range(len(next_column)):
        ordered[width] = base_id
        width = np.uint32(width + held[base_id])
        base_id = np.uint32(next_column[base_id])
    return to_runs(ordered[:width])
