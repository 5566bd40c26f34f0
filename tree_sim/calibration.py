"""How much of a model's own unit makes a branch of so many substitutions per neutral site.

That depends on the sequence that the branch inherits: CpGs run down, and composition drifts. A
clock gives it for one model, from one starting sample. It depends on no tree and on no seed, and
deeper trees only extend it, so any number of simulations can share it.
"""

import math
import threading
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from .accelerate import brief_kernel, inlined
from .arrays import Floats, count_below
from .errors import InputError
from .models.interface import MutationModel
from .pilot import Outcome, Pilot, fewest_swatches
from .rate_variation import RateVariation
from .roots import Contig
from .tasks import on_threads
from .tree import Tree

_SEED = 1
_SETTLED_DEPTH = 1.0  # by here the rate no longer changes
_FORGOTTEN_DEPTH = 5.0  # and by here nothing is left of the sequence before
_MOST_RUNS = 1024  # of a swatch in one stage, for each unit of the top rate
_FLATTEST_SHAPE = 32
_MOST_ORIGINS = 12


class Clock(ABC):
    def __init__(self, model: MutationModel, start: Pilot) -> None:
        self._model, self._start = model, start
        self._branches: dict[tuple[MutationModel, float], Clock] = {}
        self._inherited = {0.0: start}

    @abstractmethod
    def _curve(self, depth: float) -> tuple[Floats, Floats]:
        """Amounts, and the depths that they reach, to at least this one."""

    def amounts(self, starts: Floats, stops: Floats, deepest: float) -> Floats:
        """For edges between these depths, counted from the clock's start."""
        if not (deepest > 0 and self._start.has_free_sites):
            return np.zeros(len(starts))
        in_passes = self._model.pilot_substitutions > 0
        return _amounts_between(*self._curve(deepest), starts, stops, in_passes)

    def branched(self, model: MutationModel, depth: float) -> "Clock":
        """The clock of a model that takes over at this depth."""
        depth = min(depth, _FORGOTTEN_DEPTH)
        if depth not in self._inherited:
            (amount,) = self.amounts(np.zeros(1), np.array([depth], np.float64), depth)
            self._inherited[depth] = self._start.descendant(self._model, amount, depth)
        if (model, depth) not in self._branches:
            kind = _MeasuredClock if model.pilot_substitutions else _StatedClock
            self._branches[model, depth] = kind(model, self._inherited[depth])
        return self._branches[model, depth]


class _StatedClock(Clock):
    """For a model whose `calibrate` knows the answer, where all sites are as fast."""

    def __init__(self, model: MutationModel, start: Pilot) -> None:
        super().__init__(model, start)
        self._curves: dict[int, tuple[Floats, Floats]] = {}

    def _curve(self, depth: float) -> tuple[Floats, Floats]:
        """One for each power of two, so that what the model is asked depends on no other tree."""
        if (power := math.frexp(depth)[1]) not in self._curves:
            classes, top = self._start.speed_classes, self._start.top_rate
            reach = 2.0**power * top / self._start.regional_rate * (4 if len(classes) > 1 else 1)
            grid = np.append(0, reach * 2 ** (np.arange(-16 * (16 + max(power, 0)), 1) / 16))
            own = [self._model.calibrate(letters, grid, _SEED) for _, letters in classes]
            times = np.asarray(own[-1] / classes[-1].speed, np.float64)
            made = sum(
                len(letters) * np.interp(speed * times, amounts, grid)
                for (speed, letters), amounts in zip(classes, own, strict=True)
            )
            sites = top * sum(speed * len(letters) for speed, letters in classes)
            self._curves[power] = times, np.asarray(made / sites * self._start.regional_rate)
        return self._curves[power]


class _MeasuredClock(Clock):
    """For a model that works in passes: the pilot is evolved in ever longer stages, and counted."""

    def __init__(self, model: MutationModel, start: Pilot) -> None:
        super().__init__(model, start)
        self._pilot, self._passes, self._depths = start, [0], [0.0]
        self._clumping, self._reach = 1.0, 0.0
        self._known = np.empty(0), np.empty(0)

    def _curve(self, depth: float) -> tuple[Floats, Floats]:
        while depth >= self._reach:
            self._run_stage()
            if len(self._passes) >= 3:
                # A cubic needs the stage after its own, and an edge looks one pass past its end.
                reach = float(np.interp(self._passes[-2] - 1, self._passes, self._depths))
                self._known = self._through_stages()
                self._reach = reach if self._depths[-1] < _SETTLED_DEPTH else math.inf
        return self._known

    def _through_stages(self) -> tuple[Floats, Floats]:
        """By cubics, and as a line from the last on."""
        passes, depths = np.array(self._passes, np.float64), np.array(self._depths)
        slopes, spans = np.gradient(depths, passes, edge_order=2), np.diff(passes)
        means = np.diff(depths) / spans
        along = np.arange(16)[:, np.newaxis] / 16
        bend = (1 - along) * (slopes[:-1] - means) - along * (slopes[1:] - means)
        fine = depths[:-1] + spans * along * (means + (1 - along) * bend)
        far = 2.0**40
        return (
            np.append((passes[:-1] + spans * along).T, passes[-1] + np.array([0, far])),
            np.append(fine.T, depths[-1] + np.array([0, far * means[-1]])),
        )

    def _run_stage(self) -> None:
        passes, wanted = self._passes[-1] // 2 + 1, self._model.pilot_substitutions
        swatches, most = self._pilot.swatches, int(_MOST_RUNS * self._pilot.top_rate)

        def run(number: int) -> Outcome:
            swatch, label = swatches[number % len(swatches)], (self._passes[-1], number)
            outcome = self._pilot.evolve(swatch, self._model, passes, label)
            return outcome if number < len(swatches) else outcome._replace(swatch=swatch)

        # Kernels are compiled on this thread, where Ctrl-C reaches them.
        outcomes = [run(0)] if len(self._passes) == 1 else []
        runs = fewest_swatches(self._model) * (3 if passes == 1 else 1)
        while True:
            outcomes += on_threads(run, range(len(outcomes), runs), self._pilot.threads)
            made = sum(counts := [outcome.substitutions for outcome in outcomes])
            if passes == 1 and made >= wanted:
                self._clumping = _clumping(counts, len(swatches))
            if made >= wanted * self._clumping or runs >= most:
                break
            runs = min(math.ceil(runs * wanted * self._clumping / max(made, 1)), 8 * runs, most)
        kept, sites = (
            [each.swatch for each in outcomes[: len(swatches)]],
            sum(each.sites for each in outcomes),
        )
        if made < 100:
            raise InputError(
                f"the model cannot pass {self._depths[-1]:.2g} substitutions per site on this root"
            )
        self._pilot = replace(self._pilot, swatches=kept)
        self._passes.append(self._passes[-1] + passes)
        self._depths.append(self._depths[-1] + made / sites)


