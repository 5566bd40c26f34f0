"""Keep an executor's workers busy, without queueing more than memory should hold."""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from typing import TypeVar

from .stopping import Stop, watching

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")


def on_threads(
    function: Callable[[Task], Outcome], tasks: Iterable[Task], threads: int
) -> list[Outcome]:
    """Ctrl-C gives up those that are under way."""
    if threads == 1:
        return list(map(function, tasks))
    stop = Stop()

    def watched(task: Task) -> Outcome:
        with watching(stop):
            return function(task)

    with ThreadPoolExecutor(threads) as pool:
        try:
            return list(pool.map(watched, tasks))
        finally:
            stop.requested = True


def run_ahead(
    function: Callable[[Task], Outcome],
    tasks: Iterable[Task],
    executor: Executor | None,
    workers: int,
    *,
    in_order: bool = True,
) -> Generator[tuple[Task, Outcome], None, None]:
    """Each task with its outcome; in order, or as they finish. Closing cancels those that wait."""
    if executor is None:
        yield from ((task, function(task)) for task in tasks)
        return
    pending: dict[Future[Outcome], Task] = {}

    def collect() -> Iterator[tuple[Task, Outcome]]:
        due = [next(iter(pending))] if in_order else wait(pending, None, FIRST_COMPLETED).done
        for future in due:
            outcome = future.result()
            yield pending.pop(future), outcome

    try:
        for task in tasks:
            pending[executor.submit(function, task)] = task
            while len(pending) > 2 * workers or (not in_order and any(f.done() for f in pending)):
                yield from collect()
        while pending:
            yield from collect()
    finally:
        for future in pending:
            future.cancel()
