"""What a mutation model is. Bases are the numbers 0 to 3, for A, C, G and T."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Bytes, Floats, Ints32
from ..bases import BASE_BITS
from ..engine.commit import commit
from ..engine.lineage import (
    DELETION,
    INSERTION,
    SUBSTITUTION,
    Lineage,
    current_bases,
    random_stream,
)
from ..errors import InputError
from ..streams import random_bits


class Substitution(NamedTuple):
    position: int
    base: int


class Insertion(NamedTuple):
    """New bases that go before `position`."""

    position: int
    bases: Sequence[int] | Bytes


class Deletion(NamedTuple):
    position: int
    length: int


Event = Substitution | Insertion | Deletion


class MutationModel(ABC):
    """Cuts an edge into steps, and hands each step's events to the driver's `commit`.

    Subclass StepModel, unless the loop over steps has to be compiled too. One instance serves
    all threads, so it must not change as it runs.
    """

    #: Drawn roots follow this Markov chain: a row of four probabilities for each of 4**k contexts.
    background: Floats = np.full((1, 4), 0.25)

    @abstractmethod
    def evolve(self, lineage: Lineage, amount: float) -> None:
        """Take the lineage along one edge, whose length is `amount` of the model's own unit."""

    def calibrate(self, root_sample: Bytes, depths: Floats, seed: int) -> Floats:
        """The amounts after which these ASCII letters expect `depths` substitutions per site."""
        return depths

    def describe(self) -> dict[str, object]:
        """Plain facts that identify the model, for listings and the record of a run."""
        return {}


class StepModel(MutationModel):
    """A model in plain Python: write `propose`."""

    #: An edge is cut into equal steps no longer than this, in substitutions per site.
    longest_step = 0.01

    @abstractmethod
    def propose(self, sequence: Bytes, step: float, rng: np.random.Generator) -> Iterable[Event]:
        """One step's events, in any order, at positions in the ungapped sequence as given.

        The driver drops events that touch an unknown base or overlap one further left.
        """

    def evolve(self, lineage: Lineage, amount: float) -> None:
        rng = np.random.default_rng(int(random_bits(random_stream(lineage))))
        steps = math.ceil(amount / self.longest_step)
        for _ in range(steps):
            sequence = current_bases(lineage) & np.uint8(BASE_BITS)
            proposed = self.propose(sequence, amount / steps, rng)
            commit(lineage, *self._pack(proposed, len(sequence)))

    def _pack(self, proposed: Iterable[Event], size: int) -> tuple[Ints32, Bytes]:
        rows: list[tuple[int, int, int]] = []
        new_bases: list[int] = []
        free = 0
        for event in sorted(proposed, key=lambda e: (e.position, not isinstance(e, Insertion))):
            if isinstance(event, Deletion):
                kind, length, bases = DELETION, min(event.length, size), []
            elif isinstance(event, Insertion):
                kind, length, bases = INSERTION, len(event.bases), list(event.bases)
            else:
                kind, length, bases = SUBSTITUTION, 1, [event.base]
            if not (0 <= event.position <= size and length >= 0 and set(bases) <= {0, 1, 2, 3}):
                raise InputError(f"{type(self).__name__} proposed an impossible event: {event}")
            if event.position >= free and 0 < event.position < size:
                rows.append((kind, event.position, length))
                new_bases += bases
                free = event.position + (0 if kind == INSERTION else length)
        return np.array(rows, np.int32).reshape(-1, 3), np.array(new_bases, np.uint8)
