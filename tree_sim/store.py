"""One replicate: the alignment store, and each node's genome over it."""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from .alignment import AlignedSegment
from .arrays import Bytes, Ints
from .bases import on_strand
from .events import KIND_NAMES, EventCounts
from .genomes import Genome
from .intervals import Intervals, clip
from .simulation import Simulation, run_all
from .spool import Column, Spool
from .structure.history import History
from .structure.outcome import Outcome
from .tree import Tree

_MEMORY_BUDGET = 2**26


class AlignedContig(NamedTuple):
    """A root contig's segments, side by side. Each has where it starts in every node's row."""

    name: str
    segments: list[AlignedSegment]
    node_starts: list[Column]

    @property
    def width(self) -> int:
        return sum(segment.width for segment in self.segments)


class Part(NamedTuple):
    """Bases of a chromosome that lie together in one row of one segment."""

    segment: AlignedSegment
    row: int
    start: int
    stop: int
    strand: int

    def letters(self) -> Bytes:
        letters = self.segment.sequence(self.row, self.start, self.stop)
        return on_strand(letters, self.strand)


class Chromosomes:
    """Finds what any range of a genome is made of. No letter is read yet."""

    def __init__(
        self, genome: Genome, segments: list[AlignedSegment], row: int, spans: Intervals
    ) -> None:
        pieces, owners, shared = clip(genome.stored_spans, spans)
        strands = genome.pieces.strand[pieces]
        order = np.lexsort((owners * strands, pieces))
        table = np.array([owners, *(ends - spans.starts[owners] for ends in shared), strands])
        self._parts = [Part(segments[n], row, *rest) for n, *rest in table[:, order].T.tolist()]
        self._passed = [0, *np.cumsum(shared.lengths[order]).tolist()]
        self._starts, self.lengths = genome.starts.tolist(), genome.lengths.tolist()

    def parts(self, chromosome: int, start: int = 0, stop: int | None = None) -> list[Part]:
        stop = self._starts[chromosome] + (self.lengths[chromosome] if stop is None else stop)
        start += self._starts[chromosome]
        parts, passed = [], self._passed
        for index in range(bisect_right(passed, start) - 1, bisect_left(passed, stop)):
            part = self._parts[index]
            outside = max(start - passed[index], 0), max(passed[index + 1] - stop, 0)
            low, high = outside[:: part.strand]
            parts.append(part._replace(start=part.start + low, stop=part.stop - high))
        return parts


@dataclass(frozen=True, repr=False)
class Replicate:
    """All that happened on a tree. Genomes and blocks exist for the nodes that have a row.

    lengths: [contig, node], of the rows without gaps.
    rearranged: the genomes that are not simply the contigs.
    structure: what the genome-scale events did, if there are any.
    """

    tree: Tree
    rows: tuple[int, ...]
    hidden_rows: tuple[int, ...]
    reference: int
    contigs: list[AlignedContig]
    lengths: Ints
    counts: EventCounts
    seed: int
    replicate: int
    rearranged: Mapping[int, Genome] = field(default_factory=dict)
    structure: Outcome | None = None

    @classmethod
    def each_of(
        cls,
        simulations: Sequence[Simulation],
        replicates: Sequence[int],
        executor: Executor | None = None,
        workers: int = 1,
        spool_folder: Path | None = None,
        watch: Callable[[AlignedSegment], None] = lambda segment: None,
    ) -> Generator[Self, None, None]:
        """All replicates of each. Later ones go on meanwhile; big ones wait in `spool_folder`."""
        histories = deque[History]()
        segments = run_all(simulations, replicates, executor, workers, histories.append)
        with closing(segments):
            for simulation, replicate in product(simulations, replicates):
                spool = Spool(spool_folder, _MEMORY_BUDGET if spool_folder else np.inf)
                yield cls._gathered(simulation, replicate, segments, histories, spool, watch)

    @classmethod
    def _gathered(
        cls,
        simulation: Simulation,
        replicate: int,
        segments: Iterator[AlignedSegment],
        histories: deque[History],
        spool: Spool,
        watch: Callable[[AlignedSegment], None],
    ) -> Self:
        roots, tree = simulation.contigs(replicate), simulation.tree
        contigs = [AlignedContig(root.name, [], []) for root in roots]
        lengths = np.zeros((len(roots), len(tree)), np.int64)
        counts = np.zeros((len(tree), len(KIND_NAMES), len(EventCounts._fields)), np.int64)
        outcome = None
        for index, (root, contig, passed) in enumerate(zip(roots, contigs, lengths, strict=True)):
            for segment in segments:
                watch(segment)
                if simulation.structure and segment.findings:
                    outcome = outcome or Outcome(simulation.structure, histories.popleft())
                    outcome.add(segment.findings, index, passed)
                contig.segments.append(segment.kept_in(spool))
                contig.node_starts.append(spool.keep(passed.copy()))
                passed += segment.node_lengths[:]
                counts += segment.event_counts[:]
                if segment.root_stop == len(root.letters):
                    break
        rows = simulation.row_nodes, tuple(simulation.hidden_rows), simulation.reference
        genomes = {node: outcome.genome(node) for node in rows[0] + rows[1]} if outcome else {}
        facts = EventCounts.of(counts), simulation.seed, replicate
        return cls(tree, *rows, contigs, lengths, *facts, genomes, outcome)

    @cached_property
    def row_of(self) -> dict[int, int]:
        """Each kept node's row in the segments."""
        return {node: row for row, node in enumerate(self.rows + self.hidden_rows)}

    @cached_property
    def names(self) -> list[str]:
        """The name of each aligned row."""
        return [self.tree.names[node] for node in self.rows]

    @cached_property
    def _contig_names(self) -> list[str]:
        return [contig.name for contig in self.contigs]

    def genome(self, node: int) -> Genome:
        if node in self.rearranged:
            return self.rearranged[node]
        return Genome.unrearranged(self._contig_names, self.lengths[:, node])

    @cached_property
    def segments(self) -> list[AlignedSegment]:
        """Of all contigs in turn."""
        return [segment for contig in self.contigs for segment in contig.segments]

    def segment_spans(self, node: int) -> Intervals:
        """Along the node's rows of all contigs end to end. Some may be empty."""
        sizes = np.array([each.node_lengths[node : node + 1][0] for each in self.segments])
        return Intervals(np.cumsum(sizes) - sizes, np.cumsum(sizes))

    def chromosomes(self, node: int) -> Chromosomes:
        spans = self.segment_spans(node)
        return Chromosomes(self.genome(node), self.segments, self.row_of[node], spans)


def joined_letters(parts: Sequence[Part]) -> Bytes:
    return np.concatenate([np.empty(0, np.uint8), *(part.letters() for part in parts)])
