"""Context-free indels: their rates, their lengths, and their exact continuous-time process."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..accelerate import copy_items, inlined, kernel
from ..arrays import Floats, Ints, Ints32
from ..compiled import Lineage, commit, current_bases, random_stream
from ..events import DELETION, INSERTION, KIND, LENGTH, POSITION
from ..lengths import LengthSpec, parse_lengths
from ..streams import choose, exponential, uniform
from .options import numbers, switch

LONGEST_INDEL = 10_000
_BATCH = 512

#: From here to 100 bases, the lengths of real indels follow a power law.
TAIL_START, _TAIL_STOP = 19, 101
# In the primate training data: the shares of lengths 1 to 9, and the mean of the longer ones.
_PRIMATE_LENGTHS = {
    "insertion_lengths": ((0.502, 0.164, 0.086, 0.089, 0.042, 0.034, 0.017, 0.020, 0.011), 12.5),
    "deletion_lengths": ((0.417, 0.177, 0.103, 0.103, 0.043, 0.032, 0.017, 0.019, 0.014), 16.7),
}


class Tail(NamedTuple):
    share: float  # of the indels of up to 100 bases
    exponent: float

    @classmethod
    def of(cls, counts: Floats | Ints) -> "Tail":
        """From counts by length. A few long ones move the exponent only so far from 2.4."""
        lengths, exponents = np.arange(TAIL_START, _TAIL_STOP), np.arange(0.5, 5, 0.05)
        logs = -np.outer(exponents, np.log(lengths))
        logs -= np.log(np.exp(logs).sum(axis=1, keepdims=True))
        best = np.argmax(logs @ counts[lengths] - (exponents - 2.4) ** 2)
        share = (counts[lengths].sum() + 0.01) / (counts[:_TAIL_STOP].sum() + 1)
        return cls(float(share), float(exponents[best]))

    def given_to(self, weights: Floats | Ints) -> Floats:
        """Weights by length from 0, with this in place of their own tail. The rest are kept."""
        tail = np.arange(float(TAIL_START), _TAIL_STOP) ** -self.exponent
        total = weights[:TAIL_START].sum() * self.share / (1 - self.share)
        return np.append(weights[:TAIL_START], total * tail / tail.sum())


#: Those data were filtered. These are from whole assemblies: benchmarks/accuracy/indel_tail.py.
PRIMATE_TAILS = {"insertion_lengths": Tail(0.034, 2.4), "deletion_lengths": Tail(0.029, 2.45)}


def length_distribution(spec: LengthSpec, option: str) -> Floats:
    """The probabilities of lengths 1, 2, ...

    `spec` is 'primate', or anything that `parse_lengths` takes.
    """
    if isinstance(spec, str) and spec.lower().partition(":")[0] == "primate":
        shares, long_mean = _PRIMATE_LENGTHS[option]
        tail = (1 - 1 / (long_mean - len(shares))) ** np.arange(_TAIL_STOP - 1 - len(shares))
        weights = np.r_[0, shares, (1 - sum(shares)) * tail / tail.sum()]
        spec = PRIMATE_TAILS[option].given_to(weights)[1:].tolist()
    edges, probabilities = parse_lengths(spec, option, LONGEST_INDEL, others="primate, ")
    return np.append(np.zeros(edges[0] - 1), probabilities)


class IndelProcess(NamedTuple):
    insertion_rate: float
    deletion_rate: float
    cumulative_insertion_lengths: Floats
    cumulative_deletion_lengths: Floats
    cumulative_frequencies: Floats


def bases_per_substitution(process: IndelProcess) -> tuple[float, float]:
    """Those inserted, and those deleted."""
    return (
        process.insertion_rate * float(1 + (1 - process.cumulative_insertion_lengths).sum()),
        process.deletion_rate * float(1 + (1 - process.cumulative_deletion_lengths).sum()),
    )


@dataclass(frozen=True)
class Indels:
    """Rates are events per substitution. The defaults are those of the primate training data."""

    insertion_rate: float = 0.036
    deletion_rate: float = 0.061
    insertion_lengths: LengthSpec = "primate"
    deletion_lengths: LengthSpec = "primate"

    def only_if(self, wanted: object) -> "Indels":
        return (
            self if switch(wanted, "indels") else replace(self, insertion_rate=0, deletion_rate=0)
        )

    def process(self, frequencies: Floats) -> IndelProcess:
        return IndelProcess(
            float(numbers(self.insertion_rate, "insertion_rate", count=1, most=10)[0]),
            float(numbers(self.deletion_rate, "deletion_rate", count=1, most=10)[0]),
            np.cumsum(length_distribution(self.insertion_lengths, "insertion_lengths")),
            np.cumsum(length_distribution(self.deletion_lengths, "deletion_lengths")),
            np.cumsum(frequencies),
        )


@kernel
def evolve_indels(lineage: Lineage, process: IndelProcess, time: float) -> None:
    """Gillespie's algorithm, with events batched into one step while none touches another.

    The event that does touch waits for the driver's verdict on the batch, and opens the next.
    """
    stream = random_stream(lineage)
    rate = process.insertion_rate + process.deletion_rate
    events = np.empty((_BATCH, 3), np.int32)
    anchor = -1  # the first base that the event deletes, or the base that it inserts before
    kind = length = 0
    while rate > 0 and time > 0:
        size = len(current_bases(lineage))
        count = proposed_bases = 0
        while True:
            if anchor >= 0:
                if anchor >= size or not _add_sorted(events, count, kind, anchor, length):
                    break
                count += 1
                proposed_bases += length if kind == INSERTION else 0
            time -= exponential(stream) / (rate * (size + proposed_bases))
            if time <= 0:
                break
            anchor = 1 + int(uniform(stream) * (size + proposed_bases - 1))
            if uniform(stream) * rate < process.insertion_rate:
                kind, length = INSERTION, 1 + choose(process.cumulative_insertion_lengths, stream)
            else:
                kind, length = DELETION, 1 + choose(process.cumulative_deletion_lengths, stream)
        new_bases = np.empty(proposed_bases, np.uint8)
        for index in range(proposed_bases):
            new_bases[index] = choose(process.cumulative_frequencies, stream)
        proposed_lengths = events[:count, LENGTH].copy()
        commit(lineage, events[:count], new_bases)
        anchor = _moved(anchor, size, events[:count], proposed_lengths)


@inlined
def _add_sorted(events: Ints32, count: int, kind: int, position: int, length: int) -> bool:
    """Add an event in its place, unless the batch is full or the event touches a neighbour."""
    place = 0
    for other in range(count):
        place += events[other, POSITION] < position
    if count == len(events):
        return False
    if place < count and position + length * (kind == DELETION) >= events[place, POSITION]:
        return False
    if place > 0:
        deleted = events[place - 1, LENGTH] * (events[place - 1, KIND] == DELETION)
        if events[place - 1, POSITION] + deleted >= position:
            return False
    copy_items(events, 3 * (place + 1), events, 3 * place, 3 * (count - place))
    events[place, KIND], events[place, POSITION], events[place, LENGTH] = kind, position, length
    return True


@kernel
def _moved(anchor: int, size: int, events: Ints32, proposed_lengths: Ints32) -> int:
    """Where a base stands after a step, or -1 if it is gone or was never inserted.

    Anchors from `size` on count through the bases that the step proposed to insert.
    """
    shift, inserted_before = 0, size
    for event in range(len(events)):
        position, applied = int(events[event, POSITION]), int(events[event, LENGTH])
        if anchor < min(position, size):
            break
        if events[event, KIND] == DELETION:
            if anchor < min(position + applied, size):
                return -1
            shift -= applied
            continue
        if size <= anchor < inserted_before + proposed_lengths[event]:
            return position + shift + anchor - inserted_before if applied else -1
        inserted_before += proposed_lengths[event]
        shift += applied
    return anchor + shift
