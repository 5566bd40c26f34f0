"""The state of one segment on its way down the tree, held where kernels can change it."""

from typing import NamedTuple

import numpy as np
from numba import from_dtype, typeof
from numba.core import types
from numba.experimental import structref

from ..accelerate import OnDemand, accessor, brief_kernel, inlined, kernel, lean_kernel, zeroed
from ..arrays import Bytes, Floats, Floats32, Ints, Ints32, Records
from ..coding.roles import NO_EXONS, Exons
from ..events import SUBSTITUTION
from ..rate_variation import RateClasses, RateVariation
from ..streams import Stream, choose, restart
from .struct import Struct, address, finder_of
from .thinning import SUMS

# The last axis of a lineage's counts: the fields of EventCounts.
ACCEPTED, ACCEPTED_BASES, REJECTED, REJECTED_BASES = range(4)

# Unknown bases at both ends of every sequence, so that models can read context unchecked.
PADDING = 32


class Traits(NamedTuple):
    """What the root's bases carry. A track that would change nothing is empty."""

    accept: Floats32
    rate: Floats32  # over the top rate
    classes: RateClasses
    methylation: Bytes  # empty if no model heeds it
    level_rates: Floats


class Course(NamedTuple):
    """A tree, as kernels take it: an item for each node, in pre-order."""

    parents: Ints
    amounts: Floats
    rows: Ints  # the nodes to keep, in the order wanted
    aligned_rows: int  # how many of the first have columns
    logging: bool


#: Of a lineage that stays on one edge, and is not kept.
NO_COURSE = Course(np.full(1, -1), np.zeros(1), np.empty(0, np.int64), 0, False)

# For each node: the children that are yet to begin, and where its row and its fork are kept.
_VISIT = np.dtype(
    [
        (name, np.int64)
        for names in (
            ("is_kept", "children", "size", "core_start", "core_stop"),
            ("row_base", "row_run", "row_runs", "fork_base", "fork_run", "fork_runs"),
        )
        for name in names
    ]
)


class Workspace(NamedTuple):
    """What the driver notes of a step's events. It is kept, since most steps are short."""

    first_bases: Ints32  # where each one's new bases start
    verdicts: Bytes
    sums: Floats
    indels: Ints32
    spans: Ints
    masks: Bytes


@kernel
def make_room(lineage: "Lineage", events: int) -> None:
    most = events + events // 2 + 64
    firsts, indels = np.empty(most, np.int32), np.empty(most, np.int32)
    verdicts, masks = np.empty(most, np.uint8), np.empty(most, np.uint8)
    sums, spans = np.empty((most, SUMS)), np.empty((most + 1, 3), np.int64)
    lineage.work = Workspace(firsts, verdicts, sums, indels, spans, masks)


class Place(NamedTuple):
    """Where a lineage's first base lies in the root. A pilot's are spread over a whole contig."""

    contig: str
    first: int = 0
    spacing: float = 1


class Lineage(structref.StructRefProxy):  # type: ignore[misc]
    """An evolving sequence. Each base has an id for life; tracks and column order go by id.

    The core, [core_start, core_stop), is the segment itself. The margins around it evolve too,
    as context, but are neither logged nor kept.
    """

    place: Place  # kept in Python, where kernels cannot see it
    bases: Bytes
    ids: Ints32
    size: int
    root_size: int
    core_start: int
    core_stop: int
    starts_contig: bool
    id_count: int
    left_ids: Ints32  # from id root_size on: the base after which each was inserted
    selective: bool
    accept: Floats32
    roles: Ints32
    rate: Floats32
    classes: RateClasses
    exons: Exons
    methylation: Bytes
    level_rates: Floats
    is_regional: bool
    thins_by_level: bool  # for a model that does not read the levels
    judging: int  # the addresses of the kernels that heed tracks and roles, if there are any
    inheriting: int
    stream: Stream
    key: int  # of the edges' streams
    course: Course
    node: int
    visits: Records
    # The stored bases and the runs of ids of the rows so far, and of the forks to come back to.
    row_bases: Bytes
    row_runs: Ints32
    row_size: int
    row_run_size: int
    fork_bases: Bytes
    fork_runs: Ints32
    fork_size: int
    fork_run_size: int
    work: Workspace
    counts: Ints
    neutral_substitutions: int  # counted only if selective
    logging: bool
    log: Ints32  # the rows of the events, end to end
    log_size: int
    log_letters: Bytes
    log_letters_size: int
    # With a structure, by id: the slot that it is or follows; and if a copy, of what and by what.
    slots: Ints32
    donors: Ints32
    copied_by: Ints32
    slotted: int  # how many ids have those


