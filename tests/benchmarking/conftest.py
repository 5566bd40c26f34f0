import csv
import random
import sys

import pytest
import yaml

TREE = "((a:0.03,b:0.03):0.01,c:0.04);"

# Aligns without inner gaps, and notes each call.
PAD = """
import sys
with open(sys.argv[2], "a") as log:
    log.write("called\\n")
rows = [text.split() for text in open(sys.argv[1]).read().split(">")[1:]]
for name, *lines in rows:
    print(">" + name, "".join(lines).ljust(2000, "-"), sep="\\n")
"""


class Workspace:
    def __init__(self, folder):
        self.folder, self.out = folder, folder / "out"
        (folder / "pad.py").write_text(PAD)
        (folder / "calls").touch()
        rng = random.Random(1)
        letters = ["".join(rng.choices("ACGT", k=600)) for _ in range(2)]
        (folder / "root.fa").write_text(">../x\n{}\n>$(y)\n{}\n".format(*letters))
        command = [sys.executable, "-S", "./pad.py", "{input}", "./calls"]
        self.pad = {"name": "pad", "command": command}

    def config(self, **settings):
        defaults = {"tree": TREE, "length": 500, "models": ["jc69"], "replicates": 2}
        path = self.folder / "benchmark.yaml"
        path.write_text(
            yaml.safe_dump(defaults | {"aligners": [self.pad], "out": "out"} | settings)
        )
        return path

    def script(self, name, code):
        return {"name": name, "command": [sys.executable, "-S", "-c", code, "{input}"]}

    @property
    def calls(self):
        return (self.folder / "calls").read_text().count("\n")

    @property
    def table(self):
        with (self.out / "results.tsv").open() as file:
            return list(csv.DictReader(file, delimiter="\t"))


@pytest.fixture
def space(tmp_path):
    return Workspace(tmp_path)


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes most of a small benchmark's time."""
    monkeypatch.setattr(
        "evolstm_adapters.benchmarking.api.write_report",
        lambda *given: (given[-1] / "report.html").touch(),
    )
