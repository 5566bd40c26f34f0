"""One simulation of a benchmark, as the files that aligners and scoring need."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tree_sim.arrays import Bytes
from tree_sim.bases import BASE_LETTERS, LOWER_CASE
from tree_sim.events import DELETION, INSERTION
from tree_sim.store import joined_letters
from tree_sim.streams import stream_key
from tree_sim.tree import Tree

from ..results import Result
from ..simulating.api import write_result
from ..simulating.inputs import Inputs, plan
from ..simulating.models import resolve_model
from ..simulating.settings import Settings
from ..writers.destination import Destination
from ..writers.newick import newick_text
from .matching import measured_indels


@dataclass(frozen=True)
class Dataset:
    """All that a worker needs to run and score an aligner, so that no disk need be shared."""

    genomes: dict[str, dict[str, str]]  # by tip, and then by chromosome in order of name
    names_chromosomes: bool  # whether a sequence's name needs more than its tip
    files: dict[str, bytes]  # the truth, as `simulate` writes it
    facts: dict[str | None, dict[str, Any]]  # over all pairs (None), and over the reference's


@dataclass(frozen=True, eq=False)
class Case:
    """One model at one scale, in one replicate. `key` changes with anything that shapes it."""

    model: str
    scale: float
    replicate: int
    root: str
    settings: Settings
    inputs: Inputs
    key: str
    matches_indels: bool  # the settings' model is to run, with the indels of the inputs' model

    def simulate(self, unmask: bool, reference: str | None) -> Dataset:
        (simulation,) = plan(replace(self.settings, threads=1), self.inputs)
        if self.matches_indels:
            options = {**self.settings.model_options, **measured_indels(simulation, self.replicate)}
            simulation = replace(simulation, model=resolve_model(self.settings.model, options))
        (result,) = Result.each_of([simulation], [self.replicate])
        result = _with_blind_names(result)
        with tempfile.TemporaryDirectory(prefix="evolstm-") as folder:
            destination = Destination(Path(folder), self.settings.bgzip)
            write_result(result, destination, self.inputs, self.settings.formats)
            paths = filter(Path.is_file, Path(folder).rglob("*"))
            files = {str(path.relative_to(folder)): path.read_bytes() for path in paths}
        files["tree.nwk"] = f"{newick_text(result.tree)}\n".encode()
        genomes = {result.tree.names[tip]: _genome(result, tip, unmask) for tip in result.tree.tips}
        facts = {name: _facts(result, name) for name in {None, reference}}
        return Dataset(genomes, len(result.contigs) > 1 or bool(result.structure), files, facts)


def _with_blind_names(result: Result) -> Result:
    """With a structure, neither a chromosome's name nor its place tells which others it matches."""
    if not result.structure:
        return result

    def rename(node: int, names: list[str]) -> list[str]:
        random = np.random.default_rng(stream_key("names", result.seed, result.replicate, node))
        return [f"s{n + 1:0{len(str(len(names)))}}" for n in random.permutation(len(names))]

    result.structure.rename = rename
    return replace(result, rearranged={n: result.structure.genome(n) for n in result.rearranged})


def _genome(result: Result, tip: int, unmask: bool) -> dict[str, str]:
    held, named = result.chromosomes(tip), list(enumerate(result.genome(tip).names))
    named = sorted(named, key=lambda each: each[1]) if result.structure else named
    texts = {name: joined_letters(held.parts(index)).tobytes().decode() for index, name in named}
    return {name: text.upper() if unmask else text for name, text in texts.items()}


def _facts(result: Result, reference: str | None) -> dict[str, Any]:
    tree, pairs = result.tree, np.zeros(2, np.int64)
    hub = tree.tip_names.index(reference) if reference else None
    tips = [result.row_of[tip] for tip in tree.tips]
    for segment in result.segments:
        pairs += _identical_and_aligned(segment.gapped()[tips] & ~LOWER_CASE, hub)
    bases = result.counts.accepted_bases.sum(axis=0).tolist()
    return {
        "reference": reference or "",
        "divergence": _mean_distance(tree, reference),
        "identity": int(pairs[0]) / int(pairs[1]) if pairs[1] else None,
        **result.counts.totals,
        "inserted_bases": bases[INSERTION],
        "deleted_bases": bases[DELETION],
        "structural_events": sum(result.structure.counts(True).values()) if result.structure else 0,
    }


def _identical_and_aligned(capitals: Bytes, reference: int | None) -> tuple[int, int]:
    """The pairs of A, C, G and T in a column: all, or those with a base of the reference row."""
    depths, own = (
        np.array([(rows == base).sum(axis=0) for base in BASE_LETTERS.encode()])
        for rows in (capitals, capitals if reference is None else capitals[[reference]])
    )
    return int((own * (depths - 1)).sum()), int(own.sum(axis=0) @ (depths.sum(axis=0) - 1))


def _mean_distance(tree: Tree, reference: str | None) -> float:
    """Between two tips, or the reference and another, in expected substitutions per site."""
    tips = np.array([not children for children in tree.children], np.int64)
    firsts = tips * [reference in (None, name) for name in tree.names]
    for node in range(len(tree) - 1, 0, -1):
        for below in (tips, firsts):
            below[tree.parents[node]] += below[node]
    crossing = firsts * (tips[0] - tips) + (firsts[0] - firsts) * tips
    return float(np.array(tree.lengths) @ crossing / (firsts[0] * (tips[0] - 1)))
