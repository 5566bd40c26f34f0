"""Which rows and pairs count, and the command as users call it."""

import json
from xml.etree import ElementTree

import pytest
import scoring_reference as ref
from small_runs import tool
from written_files import random_dna

from evolstm_adapters import InputError, score, simulate_to_folder
from evolstm_adapters.cli.main import main

TIPS = {"a.chr1": "ACGTA", "b.chr1": "AC-TA", "c.chr1": "ACGTT"}
A_AND_B = ref.as_block({"a.chr1": "ACGTA", "b.chr1": "AC-TA"})
PAF = "b.chr1 4 0 4 + a.chr1 5 0 5 4 5 60 cg:Z:2M1D2M\n"


@pytest.fixture(scope="module")
def truth(write):
    text = ref.maf_text([ref.as_block(TIPS | {"top.chr1": "ACGTC"})])
    return write(
        "true.maf", text.replace("score=0", 'tree="(a.chr1:1,b.chr1:1,c.chr1:1)top.chr1;"')
    )


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["score", *map(str, arguments)])
    return stop.value.code, *capsys.readouterr()


def test_ancestors_are_left_out_unless_asked_for(truth):
    assert ref.counts_of(score(truth, truth)) == (13, 13, 13)
    assert ref.counts_of(score(truth, truth, ancestors=True)) == (27, 27, 27)


def test_a_dropped_tip_counts_against_recall(write, truth):
    for text in (">a\nACGTA\n>b\nAC-TA\n", ref.maf_text([A_AND_B])):
        result = score(truth, write("p", text))
        assert (ref.counts_of(result), result.missing) == ((13, 4, 4), ("c",))
        assert result.per_pair["a", "c"].recall == 0


def test_comparator_rules_forgive_a_dropped_tip(write, truth):
    assert score(truth, write("p", ref.maf_text([A_AND_B])), comparator_rules=True).recall == 1


@pytest.mark.parametrize(
    "text",
    [PAF, *(ref.maf_text([A_AND_B], h) for h in ("##maf scoring=lastz.v1", "# LAST version 1"))],
)
def test_a_pairwise_aligner_is_scored_on_its_pairs(write, truth, text):
    path = write("p", text)
    assert (score(truth, path).recall, score(truth, path).scored_pairs) == (1, (("a", "b"),))
    assert score(truth, path, all_pairs=True).true_pairs == 13
    assert ref.counts_of(score(truth, path, pairs=[("b", "a"), ("a", "c")])) == (9, 4, 4)


def test_an_unmapped_query_or_a_listed_target_was_given_too(write, truth):
    result = score(truth, write("p", PAF + "c.chr1 5 0 0 * * 0 0 0 0 0 0\n"))
    assert ref.counts_of(result) == (13, 4, 4)
    sam = "@SQ\tSN:a\tLN:5\nb\t0\ta\t1\t60\t2M1D2M\t*\t0\t0\t*\t*\n"
    assert score(truth, write("p", sam)).true_pairs == 4
    assert score(truth, write("p", "@SQ\tSN:c\tLN:5\n" + sam)).true_pairs == 13


def test_files_are_pooled_and_a_repeated_pair_counts_once(write, truth):
    other = "a.chr1 5 0 5 + c.chr1 5 0 5 4 5 60 cg:Z:5M\n"
    paths = [write("p", PAF), write("q", other), write("r", PAF)]
    assert ref.counts_of(score(truth, paths)) == (9, 9, 9)
    assert ref.counts_of(score(truth, [*paths, write("none.paf", "")])) == (13, 9, 9)


@pytest.mark.parametrize("form", ["paf", "sam", "lastz", "last"])
def test_a_missing_pair_is_missed(write, form):
    truth = write("t.fa", ref.fasta_text(dict.fromkeys("abcd", "ACGT")))
    blocks = [ref.as_block(dict.fromkeys(pair, "ACGT")) for pair in ("ab", "cd")]
    texts = {
        "paf": "".join(f"{q} 4 0 4 + {t} 4 0 4 4 4 60 cg:Z:4M\n" for t, q in ("ab", "cd")),
        "sam": "".join(f"{q}\t0\t{t}\t1\t60\t4M\t*\t0\t0\t*\t*\n" for t, q in ("ab", "cd")),
        "lastz": ref.maf_text(blocks, "##maf scoring=lastz.v1"),
        "last": ref.maf_text(blocks, "# LAST version 1"),
    }
    path = write("p", texts[form])
    assert score(truth, path).f1 == 0.5
    assert score(truth, path, pairs=["ab", "cd"]).f1 == 1