def _clumping(counts: list[int], swatches: int) -> float:
    """Variance over mean, among runs of one swatch. Clustered substitutions need a larger pilot."""
    earlier, later = np.array(counts[:-swatches]), np.array(counts[swatches:])
    if 2 * len(later) < swatches:
        return 1.0
    return max(float(((earlier - later) ** 2).sum() / (earlier + later).sum()), 1.0)


@brief_kernel
def _amounts_between(
    amounts: Floats, depths: Floats, starts: Floats, stops: Floats, in_passes: bool
) -> Floats:
    found = np.empty(len(starts))
    for edge in range(len(starts)):
        first = _along(starts[edge], depths, amounts)
        found[edge] = _along(stops[edge], depths, amounts) - first
        if in_passes and stops[edge] > starts[edge]:
            # What is left is a share of one more pass, from the sequence as it then is.
            whole = float(int(found[edge]))
            low = _along(first + whole, amounts, depths)
            high = _along(first + whole + 1, amounts, depths)
            found[edge] = whole + max(stops[edge] - low, 0.0) / (high - low)
    return found


@inlined
def _along(value: float, known: Floats, wanted: Floats) -> float:
    """As np.interp, which is slow to call and to compile."""
    low = count_below(known[1:-1], value)
    share = min((value - known[low]) / (known[low + 1] - known[low]), 1.0)
    return float(wanted[low] + share * (wanted[low + 1] - wanted[low]))


class Calibration:
    """The clocks of one root. Simulations that share it share the work.

    one_root: the caller vouches that all roots are the same, though they are other objects.
    """

    def __init__(self, threads: int = 1, one_root: bool = False) -> None:
        self._threads, self._one_root, self._lock = threads, one_root, threading.Lock()
        self._source: object = None
        self._origins: dict[RateVariation, Clock] = {}

    def amounts(
        self,
        tree: Tree,
        models: Sequence[MutationModel],
        root: Sequence[Contig] | None,
        variation: RateVariation,
    ) -> Floats:
        """Each edge's length in its model's unit, at the top rate. No `root` means a drawn one.

        models: each node's, or one for all.
        """
        near, depths = _with_round_shape(variation), np.array(tree.depths)
        parents = np.array(tree.parents)
        with self._lock:
            origin = self._origin(models[0], models[0].background if root is None else root, near)
            if len(models) == 1:
                clock, starts = origin.branched(models[0], 0.0), depths[parents]
                starts[0] = 0
                amounts = clock.amounts(starts, depths, max(tree.depths))
            else:
                amounts = np.zeros(len(tree))
                for (clock, start), nodes in _edges_by_clock(tree, models, origin).items():
                    starts, stops = depths[parents[nodes]] - start, depths[nodes] - start
                    amounts[nodes] = clock.amounts(starts, stops, stops.max())
        if near is not variation:
            amounts *= variation.classes.top_rate / near.classes.top_rate
        return amounts

    def _origin(
        self, model: MutationModel, source: Sequence[Contig] | Floats, variation: RateVariation
    ) -> Clock:
        if source is not self._source and not self._one_root:
            self._source, self._origins = source, {}
        if (origin := self._origins.pop(variation, None)) is None:
            origin = _StatedClock(
                model, replace(Pilot.of(source, variation), threads=self._threads)
            )
            if len(self._origins) >= _MOST_ORIGINS:
                del self._origins[next(iter(self._origins))]
        self._origins[variation] = origin
        return origin


def _with_round_shape(variation: RateVariation) -> RateVariation:
    """Trees whose gamma shapes are near one power of two share its clocks."""
    if variation.gamma_shape is None:
        return variation
    shape = 2.0 ** round(math.log2(min(max(variation.gamma_shape, 1 / 32), _FLATTEST_SHAPE)))
    return _first_like(replace(variation, gamma_shape=shape))


@lru_cache(maxsize=4 * _MOST_ORIGINS)
def _first_like(variation: RateVariation) -> RateVariation:
    """The first of its kind, which has worked out its classes."""
    return variation


def _edges_by_clock(
    tree: Tree, models: Sequence[MutationModel], origin: Clock
) -> dict[tuple[Clock, float], list[int]]:
    """Each clock comes with the depth at which it started."""
    clocks: list[tuple[Clock, float]] = [(origin, 0.0)]
    edges = defaultdict(list)
    for node, parent in enumerate(tree.parents[1:], start=1):
        clock, start = clocks[parent]
        if not parent or models[node] is not models[parent]:
            depth = tree.depths[parent]
            clock, start = clock.branched(models[node], depth - start), depth
        clocks.append((clock, start))
        edges[clock, start].append(node)
    return edges
