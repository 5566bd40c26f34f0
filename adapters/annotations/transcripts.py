"""Gather a GFF's records into transcripts, however its dialect says which belong together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from tree_sim.coding.transcripts import Transcript
from tree_sim.genomes import MINUS, PLUS

from ..readers.gff import GffRecord
from .codons import is_coding, is_stop_codon, owners
from .features import Features

Span = tuple[int, int]
_LONGEST_SLIP = 2  # by which the parts of one CDS overlap, where the ribosome steps back


class Group(NamedTuple):
    """The records of one transcript."""

    contig: int
    name: str  # empty if the records have none
    coding: list[GffRecord]
    exons: list[GffRecord]  # and untranslated parts

    def apart(self, groups: Iterable[list[GffRecord]]) -> list["Group"]:
        return [
            self._replace(name=own[0].attribute("id") or self.name, coding=own) for own in groups
        ]

    def transcript(self, circle: int | None) -> Transcript:
        """circle: the contig's length, if it is circular."""
        records = [each for each in self.coding if not is_stop_codon(each)] or self.coding
        exons = _unrolled(sorted({each[3:5] for each in self.coding}), circle)
        strand = MINUS if records[0].strand == "-" else PLUS
        exons, outer = _joined(exons), []
        first = exons[::strand][0][strand == MINUS]
        ends = ((each, (each.stop if strand == MINUS else each.start) - first) for each in records)
        phase = next((each.phase for each, off in ends if off in (0, -(circle or 0))), "")
        if self.exons:
            spans = sorted(each[3:5] for each in self.exons + self.coding)
            whole = _joined(_unrolled(spans, circle), overlapping_too=True)
            outer = [(left[1], right[0]) for left, right in pairwise(whole)]
        name = self.name or f"{records[0].seqid}_{exons[0][0] + 1}_{exons[-1][1]}"
        return Transcript(
            exons, strand, int(phase) if phase in ("1", "2") else 0, outer_introns=outer, name=name
        )


def groups_of(features: Features) -> Iterator[Group]:
    found: dict[tuple[int, bool, object], Group] = {}
    # TAIR lists a CDS's protein among its parents.
    proteins = {
        r.attribute("id") for r in features.gff_records if r.kind in ("protein", "polypeptide")
    }
    for record, contig in zip(features.gff_records, features.contigs.tolist(), strict=False):
        if (codes := is_coding(record)) or record.kind.lower().endswith(("exon", "utr")):
            names = [each for each in owners(record) if each not in proteins]
            for name in names or [record.attribute("id") or ""]:
                key = contig, record.strand == "-", name or record.line
                group = found.get(key) or found.setdefault(key, Group(contig, name, [], []))
                (group.coding if codes else group.exons).append(record)
    for group in found.values():
        if not all(map(is_stop_codon, group.coding)):
            yield from _by_id(group) if len(group.coding) > 1 else [group]


def _by_id(group: Group) -> list[Group]:
    """An ID may name a part, or a whole CDS, of which one parent may then have several."""
    if "trans-splicing" in group.coding[0].attributes:  # its parts may lie in any order
        return group.apart([record] for record in group.coding)
    spans = sorted({each[3:5] for each in group.coding if not is_stop_codon(each)})
    by_id = defaultdict(list)
    for record in group.coding:
        by_id[record.attribute("id")].append(record)
    if len(by_id) == 1 or any(map(is_stop_codon, group.coding)):
        return [group]
    overlap = any(left[1] - right[0] > _LONGEST_SLIP for left, right in pairwise(spans))
    return group.apart(by_id.values()) if overlap or len(by_id) < len(group.coding) else [group]


def _unrolled(spans: list[Span], circle: int | None) -> list[Span]:
    """On a circle, the widest gap between the spans is the one outside the gene."""
    if circle is None or len(spans) == 1:
        return spans
    twice = spans + [(start + circle, stop + circle) for start, stop in spans]
    gaps = [twice[index + 1][0] - twice[index][1] for index in range(len(spans))]
    first = (len(gaps) - gaps[::-1].index(max(gaps))) % len(spans)
    return twice[first : first + len(spans)]


def _joined(spans: list[Span], overlapping_too: bool = False) -> list[Span]:
    """Those that abut or hold one another, as a CDS and its stop codon do."""
    joined = spans[:1]
    for start, stop in spans[1:]:
        low, high = joined[-1]
        if start in (low, high) or stop <= high or (overlapping_too and start < high):
            joined[-1] = low, max(high, stop)
        else:
            joined.append((start, stop))
    return joined


class Ancestry:
    """The records above a CDS: its transcript's, and then its gene's."""

    def __init__(self, features: Features) -> None:
        self._records = features.gff_records

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], GffRecord]:
        found = {}
        for record in self._records:
            kind = record.kind.lower()
            if not (is_coding(record) or kind.endswith(("exon", "utr", "codon"))):
                key = "gene_id" if kind == "gene" else "transcript_id"
                if name := record.attribute("id") or record.attribute(key):
                    found[record.seqid, name] = record
        return found

    def above(self, group: Group) -> list[GffRecord]:
        records = (self._by_name.get((group.coding[0].seqid, name)) for name in self._names(group))
        return [record for record in records if record]

    def gene(self, group: Group) -> str | None:
        """A name that its isoforms share."""
        return next(reversed(self._names(group)), None)

    def _names(self, group: Group) -> list[str]:
        record = group.coding[0]
        parents = owners(record)
        parent = group.name if group.name in parents else next(iter(parents), None)
        above = self._by_name.get((record.seqid, parent or ""))
        gene = (above and above.attribute("parent")) or record.attribute("gene_id")
        return [name for name in (parent, gene) if name]
