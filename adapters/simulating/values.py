"""Check one setting's value, whether it came as a flag's text, from YAML or from Python."""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from tree_sim.errors import InputError, unknown

if TYPE_CHECKING:
    from tree_sim.models.interface import MutationModel

Model: TypeAlias = "str | Path | MutationModel"
#: Checks a value, given the folder that relative paths start from.
Parser = Callable[[Any, Path], Any]

_UNNAMED = "<unknown id>"  # as Biopython has it
_SHORT_DNA, _LONG_DNA = re.compile(r"[ACGTN]+"), re.compile(r"[A-Za-z*\s-]+")


def as_text(value: Any, _: Path | None = None) -> str:
    if not isinstance(value, str | os.PathLike) or not str(value).strip():
        raise InputError(f"must be text, not {value!r}")
    return str(value).strip()


def as_path(value: Any, folder: Path) -> Path:
    return folder / os.path.expanduser(as_text(value))  # noqa: PTH111 (Path's raises on ~typo)


def as_trees(value: Any, folder: Path) -> object:
    """A path, Newick text or a tree object; or a tuple of those."""
    from ..readers.loci import is_tree_object
    from ..readers.trees import is_newick_text

    def one(item: Any) -> object:
        if isinstance(item, str | os.PathLike):
            return as_text(item) if is_newick_text(item) else as_path(item, folder)  # type: ignore[arg-type]
        if not is_tree_object(item):
            raise InputError(
                f"must be a file, Newick text, or a tree of Bio.Phylo or tskit; not {item!r:.60}"
            )
        return item

    if not _is_list(value) or is_tree_object(value):
        return one(value)
    if not (trees := tuple(map(one, value))):
        raise InputError("the list is empty")
    return trees


def as_root(value: Any, folder: Path) -> Path | dict[str, str]:
    """A file, or sequences by name: from DNA as text, a mapping, or Biopython's records."""
    if isinstance(value, os.PathLike) or (isinstance(value, str) and not _is_dna(value, folder)):
        return as_path(value, folder)
    if isinstance(value, Mapping):
        pairs = list(value.items())
    elif isinstance(value, str) or hasattr(value, "reverse_complement") or not _is_list(value):
        pairs = [(getattr(value, "id", _UNNAMED), value)]
    else:
        pairs = [(getattr(item, "id", _UNNAMED), item) for item in value]
    named: dict[str, str] = {}
    for number, (key, item) in enumerate(pairs, 1):
        name, letters = f"chr{number}" if key == _UNNAMED else str(key), getattr(item, "seq", item)
        if not (isinstance(letters, str) or getattr(letters, "defined", False)):
            raise InputError(f"must be a FASTA file, DNA as text, or records; not {item!r:.60}")
        if name.split() != [name] or name in named:
            raise InputError(f"each sequence needs a name of its own, in one word; not {name!r}")
        named[name] = str(letters)
    if not named:
        raise InputError("holds no sequence")
    return named


def _is_dna(text: str, folder: Path) -> bool:
    """A short word in lower case, such as `data`, is rather a mistyped file."""
    is_like = _SHORT_DNA.fullmatch(text) or (len(text) >= 30 and _LONG_DNA.fullmatch(text))
    return bool(is_like) and not os.path.exists(folder / text)  # noqa: PTH110 (Path's raises on long text)


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def one_or_each(parse: Parser) -> Parser:
    """One value for all trees, or a list with one for each."""

    def parse_all(value: Any, folder: Path) -> Any:
        if not _is_list(value) or getattr(value, "ndim", 1) == 0:
            return parse(value, folder)
        values = tuple(parse(item, folder) for item in value)
        return values[0] if len(values) == 1 else values

    return parse_all


def as_model(value: Any, folder: Path) -> Model:
    from tree_sim.models.interface import MutationModel

    from .models import is_model_file

    if isinstance(value, MutationModel):
        return value
    path = as_path(value, folder)
    return path if is_model_file(as_text(value), path) else as_text(value).lower()


def as_switch(value: Any, _: Path) -> bool:
    from tree_sim.models.options import switch

    return switch(value, "")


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
