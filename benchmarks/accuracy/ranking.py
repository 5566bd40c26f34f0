"""Whether `evaluate` ranks first the model that made the data."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import evolstm_adapters as evolstm
from tree_sim.roots import Contig

BASES = {0.002: 1_000_000, 0.02: 200_000, 0.1: 200_000}


def rankings(roots: list[Contig], names: list[str]) -> None:
    letters = np.concatenate([contig.letters[:] for contig in roots])
    print("The model that came nearest, and how many thousandths of a nat a site it was behind.\n")
    print(f"| made by | {' | '.join(map(str, BASES))} |\n|{'---|' * (1 + len(BASES))}")
    for name in names:
        cells = []
        for length, bases in BASES.items():
            with TemporaryDirectory() as folder:
                root, out = Path(folder, "root.fa"), Path(folder, "out")
                root.write_bytes(b">c\n" + np.resize(letters, bases).tobytes())
                settings = {"root": root, "model": name, "ancestors": True, "format": "maf"}
                evolstm.simulate_to_folder(tree=f"(d:{length})a;", out=out, seed=1, **settings)
                scores = evolstm.evaluate(evolstm.Source([out / "true.maf"], "a", "d"), names)
            own = scores.pop(name)["cross_entropy"]
            loss, rival = min((score["cross_entropy"], rival) for rival, score in scores.items())
            cells.append(f"{rival}, {1000 * (loss - own):.3f}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
