"""A whole simulation: calibrate the edges, cut the root into segments and schedule them."""

import math
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from .alignment import AlignedSegment
from .calibration import Calibration
from .constraints import NO_CONSTRAINTS, RateVariation
from .engine.commit import MOST_BASES, MOST_IDS
from .engine.lineage import PADDING
from .engine.walk import Segment, Walk
from .errors import InputError
from .models.interface import MutationModel
from .roots import Contig, DrawnLetters
from .stopping import Stop
from .streams import stream_key
from .tasks import run_ahead
from .tree import Tree

DRAWN_CONTIG = "chr1"
MARGIN = 200
_SEGMENT_CELLS = 2**25
_SHORTEST_SEGMENT, _LONGEST_SEGMENT = 2**13, 2**18
_TASK_CELLS = 2**21


@dataclass(frozen=True)
class Simulation:
    """What to simulate. The result depends on these fields, and not on the executor.

    root: the contigs, or the length of a root that each replicate draws from the background.
    rows: the nodes to align, in the order wanted; the tips by default.
    clade_models: a node's model acts on the edge above it and on its whole clade.
    raw_lengths: take lengths in each model's own unit (passes for EvoLSTM), uncalibrated.
    segment_length: by default it follows from the tree's size.
    hidden_rows: further nodes whose genomes are kept, though they are not aligned.
    reference: the node that the tips are compared with.
    calibration: pass one to all simulations of a root, and its work is done once.
    """

    tree: Tree
    root: Sequence[Contig] | int
    model: MutationModel
    seed: int
    rows: Sequence[int] | None = None
    clade_models: Mapping[int, MutationModel] = field(default_factory=dict)
    rate_variation: RateVariation = field(default_factory=RateVariation)
    raw_lengths: bool = False
    log_events: bool = False
    segment_length: int | None = None
    hidden_rows: Sequence[int] = ()
    reference: int = 0
    calibration: Calibration = field(default_factory=Calibration, compare=False)

    @property
    def row_nodes(self) -> tuple[int, ...]:
        return self.tree.tips if self.rows is None else tuple(self.rows)

    def contigs(self, replicate: int) -> Sequence[Contig]:
        if not isinstance(self.root, int):
            return self.root
        key = stream_key("drawn root", self.seed, replicate)
        return [Contig(DRAWN_CONTIG, DrawnLetters(self.root, self._models[0].background, key))]

    def run(
        self, replicates: Iterable[int] = (1,), executor: Executor | None = None, workers: int = 1
    ) -> Generator[AlignedSegment, None, None]:
        """Yield segments by replicate, contig and position, a few tasks ahead of the caller."""
        stop = Stop()
        walk = partial(self._walk.run, stop=stop)
        try:
            with closing(run_ahead(walk, self._tasks(replicates), executor, workers)) as done:
                for _, segments in done:
                    yield from segments
        finally:
            stop.requested = True

    @cached_property
    def _models(self) -> list[MutationModel]:
        models: list[MutationModel] = []
        for node, parent in enumerate(self.tree.parents):
            models.append(self.clade_models.get(node, models[parent] if node else self.model))
        return models

    @cached_property
    def _walk(self) -> Walk:
        self._check_growth()
        return Walk(
            tree=self.tree,
            parents=np.array(self.tree.parents),
            models=self._models,
            amounts=self._amounts(),
            rows=(*self.row_nodes, *self.hidden_rows),
            aligned_rows=len(self.row_nodes),
            classes=self.rate_variation.classes,
            log_events=self.log_events,
            seed=self.seed,
        )

    def _amounts(self) -> list[float]:
        """Each edge's length in its model's own unit. Models propose at the top rate."""
        if self.raw_lengths:
            return [length * self.rate_variation.classes.top_rate for length in self.tree.lengths]
        root = None if isinstance(self.root, int) else self.root
        amounts = self.calibration.amounts(self.tree, self._models, root, self.rate_variation)
        return list(amounts.tolist())

    def _check_growth(self) -> None:
        longest = max(len(contig.letters) for contig in self.contigs(1))
        sizes, inserted = [float(min(longest, self._segment_length))], 0.0
        for node, parent in enumerate(self.tree.parents[1:], start=1):
            gained, lost = self._models[node].indel_bases
            length, size = self.tree.lengths[node], sizes[parent]
            growth = min((gained - lost) * length, 100) or 1e-9
            sizes.append(size * math.exp(growth))
            inserted += size * gained * length * math.expm1(growth) / growth
            if sizes[-1] > MOST_BASES or inserted > MOST_IDS:
                raise InputError(
                    f"the model inserts {gained:,.1f} bases and deletes {lost:,.1f} for each "
                    f"substitution, so the alignment would grow out of bounds on the way to "
                    f"{self.tree.names[node]!r}; lower the rate or the lengths of insertions"
                )

    @property
    def _segment_length(self) -> int:
        return self.segment_length or min(
            max(_SEGMENT_CELLS // len(self.tree), _SHORTEST_SEGMENT), _LONGEST_SEGMENT
        )

    def _tasks(self, replicates: Iterable[int]) -> Iterator[list[Segment]]:
        task, cells = [], 0
        for replicate in replicates:
            for index, contig in enumerate(self.contigs(replicate)):
                for start, stop in pairwise(self._cuts(contig)):
                    task.append(_cut_segment(replicate, index, contig, start, stop))
                    cells += (stop - start + MARGIN) * len(self.tree)
                    if cells >= _TASK_CELLS:
                        yield task
                        task, cells = [], 0
        if task:
            yield task

    def _cuts(self, contig: Contig) -> list[int]:
        length = len(contig.letters)
        count = -(-length // self._segment_length)
        cuts = [length * index // count for index in range(1, count)]
        if contig.constraints:
            cuts = sorted({cut for cut in map(contig.constraints.next_cut, cuts) if cut < length})
        return [0, *cuts, length]


def _cut_segment(replicate: int, index: int, contig: Contig, start: int, stop: int) -> Segment:
    low, high = max(start - MARGIN, 0), min(stop + MARGIN, len(contig.letters))
    constraints = contig.constraints
    tracks = constraints.tracks(low - PADDING, high + PADDING) if constraints else NO_CONSTRAINTS
    return Segment(replicate, index, start, stop, start - low, contig.letters[low:high], tracks)
