"""Orthologs, strata and breakpoints, against lists of pairs and events whose answer is known."""

from collections import Counter
from random import Random

import pytest
import scoring_reference as ref
from hypothesis import given, settings
from hypothesis import strategies as st
from small_runs import MANY_INDELS, in_small_parts
from structured_runs import features, kinds, run, table
from written_files import random_dna, write_fasta

import evolstm_adapters as evolstm
from evolstm_adapters.cli.main import app
from evolstm_adapters.evolver import api as evolver
from evolstm_adapters.scoring.positions import keys

ROOT = {"c0": random_dna(300, 1), "c1": random_dna(150, 2)}
TREE = "((a:0.2,b:0.2):0.2,c:0.3);"


def blocks_of(path):
    paragraphs = (text.splitlines()[1:] for text in path.read_text().split("\n\n")[1:-1])
    rows = ([line.split()[1:] for line in lines] for lines in paragraphs)
    return [
        [(n, int(at), strand, int(size), t) for n, at, _, strand, size, t in own] for own in rows
    ]


def on_one_strand(blocks):
    return ref.pairs(
        [
            [row for row in block if row[2] == s] or [("", 0, s, 0, "")]
            for block in blocks
            for s in "+-"
        ]
    )


def annotated(paths, kind):
    return {
        (f"{path.stem}.{row[0]}", at)
        for path in paths
        for row in features(path)
        if row[2] == kind
        for at in range(int(row[3]) - 1, int(row[4]))
    }


