"""The files that describe a whole run: evolverSimControl's XML, and a seqFile for Cactus."""

import logging
import re
import time
from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tree_sim.tree import Tree

from ..writers.newick import newick_text

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")

_log = logging.getLogger("evolstm")


def simulation_info(facts: Mapping[str, object], command: str, started: float) -> bytes:
    info = _element(facts)
    _add_timestamps(info, started)
    _add_texts(info, {"command": command})
    return _xml(info)


def node_summary(tree: Tree, node: int, out: Path, started: float) -> bytes:
    if not node:
        return _xml(_element({"cycleIsRoot": True}))
    below = tree.children[node]
    info = _element(
        {
            "parentDir": out / tree.names[tree.parents[node]],
            "thisDir": out / tree.names[node],
            "stepLength": tree.lengths[node],
            "numberChildren": len(below),
        }
    )
    for child, side in zip(below, ["stem"] if len(below) == 1 else ["left", "right"], strict=False):
        SubElement(info, "child", type=side).text = tree.names[child]
    _add_timestamps(info, started)
    return _xml(info)


def seq_file(tree: Tree, out: Path) -> bytes:
    """It points at seq.fa, since hal2maf puts each genome's name before the FASTA's headers."""
    if re.search(r"\s", str(out)):
        _log.warning("Cactus takes no path with a space, so run it from inside %s.", out)
        out = Path()
    lines = [f"{tree.names[tip]} {out / tree.names[tip] / 'seq.fa'}" for tip in tree.tips]
    newick = newick_text(tree.joining(tree.tips))  # no aligner can place a one-child node
    return "\n".join([newick, *lines, ""]).encode(errors="surrogateescape")


def _element(texts: Mapping[str, object]) -> Element:
    info = Element("info")
    _add_texts(info, texts)
    return info


def _add_texts(parent: Element, texts: Mapping[str, object]) -> None:
    for tag, text in texts.items():
        SubElement(parent, tag).text = _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", str(text))


def _add_timestamps(info: Element, started: float) -> None:
    now = time.time()
    times = {"startEpochUTC": started, "endEpochUTC": now, "elapsedTime": now - started}
    stamps = SubElement(info, "timestamps", {key: f"{value:.2f}" for key, value in times.items()})
    for tag, moment in (("start", started), ("end", now)):
        texts = {
            "humanLocal": time.strftime("%c %Z", time.localtime(moment)),
            "humanUTC": time.strftime("%c UTC", time.gmtime(moment)),
            "epochUTC": f"{moment:.2f}",
        }
        _add_texts(SubElement(stamps, tag), texts)


def _xml(info: Element) -> bytes:
    indent(info)
    return tostring(info, encoding="unicode").encode() + b"\n"
