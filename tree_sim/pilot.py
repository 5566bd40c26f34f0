"""A sample of the root that evolves as the root will: with its constraints and rate variation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .arrays import Bytes, Floats, Floats32
from .bases import LEVEL_SHIFT, decode
from .engine.lineage import NO_COURSE, PADDING, Place, Traits, inheritance, new_lineage
from .engine.start import Recipe, start
from .engine.tracks import heed_tracks
from .engine.walk import evolve
from .models.interface import MutationModel
from .rate_variation import RateVariation
from .regional import LEVEL_RATES
from .root_sample import RootSample, sample_root
from .roots import DRAWN_CONTIG, Contig, DrawnLetters
from .streams import stream_key

_SWATCHES, _SWATCH = 16, 2**16
_VERY_UNEVEN = 0.5  # a variance of the log rate, above which a swatch holds too few regions
_CORE = slice(PADDING, -PADDING)
_SUBSTITUTIONS_A_SWATCH = 2500


class Swatch(NamedTuple):
    """One part of the sample: stored bases, padded, and their tracks."""

    bases: Bytes
    traits: Traits


class Outcome(NamedTuple):
    """What a swatch became, the substitutions that count, and the mean of the sites that do."""

    swatch: Swatch
    substitutions: int
    sites: float


class SpeedClass(NamedTuple):
    speed: float  # as a share of the rate at which the model proposes
    letters: Bytes


@dataclass(frozen=True)
class Pilot:
    """Swatches of one size; any first few are a fair sample too. `label` seeds its draws."""

    swatches: Sequence[Swatch]
    neutral_only: bool
    top_rate: float
    is_regional: bool
    place: Place
    label: int = 0
    threads: int = 1  # they never change a result

    @classmethod
    def of(cls, source: Sequence[Contig] | Floats, variation: RateVariation) -> "Pilot":
        """From the contigs, or from the background that roots are drawn from."""
        size = _SWATCH * (4 if sum(variation.regional or ()) > _VERY_UNEVEN else 1)
        if isinstance(source, np.ndarray):
            drawn = DrawnLetters(_SWATCHES * _SWATCH, source, stream_key("drawn sample"))
            sample, place = RootSample(drawn[:]), Place(DRAWN_CONTIG, spacing=0)
        else:
            sample = sample_root(source, methylation=variation.methylation)
            longest = max(source, key=lambda contig: len(contig.letters))
            place = Place(longest.name, spacing=len(longest.letters) / size)
        swatches, recipe = [], Recipe.of(variation)
        if len(sample.letters):
            letters = np.resize(sample.letters, (_SWATCHES, size))
            accept, classes = _tiled(sample.accept, size), _tiled(sample.methylation, size)
            for index in range(_SWATCHES):
                key = stream_key("pilot", index)
                lineage = start(letters[index], 0, size, accept[index], recipe, NO_COURSE, key)
                bases, traits, *_ = inheritance(lineage)
                if len(sample.methylation):  # known from more of the root than the swatch
                    traits = traits._replace(methylation=classes[index])
                swatches.append(Swatch(bases, traits))
        rates = variation.classes.top_rate, bool(variation.regional)
        return cls(swatches, sample.neutral_only, *rates, place)

    def evolve(self, swatch: Swatch, model: MutationModel, amount: float, label: object) -> Outcome:
        """The swatch is then cut or repeated, back to its size."""
        (bases, traits), size = swatch, len(swatch.bases) - 2 * PADDING
        key = stream_key("pilot", self.label, label)
        lineage = new_lineage(bases.copy(), PADDING, len(bases) - PADDING, traits, NO_COURSE, key)
        lineage.place = self.place
        if len(traits.accept) or (self.is_regional and not model.reads_regional_rates):
            heed_tracks(lineage)
        evolve(lineage, model, self.is_regional, float(amount))
        bases, traits, made, neutral = inheritance(lineage)
        sites = sum(self._sites(each) for each in (swatch, Swatch(bases, traits))) / 2
        made = neutral if self.neutral_only and len(traits.accept) else made
        if len(bases) == 2 * PADDING:
            return Outcome(swatch, made, sites)
        accept, rate = _resized(traits.accept, size), _resized(traits.rate, size)
        classes = _resized(traits.methylation, size)
        resized = traits._replace(accept=accept, rate=rate, methylation=classes)
        return Outcome(Swatch(_resized(bases, size), resized), made, sites)

    def descendant(self, model: MutationModel, amount: float, depth: float) -> "Pilot":
        """What a clade inherits after `amount` of the model, which is `depth` deep."""
        # In each part, a swatch grows or shrinks only so much.
        parts = math.ceil(depth * max(model.indel_bases)) or 1
        swatches = self.swatches[: fewest_swatches(model) or _SWATCHES]
        for part in range(parts):
            swatches = [
                self.evolve(swatch, model, amount / parts, ("inherited", part, index)).swatch
                for index, swatch in enumerate(swatches)
            ]
        return replace(self, swatches=swatches, label=stream_key(self.label, depth))

    @cached_property
    def has_free_sites(self) -> bool:
        tracks = (swatch.traits for swatch in self.swatches)
        return any(not len(each.accept) or self._speeds(each).any() for each in tracks)

    @cached_property
    def speed_classes(self) -> list[SpeedClass]:
        """The letters of the sites that count, by their speed to an eighth; the fastest last."""
        if not self.swatches:
            return []
        letters = decode(np.concatenate([swatch.bases[_CORE] for swatch in self.swatches]))
        if not len(self.swatches[0].traits.accept):
            return [SpeedClass(1.0, letters)]
        speeds = np.concatenate([self._speeds(swatch.traits) for swatch in self.swatches])
        with np.errstate(divide="ignore"):
            classes = np.clip(6 * np.log2(speeds) + 64.5, speeds > 0, 64).astype(np.uint8)
        members = (classes == each for each in np.flatnonzero(np.bincount(classes)[1:]) + 1)
        return [SpeedClass(float(speeds[m].mean(dtype=np.float64)), letters[m]) for m in members]

    @cached_property
    def regional_rate(self) -> float:
        """The mean, which is 1 at the root. Fast regions gain and lose bases faster."""
        levels = [swatch.bases[_CORE] >> LEVEL_SHIFT for swatch in self.swatches]
        return float(LEVEL_RATES[levels].mean()) if self.is_regional and levels else 1.0

    def _speeds(self, traits: Traits) -> Floats32:
        accept = traits.accept[_CORE]
        return np.asarray(traits.rate[_CORE] * (accept == 1 if self.neutral_only else accept))

    def _sites(self, swatch: Swatch) -> float:
        """Counting each by its rate takes out the noise of having drawn the rates."""
        if not len(swatch.traits.accept):
            return len(swatch.bases) - 2 * PADDING
        rates = self._speeds(swatch.traits) if self.neutral_only else swatch.traits.rate[_CORE]
        return self.top_rate * float(rates.sum(dtype=np.float64))


def fewest_swatches(model: MutationModel) -> int:
    """How many are enough to stand for the root. A costly model asks for a smaller pilot."""
    return -(-model.pilot_substitutions // _SUBSTITUTIONS_A_SWATCH)


def _tiled(track: NDArray[Any], size: int) -> NDArray[Any]:
    """A padded row for each swatch. An empty track stays empty."""
    if not len(track):
        return np.empty((_SWATCHES, 0), track.dtype)
    return np.pad(np.resize(track, (_SWATCHES, size)), [(0, 0), (PADDING, PADDING)])


def _resized(track: NDArray[Any], size: int) -> NDArray[Any]:
    if not len(track):
        return track
    return np.concatenate([track[:PADDING], np.resize(track[_CORE], size), track[-PADDING:]])
