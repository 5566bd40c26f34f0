"""All that a compiled model may use of the engine. All but `origins` work in a kernel too.

A `Lineage` is opaque: read it with `current_bases`, draw from its `random_stream`, and change it
with `commit` or `commit_mutations`. See docs/writing-a-model.md.
"""

from .engine.commit import commit, commit_mutations
from .engine.descent import Edges, next_edge
from .engine.lineage import PADDING, Lineage, current_bases, random_stream, surroundings, thins
from .engine.origins import Origins, origins

__all__ = [
    "PADDING",
    "Edges",
    "Lineage",
    "Origins",
    "commit",
    "commit_mutations",
    "current_bases",
    "next_edge",
    "origins",
    "random_stream",
    "surroundings",
    "thins",
]
