"""Read SAM and BAM, secondary and supplementary alignments included."""

import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

from tree_sim.errors import InputError

from ..files import numbered_lines, open_bytes
from .cigar import Cigar
from .rows import UNALIGNED, Row

#: How a BAM file begins, before its own blocks are unpacked.
BGZF_START = rb"\x1f\x8b\x08\x04[\s\S]{8}BC"

_UNMAPPED, _REVERSED = 4, 16
_COLUMNS = 11
_LONG_CIGAR = b"CG:B:I,"
_NO_LETTER = re.compile(rb"[*=.]")

_Sizes = dict[str, set[int]]


def read_sam(path: Path) -> Iterator[list[Row]]:
    """A target and a query for each record; a row alone for an @SQ line or an unmapped query."""
    return _blocks((f"{path}, line {number}", line) for number, line in numbered_lines(path))


def read_bam(path: Path) -> Iterator[list[Row]]:
    return _blocks(_bam_lines(path))


def _blocks(lines: Iterable[tuple[str, bytes]]) -> Iterator[list[Row]]:
    sizes: _Sizes = defaultdict(set)  # files that were joined repeat their @SQ lines
    for place, line in lines:
        fields = line.strip().split(b"\t")
        try:
            if fields[0] == b"@SQ":
                name, size = _listed_sequence(fields)
                sizes[name].add(size)
                yield [Row(name, size, 0, "+", b"", place, "target", UNALIGNED, only_listed=True)]
            elif fields[0] and not fields[0].startswith(b"@"):
                yield _rows(fields, sizes, place)
        except ValueError as error:
            raise InputError(f"{place}: {error}") from None


def _listed_sequence(fields: list[bytes]) -> tuple[str, int]:
    tags = {field[:3]: field[3:] for field in fields}
    if not (tags.get(b"SN:") and tags.get(b"LN:", b"").isdigit()):
        raise ValueError("an @SQ line needs a name (SN:) and a length (LN:), after tabs")
    return tags[b"SN:"].decode(), int(tags[b"LN:"])


def _rows(fields: list[bytes], sizes: _Sizes, place: str) -> list[Row]:
    if len(fields) < _COLUMNS:
        raise ValueError(f"a SAM line has at least 11 columns, but this one has {len(fields)}")
    if not (fields[1].isdigit() and fields[3].isdigit()):
        raise ValueError("the flag and the position must be whole numbers")
    query, target, letters = fields[0].decode().partition(" ")[0], fields[2].decode(), fields[9]
    flag, start = int(fields[1]), int(fields[3]) - 1
    strand = "-" if flag & _REVERSED else "+"
    text = b"" if _NO_LETTER.search(letters) else letters
    if flag & _UNMAPPED or target == "*" or start < 0:
        return [Row(query, len(text) or None, 0, strand, text, place, "query", UNALIGNED)]
    if fields[5] == b"*":
        raise ValueError("no CIGAR says which bases are aligned; run minimap2 with -a")
    cigar = Cigar.parse(_whole_cigar(fields))
    query_stretches, query_span = cigar.walk(b"M=XIS")
    stretches, span = cigar.walk(b"M=XDN")
    if letters != b"*" and len(letters) != query_span:
        raise ValueError(f"the CIGAR covers {query_span} letters, but there are {len(letters)}")
    size = _target_size(target, sizes)
    if size is not None and start + span > size:
        raise ValueError(f"{query} is aligned past the end of {target}")
    query_size, first = query_span + cigar.hard_clipped, cigar.leading_hard_clip
    return [
        Row(target, size, start, "+", b"", place, "target", stretches),
        Row(query, query_size, first, strand, text, place, "query", query_stretches),
    ]


def _whole_cigar(fields: list[bytes]) -> bytes:
    """One that BAM cannot hold is in a tag, where `minimap2 -L` also puts it in SAM."""
    for field in fields[_COLUMNS:]:
        if field.startswith(_LONG_CIGAR):
            steps = (divmod(int(step), 16) for step in field[len(_LONG_CIGAR) :].split(b","))
            return b"".join(b"%d%c" % (count, b"MIDNSHP=X???????"[kind]) for count, kind in steps)
    return fields[5]


def _target_size(target: str, sizes: _Sizes) -> int | None:
    """None in a file that has no @SQ line, as SAM allows."""
    if not sizes:
        return None
    if target not in sizes:
        raise ValueError(f"{target!r} has no @SQ line")
    if len(sizes[target]) > 1:
        raise ValueError(
            f"@SQ lines give {target!r} {len(sizes[target])} lengths, so several sequences have "
            "that name; give each target its own file, and run LASTZ with [nameparse=darkspace]"
        )
    return min(sizes[target])


def _bam_lines(path: Path) -> Iterator[tuple[str, bytes]]:
    import pysam  # slow to load, and only this format needs it

    place = f"{path}, header"
    try:
        with _for_htslib(path) as name, pysam.AlignmentFile(name, "rb", check_sq=False) as file:
            for target, size in zip(file.references, file.lengths, strict=True):
                yield place, f"@SQ\tSN:{target}\tLN:{size}".encode()
            place = f"{path}, record 1"
            for number, record in enumerate(file, start=2):
                yield place, record.to_string().encode()
                place = f"{path}, record {number}"
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"{place}: the BAM file is cut short or malformed: {error}") from None


@contextmanager
def _for_htslib(path: Path) -> Iterator[str]:
    """The file's name or, if it was compressed once more, that of a copy which is not."""
    with path.open("rb") as stored, open_bytes(path) as content:
        is_plain = re.match(BGZF_START, stored.read(16)) and content.read(4) == b"BAM\x01"
    if is_plain:
        yield str(path.absolute())
        return
    with NamedTemporaryFile(prefix="evolstm-") as copy:
        with open_bytes(path) as content:
            shutil.copyfileobj(content, copy)
        copy.flush()
        yield copy.name
