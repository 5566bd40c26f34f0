"""One replicate: the alignment store, and each node's genome over it."""

from bisect import bisect_right
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from .alignment import AlignedSegment
from .arrays import Bytes, Ints
from .bases import COMPLEMENT_OF_LETTER
from .engine.runs import shared_runs
from .events import KIND_NAMES, EventCounts
from .genomes import PLUS, Blocks, Genome, placed_blocks
from .simulation import Simulation
from .spool import Column, Spool
from .tree import Tree

_MEMORY_BUDGET = 2**26
_BASES_AT_ONCE = 2**24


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
        letters = self.segment.sequence(self.row)[self.start : self.stop]
        return letters if self.strand == PLUS else COMPLEMENT_OF_LETTER[letters[::-1]]


@dataclass(frozen=True, repr=False)
class Replicate:
    """All that happened on a tree. Genomes and blocks exist for the nodes that have a row.

    lengths: [contig, node], of the rows without gaps.
    rearranged: the genomes that are not simply the contigs.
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

    @classmethod
    def each_of(
        cls,
        simulation: Simulation,
        replicates: Sequence[int],
        executor: Executor | None = None,
        workers: int = 1,
        spool_folder: Path | None = None,
        watch: Callable[[AlignedSegment], None] = lambda segment: None,
    ) -> Generator[Self, None, None]:
        """Run a simulation. Later replicates go on meanwhile; big ones wait in `spool_folder`."""
        with closing(simulation.run(replicates, executor, workers)) as segments:
            for replicate in replicates:
                spool = Spool(spool_folder, _MEMORY_BUDGET if spool_folder else np.inf)
                yield cls._gathered(simulation, replicate, segments, spool, watch)

    @classmethod
    def _gathered(
        cls,
        simulation: Simulation,
        replicate: int,
        segments: Iterator[AlignedSegment],
        spool: Spool,
        watch: Callable[[AlignedSegment], None],
    ) -> Self:
        roots, tree = simulation.contigs(replicate), simulation.tree
        contigs = [AlignedContig(root.name, [], []) for root in roots]
        lengths = np.zeros((len(roots), len(tree)), np.int64)
        counts = np.zeros((len(tree), len(KIND_NAMES), len(EventCounts._fields)), np.int64)
        for root, contig, passed in zip(roots, contigs, lengths, strict=True):
            for segment in segments:
                watch(segment)
                contig.segments.append(segment.kept_in(spool))
                contig.node_starts.append(spool.keep(passed.copy()))
                passed += segment.node_lengths[:]
                counts += segment.event_counts[:]
                if segment.root_stop == len(root.letters):
                    break
        rows = simulation.row_nodes, tuple(simulation.hidden_rows), simulation.reference
        return cls(
            tree, *rows, contigs, lengths, EventCounts.of(counts), simulation.seed, replicate
        )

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

    def chromosomes(self, node: int) -> Iterator[list[Part]]:
        """What each chromosome of a node is made of, in order. No letter is read yet."""
        genome = self.genome(node)
        pieces = list(zip(*(column.tolist() for column in genome.pieces[1:]), strict=True))
        for first, stop in pairwise(genome.first_pieces.tolist()):
            yield [part for piece in pieces[first:stop] for part in self._parts(node, *piece)]

    def _parts(self, node: int, contig: int, start: int, stop: int, strand: int) -> list[Part]:
        def own(starts: Column) -> int:
            return int(starts[node : node + 1][0])

        _, segments, node_starts = self.contigs[contig]
        first = bisect_right(node_starts, start, key=own) - 1
        bounds = [*map(own, node_starts[first : bisect_right(node_starts, stop, key=own)]), stop]
        return [
            Part(segments[index], self.row_of[node], max(start - low, 0), high - low, strand)
            for index, (low, high) in enumerate(pairwise(bounds), start=first)
        ][::strand]

    def blocks(self, node: int, other: int) -> Blocks:
        """Every pair of homologous bases of two genomes, in the first one's order."""
        shared = self._stored_blocks(node, other)(range(len(self.contigs)))
        return placed_blocks(self.genome(node), self.genome(other), *shared)

    def blocks_by_chromosome(self, node: int, other: int) -> Iterator[Blocks]:
        """The same for each chromosome of the first in turn, with only a few in memory."""
        genome, partner = self.genome(node), self.genome(other)
        stored = self._stored_blocks(node, other)
        batches = np.flatnonzero(np.diff(np.cumsum(genome.lengths) // _BASES_AT_ONCE, prepend=-1))
        for first, stop in pairwise([*batches.tolist(), len(genome.names)]):
            contigs = genome.pieces.contig[genome.first_pieces[first] : genome.first_pieces[stop]]
            blocks = placed_blocks(genome, partner, *stored(np.unique(contigs).tolist()))
            bounds = np.searchsorted(blocks.chromosome, np.arange(first, stop + 1)).tolist()
            yield from (blocks.take(slice(*span)) for span in pairwise(bounds))

    def _stored_blocks(self, *nodes: int) -> Callable[[Sequence[int]], Ints]:
        """For some contigs: the two starts, along all contigs end to end, and the length."""
        rows, lengths = [self.row_of[node] for node in nodes], self.lengths[:, nodes]
        offsets = np.cumsum(lengths, axis=0) - lengths

        def of(contigs: Sequence[int]) -> Ints:
            parts = [np.empty((0, 3), np.int64)]
            for contig in contigs:
                passed = offsets[contig].copy()
                for segment in self.contigs[contig].segments:
                    first, second = map(segment.id_runs.row, rows)
                    parts.append(shared_runs(first, first[:, 0].argsort(), second, passed))
            return np.concatenate(parts).T

        return of


def joined_letters(parts: Sequence[Part]) -> Bytes:
    return np.concatenate([np.empty(0, np.uint8), *(part.letters() for part in parts)])
