"""Turn what a user gave as `model` into a model."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tree_sim.errors import InputError
from tree_sim.models.interface import MutationModel
from tree_sim.models.registry import load_model, model_names


def is_model_file(text: str, path: Path) -> bool:
    """Whether `text` is meant as the file `path`. A model's name wins over a file of that name."""
    if not ("/" in text or "." in text or path.is_file()):
        return False
    return text.lower() not in map(str.lower, model_names())


def resolve_model(
    model: str | Path | MutationModel, options: Mapping[str, object]
) -> MutationModel:
    if isinstance(model, str):
        return load_model(model, **options)
    if options:
        raise InputError(f"only a model given by name takes options, such as {next(iter(options))}")
    if isinstance(model, MutationModel):
        return model
    from evolstm_plugin.model_file import load_model_file

    return load_model_file(model)


def model_facts(model: MutationModel) -> dict[str, Any]:
    """The model's description as plain data, always with a `sha256` that identifies it."""
    text = json.dumps(model.describe(), default=plain_value)
    return {"sha256": hashlib.sha256(text.encode()).hexdigest(), **json.loads(text)}


def plain_value(value: object) -> object:
    """What a record holds for a value that JSON has no type for."""
    if isinstance(value, Path):
        return str(value.absolute())
    return value.tolist() if hasattr(value, "tolist") else f"<{type(value).__name__} object>"
