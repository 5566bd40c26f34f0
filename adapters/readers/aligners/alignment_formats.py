"""Tell an alignment's format from its first lines, since aligners' file names do not."""

import re
from pathlib import Path

from tree_sim.errors import InputError

from ..files import numbered_lines

_FIRST_LINES = {
    "stockholm": rb"#\s*STOCKHOLM",
    "maf": rb"##maf|# LAST version|track\s+\w+=|a\s*$|a\s+\w+=",
    "sam": rb"BAM\x01|@(HD|SQ|PG|RG|CO)\t|\S+\t\d+\t\S+\t\d+\t\d+\t(\*|\d+[MIDNSH=X])",
    "fasta": rb">",
    "paf": rb"\S+\s+\d+\s+\d+\s+\d+\s+[-+*]\s",
    "clustal": rb"CLUSTAL|\S+ .*multiple sequence alignment",
    "phylip": rb"\d+\s+\d+(\s+[A-Z])*\s*$",
}


def alignment_format(path: Path) -> str:
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise InputError(f"{path}: an alignment cannot come through a pipe; save it to a file")
    for number, line in numbered_lines(path):
        start = line.lstrip()[:1000]
        for name, pattern in _FIRST_LINES.items():
            if re.match(pattern, start, re.IGNORECASE):
                return name
        if start and not start.startswith((b"#", b";")):
            raise InputError(
                f"{path}, line {number}: not aligned FASTA, Clustal, PHYLIP, Stockholm, MAF, PAF, "
                f"SAM or BAM; the line begins {start[:30].strip().decode(errors='replace')!r}"
            )
    if ".paf" in map(str.lower, path.suffixes):  # having no header, it is empty if nothing aligned
        return "paf"
    raise InputError(f"{path}: the file holds no alignment")
