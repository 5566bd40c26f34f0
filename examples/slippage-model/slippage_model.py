from collections.abc import Iterator

import numpy as np

from tree_sim.arrays import Bytes
from tree_sim.models.interface import Deletion, Event, Insertion, StepModel, Substitution
from tree_sim.models.options import numbers


class Slippage(StepModel):
    """Uniform substitutions, and one-base indels only where a base repeats."""

    def __init__(self, slip_rate: float = 0.4) -> None:
        self.slip_rate = float(numbers(slip_rate, "slip_rate", count=1, most=10)[0])

    def propose(self, sequence: Bytes, step: float, rng: np.random.Generator) -> Iterator[Event]:
        for site in np.flatnonzero(rng.random(len(sequence)) < step).tolist():
            yield Substitution(site, int(sequence[site] + rng.integers(1, 4)) % 4)
        repeats = np.flatnonzero(sequence[1:] == sequence[:-1]) + 1
        for site in repeats[rng.random(len(repeats)) < step * self.slip_rate].tolist():
            yield (
                Insertion(site, [int(sequence[site])]) if rng.random() < 0.5 else Deletion(site, 1)
            )

    def describe(self) -> dict[str, object]:
        return {"slip_rate": self.slip_rate}
