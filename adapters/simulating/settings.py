"""A run's settings, checked in one place whether they come from flags, YAML or Python."""

# ruff: noqa: RUF009 (_setting returns a dataclass field)

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, NamedTuple

from tree_sim.errors import InputError
from tree_sim.models.interface import MutationModel
from tree_sim.tree import Tree

from ..readers.config import unknown
from ..running.executors import MOST_THREADS
from ..writers.formats import FORMATS
from .limits import LONGEST_ROOT, MOST_REPLICATES
from .values import (
    Parser,
    as_amount,
    as_items,
    as_model,
    as_options,
    as_path,
    as_paths,
    as_switch,
    as_text,
    as_tree,
    parse_values,
    whole_number,
)


class UsageError(InputError):
    """Settings that are missing, at odds or not of the right kind: misuse, at a command line."""


class CladeModel(NamedTuple):
    clade: tuple[str, ...]  # a node, or nodes whose common ancestor is meant
    model: str | Path | MutationModel
    model_options: Mapping[str, object]


def _column(value: Any, folder: Path) -> int:
    column: int = whole_number(0, 1000)(value, folder)
    if 0 < column < 4:
        raise InputError("must be 4 or more, since a BED starts with a contig and two ends; or 0")
    return column


def _formats(value: Any, _: Path) -> tuple[str, ...]:
    names = ",".join(map(as_text, as_items(value))).lower().replace(",", " ").split()
    for name in names or [""]:
        if name not in FORMATS:
            raise unknown("format", name, FORMATS)
    return tuple(dict.fromkeys(names))


def _clade_models(value: Any, folder: Path) -> tuple[CladeModel, ...]:
    parsers: dict[str, Parser] = {
        "clade": lambda names, _: tuple(map(as_text, as_items(names))),
        "model": as_model,
        "model-options": as_options,
    }
    clades = []
    for entry in as_items(value):
        parsed = parse_values(entry, parsers, folder) if isinstance(entry, Mapping) else {}
        if not (parsed.get("clade") and "model" in parsed):
            raise InputError("each entry needs a `clade` and a `model`")
        clades.append(CladeModel(parsed["clade"], parsed["model"], parsed.get("model_options", {})))
    return tuple(clades)


def _setting(parse: Parser, default: Any = None, *, recorded: bool = True) -> Any:
    return field(default_factory=lambda: default, metadata={"parse": parse, "recorded": recorded})


@dataclass(frozen=True)
class Settings:
    """Each field is a flag, a YAML key and a Python keyword. Recorded ones shape the output."""

    tree: Path | str | Tree | None = _setting(as_tree)
    root: Path | None = _setting(as_path)
    length: int | None = _setting(whole_number(1, LONGEST_ROOT))
    model: str | Path | MutationModel = _setting(as_model, "evolstm")
    model_options: Mapping[str, object] = _setting(as_options, {})
    clade_models: tuple[CladeModel, ...] = _setting(_clade_models, ())
    seed: int | None = _setting(whole_number(0, 2**64 - 1))
    replicates: int = _setting(whole_number(1, MOST_REPLICATES), 1)
    first_replicate: int = _setting(whole_number(1, 10**9), 1)
    scale: float | None = _setting(as_amount)  # None is 1, but does not vouch for the unit
    raw_lengths: bool = _setting(as_switch, False)
    allow_long_branches: bool = _setting(as_switch, False)
    # The record holds the tree as it was read, so it has no use for this.
    negative_as_zero: bool = _setting(as_switch, False, recorded=False)
    gamma_shape: float | None = _setting(as_amount)
    gamma_categories: int = _setting(whole_number(1, 32), 4)
    invariant_sites: float = _setting(as_amount, 0.0)
    annotations: tuple[Path, ...] = _setting(as_paths, ())
    accept_column: int | None = _setting(_column)
    keep_frame: bool = _setting(as_switch, True)
    ancestors: bool = _setting(as_switch, False)
    format: tuple[str, ...] = _setting(_formats, ("maf", "fasta", "sequences"))
    reference: str | None = _setting(as_text)
    bgzip: bool = _setting(as_switch, False)
    out: Path | None = _setting(as_path, recorded=False)
    overwrite: bool = _setting(as_switch, False, recorded=False)
    threads: int | None = _setting(whole_number(1, MOST_THREADS), recorded=False)
    scheduler: str | None = _setting(as_text, recorded=False)

    def updated(self, values: Mapping[str, object], source: Path | None = None) -> "Settings":
        """These settings with `values` laid over them. `source` is the file that gave those."""
        parsers = {item.name.replace("_", "-"): item.metadata["parse"] for item in fields(self)}
        changes = parse_values(values, parsers, source.parent if source else Path(), source)
        if "root" in changes and "length" in changes:
            raise InputError(f"{f'{source}: ' if source else ''}give a root or a length, not both")
        if "root" in changes or "length" in changes:
            changes = {"root": None, "length": None} | changes
        inherited = self.model_options if changes.get("model", self.model) == self.model else {}
        changes["model_options"] = {**inherited, **changes.get("model_options", {})}
        return replace(self, **changes)
