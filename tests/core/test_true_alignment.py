"""The compiled driver against plain lists of bases that carry their own identity."""

from itertools import count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulating import letters, one_branch

from tree_sim.arrays import count_below
from tree_sim.engine.lineage import PADDING
from tree_sim.engine.runs import from_runs, to_runs
from tree_sim.errors import InputError
from tree_sim.events import DELETION, SUBSTITUTION
from tree_sim.models.classical import jc69
from tree_sim.models.interface import Deletion, Insertion, StepModel, Substitution
from tree_sim.roots import Contig
from tree_sim.simulation import Simulation
from tree_sim.tree import Tree


@st.composite
def trees(draw):
    """Any shape: each node hangs from some node on the path to the one before it."""
    parents, path = [-1], [0]
    for node in range(1, draw(st.integers(2, 9))):
        del path[draw(st.integers(1, len(path))) :]
        parents.append(path[-1])
        path.append(node)
    lengths = [0] + [draw(st.sampled_from([0, 1, 2])) for _ in parents[1:]]
    return Tree(tuple(f"n{node}" for node in range(len(parents))), tuple(parents), tuple(lengths))


roots = st.text("ACGTACGTacgtNRn", min_size=1, max_size=120)


class Scribbler(StepModel):
    """Proposes crowded events of all kinds, and remembers them."""

    longest_step = 1

    def __init__(self):
        self.steps = []

    def propose(self, sequence, step, rng):
        events, position = [], PADDING - 3
        while position < len(sequence) - PADDING + 3:
            if rng.random() < 0.15:
                events.append(
                    Insertion(position, rng.integers(4, size=rng.integers(1, 5)).tolist())
                )
            if (draw := rng.random()) < 0.1:
                events.append(Deletion(position, int(rng.integers(1, 6))))
                position += events[-1].length - 1
            elif draw < 0.3:
                events.append(Substitution(position, int(rng.integers(4))))
            position += 1
        self.steps.append(events)
        return events[::-1]


def plain_step(bases, events, identities):
    old = [(None, "N")] * PADDING + bases + [(None, "N")] * PADDING
    known = [letter.upper() in "ACGT" for _, letter in old]
    slots, before = [[base] for base in old], [[] for _ in old]
    for event in events:
        at = event.position
        if isinstance(event, Substitution) and known[at]:
            case = "acgt" if old[at][1].islower() else "ACGT"
            slots[at] = [(old[at][0], case[event.base])]
        elif isinstance(event, Insertion) and (known[at - 1] or known[at]):
            case = "acgt" if old[at - 1][1].islower() and old[at][1].islower() else "ACGT"
            before[at] = [(next(identities), case[base]) for base in event.bases]
        elif isinstance(event, Deletion):
            while at < event.position + event.length and known[at]:
                slots[at] = []
                at += 1
    new = [base for inserted, slot in zip(before, slots, strict=True) for base in inserted + slot]
    return [base for base in new if base[0] is not None]


def assert_is_alignment_of(segment, rows):
    gapped = segment.gapped()
    assert (gapped != ord("-")).any(axis=0).all()
    links = set()
    for index, (row, bases) in enumerate(zip(gapped, rows, strict=True)):
        text = "".join(letter for _, letter in bases)
        assert row.tobytes().decode().replace("-", "") == text
        assert segment.sequence(index).tobytes().decode() == text
        columns = np.flatnonzero(row != ord("-")).tolist()
        assert segment.columns(index).tolist() == columns
        links |= set(zip(columns, (identity for identity, _ in bases), strict=True))
    assert len(links) == len({column for column, _ in links}) == len({base for _, base in links})


@given(trees(), roots, st.integers(0, 99), st.booleans())
def test_bases_share_a_column_exactly_when_they_descend_from_one(tree, root, seed, ancestors):
    model = Scribbler()
    rows = range(len(tree)) if ancestors else tree.tips
    (segment,) = Simulation(
        tree, [Contig("c", letters(root))], model, seed, rows, raw_lengths=True
    ).run()
    steps, identities = iter(model.steps), count(len(root))
    nodes = [list(enumerate(root))]
    for parent, length in zip(tree.parents[1:], tree.lengths[1:], strict=True):
        nodes.append(nodes[parent])
        for _ in range(length):
            nodes[-1] = plain_step(nodes[-1], next(steps), identities)
    assert_is_alignment_of(segment, [nodes[row] for row in rows])
    assert segment.node_lengths.tolist() == [len(bases) for bases in nodes]


@given(trees(), roots, st.integers(0, 99), st.integers(3, 50), st.booleans())
def test_each_segments_log_replays_to_its_alignment(tree, root, seed, segment_length, classical):
    model = jc69(insertion_rate=0.1, deletion_rate=0.1) if classical else Scribbler()
    options = {"log_events": True, "segment_length": segment_length, "raw_lengths": True}
    simulation = Simulation(
        tree, [Contig("c", letters(root))], model, seed, range(len(tree)), **options
    )
    for segment in simulation.run():
        nodes, identities = (
            [list(enumerate(root[segment.root_start : segment.root_stop]))],
            count(999),
        )
        logged = iter(segment.log().letters.tobytes().decode())
        for node in range(1, len(tree)):
            bases = list(nodes[tree.parents[node]])
            for kind, at, length in zip(*segment.log(node, node + 1).events, strict=True):
                text = [next(logged) for _ in range(length)]
                if kind in (SUBSTITUTION, DELETION):
                    assert text == [letter for _, letter in bases[at : at + length]]
                    bases[at : at + length] = (
                        [] if kind == DELETION else [(bases[at][0], next(logged))]
                    )
                else:
                    bases[at:at] = [(next(identities), letter) for letter in text]
            nodes.append(bases)
        assert_is_alignment_of(segment, nodes)


@given(st.lists(st.tuples(st.integers(0, 200), st.integers(1, 100)), max_size=8))
def test_runs_are_maximal_and_give_the_ids_back(pieces):
    ids = np.array([i for first, size in pieces for i in range(first, first + size)], np.int32)
    runs = np.empty((len(ids), 2), np.int32)
    runs = runs[: to_runs(ids, runs)]
    assert len(runs) == np.count_nonzero(np.diff(ids, prepend=-5) != 1)
    again = np.empty_like(ids)
    from_runs(runs, len(runs), again)
    assert again.tolist() == ids.tolist()


@given(st.lists(st.integers(0, 9), max_size=12).map(sorted), st.integers(-1, 10))
def test_count_below_is_searchsorted(ordered, value):
    assert count_below(np.array(ordered, np.int64), value) == np.searchsorted(ordered, value)


@pytest.mark.parametrize("event", [Substitution(40, 4), Deletion(-1, 2), Insertion(10**6, [0])])
def test_a_models_impossible_event_is_refused(event):
    class Broken(StepModel):
        def propose(self, sequence, step, rng):
            return [event]

    with pytest.raises(InputError, match="Broken proposed an impossible event"):
        one_branch(Broken(), 100, 0.1)
