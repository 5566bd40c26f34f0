"""Read XMFA, as progressiveMauve writes it. It counts along each genome's contigs end to end."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tree_sim.bases import GAP
from tree_sim.errors import InputError

from ..files import numbered_lines
from .aligned_rows import read_fasta
from .rows import Row

#: Each genome's contigs and their sizes, in the order to assume if its FASTA file is not found.
Genomes = Mapping[str, Sequence[tuple[str, int]]]

_INPUT = re.compile(r"#Sequence(\d+)(File|Entry)\s+(.*)")
_HEAD = re.compile(r">\s*(\S+):(\d+)-(\d+)\s+([-+])\s*(.*)")
_SUFFIXES = re.compile(r"\.(fa|fasta|fna|fas|gbk?)(\.gz)?$", re.I)


class _Layout(NamedTuple):
    names: Sequence[str]
    sizes: Sequence[int | None]
    starts: Sequence[int]
    source: str  # for a message


def read_xmfa(path: Path, genomes: Genomes) -> Iterator[list[Row]]:
    inputs: dict[tuple[str, str], str] = {}
    layouts: dict[str, _Layout] = {}
    block: list[tuple[re.Match[str], list[bytes], str]] = []

    def rows() -> Iterator[Row]:
        texts = [b"".join(parts) for _, parts, _ in block]
        for (head, _, place), text in zip(block, texts, strict=True):
            if (key := head[1]) not in layouts:
                file = inputs.get((key, "File")) or (key.isdigit() and head[5]) or key
                layouts[key] = _layout(path, file, inputs.get((key, "Entry"), ""), genomes)
            if text.strip(b"-"):
                if len(text) != max(map(len, texts)):
                    raise InputError(f"{place}: the row is narrower than others of its block")
                yield from _by_contig(
                    Row(key, None, int(head[2]) - 1, head[4], text, place),
                    int(head[3]),
                    layouts[key],
                )

    for number, line in numbered_lines(path):
        if (line := line.strip()).startswith(b"#"):
            if found := _INPUT.match(line.decode(errors="replace")):
                inputs[found[1], found[2]] = found[3]
        elif line.startswith(b"="):
            yield list(rows())
            block = []
        elif line and block and not line.startswith(b">"):
            block[-1][1].append(line)
        elif line:
            if not (head := _HEAD.match(line.decode(errors="replace"))):
                raise InputError(f"{path}, line {number}: expected > GENOME:START-END STRAND")
            block.append((head, [], f"{path}, line {number}"))
    if block:
        yield list(rows())


def _layout(path: Path, file: str, entry: str, genomes: Genomes) -> _Layout:
    """From the FASTA file, which may have been moved with the alignment, or else by its name."""
    name = Path(file).name
    contigs, source = genomes.get(genome := _SUFFIXES.sub("", name)), f"{file} was not found"
    for found in (path.parent / file, Path(file), path.with_name(name or "_")):
        if genome != name and found.is_file():
            records = [(r.name.decode(errors="replace"), len(r.text)) for r in read_fasta(found)]
            records = records[int(entry) - 1 :][:1] if entry.isdecimal() else records
            # The truth's name for a bare contig, since another genome may have one like it.
            own = {each.removeprefix(f"{genome}."): each for each, _ in contigs or ()}
            listed = [(own.get(each, each), size) for each, size in records]
            if not contigs or {size for _, size in listed} <= {size for _, size in contigs}:
                contigs, source = listed, f"by {found}"
                break
    if not contigs:
        return _Layout([genome], [None], [0], source)
    names, sizes = zip(*contigs, strict=True)
    return _Layout(names, sizes, [0, *accumulate(sizes[:-1])], source)


def _by_contig(row: Row, stop: int, layout: _Layout) -> Iterator[Row]:
    row = row._replace(place=f"{row.place} ({layout.source})")
    if row.start < 0 or row.stop != stop:
        raise InputError(f"{row.place}: the letters do not span the start and end, counted from 1")
    first, last = (bisect_right(layout.starts, at) - 1 for at in (row.start, stop - 1))
    text = np.frombuffer(row.text, np.uint8)
    columns = (
        np.flatnonzero(text != GAP)[:: 1 if row.strand == "+" else -1] if first < last else None
    )
    for contig in range(first, last + 1):
        origin, size = layout.starts[contig], layout.sizes[contig]
        low, high = max(row.start, origin), stop if contig == last else layout.starts[contig + 1]
        if size is not None and high - origin > size:
            raise InputError(f"{row.place}: the row ends past the genome's {origin + size:,} bases")
        part = row._replace(name=layout.names[contig], size=size, start=low - origin)
        if columns is not None:
            own, masked = columns[low - row.start : high - row.start], np.full_like(text, GAP)
            masked[own] = text[own]
            part = part._replace(text=masked.tobytes())
        yield part if row.strand == "+" else part._replace(start=(size or 0) + origin - high)
