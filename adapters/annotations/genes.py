"""Where the genes of a GFF lie, and which of their bases no genome-scale event may part."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tree_sim.intervals import Intervals, clip, union
from tree_sim.roots import Contig, Genes

from ..readers.gff import GffRecord
from .codons import is_coding, owners
from .features import Features

#: The bases at each end of an intron that splicing needs.
SPLICE_MARGIN = 30


def with_genes(contigs: Sequence[Contig], annotations: Sequence[Features]) -> list[Contig]:
    exons: dict[int, list[tuple[int, int]]] = {}
    spans: dict[int, list[tuple[int, int]]] = {}
    for features in annotations:
        rows = list(zip(features.gff_records, features.contigs.tolist(), strict=False))
        owned: dict[tuple[int, str, object], list[tuple[int, int]]] = {}
        for record, contig in rows:
            names: Sequence[object] = []
            if _is_exonic(record):
                names = owners(record) or [record.attribute("id") or record.line]
            elif record.kind.lower().endswith(("gene", "rna", "transcript")):
                names = [record.line]
            for name in names:
                owned.setdefault((contig, record.strand, name), []).append(record[3:5])
            exons.setdefault(contig, []).extend([(record.start, record.stop)] * _is_exonic(record))
        for (contig, *_), parts in owned.items():
            start, stop = min(part[0] for part in parts), max(part[1] for part in parts)
            # A gene over an origin may be written as a part at each end.
            is_wrapped = contig in features.circles and stop - start == len(contigs[contig].letters)
            spans.setdefault(contig, []).extend(parts if is_wrapped else [(start, stop)])
    for index, each in enumerate(contigs):
        if coding := each.constraints and each.constraints.coding:
            spans[index] += [(t.exons[0][0], t.exons[-1][1]) for t in coding.transcripts]
    found_genes = {
        index: _genes(Intervals.of(own), Intervals.of(exons.get(index, ())))
        for index, own in spans.items()
    }
    return [
        replace(contig, genes=_round_the_origin(found_genes[index], len(contig.letters)))
        if index in found_genes
        else contig
        for index, contig in enumerate(contigs)
    ]


def _is_exonic(record: GffRecord) -> bool:
    kind = record.kind.lower()
    return is_coding(record) or kind == "start_codon" or kind.endswith(("exon", "utr"))


def _genes(spans: Intervals, exons: Intervals) -> Genes:
    """A gene is solid up to its first exon and from its last, and so wholly if it has none."""
    exons, whole = union(exons), union(spans)
    firsts = np.append(exons.starts, spans.stops.max())[
        exons.stops.searchsorted(spans.starts, "right")
    ]
    lasts = np.append(0, exons.stops)[exons.starts.searchsorted(spans.stops)]
    heads = Intervals(spans.starts, np.clip(firsts, spans.starts + 1, spans.stops))
    tails = Intervals(np.clip(lasts, spans.starts, spans.stops - 1), spans.stops)
    padded = Intervals(exons.starts - SPLICE_MARGIN, exons.stops + SPLICE_MARGIN)
    return Genes(union(clip(padded, whole)[2], heads, tails), whole)


def _round_the_origin(genes: Genes, length: int) -> Genes:
    """A gene over the origin is there at both ends, which count as solid even in an intron."""
    if genes.spans.stops[-1] <= length:
        return genes
    solid = union(genes.solid, Intervals.of([(length - 1, length + 1)]))
    laps = (
        union(each, Intervals(each.starts - length, each.stops - length))
        for each in (solid, genes.spans)
    )
    return Genes(*laps)
