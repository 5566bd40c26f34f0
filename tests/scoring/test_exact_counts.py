"""The counts equal those of a brute-force listing of pairs."""

from itertools import combinations, groupby
from random import Random
from xml.etree import ElementTree

import pytest
import scoring_reference as ref
from hypothesis import given, settings
from hypothesis import strategies as st

from evolstm_adapters import score
from evolstm_adapters.scoring.truth import read_truth

rngs = st.integers(0, 10**9).map(Random)
NAMES = ["c.1", "a.2", "b.1", "a.1"]


@pytest.fixture(autouse=True, scope="module", params=[2**17, 7], ids=["at once", "in parts"])
def working_runs(request):
    with pytest.MonkeyPatch.context() as patch:
        for module in ("positions.runs", "positions.off_target", "projections"):
            patch.setattr(f"evolstm_adapters.scoring.{module}.WORKING_RUNS", request.param)
        patch.setattr(
            "evolstm_adapters.scoring.positions.collector._BATCH_LETTERS", 20 * request.param
        )
        leading = 8 if request.param > 7 else 1
        patch.setattr("evolstm_adapters.scoring.positions.collector._LEADING_ROWS", leading)
        yield


def genome(base):
    return base[0].partition(".")[0]


def flipped(block):
    return [
        (name, size - start - len(text.replace("-", "")), "-+"[strand == "-"], size, reverse)
        for name, start, strand, size, text in block
        for reverse in [ref.on_strand(text, "-")]
    ]


@given(rngs, st.booleans())
def test_global_alignments(write, rng, per_pair):
    sequences = ref.random_sequences("dcba", rng)
    true, predicted = (ref.random_global(sequences, rng) for _ in range(2))
    predicted = dict(rng.sample(list(predicted.items()), rng.choice([3, 4, 4])))
    paths = write("t.fa", ref.fasta_text(true)), write("p.fa", ref.fasta_text(predicted).lower())
    result = score(*paths, per_pair=per_pair)
    blocks = [ref.as_block(true)], [ref.as_block(predicted)]
    assert ref.counts_of(result) == ref.counts(*map(ref.pairs, blocks))
    true_columns = {column for column in ref.columns(blocks[0]) if len(column) > 1}
    assert result.column_score == len(true_columns & {*ref.columns(blocks[1])}) / len(true_columns)


@settings(max_examples=150)
@given(rngs)
def test_duplicates_and_minus_strands_on_both_sides(write, rng):
    sequences = ref.random_sequences(NAMES, rng)
    true = [ref.as_block(ref.random_global(sequences, rng))]
    true += [ref.random_block(sequences, rng) for _ in range(rng.randint(0, 3))]
    predicted = [ref.random_block(sequences, rng) for _ in range(rng.randint(0, 6))]
    result = score(write("t.maf", ref.maf_text(true)), write("p.maf", ref.maf_text(predicted)))
    sets = ref.pairs(true), ref.pairs(predicted)
    assert ref.counts_of(result) == ref.counts(*sets)
    for names, counts in result.per_pair.items():
        expected = ref.counts(*sets, lambda pair, n=names: sorted(map(genome, pair)) == sorted(n))
        assert ref.counts_of(counts) == expected


@given(rngs)
def test_counting_by_columns_with_inverted_rows(write, rng):
    sequences = ref.random_sequences(NAMES, rng)
    true = [ref.as_block(ref.random_global(sequences, rng))]
    strands = rng.choices("+-", k=len(NAMES))
    texts = ref.gapped_at_random(list(map(ref.on_strand, sequences.values(), strands)), 2, rng)
    rows = zip(NAMES, strands, texts, strict=True)
    predicted = [[(name, 0, strand, len(sequences[name]), text) for name, strand, text in rows]]
    paths = write("t.maf", ref.maf_text(true)), write("p.maf", ref.maf_text(predicted))
    expected = ref.counts(ref.pairs(true), ref.pairs(predicted))
    assert ref.counts_of(score(*paths, per_pair=False)) == expected


def cigar(target, query):
    kinds = [
        "D" if q == "-" else "I" if t == "-" else "=" if t == q else "X"
        for t, q in zip(target, query, strict=True)
        if t + q != "--"
    ]
    return "".join(f"{len(list(run))}{kind}" for kind, run in groupby(kinds))


