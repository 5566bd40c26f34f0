"""Trees that each hold for a span, as from ms and tskit, give one recombining alignment."""

import numpy as np
import pytest
from Bio.Seq import translate
from genes_in_genomes import awkward_genome, run, spliced_genes
from written_files import contents, fasta, maf_blocks, random_dna, wrapped_fasta, write_fasta

import evolstm_adapters as evolstm

AB, AC = "((a:0,b:0):0.2,c:0.2);", "(b:0.2,(c:0,a:0):0.2);"
SPANS = f"[3000]{AB}\n[5000]{AC}\n[2000]{AB}\n"


def alignment(tree, **settings):
    return evolstm.simulate(tree=tree, seed=1, **settings).alignment()


@pytest.mark.parametrize("model", ["evolstm", "jc69"])
def test_each_span_follows_its_own_tree(model):
    job = {"model": model, "model_options": {"indels": False}, "seed": 1}
    result = evolstm.simulate(tree=SPANS, **job)
    (a, b, c), spans = result.to_numpy(), np.repeat([0, 1, 0], [3000, 5000, 2000])
    assert result.names == ["a", "b", "c"]
    assert (a == np.where(spans, c, b)).all()
    for edge in (3000, 8000):  # and right up to its ends
        assert (b != c)[edge - 30 : edge].any() and (b != c)[edge : edge + 30].any()
    assert result.counts.totals["substitutions"] == pytest.approx(4000, rel=0.07)


def test_the_files_agree_over_several_contigs_and_the_run_repeats(tmp_path):
    contigs = {"x": random_dna(4000), "y": random_dna(6000, 1)}
    job = {"tree": SPANS, "root": write_fasta(tmp_path / "r.fa", contigs), "seed": 1}
    evolstm.simulate_to_folder(**job, format="maf,fasta,sequences,paf", out=(out := tmp_path / "a"))
    first, second = fasta(out / "true.x.fa"), fasta(out / "true.y.fa")
    assert first["a"][:2000] == first["b"][:2000] and first["a"][-500:] == first["c"][-500:]
    assert second["a"][:3000] == second["c"][:3000] and second["a"][-999:] == second["b"][-999:]
    assert fasta(out / "sequences.fa")["b.y"] == second["b"].replace("-", "") != second["b"]
    rows = [row for _, block in maf_blocks((out / "true.maf").read_text()) for row in block]
    assert "".join(r[-1] for r in rows if r[0] == "c.x").replace("-", "") == first["c"].replace(
        "-", ""
    )
    assert (out / "tree.nwk").read_text().count("[") == 3
    evolstm.simulate_to_folder(out / "run.yaml", out=tmp_path / "b", threads=1)
    assert contents(out) == contents(tmp_path / "b")


def test_each_replicate_of_ms_is_an_alignment(tmp_path):
    remarks = "segsites: 2\npositions: 0.1 0.7\n01\n10\n11\n"
    text = (
        f"ms 3 3 -T -r 1 9\n4 5 6\n\n//\n{SPANS}{remarks}\n//\n[70]{AC}\n\n//\n[9]{AB}\n[1]{AC}\n"
    )
    (tmp_path / "ms.out").write_text(text + remarks, newline="\r")
    job = {"tree": tmp_path / "ms.out", "model_options": {"indels": False}, "seed": 1}
    assert [r.to_numpy().shape[1] for r in evolstm.simulate_many(**job)] == [10_000, 70, 10]
    evolstm.simulate_to_folder(**job, out=tmp_path / "a")
    evolstm.simulate_to_folder(tmp_path / "a/run.yaml", out=tmp_path / "b")
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    again = evolstm.simulate_many(**job | {"tree": tmp_path / "a/tree.nwk"})
    assert [r.alignment() for r in again][2] == fasta(tmp_path / "a/tree003/true.fa")


def test_genes_stay_intact_where_spans_end_inside_them(tmp_path):
    contigs, text = awkward_genome()
    tree, many = f"[0.02]{AB}[0.02]{AC}" * 25, {"insertion_rate": 0.3, "deletion_rate": 0.3}
    out = run(tmp_path, contigs, text, tree=tree, ancestors=False, model_options=many)
    for tip in "abc":
        genome = wrapped_fasta((out / f"genomes/{tip}.fa").read_text())
        chromosomes = {name.partition(".")[2]: dna for name, dna in genome.items()}
        genes = spliced_genes((out / f"annotations/{tip}.gff3").read_text(), chromosomes)
        assert len([translate(gene.cds, cds=True) for gene in genes.values()]) == 24
        assert chromosomes != contigs


class TreeSequence:
    """As much of tskit's as is used."""

    aslist = None

    def trees(self):
        for span, text in ((3000, AB), (5000, AC), (2000, AB)):
            yield type(
                "Tree", (), {"span": span, "num_roots": 1, "as_newick": lambda _, t=text: t}
            )()


def test_every_spelling_of_spans_gives_the_same():
    wanted, half = alignment(SPANS), AC.replace("0.2", "0.1")
    names = f"tree t0^3000 = [&R] {AB} tree t3000^8000 = [&R] {AC} tree t8000^10000.0 = {AB}"
    for tree in (
        f"#NEXUS begin trees; {names} end;",
        f"[3000] {AB} [5000, 2] {half} [2e3]{AB}",
        f"NEWICK_TREE:\t[3000]{AB}\nSITE:\t0\t0.1\t011\nNEWICK_TREE:\t[5000]{AC}[0]{AC}[2000]{AB}",
        TreeSequence(),
    ):
        assert alignment(tree) == wanted
    assert alignment(f"[0.3]{AB}[0.5]{AC}[0.2]{AB}", length=10_000) == wanted
    assert alignment(SPANS.replace("0.2", "200"), scale=0.001) == wanted


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"length": 9000}, "the spans add up to 10,000 bases, but the root has 9,000"),
        ({"tree": f"[0.5]{AB}[0.5]{AC}"}, "add up to 1, so pass --length"),
        ({"tree": f"[5]{AB}[5](a:1,d:0.5);"}, "number 2 differ in .*b.*c.*d"),
        ({"tree": f"[5]{AB}{AC}"}, "either all trees have a span, or none"),
        ({"tree": f"[-5]{AB}"}, "must be finite, and not negative"),
        ({"tree": f"#NEXUS begin trees; tree t0^4={AB} tree t5^9={AC}"}, "does not go on from 4"),
        ({"tree": SPANS.replace("0.2", "20.5")}, "give the rate with --scale"),
        ({"ancestors": True}, "rule out ancestors"),
        ({"structure": "primate"}, "rule out a structure"),
        ({"format": "events"}, "rule out the format events"),
    ],
)
def test_what_cannot_be_simulated_is_refused(settings, message):
    with pytest.raises(evolstm.InputError, match=message):
        evolstm.simulate(**{"tree": SPANS} | settings)
