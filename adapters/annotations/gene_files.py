"""The format `genes`: each node's CDS and proteins, and each gene's codon alignment."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np

from tree_sim.arrays import Bytes, Ints
from tree_sim.bases import GAP
from tree_sim.coding.codes import translate
from tree_sim.genomes import PLUS
from tree_sim.store import Part, joined_letters

from ..results import Result
from ..writers.destination import Destination
from ..writers.names import safe_names, tsv_cell
from ..writers.structure import copy_suffix
from .routes import Routes
from .selection import Gene

_METHIONINE = ord("M")
_COLUMNS_A_SEGMENT = 2**32
_SEGMENTS_AT_HAND = 4


class _Copy(NamedTuple):
    """A gene in one node."""

    suffix: str  # empty for the ortholog
    parts: list[Part]  # in reading order

    def codons(self, gene: Gene) -> Bytes:
        """From the first whole codon to the last."""
        letters = joined_letters(self.parts)[gene.transcript.phase :]
        return letters[: len(letters) - len(letters) % 3]


def write_genes(result: Result, genes: Sequence[Gene], destination: Destination) -> None:
    names = safe_names([gene.transcript.name for gene in genes], keep_dots=True, for_paths=True)
    aligned: dict[int, dict[int, list[_Copy]]] = {}
    for node, stem in enumerate(safe_names(result.tree.names, for_paths=True)):
        copies = _copies_in(result, node, genes)
        named = [(names[n] + c.suffix, genes[n], c) for n, own in copies.items() for c in own]
        records = [(name, gene, copy.codons(gene)) for name, gene, copy in named]
        destination.write(f"genes/{stem}.cds.fa", (_record(n, cds) for n, _, cds in records))
        proteins = (_record(name, _protein(gene, cds)) for name, gene, cds in records)
        destination.write(f"genes/{stem}.proteins.fa", proteins)
        if node in result.rows:
            aligned[node] = copies
    aligner = _Aligner(result)
    # Along the root, so that the genes of one segment come together.
    for index in sorted(range(len(genes)), key=lambda n: (genes[n].contig, genes[n].transcript[0])):
        rows = {
            result.tree.names[node] + copy.suffix: copy
            for node in result.rows
            for copy in aligned[node].get(index, ())
        }
        if rows:
            text = b"".join(map(_record, rows, aligner.align(genes[index], [*rows.values()])))
            destination.write(f"genes/alignments/{names[index]}.fa", [text])
    destination.write("genes/genes.tsv", _table(result, names, genes))


def _copies_in(result: Result, node: int, genes: Sequence[Gene]) -> dict[int, list[_Copy]]:
    """By gene. No exon loses its ends, and no gene is parted."""
    lengths = result.genome(0).lengths.tolist()
    owners, contigs, strands, starts, stops = np.array(
        [
            (index, gene.contig, gene.transcript.strand, *span)
            for index, gene in enumerate(genes)
            for span in gene.transcript.pieces(lengths[gene.contig])
        ]
    ).T
    routes, chromosomes = Routes(result, node, np.empty(0, np.int64)), result.chromosomes(node)
    rows, chains = routes.meeting(contigs, starts, stops)
    moves = routes.moves(chains, starts[rows], stops[rows])
    table = np.array(
        [
            owners[rows],
            routes.copy_of_chain[chains],
            strands[rows] * routes.chains.strand[chains],
            routes.chains.other_chromosome[chains],
            *routes.placed(chains, moves.starts, moves.stops),
        ]
    )
    copies = defaultdict(list)
    for (owner, copy), exons in groupby(table.T[moves.kept].tolist(), lambda exon: exon[:2]):
        parts = [
            part if strand == PLUS else part._replace(strand=-part.strand)
            for _, _, strand, *place in exons
            for part in chromosomes.parts(*place)[::strand]
        ]
        copies[owner].append(_Copy(copy_suffix(result, routes.copies[copy]), parts))
    return copies


def _protein(gene: Gene, codons: Bytes) -> Bytes:
    protein = translate(codons, gene.code.amino_acids)
    if not gene.transcript.phase and codons[:3].tobytes().upper() in gene.code.starts:
        protein[0] = _METHIONINE
    return protein[
        : len(protein) - (gene.has_stop and codons[-3:].tobytes().upper() in gene.code.stops)
    ]


class _Aligner:
    """Two codons are homologous if their middle bases are, so that no gap parts a codon."""

    def __init__(self, result: Result) -> None:
        self._segments = result.segments
        self._numbers = {id(segment): number for number, segment in enumerate(result.segments)}
        self._layout = lru_cache(_SEGMENTS_AT_HAND)(
            lambda n: self._segments[n].layout(paralogs=True)
        )

    def align(self, gene: Gene, copies: Sequence[_Copy]) -> Bytes:
        """Without the stop codon, which codon models do not take."""
        codons = [copy.codons(gene) for copy in copies]
        codons = [each[: len(each) - 3 * gene.has_stop].reshape(-1, 3) for each in codons]
        middles = [
            self._places(copy.parts)[gene.transcript.phase + 1 :: 3][: len(own)]
            for copy, own in zip(copies, codons, strict=True)
        ]
        places, columns = np.unique(np.concatenate(middles), return_inverse=True)
        matrix = np.full((len(copies), len(places), 3), GAP, np.uint8)
        matrix[np.repeat(np.arange(len(copies)), [*map(len, codons)]), columns] = np.concatenate(
            codons
        )
        return matrix.reshape(len(copies), -1)

    def _places(self, parts: Sequence[Part]) -> Ints:
        """For each base, a number that its homologs share, and that rises along the gene."""
        return np.concatenate(
            [
                index * _COLUMNS_A_SEGMENT + part.strand * self._columns(part)[:: part.strand]
                for index, part in enumerate(parts)
            ]
        )

    def _columns(self, part: Part) -> Ints:
        return self._layout(self._numbers[id(part.segment)]).columns(
            part.row, part.start, part.stop
        )


def _record(name: str, letters: Bytes) -> bytes:
    return b">%b\n%b\n" % (name.encode(), letters.tobytes())


def _table(result: Result, names: Sequence[str], genes: Sequence[Gene]) -> Iterator[bytes]:
    yield b"name\tid\tcontig\tstart\tend\tstrand\tcondition\ttable\tomega\n"
    for name, (contig, transcript, code, condition, _) in zip(names, genes, strict=True):
        cells = [name, tsv_cell(transcript.name), tsv_cell(result.contigs[contig].name)]
        cells += [str(transcript.exons[0][0] + 1), str(transcript.exons[-1][1])]
        cells += ["plus" if transcript.strand == PLUS else "minus", condition, str(code.number)]
        yield "\t".join([*cells, f"{transcript.omega:.6g}\n"]).encode()
