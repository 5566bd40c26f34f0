"""Keep one alignment of each base of the reference, and tell apart loci that share a name."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from evolstm_plugin.data.pairs import CELL_OF_LETTER, MISSING
from tree_sim.arrays import Flags
from tree_sim.intervals import contains, cover

from ..readers.maf import MafRow
from .blocks import Block, Origin, Reading, positions

_REPEATED = "that overlap earlier blocks"
_COMPARED_COLUMNS = 1000


class _Locus(NamedTuple):
    key: int
    opening: list[MafRow]  # the start of its first block: the reference's row, and one other


class Loci:
    """Rows of one name are of one sequence, until their sizes or letters say otherwise."""

    def __init__(self) -> None:
        self.share_names = False
        self._latest: dict[str, _Locus] = {}

    def key(self, reference: MafRow, others: Sequence[MafRow]) -> int:
        """The same for the same locus, whatever files come with it."""
        locus = self._latest.get(reference.source)
        if locus is None or _is_elsewhere(locus.opening, reference, others):
            self.share_names |= locus is not None
            rows = [reference, others[0]]
            opening = [row._replace(text=row.text[:_COMPARED_COLUMNS]) for row in rows]
            described = [(row.source, row.source_size, row.text.upper()) for row in rows]
            key = int.from_bytes(hashlib.sha256(repr(described).encode()).digest()[:7])
            locus = self._latest[reference.source] = _Locus(key, opening)
        return locus.key


def _is_elsewhere(opening: Sequence[MafRow], reference: MafRow, others: Sequence[MafRow]) -> bool:
    """Replicates of a simulation share their root, and differ only in the other rows."""
    if _contradict(opening[0], reference):
        return True
    starts_again = reference.start == opening[0].start
    return starts_again and any(_contradict(opening[1], row) for row in others)


def _contradict(one: MafRow, other: MafRow) -> bool:
    if one.source != other.source:
        return False
    if one.source_size != other.source_size:
        return True
    start = max(one.start, other.start)
    stop = min(one.start + min(one.size, _COMPARED_COLUMNS), other.start + other.size)
    if one.strand != other.strand or start >= stop:
        return False
    letters = [row.text.replace(b"-", b"")[start - row.start :] for row in (one, other)]
    shared = min(map(len, letters))
    ours, theirs = (CELL_OF_LETTER[np.frombuffer(each[:shared], np.uint8)] for each in letters)
    return bool(((ours != theirs) & (ours != MISSING) & (theirs != MISSING)).any())


def without_overlaps(blocks: Iterable[Block], reading: Reading, loci: Loci) -> Iterator[Block]:
    """The blocks, less the columns that earlier ones cover. Those without a flaw get an origin."""
    covered: defaultdict[int, list[int]] = defaultdict(list)
    is_repeating = False
    for block in blocks:
        if block.flaw:
            if not is_repeating:
                yield block
            continue
        reference = block.rows[str(reading.reference)]
        rows = (block.rows.get(genome, reference) for genome in reading.genomes)
        locus = loci.key(reference, [row for row in rows if row is not reference])
        block = block._replace(origin=Origin(reference, locus))
        start = reference.forward_start
        seen = cover(covered[locus], start, start + reference.size)
        parts = _uncovered_parts(block, contains(seen, positions(reference))) if seen else [block]
        reading.columns[_REPEATED] += block.width - sum(part.width for part in parts)
        is_repeating = not parts
        yield from parts


def _uncovered_parts(block: Block, is_covered: Flags) -> list[Block]:
    starts, parts = {genome: row.start for genome, row in block.rows.items()}, []
    for left, right in pairwise(np.flatnonzero(np.diff(is_covered, prepend=2, append=2)).tolist()):
        rows = {}
        for genome, row in block.rows.items():
            text = row.text[left:right]
            size = len(text) - text.count(b"-")
            rows[genome] = row._replace(start=starts[genome], size=size, text=text)
            starts[genome] += size
        if not is_covered[left]:
            parts.append(block._replace(rows=rows, width=right - left))
    return parts
