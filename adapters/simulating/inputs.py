"""Read and check all that the settings name, and from that plan the simulations."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tree_sim.calibration import Calibration
from tree_sim.errors import InputError, some, unknown
from tree_sim.methylation import UNMETHYLATED
from tree_sim.models.interface import MutationModel
from tree_sim.rate_variation import RateVariation
from tree_sim.root_sample import sample_root
from tree_sim.roots import Contig
from tree_sim.simulation import Simulation
from tree_sim.streams import stream_key
from tree_sim.structure.rates import Structure
from tree_sim.tree import Tree

from ..annotations.features import Features, constrained, read_features
from ..annotations.genes import with_genes
from ..annotations.selection import Gene, coding_of, read_genes
from ..readers.fasta import read_root
from ..readers.trees import read_trees
from ..running.executors import thread_count
from ..writers.formats import FORMATS
from ..writers.names import safe_names
from .limits import check_lengths
from .models import resolve_model
from .settings import OF_SELECTION, Settings, UsageError
from .structure import check_fit, read_structure
from .values import Model

_WINDOWS_FOR_NOTE = 64

_log = logging.getLogger("evolstm")


class InputTree(NamedTuple):
    given: Tree
    tree: Tree  # scaled, and with names that every format can hold
    clades: list[int]  # the node of each clade model
    reference: int


class Inputs(NamedTuple):
    trees: list[InputTree]
    models: list[MutationModel]  # the main one, then each clade's
    variation: RateVariation
    root: Sequence[Contig] | int  # with its constraints, or the length of one to draw
    root_checksum: str | None = None
    annotations: Sequence[Features] = ()
    structure: Structure | None = None
    library_checksum: str | None = None  # of a user's own mobile elements
    genes: Sequence[Gene] = ()

    @property
    def renamed(self) -> dict[str, str]:
        pairs = (zip(each.given.names, each.tree.names, strict=True) for each in self.trees)
        return {old: new for names in pairs for old, new in names if old != new}


def plan(settings: Settings, inputs: Inputs) -> list[Simulation]:
    """One simulation for each tree. This reads nothing, draws nothing and cannot fail."""
    assert settings.seed is not None
    formats = [FORMATS[name] for name in settings.formats]
    calibration = Calibration(thread_count(settings.threads))
    simulations = []
    for index, (_, tree, clades, reference) in enumerate(inputs.trees):
        rows = tuple(range(len(tree))) if settings.ancestors else tree.tips
        needed = set(range(len(tree)) if inputs.annotations else ())
        needed.update(reference for form in formats if form.needs_reference)
        simulation = Simulation(
            tree=tree,
            root=inputs.root,
            model=inputs.models[0],
            # With one seed, the trees of a file would share their mutations.
            seed=stream_key("tree", settings.seed, index) if index else settings.seed,
            rows=rows,
            hidden_rows=sorted(needed.difference(rows)),
            reference=reference,
            clade_models=dict(zip(clades, inputs.models[1:], strict=True)),
            rate_variation=inputs.variation,
            raw_lengths=settings.raw_lengths,
            log_events=any(form.needs_events for form in formats),
            structure=inputs.structure,
            calibration=calibration,
        )
        simulations.append(simulation)
    return simulations


def read_inputs(settings: Settings, spool_folder: Path | None = None) -> Inputs:
    """The root, which may be large, comes last. It waits in `spool_folder`, if given."""
    if settings.tree is None:
        raise UsageError("no tree was given: pass --tree")
    if settings.root is None and settings.length is None:
        raise UsageError("no root was given: pass --root FASTA, or --length N to draw one")
    if settings.annotations and settings.root is None:
        raise UsageError("annotations describe a given root: pass --root FASTA, and not --length")
    if settings.accept_column and not settings.annotations:
        raise UsageError("--accept-column is for a BED file, and none is among the --annotations")
    given = (
        [settings.tree]
        if isinstance(settings.tree, Tree)
        else read_trees(settings.tree, negative_as_zero=settings.negative_as_zero)
    )
    trees = [_checked_tree(tree, settings) for tree in given]
    by_site = settings.gamma_shape, settings.gamma_categories, settings.invariant_sites
    rates = RateVariation(*by_site, methylation=settings.methylation)
    rates = _with_regional_rates(rates, settings.regional_rates)
    models = [resolve_model(settings.model, settings.model_options)]
    models += [resolve_model(entry.model, entry.model_options) for entry in settings.clade_models]
    structure, library = read_structure(settings.structure) if settings.structure else (None, None)
    inputs = Inputs(trees, models, rates, settings.length or 0, None, (), structure, library)
    longest = settings.length or 0
    if structure:
        _check_formats(settings.formats, structure)
    if settings.root:
        contigs, checksum = read_root(settings.root, spool_folder)
        lengths = {contig.name: len(contig.letters) for contig in contigs}
        annotations = [read_features(path, lengths) for path in settings.annotations]
        inputs = with_root(inputs, contigs, annotations, settings)._replace(root_checksum=checksum)
        longest = max(lengths.values())
    _check_genes(settings, inputs.genes)
    if structure and settings.structure:
        check_fit(settings.structure, structure, longest)
    _note_assumptions(inputs)
    return inputs


def with_root(
    inputs: Inputs, contigs: Sequence[Contig], annotations: Sequence[Features], settings: Settings
) -> Inputs:
    genes = read_genes(contigs, annotations, settings) if settings.keep_frame else []
    coding = coding_of(genes, contigs, settings)
    contigs = constrained(contigs, annotations, settings.accept_column, coding)
    contigs = with_genes(contigs, annotations) if inputs.structure else contigs
    return inputs._replace(root=contigs, annotations=annotations, genes=genes)


def _with_regional_rates(rates: RateVariation, given: Model) -> RateVariation:
    if given in ("own", "none"):
        return rates if given == "own" else replace(rates, regional=())
    try:
        lender = resolve_model(given, {})
    except InputError as error:
        raise InputError(f"regional-rates: give own, none or a model, but {error}") from None
    if not lender.regional_variances:
        raise InputError(f"regional-rates: the model {given} has none to lend; evolstm has")
    return replace(rates, regional=lender.regional_variances, indel_power=lender.indel_power)


def _check_genes(settings: Settings, genes: Sequence[Gene]) -> None:
    if not genes and any(FORMATS[name].needs_genes for name in settings.formats):
        raise UsageError(
            "the format genes needs --annotations with CDS records, which are kept in frame"
        )
    given = [name for name in OF_SELECTION if getattr(settings, name) != getattr(Settings(), name)]
    if given and not (genes and settings.selection):
        _log.warning(
            "No CDS is under selection, so these have no effect: %s.",
            ", ".join(given).replace("_", "-"),
        )


def _check_formats(formats: Sequence[str], structure: Structure) -> None:
    for name in formats:
        if FORMATS[name].needs_one_order and (kinds := structure.reordering_kinds):
            raise InputError(
                f"{name} needs one order of columns for all genomes, and there is none after "
                f"the structure's {some(kinds, 9)}; write maf or single-copy-maf"
            )


def _checked_tree(given: Tree, settings: Settings) -> InputTree:
    scaled = settings.scale is not None
    tree = replace(given.scaled(settings.factor), names=tuple(safe_names(given.names)))
    check_lengths(tree, settings.raw_lengths, settings.allow_long_branches, scaled)

    def node_named(name: str, setting: str) -> int:
        """By its name in the tree as given, or as written."""
        for names in (given.names, tree.names):
            if name in names:
                return names.index(name)
        raise InputError(f"{setting}: {unknown('node', name, given.names)}")

    clades: list[int] = []
    for entry in settings.clade_models:
        node = tree.common_ancestor([node_named(name, "clade-models") for name in entry.clade])
        if node in clades:
            raise InputError(f"clade-models: two entries name the clade {tree.names[node]!r}")
        clades.append(node)
    reference = node_named(settings.reference, "reference") if settings.reference else 0
    return InputTree(given, tree, clades, reference)


def _note_assumptions(inputs: Inputs) -> None:
    if len(inputs.trees) > 1:
        _log.warning("The tree file holds %d trees; each is simulated.", len(inputs.trees))
    if tree := next((each.tree for each in inputs.trees if len(each.tree.children[0]) > 2), None):
        _log.warning(
            "The tree may be unrooted. The root was put at its outermost node, %s, above %s.",
            tree.names[0],
            some([tree.names[node] for node in tree.children[0]], 3, " and {:,} more"),
        )
    is_heeded = any(model.reads_methylation for model in inputs.models)
    if is_heeded and inputs.variation.methylation == "auto" and not isinstance(inputs.root, int):
        classes = sample_root(inputs.root, _WINDOWS_FOR_NOTE, "auto").methylation
        if 2 * (count := np.count_nonzero(classes == UNMETHYLATED)) > len(classes):
            _log.warning(
                "About %.0f%% of the root has no CpG deficit, and was taken as unmethylated: its "
                "CpGs are no hotspots. --methylation all would make them so.",
                100 * count / len(classes),
            )
    renamed = inputs.renamed
    note_renamed(renamed, renamed.values())


def note_renamed(given: Iterable[str], written: Iterable[str]) -> None:
    if pairs := [
        f"{old!r} as {new}" for old, new in zip(given, written, strict=True) if old != new
    ]:
        _log.warning(
            "So that every format can hold them, names are written %s.",
            some(pairs, 3, " and {:,} more"),
        )
