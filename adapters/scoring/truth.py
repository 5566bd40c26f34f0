"""The true alignment: its sequences, their genomes, and which of those are ancestors."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from tree_sim.arrays import Flags, Ints
from tree_sim.errors import InputError, some
from tree_sim.tree import Tree

from ..readers.aligners.aligned_rows import GLOBAL_FORMATS
from ..readers.aligners.alignment_formats import EMPTY, alignment_format, read_blocks
from ..readers.aligners.rows import Row
from ..readers.files import numbered_lines
from ..readers.maf import split_source
from ..readers.trees import read_trees
from ..writers.names import safe_names
from .positions.collector import RunCollector
from .positions.runs import Runs
from .positions.sequences import Sequences

_ONE_OF_SEVERAL = re.compile(r"true\.(.+)\.(fa|phy)(\.\w+)?")
_INNER_LABEL = re.compile(rb"\)([^\s:,();\"]+)")


@dataclass(frozen=True)
class Truth:
    """`runs` hold the bases of `genomes` alone.

    layout: where the columns of `runs`, as positions, lie in the file.
    ancestors: the inner nodes, with rows or without, that are not scored as tips are.
    reference: the genome that the run wrote to reference.fa, if it did.
    """

    path: Path
    sequences: Sequences
    runs: Runs
    layout: Runs
    genomes: list[str]
    genome_of_sequence: Ints  # -1 for one that is left out
    ancestors: frozenset[str]
    reference: str | None = None

    @property
    def tips(self) -> list[str]:
        return [genome for genome in self.genomes if genome not in self.ancestors]

    @cached_property
    def contigs_by_genome(self) -> dict[str, list[tuple[str, int]]]:
        """The names and sizes, in the order of the run's genomes/ if it has one."""
        found: dict[str, list[tuple[str, int]]] = {genome: [] for genome in self.genomes}
        for name, size, genome in zip(
            self.sequences.names, self.sequences.sizes, self.genome_of_sequence, strict=True
        ):
            found[self.genomes[genome]].append((name, size))
        for genome, stem in zip(
            self.genomes, safe_names(self.genomes, for_paths=True), strict=True
        ):
            if len(found[genome]) > 1 and (path := self.beside(f"genomes/{stem}.fa")):
                heads = (
                    line[1:].strip().decode()
                    for _, line in numbered_lines(path)
                    if line[:1] == b">"
                )
                order = {name: number for number, name in enumerate(heads)}
                found[genome].sort(key=lambda contig: order.get(contig[0], 0))
        return found

    def beside(self, name: str) -> Path | None:
        """A file of the run that wrote the truth, compressed or not."""
        paths = (self._run_folder / f"{name}{suffix}" for suffix in ("", ".gz"))
        return next(filter(Path.is_file, paths), None)

    @cached_property
    def _run_folder(self) -> Path:
        """In Evolver's layout, a MAF lies in a node's folder."""
        above = self.path.absolute().parent.parent
        is_node = (above / "simulationInfo.xml").is_file() and not self.path.with_name(
            "run.yaml"
        ).exists()
        return above if is_node else self.path.parent

    def genomes_at(self, positions: Ints) -> Ints:
        return self.genome_of_sequence[self.sequences.at(positions)]

    def genome_named(self, name: str) -> str:
        """The genome that an option names, as written or as the user's tree had it."""
        for spelling in (name, *safe_names([name.strip()])):
            if spelling in self.genomes:
                return spelling
            if spelling in self.ancestors:
                raise InputError(self.lacks(spelling))
        listed = some(self.genomes, 20)
        raise InputError(f"{name!r} is not a genome of {self.path}; those are {listed}")

    def lacks(self, ancestor: str) -> str:
        return f"{self.path} has no row of the ancestor {ancestor!r}; simulate with --ancestors"

    def of_genomes(self, kept: Collection[str]) -> "Truth":
        genomes = [genome for genome in self.genomes if genome in kept]
        index = {genome: number for number, genome in enumerate(genomes)}
        owners = np.array([index.get(genome, -1) for genome in self.genomes])
        owners = owners[self.genome_of_sequence]
        runs = of_sequences(self.runs, self.sequences, owners >= 0)
        return replace(self, runs=runs, genomes=genomes, genome_of_sequence=owners)


