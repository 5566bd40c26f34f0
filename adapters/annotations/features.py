"""Read annotation files against the root, and turn them into its constraints."""

import hashlib
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np

from tree_sim.arrays import Floats32, Ints
from tree_sim.coding.transcripts import Coding
from tree_sim.constraints import ConservedRegion, Constraints
from tree_sim.errors import InputError, some
from tree_sim.roots import Contig

from ..readers.annotation_formats import Record, open_annotations
from ..readers.bed import BedInterval
from ..readers.gff import GffRecord, gff_suffix
from ..simulating.settings import UsageError
from .attributes import GENE_INDEX
from .bed_parts import Columns, Spans, blocks, thick_parts
from .codons import coding_parts
from .probs import accept_probabilities, probability

_FIRST_EXTRA_COLUMN = 4
_GFF3_ATTRIBUTE = re.compile(r"[\w.:-]+=")
_LANDMARKS = ("region", "chromosome", "scaffold", "supercontig", "contig", "source")

_log = logging.getLogger("evolstm")


@dataclass(frozen=True)
class Features:
    """One file's records on the root, in its order."""

    path: Path
    suffix: str  # of the lifted files
    is_gff3: bool
    records: Sequence[Record]
    contigs: Ints  # the index of each record's
    contig_lengths: Ints  # of the root

    @property
    def checksum(self) -> str:
        """Of the records, whatever the file's comments, line ends and compression."""
        digest = hashlib.sha256()
        for record in self.records:
            digest.update(repr(record[:-1]).encode())
        return f"sha256:{digest.hexdigest()}"

    def in_window(self, contig: int, start: int, stop: int) -> "Features":
        """What lies in a part of one contig, as if that were the root. A GFF record must fit."""
        records: list[Record] = []
        for record, own in zip(self.records, self.contigs.tolist(), strict=True):
            low, high = max(record.start, start) - start, min(record.stop, stop) - start
            fits = isinstance(record, BedInterval) or high - low == record.stop - record.start
            if own == contig and low < high and fits:
                records.append(record._replace(start=low, stop=high))
        contigs, lengths = np.zeros(len(records), np.int64), np.array([stop - start])
        return replace(self, records=records, contigs=contigs, contig_lengths=lengths)

    @property
    def bed_records(self) -> Sequence[BedInterval]:
        return cast(Sequence[BedInterval], self.records if self.suffix == ".bed" else ())

    @property
    def gff_records(self) -> Sequence[GffRecord]:
        return cast(Sequence[GffRecord], () if self.suffix == ".bed" else self.records)

    @cached_property
    def parts(self) -> Ints:
        """A column for each record, with the fields of a `Part`. Most are their whole span."""
        parts = np.zeros((4, len(self.records)), np.int64)
        parts[:2] = [r.start for r in self.records], [r.stop for r in self.records]
        for row, part in coding_parts(self.gff_records).items():
            parts[:, row] = part
        return parts

    @cached_property
    def circles(self) -> set[int]:
        """The contigs that a record marks as circular."""
        rows = zip(self.gff_records, self.contigs.tolist(), strict=False)
        return {
            c for record, c in rows if record.is_circle and record.stop == self.contig_lengths[c]
        }

    @cached_property
    def landmarks(self) -> list[int]:
        """The rows of the records that stand for a whole contig."""
        records, sizes = self.gff_records, self.parts[1] - self.parts[0]
        whole = (
            np.flatnonzero(sizes == self.contig_lengths[self.contigs]).tolist() if records else []
        )
        return [r for r in whole if records[r].kind.lower() in _LANDMARKS or records[r].is_circle]

    @cached_property
    def citing_positions(self) -> list[int]:
        """The rows whose attributes may hold positions, as NCBI's do."""
        texts = (record.attributes for record in self.gff_records)
        return [row for row, text in enumerate(texts) if "pos:" in text or "_range" in text]

    @cached_property
    def gene_indices(self) -> dict[int, tuple[int, int]]:
        """By row, the contig and the number that name one of Evolver's genes."""
        found = (GENE_INDEX.search(record.attributes) for record in self.gff_records)
        return {row: (self.contigs[row], int(each[2])) for row, each in enumerate(found) if each}

    @cached_property
    def columns(self) -> Columns:
        return Columns(self.bed_records)

    @cached_property
    def thick_parts(self) -> Spans:
        return thick_parts(self.bed_records)

    @cached_property
    def blocks(self) -> Spans:
        return blocks(self.bed_records, Spans(np.arange(len(self.records)), *self.parts[:2]))


def read_features(path: Path, contig_lengths: Mapping[str, int]) -> Features:
    file = open_annotations(path)
    records, contigs = _on_root(path, file.records, list(contig_lengths))
    suffix, is_gff3 = ".bed", False
    if file.is_gff:
        texts = (record.attributes for record in records if isinstance(record, GffRecord))
        attributes = next((text for text in texts if len(text) > 1), "")
        is_gff3 = file.gff_version == 3 or bool(_GFF3_ATTRIBUTE.match(attributes))
        other = ".gtf" if "gene_id" in attributes else ".gff"
        suffix = gff_suffix(path) or (".gff3" if is_gff3 else other)
        is_gff3 |= suffix == ".gff3" and not attributes
    lengths = np.array(list(contig_lengths.values()), np.int64)
    features = Features(path, suffix, is_gff3, records, np.array(contigs, np.int64), lengths)
    _check_ends(features)
    return features


