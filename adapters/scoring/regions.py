"""The bases that a BED or GFF file names."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from tree_sim.errors import InputError
from tree_sim.intervals import Intervals, union

from ..readers.files import PathName, as_paths
from ..readers.intervals import Interval, read_intervals
from ..writers.names import safe_names
from .names import NameMatcher
from .placing import Owners
from .positions.subsets import MOST_SUBSETS
from .truth import Truth

# With these, a genome's GFF declares its contigs. They would put every base in a region.
_CONTIG_KINDS = {"region", "chromosome", "contig", "supercontig", "scaffold", "source"}
_WHOLE_CONTIG = 0.99
_NAME = re.compile(r"\w[\w.+-]*")
_MOST_NAMES = MOST_SUBSETS - 10  # the others are ours


def named_files(
    given: PathName | Sequence[PathName] | Mapping[str, PathName] | None,
) -> list[tuple[str, Path]]:
    """Each file after the name of its stratum, which is empty if it has none."""
    if isinstance(given, Mapping):
        given = [f"{name}={path}" for name, path in given.items()]
    found = []
    for path in as_paths(given):
        name, equals, rest = str(path).partition("=")
        if not equals or path.exists() or "/" in name:
            found.append(("", path))
        elif not rest:
            raise InputError(f"regions: {str(path)!r} needs a file after the =")
        elif _NAME.fullmatch(name):
            found.append((name, Path(rest).expanduser()))
        else:
            raise InputError(
                f"regions: a stratum's name has letters, digits, _ . + or -; not {name!r}"
            )
    if len(dict(found)) > _MOST_NAMES:
        raise InputError(f"regions: there may be at most {_MOST_NAMES} named strata")
    return found


def read_regions(path: Path, truth: Truth, owners: Owners) -> Intervals:
    """Each interval names a true sequence, and is in that sequence's own coordinates."""
    names, owner = NameMatcher(truth, may_be_cut=False), _owner(path, truth, owners)
    spans, absent = [], None
    for interval in read_intervals(path):
        try:
            found, bare, lacking = names.find(interval.contig, None, owner)
            if len(found) > 1 or (bare and owner is None):
                example = truth.sequences.names[found[0]]
                raise ValueError(
                    f"{interval.contig!r} does not name one true sequence, as {example!r} would; "
                    "for bare contig names, pass --target GENOME"
                )
            spans += _spans(interval, found[0], truth) if found else []
        except ValueError as error:
            raise InputError(f"{path}, line {interval.line}: {error}") from None
        absent = absent or lacking
    if not spans:
        cause = f": {truth.lacks(absent)}" if absent else ""
        raise InputError(f"{path}: has no interval on a sequence that is scored{cause}")
    return union(Intervals(*np.array(spans, np.int64).T))


def _owner(path: Path, truth: Truth, owners: Owners) -> str | None:
    """The genome of bare contig names. A lifted annotation's is in its path."""
    nodes = [*truth.genomes, *sorted(truth.ancestors - {*truth.genomes})]
    by_stem = dict(zip(safe_names(nodes, for_paths=True), nodes, strict=True))
    stem, folder = path.name.partition(".")[0], path.absolute().parent.name
    named = by_stem.get(folder if stem == "annots" else stem)
    is_lifted = stem == "annots" or folder == "annotations"
    if named and (is_lifted or not owners or named in owners.values()):
        return named
    return owners.get("target") or owners.get("query")


def _spans(interval: Interval, sequence: int, truth: Truth) -> list[tuple[int, int]]:
    start, stop, size = interval.start, interval.stop, truth.sequences.sizes[sequence]
    if interval.kind in _CONTIG_KINDS and stop - start >= _WHOLE_CONTIG * size:
        return []
    if stop > size:
        name = truth.sequences.names[sequence]
        raise ValueError(f"the interval ends past the {size} bases of {name!r}")
    first = truth.sequences.position(sequence)
    return [(first + start, first + stop)] if start < stop else []


def completed(regions: Intervals, truth: Truth) -> Intervals:
    """Carry the regions through the true alignment to the genomes that have no interval.

    One genome's annotation is then enough to say which bases of the others belong to it.
    """
    annotated = np.isin(truth.genomes_at(truth.runs.positions), truth.genomes_at(regions.starts))
    others = truth.runs[~annotated]
    carried = others.in_columns(union(truth.runs.within(regions).column_spans)).base_spans
    return union(regions, carried)
