"""What is intact in the root is intact in every node, by Biopython's reading of the files."""

import tracemalloc
from collections import Counter

import numpy as np
import pytest
from Bio.Seq import translate
from genes_in_genomes import awkward_genome, cds_lines, gff, open_frame, run, spliced_genes
from hypothesis import given, settings
from hypothesis import strategies as st
from small_runs import in_small_parts
from structured_runs import CROWDED, table
from written_files import random_dna, wrapped_fasta, write_fasta

import evolstm_adapters as evolstm

TREE = "((a:0.4,b:0.1):0.4,c:0.8);"
NODES = ["root", "anc1", "a", "b", "c"]
IN_FRAME = {"insertion_rate": 0.3, "deletion_rate": 0.3}
IN_FRAME |= {"insertion_lengths": "0.2,0,0.6,0,0,0.2", "deletion_lengths": "0.2,0,0.6,0,0,0.2"}
STRUCTURE = {kind: own for kind, own in CROWDED.items() if kind != "mobile"} | {
    "inversion": {"rate": 0.002, "lengths": "geometric:600"},
    "duplication": {"rate": 0.002, "lengths": "geometric:500", "tandem-lengths": "geometric:300"},
    "deletion": {"rate": 0.002, "lengths": "geometric:150"},
    "transposition": {"rate": 0.001, "lengths": "geometric:400"},
}


def genes_in(out, node):
    genome = wrapped_fasta((out / f"genomes/{node}.fa").read_text())
    chromosomes = {name.partition(".")[2]: dna for name, dna in genome.items()}
    return spliced_genes((out / f"annotations/{node}.gff3").read_text(), chromosomes)


def checked(out):
    """Counts of what was seen, once every gene of every node is known to be intact."""
    root, seen = genes_in(out, "root"), Counter()
    assert len(root) == 24
    for node in NODES:
        genes = genes_in(out, node)
        cds, proteins = (
            wrapped_fasta((out / f"genes/{node}.{kind}.fa").read_text())
            for kind in ("cds", "proteins")
        )
        assert cds == {name: gene.cds for name, gene in genes.items()}
        assert proteins == {name: translate(gene.cds, cds=True) for name, gene in genes.items()}
        for name, gene in genes.items():
            old = root[name.partition("-")[0]]
            assert (gene.cds[:3], gene.cds[-3:]) == (old.cds[:3], old.cds[-3:])
            assert gene.splice_sites == old.splice_sites
            seen.update(changed=gene.cds != old.cds, resized=len(gene.cds) != len(old.cds))
            seen.update(copied="-" in name, turned=gene.strand != old.strand)
        seen.update(lost=len(root.keys() - genes.keys()))
    return seen


@settings(max_examples=20)
@given(st.integers(0, 999), st.sampled_from([7, 25, 60, 300, 9000]))
def test_genes_stay_intact_wherever_the_root_is_cut(tmp_path_factory, seed, segment):
    job = {"tree": TREE, "seed": seed, "omega": 1, "model_options": IN_FRAME}
    with in_small_parts(segment):
        seen = checked(run(tmp_path_factory.mktemp("genes"), *awkward_genome(seed), **job))
    assert seen["changed"] > 90
    assert seen["resized"] > 20
    assert not seen["lost"]


@pytest.mark.parametrize("segment", [20, 150, 9000])
def test_copied_and_inverted_genes_stay_intact(tmp_path, segment):
    seen = Counter()
    for seed in range(5):
        job = {"tree": TREE, "seed": seed, "omega": 1, "model_options": IN_FRAME}
        with in_small_parts(segment):
            seen += checked(run(tmp_path, *awkward_genome(seed), **job, structure=STRUCTURE))
    assert min(seen[what] for what in ("copied", "turned", "lost")) >= 5


@pytest.mark.parametrize(
    "job",
    [
        {"model": "evolstm"},
        {"model": "evolstm", "gamma_shape": 0.5, "invariant_sites": 0.3, "omega_codon_shape": 1},
        {"model": "evolstm-paper", "raw_lengths": True, "tree": "((a:9,b:1):9,c:9);"},
    ],
)
def test_genes_stay_intact_under_the_learned_models(tmp_path, job):
    assert (
        checked(run(tmp_path, *awkward_genome(), **{"tree": TREE, "omega": 1} | job))["changed"]
        > 80
    )


def test_without_selection_only_the_frame_is_kept(tmp_path):
    out = run(tmp_path, *awkward_genome(), selection=False, model_options=IN_FRAME)
    genes = genes_in(out, "a").values()
    assert not any(len(gene.cds) % 3 for gene in genes)
    assert sum("*" in translate(gene.cds)[:-1] for gene in genes) > 8
    assert sum(gene.cds[:3] != "ATG" for gene in genes) > 8


