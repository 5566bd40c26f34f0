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
from evolstm_plugin.data.pairs import Pair
from evolstm_plugin.data.store import SPLITS, PairStore
from tree_sim.errors import InputError, some
from tree_sim.streams import new_stream
from tree_sim.tree import Tree

from ..readers.files import as_paths
from ..writers.newick import newick_text
from .blocks import Reading, read_blocks
from .clade import read_clade, relatives_of_tips
from .joins import Piece, joined, make_piece
from .lost_indels import LostIndels, Relatives
from .overlaps import Loci, without_overlaps
from .regions import RegionFilter
from .splits import REGION, Chunks, Splitter, region_size

LONGEST_DEFAULT_BRANCH = 0.1
_FITTED_CELLS = 2**24

Item = TypeVar("Item")
Files = Sequence[Path | str] | Path | str | None


@dataclass(frozen=True)
class Source:
    """Alignments, and which of their branches and regions to use. See `evolstm train --help`."""

    alignments: Sequence[Path | str]
    ancestor: str | None = None
    descendant: str | None = None
    tree: Path | str | None = None
    branches: Sequence[str] = ()
    reference: str | None = None
    include: Files = None
    exclude: Files = None
    feature_types: Sequence[str] = ()
    allow_lost_indels: bool = False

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

    @property
    def inputs(self) -> list[Path | str | None]:
        return [*self.alignments, self.tree, *as_paths(self.include), *as_paths(self.exclude)]


class Prepared(NamedTuple):
    store: PairStore
    facts: dict[str, Any]  # for a model's card
    columns: Counter[str]  # how many were read, and how many dropped for each reason
    notes: Sequence[str] = ()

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
            "  Other sites are within 15 bases of a break, an N, a missing outgroup or an "
            "indel of over 100 bases."
        )
        for split in SPLITS:
            counts = self.store.tally(split)
            kinds = ("sites", "substitutions", "insertions", "deletions")
            lines.append(f"{split.capitalize()}: {', '.join(f'{counts[k]:,} {k}' for k in kinds)}.")
        return "\n".join([*lines, *self.notes])


def prepare(source: Source, folder: Path) -> Prepared:
    paths, include, exclude = map(as_paths, (source.alignments, source.include, source.exclude))
    regions = RegionFilter(include, exclude, source.feature_types)
    tree, pruned = read_clade(source.tree, paths, source.branches) if source.tree else (None, [])
    genomes = tree.tip_names if tree else [str(source.ancestor), str(source.descendant)]
    relatives = _usable_branches(tree, source.branches) if tree else {genomes[1]: ([0], [0])}
    reading = Reading(genomes, source.reference, has_regions=bool(regions.files))
    lost = LostIndels(genomes, relatives)
    splitter, chunks = _read_chunks(paths, reading, regions, lost)
    store = PairStore(folder)
    if tree:
        _add_inferred(store, chunks, tree, list(relatives), is_asked=bool(source.branches))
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
        "split": str(splitter),
        "reference": reading.reference,
        "region_size": splitter.region,
        "regions": {
            option: ", ".join(path.name for path in files)
            for option, files in (("include", include), ("exclude", exclude))
            if files
        }
        | ({"genome": reading.region_genome} if regions.files else {}),
    }
    notes = list(_notes(pruned, reading, splitter))
    notes += lost.judge(store, allow_any=source.allow_lost_indels)
    return Prepared(store, facts, reading.columns, notes)


def _read_chunks(
    paths: Sequence[Path], reading: Reading, regions: RegionFilter, lost: LostIndels
) -> tuple[Splitter, Chunks]:
    loci = Loci()
    blocks = regions.apply(without_overlaps(read_blocks(paths, reading), reading, loci), reading)
    pieces: Iterator[Piece] = (make_piece(*block, reading) for block in blocks)
    first, pieces = _look_ahead(pieces, lambda piece: piece.reference_bases, 20 * REGION)
    splitter = Splitter(region_size(sum(piece.reference_bases for piece in first)), loci)
    return splitter, splitter.chunks(joined(pieces, reading, lost))


def _notes(pruned: Sequence[str], reading: Reading, splitter: Splitter) -> Iterator[str]:
    if pruned:
        listed = some(pruned, 20, " and {:,} more")
        yield f"Pruned from the tree, as no row belongs to them: {listed}."
    if reading.region_genome:
        yield f"Regions are read on {reading.region_genome}; --reference names another genome."
    if splitter.loci.share_names:
        yield "Different sequences bear one name, so each is taken as a locus, and split as one."


def _checksum(path: Path) -> str | None:
    if not path.is_file():  # a pipe cannot be read again
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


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


def _usable_branches(tree: Tree, asked: Sequence[str]) -> dict[str, Relatives]:
    relatives = relatives_of_tips(tree)
    if unusable := [name for name in asked if name not in relatives]:
        raise InputError(
            f"cannot train on a branch to {unusable[0]!r}: the tips that have a sister and an "
            f"outgroup are {', '.join(relatives)}"
        )
    return {name: relatives[name] for name in asked or relatives}


def _add_inferred(
    store: PairStore, chunks: Chunks, tree: Tree, names: Sequence[str], *, is_asked: bool
) -> None:
    first, chunks = _look_ahead(
        chunks, lambda chunk: chunk[1].shape[1] * (chunk[0] == "train"), _FITTED_CELLS // len(tree)
    )
    if not first:
        return
    stream = new_stream("ancestors")
    sample = [cells for split, cells in first if split == "train"] or [first[0][1]]
    model = AncestorModel(tree, np.hstack(sample), stream)
    del first, sample
    tips = {name: tree.names.index(name) for name in names}
    chosen = {
        name: tip
        for name, tip in tips.items()
        if is_asked or model.lengths[tip] <= LONGEST_DEFAULT_BRANCH
    }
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
