"""The manual's examples of simulating run as printed."""

import re
import shlex
from pathlib import Path

import pytest
from small_runs import tool

from evolstm_adapters import simulate_to_folder
from evolstm_adapters.cli.main import app

PROJECT = Path(__file__).parents[2]
PAGES = "".join(
    (PROJECT / "docs" / name).read_text()
    for name in ("simulating.md", "writing-a-model.md", "structure.md", "many-trees.md")
)


def blocks(language):
    found = re.findall(rf"```{language}\n(.*?)```", PAGES, re.S)
    return [block for block in found if "SLURM" not in block]


@pytest.fixture(autouse=True)
def beside_the_examples(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(PROJECT / "examples")
    monkeypatch.chdir(tmp_path)


def test_commands():
    block, _ = blocks("sh")
    for line in block.splitlines():
        app(shlex.split(line)[1:], standalone_mode=False)
        assert Path(line.split()[-1], "run.yaml").is_file()


@pytest.mark.parametrize("config", blocks("yaml"), ids=lambda _: "")
def test_configs(config):
    Path("config.yaml").write_text(config)
    assert simulate_to_folder("config.yaml", out="out", seed=1).substitutions > 100


@pytest.mark.parametrize("code", blocks("python"), ids=lambda _: "")
def test_python(code, capsys):
    exec(code, {})
    assert re.search("[ACGT-]{40}", capsys.readouterr().out)


@pytest.mark.parametrize(
    "page", ["formats.md", "constraints.md", "genes.md", "evolver.md", "structure.md"]
)
def test_commands_of_the_other_pages(page):
    script = "".join(re.findall(r"```sh\n(.*?)```", (PROJECT / "docs" / page).read_text(), re.S))
    for line in script.replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line)
        if program == "evolstm":
            app(arguments, standalone_mode=False)
        elif ">" in arguments:
            tool("sh", "-c", line)
        else:
            tool(program, *arguments)
    assert list(Path().glob("*/run.yaml"))
