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
from evolstm_adapters.readers.annotation_formats import open_annotations

ROOTS = {"c0": random_dna(300, 1), "c1": random_dna(200, 2)}
JOB = {"tree": TREE, "model": "jc69", "model_options": MANY_INDELS, "seed": 1, "scale": 2}
JOB |= {"selection": False}  # these roots have no real genes, and would keep few indels


def gff(contig, kind, start, stop, strand="+", phase=".", attributes="ID=x"):
    return f"{contig}\tt\t{kind}\t{start + 1}\t{stop}\t.\t{strand}\t{phase}\t{attributes}\n"


FINE = gff("c0", "gene", 0, 9)
CIRCLE = gff("c1", "region", 0, 200, attributes="ID=c1;Is_circular=true")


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
    each, mean, neither = map(accept_probabilities, open_annotations(tmp_path / "a.gff").records)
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


@pytest.mark.parametrize("seed", range(3))
def test_a_full_bed_is_what_is_left_of_its_blocks(tmp_path, seed):
    def line(blocks, thick):
        start, stop = blocks[0][0], blocks[-1][1]
        sizes = "".join(f"{b - a}," for a, b in blocks)
        offsets = "".join(f"{a - start}," for a, _ in blocks)
        return [*map(str, ("c0", start, stop, "g", 0, "-", *thick, 0, len(blocks), sizes, offsets))]

    genes = [[(s, s + 2), (s + 30, s + 33), (s + 60, s + 61)] for s in range(1, 200)]
    thicks = [(0, 0) if s % 2 else (s + 1, s + 32) for s in range(1, 200)]
    text = "".join("\t".join(row) + "\n" for row in map(line, genes, thicks))
    out = run(tmp_path, text, "a.bed", ancestors=True, seed=seed)
    assert (out / "annotations/root.bed").read_text() == text
    moved, expected = places(out, "b")["c0"], []

    def span(start, stop):
        kept = [moved[site] for site in range(start, stop) if site in moved]
        return (kept[0], kept[-1] + 1) if kept else None

    for gene, thick in zip(genes, thicks, strict=True):
        if blocks := list(filter(None, (span(*block) for block in gene))):
            inside = (min(max(end, blocks[0][0]), blocks[-1][1]) for end in span(*thick) or ())
            expected.append(line(blocks, tuple(inside) or thick))
    assert table(out / "annotations/b.bed") == expected
    assert {row[9] for row in expected} == {"1", "2", "3"}
    assert len(expected) < len(genes)


@pytest.mark.parametrize("seed", range(3))
def test_a_point_of_a_bed_follows_the_last_survivor_before_it(tmp_path, seed):
    points = [(contig, site) for contig in ROOTS for site in range(len(ROOTS[contig]) + 1)]
    text = "".join(f"{c}\t{site}\t{site}\tp\t0\t+\t{site}\n" for c, site in points)
    out = run(tmp_path, text, "a.bed", ancestors=True, seed=seed)
    moved, expected = places(out, "b"), []
    for contig, site in points:
        new = str(max((b + 1 for a, b in moved[contig].items() if a < site), default=0))
        expected.append([contig, new, new, "p", "0", "+", new])
    assert table(out / "annotations/b.bed") == expected


def gene(kinds, strand, start, attributes='gene_id "g"; transcript_id "t";'):
    """Records of a kind and two ends, which are counted from the gene's own start."""
    ends = [(a, b) if strand == "+" else (90 - b, 90 - a) for _, a, b in kinds]
    return "".join(
        gff("c0", kind, start + a, start + b, strand, 0, attributes)
        for (kind, *_), (a, b) in zip(kinds, ends, strict=True)
    )


@pytest.mark.parametrize("strand", "+-")
@pytest.mark.parametrize(
    ("as_gtf", "as_gff3"),
    [
        ([("CDS", 0, 27), ("stop_codon", 27, 30)], [(0, 30)]),
        ([("CDS", 0, 30), ("stop_codon", 27, 30)], [(0, 30)]),
        ([("CDS", 0, 27), ("stop_codon", 27, 29), ("stop_codon", 60, 61)], [(0, 29), (60, 61)]),
        ([("CDS", 0, 27), ("stop_codon", 27, 28), ("stop_codon", 60, 62)], [(0, 28), (60, 62)]),
        ([("CDS", 0, 27), ("stop_codon", 60, 63)], [(0, 27), (60, 63)]),
    ],
)
def test_a_gtf_evolves_as_its_gff3_and_keeps_whole_codons(tmp_path, as_gtf, as_gff3, strand):
    as_gtf, starts = [("start_codon", 0, 3), *as_gtf], (5, 105, 205)
    text = "".join(gene(as_gtf, strand, start) for start in starts)
    gtf = run(tmp_path, text, "a.gtf", out=tmp_path / "gtf")
    assert (gtf / "annotations/root.gtf").read_text() == text
    text = "".join(gene([("CDS", *s) for s in as_gff3], strand, s, "ID=c") for s in starts)
    gff3 = run(tmp_path, text, "a.gff3", out=tmp_path / "gff3")
    assert (gtf / "true.maf").read_text() == (gff3 / "true.maf").read_text()

    def bases(rows, *kinds):
        spans = (range(int(row[3]), int(row[4]) + 1) for row in rows if row[2] in kinds)
        return sorted({site for span in spans for site in span}, reverse=strand == "-")

    sizes = set()
    for tip in "abc":
        rows, whole = table(gtf / f"annotations/{tip}.gtf"), table(gff3 / f"annotations/{tip}.gff3")
        for index in range(3):
            own = rows[index * len(as_gtf) :][: len(as_gtf)]
            coding = bases(whole[index * len(as_gff3) :][: len(as_gff3)], "CDS")
            sizes.add(len(coding))
            assert bases(own, "start_codon") == coding[:3]
            assert len(stop := bases(own, "stop_codon")) == 3
            assert stop[-1] == coding[-1]
            assert len(bases(own, "CDS")) % 3 == 0
            assert len(as_gff3) > 1 or bases(own, "CDS", "stop_codon") == coding
    assert len(sizes) > 1


