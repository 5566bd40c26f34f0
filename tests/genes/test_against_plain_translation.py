"""The driver keeps exactly the mutations that translating each whole gene anew would keep."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from plain_selection import PlainContig
from simulating import Scripted, branch, letters

from evolstm_adapters.annotations.selection import blosum_odds, genetic_code
from tree_sim.coding.codes import Preferences
from tree_sim.coding.transcripts import Coding, Transcript
from tree_sim.constraints import ConservedRegion, Constraints
from tree_sim.engine.lineage import PADDING
from tree_sim.models.interface import Deletion, Insertion, Mutation, Substitution


def scribble(_, sequence, rng):
    mutations, position = [], PADDING
    while position <= len(sequence) - PADDING:
        events = []
        if rng.random() < 0.12:
            size = rng.choice([1, 2, 3, 3, 3, 6])
            events.append(Insertion(position, rng.choice([0, 0, 1, 2, 3, 3], size).tolist()))
        if (draw := rng.random()) < 0.12:
            events.append(Deletion(position, int(rng.choice([1, 2, 3, 3, 3, 6]))))
            position += events[-1].length - 1
        elif draw < 0.5:
            events.append(Substitution(position, int(rng.integers(4))))
        for event in events:
            if mutations and rng.random() < 0.2:
                mutations[-1].events.append(event)
            else:
                mutations.append(Mutation([event]))
        position += 1
    return mutations


@st.composite
def annotated_roots(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    root = "".join(
        rng.choice(list("ACGTN"), draw(st.integers(30, 120)), p=[0.3, 0.2, 0.19, 0.3, 0.01])
    )
    genes = []
    for _ in range(draw(st.integers(1, 3))):
        ends = np.sort(rng.choice(len(root) + 1, 2 * rng.integers(1, 5), replace=False)).tolist()
        code = draw(st.sampled_from([genetic_code(1), genetic_code(2), genetic_code(1), None]))
        facts = (
            int(rng.choice([1, -1])),
            int(rng.choice([0, 0, 1, 2])),
            code,
            int(rng.random() < 0.7),
        )
        genes.append(Transcript(list(zip(ends[::2], ends[1::2], strict=True)), *facts))
    starts = rng.integers(len(root), size=draw(st.integers(0, 2))).tolist()
    return (
        root,
        genes,
        [(start, min(start + int(rng.integers(1, 9)), len(root))) for start in starts],
    )


@settings(max_examples=250)
@given(annotated_roots(), st.integers(1, 3), st.integers(0, 999))
def test_the_driver_keeps_what_the_plain_rules_keep(annotated, steps, seed):
    root, genes, frozen = annotated
    model, coding = (
        Scripted(scribble),
        Coding(genes, letters(root), Preferences(blosum_odds(), 0.5)),
    )
    constraints = Constraints([ConservedRegion(*span, 0.0) for span in frozen], coding)
    (segment,) = branch(model, letters(root), constraints, steps, seed=seed, raw_lengths=True)
    plain = PlainContig(root, genes, frozen)
    for mutations in model.steps:
        plain.step(mutations)
    assert segment.sequence(1).tobytes().decode() == "".join(base.letter for base in plain.bases)
    survivors = np.flatnonzero(np.isin(segment.columns(0), segment.columns(1)))
    assert survivors.tolist() == [
        base.identity for base in plain.bases if base.identity < len(root)
    ]