def _on_root(
    path: Path, records: Iterable[Record], names: list[str]
) -> tuple[list[Record], list[int]]:
    """The records on the root's contigs, and the index of each one's contig."""
    indices = {name: index for index, name in enumerate(names)}
    kept, contigs, first = [], [], None
    skipped: Counter[str] = Counter()
    for record in records:
        first = first or record
        # As written too, since a % in a name is seldom escaped.
        if (index := indices.get(record.contig, indices.get(record[0]))) is None:
            skipped[record.contig] += 1
        else:
            kept.append(record)
            contigs.append(index)
    if first is None:
        _log.warning("%s holds no feature.", path)
    elif not kept:
        raise InputError(
            f"{path}, line {first.line}: the contig {first.contig!r} is not in the root, where "
            f"the nearest name is {_nearest(first.contig, names)!r}, and no feature is on one that "
            "is; rename the contigs in one of the files, so that they match"
        )
    elif skipped:
        _log.warning(
            "%s: skipped %s of %s features, on contigs that are not in the root: %s.",
            path,
            f"{skipped.total():,}",
            f"{skipped.total() + len(kept):,}",
            some([repr(name) for name, _ in skipped.most_common()], 3, " and {:,} more"),
        )
    return kept, contigs


def _check_ends(features: Features) -> None:
    lengths, contigs = features.contig_lengths.tolist(), features.contigs.tolist()
    circles = features.circles
    for record, contig in zip(features.records, contigs, strict=True):
        if record.stop > lengths[contig] * (2 if contig in circles else 1):
            hint = "; a circular contig needs a record of its whole length with Is_circular=true"
            raise InputError(
                f"{features.path}, line {record.line}: the feature ends at {record.stop:,}, past "
                f"the {lengths[contig]:,} bases of {record.contig!r}"
                + (hint if features.gff_records and contig not in circles else "")
            )


def _nearest(name: str, known: list[str]) -> str:
    wanted = name.lower()
    holders = sorted((other for other in known if wanted in other.lower()), key=len)
    return (holders or get_close_matches(name, known, n=1, cutoff=0))[0]


def constrained(
    contigs: Sequence[Contig],
    annotations: Sequence[Features],
    accept_column: int | None,
    coding: Mapping[int, Coding],
) -> list[Contig]:
    """The contigs with their constraints. One that has none evolves as if it had no annotations.

    accept_column: where a BED has its probabilities, counted from 1; 0 if it has none.
    """
    if accept_column and all(features.suffix != ".bed" for features in annotations):
        raise UsageError("--accept-column is for a BED file, and none is among the --annotations")
    conserved: dict[int, list[ConservedRegion]] = defaultdict(list)
    lengths = [len(contig.letters) for contig in contigs]
    for features in annotations:
        if accept_column is None:
            _refuse_to_guess(features)
        for record, contig in zip(features.records, features.contigs.tolist(), strict=True):
            try:
                accept = _accept(record, accept_column)
            except ValueError as error:
                raise InputError(f"{features.path}, line {record.line}: {error}") from None
            if accept is not None:
                spans = _each_lap(record.start, record.stop, lengths[contig])
                conserved[contig] += [ConservedRegion(*span, accept) for span in spans]
    # What we wrote ourselves is there to be lifted.
    given = (each for each in annotations if each.records and each.records[0][1] != "EvoLSTM")
    if not (conserved or any(each.genetic_codes for each in coding.values())) and any(given):
        _log.warning(
            "The annotations give no accept probabilities (`probs` in a GFF, or --accept-column "
            "for a BED), so %s.",
            "they only keep each CDS in frame" if coding else "they are lifted but slow nothing",
        )
    return [
        replace(contig, constraints=Constraints(conserved[index], coding.get(index)))
        if index in conserved or index in coding
        else contig
        for index, contig in enumerate(contigs)
    ]


def _each_lap(start: int, stop: int, length: int) -> list[tuple[int, int]]:
    """A span over the origin is given whole at each end of the contig, reaching beyond it."""
    laps = [lap for lap in (0, length) if start - lap < length and stop - lap > 0]
    return [(start - lap, stop - lap) for lap in laps]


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
    rows = [record.extra for record in features.bed_records]
    for column, cells in enumerate(zip(*rows, strict=False), start=_FIRST_EXTRA_COLUMN):
        if probability(cells[0]) is None:
            continue
        values = {probability(cell) for cell in set(cells)}
        is_blank_score = column > _FIRST_EXTRA_COLUMN and values <= {0, 1}
        if None not in values and not is_blank_score:
            raise InputError(
                f"{features.path}: column {column} holds numbers from 0 to 1. If they are accept "
                f"probabilities (0 frozen, 1 neutral), pass --accept-column {column}; "
                "if not, pass --accept-column 0"
            )
