"""Thousands of small files, created by another thread while this one renders the next.

Python would hand the GIL over at each system call, and then no other thread gains anything. So a
kernel makes the calls for a whole batch.
"""

from collections import deque
from concurrent.futures import Executor, Future
from os import fsencode
from pathlib import Path

import numpy as np
from numba import types

from tree_sim.accelerate import lean_kernel, pointer
from tree_sim.arrays import Bytes, Ints

#: A larger file is worth a write of its own.
LARGEST = 2**17

_FILES_A_BATCH, _BYTES_A_BATCH, _MOST_BATCHES = 256, 2**21, 4
_TEXT, _INT = types.CPointer(types.uint8), types.intc
_make_folder = types.ExternalFunction("mkdir", _INT(_TEXT, types.uintc))
_create = types.ExternalFunction("creat", _INT(_TEXT, types.uintc))
_write = types.ExternalFunction("write", types.intp(_INT, _TEXT, types.uintp))
_close = types.ExternalFunction("close", _INT(_INT))


class SmallFiles:
    """They exist only after `finish`. Each goes where no file is, and its folders are made."""

    def __init__(self, pool: Executor | None) -> None:
        self._pool, self._pending = pool, deque[Future[None]]()
        self._files: list[tuple[str, bytes | memoryview]] = []
        self._size = 0

    def add(self, path: str, content: bytes | memoryview) -> None:
        self._files.append((path, content))
        self._size += len(content)
        if len(self._files) >= _FILES_A_BATCH or self._size >= _BYTES_A_BATCH:
            self._hand_over(_MOST_BATCHES)

    def finish(self) -> None:
        self._hand_over(0)

    def _hand_over(self, left_pending: int) -> None:
        if self._pool:
            self._pending.append(self._pool.submit(_create_all, self._files))
        else:
            _create_all(self._files)
        self._files, self._size = [], 0
        while len(self._pending) > left_pending:
            self._pending.popleft().result()


def _create_all(files: list[tuple[str, bytes | memoryview]]) -> None:
    parts: list[bytes | memoryview] = []
    previous = ""
    for path, content in files:
        folder = path.rpartition("/")[0]
        parts += fsencode(f"{folder}\0" * (folder != previous)), fsencode(f"{path}\0"), content
        previous = folder
    text, starts, done = (
        np.frombuffer(b"".join(parts), np.uint8),
        np.cumsum([0, *map(len, parts)]),
        0,
    )
    while (done := done + _create_until_failure(text, starts[3 * done :])) < len(files):
        # Python makes deeper folders, and knows the cause of any other failure.
        failed = Path(files[done][0])
        failed.parent.mkdir(parents=True, exist_ok=True)
        failed.write_bytes(files[done][1])
        done += 1


@lean_kernel
def _create_until_failure(text: Bytes, starts: Ints) -> int:
    """Each file has three parts: a folder that may be new, a path, and its content."""
    for file in range(len(starts) // 3):
        folder, path, content = starts[3 * file], starts[3 * file + 1], starts[3 * file + 2]
        if folder < path:
            _make_folder(pointer(text, folder, np.uint8), 0o777)
        descriptor, size = (
            _create(pointer(text, path, np.uint8), 0o666),
            starts[3 * file + 3] - content,
        )
        if descriptor < 0:
            return file
        written = _write(descriptor, pointer(text, content, np.uint8), size)
        if _close(descriptor) or written != size:
            return file
    return len(starts) // 3
