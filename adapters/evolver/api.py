"""`evolver run` and `evolver step`. Further keywords are settings of `simulate`."""

import logging
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from tree_sim.errors import InputError
from tree_sim.tree import Tree

from ..readers.files import open_bytes
from ..readers.trees import read_trees
from ..results import Result
from ..simulating.api import Progress, Summary, staged_run, write_run
from ..simulating.inputs import Inputs, note_renamed
from ..simulating.record import Request, read_request
from ..simulating.settings import UsageError
from ..simulating.structure import as_structure, library_of
from ..writers.destination import Destination
from ..writers.landmarks import write_landmarks
from ..writers.names import safe_names
from ..writers.structure import write_event_table
from .descriptions import node_summary, seq_file, simulation_info
from .folders import GenomeFolder, read_folder, write_branch, write_genome
from .mafs import joined_pieces
from .stats import branch_stats, merged
from .trees import RESERVED_NAMES, input_newick, resolved, rooted_at

_log = logging.getLogger("evolstm")


def run(
    newick: str,
    root_dir: Path,
    out_dir: Path,
    *,
    root_name: str = "root",
    params_dir: Path | None = None,
    step_length: float = 0.001,
    command: str = "",
    mobile_elements: bool = True,
    config: Path | None = None,
    progress: Progress | None = None,
    **settings: object,
) -> Summary:
    """Simulate a whole tree into evolverSimControl's layout."""
    started, out = time.time(), out_dir.resolve()
    root, parameters = read_folder(root_dir), _read_parameters(params_dir)
    trees = read_trees(newick, negative_as_zero=bool(settings.get("negative_as_zero")))
    if len(trees) > 1:
        raise InputError(f"--inputNewick holds {len(trees)} trees, but a run takes one")
    if (root_dir / "aln.rev").exists():
        _log.warning("The burn-in alignment, aln.rev, cannot be read, so no burnin.maf is written.")
    given = resolved(rooted_at(trees[0], root_name))
    request = _request(_with_folder_names(given), root, out_dir, config, settings)
    request = _with_structure(request, root, mobile_elements)

    def write(result: Result, destination: Destination) -> Counter[str]:
        tree = result.tree
        dropped: Counter[str] = Counter()
        stats = [root.stats]
        for node, name in enumerate(tree.names):
            folder, parent = (
                replace(destination, folder=destination.folder / name),
                tree.parents[node],
            )
            if node:
                stats.append(merged(stats[parent], branch_stats(result, node)))
                suffix = ".tmp.maf" if tree.children[node] else ".maf"
                write_branch(result, node, tree.names[parent] + suffix, folder)
            else:
                folder.write(f"{name}.maf", joined_pieces(result))
            dropped[name] = write_genome(result, node, inputs.annotations, stats[node], folder)
            root.pass_on_library(folder)
            folder.write("xml/summary.xml", [node_summary(tree, node, out, started)])
        for name, content in parameters.items():
            destination.write(f"parameters/{name}", [content])
        facts = {
            "sourceRootDir": root_dir.resolve(),
            "sourceParamsDir": params_dir.resolve() if params_dir else "",
            "rootDir": out / tree.names[0],
            "paramsDir": out / "parameters",
            "rootName": tree.names[0],
            "tree": input_newick(tree),
            "stepLength": step_length,
        }
        write_event_table(result, destination)
        write_landmarks(result, destination)
        destination.write("seqFile.txt", [seq_file(tree, out)])
        destination.write("simulationInfo.xml", [simulation_info(facts, command, started)])
        return dropped

    with staged_run(request) as (inputs, stage):
        inputs = _with_plain_contigs(inputs)
        return write_run(request, inputs, stage, write, ["maf"] * 2 + ["sequences"] * 3, progress)


