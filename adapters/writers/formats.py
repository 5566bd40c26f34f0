"""The values of `--format`."""

from collections.abc import Callable
from typing import NamedTuple

from ..results import Result
from .destination import Destination
from .events import write_events
from .maf import write_maf
from .rows import write_fasta, write_phylip, write_sequences


class Format(NamedTuple):
    """A writer, and the least that it writes for each base, gap and event, in bytes."""

    write: Callable[[Result, Destination], None]
    per_base: float = 0
    per_gap: float = 0
    per_event: float = 0
    needs_events: bool = False


FORMATS = {
    "maf": Format(write_maf, per_base=1, per_gap=0.5),
    "fasta": Format(write_fasta, per_base=1, per_gap=1),
    "sequences": Format(write_sequences, per_base=1),
    "phylip": Format(write_phylip, per_base=1, per_gap=1),
    "events": Format(write_events, per_event=24, needs_events=True),
}
