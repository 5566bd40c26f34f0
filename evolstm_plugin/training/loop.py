"""The training loop that all the networks share, with early stopping and checkpoints."""

import json
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import keras
import numpy as np

from tree_sim.errors import InputError

from ..archive import Arrays, read_archive, write_archive
from ..data.store import PairStore
from ..settings import Settings
from .centred_network import CentredNetwork
from .examples import Examples, batches
from .window_networks import WindowNetwork

# Called with the epochs done so far, a fraction, and each finished epoch's validation loss.
Progress = Callable[[float, list[float]], None]

_WARM_UP_EPOCHS = 0.05


@dataclass
class Fit:
    losses: list[float] = field(default_factory=list)
    best_weights: Arrays = field(default_factory=dict)

    @property
    def epochs_since_best(self) -> int:
        return len(self.losses) - 1 - int(np.argmin(self.losses)) if self.losses else 0


def build_network(settings: Settings, unit_length: float) -> Any:
    keras.utils.set_random_seed(settings.seed % 2**31)
    if settings.architecture == "centred":
        return CentredNetwork(settings.context, settings.units, settings.width, unit_length)
    with_decoder = settings.architecture == "seq2seq"
    return WindowNetwork(settings.units, settings.width, settings.layers, with_decoder)


def named_weights(network: Any) -> Arrays:
    return {
        f"{layer.name}.{index}": weights
        for layer in network.layers
        for index, weights in enumerate(layer.get_weights())
    }


def fit_network(store: PairStore, settings: Settings, checkpoint: Path, progress: Progress) -> Fit:
    """Train, going on from the checkpoint if there is one, and rewriting it after each epoch."""
    network = build_network(settings, store.branch_length("train"))
    optimizer = keras.optimizers.Adam(settings.learning_rate, global_clipnorm=1.0)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    network.compile(optimizer, loss, jit_compile=settings.architecture == "centred")
    network(_arguments(next(batches(store, "validation", settings, 0))[1])[0])
    optimizer.build(network.trainable_variables)
    variables = [*network.trainable_variables, *optimizer.variables]
    run = {"settings": asdict(settings), "data": store.tally("train", "validation")}
    fit = _resume(checkpoint, run, variables) if checkpoint.exists() else Fit()

    while len(fit.losses) < settings.epochs and fit.epochs_since_best < settings.patience:
        for share, batch in batches(store, "train", settings, len(fit.losses)):
            epochs = len(fit.losses) + share
            optimizer.learning_rate.assign(_learning_rate(settings, epochs))
            network.train_on_batch(*_arguments(batch))
            progress(epochs, fit.losses)
        fit.losses.append(_validation_loss(network, store, settings))
        if not math.isfinite(fit.losses[-1]):
            raise InputError("training diverged; try a lower learning rate")
        if fit.epochs_since_best == 0:
            fit.best_weights = named_weights(network)
        state = {f"state:{index}": variable.numpy() for index, variable in enumerate(variables)}
        write_archive(checkpoint, {"run": run, "losses": fit.losses}, fit.best_weights | state)
        progress(len(fit.losses), fit.losses)
    return fit


def _learning_rate(settings: Settings, epochs: float) -> float:
    if not settings.decay:
        return settings.learning_rate
    warm_up = min(0.05 + epochs / _WARM_UP_EPOCHS, 1)
    return settings.learning_rate * warm_up * (1 + math.cos(math.pi * epochs / settings.epochs)) / 2


def _arguments(batch: Examples) -> tuple[Examples, Any, Any]:
    inputs = {name: values for name, values in batch.items() if name not in ("target", "weight")}
    return inputs, batch["target"], batch["weight"]


def _validation_loss(network: Any, store: PairStore, settings: Settings) -> float:
    network.reset_metrics()
    losses = []
    for _, batch in batches(store, "validation", settings, 0):
        losses.append(float(network.test_on_batch(*_arguments(batch))))
        network.reset_metrics()
    return float(np.mean(losses))


def _resume(checkpoint: Path, run: dict[str, Any], variables: list[Any]) -> Fit:
    header, arrays = read_archive(checkpoint)
    if header.get("run") != json.loads(json.dumps(run)):
        raise InputError(
            f"{checkpoint} was made with other data or settings; delete it to start afresh"
        )
    for index, variable in enumerate(variables):
        variable.assign(arrays.pop(f"state:{index}"))
    return Fit(header["losses"], arrays)
