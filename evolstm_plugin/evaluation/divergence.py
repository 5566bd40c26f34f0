"""A model's probabilities at the data's divergence, and not at the length it learned from."""

import numpy as np

from tree_sim.accelerate import kernel
from tree_sim.arrays import Bytes, Floats, Floats32, Ints
from tree_sim.models.classical import ReversibleModel
from tree_sim.roots import Contig

from ..alphabet import FIRST_WITH_ONE, FIRST_WITH_TWO, GAP, PAPER_SYMBOLS
from ..centred.features import HISTORY
from ..data.pairs import Sites
from ..learned import LearnedModel
from .likelihood import Predictor, in_batches
from .simulated import sampled_sites

_FEWEST_CORRECTED_PASSES = 1.5
_CORRECTING_SITES = 400_000
# A symbol's class: each base, a deletion, an insertion, and what is never scored.
_CLASS_OF_SYMBOL = np.repeat([0, 1, 2, 3, 5, 4, 6], [1, 1, 1, 1, GAP - FIRST_WITH_ONE, 1, 1])
_CLASSES = 7
_CELLS = 4**4


def classical_predictor(model: ReversibleModel, time: float) -> Predictor:
    """Exact for substitutions. Indels are taken not to overlap."""
    indels = model.indel_process
    steps = 2**24
    bases = np.linalg.matrix_power(np.eye(4) + model.rate_matrix * time / steps, steps)
    letters = model.background[0]
    insertion = -np.expm1(-indels.insertion_rate * time)
    one, two = np.diff(np.r_[0, indels.cumulative_insertion_lengths, 1][:3]) * insertion
    kept = np.zeros((4, PAPER_SYMBOLS))
    kept[:, :FIRST_WITH_ONE] = bases * (1 - insertion)
    kept[:, FIRST_WITH_ONE:FIRST_WITH_TWO] = np.kron(bases, letters) * one
    kept[:, FIRST_WITH_TWO:GAP] = np.kron(bases, np.kron(letters, letters)) * two
    longer = np.maximum(1 - np.r_[0, indels.cumulative_deletion_lengths], 1e-12)
    going_on = np.r_[0, longer[1:] / longer[:-1]]  # by the bases deleted so far
    staying = (1 - going_on) * np.exp(-indels.deletion_rate * time)

    def predict(sites: Sites, chosen: Ints) -> Floats32:
        stays = staying[np.minimum(sites.deleted_before[chosen], len(staying) - 1)]
        rows = kept.astype(np.float32)[sites.bases[chosen]]
        rows *= stays[:, np.newaxis].astype(np.float32)
        rows[:, GAP] = 1 - stays
        return rows

    return predict


def learned_predictor(model: LearnedModel, passes: float, ancestors: list[Contig]) -> Predictor:
    """Exact for one pass. Otherwise, what would happen alone is scaled, and clusters are not.

    Over several passes, changes also alter each other's context. The model's own simulations from
    the ancestors correct for that; the descendants that are scored play no part.
    """

    def scaled(sites: Sites, chosen: Ints) -> Floats32:
        rows = model.probabilities(sites, chosen)[:, :PAPER_SYMBOLS].copy()
        (near,) = np.nonzero(sites.changes_before(chosen, model.memory))
        alone = rows.copy()
        if len(near):
            alone[near] = model.probabilities(sites.unchanged, chosen[near])[:, :PAPER_SYMBOLS]
        _scale(rows, alone, sites.bases[chosen], passes)
        return rows

    if passes < _FEWEST_CORRECTED_PASSES:
        return scaled
    simulated = list(sampled_sites(model, ancestors, passes, _CORRECTING_SITES))
    factors = _fit_factors(scaled, simulated, passes * model.unit_length)

    def corrected(sites: Sites, chosen: Ints) -> Floats32:
        first, second = _cells(sites, chosen)
        rows = scaled(sites, chosen)
        rows *= (factors[0, first] * factors[1, second])[:, _CLASS_OF_SYMBOL]
        return rows

    return corrected


@kernel
def _scale(rows: Floats32, alone: Floats32, bases: Bytes, passes: float) -> None:
    """After the first pass, a site that was kept meets `passes` - 1 more of what happens alone."""
    for site in range(len(rows)):
        row, own, base = rows[site], alone[site], bases[site]
        change = 1e-30
        for symbol in range(PAPER_SYMBOLS):
            own[symbol] = min(own[symbol], row[symbol]) * (symbol != base)
            change += own[symbol]
        staying = (1 - min(change, 0.999)) ** (passes - 1)
        for symbol in range(PAPER_SYMBOLS):
            if symbol != base:
                added = row[base] * (1 - staying) * own[symbol] / change
                row[symbol] = max(row[symbol] + added, row[symbol] * min(passes, 1) / 2)
        row[base] *= staying


def _cells(sites: Sites, chosen: Ints) -> tuple[Ints, Ints]:
    """Two views of a site: its neighbours, and how much has just changed."""
    before = sites.fates[chosen - 1].astype(np.int64)
    left, base, right = (sites.bases[chosen + offset] for offset in (-1, 0, 1))
    lost = np.minimum(sites.deleted_before[chosen], 4)
    changes = sites.changes_before(chosen, HISTORY)
    neighbours = np.ravel_multi_index((before, left, base, right), (4, 4, 4, 4))
    recent = np.ravel_multi_index((np.where(lost, 3 + lost, before), changes, base), (8, 8, 4))
    return neighbours, recent


def _fit_factors(predict: Predictor, simulated: list[Sites], length: float) -> Floats32:
    """A factor for each class in each cell, by iterative scaling; nearer 1 on a short branch."""
    parts = []
    for sites in simulated:
        for chosen in in_batches(sites):
            shares = predict(sites, chosen) @ np.eye(_CLASSES, dtype=np.float32)[_CLASS_OF_SYMBOL]
            parts.append((*_cells(sites, chosen), _CLASS_OF_SYMBOL[sites.symbols[chosen]], shares))
    factors: Floats = np.ones((2, _CELLS, _CLASSES))
    if not parts:
        return factors.astype(np.float32)
    *cells, classes, shares = map(np.concatenate, zip(*parts, strict=True))
    prior = 2 + 1 / (4 * length) ** 2
    for view in (0, 1) * 4:
        fitted = shares * factors[0, cells[0]] * factors[1, cells[1]]
        fitted /= fitted.sum(axis=1, keepdims=True)
        expected = np.stack([np.bincount(cells[view], each, _CELLS) for each in fitted.T], axis=1)
        observed = np.bincount(cells[view] * _CLASSES + classes, minlength=expected.size)
        factors[view] = (observed.reshape(expected.shape) + prior) / (
            expected / factors[view] + prior
        )
    return factors.astype(np.float32)
