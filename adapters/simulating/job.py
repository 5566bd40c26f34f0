"""Read and check all that the settings name, then run the simulations and gather the results."""

import logging
import secrets
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from tree_sim.alignment import AlignedSegment
from tree_sim.calibration import Calibration
from tree_sim.constraints import RateVariation
from tree_sim.engine.lineage import ACCEPTED
from tree_sim.errors import InputError
from tree_sim.models.interface import MutationModel
from tree_sim.roots import Contig
from tree_sim.simulation import DRAWN_CONTIG, Simulation
from tree_sim.spool import Spool
from tree_sim.streams import stream_key
from tree_sim.tree import Tree

from ..annotations.features import Features, constrained, read_features
from ..readers.config import unknown
from ..readers.fasta import read_root
from ..readers.trees import read_trees
from ..results import AlignedContig, Result, SpooledSegment
from ..running.executors import open_executor, thread_count
from ..writers.formats import FORMATS
from ..writers.names import safe_names
from .limits import Room, check_lengths
from .models import resolve_model
from .settings import Settings, UsageError

#: Told the share of the job that has been simulated.
Progress = Callable[[float], None]

_MEMORY_BUDGET = 2**26
_FAIR_SAMPLE = 1000

_log = logging.getLogger("evolstm")


class Job:
    """One simulation for each of the trees. Big sequences wait in `spool_folder`, if given."""

    def __init__(self, settings: Settings, spool_folder: Path | None = None) -> None:
        if settings.tree is None:
            raise UsageError("no tree was given: pass --tree")
        if settings.root is None and settings.length is None:
            raise UsageError("no root was given: pass --root FASTA, or --length N to draw one")
        _check_together(settings)
        self.seed = secrets.randbelow(2**31) if settings.seed is None else settings.seed
        self.given_seed = self.seed
        self.settings, self._spool_folder = settings, spool_folder
        self.replicates = range(
            settings.first_replicate, settings.first_replicate + settings.replicates
        )
        self.scale = 1.0 if settings.scale is None else settings.scale
        self.given_trees = (
            [settings.tree]
            if isinstance(settings.tree, Tree)
            else read_trees(settings.tree, negative_as_zero=settings.negative_as_zero)
        )
        trees = [self._prepared(tree) for tree in self.given_trees]
        self.renamed = {
            old: new
            for given, tree in zip(self.given_trees, trees, strict=True)
            for old, new in zip(given.names, tree.names, strict=True)
            if old != new
        }
        variation = RateVariation(
            settings.gamma_shape, settings.gamma_categories, settings.invariant_sites
        )
        #: The main model, then each clade's.
        self.models = [
            resolve_model(settings.model, settings.model_options),
            *(resolve_model(entry.model, entry.model_options) for entry in settings.clade_models),
        ]
        clades = [
            self._clade_models(given, tree)
            for given, tree in zip(self.given_trees, trees, strict=True)
        ]
        self._references = [
            _node_named(settings.reference, given, tree, "reference") if settings.reference else 0
            for given, tree in zip(self.given_trees, trees, strict=True)
        ]
        self.root = read_root(settings.root, spool_folder) if settings.root else None
        self.contig_names = [c.name for c in self.root.contigs] if self.root else [DRAWN_CONTIG]
        self._root_lengths = (
            [len(c.letters) for c in self.root.contigs] if self.root else [settings.length or 0]
        )
        lengths = dict(zip(self.contig_names, self._root_lengths, strict=True))
        self.annotations = [read_features(path, lengths) for path in settings.annotations]
        root, calibration = self._constrained_root(self.annotations), Calibration()
        self.simulations = [
            Simulation(
                tree=tree,
                root=root,
                model=self.models[0],
                # With one seed, the trees of a file would share their mutations.
                seed=stream_key("tree", self.seed, index) if index else self.seed,
                rows=self._shown_rows(tree) + self._hidden_rows(tree, self._references[index]),
                clade_models=clades[index],
                rate_variation=variation,
                raw_lengths=settings.raw_lengths,
                log_events=any(FORMATS[name].needs_events for name in settings.format),
                calibration=calibration,
            )
            for index, tree in enumerate(trees)
        ]
        self._note_assumptions(trees)

    def reseed(self, *labels: object) -> None:
        """Give a job of one tree a seed that follows from its own and from the labels."""
        self.seed = stream_key(self.given_seed, *labels)
        self.simulations = [replace(self.simulations[0], seed=self.seed)]

    def results(
        self, room: Room, progress: Progress | None = None
    ) -> Generator[tuple[int, Result], None, None]:
        """Each tree's index with each of its replicates. Later ones are simulated meanwhile."""
        root_length, done = sum(self._root_lengths), 0
        count = len(self.simulations) * len(self.replicates)
        fewest_rows = min(len(self._shown_rows(simulation.tree)) for simulation in self.simulations)
        room.check(fewest_rows * root_length, 0, 0, count)
        unchecked = len(self.simulations) == 1  # other trees may be smaller than the first

        def watch(segment: AlignedSegment, spooled: SpooledSegment) -> None:
            nonlocal done, unchecked
            length = segment.root_stop - segment.root_start
            done += length
            if unchecked and length >= min(_FAIR_SAMPLE, root_length):
                unchecked, bases, scale = False, spooled.bases, root_length / length
                gaps = spooled.shown * spooled.width - bases
                events = int(segment.counts[:, :, ACCEPTED].sum())
                room.check(scale * bases, scale * gaps, scale * events, count)
            if progress:
                progress(done / (count * root_length))

        threads, scheduler = thread_count(self.settings.threads), self.settings.scheduler
        with ExitStack() as stack:
            executor, workers = None, 1
            if threads > 1 or scheduler:
                executor, workers = stack.enter_context(open_executor(threads, scheduler))
            for index, simulation in enumerate(self.simulations):
                segments = simulation.run(self.replicates, executor, workers)
                with closing(segments):  # type: ignore[type-var]
                    for replicate in self.replicates:
                        yield index, self._gather(index, replicate, segments, watch)

    def _gather(
        self,
        index: int,
        replicate: int,
        segments: Iterator[AlignedSegment],
        watch: Callable[[AlignedSegment, SpooledSegment], None],
    ) -> Result:
        simulation = self.simulations[index]
        tree, rows = simulation.tree, self._shown_rows(simulation.tree)
        spool = Spool(self._spool_folder, _MEMORY_BUDGET if self._spool_folder else np.inf)
        contigs, counts = [], np.zeros((len(tree), 3, 4), np.int64)
        for name, root_length in zip(self.contig_names, self._root_lengths, strict=True):
            contig = AlignedContig(name, [], np.zeros(len(tree), np.int64))
            for segment in segments:
                contig.add(segment, spool, len(rows))
                watch(segment, contig.segments[-1])
                counts += segment.counts
                if segment.root_stop == root_length:
                    break
            contigs.append(contig)
        hidden, reference = simulation.row_nodes[len(rows) :], self._references[index]
        return Result(tree, rows, contigs, counts, self.seed, replicate, hidden, reference)

    def _shown_rows(self, tree: Tree) -> tuple[int, ...]:
        return tuple(range(len(tree))) if self.settings.ancestors else tree.tips

    def _hidden_rows(self, tree: Tree, reference: int) -> tuple[int, ...]:
        needed = set(range(len(tree))) if self.annotations else set()
        if any(FORMATS[name].needs_reference for name in self.settings.format):
            needed.add(reference)
        return tuple(sorted(needed.difference(self._shown_rows(tree))))

    def _constrained_root(self, annotations: Sequence[Features]) -> Sequence[Contig] | int:
        if self.root is None:
            return self._root_lengths[0]
        column, keep_frame = self.settings.accept_column, self.settings.keep_frame
        return constrained(self.root.contigs, annotations, column, keep_frame)

    def _prepared(self, tree: Tree) -> Tree:
        settings = self.settings
        lengths = tuple(length * self.scale for length in tree.lengths)
        tree = replace(tree, names=tuple(safe_names(tree.names)), lengths=lengths)
        scaled = settings.scale is not None
        check_lengths(tree, settings.raw_lengths, settings.allow_long_branches, scaled)
        return tree

    def _clade_models(self, given: Tree, tree: Tree) -> dict[int, MutationModel]:
        models = {}
        for entry, model in zip(self.settings.clade_models, self.models[1:], strict=True):
            nodes = [_node_named(name, given, tree, "clade-models") for name in entry.clade]
            node = _common_ancestor(tree, nodes)
            if node in models:
                raise InputError(f"clade-models: two entries name the clade {tree.names[node]!r}")
            models[node] = model
        return models

    def _note_assumptions(self, trees: list[Tree]) -> None:
        if len(trees) > 1:
            _log.warning("The tree file holds %d trees; each is simulated.", len(trees))
        if unrooted := [tree for tree in trees if len(tree.children[0]) > 2]:
            tree = unrooted[0]
            _log.warning(
                "The tree may be unrooted. The root was put at its outermost node, %s, above %s.",
                tree.names[0],
                _some([tree.names[node] for node in tree.children[0]]),
            )
        note_renamed(self.renamed, self.renamed.values())


