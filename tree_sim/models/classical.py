"""JC69, HKY and GTR with indels, exact in continuous time."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from ..accelerate import kernel
from ..arrays import Bytes, Floats, with_room
from ..bases import BASE_BITS, STORED_OF_LETTER
from ..compiled import Edges, Lineage, commit, current_bases, next_edge, random_stream
from ..errors import InputError
from ..events import KIND, LENGTH, POSITION, SUBSTITUTION
from ..lengths import LengthSpec
from ..streams import exponential, uniform
from .indels import IndelProcess, Indels, bases_per_substitution, evolve_indels
from .interface import CompiledModel
from .options import numbers

# Fitted to the primate training data. Rates are in the order AC, AG, AT, CG, CT, GT.
PRIMATE_FREQUENCIES = (0.26, 0.24, 0.24, 0.26)
PRIMATE_RATES = (1.0, 4.7, 0.65, 1.39, 4.7, 1.0)
PRIMATE_KAPPA = 4.7

_LONGEST_PART = 2


class ReversibleModel(CompiledModel):
    """Substitutions first, then indels.

    Neither depends on the other, and inserted bases follow the equilibrium frequencies, so the
    child has exactly the distribution that interleaving them would give.
    """

    never_changes = True

    def __init__(self, rates: object, frequencies: object, indels: Indels) -> None:
        self._rates = numbers(rates, "rates", count=6)
        weights = numbers(frequencies, "frequencies", count=4, least=0.001)
        if abs(weights.sum() - 1) > 0.01:
            raise InputError(f"frequencies must add up to 1, not to {weights.sum():g}")
        if not self._rates.any():
            raise InputError("rates must not all be 0")
        self._frequencies = weights / weights.sum()
        self.background = self._frequencies[np.newaxis]
        self._indels, self.indel_process = indels, indels.process(self._frequencies)
        self.indel_bases = bases_per_substitution(self.indel_process)
        exchange = np.zeros((4, 4))
        exchange[np.triu_indices(4, 1)] = self._rates
        flows = (exchange + exchange.T) * self._frequencies
        flows /= self._frequencies @ flows.sum(axis=1)
        self._leaving = flows.sum(axis=1)
        self.rate_matrix: Floats = flows - np.diag(self._leaving)
        # Uniformisation: every site is hit at the top rate, and some hits change nothing.
        self._hit_rate = float(self._leaving.max())
        self._cumulative_jumps = np.cumsum(np.eye(4) + self.rate_matrix / self._hit_rate, axis=1)

    def evolve_edges(self, edges: Edges) -> None:
        _evolve(edges, self._cumulative_jumps, self._hit_rate, self.indel_process)

    def calibrate(self, root_sample: Bytes, depths: Floats, seed: int) -> Floats:
        """Correct for a root whose composition is not the equilibrium one."""
        start = np.bincount(STORED_OF_LETTER[root_sample] & BASE_BITS, minlength=4)
        scale = np.sqrt(self._frequencies)
        decays, vectors = np.linalg.eigh(self.rate_matrix * scale[:, np.newaxis] / scale)
        weights = (start / start.sum() / scale) @ vectors * ((self._leaving * scale) @ vectors)
        # The last mode is the equilibrium. Inserted bases are at it, so they dilute the others.
        decays = np.append(np.minimum(decays[:-1] - self.indel_bases[0], -1e-12), -1e-12)
        times = np.append(0, np.geomspace(1e-4, 1e4, 2000))
        expected = (np.expm1(np.outer(times, decays)) / decays) @ weights
        # Rounding hides the last digits, in which linear-algebra libraries differ.
        return np.interp(depths, expected.astype(np.float32), times.astype(np.float32))

    def describe(self) -> dict[str, object]:
        return {
            "rates": self._rates.tolist(),
            "frequencies": self._frequencies.tolist(),
            **asdict(self._indels),
        }


@kernel
def _evolve(edges: Edges, cumulative_jumps: Floats, hit_rate: float, indels: IndelProcess) -> None:
    while True:
        lineage, time = next_edge(edges, _LONGEST_PART)
        if not time:
            return
        # Cutting a long edge leaves the child's distribution alone. It bounds the memory for the
        # hits, and lets their number follow the sequence's length as that changes.
        pieces = int(10 * time * hit_rate) + 1
        for _ in range(pieces):
            _substitute(lineage, cumulative_jumps, hit_rate * time / pieces)
            evolve_indels(lineage, indels, time / pieces)


@kernel
def _substitute(lineage: Lineage, cumulative_jumps: Floats, hits_per_site: float) -> None:
    """Draw all hits at once. Step k then holds the k-th hit of each site that has one."""
    stream, bases = random_stream(lineage), current_bases(lineage)
    size = len(bases)
    hits = np.empty(int(1.1 * size * hits_per_site) + 64, np.int32)
    count, spacing = 0, 1 / hits_per_site
    place = exponential(stream) * spacing
    while place < size:
        if count == len(hits):
            hits = with_room(hits, count + 1)
        hits[count] = int(place)
        count += 1
        place += exponential(stream) * spacing
    events, new_bases = np.empty((count + 1, 3), np.int32), np.empty(count + 1, np.uint8)
    while count:
        proposed = waiting = 0
        previous = -1
        for hit in range(count):
            site = hits[hit]
            draw, old = uniform(stream), bases[site] & BASE_BITS
            events[proposed, KIND], events[proposed, LENGTH] = SUBSTITUTION, 1
            events[proposed, POSITION] = hits[waiting] = site
            new_bases[proposed] = (
                (draw >= cumulative_jumps[old, 0])
                + (draw >= cumulative_jumps[old, 1])
                + (draw >= cumulative_jumps[old, 2])
            )
            waiting += site == previous
            proposed += (site != previous) & (new_bases[proposed] != old)
            previous = site
        commit(lineage, events[:proposed], new_bases)
        count = waiting


def jc69(
    insertion_rate: float = Indels.insertion_rate,
    deletion_rate: float = Indels.deletion_rate,
    insertion_lengths: LengthSpec = Indels.insertion_lengths,
    deletion_lengths: LengthSpec = Indels.deletion_lengths,
    indels: bool = True,
) -> ReversibleModel:
    """Jukes-Cantor: all substitutions are equally likely."""
    own = Indels(insertion_rate, deletion_rate, insertion_lengths, deletion_lengths).only_if(indels)
    return ReversibleModel([1] * 6, [0.25] * 4, own)


def hky(
    kappa: float = PRIMATE_KAPPA,
    frequencies: Sequence[float] = PRIMATE_FREQUENCIES,
    insertion_rate: float = Indels.insertion_rate,
    deletion_rate: float = Indels.deletion_rate,
    insertion_lengths: LengthSpec = Indels.insertion_lengths,
    deletion_lengths: LengthSpec = Indels.deletion_lengths,
    indels: bool = True,
) -> ReversibleModel:
    """HKY85: transitions are kappa times as likely as transversions."""
    (ratio,) = numbers(kappa, "kappa", count=1)
    own = Indels(insertion_rate, deletion_rate, insertion_lengths, deletion_lengths).only_if(indels)
    return ReversibleModel([1, ratio, 1, 1, ratio, 1], frequencies, own)


def gtr(
    rates: Sequence[float] = PRIMATE_RATES,
    frequencies: Sequence[float] = PRIMATE_FREQUENCIES,
    insertion_rate: float = Indels.insertion_rate,
    deletion_rate: float = Indels.deletion_rate,
    insertion_lengths: LengthSpec = Indels.insertion_lengths,
    deletion_lengths: LengthSpec = Indels.deletion_lengths,
    indels: bool = True,
) -> ReversibleModel:
    """General time-reversible: six exchange rates, in the order AC, AG, AT, CG, CT, GT."""
    own = Indels(insertion_rate, deletion_rate, insertion_lengths, deletion_lengths).only_if(indels)
    return ReversibleModel(rates, frequencies, own)
