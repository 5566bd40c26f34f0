"""Annotations are read as constraints, and lifted along the true alignment."""

import gzip
import re
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from small_runs import MANY_INDELS, in_small_parts, pairs
from written_files import TREE, contents, fasta, random_dna, write_fasta

import evolstm_adapters as evolstm
from evolstm_adapters.annotations.probs import accept_probabilities
from evolstm_adapters.readers.gff import read_gff

ROOTS = {"c0": random_dna(300, 1), "c1": random_dna(200, 2)}
JOB = {"tree": TREE, "model": "jc69", "model_options": MANY_INDELS, "seed": 1, "scale": 2}


def gff(contig, kind, start, stop, strand="+", phase=".", attributes="ID=x"):
    return f"{contig}\tt\t{kind}\t{start + 1}\t{stop}\t.\t{strand}\t{phase}\t{attributes}\n"


def run(folder, text, name="a.gff", **settings):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    root = write_fasta(folder / "root.fa", ROOTS)
    settings = JOB | {"root": root, "annotations": folder / name, "out": folder / "out"} | settings
    evolstm.simulate_to_folder(**settings)
    return settings["out"]


def table(path):
    return [line.split("\t") for line in path.read_text().splitlines() if line[0] != "#"]


def places(out, node):
    """By contig, where each surviving root base lies in the node."""
    rows = {contig: fasta(out / f"true.{contig}.fa") for contig in ROOTS}
    return {contig: dict(pairs(row["root"], row[node])) for contig, row in rows.items()}


features = st.lists(
    st.tuples(
        st.sampled_from(list(ROOTS)),
        st.integers(0, 170),
        st.sampled_from([1, 2, 3, 10, 30]),
        st.sampled_from("+-"),
        st.integers(0, 2),
    ),
    min_size=1,
    max_size=25,
)


@given(features, st.integers(0, 99), st.booleans())
def test_a_feature_spans_its_first_to_its_last_survivor(tmp_path_factory, given, seed, keep_frame):
    text = "".join(
        gff(contig, "CDS", start, start + size, strand, phase, f"ID={index}")
        for index, (contig, start, size, strand, phase) in enumerate(given)
    )
    with in_small_parts():
        folder = tmp_path_factory.mktemp("lift")
        out = run(folder, text, seed=seed, ancestors=True, keep_frame=keep_frame)
    dropped = yaml.safe_load((out / "run.yaml").read_text())["dropped-features"]
    for node in ("root", "anc1", "a", "b", "c"):
        moved, expected = places(out, node), ""
        for index, (contig, start, size, strand, phase) in enumerate(given):
            if kept := [site for site in range(start, start + size) if site in moved[contig]]:
                lost = kept[0] - start if strand == "+" else start + size - 1 - kept[-1]
                first, stop = moved[contig][kept[0]], moved[contig][kept[-1]] + 1
                new_phase = (phase - lost) % 3
                expected += gff(contig, "CDS", first, stop, strand, new_phase, f"ID={index}")
                assert not keep_frame or (new_phase, (stop - first) % 3) == (phase, size % 3)
        lines = (out / f"annotations/{node}.gff").read_text().removeprefix("##gff-version 3\n")
        assert lines == expected
        assert dropped.get(node, 0) == len(given) - expected.count("\n")
    assert not (keep_frame and dropped)


def test_lost_features_are_counted_aloud(tmp_path, caplog):
    out = run(tmp_path, "".join(f"c0\t{site}\t{site + 1}\n" for site in range(300)), "a.bed")
    lost = sum(300 - len(table(path)) for path in (out / "annotations").iterdir())
    assert lost > 100
    assert f"dropped: {lost} in all" in caplog.text


