"""One node's whole genome: as FASTA, and as the reference that tips are compared with."""

import errno
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from tree_sim.store import Chromosomes, Part, joined_letters

from ..results import Result
from .destination import PIECE_BYTES, Content, Destination, Piece
from .names import safe_names
from .text import NEWLINE

_LINE = 80
_SAM_NAME = re.compile(r"[\w!$%&+./:;?@^|~-][\w!#$%&*+./:;=?@^|~-]*", re.ASCII)


def genome_pieces(result: Result, node: int, headers: Sequence[str]) -> Iterator[Piece]:
    """Wrapped FASTA. An empty chromosome is left out, since no reader takes an empty record."""
    chromosomes = result.chromosomes(node)
    for chromosome, (header, length) in enumerate(zip(headers, chromosomes.lengths, strict=True)):
        if length:
            yield f">{header}\n".encode()
            yield from (partial(_wrapped, parts) for parts in in_pieces(chromosomes, chromosome))


def in_pieces(chromosomes: Chromosomes, chromosome: int) -> Iterator[list[Part]]:
    """A chromosome, in parts of whole lines."""
    length, step = chromosomes.lengths[chromosome], PIECE_BYTES // _LINE * _LINE
    for start in range(0, length, step):
        yield chromosomes.parts(chromosome, start, min(start + step, length))


def _wrapped(parts: Sequence[Part]) -> Content:
    letters = joined_letters(parts)
    whole, rest = divmod(len(letters), _LINE)
    text = np.full(len(letters) + whole + bool(rest), NEWLINE, np.uint8)
    lines = text[: whole * (_LINE + 1)].reshape(whole, _LINE + 1)
    lines[:, :_LINE] = letters[: whole * _LINE].reshape(whole, _LINE)
    text[lines.size :][:rest] = letters[whole * _LINE :]
    return text.data


def source_names(result: Result, node: int) -> list[str]:
    """The node's chromosomes, as the MAF names them."""
    return [f"{result.tree.names[node]}.{name}" for name in result.genome(node).names]


def write_genomes(result: Result, destination: Destination) -> None:
    stems = safe_names(result.tree.names, for_paths=True)
    for node in result.rows:
        pieces = genome_pieces(result, node, source_names(result, node))
        destination.write(f"genomes/{stems[node]}.fa", pieces)


def reference_names(result: Result) -> list[str]:
    """The reference's chromosomes, under names that VCF and SAM allow."""
    names = result.genome(result.reference).names
    allowed = set(filter(_SAM_NAME.fullmatch, names))
    others = [re.sub("[^ -~]", "_", name) for name in names if name not in allowed]
    renamed = iter(safe_names(others, keep_dots=True, reserved=allowed))
    return [name if name in allowed else next(renamed) for name in names]


def reference_lengths(result: Result) -> dict[str, int]:
    """Of those that have a base."""
    lengths = result.genome(result.reference).lengths.tolist()
    return {name: size for name, size in zip(reference_names(result), lengths, strict=True) if size}


def write_reference(result: Result, destination: Destination) -> None:
    import pysam

    pieces = genome_pieces(result, result.reference, reference_names(result))
    path = Path(destination.write("reference.fa", pieces))
    if result.genome(result.reference).lengths.any():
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