def test_a_stop_codon_joins_only_its_own_transcript(tmp_path):
    text = gene([("CDS", 0, 27), ("stop_codon", 27, 30)], "+", 0, 'transcript_id "short";')
    text += gene([("CDS", 0, 27), ("CDS", 60, 90)], "+", 0, 'transcript_id "long";')
    gtf = run(tmp_path, text, "a.gtf", out=tmp_path / "gtf")
    text = gene([("CDS", 0, 30), ("CDS", 0, 27), ("CDS", 60, 90)], "+", 0)
    gff3 = run(tmp_path, text, "a.gff3", out=tmp_path / "gff3")
    assert (gtf / "true.maf").read_text() == (gff3 / "true.maf").read_text()


@pytest.mark.parametrize("seed", range(4))
def test_a_feature_over_the_origin_is_constrained_and_lifted(tmp_path, seed):
    probs = "ff" * 15 + "00" * 10 + "ff" * 15
    text = gff("c1", "CDS", 140, 260, phase=0) + CIRCLE + gff("c1", "exon", 220, 260)
    text += gff("c1", "NGE", 180, 220, attributes=f"probs={probs}")
    out = run(tmp_path, text, seed=seed, ancestors=True)
    genomes, sizes = fasta(out / "sequences.fa"), set()
    for tip in "abc":
        letters, moved = genomes[f"{tip}.c1"], places(out, tip)["c1"]
        rows = table(out / f"annotations/{tip}.gff")
        cds, circle, exon, element = ((int(row[3]) - 1, int(row[4])) for row in rows)
        assert circle == (0, len(letters))
        assert cds == (moved[140], len(letters) + moved[59] + 1)
        assert len(letters) < exon[0] < exon[1] == cds[1]
        assert (cds[1] - cds[0]) % 3 == 0
        carried = bytes.fromhex(rows[3][8].removeprefix("probs="))
        both = zip((letters * 2)[slice(*element)], carried, strict=True)
        assert "".join(base for base, free in both if not free) == (ROOTS["c1"] * 2)[195:205]
        sizes.add(cds[1] - cds[0])
    assert sizes != {120}


def test_a_feature_that_loses_all_before_the_origin_wraps_no_more(tmp_path):
    text, seen = CIRCLE + gff("c1", "gene", 199, 240), set()
    for seed in range(6):
        out = run(tmp_path, text, seed=seed, ancestors=True, out=tmp_path / str(seed))
        for tip in "abc":
            circle, feature = table(out / f"annotations/{tip}.gff")
            wraps = 199 in places(out, tip)["c1"]
            assert circle[3] == "1"
            assert int(circle[4]) == len(fasta(out / "sequences.fa")[f"{tip}.c1"])
            assert (int(feature[4]) > int(circle[4])) == wraps
            seen.add(wraps)
    assert seen == {True, False}


def test_positions_in_attributes_move_too(tmp_path):
    def attributes(start, codon, stop):
        return (
            f"ID=120;start_range=.,{start};end_range={stop},.;Note=pos:120;"
            f"transl_except=(pos:complement(join({codon}..{codon}%2C{stop}))%2Caa:Sec)"
        )

    text = gff("c0", "CDS", 99, 120) + gff("c0", "CDS", 199, 250, "-", 0, attributes(200, 120, 250))
    out = run(tmp_path, text, ancestors=True)
    new = [places(out, "b")["c0"][site - 1] + 1 for site in (200, 120, 250)]
    assert table(out / "annotations/b.gff")[1][8] == attributes(*new) != attributes(200, 120, 250)


