"""run.yaml: what a run was, and the check that a repeat starts from the same inputs."""

import json
import logging
import platform
from collections.abc import Mapping
from dataclasses import fields, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np

from tree_sim.errors import InputError

from ..readers.config import Section, read_config
from ..writers.newick import newick_text
from .job import Job
from .models import model_facts, plain_value
from .settings import Settings, UsageError

FORMAT_VERSION = 1

_log = logging.getLogger("evolstm")


class Request(NamedTuple):
    """The settings and, for a repeat, the checksums that the inputs must still have."""

    settings: Settings
    expected: Mapping[str, object]
    config: Path | None


def read_request(config: Path | None, overrides: Mapping[str, object]) -> Request:
    """A config file or a run's record, with `overrides` laid over it. None overrides nothing."""
    settings, expected = Settings(), {}
    if config is not None:
        content = read_config(config)
        if "format-version" in content:
            _check_record(content, config)
            settings = settings.updated(content["settings"], config)
            seed = Section(seed=content["seed"])
            seed.lines = content.lines
            settings, expected = settings.updated(seed, config), dict(content["inputs"])
            if overrides.get("tree") and settings.scale == 1:  # it vouches for its own tree only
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
    ):
        if any(overrides.get(key) for key in keys):
            expected.pop(name, None)
    return Request(settings, expected, config)


def check_inputs(request: Request, job: Job) -> None:
    for name, checksum in _input_checksums(job).items() if request.expected else ():
        if request.expected.get(name, checksum) != checksum:
            raise InputError(
                f"{request.config}: the {name} changed after this run, so it cannot be repeated. "
                f"To go on regardless, delete `{name}` under `inputs`"
            )


def describe_run(
    job: Job, totals: Mapping[str, int], dropped: Mapping[str, int]
) -> dict[str, object]:
    """The record, which holds the trees themselves and nothing of the time, place or threads."""
    settings: dict[str, Any] = {
        item.name: getattr(job.settings, item.name)
        for item in fields(job.settings)
        if item.metadata["recorded"] and item.name != "seed"
    }
    settings["scale"] = job.scale
    settings["tree"] = " ".join(map(newick_text, job.given_trees))
    settings["clade_models"] = [_dashed(entry._asdict()) for entry in job.settings.clade_models]
    return {
        "format-version": FORMAT_VERSION,
        "seed": job.seed,
        **({"given-seed": job.given_seed} if job.given_seed != job.seed else {}),
        "settings": json.loads(json.dumps(_dashed(settings), default=plain_value)),
        "versions": _versions(),
        "inputs": _input_checksums(job),
        "models": [model_facts(model) for model in job.models],
        "renamed": job.renamed,
        "events": dict(totals),
        **({"dropped-features": dict(dropped)} if job.annotations else {}),
    }


def _dashed(settings: Mapping[str, object]) -> dict[str, object]:
    return {key.replace("_", "-"): value for key, value in settings.items() if value is not None}


def _input_checksums(job: Job) -> dict[str, object]:
    main, *others = (f"sha256:{model_facts(model)['sha256']}" for model in job.models)
    checksums = {
        "root": job.root and job.root.checksum,
        "model": main,
        "clade-models": others,
        "annotations": [features.checksum for features in job.annotations],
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
    then, now = content["versions"].get("evolstm"), version("evolstm")
    if then != now:
        _log.warning("That run used EvoLSTM %s and this is %s, so results may differ.", then, now)
