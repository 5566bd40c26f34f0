"""An aligner's output, checked against the true sequences and brought into their positions."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

import numpy as np

from tree_sim.arrays import Flags
from tree_sim.errors import InputError

from ..readers.aligners.aligned_rows import GLOBAL_FORMATS
from ..readers.aligners.alignment_formats import EMPTY, alignment_format
from ..readers.aligners.rows import Row, Side
from ..readers.files import numbered_lines
from .names import NameMatcher
from .placing import Owners, Placed, Placer
from .positions.collector import RunCollector
from .truth import Truth, add_row

_PAIRWISE_HEADER = re.compile(rb"\s*#.*\b(b?lastz|last version|lastal)\b", re.IGNORECASE)


@dataclass
class Contents:
    """What one file shows of the genomes that its aligner was given.

    is_pairwise: it is a pairwise aligner's, by its format or header.
    joined: the genomes of each block of two scored rows, in order of name.
    sides, bare_sides: the genomes of the targets and of the queries, and which have bare names.
    """

    path: Path
    format_name: str
    is_pairwise: bool
    most_rows: int = 0
    named: set[str] = field(default_factory=set)
    joined: set[tuple[str, str]] = field(default_factory=set)
    sides: dict[Side | None, set[str]] = field(default_factory=dict)
    bare_sides: set[Side | None] = field(default_factory=set)
    passed_over: str | None = None

    @property
    def is_global(self) -> bool:
        return self.format_name in GLOBAL_FORMATS

    @property
    def is_empty(self) -> bool:
        return self.format_name == EMPTY


class Prediction:
    """The union of some files' pairs. `seen` flags the sequences that they name.

    compared: to read as mafComparator does, the sequences that may count. Their names must then
        be exact, letters go unchecked, and a block needs two such rows.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        truth: Truth,
        owners: Owners | None = None,
        compared: Flags | None = None,
    ) -> None:
        self._truth, self._owners, self._compared = truth, owners or {}, compared
        self._names = NameMatcher(truth, exact=compared is not None)
        self._collector = RunCollector(truth.sequences, learn=False, check=compared is None)
        self.seen = np.zeros(len(truth.sequences.names), np.bool_)
        self.files = [self._add_file(path) for path in paths]
        self.runs, self.layout = self._collector.finish(), self._collector.layout

    def _add_file(self, path: Path) -> Contents:
        format_name = alignment_format(path)
        is_pairwise = format_name not in GLOBAL_FORMATS
        if format_name == "maf":
            header = islice(numbered_lines(path), 5)
            is_pairwise = any(_PAIRWISE_HEADER.match(line[:200]) for _, line in header)
        contents = Contents(path, format_name, is_pairwise)
        placer = Placer(path, format_name, self._truth, self._names, self._owners)
        for block in placer.blocks():
            self._add_block(self._noted(block, placer, contents), contents)
        contents.passed_over = placer.passed_over
        return contents

    def _noted(self, block: Iterable[Row], placer: Placer, contents: Contents) -> Iterable[Placed]:
        """The rows that are scored."""
        whole: dict[int, str] = {}
        for placed in filter(None, map(placer.place, block)):
            row, sequence = placed.row, placed.sequence
            if self._compared is not None and not self._compared[sequence]:
                continue
            if contents.is_global and row.size is not None:
                if whole.get(sequence) == row.name:
                    raise InputError(f"{row.place}: a second row is named {row.name!r}")
                if sequence in whole:
                    first = whole[sequence]
                    raise InputError(f"{row.place}: {row.name!r} is {first!r} a second time")
                whole[sequence] = row.name
            genome = self._names.genome_of[sequence]
            self.seen[sequence] = True
            contents.named.add(genome)
            contents.sides.setdefault(row.side, set()).add(genome)
            if placed.bare:
                contents.bare_sides.add(row.side)
            yield placed

    def _add_block(self, rows: Iterable[Placed], contents: Contents) -> None:
        first = list(islice(rows := iter(rows), 2))
        if len(first) < 2 and self._compared is not None:
            return
        genomes = []
        for row, sequence, position, _ in chain(first, rows):
            add_row(self._collector, row, position)
            genomes.append(self._names.genome_of[sequence])
        self._collector.end_block()
        contents.most_rows = max(contents.most_rows, len(genomes))
        if len(genomes) == 2:
            contents.joined.add((min(genomes), max(genomes)))
