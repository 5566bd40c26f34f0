"""Ancestor-descendant pairs on disk, so that memory holds one chunk at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import numpy as np

from tree_sim.streams import new_stream, stream_key

from ..alphabet import DELETED, INSERTED, SUBSTITUTED
from .pairs import Pair, Sites

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)


class Chunk(NamedTuple):
    path: Path
    branch: str
    section: int  # chunks of one section are its columns on different branches


def tally(sites: Sites) -> Counter[str]:
    """How many usable sites and events there are."""
    fates, usable = sites.fates, sites.usable
    deletion_starts = (fates[1:] == DELETED) & (fates[:-1] != DELETED)
    return Counter(
        sites=int(np.count_nonzero(usable)),
        substitutions=int(np.count_nonzero(usable & (fates == SUBSTITUTED))),
        insertions=int(np.count_nonzero(usable & (fates == INSERTED))),
        deletions=int(np.count_nonzero(usable[1:] & deletion_starts)),
    )


class PairStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._chunks: dict[Split, list[Chunk]] = {split: [] for split in SPLITS}
        self._tallies: dict[tuple[Split, str], Counter[str]] = defaultdict(Counter)

    def add(self, split: Split, pairs: Mapping[str, Pair]) -> None:
        """Store one section of the alignment, as a pair for each branch."""
        chunks = self._chunks[split]
        section = len(chunks)
        for branch, pair in pairs.items():
            counts = tally(pair.encode(new_stream(split, len(chunks))))
            if counts["sites"]:
                chunks.append(Chunk(self._folder / f"{split}{len(chunks)}.npy", branch, section))
                np.save(chunks[-1].path, pair.ancestor | pair.descendant << 4)
                self._tallies[split, branch].update(counts)

    def branches(self) -> list[str]:
        return sorted({branch for _, branch in self._tallies})

    def tally(self, *splits: Split, branch: str | None = None) -> Counter[str]:
        total: Counter[str] = Counter()
        for (split, name), counts in self._tallies.items():
            if split in splits and branch in (None, name):
                total.update(counts)
        return total

    def branch_length(self, *splits: Split, branch: str | None = None) -> float:
        """Substitutions per site, on one branch or on all together."""
        counts = self.tally(*splits, branch=branch)
        return (counts["substitutions"] + 0.5) / (counts["sites"] + 1)

    def chunks(self, *splits: Split) -> list[Chunk]:
        return [chunk for split in splits for chunk in self._chunks[split]]

    def pairs(self, *splits: Split) -> Iterator[Pair]:
        return map(_load, self.chunks(*splits))

    def sites(self, *splits: Split) -> Iterator[Sites]:
        """The forward strand, in order and always alike: what models are scored on."""
        for chunk in self.chunks(*splits):
            yield _load(chunk).encode(new_stream("gaps", chunk.path.name))

    def sections(self, *splits: Split) -> Iterator[list[Sites]]:
        """The same sites, grouped by the section of the alignment that they come from."""
        labelled = zip(self.chunks(*splits), self.sites(*splits), strict=True)
        for _, group in groupby(labelled, key=lambda item: item[0].section):
            yield [sites for _, sites in group]

    def both_strands(self, split: Split, *labels: object) -> Iterator[tuple[str, Sites]]:
        """Every chunk on each strand, with its branch. The labels seed order and gap placement."""
        chunks = self._chunks[split]
        for index in np.random.default_rng(stream_key(*labels)).permutation(2 * len(chunks)):
            chunk = chunks[index // 2]
            pair = _load(chunk).reverse_complement() if index % 2 else _load(chunk)
            yield chunk.branch, pair.encode(new_stream(index, *labels))


def _load(chunk: Chunk) -> Pair:
    packed = np.load(chunk.path)
    return Pair(packed & 15, packed >> 4)
