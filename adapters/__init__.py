"""EvoLSTM's Python interface, command line and file formats.

import evolstm_adapters as evolstm

result = evolstm.simulate(tree="(human:0.007,chimp:0.007);", length=10_000, seed=1)
alignment = result.to_biopython()
"""

from importlib import import_module
from typing import TYPE_CHECKING

from tree_sim.errors import InputError

if TYPE_CHECKING:
    from .benchmarking.api import benchmark
    from .learning.evaluate import evaluate
    from .learning.source import Source
    from .learning.train import train
    from .results import Result
    from .scoring.api import score
    from .simulating.api import Summary, simulate, simulate_many, simulate_to_folder

__all__ = [
    "InputError",
    "Result",
    "Source",
    "Summary",
    "benchmark",
    "evaluate",
    "score",
    "simulate",
    "simulate_many",
    "simulate_to_folder",
    "train",
]
_MODULES = {
    "Source": ".learning.source",
    "benchmark": ".benchmarking.api",
    "evaluate": ".learning.evaluate",
    "score": ".scoring.api",
    "train": ".learning.train",
}


def __getattr__(name: str) -> object:
    """Import NumPy and Numba on first use, so that the command line starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES.get(name, ".simulating.api"), __name__), name)
