"""One segment's walk down the whole tree."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..accelerate import kernel
from ..alignment import AlignedSegment
from ..arrays import Bytes, Ints, Ints32
from ..bases import decode, encode
from ..constraints import ConstraintTracks
from ..events import SUBSTITUTION, EventCounts
from ..models.interface import MutationModel
from ..rate_variation import RateVariation
from ..regional import TOP_RATE
from ..spool import Ragged
from ..stopping import Stop, check_stop, watching
from ..streams import new_stream, stream_key
from ..structure.history import Script
from ..tree import Tree
from .editor import Editor, Materials
from .lineage import (
    PADDING,
    Lineage,
    Place,
    core_lengths,
    history,
    new_lineage,
    new_traits,
    restore,
    snapshot,
    start_edge,
    thin_by_level,
)
from .runs import NO_COPIES, held_runs, to_runs


@dataclass(frozen=True)
class Segment:
    """Root bases [start, stop) of a contig, with the margins that give them context."""

    replicate: int
    contig: int
    start: int
    stop: int
    contig_name: str
    left_margin: int
    letters: Bytes
    tracks: ConstraintTracks  # of the padding too
    script: Script | None = None


@dataclass(frozen=True)
class Walk:
    """All that the segments of a simulation share. Lists have one entry a node, in pre-order."""

    tree: Tree
    parents: Ints
    models: list[MutationModel]
    amounts: list[float]
    rows: tuple[int, ...]
    aligned_rows: int  # how many of the first rows have columns
    variation: RateVariation
    log_events: bool
    seed: int
    materials: Materials | None = None  # with a structure

    def run(self, segments: list[Segment], stop: Stop) -> list[AlignedSegment]:
        with watching(stop):
            return [self._run_one(segment) for segment in segments]

    def _run_one(self, segment: Segment) -> AlignedSegment:
        place = (self.seed, segment.replicate, segment.contig, segment.start)
        lineage, key = self._start(segment, place), stream_key("edges", *place)
        kept, children, cores = set(self.rows), self.tree.children, {}
        forks: dict[int, tuple[Bytes, Ints32, int, int]] = {}
        editor = None
        if segment.script and self.materials:
            amounts, dna_key = np.array(self.amounts), stream_key("new DNA", *place)
            editor = Editor(lineage, segment.script, self.materials, amounts, dna_key)
        for node, parent in enumerate(self.tree.parents):
            if parent != node - 1:
                restore(lineage, *forks[parent])
                if children[parent][-1] == node:
                    del forks[parent]
            check_stop()
            start_edge(lineage, node, key)
            advance = partial(evolve, lineage, self.models[node], bool(self.variation.regional))
            if editor:
                editor.evolve(node, advance, self.amounts[node])
            elif self.amounts[node] > 0:
                advance(self.amounts[node])
            if node in kept:
                cores[node] = _core(lineage)
            if len(children[node]) > 1:
                forks[node] = snapshot(lineage)
        aligned = self._align(segment, lineage, [cores[node] for node in self.rows])
        return editor.finish(aligned) if editor else aligned

    def _start(self, segment: Segment, place: tuple[int, ...]) -> Lineage:
        stream = new_stream("root", *place)
        bases = encode(padded(segment.letters), stream)
        traits = new_traits(bases, segment.tracks, self.variation, stream)
        core_start = PADDING + segment.left_margin
        core_stop = core_start + segment.stop - segment.start
        nodes = len(self.tree)
        lineage = new_lineage(bases, core_start, core_stop, traits, nodes, self.log_events, stream)
        lineage.place = Place(segment.contig_name, segment.start - segment.left_margin)
        return lineage

    def _align(
        self, segment: Segment, lineage: Lineage, cores: list[tuple[Bytes, Ints32]]
    ) -> AlignedSegment:
        table, events, event_letters, all_columns = history(lineage)
        counts, id_runs = EventCounts.of(table), Ragged.of([runs for _, runs in cores])
        column_runs = held_runs(all_columns, id_runs.rows(0, self.aligned_rows)[0], NO_COPIES)
        bases, parents = counts.accepted_bases, self.parents
        logged = np.zeros((2, len(parents) + 1), np.int64)
        if self.log_events:  # a substitution has an old letter and a new one
            sizes = counts.accepted.sum(axis=1), bases.sum(axis=1) + bases[:, SUBSTITUTION]
            logged[:, 1:] = np.cumsum(sizes, axis=1)
        return AlignedSegment(
            root_start=segment.start,
            root_stop=segment.stop,
            row_count=self.aligned_rows,
            width=int(column_runs[:, 1].sum()),
            letters=Ragged.of([letters for letters, _ in cores]),
            id_runs=id_runs,
            column_runs=column_runs,
            node_lengths=core_lengths(lineage, parents, segment.stop - segment.start),
            event_counts=table,
            events=Ragged(events, logged[0]),
            event_letters=Ragged(event_letters, logged[1]),
        )


def evolve(lineage: Lineage, model: MutationModel, is_regional: bool, amount: float) -> None:
    """A model that does not read the regional rates proposes at the highest, and is thinned."""
    if is_regional:
        thin_by_level(lineage, not model.reads_regional_rates)
    model.evolve(
        lineage, amount * (TOP_RATE if is_regional and not model.reads_regional_rates else 1)
    )


def padded(letters: Bytes) -> Bytes:
    padding = np.full(PADDING, ord("N"), np.uint8)
    return np.concatenate([padding, letters, padding])


@kernel
def _core(lineage: Lineage) -> tuple[Bytes, Ints32]:
    start, stop = lineage.core_start, lineage.core_stop
    return decode(lineage.bases[start:stop]), to_runs(lineage.ids[start:stop])
