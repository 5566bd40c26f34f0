"""The values of `--format`."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..results import Result
from .bam import write_bam
from .destination import Destination
from .events import write_events
from .genome import write_reference
from .maf import write_maf
from .rows import write_fasta, write_phylip, write_sequences
from .vcf import write_vcf


class Format(NamedTuple):
    """A writer, and the least that it writes for each base, gap and event, in bytes."""

    write: Callable[[Result, Destination], None]
    per_base: float = 0
    per_gap: float = 0
    per_event: float = 0
    needs_events: bool = False
    needs_reference: bool = False


FORMATS = {
    "maf": Format(write_maf, per_base=1, per_gap=0.5),
    "fasta": Format(write_fasta, per_base=1, per_gap=1),
    "sequences": Format(write_sequences, per_base=1),
    "phylip": Format(write_phylip, per_base=1, per_gap=1),
    "events": Format(write_events, per_event=24, needs_events=True),
    "vcf": Format(write_vcf, per_event=8, needs_reference=True),
    "bam": Format(write_bam, per_base=0.25, needs_reference=True),
}


def write_formats(result: Result, destination: Destination, names: Sequence[str]) -> None:
    if any(FORMATS[name].needs_reference for name in names):
        write_reference(result, destination)
    for name in names:
        FORMATS[name].write(result, destination)
