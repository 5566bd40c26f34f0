"""The README's and the manual's quick examples of scoring run as printed."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from small_runs import tool

PROJECT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def beside_the_examples(tmp_path, monkeypatch):
    tool("mafft", "--version")
    (tmp_path / "examples").symlink_to(PROJECT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


def run_first_examples(page):
    """Returns the names that the Python snippet defines."""
    text = (PROJECT / page).read_text()
    commands, snippet = (
        re.search(f"```{kind}\n(.*?)```", text, re.S)[1] for kind in ("sh", "python")
    )
    assert "precision" in subprocess.check_output(["sh", "-ec", commands], text=True)
    names = {}
    exec(snippet, names)
    return names


def test_the_readme():
    assert len(run_first_examples("README.md")["result"].names) == 4


def test_the_manual():
    names = run_first_examples("docs/benchmarking-aligners.md")
    assert 0.8 < names["result"].f1 < 1
    assert [run.status for run in names["runs"]] == ["ok"] * 5


def test_the_manuals_alignment_to_the_reference():
    tool("minimap2", "--version")
    text = (PROJECT / "docs/benchmarking-aligners.md").read_text().partition("### Names")[2]
    commands = re.search("```sh\n(.*?)```", text, re.S)[1]
    assert "human, great-apes" in subprocess.check_output(["sh", "-ec", commands], text=True)