def of_sequences(runs: Runs, sequences: Sequences, kept: Flags) -> Runs:
    return runs if kept.all() else runs[kept[sequences.at(runs.positions)]]


def contig_of_file(path: Path) -> str | None:
    """The CONTIG of a file that is named like one of a run's several true.CONTIG.fa."""
    match = _ONE_OF_SEVERAL.fullmatch(path.name)
    return match[1] if match else None


def add_row(collector: RunCollector, row: Row, position: int) -> None:
    if row.text:
        collector.add_row(row.text, position, row.place, aligned=row.stretches is None)
    if row.stretches is not None:
        offsets, columns, lengths = row.stretches
        collector.add_stretches(Runs(position + offsets, columns, lengths))


def read_truth(path: Path, tree: Path | str | None = None, check: bool = True) -> Truth:
    """Tips are told from ancestors by `tree`, a tree.nwk beside the file, or a MAF's own trees."""
    format_name = alignment_format(path)
    if format_name != "maf" and format_name not in GLOBAL_FORMATS:
        raise InputError(
            f"{path}: is {format_name if format_name == EMPTY else format_name.upper()}, which "
            "cannot be a truth; give the true alignment first, then the prediction"
        )
    sequences = Sequences()
    collector = RunCollector(sequences, learn=True, check=check)
    for block in read_blocks(path, format_name):
        _add_block(block, sequences, collector, names_repeat=format_name == "maf")
    if not sequences.names:
        raise InputError(f"{path}: the truth has no rows")
    named = _genomes_by_tree(path, tree, sequences.names)
    if named is not None:
        owners, inner = named
    elif format_name == "maf":
        owners = [name.partition(".")[0] for name in sequences.names]
        inner = {label.partition(".")[0] for label in _inner_labels(path)}
    else:
        owners, inner = sequences.names, set()
    index = {genome: number for number, genome in enumerate(dict.fromkeys(owners))}
    genome_of_sequence = np.array([index[owner] for owner in owners], np.int64)
    runs, layout = collector.finish(), collector.layout
    return Truth(path, sequences, runs, layout, list(index), genome_of_sequence, frozenset(inner))


def _add_block(
    block: Iterable[Row], sequences: Sequences, collector: RunCollector, names_repeat: bool
) -> None:
    for row in block:
        assert row.size is not None
        try:
            if row.name not in sequences.index:
                sequences.add(row.name, row.size)
            elif not names_repeat:
                raise ValueError(f"a second row is named {row.name!r}")
            sequence = sequences.index[row.name]
            sequences.check_size(sequence, row.size)
        except ValueError as error:
            raise InputError(f"{row.place}: {error}") from None
        add_row(collector, row, sequences.position(sequence, row.start, row.strand))
    collector.end_block()


def tree_beside(path: Path) -> Tree | None:
    beside = path.with_name("tree.nwk")
    return read_trees(beside, require_lengths=False)[0] if beside.is_file() else None


def _genomes_by_tree(
    path: Path, given: Path | str | None, names: Collection[str]
) -> tuple[list[str], set[str]] | None:
    """Each name's genome, and the inner nodes. A tree that merely lies nearby must fit."""
    tree = read_trees(given, require_lengths=False)[0] if given else tree_beside(path)
    if tree is None:
        return None
    spellings = (safe_names(tree.names), tree.names)
    nodes = {name: node for each in spellings for node, name in enumerate(each)}
    owners = []
    for name in names:
        if split := split_source(name, nodes):
            owners.append(split[0])
        elif given is None:
            return None
        else:
            raise InputError(f"{path}: row {name!r} is no node of the given tree")
    return owners, {name for name, node in nodes.items() if tree.children[node]}


def _inner_labels(path: Path) -> set[str]:
    return {
        label.decode(errors="replace")
        for _, line in numbered_lines(path)
        if line.lstrip().startswith(b"a")
        for label in _INNER_LABEL.findall(line.partition(b"tree=")[2])
    }
