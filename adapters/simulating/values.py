"""Check one setting's value, whether it came as a flag's text, from YAML or from Python."""

import math
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from tree_sim.errors import InputError, unknown
from tree_sim.tree import Tree

if TYPE_CHECKING:
    from tree_sim.models.interface import MutationModel

Model: TypeAlias = "str | Path | MutationModel"
#: Checks a value, given the folder that relative paths start from.
Parser = Callable[[Any, Path], Any]


def as_text(value: Any, _: Path | None = None) -> str:
    if not isinstance(value, str | os.PathLike) or not str(value).strip():
        raise InputError(f"must be text, not {value!r}")
    return str(value).strip()


def as_path(value: Any, folder: Path) -> Path:
    return folder / os.path.expanduser(as_text(value))  # noqa: PTH111 (Path's raises on ~typo)


def as_tree(value: Any, folder: Path) -> Path | str | Tree:
    from ..readers.trees import is_newick_text

    if isinstance(value, Tree):
        return value
    return as_text(value) if is_newick_text(value) else as_path(value, folder)


def as_model(value: Any, folder: Path) -> Model:
    from tree_sim.models.interface import MutationModel

    from .models import is_model_file

    if isinstance(value, MutationModel):
        return value
    path = as_path(value, folder)
    return path if is_model_file(as_text(value), path) else as_text(value).lower()


def as_switch(value: Any, _: Path) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "yes", "on", "false", "no", "off"):
        raise InputError(f"must be true or false, not {value!r}")
    return word in ("true", "yes", "on")


def whole_number(least: int, most: int) -> Parser:
    def parse(value: Any, _: Path) -> int:
        with suppress(ArithmeticError):
            number = Decimal(str(value))
            # 10.000 may well mean ten thousand.
            if least <= number <= most and not number % 1 and not str(value).endswith(".000"):
                return int(number)
        raise InputError(f"must be a whole number from {least} to {most}, not {value!r}")

    return parse


def as_amount(value: Any, _: Path) -> float:
    with suppress(ValueError):
        if 0 <= (number := float(str(value))) < math.inf:
            return number
    raise InputError(f"must be a number that is not negative, such as 0.5; not {value!r}")


def as_items(value: Any) -> Iterable[Any]:
    return value if isinstance(value, list | tuple) else [value]


def as_paths(value: Any, folder: Path) -> tuple[Path, ...]:
    return tuple(as_path(item, folder) for item in as_items(value))


def as_options(value: Any, _: Path) -> dict[str, object]:
    if isinstance(value, list) and all(isinstance(pair, str) and "=" in pair for pair in value):
        value = dict(pair.split("=", 1) for pair in value)  # as flags give them
    if not isinstance(value, Mapping):
        raise InputError(
            f"must be `name: value` pairs or, in a flag, KEY=VALUE, such as kappa=2; not {value!r}"
        )
    return {as_text(key).replace("-", "_"): _option(item) for key, item in value.items()}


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


def parse_values(
    values: Mapping[str, object],
    parsers: Mapping[str, Parser],
    folder: Path,
    source: Path | None = None,
) -> dict[str, Any]:
    parsed: dict[str, Any] = {}
    for spelling, value in values.items():
        key = spelling.strip().lower().replace("_", "-")
        place = ""
        if source and hasattr(values, "lines"):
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
