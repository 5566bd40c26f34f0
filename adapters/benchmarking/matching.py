"""Give a classical model the indels that another model makes from the same root."""

from dataclasses import replace

import numpy as np

from tree_sim.events import DELETION, INSERTION, SUBSTITUTION, Events
from tree_sim.models.indels import LONGEST_INDEL
from tree_sim.root_sample import SAMPLE_WINDOW, sample_root
from tree_sim.roots import Contig
from tree_sim.simulation import Simulation
from tree_sim.streams import stream_key

_PILOT_BASES = 2**16

INDEL_OPTIONS = {
    "insertion_rate": 0,
    "deletion_rate": 0,
    "insertion_lengths": [1],
    "deletion_lengths": [1],
}


def measured_indels(simulation: Simulation, replicate: int) -> dict[str, object]:
    """The options for the indel rates and lengths seen in pilot runs of a simulation.

    A learned model's indels depend on the root, and change as its repeats grow and decay.
    """
    sample = sample_root(simulation.contigs(replicate), _PILOT_BASES // SAMPLE_WINDOW).letters
    options: dict[str, object] = dict(INDEL_OPTIONS)
    if not len(sample):
        return options
    seed = stream_key("indel pilot", simulation.seed, replicate)
    pilot = replace(simulation, root=[Contig("pilot", sample)], seed=seed, log_events=True)
    pilot = replace(pilot, structure=None, rows=None, hidden_rows=())
    substitutions, logs = 0, []
    for segment in pilot.run(range(max(_PILOT_BASES // max(len(sample), SAMPLE_WINDOW), 1))):
        substitutions += int(segment.counts.accepted[:, SUBSTITUTION].sum())
        logs.append(segment.log().events)
    events = Events(*np.concatenate(logs, axis=1))
    for name, kind in (("insertion", INSERTION), ("deletion", DELETION)):
        weights = np.bincount(np.minimum(events.length[events.kind == kind], LONGEST_INDEL))[1:]
        if substitutions and weights.any():
            options[f"{name}_rate"] = int(weights.sum()) / substitutions
            options[f"{name}_lengths"] = weights.tolist()
    return options