@given(rngs, st.sampled_from(["paf", "soft", "hard"]))
def test_paf_and_sam(write, rng, form):
    sequences = ref.random_sequences(NAMES, rng)
    true = [ref.as_block(ref.random_global(sequences, rng))]
    blocks = [ref.random_block(sequences, rng, rows=2) for _ in range(6)]
    blocks = [block if block[0][2] == "+" else flipped(block) for block in blocks]
    lines = [f"@SQ\tSN:{n}\tLN:{len(s)}" for n, s in sequences.items() if form != "paf"]
    for (target, at, _, size, top), (query, start, strand, length, bottom) in blocks:
        span, letters = len(top.replace("-", "")), bottom.replace("-", "")
        steps, after = cigar(top, bottom), length - start - len(letters)
        if form == "paf":
            low = start if strand == "+" else after
            fields = [query, length, low, low + len(letters), strand, target, size, at, at + span]
            fields += [0, 0, 60, f"cg:Z:{steps}"]
        else:
            before, after = (f"{n}{form[0].upper()}" if n else "" for n in (start, after))
            shown = letters if form == "hard" else ref.on_strand(sequences[query], strand)
            fields = [query, 16 * (strand == "-"), target, at + 1, 60, before + steps + after]
            fields += ["*", 0, 0, shown, "*"]
        lines.append("\t".join(map(str, fields)))
    paths = write("t.maf", ref.maf_text(true)), write("p.txt", "\n".join(lines) + "\n")
    result = score(*paths, all_pairs=True)
    assert ref.counts_of(result) == ref.counts(ref.pairs(true), ref.pairs(blocks))


@given(rngs, st.integers(1, 3), st.sampled_from(["fasta", "blocks", "minus", "with an ancestor"]))
def test_pairs_near_indels(write, rng, near, form):
    sequences = {name: "".join(rng.choices("ACGT", k=30)) for name in "abc"}
    true = dict(zip("abc", ref.gapped_at_random(list(sequences.values()), 2, rng), strict=True))
    predicted = ref.random_global(sequences, rng)
    columns = [column for column in ref.columns([ref.as_block(true)]) if column]
    place = {base: index for index, column in enumerate(columns) for base in column}
    edges = set()
    for (name, base), column in place.items():
        if place.get((name, base + 1), column + 1) != column + 1:
            edges |= {column + 1, place[name, base + 1]}
    close = {base for base in place if any(-near <= place[base] - e < near for e in edges)}
    sets = (ref.pairs([ref.as_block(rows)]) for rows in (true, predicted))
    cut = rng.randrange(5, 25)
    blocks = [
        [(name, len(t[:low].replace("-", "")), "+", 30, t[low:high]) for name, t in true.items()]
        for low, high in ((0, cut), (cut, None))
    ]
    wider = {name: f"{text[:cut]}--{text[cut:]}" for name, text in true.items()}
    texts = {
        "fasta": ref.fasta_text(true),
        "blocks": ref.maf_text(blocks),
        "minus": ref.maf_text([flipped(block) for block in blocks[::-1]]),
        "with an ancestor": ref.fasta_text({"top": "A" * len(wider["a"])} | wider),
    }
    paths = write("t", texts[form]), write("p.fa", ref.fasta_text(predicted))
    result = score(*paths, near=near, tree="(a,b,c)top;")
    assert ref.counts_of(result.near_indels) == ref.counts(*sets, close.issuperset)


def test_runs_do_not_grow_with_the_square_of_the_rows(write):
    rows = {f"t{n}": "".join("AC" if k == n else "A-" for k in range(200)) for n in range(200)}
    assert len(read_truth(write("t.fa", ref.fasta_text(rows))).runs.lengths) <= 15 * len(rows)


@given(rngs)
def test_regions_of_one_genome_are_carried_to_the_others(write, rng):
    sequences = ref.random_sequences("abc", rng)
    true, predicted = (ref.random_global(sequences, rng) for _ in range(2))
    marked = {("b", base) for base in (1, 2, 3, 6, 7)}
    inside = {base for c in ref.columns([ref.as_block(true)]) if c & marked for base in c}
    paths = write("t.fa", ref.fasta_text(true)), write("p.fa", ref.fasta_text(predicted))
    result = score(*paths, regions=write("r.bed", "b\t6\t8\nb\t1\t3\nb\t2\t4\n"))
    sets = (ref.pairs([ref.as_block(rows)]) for rows in (true, predicted))
    assert ref.counts_of(result.regions) == ref.counts(*sets, inside.issuperset)


@settings(max_examples=200)
@given(rngs, st.integers(0, 3))
def test_off_target_pairs_with_inversions_contigs_and_paralogs(write, rng, reach):
    sequences = ref.random_sequences(NAMES, rng)
    true = [ref.as_block({name: letters}) for name, letters in sequences.items()]
    true += [ref.random_block(sequences, rng) for _ in range(rng.randint(0, 4))]
    predicted = [ref.random_block(sequences, rng) for _ in range(5)]
    paths = write("t.maf", ref.maf_text(true)), write("p.maf", ref.maf_text(predicted))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("evolstm_adapters.scoring.positions.off_target.REACH", reach)
        result = score(*paths)
    distant = ref.off_target(ref.pairs(true), ref.pairs(predicted), reach)
    assert result.off_target_pairs == len(distant)
    for names, counts in result.per_pair.items():
        own = [pair for pair in distant if sorted(map(genome, pair)) == sorted(names)]
        assert counts.off_target_pairs == len(own)


