import os
import subprocess
import sys

HEAD = "from tree_sim.accelerate import copy_items, kernel\n"

# Numba's cache as it would be if the attribute that we stamp had another name.
RENAMED_CACHE = """
import inspect
from numba.core import caching
exec(inspect.getsource(caching.IndexDataCacheFile).replace("_source_stamp", "_new"), vars(caching))
"""


def run(script, folder, **variables):
    variables |= {"PYTHONPATH": str(folder), "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.check_output([sys.executable, "-c", script], env=os.environ | variables)


def values_and_cache_hits(folder, values, prelude=""):
    package = folder / "package"
    package.mkdir()
    (package / "__init__.py").touch()
    caller = "from .inner import inner\n@kernel\ndef outer():\n    return inner()\n"
    (package / "outer.py").write_text(HEAD + caller)
    script = "from package.outer import outer; print(outer(), len(outer.stats.cache_hits))"
    for value in values:
        (package / "inner.py").write_text(f"{HEAD}@kernel\ndef inner():\n    return {value}\n")
        yield tuple(map(int, run(prelude + script, folder).split()))


def test_a_cached_kernel_notices_a_change_in_what_it_calls(tmp_path):
    assert list(values_and_cache_hits(tmp_path, (1, 1, 2))) == [(1, 0), (1, 1), (2, 0)]


def test_a_numba_with_another_cache_runs_no_stale_kernel(tmp_path):
    assert list(values_and_cache_hits(tmp_path, (1, 2), RENAMED_CACHE)) == [(1, 0), (2, 0)]


def test_disabling_the_jit_leaves_our_kernels_compiled_and_no_others(tmp_path):
    (tmp_path / "mine.py").write_text(
        f"{HEAD}import numpy as np\n@kernel\ndef shifted():\n"
        "    items = np.arange(4)\n    copy_items(items, 0, items, 1, 3)\n    return items.sum()\n"
    )
    script = "import mine, numba; f = lambda: 0; print(mine.shifted(), numba.njit(f) is f)"
    assert run(script, tmp_path, NUMBA_DISABLE_JIT="1") == b"9 True\n"
