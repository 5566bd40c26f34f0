"""Which records make a gene, and what the annotation may say of it."""

import re

import pytest
import yaml
from Bio.Seq import translate
from genes_in_genomes import awkward_genome, cds_lines, gff, open_frame, run
from structured_runs import table
from written_files import random_dna, wrapped_fasta

import evolstm_adapters as evolstm

CDS = open_frame(200)
ROOT = {"c": f"{random_dna(20, 1)}{CDS[:100]}GT{random_dna(46, 2)}AG{CDS[100:]}{random_dna(20, 3)}"}
EXONS = [(20, 120), (170, 676)]
GFF3 = cds_lines("c", EXONS, "+", "Parent=m")
GTF_IDS = 'gene_id "g"; transcript_id "m";'


def sequence(out, kind="cds", name="m"):
    return wrapped_fasta((out / f"genes/a.{kind}.fa").read_text())[name]


def column(out, name):
    return [row[name] for row in table(out / "genes/genes.tsv")]


@pytest.mark.parametrize(
    "text",
    [
        "".join(GFF3.splitlines(keepends=True)[::-1]),
        GFF3 * 2,
        GFF3.replace("Parent", "ID").replace("CDS", "cds"),
        GFF3.replace("Parent=m", "ID=a;Parent=m", 1).replace("\tParent=m", "\tID=b;Parent=m"),
        GFF3.replace("Parent=m", 'name "m"; proteinId 7'),
        GFF3.replace("Parent=m", "gene_index m;"),
        GFF3.replace("=m", "=m,m-Protein") + gff("c", "protein", 20, 676, "+", "ID=m-Protein"),
        GFF3.replace("=m", "=m;transcript_id=NM_1", 1),
        GFF3 + gff("c", "stop_codon", 673, 676, "+", "Parent=m", 0),
        cds_lines("c", [(20, 120), (170, 673)], "+", GTF_IDS)
        + gff("c", "stop_codon", 673, 676, "+", GTF_IDS, 0),
    ],
)
def test_every_dialect_gives_the_same_gene(tmp_path, text):
    expected = sequence(run(tmp_path, ROOT, GFF3))
    out = run(tmp_path, ROOT, text, "b.gff")
    assert (sequence(out), column(out, "condition")) == (expected, ["intact"])
    assert expected != CDS


def test_genes_that_share_ncbis_unknown_transcript_stay_apart(tmp_path):
    ids = 'gene_id "{}"; transcript_id "unknown_transcript_1";'
    text = "".join(
        cds_lines("c", [(at, at + 603)], "+", ids.format(at))
        + gff("c", "stop_codon", at + 603, at + 606, "+", ids.format(at))
        for at in (0, 607)
    )
    assert (
        column(run(tmp_path, {"c": f"{CDS}A{CDS}"}, text, "a.gtf"), "condition") == ["intact"] * 2
    )


def test_an_intron_may_be_most_of_a_circle(tmp_path):
    dna = f"{CDS[:100]}GT{random_dna(900, 2)}AG{CDS[100:]}CC"
    text = gff("c", "region", 0, len(dna), "+", "Is_circular=true") + cds_lines(
        "c", [(0, 100), (1004, 1510)], "+", "ID=m"
    )
    assert column(run(tmp_path, {"c": dna}, text), "condition") == ["intact"]


def test_a_gene_that_is_spliced_in_trans_stays_intact(tmp_path):
    parts = [(520, 620, 0), (0, 506, 2)]
    text = "".join(
        gff("c", "CDS", a, b, "+", "ID=m;exception=trans-splicing", phase) for a, b, phase in parts
    )
    out = run(tmp_path, {"c": CDS[100:] + "A" * 14 + CDS[:100]}, text, tree="(a:1.5);", omega=1)
    (dna,) = wrapped_fasta((out / "genomes/a.fa").read_text()).values()
    lifted = (
        line.split("\t") for line in (out / "annotations/a.gff3").read_text().splitlines()[1:]
    )
    cds = "".join(dna[int(row[3]) - 1 : int(row[4])] for row in lifted)
    assert translate(cds, cds=True) != translate(CDS, cds=True)


def test_a_copy_gets_a_name_of_its_own_in_gff2(tmp_path):
    structure = {"duplication": {"rate": 0.01, "lengths": "geometric:700"}}
    root = {"c": ROOT["c"] + random_dna(900, 4)}
    root["c"] = random_dna(900, 5) + root["c"]
    text = cds_lines("c", [(a + 900, b + 900) for a, b in EXONS], "+", 'name "m"; proteinId 7')
    out = run(tmp_path, root, text, "a.gff", structure=structure)
    names = set(re.findall('name "(.*?)"', (out / "annotations/a.gff").read_text()))
    assert len(names) > 1
    assert names == set(wrapped_fasta((out / "genes/a.cds.fa").read_text()))


def test_one_parent_may_have_several_coding_sequences_and_one_record_several_parents(tmp_path):
    text = cds_lines("c", [(0, 606)], "+", "ID=a;Parent=operon")
    text += cds_lines("c", [(700, 1306)], "+", "ID=b;Parent=operon")
    text += cds_lines("d", [(0, 606)], "+", "ID=long;Parent=gene")
    text += cds_lines("d", [(0, 30), (60, 606)], "+", "ID=short;Parent=gene")
    text += cds_lines("e", [(0, 606)], "+", "Parent=x,y")
    out = run(tmp_path, {"c": CDS + "A" * 94 + CDS, "d": CDS, "e": CDS}, text)
    assert column(out, "id") == ["a", "b", "long", "short", "x", "y"]
    assert set(column(out, "condition")) == {"intact"}


