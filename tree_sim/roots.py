"""Root sequences: given ones, and ones drawn from a model's background."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .accelerate import kernel, lean_kernel
from .arrays import Bytes, Flags, Floats, Floats32, Ints32
from .bases import LETTER_OF_STORED, STORED_OF_LETTER, UNKNOWN, Letters, encode
from .constraints import NO_CONSTRAINTS, Constraints
from .intervals import Intervals
from .methylation import REACH, methylation_classes
from .streams import Stream, new_stream, random_bits, restart

DRAWN_CONTIG = "chr1"
_DRAWN_CHUNK = 4096
_WARM_UP = 16
_SIDE_BY_SIDE = 6
SAMPLE_WINDOW = 512
_REACH = 24  # of all but the longest clusters
_FEWEST_NEUTRAL = 0.05  # as a share of all the change that the root allows


class Genes(NamedTuple):
    """Each is sorted and apart. Inside a span, what is not solid is the middle of an intron."""

    solid: Intervals
    spans: Intervals


@dataclass(frozen=True)
class Contig:
    name: str
    letters: Letters
    constraints: Constraints | None = None
    genes: Genes | None = None  # only genome-scale events heed them


class DrawnLetters:
    """A Markov chain's output. Any slice is drawn on demand, and is always the same."""

    def __init__(self, length: int, background: Floats, key: int) -> None:
        self._length, self._key = length, key
        self._thresholds = np.round(np.cumsum(background, axis=1) * 2**16).astype(np.int32)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, span: slice, /) -> Bytes:
        start, stop, _ = span.indices(self._length)
        first, skipped = divmod(start, _DRAWN_CHUNK)
        chunks = -(-stop // _DRAWN_CHUNK) - first
        drawn = _draw_chunks(self._thresholds, self._key, first, chunks)
        return drawn[skipped : skipped + stop - start]


@kernel
def _draw_chunks(thresholds: Ints32, key: int, first: int, chunks: int) -> Bytes:
    letters = np.empty((chunks, _DRAWN_CHUNK), np.uint8)
    # A base waits for the one before it, so several chunks advance in turn.
    for start in range(0, chunks, _SIDE_BY_SIDE):
        rows = letters[start : start + _SIDE_BY_SIDE]
        streams, contexts = np.empty((len(rows), 1), np.uint64), np.zeros(len(rows), np.uint64)
        for row in range(len(rows)):
            restart(streams[row], key, first + start + row)
        _draw_rows(thresholds, streams, contexts, rows)
    return letters.ravel()


@lean_kernel
def _draw_rows(
    thresholds: Ints32, streams: Stream, contexts: NDArray[np.uint64], rows: Bytes
) -> None:
    context_mask = np.uint64(len(thresholds) - 1)
    for group in range(-_WARM_UP, _DRAWN_CHUNK, 4):
        for row in range(len(rows)):
            bits, context = random_bits(streams[row]), contexts[row]
            for offset in range(4):
                draw = np.int32((bits >> np.uint64(16 * offset)) & np.uint64(0xFFFF))
                base = np.uint64(
                    (draw >= thresholds[context, 0])
                    + (draw >= thresholds[context, 1])
                    + (draw >= thresholds[context, 2])
                )
                context = (context << np.uint64(2) | base) & context_mask
                rows[row, max(group, 0) + offset] = LETTER_OF_STORED[base]
            contexts[row] = context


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
        sample = _read_windows([contigs[n] for n in owners.tolist()], starts.tolist(), methylation)
        if looked_at >= total or 8 * len(sample.letters) >= windows * SAMPLE_WINDOW:
            return sample
        looked_at *= 4  # mostly N, short contigs or constrained: look more closely


def _read_windows(contigs: list[Contig], starts: list[int], methylation: str | None) -> RootSample:
    places = list(zip(contigs, starts, strict=True))
    parts = [contig.letters[start : start + SAMPLE_WINDOW] for contig, start in places]
    letters, sizes = np.concatenate(parts), [len(part) for part in parts]
    sample, known = RootSample(letters), STORED_OF_LETTER[letters] & UNKNOWN == 0
    if methylation:
        classes = [_methylation_at(*place, methylation) for place in places]
        sample = sample._replace(methylation=np.concatenate(classes))
    if not any(contig.constraints for contig in contigs):
        return sample.take(known)
    accept = np.concatenate(
        [
            (contig.constraints or Constraints()).mean_accept(start, start + size)
            for (contig, start), size in zip(places, sizes, strict=True)
        ]
    )
    constrained, accept = sample._replace(accept=accept).take(known), accept[known]
    # Beside a constrained base, clusters are lost with it. That must not speed up all other DNA.
    for counted in (~_near(accept < 1), accept == 1):
        kept = _near(counted)
        if counted.sum() > _FEWEST_NEUTRAL * max(accept.sum(dtype=np.float64), kept.sum()):
            marked = np.where(counted, accept, np.minimum(accept, np.float32(1 - 1e-6)))
            return constrained._replace(accept=marked).take(kept)
    if not accept.any():  # nothing will change; the lengths still say how much is refused
        return sample.take(known)
    return constrained._replace(neutral_only=False).take(_near(accept > 0))


def _methylation_at(contig: Contig, start: int, choice: str) -> Bytes:
    """Of one window, from all the DNA that has a say."""
    low = max(start - REACH, 0)
    bases = encode(contig.letters[low : start + SAMPLE_WINDOW + REACH], new_stream())
    return methylation_classes(bases, choice)[start - low :][:SAMPLE_WINDOW]


def _near(sites: Flags) -> Flags:
    passed = np.cumsum(np.pad(sites, (_REACH + 1, _REACH)), dtype=np.int32)
    return np.greater(passed[2 * _REACH + 1 :], passed[: len(sites)])
