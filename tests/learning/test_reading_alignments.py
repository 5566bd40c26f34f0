"""However an alignment is cut, repeated or named, it gives the same data or a clear refusal."""

from collections import Counter
from itertools import pairwise
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pytest

from evolstm_adapters.learning.evaluate import evaluate
from evolstm_adapters.learning.source import Source, prepare
from evolstm_adapters.learning.train import train
from evolstm_adapters.readers.maf import read_maf
from evolstm_plugin.data.store import SPLITS
from tree_sim.errors import InputError

GAP = ord("-")
LETTERS = np.frombuffer(b"ACGT", np.uint8)
NAMES = ["anc", "a", "b", "out", "far"]
PAIR = {"ancestor": "anc", "descendant": "a"}
TREE = {"tree": "(((a,b),out),far);"}


def alignment(width=60_000, seed=1):
    """Rows of letters by genome. Indels of 1 to 12 bases lie 100 columns apart, on one row each."""
    rng = np.random.default_rng(seed)
    rows = np.tile(rng.choice(LETTERS, width), (len(NAMES), 1))
    changed = rng.random(rows[1:].shape) < 0.03
    rows[1:][changed] = rng.choice(LETTERS, changed.sum())
    for start in range(50, width - 50, 100):
        own = np.arange(len(NAMES)) == rng.integers(1, len(NAMES))
        rows[own if rng.random() < 0.5 else ~own, start : start + rng.integers(1, 13)] = GAP
    return dict(zip(NAMES, rows, strict=True))


def maf(rows, spans=None, *, minus=(), name="{}.chr1", turned=False):
    """A block for each span of columns. `turned` gives each one on its other strand."""
    before = {genome: np.append(0, np.cumsum(row != GAP)) for genome, row in rows.items()}
    lines = ["##maf version=1"]
    for left, right in spans or [(0, len(rows["a"]))]:
        lines += ["", "a score=0"]
        for genome, row in rows.items():
            start, stop, total = before[genome][[left, right, -1]]
            text, size = row[left:right].tobytes().decode(), stop - start
            if turned:
                start, text = total - stop, text[::-1].translate(str.maketrans("ACGT", "TGCA"))
            strand = "-" if (genome in minus) != turned else "+"
            if size:
                lines.append(f"s {name.format(genome)} {start} {size} {strand} {total} {text}")
    return "\n".join(lines) + "\n"


def every(step, stop=60_000, start=0):
    return list(pairwise([*range(start, stop, step), stop]))


def between(unwanted):
    """The spans that are left without these columns."""
    edges = np.flatnonzero(np.diff(unwanted, prepend=True, append=True))
    return edges.reshape(-1, 2).tolist()


def led_by(genome, rows):
    return {genome: rows[genome]} | rows


@pytest.fixture
def files(tmp_path):
    def files(*texts):
        paths = [Path(mkdtemp(dir=tmp_path)) / "x.maf" for _ in texts]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        return paths

    return files


@pytest.fixture
def read(tmp_path, files):
    def read(*texts, **options):
        return prepare(Source(files(*texts), **options), Path(mkdtemp(dir=tmp_path)))

    return read


def tally(prepared):
    return dict(prepared.store.tally(*SPLITS))


@pytest.mark.parametrize("genomes", [PAIR, TREE])
@pytest.mark.parametrize("how", [{}, {"minus": ["a", "out"]}, {"minus": NAMES}, {"turned": True}])
def test_blocks_that_abut_are_joined_even_inside_indels(read, genomes, how):
    rows = {"reference": np.tile(LETTERS, 15_000)} | alignment()
    whole = tally(read(maf(rows), **genomes))
    cut = read(maf(rows, every(7), **how), **genomes)
    assert min(whole.values()) > 60
    assert tally(cut) == pytest.approx(whole, rel=0.03)
    assert not cut.notes


