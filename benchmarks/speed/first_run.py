"""Time the demo with an empty cache of kernels, in turn with other installations' commands."""

import sys

from compare import EVOLSTM, HERE
from timing import median_costs

DEMO = str(HERE.parents[1] / "examples/demo.yaml")

if __name__ == "__main__":
    cold = ["env", "NUMBA_CACHE_DIR=cache"]  # in each run's own new folder
    commands = {
        program: [*cold, program, "simulate", DEMO, "--out=out"]
        for program in (EVOLSTM, *sys.argv[1:])
    }
    commands["on one thread"] = [*commands[EVOLSTM], "--threads=1"]
    for name, cost in median_costs(commands, runs=3, limit=600).items():
        print(f"{name}: {cost.wall:.1f} s" if cost else f"{name}: over 600 s")
