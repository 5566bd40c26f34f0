"""The true alignment: its sequences, their genomes, and which of those are ancestors."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from tree_sim.arrays import Flags, Ints
from tree_sim.errors import InputError

from ..names import safe_names
from ..readers.aligners.aligned_rows import GLOBAL_FORMATS, read_aligned_rows
from ..readers.aligners.alignment_formats import alignment_format
from ..readers.files import numbered_lines
from ..readers.maf import read_maf, split_source
from ..readers.trees import read_trees
from .positions.runs import RunCollector, Runs
from .positions.sequences import Sequences

_ONE_OF_SEVERAL = re.compile(r"true\.(.+)\.(fa|phy)(\.gz)?")
_INNER_LABEL = re.compile(rb"\)([^\s:,();\"]+)")


@dataclass(frozen=True)
class Truth:
    """`genomes` are those to score, and `runs` hold only theirs. `left_out` names the others."""

    sequences: Sequences
    runs: Runs
    genomes: list[str]
    genome_of_sequence: Ints  # -1 for one that is left out
    left_out: frozenset[str]
    only_contig: str | None  # where the file is one of a run's several true.CONTIG.fa

    def genomes_at(self, positions: Ints) -> Ints:
        return self.genome_of_sequence[self.sequences.at(positions)]

    def restricted(self, sequences: Flags) -> "Truth":
        """With the runs of the flagged sequences alone."""
        runs = self.runs
        if not sequences.all():
            runs = runs[sequences[self.sequences.at(runs.positions)]]
        return replace(self, runs=runs.compacted())

    @cached_property
    def sequences_of_genome(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {genome: [] for genome in self.genomes}
        for sequence, genome in enumerate(self.genome_of_sequence.tolist()):
            if genome >= 0:
                found[self.genomes[genome]].append(sequence)
        return found


def read_truth(path: Path, tree: Path | str | None, ancestors: bool, check: bool = True) -> Truth:
    """Tips are told from ancestors by `tree`, a tree.nwk beside the file, or a MAF's own trees."""
    format_name = alignment_format(path)
    sequences = Sequences()
    collector = RunCollector(sequences, learn=True, check=check)
    if format_name == "maf":
        _collect_maf(path, sequences, collector)
    elif format_name in GLOBAL_FORMATS:
        for name, text, line in read_aligned_rows(path, format_name):
            sequence = sequences.add(name, len(text) - text.count(b"-"))
            collector.add_row(text, sequences.position(sequence), f"{path}, line {line}")
    else:
        raise InputError(
            f"{path}: is {format_name.upper()}, which cannot be a truth; "
            "give the true alignment first, then the prediction"
        )
    runs = collector.finish()
    named = _genomes_by_tree(path, tree, sequences.names)
    if named is not None:
        owners, inner = named
    elif format_name == "maf":
        owners = [name.partition(".")[0] for name in sequences.names]
        inner = {label.partition(".")[0] for label in _inner_labels(path)}
    else:
        owners, inner = sequences.names, set()
    left_out = frozenset(inner - set(owners) if ancestors else inner)
    genomes = [genome for genome in dict.fromkeys(owners) if genome not in left_out]
    if len(genomes) < 2 and check:
        hint = "; --ancestors scores those too" if left_out & set(owners) else ""
        raise InputError(f"{path}: the truth has fewer than two genomes to score{hint}")
    index = {genome: number for number, genome in enumerate(genomes)}
    genome_of_sequence = np.array([index.get(owner, -1) for owner in owners], np.int64)
    part = _ONE_OF_SEVERAL.fullmatch(path.name)
    truth = Truth(sequences, runs, genomes, genome_of_sequence, left_out, part[1] if part else None)
    return truth.restricted(genome_of_sequence >= 0)


def _collect_maf(path: Path, sequences: Sequences, collector: RunCollector) -> None:
    for block in read_maf(path):
        for row in block:
            place = f"{path}, line {row.line}"
            try:
                if row.source not in sequences.index:
                    sequences.add(row.source, row.source_size)
                sequence = sequences.index[row.source]
                sequences.check_size(sequence, row.source_size)
            except ValueError as error:
                raise InputError(f"{place}: {error}") from None
            collector.add_row(row.text, sequences.position(sequence, row.start, row.strand), place)
        collector.end_block(len(block[0].text))


def _genomes_by_tree(
    path: Path, given: Path | str | None, names: Collection[str]
) -> tuple[list[str], set[str]] | None:
    """Each name's genome, and the inner nodes. A tree that merely lies nearby must fit."""
    beside = path.with_name("tree.nwk")
    if given is None and not beside.is_file():
        return None
    tree = read_trees(given or beside, require_lengths=False)[0]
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
