"""A run's settings, checked in one place whether they come from flags, YAML or Python."""

# ruff: noqa: RUF009 (_setting returns a dataclass field)

import math
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from tree_sim.errors import InputError
from tree_sim.models.interface import MutationModel
from tree_sim.tree import Tree

from ..executors import MOST_THREADS
from ..readers.config import Section, unknown
from ..readers.trees import is_newick_text
from ..writers.formats import FORMATS
from .limits import LONGEST_ROOT, MOST_REPLICATES
from .models import is_model_file

#: Checks a value, given the folder that relative paths start from.
Parser = Callable[[Any, Path], Any]


class UsageError(InputError):
    """Settings that are missing, at odds or not of the right kind: misuse, at a command line."""


class CladeModel(NamedTuple):
    clade: tuple[str, ...]  # a node, or nodes whose common ancestor is meant
    model: str | Path | MutationModel
    model_options: Mapping[str, object]


def _text(value: Any, _: Path | None = None) -> str:
    if not isinstance(value, str | os.PathLike) or not str(value).strip():
        raise InputError(f"must be text, not {value!r}")
    return str(value).strip()


def _path(value: Any, folder: Path) -> Path:
    return folder / os.path.expanduser(_text(value))  # noqa: PTH111 (Path's raises on ~typo)


def _tree(value: Any, folder: Path) -> Path | str | Tree:
    if isinstance(value, Tree):
        return value
    return _text(value) if is_newick_text(value) else _path(value, folder)


def _model(value: Any, folder: Path) -> str | Path | MutationModel:
    if isinstance(value, MutationModel):
        return value
    path = _path(value, folder)
    return path if is_model_file(_text(value), path) else _text(value).lower()


def _switch(value: Any, _: Path) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "yes", "on", "false", "no", "off"):
        raise InputError(f"must be true or false, not {value!r}")
    return word in ("true", "yes", "on")


def _whole(least: int, most: int) -> Parser:
    def parse(value: Any, _: Path) -> int:
        with suppress(ArithmeticError):
            number = Decimal(str(value))
            # 10.000 may well mean ten thousand.
            if least <= number <= most and not number % 1 and not str(value).endswith(".000"):
                return int(number)
        raise InputError(f"must be a whole number from {least} to {most}, not {value!r}")

    return parse


def _amount(value: Any, _: Path) -> float:
    with suppress(ValueError):
        if 0 <= (number := float(str(value))) < math.inf:
            return number
    raise InputError(f"must be a number that is not negative, such as 0.5; not {value!r}")


def _items(value: Any) -> Iterable[Any]:
    return value if isinstance(value, list | tuple) else [value]


def _paths(value: Any, folder: Path) -> tuple[Path, ...]:
    return tuple(_path(item, folder) for item in _items(value))


def _column(value: Any, folder: Path) -> int:
    column: int = _whole(0, 1000)(value, folder)
    if 0 < column < 4:
        raise InputError("must be 4 or more, since a BED starts with a contig and two ends; or 0")
    return column


def _formats(value: Any, _: Path) -> tuple[str, ...]:
    names = ",".join(map(_text, _items(value))).lower().replace(",", " ").split()
    for name in names or [""]:
        if name not in FORMATS:
            raise unknown("format", name, FORMATS)
    return tuple(dict.fromkeys(names))


def _options(value: Any, _: Path) -> dict[str, object]:
    if not isinstance(value, Mapping):
        raise InputError(f"must be `name: value` pairs, not {value!r}")
    return {_text(key).replace("-", "_"): _option(item) for key, item in value.items()}


