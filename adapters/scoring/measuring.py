"""Every measure of a prediction, over some genomes or pairs of them."""

from collections.abc import Collection
from dataclasses import asdict
from math import comb

from tree_sim.intervals import Intervals

from .columns import column_score, count_by_columns
from .counts import Counts, total
from .positions.near_indels import bases_near_indels
from .prediction import Prediction
from .projections import Projections
from .result import PairScore, Score
from .truth import Truth, of_sequences

MOST_GENOMES_PAIRED = 100
NEAR = 5


class Comparison:
    """The truth and a prediction, cut down to the `pairs` of genomes or else to `genomes`."""

    def __init__(
        self,
        truth: Truth,
        prediction: Prediction,
        genomes: Collection[str],
        pairs: Collection[tuple[str, str]] | None = None,
        self_pairs: bool = False,
    ) -> None:
        kept = set(genomes) if pairs is None else {genome for pair in pairs for genome in pair}
        self.truth, self._prediction = truth.of_genomes(kept), prediction
        self.runs = of_sequences(
            prediction.runs, truth.sequences, self.truth.genome_of_sequence >= 0
        )
        index = {genome: number for number, genome in enumerate(self.truth.genomes)}
        numbered = (sorted(index[genome] for genome in pair) for pair in pairs or ())
        self._scope = None if pairs is None else {(one, other) for one, other in numbered}
        self._self_pairs = self_pairs
        repeats = self.truth.runs.repeats_a_base or self.runs.repeats_a_base
        self._by_columns = pairs is None and not repeats

    def measure(
        self, regions: Intervals | None = None, near: int = NEAR, per_pair: bool | None = None
    ) -> Score:
        truth, genomes, files = self.truth, self.truth.genomes, self._prediction.files
        overall = normalised = table = off_target = None
        if len(genomes) <= MOST_GENOMES_PAIRED if per_pair is None else per_pair:
            strict, shifted, distant = self.projections().tables(truth.genome_of_sequence, True)
            overall, normalised = total(strict.values()), total(shifted.values())
            off_target = distant.total()
            table = {
                (genomes[pair[0]], genomes[pair[1]]): PairScore(
                    **asdict(counts), normalised=shifted[pair], off_target_pairs=distant[pair]
                )
                for pair, counts in sorted(strict.items())
            }
        has_columns = self._by_columns and all(file.is_global for file in files)
        seen = set(truth.genome_of_sequence[self._prediction.seen].tolist())
        joined = {pair for file in files for pair in file.joined}
        scored = set(genomes)
        between = {(a, b) for a, b in joined if a != b and {a, b} <= scored}
        two_rows = all(file.most_rows <= 2 for file in files)
        scope = sorted(self._scope or ())
        near_indels = bases_near_indels(truth.runs, truth.layout, truth.sequences, near)
        return Score(
            **asdict(overall or self._count(None)),
            normalised=normalised,
            off_target_pairs=off_target,
            near_indels=self._count(near_indels),
            regions=regions and self._count(regions),
            column_score=column_score(truth.runs, self.runs) if has_columns else None,
            per_pair=table,
            genomes=tuple(genomes),
            scored_pairs=tuple((genomes[a], genomes[b]) for a, b in scope) or None,
            missing=tuple(name for genome, name in enumerate(genomes) if genome not in seen),
            looks_pairwise=two_rows and not scope and comb(len(genomes), 2) > max(len(between), 1),
            only_self_hits=two_rows and bool(joined) and all(a == b for a, b in joined),
        )

    def projections(
        self, first_in: Intervals | None = None, second_in: Intervals | None = None
    ) -> Projections:
        return Projections(
            self.truth, self.runs, self._scope, first_in, second_in, self_pairs=self._self_pairs
        )

    def _count(self, bases: Intervals | None) -> Counts:
        if self._by_columns:
            return count_by_columns(self.truth.runs, self.runs, bases)
        tables = self.projections(bases, bases).tables(self.truth.genome_of_sequence)
        return total(tables.strict.values())
