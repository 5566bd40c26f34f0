"""A model that asks is told where in the root each base comes from."""

import numpy as np
from small_runs import in_small_parts
from structured_runs import CROWDED
from written_files import random_dna, write_fasta

import evolstm_adapters as evolstm
from tree_sim.engine.lineage import PADDING
from tree_sim.models.interface import Deletion, Insertion, StepModel, Substitution

ROOT = {"one": random_dna(900, 1, "AC"), "two": random_dna(700, 2, "AC")}


class Marking(StepModel):
    """Inserts Gs, deletes, and turns the bases at some of the root's positions into T."""

    longest_step = 0.1

    def __init__(self):
        self.wrong = self.checked = 0

    def propose(self, sequence, step, rng, origins):
        root = np.array(["ACGT".index(letter) for letter in ROOT[origins.contig]])
        inside = slice(PADDING, -PADDING)
        expected = np.where(origins.is_inserted, 2, root[origins.positions])[inside]
        self.wrong += np.count_nonzero((sequence[inside] != expected) & (sequence[inside] != 3))
        self.checked += np.count_nonzero(origins.is_inserted)
        is_marked = (origins.positions >= 500) & (origins.contig == "two")
        for site in rng.integers(len(sequence), size=3):
            yield Insertion(site, [2, 2]) if site % 2 else Deletion(site, 2)
        yield from (Substitution(site, 3) for site in np.flatnonzero(is_marked))


def test_origins_hold_across_cuts_indels_and_copies(tmp_path):
    model, root = Marking(), write_fasta(tmp_path / "root.fa", ROOT)
    structure = {"duplication": CROWDED["duplication"]}
    with in_small_parts(300):
        result = evolstm.simulate(
            tree="(a:0.9);", root=root, model=model, structure=structure, threads=1, seed=1
        )
    assert model.checked > 100
    assert not model.wrong
    assert result.blocks("a", "a").paralog.any()


def test_a_model_can_depend_on_position_also_above_a_clade_with_another(tmp_path):
    root, clades = write_fasta(tmp_path / "root.fa", ROOT), [{"clade": "b", "model": "jc69"}]
    result = evolstm.simulate(
        tree="((a:0.2,b:0.1):0.2);", root=root, model=Marking(), clade_models=clades, seed=1
    )
    one, two = (result.sequences(contig)["a"] for contig in ROOT)
    assert "T" not in one + two[:470]
    assert set(two[-170:]) <= set("TG")
