"""A run's settings, each declared once: as a flag, a YAML key, a keyword and a line of the record.

The command line imports this module at start-up, so it loads no heavy library.
"""

# ruff: noqa: RUF009 (_setting returns a dataclass field)

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, NamedTuple

from tree_sim.errors import InputError, unknown

from ..writers.formats import FORMATS
from .limits import LONGEST_ROOT, MOST_REPLICATES, MOST_THREADS
from .values import (
    Model,
    Parser,
    as_amount,
    as_items,
    as_model,
    as_options,
    as_path,
    as_paths,
    as_root,
    as_switch,
    as_text,
    as_trees,
    one_or_each,
    parse_values,
    whole_number,
)


class UsageError(InputError):
    """Settings that are missing, at odds or not of the right kind: misuse, at a command line."""


class CladeModel(NamedTuple):
    clade: tuple[str, ...]  # a node, or nodes whose common ancestor is meant
    model: Model
    model_options: Mapping[str, object]


def _column(value: Any, folder: Path) -> int:
    column: int = whole_number(0, 1000)(value, folder)
    if 0 < column < 4:
        raise InputError("must be 4 or more, since a BED starts with a contig and two ends; or 0")
    return column


def _omega(value: Any, folder: Path) -> float:
    if (omega := as_amount(value, folder)) > 1:
        raise InputError(f"is a probability of acceptance, so it must be from 0 to 1, not {value}")
    return omega


def _shape(value: Any, folder: Path) -> float:
    if not 0.02 <= (shape := as_amount(value, folder)) <= 1000:
        raise InputError(f"must be from 0.02 to 1000, not {value}")
    return shape


def _formats(value: Any, _: Path) -> tuple[str, ...]:
    names = ",".join(map(as_text, as_items(value))).lower().replace(",", " ").split()
    for name in names or [""]:
        if name not in FORMATS:
            raise unknown("format", name, FORMATS)
    return tuple(dict.fromkeys(names))


def _regional_rates(value: Any, folder: Path) -> Model:
    word = str(value).strip().lower()
    return "none" if word in ("none", "off", "false", "no") else as_model(value, folder)


def _methylation(value: Any, _: Path) -> str:
    if (word := as_text(value).lower()) not in (known := ("auto", "all", "none")):
        raise unknown("choice", word, known)
    return word


def _structure(value: Any, folder: Path) -> object:
    from .structure import as_structure

    return as_structure(value, folder)


def _clade_models(value: Any, folder: Path) -> tuple[CladeModel, ...]:
    parsers: dict[str, Parser] = {
        "clade": lambda names, _: tuple(map(as_text, as_items(names))),
        "model": as_model,
        "model-options": as_options,
    }
    clades = []
    for entry in as_items(value):
        parsed = parse_values(entry, parsers, folder) if isinstance(entry, Mapping) else {}
        if not (parsed.get("clade") and "model" in parsed):
            raise InputError("each entry needs a `clade` and a `model`")
        clades.append(CladeModel(parsed["clade"], parsed["model"], parsed.get("model_options", {})))
    return tuple(clades)


class Setting(NamedTuple):
    parse: Parser
    metavar: str  # empty for a switch
    help: str  # empty if there is no flag
    flag: str = ""  # if it is not the setting's name
    repeated: bool = False
    recorded: bool = True  # it shapes the output


def _setting(parse: Parser, metavar: str, text: str, default: Any = None, **more: Any) -> Any:
    declared = Setting(parse, metavar, text, **more)
    return field(default_factory=lambda: default, metadata={"declared": declared})


def _switch(text: str, default: bool = False, **more: Any) -> Any:
    return _setting(as_switch, "", text, default, **more)


