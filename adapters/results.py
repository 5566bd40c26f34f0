"""The result of a simulation, as Python callers and the writers of every format get it."""

from collections.abc import Collection, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tree_sim import homology
from tree_sim.arrays import Bytes
from tree_sim.errors import InputError, some, unknown
from tree_sim.genomes import PLUS, Blocks
from tree_sim.store import AlignedContig, Chromosomes, Replicate, joined_letters

if TYPE_CHECKING:
    from Bio.Align import MultipleSeqAlignment
    from numpy.typing import NDArray

_CODES = np.full(256, 5, np.uint8)
_CODES[list(b"ACGT-")] = _CODES[list(b"acgt-")] = range(5)


class Result(Replicate):
    """The true alignment of one replicate. `contig` may be left out where the root has one."""

    def sequences(self, contig: str | None = None) -> dict[str, str]:
        """Each row without gaps. With a structure, the chromosome of that name, where it exists."""
        if not self.rearranged:
            return self._joined(segment.sequences() for segment in self._contig(contig).segments)
        wanted = _one_of(self._holders, contig, "chromosome", "the genomes have")
        return {name: self._text(held, index) for name, held, index in self._holders[wanted]}

    @cached_property
    def _holders(self) -> dict[str, list[tuple[str, Chromosomes, int]]]:
        """For each name of a chromosome, the rows that have it."""
        holders: dict[str, list[tuple[str, Chromosomes, int]]] = {}
        for name, node in zip(self.names, self.rows, strict=True):
            held = self.chromosomes(node)
            for index, chromosome in enumerate(self.genome(node).names):
                holders.setdefault(chromosome, []).append((name, held, index))
        return holders

    def genomes(self) -> dict[str, dict[str, str]]:
        """Each row's chromosomes, by name."""
        genomes = {}
        for name, node in zip(self.names, self.rows, strict=True):
            held, names = self.chromosomes(node), self.genome(node).names
            genomes[name] = {each: self._text(held, index) for index, each in enumerate(names)}
        return genomes

    def blocks(self, genome: str, other: str, paralogs: bool = True) -> "np.recarray[Any, Any]":
        """A record for each gapless stretch of homologous bases, in the first genome's order.

        The fields are chromosome, start, other_chromosome, other_start, length, strand ('+' or
        '-') and paralog. Both starts count from 0, on the plus strand.
        """
        nodes = self._node(genome), self._node(other)
        found = [homology.orthologs(self, *nodes)]
        found += [homology.paralogs(self, *nodes).blocks] if paralogs and self.structure else []
        blocks = Blocks(*np.hstack(found))
        names, other_names = (np.array(self.genome(node).names, object) for node in nodes)
        columns = blocks._asdict() | {
            "chromosome": names[blocks.chromosome],
            "other_chromosome": other_names[blocks.other_chromosome],
            "strand": np.where(blocks.strand == PLUS, "+", "-"),
            "paralog": np.arange(len(blocks.length)) >= len(found[0].length),
        }
        order = np.lexsort((blocks.start, blocks.chromosome))
        fields = [(name, column.dtype) for name, column in columns.items()]
        return np.rec.fromarrays([column[order] for column in columns.values()], fields)

    def alignment(self, contig: str | None = None) -> dict[str, str]:
        """Each row with gaps."""
        return self._joined(self._gapped(contig))

    def to_numpy(self, contig: str | None = None, letters: bool = False) -> "NDArray[Any]":
        """The alignment, with a row for each of `names`.

        As uint8: 0 to 3 for A, C, G and T, 4 for a gap and 5 for any other letter. Or as `letters`.
        """
        matrix = np.hstack(self._gapped(contig))
        return matrix.astype(np.uint32).view("U1") if letters else _CODES.take(matrix)

    def _gapped(self, contig: str | None) -> list[Bytes]:
        if self.structure and (kinds := self.structure.structure.reordering_kinds):
            raise InputError(
                f"the genomes have no single order of columns after the structure's "
                f"{some(kinds, 9)}; use blocks() and genomes()"
            )
        return [segment.gapped() for segment in self._contig(contig).segments]

    def to_biopython(self, contig: str | None = None) -> "MultipleSeqAlignment":
        from Bio.Align import MultipleSeqAlignment
        from Bio.Seq import Seq
        from Bio.SeqRecord import SeqRecord

        return MultipleSeqAlignment(
            SeqRecord(Seq(row), name, name, "", annotations={"molecule_type": "DNA"})
            for name, row in self.alignment(contig).items()
        )

    def _joined(self, parts: Iterable[Iterable[Any]]) -> dict[str, str]:
        rows = (b"".join(pieces).decode() for pieces in zip(*parts, strict=True))
        return dict(zip(self.names, rows, strict=True))

    @cached_property
    def _contigs_by_name(self) -> dict[str, AlignedContig]:
        return {contig.name: contig for contig in self.contigs}

    def _contig(self, name: str | None) -> AlignedContig:
        contigs = self._contigs_by_name
        return contigs[_one_of(contigs, name, "contig", "the root has")]

    def _node(self, name: str) -> int:
        if name not in self.tree.names:
            raise unknown("genome", name, self.names)
        if (node := self.tree.names.index(name)) not in self.row_of:
            raise InputError(f"the ancestor {name!r} was not kept; simulate with ancestors=True")
        return node

    @staticmethod
    def _text(chromosomes: Chromosomes, index: int) -> str:
        return joined_letters(chromosomes.parts(index)).tobytes().decode()


def _one_of(known: Collection[str], name: str | None, what: str, holder: str) -> str:
    if name is None and len(known) > 1:
        raise InputError(f"{holder} {len(known)} {what}s; name the one that you want")
    if name is not None and name not in known:
        raise unknown(what, name, known)
    return name or next(iter(known))
