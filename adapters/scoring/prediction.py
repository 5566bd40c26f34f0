"""An aligner's output, checked against the true sequences and brought into their positions."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from tree_sim.errors import InputError

from ..readers.aligners.aligned_rows import GLOBAL_FORMATS, read_aligned_rows
from ..readers.aligners.alignment_formats import alignment_format
from ..readers.aligners.mappings import Mapping, Unmapped, read_paf, read_sam
from ..readers.files import numbered_lines
from ..readers.maf import read_maf
from .names import NameMatcher
from .positions.runs import RunCollector
from .truth import Truth

_PAIRWISE_HEADER = re.compile(rb"\s*#.*\b(b?lastz|last version|lastal)\b", re.IGNORECASE)


class Prediction:
    """The union of some files' pairs.

    is_global: every file aligns whole sequences. is_pairwise: every file is a pairwise aligner's.
    seen: the sequences that are named. genome_pairs: those that a two-row alignment joins.
    """

    def __init__(self, paths: Sequence[Path], truth: Truth, comparator_rules: bool = False) -> None:
        self._sequences, self._genomes = truth.sequences, truth.genome_of_sequence.tolist()
        self._names = NameMatcher(truth, exact=comparator_rules)
        self._collector = RunCollector(truth.sequences, learn=False, check=not comparator_rules)
        self.is_global = self.is_pairwise = self.has_two_rows_at_most = True
        self.seen = np.zeros(len(self._genomes), np.bool_)
        self.genome_pairs: set[tuple[int, int]] = set()
        for path in paths:
            format_name = alignment_format(path)
            self.is_global &= format_name in GLOBAL_FORMATS
            if format_name in GLOBAL_FORMATS:
                self._add_global(path, format_name)
            elif format_name == "maf":
                self._add_maf(path)
            else:
                self._add_mappings(path, read_paf(path) if format_name == "paf" else read_sam(path))
        self.is_pairwise &= self.has_two_rows_at_most
        self.runs = self._collector.finish().compacted()

    def _find(self, name: str, size: int | None, place: str) -> int | None:
        try:
            sequence = self._names.find(name)
            if sequence is not None:
                self.seen[sequence] = True
                if size is not None:
                    self._sequences.check_size(sequence, size)
        except ValueError as error:
            raise InputError(f"{place}: {error}") from None
        return sequence

    def _end_block(self, rows: list[int | None], width: int) -> None:
        self._collector.end_block(width)
        self.has_two_rows_at_most &= len(rows) <= 2
        if len(rows) == 2 and rows[0] is not None and rows[1] is not None:
            self._join(self._genomes[rows[0]], self._genomes[rows[1]])

    def _join(self, genome: int, other: int) -> None:
        self.genome_pairs.add((min(genome, other), max(genome, other)))

    def _add_global(self, path: Path, format_name: str) -> None:
        self.is_pairwise = False
        rows: list[int | None] = []
        names: dict[int, str] = {}
        for name, text, line in read_aligned_rows(path, format_name):
            place, size = f"{path}, line {line}", len(text) - text.count(b"-")
            if not size and name not in self._sequences.index:
                continue  # a MAF has no row for a sequence that was wholly deleted
            rows.append(sequence := self._find(name, size, place))
            if sequence is not None:
                if names.setdefault(sequence, name) != name:
                    raise InputError(f"{place}: {name!r} is {names[sequence]!r} a second time")
                self._collector.add_row(text, self._sequences.position(sequence), place)
        self._end_block(rows, len(text))

    def _add_maf(self, path: Path) -> None:
        header = islice(numbered_lines(path), 5)
        self.is_pairwise &= any(_PAIRWISE_HEADER.match(line[:200]) for _, line in header)
        for block in read_maf(path):
            rows = []
            for row in block:
                place = f"{path}, line {row.line}"
                rows.append(sequence := self._find(row.source, row.source_size, place))
                if sequence is not None:
                    position = self._sequences.position(sequence, row.start, row.strand)
                    self._collector.add_row(row.text, position, place)
            self._end_block(rows, len(block[0].text))

    def _add_mappings(self, path: Path, mappings: Iterable[Mapping | Unmapped]) -> None:
        unmapped: set[int | None] = set()
        targets: set[int | None] = set()
        for mapping in mappings:
            place = f"{path}, {mapping.place}"
            if isinstance(mapping, Unmapped):
                unmapped.add(self._find(mapping.name, None, place))
                continue
            sides = (mapping.query, mapping.target)
            rows = [self._find(side.name, side.size, place) for side in sides]
            targets.add(rows[1])
            for side, sequence in zip(sides, rows, strict=True):
                if sequence is None:
                    continue
                position = self._sequences.position(sequence, side.start, side.strand)
                self._collector.add_stretches(position + side.offsets, mapping.lengths)
                if side is mapping.query and b"=" not in mapping.query_letters:
                    self._collector.add_row(mapping.query_letters, position, place, aligned=False)
            self._end_block(rows, int(mapping.lengths.sum()))
        for genome in {self._genomes[query] for query in unmapped if query is not None}:
            for other in {self._genomes[target] for target in targets if target is not None}:
                self._join(genome, other)
