"""Every measure of a prediction, over some genomes or pairs of them."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import asdict
from math import comb

from tree_sim.errors import InputError
from tree_sim.intervals import Intervals

from .breakpoints import scores_of
from .columns import column_score, count_by_columns
from .counts import total
from .landmarks import read_copies, read_events
from .positions.near_indels import bases_near_indels
from .positions.subsets import Subset
from .prediction import Prediction
from .projections import ALL, Projections, Tables
from .result import PairScore, Score, Views
from .strata import strata_of
from .truth import Truth, of_sequences

MOST_GENOMES_PAIRED = 100
NEAR = 5
_NEAR_INDELS, _REGIONS = "near indels", "in regions"  # no stratum's name has a space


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
        self,
        regions: Intervals | None = None,
        near: int = NEAR,
        per_pair: bool | None = None,
        named: Mapping[str, Intervals] | None = None,
    ) -> Score:
        truth, genomes, files = self.truth, self.truth.genomes, self._prediction.files
        in_full = len(genomes) <= MOST_GENOMES_PAIRED if per_pair is None else per_pair
        named = named or {}
        strata = strata_of(truth, named) if in_full else {n: Subset(x) for n, x in named.items()}
        near_indels = bases_near_indels(truth.runs, truth.layout, truth.sequences, near)
        subsets = {_NEAR_INDELS: Subset(near_indels), **strata}
        subsets |= {_REGIONS: Subset(regions)} if regions else {}
        copies, events = (read_copies(truth), read_events(truth)) if in_full else (None, None)
        if self._by_columns and not in_full:
            counts = {
                name: {(0, 0): count_by_columns(truth.runs, self.runs, subset.bases)}
                for name, subset in {ALL: Subset(), **subsets}.items()
            }
            tables = Tables(counts, {}, {}, Counter(), Counter())
        else:
            labels = truth.genome_of_sequence
            tables = self.projections().tables(labels, subsets, in_full, copies, events)

        if copies and any(a == b and n.true_pairs for (a, b), n in tables.orthologs[ALL].items()):
            raise InputError(f"{truth.beside('copies.tsv')}: it lacks copies that {truth.path} has")

        def views(name: str) -> Views:
            orthologs = total(tables.orthologs[name].values()) if copies else None
            return Views(**asdict(total(tables.homologs[name].values())), orthologs=orthologs)

        table = {
            (genomes[pair[0]], genomes[pair[1]]): PairScore(
                **asdict(own),
                orthologs=tables.orthologs[ALL][pair] if copies else None,
                normalised=tables.normalised[pair],
                off_target_pairs=tables.off_target[pair],
            )
            for pair, own in (sorted(tables.homologs[ALL].items()) if in_full else ())
        }
        has_columns = self._by_columns and all(file.is_global for file in files)
        seen = set(truth.genome_of_sequence[self._prediction.seen].tolist())
        joined = {pair for file in files for pair in file.joined}
        scored = set(genomes)
        between = {(a, b) for a, b in joined if a != b and {a, b} <= scored}
        two_rows = all(file.most_rows <= 2 for file in files)
        scope = sorted(self._scope or ())
        return Score(
            **vars(views(ALL)),
            normalised=total(tables.normalised.values()) if in_full else None,
            off_target_pairs=tables.off_target.total() if in_full else None,
            near_indels=views(_NEAR_INDELS),
            regions=regions and views(_REGIONS),
            strata={name: views(name) for name in strata},
            breakpoints=scores_of(tables.breakpoints) if events else None,
            column_score=column_score(truth.runs, self.runs) if has_columns else None,
            per_pair=table if in_full else None,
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
