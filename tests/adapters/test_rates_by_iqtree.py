"""An outside program finds in our alignments the tree and the rates that made them."""

import re

import pytest
from Bio import Phylo
from small_runs import tool

import evolstm_adapters as evolstm

TREE = "((a:0.1,b:0.25):0.08,(c:0.2,(d:0.05,e:0.15):0.1):0.04,f:0.3);"


def splits(tree):
    tips = frozenset(tip.name for tip in tree.get_terminals())
    clades = (frozenset(tip.name for tip in clade.get_terminals()) for clade in tree.find_clades())
    return {frozenset([clade, tips - clade]) for clade in clades}


@pytest.mark.parametrize("shape", [0.4, 1.5])
def test_iqtree_recovers_the_topology_the_shape_and_the_length(tmp_path, shape):
    job = {"tree": TREE, "length": 40_000, "model": "gtr", "seed": 1, "format": "phylip"}
    evolstm.simulate_to_folder(**job, gamma_shape=shape, out=tmp_path)
    tool("iqtree2", "-s", tmp_path / "true.phy", "-m", "GTR+G4", "-seed", 1, "-fast", "-quiet")
    found = Phylo.read(tmp_path / "true.phy.treefile", "newick")
    true = Phylo.read(tmp_path / "tree.nwk", "newick")
    report = (tmp_path / "true.phy.iqtree").read_text()
    assert splits(found) == splits(true)
    assert found.total_branch_length() == pytest.approx(true.total_branch_length(), rel=0.1)
    assert float(re.search(r"shape alpha: (\S+)", report)[1]) == pytest.approx(shape, rel=0.1)
