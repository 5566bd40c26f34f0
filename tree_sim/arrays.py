"""Names for the array types that cross module borders, and arrays that grow in kernels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .accelerate import copy_items, inlined, kernel

Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Floats32 = NDArray[np.float32]
Ints = NDArray[np.int64]
Ints32 = NDArray[np.int32]
Shorts = NDArray[np.int16]
Records = NDArray[Any]  # of a structured type, whose fields kernels read as attributes


@inlined
def count_below(ordered: Any, value: float) -> int:
    """As np.searchsorted, which takes most of a second to compile."""
    low, count = 0, len(ordered)
    while count > 1:
        low += count // 2 * (ordered[low + count // 2 - 1] < value)
        count -= count // 2
    return low + (count > 0 and ordered[low] < value)


@kernel
def with_room(array: Any, size: int) -> Any:
    """The array, or a longer copy of it that holds at least `size` items."""
    if size <= len(array):
        return array
    longer = np.empty(size + size // 2, array.dtype)
    copy_items(longer, 0, array, 0, len(array))
    return longer
