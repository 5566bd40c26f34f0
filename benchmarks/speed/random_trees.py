"""Seeded trees for the benchmarks, as Newick text."""

import random
from collections.abc import Callable


def joined_at_random(tips: int, length: Callable[[], float], rng: random.Random) -> str:
    clades = [f"t{tip}" for tip in range(tips)]
    while len(clades) > 1:
        first, second = (clades.pop(rng.randrange(len(clades))) for _ in range(2))
        clades.append(f"({first}:{length():.6f},{second}:{length():.6f})")
    return f"{clades[0]};\n"


def random_trees(count: int, tips: int, mean: float, seed: int = 1) -> str:
    """Their branches are exponential, with this mean."""
    rng = random.Random(seed)
    return "".join(
        joined_at_random(tips, lambda: rng.expovariate(1 / mean), rng) for _ in range(count)
    )


def ladder(tips: int, length: float) -> str:
    rungs = "".join(f":{length},t{tip}:{length})" for tip in range(1, tips))
    return f"{'(' * (tips - 1)}t0{rungs};\n"
