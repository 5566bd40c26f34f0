"""The rules that decide which proposed events are kept."""

from functools import cache

import numpy as np
import pytest
from simulating import Scripted, branch, letters, real_dna, uniform_dna

from tree_sim.coding.codes import Preferences
from tree_sim.coding.transcripts import Coding, Transcript
from tree_sim.constraints import ConservedRegion, Constraints
from tree_sim.engine.lineage import PADDING
from tree_sim.events import DELETION, INSERTION, SUBSTITUTION
from tree_sim.models.interface import Deletion, Insertion, StepModel, Substitution
from tree_sim.models.registry import load_model
from tree_sim.rate_variation import RateVariation


def in_frame(root, spans):
    return Constraints(coding=Coding([Transcript([span]) for span in spans], root, Preferences()))


REPEATS = 20_000
UNIT = [1, 0.5, 0.4, 0.1, 1]


def run_units(script, steps=1):
    accept = np.tile(np.float32(UNIT), REPEATS)
    constraints = Constraints([ConservedRegion(0, len(accept), accept)])
    root = letters("A" * len(accept))
    return branch(Scripted(script), root, constraints, steps, raw_lengths=True)[0].counts


@pytest.mark.parametrize(
    ("event", "kind", "expected"),
    [
        (Substitution(2, 1), SUBSTITUTION, 0.4),
        (Deletion(1, 2), DELETION, 0.5 * 0.4),
        (Insertion(3, [1]), INSERTION, 0.4),
        (Insertion(4, [1]), INSERTION, 1),
    ],
)
def test_each_kind_of_event_is_kept_with_its_stated_probability(event, kind, expected):
    starts = range(PADDING, PADDING + len(UNIT) * REPEATS, len(UNIT))
    counts = run_units(lambda *_: [event._replace(position=s + event.position) for s in starts])
    assert counts.accepted[1, kind] / REPEATS == pytest.approx(expected, abs=0.012)
    assert counts.accepted[1, kind] + counts.rejected[1, kind] == REPEATS


def test_inserted_bases_inherit_the_probability_that_let_them_in():
    def script(step, sequence, _):
        if step == 0:
            return [Insertion(PADDING + 5 * unit + 3, [1, 1]) for unit in range(REPEATS)]
        return [Substitution(site, 2) for site in np.flatnonzero(sequence == 1).tolist()]

    counts = run_units(script, steps=2)
    assert counts.accepted[1, SUBSTITUTION] / (2 * counts.accepted[1, INSERTION]) == pytest.approx(
        0.4, abs=0.015
    )


def test_overlapping_regions_give_the_lowest_probability():
    regions = [ConservedRegion(1, 4, np.float32([0.25, 1, 0.75])), ConservedRegion(2, 6, 0.5)]
    assert Constraints(regions).accept(0, 7).tolist() == [1, 0.25, 0.5, 0.5, 0.5, 0.5, 1]
    assert Constraints(regions).accept(3, 5).tolist() == [0.5, 0.5]


class PlainModel(StepModel):
    longest_step = 0.05

    def propose(self, sequence, step, rng):
        for site in np.flatnonzero(rng.random(len(sequence)) < step).tolist():
            yield Substitution(site, (int(sequence[site]) + int(rng.integers(1, 4))) % 4)
        for site in np.flatnonzero(rng.random(len(sequence)) < step / 10).tolist():
            length = int(rng.integers(1, 7))
            yield Deletion(site, length) if rng.random() < 0.5 else Insertion(site, [0] * length)


@cache
def model_named(name):
    return PlainModel() if name == "plain" else load_model(name)


MODEL_KINDS = ["gtr", "plain", "evolstm", "evolstm-paper"]
every_model_kind = pytest.mark.parametrize("name", MODEL_KINDS)


def homologues(segments):
    """For each root base, its place in the child or -1; and the child."""
    places, children, start = [], [], 0
    for segment in segments:
        place = np.full(segment.width, -1)
        place[segment.columns(1)] = start + np.arange(len(segment.sequence(1)))
        places.append(place[segment.columns(0)])
        children.append(segment.sequence(1))
        start += len(children[-1])
    return np.concatenate(places), np.concatenate(children)


def branch_options(name, length):
    """The paper's network is slow, so its few passes go uncalibrated."""
    return {"length": 12, "raw_lengths": True} if name == "evolstm-paper" else {"length": length}


@every_model_kind
def test_frozen_bases_never_change_and_are_never_parted(name):
    root = real_dna()[:6000]
    spans = [(start, start + 1 + start % 41) for start in range(0, 5900, 90)]
    constraints = Constraints([ConservedRegion(*span, 0.0) for span in spans])
    options = branch_options(name, 2) | {"segment_length": 700}
    places, child = homologues(branch(model_named(name), root, constraints, **options))
    for start, stop in spans:
        assert places[start:stop].tolist() == list(
            range(places[start], places[start] + stop - start)
        )
        assert child[places[start:stop]].tobytes() == root[start:stop].tobytes()
    assert np.mean((places < 0) | (child[places] != root)) > 0.03


@pytest.mark.parametrize(
    ("name", "gamma_shape"), [*((name, None) for name in MODEL_KINDS), ("gtr", 2), ("evolstm", 2)]
)
def test_a_probability_of_a_fifth_slows_substitutions_fivefold(name, gamma_shape):
    slow_model = name == "evolstm-paper"
    root = uniform_dna(100_000 if slow_model else 400_000)
    options = {"length": 4, "raw_lengths": True} if slow_model else {"length": 0.04}
    options["rate_variation"] = RateVariation(gamma_shape)
    neutral, slowed = (
        sum(
            segment.counts.accepted[1, SUBSTITUTION]
            for segment in branch(model_named(name), root, constraints, **options)
        )
        for constraints in (None, Constraints([ConservedRegion(0, len(root), 0.2)]))
    )
    assert neutral / slowed == pytest.approx(5, rel=0.12 if slow_model else 0.07)


@every_model_kind
def test_a_cds_keeps_its_ends_and_its_frame_even_where_others_overlap_it(name):
    root = real_dna()[:30_000]
    coding = [(s + shift, s + shift + 200) for s in range(0, 29_500, 400) for shift in (0, 101)]
    options = branch_options(name, 0.6) | {"segment_length": 1000}
    segments = branch(model_named(name), root, in_frame(root, coding), **options)
    places, _ = homologues(segments)
    assert len(segments) > 20
    assert not any(a < segment.root_start < b for segment in segments for a, b in coding)
    resized = 0
    for start, stop in coding:
        assert min(places[start], places[stop - 1]) >= 0
        sites = start + np.flatnonzero(places[start:stop] >= 0)
        assert len(set((places[sites] - sites) % 3)) == 1
        resized += places[stop - 1] - places[start] != stop - 1 - start
    assert resized > 3
    assert sum(segment.counts.rejected[1, DELETION] for segment in segments) > 20


def test_a_cds_over_the_origin_keeps_its_frame_at_both_ends_of_the_contig():
    model = load_model("jc69", insertion_rate=3, deletion_rate=1)
    whole_circle = in_frame(uniform_dna(30), [(15, 45)])
    segments = branch(model, uniform_dna(30), whole_circle, 1, 200, segment_length=10)
    sizes = np.array([segment.row_lengths[1] for segment in segments]).reshape(200, -1).sum(axis=1)
    assert len(set(sizes)) > 3
    assert not (sizes % 3).any()
