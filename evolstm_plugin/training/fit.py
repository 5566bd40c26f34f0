"""Fit a model of any architecture to the training split."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tree_sim.accelerate import kernel
from tree_sim.arrays import Bytes, Flags, Floats, Ints
from tree_sim.errors import InputError
from tree_sim.models.indels import PRIMATE_TAILS, Tail

from ..archive import Arrays
from ..data.pairs import Sites
from ..data.sketch import sketch
from ..data.store import SPLITS, PairStore
from ..evaluation.likelihood import block_losses
from ..evaluation.profile import Profile
from ..evaluation.simulated import ancestral_contigs
from ..learned import LearnedModel
from ..long_insertions import SHORTEST, fit_long_insertions
from ..model_file import make_model
from ..paper import table
from ..settings import TABLES, Settings
from .corrections import finish_centred
from .steadiness import steady_repeats, with_sheltered_islands
from .surroundings import fit_regional

if TYPE_CHECKING:
    from .loop import Progress

FEWEST_MUTATIONS = {"train": 1000, "validation": 50}
_BACKGROUND_ORDER = 4
_SMOOTHINGS = (1, 3, 10, 20, 30, 50, 100, 300)


def fit_model(
    store: PairStore, settings: Settings, checkpoint: Path, progress: "Progress"
) -> LearnedModel:
    _check_enough_data(store)
    if settings.architecture in TABLES:
        arrays, training = _fit_table(store, settings)
    else:
        from .loop import fit_network  # imports Keras

        fit = fit_network(store, settings, checkpoint, progress)
        arrays, training = fit.best_weights, {"validation_losses": fit.losses}
    seen = Profile(store.sections("train"))
    insertions, deletions = (
        (PRIMATE_TAILS[name] if settings.indel_tail == "primate" else Tail.of(counts)).given_to(
            counts
        )
        for name, counts in zip(
            PRIMATE_TAILS, (seen.insertion_lengths, seen.deletion_lengths), strict=True
        )
    )
    if settings.architecture == "centred":
        more = (insertions[SHORTEST:].sum() + 1) / (seen.insertion_lengths[SHORTEST:].sum() + 1)
        finish_centred(arrays, settings.context // 2, store, deletions, more)
        variances, power, least = fit_regional(store)
        arrays["regional"], arrays["indel_power"] = (
            variances,
            np.array(settings.indel_power or power),
        )
        training["regional_variances"] = {least: variances.round(3).tolist()}
        training["fitted_indel_power"] = round(power, 2)
    arrays["sketch"] = sketch(_training_sites(store))
    arrays["background"] = _fit_background(store)
    arrays["insertion_weights"], arrays["repeat_factors"] = fit_long_insertions(
        _training_sites(store), insertions
    )
    card: dict[str, Any] = {
        "settings": asdict(settings),
        "unit_length": store.branch_length("train"),
        "branch_lengths": {
            name: store.branch_length("train", branch=name) for name in store.branches()
        },
        "counts": {split: dict(store.tally(split)) for split in SPLITS},
        "training": training,
    }
    if "slippage" in arrays:
        arrays["methylation"] = with_sheltered_islands(arrays["methylation"])
        pairs = zip(store.chunks("train"), store.pairs("train"), strict=True)
        ancestors = ancestral_contigs(islice((p for c, p in pairs if c.branch == least), 200))
        make, wanted = partial(make_model, card), settings.repeats_per_mb
        training["repeat_favour"] = steady_repeats(arrays, make, ancestors, wanted)
    model = make_model(card, arrays)
    if settings.architecture == "smoothed-table":
        training["validation_loss"] = block_losses(model, store, "validation").cross_entropy
    if store.chunks("test"):
        plain = table.context_free_model(lambda: _training_sites(store))
        losses = block_losses(model, store, "test")
        card["test"] = {
            "sites": losses.site_count,
            "cross_entropy": losses.cross_entropy,
            "cross_entropy_without_context": block_losses(plain, store, "test").cross_entropy,
        }
    return model


def _check_enough_data(store: PairStore) -> None:
    for split in SPLITS[:2]:
        counts, everywhere = store.tally(split), store.tally(*SPLITS)
        if not counts["sites"] and _mutations(everywhere) >= sum(FEWEST_MUTATIONS.values()):
            raise InputError(
                f"none of the {everywhere['sites']:,} usable sites is in the {split} split: they "
                "lie in too few regions or loci, each of which goes whole to one split. Give "
                "alignments from more places"
            )
        if _mutations(counts) < FEWEST_MUTATIONS[split]:
            raise InputError(
                f"too few mutations to learn from: the {split} split has {_mutations(counts):,} in "
                f"{counts['sites']:,} usable sites, and needs at least {FEWEST_MUTATIONS[split]:,}"
            )


def _mutations(counts: Counter[str]) -> int:
    return counts.total() - counts["sites"]


def _training_sites(store: PairStore) -> Iterator[Sites]:
    return (sites for _, sites in store.both_strands("train", "counting"))


def _fit_table(store: PairStore, settings: Settings) -> tuple[Arrays, dict[str, Any]]:
    chunks = partial(_training_sites, store)
    if settings.architecture == "table":
        trie = table.count_contexts(chunks, settings.context, False, table.ADAPTIVE_LEAST_CHANGES)
        return trie | {"smoothing": np.array(table.ADAPTIVE_SMOOTHING)}, {}
    trie = table.count_contexts(chunks, settings.context, True, table.SMOOTHED_LEAST_CHANGES)
    seen = np.zeros(trie["counts"].shape, np.float32)
    for sites in store.sites("validation"):
        chosen = np.flatnonzero(sites.scored)
        nodes = table.find_nodes(trie["children"], sites, chosen, settings.context, True)
        np.add.at(seen, (nodes, sites.symbols[chosen]), 1)
    cells = np.nonzero(seen)
    weights = seen[cells] / seen.sum(dtype=np.float64)
    losses = [
        -float(np.log(table.smoothed(trie, smoothing)[cells], dtype=np.float64) @ weights)
        for smoothing in _SMOOTHINGS
    ]
    best = _SMOOTHINGS[np.argmin(losses)]
    trie["smoothing"] = np.array(best)
    factors = table.fit_history(trie, settings.context, chunks)
    return trie | {"history_factors": factors}, {"smoothing": best}


def _fit_background(store: PairStore) -> Floats:
    counts = np.ones(4 ** (_BACKGROUND_ORDER + 1), np.int64)
    for sites in _training_sites(store):
        _count_kmers(sites.bases, sites.usable, counts)
    rows = counts.reshape(-1, 4)
    return np.asarray(rows / rows.sum(axis=1, keepdims=True))


@kernel
def _count_kmers(bases: Bytes, usable: Flags, counts: Ints) -> None:
    kmer = 0
    for site in range(len(bases)):
        kmer = (kmer << 2 | bases[site]) & (len(counts) - 1)
        counts[kmer] += usable[site]
