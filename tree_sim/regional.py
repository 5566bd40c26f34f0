"""Rates that vary along the genome. Each known base carries a level, which stands for its rate."""

import math

import numpy as np

from .accelerate import inlined, kernel, pointer, zeroed
from .arrays import Bytes, Floats
from .bases import LEVEL_SHIFT, UNKNOWN
from .streams import Stream, exponential, uniform

#: The log of a rate is a sum of normal terms, each constant over stretches of so many bases.
SCALES = (100, 1000, 10_000)
TOP_RATE = 4.0
LEVEL_RATES: Floats = np.geomspace(0.2, TOP_RATE, 16)
#: A table of rates has a column for each level, and these rows. Indels go at their product.
OF_ALL, OF_INDELS = range(2)
EVEN_RATES: Floats = np.ones((2, len(LEVEL_RATES)))

_CELL = 20  # bases that share a level; it divides every scale
_LOG_STEP = math.log(LEVEL_RATES[1] / LEVEL_RATES[0])


@kernel
def even_rates() -> Floats:
    table = np.empty((2, len(LEVEL_RATES)))
    for level in range(len(LEVEL_RATES)):
        table[OF_ALL, level] = table[OF_INDELS, level] = 1
    return table


@kernel
def draw_levels(
    bases: Bytes, variances: Floats, indel_power: float, stream: Stream, table: Floats
) -> None:
    """In place, with their table of rates.

    The rates are scaled to a mean of 1, so that any root keeps its branch lengths.
    """
    cells = len(bases) // _CELL + 1
    rates, weights = np.empty(cells), np.empty(cells)
    for cell in range(cells):
        rates[cell] = 1
        weights[cell] = bases[min(cell * _CELL + _CELL // 2, len(bases) - 1)] & UNKNOWN == 0
    for index in range(len(SCALES)):
        width = SCALES[index] // _CELL
        for first in range(-int(uniform(stream) * width), cells, width):
            factor = math.exp(math.sqrt(variances[index]) * _normal(stream))
            for cell in range(max(first, 0), min(first + width, cells)):
                rates[cell] *= factor
    for _ in range(3):  # clipping moves the mean a little
        total = known = 1e-9
        for cell in range(cells):
            total, known = total + rates[cell] * weights[cell], known + weights[cell]
        for cell in range(cells):
            rates[cell] = min(max(rates[cell] * known / total, LEVEL_RATES[0]), TOP_RATE)
    level, owed, levels = 0, uniform(stream), np.empty(cells * _CELL, np.uint8)
    cells_at, fours = zeroed(np.empty(len(LEVEL_RATES))), pointer(levels, 0, np.uint32)
    for cell in range(cells):
        if not cell or rates[cell] != rates[cell - 1]:
            level = min(
                int(math.log(rates[cell] / LEVEL_RATES[0]) / _LOG_STEP), len(LEVEL_RATES) - 2
            )
        # The level above is taken as often as keeps the mean.
        owed += (rates[cell] - LEVEL_RATES[level]) / (LEVEL_RATES[level + 1] - LEVEL_RATES[level])
        cells_at[level + (owed >= 1)] += weights[cell]
        bits, owed = np.uint8(level + (owed >= 1) << LEVEL_SHIFT), owed - (owed >= 1)
        for four in range(_CELL // 4):
            fours[cell * (_CELL // 4) + four] = bits * 0x01010101
    for site in range(len(bases)):
        bases[site] |= np.uint8(0) if bases[site] & UNKNOWN else levels[site]
    _fill_table(table, cells_at, indel_power)


@inlined
def _fill_table(table: Floats, cells_at: Floats, indel_power: float) -> None:
    """Indels go as a power of the rate, at the same mean and never above the top rate."""
    for level, rate in enumerate(LEVEL_RATES):
        table[OF_ALL, level], table[OF_INDELS, level] = rate, rate ** (indel_power - 1)
    for _ in range(4):
        wanted = made = 1e-9
        for level, rate in enumerate(LEVEL_RATES):
            wanted += cells_at[level] * rate
            made += cells_at[level] * rate * table[OF_INDELS, level]
        for level, rate in enumerate(LEVEL_RATES):
            table[OF_INDELS, level] = min(table[OF_INDELS, level] * wanted / made, TOP_RATE / rate)


@inlined
def _normal(stream: Stream) -> float:
    return math.sqrt(2 * exponential(stream)) * math.cos(2 * math.pi * uniform(stream))
