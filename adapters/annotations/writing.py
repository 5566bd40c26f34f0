"""Lifted features as text, in the format that they came in."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from ..names import safe_names
from ..readers.gff import GffRecord
from ..results import Result
from ..writers.destination import Destination
from .features import Features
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
            lifted = list(liftover.lift(features))
            name = f"annotations/{stem}{number}{features.suffix}"
            destination.write(name, feature_pieces(result, lifted))
            dropped[result.tree.names[node]] += len(features.records) - len(lifted)
    return dropped


def feature_pieces(result: Result, lifted: Sequence[Lifted]) -> Iterator[bytes]:
    attributes = (r.attributes for r, *_ in lifted if isinstance(r, GffRecord))
    if _GFF3_ATTRIBUTE.match(next((text for text in attributes if len(text) > 1), "")):
        yield b"##gff-version 3\n"
    names = [contig.name for contig in result.contigs]
    lines = (_line(names, *feature) for feature in lifted)
    while piece := "".join(islice(lines, _LINES_A_PIECE)):
        yield piece.encode()


def _line(
    names: list[str],
    record: object,
    contig: int,
    start: int,
    stop: int,
    changed: tuple[str, str] | None,
    extra: tuple[str, ...] | None,
) -> str:
    if not isinstance(record, GffRecord):
        return "\t".join([names[contig], str(start), str(stop), *(extra or ())]) + "\n"
    phase, attributes = changed or (record.phase, record.attributes)
    line = (
        f"{names[contig]}\t{record.source}\t{record.kind}\t{start + 1}\t{stop}\t"
        f"{record.score}\t{record.strand}\t{phase}"
    )
    return f"{line}\t{attributes}\n" if attributes else f"{line}\n"
