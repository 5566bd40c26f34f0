"""The centred network in Keras."""

from typing import Any

import keras
import numpy as np
from keras import ops

from ..alphabet import KEPT
from ..centred.features import (
    COPY_OFFSETS,
    DELETION_OFFSET_LAYER,
    DELETION_STATE_LAYER,
    DELETION_STATES,
    FIVE_MER_LAYER,
    FIVE_MER_RADIUS,
    FIVE_MERS,
    GAP_OUTCOME,
    HISTORY,
    LETTER_SLOTS,
    LONG_OUTCOME,
    OUTCOMES,
)

IMPOSSIBLE = -1e4
_SHARED_STEPS = 5
_DECODER_UNITS = 16


class ShortLSTM(keras.layers.Layer):  # type: ignore[misc]
    """An ordinary LSTM over a short string of four letters, giving its last output.

    The first steps are computed once for each possible prefix, not once for each example.
    """

    def __init__(self, units: int, name: str) -> None:
        super().__init__(name=name)
        self.cell = keras.layers.LSTMCell(
            units, kernel_initializer=keras.initializers.RandomNormal(stddev=0.5)
        )
        self.cell.build((None, 4))
        self.built = True

    def call(self, letters: Any) -> Any:
        inputs = self.cell.kernel + self.cell.bias
        steps, units = letters.shape[1], self.cell.units
        output = memory = ops.zeros((1, units))
        prefix = ops.zeros_like(letters[:, 0])
        for step in range(min(steps, _SHARED_STEPS)):
            gates = ops.expand_dims(output @ self.cell.recurrent_kernel, 1) + inputs
            output, memory = _lstm_step(
                ops.reshape(gates, (-1, 4 * units)), ops.repeat(memory, 4, 0)
            )
            prefix = 4 * prefix + letters[:, step]
        output, memory = ops.take(output, prefix, axis=0), ops.take(memory, prefix, axis=0)
        weights = ops.concatenate([self.cell.recurrent_kernel, inputs])
        for step in range(_SHARED_STEPS, steps):
            gates = ops.concatenate([output, ops.one_hot(letters[:, step], 4)], axis=1) @ weights
            output, memory = _lstm_step(gates, memory)
        return output


def _lstm_step(gates: Any, memory: Any) -> tuple[Any, Any]:
    write, keep, update, read = ops.split(gates, 4, axis=1)
    memory = ops.sigmoid(keep) * memory + ops.sigmoid(write) * ops.tanh(update)
    return ops.sigmoid(read) * ops.tanh(memory), memory


