"""Marks in a tree that ask for more than its branches say. To ignore them would mislead."""

import re

NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"

#: Before a tree: [120] from ms, or Seq-Gen's [120, 0.5], which adds a rate.
SPAN_COMMENT = re.compile(
    rf"\s*(?:\[[^\[\]]*\]\s*)*?"
    rf"(?P<mark>\[\s*(?P<span>{NUMBER})\s*(?:,\s*(?P<rate>{NUMBER})\s*)?\])"
)
#: tskit names a NEXUS tree t0^120, and once named it tree0.0_120.0.
SPAN_NAME = re.compile(rf"t({NUMBER})\^({NUMBER})|tree(\d+\.\d+)_(\d+\.\d+)")
#: AliSim's keys. BEAST's, such as `length` and `rate`, only describe the tree.
MODEL_COMMENT = re.compile(r"\[\s*&(?:.*,)?\s*(?:model|freqs|lengths)\s*=", re.I | re.S)
#: PAML, PHAST and INDELible: `human #1`, `)$2`, `:0.1#fast`. HG002#1 is a name.
MODEL_TAG_OF_LABEL = re.compile(r"(?<!\S)[#$]\s*[\w.]+$")
MODEL_TAG_OF_LENGTH = re.compile(r"[#$]\s*[\w.]+$")
#: Extended Newick: a node with two parents is written once as a clade, and once as a tip.
HYBRID_CLADE = re.compile(r".*#(?:H|LGT|R)\d+")
HYBRID_TIP = re.compile(r"#[A-Z]*\d+")


def span_problem(mark: str) -> str:
    return (
        f"{mark} is a span, as from ms or tskit: the tree holds for part of a sequence, which "
        "only `simulate` takes"
    )


def model_problem(mark: str) -> str:
    return (
        f"{mark if len(mark) <= 60 else mark[:57] + '...'} gives a branch its own model, which is "
        "not read from a tree. Remove it, and use `clade-models` in a config file"
    )


def hybrid_problem(label: str) -> str:
    return f"{label} marks a hybrid node, so this is a network, and only trees can be read"
