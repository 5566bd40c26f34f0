"""What simulations from real ancestors do: over many passes, at cuts, and to inferred ancestors."""

import re
from collections.abc import Iterable

import numpy as np

from evolstm_adapters.learning.evaluate import HeldOut
from evolstm_plugin.data.ancestors import AncestorModel
from evolstm_plugin.data.pairs import ABSENT, CELL_OF_LETTER, Pair
from evolstm_plugin.evaluation import comparison
from evolstm_plugin.evaluation.profile import SUBSTITUTIONS, ChangeType, Profile
from evolstm_plugin.shipped import paper, primates
from tree_sim.alignment import AlignedSegment
from tree_sim.arrays import Bytes, Floats
from tree_sim.rate_variation import RateVariation
from tree_sim.roots import Contig
from tree_sim.simulation import Simulation
from tree_sim.streams import new_stream
from tree_sim.tree import Tree

PRIMATES = Tree(
    ("root", "hcg", "hc", "human", "chimp", "gorilla", "orangutan"),
    (-1, 0, 1, 2, 2, 1, 0),
    (0, 0.0097, 0.0022, 0.0067, 0.0068, 0.0089, 0.0183),
)


def _branch(length: float) -> Tree:
    return Tree(("parent", "child"), (-1, 0), (0, length))


def _profile(pairs: Iterable[Pair]) -> Profile:
    stream = new_stream()
    return Profile([pair.encode(stream)] for pair in pairs)


def human_orangutan(pairs: HeldOut, roots: list[Contig]) -> None:
    """Both lineages are simulated, and differences counted by the human context, as in the data."""
    half = pairs.store.branch_length(*pairs.splits) / 2
    tree = Tree(("root", "human", "orangutan"), (-1, 0, 0), (0, half, half))
    segments = Simulation(tree, roots, primates(), seed=1).run(range(5))
    simulated = _profile(Pair.from_rows(*CELL_OF_LETTER[each.gapped()]) for each in segments)
    r = comparison.trinucleotide_correlation(
        Profile(pairs.store.sections(*pairs.splits)), simulated
    )
    print(f"Human-orangutan differences ({2 * half:.4f} a site): trinucleotide r = {r:.4f}")


def long_branches(roots: list[Contig]) -> None:
    tree = Tree(tuple("abcde"), (-1, 0, 1, 2, 3), (0, 0.25, 0.25, 0.5, 1))
    segments = list(Simulation(tree, roots, primates(), seed=1, rows=range(len(tree))).run())
    print("| distance | length | GC | CpG o/e | runs ≥ 10 per Mb: count, mean, longest "
          "| dinucleotide repeats ≥ 12: the same |\n|---|---|---|---|---|---|")  # fmt: skip
    start = sum(segment.row_lengths[0] for segment in segments)
    for row, depth in enumerate(tree.depths):
        text = b"N".join(segment.sequence(row).tobytes() for segment in segments)
        size, c, g = len(text) - text.count(b"N"), text.count(b"C"), text.count(b"G")
        cells = [
            f"{sum(s.row_lengths[row] for s in segments) / start:.3f}",
            f"{(c + g) / size:.3f}",
        ]
        cells.append(f"{text.count(b'CG') * size / (c * g):.2f}")
        for pattern in (rb"([ACGT])\1{9,}", rb"([ACGT])((?!\1)[ACGT])(?:\1\2){5,}"):
            found = [len(match[0]) for match in re.finditer(pattern, text)]
            cells.append(f"{len(found) / size * 1e6:.0f}, {np.mean(found):.1f}, {max(found)}")
        print(f"| {depth:g} | {' | '.join(cells)} |")


