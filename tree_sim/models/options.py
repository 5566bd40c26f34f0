"""Check the numbers that users give as model options."""

import math

import numpy as np

from ..arrays import Floats
from ..errors import InputError


def numbers(
    value: object, option: str, count: int | None = None, least: float = 0, most: float = math.inf
) -> Floats:
    """A number, a list of numbers or their comma-separated text, as an array."""
    items = value.split(",") if isinstance(value, str) else value
    try:
        values = np.array(items, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError):
        raise InputError(f"{option} must hold numbers, not {value!r}") from None
    if values.ndim > 1 or count not in (None, len(values)):
        raise InputError(f"{option} must hold {count or 'a list of'} number(s), not {value!r}")
    if not np.all(np.isfinite(values) & (values >= least) & (values <= most)):
        raise InputError(f"{option} must be from {least:g} to {most:g}, not {value!r}")
    return values


def switch(value: object, option: str) -> bool:
    """True or false, in any of the spellings that settings take."""
    word = str(value).strip().lower()
    if word not in ("true", "yes", "on", "false", "no", "off"):
        raise InputError(f"{option} must be true or false, not {value!r}".lstrip())
    return word in ("true", "yes", "on")
