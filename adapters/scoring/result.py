"""What scoring returns."""

from dataclasses import dataclass

from .counts import Counts


@dataclass(frozen=True)
class PairScore(Counts):
    """The counts for two genomes, or for the false pairs within one."""

    normalised: Counts

    def as_dict(self) -> dict[str, object]:
        return super().as_dict() | {"normalised": self.normalised.as_dict()}


@dataclass(frozen=True)
class Score(Counts):
    """The strict counts over all scored genomes, and the other measures where they apply.

    normalised: after moving the gaps of each pairwise projection, true and predicted, leftmost.
    near_indels, regions: the pairs whose bases are both near a true indel, or both in a region.
    column_score: for a global alignment, the share of true columns that it reproduces.
    scored_pairs: the pairs of genomes that were scored, if not all.
    missing: the scored genomes of which the prediction has nothing.
    looks_pairwise: all pairs were scored, though no predicted block has more than two rows.
    """

    normalised: Counts | None
    near_indels: Counts
    regions: Counts | None
    column_score: float | None
    per_pair: dict[tuple[str, str], PairScore] | None
    genomes: tuple[str, ...]
    scored_pairs: tuple[tuple[str, str], ...] | None
    missing: tuple[str, ...]
    looks_pairwise: bool

    def as_dict(self) -> dict[str, object]:
        """As `evolstm score --json` prints it."""
        subsets = {name: getattr(self, name) for name in ("normalised", "near_indels", "regions")}
        per_pair = [
            {"genomes": pair, **counts.as_dict()} for pair, counts in (self.per_pair or {}).items()
        ]
        return {
            **super().as_dict(),
            "column_score": self.column_score,
            **{name: counts and counts.as_dict() for name, counts in subsets.items()},
            "genomes": self.genomes,
            "missing": self.missing,
            "scored_pairs": self.scored_pairs,
            "per_pair": None if self.per_pair is None else per_pair,
        }