def note_renamed(given: Iterable[str], written: Iterable[str]) -> None:
    if pairs := [
        f"{old!r} as {new}" for old, new in zip(given, written, strict=True) if old != new
    ]:
        _log.warning("So that every format can hold them, names are written %s.", _some(pairs))


def _check_together(settings: Settings) -> None:
    if settings.annotations and settings.root is None:
        raise UsageError("annotations describe a given root: pass --root FASTA, and not --length")
    if settings.accept_column and not settings.annotations:
        raise UsageError("--accept-column is for a BED file, and none is among the --annotations")


def _node_named(name: str, given: Tree, tree: Tree, setting: str) -> int:
    """By its name in the tree as given, or as written."""
    for names in (given.names, tree.names):
        if name in names:
            return names.index(name)
    raise InputError(f"{setting}: {unknown('node', name, given.names)}")


def _common_ancestor(tree: Tree, nodes: Sequence[int]) -> int:
    # In pre-order, the last node's first ancestor that is not past the first node holds them all.
    ancestor, first = max(nodes), min(nodes)
    while ancestor > first:
        ancestor = tree.parents[ancestor]
    return ancestor


def _some(items: Sequence[str]) -> str:
    return ", ".join(items[:3]) + (f" and {len(items) - 3:,} more" if len(items) > 3 else "")
