"""Write the counts in the XML of mafComparator, for the scripts that read its reports."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np

from tree_sim.arrays import Ints
from tree_sim.intervals import Intervals, stacked_pairs

from .measuring import Comparison
from .projections import ALL

_CLASSES = ("all", "both", "A", "B", "neither")
# From the pairs (in all, with the first base in a region, with the second, with both) to classes.
_TO_CLASSES = np.array([[1, 0, 0, 0], [0, 0, 0, 1], [0, 1, 0, -1], [0, 0, 1, -1], [1, -1, -1, 1]])


def write_comparator_report(
    path: Path, comparison: Comparison, regions: Intervals | None, files: Mapping[str, str]
) -> None:
    """`files` gives the attributes maf1 (the truth), maf2 and, with regions, bedFiles."""
    tallies = _tallies(comparison, regions)
    classes = _CLASSES[: 1 if regions is None else None]
    listed = [stacked_pairs(runs.column_spans) for runs in (comparison.truth.runs, comparison.runs)]
    root = Element(
        "alignmentComparisons",
        dict(files),
        numberOfSamples=str(max(listed)),
        near="0",
        seed="0",
        numberOfPairsInMaf1=str(listed[0]),
        numberOfPairsInMaf2=str(listed[1]),
        version=f"EvoLSTM {version('evolstm')}",
    )
    for side, (one, other) in enumerate([("maf1", "maf2"), ("maf2", "maf1")]):
        tests = SubElement(root, "homologyTests", fileA=files[one], fileB=files[other])
        _add_direction(
            tests, {pair: t[:, [side, 2 + side]] for pair, t in tallies.items()}, classes
        )
    SubElement(root, "wigglePairs")
    indent(root, "\t")
    ElementTree(root).write(path, encoding="UTF-8", xml_declaration=True)


def _tallies(comparison: Comparison, regions: Intervals | None) -> dict[tuple[str, str], Ints]:
    """For each two names in order: the true, predicted, recalled and correct pairs, by class."""
    names = comparison.truth.sequences.names
    tallies: dict[tuple[int, int], Ints] = defaultdict(lambda: np.zeros((4, 4), np.int64))
    limits = [(None, None), (regions, None), (None, regions), (regions, regions)]
    for row, limit in enumerate(limits[: 1 if regions is None else None]):
        tables = comparison.projections(*limit).tables(np.arange(len(names)))
        for pair, counts in tables.homologs[ALL].items():
            passed = counts.recalled_pairs, counts.correct_pairs
            tallies[pair][row] = counts.true_pairs, counts.predicted_pairs, *passed
    ordered = {}
    for (first, second), tally in tallies.items():
        if names[first] > names[second]:
            first, second, tally = second, first, tally[[0, 2, 1, 3]]
        ordered[names[first], names[second]] = _TO_CLASSES @ tally
    return ordered


def _add_direction(
    tests: Element, tallies: Mapping[tuple[str, str], Ints], classes: Sequence[str]
) -> None:
    nothing = np.zeros((len(_CLASSES), 2), np.int64)
    pairs = {pair: tally for pair, tally in sorted(tallies.items()) if tally[0, 0]}
    sums = {("self", "self"): nothing}
    for (first, second), tally in pairs.items():
        groups = [(name, "aggregate") for name in sorted({first, second})]
        for group in groups + [("self", "self")] * (first == second):
            sums[group] = sums.get(group, nothing) + tally
    _add_results(tests, sum(pairs.values(), nothing), classes)
    listing = SubElement(tests, "homologyPairTests")
    for (first, second), tally in [*sums.items(), *pairs.items()]:
        test = SubElement(listing, "homologyTest", sequenceA=first, sequenceB=second)
        _add_results(test, tally, classes)
        single = SubElement(
            SubElement(test, "singleHomologyTests"), "singleHomologyTest", test.attrib
        )
        _add_results(single, tally, classes)


def _add_results(parent: Element, tally: Ints, classes: Sequence[str]) -> None:
    results = SubElement(parent, "aggregateResults")
    for name, (tests, correct) in zip(classes, tally.tolist(), strict=False):
        SubElement(
            results,
            name,
            totalTests=str(tests),
            totalTrue=str(correct),
            totalFalse=str(tests - correct),
            average=f"{correct / max(tests, 1):.6f}",
        )