@pytest.mark.parametrize("seed", range(5))
def test_probs_follow_their_bases(tmp_path, seed):
    probs = bytes(range(255, 55, -1))
    attributes = f'gene_index 1; avgprob "0.6098"; probs "{probs.hex()}";'
    text = gff("c1", "UTR", 0, 200, attributes=attributes) + gff("c0", "island", 5, 50)
    out = run(tmp_path, text, ancestors=True, seed=seed)
    (_, _, _, first, last, *_, written), _ = table(out / "annotations/b.gff")
    mean, digits = re.fullmatch(r'gene_index 1; avgprob "(.*)"; probs "(.*)";', written).groups()
    carried, moved = bytes.fromhex(digits), places(out, "b")["c1"]
    assert len(moved) < len(carried) == int(last) - int(first) + 1
    assert mean == f"{sum(carried) / len(carried) / 255:.4f}"
    values = {place: probs[site] for site, place in moved.items()}
    for place, value in enumerate(carried, start=int(first) - 1):
        # The values fall from left to right, so a new base takes its left neighbour's.
        assert value == values.setdefault(place, values.get(place - 1))


def test_probs_are_bytes_over_255(tmp_path):
    lines = ['avgprob "0.4000"; probs "00ff33";', 'avgprob "0.25";', "gene_index 3;"]
    (tmp_path / "a.gff").write_text("".join(gff("c", "NGE", 4, 7, attributes=a) for a in lines))
    each, mean, neither = map(accept_probabilities, read_gff(tmp_path / "a.gff"))
    assert each.tolist() == pytest.approx([0, 1, 0.2])
    assert (mean, neither) == (0.25, None)


@pytest.mark.parametrize(
    ("text", "name", "settings"),
    [
        (gff("c1", "NGE", 0, 200, attributes=f'probs "{"00" * 200}";'), "a.gff", {}),
        (gff("c1", "cds", 0, 200, attributes=f"ID=x;probs={'00' * 200}"), "a.gff3", {}),
        ("c1\t0\t200\t0\n", "a.bed", {"accept_column": 4}),
        ("c1\t0\t200\t1\t0.0\t+\n", "a.bed", {"accept_column": 5}),
    ],
)
def test_each_source_of_probabilities_freezes_its_bases(tmp_path, text, name, settings):
    sequences = fasta(run(tmp_path, text, name, **settings) / "sequences.fa")
    assert {sequences[f"{tip}.c1"] for tip in "abc"} == {ROOTS["c1"]}
    assert ROOTS["c0"] not in sequences.values()


@pytest.mark.parametrize(
    ("text", "name", "settings"),
    [
        ("c1\t0\t200\tgene\t0\t+\n", "a.bed", {}),
        ("c1\t0\t200\t0.1\n", "a.bed", {"accept_column": 0}),
        (gff("c1", "CDS", 0, 200, phase=0), "a.gff3", {"keep_frame": False}),
        (gff("c1", "gene", 0, 200), "a.gtf", {"format": "maf,fasta,sequences,vcf,bam"}),
    ],
)
def test_what_constrains_nothing_changes_no_byte_of_the_other_files(tmp_path, text, name, settings):
    with in_small_parts():
        plain = contents(run(tmp_path, "", out=tmp_path / "plain", annotations=[]))
        annotated = contents(run(tmp_path, text, name, **settings))
    assert len([name for name in annotated if name.startswith("annotations/")]) == 5
    assert {name for name in plain if plain[name] != annotated[name]} == {"run.yaml"}


def test_the_thick_part_and_blocks_of_a_bed_move_too(tmp_path):
    line = "c0\t10\t250\tg\t0\t-\t30\t220\t0\t3\t50,40,60,\t0,100,180,\n"
    out = run(tmp_path, line, "a.bed", ancestors=True)
    moved = places(out, "b")["c0"]

    def span(start, stop):
        kept = [moved[site] for site in range(start, stop) if site in moved]
        return [kept[0], kept[-1] + 1]

    ((_, start, stop, *rest, sizes, offsets),) = table(out / "annotations/b.bed")
    assert [int(start), int(stop)] == span(10, 250)
    assert rest == ["g", "0", "-", *map(str, span(30, 220)), "0", "3"]
    starts = [int(start) + int(offset) for offset in offsets.split(",")[:-1]]
    blocks = [[s, s + int(size)] for s, size in zip(starts, sizes.split(","), strict=False)]
    assert blocks == [span(10, 60), span(110, 150), span(190, 250)]


FINE = gff("c0", "gene", 0, 9)


