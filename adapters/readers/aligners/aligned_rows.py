"""Read global alignments: aligned FASTA, A2M, Clustal, Stockholm and PHYLIP.

Not with Biopython, which (at 1.89) gives no line for a row or a fault. Besides:
Clustal: it refuses 8 of the tests' 18 files, for double spacing or counts that include gaps.
Stockholm: it reads all 18, but would spare only the few lines that Clustal does not share.
PHYLIP: none of its layouts reads 9 of the tests' 25 files, double-spaced or numbered, rightly.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from string import digits
from typing import NamedTuple

from tree_sim.errors import InputError

from ..files import numbered_lines
from .a2m import is_a2m, match_stretches
from .rows import Row

_GAPS = bytes.maketrans(b".~_", b"---")
_WHITE_SPACE = b" \t\r\n"
_IGNORED_IN_PHYLIP = _WHITE_SPACE + digits.encode()
_STRICT_NAME_WIDTH = 10


class Record(NamedTuple):
    """A row as the file has it."""

    name: bytes
    parts: list[bytes]
    line: int

    @property
    def text(self) -> bytes:
        return b"".join(self.parts).translate(None, _WHITE_SPACE)


def read_aligned_rows(path: Path, format_name: str) -> Iterator[Row]:
    """Rows of one width, whose names may repeat, as cut ones do. Gaps are dashes."""
    has_inserts = format_name == "fasta" and is_a2m(path, (r.text for r in read_fasta(path)))
    width = None
    for record in _PARSERS[format_name](path):
        name, place = record.name.decode(errors="replace"), f"{path}, line {record.line}"
        text = b"".join(record.parts).translate(_GAPS, _WHITE_SPACE)
        row = Row(name, len(text) - text.count(b"-"), 0, "+", text, place)
        width = len(text) if width is None else width
        if has_inserts:
            row = row._replace(text=row.letters, stretches=match_stretches(record.text))
        elif len(text) != width:
            raise InputError(
                f"{place}: not an alignment: row {name!r} has {len(text)} columns, "
                f"but the first row has {width}"
            )
        yield row
    if width is None:
        raise InputError(f"{path}: the alignment has no rows")


def read_fasta(path: Path) -> Iterator[Record]:
    row = None
    for number, line in numbered_lines(path):
        line = line.lstrip()
        if line.startswith(b">"):
            if row:
                yield row
            row = Record(b"".join(line[1:].split()[:1]), [], number)
        elif row and not line.startswith((b";", b"#")):
            row.parts.append(line)
    if row:
        yield row


def _named_lines(path: Path) -> Iterable[Record]:
    """Clustal and Stockholm: after a title, each line is a name and the next part of its row.

    Names that were cut alike are told apart by their order within a paragraph.
    """
    rows: dict[tuple[bytes, int], Record] = {}
    in_paragraph: Counter[bytes] = Counter()
    titled = ended = False
    for number, line in numbered_lines(path):
        fields = line.split()
        if not line.strip(b"*:." + _WHITE_SPACE):  # blank, or marks under conserved columns
            in_paragraph.clear()
        elif not titled or fields[0].startswith(b"#"):
            titled = True
        elif fields[0] == b"//":
            ended = True
        elif ended:
            raise InputError(f"{path}, line {number}: a second alignment; give each its own file")
        elif len(fields) < 2:
            raise InputError(f"{path}, line {number}: expected a name, then letters and gaps")
        else:
            parts = fields[1:-1] if fields[-1].isdigit() else fields[1:]
            name = fields[0]
            in_paragraph[name] += 1
            rows.setdefault((name, in_paragraph[name]), Record(name, [], number)).parts.extend(
                parts
            )
    return rows.values()


def _phylip(path: Path) -> Iterable[Record]:
    """The header does not say which layout follows, so take the one that gives its sizes."""
    (first, header), *lines = (item for item in numbered_lines(path) if item[1].strip())
    count, width = map(int, header.split()[:2])
    for strict in (False, True):
        for interleaved in (True, False):
            rows: list[Record] = []
            sizes: list[int] = []
            for index, (number, line) in enumerate(lines):
                if len(rows) < count and (interleaved or not rows or sizes[-1] >= width):
                    name = line[:_STRICT_NAME_WIDTH] if strict else line.split()[0]
                    line = line.partition(name)[2]
                    rows.append(Record(name.strip(), [], number))
                    sizes.append(0)
                if rows:
                    row = index % count if interleaved else -1
                    rows[row].parts.append(line.translate(None, _IGNORED_IN_PHYLIP))
                    sizes[row] += len(rows[row].parts[-1])
            if len(sizes) == count and all(size == width for size in sizes):
                return rows
    raise InputError(
        f"{path}, line {first}: the PHYLIP header promises {count} rows of {width} columns, "
        "which the rest of the file does not hold"
    )


_PARSERS: dict[str, Callable[[Path], Iterable[Record]]] = {
    "fasta": read_fasta,
    "clustal": _named_lines,
    "stockholm": _named_lines,
    "phylip": _phylip,
}
GLOBAL_FORMATS = frozenset(_PARSERS)