@settings(max_examples=25)
@given(st.integers(0, 999), kinds, st.sampled_from([2**63, 1]))
def test_both_views_of_every_stratum_equal_brute_force(tmp_path_factory, seed, chosen, key_limit):
    folder, rng = tmp_path_factory.mktemp("views"), Random(seed)
    (folder / "a.gff3").write_text("c0\t.\tCDS\t101\t130\t.\t+\t0\tID=g\n")
    job = {
        "tree": TREE,
        "model": "jc69",
        "model_options": MANY_INDELS,
        "seed": seed,
        "ancestors": False,
    }
    with in_small_parts():
        out = run(
            folder,
            ROOT,
            {*chosen, "duplication"},
            **job,
            format="maf,single-copy-maf",
            annotations=folder / "a.gff3",
        )
    true = blocks_of(out / "true.maf")
    shifted = [
        [
            (*row[:4], text)
            for row, text in zip(
                b, ref.gapped_at_random([r[4].replace("-", "") for r in b], 2, rng), strict=True
            )
        ]
        for b in true
    ]
    predicted = rng.sample(true, len(true) // 2) + rng.sample(shifted, len(true) // 2)
    (folder / "p.maf").write_text(ref.maf_text(predicted))
    name, _, _, size, _ = true[0][0]
    (folder / "r.bed").write_text(f"{name}\t0\t{size // 2 + 1}\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(keys, "_LIMIT", key_limit)  # as in genomes too large for plain keys
        result = evolstm.score(
            out / "true.maf", folder / "p.maf", regions={"mine": folder / "r.bed"}
        )

    homologs, found = ref.pairs(true), ref.pairs(predicted)
    orthologs = ref.pairs(blocks_of(out / "true.single-copy.maf"))
    upright, columns = on_one_strand(true + predicted), ref.columns(true)
    mine = {(name, at) for at in range(size // 2 + 1)}
    bases = {
        "mine": mine | {b for c in columns if c & mine for b in c if b[0][0] != name[0]},
        "coding": annotated(out.glob("annotations/?.gff3"), "CDS"),
        "mobile": annotated(out.glob("elements/?.gff3"), "mobile_genetic_element"),
        "duplicated": {b for c in columns if len({n[0] for n, _ in c}) < len(c) for b in c},
    }
    taken = set().union(*bases.values())
    strata = {stratum: own.issuperset for stratum, own in bases.items() if own}
    if any(row[2] == "-" for block in true for row in block):
        strata["inverted"] = lambda pair: pair not in upright
    strata["rest"] = lambda pair: pair in upright and taken.isdisjoint(pair)
    assert list(result.strata) == list(strata)
    subsets = [
        (result, bool),
        *((result.strata[stratum], keep) for stratum, keep in strata.items()),
    ]
    subsets += [
        (own, lambda p, g=pair: sorted(n[0] for n, _ in p) == sorted(g))
        for pair, own in result.per_pair.items()
    ]
    for counts, keep in subsets:
        assert ref.counts_of(counts) == ref.counts(homologs, found, keep)
        assert ref.counts_of(counts.orthologs) == ref.counts(
            orthologs, found - (homologs - orthologs), keep
        )


@pytest.mark.parametrize("reference", ["root", "anc1", "b"])
def test_our_own_files_are_perfect_in_the_view_that_each_represents(tmp_path, reference):
    job = {"tree": TREE, "model": "jc69", "seed": 2, "ancestors": False, "reference": reference}
    out = run(tmp_path, ROOT, **job, format="maf,single-copy-maf,paf,chain,bam")
    for pattern in ("true.maf", "paf/*", "true.single-copy.maf", "chain/*", "bam/*.bam"):
        result = evolstm.score(out / "true.maf", sorted(out.glob(pattern)))
        assert result.orthologs.f1 == result.precision == 1
        assert (result.f1 == 1) == (pattern in ("true.maf", "paf/*"))
        assert all(row.found == row.true and not row.false for row in result.breakpoints)


def test_a_pairwise_aligner_is_not_asked_for_the_paralogs_within_a_genome(tmp_path):
    job = {"tree": "(a:0.3,b:0.3);", "model": "jc69", "seed": 1, "ancestors": False}
    out = run(tmp_path, ROOT, **job, format="maf,paf", reference="a")
    assert evolstm.score(out / "true.maf", out / "paf/b.paf").f1 == 1
    assert evolstm.score(out / "true.maf", out / "paf/b.paf", all_pairs=True).recall < 1


def tally(result, field):
    counts = Counter()
    for row in result.breakpoints:
        counts[row.kind] += getattr(row, field)
    return +counts


def test_each_event_between_two_genomes_counts_once_in_its_class(tmp_path):
    structure = {
        kind: {"rate": 2e-4, "lengths": "geometric:400"}
        for kind in ("inversion", "deletion", "insertion", "duplication")
    }
    job = {"tree": "((a:0.02,b:0.02):0.05);", "length": 10**6, "model": "jc69", "seed": 1}
    evolstm.simulate_to_folder(**job, structure=structure, format="maf", out=tmp_path)
    result = evolstm.score(tmp_path / "true.maf", tmp_path / "true.maf")
    events = [row for row in table(tmp_path / "structure.tsv") if row["node"] in "ab"]
    classes = {
        "1-100": range(101),
        "101-1,000": range(101, 1001),
        "1,001-10,000": range(1001, 10_001),
    }
    expected = Counter(
        (e["kind"], n) for e in events for n, own in classes.items() if int(e["length"]) in own
    )
    assert len(expected) > 6
    assert {(row.kind, row.size): row.found for row in result.breakpoints} == expected


@pytest.fixture
def planted(tmp_path):
    """b has lost a's bases 1,000 to 1,500, and has those from 3,000 to 3,400 turned round."""
    a = random_dna(5000, 1)
    b = a[:1000] + a[1500:3000] + ref.on_strand(a[3000:3400], "-") + a[3400:]

    def scored(*spans):
        def blocks(spans):
            return [
                [
                    ("a.c", at, "+", 5000, a[at:][:n]),
                    ("b.c", to, s, 4500, ref.on_strand(b, s)[to:][:n]),
                ]
                for at, to, s, n in spans
            ]

        (tmp_path / "true.maf").write_text(
            ref.maf_text([*blocks(TRUE), [("a.c", 1000, "+", 5000, a[1000:1500])]])
        )
        (tmp_path / "p.maf").write_text(ref.maf_text(blocks(spans)))
        return evolstm.score(tmp_path / "true.maf", tmp_path / "p.maf")

    (tmp_path / "breakpoints.tsv").write_text(
        "b\tc\t1000\t1000\tdeletion\t500\tb.1\nb\tc\t2500\t2900\tinversion\t400\tb.2\n"
    )
    return scored


TRUE = [(0, 0, "+", 1000), (1500, 1000, "+", 1500), (3000, 1600, "-", 400), (3400, 2900, "+", 1600)]


@pytest.mark.parametrize(
    ("spans", "found", "false"),
    [
        (TRUE, "deletion inversion", ""),
        ([(0, 0, "+", 951), *TRUE[1:]], "deletion inversion", ""),
        ([(0, 0, "+", 950), *TRUE[1:]], "inversion", ""),
        ([TRUE[0], (1500, 1000, "+", 3500)], "deletion", ""),  # straight through the inversion
        ([*TRUE[:2], (3050, 1650, "-", 350), TRUE[3]], "deletion", ""),
        ([*TRUE, (4000, 100, "+", 300)], "deletion inversion", "duplication"),
        ([*TRUE[1:], (200, 3800, "-", 300)], "inversion", "inversion"),
        ([*TRUE[1:], (100, 600, "+", 300)], "inversion", "transposition"),
    ],
)
def test_an_event_is_found_if_every_flank_is_right(planted, spans, found, false):
    result = planted(*spans)
    assert tally(result, "true") == {"deletion": 1, "inversion": 1}
    assert (tally(result, "found"), tally(result, "false")) == (
        Counter(found.split()),
        Counter(false.split()),
    )
    assert {row.size for row in result.breakpoints} == {"101-1,000"}


@pytest.mark.parametrize(
    ("row", "message"),
    [("b\tc\t1\n", "expected the columns"), ("b\tc\t1\t9000\tx\n", "it is not of")],
)
def test_a_damaged_table_beside_the_truth_is_named(planted, tmp_path, row, message):
    (tmp_path / "copies.tsv").write_text(row)
    with pytest.raises(evolstm.InputError, match=f"copies.tsv, line 1: {message}"):
        planted(*TRUE)


def test_the_copies_of_another_run_are_refused(tmp_path):
    out = run(tmp_path, ROOT, tree=TREE, model="jc69", seed=2, ancestors=False, format="maf")
    (out / "copies.tsv").write_text("a\tc0\t0\t1\ta.1\n")
    with pytest.raises(evolstm.InputError, match="tsv: it lacks copies"):
        evolstm.score(out / "true.maf", out / "true.maf")


def test_evolvers_files_are_scored_with_their_own_tables(tmp_path):
    (start := tmp_path / "start").mkdir()
    write_fasta(start / "seq.fa", {"c": random_dna(3000, 1)})
    (start / "annots.gff").write_text("c\t.\tCDS\t101\t400\t.\t+\t0\tgene_index 1;\n")
    job = {
        "model": "jc69",
        "seed": 1,
        "structure": {"duplication": {"rate": 0.03, "lengths": "geometric:90"}},
    }
    evolver.run("(a:0.1,b:0.1);", start, sim := tmp_path / "sim", **job)
    evolver.step(sim / "a", sim / "next", 0.1, **job)
    for truth, events in [(sim / "a/root.maf", sim), (sim / "next/a.maf", sim / "next")]:
        result = evolstm.score(truth, truth, ancestors=True)
        child = truth.parent.name
        assert {"coding", "duplicated"} <= result.strata.keys()
        assert result.orthologs.true_pairs < result.true_pairs
        assert (
            0
            < tally(result, "found").total()
            <= sum(r["node"] == child for r in table(events / "structure.tsv"))
        )


def test_the_command_names_strata_and_says_what_orthologs_need(tmp_path, capsys):
    out = run(tmp_path, ROOT, tree=TREE, model="jc69", seed=2, ancestors=False, format="maf")
    (tmp_path / "x=y.bed").write_text("a.c0\t0\t50\n")
    arguments = ["score", *[str(out / "true.maf")] * 2, f"--regions=exons={tmp_path}/x=y.bed"]
    app([*arguments, f"--regions={tmp_path}/x=y.bed"], standalone_mode=False)
    rows = {line.split("  ")[0]: line.split()[-7:] for line in capsys.readouterr().out.splitlines()}
    assert rows["exons"][:3] == rows["in regions"][1:4]
    assert {"positional orthologs", "duplicated", "inverted", "rest", "deletion"} <= rows.keys()
    (out / "copies.tsv").unlink()
    app(arguments, standalone_mode=False)
    assert "keep the run's copies.tsv" in capsys.readouterr().err


def test_genomes_of_three_billion_bases_are_scored(write):
    size, dna = 3 * 10**9, random_dna(200, 1)
    places = [(0, size - 200, "+"), (size - 200, 0, "+"), (10**9, 10**9, "-")]
    true = [[("a", at, "+", size, dna), ("b", to, strand, size, dna)] for at, to, strand in places]
    line = "b\t{0}\t{1}\t{2}\t{3}\ta\t{0}\t{4}\t{5}\t0\t0\t60\tcg:Z:200M\n"
    lows = [(size - 200, "+", 0), (0, "+", size - 201), (size - 10**9 - 200, "-", 10**9)]
    paf = "".join(line.format(size, to, to + 200, strand, at, at + 200) for to, strand, at in lows)
    result = evolstm.score(write("t.maf", ref.maf_text(true)), write("p.paf", paf))
    assert (*ref.counts_of(result), result.off_target_pairs) == (600, 600, 400, 0)
