"""The cases of a benchmark. Every model and scale gets the same root in a replicate."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version
from itertools import product
from typing import NamedTuple

import numpy as np

from tree_sim.bases import STORED_OF_LETTER, UNKNOWN
from tree_sim.errors import InputError, unknown
from tree_sim.models.interface import MutationModel
from tree_sim.roots import Contig
from tree_sim.streams import stream_key

from ..simulating.inputs import Inputs, plan, read_inputs, with_root
from ..simulating.limits import check_lengths
from ..simulating.models import model_facts, plain_value, resolve_model
from ..simulating.record import input_checksums
from ..simulating.settings import Settings
from ..writers.names import safe_names
from ..writers.newick import newick_text
from .config import Config, ModelEntry
from .datasets import Case
from .matching import INDEL_OPTIONS

MOST_BASES = 2_000_000_000  # the genomes and the truth travel to the workers in memory
_MOST_UNKNOWN = 0.1
# These are known by their checksums, or only extend a benchmark.
_NOT_IN_KEY = {"tree", "root", "length", "model", "model-options", "annotations", "regional-rates"}
_NOT_IN_KEY |= {"replicates", "first-replicate", "allow-long-branches"}
_SHOWN_APART = {"tree", "root", "length", "seed", "scale", "replicates", "format"}


class _Arm(NamedTuple):
    """One entry of `models`. If it matches another's indels, the inputs have that other model."""

    settings: Settings
    inputs: Inputs
    facts: dict[str, object]


class _Window(NamedTuple):
    contig: int
    start: int
    stop: int


