"""Halve a first run's wait: a second process compiles the rest while this one does the model.

Numba compiles on one core. So that process runs a small job with the same formats, under a model
that does nothing, and this one then finds their kernels in the cache.
"""

import gc
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from tree_sim.accelerate import before_compiling
from tree_sim.bases import encode
from tree_sim.compiled import Lineage
from tree_sim.methylation import methylation_classes
from tree_sim.models.interface import MutationModel
from tree_sim.pilot import Pilot
from tree_sim.rate_variation import RateVariation
from tree_sim.roots import Contig
from tree_sim.streams import new_stream

from ..running.executors import thread_count
from ..writers.formats import FORMATS
from .settings import Settings

_LONG_ROOT = 2**16


@contextmanager
def rehearsing(settings: Settings) -> Iterator[None]:
    """It begins only if something has to be compiled, and never outlives the block."""
    formats = [name for name in settings.formats if not FORMATS[name].needs_genes]
    with ExitStack() as stack:

        def begin() -> None:
            if thread_count(settings.threads) > 1:
                folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="evolstm-"))
                command = [sys.executable, "-P", "-m", __name__, folder, *formats]
                quiet = subprocess.DEVNULL
                with suppress(OSError):  # then this process compiles it all
                    helper = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
                    stack.enter_context(helper)
                    stack.callback(helper.kill)

        with before_compiling(begin):
            yield


class _Idle(MutationModel):
    def evolve(self, lineage: Lineage, amount: float) -> None:
        pass


def _rehearse(folder: Path, formats: Sequence[str]) -> None:
    """In the order in which a run needs the kernels."""
    from .api import simulate_to_folder

    model, letters = _Idle(), np.full(_LONG_ROOT, ord("A"), np.uint8)
    methylation_classes(encode(letters, new_stream()))
    pilot = Pilot.of([Contig("root", letters)], RateVariation())
    pilot.evolve(pilot.swatches[0], model, 1, 0)
    job: dict[str, Any] = {
        "tree": "(a:0.1,b:0.1);",
        "root": "A" * _LONG_ROOT,
        "format": formats or None,
    }
    simulate_to_folder(**job, model=model, threads=1, out=folder / "out")


if __name__ == "__main__":
    gc.disable()
    _rehearse(Path(sys.argv[1]), sys.argv[2:])
