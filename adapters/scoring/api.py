"""Score a prediction against the truth."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np

from tree_sim.errors import InputError
from tree_sim.intervals import union

from ..readers.aligners.rows import Side
from ..readers.files import PathName, as_paths
from ..running.outputs import staged_file
from .comparator import write_comparator_report
from .measuring import NEAR, Comparison
from .placing import Owners
from .prediction import Prediction
from .reference import with_reference, with_reference_pairs
from .regions import completed, named_files, read_regions
from .result import Score
from .scope import GenomePairs, implied_pairs
from .truth import Truth, of_sequences, read_truth

_FARTHEST_NEAR = 1_000_000


def score(
    truth: PathName,
    prediction: PathName | Sequence[PathName],
    *,
    regions: PathName | Sequence[PathName] | Mapping[str, PathName] | None = None,
    target: str | None = None,
    query: str | None = None,
    near: int = NEAR,
    ancestors: bool = False,
    tree: Path | str | None = None,
    pairs: Iterable[tuple[str, str]] | None = None,
    all_pairs: bool = False,
    per_pair: bool | None = None,
    comparator_rules: bool = False,
    xml: PathName | None = None,
    overwrite: bool = False,
) -> Score:
    """Count the true, the predicted and the correct pairs of homologous bases, exactly.

    prediction: one file, or several whose pairs are pooled.
    regions: one BED or GFF file, or several; the pairs inside their intervals are counted as well.
        One that is given as NAME=FILE, or in a mapping, is a stratum of that name.
    target, query: the genomes whose contigs a pairwise aligner's bare names are. Those of the
        regions are the target's, unless the file is a lifted annotation.
    near: how many true columns from an indel count as near it.
    ancestors: score the rows of inner nodes too. tree: which nodes those are.
    pairs: the pairs of genomes that the aligner was given. By default all, but for a pairwise
        aligner's file that names one pair only, unless `all_pairs` is set.
    per_pair: give each pair of genomes' counts, the normalised ones, the off-target pairs, the
        orthologs, the run's own strata and the breakpoints; by default up to 100 genomes.
    comparator_rules: as mafComparator does, score just the names that both files have, check no
        letter, and count a base that is paired with itself.
    xml: where to write a report in mafComparator's format.
    """
    paths, named = as_paths(prediction), named_files(regions)
    region_paths = [path for _, path in named]
    if not paths:
        raise InputError("no prediction was given")
    if not 1 <= near <= _FARTHEST_NEAR:
        raise InputError(f"near is {near}; it must be from 1 to {_FARTHEST_NEAR:,}")
    if pairs is not None and all_pairs:
        raise InputError("give either some pairs of genomes or all pairs, not both")
    inputs = (truth, *paths, *region_paths, tree or Path(truth).parent / "tree.nwk")
    with nullcontext() if xml is None else staged_file(Path(xml), overwrite, inputs) as report:
        true = read_truth(Path(truth), tree, check=not comparator_rules)
        if ancestors or comparator_rules:
            true = replace(true, ancestors=true.ancestors.difference(true.genomes))
        with_rows, scored = true.genomes, true.tips
        true = true if comparator_rules else with_reference(true)
        sides: dict[Side, str | None] = {"target": target, "query": query}
        owners = {side: true.genome_named(name) for side, name in sides.items() if name}
        tried = None
        if pairs is not None:
            tried = {(true.genome_named(one), true.genome_named(other)) for one, other in pairs}
            if not tried:
                raise InputError("no pair of genomes was given")
        marked = [read_regions(path, true, owners) for path in region_paths]
        if comparator_rules:
            true, predicted = _read_as_comparator(true, paths)
        else:
            predicted = Prediction(paths, true, owners)
            if tried is None and not all_pairs:
                tried = _implied(predicted, true, owners, scored)
            needed = {genome for pair in tried or () for genome in pair}
            needed.update(
                true.genomes[g] for each in marked for g in set(true.genomes_at(each.starts))
            )
            true = true if needed <= set(with_rows) else with_reference_pairs(true)
            marked = [completed(each, true) for each in marked]
            if tried is None and len(scored) < 2:
                hint = "; --ancestors scores those too" if len(with_rows) > len(scored) else ""
                raise InputError(f"{truth}: the truth has fewer than two genomes to score{hint}")
        comparison = Comparison(true, predicted, scored, tried, self_pairs=comparator_rules)
        by_name = {
            name: union(
                *(own for (each, _), own in zip(named, marked, strict=True) if each == name)
            )
            for name, _ in named
        }
        inside = by_name.pop("", None)
        if report is not None:
            files = {"maf1": [true.path], "maf2": paths, "bedFiles": [p for n, p in named if not n]}
            listed = {name: ",".join(map(str, each)) for name, each in files.items() if each}
            write_comparator_report(report, comparison, inside, listed)
        return comparison.measure(inside, near, per_pair, by_name)


def _implied(
    prediction: Prediction, truth: Truth, owners: Owners, scored: list[str]
) -> GenomePairs | None:
    """Where no pairs were given. A file with nothing to score is then more likely a mistake."""
    for file in prediction.files:
        # Having no header, PAF is empty if nothing aligned.
        is_paf = ".paf" in map(str.lower, file.path.suffixes)
        if file.is_empty and not is_paf and len(owners) < 2:
            raise InputError(
                f"{file.path}: the file holds no alignment; if the aligner found nothing, say "
                "what it was given with --pair or --all-pairs"
            )
    causes = [file.passed_over for file in prediction.files if file.passed_over]
    if causes and all(file.most_rows < 2 for file in prediction.files):
        raise InputError(f"no two aligned rows can be scored. {causes[0]}")
    return implied_pairs(prediction.files, owners, scored, truth)


def _read_as_comparator(truth: Truth, paths: list[Path]) -> tuple[Truth, Prediction]:
    """The truth, cut down to the names that the prediction has too, and the prediction."""
    names = truth.sequences.names
    prediction = Prediction(paths, truth, compared=np.ones(len(names), np.bool_))
    if not prediction.seen.any():
        raise InputError(
            f"{', '.join(map(str, paths))}: shares no name with {truth.path}, such as "
            f"{names[0]!r}; mafComparator's rules need names spelt alike"
        )
    if prediction.runs.repeats_a_base:  # only then does it matter which blocks have two rows left
        again = Prediction([truth.path], truth, compared=prediction.seen)
        return replace(truth, runs=again.runs, layout=again.layout), prediction
    runs = of_sequences(truth.runs, truth.sequences, prediction.seen)
    return replace(truth, runs=runs), prediction
