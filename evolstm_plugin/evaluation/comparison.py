"""The statistics that compare a simulated profile with an observed one."""

import math

import numpy as np

from tree_sim.arrays import Floats, Ints

from .profile import CHANGE_TYPES, ChangeType, Profile, reversed_contexts

FIVE_BASE_FLANK = 2
_FEWEST_FOR_ODDS = 20


def correlation(first: Floats, second: Floats, weights: Floats | None = None) -> float:
    """Pearson's r over the entries that both have; NaN if either is constant."""
    both = np.isfinite(first) & np.isfinite(second)
    if both.sum() < 3 or not (first[both].std() and second[both].std()):
        return math.nan
    spread = np.cov(first[both], second[both], aweights=None if weights is None else weights[both])
    return float(spread[0, 1] / math.sqrt(spread[0, 0] * spread[1, 1]))


def five_base_correlations(observed: Profile, simulated: Profile) -> dict[ChangeType, float]:
    """Contexts count by how often they occur, since a rare one's rate is mostly noise."""
    return {
        change: correlation(
            observed.rates(change, FIVE_BASE_FLANK),
            simulated.rates(change, FIVE_BASE_FLANK),
            observed.counts(change, FIVE_BASE_FLANK)[1],
        )
        for change in CHANGE_TYPES
    }


def noise_ceiling(observed: Profile, change: ChangeType) -> float:
    """The r that the true rates would reach, given the Poisson noise in the observed counts."""
    events, sites = observed.counts(change, FIVE_BASE_FLANK)
    rates, sites = events[sites > 0] / sites[sites > 0], sites[sites > 0]
    variance = np.cov(rates, aweights=sites, ddof=0) if events.any() else 0
    if not variance:
        return math.nan
    return math.sqrt(max(1 - rates.sum() / sites.sum() / variance, 0))


def trinucleotide_correlation(observed: Profile, simulated: Profile) -> float:
    return correlation(
        np.log(observed.trinucleotide_rates()), np.log(simulated.trinucleotide_rates())
    )


def total_variation(first: Ints, second: Ints) -> float:
    if not (first.any() and second.any()):
        return math.nan
    return float(np.abs(first / first.sum() - second / second.sum()).sum() / 2)


def strand_log_odds(profile: Profile, change: ChangeType, flank: int) -> tuple[Floats, Floats]:
    """What the outermost pair of bases adds to a rate (log2), and the same on the other strand."""

    def log_odds(change: ChangeType) -> Floats:
        events, _ = profile.counts(change, flank)
        rates = np.where(events >= _FEWEST_FOR_ODDS, profile.rates(change, flank), np.nan)
        inner = profile.rates(change, flank - 1)[np.newaxis, ..., np.newaxis]
        return np.asarray(np.log2(rates / inner))

    return log_odds(change).ravel(), reversed_contexts(
        log_odds(change.reverse_complement())
    ).ravel()
