"""The bases that a BED file names."""

from pathlib import Path

import numpy as np

from tree_sim.errors import InputError

from ..readers.bed import read_bed
from .names import NameMatcher
from .positions.intervals import Intervals, union
from .truth import Truth


def read_regions(path: Path, truth: Truth) -> Intervals:
    """Each interval names a true sequence, and is in that sequence's own coordinates."""
    names, sequences = NameMatcher(truth), truth.sequences
    spans = []
    for contig, start, stop, _, line in read_bed(path):
        try:
            sequence = names.find(contig)
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
        if sequence is None or start == stop:
            continue
        if stop > sequences.sizes[sequence]:
            raise InputError(
                f"{path}, line {line}: the interval ends past the "
                f"{sequences.sizes[sequence]} bases of {contig!r}"
            )
        spans.append((sequences.position(sequence, start), sequences.position(sequence, stop)))
    if not spans:
        raise InputError(f"{path}: has no interval on a sequence that is scored")
    return union(Intervals(*np.array(spans, np.int64).T))


def completed(regions: Intervals, truth: Truth) -> Intervals:
    """Carry the regions through the true alignment to the genomes that have no interval.

    One genome's annotation is then enough to say which bases of the others belong to it.
    """
    annotated = np.isin(truth.genomes_at(truth.runs.positions), truth.genomes_at(regions.starts))
    others = truth.runs[~annotated]
    carried = others.in_columns(union(truth.runs.within(regions).column_spans)).base_spans
    return union(Intervals(*np.concatenate([regions, carried], axis=1)))
