"""Rates that differ among sites and regions, under any model."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .arrays import Floats
from .errors import InputError


def gamma_rates(shape: float | None, count: int) -> Floats:
    """The means of equally likely categories (Yang 1994). Without a shape, all are 1."""
    if shape is None:
        return np.ones(count)
    from scipy.special import gammainc, gammaincinv  # slow to load

    borders = gammaincinv(shape, np.arange(count + 1) / count)
    rates = count * np.diff(gammainc(shape + 1, borders))
    return np.asarray(np.maximum(rates, 1e-30))  # only an invariant site has a rate of 0


class RateClasses(NamedTuple):
    """The mean rate is 1. Models propose at the top rate. The last class is the invariant sites."""

    speeds: Floats  # each class's rate over the top rate
    cumulative_shares: Floats  # of the sites
    top_rate: float


@dataclass(frozen=True)
class RateVariation:
    """Discrete gamma rates and invariant sites, for substitutions.

    regional: for all mutations, the variance of the log rate at each of `regional.SCALES`. Empty
        for even rates, and None for those of the simulation's main model.
    methylation: auto, all or none. None if no model heeds it.
    indel_power: indels go as this power of the regional rate. It comes with `regional`.
    """

    gamma_shape: float | None = None
    gamma_categories: int = 4
    invariant_share: float = 0.0
    regional: tuple[float, ...] | None = None
    methylation: str | None = "auto"
    indel_power: float = 1.0

    def __post_init__(self) -> None:
        if self.gamma_shape is not None and not 0.02 <= self.gamma_shape <= 1000:
            raise InputError(f"the gamma shape is {self.gamma_shape}; it must be from 0.02 to 1000")
        if self.regional and not (
            len(self.regional) == 3 and all(0 <= x <= 9 for x in self.regional)
        ):
            raise InputError(f"regional variances must be three, from 0 to 9; not {self.regional}")
        if not 1 <= self.gamma_categories <= 32:
            raise InputError(f"{self.gamma_categories} gamma categories; there must be 1 to 32")
        if not 0 <= self.invariant_share <= 0.99:
            raise InputError(
                f"the share of invariant sites is {self.invariant_share}; it must be from 0 to 0.99"
            )

    @cached_property
    def classes(self) -> RateClasses:
        rates = gamma_rates(self.gamma_shape, self.gamma_categories if self.gamma_shape else 1)
        varying = 1 - self.invariant_share
        shares = np.append(np.full(len(rates), varying / len(rates)), self.invariant_share)
        top_rate = float(rates.max() / varying)
        return RateClasses(np.append(rates / varying, 0) / top_rate, np.cumsum(shares), top_rate)
