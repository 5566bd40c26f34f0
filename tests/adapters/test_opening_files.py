"""Each compression against each reader, and annotation files told apart by their content."""

import bz2
import gzip
import lzma
import os
import threading
from contextlib import suppress

import pysam
import pytest
from written_files import random_dna
from xopen import xopen

from evolstm_adapters.readers.fasta import read_root
from evolstm_adapters.readers.files import numbered_lines, read_text, text_lines
from evolstm_adapters.readers.intervals import read_intervals
from tree_sim.errors import InputError

FASTA = f">r\n{random_dna(20_000)}\n"
GFF = "".join(f"c\tt\tCDS\t{n}\t{n * n}\t.\t+\t0\tID={n}\n" for n in range(1, 999))
READERS = {
    "root": (lambda path: read_root(path).checksum, FASTA),
    "gff": (lambda path: list(read_intervals(path)), f"{GFF}##FASTA\n{FASTA}"),
    "bed": (lambda path: list(read_intervals(path)), "".join(f"c {n} 999\n" for n in range(999))),
    "numbered lines": (lambda path: list(numbered_lines(path)), GFF),
    "text lines": (lambda path: list(text_lines(path)), GFF),
    "text": (read_text, GFF),
}


def packed(content, compression, folder):
    if compression in ("gz", "bz2", "xz"):
        return {"gz": gzip, "bz2": bz2, "xz": lzma}[compression].compress(content)
    path = folder / f"packed.{compression}"
    with pysam.BGZFile(str(path), "wb") if compression == "bgz" else xopen(path, "wb") as file:
        file.write(content)
    return path.read_bytes()


def saved(path, content):
    path.write_bytes(content)
    return path


def piped(path, content):
    def feed():
        with suppress(BrokenPipeError):
            path.write_bytes(content)

    os.mkfifo(path)
    threading.Thread(target=feed, daemon=True).start()
    return path


each_reader = pytest.mark.parametrize(("read", "text"), READERS.values(), ids=READERS)
each_compression = pytest.mark.parametrize("compression", ["gz", "bgz", "bz2", "xz", "zst"])


@each_reader
@each_compression
def test_compression_is_told_by_content(tmp_path, read, text, compression):
    plain = text.encode()
    expected, content = read(saved(tmp_path / "plain", plain)), packed(plain, compression, tmp_path)
    assert expected
    for name in (f"a.{compression}", "a.txt", "a.gz", "a.xz"):
        assert read(saved(tmp_path / name, content)) == expected
    assert read(saved(tmp_path / f"unpacked.{compression}", plain)) == expected
    assert read(piped(tmp_path / "pipe", content)) == expected
    assert read(piped(tmp_path / "plain pipe", plain)) == expected
    halves = (packed(half, compression, tmp_path) for half in (plain[:999], plain[999:]))
    assert read(saved(tmp_path / "joined", b"".join(halves))) == expected


@each_reader
@each_compression
@pytest.mark.parametrize("give", [saved, piped])
def test_damage_gives_a_message(tmp_path, read, text, compression, give):
    content = packed(text.encode(), compression, tmp_path)
    damaged = [content[:9], content[: len(content) // 2], content[:-3]]
    damaged += [content[:at] + b"\xff" * 40 + content[at + 40 :] for at in (20, len(content) // 2)]
    for index, content in enumerate(damaged):
        with pytest.raises(InputError, match=f"bad{index}: cannot be read: it is corrupt or cut"):
            read(give(tmp_path / f"bad{index}", content))


@pytest.mark.parametrize(
    ("reader", "start"),
    [("gff", f"{GFF}##FASTA\n"), ("gff", f"{GFF}?\n"), ("root", ">s\n?\n")],
    ids=["unread", "not gff", "not dna"],
)
def test_damage_is_named_however_late_it_shows(tmp_path, reader, start):
    content = gzip.compress((start + FASTA * 400).encode(), 0)
    with pytest.raises(InputError, match="corrupt"):
        READERS[reader][0](saved(tmp_path / "a.gz", content[:-8] + bytes(8)))


@each_reader
def test_what_cannot_be_opened_gives_the_cause(tmp_path, read, text):
    for path, cause in ((tmp_path / "none.gz", "No such file"), (tmp_path, "Is a directory")):
        with pytest.raises(InputError, match=f"cannot be read: {cause}"):
            read(path)


def test_intervals_are_decoded_and_cut_at_the_origin(tmp_path):
    text = "p%231\tt\tregion\t1\t90\t.\t+\t.\tIs_circular=true\n"
    text += "p%231\tt\tCDS\t81\t95\t.\t+\t0\t.\np%231\tt\texon\t93\t95\t.\t+\t.\t.\n"
    assert list(read_intervals(piped(tmp_path / "pipe", text.encode()))) == [
        ("p#1", 0, 90, "region", 1),
        ("p#1", 80, 90, "CDS", 2),
        ("p#1", 0, 5, "CDS", 2),
        ("p#1", 2, 5, "exon", 3),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"  SW  perc perc perc  query\nscore  div. del. ins.  sequence\n", "RepeatMasker"),
        (b" 1200  9.1  0.0  2.5  chr4  71  350  (88) C L1 LINE/L1 (3) 280 1 7\n", "RepeatMasker"),
        (b"track type=wiggle_0\nvariableStep chrom=chr4\n7 0.5\n", "line 2: .* wig"),
        (b"fixedStep chrom=chr4 start=7 step=1\n0.5\n", "wig"),
        (b"LOCUS       pX   90 bp    DNA\n", "GenBank"),
        (b"ID   pX; SV 1; circular; DNA\n", "EMBL"),
        (b"##fileformat=VCFv4.2\n4\t7\t19\tA\tC\n", "VCF"),
        (b">Feature pX\n1\t90\tgene\n", "feature table"),
        (b">pX\nACGT\n", "FASTA"),
        (b"@HD\tVN:1.6\n", "SAM"),
        (b"tx1\tchr4\t+\t7\t90\t7\t90\t1\t7,\t90,\n", "genePred"),
        ("chr4\t7\t90\n".encode("utf-16"), "UTF-16"),
    ],
)
@pytest.mark.parametrize("name", ["a", "a.gff"])
def test_another_format_is_named(tmp_path, content, cause, name):
    with pytest.raises(InputError, match=cause):
        list(read_intervals(saved(tmp_path / name, content)))


def test_a_circle_may_be_declared_after_its_features(tmp_path):
    lines = ["c\tx\tCDS\t91\t120\t.\t+\t0\tID=a", "c\tx\tregion\t1\t100\t.\t+\t.\tIs_circular=true"]
    (tmp_path / "x.gff3").write_text("\n".join(lines))
    spans = [interval[1:3] for interval in read_intervals(tmp_path / "x.gff3")]
    assert spans == [(90, 100), (0, 20), (0, 100)]
