"""Learn a model from alignments, and save it."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from evolstm_plugin.learned import LearnedModel
from evolstm_plugin.model_file import load_model_file, save_model_file
from evolstm_plugin.settings import NETWORKS, Settings, make_settings
from evolstm_plugin.training.backend import require_keras
from evolstm_plugin.training.fit import fit_model
from tree_sim.errors import InputError

from ..running.outputs import staged_file
from ..simulating.settings import UsageError
from .source import Source, prepare

_NETWORK_OPTIONS = ("preset", "units", "width", "learning_rate", "batch", "epochs", "patience")


def train(
    source: Source,
    out: Path | str,
    *,
    overwrite: bool = False,
    note: str = "",
    say: Callable[[str], None] = lambda _: None,
    progress: Callable[[float], None] = lambda _: None,
    **options: Any,
) -> LearnedModel:
    """`options` are `preset` and the fields of `evolstm_plugin.settings.Settings`.

    A checkpoint is kept beside `out` until the end, and a repeated call goes on from it.
    """
    out, settings = Path(out), _settings(options)
    if settings.architecture in NETWORKS:
        require_keras()
    checkpoint = out.parent / f"{out.name}.checkpoint"

    def report(epochs: float, losses: list[float]) -> None:
        progress(epochs / settings.epochs)
        if isinstance(epochs, int):
            say(f"Epoch {epochs} of at most {settings.epochs}: validation loss {losses[-1]:.5f}")

    with (
        staged_file(out, overwrite, source.inputs) as staged,
        TemporaryDirectory(dir=staged.parent) as folder,
    ):
        prepared = prepare(source, Path(folder))
        say(prepared.usage())
        if settings.architecture in NETWORKS and checkpoint.exists():
            say(f"Resuming from {checkpoint}.")
        model = fit_model(prepared.store, settings, checkpoint, report)
        model.card["data"] = {"note": note, **prepared.facts}
        save_model_file(model, staged)
    if settings.architecture in NETWORKS:
        checkpoint.unlink()
    return load_model_file(out)


def _settings(options: dict[str, Any]) -> Settings:
    try:
        settings = make_settings(**options)
    except InputError as error:
        raise UsageError(str(error)) from None
    for name in _NETWORK_OPTIONS:
        if options.get(name) is not None and settings.architecture not in NETWORKS:
            raise UsageError(f"--{name.replace('_', '-')} is for networks, not for a table")
    return settings
