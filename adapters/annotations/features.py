"""Read annotation files against the root, and turn them into its constraints."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from tree_sim.arrays import Floats32, Ints
from tree_sim.constraints import ConservedRegion, Constraints
from tree_sim.errors import InputError
from tree_sim.roots import Contig

from ..readers.bed import BedInterval, read_bed
from ..readers.gff import GffRecord, gff_suffix, read_gff
from .probs import accept_probabilities, probability

Record = GffRecord | BedInterval

_FIRST_EXTRA_COLUMN = 4

_log = logging.getLogger("evolstm")


@dataclass(frozen=True)
class Features:
    """One file's records, in its order. A row of `places` is a contig's index and two ends."""

    path: Path
    suffix: str
    records: Sequence[Record]
    places: Ints

    @property
    def checksum(self) -> str:
        """Of the records, whatever the file's comments, line ends and compression."""
        digest = hashlib.sha256()
        for record in self.records:
            digest.update(repr(record[:-1]).encode())
        return f"sha256:{digest.hexdigest()}"


def read_features(path: Path, contig_lengths: Mapping[str, int]) -> Features:
    suffix = gff_suffix(path)
    indices = {name: index for index, name in enumerate(contig_lengths)}
    records: list[Record] = []
    reader: Iterator[Record] = read_gff(path) if suffix else read_bed(path)
    for record in reader:
        if record.contig not in indices:
            raise InputError(
                f"{path}, line {record.line}: the contig {record.contig!r} is not in the root, "
                f"where the nearest name is {_nearest(record.contig, list(indices))!r}; "
                "rename the contigs in one of the files, so that they match"
            )
        if record.stop > contig_lengths[record.contig]:
            raise InputError(
                f"{path}, line {record.line}: the feature ends at {record.stop:,}, past the "
                f"{contig_lengths[record.contig]:,} bases of {record.contig!r}"
            )
        records.append(record)
    if not records:
        _log.warning("%s holds no feature.", path)
    places = np.array([(indices[r.contig], r.start, r.stop) for r in records], np.int64)
    return Features(path, suffix or ".bed", records, places.reshape(-1, 3))


def _nearest(name: str, known: list[str]) -> str:
    wanted = name.lower()
    holders = sorted((other for other in known if wanted in other.lower()), key=len)
    return (holders or get_close_matches(name, known, n=1, cutoff=0))[0]


def constrained(
    contigs: Sequence[Contig],
    annotations: Sequence[Features],
    accept_column: int | None,
    keep_frame: bool,
) -> list[Contig]:
    """The contigs with their constraints. One that has none evolves as if it had no annotations.

    accept_column: where a BED has its probabilities, counted from 1; 0 if it has none.
    """
    conserved, coding = defaultdict(list), defaultdict(list)
    for features in annotations:
        if accept_column is None and features.suffix == ".bed":
            _refuse_to_guess(features)
        for record in features.records:
            try:
                accept = _accept(record, accept_column)
            except ValueError as error:
                raise InputError(f"{features.path}, line {record.line}: {error}") from None
            if accept is not None:
                conserved[record.contig].append(ConservedRegion(record.start, record.stop, accept))
            if keep_frame and isinstance(record, GffRecord) and record.kind.upper() == "CDS":
                coding[record.contig].append((record.start, record.stop))
    if not conserved and any(features.records for features in annotations):
        _log.warning(
            "The annotations give no accept probabilities (`probs` in a GFF, or --accept-column "
            "for a BED), so %s.",
            "they only keep each CDS in frame" if coding else "they are lifted but slow nothing",
        )
    return [
        replace(contig, constraints=Constraints(conserved[contig.name], coding[contig.name]))
        if contig.name in conserved or contig.name in coding
        else contig
        for contig in contigs
    ]


def _accept(record: Record, column: int | None) -> Floats32 | float | None:
    if isinstance(record, GffRecord):
        return accept_probabilities(record)
    if not column:
        return None
    cell = "".join(record.extra[column - _FIRST_EXTRA_COLUMN :][:1])
    if (accept := probability(cell)) is None:
        raise ValueError(f"column {column} must be a probability from 0 to 1, not {cell!r}")
    return accept


def _refuse_to_guess(features: Features) -> None:
    """Numbers from 0 to 1 may be accept probabilities, or conservation scores: the opposite."""
    rows = [record.extra for record in features.records if isinstance(record, BedInterval)]
    for column, cells in enumerate(zip(*rows, strict=False), start=_FIRST_EXTRA_COLUMN):
        values = {probability(cell) for cell in set(cells)}
        is_blank_score = column > _FIRST_EXTRA_COLUMN and values <= {0, 1}
        if None not in values and not is_blank_score:
            raise InputError(
                f"{features.path}: column {column} holds numbers from 0 to 1. If they are accept "
                f"probabilities (0 frozen, 1 neutral), pass --accept-column {column}; "
                "if not, pass --accept-column 0"
            )
