"""The state of one segment on its way down the tree, held where kernels can change it."""

from typing import NamedTuple

import numpy as np
from numba import typeof
from numba.core import types
from numba.experimental import structref

from ..accelerate import brief_kernel, copy_items, kernel
from ..arrays import Bytes, Floats, Floats32, Ints, Ints32, with_room
from ..coding.codes import CODON_GRADES
from ..coding.roles import GRADE_SHIFT, NO_EXONS, Exons
from ..constraints import ConstraintTracks
from ..events import DELETION, INSERTION, SUBSTITUTION
from ..methylation import methylation_classes
from ..rate_variation import RateClasses, RateVariation
from ..regional import EVEN_RATES, draw_levels
from ..streams import Stream, choose, restart, uniform
from .runs import from_runs, in_column_order, to_runs

# The last axis of a lineage's counts: the fields of EventCounts.
ACCEPTED, ACCEPTED_BASES, REJECTED, REJECTED_BASES = range(4)

# Unknown bases at both ends of every sequence, so that models can read context unchecked.
PADDING = 32


class Traits(NamedTuple):
    """What the root's bases carry. A track that would change nothing is empty."""

    accept: Floats32
    roles: Ints32
    rate: Floats32  # over the top rate
    classes: RateClasses
    methylation: Bytes = np.empty(0, np.uint8)  # empty if no model heeds it
    level_rates: Floats = EVEN_RATES
    exons: Exons = NO_EXONS


def new_traits(
    bases: Bytes,
    tracks: ConstraintTracks,
    variation: RateVariation,
    stream: Stream,
    methylation: Bytes | None = None,
) -> Traits:
    """Draw each base's rates: the regional one into `bases`. Without constraints, no tracks.

    methylation: the classes, if they are known from more of the root than `bases`.
    """
    size, classes = len(bases), variation.classes
    if classes.top_rate > 1 and not len(tracks.accept):
        tracks = tracks._replace(accept=np.ones(size, np.float32))
    rate = np.empty(len(tracks.accept), np.float32)
    draw_rates(rate, classes, stream)
    roles = tracks.roles.copy()
    draw_grades(roles, tracks.exons, stream)
    traits = Traits(tracks.accept, roles, rate, classes, exons=tracks.exons)
    if variation.methylation:
        if methylation is None:
            methylation = methylation_classes(bases, variation.methylation)
        traits = traits._replace(methylation=methylation)
    if variation.regional:
        rates = draw_levels(bases, np.array(variation.regional), variation.indel_power, stream)
        traits = traits._replace(level_rates=rates)
    return traits


class Place(NamedTuple):
    """Where a lineage's first base lies in the root. A pilot's are spread over a whole contig."""

    contig: str
    first: int = 0
    spacing: float = 1


class LineageType(types.StructRef):  # type: ignore[misc, name-defined]
    pass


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
    thins_by_level: bool  # for a model that does not read the levels
    stream: Stream
    node: int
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


_NUMBA_TYPES = {
    Bytes: types.uint8[::1],
    Ints32: types.int32[::1],
    Floats32: types.float32[::1],
    Floats: types.float64[:, ::1],
    RateClasses: typeof(RateVariation().classes),
    Exons: typeof(NO_EXONS),
    Stream: types.uint64[::1],
    Ints: types.int64[:, :, ::1],
    int: types.int64,
    bool: types.boolean,
}
structref.register(LineageType)
structref.define_boxing(LineageType, Lineage)
_LINEAGE = LineageType(
    [(name, _NUMBA_TYPES[kind]) for name, kind in Lineage.__annotations__.items() if kind != Place]
)


@kernel
def new_lineage(
    bases: Bytes,
    core_start: int,
    core_stop: int,
    traits: Traits,
    nodes: int,
    logging: bool,
    stream: Stream,
) -> Lineage:
    """Start from stored bases that have PADDING unknown ones at each end."""
    lineage: Lineage = structref.new(_LINEAGE)
    size = len(bases)
    lineage.bases, lineage.ids = bases.copy(), np.empty(size, np.int32)
    lineage.left_ids, ids = np.empty(0, np.int32), lineage.ids
    for site in range(size):
        ids[site] = site
    lineage.slots = lineage.donors = lineage.copied_by = np.empty(0, np.int32)
    lineage.size = lineage.root_size = lineage.id_count = size
    lineage.core_start, lineage.core_stop = core_start, core_stop
    lineage.starts_contig = core_start == PADDING
    lineage.selective = len(traits.accept) > 0
    lineage.accept, lineage.roles, lineage.rate, lineage.classes = traits[:4]
    lineage.methylation, lineage.level_rates = traits.methylation, traits.level_rates
    lineage.exons, lineage.thins_by_level = traits.exons, False
    lineage.stream = stream
    lineage.node = lineage.neutral_substitutions = lineage.slotted = 0
    lineage.counts = np.zeros((nodes, 3, 4), np.int64)
    lineage.logging = logging
    lineage.log, lineage.log_letters = np.empty(0, np.int32), np.empty(0, np.uint8)
    lineage.log_size = lineage.log_letters_size = 0
    return lineage