def _option(value: Any) -> object:
    """Text that spells a number or a truth value becomes one, so that models need not parse."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return [_option(item) for item in value]
    if not isinstance(value, str):
        return value
    for kind in (int, float):
        with suppress(ValueError):
            return kind(value)
    return {"true": True, "false": False}.get(value.lower(), value)


def _clade_models(value: Any, folder: Path) -> tuple[CladeModel, ...]:
    parsers: dict[str, Parser] = {
        "clade": lambda names, _: tuple(map(_text, _items(names))),
        "model": _model,
        "model-options": _options,
    }
    clades = []
    for entry in _items(value):
        parsed = _parse(entry, parsers, folder) if isinstance(entry, Mapping) else {}
        if not (parsed.get("clade") and "model" in parsed):
            raise InputError("each entry needs a `clade` and a `model`")
        clades.append(CladeModel(parsed["clade"], parsed["model"], parsed.get("model_options", {})))
    return tuple(clades)


def _setting(parse: Parser, default: Any = None, *, recorded: bool = True) -> Any:
    return field(default_factory=lambda: default, metadata={"parse": parse, "recorded": recorded})


@dataclass(frozen=True)
class Settings:
    """Each field is a flag, a YAML key and a Python keyword. Recorded ones shape the output."""

    tree: Path | str | Tree | None = _setting(_tree)
    root: Path | None = _setting(_path)
    length: int | None = _setting(_whole(1, LONGEST_ROOT))
    model: str | Path | MutationModel = _setting(_model, "evolstm")
    model_options: Mapping[str, object] = _setting(_options, {})
    clade_models: tuple[CladeModel, ...] = _setting(_clade_models, ())
    seed: int | None = _setting(_whole(0, 2**64 - 1))
    replicates: int = _setting(_whole(1, MOST_REPLICATES), 1)
    first_replicate: int = _setting(_whole(1, 10**9), 1)
    scale: float = _setting(_amount, 1.0)
    raw_lengths: bool = _setting(_switch, False)
    allow_long_branches: bool = _setting(_switch, False)
    gamma_shape: float | None = _setting(_amount)
    gamma_categories: int = _setting(_whole(1, 32), 4)
    invariant_sites: float = _setting(_amount, 0.0)
    annotations: tuple[Path, ...] = _setting(_paths, ())
    accept_column: int | None = _setting(_column)
    keep_frame: bool = _setting(_switch, True)
    ancestors: bool = _setting(_switch, False)
    format: tuple[str, ...] = _setting(_formats, ("maf", "fasta", "sequences"))
    reference: str | None = _setting(_text)
    bgzip: bool = _setting(_switch, False)
    out: Path | None = _setting(_path, recorded=False)
    overwrite: bool = _setting(_switch, False, recorded=False)
    threads: int | None = _setting(_whole(1, MOST_THREADS), recorded=False)
    scheduler: str | None = _setting(_text, recorded=False)

    def updated(self, values: Mapping[str, object], source: Path | None = None) -> "Settings":
        """These settings with `values` laid over them. `source` is the file that gave those."""
        parsers = {item.name.replace("_", "-"): item.metadata["parse"] for item in fields(self)}
        changes = _parse(values, parsers, source.parent if source else Path(), source)
        if "root" in changes and "length" in changes:
            raise InputError(f"{f'{source}: ' if source else ''}give a root or a length, not both")
        if "root" in changes or "length" in changes:
            changes = {"root": None, "length": None} | changes
        inherited = self.model_options if changes.get("model", self.model) == self.model else {}
        changes["model_options"] = {**inherited, **changes.get("model_options", {})}
        return replace(self, **changes)


def _parse(
    values: Mapping[str, object],
    parsers: Mapping[str, Parser],
    folder: Path,
    source: Path | None = None,
) -> dict[str, Any]:
    parsed: dict[str, Any] = {}
    for spelling, value in values.items():
        key = spelling.strip().lower().replace("_", "-")
        place = ""
        if source and isinstance(values, Section):
            place = f"{source}, line {values.lines[spelling]}: "
        if key not in parsers:
            raise InputError(f"{place}{unknown('key', key, parsers)}")
        if key in parsed:
            raise InputError(f"{place}{key} is given twice")
        try:
            if value is not None:
                parsed[key] = parsers[key](value, folder)
        except InputError as error:
            raise InputError(f"{place}{key}: {error}") from None
    return {key.replace("-", "_"): value for key, value in parsed.items()}
