"""A benchmark's settings. The keys that `simulate` also has are checked as they are there."""

import shlex
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from tree_sim.errors import InputError, some, unknown
from tree_sim.models.interface import MutationModel

from ..readers.config import read_config
from ..simulating.limits import LONGEST_ROOT
from ..simulating.settings import PARSERS, Settings, UsageError
from ..simulating.values import (
    Parser,
    as_amount,
    as_items,
    as_switch,
    as_text,
    parse_values,
    whole_number,
)
from .aligners import PRESETS, Aligner, Command

MOST_RUNS = 100_000

#: Settings of `simulate` that hold for the whole benchmark. An entry of `models` may set any other.
_SHARED = {
    *("tree", "root", "length", "seed", "replicates", "first-replicate", "scale", "reference"),
    *("allow-long-branches", "negative-as-zero", "ancestors", "format", "bgzip"),
    *("out", "overwrite", "threads", "scheduler"),
}


class ModelEntry(NamedTuple):
    name: str
    settings: Mapping[str, Any]  # of `simulate`, parsed, over the shared ones
    match_indels: str | None = None  # the name of the entry whose indels this one takes


@dataclass(frozen=True)
class Config:
    shared: Settings
    aligners: tuple[Aligner, ...] = ()
    models: tuple[ModelEntry, ...] = ()
    scales: tuple[float, ...] = (1.0,)
    window: int | None = None
    unmask: bool = False
    reference: str | None = None
    timeout: float = 3600
    keep_files: bool = False

    def settings_of(self, entry: ModelEntry) -> Settings:
        return replace(self.shared, **entry.settings)


def read_benchmark(path: Path | None, overrides: Mapping[str, object]) -> Config:
    """A config file with `overrides` laid over it. None overrides nothing."""
    parsers = {key: parse for key, parse in PARSERS.items() if key != "reference"}
    shared_names = {key.replace("-", "_") for key in parsers}
    parsers |= {
        "models": lambda value, folder: tuple(_model_entry(x, folder) for x in _listed(value)),
        "aligners": lambda value, folder: tuple(_aligner(x, folder) for x in _listed(value)),
        "scales": _scales,
        "window": whole_number(1, LONGEST_ROOT),
        "unmask": as_switch,
        "reference": as_text,
        "timeout": _positive,
        "keep-files": as_switch,
    }
    values = parse_values(read_config(path), parsers, path.parent, path) if path else {}
    try:
        given = parse_values(overrides, parsers, Path())
    except InputError as error:
        raise UsageError(str(error)) from None
    either = {"root", "length"}, {"model", "models"}
    replaced = {key for keys in either if given.keys() & keys for key in keys}
    values = {key: value for key, value in values.items() if key not in replaced} | given
    if "model" in values and "models" in values:
        raise UsageError("give `model` or `models`, not both")
    if "out" not in values:
        raise UsageError("no output folder was given: pass --out")
    shared = {key: values.pop(key) for key in shared_names & values.keys()}
    config = Config(replace(Settings(seed=1, replicates=5), **shared), **values)
    config = replace(
        config, models=config.models or (ModelEntry(_name_of(config.shared.model), {}),)
    )
    if problem := _problem(config):
        raise InputError(f"{path}: {problem}" if path else problem)
    return config


