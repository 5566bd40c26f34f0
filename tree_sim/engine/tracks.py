"""Where the driver meets rates and constraints. It calls these by address, if a run has any."""

from ..accelerate import brief_kernel, kernel, lean_kernel
from ..arrays import Bytes, Ints32, with_room
from ..events import KIND, LENGTH, POSITION, SUBSTITUTION
from .commit import core_of, in_core
from .lineage import INHERITING, JUDGING, REJECTED, REJECTED_BASES, Lineage, draw_rates, thins
from .thinning import KEPT, REFUSED, Tracks, accept_between, judge


def heed_tracks(lineage: Lineage) -> None:
    """For a lineage with accept probabilities, or one that will be thinned by level."""
    call_by_address(lineage, JUDGING.address(_judge), INHERITING.address(inherit_tracks))


@brief_kernel
def call_by_address(lineage: Lineage, judging: int, inheriting: int) -> None:
    lineage.judging, lineage.inheriting = judging, inheriting


@lean_kernel
def _judge(lineage: Lineage, events: Ints32, new_bases: Bytes, mutations: Ints32) -> None:
    give_verdicts(lineage, events, mutations)
    carry_out_verdicts(lineage, events)


@lean_kernel
def give_verdicts(lineage: Lineage, events: Ints32, mutations: Ints32) -> None:
    verdicts, sums = lineage.work.verdicts, lineage.work.sums
    for event in range(len(events)):
        verdicts[event] = KEPT
    if thins(lineage):
        levels = lineage.level_rates[: len(lineage.level_rates) * lineage.thins_by_level]
        tracks = Tracks(lineage.bases, lineage.ids, lineage.accept, lineage.rate, levels)
        judge(tracks, lineage.classes, events, mutations, lineage.stream, sums, verdicts)


@lean_kernel
def carry_out_verdicts(lineage: Lineage, events: Ints32) -> None:
    """Also count what constraints refused, and the substitutions left at neutral sites."""
    core, counts, verdicts = core_of(lineage), lineage.counts[lineage.node], lineage.work.verdicts
    ids, accept, neutral = lineage.ids, lineage.accept, 0
    for event in range(len(events)):
        kind, position, length = events[event, KIND], events[event, POSITION], events[event, LENGTH]
        events[event, LENGTH] = length * (verdicts[event] == KEPT)
        if verdicts[event] == REFUSED:
            refused = in_core(core, kind, position, length)
            counts[kind, REJECTED] += refused > 0
            counts[kind, REJECTED_BASES] += refused
        elif len(accept) and kind == SUBSTITUTION:
            neutral += events[event, LENGTH] * (accept[ids[position]] == 1)
    lineage.neutral_substitutions += neutral


@kernel
def inherit_tracks(lineage: Lineage, position: int, length: int) -> None:
    if not lineage.selective:
        return
    first, stop = lineage.id_count, lineage.id_count + length
    lineage.accept = with_room(lineage.accept, stop)
    lineage.rate = with_room(lineage.rate, stop)
    accept = lineage.accept
    between = accept_between(lineage.bases, lineage.ids, accept, position)
    for new_id in range(first, stop):
        accept[new_id] = between
    draw_rates(lineage.rate[first:stop], lineage.classes, lineage.stream)
