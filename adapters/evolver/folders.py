"""One genome's folder, read as a parent and written as a child."""

import logging
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from tree_sim.errors import InputError

from ..annotations.features import Features
from ..annotations.lifting import Lifted, Liftover
from ..annotations.writing import feature_pieces
from ..readers.annotation_formats import Record
from ..readers.files import open_bytes
from ..readers.gff import GffRecord
from ..readers.intervals import within_circle
from ..results import Result
from ..writers.destination import Destination, Piece
from ..writers.genome import genome_pieces, source_names
from ..writers.names import safe_names
from ..writers.structure import GFF3_HEADER, element_pieces, has_elements
from .mafs import pairwise_pieces
from .stats import branch_stats, read_stats, stats_text

_LIBRARY = "mobiles/ME.fa"
_ELEMENTS = "elements.gff3"
_STATS_SINCE_ROOT = "stats/merged_root.stats.txt"
_COMPRESSED = ("", ".gz", ".bgz", ".bz2", ".xz", ".zst")

_log = logging.getLogger("evolstm")


class GenomeFolder(NamedTuple):
    fasta: Path
    annotations: list[Path]
    stats: Counter[str]  # of all that led to this genome
    library: Path | None  # of mobile elements

    def pass_on_library(self, destination: Destination) -> None:
        if self.library:
            with open_bytes(self.library) as file:
                destination.write(_LIBRARY, [file.read()])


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
    annotations = [path for path in (*found, _one_of(folder, _ELEMENTS)) if path]
    totals = read_stats(stats) if stats.exists() else Counter()
    return GenomeFolder(fasta, annotations, totals, _one_of(folder, _LIBRARY))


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
    named = {"seq.fa": result.genome(node).names, "seq.name.fa": source_names(result, node)}
    for file, headers in named.items():
        destination.write(file, genome_pieces(result, node, headers))
    destination.write(_STATS_SINCE_ROOT, [stats_text(stats_since_root)])
    files = {"annots.gff": Lifted()}
    if annotations:
        liftover = Liftover(result, node, annotations)
        for features in annotations:
            names = (
                name for name in ("annots.bed", _ELEMENTS) if features.path.name.startswith(name)
            )
            files[next(names, "annots.gff")] = liftover.lift(features)
    if lifted := files.get(_ELEMENTS):
        files[_ELEMENTS] = lifted._replace(records=list(map(_as_inherited, lifted.records)))
    pieces: dict[str, Iterable[Piece]]
    pieces = {file: feature_pieces(result, node, lifted) for file, lifted in files.items()}
    if has_elements(result):
        inherited = pieces.get(_ELEMENTS, [GFF3_HEADER])
        pieces[_ELEMENTS] = chain(inherited, element_pieces(result, node))
    for file, content in pieces.items():
        destination.write(file, content)
    _write_beds(result, node, files["annots.gff"], destination)
    return sum(lifted.lost for file, lifted in files.items() if file != _ELEMENTS)


def _as_inherited(element: Record) -> Record:
    """Lifting may part or shorten it, so that its id and its part of the family no longer hold."""
    assert isinstance(element, GffRecord)
    kept = (x for x in element.attributes.split(";") if not x.startswith(("ID=", "Target=")))
    return element._replace(attributes=";".join(kept))


def write_branch(result: Result, node: int, maf_name: str, destination: Destination) -> None:
    """A branch is one step here, so its cycle and its branch have the same stats."""
    destination.write(maf_name, pairwise_pieces(result, node))
    text = stats_text(branch_stats(result, node))
    for span in ("cycle", "branch"):
        destination.write(f"stats/merged_{span}.stats.txt", [text])


def _write_beds(result: Result, node: int, lifted: Lifted, destination: Destination) -> None:
    """One file for each type, with the MAF's row names, as mafComparator needs them."""
    sources, lengths = source_names(result, node), result.genome(node).lengths.tolist()
    name = result.tree.names[node]
    lines = defaultdict(list)
    places = lifted.chromosomes, lifted.starts, lifted.stops
    for record, contig, start, stop in zip(lifted.records, *places, strict=True):
        if isinstance(record, GffRecord):
            kind, strand = record.kind, record.strand if record.strand in ("+", "-") else "."
            for low, high in within_circle(start, stop, lengths[contig]):
                lines[kind].append(f"{sources[contig]}\t{low}\t{high}\t{kind}\t0\t{strand}\n")
    kinds = sorted(lines)
    for kind, stem in zip(kinds, safe_names([k[:24] for k in kinds], for_paths=True), strict=True):
        destination.write(f"{name}.annots.{stem}.bed", ["".join(lines[kind]).encode()])
