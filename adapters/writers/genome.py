"""One node's whole genome: as FASTA, and as the reference of the VCF and BAM files."""

import errno
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tree_sim.arrays import Bytes
from tree_sim.genomes import Blocks
from tree_sim.store import Part, joined_letters

from ..results import Result
from .destination import Destination, Piece
from .names import safe_names
from .text import NEWLINE

_LINE = 80
_PARTS_A_PIECE = 16
_SAM_NAME = re.compile(r"[\w!$%&+./:;?@^|~-][\w!#$%&*+./:;=?@^|~-]*", re.ASCII)
_LOWER_CASE = np.uint8(32)


class Comparison(NamedTuple):
    """A chromosome of the reference and of a tip, and their blocks."""

    chromosome: int
    reference: list[Part]
    tip: list[Part]
    blocks: Blocks


def genome_pieces(result: Result, node: int, headers: Sequence[str]) -> Iterator[Piece]:
    """Wrapped FASTA. An empty chromosome is left out, since no reader takes an empty record."""
    lengths = result.genome(node).lengths.tolist()
    for parts, header, length in zip(result.chromosomes(node), headers, lengths, strict=True):
        if not length:
            continue
        yield f">{header}\n".encode()
        passed = 0
        for first in range(0, len(parts), _PARTS_A_PIECE):
            some = parts[first : first + _PARTS_A_PIECE]
            yield partial(_wrapped, some, passed % _LINE)
            passed += sum(part.stop - part.start for part in some)
        if length % _LINE:
            yield b"\n"


def _wrapped(parts: Sequence[Part], filled: int) -> bytes:
    letters = np.concatenate([np.empty(filled, np.uint8), joined_letters(parts)])
    whole = len(letters) // _LINE
    lines = np.full((whole, _LINE + 1), NEWLINE, np.uint8)
    lines[:, :_LINE] = letters[: whole * _LINE].reshape(whole, _LINE)
    return b"".join([lines.ravel()[filled:].data, letters[max(whole * _LINE, filled) :].data])


def capitals(parts: Sequence[Part]) -> Bytes:
    letters = joined_letters(parts)
    letters &= ~_LOWER_CASE
    return letters


def comparisons(result: Result, tip: int) -> Iterator[Comparison]:
    chromosomes = result.chromosomes(result.reference), result.chromosomes(tip)
    blocks = result.blocks_by_chromosome(result.reference, tip)
    return map(Comparison, count(), *chromosomes, blocks)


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


def compared_tips(result: Result) -> Iterator[tuple[int, str]]:
    """Each tip but the reference, with the stem of its files' names."""
    stems = safe_names(result.tree.names, for_paths=True)
    return ((tip, stems[tip]) for tip in result.tree.tips if tip != result.reference)


def write_reference(result: Result, destination: Destination) -> None:
    import pysam

    pieces = genome_pieces(result, result.reference, reference_names(result))
    path = destination.write("reference.fa", pieces)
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
