"""Each tree's alignment, as text in memory: in_python.py HOW TREES LENGTH [MODEL THREADS].

HOW is `many` or `loop`, for EvoLSTM's two calls, or `msasim`.
"""

import sys
from pathlib import Path

from peer import JC69_OPTIONS, msasim_simulators

if __name__ == "__main__":
    how, tree_file, length, *ours = sys.argv[1:]
    trees = Path(tree_file).read_text().split()
    if how == "msasim":
        for simulator in msasim_simulators(trees, int(length)):
            (alignment,) = simulator.simulate()
            rows = [alignment.get_msa_row(row) for row in range(alignment.get_num_sequences())]
        sys.exit()
    import evolstm_adapters as evolstm

    job = {"length": length, "model": ours[0], "threads": ours[1]}
    job |= {"model_options": JC69_OPTIONS} if ours[0] == "jc69" else {}
    results = (
        evolstm.simulate_many(tree=trees, seed=1, **job)
        if how == "many"
        else (evolstm.simulate(tree=tree, seed=seed, **job) for seed, tree in enumerate(trees))
    )
    for result in results:
        result.alignment()
