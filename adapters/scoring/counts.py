"""Counts of homologous pairs, and the ratios that follow from them."""

from collections.abc import Collection
from dataclasses import dataclass, fields


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


@dataclass(frozen=True)
class Counts:
    """A pair is two bases in one column. A ratio with nothing to divide by is None.

    The predicted pairs that are `correct` are the true ones that are `recalled`, except that
    mafComparator passes a base paired with itself in one file wherever the other aligns that base.
    """

    true_pairs: int
    predicted_pairs: int
    correct_pairs: int
    recalled_pairs: int

    @property
    def precision(self) -> float | None:
        return _ratio(self.correct_pairs, self.predicted_pairs)

    @property
    def recall(self) -> float | None:
        return _ratio(self.recalled_pairs, self.true_pairs)

    @property
    def f1(self) -> float | None:
        if not (self.correct_pairs and self.recalled_pairs):
            return _ratio(0, self.true_pairs + self.predicted_pairs)
        spread = self.true_pairs * self.correct_pairs + self.predicted_pairs * self.recalled_pairs
        return 2 * self.correct_pairs * self.recalled_pairs / spread

    def without(self, wrong_pairs: int) -> "Counts":
        predicted = self.predicted_pairs - wrong_pairs
        return Counts(self.true_pairs, predicted, self.correct_pairs, self.recalled_pairs)

    def as_dict(self) -> dict[str, object]:
        names = ("true_pairs", "predicted_pairs", "correct_pairs", "precision", "recall", "f1")
        return {name: getattr(self, name) for name in names}


def total(parts: Collection[Counts]) -> Counts:
    return Counts(*(sum(getattr(part, field.name) for part in parts) for field in fields(Counts)))
