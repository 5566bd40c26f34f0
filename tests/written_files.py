"""Plain readers of the files that `evolstm simulate` writes, independent of our own."""

import csv
import random
import subprocess
import sys

COMMAND = [sys.executable, "-c", "from evolstm_adapters.cli.main import main; main()"]
TREE = "((a:0.1,b:0.2):0.05,c:0.15);"


def evolstm(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def fasta(path):
    lines = path.read_text().split("\n")[:-1]
    rows = {name[1:]: row for name, row in zip(lines[::2], lines[1::2], strict=True)}
    assert 2 * len(rows) == len(lines)
    return rows


def wrapped_fasta(text):
    records = [record.split("\n") for record in text.split(">")[1:]]
    return {name: "".join(lines) for name, *lines in records}


def write_fasta(path, records):
    path.write_text("".join(f">{name}\n{letters}\n" for name, letters in records.items()))
    return path


def random_dna(length, seed=0, letters="ACGT"):
    return "".join(random.Random(seed).choices(letters, k=length))


def maf_blocks(text):
    """Each block's `a` line and its rows of source, start, size, source size and text."""
    header, *paragraphs, last = text.split("\n\n")
    assert header == "##maf version=1"
    assert last == ""
    blocks = []
    for paragraph in paragraphs:
        first, *lines = paragraph.split("\n")
        rows = []
        for kind, source, start, size, strand, total, letters in map(str.split, lines):
            assert (kind, strand) == ("s", "+")
            rows.append((source, int(start), int(size), int(total), letters))
        blocks.append((first, rows))
    return blocks


def replay(events_path, tree, roots):
    """Every node's contigs, from the root's and the logged events."""
    with events_path.open(newline="") as file:
        events = list(csv.DictReader(file, delimiter="\t"))
    order = [(list(roots).index(row["contig"]), tree.names.index(row["node"])) for row in events]
    assert order == sorted(order)
    genomes = {tree.names[0]: dict(roots)}
    for name, parent in zip(tree.names[1:], tree.parents[1:], strict=True):
        genome = genomes[name] = dict(genomes[tree.names[parent]])
        for row in (row for row in events if row["node"] == name):
            old, start = genome[row["contig"]], int(row["position"])
            stop = start + len(row["ref"])
            assert stop <= len(old)
            assert old[start:stop] == row["ref"]
            kinds = {(1, 1): "substitution", (0, 1): "insertion", (1, 0): "deletion"}
            assert row["kind"] == kinds[bool(row["ref"]), bool(row["alt"])]
            genome[row["contig"]] = old[:start] + row["alt"] + old[stop:]
    return genomes
