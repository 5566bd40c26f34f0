"""Check that networks can be trained here, before any data is read."""

import os

from tree_sim.errors import InputError

_TRAINING_BACKENDS = ("tensorflow", "jax", "torch")


def require_keras() -> None:
    """Only importing Keras tells which backend it is set to, and whether that is installed."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    try:
        import keras
    except (ImportError, ValueError) as error:
        cause = str(error)
    else:
        if keras.backend.backend() in _TRAINING_BACKENDS:
            return
        cause = f"its {keras.backend.backend()} backend cannot train"
    raise InputError(
        f"training a network needs Keras and a backend ({cause}): in EvoLSTM's source folder, run "
        "pip install '.[train]', which installs Keras and TensorFlow. KERAS_BACKEND chooses "
        f"among {', '.join(_TRAINING_BACKENDS)}"
    )