def test_joined_blocks_keep_the_split_of_their_own_start(read):
    rows = {"anc": np.tile(LETTERS, 7500), "a": np.tile(LETTERS, 7500)}
    store = read(maf(rows, every(700, 30_000)), **PAIR).store
    # Test: 0 to 1400, 10500 to 11200, 20300 to 21000. Validation: the blocks up to the next 1000.
    assert store.tally("test")["sites"] == 1400 + 700 + 700 - 3 * 30
    assert store.tally("validation")["sites"] == 700 + 1400 + 1400 - 3 * 30


def test_a_row_that_does_not_go_on_is_broken_alone(read):
    rows = alignment()
    whole = read(maf(rows), **TREE).store
    blocks = maf(rows, every(100)).split("\n\n")
    blocks[::2] = [block.replace("s out.chr1", "s out.chr2") for block in blocks[::2]]
    store = read("\n\n".join(blocks), **TREE).store
    for branch, share in (("a", 1), ("out", 0.7)):
        sites = whole.tally(*SPLITS, branch=branch)["sites"]
        assert store.tally(*SPLITS, branch=branch)["sites"] == pytest.approx(
            share * sites, rel=0.02
        )


def test_columns_of_other_genomes_change_nothing(read):
    rows = alignment()
    padded = {
        genome: np.insert(row, np.arange(1, len(row), 3), GAP) for genome, row in rows.items()
    }
    padded["other"] = np.full(len(padded["a"]), ord("A"), np.uint8)
    assert tally(read(maf(padded), **TREE)) == tally(read(maf(rows), **TREE))


@pytest.mark.parametrize("how", [{}, {"minus": ["a", "out"]}, {"turned": True}])
@pytest.mark.parametrize(
    ("reference", "genomes", "kind"),
    [
        ("a", PAIR, "deletions"),
        ("anc", PAIR, "insertions"),
        ("out", PAIR, "insertions"),
        ("far", TREE, "insertions"),
        ("a", TREE, "insertions"),
        ("a", TREE | {"branches": ["a"]}, "deletions"),
    ],
)
def test_blocks_cut_at_each_gap_in_the_reference_are_refused(read, reference, genomes, kind, how):
    rows = led_by(reference, alignment())
    with pytest.raises(InputError, match=f"{kind} lie between blocks.*hal2maf --maxRefGap"):
        read(maf(rows, between(rows[reference] == GAP), **how), **genomes)


def test_lost_indels_are_counted_and_judged_by_their_share(read):
    rows = alignment()

    def cut_before(column, **options):
        unwanted = (rows["a"] == GAP) & (np.arange(60_000) < column)
        lost = len(between(unwanted & (rows["anc"] != GAP))) - 1
        return lost, read(maf(rows, between(unwanted)), **PAIR, **options).usage()

    lost, usage = cut_before(6000)
    assert f"About {lost} of " in usage
    with pytest.raises(InputError, match="deletions lie between blocks"):
        cut_before(30_000)
    lost, usage = cut_before(60_000, allow_lost_indels=True)
    assert f"About {lost} of {lost} deletions" in usage
    assert "no deletions" in usage


@pytest.mark.parametrize("flank", [0, 5])
def test_an_alignment_with_its_gaps_filtered_out_is_refused_by_evaluate_too(files, flank):
    rows = alignment()
    gapped = np.any([row == GAP for row in rows.values()], axis=0)
    unwanted = np.convolve(gapped, np.ones(2 * flank + 1), "same") > 0
    with pytest.raises(InputError, match="lie between blocks"):
        evaluate(Source(files(maf(rows, between(unwanted))), **PAIR), "jc69")


def test_cuts_in_excluded_regions_do_not_count(read, tmp_path):
    rows = alignment()
    (tmp_path / "x.bed").write_text("chr1\t0\t40000\n")
    spans = between((rows["a"] == GAP) & (np.arange(60_000) < 39_000))
    assert "between" not in read(maf(rows, spans), **PAIR, exclude=tmp_path / "x.bed").usage()


