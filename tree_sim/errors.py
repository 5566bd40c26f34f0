"""The one exception for faults that the user can mend."""

from collections.abc import Collection
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the cause and, for a file, the place."""


def unknown(what: str, word: str, known: Collection[str]) -> InputError:
    """The error for a word that is not among the known ones, naming its nearest match."""
    if near := get_close_matches(word, known, n=1):
        return InputError(f"unknown {what} {word!r}; did you mean {near[0]!r}?")
    listed = ", ".join(list(known)[:30]) + (", ..." if len(known) > 30 else "")
    return InputError(f"unknown {what} {word!r}; choose from {listed}")
