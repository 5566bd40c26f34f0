"""Arrays kept in a temporary file, so that memory need not follow the genome."""

import os
import tempfile
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Spool:
    """An unnamed file in `folder`, gone with the last array stored in it.

    One thread adds to it; any number may read.
    """

    def __init__(self, folder: Path | None = None, memory_budget: float = 0) -> None:
        self._folder, self._memory_left = folder, memory_budget
        self._descriptor = -1
        self.size = 0

    def holds_in_memory(self, size: int) -> bool:
        """Take so many bytes from the memory budget, if it lasts."""
        if is_held := size <= self._memory_left:
            self._memory_left -= size
        return is_held

    def keep(self, array: "Column") -> "Column":
        """The array itself while the memory budget lasts, and after that its copy on disk."""
        if isinstance(array, StoredArray) or self.holds_in_memory(array.nbytes):
            return array
        self._memory_left = 0
        stored = StoredArray(self, self.size, array.shape, array.dtype)
        self.append(array.reshape(-1).view(np.uint8).data)
        return stored

    def append(self, content: bytes | memoryview) -> None:
        if self._descriptor < 0:
            with tempfile.TemporaryFile(dir=self._folder) as file:
                self._descriptor = os.dup(file.fileno())
            weakref.finalize(self, os.close, self._descriptor)
        left = memoryview(content)
        while left:
            left = left[os.write(self._descriptor, left) :]
        self.size += len(content)

    def read_into(self, array: NDArray[Any], offset: int) -> None:
        left = array.reshape(-1).view(np.uint8)
        while len(left):
            count = os.preadv(self._descriptor, [left.data], offset)
            if not count:
                raise OSError("a temporary file was cut short")
            left, offset = left[count:], offset + count


@dataclass(frozen=True, slots=True)
class StoredArray:
    """Slices along the first axis are read on demand."""

    spool: Spool
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, span: slice, /) -> NDArray[Any]:
        start, stop, _ = span.indices(len(self))
        array = np.empty((max(stop - start, 0), *self.shape[1:]), self.dtype)
        self.spool.read_into(array, self.offset + start * array.strides[0])
        return array


#: An array in memory or in a spool. Slicing either gives one in memory.
Column = NDArray[Any] | StoredArray


class Ragged(NamedTuple):
    """Rows of different lengths, end to end. `offsets` has each one's start, and then the end."""

    items: Column
    offsets: Column

    @classmethod
    def of(cls, rows: Sequence[NDArray[Any]]) -> "Ragged":
        return cls(np.concatenate(rows), np.cumsum([0, *map(len, rows)]))

    def row(self, index: int) -> NDArray[Any]:
        start, stop = self.offsets[index : index + 2]
        return self.items[start:stop]

    def rows(self, first: int, stop: int) -> tuple[NDArray[Any], NDArray[np.int64]]:
        """Their items, and their offsets among those."""
        bounds = self.offsets[first : stop + 1]
        start = bounds[0]
        return self.items[start : bounds[-1]], bounds - start if start else bounds

    def kept_in(self, spool: Spool) -> "Ragged":
        return Ragged(spool.keep(self.items), spool.keep(self.offsets))
