"""Where work runs: on this machine's threads, or on a Dask cluster."""

import logging
import os
import pickle
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import lru_cache
from operator import call
from typing import Any, TypeVar

from tree_sim.accelerate import abandoning_compiles
from tree_sim.errors import InputError

_CONNECT_SECONDS = 10
_WATCH_SECONDS = 2

Result = TypeVar("Result")

_log = logging.getLogger("evolstm")


def thread_count(threads: int | None) -> int:
    """The number asked for, or else the cores that this process may use."""
    usable = getattr(os, "sched_getaffinity", None)
    return threads or (len(usable(0)) if usable else os.cpu_count() or 1)


@contextmanager
def open_executor(
    threads: int | None = None, scheduler: str | None = None
) -> Iterator[tuple[Executor, int]]:
    """An executor and how many tasks it runs at once. Leaving cancels what has not started."""
    workers = thread_count(threads)
    if scheduler is not None:
        with _connect(scheduler) as client, _watching_workers(client, scheduler):
            # Workers may still be waiting in the cluster's queue.
            yield _DaskExecutor(client), max(sum(client.nthreads().values()), workers)
        return
    members: set[int] = set()
    pool = ThreadPoolExecutor(workers, initializer=lambda: members.add(threading.get_ident()))
    try:
        yield pool, workers
    finally:
        with abandoning_compiles(members):
            pool.shutdown(cancel_futures=True)


@contextmanager
def _connect(address: str) -> Iterator[Any]:
    try:
        import dask
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError(
            "--scheduler needs Dask: in EvoLSTM's source folder, run pip install '.[cluster]'"
        ) from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}):
        try:
            yield client
        except KilledWorker:
            raise InputError("Dask's workers keep dying; they may need more memory") from None
        except CancelledError:
            raise InputError(f"the Dask scheduler at {address} went away") from None


@contextmanager
def _watching_workers(client: Any, address: str) -> Iterator[None]:
    """Say when none is left. The run waits, since a batch queue may yet start others."""
    ended = threading.Event()

    def watch() -> None:
        misses = 0
        with suppress(Exception):  # the run itself reports a scheduler that went away
            while not ended.wait(_WATCH_SECONDS):
                if not client.nthreads():
                    misses += 1
                    if misses == 2:  # after one, a worker may only be restarting
                        _log.warning(
                            "The Dask scheduler at %s has no workers. "
                            "The run waits for one to join; Ctrl-C stops it.",
                            address,
                        )
                    continue
                if misses >= 2:
                    _log.warning("A Dask worker has joined, and the run goes on.")
                misses = 0

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


class _DaskExecutor(Executor):
    """Sends a function once and not with each task, since it may carry a model's weights."""

    def __init__(self, client: Any) -> None:
        import cloudpickle  # type: ignore[import-untyped]

        self._executor = client.get_executor(pure=False)
        # Unlike scattered data, a task's result is rebuilt when the workers that hold it die.
        self._remote = lru_cache(maxsize=4)(
            lambda function: client.submit(pickle.loads, cloudpickle.dumps(function), pure=False)
        )

    def submit(self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        future: Future[Result] = self._executor.submit(call, self._remote(fn), *args, **kwargs)
        return future
