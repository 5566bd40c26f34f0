"""The true pairs between any two nodes, as gapless blocks."""

import numpy as np

from tree_sim.arrays import Ints, Ints32

from .results import AlignedContig, Result


def shared_blocks(result: Result, contig: AlignedContig, source: int, target: int) -> Ints:
    """Rows of start in `source`, start in `target` and length; in order, and as long as can be."""
    rows = result.row_of[source], result.row_of[target]
    parts, starts = [], np.zeros(3, np.int64)
    for segment in contig.segments:
        runs = [segment.id_runs(row) for row in rows]
        parts.append(_intersect(*runs) + starts)
        starts[:2] += [each[:, 1].sum() for each in runs]
    blocks = np.concatenate(parts)
    if not len(blocks):
        return blocks
    follows_gap = (blocks[1:, :2] != blocks[:-1, :2] + blocks[:-1, 2:]).any(axis=1)
    firsts = np.flatnonzero(np.append(True, follows_gap))
    return np.column_stack([blocks[firsts, :2], np.add.reduceat(blocks[:, 2], firsts)])


def _intersect(source: Ints32, target: Ints32) -> Ints:
    """Two bases are a pair when they have one id, so this takes a step a run and not a base."""
    source_shifts, target_shifts = (
        np.cumsum(runs[:, 1]) - runs.sum(axis=1) for runs in (source, target)
    )
    order = np.argsort(source[:, 0])
    firsts, stops, target_stops = source[order, 0], source[order].sum(axis=1), target.sum(axis=1)
    lowest = np.searchsorted(stops, target[:, 0], side="right")
    counts = np.searchsorted(firsts, target_stops) - lowest
    owners = np.repeat(np.arange(len(target)), counts)
    met = np.arange(len(owners)) - (np.cumsum(counts) - counts - lowest)[owners]
    ids = np.maximum(firsts[met], target[owners, 0])
    lengths = np.minimum(stops[met], target_stops[owners]) - ids
    return np.column_stack([ids + source_shifts[order[met]], ids + target_shifts[owners], lengths])
