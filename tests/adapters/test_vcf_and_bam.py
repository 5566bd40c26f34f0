"""VCF and BAM against the true alignment, and against the tools that read them."""

import re
import resource
from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pysam
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_runs import MANY_INDELS, in_small_parts, newicks, pairs, tool
from written_files import TREE, contents, fasta, random_dna, wrapped_fasta, write_fasta
from written_files import evolstm as command

import evolstm_adapters as evolstm
from evolstm_adapters.readers.trees import read_trees
from evolstm_adapters.writers import bam
from evolstm_adapters.writers.vcf import normalised_variants

repetitive_genomes = st.lists(
    st.tuples(st.integers(1, 400), st.sampled_from(["ACGTacgtN", "AAAAAAC", "AAAATN", "AACCR"])),
    min_size=2,
    max_size=3,
).map(lambda specs: {f"c{i}": random_dna(n, n, letters) for i, (n, letters) in enumerate(specs)})


def run(folder, roots, **settings):
    defaults = {"tree": TREE, "model": "jc69", "model_options": MANY_INDELS, "seed": 1}
    defaults |= {"format": "fasta,vcf,bam", "ancestors": True, "allow_long_branches": True}
    root = write_fasta(folder / "root.fa", roots)
    evolstm.simulate_to_folder(root=root, out=folder / "out", **(defaults | settings))
    return folder / "out"


def applied(reference, variants):
    """Variants are a start, the old letters and the new."""
    text, free = "", 0
    for start, old, new in variants:
        assert start >= free
        assert old and new and old != new
        assert masked(reference[start : start + len(old)]) == old
        anchored_right = start == 0 or reference[start - 1] not in "ACGTN"
        assert old[-1] != new[-1] or (anchored_right and 1 in (len(old), len(new)))
        assert old[0] != new[0] or 1 in (len(old), len(new))
        text += reference[free:start] + new
        free = start + len(old)
    return masked(text + reference[free:])


def masked(letters):
    return re.sub("[^ACGT]", "N", letters.upper())


def spelled_out(row, reference):
    start, (old, new) = int(row[1]) - 1, row[3:5]
    if new == "<DEL>":
        old, new = reference[start : int(row[7].removeprefix("SVTYPE=DEL;END="))], old
    assert re.fullmatch("[ACGTN]+", old + new)
    return start, old, new


@given(st.lists(st.sampled_from(["AA", "AA", "CC", "AC", "A-", "-A", "C-", "-C", "NN", "RR"])))
def test_any_alignment_gives_normal_variants_that_rebuild_it(columns):
    rows = ["".join(column[row] for column in columns) for row in (0, 1)]
    old, new = (row.replace("-", "") for row in rows)
    blocks = np.array([[*pair, 1] for pair in pairs(*rows)], np.int64).reshape(-1, 3)
    if old and new:
        arrays = (np.array(list(text.encode()), np.uint8) for text in (old, new))
        found = normalised_variants(*arrays, *blocks.T.copy()).tolist()
        variants = [(a, masked(old[a:b]), masked(new[c:d])) for a, b, c, d in found]
        assert applied(old, variants) == masked(new)


@given(newicks, repetitive_genomes, st.integers(0, 99))
def test_both_files_hold_the_truth_against_any_node(tmp_path_factory, newick, roots, choice):
    (tree,) = read_trees(newick)
    reference = tree.names[choice % len(tree)]
    with in_small_parts(), patch.multiple(bam, PAIRS_A_RECORD=17, BLOCKS_A_RECORD=3):
        out = run(tmp_path_factory.mktemp("truth"), roots, tree=newick, reference=reference)
    gapped = {contig: fasta(out / f"true.{contig}.fa") for contig in roots}
    references = wrapped_fasta((out / "reference.fa").read_text())
    for tip in {tree.names[tip] for tip in tree.tips} - {reference}:
        lines = [line.split("\t") for line in (out / f"vcf/{tip}.vcf").read_text().splitlines()]
        with pysam.AlignmentFile(out / f"bam/{tip}.bam", check_sq=False) as file:
            records = list(file)
        for contig, rows in gapped.items():
            old, new = (rows[name].replace("-", "") for name in (reference, tip))
            assert references.get(contig, "") == old
            variants = [spelled_out(row, masked(old)) for row in lines if row[0] == contig]
            assert not (old and new) or applied(old.upper(), variants) == masked(new)
            found, letters = [], ""
            for record in (r for r in records if r.query_name == f"{tip}.{contig}"):
                assert record.is_supplementary == bool(letters)
                if record.is_mapped:
                    assert (record.reference_name, record.infer_read_length()) == (contig, len(new))
                    found += [(r, len(letters) + q) for q, r in record.get_aligned_pairs(True)]
                letters += record.query_sequence
            assert letters == new.upper()
            assert found == pairs(rows[reference], rows[tip])


