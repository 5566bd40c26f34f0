"""Score one run of an aligner, into the cells of the tables."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from tree_sim.errors import InputError

from ..scoring.measuring import Comparison
from ..scoring.positions.chaining import chained
from ..scoring.positions.diagonals import Diagonals
from ..scoring.prediction import Prediction
from ..scoring.result import Views
from ..scoring.truth import Truth, read_truth
from .table import COUNTS, MEASURES

_MOST_PLOTTED = 3000


def scores_of(
    truth_path: Path,
    results: list[Path],
    pairs: Sequence[tuple[str, str]] | None,
    plotted: tuple[str, str] | None,
) -> dict[str, Any]:
    """pairs: what a pairwise aligner was given."""
    truth = read_truth(truth_path)
    if len(tips := truth.tips) < 2:
        raise InputError("fewer than two tips have any base left")
    prediction = Prediction(results, truth)
    for file in prediction.files:
        if file.is_empty and pairs is None:  # a pairwise aligner may have nothing to report
            raise InputError(f"{file.path}: the file holds no alignment")
    # All aligners are held to the same pairs, and so none to the paralogs within a genome.
    given = pairs or (combinations(tips, 2) if truth.beside("copies.tsv") else ())
    scope = [pair for pair in given if {*pair} <= {*tips}]
    score = Comparison(truth, prediction, tips, scope or None).measure()
    by_pair = [
        {"genome": one, "other_genome": other, **_measures(own)}
        | {"normalised_f1": own.normalised.f1, "off_target_pairs": own.off_target_pairs}
        for (one, other), own in (score.per_pair or {}).items()
    ]
    return {
        "status": "ok",
        **_measures(score),
        "normalised_f1": score.normalised and score.normalised.f1,
        "near_indel_f1": score.near_indels.f1,
        "column_score": score.column_score if pairs is None else None,
        "off_target_pairs": score.off_target_pairs,
        "on_target_f1": score.on_target and score.on_target.f1,
        "details": {
            "pairs": by_pair,
            "strata": [{"stratum": name, **_measures(own)} for name, own in score.strata.items()],
            "breakpoints": [row._asdict() for row in score.breakpoints or ()],
        },
        "dot_plot": _dot_plot(truth, prediction, plotted)
        if plotted and {*plotted} <= {*tips}
        else None,
    }


def _measures(views: Views) -> dict[str, float | None]:
    """Without a structure, all homologs are orthologs."""
    both = views, views.orthologs or views
    return dict(
        zip(MEASURES, (getattr(each, name) for each in both for name in COUNTS), strict=True)
    )


def _dot_plot(truth: Truth, prediction: Prediction, pair: tuple[str, str]) -> dict[str, Any]:
    """The longest chains, along each genome's chromosomes end to end."""
    comparison, sequences = Comparison(truth, prediction, pair, [pair]), truth.sequences
    sizes, origins, borders = np.array(sequences.sizes), np.zeros(len(sequences.names)), []
    for genome in range(2):
        own = np.flatnonzero(comparison.truth.genome_of_sequence == genome)
        origins[own] = np.cumsum(sizes[own]) - sizes[own] - sequences.bounds[own]
        borders.append(np.cumsum(sizes[own]).tolist())

    def segments(lines: Diagonals) -> list[list[int]]:
        chains = chained(lines)
        longest = np.argsort(-chains.pairs, kind="stable")[:_MOST_PLOTTED]
        ends = [chains.firsts, chains.seconds, chains.first_stops - 1, chains.second_stops - 1]
        places = np.abs(ends)[:, longest]
        return list((places + origins[sequences.at(places)]).astype(np.int64).T.tolist())

    true, predicted = map(segments, next(comparison.projections().batches()))
    return {
        "genomes": comparison.truth.genomes,
        "borders": borders,
        "true": true,
        "predicted": predicted,
    }