@pytest.mark.parametrize("text", ["", "\n", "# nothing found\n"])
def test_empty_output_has_no_recall_on_the_given_pair(write, truth, text):
    path = write("out.txt", text)
    for options in ({"pairs": [("a", "b")]}, {"target": "a", "query": "b"}):
        result = score(truth, path, **options)
        assert (result.true_pairs, result.recall) == (4, 0)
    with pytest.raises(InputError, match="--pair"):
        score(truth, path)


def test_only_self_hits(write, truth, capsys):
    path = write("p", "".join(f"{n} 5 0 5 + {n} 5 0 5 5 5 60 cg:Z:5M\n" for n in "ac"))
    status, out, err = run(capsys, truth, path, "--json")
    assert (status, json.loads(out)["recall"]) == (0, 0)
    assert "only with itself" in err and "lacks" not in err


def test_a_prediction_with_nothing_to_score_is_refused(write):
    truth = write("true.v2.fa", ">a\nACGTA\n>b\nAC-TA\n")
    with pytest.raises(InputError, match=r"no two aligned rows can be scored.*'a.chr1'"):
        score(truth, write("p", PAF))


def test_a_reconstructed_ancestor_is_passed_over_unless_ancestors_are_scored(write, truth):
    path = write("p.fa", ref.fasta_text(TIPS | {"top": "GGGGG"}))
    assert score(truth, path).f1 == 1
    with pytest.raises(InputError, match="is G here"):
        score(truth, path, ancestors=True)


def test_comparator_rules_count_a_base_paired_with_itself(write):
    truth = write("t.maf", ref.maf_text([ref.as_block({"x": "GATTACAG", "y": "GATTACAC"})]))
    blocks = [
        [("x", 0, "+", 8, "GATTACAG")] * 2,
        [("x", 1, "+", 8, "ATTACAG"), ("y", 0, "+", 8, "GATTACA")],
    ]
    path = write("p.maf", ref.maf_text(blocks))
    result = score(truth, path, comparator_rules=True)
    assert (result.predicted_pairs, result.precision, result.recall) == (15, 8 / 15, 0)
    assert score(truth, path).predicted_pairs == 7


def test_comparator_rules_need_a_shared_name(write, truth, capsys):
    status, out, err = run(capsys, truth, write("p", ">a\nAC\n>b\nAC\n"), "--comparator-rules")
    assert (status, out) == (1, "") and "shares no name" in err


def test_every_regions_file_counts(write, truth, capsys):
    first = write("one.bed", "a\t0\t1\n")
    gff = "".join(f"c.chr1\t.\t{f}\t.\t+\t.\tID=x\n" for f in ("region\t1\t5", "gene\t4\t5"))
    second = write("two.gff3", gff)
    out = run(capsys, truth, truth, "--regions", first, "--regions", second, "--json")[1]
    assert json.loads(out)["regions"]["true_pairs"] == 3 * 3
    assert score(truth, truth, regions=[first, second]).regions.true_pairs == 3 * 3


def test_copies_of_an_old_repeat_are_off_target(write, capsys):
    repeat = random_dna(300, 1)
    genome = random_dna(2000, 2) + repeat + random_dna(2000, 3) + repeat + random_dna(2000, 4)
    truth = write("t.fa", ref.fasta_text({"a": genome, "b": genome}))
    inputs = (write(f"{name}.fa", ref.fasta_text({name: genome})) for name in "ab")
    path = write("p.maf", tool("lastz", *inputs, "--format=maf").stdout)
    result = json.loads(run(capsys, truth, path, "--json")[1])
    assert result["off_target_pairs"] == result["predicted_pairs"] - len(genome) >= 600
    assert result["f1"] < 0.96 and result["on_target"]["f1"] == 1
    assert f"off-target pairs  {result['off_target_pairs']}" in run(capsys, truth, path)[1]


@pytest.mark.parametrize(("shift", "distant"), [(100, 0), (101, 399)])
def test_a_misplaced_gap_of_100_bases_is_on_target(write, shift, distant):
    truth = write("t.fa", ref.fasta_text(dict.fromkeys("ab", "A" * 500)))
    rows = {"a": "-" * shift + "A" * 500, "b": "A" * 500 + "-" * shift}
    assert score(truth, write("p.fa", ref.fasta_text(rows))).off_target_pairs == distant


