"""Score a prediction against the truth."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import asdict
from os import PathLike
from pathlib import Path

import numpy as np

from tree_sim.errors import InputError

from ..outputs import staged_file
from .columns import bases_near_indels, column_score, count_by_columns
from .comparator import write_comparator_report
from .counts import Counts, total
from .positions.intervals import Intervals
from .prediction import Prediction
from .projections import Projections
from .regions import completed, read_regions
from .result import PairScore, Score
from .truth import Truth, read_truth

PathName = str | PathLike[str]
Scope = Collection[tuple[int, int]] | None

MOST_GENOMES_PAIRED = 100
NEAR = 5
_FARTHEST_NEAR = 1_000_000


def score(
    truth: PathName,
    prediction: PathName | Sequence[PathName],
    *,
    regions: PathName | None = None,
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
    regions: a BED file; the pairs inside its intervals are counted as well.
    near: how many true columns from an indel count as near it.
    ancestors: score the rows of inner nodes too. tree: which nodes those are.
    pairs: the pairs of genomes that the aligner was given. By default all, but for a pairwise
        aligner's output those that it names, unless `all_pairs` is set.
    per_pair: give each pair of genomes' counts, and normalised ones; by default up to 100 genomes.
    comparator_rules: as mafComparator does, score just the names that both files have, and
        check no letter.
    xml: where to write a report in mafComparator's format.
    """
    many = [prediction] if isinstance(prediction, str | PathLike) else prediction
    paths = [Path(each) for each in many]
    if not paths:
        raise InputError("no prediction was given")
    if not 1 <= near <= _FARTHEST_NEAR:
        raise InputError(f"near is {near}; it must be from 1 to {_FARTHEST_NEAR:,}")
    if pairs is not None and all_pairs:
        raise InputError("give either some pairs of genomes or all pairs, not both")
    inputs = (truth, *paths, regions, tree or Path(truth).parent / "tree.nwk")
    with nullcontext() if xml is None else staged_file(Path(xml), overwrite, inputs) as report:
        true = read_truth(Path(truth), tree, ancestors or comparator_rules, not comparator_rules)
        bed = None if regions is None else read_regions(Path(regions), true)
        scope: Scope = None if pairs is None else {_genome_pair(pair, true) for pair in pairs}
        predicted = Prediction(paths, true, comparator_rules)
        if comparator_rules:
            true = true.restricted(predicted.seen)
        else:
            bed = bed and completed(bed, true)
            if scope is None and predicted.is_pairwise and not all_pairs:
                scope = _implied_scope(predicted, true)
        if scope is not None:
            true = true.restricted(np.isin(true.genome_of_sequence, list(scope)))
        if report is not None:
            files = {"maf1": str(truth), "maf2": ",".join(map(str, paths))}
            files |= {"bedFiles": str(regions)} if regions else {}
            write_comparator_report(report, true, predicted.runs, scope, bed, files)
        return measure(true, predicted, scope, bed, near, per_pair)


def measure(
    truth: Truth,
    prediction: Prediction,
    scope: Scope = None,
    regions: Intervals | None = None,
    near: int = NEAR,
    per_pair: bool | None = None,
) -> Score:
    genomes = truth.genomes
    scored = range(len(genomes)) if scope is None else sorted({g for pair in scope for g in pair})
    single_columns = not (truth.runs.repeats_a_base or prediction.runs.repeats_a_base)
    by_columns = single_columns and scope is None

    def count(bases: Intervals | None) -> Counts:
        if by_columns:
            return count_by_columns(truth.runs, prediction.runs, bases)
        projections = Projections(truth, prediction.runs, scope, bases, bases)
        return total(projections.tables(truth.genome_of_sequence)[0].values())

    overall = normalised = table = None
    if len(scored) <= MOST_GENOMES_PAIRED if per_pair is None else per_pair:
        labels = truth.genome_of_sequence
        strict, shifted = Projections(truth, prediction.runs, scope).tables(labels, normalise=True)
        overall, normalised = total(strict.values()), total(shifted.values())
        table = {
            (genomes[one], genomes[other]): PairScore(
                **asdict(counts), normalised=shifted[one, other]
            )
            for (one, other), counts in sorted(strict.items())
        }
    has_columns = prediction.is_global and by_columns
    seen = set(truth.genome_of_sequence[prediction.seen].tolist())
    return Score(
        **asdict(overall or count(None)),
        normalised=normalised,
        near_indels=count(bases_near_indels(truth.runs, truth.sequences, near)),
        regions=regions and count(regions),
        column_score=column_score(truth.runs, prediction.runs) if has_columns else None,
        per_pair=table,
        genomes=tuple(genomes[genome] for genome in scored),
        scored_pairs=tuple((genomes[a], genomes[b]) for a, b in sorted(scope)) if scope else None,
        missing=tuple(genomes[genome] for genome in scored if genome not in seen),
        looks_pairwise=scope is None
        and prediction.has_two_rows_at_most
        and not prediction.is_pairwise
        and len(genomes) > 2,
    )


def _genome_pair(pair: tuple[str, str], truth: Truth) -> tuple[int, int]:
    for name in pair:
        if name not in truth.genomes:
            raise InputError(
                f"{name!r} is not a scored genome; those are {', '.join(truth.genomes[:20])}"
            )
    one, other = sorted(map(truth.genomes.index, pair))
    return one, other


def _implied_scope(prediction: Prediction, truth: Truth) -> Scope:
    """The pairs that a pairwise aligner's output names; None if that is all, or if it is none."""
    between = sum(one != other for one, other in prediction.genome_pairs)
    count = len(truth.genomes)
    return prediction.genome_pairs if 0 < between < count * (count - 1) // 2 else None