@kernel
def draw_rates(rate: Floats32, classes: RateClasses, stream: Stream) -> None:
    for index in range(len(rate)):
        rate[index] = classes.speeds[choose(classes.cumulative_shares, stream)]


@kernel
def draw_grades(roles: Ints32, exons: Exons, stream: Stream) -> None:
    """A codon has the grade of its third base."""
    if len(exons.table) and exons.codon_factors[0] < exons.codon_factors[-1]:
        for index in range(len(roles)):
            roles[index] |= int(uniform(stream) * CODON_GRADES) << GRADE_SHIFT


@brief_kernel
def current_bases(lineage: Lineage) -> Bytes:
    """The stored bases as they stand, padding included. The next step invalidates the view."""
    return lineage.bases[: lineage.size]


@brief_kernel
def random_stream(lineage: Lineage) -> Stream:
    return lineage.stream


@brief_kernel
def thins(lineage: Lineage, share: float) -> bool:
    """Whether the driver will drop any of a step's mutations whole."""
    return lineage.selective or lineage.thins_by_level or share < 1


@brief_kernel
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
    for site, base_id in enumerate(ids):
        accept[site], rate[site] = lineage.accept[base_id], lineage.rate[base_id]
    methylation = np.empty(lineage.size if len(lineage.methylation) else 0, np.uint8)
    for site in range(len(methylation)):
        methylation[site] = lineage.methylation[lineage.ids[site]]
    roles, classes = lineage.roles, lineage.classes
    traits = Traits(accept, roles, rate, classes, methylation, lineage.level_rates, lineage.exons)
    counts = lineage.counts[lineage.node, SUBSTITUTION]
    made = counts[ACCEPTED] + counts[REJECTED]
    return lineage.bases[: lineage.size], traits, made, lineage.neutral_substitutions


@kernel
def snapshot(lineage: Lineage) -> tuple[Bytes, Ints32, int, int]:
    """What `restore` needs to come back to this node."""
    size = lineage.size
    bases = np.empty(size, np.uint8)
    copy_items(bases, 0, lineage.bases, 0, size)
    return bases, to_runs(lineage.ids[:size]), lineage.core_start, lineage.core_stop


@brief_kernel
def restore(
    lineage: Lineage, bases: Bytes, id_runs: Ints32, core_start: int, core_stop: int
) -> None:
    lineage.size = len(bases)
    lineage.bases = with_room(lineage.bases, len(bases))
    lineage.ids = with_room(lineage.ids, len(bases))
    copy_items(lineage.bases, 0, bases, 0, len(bases))
    from_runs(id_runs, lineage.ids)
    lineage.core_start, lineage.core_stop = core_start, core_stop


@brief_kernel
def start_edge(lineage: Lineage, node: int, key: int) -> None:
    lineage.node = node
    restart(lineage.stream, key, node)


@kernel
def core_lengths(lineage: Lineage, parents: Ints, root_length: int) -> Ints:
    """Of every node, also those that are not kept."""
    lengths, bases = np.full(len(parents), root_length), lineage.counts[:, :, ACCEPTED_BASES]
    for node in range(1, len(parents)):
        lengths[node] = lengths[parents[node]] + bases[node, INSERTION] - bases[node, DELETION]
    return lengths


@kernel
def history(lineage: Lineage) -> tuple[Ints, Ints32, Bytes, Ints32]:
    """The counts, the log with its letters, and the runs of all ids in order of columns."""
    ordered = in_column_order(lineage.root_size, inserted_after(lineage))
    log = lineage.log[: lineage.log_size].reshape(-1, 3)
    return lineage.counts, log, lineage.log_letters[: lineage.log_letters_size], ordered


@kernel
def inserted_after(lineage: Lineage) -> Ints32:
    return lineage.left_ids[: lineage.id_count - lineage.root_size]
