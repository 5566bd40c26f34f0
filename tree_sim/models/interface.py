"""What a mutation model is. Bases are the numbers 0 to 3, for A, C, G and T."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from inspect import signature
from operator import index
from typing import NamedTuple

import numpy as np

from ..arrays import Bytes, Floats, Ints32
from ..bases import BASE_BITS
from ..compiled import Edges, Lineage, commit_mutations, current_bases, origins, random_stream
from ..errors import InputError
from ..events import DELETION, INSERTION, SUBSTITUTION
from ..stopping import check_stop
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


class Mutation(NamedTuple):
    """Events that arise together, and so are kept or rejected together."""

    events: Sequence[Event]


class MutationModel(ABC):
    """Cuts an edge into steps, and hands each step's events to `tree_sim.compiled.commit`.

    Subclass StepModel, unless the loop over steps has to be compiled too. One instance serves
    all threads, so it must not change as it runs.
    """

    #: Drawn roots follow this Markov chain: a row of four probabilities for each of 4**k contexts.
    background: Floats = np.full((1, 4), 0.25)
    #: The bases inserted and deleted for each substitution, if known, to refuse runaway growth.
    indel_bases: tuple[float, float] = (0, 0)
    #: If not 0, the unit is a pass, and pilot runs of this many substitutions replace `calibrate`.
    pilot_substitutions = 0
    #: About how many substitutions per site the unit is. It sets the structure under raw lengths.
    unit_length = 1.0
    #: The variance of the log rate at each of `tree_sim.regional.SCALES`, if the model knows it.
    regional_variances: tuple[float, ...] = ()
    #: Indels go as this power of the regional rate.
    indel_power = 1.0
    #: Whether it reads each base's regional rate itself. If not, the driver thins its events.
    reads_regional_rates = False
    #: Whether it reads the bases' classes of methylation.
    reads_methylation = False
    #: Whether one object always behaves the same, so that a later run may reuse its calibration.
    never_changes = False

    @abstractmethod
    def evolve(self, lineage: Lineage, amount: float) -> None:
        """Take the lineage along one edge, whose length is `amount` of the model's own unit."""

    def calibrate(self, root_sample: Bytes, depths: Floats, seed: int) -> Floats:
        """The amounts after which these ASCII letters expect `depths` substitutions per site.

        The letters are a sample of the neutral sites that the model's clade inherits.
        """
        return depths

    def describe(self) -> dict[str, object]:
        """Plain facts that identify the model, for listings and the record of a run."""
        return {}


class CompiledModel(MutationModel):
    """A model whose kernel takes edge after edge, with no return to Python in between."""

    @abstractmethod
    def evolve_edges(self, edges: Edges) -> None:
        """Evolve whatever `tree_sim.compiled.next_edge` gives, until it gives an amount of 0."""

    def compile(self) -> None:
        self.evolve_edges(Edges.of([], None, self.reads_regional_rates))

    def evolve_all(self, edges: Edges) -> None:
        while not edges.are_done:
            check_stop()
            self.evolve_edges(edges)

    def evolve(self, lineage: Lineage, amount: float) -> None:
        self.evolve_all(Edges.of([lineage], amount, self.reads_regional_rates))


class StepModel(MutationModel):
    """A model in plain Python: write `propose`."""

    #: An edge is cut into equal steps no longer than this, in substitutions per site.
    longest_step = 0.01

    @abstractmethod
    def propose(
        self, sequence: Bytes, step: float, rng: np.random.Generator
    ) -> Iterable[Event | Mutation]:
        """One step's events, in any order, at positions in the ungapped sequence as given.

        The driver drops events that touch an unknown base or overlap one further left.
        With a further parameter `origins`, it is told where in the root each base comes from.
        """

    def evolve(self, lineage: Lineage, amount: float) -> None:
        rng = np.random.default_rng(int(random_bits(random_stream(lineage))))
        steps = math.ceil(amount / self.longest_step)
        asks_where = "origins" in signature(self.propose).parameters
        for _ in range(steps):
            check_stop()
            sequence = current_bases(lineage) & np.uint8(BASE_BITS)
            more = {"origins": origins(lineage)} if asks_where else {}
            proposed = self.propose(sequence, amount / steps, rng, **more)
            commit_mutations(lineage, *self._pack(proposed, len(sequence)))

    def _pack(
        self, proposed: Iterable[Event | Mutation], size: int
    ) -> tuple[Ints32, Bytes, Ints32]:
        if not isinstance(proposed, Iterable):
            raise InputError(f"{type(self).__name__}.propose must yield events, not {proposed!r}")
        events = [
            (*self._checked(event, size), number)
            for number, each in enumerate(proposed)
            for event in (each.events if isinstance(each, Mutation) else [each])
        ]
        events.sort(key=lambda event: (event[1], event[0] != INSERTION))
        rows: list[tuple[int, int, int]] = []
        new_bases: list[int] = []
        mutations: list[int] = []
        first_rows: dict[int, int] = {}
        free = 0
        for kind, position, length, bases, number in events:
            if position >= free and 0 < position < size:
                mutations.append(first_rows.setdefault(number, len(rows)))
                rows.append((kind, position, length))
                new_bases += bases
                free = position + (0 if kind == INSERTION else length)
        packed = np.array(rows, np.int32).reshape(-1, 3)
        return packed, np.array(new_bases, np.uint8), np.array(mutations, np.int32)

    def _checked(self, event: object, size: int) -> tuple[int, int, int, list[int]]:
        """Its kind, position, length and new bases."""
        if not isinstance(event, Event):
            raise InputError(
                f"{type(self).__name__} proposed {event!r}, which is not a Substitution, an "
                "Insertion or a Deletion of tree_sim.models.interface"
            )
        with suppress(TypeError):
            if isinstance(event, Deletion):
                kind, length, bases = DELETION, min(index(event.length), size), []
            elif isinstance(event, Insertion):
                kind, length, bases = INSERTION, len(event.bases), list(event.bases)
            else:
                kind, length, bases = SUBSTITUTION, 1, [event.base]
            if 0 <= index(event.position) <= size and length >= 0 and set(bases) <= {0, 1, 2, 3}:
                return kind, event.position, length, bases
        raise InputError(
            f"{type(self).__name__} proposed an impossible event: {event}. Positions and lengths "
            "are whole numbers within the sequence, and bases are 0 to 3"
        )
