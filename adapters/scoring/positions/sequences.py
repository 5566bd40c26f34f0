"""The true sequences, laid end to end so that one integer names any base."""

from operator import itemgetter

import numpy as np

from tree_sim.accelerate import inlined
from tree_sim.arrays import Bytes, Flags, Ints

# A position must fit one 64-bit key beside the number of its sequence.
MOST_BASES = 2**36
UNSEEN, AMBIGUOUS, NOT_A_LETTER = 0, 5, 6
_PAGES = 2**20


def _letter_codes() -> Bytes:
    """A, C, G and T are 1 to 4. Aligners rewrite case, U and ambiguity letters, so those merge."""
    codes = np.full(256, NOT_A_LETTER, np.uint8)
    for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ?":
        code = "ACGT".find(letter.replace("U", "T")) + 1 or AMBIGUOUS
        codes[ord(letter)] = codes[ord(letter.lower())] = code
    return codes


CODE_OF_LETTER = _letter_codes()


@inlined
def code_at(codes: Bytes, position: int) -> int:
    return int(codes[position >> 1] >> 4 * (position & 1) & 15)


def _agree(known: Bytes, letters: bytes, minus: bool) -> Flags:
    codes = CODE_OF_LETTER[np.frombuffer(letters, np.uint8)]
    if minus:
        codes = np.where(codes < AMBIGUOUS, AMBIGUOUS - codes, codes)[::-1]
    agree: Flags = (known == codes) | (known == UNSEEN)
    return agree


class Sequences:
    """Positions start at 1, and an unused one follows each sequence.

    A negative position is that base on the minus strand, so that positions rise along any row.
    """

    def __init__(self) -> None:
        self.index: dict[str, int] = {}
        self.names: list[str] = []
        self.sizes: list[int] = []
        self.starts: list[int] = []
        self._bounds: Ints = np.ones(1, np.int64)
        self.end = 1
        #: The letters, two to a byte; UNSEEN where the truth shows none.
        self.codes: Bytes = np.zeros(1, np.uint8)

    def add(self, name: str, size: int) -> int:
        if self.end + size > MOST_BASES:
            raise ValueError(f"scoring is limited to {MOST_BASES:,} bases in all")
        self.index[name] = len(self.names)
        self.names.append(name)
        self.sizes.append(size)
        self.starts.append(self.end)
        self.end += size + 1
        if self.end // 2 >= len(self.codes):
            old, self.codes = (
                self.codes,
                np.zeros(max(self.end // 2 + 1, 2 * len(self.codes)), np.uint8),
            )
            for start in range(0, len(old), _PAGES):  # zeros take no memory until they are written
                if (part := old[start : start + _PAGES]).any():
                    self.codes[start : start + len(part)] = part
        return self.index[name]

    def codes_at(self, positions: Ints) -> Bytes:
        return np.asarray(
            self.codes.take(positions >> 1, mode="clip") >> 4 * (positions & 1) & 15, np.uint8
        )

    @property
    def bounds(self) -> Ints:
        """Where each sequence starts, and then the end."""
        if len(self._bounds) != len(self.starts) + 1:
            self._bounds = np.array([*self.starts, self.end])
        return self._bounds

    def check_size(self, sequence: int, size: int) -> None:
        if size != self.sizes[sequence]:
            raise ValueError(
                f"{self.names[sequence]!r} has {size} bases here, "
                f"but {self.sizes[sequence]} in the truth"
            )

    def holds(self, position: int, letters: bytes) -> bool:
        """Whether no known letter from a position on differs from these."""
        lowest = position if position > 0 else 1 - position - len(letters)
        return bool(
            _agree(self.codes_at(lowest + np.arange(len(letters))), letters, position < 0).all()
        )

    def starting_with(self, among: list[int], start: int, strand: str, letters: bytes) -> list[int]:
        """Of several sequences of one size, those that hold some letters at one place."""
        offset = start if strand == "+" else self.sizes[among[0]] - start - len(letters)
        lowest = np.array(itemgetter(*among)(self.starts)) + offset
        known = self.codes_at(lowest[:, np.newaxis] + np.arange(len(letters)))
        return [among[n] for n in np.flatnonzero(_agree(known, letters, strand == "-").all(axis=1))]

    def position(self, sequence: int, start: int = 0, strand: str = "+") -> int:
        """Of the base that is `start` bases along a strand."""
        first = self.starts[sequence]
        return start + (first if strand == "+" else 1 - first - self.sizes[sequence])

    def at(self, positions: Ints) -> Ints:
        """The sequence that holds each position."""
        return np.searchsorted(self.bounds[:-1], np.abs(positions), side="right") - 1

    def strand_bounds(self, positions: Ints) -> tuple[Ints, Ints]:
        """The first position of each position's strand, and the one after its last."""
        owners = self.at(positions)
        starts, sizes = self.bounds[owners], np.diff(self.bounds)[owners] - 1
        firsts = np.where(positions > 0, starts, 1 - starts - sizes)
        return firsts, firsts + sizes
