"""What scoring returns."""

from dataclasses import dataclass

from .breakpoints import BreakpointScore
from .counts import Counts


@dataclass(frozen=True)
class Views(Counts):
    """The counts of all homologs and, where the truth's copies are known, of positional orthologs.

    Among orthologs, a predicted pair of true paralogs is left out.
    """

    orthologs: Counts | None

    def as_dict(self) -> dict[str, object]:
        return {**super().as_dict(), "orthologs": self.orthologs and self.orthologs.as_dict()}


@dataclass(frozen=True)
class PairScore(Views):
    """The counts for two genomes, or for the pairs within one."""

    normalised: Counts
    off_target_pairs: int

    def as_dict(self) -> dict[str, object]:
        return {
            **super().as_dict(),
            "off_target_pairs": self.off_target_pairs,
            "normalised": self.normalised.as_dict(),
        }


@dataclass(frozen=True)
class Score(Views):
    """The strict counts over all scored genomes, and the other measures where they apply.

    normalised: after moving the gaps of each pairwise projection, true and predicted, leftmost.
    off_target_pairs: the wrong pairs that lie far from every true one, as between repeats.
    near_indels, regions: the pairs whose bases are both near a true indel, or both in a region.
    strata: the same for named sets of pairs, such as the coding or the inverted ones.
    breakpoints: the genome-scale events that were found, and false ones, if the run listed them.
    column_score: for a global alignment, the share of true columns that it reproduces.
    scored_pairs: the pairs of genomes that were scored, if not all.
    missing: the scored genomes of which the prediction has nothing.
    looks_pairwise: all pairs were scored, though blocks of two rows join only some of them.
    only_self_hits: the prediction aligns genomes with themselves, and no two with each other.
    """

    normalised: Counts | None
    off_target_pairs: int | None
    near_indels: Views
    regions: Views | None
    strata: dict[str, Views]
    breakpoints: list[BreakpointScore] | None
    column_score: float | None
    per_pair: dict[tuple[str, str], PairScore] | None
    genomes: tuple[str, ...]
    scored_pairs: tuple[tuple[str, str], ...] | None
    missing: tuple[str, ...]
    looks_pairwise: bool
    only_self_hits: bool

    @property
    def on_target(self) -> Counts | None:
        """The counts without the off-target pairs."""
        return None if self.off_target_pairs is None else self.without(self.off_target_pairs)

    def as_dict(self) -> dict[str, object]:
        """As `evolstm score --json` prints it."""
        names = ("on_target", "normalised", "near_indels", "regions")
        subsets = {name: getattr(self, name) for name in names}
        per_pair = [
            {"genomes": pair, **counts.as_dict()} for pair, counts in (self.per_pair or {}).items()
        ]
        return {
            **super().as_dict(),
            "off_target_pairs": self.off_target_pairs,
            "column_score": self.column_score,
            **{name: counts and counts.as_dict() for name, counts in subsets.items()},
            "strata": {name: counts.as_dict() for name, counts in self.strata.items()},
            "breakpoints": self.breakpoints
            and [row._asdict() | {"recall": row.recall} for row in self.breakpoints],
            "genomes": self.genomes,
            "missing": self.missing,
            "scored_pairs": self.scored_pairs,
            "per_pair": None if self.per_pair is None else per_pair,
        }