@dataclass(frozen=True)
class Settings:
    """`evolver` and `benchmark` take each of these too, unless they name it as left out."""

    tree: object = _setting(as_trees, "FILE", "Newick, NEXUS or ms's trees, or Newick text.")
    root: Path | Mapping[str, str] | None = _setting(as_root, "FASTA", "The root's DNA.")
    length: int | tuple[int, ...] | None = _setting(
        one_or_each(whole_number(1, LONGEST_ROOT)), "N", "Or draw a root of N bases."
    )
    model: Model = _setting(
        as_model, "NAME|FILE", "See `evolstm models`. Default: evolstm.", "evolstm"
    )
    model_options: Mapping[str, object] = _setting(
        as_options,
        "KEY=VALUE",
        "An option of the model; may be repeated.",
        {},
        flag="--model-option",
        repeated=True,
    )
    clade_models: tuple[CladeModel, ...] = _setting(_clade_models, "", "", ())
    seed: int | None = _setting(whole_number(0, 2**64 - 1), "N", "Default: drawn, and recorded.")
    replicates: int = _setting(
        whole_number(1, MOST_REPLICATES), "N", "Several go to DIR/rep001/ and on.", 1
    )
    first_replicate: int = _setting(
        whole_number(1, 10**9), "K", "Start at replicate K, to split or extend a batch.", 1
    )
    scale: float | None = _setting(as_amount, "X", "Multiply every branch length by X.")
    raw_lengths: bool = _switch("Lengths are passes of the model, not substitutions per site.")
    allow_long_branches: bool = _switch("Accept lengths that look like times or mutation counts.")
    # The record holds the tree as it was read, so it has no use for this.
    negative_as_zero: bool = _switch("Take negative branch lengths as 0.", recorded=False)
    gamma_shape: float | tuple[float, ...] | None = _setting(
        one_or_each(as_amount), "ALPHA", "Vary substitution rates among sites, by a discrete gamma."
    )
    gamma_categories: int = _setting(whole_number(1, 32), "N", "Default: 4.", 4)
    invariant_sites: float = _setting(
        as_amount, "SHARE", "The share of sites that are never substituted.", 0.0
    )
    regional_rates: Model = _setting(
        _regional_rates,
        "own|none|MODEL",
        "Rates that vary along the genome: the model's own (default), none, or another's.",
        "own",
    )
    methylation: str = _setting(
        _methylation,
        "auto|all|none",
        "Where CpGs are hotspots. Default: auto, where the root's DNA shows it.",
        "auto",
    )
    structure: Mapping[str, Mapping[str, Any]] | None = _setting(
        _structure,
        "PRESET|FILE",
        "Rearrangements, duplications and mobile elements: primate, bacterial, none or YAML.",
    )
    annotations: tuple[Path, ...] = _setting(
        as_paths,
        "GFF|BED",
        "Constrain the root, and lift these to every node; may be repeated.",
        (),
        repeated=True,
    )
    accept_column: int | None = _setting(
        _column, "N", "The column of a BED that holds accept probabilities; 0 for none."
    )
    selection: bool = _switch("Genes keep their codons and splice sites. Default: on.", True)
    omega: float = _setting(
        _omega, "W", "The share of amino-acid changes that is accepted. Default: 0.2.", 0.2
    )
    omega_gene_shape: float | None = _setting(
        _shape, "ALPHA", "Vary omega among genes, by a gamma of this shape."
    )
    omega_codon_shape: float | None = _setting(_shape, "ALPHA", "And among a gene's codons.")
    amino_acid_preferences: bool = _switch(
        "Similar amino acids replace each other more often. Default: on.", True
    )
    genetic_code: int = _setting(
        whole_number(1, 99), "N", "NCBI's table, for a CDS with no transl_table. Default: 1.", 1
    )
    keep_frame: bool = _switch(
        "Indels keep each CDS in frame. Default: on. Off, there is no selection either.", True
    )
    ancestors: bool = _switch("Write the ancestors too.")
    format: tuple[str, ...] | None = _setting(
        _formats,
        "LIST",
        f"From {', '.join(FORMATS)}. Default: maf,fasta,sequences; with a structure, "
        "maf,sequences,genomes.",
        repeated=True,
    )
    reference: str | None = _setting(
        as_text, "NODE", "What vcf, bam, paf and chain compare each tip with. Default: the root."
    )
    bgzip: bool = _switch("Compress those files with bgzip.")
    out: Path | None = _setting(as_path, "DIR", "A new or empty folder.", recorded=False)
    overwrite: bool = _switch("Replace an earlier run's files in DIR.", recorded=False)
    threads: int | None = _setting(
        whole_number(1, MOST_THREADS), "N", "Default: all cores.", recorded=False
    )
    scheduler: str | None = _setting(
        as_text, "ADDRESS", "Simulate on the workers of this Dask scheduler.", recorded=False
    )

    @property
    def factor(self) -> float:
        """A scale that is not given is 1, but does not vouch for the lengths' unit."""
        return 1.0 if self.scale is None else self.scale

    @property
    def formats(self) -> tuple[str, ...]:
        usual = ("maf", "sequences", "genomes") if self.structure else ("maf", "fasta", "sequences")
        return self.format or usual

    def recorded(self) -> dict[str, Any]:
        """All that shapes the output, by YAML key."""
        names = (name for name, setting in DECLARED.items() if setting.recorded)
        values = {name.replace("_", "-"): getattr(self, name) for name in names}
        return values | {"format": self.formats}

    def updated(self, values: Mapping[str, object], source: Path | None = None) -> "Settings":
        """These settings with `values` laid over them. `source` is the file that gave those."""
        changes = parse_values(values, PARSERS, source.parent if source else Path(), source)
        if "root" in changes and "length" in changes:
            raise InputError(f"{f'{source}: ' if source else ''}give a root or a length, not both")
        if "root" in changes or "length" in changes:
            changes = {"root": None, "length": None} | changes
        inherited = self.model_options if changes.get("model", self.model) == self.model else {}
        changes["model_options"] = {**inherited, **changes.get("model_options", {})}
        return replace(self, **changes)


DECLARED: dict[str, Setting] = {item.name: item.metadata["declared"] for item in fields(Settings)}
#: The settings that act only on codons under selection.
OF_SELECTION = (
    "omega",
    "omega_gene_shape",
    "omega_codon_shape",
    "amino_acid_preferences",
    "genetic_code",
)
PARSERS = {name.replace("_", "-"): setting.parse for name, setting in DECLARED.items()}
