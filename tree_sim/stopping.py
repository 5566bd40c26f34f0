"""Let work on another thread be given up between any two steps, so that Ctrl-C is quick."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class Stop:
    """Unlike an Event, it can travel with a task to a cluster, where it is never requested."""

    requested: bool = False


class StoppedError(Exception):
    """Ends a task whose result nobody is waiting for."""


_watched: ContextVar[Stop | None] = ContextVar("watched", default=None)


@contextmanager
def watching(stop: Stop) -> Iterator[None]:
    token = _watched.set(stop)
    try:
        yield
    finally:
        _watched.reset(token)


def check_stop() -> None:
    """Call this from Python a few times a second. Signals, too, are handled only in Python."""
    if (stop := _watched.get()) and stop.requested:
        raise StoppedError


def in_parts(amount: float, most: float) -> Iterator[float]:
    """Parts of `most` and then the rest, with a chance to stop before each."""
    while amount > 0:
        check_stop()
        yield min(amount, most)
        amount -= most
