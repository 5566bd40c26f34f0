import os
import subprocess
import sys

HEAD = "from tree_sim.accelerate import kernel\n"


def test_a_cached_kernel_notices_a_change_in_what_it_calls(tmp_path):
    package = tmp_path / "package"
    package.mkdir()
    (package / "__init__.py").touch()
    caller = "from .inner import inner\n@kernel\ndef outer():\n    return inner()\n"
    (package / "outer.py").write_text(HEAD + caller)
    script = "from package.outer import outer; print(outer(), len(outer.stats.cache_hits))"
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}
    printed = []
    for value in (1, 1, 2):
        (package / "inner.py").write_text(f"{HEAD}@kernel\ndef inner():\n    return {value}\n")
        printed.append(subprocess.check_output([sys.executable, "-c", script], env=environment))
    assert printed == [b"1 0\n", b"1 1\n", b"2 0\n"]
