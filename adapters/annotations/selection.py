"""What selection each annotated CDS is under: its genetic code, its omega and its condition."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple, TypeVar

import numpy as np

from tree_sim.coding.codes import CODONS, STOP, GeneticCode, Preferences, omega_of_gene
from tree_sim.coding.transcripts import Coding, Condition, Transcript
from tree_sim.errors import InputError, some
from tree_sim.roots import Contig

from ..readers.gff import GffRecord
from ..simulating.settings import Settings, UsageError
from .features import Features
from .probs import probability
from .transcripts import Ancestry, Group, groups_of

INTACT, PARTIAL, BROKEN, PSEUDO = "intact", "partial", "broken", "pseudo"

_NOTES = {
    PARTIAL: "with no start or no stop codon",
    BROKEN: "with a stop codon inside",
    PSEUDO: "marked as pseudogenes, which keep only their frame",
}

Value = TypeVar("Value")

_log = logging.getLogger("evolstm")


class Gene(NamedTuple):
    """One CDS of the root. Each isoform is one."""

    contig: int
    transcript: Transcript
    code: GeneticCode  # also where the transcript is under no selection
    condition: str
    has_stop: bool


@cache
def genetic_code(number: int) -> GeneticCode:
    from Bio.Data.CodonTable import unambiguous_dna_by_id as tables

    if number not in tables:
        raise ValueError(f"must be one of NCBI's tables, {', '.join(map(str, tables))}")
    table = tables[number]
    letters = "".join(table.forward_table.get(codon, chr(STOP)) for codon in CODONS)
    ends = (frozenset(map(str.encode, each)) for each in (table.start_codons, table.stop_codons))
    return GeneticCode(number, np.frombuffer(bytearray(letters.encode()), np.uint8), *ends)


@cache
def blosum_odds() -> dict[tuple[str, str], float]:
    """How much more often than by chance two amino acids replace each other."""
    from Bio.Align import substitution_matrices

    half_bits = substitution_matrices.load("BLOSUM62")
    return {pair: 2 ** (score / 2) for pair, score in half_bits.items()}


def coding_of(
    genes: Sequence[Gene], contigs: Sequence[Contig], settings: Settings
) -> dict[int, Coding]:
    """By contig."""
    transcripts = defaultdict(list)
    for gene in genes:
        transcripts[gene.contig].append(gene.transcript)
    is_wanted = genes and settings.selection and settings.amino_acid_preferences
    preferences = Preferences(blosum_odds() if is_wanted else {}, settings.omega_codon_shape)
    return {n: Coding(own, contigs[n].letters, preferences) for n, own in transcripts.items()}


def read_genes(
    contigs: Sequence[Contig], annotations: Sequence[Features], settings: Settings
) -> list[Gene]:
    genes = [gene for each in annotations for gene in _Reader(each, contigs, settings).genes()]
    names = defaultdict(list)
    for gene in genes if settings.selection else ():
        names[gene.condition].append(gene.transcript.name)
    if notes := [
        f"{len(names[condition]):,} {note} ({some(names[condition], 2)})"
        for condition, note in _NOTES.items()
        if names[condition]
    ]:
        _log.warning(
            "Of the root's %s coding sequences, there are %s. Each keeps what it has. If "
            "that is too many, check the annotation and the genetic code (transl_table, or "
            "--genetic-code).",
            f"{len(genes):,}",
            "; ".join(notes),
        )
    return genes


class _Reader:
    def __init__(self, features: Features, contigs: Sequence[Contig], settings: Settings) -> None:
        self._features, self._contigs, self._settings = features, contigs, settings
        self._ancestry = Ancestry(features)
        # Few files have any of these, and following each CDS's parents takes time.
        texts = "".join(record.attributes for record in features.gff_records).lower()
        self._keys = {key for key in ("omega", "transl_table", "pseudo") if key in texts}

    def genes(self) -> Iterator[Gene]:
        for group in groups_of(self._features):
            gene = self._gene(group, group.contig in self._features.circles)
            if gene.condition != INTACT and gene.transcript.exons[-1][1] > max(
                r.stop for r in group.coding
            ):
                straight = self._gene(group)  # its widest gap may be an intron after all
                gene = straight if straight.condition == INTACT else gene
            if gene.condition == BROKEN and len(group.coding) > 1:  # perhaps an operon
                apart = [self._gene(each) for each in group.apart([r] for r in group.coding)]
                if all(each.condition == INTACT for each in apart):
                    yield from apart
                    continue
            yield gene

    def _gene(self, group: Group, is_circle: bool = False) -> Gene:
        settings, letters = self._settings, self._contigs[group.contig].letters
        transcript = group.transcript(len(letters) if is_circle else None)
        code = self._given(group, "transl_table", _table) or self._usual_code()
        found = Condition.of(transcript, code, letters)
        exceptions = found.inner_stops and group.coding[0].attributes.count("pos:")
        condition = INTACT if found.has_start and found.has_stop else PARTIAL
        condition = BROKEN if found.inner_stops > exceptions else condition
        if condition != INTACT and self._given(group, "pseudo", str.lower) == "true":
            condition = PSEUDO
        if settings.selection and condition != PSEUDO:
            transcript = transcript._replace(code=code, omega=self._omega(group, transcript))
        return Gene(group.contig, transcript, code, condition, found.has_stop)

    def _usual_code(self) -> GeneticCode:
        try:
            return genetic_code(self._settings.genetic_code)
        except ValueError as error:
            raise UsageError(f"genetic-code: {error}") from None

    def _omega(self, group: Group, transcript: Transcript) -> float:
        if (own := self._given(group, "omega", _omega)) is not None:
            return own
        mean, shape = self._settings.omega, self._settings.omega_gene_shape
        if shape is None:
            return mean
        return omega_of_gene(self._ancestry.gene(group) or transcript.name, mean, shape)

    def _given(self, group: Group, key: str, parse: Callable[[str], Value]) -> Value | None:
        """On the CDS, or else on its transcript or its gene."""
        for record in self._lineage(group) if key in self._keys else ():
            if text := record.attribute(key):
                try:
                    return parse(text)
                except ValueError as error:
                    place = f"{self._features.path}, line {record.line}"
                    raise InputError(f"{place}: {key} {error}; not {text!r}") from None
        return None

    def _lineage(self, group: Group) -> Iterator[GffRecord]:
        yield from group.coding
        yield from self._ancestry.above(group)


def _table(text: str) -> GeneticCode:
    return genetic_code(int(text) if text.isdecimal() else 0)


def _omega(text: str) -> float:
    if (omega := probability(text)) is None:
        raise ValueError("must be a number from 0 to 1")
    return omega