def test_features_on_other_contigs_are_skipped_and_counted(tmp_path, caplog):
    others = gff("MT", "CDS", 0, 9000) * 2 + gff("plasmid", "CDS", 0, 30)
    cds = gff("c0", "CDS", 10, 100, phase=0)
    alone, among = run(tmp_path, cds, out=tmp_path / "alone"), run(tmp_path, others + cds)
    assert contents(alone) == contents(among)
    assert "skipped 3 of 4 features, on contigs that are not in the root: 'MT', 'plasmid'." in (
        caplog.text
    )


@pytest.mark.parametrize(
    ("name", "seqid"),
    [("NA1#2#x", "NA1%232%23x"), ("NA1#2#x", "NA1#2#x"), ("5%é", "5%25%C3%A9"), ("a%41", "a%41")],
)
def test_a_seqid_is_decoded_and_written_as_it_came(tmp_path, name, seqid):
    root = write_fasta(tmp_path / "named.fa", {name: ROOTS["c1"]})
    out = run(tmp_path, gff(seqid, "NGE", 0, 200, attributes="avgprob=0"), root=root)
    assert set(fasta(out / "sequences.fa").values()) == {ROOTS["c1"]}
    assert table(out / "annotations/a.gff")[0][0] == seqid


BARE = "c0\tt\tgene\t1\t9\t.\t+\t."
GTF = f'{BARE}\tgene_id "g";\n'


@pytest.mark.parametrize(
    ("text", "name", "written", "expected"),
    [
        (f"##gff-version 3.1.26\n{BARE}\t.\n", "a.gff", ".gff", f"##gff-version 3\n{BARE}\t.\n"),
        (f"{BARE}\n", "a.gff3", ".gff3", f"##gff-version 3\n{BARE}\t.\n"),
        ("##gff-version 3\n>c0\nACGT\n", "a.txt", ".gff3", "##gff-version 3\n"),
        (f"{FINE}>c0\nACGT\n", "a.bed", ".gff3", f"##gff-version 3\n{FINE}"),
        (f"##gff-version 2\n{BARE}\n", "a.txt", ".gff", f"{BARE}\n"),
        (f"browser hide all\ntrack name=x\n{GTF}", "a", ".gtf", GTF),
        ("c0\t\t0 9\tx\n", "a.gff", ".bed", "c0\t0\t9\tx\n"),
    ],
)
def test_the_format_is_told_by_content_and_kept(tmp_path, text, name, written, expected):
    assert (run(tmp_path, text, name) / f"annotations/root{written}").read_text() == expected


@pytest.mark.parametrize(
    ("text", "name", "checksum"),
    [
        (gff("c0", "CDS", 3, 30, phase=0) + BARE, "a.gff3", "97ce12f1423c9295"),
        ("track name=x\nc0\t3\t3\nc1 0 9 x\n", "a.bed", "0754ef9225b0ec6e"),
    ],
)
def test_a_file_has_the_checksum_that_version_0_1_recorded(tmp_path, text, name, checksum):
    record = yaml.safe_load((run(tmp_path, text, name) / "run.yaml").read_text())
    assert record["inputs"]["annotations"][0].startswith(f"sha256:{checksum}")


@pytest.mark.parametrize(
    ("text", "name", "settings", "message"),
    [
        ("#\n" + gff("1", "CDS", 0, 9), "a.gff", {}, r"a.gff, line 2: .*'1'.*'c1'"),
        ("#\n\n" + gff("c1", "CDS", 0, 201), "a.gff", {}, "line 3: .* 201, past the 200 bases"),
        (FINE + gff("c1", "NGE", 0, 3, attributes='probs "ffff";'), "a.gff", {}, "line 2: .* 2 v"),
        (gff("c1", "NGE", 0, 1, attributes='probs "0.5";'), "a.gff", {}, "line 1: .* hexadecimal"),
        (gff("c1", "NGE", 0, 1, attributes="avgprob 5;"), "a.gff", {}, "line 1: avgprob must"),
        (gff("c1", "exon", 0, 1, attributes="probs=00"), "a.gff", {}, "line 1: .*not 'exon'"),
        (FINE + "c1\tt\tCDS\t9\t3\t.\t+\t0\n", "a.gff", {}, "line 2: the start"),
        (FINE.replace("\t", " "), "a.gff", {}, "line 1: not GFF"),
        (FINE.replace("\t", " "), "a.txt", {}, "line 1: not GFF"),
        (FINE + "c0\t0\t9\n", "a.txt", {}, "line 2: not GFF"),
        ("c0\t0\t9\n" + FINE, "a.txt", {}, "line 2: not BED"),
        (gff("c1", "CDS", 150, 210), "a.gff", {}, "needs a record .* Is_circular=true"),
        (CIRCLE + gff("c1", "CDS", 150, 401), "a.gff", {}, "line 2: .* 401, past the 200 bases"),
        (CIRCLE.replace("200", "230"), "a.gff", {}, "line 1: .* 230, past the 200 bases"),
        (FINE, "a.txt", {"accept_column": 6}, "is for a BED"),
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
    records = open_annotations(path).records
    read = [(r.seqid, r.start, r.stop - r.start - 1, r.attributes) for r in records]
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
