"""Turn what a user gave as `model` into a model."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from tree_sim.errors import InputError
from tree_sim.models.interface import MutationModel
from tree_sim.models.registry import load_model, model_names

_MOST_KEPT = 8
_recent: dict[object, MutationModel] = {}


def is_model_file(text: str, path: Path) -> bool:
    """Whether `text` is meant as the file `path`. A model's name wins over a file of that name."""
    if not ("/" in text or "." in text or path.is_file()):
        return False
    return text.lower() not in map(str.lower, model_names())


def resolve_model(
    model: str | Path | MutationModel, options: Mapping[str, object]
) -> MutationModel:
    """One that never changes is kept, with its calibration, for a loop that asks for it again."""
    if isinstance(model, MutationModel):
        if options:
            raise InputError(f"a model object takes no options, such as {next(iter(options))}")
        return model
    key: object = model, repr(options)
    if isinstance(model, Path):
        with suppress(OSError):  # the reader will say why
            facts = model.stat()
            key = key, facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns
    if (found := _recent.get(key)) is None:
        found = load_model(model, **options) if isinstance(model, str) else _read(model, options)
        if found.never_changes:
            if len(_recent) >= _MOST_KEPT:
                _recent.clear()
            _recent[key] = found
    return found


def _read(path: Path, options: Mapping[str, object]) -> MutationModel:
    from evolstm_plugin.model_file import load_model_file

    if others := [name for name in options if name != "indels"]:
        raise InputError(f"{path}: a model file has no option {others[0]!r}, only indels")
    return load_model_file(path, options.get("indels", True))


def model_facts(model: MutationModel) -> dict[str, Any]:
    """The model's description as plain data, always with a `sha256` that identifies it."""
    text = json.dumps(model.describe(), default=plain_value)
    return {"sha256": hashlib.sha256(text.encode()).hexdigest(), **json.loads(text)}


def plain_value(value: object) -> object:
    """What a record holds for a value that JSON has no type for."""
    if isinstance(value, Path):
        return str(value.absolute())
    return value.tolist() if hasattr(value, "tolist") else f"<{type(value).__name__} object>"