class CentredNetwork(keras.Model):  # type: ignore[misc]
    """Maps a site's features to the log-probabilities of the 87 symbols.

    Right after a change, one softmax decides all. Elsewhere the odds of a change come from the
    context alone, and earlier events only scale and raise them: that keeps them easy to bound.
    """

    def __init__(self, context: int, units: int, width: int, unit_length: float) -> None:
        super().__init__()
        self.radius = context // 2
        dense, embedding = keras.layers.Dense, keras.layers.Embedding
        self.left, self.right = ShortLSTM(units, "left"), ShortLSTM(units, "right")
        self.decoder = ShortLSTM(_DECODER_UNITS, "decoder")
        self.left_projection = dense(width, name="left_projection")
        self.right_projection = dense(width, use_bias=False, name="right_projection")
        self.decoder_projection = dense(width, use_bias=False, name="decoder_projection")
        self.deletion = embedding(DELETION_STATES, width, "zeros", name=DELETION_STATE_LAYER)
        # These two are set after training: see corrections.py.
        self.five_mers = embedding(
            FIVE_MERS, OUTCOMES + 1, "zeros", trainable=False, name=FIVE_MER_LAYER
        )
        self.deletion_offsets = embedding(
            DELETION_STATES, 1, "zeros", trainable=False, name=DELETION_OFFSET_LAYER
        )
        typical = np.log(unit_length)
        constant = keras.initializers.Constant
        self.rate = dense(1, bias_initializer=constant(typical), name="rate")
        self.clustering = dense(
            2,
            kernel_initializer="zeros",
            bias_initializer=constant([0, typical]),
            name="clustering",
        )
        self.outcome = dense(OUTCOMES, use_bias=False, name="outcome")
        rarity = np.array([0] * 4 + [-8] * 8 + [-1, -3]) + np.eye(4) @ np.hstack(
            [2 * np.eye(4), 5 * np.eye(4), 4 * np.eye(4), np.zeros((4, 2))]
        )
        self.base_bias = embedding(4, OUTCOMES, weights=[rarity], name="base_bias")
        self.letters = dense(LETTER_SLOTS * 8, name="letters")

    def call(self, inputs: dict[str, Any]) -> Any:
        """`length_offset` is added to the log-odds of starting an event, `sampling_offset` to
        those of any change."""
        window, history = ops.cast(inputs["window"], "int32"), ops.cast(inputs["history"], "int32")
        radius = self.radius
        context = self.left_projection(self.left(window[:, : radius + 1]))
        context += self.right_projection(self.right(ops.flip(window[:, radius:], axis=1)))
        decoded, state = self.decoder(history), inputs["deletion_state"]
        hidden = ops.relu(context + self.decoder_projection(decoded) + self.deletion(state))

        base = window[:, radius]
        is_kept = ops.one_hot(base, OUTCOMES)
        logits = self.outcome(hidden) + self.base_bias(base)
        logits += self.deletion_offsets(state) * ops.one_hot(GAP_OUTCOME, OUTCOMES)
        after_change = history[:, HISTORY - 1] != KEPT
        correction = self.five_mers(self._central_five_mer(window))
        logits += ops.where(ops.expand_dims(after_change, 1), 0.0, correction[:, :OUTCOMES])
        change_logits = logits + IMPOSSIBLE * is_kept
        any_change = ops.logsumexp(change_logits, axis=1)

        context_logit = self.rate(ops.relu(context))[:, 0] + correction[:, OUTCOMES]
        context_logit += inputs["length_offset"]
        scale, floor = ops.unstack(self.clustering(decoded), axis=1)
        log_odds = ops.where(
            after_change,
            any_change - ops.sum(logits * is_kept, axis=1),
            ops.where(
                ops.all(history == KEPT, axis=1),
                context_logit,
                ops.logaddexp(context_logit + scale, floor),
            ),
        )
        log_odds = ops.expand_dims(log_odds + inputs["sampling_offset"], 1)
        outcomes = ops.where(
            is_kept > 0,
            ops.log_sigmoid(-log_odds),
            ops.log_sigmoid(log_odds) + change_logits - ops.expand_dims(any_change, 1),
        )
        return self._symbols(outcomes, hidden, window)

    def _central_five_mer(self, window: Any) -> Any:
        reach = min(self.radius, FIVE_MER_RADIUS)
        digits = 4 ** (FIVE_MER_RADIUS + np.arange(-reach, reach + 1, dtype=np.int32))
        return ops.sum(window[:, self.radius - reach : self.radius + reach + 1] * digits, axis=1)

    def _symbols(self, outcomes: Any, hidden: Any, window: Any) -> Any:
        letters = ops.reshape(self.letters(hidden), (-1, LETTER_SLOTS, 8))
        logits = letters[:, :, :4]
        for index, offset in enumerate(COPY_OFFSETS):
            if abs(offset) <= self.radius:
                neighbour = ops.expand_dims(ops.one_hot(window[:, self.radius + offset], 4), 1)
                logits += letters[:, :, 4 + index : 5 + index] * neighbour
        only, first, second = ops.unstack(ops.log_softmax(logits), axis=1)
        return ops.concatenate(
            [
                outcomes[:, :4],
                _outer_sum(outcomes[:, 4:8], only),
                _outer_sum(outcomes[:, 8:12], _outer_sum(first, second)),
                outcomes[:, GAP_OUTCOME : GAP_OUTCOME + 1],
                ops.full_like(outcomes[:, :1], IMPOSSIBLE),
                outcomes[:, LONG_OUTCOME:],
            ],
            axis=1,
        )


def _outer_sum(major: Any, minor: Any) -> Any:
    sums = ops.expand_dims(major, 2) + ops.expand_dims(minor, 1)
    return ops.reshape(sums, (-1, major.shape[1] * minor.shape[1]))
