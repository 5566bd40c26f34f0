"""Phrases that messages share."""

from collections.abc import Collection
from itertools import islice


def some(names: Collection[object], most: int, rest: str = ", ...") -> str:
    """The first few and, if there are others, `rest`, which may have a {} for their number."""
    others = len(names) - most
    return ", ".join(map(str, islice(names, most))) + (rest.format(others) if others > 0 else "")
