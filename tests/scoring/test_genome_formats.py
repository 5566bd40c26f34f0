"""One alignment scores the same in every format that genome aligners write."""

import gzip
from itertools import groupby
from random import Random

import pytest
import scoring_reference as ref
from hypothesis import given
from hypothesis import strategies as st
from small_runs import tool
from written_files import random_dna, write_fasta

import evolstm_adapters as evolstm

rngs = st.integers(0, 10**9).map(Random)


def steps(top, bottom):
    """Each run of pairs, of bases that only the target has, or only the query; with its letters."""
    kinds = groupby(
        zip(top, bottom, strict=True), lambda x: "I" if x[0] == "-" else "DM"[x[1] != "-"]
    )
    return [(kind, list(run)) for kind, run in kinds]


def size(text):
    return len(text.replace("-", ""))


def axt(blocks, _):
    return "# lastz\n" + "".join(
        f"{n} {t} {at + 1} {at + size(top)} {q} {to + 1} {to + size(bottom)} {strand} 9\n"
        f"{top}\n{bottom}\n\n"
        for n, ((t, at, _, _, top), (q, to, strand, _, bottom)) in enumerate(blocks)
    )


def chain(blocks, _):
    text = ""
    for (t, at, _, length, top), (q, to, strand, other, bottom) in blocks:
        text += f"chain 1 {t} {length} + {at} {at + size(top)} "
        text += f"{q} {other} {strand} {to} {to + size(bottom)} 1\n"
        lines = [[0, 0, 0]]
        for kind, run in steps(top, bottom):
            lines += [[0, 0, 0]] * (kind == "M" and any(lines[-1]))
            lines[-1]["MDI".index(kind)] += len(run)
        text += "".join("{}\t{}\t{}\n".format(*line) for line in lines[:-1]) + f"{lines[-1][0]}\n\n"
    return text


def delta(blocks, _):
    text = "/x/a b.fa /x/b.fa\nNUCMER\n"
    for (t, at, _, length, top), (q, to, strand, other, bottom) in blocks:
        ends = (
            (to + 1, to + size(bottom))
            if strand == "+"
            else (other - to, other - to - size(bottom) + 1)
        )
        text += f">{t} {q} {length} {other}\n{at + 1} {at + size(top)} {ends[0]} {ends[1]} 0 0 0\n"
        since = 0
        for letter, below in zip(top, bottom, strict=True):
            since += 1
            if "-" in (letter, below):
                text, since = text + f"{since if below == '-' else -since}\n", 0
        text += "0\n"
    return text


def paf_with_cs(blocks, long):
    text = ""
    for (t, at, _, length, top), (q, to, strand, other, bottom) in blocks:
        cs, low = "", to if strand == "+" else other - to - size(bottom)
        for kind, run in steps(top, bottom):
            if kind != "M":
                cs += "-+"[kind == "I"] + "".join(pair[kind == "I"] for pair in run).lower()
            for same, part in groupby(run if kind == "M" else (), lambda pair: pair[0] == pair[1]):
                part = list(part)
                match = "=" + "".join(a for a, _ in part) if long else f":{len(part)}"
                cs += match if same else "".join(f"*{a}{b}" for a, b in part).lower()
        fields = q, other, low, low + size(bottom), strand, t, length, at, at + size(top), 0, 0, 60
        text += "\t".join(map(str, fields)) + f"\tcs:Z:{cs}\n"
    return text


def xmfa(blocks, sequences):
    text = "#FormatVersion Mauve1\n#Sequence1File\t/gone/a.fa\n#Sequence2File\tb.fasta\n"
    for block in blocks:
        for number, (name, start, strand, length, letters) in enumerate(block, start=1):
            low = start if strand == "+" else length - start - size(letters)
            low += len(sequences[f"{name[0]}.1"]) * name.endswith("2")
            text += f"> {number}:{low + 1}-{low + size(letters)} {strand} x\n"
            text += f"{letters[:5]}\n{letters[5:]}\n"
        text += "=\n"
    return text


WRITERS = {"axt": axt, "chain": chain, "delta": delta, "xmfa": xmfa, "long cs": paf_with_cs}
WRITERS["cs"] = lambda blocks, _: paf_with_cs(blocks, False)


def pairwise(rng):
    sequences, blocks = ref.random_sequences(["a.1", "a.2", "b.1", "b.2"], rng), []
    while len(blocks) < 5:
        one, other = ref.random_block(sequences, rng, rows=2)
        columns = [pair for pair in zip(one[4], other[4], strict=True) if pair != ("-", "-")]
        if (
            (one[0][0], other[0][0], one[2]) == ("a", "b", "+")
            and "-" not in columns[-1]
            and size(other[4]) > 1
        ):
            top, bottom = map("".join, zip(*columns, strict=True))
            blocks.append([(*one[:4], top), (*other[:4], bottom)])
    return sequences, blocks


