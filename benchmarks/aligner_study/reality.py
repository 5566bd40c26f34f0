"""Which simulation best predicts what aligners do on real pairs of genomes?

    reality.py FOLDER FIRST.fa,SECOND.fa [FIRST.fa,SECOND.fa ...]

Under each model, two tips evolve from the first genome until minimap2 sees the real pair's share
of mismatches. Every aligner then aligns each pair. The figures are added to FOLDER/reality.json.
"""

import json
import math
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import evolstm_adapters as evolstm
from evolstm_adapters.benchmarking.aligners import Aligner
from evolstm_adapters.benchmarking.config import read_benchmark
from evolstm_adapters.scoring.positions.diagonals import Diagonals, compare
from evolstm_adapters.scoring.prediction import Prediction
from evolstm_adapters.scoring.projections import Projections
from evolstm_adapters.scoring.truth import read_truth
from tree_sim.intervals import members, union

sys.path.insert(0, str(Path(__file__).parents[1] / "accuracy"))
from real_pairs import capitals, species_figures

ALIGNERS = read_benchmark(Path(__file__).with_name("study.yaml"), {"out": "unused"}).aligners
WRAPPED = "\\1\n"
ARMS = {
    "structure": {"model": "evolstm", "structure": "primate"},
    "evolstm": {"model": "evolstm"},
    "gtr": {"model": "gtr"},
    "jc69": {"model": "jc69"},
}


def distance(pair: list[Path]) -> float:
    """Jukes and Cantor's."""
    return -0.75 * math.log(1 - species_figures(*pair)["mismatches per aligned base"] / 0.75)


def simulated(root: Path, wanted: float, arm: dict[str, str], out: Path) -> list[Path]:
    def at(length: float) -> list[Path]:
        job = {"tree": f"(a:{length / 2},b:{length / 2});", "root": root, "format": "genomes"}
        evolstm.simulate_to_folder(**job, **arm, seed=1, out=out, overwrite=True)
        return [out / "genomes/a.fa", out / "genomes/b.fa"]

    return at(wanted * wanted / distance(at(wanted)))


def aligned(aligner: Aligner, folder: Path) -> Path:
    (own := folder / aligner.name).mkdir()
    paths = {"target": "../a.fa", "query": "../b.fa", "output": "alignment"}
    commands, result = aligner.filled(paths, ["../a.fa", "../b.fa"])
    for command in commands:
        with (own / "stdout").open("wb") as out:
            subprocess.run(command, cwd=own, stdout=out, stderr=subprocess.DEVNULL, check=True)
    return own / (result or "stdout")


def figures(pair: list[Path]) -> dict[str, dict[str, float]]:
    """The share of the second genome that each aligner covers, and the F1 between each two."""
    with TemporaryDirectory() as name:
        folder, rows = Path(name), []
        for genome, path in zip("ab", pair, strict=True):
            contigs = {f"{genome}.{n}": x.tobytes().decode() for n, x in capitals(path).items()}
            # progressiveMauve can lose a letter of a very long line.
            texts = (f">{n}\n{re.sub('(.{80})(?=.)', WRAPPED, x)}\n" for n, x in contigs.items())
            (folder / f"{genome}.fa").write_text("".join(texts))
            rows += [f"a\ns {n} 0 {len(x)} + {len(x)} {x}\n" for n, x in contigs.items()]
        (folder / "apart.maf").write_text("##maf\n" + "".join(rows))
        apart, lines = read_truth(folder / "apart.maf"), dict[str, Diagonals]()
        for aligner in ALIGNERS:
            runs = Prediction([aligned(aligner, folder)], apart).runs
            lines[aligner.name] = next(
                Projections(replace(apart, runs=runs), runs, {(0, 1)}).batches()
            )[0]
    known = sum(len(x) - x.count("N") for x in contigs.values())
    coverage, agreement = {}, {}
    for name, own in lines.items():
        letters = apart.sequences.codes_at(members(union(own.second_spans))[1])
        coverage[name] = np.count_nonzero(letters < 5) / known
    for one, other in combinations(lines, 2):
        first, second, both = (int(x.lengths.sum()) for x in compare(lines[one], lines[other]))
        agreement[f"{one} {other}"] = 2 * both / max(first + second, 1)
    return {"coverage": coverage, "agreement": agreement}


def main(folder: Path, pairs: list[list[Path]]) -> None:
    saved = folder / "reality.json"
    found = json.loads(saved.read_text()) if saved.exists() else {}
    for pair in pairs:
        wanted = distance(pair)
        with TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
            made = {n: simulated(pair[0], wanted, arm, Path(scratch, n)) for n, arm in ARMS.items()}
            made = {"real": pair, **made}
            label = ", ".join(path.name.partition(".")[0] for path in pair)
            found[label] = dict(zip(made, pool.map(figures, made.values()), strict=True))
        folder.mkdir(exist_ok=True)
        saved.write_text(json.dumps(found, indent=1))


if __name__ == "__main__":
    main(Path(sys.argv[1]), [[*map(Path, pair.split(","))] for pair in sys.argv[2:]])