@settings(max_examples=200)
@given(rngs)
def test_comparator_rules_with_bases_paired_with_themselves(write, rng):
    sequences = ref.random_sequences(NAMES, rng)
    true = [ref.as_block({name: letters}) for name, letters in sequences.items()]
    true += [ref.random_block(sequences, rng) for _ in range(3)]
    del sequences["b.1"], sequences["c.1"]
    predicted = [ref.random_block(sequences, rng) for _ in range(3)]
    paths = write("t.maf", ref.maf_text(true)), write("p.maf", ref.maf_text(predicted))
    result = score(*paths, comparator_rules=True)
    expected = [*ref.comparator_tests(true, predicted), *ref.comparator_tests(predicted, true)]
    found = result.true_pairs, result.recalled_pairs, result.predicted_pairs, result.correct_pairs
    assert found == tuple(map(len, expected))


@given(rngs)
def test_comparator_report(write, rng):
    sequences = ref.random_sequences(NAMES, rng)
    true = [ref.as_block(ref.random_global(sequences, rng)), ref.random_block(sequences, rng)]
    del sequences["b.1"]
    predicted = [ref.as_block(ref.random_global(sequences, rng)), ref.random_block(sequences, rng)]
    paths = write("t.maf", ref.maf_text(true)), write("p.maf", ref.maf_text(predicted))
    bed, xml = write("r.bed", "a.1 0 5\nc.1 2 7\n"), paths[0].with_name("report.xml")
    score(*paths, regions=bed, xml=xml, comparator_rules=True)
    inside = {("a.1", n) for n in range(5)} | {("c.1", n) for n in range(2, 7)}
    classes = {"both": (1, 1), "A": (1, 0), "B": (0, 1), "neither": (0, 0)}
    directions = ref.comparator_tests(true, predicted), ref.comparator_tests(predicted, true)
    for tests, (own, other) in zip(ElementTree.parse(xml).getroot(), directions, strict=False):
        assert int(tests.find("aggregateResults/all").get("totalTests")) == len(own)
        for test in tests.iter("homologyTest"):
            names = test.get("sequenceA"), test.get("sequenceB")
            if names[1] in ("self", "aggregate"):
                continue
            for tag, flags in classes.items():
                chosen = {
                    (a, b)
                    for a, b in own
                    if (a[0], b[0]) == names and (a in inside, b in inside) == flags
                }
                found = test.find(f"aggregateResults/{tag}")
                assert int(found.get("totalTests")) == len(chosen)
                assert int(found.get("totalTrue")) == len(chosen & other)


@settings(max_examples=150)
@given(rngs)
def test_normalised_counts(write, rng):
    sequences = ref.random_sequences("abc", rng, letters="AAAC")
    true, predicted = (ref.random_global(sequences, rng) for _ in range(2))
    result = score(write("t.fa", ref.fasta_text(true)), write("p.fa", ref.fasta_text(predicted)))
    for names in combinations("abc", 2):
        shifted = (ref.left_aligned(*map(rows.get, names)) for rows in (true, predicted))
        sets = [ref.pairs([ref.as_block(dict(zip(names, rows, strict=True)))]) for rows in shifted]
        assert ref.counts_of(result.per_pair[names].normalised) == ref.counts(*sets)


@pytest.mark.parametrize("other", ["GT--CACAT", "GTC--ACAT", "GTCACA--T"])
@pytest.mark.parametrize("strand", "+-")
def test_all_placements_of_a_gap_in_a_repeat_are_right(write, other, strand):
    truth = write("t.fa", ">a\nGTCACACAT\n>b\nGTCA--CAT\n")
    block = ref.as_block({"a": "GTCACACAT", "b": other})
    result = score(
        truth, write("p.maf", ref.maf_text([block if strand == "+" else flipped(block)]))
    )
    assert result.f1 < 1 == result.normalised.f1


def test_a_gap_between_two_blocks_is_normalised(write):
    truth = write("t.fa", ">a\nGTAAAAC\n>b\nGT-AAAC\n")
    blocks = [
        [("a", 6, "+", 7, "C"), ("b", 5, "+", 6, "C")],
        [("a", 0, "+", 7, "GTAAA"), ("b", 0, "+", 6, "GTAAA")],
    ]
    result = score(truth, write("p.maf", ref.maf_text(blocks)))
    assert (result.f1, result.normalised.f1) == (0.5, 1)
