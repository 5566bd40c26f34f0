"""Events come as often, as long and as old as was asked."""

import math
from collections import Counter

import numpy as np
import pytest
from Bio.Seq import reverse_complement
from scipy import stats
from simulating import real_dna
from small_runs import in_small_parts
from structured_runs import Still, features, table, written_genomes
from written_files import random_dna, write_fasta

import evolstm_adapters as evolstm
from tree_sim.lengths import parse_lengths

NO_INDELS = {"model": "jc69", "model_options": {"insertion_rate": 0, "deletion_rate": 0}}
LENGTHS = {
    "inversion": ("geometric:20000", lambda n: (1 - 1 / 20000) ** n),
    "transposition": ("power:1.5:3000", lambda n: n**-1.5 * (n <= 3000)),
    "duplication": ("power:1.2:50:2000", lambda n: n**-1.2 * (n >= 50) * (n <= 2000)),
    "deletion": ("geometric:400", lambda n: (1 - 1 / 400) ** n),
    "insertion": ("0,1,0,2,3", lambda n: (n == 2) + 2 * (n == 4) + 3 * (n == 5)),
}
RATES = dict.fromkeys(LENGTHS, 6e-4) | {"mobile": 5e-4, "fission": 1e-4}
RATES |= {"translocation": 2e-4, "fusion": 5e-5}


def fit(lengths, weight):
    """The p-value of chi-square, in up to ten bins of equal chance."""
    shares = np.cumsum(weight(np.arange(1.0, 10**6)), dtype=float)
    shares /= shares[-1]
    ends = np.unique(np.searchsorted(shares, np.arange(1, 10) / 10))
    expected = len(lengths) * np.diff(shares[ends], prepend=0, append=1)
    counts = np.bincount(np.searchsorted(ends + 1, lengths), minlength=len(expected))
    distance = ((counts - expected) ** 2 / np.maximum(expected, 1e-9)).sum()
    return stats.chi2.sf(distance, np.count_nonzero(expected) - 1)


def test_counts_and_lengths_are_as_asked_whatever_the_segment(tmp_path):
    structure = {kind: {"rate": rate} for kind, rate in RATES.items()}
    for kind, (lengths, _) in LENGTHS.items():
        structure[kind]["lengths"] = lengths
    structure["mobile"] |= {"library": write_fasta(tmp_path / "a.fa", {"x": random_dna(40)})}
    root = write_fasta(tmp_path / "root.fa", {f"c{n}": random_dna(500_000, n) for n in range(4)})
    job = {"tree": "(a:1);", "root": root, "structure": structure, "model": Still(), "seed": 1}
    for segment in (3000, None):
        with in_small_parts(segment, 2000, 2**22, 2**26):
            evolstm.simulate_to_folder(**job, format="genomes", out=tmp_path / str(segment))
    rows = table(tmp_path / "None/structure.tsv")
    assert rows == table(tmp_path / "3000/structure.tsv")
    times = np.array([0, *(float(row["time"]) for row in rows), 1])
    sizes = np.cumsum([2_000_000, *(int(row["growth"]) for row in rows)])
    assert sizes[-1] == sum(map(len, written_genomes(tmp_path / "3000").values()))
    counts, substitutions = Counter(row["kind"] for row in rows), np.diff(times) @ sizes
    distance = sum(
        (counts[k] - rate * substitutions) ** 2 / (rate * substitutions)
        for k, rate in RATES.items()
    )
    assert stats.chi2.sf(distance, len(RATES)) > 0.01
    assert stats.kstest(np.cumsum(np.diff(times) * sizes) / substitutions, "uniform").pvalue > 0.01
    for kind, (_, weight) in LENGTHS.items():
        lengths = np.array([int(row["length"]) for row in rows if row["kind"] == kind])
        assert fit(lengths, weight) > 0.002
        assert fit(np.ceil(1.25 * lengths), weight) < 0.002
    kinds = Counter((row["kind"], row["detail"], row["strand"]) for row in rows)
    for some, kind, share in (
        (kinds["duplication", "tandem", "+"], "duplication", 0.3),
        (kinds["duplication", "dispersed", "-"], "duplication", 0.35),
        (kinds["transposition", ".", "-"], "transposition", 0.5),
        (kinds["mobile", "x", "-"], "mobile", 0.5),
    ):
        assert stats.binomtest(some, counts[kind], share).pvalue > 0.002


def test_wide_bins_keep_the_mean_of_long_lengths():
    lengths = np.arange(200.0, 5_000_001)
    exact = np.average(lengths, weights=lengths**-1.3)
    assert parse_lengths("power:1.3:200:5e6", "x", 10**9).mean() == pytest.approx(exact, rel=1e-5)
    assert parse_lengths("power:1.3:5e6:200", "x", 10**9).mean() == pytest.approx(exact, rel=1e-5)
    assert parse_lengths("geometric:1e6", "x", 10**9).mean() == pytest.approx(1e6, rel=1e-5)