def positions(roots: list[Contig]) -> None:
    options = {"seed": 1, "rows": (0, 1), "raw_lengths": True}
    near, far = np.zeros(2), np.zeros(2)
    for segment in Simulation(_branch(10), roots, primates(), segment_length=2000, **options).run():
        parent, child = segment.sequence(0), _descendants(segment)
        changed = (parent != child) & (child != ord("-"))
        near += np.r_[changed[:50], changed[-50:]].sum(), 100
        far += changed[50:-50].sum(), len(changed) - 100
    print(f"Within 50 bases of a cut ÷ elsewhere: {near[0] / near[1] / (far[0] / far[1]):.3f}")
    # Contigs this short are not cut, so the paper's windows keep one phase in all of them.
    whole = np.concatenate([root.letters[:] for root in roots])
    pieces = [Contig("c", piece) for piece in np.array_split(whole, len(whole) // 100_000)]
    for name, model, repeats in (("evolstm", primates(), 30), ("evolstm-paper", paper(), 3)):
        decayed, seen = np.zeros(15), np.zeros(15)
        for segment in Simulation(_branch(1), pieces, model, **options).run(range(repeats)):
            parent = segment.sequence(0)
            cpg = np.flatnonzero((parent[:-1] == ord("C")) & (parent[1:] == ord("G")))
            seen += np.bincount(cpg % 15, minlength=15)
            decayed += np.bincount(cpg % 15, _descendants(segment)[cpg] == ord("T"), 15)
        rates = decayed / seen
        print(
            f"{name}: CpG→TpG by position modulo 15 is from {rates.min():.4f} to {rates.max():.4f}"
        )


def _descendants(segment: AlignedSegment) -> Bytes:
    return segment.gapped(1)[0][segment.columns(0)]


def inferred_ancestors(roots: list[Contig]) -> None:
    for variation in (RateVariation(), RateVariation(regional=(), methylation="all")):
        print(f"\nRegional rates {'off' if variation.regional == () else 'on'}:\n")
        _inferred_over_true(roots, variation)


def _inferred_over_true(roots: list[Contig], variation: RateVariation) -> None:
    rows = range(len(PRIMATES))
    simulation = Simulation(PRIMATES, roots, primates(), 1, rows, rate_variation=variation)
    truths = [CELL_OF_LETTER[segment.gapped()] for segment in simulation.run(range(2))]
    tips = [truth[3:, (truth[3:] != ABSENT).any(axis=0)].copy() for truth in truths]
    stream = new_stream()
    model = AncestorModel(PRIMATES, np.hstack(tips[:20]), stream)
    parents = [model.parents_of([3, 4, 5], cells, stream) for cells in tips]
    print("| inferred ÷ true | CpG | other substitutions | insertions | deletions |")
    print("|---|---|---|---|---|")
    for index, tip in enumerate((3, 4, 5)):
        true = _rates(Pair.from_rows(truth[PRIMATES.parents[tip]], truth[tip]) for truth in truths)
        inferred = _rates(
            Pair.from_rows(a[index], d[index]) for a, d in zip(parents, tips, strict=True)
        )
        print(f"| {PRIMATES.names[tip]} | {' | '.join(f'{x:.3f}' for x in inferred / true)} |")


def _rates(pairs: Iterable[Pair]) -> Floats:
    profile = _profile(pairs)
    forward, reverse = (
        np.array(profile.counts(m, 1)) for m in (ChangeType("C", "T"), ChangeType("G", "A"))
    )
    hits, cpgs = forward[:, :, 2].sum(axis=1) + reverse[:, 1].sum(axis=1)
    others = sum(profile.counts(mutation, 0)[0] for mutation in SUBSTITUTIONS) - hits
    counts = np.array([others, profile.insertion_lengths.sum(), profile.deletion_lengths.sum()])
    return np.append(hits / cpgs, counts / profile.block_sites.sum())


def clusters(roots: list[Contig]) -> None:
    """Pairs of substitutions, beyond as many as lie 20 to 49 apart, for each substitution."""
    print("| branch | gamma shape | adjacent | 2 to 7 apart |\n|---|---|---|---|")
    for length, shape, repeats in ((0.007, None, 20), (0.0007, None, 200), (0.007, 0.5, 20)):
        options = {"rows": (0, 1), "rate_variation": RateVariation(shape)}
        pairs, count = np.zeros(50), 0
        for segment in Simulation(_branch(length), roots, primates(), 1, **options).run(
            range(repeats)
        ):
            child = _descendants(segment)
            changed = np.flatnonzero((child != segment.sequence(0)) & (child != ord("-")))
            apart = np.concatenate([changed[step:] - changed[:-step] for step in range(1, 20)])
            pairs, count = (
                pairs + np.bincount(apart[apart < 50], minlength=50),
                count + len(changed),
            )
        excess = (pairs - pairs[20:].mean()) / count
        print(f"| {length} | {shape or 'none'} | {excess[1]:.3f} | {excess[2:8].sum():.3f} |")