@pytest.mark.parametrize(
    ("text", "name", "settings", "message"),
    [
        (FINE + gff("1", "CDS", 0, 9), "a.gff", {}, r"a.gff, line 2: .*'1'.*'c1'"),
        ("#\n\n" + gff("c1", "CDS", 0, 201), "a.gff", {}, "line 3: .* 201, past the 200 bases"),
        (FINE + gff("c1", "NGE", 0, 3, attributes='probs "ffff";'), "a.gff", {}, "line 2: .* 2 v"),
        (gff("c1", "NGE", 0, 1, attributes='probs "0.5";'), "a.gff", {}, "line 1: .* hexadecimal"),
        (gff("c1", "NGE", 0, 1, attributes="avgprob 5;"), "a.gff", {}, "line 1: avgprob must"),
        (gff("c1", "exon", 0, 1, attributes="probs=00"), "a.gff", {}, "line 1: .*not 'exon'"),
        (FINE + "c1\tt\tCDS\t9\t3\t.\t+\t0\n", "a.gff", {}, "line 2: the start"),
        (FINE.replace("\t", " "), "a.gff", {}, "line 1: not GFF"),
        (FINE, "a.txt", {}, "line 1: not BED"),
        ("c1\t0\t9\t0.2\n", "a.bed", {}, "pass --accept-column 4"),
        ("c1\t0\t9\tx\t0\nc1\t9\t12\ty\t.5\n", "a.bed", {}, "pass --accept-column 5"),
        ("c1\t0\t9\t0\nc1\t0\t9\t1.5\n", "a.bed", {"accept_column": 4}, "line 2: column 4"),
        ("c1\t0\t9\t0\n", "a.bed", {"accept_column": 5}, "line 1: column 5"),
        ("c1\t0\t9\t0\n", "a.bed", {"accept_column": 3}, "4 or more"),
        (FINE, "a.gff", {"accept_column": 6}, "is for a BED"),
        (FINE, "a.gff", {"root": None, "length": 50}, "a given root"),
    ],
)
def test_bad_annotations_are_refused_with_their_place(tmp_path, text, name, settings, message):
    with pytest.raises(evolstm.InputError, match=message):
        run(tmp_path, text, name, **settings)
    assert not (tmp_path / "out").exists()


words = st.text("abcXYZ09_.-+=;%é", min_size=1, max_size=8)


@given(
    st.lists(st.tuples(words, st.integers(1, 99), st.integers(0, 99), words), max_size=6),
    st.sampled_from(["\n", "\r\n", "\r", " \n\n", "\t\n# note\n"]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
    st.sampled_from([bytes, gzip.compress]),
)
def test_a_gff_reads_the_same_however_it_was_saved(tmp_path_factory, rows, end, encoding, pack):
    lines = [gff(contig, "CDS", a, a + n + 1, attributes=text)[:-1] for contig, a, n, text in rows]
    path = tmp_path_factory.mktemp("gff") / "a.gff"
    path.write_bytes(pack(end.join(["##gff-version 3", *lines, "##FASTA", ">c"]).encode(encoding)))
    read = [(r.contig, r.start, r.stop - r.start - 1, r.attributes) for r in read_gff(path)]
    assert read == rows


def test_a_record_repeats_the_run_until_an_annotation_changes(tmp_path):
    beds = [tmp_path / "x.bed", tmp_path / "y.bed"]
    for bed in beds:
        bed.write_text("c0\t5\t90\t0.3\n")
    settings = {"accept_column": 4, "format": "maf,vcf,bam", "reference": "anc1", "bgzip": True}
    out = run(tmp_path, FINE, annotations=[tmp_path / "a.gff", *beds], **settings)
    evolstm.simulate_to_folder(out / "run.yaml", out=tmp_path / "again")
    assert contents(out) == contents(tmp_path / "again")
    assert {path.name for path in Path(out, "annotations").glob("a.*")} == {
        "a.gff.gz",
        "a.2.bed.gz",
        "a.3.bed.gz",
    }
    beds[1].write_text("c0\t5\t90\t0.4\n")
    with pytest.raises(evolstm.InputError, match="annotations changed"):
        evolstm.simulate_to_folder(out / "run.yaml", out=tmp_path / "changed")