@given(rngs, st.sampled_from(list(WRITERS)), st.booleans())
def test_every_format_scores_as_the_maf_does(write, rng, form, is_untidy):
    sequences, blocks = pairwise(rng)
    true = [ref.as_block(ref.random_global(sequences, rng)), *blocks[:2]]
    truth, text = write("t.maf", ref.maf_text(true)), WRITERS[form](blocks, sequences)
    content = gzip.compress(f"\ufeff{text}\n".replace("\n", "\r\n").encode()) if is_untidy else text
    found, expected = (
        evolstm.score(truth, write("p", each), all_pairs=True)
        for each in (content, ref.maf_text(blocks))
    )
    assert ref.counts_of(found) == ref.counts(ref.pairs(true), ref.pairs(blocks))
    assert found.as_dict() == expected.as_dict()


@pytest.mark.parametrize("strand", "+-")
def test_an_xmfa_row_may_run_from_one_contig_into_the_next(tmp_path, strand):
    x, y = random_dna(30, 1), random_dna(20, 2)
    both = ref.on_strand(y + x, strand)
    true = [
        [("a.x", 0, "+", 30, x), ("b", 20, strand, 50, x)],
        [("a.y", 0, "+", 20, y), ("b", 0, strand, 50, y)],
    ]
    (tmp_path / "t.maf").write_text(ref.maf_text(true))
    write_fasta(tmp_path / "a.fa", {"y": y, "x": x})  # not in the truth's order
    (tmp_path / "p").write_text(
        f"> 1:1-50 {strand} a.fa\n{both}\n> 2:1-50 + b.fa\n{both}\n> 3:0-0 + c.fa\n{'-' * 50}\n=\n"
    )
    assert ref.counts_of(evolstm.score(tmp_path / "t.maf", tmp_path / "p")) == (50, 50, 50)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chain 1 a 8 + 0 8 b 8 + 0 8 1\n3 1 0\n4\n", "line 1: the alignment does not span"),
        (
            "chain 1 a 8 + 0 8 b 8 + 0 8 1\n8\nchain 1 a 8 + 0 8 b 8 + 0 8\n3 1\n",
            "line 3: a chain's lines",
        ),
        ("chain 1 a 8 + 1 9 b 8 + 0 8 1\n8\n", "line 1: the alignment ends past"),
        ("0 a 1 8 b 1 7 + 9\nACGTACGT\nACGTACGT\n", "line 1: the query's letters do not span"),
        ("0 a 1 8 b 1 8 + 9\nACGTACGT\n", "line 1: an AXT record has two rows"),
        ("0 a 1 8 b 1 8 + 9\nACGTACGT\nACGTACGA\n", "line 1: base 8 of 'b' is A here"),
        ("a b\nNUCMER\n>a b 8 8\n1 8 1 8 0 0 0\n3\n", "line 4: an alignment's gaps"),
        ("a b\nNUCMER\n1 8 1 8 0 0 0\n0\n", "line 3: expected >TARGET QUERY"),
        ("a b\nPROMER\n", "line 2: promer aligns amino acids"),
        ("> 1:1-7 + a.fa\nACGTACGT\n=\n", "line 1 .*: the letters do not span"),
        ("> 1:1-8 + a.fa\nACGTACGT\n> b\nACGTACGT\n", "line 3: expected > GENOME:START-END"),
        ("> 1:1-8 + z.fa\nACGTACGT\n=\n", "line 1 .z.fa was not found.: 'z'"),
        ("b\t8\t0\t8\t+\ta\t8\t0\t8\t8\t8\t60\tcs:Z::8?\n", "line 1: ':8\\?' is not a cs string"),
    ],
)
def test_a_faulty_file_is_refused_with_its_line(write, text, message):
    truth = write("t.fa", ">a\nACGTACGT\n>b\nACGTACGT\n")
    with pytest.raises(evolstm.InputError, match=f"p, {message}"):
        evolstm.score(truth, write("p", text))


def test_the_real_programs_formats_agree_with_one_another(tmp_path):
    root = write_fasta(tmp_path / "root.fa", {"x": random_dna(9000, 1), "y": random_dna(7000, 2)})
    structure = {"inversion": {"rate": 0.005, "lengths": "geometric:2000"}}
    out = tmp_path / "out"
    evolstm.simulate_to_folder(
        tree="(a:0.03,b:0.03);", root=root, structure=structure, seed=1, out=out
    )
    a, b = out / "genomes/a.fa", out / "genomes/b.fa"

    def scored(*command):
        (tmp_path / "p").write_text(tool(*command).stdout)
        return evolstm.score(out / "true.maf", tmp_path / "p")

    lastz = [scored("lastz", f"{a}[multiple]", b, f"--format={form}") for form in ("maf", "axt")]
    minimap2 = [scored("minimap2", flag, a, b) for flag in ("-c", "--cs", "--cs=long")]
    for first, *others in (lastz, minimap2):
        assert first.strata["inverted"].correct_pairs > 1000
        assert all(other.as_dict() == first.as_dict() for other in others)
