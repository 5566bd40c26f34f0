"""One alignment, saved in every way that aligners and people save it, gets one score."""

import bz2
import gzip
import io
import lzma

import pysam
import pytest
import scoring_reference as ref
from Bio import AlignIO
from hypothesis import given
from hypothesis import strategies as st

from evolstm_adapters import InputError, score
from evolstm_adapters.readers.annotation_formats import open_annotations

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
    "paf with a description": PAF.replace("mouse", "mouse Mus musculus"),
    "sam": SAM,
    "sam without a header": SAM.partition("\n")[2],
    "sam joined to itself": SAM * 2,
    "sam with a repeated @SQ": SAM.partition("\n")[0] + "\n" + SAM,
    "sam with a decoy": "@HD\tVN:1.6\n@CO\tx\n@SQ\tLN:9\tSN:decoy\n" + SAM,
    "sam with every step": SAM.replace("76M1S", "0H3=1X2P0D0N72M1I"),
    "sam without letters": SAM.replace(ROWS["mouse"], "*"),
    "sam with = for letters": SAM.replace("\tACG", "\t==="),
    "sam with the CIGAR in a tag": SAM.replace("76M1S", "77S76N")[:-1] + "\tCG:B:I,1216,20\n",
    "probcons": by_biopython("clustal").replace("CLUSTAL X (1.81) multiple", "PROBCONS 1.12"),
    "stockholm with underscores": by_biopython("stockholm").replace("-", "_"),
    "phylip with numbers": "2 77\n" + "".join(f"{n}  1 {t} 77\n" for n, t in ROWS.items()),
    "ranges in names": ref.fasta_text(ROWS).replace("mouse", "mouse/1-77"),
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


PACKINGS = {
    "plain": bytes,
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
}


@pytest.fixture(scope="module")
def bam(write):
    sam = write("out.sam", SAM)
    path = sam.with_suffix(".bam")
    with (
        pysam.AlignmentFile(sam) as source,
        pysam.AlignmentFile(path, "wb", template=source) as out,
    ):
        out.write(next(source))
    return path.read_bytes()


@pytest.mark.parametrize("packing", PACKINGS)
def test_sam_and_bam_in_every_compression(write, truth, bam, packing):
    for content in (SAM.encode(), bam, gzip.decompress(bam)):
        assert ref.counts_of(score(truth, write("out", PACKINGS[packing](content)))) == COUNTS


def test_bgzipped_sam_and_bam(write, truth, bam):
    for content in (SAM.encode(), bam):
        path = write("out", content)
        pysam.tabix_compress(str(path), f"{path}.gz")
        assert ref.counts_of(score(truth, f"{path}.gz")) == COUNTS


@pytest.mark.parametrize("lost", [28, 40])
def test_a_bam_that_was_cut_short_is_refused(write, truth, bam, lost):
    with pytest.raises(InputError, match=r"cut short|cannot be read"):
        score(truth, write("out.bam", bam[:-lost]))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("ragged", ">a\nACggT-A\n>b\nAtCTTA\n"),
        ("dotted", ">a\nA.CggT-A\n>b\nAtC..TTA\n"),
        ("equally wide.a2m", ">a\nACggT-A\n>b\nAtCTt-A\n"),
    ],
)
def test_a2m_inserts_are_not_aligned(write, name, text):
    truth = write("t.fa", ">a\nA-CGGT-A\n>b\nATC--TTA\n")
    assert ref.counts_of(score(truth, write(name, text))) == (4, 4, 4)


def test_lower_case_is_aligned_where_it_is_a_soft_mask(write):
    truth = write("t.fa", ">a\nACggTA\n>b\nACgaTA\n")
    assert ref.counts_of(score(truth, truth)) == (6, 6, 6)
    assert score(truth, write("p.a2m", truth.read_text())).predicted_pairs == 4


def test_strict_phylip_with_cut_names_that_touch_the_letters(write):
    truth = write("t.fa", ">Drosophila_mel\nAC-T\n>Anopheles_gambiae\nACGT\n")
    assert score(truth, write("p.phy", " 2 4\nAnopheles_ACGT\nDrosophilaAC-T\n")).f1 == 1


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
        (SAM.replace("ACGA", "ACGC", 1), "line 2: base 4 of 'mouse' is C here"),
        (SAM.replace("\t1\t", "\t5\t"), "past the end of human"),
        (SAM.replace("\t1\t", "\t5\t").partition("\n")[2], "past the end of its 76 bases"),
        (SAM.replace("76M1S", "76M"), "line 2: the CIGAR covers 76 letters, but there are 77"),
        (SAM.replace("76M1S", "*"), "line 2: no CIGAR"),
        (SAM.replace("SN:human", "SN:rat"), "'human' has no @SQ line"),
        ("@SQ\tSN:human\tLN:9\n" + SAM, "line 3: @SQ lines give 'human' 2 lengths"),
        (SAM[:50], "line 2: a SAM line has at least 11 columns"),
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
    assert list(open_annotations(write("r.bed", text)).records) == [
        ("chr1", 0, 5, ("my gene", "0.5"), 4),
        ("chr2", 3, 4, ("x",), 5),
    ]


@given(st.lists(st.tuples(st.sampled_from(["1", "chr_2", "a.b"]), st.integers(0), st.integers(0))))
def test_bed_round_trip(write, rows):
    rows = [(name, start, start + size) for name, start, size in rows]
    path = write("r.bed", "".join("\t".join(map(str, row)) + "\n" for row in rows))
    assert [interval[:3] for interval in open_annotations(path).records] == rows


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
