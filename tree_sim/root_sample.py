"""A fair sample of the root's sites that count towards a branch's length."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .arrays import Bytes, Flags, Floats32, Ints
from .bases import STORED_OF_LETTER, UNKNOWN, encode
from .constraints import NO_CONSTRAINTS
from .methylation import REACH, methylation_classes
from .roots import Contig
from .streams import new_stream

SAMPLE_WINDOW = 512
_READ_AT_ONCE = 2**17
_REACH = 24  # of all but the longest clusters
_FEWEST_NEUTRAL = 0.05  # as a share of all the change that the root allows


class RootSample(NamedTuple):
    """Known letters, with their accept probabilities if the root has constraints.

    neutral_only: whether branch lengths count just its sites with an accept probability of 1.
        If not, they count what arises at every site, before the constraints act.
    """

    letters: Bytes
    accept: Floats32 = NO_CONSTRAINTS.accept
    neutral_only: bool = True
    methylation: Bytes = np.empty(0, np.uint8)

    def take(self, kept: Flags) -> "RootSample":
        tracks = self._asdict().items()
        return self._replace(**{name: x[kept] for name, x in tracks if np.ndim(x) and len(x)})


def sample_root(
    contigs: Sequence[Contig], windows: int = 2048, methylation: str | None = None
) -> RootSample:
    """The sites that count, with their neighbours, from all over the root. Any prefix is fair."""
    counts = np.array([-(-len(contig.letters) // SAMPLE_WINDOW) for contig in contigs])
    firsts = np.cumsum(counts) - counts
    total, looked_at = int(counts.sum()), windows
    while True:
        # Multiples of the golden ratio spread evenly, however many of them are taken.
        order = np.argsort(np.arange(min(total, looked_at)) * 0.6180339887498949 % 1, kind="stable")
        chosen = np.argsort(order) * total // len(order)
        owners = np.searchsorted(firsts, chosen, side="right") - 1
        starts = (chosen - firsts[owners]) * SAMPLE_WINDOW
        sample = _counting(*_read_windows(contigs, owners, starts, methylation))
        if looked_at >= total or 8 * len(sample.letters) >= windows * SAMPLE_WINDOW:
            return sample
        looked_at *= 4  # mostly N, short contigs or constrained: look more closely


def _read_windows(
    contigs: Sequence[Contig], owners: Ints, starts: Ints, methylation: str | None
) -> tuple[RootSample, Floats32]:
    """And about what selection leaves of each site's changes, if the root has constraints.

    Neighbouring windows are read as one, since each needs the DNA far around it.
    """
    order, reach = np.lexsort((starts, owners)), REACH * bool(methylation)
    rows, is_constrained = len(order), any(contig.constraints for contig in contigs)
    letters, classes = (np.empty((n, SAMPLE_WINDOW), np.uint8) for n in (rows, rows * bool(reach)))
    accept, shares = np.ones((2, rows * is_constrained, SAMPLE_WINDOW), np.float32)
    is_apart = np.diff([owners[order], starts[order] // _READ_AT_ONCE]).any(axis=0)
    is_apart |= np.diff(starts[order]) > 2 * REACH
    for near in np.split(order, 1 + np.flatnonzero(is_apart)):
        contig, low = contigs[owners[near[0]]], max(int(starts[near[0]]) - reach, 0)
        high = int(starts[near[-1]]) + SAMPLE_WINDOW + reach
        read, held = np.full(high - low, ord("N"), np.uint8), contig.letters[low:high]
        sites = np.add.outer(starts[near] - low, np.arange(SAMPLE_WINDOW))
        read[: len(held)] = held
        letters[near] = read[sites]
        if methylation:
            classes[near] = methylation_classes(encode(read, new_stream()), methylation)[sites]
        if constraints := contig.constraints:
            accept[near] = constraints.accept(low, high)[sites]
            shares[near] = constraints.coding.shares(low, high)[sites] if constraints.coding else 1
    return RootSample(letters.ravel(), accept.ravel(), True, classes.ravel()), shares.ravel()


def _counting(sample: RootSample, shares: Floats32) -> RootSample:
    known = STORED_OF_LETTER[sample.letters] & UNKNOWN == 0
    if not len(shares):
        return sample.take(known)
    # Codons count only where there is hardly any other neutral DNA.
    accept = sample.accept * shares * known
    if np.count_nonzero(accept == 1) > _FEWEST_NEUTRAL * accept.sum(dtype=np.float64):
        known &= shares == 1
    constrained = sample._replace(accept=accept).take(known)
    accept, sample = constrained.accept, constrained._replace(accept=NO_CONSTRAINTS.accept)
    if (accept == 1).all():
        return sample
    # Beside a constrained base, clusters are lost with it. That must not speed up all other DNA.
    for counted in (~_near(accept < 1), accept == 1):
        kept = _near(counted)
        if counted.sum() > _FEWEST_NEUTRAL * max(accept.sum(dtype=np.float64), kept.sum()):
            marked = np.where(counted, accept, np.minimum(accept, np.float32(1 - 1e-6)))
            return constrained._replace(accept=marked).take(kept)
    if not accept.any():  # nothing will change; the lengths still say how much is refused
        return sample
    return constrained._replace(neutral_only=False).take(_near(accept > 0))


def _near(sites: Flags) -> Flags:
    passed = np.cumsum(np.pad(sites, (_REACH + 1, _REACH)), dtype=np.int32)
    return np.greater(passed[2 * _REACH + 1 :], passed[: len(sites)])
