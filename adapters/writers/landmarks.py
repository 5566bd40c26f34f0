"""copies.tsv and breakpoints.tsv: what a MAF cannot say of each aligned genome, for scoring."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np

from tree_sim.homology import copy_spans
from tree_sim.structure.outcome import NOWHERE
from tree_sim.structure.rates import KINDS

from ..results import Result
from .destination import Destination, Piece
from .names import tsv_cell
from .structure import copy_suffix
from .tables import Column, chosen, table_pieces

_PLACE = b"node\tchromosome\tstart\tend\t"


def write_landmarks(result: Result, destination: Destination) -> None:
    files = {"copies": (b"copy\n", _copies), "breakpoints": (b"kind\tlength\tid\n", _events)}
    nodes = dict.fromkeys([*result.rows, *{result.reference}.intersection(result.row_of)])
    for name, (header, pieces) in files.items() if result.structure else ():
        lines = chain.from_iterable(map(partial(pieces, result), nodes))
        destination.write(f"{name}.tsv", chain([_PLACE + header], lines))


def _places(result: Result, node: int, *columns: np.ndarray) -> list[str | np.ndarray | Column]:
    chromosomes = chosen([*map(tsv_cell, result.genome(node).names)], columns[0])
    return [f"{result.tree.names[node]}\t", chromosomes, "\t", columns[1], "\t", columns[2], "\t"]


def _copies(result: Result, node: int) -> Iterator[Piece]:
    found = copy_spans(result, node)
    names = chosen([copy_suffix(result, copy)[1:] for copy in found.copies], found.copy)
    return table_pieces(*_places(result, node, *found[:3]), names, "\n")


def _events(result: Result, node: int) -> Iterator[Piece]:
    outcome, edges = result.structure, [node]
    assert outcome
    while edges[-1]:
        edges.append(result.tree.parents[edges[-1]])
    inherited = np.concatenate([np.arange(*outcome.event_offsets[n : n + 2]) for n in edges[::-1]])
    places = np.array(outcome.places(node, outcome.events[inherited]))
    inherited, places = inherited[places[0] != NOWHERE], places[:, places[0] != NOWHERE]
    events, on_path = outcome.events[inherited], sorted(edges)
    return table_pieces(
        *_places(result, node, *places),
        *(chosen(KINDS, events["kind"]), "\t", events["length"], "\t"),
        chosen([result.tree.names[n] for n in on_path], np.searchsorted(on_path, events["node"])),
        *(".", outcome.numbers[inherited], "\n"),
    )
