"""The true pairs between any two nodes, as gapless blocks."""

import numpy as np

from tree_sim.accelerate import kernel
from tree_sim.arrays import Ints, Ints32

from .results import AlignedContig, Result


def shared_blocks(result: Result, contig: AlignedContig, source: int, target: int) -> Ints:
    """Rows of start in `source`, start in `target` and length; in order, and as long as can be."""
    rows = result.row_of[source], result.row_of[target]
    parts, passed = [], np.zeros(2, np.int64)
    for segment in contig.segments:
        source_runs, target_runs = segment.id_runs(rows[0]), segment.id_runs(rows[1])
        parts.append(_intersect(source_runs, source_runs[:, 0].argsort(), target_runs, passed))
    return _joined(np.concatenate(parts))


@kernel
def _intersect(source: Ints32, by_id: Ints, target: Ints32, passed: Ints) -> Ints:
    """Two bases are a pair when they have one id, so this takes a step a run and not a base.

    `passed` counts each node's bases before the segment, and is moved on to its end.
    """
    starts, id_stops = np.empty(len(source), np.int64), np.empty(len(source), np.int64)
    for run in range(len(source)):
        starts[run], id_stops[run] = passed[0], source[by_id[run], 0] + source[by_id[run], 1]
        passed[0] += source[run, 1]
    blocks, count = np.empty((len(source) + len(target), 3), np.int64), 0
    for run in range(len(target)):
        first, stop = target[run, 0], target[run, 0] + target[run, 1]
        met = np.searchsorted(id_stops, first, side="right")
        while met < len(source) and source[by_id[met], 0] < stop:
            shared = max(first, source[by_id[met], 0])
            blocks[count, 0] = starts[by_id[met]] + shared - source[by_id[met], 0]
            blocks[count, 1] = passed[1] + shared - first
            blocks[count, 2] = min(stop, id_stops[met]) - shared
            count, met = count + 1, met + 1
        passed[1] += target[run, 1]
    return blocks[:count]


@kernel
def _joined(blocks: Ints) -> Ints:
    count = 0
    source_end = target_end = -1
    for index in range(len(blocks)):
        start, other, length = blocks[index, 0], blocks[index, 1], blocks[index, 2]
        if start == source_end and other == target_end:
            blocks[count - 1, 2] += length
        else:
            blocks[count, 0], blocks[count, 1], blocks[count, 2] = start, other, length
            count += 1
        source_end, target_end = start + length, other + length
    return blocks[:count]
