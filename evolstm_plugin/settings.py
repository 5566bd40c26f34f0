"""What to train, and how."""

from dataclasses import dataclass, replace
from typing import Any

from tree_sim.errors import InputError

NETWORKS = ("centred", "seq2seq", "bilstm")
TABLES = ("table", "smoothed-table")
_WIDEST_CENTRED, _WIDEST_CONTEXT = 15, 39
INDEL_POWERS = (0.5, 2.0)


@dataclass(frozen=True)
class Settings:
    architecture: str = "centred"
    context: int = 15
    units: int = 64  # of each encoder LSTM
    width: int = 32  # of the MLP's hidden layer
    layers: int = 1
    learning_rate: float = 0.007
    decay: bool = True  # the learning rate falls to 0 over the epochs, along a cosine
    batch: int = 2048
    epochs: int = 24
    patience: int = 8
    seed: int = 1
    indel_tail: str = "data"  # or "primate", for data that have lost their long indels
    repeats_per_mb: float | None = None  # dinucleotide repeats to keep; by default the ancestors'
    indel_power: float | None = None  # of the regional rate; by default fitted

    def __post_init__(self) -> None:
        if self.architecture not in NETWORKS + TABLES:
            known = ", ".join(NETWORKS + TABLES)
            raise InputError(f"unknown architecture {self.architecture!r}; choose from {known}")
        if self.indel_tail not in ("data", "primate"):
            raise InputError(f"the indel tail is {self.indel_tail!r}; choose data or primate")
        if not 0 <= (self.repeats_per_mb or 0) <= 10_000:
            raise InputError("the repeats per Mb must be from 0 to 10000")
        if (
            self.indel_power is not None
            and not INDEL_POWERS[0] <= self.indel_power <= INDEL_POWERS[1]
        ):
            raise InputError("the indel power must be from {:g} to {:g}".format(*INDEL_POWERS))
        looks_wider = self.architecture == "centred" and self.context >= 5
        made_up_for = (self.indel_tail, self.repeats_per_mb, self.indel_power)
        if not looks_wider and made_up_for != ("data", None, None):
            raise InputError(
                "the indel tail, its power and the repeats are for centred, with a context from 5"
            )
        widest = _WIDEST_CENTRED if self.architecture == "centred" else _WIDEST_CONTEXT
        if not 1 <= self.context <= widest:
            raise InputError(f"{self.architecture} takes a context from 1 to {widest}")
        if self.context % 2 == 0 and self.architecture in ("centred", *TABLES):
            raise InputError(f"{self.architecture} centres on a site, so its context must be odd")
        if self.layers not in ((1, 2) if self.architecture == "seq2seq" else (1,)):
            raise InputError("seq2seq has one or two encoder layers, and the others have one")
        if self.architecture == "centred" and (self.width % 16 or self.units % 16):
            raise InputError("centred takes units and a width that are multiples of 16")
        for name, most in (("units", 2048), ("width", 512), ("batch", 2**16), ("epochs", 10**4)):
            if not 1 <= getattr(self, name) <= most:
                raise InputError(f"{name} must be from 1 to {most}")
        if not 0 < self.learning_rate < 1 or self.patience < 1:
            raise InputError("the learning rate must be between 0 and 1, and patience at least 1")


PRESETS = {
    "paper": Settings(
        "seq2seq",
        units=512,
        width=86,
        learning_rate=1e-4,
        decay=False,
        batch=1024,
        epochs=200,
        patience=5,
    ),
}
_WINDOW_DEFAULTS = Settings("seq2seq", units=32, width=86, batch=512, epochs=4)


def make_settings(preset: str | None = None, **chosen: Any) -> Settings:
    """A preset, or the architecture's defaults, overridden by every value that is not None."""
    chosen = {name: value for name, value in chosen.items() if value is not None}
    if preset is not None and preset not in PRESETS:
        raise InputError(f"unknown preset {preset!r}; choose from {', '.join(PRESETS)}")
    in_windows = chosen.get("architecture") in ("seq2seq", "bilstm")
    defaults = PRESETS[preset] if preset else _WINDOW_DEFAULTS if in_windows else Settings()
    return replace(defaults, **chosen)
