"""One genome's folder, read as a parent and written as a child."""

import logging
import shlex
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tree_sim.errors import InputError

from ..annotations.features import Features
from ..annotations.lifting import Lifted, Liftover
from ..annotations.writing import feature_pieces
from ..readers.gff import GffRecord
from ..readers.intervals import within_circle
from ..results import Result
from ..writers.destination import Destination
from ..writers.genome import genome_pieces
from ..writers.names import safe_names
from .mafs import pairwise_pieces
from .stats import branch_stats, read_stats, stats_text

_STATS_SINCE_ROOT = "stats/merged_root.stats.txt"
_COMPRESSED = ("", ".gz", ".bgz", ".bz2", ".xz", ".zst")

_log = logging.getLogger("evolstm")


class GenomeFolder(NamedTuple):
    fasta: Path
    annotations: list[Path]
    stats: Counter[str]  # of all that led to this genome


def read_folder(folder: Path) -> GenomeFolder:
    if not folder.is_dir():
        raise InputError(f"{folder}: is not a folder; it should be one that holds seq.fa")
    if (fasta := _one_of(folder, "seq.fa")) is None:
        if not (folder / "seq.rev").exists():
            raise InputError(f"{folder}: has no seq.fa, the genome as FASTA")
        files = ("-fromrev", folder / "seq.rev", "-tofasta", folder / "seq.fa")
        raise InputError(
            f"{folder}: has no seq.fa, and only Evolver can read seq.rev. Convert it with:\n"
            f"  evolver_cvt {shlex.join(map(str, files))}"
        )
    found = (
        _one_of(folder, "annots.gff", "annots.gff3", "annots.gtf"),
        _one_of(folder, "annots.bed"),
    )
    if not any(found):
        _log.warning("%s has no annots.gff, so every base is neutral.", folder)
    stats = folder / _STATS_SINCE_ROOT
    annotations = [path for path in found if path]
    return GenomeFolder(fasta, annotations, read_stats(stats) if stats.exists() else Counter())


def _one_of(folder: Path, *names: str) -> Path | None:
    paths = [folder / f"{name}{suffix}" for name in names for suffix in _COMPRESSED]
    found = [path for path in paths if path.exists() or path.is_symlink()]
    if len(found) > 1:
        raise InputError(f"{folder}: has both {found[0].name} and {found[1].name}; keep only one")
    return found[0] if found else None


def write_genome(
    result: Result,
    node: int,
    annotations: Sequence[Features],
    stats_since_root: Counter[str],
    destination: Destination,
) -> int:
    """The node's sequence, annotations and stats. Returns how many features it has lost."""
    name = result.tree.names[node]
    for file, prefix in (("seq.fa", ""), ("seq.name.fa", f"{name}.")):
        headers = [prefix + chromosome for chromosome in result.genome(node).names]
        destination.write(file, genome_pieces(result, node, headers))
    destination.write(_STATS_SINCE_ROOT, [stats_text(stats_since_root)])
    files = {"annots.gff": Lifted()}
    if annotations:
        liftover = Liftover(result, node, annotations)
        for features in annotations:
            file = "annots.bed" if features.path.name.startswith("annots.bed") else "annots.gff"
            files[file] = liftover.lift(features)
    for file, lifted in files.items():
        destination.write(file, feature_pieces(result, lifted))
    _write_beds(result, node, files["annots.gff"], destination)
    kept = sum(len(lifted.records) for lifted in files.values())
    return sum(len(features.records) for features in annotations) - kept


def write_branch(result: Result, node: int, maf_name: str, destination: Destination) -> None:
    """A branch is one step here, so its cycle and its branch have the same stats."""
    destination.write(maf_name, pairwise_pieces(result, node))
    for span in ("cycle", "branch"):
        text = stats_text(branch_stats(result.counts, node))
        destination.write(f"stats/merged_{span}.stats.txt", [text])


def _write_beds(result: Result, node: int, lifted: Lifted, destination: Destination) -> None:
    """One file for each type, with the MAF's row names, as mafComparator needs them."""
    name, genome = result.tree.names[node], result.genome(node)
    sources, lengths = [f"{name}.{each}" for each in genome.names], genome.lengths.tolist()
    lines = defaultdict(list)
    places = lifted.contigs, lifted.starts, lifted.stops
    for record, contig, start, stop in zip(lifted.records, *places, strict=True):
        if isinstance(record, GffRecord):
            kind, strand = record.kind, record.strand if record.strand in ("+", "-") else "."
            for low, high in within_circle(start, stop, lengths[contig]):
                lines[kind].append(f"{sources[contig]}\t{low}\t{high}\t{kind}\t0\t{strand}\n")
    kinds = sorted(lines)
    for kind, stem in zip(kinds, safe_names([k[:24] for k in kinds], for_paths=True), strict=True):
        destination.write(f"{name}.annots.{stem}.bed", ["".join(lines[kind]).encode()])
