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


def test_only_what_python_calls_is_cached_and_it_says_once_that_it_compiles(tmp_path):
    (tmp_path / "mine.py").write_text(
        f"{HEAD}import numpy as np\n@kernel\ndef inner():\n    return np.ones(2)\n"
        "@kernel\ndef outer():\n    return inner()\n@kernel\ndef other():\n    return outer()[0]\n"
    )
    script = "import sys, mine; sys.stderr = sys.stdout; print(mine.outer(), mine.other())"
    first, second = (run(script, tmp_path).decode().splitlines() for _ in range(2))
    assert (len(first), first[0][:9], first[1:]) == (2, "Compiling", second)
    assert second == ["[1. 1.] 1.0"]
    assert {path.name.split("-")[0] for path in tmp_path.rglob("*.nbc")} == {
        "mine.outer",
        "mine.other",
    }


def test_a_plain_numba_function_can_call_a_kernel_and_be_called_by_one(tmp_path):
    (tmp_path / "mine.py").write_text(
        f"{HEAD}import numba\n@numba.njit\ndef plain(x):\n    print('in', x)\n    return x + 1\n"
        "import numpy as np\n@kernel\ndef ours(x):\n    return len(np.ones(2)) * plain(x)\n"
        "@numba.njit\ndef theirs(x):\n    return ours(x) + len(np.ones(1))\n"
    )
    found = run("import mine; print(mine.ours(1), mine.theirs(2), mine.plain(3))", tmp_path)
    assert found.splitlines() == [b"in 1", b"in 2", b"in 3", b"4 7 4"]


def test_a_cache_that_names_a_type_of_an_earlier_version_is_replaced(tmp_path):
    for name in ("Old", "New"):
        (tmp_path / "mine.py").write_text(
            f"{HEAD}from collections import namedtuple\n{name} = namedtuple('{name}', 'x')\n"
            "@kernel\ndef first(pair):\n    return pair.x\n"
        )
        assert run(f"import mine; print(mine.first(mine.{name}(3)))", tmp_path) == b"3\n"
