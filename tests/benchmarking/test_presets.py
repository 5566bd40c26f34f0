"""Each preset against the real program, on odd names and a root with ambiguity letters."""

import os
import re
import shutil

import pytest

from evolstm_adapters import benchmark
from evolstm_adapters.benchmarking.aligners import PRESETS


@pytest.mark.parametrize("name", PRESETS)
def test_preset(space, no_figures, name):

    if not (os.environ.get("CI") or shutil.which(PRESETS[name].commands[0][0])):
        pytest.skip(f"{name} is not installed")
    tree = "(('Homo sapiens, a very long name':0.02,'-b|c':0.02):0.01,'$(c)':0.03);"
    root = space.folder / "root.fa"
    root.write_text(root.read_text().replace("GATC", "GRYN").replace("TTAA", "KMSW"))
    config = space.config(aligners=[name], replicates=1, tree=tree, root="root.fa", length=None)
    config.write_text(
        config.read_text() + "scale: 0.1\n" * name.endswith("asm5")
    )  # it wants under 1%
    (run,) = benchmark(config)
    assert (run.status, run.message) == ("ok", "")
    assert run.true_pairs > 3400 and run.f1 > 0.95
    assert re.search(r"\d", run.version) and len(run.version) < 60
    assert run.cpu_seconds > 0 and run.peak_memory_mb > 1
