"""The manual's quick examples of scoring and benchmarking run as printed."""

import os
import re
import subprocess
import sys
from pathlib import Path

from small_runs import tool

PROJECT = Path(__file__).parents[2]
PAGE = (PROJECT / "docs/benchmarking-aligners.md").read_text()


def test_scoring_from_the_shell_and_then_from_python(tmp_path, monkeypatch):
    tool("mafft", "--version")
    (tmp_path / "examples").symlink_to(PROJECT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    commands, snippet = (
        re.search(f"```{kind}\n(.*?)```", PAGE, re.S)[1] for kind in ("sh", "python")
    )
    shown = subprocess.run(["sh", "-ec", commands], capture_output=True, text=True, check=True)
    assert "precision" in shown.stdout
    names = {}
    exec(snippet, names)
    assert 0.8 < names["result"].f1 < 1
    assert [run.status for run in names["runs"]] == ["ok"] * 5
