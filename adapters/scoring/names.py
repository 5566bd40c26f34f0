"""The true sequences that a name may stand for, in a prediction or in a file of regions.

A name gives a genome, a contig or both, as we write them or as an aligner has rewritten them.
Its readings are tried from the most literal on, until one fits the sequence's length.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from tree_sim.errors import some

from ..readers.maf import split_source
from ..writers.names import safe_names
from .truth import Truth, contig_of_file

# Cactus's and PRANK's reconstructed ancestors, which have coordinates of their own.
_RECONSTRUCTED = re.compile(r"(.+)\.\1refChr\d+|#\d+#")
_PANSN = re.compile(r"([^#]+)#(?:\d+#)?(.+)")
_CUT_BY_LASTZ = re.compile(r"[|:].*|\.(fa|fasta|nib|2bit|hsx)$")
_CLEANED = re.compile(r"^[.-]|[^A-Za-z0-9.-]")
_NUMBERED = re.compile(r"_\d+$")
_SHORTEST_CUT_NAME = 7  # PHYLIP keeps ten letters, of which MAFFT's _R_ may take three


class UnknownNameError(ValueError):
    pass


class Reading(NamedTuple):
    """The sequences that a name may be. It is `bare` if it gives a contig and no genome.

    There are none for a name that is not scored; `absent` is then the genome that has no rows.
    """

    sequences: list[int]
    bare: bool = False
    absent: str | None = None


class NameMatcher:
    """With `exact`, as in mafComparator, any other name than a true one is passed over.

    Only an aligner's names `may_be_cut`. Without a length to check, chr2 would pass for chr22.
    """

    def __init__(self, truth: Truth, exact: bool = False, may_be_cut: bool = True) -> None:
        self._truth, self.exact, self._may_be_cut = truth, exact, may_be_cut
        self._names, self._sizes = truth.sequences.names, truth.sequences.sizes
        self._only_contig = contig_of_file(truth.path)
        self.genome_of = [truth.genomes[genome] for genome in truth.genome_of_sequence.tolist()]
        self._contigs: dict[str, dict[str, int]] = {genome: {} for genome in truth.ancestors}
        self._contig_of = [
            n[len(g) + 1 :] for n, g in zip(self._names, self.genome_of, strict=True)
        ]
        for sequence, genome in enumerate(self.genome_of):
            self._contigs.setdefault(genome, {})[self._contig_of[sequence]] = sequence
        self._by_size = cache(self._readings_by_size)
        self._respelt = cache(self._respelt_contigs)

    def find(self, name: str, size: int | None, owner: str | None = None) -> Reading:
        """`owner` is the genome of a bare name. The caller must refuse a size that fits nothing."""
        readings = self._by_size(name, owner, False)
        if not readings or size not in readings[0]:
            readings = self._by_size(name, owner, True)
        if not readings:
            listed = some([repr(each) for each in self._names[:7]], 6)
            raise UnknownNameError(
                f"{name!r} is not a sequence of the truth, whose names are {listed}"
            )
        fitting = [each[size] for each in readings if size in each]
        not_scored = [each[None] for each in readings if not each[None].sequences]
        return [*fitting, *not_scored, readings[0][None]][0]

    def with_contig(self, name: str, path: Path) -> str:
        """The name of a row, completed if the file is one of a run's several true.CONTIG.fa."""
        stem = contig_of_file(path)
        if stem is None or self.exact or name not in self._contigs:
            return name
        contig = stem if self._only_contig else self._contig_of_stem.get(stem)
        return f"{name}.{contig}" if contig else name

    def true_spelling(self, contig: str) -> str:
        """Of a contig whose name may have been cleaned."""
        found = {self._contig_of[sequence] for sequence in next(self._in_any_genome(contig), [])}
        return found.pop() if len(found) == 1 else contig

    def names_contigs(self, genome: str) -> bool:
        return "" not in self._contigs[genome]

    @cached_property
    def _contig_of_stem(self) -> dict[str, str]:
        contigs = list(dict.fromkeys(self._contig_of))
        return dict(zip(safe_names(contigs, keep_dots=True, for_paths=True), contigs, strict=True))

    def _readings_by_size(
        self, name: str, owner: str | None, every: bool
    ) -> list[dict[int | None, Reading]]:
        """The first reading or every one, split by size. Under None, each is whole."""
        found = []
        for reading in self._readings(name, owner):
            by_size: dict[int | None, Reading] = {None: reading}
            for sequence in reading.sequences:
                part = by_size.setdefault(self._sizes[sequence], Reading([], reading.bare))
                part.sequences.append(sequence)
            found.append(by_size)
            if not every:
                break
        return found

    def _readings(self, name: str, owner: str | None) -> Iterator[Reading]:
        index = self._truth.sequences.index
        if self.exact or _RECONSTRUCTED.fullmatch(name):
            yield Reading([index[name]] if name in index else [])
            return
        if owner and (name in self._contigs[owner] or name == self._only_contig):
            yield from (Reading(found, bare=True) for found in self._in_genome(owner, name))
        if name in index:
            yield Reading([index[name]])
        splits, cut = list(self._splits(name)), self._cut_short(name)
        for genome, contig in splits:
            if not self._contigs[genome]:
                yield Reading([], absent=genome)
            # Of a genome with several contigs, one that has this very name is meant before any.
            if contig or len(self._contigs[genome]) == 1:
                yield from map(Reading, self._in_genome(genome, contig))
        if cut:
            yield Reading(cut)
        if owner and not self._contigs[owner]:
            yield Reading([], absent=owner)
        # A row of true.fa does not name its contig, so any name would do as a bare one.
        is_full = cut or any(contig for _, contig in splits)
        if not (owner and is_full and not self.names_contigs(owner)):
            for sequences in self._in_genome(owner, name) if owner else self._in_any_genome(name):
                yield Reading(sequences, bare=True)
        for genome, contig in splits:
            if not contig:
                yield Reading(list(self._contigs[genome].values()))
            if genome in self._truth.ancestors:  # on a contig that an aligner made up
                yield Reading([])

    def _splits(self, name: str) -> Iterator[tuple[str, str]]:
        """As a genome and a contig, of which the second may be empty."""
        if direct := split_source(name, self._contigs):
            yield direct
        pansn = _PANSN.fullmatch(name)
        if pansn and pansn[1] in self._contigs:
            yield from (split for split in self._splits(pansn[2]) if split[0] == pansn[1])
            yield pansn[1], pansn[2]
        parts = name.split(".")
        for start in range(1, len(parts)):  # hal2maf puts a genome's name before the header
            rest = ".".join(parts[start:])
            if split := split_source(rest, self._contigs):
                repeats = direct and split[0] == direct[0] and (split[1] or not self._only_contig)
                if repeats or (not direct and rest in self._truth.sequences.index):
                    yield split

    def _in_genome(self, genome: str, contig: str) -> Iterator[list[int]]:
        """A contig's readings. An empty one says that it is not the truth's only contig."""
        own = self._contigs[genome]
        if contig in own:
            yield [own[contig]]
        elif "" in own:  # the truth leaves its only contig unnamed
            if not self._only_contig:
                yield [own[""]]
            else:
                yield from self._as_only_contig(own[""], contig)
        elif own and not contig:
            yield list(own.values())
        if contig and (found := self._by_respelling(genome, contig)):
            yield found

    def _in_any_genome(self, contig: str) -> Iterator[list[int]]:
        found = self._by_respelling(None, contig)
        yield from filter(None, [[n for n in found if self._contig_of[n] == contig], found])

    def _as_only_contig(self, sequence: int, contig: str) -> Iterator[list[int]]:
        stem, cleaned = _cleaned(self._only_contig or ""), _cleaned(contig)
        if cleaned == stem:
            yield [sequence]
        if contig != self._only_contig:
            yield []
        if stem.startswith(f"{cleaned}_"):  # numbered in the file's name, or cut by LASTZ
            yield [sequence]

    def _by_respelling(self, genome: str | None, contig: str) -> list[int]:
        respelt, cleaned = self._respelt(genome), _cleaned(contig)
        spellings = dict.fromkeys([cleaned, _NUMBERED.sub("_#", cleaned)])
        return [sequence for spelling in spellings for sequence in respelt.get(spelling, [])]

    def _respelt_contigs(self, genome: str | None) -> dict[str, list[int]]:
        """By their names once cut or cleaned. Cleaning may add a number, here written #."""
        respelt = defaultdict(list)
        for sequence in self._contigs[genome].values() if genome else range(len(self._names)):
            contig = self._contig_of[sequence]
            cleaned = _cleaned(contig)
            cut = _CUT_BY_LASTZ.sub("", contig) if self._may_be_cut else contig
            spellings = {cleaned, _cleaned(cut)}
            for spelling in spellings | ({f"{cleaned}_#"} if cleaned != contig else set()):
                respelt[spelling].append(sequence)
        return respelt

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._names)

    def _cut_short(self, name: str) -> list[int]:
        """As Clustal and PHYLIP cut names."""
        if len(name) < _SHORTEST_CUT_NAME or not self._may_be_cut:
            return []
        following = (
            self._sorted[at] for at in range(bisect_left(self._sorted, name), len(self._sorted))
        )
        longer = takewhile(lambda each: each.startswith(name), following)
        return [self._truth.sequences.index[each] for each in longer]


def _cleaned(contig: str) -> str:
    """The same for a name and for each form of it in file names, SAM and Evolver's layout."""
    return _CLEANED.sub("_", contig)
