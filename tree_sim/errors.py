"""The one exception for faults that the user can mend, and phrases that its messages share."""

from collections.abc import Collection
from difflib import get_close_matches
from itertools import islice


class InputError(ValueError):
    """Bad input. The message names the cause and, for a file, the place."""


def some(names: Collection[object], most: int, rest: str = ", ...") -> str:
    """The first few and, if there are others, `rest`, which may have a {} for their number."""
    others = len(names) - most
    return ", ".join(map(str, islice(names, most))) + (rest.format(others) if others > 0 else "")


def unknown(what: str, word: str, known: Collection[str]) -> InputError:
    """The error for a word that is not among the known ones, naming its nearest match."""
    if near := get_close_matches(word, known, n=1):
        return InputError(f"unknown {what} {word!r}; did you mean {near[0]!r}?")
    return InputError(f"unknown {what} {word!r}; choose from {some(known, 30)}")