def _problem(config: Config) -> str | None:
    shared = config.shared
    if shared.tree is None:
        return "`tree` is missing"
    if (shared.root is None) == (shared.length is None):
        return "give either `root`, a FASTA file, or `length`; `window` takes part of a root"
    if config.window and shared.root is None:
        return "`window` takes part of a `root`, but there is none"
    if not config.aligners:
        return f"`aligners` is missing; the presets are {', '.join(PRESETS)}"
    names = [f"the aligner {aligner.name!r}" for aligner in config.aligners]
    names += [f"the model {entry.name!r}" for entry in config.models]
    names += [f"the scale {scale}" for scale in config.scales]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        return f"{name} is listed twice"
    unmatched = [entry.name for entry in config.models if not entry.match_indels]
    for entry in config.models:
        if entry.match_indels and entry.match_indels not in unmatched:
            return f"match-indels: {entry.match_indels!r} is not a listed model with its own indels"
    whole = [aligner.name for aligner in config.aligners if aligner.mode == "contigs"]
    if whole and any(config.settings_of(entry).structure for entry in config.models):
        return (
            f"{some(whole, 5)}: a global aligner must be told which contigs correspond, and needs "
            "them in one order, and with a structure there is neither. Use a genome aligner: a "
            "preset such as nucmer, or a command with {target} and {query}, {genomes} or {seqfile}"
        )
    cases = len(config.models) * len(config.scales) * shared.replicates
    if (runs := cases * len(config.aligners)) > MOST_RUNS:
        return f"that makes {runs:,} runs of an aligner, and the limit is {MOST_RUNS:,}"
    return None


def _listed(value: Any) -> list[Any]:
    if not (items := list(as_items(value))):
        raise InputError("must not be empty")
    return items


def _positive(value: Any, folder: Path) -> float:
    if not (number := as_amount(value, folder)):
        raise InputError("must be above 0")
    return number


def _scales(value: Any, folder: Path) -> tuple[float, ...]:
    return tuple(_positive(item, folder) for item in _listed(value))


def _model_entry(value: Any, folder: Path) -> ModelEntry:
    parsers = {key: parse for key, parse in PARSERS.items() if key not in _SHARED}
    parsers |= {"name": as_text, "match-indels": as_text}
    entry = parse_values(value if isinstance(value, Mapping) else {"model": value}, parsers, folder)
    if "model" not in entry:
        raise InputError("each entry needs a `model`")
    name, matched = entry.pop("name", _name_of(entry["model"])), entry.pop("match_indels", None)
    return ModelEntry(name, entry, matched)


def _name_of(model: str | Path | MutationModel) -> str:
    return Path(model).name if isinstance(model, str | Path) else type(model).__name__


def _aligner(value: Any, folder: Path) -> Aligner:
    parsers: dict[str, Parser] = {
        "name": as_text,
        "prepare": _command,
        "command": _command,
        "result": as_text,
        "version": _command,
        "replicates": whole_number(1, MOST_RUNS),
    }
    entry = parse_values(value if isinstance(value, Mapping) else {"name": value}, parsers, folder)
    if "name" not in entry:
        raise InputError("each entry needs a `name`")
    name, replicates = entry["name"], entry.get("replicates")
    if "command" not in entry:
        if name.lower() not in PRESETS:
            raise InputError(f"{unknown('preset', name.lower(), PRESETS)} (or give a `command`)")
        if entry.keys() & {"prepare", "result"}:
            raise InputError(f"{name}: `prepare` and `result` go with a `command`")
        return replace(PRESETS[name.lower()], replicates=replicates, version=entry.get("version"))
    commands = tuple(entry[key] for key in ("prepare", "command") if key in entry)
    try:
        return Aligner(name, commands, entry.get("result"), replicates, entry.get("version"))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _command(value: Any, folder: Path) -> Command:
    """Text, split as a shell would, or a list of words. ./ and ../ start at the config's folder."""
    try:
        words = shlex.split(value) if isinstance(value, str) else list(as_items(value))
    except ValueError as error:
        raise InputError(f"{str(error).lower()} in {value!r}") from None
    if any(isinstance(word, Mapping) for word in words):
        raise InputError("in a list, put quotes around a placeholder: '{input}'")
    words = [as_text(word) for word in _listed(words)]
    # Commands run in a scratch folder, where a relative path would lead nowhere.
    return tuple(
        str(folder.absolute() / word)
        if word.startswith(("./", "../")) or (index == 0 and "/" in word)
        else word
        for index, word in enumerate(words)
    )