def test_a_split_codon_changes_at_every_base_and_its_third_even_beside_a_cut(tmp_path):
    dna = "ATGC" + f"GT{random_dna(400, 1)}AG" + "TGAAATAA"
    text = cds_lines("c", [(0, 4), (408, 416)], "+", "ID=g")
    tree = "(" + ",".join(f"t{tip}:1" for tip in range(40)) + ");"
    for segment, varied in [(1000, [True, True, True]), (50, [False, True, True])]:
        with in_small_parts(segment):
            out = run(tmp_path, {"c": dna}, text, tree=tree, omega=1, scale=1)
        codons = [
            row[3:6] for row in wrapped_fasta((out / "genes/alignments/g.fa").read_text()).values()
        ]
        assert [len(set(bases)) > 1 for bases in zip(*codons, strict=True)] == varied


def test_introns_in_untranslated_ends_keep_their_splice_sites(tmp_path):
    dna = f"{random_dna(30, 1)}GT{random_dna(60, 2)}AG{random_dna(20, 3)}{open_frame(20)}"
    text = gff("c", "exon", 0, 30, "+", "Parent=m") + gff("c", "exon", 94, 180, "+", "Parent=m")
    text += cds_lines("c", [(114, 180)], "+", "Parent=m")
    out = run(tmp_path, {"c": dna}, text, tree="(a:1.5);", model_options=IN_FRAME)
    (child,) = wrapped_fasta((out / "genomes/a.fa").read_text()).values()
    left, right, _ = (
        x.split("\t") for x in (out / "annotations/a.gff3").read_text().splitlines()[1:]
    )
    intron = child[int(left[4]) : int(right[3]) - 1]
    assert (intron[:2], intron[-2:]) == ("GT", "AG")
    assert intron[2:8] != dna[32:38]


def test_a_gene_that_makes_the_ribosome_step_back_stays_intact(tmp_path):
    cds = "ATGAAACCCGG" + open_frame(20)[2:]
    text = cds_lines("c", [(0, 11), (10, len(cds) - 1)], "+", "ID=slip_cds")
    for seed in range(8):
        out = run(tmp_path, {"c": cds[:11] + cds[12:]}, text, tree="(a:1.5);", omega=1, seed=seed)
        assert table(out / "genes/genes.tsv")[0]["condition"] == "intact"
        assert translate(genes_in(out, "a")["slip_cds"].cds, cds=True) != translate(cds, cds=True)


def test_codon_alignments_follow_the_true_alignment(tmp_path):
    dna = open_frame(300)
    job = {"tree": TREE, "omega": 1, "model_options": IN_FRAME, "format": "fasta,genes"}
    for strand, root in [("+", dna), ("-", dna[::-1].translate(str.maketrans("ACGT", "TGCA")))]:
        with in_small_parts(100):
            out = run(tmp_path, {"c": root}, cds_lines("c", [(0, 906)], strand, "ID=g"), **job)
        aligned = wrapped_fasta((out / "genes/alignments/g.fa").read_text())
        truth, middles = wrapped_fasta((out / "true.fa").read_text()), {}
        lifted = {
            node: (out / f"annotations/{node}.gff3").read_text().split("\t") for node in NODES
        }
        for node in NODES:
            columns = [n for n, letter in enumerate(truth[node]) if letter != "-"]
            columns = columns[int(lifted[node][3]) - 1 : int(lifted[node][4])]
            middles[node] = columns[:: -1 if strand == "-" else 1][1:-3:3]
        order = sorted({*np.concatenate([*middles.values()])}, reverse=strand == "-")
        for node in NODES:
            cds = wrapped_fasta((out / f"genes/{node}.cds.fa").read_text())["g"]
            codons = {column: cds[3 * n : 3 * n + 3] for n, column in enumerate(middles[node])}
            assert aligned[node] == "".join(codons.get(column, "---") for column in order)
        assert aligned["root"].count("-") > 100


def test_a_copy_is_aligned_with_its_original(tmp_path):
    job = {"structure": STRUCTURE, "omega": 0, "tree": TREE, "model_options": IN_FRAME}
    with in_small_parts(150):
        out = run(tmp_path, *awkward_genome(), **job)
    files = [wrapped_fasta(path.read_text()) for path in (out / "genes/alignments").iterdir()]
    assert sum("-" in name for rows in files for name in rows) > 5
    assert all(
        {translate(row) for row in rows.values()} == {translate(rows["root"])} for rows in files
    )


def test_memory_follows_the_segment_in_one_long_cds(tmp_path):
    def peak(codons):
        dna = open_frame(1000)
        dna = "ATG" + dna[3:-3] * (codons // 1000) + "TAA"
        (tmp_path / "a.gff3").write_text(cds_lines("c", [(0, len(dna))], "-", "ID=g"))
        root = write_fasta(
            tmp_path / "root.fa", {"c": dna[::-1].translate(str.maketrans("ACGT", "TGCA"))}
        )
        job = {"root": root, "annotations": tmp_path / "a.gff3", "tree": "(a:0.001);", "threads": 1}
        with in_small_parts(2**17, piece=2**18):
            tracemalloc.start()
            evolstm.simulate_to_folder(
                **job, model="jc69", format="sequences", out=tmp_path / str(codons)
            )
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        return peak

    peak(1000)  # compiles
    assert peak(8_000_000) < 1.2 * peak(2_000_000)
