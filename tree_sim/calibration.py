"""How much of a model's own unit makes a branch of so many substitutions per neutral site.

That depends on the sequence that the branch inherits: CpGs run down, and composition drifts. A
clock gives it for one model, from one starting sample. It depends on no tree and on no seed, and
deeper trees only extend it, so any number of simulations can share it.
"""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .arrays import Floats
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


class Clock(ABC):
    def __init__(self, model: MutationModel, start: Pilot) -> None:
        self._model, self._start = model, start
        self._branches: dict[tuple[MutationModel, float], Clock] = {}
        self._inherited = {0.0: start}

    @abstractmethod
    def amounts(self, starts: Floats, stops: Floats) -> Floats:
        """For edges between these depths, counted from the clock's start."""

    def branched(self, model: MutationModel, depth: float) -> "Clock":
        """The clock of a model that takes over at this depth."""
        depth = min(depth, _FORGOTTEN_DEPTH)
        if depth not in self._inherited:
            (amount,) = self.amounts(np.zeros(1), np.array([depth]))
            self._inherited[depth] = self._start.descendant(self._model, amount, depth)
        if (model, depth) not in self._branches:
            kind = _MeasuredClock if model.pilot_substitutions else _StatedClock
            self._branches[model, depth] = kind(model, self._inherited[depth])
        return self._branches[model, depth]


class _StatedClock(Clock):
    """For a model whose `calibrate` knows the answer, where all sites are as fast."""

    def amounts(self, starts: Floats, stops: Floats) -> Floats:
        classes, top = self._start.speed_classes, self._start.top_rate
        depths = np.append(starts, stops) / self._start.regional_rate
        if not classes:
            return np.zeros(len(starts))
        if len(classes) == 1:
            ((speed, letters),) = classes
            amounts = self._model.calibrate(letters, depths * speed * top, _SEED) / speed
        else:
            steps = np.arange(-224, 16 * np.log2(4 * top * depths.max() + 1))
            grid = np.append(0, 2 ** (steps / 16))
            own = [self._model.calibrate(letters, grid, _SEED) for _, letters in classes]
            times = own[-1] / classes[-1].speed
            made = sum(
                len(letters) * np.interp(speed * times, amounts, grid)
                for (speed, letters), amounts in zip(classes, own, strict=True)
            )
            sites = top * sum(speed * len(letters) for speed, letters in classes)
            amounts = np.interp(depths, made / sites, times)
        return np.asarray(amounts[len(starts) :] - amounts[: len(starts)])


class _MeasuredClock(Clock):
    """For a model that works in passes: the pilot is evolved in ever longer stages, and counted."""

    def __init__(self, model: MutationModel, start: Pilot) -> None:
        super().__init__(model, start)
        self._pilot, self._passes, self._depths = start, [0], [0.0]
        self._clumping = 1.0

    def amounts(self, starts: Floats, stops: Floats) -> Floats:
        if not (self._start.speed_classes and stops.any()):
            return np.zeros(len(starts))
        passes, depths = self._curve(stops.max())
        first = np.interp(starts, depths, passes)
        whole = np.floor(np.interp(stops, depths, passes) - first)
        # What is left is a share of one more pass, which starts from the sequence as it then is.
        low, high = (np.interp(first + whole + more, passes, depths) for more in (0, 1))
        return np.asarray((whole + np.maximum(stops - low, 0) / (high - low)) * (stops > starts))

    def _curve(self, depth: float) -> tuple[Floats, Floats]:
        """Depth against passes, by cubics through the stages, and as a line from the last on."""
        # A cubic needs the stage after its own, and an edge looks one pass past its end.
        while len(self._passes) < 3 or (
            self._depths[-1] < _SETTLED_DEPTH
            and depth >= np.interp(self._passes[-2] - 1, self._passes, self._depths)
        ):
            self._run_stage()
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


class Calibration:
    """The clocks of one root and its rate variation. Simulations that share it share the work."""

    def __init__(self, threads: int = 1) -> None:
        self._threads = threads
        self._subject: tuple[object, RateVariation] | None = None

    def amounts(
        self,
        tree: Tree,
        models: Sequence[MutationModel],
        root: Sequence[Contig] | None,
        variation: RateVariation,
    ) -> Floats:
        """Each edge's length in its model's unit, at the top rate. No `root` means a drawn one."""
        source = models[0].background if root is None else root
        if not self._subject or self._subject[0] is not source or self._subject[1] != variation:
            pilot = replace(Pilot.of(source, variation), threads=self._threads)
            self._origin = _StatedClock(models[0], pilot)
            self._subject = source, variation
        # Each node's clock, and the depth at which that started.
        clocks: list[tuple[Clock, float]] = [(self._origin, 0.0)]
        edges = defaultdict(list)
        for node, parent in enumerate(tree.parents[1:], start=1):
            clock, start = clocks[parent]
            if not parent or models[node] is not models[parent]:
                depth = tree.depths[parent]
                clock, start = clock.branched(models[node], depth - start), depth
            clocks.append((clock, start))
            edges[clock, start].append(node)
        depths, parents = np.array(tree.depths), np.array(tree.parents)
        amounts = np.zeros(len(tree))
        for (clock, start), nodes in edges.items():
            amounts[nodes] = clock.amounts(depths[parents[nodes]] - start, depths[nodes] - start)
        return amounts
