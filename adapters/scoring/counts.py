"""Counts of homologous pairs, and the ratios that follow from them."""

from collections.abc import Iterable
from dataclasses import dataclass


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


@dataclass(frozen=True)
class Counts:
    """A pair is two bases in one column. A ratio with nothing to divide by is None."""

    true_pairs: int
    predicted_pairs: int
    correct_pairs: int

    @property
    def precision(self) -> float | None:
        return _ratio(self.correct_pairs, self.predicted_pairs)

    @property
    def recall(self) -> float | None:
        return _ratio(self.correct_pairs, self.true_pairs)

    @property
    def f1(self) -> float | None:
        return _ratio(2 * self.correct_pairs, self.true_pairs + self.predicted_pairs)

    def as_dict(self) -> dict[str, object]:
        names = ("true_pairs", "predicted_pairs", "correct_pairs", "precision", "recall", "f1")
        return {name: getattr(self, name) for name in names}


def total(parts: Iterable[Counts]) -> Counts:
    parts = list(parts)
    return Counts(
        sum(part.true_pairs for part in parts),
        sum(part.predicted_pairs for part in parts),
        sum(part.correct_pairs for part in parts),
    )
