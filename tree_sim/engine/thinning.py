"""Proposals are thinned for uneven rates and constraints.

A mutation is the events that arise together, and it is kept or dropped whole. Its rate is the mean
of the sites that it substitutes, and its accept probability is the lowest of its events'.
An invariant site, like an unknown base, is spared without stopping the rest.
"""

from typing import NamedTuple

from ..accelerate import inlined, lean_kernel
from ..arrays import Bytes, Floats, Floats32, Ints32
from ..bases import LEVEL_SHIFT, UNKNOWN
from ..events import INSERTION, KIND, LENGTH, POSITION, SUBSTITUTION
from ..rate_variation import RateClasses
from ..regional import OF_ALL, OF_INDELS, TOP_RATE
from ..streams import Stream, uniform

KEPT, NEVER_AROSE, REFUSED = range(3)
# What is summed up for each mutation, in the row of its first event.
_RATES, _SUBSTITUTIONS, _ACCEPT, _DRAW, SUMS = range(5)


class Tracks(NamedTuple):
    """`accept` and `rate` go by id, and are empty if all bases are neutral and alike."""

    bases: Bytes
    ids: Ints32
    accept: Floats32
    rate: Floats32
    level_rates: Floats  # empty unless they are the driver's to apply


@lean_kernel
def judge(
    tracks: Tracks,
    classes: RateClasses,
    events: Ints32,
    mutations: Ints32,
    stream: Stream,
    sums: Floats,
    verdicts: Bytes,
) -> None:
    """Give each event the verdict on its mutation, from one draw."""
    selective = len(tracks.accept) > 0
    for event in range(len(events)):
        first = mutations[event] if len(mutations) else event
        if first == event:
            sums[event, _RATES], sums[event, _SUBSTITUTIONS] = 0, 0
            sums[event, _ACCEPT], sums[event, _DRAW] = 1, uniform(stream)
        kind, position, length = events[event, KIND], events[event, POSITION], events[event, LENGTH]
        if not (selective and length):
            continue
        base_id = tracks.ids[position]
        if kind != SUBSTITUTION:
            accept = _indel_accept(tracks, kind, position, length)
        elif tracks.rate[base_id] > 0:
            accept = tracks.accept[base_id]
            sums[first, _RATES] += tracks.rate[base_id]
            sums[first, _SUBSTITUTIONS] += 1
        else:
            accept, events[event, LENGTH] = 1, 0
        sums[first, _ACCEPT] = min(sums[first, _ACCEPT], accept)
    for event in range(len(events)):
        first = mutations[event] if len(mutations) else event
        arises, substitutions = 1 / classes.top_rate, sums[first, _SUBSTITUTIONS]
        if substitutions:
            arises = sums[first, _RATES] / substitutions
            if events[event, KIND] != SUBSTITUTION:  # it need not make up for invariant sites
                arises *= classes.cumulative_shares[-2]
        if len(tracks.level_rates):
            site = events[first, POSITION]
            site -= tracks.bases[site] & UNKNOWN > 0  # an insertion may go before one
            level = tracks.bases[site] >> LEVEL_SHIFT
            arises *= tracks.level_rates[OF_ALL, level] / TOP_RATE
            if events[first, KIND] != SUBSTITUTION:
                arises *= tracks.level_rates[OF_INDELS, level]
        draw, accept = sums[first, _DRAW], sums[first, _ACCEPT]
        verdicts[event] = NEVER_AROSE if draw >= arises else REFUSED * (draw >= arises * accept)


@inlined
def _indel_accept(tracks: Tracks, kind: int, position: int, length: int) -> float:
    if kind == INSERTION:
        return accept_between(tracks.bases, tracks.ids, tracks.accept, position)
    probability = 1.0
    for base_id in tracks.ids[position : position + length]:
        probability *= tracks.accept[base_id]
    return probability


@inlined
def accept_between(bases: Bytes, ids: Ints32, accept: Floats32, position: int) -> float:
    """The accept probability of the place before a base: that of its freer known neighbour."""
    freest = 0.0
    for site in range(position - 1, position + 1):
        if not bases[site] & UNKNOWN:
            freest = max(freest, accept[ids[site]])
    return freest
