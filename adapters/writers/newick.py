"""Newick text that reads back as the same tree."""

import re
from collections.abc import Sequence

from tree_sim.tree import Tree

_PLAIN_NAME = re.compile(r"[\w.-]+")


def newick_text(tree: Tree, labels: Sequence[str] = ()) -> str:
    """`labels`, which need not differ, replace the names."""
    names, parents, parts = labels or tree.names, tree.parents, []
    if not (all(names) and _PLAIN_NAME.fullmatch("".join(names))):
        names = [name if _PLAIN_NAME.fullmatch(name) else _quoted(name) for name in names]
    texts = [f"{name}:{length!r}" for name, length in zip(names, tree.lengths, strict=True)]
    texts[0] = names[0]
    for node, next_parent in enumerate((*parents[1:], -1)):
        if next_parent == node:
            parts.append("(")
            continue
        parts.append(texts[node])
        while (node := parents[node]) != next_parent:
            parts += ")", texts[node]
        parts.append(",")
    return "".join(parts[:-1]) + ";"


def _quoted(name: str) -> str:
    return "'" + name.replace("'", "''") + "'"
