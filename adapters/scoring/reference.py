"""The run's reference genome. Where the true alignment has no row of it, its pairwise files do."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tree_sim.arrays import Ints
from tree_sim.errors import InputError

from ..readers.aligners.aligned_rows import read_fasta
from ..readers.config import read_config
from ..writers.names import safe_names
from .names import NameMatcher
from .placing import PAIRWISE_FOLDERS
from .positions.collector import RunCollector
from .positions.runs import Runs
from .prediction import Prediction
from .truth import Truth, tree_beside

_DEEPEST_REPLICATE = 3  # in OUT/treeN/repN/


def with_reference(truth: Truth) -> Truth:
    """Knowing whose genome a reference.fa beside the truth holds, and its sequences."""
    fasta = truth.beside("reference.fa")
    genome = _reference_node(truth.path) if fasta else None
    if genome in truth.genomes:
        return replace(truth, reference=genome)
    if fasta is None or genome not in truth.ancestors:
        return truth
    sequences, records = truth.sequences, list(read_fasta(fasta))
    collector = RunCollector(sequences, learn=True, check=True)
    names = NameMatcher(truth)
    contigs = [names.true_spelling(record.name.decode(errors="replace")) for record in records]
    for record, contig in zip(records, contigs, strict=True):
        letters = record.text
        position = sequences.position(sequences.add(f"{genome}.{contig}", len(letters)))
        collector.add_row(letters, position, f"{fasta}, line {record.line}", aligned=False)
    collector.finish()
    owners = np.append(truth.genome_of_sequence, np.full(len(records), len(truth.genomes)))
    genomes = [*truth.genomes, genome]
    return replace(truth, genomes=genomes, genome_of_sequence=owners, reference=genome)


def _reference_node(path: Path) -> str | None:
    records = [folder / "run.yaml" for folder in path.absolute().parents[:_DEEPEST_REPLICATE]]
    record, tree = next(filter(Path.is_file, records), None), tree_beside(path)
    if record is None or tree is None:
        return None
    settings, renamed = map(read_config(record).get, ("settings", "renamed"))
    if not (isinstance(settings, dict) and isinstance(renamed, dict)):
        return None
    name = str(settings.get("reference") or tree.names[0])
    return str(renamed.get(name, name))


def with_reference_pairs(truth: Truth) -> Truth:
    """With the true pairs between the reference and each tip, in columns of their own."""
    assert truth.reference is not None
    stems = safe_names(truth.tips, for_paths=True)
    for kind in PAIRWISE_FOLDERS:
        if len(
            paths := [path for s in stems if (path := truth.beside(f"{kind}/{s}.{kind}"))]
        ) == len(stems):
            break
    else:
        raise InputError(truth.lacks(truth.reference))
    added, first = Prediction(paths, truth).runs, truth.layout.column_spans.stops.max(initial=0)
    runs = _appended(truth.runs, added.positions, first + added.columns, added.lengths)
    width = added.column_spans.stops.max(initial=1)
    return replace(truth, runs=runs.tidied(), layout=_appended(truth.layout, first, first, width))


def _appended(runs: Runs, *more: Ints) -> Runs:
    return Runs(*map(np.append, (runs.positions, runs.columns, runs.lengths), more))
