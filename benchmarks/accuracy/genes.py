"""Print the figures of docs/accuracy.md on genes. It needs gffread and PAML's codeml.

DATA is a folder into which Debian's maffilter-examples and cct-examples were unpacked.
"""

import argparse
import re
import subprocess
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from Bio import SeqIO
from Bio.Seq import translate
from Bio.SeqIO.FastaIO import SimpleFastaParser
from xopen import xopen

import evolstm_adapters as evolstm
from evolstm_adapters.readers.gff import gff_records

EXAMPLES = "usr/share/doc/maffilter/examples"
E_COLI = "usr/share/doc/cct/examples/sample_projects/sample_project_3/comparison_genomes"
TREE = "(a:0.5,(b:0.25,c:0.25):0.25);"
FOURFOLD = ("CT", "GT", "TC", "CC", "AC", "GC", "CG", "GG")


def fasta(path: Path) -> dict[str, str]:
    with xopen(path) as file:
        return {name.split()[0]: letters for name, letters in SimpleFastaParser(file)}


def write_fasta(path: Path, records: dict[str, str]) -> Path:
    path.write_text("".join(f">{name}\n{letters}\n" for name, letters in records.items()))
    return path


def ustilago(data: Path, folder: Path) -> dict[str, Path]:
    contigs = fasta(data / EXAMPLES / "Umaydis/Umaydis.fasta.gz")
    root = write_fasta(folder / "ustilago.fa", {n.split(":")[1]: x for n, x in contigs.items()})
    return {"root": root, "annotations": data / EXAMPLES / "Umaydis/Umaydis.gff3.gz"}


def e_coli(data: Path, folder: Path) -> dict[str, Path]:
    with xopen(data / E_COLI / "NC_000913.gbk.gz") as file:
        genome = SeqIO.read(file, "genbank")
    lines = [f"chr\t.\tregion\t1\t{len(genome)}\t.\t+\t.\tID=chr;Is_circular=true\n"]
    for number, feature in enumerate(genome.features):
        passed = 0
        for part in feature.location.parts if feature.type == "CDS" else ():
            place = f"{part.start + 1}\t{int(part.end)}\t.\t{'+-'[part.strand < 0]}\t{-passed % 3}"
            lines.append(f"chr\t.\tCDS\t{place}\tParent=cds{number};transl_table=11\n")
            passed += len(part)
    (folder / "coli.gff3").write_text("".join(lines))
    root = write_fasta(folder / "coli.fa", {"chr": str(genome.seq)})
    return {"root": root, "annotations": folder / "coli.gff3"}


def intact_by_gffread(out: Path, node: str, table: int) -> dict[str, bool]:
    """gffread splices the lifted genes out of the genome, and Biopython translates them."""
    chromosomes = {n.partition(".")[2]: x for n, x in fasta(out / f"genomes/{node}.fa").items()}
    genome, cds = write_fasta(out / f"{node}.fa", chromosomes), out / f"{node}.cds"
    command = ["gffread", out / f"annotations/{node}.gff3", "-g", genome, "-x", cds]
    subprocess.run(command, check=True, capture_output=True)

    def is_intact(letters: str) -> bool:
        try:
            return bool(translate(letters, table, cds=True))
        except Exception:
            return False

    return {name: is_intact(letters) for name, letters in fasta(cds).items()}


def intact(genomes: dict[str, tuple[dict[str, Path], int, str]], out: Path) -> None:
    print(
        "| root | options | intact in the root | in 4 nodes | copies | broken |\n"
        + "|---" * 6
        + "|"
    )
    for name, (files, table, preset) in genomes.items():
        for more in ({}, {"structure": preset}, {"selection": False}):
            job = {"tree": TREE, "format": "genomes", "ancestors": True, "seed": 1, **files, **more}
            evolstm.simulate_to_folder(**job, out=out / (run := f"{name} {more}"))
            wanted = {
                gene for gene, is_so in intact_by_gffread(out / run, "root", table).items() if is_so
            }
            seen: Counter[str] = Counter()
            for node in ("anc1", "a", "b", "c"):
                for gene, is_so in intact_by_gffread(out / run, node, table).items():
                    if (original := re.sub(r"(-\w+\.\d+)+$", "", gene)) in wanted:
                        seen.update(
                            genes=gene == original, copies=gene != original, broken=not is_so
                        )
            counts = len(wanted), seen["genes"], seen["copies"], seen["broken"]
            print(f"| {name} | {more} |", *(f"{count:,} |" for count in counts), flush=True)


def joined_alignments(out: Path) -> dict[str, str]:
    rows = defaultdict(list)
    for line in (out / "genes/genes.tsv").read_text().splitlines():
        if "\tintact\t" in line:
            for name, row in fasta(out / f"genes/alignments/{line.split()[0]}.fa").items():
                rows[name].append(row)
    return {name: "".join(parts) for name, parts in rows.items()}


