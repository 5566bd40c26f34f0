"""One node's whole genome: as FASTA, and as the reference of the VCF and BAM files."""

import errno
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from tree_sim.arrays import Bytes

from ..results import AlignedContig, Result, SpooledSegment
from .destination import Destination, Piece
from .names import safe_names
from .text import NEWLINE

_LINE = 80
_SEGMENTS_A_PIECE = 16
_SAM_NAME = re.compile(r"[\w!$%&+./:;?@^|~-][\w!#$%&*+./:;=?@^|~-]*", re.ASCII)
_LOWER_CASE = np.uint8(32)


def genome_pieces(result: Result, node: int, headers: Sequence[str | None]) -> Iterator[Piece]:
    """Wrapped FASTA with these headers, leaving out the contigs whose header is None."""
    row = result.row_of[node]
    for contig, header in zip(result.contigs, headers, strict=True):
        if header is None:
            continue
        yield f">{header}\n".encode()
        for first in range(0, len(contig.segments), _SEGMENTS_A_PIECE):
            segments = contig.segments[first : first + _SEGMENTS_A_PIECE]
            yield partial(_wrapped, segments, row, int(segments[0].node_starts[node : node + 1][0]))
        if contig.node_lengths[node] % _LINE:
            yield b"\n"


def _wrapped(segments: Sequence[SpooledSegment], row: int, start: int) -> bytes:
    filled = start % _LINE
    letters = np.concatenate([np.empty(filled, np.uint8), _letters(segments, row)])
    whole = len(letters) // _LINE
    lines = np.full((whole, _LINE + 1), NEWLINE, np.uint8)
    lines[:, :_LINE] = letters[: whole * _LINE].reshape(whole, _LINE)
    return b"".join([lines.ravel()[filled:].data, letters[max(whole * _LINE, filled) :].data])


def _letters(segments: Sequence[SpooledSegment], row: int) -> Bytes:
    return np.concatenate([segment.sequence(row) for segment in segments])


def capitals(result: Result, contig: AlignedContig, node: int) -> Bytes:
    letters = _letters(contig.segments, result.row_of[node])
    letters &= ~_LOWER_CASE
    return letters


def reference_contigs(result: Result) -> dict[str, AlignedContig]:
    """The contigs in which the reference has a base, under names that VCF and SAM allow."""
    names = [contig.name for contig in result.contigs]
    allowed = set(filter(_SAM_NAME.fullmatch, names))
    others = [re.sub("[^ -~]", "_", name) for name in names if name not in allowed]
    renamed = iter(safe_names(others, keep_dots=True, reserved=allowed))
    names = [name if name in allowed else next(renamed) for name in names]
    return {
        name: contig
        for name, contig in zip(names, result.contigs, strict=True)
        if contig.node_lengths[result.reference]
    }


def compared_tips(result: Result) -> Iterator[tuple[int, str]]:
    """Each tip but the reference, with the stem of its files' names."""
    stems = safe_names(result.tree.names, for_paths=True)
    return ((tip, stems[tip]) for tip in result.tree.tips if tip != result.reference)


def write_reference(result: Result, destination: Destination) -> None:
    import pysam

    names = {contig.name: name for name, contig in reference_contigs(result).items()}
    headers = [names.get(contig.name) for contig in result.contigs]
    path = destination.write("reference.fa", genome_pieces(result, result.reference, headers))
    if names:
        with htslib_writing(path) as name:
            pysam.faidx(name)


@contextmanager
def htslib_writing(path: Path) -> Iterator[str]:
    """Yield a name that htslib cannot take for a flag or URL. Its failures often lose the cause."""
    from pysam.utils import SamtoolsError

    try:
        yield str(path.absolute())
    except (OSError, SamtoolsError):
        raise OSError(errno.EIO, f"{path.name} or its index failed; is the disk full?") from None
