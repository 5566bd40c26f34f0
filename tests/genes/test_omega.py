"""How often changes in codons are accepted."""

import re
from collections import Counter

import numpy as np
import pytest
from Bio.Align import substitution_matrices
from Bio.Seq import translate
from genes_in_genomes import cds_lines, open_frame, run
from small_runs import tool
from structured_runs import table
from written_files import random_dna, wrapped_fasta

FOURFOLD = ("CT", "GT", "TC", "CC", "AC", "GC", "CG", "GG")
NO_INDELS = {"insertion_rate": 0, "deletion_rate": 0}
JOB = {"model": "jc69", "model_options": NO_INDELS, "tree": "(a:0.03);", "format": "genes"}


def one_gene(codons, attributes="ID=g"):
    dna = open_frame(codons)
    return {"c": dna}, cds_lines("c", [(0, len(dna))], "+", attributes)


def codons_of(out, gene="g"):
    rows = wrapped_fasta((out / f"genes/alignments/{gene}.fa").read_text())
    return {name: re.findall("...", row) for name, row in rows.items()}


def accepted(out, length=0.03):
    """By the two amino acids, the changes of one base that were seen and that JC69 proposed."""
    rows, seen, proposed = codons_of(out), Counter(), Counter()
    pairs = Counter(zip(rows["root"], rows["a"], strict=True))
    for old, count in Counter(rows["root"]).items():
        for new in {old[:at] + base + old[at + 1 :] for at in range(3) for base in "ACGT"} - {old}:
            seen[translate(old), translate(new)] += pairs[old, new]
            proposed[translate(old), translate(new)] += count * length / 3
    return seen, proposed


def share(counts, chosen):
    seen, proposed = (sum(n for pair, n in each.items() if chosen(*pair)) for each in counts)
    return seen / proposed


def is_replacement(old, new):
    return new not in (old, "*")


@pytest.mark.parametrize(
    "more",
    [{}, {"amino_acid_preferences": False}, {"omega_codon_shape": 0.5}, {"omega": 0.7}],
)
def test_omega_is_the_mean_share_of_replacements_that_is_accepted(tmp_path, more):
    counts = accepted(run(tmp_path, *one_gene(300_000), **JOB, **more))
    neutral = share(counts, str.__eq__)
    assert neutral == pytest.approx(0.96, abs=0.05)  # some codons are hit twice
    assert share(counts, is_replacement) / neutral == pytest.approx(
        more.get("omega", 0.2), rel=0.07
    )
    assert share(counts, lambda _, new: new == "*") == 0


@pytest.mark.parametrize(("preferences", "low", "high"), [(True, 2.5, 5), (False, 0.85, 1.15)])
def test_similar_amino_acids_replace_each_other_more_often(tmp_path, preferences, low, high):
    counts = accepted(run(tmp_path, *one_gene(300_000), **JOB, amino_acid_preferences=preferences))
    scores = substitution_matrices.load("BLOSUM62")
    alike = share(counts, lambda *pair: is_replacement(*pair) and scores[pair] > 0)
    unlike = share(counts, lambda *pair: is_replacement(*pair) and scores[pair] < -1)
    assert low < alike / unlike < high


@pytest.mark.parametrize(("shape", "low", "high"), [(None, -0.04, 0.04), (0.3, 0.15, 1)])
def test_a_codon_has_its_own_omega_on_every_branch(tmp_path, shape, low, high):
    job = JOB | {"tree": "(a:0.5,b:0.5);", "amino_acid_preferences": False}
    out = run(tmp_path, *one_gene(20_000), **job, omega_codon_shape=shape)
    root, *tips = (np.array([*translate("".join(row))]) for row in codons_of(out).values())
    assert low < np.corrcoef([tip != root for tip in tips])[0, 1] < high


