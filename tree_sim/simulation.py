"""A whole simulation: calibrate the edges, cut the root into segments and schedule them."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from .alignment import AlignedSegment
from .constraints import RateVariation
from .engine.walk import Segment, Walk
from .models.interface import MutationModel
from .roots import Contig, DrawnLetters, sample_root
from .streams import stream_key
from .tree import Tree

DRAWN_CONTIG = "chr1"
MARGIN = 200
_SEGMENT_CELLS = 2**25
_SHORTEST_SEGMENT, _LONGEST_SEGMENT = 2**13, 2**18
_TASK_CELLS = 2**21
_DRAWN_SAMPLE = 2**20


@dataclass(frozen=True)
class Simulation:
    """What to simulate. The result depends on these fields, and not on the executor.

    root: the contigs, or the length of a root that each replicate draws from the background.
    rows: the nodes to align, in the order wanted; the tips by default.
    clade_models: a node's model acts on the edge above it and on its whole clade.
    raw_lengths: take lengths in each model's own unit (passes for EvoLSTM), uncalibrated.
    segment_length: by default it follows from the tree's size.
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
    ) -> Iterator[AlignedSegment]:
        """Yield segments by replicate, contig and position, a few tasks ahead of the caller."""
        pending: deque[Future[list[AlignedSegment]]] = deque()
        try:
            for task in self._tasks(replicates):
                if executor is None:
                    yield from self._walk.run(task)
                    continue
                pending.append(executor.submit(self._walk.run, task))
                if len(pending) > 2 * workers:
                    yield from pending.popleft().result()
            while pending:
                yield from pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()

    @cached_property
    def _models(self) -> list[MutationModel]:
        models: list[MutationModel] = []
        for node, parent in enumerate(self.tree.parents):
            models.append(self.clade_models.get(node, models[parent] if node else self.model))
        return models

    @cached_property
    def _walk(self) -> Walk:
        rates, shares = self.rate_variation.classes()
        return Walk(
            parents=self.tree.parents,
            last_children=[below[-1] if below else -1 for below in self.tree.children],
            models=self._models,
            # Models propose at the top rate, and the driver thins.
            amounts=[amount * float(rates.max()) for amount in self._amounts()],
            rows=self.row_nodes,
            rates=rates,
            rate_class_shares=shares,
            log_events=self.log_events,
            seed=self.seed,
        )

    def _amounts(self) -> list[float]:
        """Each edge's length in its model's own unit."""
        if self.raw_lengths:
            return list(self.tree.lengths)
        if isinstance(self.root, int):
            key = stream_key("drawn sample", self.seed)
            sample = DrawnLetters(_DRAWN_SAMPLE, self._models[0].background, key)[:]
        else:
            sample = sample_root(self.root)
        if not len(sample):
            return [0.0] * len(self.tree)
        depths = np.array(self.tree.depths)
        clocks = {
            model: model.calibrate(sample, depths, self.seed).tolist()
            for model in set(self._models[1:])
        }
        edges = list(enumerate(zip(self.tree.parents, self._models, strict=True)))[1:]
        return [
            0.0,
            *(clocks[model][node] - clocks[model][parent] for node, (parent, model) in edges),
        ]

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
        longest = self.segment_length or min(
            max(_SEGMENT_CELLS // len(self.tree), _SHORTEST_SEGMENT), _LONGEST_SEGMENT
        )
        length = len(contig.letters)
        count = -(-length // longest)
        cuts = [length * index // count for index in range(1, count)]
        if contig.constraints:
            cuts = sorted({contig.constraints.next_cut(cut) for cut in cuts} - {length})
        return [0, *cuts, length]


def _cut_segment(replicate: int, index: int, contig: Contig, start: int, stop: int) -> Segment:
    low, high = max(start - MARGIN, 0), min(stop + MARGIN, len(contig.letters))
    constraints = contig.constraints
    return Segment(
        replicate=replicate,
        contig=index,
        start=start,
        stop=stop,
        left_margin=start - low,
        letters=contig.letters[low:high],
        accept=constraints.accept(low, high) if constraints else None,
        coding_zones=constraints.coding_zones(low, high) if constraints else None,
    )
