"""The rules for genes, in plain lists: after each event, every gene is translated anew.

Each omega and accept probability is 0 or 1 here, so nothing is left to chance.
"""

from itertools import count, pairwise, takewhile
from typing import NamedTuple

from Bio.Seq import Seq

from tree_sim.engine.lineage import PADDING
from tree_sim.models.interface import Insertion, Mutation, Substitution


class Base(NamedTuple):
    identity: int | None
    letter: str
    genes: frozenset = frozenset()  # the index of each whose CDS holds it
    free: bool = True


def codons_of(bases, index, gene):
    """Those that are not whole, at either end, come too."""
    own = [base for base in bases if index in base.genes][:: gene.strand]
    whole = [tuple(own[at : at + 3]) for at in range(gene.phase, len(own), 3)]
    return [tuple(own[: gene.phase])] * bool(gene.phase) + whole


def amino_acid(codon, gene):
    text = Seq("".join(base.letter for base in codon)[:: gene.strand])
    if len(text) < 3 or "N" in text:
        return "X"
    return str((text if gene.strand > 0 else text.reverse_complement()).translate(gene.code.number))


class PlainContig:
    def __init__(self, root, genes, frozen=()):
        self.genes, self.identities = genes, count(len(root))
        self.bases = [
            Base(
                site,
                letter,
                frozenset(n for n, g in enumerate(genes) if any(a <= site < b for a, b in g.exons)),
                not any(start <= site < stop for start, stop in frozen),
            )
            for site, letter in enumerate(root)
        ]
        lefts = {start for gene in genes for start, _ in gene.exons}
        self.rights = {stop - 1 for gene in genes for _, stop in gene.exons}
        self.fixed = set()
        self.tied = {  # to the next base
            left.identity
            for left, right in pairwise(self.bases)
            if left.genes
            and right.genes
            and (left.identity in self.rights or right.identity in lefts)
        }
        for index, gene in enumerate(genes):
            if gene.code:
                self._keep_signals(index, gene)
        self.stay = lefts | self.rights | self.fixed | self.tied | {site + 1 for site in self.tied}

    def _keep_signals(self, index, gene):
        codons = codons_of(self.bases, index, gene)
        for codon in (codons[0], codons[-1]):
            if len(codon) == 3:
                sites = sorted(base.identity for base in codon)
                self.fixed.update(sites)
                self.tied.update(site - 1 for site in sites[1:])
        for (_, start), (stop, _) in pairwise(gene.exons):
            intron = range(start, stop)
            self.fixed.update([*intron[:2], *intron[-2:]])
            self.tied.update([*(site - 1 for site in intron[:2]), *intron[-2:]])

    def step(self, proposed):
        padding = [Base(None, "N")] * PADDING
        self.old = padding + self.bases + padding
        # For each site, what has been inserted before it, and what is left of it.
        slots, self.closed = [([], [base]) for base in self.old], set()
        for each in proposed:
            events = each.events if isinstance(each, Mutation) else [each]
            for event in events if all(map(self._is_free, events)) else ():
                after = list(slots)
                if self._edit(after, event) and (touched := self._judged(slots, after)) is not None:
                    slots = after
                    self.closed |= set() if isinstance(event, Substitution) else touched
        self.bases = [base for base in _joined(slots) if base.identity is not None]

    def _is_free(self, event):
        """Frozen bases refuse a whole mutation. Genes judge each of its events."""
        if isinstance(event, Insertion):
            known = [b for b in self.old[event.position - 1 :][:2] if b.letter != "N"]
            return not known or any(base.free for base in known)
        if isinstance(event, Substitution):
            base = self.old[event.position]
            return base.free or base.letter in ("N", "ACGT"[event.base])
        return all(base.free for base in self._taken(event))

    def _taken(self, deletion):
        bases = self.old[deletion.position :][: deletion.length]
        return list(takewhile(lambda base: base.letter != "N", bases))

    def _edit(self, slots, event):
        """Make the change. Returns whether the bases themselves allow it."""
        if not isinstance(event, Substitution):
            return (self._insert if isinstance(event, Insertion) else self._delete)(slots, event)
        base, letter = self.old[event.position], "ACGT"[event.base]
        if base.letter in ("N", letter):
            return True
        slots[event.position] = slots[event.position][0], [base._replace(letter=letter)]
        return base.identity not in self.fixed

    def _insert(self, slots, event):
        left, right = self.old[event.position - 1 : event.position + 1]
        if left.letter == right.letter == "N":
            return True
        genes = frozenset() if left.identity in self.rights else left.genes
        new = [Base(next(self.identities), "ACGT"[base], genes) for base in event.bases]
        slots[event.position] = new, slots[event.position][1]
        return left.identity not in self.tied and not (genes and len(new) % 3)

    def _delete(self, slots, event):
        taken = self._taken(event)
        for site in range(event.position, event.position + len(taken)):
            slots[site] = slots[site][0], []
        return not any(b.identity in self.stay or (b.genes and len(taken) % 3) for b in taken)

    def _judged(self, before, after):
        """The bases of all codons that changed, or None if any gene refuses."""
        touched = set()
        for index, gene in enumerate(self.genes):
            if not gene.code:
                continue
            old, new = (codons_of(_joined(slots), index, gene) for slots in (before, after))
            changed = set(old) ^ set(new)
            bases = {base.identity for codon in changed for base in codon}
            if bases & self.closed or any(amino_acid(codon, gene) in "*X" for codon in changed):
                return None
            proteins = [[amino_acid(codon, gene) for codon in codons] for codons in (old, new)]
            if proteins[0] != proteins[1] and not gene.omega:
                return None
            touched |= bases
        return touched


def _joined(slots):
    return [base for inserted, left in slots for base in inserted + left]
