"""Read pairwise alignments that are written as CIGAR strings: PAF, SAM and BAM."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tree_sim.arrays import Ints
from tree_sim.errors import InputError

from ..files import numbered_lines

_STEP = re.compile(rb"(\d{1,12})([MIDNSHP=X])")


class Side(NamedTuple):
    """One sequence of a mapping. On the minus strand, `start` counts along the reverse complement.

    `offsets` says how far from `start` each gapless stretch begins.
    """

    name: str
    size: int
    start: int
    strand: str
    offsets: Ints


class Mapping(NamedTuple):
    """`query_letters`, where the format has them, begin at the query's start."""

    query: Side
    target: Side
    lengths: Ints
    query_letters: bytes
    place: str


class Unmapped(NamedTuple):
    """A query that the aligner was given and could not place."""

    name: str
    place: str


class _Cigar:
    def __init__(self, text: bytes) -> None:
        if _STEP.sub(b"", text) or not text:
            raise ValueError(f"{text[:30].decode(errors='replace')!r} is not a CIGAR string")
        counts, kinds = zip(*_STEP.findall(text), strict=True)
        self._counts = np.array(list(map(int, counts)), np.int64)
        self._kinds = np.frombuffer(b"".join(kinds), np.uint8)
        self._aligned = self._of_kind(b"M=X") > 0
        self.lengths: Ints = self._counts[self._aligned]
        self.leading_hard_clip = int(self._of_kind(b"H")[0])

    def _of_kind(self, kinds: bytes) -> Ints:
        wanted = np.zeros(256, np.int64)
        wanted[list(kinds)] = 1
        counts: Ints = self._counts * wanted[self._kinds]
        return counts

    def walk(self, kinds: bytes) -> tuple[Ints, int]:
        """Along the sequence that these steps use up: where each stretch begins, and the total."""
        steps = self._of_kind(kinds)
        return (np.cumsum(steps) - steps)[self._aligned], int(steps.sum())


def read_paf(path: Path) -> Iterator[Mapping | Unmapped]:
    for number, line in numbered_lines(path):
        if line.strip() and not line.startswith(b"#"):
            try:
                yield _paf_record(line.split(), f"line {number}")
            except ValueError as error:
                raise InputError(f"{path}, line {number}: {error}") from None


def _paf_record(fields: list[bytes], place: str) -> Mapping | Unmapped:
    if len(fields) < 12:
        raise ValueError(f"a PAF line has at least 12 columns, but this one has {len(fields)}")
    query, strand, target = (fields[column].decode() for column in (0, 4, 5))
    if target == "*":
        return Unmapped(query, place)
    numbers = fields[1:4] + fields[6:9]
    if strand not in ("+", "-") or not all(number.isdigit() for number in numbers):
        raise ValueError("the sizes, starts and ends must be whole numbers, and the strand + or -")
    query_size, query_start, query_stop, size, start, stop = map(int, numbers)
    text = next((field[5:] for field in fields[12:] if field.startswith(b"cg:Z:")), None)
    if text is None:
        raise ValueError("no CIGAR (cg:Z:) says which bases are aligned; run minimap2 with -c")
    cigar = _Cigar(text)
    query_offsets, query_span = cigar.walk(b"M=XI")
    offsets, span = cigar.walk(b"M=XDN")
    if (query_span, span) != (query_stop - query_start, stop - start):
        raise ValueError("the CIGAR does not span the stated starts and ends")
    if query_stop > query_size or stop > size:
        raise ValueError("the alignment ends past the end of a sequence")
    first = query_start if strand == "+" else query_size - query_stop
    return Mapping(
        Side(query, query_size, first, strand, query_offsets),
        Side(target, size, start, "+", offsets),
        cigar.lengths,
        b"",
        place,
    )


def read_sam(path: Path) -> Iterator[Mapping | Unmapped]:
    """SAM or BAM, secondary and supplementary alignments included."""
    import pysam  # slow to load, and only this format needs it

    number = 0
    try:
        with pysam.AlignmentFile(str(path.absolute()), check_sq=False) as file:
            if not (sizes := file.lengths):
                raise ValueError("it has no @SQ header lines, which give the sequences' lengths")
            for number, record in enumerate(file, start=1):
                name, place = record.query_name or "", f"record {number}"
                if record.is_unmapped or not record.cigarstring:
                    if record.cigarstring and record.reference_id < 0:
                        raise ValueError(f"{name} is aligned to a sequence that has no @SQ line")
                    yield Unmapped(name, place)
                    continue
                cigar = _Cigar(record.cigarstring.encode())
                query_offsets, query_span = cigar.walk(b"M=XIS")
                offsets, span = cigar.walk(b"M=XDN")
                size, strand = sizes[record.reference_id], "-" if record.is_reverse else "+"
                if record.reference_start + span > size:
                    raise ValueError(f"{name} is aligned past the end of {record.reference_name}")
                query_size = query_span + cigar.walk(b"H")[1]
                yield Mapping(
                    Side(name, query_size, cigar.leading_hard_clip, strand, query_offsets),
                    Side(record.reference_name or "", size, record.reference_start, "+", offsets),
                    cigar.lengths,
                    (record.query_sequence or "").encode(),
                    place,
                )
    except ValueError as error:
        raise InputError(f"{path}, record {max(number, 1)}: bad SAM or BAM: {error}") from None
    except OSError:  # htslib calls every such fault a truncated file
        raise InputError(
            f"{path}, record {number + 1}: cut short or malformed; SAM allows no blank line"
        ) from None