def test_genes_differ_as_the_table_says_and_isoforms_agree(tmp_path):
    dna, text = open_frame(1500), ""
    for number in range(150):
        for isoform in "ab":
            ids = f'gene_id "g{number}"; transcript_id "g{number}{isoform}";'
            text += cds_lines("c", [(number * len(dna), (number + 1) * len(dna))], "+", ids)
    job = JOB | {"tree": "(a:0.2);", "omega_gene_shape": 1}
    out = run(tmp_path, {"c": dna * 150}, text, "a.gtf", **job)
    omegas = np.array([float(row["omega"]) for row in table(out / "genes/genes.tsv")])
    proteins = wrapped_fasta((out / "genes/a.proteins.fa").read_text()).values()
    changed = [sum(map(str.__ne__, protein, translate(dna))) for protein in proteins]
    assert (omegas[::2] == omegas[1::2]).all()
    assert omegas.mean() == pytest.approx(0.2, abs=0.04)
    assert np.corrcoef(omegas, changed)[0, 1] > 0.97


def test_accept_probabilities_multiply(tmp_path):
    contigs, text = one_gene(300_000, "ID=g;avgprob=0.5")
    counts = accepted(run(tmp_path, contigs, text, **JOB, raw_lengths=True))
    assert share(counts, str.__eq__) == pytest.approx(0.49, rel=0.07)
    assert share(counts, is_replacement) == pytest.approx(0.098, rel=0.08)


def test_an_indel_in_frame_has_half_the_odds_of_a_replacement(tmp_path):
    def indels(omega):
        options = {"insertion_rate": 0, "deletion_rate": 1, "deletion_lengths": "0,0,1"}
        out = run(tmp_path, *one_gene(400_000), **JOB | {"model_options": options}, omega=omega)
        return codons_of(out)["a"].count("---")

    # A ninth, and 4% more since at omega 1 deletions use up the sites.
    assert indels(0.2) / indels(1) == pytest.approx(0.1156, rel=0.07)


def test_fourfold_sites_evolve_at_the_branch_length_as_other_dna_does(tmp_path):
    (contigs, text), neutral = one_gene(100_000), random_dna(100_000, 1)
    out = run(
        tmp_path,
        contigs | {"n": neutral},
        text,
        **JOB | {"tree": "(a:0.3);", "format": "genes,sequences"},
    )
    rows = codons_of(out)
    fourfold = [
        old != new
        for old, new in zip(rows["root"], rows["a"], strict=True)
        if old[:2] == new[:2] in FOURFOLD
    ]
    other = map(str.__ne__, neutral, wrapped_fasta((out / "sequences.fa").read_text())["a.n"])
    for differences in (fourfold, [*other]):
        assert -0.75 * np.log(1 - np.mean(differences) / 0.75) == pytest.approx(0.3, rel=0.03)


def test_synonymous_changes_are_as_common_at_any_omega_though_they_cluster(tmp_path):
    job = {"model": "evolstm", "tree": "(a:0.03);", "format": "genes", "omega": 0}

    def synonymous(**more):
        rows = codons_of(run(tmp_path, *one_gene(400_000), **job | more)).values()
        return sum(
            old[:2] in FOURFOLD and old[2] != new[2] != "-" for old, new in zip(*rows, strict=True)
        )

    assert synonymous() / synonymous(omega=1) == pytest.approx(1, abs=0.035)


@pytest.mark.parametrize("omega", [0.05, 1])
def test_codeml_reads_the_alignment_and_recovers_omega(tmp_path, monkeypatch, omega):
    job = {"tree": "(a:0.1,b:0.1,c:0.1);", "ancestors": False, "amino_acid_preferences": False}
    out = run(tmp_path, *one_gene(20_000), **job, omega=omega, format="genes")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tree").write_text("(a,b,c);\n")
    control = {"seqfile": out / "genes/alignments/g.fa", "treefile": "tree", "outfile": "found"}
    control |= {"seqtype": 1, "CodonFreq": 0, "model": 0, "NSsites": 0, "cleandata": 1}
    (tmp_path / "ctl").write_text("".join(f"{key} = {value}\n" for key, value in control.items()))
    tool("codeml", "ctl")
    found = re.search(r"omega \(dN/dS\) = +(\S+)", (tmp_path / "found").read_text())[1]
    assert float(found) == pytest.approx(omega, rel=0.1)
