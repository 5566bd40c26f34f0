"""Count the indels that a MAF leaves out between its blocks, and say what the data then lacks.

Where one row skips more bases than another from one block to the next, an indel lies in between.
Its bases are not in the file, so it cannot be learned or scored.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from evolstm_plugin.data.store import SPLITS, PairStore
from tree_sim.arrays import Ints
from tree_sim.errors import InputError

NO_SKIP = -1  # the row does not go on nearby
# Shares of one kind of indel. Plain hal2maf loses half or more; multiz, of primates, up to a sixth.
_MOST_LOST, _WORTH_SAYING = 0.25, 0.01
_FEWEST_TO_JUDGE = 10
_ADVICE = (
    "Plain hal2maf cuts a block at each gap in the reference; multiz, and filters that remove "
    "gaps, cut at some. Give the unfiltered alignment, or export it with its gaps: cactus-hal2maf "
    "--maximumGapLength 100 --maximumBlockLengthToMerge 1000000, or hal2maf --maxRefGap 100. To go "
    "on without them, pass --allow-lost-indels"
)

# The rows on two sides of a branch's ancestor, nearest first: its sisters, and its outgroups.
Relatives = tuple[Sequence[int], Sequence[int]]


class LostIndels:
    def __init__(self, genomes: Sequence[str], relatives: Mapping[str, Relatives]) -> None:
        self._genomes, self._relatives = genomes, relatives
        self._counts: Counter[tuple[str, str]] = Counter()

    def add(self, skips: Ints) -> None:
        """`skips[cut, genome]` bases lie between two blocks."""
        skips = skips[(skips > 0).any(axis=1)]
        for branch, sides in self._relatives.items():
            own = skips[:, self._genomes.index(branch)]
            three = np.array([own, *(_nearest(skips[:, rows]) for rows in sides)])
            three = three[:, (three != NO_SKIP).all(axis=0)]
            growth = three[0] - np.sort(three, axis=0)[1]  # the ancestor is the median
            self._counts[branch, "insertions"] += int(np.sum(growth > 0))
            self._counts[branch, "deletions"] += int(np.sum(growth < 0))

    def judge(self, store: PairStore, *, allow_any: bool) -> Iterator[str]:
        """Notes on each kind of indel; an error if so many are lost that the rest mislead."""
        kept = store.tally(*SPLITS)
        for kind in ("insertions", "deletions"):
            lost = sum(self._counts[branch, kind] for branch in store.branches() or self._relatives)
            total = lost + kept[kind]
            loss = f"{lost:,} of {total:,} {kind} lie between blocks, and the MAF skips their bases"
            if lost >= _FEWEST_TO_JUDGE and lost > _MOST_LOST * total and not allow_any:
                raise InputError(
                    f"about {loss}, so the rate of {kind} would be far too low. {_ADVICE}"
                )
            if lost > _WORTH_SAYING * total:
                yield f"About {loss}: they are left out."
            if kept["sites"] and not kept[kind]:
                yield f"The data has no {kind}: a model learned from it makes next to none."


def _nearest(skips: Ints) -> Ints:
    """Each cut's first skip that is known."""
    return np.asarray(skips[np.arange(len(skips)), (skips != NO_SKIP).argmax(axis=1)])
