"""Segments on their way down their trees."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ..accelerate import holding_the_gil
from ..alignment import AlignedSegment
from ..arrays import Bytes, Ints
from ..constraints import ConstraintTracks
from ..models.interface import CompiledModel, MutationModel
from ..regional import TOP_RATE
from ..spool import Ragged
from ..stopping import Stop, check_stop, watching
from ..streams import stream_key
from ..structure.history import Script
from .descent import Edges, finish, go_on
from .editor import Editor, Materials
from .lineage import Course, Lineage, Place, thin_by_level
from .start import Recipe, start
from .tracks import heed_tracks

# Below this, a kernel ends sooner than its thread would get the GIL back.
_BRIEF_CELLS = 2**17
_start_briefly, _finish_briefly = holding_the_gil(start), holding_the_gil(finish)


class Walk(NamedTuple):
    """All that the segments of one tree share."""

    course: Course
    models: tuple[int, ...]  # by node, among those of the run; or one for all
    recipe: Recipe
    seed: int
    materials: Materials | None = None  # with a structure
    shown_nodes: Ints | None = None  # if the result has another tree, each of its nodes in this one


class Segment(NamedTuple):
    """Root bases [start, stop) of a contig, with the margins that give them context."""

    walk: Walk
    replicate: int
    contig: int
    start: int
    stop: int
    contig_name: str
    left_margin: int
    letters: Bytes
    tracks: ConstraintTracks  # of the padding too
    script: Script | None = None

    @property
    def place(self) -> tuple[int, ...]:
        return self.walk.seed, self.replicate, self.contig, self.start

    @property
    def is_brief(self) -> bool:
        return len(self.letters) * len(self.walk.course.parents) < _BRIEF_CELLS


def walk_segments(
    models: Sequence[MutationModel], stop: Stop, segments: list[Segment]
) -> list[AlignedSegment]:
    """A compiled model takes all that are its own in one call, since each call needs the GIL."""
    aligned: list[AlignedSegment] = []
    with watching(stop):
        for (numbers, has_script), group in groupby(segments, _needs):
            model, some = models[numbers[0]], list(group)
            if has_script or len(numbers) > 1 or not isinstance(model, CompiledModel):
                aligned += [_walk_in_python(segment, models) for segment in some]
                continue
            lineages = [_start(segment, model.reads_regional_rates) for segment in some]
            model.evolve_all(Edges.of(lineages, None, model.reads_regional_rates))
            aligned += map(_align, some, lineages)
    return aligned


def _needs(segment: Segment) -> tuple[tuple[int, ...], bool]:
    return segment.walk.models, bool(segment.script)


def _walk_in_python(segment: Segment, models: Sequence[MutationModel]) -> AlignedSegment:
    walk, editor = segment.walk, None
    lineage = _start(segment, all(models[each].reads_regional_rates for each in set(walk.models)))
    lineage.place = Place(segment.contig_name, segment.start - segment.left_margin)
    if segment.script and walk.materials:
        key = stream_key("new DNA", *segment.place)
        editor = Editor(lineage, segment.script, walk.materials, walk.course.amounts, key)
    for node, amount in enumerate(walk.course.amounts.tolist()):
        check_stop()
        model = models[walk.models[node % len(walk.models)]]
        advance = partial(evolve, lineage, model, len(walk.recipe.variances) > 0)
        if editor:
            editor.evolve(node, advance, amount)
        elif amount > 0:
            advance(amount)
        go_on(lineage)
    aligned = _align(segment, lineage)
    return editor.finish(aligned) if editor else aligned


def _start(segment: Segment, reads_levels: bool) -> Lineage:
    core = segment.left_margin, segment.left_margin + segment.stop - segment.start
    walk, key = segment.walk, stream_key("edges", *segment.place)
    begin = _start_briefly if segment.is_brief else start
    lineage = begin(segment.letters, *core, segment.tracks.accept, walk.recipe, walk.course, key)
    if len(segment.tracks.roles):
        from .genes import heed_genes

        heed_genes(lineage, segment.tracks.roles, segment.tracks.exons)
    elif len(segment.tracks.accept) or walk.recipe.needs_thinning(reads_levels):
        heed_tracks(lineage)
    return lineage


def _align(segment: Segment, lineage: Lineage) -> AlignedSegment:
    end = _finish_briefly if segment.is_brief else finish
    found = end(lineage, segment.stop - segment.start)
    letters, id_runs, offsets, columns, width, lengths, counts, log, log_letters, logged = found
    if (shown := segment.walk.shown_nodes) is not None:
        lengths, totals = lengths[shown], counts.sum(axis=0)
        counts = np.zeros((len(shown), *totals.shape), np.int64)
        counts[0] = totals
    return AlignedSegment(
        segment.start,
        segment.stop,
        segment.walk.course.aligned_rows,
        width,
        Ragged(letters, offsets[0]),
        Ragged(id_runs, offsets[1]),
        columns,
        lengths,
        counts,
        Ragged(log, logged[0]),
        Ragged(log_letters, logged[1]),
    )


def evolve(lineage: Lineage, model: MutationModel, is_regional: bool, amount: float) -> None:
    """A model that does not read the regional rates proposes at the highest, and is thinned."""
    if is_regional:
        thin_by_level(lineage, not model.reads_regional_rates)
    model.evolve(
        lineage, amount * (TOP_RATE if is_regional and not model.reads_regional_rates else 1)
    )