@pytest.mark.parametrize(
    "text",
    [
        GFF3.replace("=m", "=m;Omega=0"),
        GFF3 + gff("c", "mRNA", 20, 676, "+", "ID=m;omega=0"),
        GFF3
        + gff("c", "mRNA", 20, 676, "+", "ID=m;Parent=g")
        + gff("c", "gene", 20, 676, "+", "ID=g;omega=0"),
        GFF3.replace("Parent=m", GTF_IDS)
        + gff("c", "gene", 20, 676, "+", 'gene_id "g"; omega "0";'),
    ],
)
def test_a_gene_may_have_an_omega_of_its_own(tmp_path, text):
    out = run(tmp_path, ROOT, text, omega=1)
    assert sequence(out) != CDS
    assert sequence(out, "proteins") == translate(CDS, cds=True)


def test_a_product_that_is_called_omega_gives_none(tmp_path):
    text = GFF3.replace("Parent=m", GTF_IDS + ' note "RNA polymerase; omega subunit";')
    assert column(run(tmp_path, ROOT, text), "omega") == ["0.2"]


@pytest.mark.parametrize(
    ("attribute", "settings"),
    [(";transl_table=2", {}), ("", {"genetic_code": 2}), (";transl_table=2", {"genetic_code": 11})],
)
def test_the_genetic_code_follows_the_annotation_or_else_the_option(tmp_path, attribute, settings):
    cds = "ATG" + "TGGAGC" * 200 + "AGA"
    text = cds_lines("c", [(0, len(cds))], "+", f"ID=m{attribute}")
    out = run(tmp_path, {"c": cds}, text, omega=1, **settings)
    assert sequence(out, "proteins") == translate(sequence(out), table=2, cds=True)
    assert translate(sequence(out)).count("*") > 10


def test_broken_and_partial_genes_keep_what_they_have_and_are_counted_once(tmp_path, caplog):
    stopped = CDS[:300] + "TGA" + CDS[300:]
    contigs = {
        "partial": CDS[4:-4],
        "broken": stopped,
        "sec": stopped,
        "pseudo": stopped,
        "fine": CDS,
    }
    more = {"sec": ";transl_except=(pos:301..303%2Caa:Sec)", "pseudo": ";pseudo=true"}
    text = "".join(
        gff(
            name, "CDS", 0, len(dna), "+", f"ID={name}{more.get(name, '')}", 2 * (name == "partial")
        )
        for name, dna in contigs.items()
    )
    out = run(tmp_path, contigs, text, tree="(a:1.5);", omega=1)
    assert column(out, "condition") == ["partial", "broken", "intact", "pseudo", "intact"]
    stops = {name: sequence(out, "proteins", name).count("*") for name in contigs}
    assert stops.pop("pseudo") > 2
    assert stops == {"partial": 0, "broken": 1, "sec": 1, "fine": 0}
    assert sequence(out, name="sec")[3 * sequence(out, "proteins", "sec").index("*") :][:3] == "TGA"
    (said,) = caplog.messages
    assert (
        "5 coding sequences, there are 1 with no start or no stop codon (partial); 1 with a" in said
    )


@pytest.mark.parametrize(
    ("attribute", "settings", "message"),
    [
        (";omega=1.5", {}, r"a.gff3, line 1: omega must be a number from 0 to 1; not '1.5'"),
        (";transl_table=7", {}, r"a.gff3, line 1: transl_table must be one of NCBI's tables, 1, 2"),
        ("", {"genetic_code": 8}, "genetic-code: must be one of NCBI's"),
        ("", {"omega": 2}, "omega: is a probability"),
        ("", {"omega_gene_shape": 0}, "omega-gene-shape: must be from 0.02"),
        ("", {"keep_frame": False}, "the format genes needs"),
        ("", {"annotations": []}, "the format genes needs"),
    ],
)
def test_what_cannot_be_meant_is_refused(tmp_path, attribute, settings, message):
    with pytest.raises(evolstm.InputError, match=message):
        run(tmp_path, ROOT, GFF3.replace("=m", f"=m{attribute}"), **settings)
    assert not (tmp_path / "out").exists()


def test_an_omega_with_nothing_to_act_on_is_mentioned(tmp_path, caplog):
    run(tmp_path, ROOT, GFF3, selection=False, omega=0.5)
    assert "no effect: omega." in caplog.text


def test_ids_stay_text_in_paths_headers_and_the_table(tmp_path):
    text = "".join(
        cds_lines(n, [(0, 606)], "+", f"ID={i}") for n, i in [("c", "../a b"), ("d", "+1")]
    )
    out = run(tmp_path, {"c": CDS, "d": CDS}, text)
    assert column(out, "id") == ["../a b", "'+1"]
    assert {path.stem for path in (out / "genes/alignments").iterdir()} == set(column(out, "name"))


def test_a_run_repeats_from_its_record_on_any_number_of_threads(tmp_path):
    job = {"omega": 0.4, "omega_gene_shape": 1, "omega_codon_shape": 1, "threads": 1}
    record = run(tmp_path, *awkward_genome(), **job) / "run.yaml"
    evolstm.simulate_to_folder(record, out=tmp_path / "again", threads=3)
    then, now = (yaml.safe_load(path.read_text()) for path in (record, tmp_path / "again/run.yaml"))
    assert then == now
    assert then["settings"]["selection"]
