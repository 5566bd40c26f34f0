"""Where each row of a prediction lies in the true sequences: by name, length and letters."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tree_sim.errors import InputError

from ..readers.aligners.aligned_rows import GLOBAL_FORMATS
from ..readers.aligners.alignment_formats import read_blocks
from ..readers.aligners.rows import Row, Side
from .names import NameMatcher, Reading, UnknownNameError
from .truth import Truth

#: Where a run compares each tip with its reference. Only the first has paralogs.
PAIRWISE_FOLDERS = ("paf", "bam", "chain")
_REVERSED_BY_MAFFT = "_R_"
_RANGE = re.compile(r"(.+)/([1-9]\d{0,11})-([1-9]\d{0,11})")
# Thousands of contigs may have one length and one cut name. A few letters rule out most at once.
_FEW, _GLANCE = 4, 12

#: The genomes that --target and --query name.
Owners = Mapping[Side, str]


class Placed(NamedTuple):
    row: Row
    sequence: int
    position: int
    bare: bool


class Placer:
    """Places the rows of one file. `passed_over` is why the first that is not scored is not."""

    def __init__(
        self, path: Path, format_name: str, truth: Truth, names: NameMatcher, owners: Owners
    ) -> None:
        self._path, self._format, self._is_global = path, format_name, format_name in GLOBAL_FORMATS
        self._truth, self._names, self._owners = truth, names, dict(owners)
        is_runs_own = path.absolute().parent in map(
            truth.path.absolute().with_name, PAIRWISE_FOLDERS
        )
        if truth.reference and (is_runs_own or not names.names_contigs(truth.reference)):
            self._owners.setdefault("target", truth.reference)
        self._lacks_nodes = not truth.ancestors <= set(truth.genomes)
        self.passed_over: str | None = None

    def blocks(self) -> Iterable[Iterable[Row]]:
        genomes = self._truth.contigs_by_genome if self._format == "xmfa" else {}
        return read_blocks(self._path, self._format, genomes)

    def place(self, row: Row) -> Placed | None:
        """None for a row that is not scored."""
        try:
            return self._place(row)
        except ValueError as error:
            # A MAF has no row for a sequence that was wholly deleted.
            if row.only_listed or (row.size == 0 and row.name not in self._truth.sequences.index):
                return None
            raise InputError(f"{row.place}: {error}") from None

    def _place(self, row: Row) -> Placed | None:
        row, reading = self._read(row)
        found = reading.sequences
        if len(found) > 1:
            found = self._fitting(row, found)
        if reading.bare and found and row.side not in self._owners:
            found = self._of_one_genome(row, found)
        if reading.sequences and len(found) != 1:
            raise ValueError(self._ambiguity(row, reading, found))
        if not found or self._is_reconstructed(row, found[0], reading.bare):
            cause = self._truth.lacks(reading.absent) if reading.absent else "the truth lacks it"
            self.passed_over = self.passed_over or f"{row.place}: {row.name!r}: {cause}"
            return None
        return Placed(row, found[0], self._position(row, found[0]), reading.bare)

    def _read(self, row: Row) -> tuple[Row, Reading]:
        """The row without what an aligner added to its name, and the sequences that it may be."""
        if not self._is_global:
            return row, self._names.find(
                row.name, row.size, row.side and self._owners.get(row.side)
            )
        try:
            return row, self._names.find(self._names.with_contig(row.name, self._path), row.size)
        except UnknownNameError:
            if row.name.startswith(_REVERSED_BY_MAFFT):
                name = row.name.removeprefix(_REVERSED_BY_MAFFT)
                return self._read(row._replace(name=name, strand="-"))
            if not (part := _RANGE.fullmatch(row.name)):
                raise
        # Stockholm's NAME/FIRST-LAST counts down on the minus strand, and so from the other end.
        first, last = int(part[2]), int(part[3])
        start, strand = (first - 1, "+") if first <= last else (-first, "-")
        return self._read(row._replace(name=part[1], size=None, start=start, strand=strand))

    def _position(self, row: Row, sequence: int) -> int:
        sequences, start = self._truth.sequences, row.start
        if row.size is not None:
            sequences.check_size(sequence, row.size)
        else:
            size = sequences.sizes[sequence]
            start += size * (start < 0)
            if start < 0 or start + row.stop - row.start > size:
                raise ValueError(f"{row.name!r} is aligned past the end of its {size} bases")
        return sequences.position(sequence, start, row.strand)

    def _fitting(self, row: Row, found: list[int]) -> list[int]:
        sequences = self._truth.sequences
        if len(found) > _FEW and row.size is not None:
            found = sequences.starting_with(found, row.start, row.strand, row.letters[:_GLANCE])
        return [sequence for sequence in found if self._fits(row, sequence)]

    def _fits(self, row: Row, sequence: int) -> bool:
        with suppress(ValueError):
            return self._truth.sequences.holds(self._position(row, sequence), row.letters)
        return False

    def _is_reconstructed(self, row: Row, sequence: int, bare: bool) -> bool:
        """An aligner's guess at an ancestor may have the ancestor's name."""
        is_ancestor = self._names.genome_of[sequence] in self._truth.ancestors
        checked = is_ancestor and not bare and not self._names.exact
        return checked and not self._fits(row, sequence)

    def _of_one_genome(self, row: Row, found: list[int]) -> list[int]:
        """Where a bare name fits several genomes, the other names on its side may tell which."""
        genome_of, reference = self._names.genome_of, self._truth.reference
        genomes = {genome_of[sequence] for sequence in found}
        if len(genomes) > 1 and row.side:
            genomes = genomes & self._fitting_genomes.get(row.side, genomes) or genomes
        if reference in genomes and (row.side == "target" or len(genomes) == 1):
            genomes = {reference}
        elif self._lacks_nodes and not row.text:
            # An ancestor that has no row may be just as long.
            raise ValueError(f"{row.name!r} does not say whose contig it is; {_advice(row)}")
        return [sequence for sequence in found if genome_of[sequence] in genomes]

    @cached_property
    def _fitting_genomes(self) -> dict[Side | None, set[str]]:
        """For each side, the genomes that fit all of its bare names."""
        fitting: dict[Side | None, set[str]] = {}
        for block in self.blocks():
            for row in block:
                with suppress(UnknownNameError):
                    if (reading := self._read(row)[1]).bare:
                        fit = self._fitting(row, reading.sequences)
                        genomes = {self._names.genome_of[sequence] for sequence in fit}
                        fitting[row.side] = fitting.get(row.side, genomes) & genomes
        return fitting

    def _ambiguity(self, row: Row, reading: Reading, found: list[int]) -> str:
        names = self._truth.sequences.names
        one, other = (names[sequence] for sequence in (found or reading.sequences)[:2])
        if not found:
            advice = f"; {_advice(row)}" if reading.bare else ""
            return (
                f"{row.name!r} has the length and letters of none of the sequences that it could "
                f"be, such as {one!r} and {other!r}{advice}"
            )
        if len({self._names.genome_of[sequence] for sequence in found}) > 1 and reading.bare:
            return f"{row.name!r} may be {one!r} or {other!r}; {_advice(row)}"
        return (
            f"{row.name!r} may be {one!r} or {other!r}, cut short; have the aligner keep whole "
            "names, as FASTA does, and LASTZ with FILE[nameparse=darkspace]"
        )


def _advice(row: Row) -> str:
    return f"pass --{row.side} GENOME" if row.side else "name the row GENOME.CONTIG"