_INTS, _BYTE = np.empty(0, np.int32), np.empty(0, np.uint8)
_NUMBA_TYPES = {
    Bytes: types.uint8[::1],
    Ints32: types.int32[::1],
    Floats32: types.float32[::1],
    Floats: types.float64[:, ::1],
    RateClasses: typeof(RateVariation().classes),
    Exons: typeof(NO_EXONS),
    Workspace: typeof(
        Workspace(_INTS, _BYTE, np.empty((0, 0)), _INTS, np.empty((0, 0), np.int64), _BYTE)
    ),
    Course: typeof(NO_COURSE),
    Records: from_dtype(_VISIT)[::1],
    Stream: types.uint64[::1],
    Ints: types.int64[:, :, ::1],
    int: types.int64,
    bool: types.boolean,
}
structref.define_boxing(Struct, Lineage)
_LINEAGE = Struct(
    [(name, _NUMBA_TYPES[kind]) for name, kind in Lineage.__annotations__.items() if kind != Place]
)

_BYTES = _NUMBA_TYPES[Bytes]
JUDGING = OnDemand(_LINEAGE, types.int32[:, ::1], _BYTES, _NUMBA_TYPES[Ints32])
INHERITING = OnDemand(_LINEAGE, types.int64, types.int64)
judge_by_address, inherit_by_address = JUDGING.call, INHERITING.call


@kernel
def new_lineage(
    bases: Bytes, core_start: int, core_stop: int, traits: Traits, course: Course, key: int
) -> Lineage:
    """Start from stored bases that have PADDING unknown ones at each end. It takes them over."""
    lineage: Lineage = structref.new(_LINEAGE)  # all 0 and empty
    size, ids, stream = len(bases), np.empty(len(bases), np.int32), np.empty(1, np.uint64)
    for site in range(size):
        ids[site] = site
    lineage.bases, lineage.ids = bases, ids
    lineage.size = lineage.root_size = lineage.id_count = size
    lineage.core_start, lineage.core_stop = core_start, core_stop
    lineage.starts_contig = core_start == PADDING
    lineage.selective = len(traits.accept) > 0
    lineage.accept, lineage.rate, lineage.classes = traits.accept, traits.rate, traits.classes
    lineage.methylation, lineage.level_rates = traits.methylation, traits.level_rates
    lineage.is_regional = traits.level_rates[0, 0] != 1
    restart(stream, key, 0)
    lineage.stream, lineage.key, lineage.course, lineage.logging = (
        stream,
        key,
        course,
        course.logging,
    )
    lineage.counts = zeroed(np.empty((len(course.parents), 3, 4), np.int64))
    visits = lineage.visits = zeroed(np.empty(len(course.parents), _VISIT))
    for node in range(1, len(visits)):
        visits[course.parents[node]].children += 1
    for row in range(len(course.rows)):
        visits[course.rows[row]].is_kept = 1
    lineage.row_bases = np.empty(len(course.rows) * (size + size // 16), np.uint8)
    return lineage


lineage_at = finder_of(_LINEAGE)


@brief_kernel
def address_of(lineage: Lineage) -> int:
    return address(lineage)


@lean_kernel
def draw_rates(rate: Floats32, classes: RateClasses, stream: Stream) -> None:
    for index in range(len(rate)):
        rate[index] = classes.speeds[choose(classes.cumulative_shares, stream)]


@accessor
def current_bases(lineage: Lineage) -> Bytes:
    """The stored bases as they stand, padding included. The next step invalidates the view."""
    return lineage.bases[: lineage.size]


@accessor
def random_stream(lineage: Lineage) -> Stream:
    return lineage.stream


@inlined
def thins(lineage: Lineage) -> bool:
    """Whether the driver will drop any of a step's mutations whole."""
    return lineage.selective or lineage.thins_by_level


@accessor
def surroundings(lineage: Lineage) -> tuple[Bytes, Ints32, Floats]:
    """The class of methylation of each id, each site's id, and the table of regional rates."""
    return lineage.methylation, lineage.ids, lineage.level_rates


@brief_kernel
def thin_by_level(lineage: Lineage, is_wanted: bool) -> None:
    lineage.thins_by_level = is_wanted


@kernel
def inheritance(lineage: Lineage) -> tuple[Bytes, Traits, int, int]:
    """A pilot's bases and traits as they stand; the substitutions that arose, and neutral ones."""
    ids = lineage.ids[: lineage.size * lineage.selective]
    accept, rate = np.empty(len(ids), np.float32), np.empty(len(ids), np.float32)
    accepts, rates = lineage.accept, lineage.rate
    classes_by_id, all_ids = lineage.methylation, lineage.ids
    for site in range(len(ids)):
        accept[site], rate[site] = accepts[ids[site]], rates[ids[site]]
    methylation = np.empty(lineage.size if len(classes_by_id) else 0, np.uint8)
    for site in range(len(methylation)):
        methylation[site] = classes_by_id[all_ids[site]]
    traits = Traits(accept, rate, lineage.classes, methylation, lineage.level_rates)
    counts = lineage.counts[lineage.node, SUBSTITUTION]
    made = counts[ACCEPTED] + counts[REJECTED]
    return lineage.bases[: lineage.size], traits, made, lineage.neutral_substitutions


@kernel
def inserted_after(lineage: Lineage) -> Ints32:
    return lineage.left_ids[: lineage.id_count - lineage.root_size]
