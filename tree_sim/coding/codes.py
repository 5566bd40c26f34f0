"""Genetic codes, and what makes one change of amino acid more welcome than another."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import product

import numpy as np

from ..accelerate import kernel
from ..arrays import Bytes, Floats
from ..bases import BASE_BITS, BASE_LETTERS, STORED_OF_LETTER, UNKNOWN
from ..rate_variation import gamma_rates
from ..streams import stream_key

STOP, UNREADABLE = ord("*"), ord("X")
#: A codon is a number from 0 to 63: its bases as digits, the first one highest.
CODONS = ["".join(bases) for bases in product(BASE_LETTERS, repeat=3)]
CODON_GRADES, _GENE_GRADES = 8, 64
_ASCII = 128


@dataclass(frozen=True, eq=False)
class GeneticCode:
    number: int
    amino_acids: Bytes  # by codon, in ASCII
    starts: frozenset[bytes]
    stops: frozenset[bytes]  # in a few codes, these are amino acids anywhere but at the end


@kernel
def translate(letters: Bytes, amino_acids: Bytes) -> Bytes:
    """The whole codons of ASCII letters."""
    protein = np.empty(len(letters) // 3, np.uint8)
    for index in range(len(protein)):
        codon = flags = 0
        for site in range(3 * index, 3 * index + 3):
            stored = STORED_OF_LETTER[letters[site]]
            codon, flags = codon << 2 | stored & BASE_BITS, flags | stored
        protein[index] = UNREADABLE if flags & UNKNOWN else amino_acids[codon]
    return protein


@dataclass(frozen=True)
class Preferences:
    """Factors on the odds that a change of amino acid is accepted. They leave the mean at omega.

    pairs: for a change from one amino acid to another; 1 for any that is left out.
    codon_shape: of the gamma distribution of the codons' factors, if they vary.
    """

    pairs: Mapping[tuple[str, str], float] = field(default_factory=dict)
    codon_shape: float | None = None

    @cached_property
    def similarity(self) -> Floats:
        """By the two ASCII letters."""
        factors = np.ones((_ASCII, _ASCII))
        for (old, new), factor in self.pairs.items():
            factors[ord(old), ord(new)] = factor
        return factors

    @cached_property
    def codon_factors(self) -> Floats:
        return gamma_rates(self.codon_shape, CODON_GRADES)

    def odds(self, omegas: Floats, code: GeneticCode) -> Floats:
        """What the factors multiply. The mean is over the code's changes of one base."""
        flips = [flip << shift for flip in (1, 2, 3) for shift in (0, 2, 4)]
        old = np.tile(code.amino_acids, len(flips))
        new = code.amino_acids[np.bitwise_xor.outer(flips, np.arange(len(CODONS))).ravel()]
        counted = (old != new) & (old != STOP) & (new != STOP)
        similarity = self.similarity[old[counted], new[counted]]
        return _odds_with_mean(omegas, np.outer(similarity, self.codon_factors))


def omega_of_gene(name: str, mean: float, shape: float) -> float:
    """It follows from the name alone, and so is the same in every run."""
    return float(_omegas_of_genes(mean, shape)[stream_key("gene", name) % _GENE_GRADES])


@cache
def _omegas_of_genes(mean: float, shape: float) -> Floats:
    factors = gamma_rates(shape, _GENE_GRADES)
    return np.asarray(1 - 1 / (1 + _odds_with_mean(np.array([mean]), factors) * factors))


def _odds_with_mean(means: Floats, factors: Floats) -> Floats:
    values, counts = np.unique(factors, return_counts=True)
    logs = np.arange(-30, 100, 0.05)
    odds = np.outer(np.exp(logs), values)
    logits = np.log(odds / (1 + odds) @ counts) - np.log(1 / (1 + odds) @ counts)
    with np.errstate(divide="ignore"):
        wanted = np.log(means) - np.log(1 - means)
    found = np.exp(np.interp(wanted, logits, logs, left=-np.inf, right=np.inf))
    return np.array(found.astype(np.float32), float)  # libraries differ in the last digits