def test_nothing_aligned(write, truth):
    result = score(truth, write("p.paf", ""))
    assert (result.precision, result.recall, result.f1) == (None, 0, 0)


def test_names_from_hal2maf(write, truth):
    rows = {"Anc0.Anc0refChr0": "TTTTT", "a.a.chr1": "ACGTA", "b_x.b.chr1": "AC-TA"}
    block = ref.as_block(rows | {"c.chr1": "ACGTT", "top.toprefChr3": "GGGGG"})
    assert score(truth, write("p.maf", ref.maf_text([block]))).f1 == 1


def test_a_tree_tells_genomes_whose_names_have_dots(write):
    path = write("t.maf", ref.maf_text([ref.as_block({"L.sativa.1": "AC", "L.virosa.1": "AT"})]))
    assert score(path, path, tree="(L.sativa,L.virosa);").genomes == ("L.sativa", "L.virosa")


def test_the_table_is_opt_in_above_100_rows(write):
    path = write("t.fa", ref.fasta_text({f"t{n}": "ACGT" for n in range(101)}))
    result = score(path, path)
    assert (result.correct_pairs, result.per_pair, result.normalised) == (4 * 5050, None, None)
    assert len(score(path, path, per_pair=True).per_pair) == 5050


def test_a_truth_past_the_limit_is_refused(write):
    path = write("t.maf", "a\ns a.1 0 1 + 90000000000 A\ns b.1 0 1 + 1 A\n")
    with pytest.raises(InputError, match="line 2: scoring is limited"):
        score(path, path)


@pytest.mark.parametrize("contigs", [["chr1"], ["chr1", "a/b.2"]])
def test_simulated_files_score_against_each_other(tmp_path, contigs):
    root, out = tmp_path / "root.fa", tmp_path / "out"
    root.write_text(ref.fasta_text(dict.fromkeys(contigs, "ACGGTCATTGCAAGCT" * 30)))
    tree = "(('Homo sapiens':0.2,L.sativa:0.2):0.1,c:0.3);"
    simulate_to_folder(tree=tree, root=root, model="jc69", seed=1, ancestors=True, out=out)
    records = (text.split() for text in (out / "sequences.fa").read_text().split(">")[1:])
    padded = tmp_path / "padded.fa"
    padded.write_text(ref.fasta_text({name: text.ljust(700, "-") for name, text in records}))
    whole = score(out / "true.maf", padded)
    parts = [score(path, padded) for path in out.glob("true*.fa")]
    assert whole.genomes == ("Homo_sapiens", "L_sativa", "c")
    assert 0 < whole.correct_pairs == sum(part.correct_pairs for part in parts) < whole.true_pairs
    assert all(score(path, out / "true.maf").f1 == 1 for path in out.glob("true*.fa"))


def test_the_command_prints_tables_or_json(write, truth, capsys):
    prediction = write("p.fa", ">a\nACGTA\n>b\nA-CTA\n")
    status, out, err = run(capsys, truth, prediction, "--json")
    assert status == 0 and "lacks c" in err
    expected = {"true_pairs": 13, "predicted_pairs": 4, "correct_pairs": 3, "f1": 6 / 17}
    assert json.loads(out).items() >= expected.items()
    out = run(capsys, truth, prediction, "--pair", "a,b")[1]
    assert out.splitlines()[1].split() == ["all", "4", "4", "3", *["0.75000"] * 3]
    assert run(capsys, truth, prediction, "--pair", "a")[0] == 2
    assert run(capsys, truth, prediction, "--pair", "a,z")[0] == 1


def test_a_report_is_never_overwritten_unasked(write, truth, capsys):
    xml = write("report.xml", "mine")
    assert run(capsys, truth, truth, "--xml", xml)[0] == 1
    assert run(capsys, truth, write("p", "junk"), "--xml", xml, "--overwrite")[0] == 1
    assert xml.read_text() == "mine"
    assert run(capsys, truth, truth, "--xml", truth, "--overwrite")[0] == 1
    rows = write("t.fa", '><b>&"\nAC\n>=1+1\nAC\n')
    assert run(capsys, rows, rows, "--xml", xml, "--overwrite")[0] == 0
    assert '<b>&"' in {test.get("sequenceA") for test in ElementTree.parse(xml).iter()}
