"""Ctrl-C and requests to stop: never lost, and put off while files are being moved."""

import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_REPEAT_SECONDS = 0.02


class _Stopper:
    """A signal handler that remembers what it raised."""

    def __init__(self) -> None:
        self.raised: BaseException | None = None
        self.repeats: list[threading.Timer] = []
        self.earlier_hook = sys.unraisablehook
        self._number = 0

    def __call__(self, number: int, _: object) -> None:
        self._number = number
        self.raised = KeyboardInterrupt() if number == signal.SIGINT else SystemExit(128 + number)
        raise self.raised

    def on_unraisable(self, lost: Any) -> None:
        """Python drops what is raised in a ctypes callback or a __del__, so signal again."""
        if self.raised is None or lost.exc_value is not self.raised:
            self.earlier_hook(lost)
            return
        # Sent at once, the signal would be handled in this hook, and be dropped too.
        arguments = (threading.get_ident(), self._number)
        self.repeats.append(threading.Timer(_REPEAT_SECONDS, signal.pthread_kill, arguments))
        self.repeats[-1].start()


@contextmanager
def stoppable(numbers: Iterable[int] = _STOPS) -> Iterator[None]:
    """After one of these signals, the block ends in KeyboardInterrupt or SystemExit.

    That holds even if code in between drops the exception, or fails in another way because of it,
    as Numba does while it compiles.
    """
    stopper = _Stopper()
    ctrl_c = signal.getsignal(signal.SIGINT)
    if not (ctrl_c is signal.default_int_handler or isinstance(ctrl_c, _Stopper)):
        numbers = set(numbers) - {signal.SIGINT}  # the calling program has its own use for it
    try:
        with _on_signals(stopper, numbers), _repeating_lost_stops(stopper):
            yield
    except Exception as error:
        # Numba wraps a request to stop that arrives while a kernel is returning.
        cause: BaseException | None = error
        while isinstance(cause, SystemError):
            cause = cause.__cause__
        if isinstance(stop := stopper.raised or cause, KeyboardInterrupt | SystemExit):
            raise stop from None
        raise
    if stopper.raised:
        raise stopper.raised


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C and requests to stop until the block ends."""
    received: list[int] = []
    with _on_signals(lambda number, _: received.append(number), _STOPS):
        yield
    if received:
        signal.raise_signal(received[0])


@contextmanager
def _repeating_lost_stops(stopper: _Stopper) -> Iterator[None]:
    if not _gets_signals():
        yield
        return
    sys.unraisablehook = stopper.on_unraisable
    try:
        yield
    finally:
        sys.unraisablehook = stopper.earlier_hook
        for repeat in stopper.repeats:
            repeat.cancel()
            repeat.join()


@contextmanager
def _on_signals(handler: Callable[[int, object], None], numbers: Iterable[int]) -> Iterator[None]:
    previous = {}
    for number in numbers if _gets_signals() else ():
        if signal.getsignal(number) not in (signal.SIG_IGN, None):  # as under nohup
            previous[number] = signal.signal(number, handler)
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


def _gets_signals() -> bool:
    return threading.current_thread() is threading.main_thread()
