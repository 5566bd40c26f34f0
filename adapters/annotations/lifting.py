"""Move the root's features to a node: each spans its first to its last surviving base.

A feature has a record for each chain that it meets: for each part, and in each copy.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from tree_sim.accelerate import copy_items, kernel
from tree_sim.arrays import Bytes, Flags, Ints
from tree_sim.genomes import PLUS

from ..readers.annotation_formats import Record
from ..readers.gff import GffRecord
from ..results import Result
from ..writers.structure import copy_suffix
from .attributes import with_gene_index, with_positions, with_suffix
from .bed_parts import OTHER_STRAND, Spans
from .features import Features
from .probs import read_probs, with_probs
from .routes import Moves, Routes


class Lifted(NamedTuple):
    """The surviving records, whose own places are still the root's, and their new places."""

    records: Sequence[Record] = ()
    chromosomes: Sequence[int] = ()
    starts: Sequence[int] = ()
    stops: Sequence[int] = ()
    is_gff3: bool = False
    lost: int = 0  # the features that have no record left
    bed_columns: Sequence[str] = ()  # after the third, each led by its tab


class Liftover:
    """From the root to one node."""

    def __init__(self, result: Result, node: int, annotations: Sequence[Features]) -> None:
        circles = {
            contig
            for each in annotations
            for contig in each.contigs[each.parts[1] > each.contig_lengths[each.contigs]].tolist()
        }
        self._routes = routes = Routes(result, node, np.array(sorted(circles), np.int64))
        index_of = {name: index for index, name in enumerate(result.genome(node).names)}
        self._namesakes = np.array([index_of.get(contig.name, -1) for contig in result.contigs])
        self._result, self._is_turned = result, routes.chains.strand != PLUS

    def lift(self, features: Features) -> Lifted:
        """The features that are not lost, in their order; and then each copy's."""
        rows, chains = self._routes.meeting(features.contigs, *features.parts[:2])
        if features.landmarks:  # one record each, and no copy
            again = np.flatnonzero(np.isin(rows, features.landmarks))
            again = np.delete(again, np.unique(rows[again], return_index=True)[1])
            rows, chains = np.delete(rows, again), np.delete(chains, again)
        moves = self._routes.moves(chains, features.parts[0, rows], features.parts[1, rows])
        lift = self._lift_bed if features.bed_records else self._lift_gff
        return lift(features, rows, chains, moves)

    def _suffixes(self, chains: Ints) -> dict[int, str]:
        """For those in a copy."""
        routes, copies = self._routes, self._routes.copy_of_chain[chains]
        texts = {
            copy: copy_suffix(self._result, routes.copies[copy])
            for copy in np.unique(copies[copies > 0]).tolist()
        }
        return {index: texts[copies[index]] for index in np.flatnonzero(copies).tolist()}

    def _lift_bed(self, features: Features, rows: Ints, chains: Ints, moves: Moves) -> Lifted:
        routes, kept = self._routes, moves.kept
        starts, stops = routes.placed(chains, moves.starts, moves.stops)

        def lifted(old: Spans) -> tuple[Spans, Flags]:
            own = old.of_each(rows, self._is_turned[chains])
            moved = routes.moves(chains[own.rows], own.starts, own.stops)
            return Spans(own.rows, *routes.placed(chains[own.rows], *moved[1:3])), moved.kept

        (thick, _), (blocks, is_left) = lifted(features.thick_parts), lifted(features.blocks)
        # The format has the blocks reach both ends, so a record is what is left of its blocks.
        kept[blocks.rows], blocks = False, Spans(*(column[is_left] for column in blocks))
        kept[blocks.rows], starts[blocks.rows], stops[blocks.rows] = True, *blocks[1:]
        np.minimum.at(starts, blocks.rows, blocks.starts)
        np.maximum.at(stops, blocks.rows, blocks.stops)
        thick = Spans(thick.rows, *np.clip(thick[1:], starts[thick.rows], stops[thick.rows]))
        changes = np.flatnonzero(self._is_turned[chains]).tolist(), self._suffixes(chains)
        columns = features.columns.with_parts(rows, starts, thick, blocks, *changes)
        records = list(map(features.records.__getitem__, rows.tolist()))
        places = np.array([routes.chains.other_chromosome[chains], starts, stops])
        found = _kept(features, rows, records, kept, places)
        return found._replace(bed_columns=list(compress(columns, kept.tolist())))

    def _lift_gff(self, features: Features, rows: Ints, chains: Ints, moves: Moves) -> Lifted:
        routes, (old_starts, _, heads, tails) = self._routes, features.parts[:, rows]
        contigs, chromosomes = features.contigs[rows], routes.chains.other_chromosome[chains]
        starts = np.where(heads < 0, moves.stops, moves.starts) + heads
        stops = np.where(tails > 0, moves.starts, moves.stops) + tails
        starts, stops = routes.placed(chains, *np.clip([starts, stops], moves.starts, moves.stops))
        whole = np.isin(rows, features.landmarks)
        chromosomes[whole], starts[whole] = self._namesakes[contigs[whole]], 0
        lengths = np.append(routes.lengths, 0)[chromosomes]
        stops[whole], is_turned = lengths[whole], self._is_turned[chains] & ~whole
        no_longer_wraps = (old_starts < routes.root_lengths[contigs]) & (starts >= lengths)
        starts, stops = starts - lengths * no_longer_wraps, stops - lengths * no_longer_wraps

        records = list(map(features.gff_records.__getitem__, rows.tolist()))
        is_codon = (heads < 0) | (tails > 0)
        has_indel = moves.lost_left | moves.lost_right | moves.last_block - moves.first_block
        changed = np.flatnonzero(moves.kept & ~is_codon & ((has_indel != 0) | is_turned))
        changes = np.column_stack([changed, *(column[changed] for column in (chains, *moves[3:]))])
        for index, chain, lost_left, lost_right, first, last in changes.tolist():
            record = records[index]
            if (phase := record.phase).isdecimal():
                lost = lost_right if record.strand == "-" else lost_left
                phase = str((int(phase) - lost) % 3)
            attributes = self._with_new_probs(record, chain, slice(first, last + 1))
            records[index] = record._replace(phase=phase, attributes=attributes)
        for index in np.flatnonzero(np.isin(rows, features.citing_positions)).tolist():
            place = chains[index], starts[index], stops[index], is_turned[index]
            records[index] = self._with_new_positions(records[index], *place)
        for index in np.flatnonzero(is_turned).tolist():
            strand = records[index].strand
            records[index] = records[index]._replace(strand=OTHER_STRAND.get(strand, strand))
        if self._result.structure:
            self._rename(features, records, rows, chains, chromosomes != self._namesakes[contigs])
        return _kept(
            features, rows, records, starts < stops, np.array([chromosomes, starts, stops])
        )

    def _rename(
        self, features: Features, records: list[GffRecord], rows: Ints, chains: Ints, moved: Flags
    ) -> None:
        """Copies get new ids. So do Evolver's genes, where their number may be taken."""
        suffixes, genes = self._suffixes(chains), features.gene_indices
        uses = Counter(number for _, number in set(genes.values()))
        highest, numbers = max(uses, default=0), dict[object, int]()
        for index in sorted({*suffixes, *np.flatnonzero(moved & bool(genes)).tolist()}):
            attributes, suffix = records[index].attributes, suffixes.get(index, "")
            if (gene := genes.get(rows[index])) and (suffix or uses[gene[1]] > 1):
                number = numbers.setdefault((gene, suffix), highest + 1 + len(numbers))
                attributes = with_gene_index(attributes, number)
            records[index] = records[index]._replace(attributes=with_suffix(attributes, suffix))

    def _with_new_probs(self, record: GffRecord, chain: int, blocks: slice) -> str:
        if (probs := read_probs(record)) is None:
            return record.attributes
        routes, origin = self._routes, self._routes.inside(chain, record.start)
        spans = routes.starts[blocks], routes.stops[blocks], routes.shifts[blocks]
        carried = _carry(probs, int(origin), *spans)
        return with_probs(record.attributes, carried[:: routes.chains.strand[chain]])

    def _with_new_positions(
        self, record: GffRecord, chain: int, start: int, stop: int, is_turned: bool
    ) -> GffRecord:
        """A base that an attribute names, if it is lost, gives way to the survivor before it."""
        routes, ends = self._routes, (start + 1, stop)[:: -1 if is_turned else 1]
        own_ends = {record.start + 1: ends[0], record.stop: ends[1]}
        last = max(routes.root_lengths[routes.chains.chromosome[chain]], record.stop)

        def moved(old: int) -> int:
            if old > last or old in own_ends:
                return own_ends.get(old, old)
            chains, place = np.array([[chain], [old]])
            reached = np.maximum(routes.moves(chains, place, place).stops, 1)
            return int(routes.placed(chains, reached - 1, reached)[1][0])

        return record._replace(attributes=with_positions(record.attributes, moved, is_turned))


def _kept(
    features: Features, rows: Ints, records: Sequence[Record], kept: Flags, places: Ints
) -> Lifted:
    lost = len(features.records) - int(np.count_nonzero(np.bincount(rows[kept])))
    chromosomes, starts, stops = places[:, kept].tolist()
    survivors = list(compress(records, kept.tolist()))
    return Lifted(survivors, chromosomes, starts, stops, features.is_gff3, lost)


@kernel
def _carry(probs: Bytes, origin: int, starts: Ints, stops: Ints, shifts: Ints) -> Bytes:
    """Bases keep their values. New ones take the highest from one survivor to the next."""
    size = min(origin + len(probs), stops[-1]) + shifts[-1] - max(origin, starts[0]) - shifts[0]
    carried = np.empty(size, np.uint8)
    written = previous = 0
    for index in range(len(starts)):
        start, stop = max(starts[index] - origin, 0), min(stops[index] - origin, len(probs))
        if index:
            inserted = starts[index] + shifts[index] - stops[index - 1] - shifts[index - 1]
            carried[written : written + inserted] = probs[previous - 1 : start + 1].max()
            written += inserted
        copy_items(carried, written, probs, start, stop - start)
        written, previous = written + stop - start, stop
    return carried
