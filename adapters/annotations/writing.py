"""Lifted features as text, in the format that they came in."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from ..names import safe_names
from ..readers.gff import GffRecord
from ..results import Result
from ..writers.destination import Destination
from .features import Features, Record
from .lifting import Lifted, Liftover

_GFF3_ATTRIBUTE = re.compile(r"\w+=")
_LINES_A_PIECE = 2**14


def write_annotations(
    result: Result, annotations: Sequence[Features], destination: Destination
) -> Counter[str]:
    """annotations/NODE.SUFFIX for every node. Returns how many features each node has lost."""
    suffixes = [features.suffix for features in annotations]
    dropped: Counter[str] = Counter()
    for node, stem in enumerate(safe_names(result.tree.names, for_paths=True)):
        liftover = Liftover(result, node)
        for index, features in enumerate(annotations):
            number = f".{index + 1}" if suffixes.count(features.suffix) > 1 else ""
            lifted = liftover.lift(features)
            name = f"annotations/{stem}{number}{features.suffix}"
            destination.write(name, feature_pieces(result, lifted))
            dropped[result.tree.names[node]] += len(features.records) - len(lifted.records)
    return dropped


def feature_pieces(result: Result, lifted: Lifted) -> Iterator[bytes]:
    attributes = (r.attributes for r in lifted.records if isinstance(r, GffRecord))
    if _GFF3_ATTRIBUTE.match(next((text for text in attributes if len(text) > 1), "")):
        yield b"##gff-version 3\n"
    names = [contig.name for contig in result.contigs]
    lines = map(_line, lifted.records, map(names.__getitem__, lifted.contigs), *lifted[2:])
    while piece := "".join(islice(lines, _LINES_A_PIECE)):
        yield piece.encode()


def _line(record: Record, contig: str, start: int, stop: int) -> str:
    if not isinstance(record, GffRecord):
        return "\t".join([contig, str(start), str(stop), *record.extra]) + "\n"
    _, source, kind, _, _, score, strand, phase, attributes, _ = record
    line = f"{contig}\t{source}\t{kind}\t{start + 1}\t{stop}\t{score}\t{strand}\t{phase}"
    return f"{line}\t{attributes}\n" if attributes else f"{line}\n"
