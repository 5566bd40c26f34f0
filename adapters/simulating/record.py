"""run.yaml: what a run was, and the check that a repeat starts from the same inputs."""

import json
import logging
import platform
import secrets
from collections.abc import Mapping, Sequence, Sized
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np

from tree_sim.errors import InputError
from tree_sim.models.registry import is_shipped
from tree_sim.streams import stream_key

from ..readers.config import Section, read_config
from .inputs import Inputs
from .models import model_facts, plain_value
from .settings import CladeModel, Settings, UsageError
from .values import as_items

FORMAT_VERSION = 1
#: Beside the record, for a root that was given in memory.
ROOT_FILE = "root.fa"

_log = logging.getLogger("evolstm")


class Request(NamedTuple):
    """The settings, with a seed. For a repeat, also the record of the run."""

    settings: Settings
    given_seed: int
    config: Path | None = None
    expected: Mapping[str, Any] = {}  # the checksums that the inputs must still have
    made_by: str | None = None  # the version of EvoLSTM

    def reseeded(self, *labels: object) -> "Request":
        """With a seed that follows from the given one and from the labels."""
        seed = stream_key(self.given_seed, *labels)
        return self._replace(settings=replace(self.settings, seed=seed))


def read_request(config: Path | None, overrides: Mapping[str, object]) -> Request:
    """A config file or a run's record, with `overrides` laid over it. None overrides nothing."""
    settings, expected, made_by = Settings(), {}, None
    if config is not None:
        content = read_config(config)
        if "format-version" in content:
            _check_record(content, config)
            # A record that says nothing of selection is of a run that had none.
            settings = Settings(selection=False).updated(content["settings"], config)
            seed = Section(seed=content["seed"])
            seed.lines = content.lines
            settings, expected = settings.updated(seed, config), dict(content["inputs"])
            made_by = content["versions"].get("evolstm")
            if (
                overrides.get("tree") is not None and settings.scale == 1
            ):  # it vouches for its own tree only
                settings = replace(settings, scale=None)
        else:
            settings = settings.updated(content, config)
    try:
        settings = settings.updated(overrides)
    except InputError as error:
        raise UsageError(str(error)) from None
    for name, keys in (
        ("root", ("root", "length")),
        ("model", ("model", "model_options")),
        ("clade-models", ("clade_models",)),
        ("annotations", ("annotations",)),
        ("library", ("structure",)),
        ("regional-rates", ("regional_rates",)),
    ):
        if any(_is_given(overrides.get(key)) for key in keys):
            expected.pop(name, None)
    given_seed = secrets.randbelow(2**31) if settings.seed is None else settings.seed
    return Request(replace(settings, seed=given_seed), given_seed, config, expected, made_by)


def _is_given(value: object) -> bool:
    return value is not None and not (isinstance(value, Sized) and len(value) == 0)


def check_inputs(request: Request, inputs: Inputs) -> None:
    """A user's changed input stops a repeat. A shipped model may have changed with the version."""
    if not (request.expected or request.made_by):
        return
    settings, retrained = request.settings, set[str]()
    made_by, now = request.made_by, version("evolstm")
    entries: dict[str, Any] = {"model": [settings], "clade-models": settings.clade_models}

    def is_ours(entry: Settings | CladeModel) -> bool:
        was_edited = made_by == now and entry.model_options
        return isinstance(entry.model, str) and is_shipped(entry.model) and not was_edited

    for name, checksum in input_checksums(inputs).items() if request.expected else ():
        if (then := request.expected.get(name, checksum)) == checksum:
            continue
        pairs = zip(entries.get(name, ()), as_items(then), as_items(checksum), strict=False)
        changed = [entry for entry, old, new in pairs if old != new]
        if not (changed and all(map(is_ours, changed))):
            raise InputError(
                f"{request.config}: the {name} changed after this run, so it cannot be repeated. "
                f"To go on regardless, delete `{name}` under `inputs`"
            )
        retrained.update(entry.model for entry in changed)
    if retrained:
        _log.warning(
            "The shipped model %s has changed since that run, so the bytes will differ. "
            "EvoLSTM %s gives the same ones.",
            " and ".join(sorted(retrained)),
            made_by,
        )
    elif made_by not in (None, now):
        _log.warning(
            "That run used EvoLSTM %s and this is %s, so results may differ.", made_by, now
        )


def describe_run(
    request: Request,
    inputs: Inputs,
    written_trees: Sequence[str],
    totals: Mapping[str, int],
    structural: Mapping[str, int],
    dropped: Mapping[str, int],
) -> dict[str, object]:
    """The record, which holds the trees themselves and nothing of the time, place or threads."""
    texts = (
        text if each.given is each.tree and not each.span_trees else each.text(as_given=True)
        for each, text in zip(inputs.trees, written_trees, strict=True)
    )
    opening = "// " * any(each.span_trees for each in inputs.trees)  # as ms parts its replicates
    tree_text = "".join(opening + text for text in texts).replace("\n", " ").rstrip()
    settings = request.settings.recorded() | {
        "tree": tree_text,
        "clade-models": [_dashed(entry._asdict()) for entry in request.settings.clade_models],
        "scale": request.settings.factor,
    }
    if isinstance(request.settings.root, Mapping):
        settings["root"] = ROOT_FILE
    if structure := request.settings.structure:
        settings["structure"] = {kind: _dashed(own) for kind, own in structure.items()}
    seed = settings.pop("seed")
    return {
        "format-version": FORMAT_VERSION,
        "seed": seed,
        **({"given-seed": request.given_seed} if request.given_seed != seed else {}),
        "settings": json.loads(json.dumps(_dashed(settings), default=plain_value)),
        "versions": _versions(),
        "inputs": input_checksums(inputs),
        "models": [model_facts(model) for model in inputs.models],
        "renamed": inputs.renamed,
        "events": dict(totals),
        **({"structural-events": dict(structural)} if inputs.structure else {}),
        **({"dropped-features": dict(dropped)} if inputs.annotations else {}),
    }


def _dashed(settings: Mapping[str, object]) -> dict[str, object]:
    return {key.replace("_", "-"): value for key, value in settings.items() if value is not None}


def input_checksums(inputs: Inputs) -> dict[str, object]:
    main, *others = (f"sha256:{model_facts(model)['sha256']}" for model in inputs.models)
    rates = inputs.variation
    lent = (*rates.regional, rates.indel_power) if rates.regional else ()
    checksums = {
        "root": inputs.root_checksum,
        "model": main,
        "clade-models": others,
        "annotations": [features.checksum for features in inputs.annotations],
        "library": inputs.library_checksum,
        "regional-rates": " ".join(f"{each:.6g}" for each in lent),
    }
    return {name: checksum for name, checksum in checksums.items() if checksum}


def _versions() -> dict[str, str]:
    return {
        "evolstm": version("evolstm"),
        "python": platform.python_version(),
        "numpy": np.__version__,
        "numba": numba.__version__,
    }


def _check_record(content: Section, path: Path) -> None:
    if content["format-version"] != str(FORMAT_VERSION):
        raise InputError(
            f"{path}: has format version {content['format-version']}, "
            f"but this EvoLSTM reads version {FORMAT_VERSION}"
        )
    sections = (content.get(key) for key in ("settings", "inputs", "versions"))
    if not (content.get("seed") and all(isinstance(section, Section) for section in sections)):
        raise InputError(f"{path}: a run's record needs its seed, settings, inputs and versions")
