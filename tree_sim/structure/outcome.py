"""A history once its bases have evolved: each node's genome, mobile elements and events."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Ints, Records
from ..genomes import PLUS, Genome, Pieces
from .history import History
from .rates import KINDS, Structure
from .records import REMOVE, SLOTS
from .rope import NO_ELEMENT

NOWHERE = -1


class Findings(NamedTuple):
    """A segment's answer to its script."""

    edit_sizes: Ints  # the bases that each inserted or deleted
    spans: Ints  # the start and stop of each tract that was asked for


class Elements(NamedTuple):
    """The fragments of mobile elements in a genome, in order, with their tails."""

    chromosome: Ints
    start: Ints
    stop: Ints
    strand: Ints
    event: Ints  # the one that inserted it
    family_start: Ints  # along the family, where a tail goes on past its end
    family_stop: Ints


class Places(NamedTuple):
    """Where events lie in a genome: NOWHERE if later ones parted them."""

    chromosome: Ints
    start: Ints
    stop: Ints


class _Placed(NamedTuple):
    tracts: Records
    chromosome: Ints
    spans: Ints  # in the node's rows
    offsets: Ints  # on the chromosome


class Outcome:
    """Add each segment's findings in turn, and then ask."""

    def __init__(self, structure: Structure, history: History) -> None:
        self.structure, self.events, self._history = structure, history.events, history
        self._contigs = np.empty(len(history.slot_counts), np.int64)
        self._edit_sizes = np.empty(len(history.edits), np.int64)
        self._spans = np.empty((len(history.tracts), 2), np.int64)
        self._added = 0
        #: Gives a node's chromosomes other names.
        self.rename: Callable[[int, list[str]], list[str]] = lambda node, names: names

    def add(self, findings: Findings, contig: int, node_starts: Ints) -> None:
        history, segment = self._history, self._added
        tracts = history.tracts_of(segment)
        nodes = history.tract_offsets.searchsorted(tracts, "right") - 1
        self._spans[tracts] = findings.spans + node_starts[nodes, np.newaxis]
        self._edit_sizes[history.edits_of(segment)] = findings.edit_sizes
        self._contigs[segment], self._added = contig, segment + 1

    def counts(self, placed: bool) -> dict[str, int]:
        """Of each kind that may happen: the events that did, or those that fitted nowhere."""
        counts = np.bincount(self.events["kind"][self.events["placed"] == placed], None, len(KINDS))
        return {kind: int(counts[KINDS.index(kind)]) for kind in self.structure.kinds}

    @cached_property
    def event_offsets(self) -> Ints:
        """Where each node's events start, and then their end."""
        return np.searchsorted(self.events["node"], np.arange(len(self._history.names) + 1))

    @cached_property
    def numbers(self) -> Ints:
        """Each placed event's number on its edge, from 1."""
        passed = np.append(0, np.cumsum(self.events["placed"]))
        return np.asarray(passed[1:] - passed[self.event_offsets[self.events["node"]]])

    @cached_property
    def growth(self) -> Ints:
        """The bases that each event added to the genome; negative for a deletion."""
        edits = self._history.edits
        return self._by_event(np.where(edits["action"] == REMOVE, -1, 1) * self._edit_sizes)

    @cached_property
    def indel_counts(self) -> Ints:
        """How many insertions or deletions each event is, in the store's log and counts."""
        return self._by_event(self._edit_sizes > 0)

    def _by_event(self, values: Ints | Flags) -> Ints:
        return np.bincount(self._history.edits["event"], values, len(self.events)).astype(np.int64)

    def chromosome_names(self, node: int) -> list[str]:
        own = self._history.tracts["chromosome"][
            slice(*self._history.tract_offsets[node : node + 2])
        ]
        numbers = own[np.diff(own, prepend=-1) != 0].tolist()
        return self.rename(node, [self._history.names[node][n] for n in numbers])

    def genome(self, node: int) -> Genome:
        tracts, chromosome, spans, _ = self._placed(node)
        held = spans[:, 1] > spans[:, 0]
        contig, strand = self._contigs[tracts["segment"]], tracts["strand"].astype(np.int64)
        columns = np.array([chromosome, contig, *spans.T, strand])[:, held]
        before, after = Pieces(*columns[:, :-1]), Pieces(*columns[:, 1:])
        goes_on = (
            (after.chromosome == before.chromosome)
            & (after.contig == before.contig)
            & (after.strand == before.strand)
            & np.where(after.strand == PLUS, after.start == before.stop, after.stop == before.start)
        )
        firsts = np.flatnonzero(np.append(True, ~goes_on)[: columns.shape[1]])
        pieces = Pieces(*columns[:, firsts].copy())._replace(
            start=np.minimum.reduceat(columns[2], firsts),
            stop=np.maximum.reduceat(columns[3], firsts),
        )
        return Genome(self.chromosome_names(node), pieces)

    def elements(self, node: int) -> Elements:
        tracts, chromosome, spans, offsets = self._placed(node)
        sizes = spans[:, 1] - spans[:, 0]
        chosen = (tracts["element"] != NO_ELEMENT) & (sizes > 0)
        tracts, start = tracts[chosen], offsets[chosen]
        events = self.events[tracts["element"]]
        lengths = np.array([len(family.letters) for family in self.structure.library], np.int64)
        from_end = events["body"] + events["tail"] - tracts["origin"] - tracts["length"]
        first = np.where(events["stored_strand"] == PLUS, tracts["origin"], from_end)
        first += lengths[events["source"]] - events["body"]
        strand = (tracts["strand"] * events["stored_strand"]).astype(np.int64)
        where = chromosome[chosen], start, start + sizes[chosen], strand
        return Elements(*where, tracts["element"].astype(np.int64), first, first + tracts["length"])

    def places(self, node: int, events: Records) -> Places:
        """Of events that the node has inherited, or that happened on the edge above it."""
        tracts, chromosome, spans, offsets = self._placed(node)
        firsts = tracts["segment"].astype(np.int64) * SLOTS + tracts["slot"]
        order = np.argsort(firsts)
        slots, faces_on = np.divmod([events["first"], events["last"]], 2)
        at = order[firsts[order].searchsorted(slots, "right") - 1]
        is_there = (firsts[at] <= slots) & (slots < firsts[at] + tracts["length"][at])
        is_right_end = faces_on == (tracts["strand"][at] == PLUS)
        ends = offsets[at] + is_right_end * (spans[at, 1] - spans[at, 0])
        found = is_there.all(axis=0) & (chromosome[at[0]] == chromosome[at[1]]) & events["placed"]
        places = chromosome[at[0]], ends.min(axis=0), ends.max(axis=0)
        return Places(*np.where(found, places, NOWHERE))

    def _placed(self, node: int) -> _Placed:
        own = slice(*self._history.tract_offsets[node : node + 2])
        tracts, spans = self._history.tracts[own], self._spans[own]
        is_first = np.diff(tracts["chromosome"], prepend=-1) != 0
        chromosome, sizes = np.cumsum(is_first) - 1, spans[:, 1] - spans[:, 0]
        passed = np.cumsum(sizes) - sizes
        return _Placed(tracts, chromosome, spans, passed - passed[is_first][chromosome])
