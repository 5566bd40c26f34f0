"""Which pairs of genomes an aligner is held to. A pair that it missed leaves no trace."""

from collections.abc import Collection, Iterable

from .placing import Owners
from .prediction import Contents
from .strata import duplicated_bases
from .truth import Truth

GenomePairs = set[tuple[str, str]]


def implied_pairs(
    files: Iterable[Contents], owners: Owners, scored: Collection[str], truth: Truth
) -> GenomePairs | None:
    """The pairs that the files were meant to align; None for all pairs of the scored genomes."""
    pairs: GenomePairs = set()
    for file in files:
        if file.passed_over and not file.named:  # of other contigs than the truth's
            continue
        tried = _tried(file, owners, scored, truth.ancestors)
        if tried is None:
            return None
        pairs |= tried | {(one, other) for one, other in file.joined if one == other}
    named = {genome for pair in pairs for genome in pair}
    if named and _are_all(pairs, named, scored):
        # All pairs would add the paralogs within each genome, which the aligner was not asked for.
        return pairs if len(duplicated_bases(truth.of_genomes(scored)).starts) else None
    return pairs if named else None


def _tried(
    file: Contents, owners: Owners, scored: Collection[str], ancestors: Collection[str]
) -> GenomePairs | None:
    if file.most_rows > 2 and not (file.format_name == "xmfa" and len(file.named) == 2):
        return None
    given = set(owners.values())
    if len(given) == 2 and file.named <= given:
        return {_in_order(given)}
    is_pairwise = file.is_pairwise or file.bare_sides or not file.named.isdisjoint(ancestors)
    if len(file.named) == 2 and is_pairwise:
        return {_in_order(file.named)}
    for side, genomes in file.sides.items():
        if side and len(genomes) == 1:
            (genome,) = genomes
            is_bare, is_given = side in file.bare_sides, owners.get(side) == genome
            if (is_bare or is_given) if genome in ancestors else (is_bare and is_given):
                return {_in_order({genome, other}) for other in scored if other != genome}
    return None


def _in_order(genomes: set[str]) -> tuple[str, str]:
    return min(genomes), max(genomes)


def _are_all(pairs: GenomePairs, named: set[str], scored: Collection[str]) -> bool:
    between = sum(one != other for one, other in pairs)
    return named == set(scored) and between == len(scored) * (len(scored) - 1) // 2
