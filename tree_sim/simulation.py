"""A whole simulation: calibrate the edges, cut the root into segments and schedule them."""

from bisect import bisect_right
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from itertools import cycle, pairwise
from typing import NamedTuple

import numpy as np

from .alignment import AlignedSegment
from .bases import MASKED
from .calibration import Calibration
from .constraints import NO_CONSTRAINTS, Constraints
from .engine.editor import Materials
from .engine.lineage import PADDING, Course
from .engine.start import Recipe
from .engine.walk import Segment, Walk, walk_segments
from .growth import check_indels, check_structure
from .intervals import Intervals, union
from .models.interface import MutationModel
from .rate_variation import RateVariation
from .roots import DRAWN_CONTIG, Contig, DrawnLetters, root_length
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


class Span(NamedTuple):
    """The tree of the root's bases up to `stop`, counted along all its contigs end to end."""

    stop: int
    tree: Tree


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
    spans: with these, `tree` only names the root and the tips, which each span's tree has too.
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
    spans: Sequence[Span] = ()
    calibration: Calibration = field(default_factory=Calibration, compare=False)

    @property
    def row_nodes(self) -> tuple[int, ...]:
        return self.tree.tips if self.rows is None else tuple(self.rows)

    @property
    def _root_model(self) -> MutationModel:
        return self.clade_models.get(0, self.model)

    def contigs(self, replicate: int) -> Sequence[Contig]:
        if not isinstance(self.root, int):
            return self.root
        key = stream_key("drawn root", self.seed, replicate)
        return [Contig(DRAWN_CONTIG, DrawnLetters(self.root, self._root_model.background, key))]

    def run(
        self,
        replicates: Iterable[int] = (1,),
        executor: Executor | None = None,
        workers: int = 1,
    ) -> Generator[AlignedSegment, None, None]:
        """Yield segments by replicate, contig and position."""
        return run_all([self], list(replicates), executor, workers)

    @property
    def _models(self) -> list[MutationModel]:
        """Each node's, or one for all."""
        if not self.clade_models:
            return [self.model]
        models: list[MutationModel] = []
        for node, parent in enumerate(self.tree.parents):
            models.append(self.clade_models.get(node, models[parent] if node else self.model))
        return models

    def _walk(self, tree: Tree, numbers: Mapping[int, int], longest: int) -> Walk:
        """numbers: each model's place among those of the run, by its id."""
        models, aligned, shown = self._models, self.row_nodes, None
        check_indels(tree, [model.indel_bases for model in models], longest)
        is_heeded = any(model.reads_methylation for model in models)
        lent = tuple(self.model.regional_variances), self.model.indel_power
        variation, recipe = _settled(self.rate_variation, *lent, is_heeded)
        if self.raw_lengths:  # models propose at the top rate
            amounts = np.array(tree.lengths, np.float64) * variation.classes.top_rate
        else:
            root = None if isinstance(self.root, int) else self.root
            amounts = self.calibration.amounts(tree, models, root, variation)
        rows = np.array((*aligned, *self.hidden_rows), np.int64)
        if tree is not self.tree:
            node_of = {tree.names[tip]: tip for tip in tree.tips}
            shown = np.array([0, *(node_of[name] for name in self.tree.names[1:])])
            rows = shown[rows]
        course = Course(np.array(tree.parents), amounts, rows, len(aligned), self.log_events)
        materials = self._materials(self.structure.library) if self.structure else None
        own = tuple([numbers[id(model)] for model in models])
        return Walk(course, own, recipe, self.seed, materials, shown)

    def _materials(self, library: Sequence[Family]) -> Materials:
        return Materials(
            lengths=np.array(self._timed_tree.lengths),
            background=self._root_model.background,
            library=np.concatenate([np.empty(0, np.uint8), *(each.letters for each in library)]),
            family_stops=np.cumsum([len(each.letters) for each in library], dtype=np.int64),
            mask=MASKED * self._terrain.is_soft_masked,
        )

    @cached_property
    def _timed_tree(self) -> Tree:
        """With its lengths in substitutions per site."""
        edges = zip(self.tree.lengths, cycle(self._models))
        lengths = tuple(float(n * (m.unit_length if self.raw_lengths else 1)) for n, m in edges)
        return replace(self.tree, lengths=lengths)

    @cached_property
    def _terrain(self) -> Terrain:
        return Terrain.of(self.contigs(1), has_islands=self.rate_variation.methylation == "auto")

    @cached_property
    def _odds(self) -> Odds:
        assert self.structure
        return Odds.of(self.structure)

    @property
    def _segment_length(self) -> int:
        nodes = len(self.spans[0].tree if self.spans else self.tree)
        return self.segment_length or min(
            max(_SEGMENT_CELLS // nodes, _SHORTEST_SEGMENT), _LONGEST_SEGMENT
        )

    def _segments(
        self,
        replicates: Iterable[int],
        numbers: Mapping[int, int],
        drawn: Callable[[History], None],
    ) -> Iterator[Segment]:
        lengths = [self.root] if isinstance(self.root, int) else [len(c.letters) for c in self.root]
        longest, stops = min(max(lengths), self._segment_length), [span.stop for span in self.spans]
        if self.structure:
            check_structure(self._timed_tree, self.structure, lengths, self._segment_length)
        all_cuts, walks = self._cuts(lengths, stops), dict[int, Walk]()
        for replicate in replicates:
            contigs, history, number, passed = self.contigs(replicate), None, 0, 0
            if self.structure:
                names, labels = [contig.name for contig in contigs], (self.seed, replicate)
                history = draw_history(
                    self._timed_tree, self._odds, self._terrain, names, all_cuts, labels
                )
                drawn(history)
            for index, cuts in enumerate(all_cuts):
                for start, stop in pairwise(cuts):
                    if (span := bisect_right(stops, passed + (start + stop) // 2)) not in walks:
                        tree = self.spans[span].tree if stops else self.tree
                        walks = {span: self._walk(tree, numbers, longest)}
                    script, number = history.script(number) if history else None, number + 1
                    yield _cut(walks[span], replicate, index, contigs[index], start, stop, script)
                passed += cuts[-1]

    def _cuts(self, lengths: Sequence[int], span_stops: Sequence[int]) -> list[list[int]]:
        """Of each contig, from 0 to its length."""
        all_cuts, passed, most = [], 0, self._segment_length
        for index, length in enumerate(lengths):
            count = -(-length // most)
            cuts = {length * part // count for part in range(1, count)}
            if cuts and (self.structure or self._constraints(index)):
                cuts = self._moved(cuts, index, passed)
            if span_stops:
                own = slice(*(bisect_right(span_stops, passed + end) for end in (0, length - 1)))
                ends = [stop - passed for stop in span_stops[own]]
                coding = (constraints := self._constraints(index)) and constraints.coding
                cuts.update(map(coding.between_codons, ends) if coding else ends)
            all_cuts.append([0, *sorted(cut for cut in cuts if 0 < cut < length), length])
            passed += length
        return all_cuts

    def _constraints(self, contig: int) -> Constraints | None:
        return None if isinstance(self.root, int) else self.root[contig].constraints

    def _moved(self, cuts: set[int], contig: int, origin: int) -> set[int]:
        """Out of exons, split codons and solid ground, if that is less than a segment away."""
        constraints, none = self._constraints(contig), Intervals.of(())
        coding = constraints and constraints.coding
        solid = self._terrain.solid_from(origin) if self.structure else none
        whole, moved = union(solid, coding.unparted if coding else none), set()
        for cut in cuts:
            clear = int(whole.stops[whole.overlapping(cut, cut)].max(initial=cut))
            is_near = clear - cut <= self._segment_length
            moved.add(clear if is_near else coding.between_codons(cut) if coding else cut)
        return moved


def run_all(
    simulations: Sequence[Simulation],
    replicates: Sequence[int],
    executor: Executor | None = None,
    workers: int = 1,
    drawn: Callable[[History], None] = lambda history: None,
) -> Generator[AlignedSegment, None, None]:
    """Yield the segments of each in turn, a few tasks ahead of the caller. Small ones share tasks.

    With a structure, `drawn` is given each replicate's history before any of its segments.
    """
    models = {id(m): m for each in simulations for m in (each.model, *each.clade_models.values())}
    stop, numbers = Stop(), {key: number for number, key in enumerate(models)}
    segments = (one for each in simulations for one in each._segments(replicates, numbers, drawn))
    walk = partial(walk_segments, list(models.values()), stop)
    try:
        with closing(run_ahead(walk, _tasks(segments), executor, workers)) as done:
            for _, aligned in done:
                yield from aligned
    finally:
        stop.requested = True


def is_one_task(simulations: Sequence[Simulation], replicates: int) -> bool:
    """Whether there is too little work to be worth another thread."""
    cells = 0
    for each in simulations:
        margins = MARGIN * (len(each.spans) + (1 if isinstance(each.root, int) else len(each.root)))
        if (
            cells := cells + (root_length(each.root) + margins) * len(each.tree)
        ) * replicates >= _TASK_CELLS:
            return False
    return True


def _tasks(segments: Iterable[Segment]) -> Iterator[list[Segment]]:
    task, cells = [], 0
    for segment in segments:
        task.append(segment)
        cells += (segment.stop - segment.start + MARGIN) * len(segment.walk.course.parents)
        if cells >= _TASK_CELLS:
            yield task
            task, cells = [], 0
    if task:
        yield task


@lru_cache(maxsize=16)
def _settled(
    given: RateVariation, variances: tuple[float, ...], indel_power: float, is_heeded: bool
) -> tuple[RateVariation, Recipe]:
    """With the main model's regional rates, unless it has others; and any heeded methylation."""
    if given.regional is None:
        given = replace(given, regional=variances, indel_power=indel_power)
    variation = replace(given, methylation=given.methylation if is_heeded else None)
    return variation, Recipe.of(variation)


def _cut(
    walk: Walk,
    replicate: int,
    index: int,
    contig: Contig,
    start: int,
    stop: int,
    script: Script | None,
) -> Segment:
    low, high = max(start - MARGIN, 0), min(stop + MARGIN, len(contig.letters))
    letters, tracks = contig.letters[low:high], NO_CONSTRAINTS
    if contig.constraints:
        tracks = contig.constraints.tracks(low - PADDING, high + PADDING, (start, stop))
    return Segment(
        walk, replicate, index, start, stop, contig.name, start - low, letters, tracks, script
    )
