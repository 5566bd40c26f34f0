"""Small genomes whose genes are awkward in every way, and a plain reader of lifted genes."""

import random
import re
from collections import defaultdict
from itertools import pairwise, product
from typing import NamedTuple

from Bio.Seq import reverse_complement, translate
from written_files import write_fasta

import evolstm_adapters as evolstm

SENSE = [c for c in map("".join, product("ACGT", repeat=3)) if c not in ("TAA", "TAG", "TGA")]


def open_frame(codons, seed=0):
    return "ATG" + "".join(random.Random(seed).choices(SENSE, k=codons)) + "TAA"


def gff(contig, kind, start, stop, strand, attributes, phase="."):
    return f"{contig}\tt\t{kind}\t{start + 1}\t{stop}\t.\t{strand}\t{phase}\t{attributes}\n"


def cds_lines(contig, exons, strand, attributes):
    text, passed = "", 0
    for start, stop in exons[:: -1 if strand == "-" else 1]:
        text += gff(contig, "CDS", start, stop, strand, attributes, -passed % 3)
        passed += stop - start
    return text


def _noise(rng, size):
    return "".join(rng.choices("ACGT", k=size))


def _spliced(rng, cuts):
    """The DNA of a gene with introns after these bases of its CDS, and its exons."""
    cds, dna, exons = open_frame(40, rng.random()), "", []
    for start, stop in pairwise([0, *cuts, len(cds)]):
        dna += f"GT{_noise(rng, rng.choice([8, 70, 200]))}AG" * bool(start)
        exons.append((len(dna), len(dna) + stop - start))
        dna += cds[start:stop]
    return dna, exons


def _two_frames(rng, other_strand):
    """A gene, with another inside it."""
    while True:
        inner = open_frame(8, rng.random())
        inner = reverse_complement(inner) if other_strand else inner
        dna = open_frame(5, rng.random())[:-3] + "C" + inner + "CC" + open_frame(5, rng.random())
        if "*" not in translate(dna)[:-1]:
            return dna, [([(0, len(dna))], False), ([(19, 19 + len(inner))], other_strand)]


def _loci(rng):
    """Each as its DNA and its transcripts, which are their exons and whether they are turned."""
    for cuts in ([], [31, 62], [1, 50, 51, 125], [2, 30]):
        dna, exons = _spliced(rng, cuts)
        yield dna, [(exons, False)]
    while True:  # an isoform that skips an exon, and so has a split codon of its own
        dna, exons = _spliced(rng, [31, 61])
        if "*" not in translate("".join(dna[a:b] for a, b in exons[::2]))[:-1]:
            yield dna, [(exons, False), (exons[::2], False)]
            break
    yield _two_frames(rng, False)
    yield _two_frames(rng, True)


def awkward_genome(seed=0):
    """The contigs and their GFF3. The circles have a gene over the origin, written in both ways."""
    rng, contigs, text = random.Random(seed), {"c": ""}, "##gff-version 3\n"
    for number, (dna, transcripts) in enumerate([*_loci(rng), *_loci(rng)]):
        is_turned, start = number >= 7, len(contigs["c"]) + 60
        contigs["c"] += _noise(rng, 60) + (reverse_complement(dna) if is_turned else dna)
        for index, (exons, other_strand) in enumerate(transcripts):
            exons = [(len(dna) - b, len(dna) - a) for a, b in exons[::-1]] if is_turned else exons
            spans = [(start + a, start + b) for a, b in exons]
            strand = "+-"[is_turned != other_strand]
            text += cds_lines("c", spans, strand, f"Parent=g{number}_{index}")
    contigs["c"] += _noise(rng, 60)
    for name, strand, before in [("o1", "+", 40), ("o2", "-", 41), ("o3", "+", 42), ("o4", "-", 2)]:
        dna = open_frame(30, rng.random())
        dna = reverse_complement(dna) if strand == "-" else dna
        contigs[name] = dna[before:] + _noise(rng, 150) + dna[:before]
        size = len(contigs[name])
        text += gff(name, "region", 0, size, "+", f"ID={name};Is_circular=true")
        exons = [(size - before, size), (0, len(dna) - before)]
        exons = exons if before % 2 else [(size - before, size - before + len(dna))]
        text += cds_lines(name, exons, strand, f"ID={name}_cds")
    return contigs, text


class Spliced(NamedTuple):
    cds: str
    splice_sites: list
    strand: str


def spliced_genes(text, chromosomes):
    """By name, from a GFF3 whose records come in reading order."""
    records, genes = defaultdict(list), {}
    for row in (line.split("\t") for line in text.splitlines() if "\tCDS\t" in line):
        records[re.search("(?:Parent|ID)=([^;]+)", row[8])[1]].append(row)
    for name, rows in records.items():
        dna, strand = chromosomes[rows[0][0]] * 2, rows[0][6]
        turn = reverse_complement if strand == "-" else str
        spans = [(int(row[3]) - 1, int(row[4])) for row in rows]
        sites = [
            turn(dna[left[1] : right[0]][:2] + dna[left[1] : right[0]][-2:])
            for left, right in pairwise([] if "_cds" in name else sorted(spans))
        ]
        cds = "".join(turn(dna[start:stop]) for start, stop in spans)
        genes[name] = Spliced(cds, sites[:: -1 if strand == "-" else 1], strand)
    return genes


def run(folder, contigs, text, name="a.gff3", **settings):
    (folder / name).write_text(text)
    job = {
        "tree": "(a:0.3);",
        "model": "hky",
        "seed": 1,
        "format": "genomes,genes",
        "ancestors": True,
    }
    job |= {"root": write_fasta(folder / "root.fa", contigs), "annotations": folder / name}
    job |= {"out": folder / "out", "overwrite": True} | settings
    evolstm.simulate_to_folder(**job)
    return job["out"]
