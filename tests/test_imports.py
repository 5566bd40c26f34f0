"""Imports point inward, and heavy libraries load only where they are needed."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FILE_FORMAT_LIBRARIES = {"Bio", "pysam", "yaml", "xopen", "typer", "rich", "jinja2", "matplotlib"}


def imported_by(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.split(".")[0]


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        (
            "tree_sim",
            {"evolstm_plugin", "evolstm_adapters", "adapters", "keras", *FILE_FORMAT_LIBRARIES},
        ),
        ("evolstm_plugin", {"evolstm_adapters", "adapters", *FILE_FORMAT_LIBRARIES}),
        ("adapters", {"evolstm_adapters", "adapters", "keras", "tensorflow"}),
    ],
)
def test_imports_point_inward(folder, forbidden):
    imported = set(imported_by(folder))
    assert "numpy" in imported
    assert not imported & forbidden


@pytest.mark.parametrize("folder", ["evolstm_plugin", "adapters", "tree_sim/models"])
def test_the_engine_is_private(folder):
    sources = {path.name: path.read_text() for path in (ROOT / folder).rglob("*.py")}
    assert len(sources) > 3
    assert [name for name, text in sources.items() if re.search(r"\.engine\b", text)] == []


@pytest.mark.parametrize(
    ("code", "forbidden"),
    [
        ("import evolstm_adapters.cli.main", {"numpy", "numba"}),
        (
            "import evolstm_adapters as e\nfor m in 'evolstm', 'evolstm-paper':\n"
            "    e.simulate(tree='(a:1,b:1);', length=500, model=m, raw_lengths=True)",
            {"keras", "tensorflow", "matplotlib", "scipy.linalg"},
        ),
    ],
)
def test_heavy_libraries_stay_unloaded(code, forbidden):
    script = f"{code}\nimport sys\nprint(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert not set(loaded.stdout.split()) & forbidden