@pytest.mark.parametrize("reference", ["root", "c"])
def test_bcftools_rebuilds_each_tip_and_finds_nothing_to_normalise(tmp_path, reference):
    letters = ["ACGT", "AAAAAAAC", "ACGT" * 3 + "N"]
    roots = {f"c{n}": random_dna(3000 if n < 3 else 60, n, letters[n % 3]) for n in range(60)}
    with in_small_parts(segment=200, piece=2**20):
        out = run(tmp_path, roots, reference=reference, format="vcf", bgzip=True)
        truth = evolstm.simulate(out / "run.yaml")
    for tip in "ab":
        files = ("-f", out / "reference.fa.gz", out / f"vcf/{tip}.vcf.gz")
        rebuilt = tool("bcftools", "consensus", *files)
        assert wrapped_fasta(rebuilt.stdout) == {c: truth.sequences(c)[tip] for c in roots}
        assert "overlap" not in rebuilt.stderr
        normalised = tool("bcftools", "norm", "--no-version", *files).stdout
        records = [line for line in normalised.splitlines() if not line.startswith("#")]
        assert records == tool("bcftools", "view", "-H", files[2]).stdout.splitlines()
        assert len(records) > 1000


def between_ambiguity_letters():
    return "".join(f"{'RYKMSWBDHV'[n % 10]}{random_dna(n % 4, n)}" for n in range(900))


def test_bcftools_rebuilds_a_tip_with_deletions_between_ambiguity_letters(tmp_path):
    out = run(tmp_path, {"c": between_ambiguity_letters()}, format="vcf,sequences", bgzip=True)
    files = ("-f", out / "reference.fa.gz", out / "vcf/a.vcf.gz")
    rebuilt = wrapped_fasta(tool("bcftools", "consensus", *files).stdout)
    assert rebuilt == {"c": evolstm.simulate(out / "run.yaml").sequences("c")["a"]}
    normalised = tool("bcftools", "norm", "--no-version", *files)
    records = [line.split("\t") for line in normalised.stdout.splitlines() if line[0] != "#"]
    assert all(re.fullmatch("[ACGTN]+ ([ACGTN]+|<DEL>)", " ".join(r[3:5])) for r in records)
    assert sum(record[4] == "<DEL>" for record in records) > 5
    assert "not defined" not in normalised.stderr


def test_an_insertion_between_ambiguity_letters_is_anchored_on_n(tmp_path, caplog):
    roots = {"c": between_ambiguity_letters()}
    out = run(tmp_path, roots, format="vcf", reference="c", bgzip=True)
    assert "a's VCF has N for an ambiguity letter at c:" in caplog.text
    truth = evolstm.simulate(out / "run.yaml").sequences("c")
    reference = write_fasta(tmp_path / "masked.fa", {"c": masked(truth["c"])})
    rebuilt = tool("bcftools", "consensus", "-f", reference, out / "vcf/a.vcf.gz")
    assert wrapped_fasta(rebuilt.stdout) == {"c": masked(truth["a"])}


def test_samtools_reads_a_bam_with_more_indels_than_one_record_holds(tmp_path):
    roots = {"long": random_dna(400_000), "short": random_dna(500)}
    out = run(tmp_path, roots, tree="(a:0.4,b:0);", format="bam,fasta")
    path, rows = out / "bam/a.bam", fasta(out / "true.long.fa")
    tool("samtools", "quickcheck", path)
    found, operations = [], 0
    for line in tool("samtools", "view", path, "long").stdout.splitlines():
        _, _, _, position, _, cigar, *_ = line.split("\t")
        old, new = int(position) - 1, 0
        for size, kind in ((int(n), kind) for n, kind in re.findall(r"(\d+)(\D)", cigar)):
            found += [(old + step, new + step) for step in range(size if kind == "M" else 0)]
            old, new = old + size * (kind in "MD"), new + size * (kind != "D")
            operations += 1
    assert operations > 2**16
    assert found == pairs(rows["root"], rows["a"])
    assert all(a < b for a, b in pairwise(found))


def test_awkward_names_stay_distinct_and_inside_the_folder(tmp_path):
    roots = {name: random_dna(200, len(name)) for name in ("a,b", "a_b", "=x", "<é>", "u:1:+")}
    out = run(tmp_path, roots, tree="('../x':0.1,X:0.1,x:0.1,'$(x)':0.1);", bgzip=True)
    assert len({path.name.lower() for path in (out / "bam").glob("*.bam")}) == 4
    for path in (out / "vcf").glob("*.vcf.gz"):
        rebuilt = tool("bcftools", "consensus", "-f", out / "reference.fa.gz", path).stdout
        assert len(wrapped_fasta(rebuilt)) == 5
        assert {"a_b", "u:1:+"} < set(wrapped_fasta(rebuilt))


def test_the_thread_count_changes_no_byte(tmp_path):
    job = {"tree": TREE, "length": 600_000, "model": "jc69", "seed": 1, "format": "vcf,bam"}
    for threads in (1, 3):
        evolstm.simulate_to_folder(**job, bgzip=True, threads=threads, out=tmp_path / str(threads))
    assert contents(tmp_path / "1") == contents(tmp_path / "3")


def test_a_bam_that_cannot_be_written_leaves_nothing(tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**21, 2**21))

    flags = ["--tree=(a:1.5,b:0);", "--length=1.5e6", "--model=jc69", "--format=bam", "--threads=2"]
    flags += ["--model-option=insertion_rate=0.3", f"--out={tmp_path / 'out'}"]
    done = command("simulate", *flags, preexec_fn=limit_file_size)
    assert done.returncode == 1
    assert "cannot be written: a.bam" in done.stderr
    assert not list(tmp_path.iterdir())


def test_an_unknown_reference_is_refused(tmp_path):
    with pytest.raises(evolstm.InputError, match=r"reference: unknown node 'anc2'.*'anc1'"):
        run(tmp_path, {"c": "ACGT"}, reference="anc2")