class Plan:
    """Reads and checks every input before any aligner runs."""

    def __init__(self, config: Config) -> None:
        self._config, shared = config, config.shared
        models = {
            entry.name: _checked_model(entry, config.settings_of(entry)) for entry in config.models
        }
        self._arms = {entry.name: self._arm(entry, models) for entry in config.models}
        self._first = first = self._arms[config.models[0].name]
        if len(first.inputs.trees) > 1:
            raise InputError(f"{shared.tree}: holds several trees, but a benchmark takes one")
        if first.inputs.trees[0].span_trees:
            raise InputError(f"{shared.tree}: has spans, but a benchmark takes one whole tree")
        given, tree, *_ = first.inputs.trees[0]
        self.tree = replace(tree, lengths=given.scaled(shared.factor).lengths)
        for arm in self._arms.values():
            longest = self.tree.scaled(max(config.scales))
            check_lengths(longest, arm.settings.raw_lengths, shared.allow_long_branches)
        tips = self.tree.tip_names
        if len(tips) < 2:
            raise InputError("the tree has one tip, so there is nothing to align")
        renamed = first.inputs.renamed
        self.reference = config.reference and renamed.get(config.reference, config.reference)
        if self.reference and self.reference not in tips:
            raise InputError(f"reference: {unknown('tip', self.reference, tips)}")
        self._replicates = range(shared.first_replicate, shared.first_replicate + shared.replicates)
        (self._drawing,) = plan(first.settings, first.inputs)
        self._windows = self._choose_windows(config.window) if config.window else []
        bases = len(tips) * (config.window or sum(len(c.letters) for c in self._drawing.contigs(1)))
        if bases > MOST_BASES:
            raise InputError(f"the tips would hold {bases:,} bases; the limit is {MOST_BASES:,}")

    def _arm(self, entry: ModelEntry, models: dict[str, MutationModel]) -> _Arm:
        settings = self._config.settings_of(entry)
        settings = replace(settings, scale=settings.factor * min(self._config.scales))
        if settings.format is None or "maf" not in settings.format:
            settings = replace(settings, format=("maf", *(settings.format or ())))
        runs = replace(settings, model=models[entry.match_indels or entry.name], model_options={})
        return _Arm(settings, read_inputs(runs), model_facts(models[entry.name]))

    @cached_property
    def description(self) -> dict[str, object]:
        """What all cases share."""
        shared = self._config.shared
        return {
            "evolstm": version("evolstm"),
            "tree": newick_text(self.tree),
            "root": self._first.inputs.root_checksum or f"drawn:{shared.length}",
            "window": self._config.window,
            "unmask": self._config.unmask,
            "seed": shared.seed,
        }

    @cached_property
    def model_descriptions(self) -> dict[str, dict[str, object]]:
        described = {}
        for entry in self._config.models:
            settings, inputs, facts = self._arms[entry.name]
            recorded = replace(settings, scale=None).recorded()
            own = {key: value for key, value in recorded.items() if key not in _NOT_IN_KEY}
            described[entry.name] = facts | {
                "match-indels": entry.match_indels,
                "settings": json.loads(json.dumps(own, default=plain_value)),
                "inputs": input_checksums(inputs),
                "has-regional-rates": inputs.variation.regional != (),
            }
        return described

    @property
    def differences(self) -> dict[str, str]:
        """For each model, the settings that are not `simulate`'s defaults."""
        usual, texts = Settings().recorded(), {}
        for name, arm in self._arms.items():
            recorded = arm.settings.recorded().items()
            own = {key: x for key, x in recorded if x != usual[key] and key not in _SHOWN_APART}
            texts[name] = json.dumps(own, default=plain_value, ensure_ascii=False)
        return texts

    def cases(self) -> Iterator[Case]:
        config = self._config
        drawn_by = None if config.shared.root else self._first.facts["sha256"]
        for entry in config.models:
            settings, inputs, _ = self._arms[entry.name]
            shaping = {**self.model_descriptions[entry.name]}
            shaping = {
                key: shaping[key] for key in ("sha256", "settings", "inputs", "has-regional-rates")
            }
            roots = {
                replicate: self._root(inputs, settings, replicate) for replicate in self._replicates
            }
            for scale, (replicate, (label, rooted)) in product(config.scales, roots.items()):
                trees = [rooted.trees[0]._replace(tree=self.tree.scaled(scale))]
                key = digest([self.description, drawn_by, entry.name, shaping, scale, replicate])
                own = rooted._replace(trees=trees)
                yield Case(
                    entry.name,
                    scale,
                    replicate,
                    label,
                    settings,
                    own,
                    key,
                    bool(entry.match_indels),
                )

    def _root(self, inputs: Inputs, settings: Settings, replicate: int) -> tuple[str, Inputs]:
        """After a label. Aligners get only plain names."""
        if isinstance(contigs := inputs.root, int):
            return "drawn", inputs._replace(root=self._drawing.contigs(replicate))
        if not self._windows:
            names = safe_names([contig.name for contig in contigs])
            renamed = [replace(c, name=name) for name, c in zip(names, contigs, strict=True)]
            return "whole", inputs._replace(root=renamed)
        owner, start, stop = window = self._windows[replicate - 1]
        cut = [features.in_window(*window) for features in inputs.annotations]
        inputs = with_root(
            inputs, [Contig("window", contigs[owner].letters[start:stop])], cut, settings
        )
        # A BED's further columns would still count from the contig's start.
        lifted = [features for features in cut if features.gff_records]
        return f"{contigs[owner].name}:{start + 1}-{stop}", inputs._replace(annotations=lifted)

    def _choose_windows(self, size: int) -> list[_Window]:
        contigs, wanted = self._drawing.contigs(1), self._replicates[-1]
        counts = np.array([len(contig.letters) // size for contig in contigs])
        stops = np.cumsum(counts)
        random = np.random.default_rng(stream_key("windows", self._drawing.seed))
        windows = []
        for index in random.permutation(stops[-1]):
            owner = int(np.searchsorted(stops, index, side="right"))
            start = int(index - stops[owner] + counts[owner]) * size
            letters = contigs[owner].letters[start : start + size]
            if np.count_nonzero(STORED_OF_LETTER[letters] & UNKNOWN) <= _MOST_UNKNOWN * size:
                windows.append(_Window(owner, start, start + size))
            if len(windows) == wanted:
                return windows
        raise InputError(
            f"{self._config.shared.root}: holds only {len(windows)} separate windows of {size:,} "
            f"bases with at most {_MOST_UNKNOWN:.0%} N, but there are {wanted} replicates"
        )


def _checked_model(entry: ModelEntry, settings: Settings) -> MutationModel:
    if not entry.match_indels:
        return resolve_model(settings.model, settings.model_options)
    if both := INDEL_OPTIONS.keys() & settings.model_options.keys():
        raise InputError(f"{entry.name}: give either match-indels or {both.pop()}")
    try:
        return resolve_model(settings.model, {**settings.model_options, **INDEL_OPTIONS})
    except InputError as error:
        raise InputError(f"{entry.name}, with match-indels: {error}") from None


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
