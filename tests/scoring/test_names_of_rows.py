"""Names as aligners rewrite them."""

import pytest
import scoring_reference as ref
from small_runs import tool
from written_files import random_dna

from evolstm_adapters import InputError, score

ROWS = {"x.chr1": "GATTACAGGC", "y.chr1": "GAT--CAGGA"}


@pytest.fixture(scope="module")
def truth(write):
    return write("t.maf", ref.maf_text([ref.as_block(ROWS)]))


def paf(target, query):
    return f"{query} 8 0 8 + {target} 10 0 10 7 10 60 cg:Z:3M2D5M\n"


@pytest.mark.parametrize(
    "form", ["{}", "{}#1#chr1", "{}#chr1", "{0}#0#{0}.chr1", "{0}#1#{0}", "{0}.{0}.chr1", "chr1"]
)
def test_spellings(write, truth, form):
    assert score(truth, write("p", paf(*map(form.format, "xy")))).f1 == 1


@pytest.mark.parametrize("name", ["z#1#chr1", "x#1#chr2", "x.chr2", "chr1_2"])
def test_other_names_are_refused(write, truth, name):
    with pytest.raises(InputError, match="is not a sequence of the truth"):
        score(truth, write("p", paf(name, "y")))


def test_bare_names_of_equal_length_need_options(write):
    truth = write("t.maf", ref.maf_text([ref.as_block({"x.1": "ACG-T", "y.1": "A-GTT"})]))
    path = write("p", "1 4 1 2 + 1 4 2 3 1 1 60 cg:Z:1M\n")
    with pytest.raises(InputError, match=r"'1' may be 'x.1' or 'y.1'; pass --target"):
        score(truth, path)
    assert score(truth, path, target="x", query="y").precision == 1
    assert score(truth, path, target="y", query="x").precision == 0


def test_one_contigs_length_tells_the_genome_of_the_others(write):
    same = ref.as_block({"x.chr2": "ACGT", "y.chr2": "ACGT"})
    truth = write("t.maf", ref.maf_text([ref.as_block(ROWS), same]))
    path = write("p", "chr2 4 0 4 + chr2 4 0 4 4 4 60 cg:Z:4M\n" + paf("chr1", "chr1"))
    assert score(truth, path).f1 == 1


def test_a_wrong_option_is_refused(write, truth):
    path = write("p", paf("chr1", "chr1"))
    with pytest.raises(InputError, match=r"'y.chr1' has 10 bases here, but 8"):
        score(truth, path, target="y", query="x")
    with pytest.raises(InputError, match="'z' is not a genome"):
        score(truth, path, target="z")


def test_a_contig_may_have_a_genomes_name(write):
    truth = write("t.maf", ref.maf_text([ref.as_block({"1.2": "GATTACAGGC", "2.2": "GAT--CAGGA"})]))
    path = write("p", paf("2", "2"))
    assert score(truth, path).f1 == score(truth, path, target="1", query="2").f1 == 1


@pytest.mark.parametrize(
    "contigs", [["lcl|1", "lcl|2"], ["2L:1-900", "2L:901-1800"], ["a.fa", "b"]]
)
def test_names_that_lastz_cuts(write, contigs):
    letters = {contig: random_dna(900, seed) for seed, contig in enumerate(contigs)}
    genomes = [{f"{tip}.{contig}": text for contig, text in letters.items()} for tip in "xy"]
    blocks = [ref.as_block({f"{tip}.{c}": text for tip in "xy"}) for c, text in letters.items()]
    target, query = (write("g.fa", ref.fasta_text(genome)) for genome in genomes)
    output = tool("lastz", f"{target}[multiple]", query, "--format=maf").stdout
    assert contigs[0] not in output
    assert score(write("t.maf", ref.maf_text(blocks)), write("p", output)).f1 == 1


@pytest.mark.parametrize("strand", "+-")
def test_many_contigs_of_one_length_and_one_cut_name(write, strand):
    letters = [random_dna(40, seed) for seed in range(20)]
    true = [ref.as_block({f"{tip}.w:{n}": t for tip in "xy"}) for n, t in enumerate(letters)]
    cut = [
        [(f"{tip}.w", 3, strand, 40, ref.on_strand(t, strand)[3:]) for tip in "xy"] for t in letters
    ]
    result = score(write("t.maf", ref.maf_text(true)), write("p.maf", ref.maf_text(cut)))
    assert ref.counts_of(result) == (800, 740, 740)


def test_a_row_that_mafft_reversed(write):
    letters = random_dna(300, 1)
    rows = [("x", 0, "+", 300, letters), ("y", 0, "-", 300, letters)]
    given = write("in.fa", ref.fasta_text({"x": letters, "y": ref.on_strand(letters, "-")}))
    output = tool("mafft", "--quiet", "--adjustdirection", given).stdout
    assert "_R_y" in output
    assert score(write("t.maf", ref.maf_text([rows])), write("p", output)).f1 == 1


def test_ranges_in_names(write, truth):
    path = write("p", "# STOCKHOLM 1.0\nx/6-9 CAGG\ny/4-7 CAGG\n//\n")
    assert ref.counts_of(score(truth, path)) == (8, 4, 4)
    assert ref.counts_of(score(truth, write("p", ">x/8-6\nCTG\n>y/6-4\nCTG\n"))) == (8, 3, 3)
    with pytest.raises(InputError, match="past the end"):
        score(truth, write("p", ">x/9-11\nGCA\n>y/1-3\nGAT\n"))


@pytest.mark.parametrize("other", ["ACG-ACGA", "ACGAACGA"])
@pytest.mark.parametrize(
    "form",
    [
        "CLUSTAL W\n\nDrosophila {1}\nDrosophila {0}\n\nDrosophila {3}\nDrosophila {2}\n",
        "2 8\nDrosophila{1}\nDrosophila{0}\n\n{3}\n{2}\n",
    ],
)
def test_names_cut_alike_are_told_apart_by_their_letters(write, form, other):
    truth = write("t.fa", f">Drosophila_mel\nACGTACGA\n>Drosophila_sim\n{other}\n")
    assert score(truth, write("p", form.format("ACGT", other[:4], "ACGA", "ACGA"))).f1 == 1


def test_equal_sequences_with_names_cut_alike_are_refused(write):
    truth = write("t.fa", ">Drosophila_mel\nACT\n>Drosophila_sim\nACT\n")
    with pytest.raises(InputError, match="cut short"):
        score(truth, write("p", "CLUSTAL\n\nDrosophila ACT\nDrosophila ACT\n"))


@pytest.mark.parametrize("name", ["human.chr2", "human.chr22", "chr22"])
def test_a_regions_name_is_never_taken_as_cut(write, name):
    rows = {f"{tip}.chr22:500-504": "ACGT" for tip in ("human", "mouse")}
    truth = write("t.maf", ref.maf_text([ref.as_block(rows)]))
    with pytest.raises(InputError, match="is not a sequence of the truth"):
        score(truth, truth, regions=write("r.bed", f"{name}\t0\t2\n"), target="human")