@pytest.mark.parametrize(("model", "edge"), [("jc69", 0.2), ("evolstm", 0.02)])
def test_two_copies_differ_by_the_time_since_their_duplication(tmp_path, model, edge):
    structure = {"duplication": {"rate": 1e-5 / edge, "lengths": 2000, "tandem": 0.5}}
    job = {"tree": f"(a:{edge});", "length": 200_000, "structure": structure, "seed": 1}
    seen, expected = [], []
    for result in evolstm.simulate_many(**job, model=model, regional_rates="none", replicates=150):
        letters, outcome = result.genomes()["a"]["chr1"], result.structure
        blocks = result.blocks("a", "a")
        blocks = blocks[blocks.paralog]
        for time, (_, start, stop) in zip(
            outcome.events["time"],
            zip(*outcome.places(1, outcome.events), strict=True),
            strict=True,
        ):
            own = blocks[(start <= blocks.start) & (blocks.start < stop)]
            if not 1800 < own.length.sum() <= 2000:  # another duplication has touched it
                continue
            differences = 0
            for _, at, _, to, length, sign, _ in own.tolist():
                other = (str if sign == "+" else reverse_complement)(letters[to : to + length])
                differences += sum(map(str.__ne__, letters[at : at + length], other))
            seen.append(differences)
            expected.append(own.length.sum() * 0.75 * -math.expm1(-8 / 3 * (edge - time)))
    seen, expected = np.array(seen), np.array(expected)
    assert len(seen) > 200
    assert seen.sum() / expected.sum() == pytest.approx(1, abs=0.04)
    spread = np.mean((seen - expected) ** 2 / (expected + 1))
    assert spread < (1.2 if model == "jc69" else 1.8)  # a learned model's come in clusters


def test_elements_are_truncated_tailed_and_flanked_as_asked(tmp_path):
    library = {"one": random_dna(300, 1) + "C", "two": random_dna(3000, 2) + "C"}
    mobile = {"rate": 2e-4, "library": write_fasta(tmp_path / "a.fa", library), "whole": 0.25}
    mobile |= {"weights": {"one": 1, "two": 3}, "lengths": "geometric:200", "tail": "0,1,1"}
    job = {"tree": "(a:0.02);", "length": 10**6, "structure": {"mobile": mobile}, "seed": 1}
    counts, kept = Counter(), []
    evolstm.simulate_to_folder(
        **job, model=Still(), replicates=200, format="genomes", out=tmp_path / "o"
    )
    for out in (tmp_path / "o").glob("rep*"):
        (letters,), records = written_genomes(out).values(), features(out / "elements/a.gff3")
        for record in records if len(records) == len(table(out / "structure.tsv")) else ():
            start, stop, family = int(record[3]) - 1, int(record[4]), record[8].split(";")[1][5:]
            text = (str if record[6] == "+" else reverse_complement)(letters[start:stop])
            body = text.rstrip("A")
            assert library[family].endswith(body)
            assert letters[start - 14 : start] == letters[stop : stop + 14]
            counts.update([family, len(text) - len(body), (family, body == library[family])])
            kept += [len(body)] * (family == "two" and body != library[family])
    total = counts["one"] + counts["two"]
    assert counts[2] + counts[3] == total > 700
    for some, of, share in (
        ("two", total, 0.75),
        (2, total, 0.5),
        (("two", True), counts["two"], 0.25),
    ):
        assert stats.binomtest(counts[some], of, share).pvalue > 0.002
    assert fit(kept, lambda n: (1 - 1 / 200) ** n) > 0.002


def test_elements_evolve_from_their_insertion_on_and_follow_the_roots_masking(tmp_path):
    family = random_dna(2000, 5)
    mobile = {"rate": 1e-4, "library": write_fasta(tmp_path / "a.fa", {"x": family}), "whole": 1}
    root = write_fasta(tmp_path / "root.fa", {"c": random_dna(500_000) + "acgt"})
    job = {"tree": "((b:0.1)a:0.2);", "root": root, "structure": {"mobile": mobile}, "seed": 1}
    evolstm.simulate_to_folder(**job, **NO_INDELS, out=(out := tmp_path / "out"))
    ages = {
        r["id"]: 0.1 + 0.2 * (r["node"] == "a") - float(r["time"])
        for r in table(out / "structure.tsv")
    }
    (letters,), records = written_genomes(out).values(), features(out / "elements/b.gff3")
    whole = [record for record in records if "Target=x 1 2020" in record[8]]
    assert len(whole) > 8
    for record in whole:
        text = letters[int(record[3]) - 1 : int(record[4])]
        text = text if record[6] == "+" else reverse_complement(text)
        expected = 1500 * -math.expm1(-4 / 3 * (age := ages[record[8].rpartition("=")[2]]))
        assert text.islower()
        assert sum(map(str.__ne__, text.upper(), family)) == pytest.approx(
            expected, abs=400 * age + 3 * expected**0.5
        )


@pytest.mark.parametrize("preset", ["primate", "bacterial"])
def test_a_preset_keeps_the_genome_near_its_size(tmp_path, preset):
    root = write_fasta(tmp_path / "root.fa", {"c": real_dna().tobytes().decode() * 15})
    result = evolstm.simulate(tree="(a:1);", root=root, structure=preset, seed=1, model="gtr")
    assert result.genome(1).lengths.sum() == pytest.approx(3_000_000, rel=0.25)
