"""One alignment, saved in every way that aligners and people save it, gets one score."""

import gzip
import io

import pysam
import pytest
import scoring_reference as ref
from Bio import AlignIO
from hypothesis import given
from hypothesis import strategies as st

from evolstm_adapters import InputError, score
from evolstm_adapters.readers.bed import read_bed

TRUE = {"human": "ACGTTGCA" * 9 + "AC-GT", "mouse": "ACGATGCA" * 9 + "ACAGT"}
ROWS = {"mouse": "ACGATGCA" * 9 + "ACAGT", "human": "ACGTTGCA" * 9 + "ACGT-"}
COUNTS = (76, 76, 74)
SAM = "@SQ\tSN:human\tLN:76\nmouse\t0\thuman\t1\t60\t76M1S\t*\t0\t0\t" + ROWS["mouse"] + "\t*\n"
PAF = "mouse\t77\t0\t76\t+\thuman\t76\t0\t76\t65\t76\t60\ttp:A:P\tcg:Z:76M\n"


def by_biopython(name):
    alignment = AlignIO.read(io.StringIO(ref.fasta_text(ROWS)), "fasta")
    return format(alignment, name)


TEXTS = {
    **{
        name: by_biopython(name)
        for name in ("fasta", "clustal", "stockholm", "phylip", "phylip-relaxed")
    },
    "sequential phylip": "2 77\n" + "".join(f"{n}\n{t[:40]}\n{t[40:]}\n" for n, t in ROWS.items()),
    "numbered clustal": "MUSCLE (3.8) multiple sequence alignment\n\n"
    + "".join(f"{n}  {t} 77\n" for n, t in ROWS.items())
    + "       *** .:*\n",
    "stockholm with dots": by_biopython("stockholm").replace("-", "."),
    "rna": ref.fasta_text(ROWS).replace("T", "u"),
    "maf": ref.maf_text([ref.as_block(ROWS)]),
    "paf": PAF,
}
SAVINGS = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "bare CR": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", " \n\n")).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.fixture(scope="module")
def truth(write):
    return write("true.fa", ref.fasta_text(TRUE))


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("form", TEXTS)
def test_every_format_however_saved(write, truth, form, saving):
    assert ref.counts_of(score(truth, write("out", SAVINGS[saving](TEXTS[form])))) == COUNTS


def test_sam_and_bam(write, truth):
    sam = write("out.sam", SAM)
    bam = sam.with_suffix(".bam")
    with pysam.AlignmentFile(sam) as source, pysam.AlignmentFile(bam, "wb", template=source) as out:
        out.write(next(source))
    for path in (sam, bam, write("out.gz", gzip.compress(SAM.encode()))):
        assert ref.counts_of(score(truth, path)) == COUNTS


def test_strict_phylip_with_cut_names_that_touch_the_letters(write):
    truth = write("t.fa", ">Drosophila_mel\nAC-T\n>Anopheles_gambiae\nACGT\n")
    assert score(truth, write("p.phy", " 2 4\nAnopheles_ACGT\nDrosophilaAC-T\n")).f1 == 1


def test_names_that_were_cut_to_the_same_are_refused(write):
    truth = write("t.fa", ">Drosophila_mel\nAC-T\n>Drosophila_sim\nACGT\n")
    with pytest.raises(InputError, match="cut short"):
        score(truth, write("p.phy", " 2 4\nDrosophila ACGT\nDrosophila AC-T\n"))


def test_ambiguity_letters_may_become_n(write):
    truth = write("t.fa", ">a\nARNT\n>b\nAYGT\n")
    assert score(truth, write("p.fa", ">a\nANNT\n>b\nAnGT\n")).f1 == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXTS["fasta"].replace("mouse", "rat"), "line 1: 'rat' is not a sequence of the truth"),
        (TEXTS["fasta"].replace("ACGA", "ACGC", 1), "line 1: base 4 of 'mouse' is C here, but A"),
        (TEXTS["fasta"].replace("ACGA", "ACGN", 1), "base 4 of 'mouse' is N here"),
        (TEXTS["fasta"].replace("ACGA", "ACG*", 1), "neither a letter nor a gap"),
        (TEXTS["fasta"].replace("ACGA", "ACG-", 1), "has 76 bases here, but 77 in the truth"),
        (TEXTS["fasta"].replace("-", ""), "not an alignment"),
        (TEXTS["fasta"] * 2, "a second row is named 'mouse'"),
        (TEXTS["stockholm"] * 2, "a second alignment"),
        (TEXTS["phylip"][:-20], "promises 2 rows of 77 columns"),
        (TEXTS["maf"].replace("+ 77", "+ 78"), "line 4: 'mouse' has 78 bases here"),
        (TEXTS["maf"].replace("+ 77", "- 77"), "line 4: base 75 of 'mouse' is G here, but T"),
        (PAF.replace("\tcg:Z:76M", ""), "run minimap2 with -c"),
        (PAF.replace("76M", "75M"), "does not span"),
        (PAF.replace("76M", "76Q"), "not a CIGAR string"),
        (PAF.replace("77", "99"), "has 99 bases here"),
        (SAM.replace("ACGA", "ACGC", 1), "record 1: base 4 of 'mouse' is C here"),
        (SAM.replace("\t1\t", "\t5\t"), "past the end of human"),
        (SAM.partition("\n")[2], "no @SQ header"),
        (SAM + "\n", "record 2: .* no blank line"),
        ("", "holds no alignment"),
        ("(a:1,b:1);", "line 1: not aligned FASTA"),
    ],
)
def test_bad_predictions_are_refused_with_the_cause(write, truth, text, message):
    with pytest.raises(InputError, match=message):
        score(truth, write("out", text))


@pytest.mark.parametrize("form", TEXTS)
@given(data=st.data())
def test_a_damaged_file_is_scored_or_refused(write, truth, form, data):
    text = TEXTS[form].encode()
    at = data.draw(st.integers(0, len(text)))
    patch = data.draw(st.sampled_from([b"", b"\n", b" ", b"-", b"9" * 30, b"\xff", b">", b"0"]))
    path = write("out", text[:at] + patch + text[at + data.draw(st.sampled_from([0, 1, 999])) :])
    try:
        result = score(truth, path)
    except InputError as error:
        assert str(path) in str(error)
    else:
        assert result.correct_pairs <= result.true_pairs == COUNTS[0]


def test_bed_as_people_save_it(write):
    text = "\ufefftrack name=x\r\n# note\r\n\r\nchr1\t0\t5\tmy gene\t0.5\rchr2 3  4 x\r\n"
    assert list(read_bed(write("r.bed", text))) == [
        ("chr1", 0, 5, ("my gene", "0.5"), 4),
        ("chr2", 3, 4, ("x",), 5),
    ]


@given(st.lists(st.tuples(st.sampled_from(["1", "chr_2", "a.b"]), st.integers(0), st.integers(0))))
def test_bed_round_trip(write, rows):
    rows = [(name, start, start + size) for name, start, size in rows]
    path = write("r.bed", "".join("\t".join(map(str, row)) + "\n" for row in rows))
    assert [interval[:3] for interval in read_bed(path)] == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chrom\tstart\tend\n", "line 1: not BED"),
        ("human\t5\t2\n", "past the end"),
        ("human\t0\t5\nrat\t0\t5\n", "line 2: 'rat' is not a sequence"),
        ("human\t0\t500\n", "past the 76 bases"),
        ("", "no interval"),
    ],
)
def test_bad_regions(write, truth, text, message):
    with pytest.raises(InputError, match=message):
        score(truth, truth, regions=write("r.bed", text))
