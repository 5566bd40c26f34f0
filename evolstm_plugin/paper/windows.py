"""The paper's networks in NumPy. They read a sequence in windows that lie side by side."""

import numpy as np

from tree_sim.arrays import Bytes, Floats32, Ints
from tree_sim.stopping import check_stop

from ..alphabet import DUMMY, LONG_INSERTION
from ..data.pairs import Sites
from ..learned import DenseModel

_DRAWN_AT_ONCE = 2**13

State = tuple[Floats32, Floats32]


class WindowModel(DenseModel):
    """The seq2seq EvoLSTM or, if the file holds no decoder, the biLSTM."""

    pilot_substitutions = 12_000  # each costs thousands of times what the default model's do

    def probabilities(self, sites: Sites, chosen: Ints) -> Floats32:
        size = self.context
        windows, rows = np.unique(chosen // size, return_inverse=True)
        places = np.minimum(windows[:, np.newaxis] * size + np.arange(size), len(sites.bases) - 1)
        previous = sites.symbols[places - 1]
        previous[previous == LONG_INSERTION] = DUMMY
        return self.window_probabilities(sites.bases[places], previous)[rows, chosen % size]

    def window_probabilities(self, windows: Bytes, previous: Bytes) -> Floats32:
        """[window, site, symbol], given each site's previous symbol."""
        encoded, state = self._encode(windows)
        probabilities = []
        for site in range(self.context):
            output, state = self._decode(encoded[site], windows[:, site], previous[:, site], state)
            probabilities.append(output)
        return np.stack(probabilities, axis=1)

    def draw_symbols(self, bases: Bytes, unknown: Bytes, draws: Floats32) -> Bytes:
        """Each window starts from the last symbol of the one before.

        All windows are drawn together, on the guess that that symbol was unchanged. Where it was
        not, the window is drawn again from the same random numbers, until all agree.
        """
        shape = (-(-len(bases) // self.context), self.context)
        windows, frozen = np.resize(bases, shape), np.resize(unknown, shape)
        noise = np.resize(draws, shape)
        symbols = windows.copy()
        carried = np.roll(windows[:, -1], 1)
        stale = np.arange(len(windows))
        while len(stale):
            for batch in np.array_split(stale, -(-len(stale) * self.context // _DRAWN_AT_ONCE)):
                check_stop()
                symbols[batch] = self._draw(
                    windows[batch], frozen[batch], noise[batch], carried[batch]
                )
            stale = np.flatnonzero(carried[1:] != symbols[:-1, -1]) + 1
            carried[1:] = symbols[:-1, -1]
        return symbols.ravel()[: len(bases)]

    def _draw(self, windows: Bytes, frozen: Bytes, noise: Floats32, previous: Bytes) -> Bytes:
        encoded, state = self._encode(windows)
        symbols = windows.copy()
        for site, bases in enumerate(windows.T):
            rows, state = self._decode(encoded[site], bases, previous, state)
            rows[:, DUMMY] = 0
            rows[np.arange(len(rows)), bases] = 0
            changing = np.flatnonzero((noise[:, site] < rows.sum(axis=1)) & (frozen[:, site] == 0))
            cumulative = np.cumsum(rows[changing], axis=1)
            # The first symbol past the draw; rounding may leave none, and then the base is kept.
            past = cumulative > noise[changing, site, np.newaxis]
            symbols[changing, site] = np.where(past[:, -1], past.argmax(axis=1), bases[changing])
            previous = symbols[:, site]
        return symbols

    def _encode(self, windows: Bytes) -> tuple[Floats32, State]:
        outputs = np.eye(4, dtype=np.float32)[windows.T]
        for layer in range(self.card["settings"]["layers"]):
            ahead, ahead_state = self._read(f"forward{layer}", outputs)
            behind, behind_state = self._read(f"backward{layer}", outputs[::-1])
            outputs = np.concatenate([ahead, behind[::-1]], axis=2)
        output, memory = map(np.hstack, zip(ahead_state, behind_state, strict=True))
        return outputs, (output, memory)

    def _read(self, name: str, inputs: Floats32) -> tuple[Floats32, State]:
        zeros = np.zeros((inputs.shape[1], len(self.arrays[f"{name}.1"])), np.float32)
        state, outputs = (zeros, zeros), []
        for step in inputs:
            state = self._step(name, step @ self.arrays[f"{name}.0"], state)
            outputs.append(state[0])
        return np.stack(outputs), state

    def _step(self, name: str, gates: Floats32, state: State) -> State:
        gates += state[0] @ self.arrays[f"{name}.1"]
        gates += self.arrays[f"{name}.2"]
        update = np.tanh(np.hsplit(gates, 4)[2])
        write, keep, _, read = np.hsplit(np.tanh(gates * 0.5) * 0.5 + 0.5, 4)
        memory = keep * state[1] + write * update
        return read * np.tanh(memory), memory

    def _decode(
        self, encoded: Floats32, bases: Bytes, previous: Bytes, state: State
    ) -> tuple[Floats32, State]:
        weights = self.arrays
        if "decoder.0" in weights:
            inputs = weights["decoder.0"][bases] + weights["decoder.0"][4:][previous]
            state = self._step("decoder", inputs, state)
            encoded = state[0]
        hidden = np.maximum(encoded @ weights["hidden.0"] + weights["hidden.1"], 0)
        logits = hidden @ weights["symbols.0"] + weights["symbols.1"]
        exponentials = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -60))
        return exponentials / exponentials.sum(axis=1, keepdims=True), state
