"""The values of `--format`. Writers are named and not imported, so that `--help` stays quick."""

from collections.abc import Sequence
from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from ..results import Result
    from .destination import Destination


class Format(NamedTuple):
    """A writer, and the least that it writes for each base, gap and event, in bytes."""

    writer: str  # a module of this package, and its function of a Result and a Destination
    per_base: float = 0
    per_gap: float = 0
    per_event: float = 0
    needs_events: bool = False
    needs_reference: bool = False
    needs_one_order: bool = False  # of columns, for all genomes
    needs_genes: bool = False  # it is then written with the annotations


FORMATS = {
    "maf": Format("maf:write_maf", per_base=1, per_gap=0.5),
    "fasta": Format("rows:write_fasta", per_base=1, per_gap=1, needs_one_order=True),
    "sequences": Format("rows:write_sequences", per_base=1),
    "single-copy-maf": Format("maf:write_single_copy_maf", per_base=1, per_gap=0.5),
    "genomes": Format("genome:write_genomes", per_base=1),
    "phylip": Format("rows:write_phylip", per_base=1, per_gap=1, needs_one_order=True),
    "events": Format("events:write_events", per_event=24, needs_events=True),
    "vcf": Format("vcf:write_vcf", per_event=8, needs_reference=True),
    "bam": Format("bam:write_bam", per_base=0.25, needs_reference=True),
    "paf": Format("chains:write_paf", per_event=0.2, needs_reference=True),
    "chain": Format("chains:write_chain", per_event=0.2, needs_reference=True),
    "genes": Format("", needs_genes=True),
}


@cache
def _writer(name: str) -> Any:
    return resolve_name(f"{__package__}.{name}")


def write_formats(result: "Result", destination: "Destination", names: Sequence[str]) -> None:
    writers = [FORMATS[name].writer for name in names if FORMATS[name].writer]
    if any(FORMATS[name].needs_reference for name in names):
        writers.insert(0, "genome:write_reference")
    if result.structure:
        writers.append("structure:write_structure")
        writers += ["landmarks:write_landmarks"] * any("maf" in name for name in names)
    for writer in writers:
        _writer(writer)(result, destination)
