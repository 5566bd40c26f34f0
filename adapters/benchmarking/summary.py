"""Means over replicates, and paired differences between models, with 95% intervals."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from .table import Run


class Estimate(NamedTuple):
    """The interval is Student's, mean ± margin. One value gives no margin."""

    mean: float
    margin: float | None
    replicates: int


def estimate(values: Iterable[float | None]) -> Estimate | None:
    known = np.array([value for value in values if value is not None])
    count = len(known)
    if not count:
        return None
    margin = stdtrit(count - 1, 0.975) * known.std(ddof=1) / count**0.5 if count > 1 else None
    return Estimate(float(known.mean()), margin, count)


def grouped(runs: Iterable[Run], *names: str) -> dict[Any, list[Run]]:
    """By the value of one field or a tuple of several, in order of first appearance."""
    groups = defaultdict(list)
    for run in runs:
        values = tuple(getattr(run, name) for name in names)
        groups[values if len(names) > 1 else values[0]].append(run)
    return dict(groups)


def mean_of(runs: Iterable[Run], field: str) -> Estimate | None:
    return estimate(getattr(run, field) for run in runs)


def paired_difference(runs: Sequence[Run], baseline: Sequence[Run], field: str) -> Estimate | None:
    """Each replicate's value minus the baseline's from the same root, where both have one."""
    others = {run.replicate: getattr(run, field) for run in baseline}
    pairs = ((getattr(run, field), others.get(run.replicate)) for run in runs)
    return estimate(own - other for own, other in pairs if own is not None and other is not None)
