"""The strata that a truth has of itself, and from the annotations that its run wrote."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from tree_sim.intervals import Intervals, depth_profile, union

from ..readers.intervals import read_intervals
from ..writers.names import safe_names
from .positions.subsets import Subset
from .truth import Truth, contig_of_file

_STRATUM_OF_KIND = {"cds": "coding"} | dict.fromkeys(
    ("mobile_genetic_element", "transposable_element", "dispersed_repeat"), "mobile"
)
_LIFTED = [
    f"annotations/{{}}{n}.{x}" for n in ("", ".1", ".2", ".3") for x in ("gff3", "gtf", "gff")
]


def strata_of(truth: Truth, named: Mapping[str, Intervals]) -> dict[str, Subset]:
    """A user's come first, and replace any of the same name."""
    own = _annotated(truth) | {"duplicated": duplicated_bases(truth)}
    bases = {**named, **{n: each for n, each in own.items() if len(each.starts) and n not in named}}
    strata = {name: Subset(each) for name, each in bases.items()}
    if (truth.runs.positions < 0).any():
        strata.setdefault("inverted", Subset(upright=False))
    if strata:
        taken = union(Intervals.of(()), *bases.values())
        others = Intervals(np.r_[0, taken.stops], np.r_[taken.starts, truth.sequences.end])
        strata.setdefault("rest", Subset(others, inverted=False))
    return strata


def duplicated_bases(truth: Truth) -> Intervals:
    """Those of the columns that have two bases of one genome, or one that has another column."""
    owners, columns = truth.genomes_at(truth.runs.positions), [Intervals.of(())]
    order = np.argsort(owners, kind="stable")
    for own in np.split(order, 1 + np.flatnonzero(np.diff(owners[order]))):
        stretches, depths = depth_profile(truth.runs[own].column_spans)
        columns.append(Intervals(*(ends[depths > 1] for ends in stretches)))
    stretches, depths = depth_profile(truth.runs.base_spans)
    columns.append(truth.runs.within(Intervals(*(x[depths > 1] for x in stretches))).column_spans)
    return union(truth.runs.in_columns(union(*columns)).base_spans)


def _annotated(truth: Truth) -> dict[str, Intervals]:
    spans: dict[str, list[tuple[int, int]]] = {"coding": [], "mobile": []}
    sequences, only = truth.sequences, contig_of_file(truth.path)
    for genome, path in _annotation_files(truth):
        for contig, start, stop, kind, _ in read_intervals(path):
            name = (
                genome
                if genome in sequences.index and only in (None, contig)
                else f"{genome}.{contig}"
            )
            if (stratum := _STRATUM_OF_KIND.get((kind or "").lower())) and name in sequences.index:
                first, size = (
                    sequences.starts[sequences.index[name]],
                    sequences.sizes[sequences.index[name]],
                )
                spans[stratum] += [(first + start, first + stop)] * (stop <= size)
    return {stratum: union(Intervals.of(own)) for stratum, own in spans.items()}


def _annotation_files(truth: Truth) -> Iterator[tuple[str, Path]]:
    patterns = ["elements/{}.gff3", *_LIFTED, "{}/annots.gff", "{}/elements.gff3"]
    for genome, stem in zip(truth.genomes, safe_names(truth.genomes, for_paths=True), strict=True):
        found = (truth.beside(pattern.format(stem)) for pattern in patterns)
        yield from ((genome, path) for path in found if path)
    # The folder of an Evolver step has the child's, and a MAF named after the parent.
    children = set(truth.genomes) - {truth.path.name.partition(".")[0]}
    for path in map(truth.beside, ("annots.gff", "elements.gff3")) if len(children) == 1 else ():
        yield from ((child, path) for child in children if path)
