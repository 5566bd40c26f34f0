"""The result of a simulation, as Python callers and the writers of every format get it."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tree_sim.errors import InputError, unknown
from tree_sim.store import AlignedContig, Replicate

if TYPE_CHECKING:
    from Bio.Align import MultipleSeqAlignment


class Result(Replicate):
    """The true alignment of one replicate. `contig` may be left out where the root has one."""

    def sequences(self, contig: str | None = None) -> dict[str, str]:
        """Each row without gaps."""
        return self._joined(segment.sequences() for segment in self._contig(contig).segments)

    def alignment(self, contig: str | None = None) -> dict[str, str]:
        """Each row with gaps."""
        return self._joined(segment.gapped() for segment in self._contig(contig).segments)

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
        if name is None and len(contigs) > 1:
            raise InputError(f"the root has {len(contigs)} contigs; name the one that you want")
        if name is not None and name not in contigs:
            raise unknown("contig", name, contigs)
        return contigs[name] if name else self.contigs[0]
