"""Tell an alignment's format from its first lines, since file names do not, and read it."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from tree_sim.errors import InputError

from ..files import numbered_lines, open_bytes
from ..maf import read_maf
from .aligned_rows import GLOBAL_FORMATS, read_aligned_rows
from .delta import read_delta
from .paf import read_paf
from .rows import Row, Side
from .sam import BGZF_START, read_bam, read_sam
from .ucsc import read_axt, read_chain
from .xmfa import Genomes, read_xmfa

#: The format of a file that has only comments, if anything.
EMPTY = "empty"

_FIRST_LINES = {
    "stockholm": rb"#\s*STOCKHOLM",
    "maf": rb"##maf|# LAST version|track\s+\w+=|a\s*$|a\s+\w+=|a\s*#\s",
    "sam": rb"@(HD|SQ|PG|RG|CO)\t|\S+\t\d+\t\S+\t\d+\t\d+\t(\*|\d+[MIDNSH=X])",
    "xmfa": rb"#FormatVersion\s+Mauve|>\s*\S+:\d+-\d+\s+[-+](\s|$)",
    "fasta": rb">",
    "chain": rb"chain\s+\S+\s+\S+\s+\d+\s+[-+]\s",
    "axt": rb"\d+\s+\S+\s+\d+\s+\d+\s+\S+\s+\d+\s+\d+\s+[-+](\s+\S+)?\s*$",
    "paf": rb"(\S+|[^#\t]+)\s+\d+\s+\d+\s+\d+\s+[-+*]\s",
    "clustal": rb"CLUSTAL|PROBCONS|MSAPROBS|\S+ .*multiple sequence alignment",
    "phylip": rb"\d+\s+\d+(\s+[A-Z])*\s*$",
}


def alignment_format(path: Path) -> str:
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise InputError(f"{path}: an alignment cannot come through a pipe; save it to a file")
    with open_bytes(path) as file:  # the binary header may hold a line end
        if re.match(rb"BAM\x01|" + BGZF_START, file.read(16)):
            return "bam"
    written = (line.strip().upper() for _, line in islice(numbered_lines(path), 9) if line.strip())
    if any(line in (b"NUCMER", b"PROMER") for line in islice(written, 1, 2)):
        return "delta"
    for number, line in numbered_lines(path):
        start = line.lstrip()[:1000]
        for name, pattern in _FIRST_LINES.items():
            if re.match(pattern, start, re.IGNORECASE):
                return name
        if start and not start.startswith((b"#", b";")):
            raise InputError(
                f"{path}, line {number}: not aligned FASTA, Clustal, PHYLIP, Stockholm, MAF, PAF, "
                f"SAM, BAM, chain, AXT, delta or XMFA; the line begins "
                f"{start[:30].strip().decode(errors='replace')!r}"
            )
    return EMPTY


def read_blocks(
    path: Path, format_name: str, genomes: Genomes | None = None
) -> Iterable[Iterable[Row]]:
    """The rows that share columns. A global alignment is one block."""
    if format_name in GLOBAL_FORMATS:
        return [read_aligned_rows(path, format_name)]
    if format_name == "xmfa":
        return read_xmfa(path, genomes or {})
    readers = {"maf": _maf_blocks, "paf": read_paf, "sam": read_sam, "bam": read_bam}
    readers |= {"chain": read_chain, "axt": read_axt, "delta": read_delta}
    return [] if format_name == EMPTY else readers[format_name](path)


def _maf_blocks(path: Path) -> Iterator[list[Row]]:
    for block in read_maf(path):
        sides: list[Side | None] = ["target", "query"] if len(block) == 2 else [None] * len(block)
        yield [
            Row(r.source, r.source_size, r.start, r.strand, r.text, f"{path}, line {r.line}", side)
            for r, side in zip(block, sides, strict=True)
        ]