@pytest.mark.parametrize("genomes", [PAIR, TREE])
@pytest.mark.parametrize(
    "parts",
    [
        [every(2000, 40_000), every(2000, start=20_000)],
        [every(1500, 40_017), every(1700, start=20_003)],
        [every(2000, start=30_000), every(2000, 9000, 7000), every(60_000)],
        [[(start, min(start + 900, 60_000)) for start in range(0, 60_000, 600)]],
    ],
)
def test_overlapping_sites_count_once(read, genomes, parts):
    rows = alignment()
    whole = tally(read(maf(rows), **genomes))
    prepared = read(*(maf(rows, spans) for spans in parts), **genomes)
    assert tally(prepared) == pytest.approx(whole, rel=0.03)
    assert tally(prepared)["sites"] == pytest.approx(whole["sites"], rel=0.003)
    repeats = sum(right - left for spans in parts for left, right in spans) - 60_000
    assert prepared.columns["that overlap earlier blocks"] == pytest.approx(repeats, abs=50)


def test_an_overlap_on_the_other_strand_or_masked_adds_to_no_split(read):
    rows = alignment()
    masked = rows | {"anc": np.where(np.arange(60_000) < 30, ord("N"), rows["anc"]).astype("u1")}
    texts = maf(rows, every(700)), maf(rows, every(900)[::-1], turned=True), maf(masked, every(800))
    once, thrice = read(texts[0], **PAIR).store, read(*texts, **PAIR).store
    assert [thrice.tally(split) for split in SPLITS] == [once.tally(split) for split in SPLITS]


def loci(count, name):
    """Ten different lengths among them, so that some differ in their letters alone."""
    return [maf(alignment(600 + 10 * (seed % 10), seed), name=name) for seed in range(count)]


@pytest.mark.parametrize("name", ["{}", "{}.chr1"])
def test_loci_that_share_names_are_split_whole_and_alike_in_any_order(read, name):
    texts = loci(120, name)
    prepared = read(*texts, **PAIR)
    sites = Counter({split: prepared.store.tally(split)["sites"] for split in SPLITS})
    assert not prepared.columns["that overlap earlier blocks"]
    assert [sites[split] / sites.total() for split in SPLITS] == pytest.approx(
        [0.8, 0.1, 0.1], abs=0.07
    )
    assert "locus" in prepared.usage()
    in_one_file = read("\n".join([*texts[::-1], *texts[:9]]), **PAIR).store
    assert sites == {split: in_one_file.tally(split)["sites"] for split in SPLITS}


def test_replicates_from_one_root_are_not_overlaps(read):
    root = np.tile(LETTERS, 5000)
    texts = [
        maf({"anc": root, "a": np.where(np.arange(20_000) % 50 == k, root[::-1], root)}, spans)
        for k, spans in enumerate([every(500, 20_000)] * 3)
    ]
    assert tally(read(*texts, **PAIR))["substitutions"] == pytest.approx(3 * 400, rel=0.03)


def test_a_split_left_empty_is_named_as_the_cause(files, tmp_path):
    texts = [text.replace(" + ", " + 9999") for text in loci(120, "{}.NAME")]
    paths = files(*(text.replace("NAME", str(number)) for number, text in enumerate(texts)))
    with pytest.raises(InputError, match="too few regions or loci"):
        train(Source(paths, **PAIR), tmp_path / "model", architecture="table")


@pytest.fixture
def shifted():
    """`out` leads, and its bases lie 5,000 further on than the others'."""
    row = "ACGT" * 250
    changed = row[:600] + "T" + row[601:]
    places = (("out", 5000, row), ("anc", 0, row), ("a", 0, changed))
    return "a\n" + "".join(f"s {g}.chr1 {at} 1000 + 9000 {text}\n" for g, at, text in places)


@pytest.mark.parametrize(("reference", "left"), [(None, 0), ("out", 0), ("anc", 1)])
def test_regions_are_read_on_the_mafs_reference(read, shifted, tmp_path, reference, left):
    (tmp_path / "x.bed").write_text("chr1\t5550\t5650\n")
    prepared = read(shifted, **PAIR, exclude=tmp_path / "x.bed", reference=reference)
    assert tally(prepared)["substitutions"] == left
    assert f"Regions are read on {reference or 'out'}" in prepared.usage()
    assert prepared.facts["reference"] == (reference or "anc")  # regions never move the splits


