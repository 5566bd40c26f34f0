"""The homologous bases of two genomes, as gapless blocks.

Orthologs descend from one base with no duplication between them, so each base has one at most.
All other homologs are paralogs.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .accelerate import kernel
from .alignment import Copies
from .arrays import Ints, Ints32
from .engine.runs import shared_runs
from .genomes import Blocks, StoredBlocks, placed_blocks
from .intervals import Intervals, clip, overlaps
from .store import Replicate

_BASES_AT_ONCE = 2**24

#: The duplications by which a copy arose, as indices of the structure's events, the earliest first.
Copy = tuple[int, ...]


class Paralogs(NamedTuple):
    """Blocks by the two copies that they join, and then in the first genome's order."""

    blocks: Blocks
    groups: Ints  # each block's index in `copies`
    copies: list[tuple[Copy, Copy]]


def orthologs(replicate: Replicate, node: int, other: int) -> Blocks:
    """In the first genome's order."""
    batches = [blocks for _, blocks in ortholog_batches(replicate, node, other)]
    return Blocks(*np.hstack(batches))


def ortholog_batches(replicate: Replicate, node: int, other: int) -> Iterator[tuple[range, Blocks]]:
    """The same for a few whole chromosomes of the first genome at a time."""
    genome, partner = replicate.genome(node), replicate.genome(other)
    rows = replicate.row_of[node], replicate.row_of[other]
    spans, other_spans = replicate.segment_spans(node), replicate.segment_spans(other)
    offsets = np.column_stack([spans.starts, other_spans.starts])
    batches = np.flatnonzero(np.diff(np.cumsum(genome.lengths) // _BASES_AT_ONCE, prepend=-1))
    for first, stop in pairwise([*batches.tolist(), len(genome.names)]):
        pieces = slice(*genome.first_pieces[[first, stop]])
        wanted = clip(Intervals(*(ends[pieces] for ends in genome.stored_spans)), spans)[1]
        shared = [np.empty((0, 3), np.int64)]
        for index in np.unique(wanted).tolist():
            own, others = map(replicate.segments[index].id_runs.row, rows)
            shared.append(shared_runs(own, own[:, 0].argsort(), others, offsets[index].copy()))
        starts, other_starts, lengths = np.concatenate(shared).T
        stored = StoredBlocks(starts, other_starts, lengths, np.zeros(len(starts), np.int8))
        blocks, _ = placed_blocks(genome, partner, stored)
        yield range(first, stop), blocks.take(slice(*blocks.chromosome.searchsorted([first, stop])))


class CopySpans(NamedTuple):
    """Where the bases lie that descend from a duplicate, in the genome's order."""

    chromosome: Ints
    start: Ints
    stop: Ints
    copy: Ints  # an index in `copies`. Two homologs are orthologs if they have the same, or none
    copies: list[Copy]


def copy_spans(replicate: Replicate, node: int) -> CopySpans:
    numbers: dict[Copy, int] = {}
    parts, genome = [np.empty((3, 0), np.int64)], replicate.genome(node)
    for segment, *ends in zip(replicate.segments, *replicate.segment_spans(node), strict=True):
        if segment.copies and ends[0] < ends[1]:
            row, copies = (
                segment.id_runs.row(replicate.row_of[node]),
                _copies_by_layer(segment.copies),
            )
            starts, layers = np.array(_layer_changes(row, segment.copies.runs[:])).reshape(-1, 2).T
            borders = np.append(ends[0] + starts, ends[1])
            own = [numbers.setdefault(copies[n], len(numbers)) for n in layers[layers > 0].tolist()]
            parts.append(
                np.array([borders[:-1][layers > 0], borders[1:][layers > 0], own], np.int64)
            )
    starts, stops, copy = np.hstack(parts)
    index, spans = genome.cut(Intervals(starts, stops))
    chromosome, start, _ = genome.place(spans.starts, spans.lengths)
    table = np.array([chromosome, start, start + spans.lengths, copy[index]])
    chromosome, start, stop, copy = table[:, np.lexsort((start, chromosome))]
    return CopySpans(chromosome, start, stop, copy, list(numbers))


@kernel
def _layer_changes(id_runs: Ints32, copy_runs: Ints32) -> list[int]:
    """In turn, a place in the row and the layer from there on. It starts in layer 0."""
    changes, passed, firsts = [0, 0], 0, copy_runs[:, 0].copy()
    for first, length in id_runs:
        run = 0 if first < copy_runs[0, 1] else np.searchsorted(firsts, first, side="right") - 1
        while run < len(firsts) and firsts[run] < first + length:
            if copy_runs[run, 3] != changes[-1]:
                changes.append(passed + max(firsts[run] - first, 0))
                changes.append(copy_runs[run, 3])
            run += 1
        passed += length
    return changes


def _copies_by_layer(copies: Copies) -> list[Copy]:
    found: list[Copy] = [()]
    for donor, event in copies.layers[1:].tolist():
        found.append((*found[donor], event))
    return found


def paralogs(replicate: Replicate, node: int, other: int) -> Paralogs:
    """Of one genome with itself, each pair comes twice, once each way round."""
    numbers: dict[tuple[Copy, Copy], int] = {}
    parts = [np.empty((4, 0), np.int64)]
    offsets = (replicate.segment_spans(each).starts for each in (node, other))
    for segment, offset, other_offset in zip(replicate.segments, *offsets, strict=True):
        if not segment.copies:
            continue
        (at, ids, originals, layers), (other_at, other_ids, others, other_layers) = (
            segment.copies.of(segment.id_runs.row(replicate.row_of[each])) for each in (node, other)
        )
        one, two, shared = overlaps(originals, others)
        differ = (ids - originals.starts)[one] != (other_ids - others.starts)[two]
        one, two, starts = one[differ], two[differ], shared.starts[differ]
        copies = _copies_by_layer(segment.copies)
        pairs, index = np.unique(layers[one] * len(copies) + other_layers[two], return_inverse=True)
        named = (divmod(pair, len(copies)) for pair in pairs.tolist())
        groups = [numbers.setdefault((copies[a], copies[b]), len(numbers)) for a, b in named]
        columns = (
            offset + starts + (at - originals.starts)[one],
            other_offset + starts + (other_at - others.starts)[two],
            shared.lengths[differ],
            np.array(groups, np.int64)[index],
        )
        parts.append(np.array(columns))
    stored = StoredBlocks(*np.hstack(parts))
    placed = placed_blocks(replicate.genome(node), replicate.genome(other), stored)
    return Paralogs(*placed, list(numbers))