def codeml(rows: dict[str, str], folder: Path) -> float:
    write_fasta(folder / "codons.fa", {tip: rows[tip][:900_000] for tip in "abc"})
    (folder / "tree").write_text("(a,b,c);\n")
    control = "seqfile = codons.fa\ntreefile = tree\noutfile = found\nseqtype = 1\nCodonFreq = 4\n"
    (folder / "control").write_text(control + "model = 0\nNSsites = 0\ncleandata = 1\n")
    subprocess.run(["codeml", "control"], cwd=folder, check=True, capture_output=True)
    return float(re.findall(r"omega \(dN/dS\) = +(\S+)", (folder / "found").read_text())[0])


def kimura(pairs: list[tuple[str, str]]) -> float:
    transitions = np.mean([{*pair} in ({"A", "G"}, {"C", "T"}) for pair in pairs])
    others = np.mean([old != new for old, new in pairs]) - transitions
    return float(-np.log(1 - 2 * transitions - others) / 2 - np.log(1 - 2 * others) / 4)


def omegas(files: dict[str, Path], out: Path) -> None:
    print("| model | preferences | omega | codeml's | fourfold ÷ asked |\n" + "|---" * 5 + "|")
    cases = [("hky", False, 0.05), ("hky", False, 0.2), ("hky", False, 1), ("hky", True, 0.2)]
    for model, preferences, omega in [*cases, ("evolstm", True, 0.2)]:
        job = {
            "tree": "(a:0.2,(b:0.1,c:0.1):0.1);",
            "format": "genes",
            "ancestors": True,
            "seed": 1,
        }
        job |= {"model": model, "omega": omega, "amino_acid_preferences": preferences}
        evolstm.simulate_to_folder(**files, **job, out=out, overwrite=True)
        rows = joined_alignments(out)
        found = f"{codeml(rows, out.parent):.3f}"
        evolstm.simulate_to_folder(**files, **job | {"tree": "(a:0.02);"}, out=out, overwrite=True)
        codons = zip(
            *(re.findall("...", row) for row in joined_alignments(out).values()), strict=True
        )
        fourfold = [
            (old[2], new[2]) for old, new in codons if old[:2] in FOURFOLD and "-" not in new
        ]
        found += f" | {kimura(fourfold) / 0.02:.3f}"
        print(f"| {model} | {preferences} | {omega} | {found} |", flush=True)


def changes(first: str, second: str) -> Counter[str]:
    pairs = [pair for pair in zip(first.upper(), second.upper(), strict=True) if pair != ("-", "-")]
    rows = ("".join(row) for row in zip(*pairs, strict=True))
    gaps = [len(gap) for row in rows for gap in re.findall(r"(?<=\w)-+(?=\w)", row)]
    differences = sum(old != new and {old, new} <= {*"ACGT"} for old, new in pairs)
    return Counter(differences=differences, indels=sum(length % 3 == 0 for length in gaps))


def indels(data: Path, files: dict[str, Path], out: Path) -> None:
    coding, real = defaultdict(list), Counter()
    with xopen(
        path := data / EXAMPLES / "Ztritici/Mgraminicolav2.FrozenGeneCatalog20080910.gff.gz"
    ) as file:
        for record in gff_records(path, enumerate(file)):
            coding[f"Ztritici_IPO323.{record.seqid}"] += [record[3:5]] * (record.kind == "CDS")
    with xopen(data / EXAMPLES / "Ztritici/tba_refIPO323.maf.gz") as file:
        for words in (line.split() for line in file if line.startswith("s ")):
            if words[1].startswith("Ztritici_IPO323."):
                reference = words
            elif words[1].startswith("Zpseudotritici_53.") and reference[4] == "+":
                first, columns = (
                    int(reference[2]),
                    [m.start() for m in re.finditer(r"\w", reference[6])],
                )
                for start, stop in coding[reference[1]]:
                    if own := columns[max(start - first, 0) : max(stop - first, 0)]:
                        real += changes(
                            *(row[6][own[0] : own[-1] + 1] for row in (reference, words))
                        )
    job = {
        "tree": "(a:0.04,b:0.04);",
        "model": "evolstm-zymoseptoria",
        "format": "genes",
        "seed": 1,
    }
    evolstm.simulate_to_folder(**files, **job, out=out, overwrite=True)
    for name, counts in (("real", real), ("simulated", changes(*joined_alignments(out).values()))):
        print(f"{name}: {100 * counts['indels'] / counts['differences']:.2f} indels in frame for "
              f"100 substitutions in coding DNA, of {counts['differences']:,}")  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    with TemporaryDirectory() as name:
        folder = Path(name)
        fungus, bacterium = ustilago(data, folder), e_coli(data, folder)
        omegas(fungus, folder / "out")
        indels(data, fungus, folder / "out")
        intact(
            {"U. maydis": (fungus, 1, "primate"), "E. coli": (bacterium, 11, "bacterial")}, folder
        )


if __name__ == "__main__":
    main()
