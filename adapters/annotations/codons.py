"""Start and stop codons, which stay at the ends of their CDS. GTF has the stop codon outside it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ..readers.gff import GffRecord
from .probs import has_probs

_CDS, _START, _STOP = "cds", "start_codon", "stop_codon"
_ACCESSIONS = {"so:0000316": _CDS, "so:0000318": _START, "so:0000319": _STOP}
_OWNERS = ("parent", "transcript_id", "gene_index", "gene_id")


class Part(NamedTuple):
    """Bases [head:tail] of a span, as in a slice, but that a tail of 0 is the span's end."""

    start: int
    stop: int
    head: int = 0
    tail: int = 0


def is_coding(record: GffRecord) -> bool:
    return _kind(record) in (_CDS, _STOP)


def is_stop_codon(record: GffRecord) -> bool:
    return _kind(record) == _STOP


def owners(record: GffRecord) -> list[str]:
    """The transcripts that an exon or a CDS is part of, if it says."""
    for key in _OWNERS:
        if text := record.attribute(key):
            if text.startswith("unknown_transcript"):  # NCBI's GTF gives that to every gene
                return [f"{record.attribute('gene_id')}.{text}"]
            return [name.strip() for name in text.split(",")] if key == "parent" else [text]
    # In GFF2, as JGI writes it. A Name in GFF3 need not be unique.
    return [name] if "=" not in record.attributes and (name := record.attribute("name")) else []


def coding_parts(records: Sequence[GffRecord]) -> dict[int, Part]:
    """By record, the part that it is of a coding span: one CDS with its stop codon, as in GFF3."""
    rows = defaultdict(list)
    for row, record in enumerate(records):
        rows[_kind(record)].append(row)
    if not (rows[_START] or rows[_STOP]):
        return {}
    # Here every span runs from 5' to 3'.
    parts, starting, ending = {}, {}, defaultdict(list)
    for row in rows[_CDS]:
        if not has_probs(records[row]):  # they are carried for the record's own bases
            transcript, first, last = _oriented(records[row])
            parts[row], starting[transcript, first] = Part(first, last), row
            ending[transcript, last].append(row)
    for row in rows[_STOP]:
        transcript, first, last = _oriented(records[row])
        # One that is alone in its exon is a span of its own.
        start = min([first, *(parts[cds].start for cds in ending[transcript, last])])
        for cds in ending[transcript, first]:
            start = parts[cds].start
            parts[cds] = Part(start, last, tail=first - last)
        parts[row] = Part(start, last, head=first - last)
    for row in rows[_START]:
        transcript, first, last = _oriented(records[row])
        if (transcript, first) in starting:
            parts[row] = Part(
                first, max(last, parts[starting[transcript, first]].stop), 0, last - first
            )
    return {row: _as_on(records[row].strand, part) for row, part in parts.items()}


def _kind(record: GffRecord) -> str | None:
    kind = record.kind.lower()
    kind = _ACCESSIONS.get(kind, kind)
    # Some programs write a split codon as one record, with the intron inside.
    return kind if kind == _CDS or record.stop - record.start <= 3 else None


def _oriented(record: GffRecord) -> tuple[tuple[str, ...], int, int]:
    first, last, *_ = _as_on(record.strand, Part(record.start, record.stop))
    return (record.seqid, record.strand, *owners(record)), first, last


def _as_on(strand: str, part: Part) -> Part:
    return Part(-part.stop, -part.start, -part.tail, -part.head) if strand == "-" else part
