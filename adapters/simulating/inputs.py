"""Read and check all that the settings name, and from that plan the simulations."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tree_sim.accelerate import has_compiled
from tree_sim.calibration import Calibration
from tree_sim.errors import InputError, some
from tree_sim.methylation import UNMETHYLATED
from tree_sim.models.interface import CompiledModel, MutationModel
from tree_sim.rate_variation import RateVariation
from tree_sim.root_sample import sample_root
from tree_sim.roots import Contig, root_length
from tree_sim.simulation import Simulation
from tree_sim.streams import stream_key
from tree_sim.structure.rates import Structure

from ..annotations.features import Features, constrained, read_features
from ..annotations.genes import with_genes
from ..annotations.selection import Gene, coding_of, read_genes
from ..readers.fasta import read_root, root_in_memory
from ..readers.loci import read_loci
from ..running.executors import thread_count
from ..writers.formats import FORMATS
from .limits import LONGEST_ROOT
from .models import resolve_model
from .settings import OF_SELECTION, Settings, UsageError
from .structure import check_fit, read_structure
from .trees import InputTree, checked_tree, length_of_spans
from .values import Model

_WINDOWS_FOR_NOTE = 64
_USUAL = Settings()

_log = logging.getLogger("evolstm")


class Inputs(NamedTuple):
    trees: list[InputTree]
    models: list[MutationModel]  # the main one, then each clade's
    variation: RateVariation  # the first tree's
    root: Sequence[Contig] | int  # with its constraints, or the length of the first one to draw
    root_checksum: str | None = None
    annotations: Sequence[Features] = ()
    structure: Structure | None = None
    library_checksum: str | None = None  # of a user's own mobile elements
    genes: Sequence[Gene] = ()
    lengths: Sequence[int] = ()  # by tree, if their drawn roots differ
    variations: Sequence[RateVariation] = ()  # by tree, if they differ

    @property
    def renamed(self) -> dict[str, str]:
        changed = (each for each in self.trees if each.given.names != each.tree.names)
        pairs = (zip(each.given.names, each.tree.names, strict=True) for each in changed)
        return {old: new for names in pairs for old, new in names if old != new}


def plan(
    settings: Settings, inputs: Inputs, calibration: Calibration | None = None
) -> list[Simulation]:
    """One simulation for each tree. This reads nothing, draws nothing and cannot fail."""
    assert settings.seed is not None
    formats = [FORMATS[name] for name in settings.formats]
    needs_reference = any(form.needs_reference for form in formats)
    needs_events = any(form.needs_events for form in formats)
    calibration = calibration or Calibration(thread_count(settings.threads))
    simulations = []
    for index, each in enumerate(inputs.trees):
        tree, root = each.tree, inputs.lengths[index] if inputs.lengths else inputs.root
        rows = tuple(range(len(tree))) if settings.ancestors else tree.tips
        needed = range(len(tree)) if inputs.annotations else [each.reference] * needs_reference
        simulation = Simulation(
            tree=tree,
            root=root,
            model=inputs.models[0],
            # With one seed, the trees of a file would share their mutations.
            seed=stream_key("tree", settings.seed, index) if index else settings.seed,
            rows=rows,
            hidden_rows=sorted(set(needed).difference(rows)) if needed else (),
            reference=each.reference,
            clade_models=dict(zip(each.clades, inputs.models[1:], strict=True)),
            rate_variation=inputs.variations[index] if inputs.variations else inputs.variation,
            raw_lengths=settings.raw_lengths,
            log_events=needs_events,
            structure=inputs.structure,
            spans=each.spans(root_length(root)) if each.span_trees else (),
            calibration=calibration,
        )
        simulations.append(simulation)
    return simulations


def read_inputs(settings: Settings, spool_folder: Path | None = None) -> Inputs:
    """The root, which may be large, comes last. It waits in `spool_folder`, if given."""
    if settings.tree is None:
        raise UsageError("no tree was given: pass --tree")
    if settings.annotations and settings.root is None:
        raise UsageError("annotations describe a given root: pass --root FASTA, and not --length")
    if settings.accept_column and not settings.annotations:
        raise UsageError("--accept-column is for a BED file, and none is among the --annotations")
    loci = read_loci(settings.tree, settings.negative_as_zero)
    if settings.root is None and settings.length is None and not all(each.spans for each in loci):
        raise UsageError("no root was given: pass --root FASTA, or --length N to draw one")
    trees = [checked_tree(locus, settings) for locus in loci]
    rates = RateVariation(None, settings.gamma_categories, settings.invariant_sites)
    rates = _with_regional_rates(
        replace(rates, methylation=settings.methylation), settings.regional_rates
    )
    shapes = _for_each_tree(settings.gamma_shape, "gamma-shape", len(loci))
    by_shape = {shape: replace(rates, gamma_shape=shape) for shape in dict.fromkeys(shapes)}
    models = [resolve_model(settings.model, settings.model_options)]
    models += [resolve_model(entry.model, entry.model_options) for entry in settings.clade_models]
    structure, library = read_structure(settings.structure) if settings.structure else (None, None)
    inputs = Inputs(trees, models, by_shape[shapes[0]], 0, None, (), structure, library)
    if len(by_shape) > 1:
        inputs = inputs._replace(variations=[by_shape[shape] for shape in shapes])
    if structure:
        _check_formats(settings.formats, structure)
    if settings.root:
        contigs, checksum = (
            root_in_memory(settings.root)
            if isinstance(settings.root, Mapping)
            else read_root(settings.root, spool_folder)
        )
        lengths = {contig.name: len(contig.letters) for contig in contigs}
        for locus in (each for each in loci if each.spans):
            length_of_spans(locus, sum(lengths.values()))
        annotations = [read_features(path, lengths) for path in settings.annotations]
        inputs = with_root(inputs, contigs, annotations, settings)._replace(root_checksum=checksum)
        longest = max(lengths.values())
    else:
        pairs = zip(loci, _for_each_tree(settings.length, "length", len(loci)), strict=True)
        drawn = [length_of_spans(each, length) if each.spans else length for each, length in pairs]
        if (longest := max(drawn)) > LONGEST_ROOT:
            raise InputError(f"the spans add up to more than the limit of {LONGEST_ROOT:,} bases")
        inputs = inputs._replace(root=drawn[0], lengths=drawn if min(drawn) < longest else ())
    _check_genes(settings, inputs.genes)
    if structure and settings.structure:
        check_fit(settings.structure, structure, longest)
    if has_compiled():  # these take longest, and a rehearsal may be doing the others
        for model in (model for model in models if isinstance(model, CompiledModel)):
            model.compile()
    _note_assumptions(inputs, isinstance(settings.tree, tuple))
    return inputs


def _for_each_tree(value: Any, key: str, trees: int) -> Sequence[Any]:
    if isinstance(value, tuple) and len(value) != trees:
        raise UsageError(f"{key}: has {len(value):,} values for {trees:,} tree(s)")
    return value if isinstance(value, tuple) else [value] * trees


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
    given = [name for name in OF_SELECTION if getattr(settings, name) != getattr(_USUAL, name)]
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


def _note_assumptions(inputs: Inputs, is_list: bool) -> None:
    if len(inputs.trees) > 1 and not is_list:
        _log.warning("The tree file holds %d trees; each is simulated.", len(inputs.trees))
    shown = (each.tree for each in inputs.trees if not each.span_trees)
    if tree := next((tree for tree in shown if tree.parents.count(0) > 2), None):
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
