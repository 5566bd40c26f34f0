"""What the genome-scale events did: structure.tsv, pieces.tsv and each node's mobile elements."""

from collections.abc import Iterator
from itertools import chain
from urllib.parse import quote

import numpy as np

from tree_sim.arrays import Ints
from tree_sim.genomes import PLUS
from tree_sim.homology import Copy
from tree_sim.structure.outcome import Outcome
from tree_sim.structure.rates import DUPLICATION, KINDS, MOBILE

from ..results import Result
from .destination import Destination, Piece
from .names import safe_names, tsv_cell
from .tables import Column, chosen, decimal, table_pieces

GFF3_HEADER = b"##gff-version 3\n"

_EVENTS_HEADER = b"node\tkind\tlength\tid\ttime\tdetail\tstrand\tchromosome\tstart\tend\tgrowth\n"
_PIECES_HEADER = b"node\tchromosome\tcontig\tstart\tend\tstrand\n"


def write_structure(result: Result, destination: Destination) -> None:
    write_event_table(result, destination)
    if has_elements(result):
        for node, stem in enumerate(safe_names(result.tree.names, for_paths=True)):
            pieces = chain([GFF3_HEADER], element_pieces(result, node))
            destination.write(f"elements/{stem}.gff3", pieces)


def has_elements(result: Result) -> bool:
    return bool(result.structure and "mobile" in result.structure.structure.kinds)


def event_name(result: Result, event: int) -> str:
    """As in human.12, for the twelfth on the edge above that node."""
    assert result.structure
    node = result.structure.events["node"][event]
    return f"{result.tree.names[node]}.{result.structure.numbers[event]}"


def copy_suffix(result: Result, copy: Copy) -> str:
    """What follows the names in a copy: each duplication that made it."""
    return "".join(f"-{event_name(result, event)}" for event in copy)


def write_event_table(result: Result, destination: Destination) -> None:
    if outcome := result.structure:
        nodes = np.unique(outcome.events["node"]).tolist()
        pieces = (_event_pieces(outcome, node, result.tree.names[node]) for node in nodes)
        destination.write("structure.tsv", chain([_EVENTS_HEADER], chain.from_iterable(pieces)))


def _event_pieces(outcome: Outcome, node: int, name: str) -> Iterator[Piece]:
    first, stop = outcome.event_offsets[node : node + 2]
    placed = np.flatnonzero(outcome.events["placed"][first:stop])
    events, growth = outcome.events[first + placed], outcome.growth[first + placed]
    chromosome, start, end = outcome.places(node, events)
    families = (tsv_cell(family.name) for family in outcome.structure.library)
    detail = np.where(events["kind"] == MOBILE, 3 + events["source"], 0)
    detail += (events["kind"] == DUPLICATION) * (1 + events["tandem"])
    return table_pieces(
        *(f"{name}\t", chosen(KINDS, events["kind"]), "\t", events["length"]),
        *(f"\t{name}.", outcome.numbers[first + placed], "\t", *decimal(events["time"])),
        *("\t", chosen([".", "dispersed", "tandem", *families], detail), _signs(events["strand"])),
        *("\t", chosen([".", *map(tsv_cell, outcome.chromosome_names(node))], chromosome + 1)),
        *("\t", Column(start, ["."]), "\t", Column(end, ["."])),
        *(chosen(["\t", "\t-"], growth < 0), np.abs(growth), "\n"),
    )


def _signs(strands: Ints) -> Column:
    return chosen(["\t-", "\t+"], strands == PLUS)


def write_pieces(result: Result, destination: Destination) -> None:
    contigs = [tsv_cell(contig.name) for contig in result.contigs]

    def pieces(node: int) -> Iterator[Piece]:
        assert result.structure
        genome = result.structure.genome(node)
        chromosome, contig, start, stop, strand = genome.pieces
        return table_pieces(
            *(f"{result.tree.names[node]}\t", chosen([*map(tsv_cell, genome.names)], chromosome)),
            *("\t", chosen(contigs, contig), "\t", start, "\t", stop, _signs(strand), "\n"),
        )

    lines = chain.from_iterable(map(pieces, range(len(result.tree))))
    destination.write("pieces.tsv", chain([_PIECES_HEADER], lines))


def element_pieces(result: Result, node: int) -> Iterator[Piece]:
    """GFF3, with a record for each fragment. Those of one insertion share its name."""
    outcome = result.structure
    assert outcome
    found = outcome.elements(node)
    events, names = outcome.events[found.event], result.tree.names
    family = chosen([quote(f.name, "#/|:") for f in outcome.structure.library], events["source"])
    edges, edge = np.unique(events["node"], return_inverse=True)
    return table_pieces(
        chosen([*map(gff_escaped, outcome.chromosome_names(node))], found.chromosome),
        *("\tEvoLSTM\tmobile_genetic_element\t", found.start + 1, "\t", found.stop, "\t."),
        *(_signs(found.strand), f"\t.\tID=element-{names[node]}.", np.arange(1, len(events) + 1)),
        *(
            ";Name=",
            family,
            ";Target=",
            family,
            " ",
            found.family_start + 1,
            " ",
            found.family_stop,
        ),
        chosen([f";insertion={names[each]}." for each in edges.tolist()], edge),
        *(outcome.numbers[found.event], "\n"),
    )


def gff_escaped(chromosome: str) -> str:
    return quote(chromosome, ":^*$@!+?|")
