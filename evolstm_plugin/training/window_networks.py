"""The paper's seq2seq EvoLSTM and its biLSTM baseline, in Keras."""

from typing import Any

import keras
import numpy as np
from keras import ops

from ..alphabet import PAPER_SYMBOLS


class WindowNetwork(keras.Model):  # type: ignore[misc]
    """Maps a window of bases, and each site's previous symbol, to logits of the 86 symbols.

    With a decoder it is the seq2seq model; without one, the biLSTM, which ignores the symbols.
    """

    def __init__(self, units: int, width: int, layers: int, with_decoder: bool) -> None:
        super().__init__()
        self.encoders = [
            [_lstm(units, f"forward{layer}"), _lstm(units, f"backward{layer}")]
            for layer in range(layers)
        ]
        self.decoder = _lstm(2 * units, "decoder") if with_decoder else None
        self.hidden = keras.layers.Dense(width, activation="relu", name="hidden")
        # Starting from roughly the right rarity saves the first epoch.
        rarity = keras.initializers.Constant(np.repeat([0, -7, -10, -4, -20], [4, 16, 64, 1, 1]))
        self.symbols = keras.layers.Dense(PAPER_SYMBOLS, bias_initializer=rarity, name="symbols")

    def call(self, inputs: dict[str, Any]) -> Any:
        """`length_offset`, one for each site, is added to the logits of all changes."""
        window = ops.cast(inputs["window"], "int32")
        outputs = bases = ops.one_hot(window, 4)
        for forward, backward in self.encoders:
            ahead, *ahead_state = forward(outputs)
            behind, *behind_state = backward(ops.flip(outputs, axis=1))
            outputs = ops.concatenate([ahead, ops.flip(behind, axis=1)], axis=2)
        if self.decoder is not None:
            state = [
                ops.concatenate(both, axis=1)
                for both in zip(ahead_state, behind_state, strict=True)
            ]
            previous = ops.one_hot(ops.cast(inputs["previous"], "int32"), PAPER_SYMBOLS)
            outputs, _, _ = self.decoder(
                ops.concatenate([bases, previous], axis=2), initial_state=state
            )
        is_change = 1 - ops.one_hot(window, PAPER_SYMBOLS)
        offset = ops.expand_dims(inputs["length_offset"], 2) * is_change
        return self.symbols(self.hidden(outputs)) + offset


def _lstm(units: int, name: str) -> Any:
    # One-hot inputs need larger first weights than the usual scaling gives them.
    start = keras.initializers.RandomNormal(stddev=0.5 if name[-1] != "1" else 0.1)
    return keras.layers.LSTM(
        units,
        return_sequences=True,
        return_state=True,
        unroll=True,
        kernel_initializer=start,
        name=name,
    )
