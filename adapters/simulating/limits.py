"""Jobs that are refused before any long work."""

from collections.abc import Sequence
from dataclasses import dataclass

from tree_sim.errors import InputError
from tree_sim.tree import Tree

from ..writers.formats import FORMATS

LONGEST_ROOT = 10**11
MOST_REPLICATES = 10**6
MOST_THREADS = 1024
DEEPEST_TREE = 1000
DEEPEST_RAW_TREE = 100_000

# Past these, DNA is too saturated to align, so the lengths are seldom substitutions per site.
_LONGEST_LIKELY_BRANCH = 2
_DEEPEST_LIKELY_CLOCK = 3
# No program infers a smaller tree, so its lengths were typed as they are meant.
_FEWEST_INFERRED_TIPS = 3


def check_lengths(
    tree: Tree, raw_lengths: bool, allow_long_branches: bool, scale_given: bool = False
) -> None:
    depth, longest = max(tree.depths), max(tree.lengths)
    advice = (
        "Lengths must be substitutions per site. If these are times, such as millions of years, "
        "give the rate with --scale (for apes, about 0.001 a million years). If they count "
        "mutations, the scale is 1 over the number of sites"
    )
    if depth > (limit := DEEPEST_RAW_TREE if raw_lengths else DEEPEST_TREE):
        raise InputError(f"the tree is {depth:g} deep, and the limit is {limit:,}. {advice}")
    if raw_lengths or allow_long_branches:
        return
    if (
        longest
        and not scale_given
        and len(tree.tips) >= _FEWEST_INFERRED_TIPS
        and not any(length % 1 for length in tree.lengths)
    ):
        sign = "every branch length is a whole number"
    elif longest > _LONGEST_LIKELY_BRANCH:
        sign = f"the branch above {tree.names[tree.lengths.index(longest)]!r} is {longest:g} long"
    elif (
        depth > _DEEPEST_LIKELY_CLOCK
        and len(tree.tips) > 1
        and all(tree.depths[tip] > 0.99 * depth for tip in tree.tips)
    ):
        sign = f"every tip is {depth:g} from the root"
    else:
        return
    raise InputError(f"{sign}. {advice}; if they are right, pass --allow-long-branches")


@dataclass(frozen=True)
class Room:
    """The free bytes of the disk or memory that will hold the results."""

    free: int
    place: str
    formats: Sequence[str] = ()
    bgzip: bool = False

    def check(self, bases: float, gaps: float, events: float, results: int) -> None:
        """Refuse `results` alignments of this size, if they and one working copy cannot fit."""
        each = 0.0
        for form in (FORMATS[name] for name in self.formats):
            each += form.per_base * bases + form.per_event * events
            each += 0 if self.bgzip else form.per_gap * gaps
        needed = bases + results * each / (8 if self.bgzip else 1)
        if needed > self.free:
            raise InputError(
                f"this run needs at least {_size(needed)}, but {self.place} has "
                f"{_size(self.free)}; ask for fewer bases, replicates or formats"
            )


def _size(count: float) -> str:
    for power, unit in ((12, "TB"), (9, "GB"), (6, "MB"), (3, "kB")):
        if count >= 10**power:
            return f"{count / 10**power:,.2f} {unit}"
    return f"{count:.0f} bytes"
