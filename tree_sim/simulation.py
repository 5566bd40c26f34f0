"""A whole simulation: calibrate the edges, cut the root into segments and schedule them."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from .alignment import AlignedSegment
from .bases import MASKED
from .calibration import Calibration
from .constraints import NO_CONSTRAINTS
from .engine.editor import Materials
from .engine.lineage import PADDING
from .engine.walk import Segment, Walk
from .growth import check_indels, check_structure
from .intervals import Intervals, union
from .models.interface import MutationModel
from .rate_variation import RateVariation
from .roots import DRAWN_CONTIG, Contig, DrawnLetters
from .stopping import Stop
from .streams import stream_key
from .structure.drawing import Odds
from .structure.history import History, Script, draw_history
from .structure.rates import Family, Structure
from .structure.terrain import Terrain
from .tasks import run_ahead
from .tree import Tree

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
    structure: the genome-scale events, if any.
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
    structure: Structure | None = None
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
        self,
        replicates: Iterable[int] = (1,),
        executor: Executor | None = None,
        workers: int = 1,
        drawn: Callable[[History], None] = lambda history: None,
    ) -> Generator[AlignedSegment, None, None]:
        """Yield segments by replicate, contig and position, a few tasks ahead of the caller.

        With a structure, `drawn` is given each replicate's history before any of its segments.
        """
        stop = Stop()
        walk, tasks = partial(self._walk.run, stop=stop), self._tasks(replicates, drawn)
        try:
            with closing(run_ahead(walk, tasks, executor, workers)) as done:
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
    def _variation(self) -> RateVariation:
        given, is_heeded = self.rate_variation, any(m.reads_methylation for m in self._models)
        if given.regional is None:
            given = given.with_regional_rates_of(self.model)
        return replace(given, methylation=given.methylation if is_heeded else None)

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
            variation=self._variation,
            log_events=self.log_events,
            seed=self.seed,
            materials=self._materials(self.structure.library) if self.structure else None,
        )

    def _materials(self, library: Sequence[Family]) -> Materials:
        return Materials(
            lengths=np.array(self._timed_tree.lengths),
            background=self._models[0].background,
            library=np.concatenate([np.empty(0, np.uint8), *(each.letters for each in library)]),
            family_stops=np.cumsum([len(each.letters) for each in library], dtype=np.int64),
            mask=MASKED * self._terrain.is_soft_masked,
        )

    @cached_property
    def _timed_tree(self) -> Tree:
        """With its lengths in substitutions per site."""
        edges = zip(self.tree.lengths, self._models, strict=True)
        lengths = tuple(float(n * (m.unit_length if self.raw_lengths else 1)) for n, m in edges)
        return replace(self.tree, lengths=lengths)

    @cached_property
    def _terrain(self) -> Terrain:
        return Terrain.of(self.contigs(1), has_islands=self.rate_variation.methylation == "auto")

    @cached_property
    def _odds(self) -> Odds | None:
        return Odds.of(self.structure) if self.structure else None

    def _amounts(self) -> list[float]:
        """Each edge's length in its model's own unit. Models propose at the top rate."""
        if self.raw_lengths:
            return [length * self.rate_variation.classes.top_rate for length in self.tree.lengths]
        root = None if isinstance(self.root, int) else self.root
        amounts = self.calibration.amounts(self.tree, self._models, root, self._variation)
        return list(amounts.tolist())

    def _check_growth(self) -> None:
        lengths = [len(contig.letters) for contig in self.contigs(1)]
        indel_bases = [model.indel_bases for model in self._models]
        check_indels(self.tree, indel_bases, min(max(lengths), self._segment_length))
        if self.structure:
            check_structure(self._timed_tree, self.structure, lengths, self._segment_length)

    @property
    def _segment_length(self) -> int:
        return self.segment_length or min(
            max(_SEGMENT_CELLS // len(self.tree), _SHORTEST_SEGMENT), _LONGEST_SEGMENT
        )

    def _tasks(
        self, replicates: Iterable[int], drawn: Callable[[History], None]
    ) -> Iterator[list[Segment]]:
        task, cells = [], 0
        for replicate in replicates:
            contigs, history = self.contigs(replicate), None
            if self._odds:
                names, labels = [contig.name for contig in contigs], (self.seed, replicate)
                history = draw_history(
                    self._timed_tree, self._odds, self._terrain, names, self._cuts, labels
                )
                drawn(history)
            spans = ((n, *span) for n, cuts in enumerate(self._cuts) for span in pairwise(cuts))
            for number, (index, start, stop) in enumerate(spans):
                script = history.script(number) if history else None
                task.append(_cut_segment(replicate, index, contigs[index], start, stop, script))
                cells += (stop - start + MARGIN) * len(self.tree)
                if cells >= _TASK_CELLS:
                    yield task
                    task, cells = [], 0
        if task:
            yield task

    @cached_property
    def _cuts(self) -> list[list[int]]:
        """Of each contig, from 0 to its length."""
        all_cuts, passed = [], 0
        for contig in self.contigs(1):
            length = len(contig.letters)
            count = -(-length // self._segment_length)
            cuts = {length * index // count for index in range(1, count)}
            if cuts and (self.structure or contig.constraints):
                cuts = self._moved(cuts, contig, passed)
            all_cuts.append([0, *sorted(cut for cut in cuts if cut < length), length])
            passed += length
        return all_cuts

    def _moved(self, cuts: set[int], contig: Contig, origin: int) -> set[int]:
        """Out of exons, split codons and solid ground, if that is less than a segment away."""
        coding, none = contig.constraints and contig.constraints.coding, Intervals.of(())
        solid = self._terrain.solid_from(origin) if self.structure else none
        whole, moved = union(solid, coding.unparted if coding else none), set()
        for cut in cuts:
            clear = int(whole.stops[whole.overlapping(cut, cut)].max(initial=cut))
            is_near = clear - cut <= self._segment_length
            moved.add(clear if is_near else coding.between_codons(cut) if coding else cut)
        return moved


def _cut_segment(
    replicate: int, index: int, contig: Contig, start: int, stop: int, script: Script | None
) -> Segment:
    low, high = max(start - MARGIN, 0), min(stop + MARGIN, len(contig.letters))
    letters, tracks = contig.letters[low:high], NO_CONSTRAINTS
    if contig.constraints:
        tracks = contig.constraints.tracks(low - PADDING, high + PADDING, (start, stop))
    return Segment(replicate, index, start, stop, contig.name, start - low, letters, tracks, script)
