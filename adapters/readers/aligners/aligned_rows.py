"""Read global alignments: aligned FASTA, Clustal, Stockholm and PHYLIP."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tree_sim.errors import InputError

from ..files import numbered_lines

_GAPS = bytes.maketrans(b".~", b"--")
_WHITE_SPACE = b" \t\r\n"
_STRICT_NAME_WIDTH = 10


class AlignedRow(NamedTuple):
    name: str
    text: bytes
    line: int


class _RowInParts(NamedTuple):
    name: bytes
    parts: list[bytes]
    line: int


def read_aligned_rows(path: Path, format_name: str) -> Iterator[AlignedRow]:
    """Rows of one width and with distinct names. Gaps are dashes."""
    names: set[str] = set()
    width = None
    for raw_name, parts, line in _PARSERS[format_name](path):
        name = raw_name.decode(errors="replace")
        text = b"".join(parts).translate(_GAPS, _WHITE_SPACE)
        width = len(text) if width is None else width
        if name in names:
            raise InputError(f"{path}, line {line}: a second row is named {name!r}")
        if len(text) != width:
            raise InputError(
                f"{path}, line {line}: not an alignment: row {name!r} has {len(text)} columns, "
                f"but the first row has {width}"
            )
        names.add(name)
        yield AlignedRow(name, text, line)
    if not names:
        raise InputError(f"{path}: the alignment has no rows")


def _fasta(path: Path) -> Iterator[_RowInParts]:
    row = None
    for number, line in numbered_lines(path):
        line = line.lstrip()
        if line.startswith(b">"):
            if row:
                yield row
            row = _RowInParts(b"".join(line[1:].split()[:1]), [], number)
        elif row and not line.startswith((b";", b"#")):
            row.parts.append(line)
    if row:
        yield row


def _named_lines(path: Path) -> Iterable[_RowInParts]:
    """Clustal and Stockholm: after a title, each line is a name and the next part of its row."""
    rows: dict[bytes, _RowInParts] = {}
    titled = ended = False
    for number, line in numbered_lines(path):
        fields = line.split()
        if not line.strip(b"*:." + _WHITE_SPACE):  # blank, or marks under conserved columns
            continue
        if not titled or fields[0].startswith(b"#"):
            titled = True
        elif fields[0] == b"//":
            ended = True
        elif ended:
            raise InputError(f"{path}, line {number}: a second alignment; give each its own file")
        elif len(fields) < 2:
            raise InputError(f"{path}, line {number}: expected a name, then letters and gaps")
        else:
            parts = fields[1:-1] if fields[-1].isdigit() else fields[1:]
            rows.setdefault(fields[0], _RowInParts(fields[0], [], number)).parts.extend(parts)
    return rows.values()


def _phylip(path: Path) -> Iterable[_RowInParts]:
    """The header does not say which layout follows, so take the one that gives its sizes."""
    (first, header), *lines = (item for item in numbered_lines(path) if item[1].strip())
    count, width = map(int, header.split()[:2])
    for strict in (False, True):
        for interleaved in (True, False):
            rows: list[_RowInParts] = []
            sizes: list[int] = []
            for index, (number, line) in enumerate(lines):
                if len(rows) < count and (interleaved or not rows or sizes[-1] >= width):
                    name = line[:_STRICT_NAME_WIDTH] if strict else line.split()[0]
                    line = line.partition(name)[2]
                    rows.append(_RowInParts(name.strip(), [], number))
                    sizes.append(0)
                if rows:
                    row = index % count if interleaved else -1
                    rows[row].parts.append(line.translate(None, _WHITE_SPACE))
                    sizes[row] += len(rows[row].parts[-1])
            if len(sizes) == count and all(size == width for size in sizes):
                return rows
    raise InputError(
        f"{path}, line {first}: the PHYLIP header promises {count} rows of {width} columns, "
        "which the rest of the file does not hold"
    )


_PARSERS: dict[str, Callable[[Path], Iterable[_RowInParts]]] = {
    "fasta": _fasta,
    "clustal": _named_lines,
    "stockholm": _named_lines,
    "phylip": _phylip,
}
GLOBAL_FORMATS = frozenset(_PARSERS)
