"""From MAF files to a store of ancestor-descendant pairs."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from evolstm_plugin.data.ancestors import AncestorModel
from evolstm_plugin.data.pairs import MISSING, Pair
from evolstm_plugin.data.store import SPLITS, PairStore, Split
from tree_sim.arrays import Bytes
from tree_sim.errors import InputError
from tree_sim.streams import new_stream
from tree_sim.tree import Tree

from ..readers.gff import gff_suffix
from ..readers.trees import read_trees
from ..writers.newick import newick_text
from .blocks import REGION, Block, Reading, read_blocks, region_size, split_chunks
from .regions import Regions

LONGEST_DEFAULT_BRANCH = 0.1
_FITTED_CELLS = 2**24
_FEATURE_TYPES = ("CDS",)

Item = TypeVar("Item")
Chunks = Iterator[tuple[Split, Bytes]]


@dataclass(frozen=True)
class Source:
    """Alignments, and which of their branches and regions to use. See `evolstm train --help`."""

    alignments: Sequence[Path | str]
    ancestor: str | None = None
    descendant: str | None = None
    tree: Path | str | None = None
    branches: Sequence[str] = ()
    reference: str | None = None
    include: Path | str | None = None
    exclude: Path | str | None = None
    feature_types: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in ("alignments", "branches", "feature_types"):
            if isinstance(one := getattr(self, name), str | Path):
                object.__setattr__(self, name, [one])
        if not self.alignments:
            raise InputError("no alignment was given")
        named = (self.ancestor is not None, self.descendant is not None)
        if named != (self.tree is None,) * 2 or (self.branches and self.tree is None):
            raise InputError(
                "give either --ancestor and --descendant, or --tree (with any --branch)"
            )
        if self.ancestor is not None and self.ancestor == self.descendant:
            raise InputError("the ancestor and the descendant must differ")
        regions = [Path(path) for path in (self.include, self.exclude) if path]
        if self.feature_types and not any(map(gff_suffix, regions)):
            raise InputError("--feature-type needs a GFF file in --include or --exclude")

    @property
    def inputs(self) -> list[Path | str | None]:
        return [*self.alignments, self.tree, self.include, self.exclude]


class Prepared(NamedTuple):
    store: PairStore
    facts: dict[str, Any]  # for a model's card
    columns: Counter[str]  # how many were read, and how many dropped for each reason

    def usage(self) -> str:
        """How much of the data is used, and why the rest is not."""
        lines = [f"Read {self.columns['read']:,} alignment columns."]
        dropped = {reason: count for reason, count in self.columns.items() if reason != "read"}
        lines += [f"  Dropped {count:,} {reason}." for reason, count in dropped.items() if count]
        for branch in self.store.branches():
            counts = self.store.tally(*SPLITS, branch=branch)
            length = self.store.branch_length(*SPLITS, branch=branch)
            lines.append(
                f"Branch to {branch}: {counts['sites']:,} usable sites, length {length:.4f}."
            )
        lines.append(
            "  Other sites are within 15 bases of a block's end, an N, a missing outgroup or an "
            "indel of over 100 bases."
        )
        for split in SPLITS:
            counts = self.store.tally(split)
            kinds = ("sites", "substitutions", "insertions", "deletions")
            lines.append(f"{split.capitalize()}: {', '.join(f'{counts[k]:,} {k}' for k in kinds)}.")
        return "\n".join(lines)


def prepare(source: Source, folder: Path) -> Prepared:
    paths = [Path(path) for path in source.alignments]
    tree = _only_tree(source.tree) if source.tree else None
    genomes = (
        [tree.names[tip] for tip in tree.tips]
        if tree
        else [str(source.ancestor), str(source.descendant)]
    )
    reading = Reading(source.reference)
    blocks = _in_regions(read_blocks(paths, genomes, reading), source, reading.columns)
    first, blocks = _look_ahead(blocks, lambda block: block.reference.size, 20 * REGION)
    region = region_size(sum(block.reference.size for block in first))
    del first
    chunks = split_chunks(blocks, region)
    store = PairStore(folder)
    if tree:
        _add_inferred(store, chunks, tree, source.branches)
    else:
        for split, cells in chunks:
            store.add(split, {genomes[1]: Pair.from_rows(*cells)})
    facts = {
        "files": [
            {"name": path.name, "sha256": _checksum(path), "rows_sha256": rows}
            for path, rows in zip(paths, reading.checksums, strict=True)
        ],
        "ancestors": f"inferred on {newick_text(tree)}"
        if tree
        else f"the rows of {source.ancestor}",
        "split": f"by (start // {region}) % 10 in the reference: 0 test, 1 validation, else train",
        "reference": reading.reference,
        "region_size": region,
        "regions": {
            option: Path(path).name
            for option, path in (("include", source.include), ("exclude", source.exclude))
            if path
        },
    }
    return Prepared(store, facts, reading.columns)


def _checksum(path: Path) -> str | None:
    if not path.is_file():  # a pipe cannot be read again
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _only_tree(source: Path | str) -> Tree:
    trees = read_trees(source, require_lengths=False)
    if len(trees) > 1:
        raise InputError(f"{source}: holds {len(trees)} trees, but ancestors are inferred on one")
    if len(trees[0].tips) < 3:
        raise InputError(f"{source}: inferring an ancestor takes three tips: two, and an outgroup")
    return trees[0]


def _look_ahead(
    items: Iterator[Item], size: Callable[[Item], int], wanted: int
) -> tuple[list[Item], Iterator[Item]]:
    """The first items, up to a total size, and then all the items again."""
    first = []
    for item in items:
        first.append(item)
        wanted -= size(item)
        if wanted <= 0:
            break
    return first, chain(first, items)


def _in_regions(blocks: Iterator[Block], source: Source, columns: Counter[str]) -> Iterator[Block]:
    filters = [
        (Regions(Path(path), source.feature_types or _FEATURE_TYPES), drop_inside, reason)
        for path, drop_inside, reason in (
            (source.include, False, "outside the included regions"),
            (source.exclude, True, "in excluded regions"),
        )
        if path
    ]
    for block in blocks:
        for regions, drop_inside, reason in filters:
            dropped = (regions.cover(block) == drop_inside) & (block.cells != MISSING).any(axis=0)
            block.cells[:, dropped] = MISSING
            columns[reason] += int(dropped.sum())
        yield block
    for regions, _, _ in filters:
        regions.check_matched()


def _add_inferred(store: PairStore, chunks: Chunks, tree: Tree, names: Sequence[str]) -> None:
    with_outgroup = _tips_with_outgroup(tree)
    if unusable := [name for name in names if name not in with_outgroup]:
        raise InputError(
            f"cannot train on a branch to {unusable[0]!r}: the tips that have a sister and an "
            f"outgroup are {', '.join(with_outgroup)}"
        )
    first, chunks = _look_ahead(
        chunks, lambda chunk: chunk[1].shape[1] * (chunk[0] == "train"), _FITTED_CELLS // len(tree)
    )
    if not first:
        return
    stream = new_stream("ancestors")
    sample = [cells for split, cells in first if split == "train"] or [first[0][1]]
    model = AncestorModel(tree, np.hstack(sample), stream)
    del first, sample
    short = [
        name for name, tip in with_outgroup.items() if model.lengths[tip] <= LONGEST_DEFAULT_BRANCH
    ]
    chosen = {name: with_outgroup[name] for name in names or short}
    if not chosen:
        raise InputError(
            f"every tip's branch is longer than {LONGEST_DEFAULT_BRANCH}, where repeat hits hide "
            "the context; to use one all the same, name it with --branch"
        )
    for split, cells in chunks:
        parents = model.parents_of(list(chosen.values()), cells, stream)
        pairs = {
            name: Pair.from_rows(parent, cells[tree.tips.index(tip)])
            for (name, tip), parent in zip(chosen.items(), parents, strict=True)
        }
        store.add(split, pairs)


def _tips_with_outgroup(tree: Tree) -> dict[str, int]:
    tips = {}
    for tip in tree.tips:
        parent = tree.parents[tip]
        has_outside = any(
            other not in tree.clade(parent) for other in (tree.tips[0], tree.tips[-1])
        )
        if len(tree.children[parent]) + has_outside >= 3:
            tips[tree.names[tip]] = tip
    return tips
