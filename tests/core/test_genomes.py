"""Genomes of oriented pieces, against lists that carry every base's column."""

from dataclasses import replace
from itertools import pairwise
from unittest.mock import patch

import numpy as np
from Bio.Seq import reverse_complement
from hypothesis import given
from hypothesis import strategies as st
from simulating import letters
from small_runs import genomes, in_small_parts

from evolstm_adapters.results import Result
from evolstm_adapters.writers.genome import genome_pieces
from evolstm_adapters.writers.maf import maf_pieces
from tree_sim import homology
from tree_sim.genomes import MINUS, PLUS, Genome, Pieces
from tree_sim.models.registry import load_model
from tree_sim.roots import Contig
from tree_sim.simulation import Simulation
from tree_sim.tree import Tree

TREE = Tree(("root", "a", "b"), (-1, 0, 0), (0, 0.3, 0.3))
MODEL = load_model("jc69", insertion_rate=0.3, deletion_rate=0.3)
NAMES = ["x", "y", "z"]


@st.composite
def shuffled(draw):
    """A result whose genomes are cut, turned and dealt out; and each as lists of its bases.

    A base is its column, its strand and its letter.
    """
    root = [Contig(name, letters(text)) for name, text in draw(genomes).items()]
    simulation = Simulation(TREE, root, MODEL, 1, range(3), raw_lengths=True, segment_length=70)
    (result,) = Result.each_of([simulation], [draw(st.integers(0, 9))])
    rearranged, plain = {}, []
    for node, name in enumerate(TREE.names):
        pieces, chromosomes = [], [[] for _ in NAMES]
        for contig, (contig_name, *_) in enumerate(result.contigs):
            row = result.alignment(contig_name)[name]
            bases = [((contig, column), x) for column, x in enumerate(row) if x != "-"]
            cuts = draw(st.sets(st.integers(0, len(bases)), max_size=4)) - {0, len(bases)}
            for start, stop in pairwise([0, *sorted(cuts), len(bases)]):
                strand, chromosome = draw(st.sampled_from([PLUS, MINUS])), draw(st.integers(0, 2))
                turn = str if strand == PLUS else reverse_complement
                own = [(column, strand, turn(x)) for column, x in bases[start:stop]][::strand]
                pieces.append(((chromosome, contig, start, stop, strand), own))
        pieces = sorted(draw(st.permutations(pieces)), key=lambda piece: piece[0][0])
        for piece, own in pieces:
            chromosomes[piece[0]] += own
        rearranged[node] = Genome(NAMES, Pieces(*np.array([piece for piece, _ in pieces]).T.copy()))
        plain.append(chromosomes)
    return replace(result, rearranged=rearranged), plain


def rendered(pieces):
    return b"".join(piece if isinstance(piece, bytes) else piece() for piece in pieces).decode()


def text_of(bases):
    return "".join(letter for _, _, letter in bases)


@given(shuffled())
def test_a_chromosome_is_its_pieces_end_to_end(case):
    result, plain = case
    for node, chromosomes in enumerate(plain):
        records = rendered(genome_pieces(result, node, NAMES)).split(">")[1:]
        written = {record[0]: record[1:].replace("\n", "") for record in records}
        assert written == {n: text_of(c) for n, c in zip(NAMES, chromosomes, strict=True) if c}


@given(shuffled(), st.sampled_from([(0, 1), (1, 2), (2, 2)]))
def test_blocks_are_the_shared_bases_in_order_and_as_long_as_can_be(case, nodes):
    result, plain = case
    places = [
        {column: (c, at, strand) for c in range(3) for at, (column, strand, _) in enumerate(own[c])}
        for own in (plain[node] for node in nodes)
    ]
    shared = [(one, places[1][column]) for column, one in places[0].items() if column in places[1]]
    expected = [(*one[:2], *other[:2], one[2] * other[2]) for one, other in shared]
    blocks = homology.orthologs(result, *nodes)
    found = [
        (c, start + k, other, other_start + (k if strand == PLUS else length - 1 - k), strand)
        for c, start, other, other_start, length, strand in zip(*blocks, strict=True)
        for k in range(length)
    ]
    assert found == expected
    goes_on = sum(
        (c, at + 1, o, to + s, s) == after for (c, at, o, to, s), after in pairwise(found)
    )
    assert len(blocks.length) == len(found) - goes_on
    with patch.object(homology, "_BASES_AT_ONCE", 100):
        held, parts = zip(*homology.ortholog_batches(result, *nodes), strict=True)
    assert [chromosome for own in held for chromosome in own] == [0, 1, 2]
    assert np.hstack(parts).tolist() == np.array(blocks).tolist()


@given(shuffled(), st.sampled_from([None, [2, 1]]))
def test_the_maf_has_every_base_once_on_its_strand_and_in_its_column(case, nodes):
    result, plain = case
    with in_small_parts():
        paragraphs = rendered(maf_pieces(result, nodes)).split("\n\n")[1:-1]
    seen, columns = [], []
    for paragraph in paragraphs:
        held = {}
        for _, source, start, size, strand, length, row in map(
            str.split, paragraph.split("\n")[1:]
        ):
            name, chromosome = source.split(".")
            bases = plain[TREE.names.index(name)][NAMES.index(chromosome)]
            turn, step = (str, 1) if strand == "+" else (reverse_complement, -1)
            span = slice(int(start), int(start) + int(size))
            assert (int(length), row.replace("-", "")) == (len(bases), turn(text_of(bases))[span])
            filled = [place for place, letter in enumerate(row) if letter != "-"]
            for place, (column, _, _) in zip(filled, bases[::step][span], strict=True):
                assert held.setdefault(place, column) == column
                seen.append((name, column))
        columns += held.values()
    assert len(columns) == len(set(columns))
    assert sorted(seen) == sorted(
        (TREE.names[n], base[0]) for n in nodes or range(3) for own in plain[n] for base in own
    )
