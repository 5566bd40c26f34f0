"""Tell GFF from BED by content, in the one pass that a pipe allows."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from tree_sim.errors import InputError

from .bed import BedInterval, bed_fields, bed_intervals, is_data
from .files import read_to_the_end, text_lines
from .gff import GffRecord, gff_records, gff_suffix

Record = GffRecord | BedInterval

_VERSION = re.compile(r"##\s*gff-version\s+(\d)", re.I)
# With spaces for tabs too, so that the GFF reader is the one to say what is wrong.
_GFF_LINE = re.compile(
    r"([^\t]*\t){3}( *\d+ *\t){2}[^\t]*\t *[-+.?]|(\S+\s+){3}(\d+\s+){2}\S+\s+[-+.?]\s"
)
#: By how a line begins, up to the first that is no comment.
_OTHER_FORMATS = {
    r".*\x00": "is binary, as bigBed is, or UTF-16; save it as BED or GFF in UTF-8",
    r"SW\s+perc\s|\d+(\s+\d+\.\d+){3}\s+\S+\s+\d+\s+\d+\s+\(": (
        "is RepeatMasker's .out; pass the GFF that `RepeatMasker -gff` writes, or convert it to BED"
    ),
    r"(fixed|variable)Step\s": "is wig; convert it to bedGraph, which is read as BED",
    r"LOCUS  ": "is GenBank; convert its features to GFF3",
    r"ID   .*;": "is EMBL; convert its features to GFF3",
    r"##fileformat=VCF": "is VCF; convert it to BED",
    r">Feature\s": "is an NCBI feature table; convert it to GFF3",
    r">": "is FASTA, which holds sequences and no features",
    r"@(HD|SQ)\t": "is SAM, or Picard's interval list; convert it to BED",
    r"([^\t]+\t){2,3}[-+](\t\d+){5}\t\d+,": "is UCSC's genePred; convert it to GTF",
}


class AnnotationFile(NamedTuple):
    is_gff: bool
    gff_version: int | None  # where the file states it
    records: Iterator[Record]


def open_annotations(path: Path) -> AnnotationFile:
    """The first record decides. The name counts only where there is none, or it is neither."""
    lines, version, first = text_lines(path), None, ""
    for number, text in lines:
        if found := _VERSION.match(text):
            version = int(found[1])
        if not (version or bed_fields(text) or _GFF_LINE.match(text)):
            _refuse_other_format(path, number, text)
        if is_data(text):
            first, lines = text, chain([(number, text)], lines)
            break
    is_gff = not bed_fields(first) and bool(version or gff_suffix(path) or _GFF_LINE.match(first))

    def records() -> Iterator[Record]:
        with read_to_the_end(lines):
            yield from gff_records(path, lines) if is_gff else bed_intervals(path, lines)

    return AnnotationFile(is_gff, version, records())


def _refuse_other_format(path: Path, number: int, text: str) -> None:
    for pattern, cause in _OTHER_FORMATS.items():
        if re.match(pattern, text):
            raise InputError(f"{path}, line {number}: not BED or GFF: the file {cause}")