def test_regions_on_a_maf_with_no_one_reference_need_it_named(read, shifted, tmp_path):
    (tmp_path / "x.bed").write_text("chr1\t5550\t5650\n")
    heading, *rows = shifted.splitlines()
    with pytest.raises(InputError, match=r"line 8: out is first in some.*--reference"):
        read(shifted + "\n".join([heading, *rows[::-1]]), **PAIR, exclude=tmp_path / "x.bed")


@pytest.mark.parametrize(("option", "dropped"), [("exclude", 250), ("include", 750)])
def test_every_file_of_regions_counts(read, shifted, tmp_path, option, dropped):
    (tmp_path / "1.bed").write_text("chr1\t5000\t5100\n")
    (tmp_path / "2.bed").write_text("chr1\t5050\t5250\n")
    prepared = read(shifted, **PAIR, **{option: [tmp_path / "1.bed", tmp_path / "2.bed"]})
    assert prepared.columns.total() - prepared.columns["read"] == dropped


def test_tips_without_rows_are_pruned(read):
    rows = alignment()
    early = {genome: row for genome, row in rows.items() if genome != "far"}
    texts = maf(early, every(2000, 30_000)), maf(rows, every(2000, start=30_000))
    larger = "((((((a,x1),b),(x2,x3)),out),(x4,far)),x5);"
    pruned, exact = read(*texts, tree=larger), read(*texts, **TREE)
    assert tally(pruned) == tally(exact)
    assert pruned.store.branches() == ["a", "b", "out"]
    assert "Pruned from the tree, as no row belongs to them: x1, x2, x3, x4, x5." in pruned.usage()
    with pytest.raises(InputError, match="branch to 'x1': no row"):
        read(*texts, tree=larger, branches=["x1"])
    with pytest.raises(InputError, match=r"no row belongs to x1, x2\. .* start with a, anc, b"):
        read(*texts, tree="((a,x1),(b,x2));")


ROWS = "s p.1 0 4 + 9 AC-GT\ns q.1 2 4 - 9 ACTG-\n"


@pytest.mark.parametrize(
    "text",
    [
        "##maf version=1\n#\na# id: 7\n score=12\n" + ROWS,
        "browser hide all\ntrack name=x\na score=1 label=2 mult=2\n" + ROWS + "\n##eof maf\n",
        "a\n" + ROWS + "q q.1 9999-\ni q.1 N 0 C 0\ne r.1 0 5 + 9 I\np ~~~~~\nc 1 2\nr 0 1\n",
        "a\n" + ROWS.replace("AC-GT", "AC.GT").replace("ACTG-", "ACTG."),
        "a\n\na\n" + ROWS.replace(" ", "\t"),
    ],
)
def test_dialects_give_the_same_rows(files, text):
    (block,) = read_maf(*files(text))
    assert [(row.source, row.forward_start, row.text) for row in block] == [
        ("p.1", 0, b"AC-GT"),
        ("q.1", 3, b"ACTG-"),
    ]


def test_dots_that_the_size_counts_stay_bases(files):
    (block,) = read_maf(*files("a\ns p.1 0 4 + 9 A.-GT\n"))
    assert block[0].text == b"A.-GT"


@pytest.mark.parametrize("text", ["x y\n", "a\n" + ROWS + "ACGTACGT\n", ROWS])
def test_other_text_is_refused(files, text):
    with pytest.raises(InputError, match=r"x\.maf, line \d: not MAF"):
        list(read_maf(*files(text)))


def test_an_empty_row_is_no_row(read):
    text = maf(alignment(), every(1000, 1000))
    assert tally(read(text + f"s a.chr2 0 0 + 9 {'-' * 1000}\n", **PAIR)) == tally(
        read(text, **PAIR)
    )
