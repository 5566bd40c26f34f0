"""The models against the primate test split: likelihood, rates by context, and indels."""

from pathlib import Path

import numpy as np

from evolstm_adapters.learning.evaluate import HeldOut
from evolstm_plugin.evaluation import comparison
from evolstm_plugin.evaluation.likelihood import block_losses, ratio_interval
from evolstm_plugin.evaluation.profile import CHANGE_TYPES, SUBSTITUTIONS, Profile, one_by_one
from evolstm_plugin.model_file import load_model_file, make_model
from evolstm_plugin.paper.table import context_free_model
from evolstm_plugin.shipped import paper, primates
from tree_sim.models.indels import TAIL_START

REPEATS = 100
WIDER_REPEATS = 20
PAPER_REPEATS = 10  # it is slow


def context_gain(data: HeldOut, baselines: Path) -> None:
    # The tables see nothing beyond the window, so a fair comparison is with the network alone.
    whole, beyond = primates(), ("regional", "methylation", "slippage")
    alone = make_model(whole.card, {k: v for k, v in whole.arrays.items() if k not in beyond})
    models = {"evolstm": whole, "its network alone": alone, "evolstm-paper": paper()}
    models |= {path.stem: load_model_file(path) for path in sorted(baselines.glob("*.npz"))}
    smoothed = [name for name in models if name.startswith("smoothed-table")]
    best = min(smoothed, key=lambda name: models[name].card["training"]["validation_loss"])
    losses = {name: block_losses(model, data.store, *data.splits) for name, model in models.items()}
    plain = context_free_model(lambda: (s for _, s in data.store.both_strands("train", "counting")))
    losses["without context"] = block_losses(plain, data.store, *data.splits)
    gains = {name: losses["without context"].nats - each.nats for name, each in losses.items()}
    print(f"{losses[best].site_count:,} sites; the best smoothed table on validation is {best}.\n")
    print("| model | nats a site | gain ÷ the best table's | 95% interval |\n|---|---|---|---|")
    for name, gain in gains.items():
        low, high = ratio_interval(gain, gains[best])
        ratio = gain.sum() / gains[best].sum()
        print(
            f"| {name} | {losses[name].cross_entropy:.6f} | {ratio:.3f} | {low:.3f} to {high:.3f} |"
        )


def beyond_the_window(data: HeldOut) -> None:
    observed = Profile(data.store.sections(*data.splits), looks_wider=True)
    simulated = Profile(one_by_one(data.simulated(primates(), WIDER_REPEATS)), looks_wider=True)
    print("| | class | events | observed | simulated ÷ observed |\n|---|---|---|---|---|")
    for real, own in zip(observed.wider.checks(), simulated.wider.checks(), strict=True):
        cells = *real[:2], f"{real.events:,}", f"{real.value:.3g}", f"{own.value / real.value:.2f}"
        print(f"| {' | '.join(cells)} |")


def realism(data: HeldOut, baselines: Path, with_baselines: bool = True) -> None:
    observed = Profile(data.store.sections(*data.splits))
    runs = {"evolstm": (primates(), REPEATS)}
    if with_baselines:
        runs["evolstm-paper"] = paper(), PAPER_REPEATS
        runs["table"] = load_model_file(baselines / "table-15.npz"), REPEATS
    profiles = {name: Profile(one_by_one(data.simulated(*run))) for name, run in runs.items()}
    columns = {"limit": {m: comparison.noise_ceiling(observed, m) for m in CHANGE_TYPES}}
    columns |= {
        name: comparison.five_base_correlations(observed, p) for name, p in profiles.items()
    }
    print(f"| mutation | {' | '.join(columns)} |\n|{'---|' * (1 + len(columns))}")
    groups = {str(m): [m] for m in CHANGE_TYPES} | {
        "mean of 12": SUBSTITUTIONS,
        "mean of 20": CHANGE_TYPES,
    }
    for label, group in groups.items():
        means = (np.mean([column[m] for m in group]) for column in columns.values())
        print(f"| {label} | {' | '.join(f'{mean:.3f}' for mean in means)} |")

    print("\nobserved:", _rounded(observed.indel_summary()))
    print("net length change, 95% interval:", ratio_interval(observed.growth, observed.block_sites))
    rng = np.random.default_rng(1)
    for name, profile in profiles.items():
        figures = {"trinucleotide r": comparison.trinucleotide_correlation(observed, profile)}
        for kind in ("insertion_lengths", "deletion_lengths"):
            real, simulated = (getattr(each, kind)[:TAIL_START] for each in (observed, profile))
            figures[kind] = comparison.total_variation(real, simulated)
            total = profile.indel_summary()[f"{kind[:-8]}s_per_substitution"]
            figures[f"{kind[:-8]}s of up to 18"] = (
                total * simulated.sum() / getattr(profile, kind).sum()
            )
            samples = rng.multinomial(real.sum(), simulated / simulated.sum(), 200)
            noise = [comparison.total_variation(sample, simulated) for sample in samples]
            figures[f"{kind} from noise alone"] = float(np.mean(noise))
        print(f"{name}:", _rounded(figures | profile.indel_summary()))


def _rounded(figures: dict[str, float]) -> dict[str, float]:
    return {name: float(f"{value:.3g}") for name, value in figures.items()}