def step(
    parent_dir: Path,
    child_dir: Path,
    length: float,
    *,
    parent_name: str | None = None,
    child_name: str | None = None,
    mobile_elements: bool = True,
    progress: Progress | None = None,
    **settings: object,
) -> Summary:
    """Simulate one branch. The genomes are named after their folders, unless names are given."""
    parent = read_folder(parent_dir)
    names = parent_name or _folder_name(parent_dir), child_name or _folder_name(child_dir)
    if parent_dir.resolve() == child_dir.resolve():
        raise UsageError("the child needs a folder of its own, apart from the parent's")
    # One at a time, so that a genome has the same name as a child and then as a parent.
    written = tuple(safe_names([name], for_paths=True)[0] for name in names)
    if written[0] == written[1]:
        raise UsageError(f"parent and child would both be named {written[0]!r}; pass --childName")
    note_renamed(names, written)
    request = _request(Tree(written, (-1, 0), (0.0, length)), parent, child_dir, None, settings)
    request = _with_structure(request, parent, mobile_elements)

    def write(result: Result, destination: Destination) -> Counter[str]:
        write_branch(result, 1, f"{written[0]}.maf", destination)
        write_event_table(result, destination)
        write_landmarks(result, destination)
        parent.pass_on_library(destination)
        stats = merged(parent.stats, branch_stats(result, 1))
        return Counter(
            {written[1]: write_genome(result, 1, inputs.annotations, stats, destination)}
        )

    with staged_run(request) as (inputs, stage):
        # A driver may pass one seed to every step, and no two may share their mutations.
        request = request.reseeded(*written, inputs.root_checksum)
        return write_run(request, inputs, stage, write, ["maf", "sequences"], progress)


def _folder_name(folder: Path) -> str:
    return folder.resolve().name if folder.name in ("", "..") else folder.name


def _request(
    tree: Tree, root: GenomeFolder, out: Path, config: Path | None, settings: dict[str, object]
) -> Request:
    layout = {"tree": tree, "root": root.fasta, "annotations": root.annotations, "out": out}
    request = read_request(config, {**settings, **layout, "ancestors": True, "format": "maf"})
    if request.settings.replicates > 1 or request.settings.bgzip:
        raise UsageError("Evolver's layout has no place for `replicates` or `bgzip`")
    return request


def _with_structure(request: Request, root: GenomeFolder, mobile_elements: bool) -> Request:
    """As Evolver, make every kind of event unless told not to, from the root's own library."""
    given, preset = request.settings.structure, as_structure("primate", Path())
    spec = dict(preset if given is None else given)
    if not mobile_elements and "mobile" in spec:
        spec["mobile"] = {**spec["mobile"], "rate": 0.0}
    elif root.library and "mobile" in spec and not library_of(spec):
        weights = (
            {}
            if spec["mobile"]["weights"] == preset["mobile"]["weights"]
            else spec["mobile"]["weights"]
        )
        spec["mobile"] = {**spec["mobile"], "library": root.library, "weights": weights}
    return request._replace(settings=replace(request.settings, structure=spec))


def _read_parameters(folder: Path | None) -> dict[str, bytes]:
    contents = {}
    if folder and not folder.is_dir():
        raise InputError(f"{folder}: is not a folder")
    for name in ("model.txt", "model.mes.txt", "mes.cfg"):
        if folder and (folder / name).exists():
            with open_bytes(folder / name) as file:
                contents[name] = file.read()
    return contents


def _with_folder_names(tree: Tree) -> Tree:
    names = safe_names(tree.names, for_paths=True, reserved=RESERVED_NAMES)
    note_renamed(tree.names, names)
    return replace(tree, names=tuple(names))


def _with_plain_contigs(inputs: Inputs) -> Inputs:
    """Contigs' names go into Cactus's headers and each block's tree, where few signs may."""
    assert not isinstance(inputs.root, int)
    given = [contig.name for contig in inputs.root]
    names = safe_names(given, keep_dots=True)
    note_renamed(given, names)
    return inputs._replace(
        root=[replace(c, name=n) for c, n in zip(inputs.root, names, strict=True)]
    )
