"""Find the true sequence that an aligner's name for a row stands for."""

import re
from bisect import bisect_left

from ..names import safe_names
from ..readers.maf import split_source
from .truth import Truth

# Cactus's and PRANK's reconstructed ancestors, which have coordinates of their own.
_RECONSTRUCTED = re.compile(r"(.+)\.\1refChr\d+|#\d+#")
_SHORTEST_CUT_NAME = 9


class NameMatcher:
    """With `exact`, as in mafComparator, any other name than a true one is passed over."""

    def __init__(self, truth: Truth, exact: bool = False) -> None:
        self._truth, self._exact = truth, exact
        self._index = truth.sequences.index
        self._sorted = sorted(self._index)
        self._found: dict[str, int | None] = {}

    def find(self, name: str) -> int | None:
        """The sequence; None for a row that is not scored; ValueError for an unknown name."""
        if name not in self._found:
            sequence = self._index.get(name)
            if sequence is None and not self._exact:
                sequence = self._by_other_spelling(name)
            scored = sequence is not None and self._truth.genome_of_sequence[sequence] >= 0
            self._found[name] = sequence if scored else None
        return self._found[name]

    def _by_other_spelling(self, name: str) -> int | None:
        if _RECONSTRUCTED.fullmatch(name):
            return None
        parts = name.split(".")
        for start in range(1, len(parts)):  # hal2maf puts a genome's name before the header
            if (rest := ".".join(parts[start:])) in self._index:
                return self._index[rest]
        genomes = self._truth.sequences_of_genome
        genome, contig = split_source(name, genomes.keys() | self._truth.left_out) or ("", "")
        if genome in self._truth.left_out:
            return None
        own = genomes.get(genome, [])
        if own and contig and self._truth.only_contig:
            (in_file_name,) = safe_names([contig], keep_dots=True, for_paths=True)
            return own[0] if in_file_name == self._truth.only_contig else None
        if len(own) == 1 and (not contig or genome in self._index):
            return own[0]  # one of the two files leaves the only contig unnamed
        if own and not contig:
            raise ValueError(
                f"{name!r} has {len(own)} contigs in the truth; "
                f"name the row like {self._truth.sequences.names[own[0]]!r}"
            )
        at = bisect_left(self._sorted, name)
        longer = [each for each in self._sorted[at : at + 2] if each.startswith(name)]
        if longer and len(name) >= _SHORTEST_CUT_NAME:  # as Clustal and PHYLIP cut names
            if len(longer) > 1:
                raise ValueError(
                    f"{name!r} may be {longer[0]!r} or {longer[1]!r}, cut short; "
                    "have the aligner write FASTA, which keeps whole names"
                )
            return self._index[longer[0]]
        names = self._truth.sequences.names
        listed = ", ".join(map(repr, names[:6])) + (", ..." if len(names) > 6 else "")
        raise ValueError(f"{name!r} is not a sequence of the truth, whose names are {listed}")
