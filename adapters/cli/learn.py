"""`evolstm train` and `evolstm evaluate`."""

import json
import sys
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tree_sim.errors import InputError

from .options import option, reporting_misuse, switch, taking, value
from .progress import progress_bar

if TYPE_CHECKING:
    from ..learning.source import Source


Alignments = Annotated[
    list[Path], typer.Argument(metavar="ALIGNMENT.maf...", help="Plain or compressed.")
]
_BRANCH = """Use the branch to this tip; may be repeated. Default: all that have an outgroup and are
no longer than 0.1."""
_REFERENCE = """Whose coordinates regions and splits use. Default: for regions, the genome of the
MAF's first row; for splits, the first of the chosen genomes."""
_FEATURE_TYPE = "The GFF records that count; may be repeated. Default: CDS."
_LOST_INDELS = "Go on even if the MAF skips many indels between blocks."
_SOURCE_OPTIONS = [
    option("ancestor", str, value("GENOME", "The genome whose rows are the ancestor.")),
    option("descendant", str, value("GENOME", "The genome that descends from it.")),
    option("tree", str, value("FILE", "Infer ancestors on this tree; it needs no lengths.")),
    option("branches", list[str], value("TIP", _BRANCH, "--branch")),
    option("reference", str, value("GENOME", _REFERENCE)),
    option("include", list[Path], value("BED|GFF", "Use only these regions; may be repeated.")),
    option("exclude", list[Path], value("BED|GFF", "Leave out these regions; may be repeated.")),
    option("feature_types", list[str], value("TYPE", _FEATURE_TYPE, "--feature-type")),
    option("allow_lost_indels", bool, switch(_LOST_INDELS, "--allow-lost-indels")),
]
Overwrite = Annotated[bool, switch("Replace the output if it exists.", "--overwrite")]


@taking(_SOURCE_OPTIONS)
def train(
    invocation: typer.Context,
    alignments: Alignments,
    out: Annotated[Path, value("MODEL", "The model file to write.")],
    architecture: Annotated[
        str | None, value("NAME", "centred (default), seq2seq, bilstm, table or smoothed-table.")
    ] = None,
    context: Annotated[
        int | None, value("K", "Bases of context, the site included. Default: 15.")
    ] = None,
    preset: Annotated[
        str | None, value("NAME", "`paper`: the paper's seq2seq and hyper-parameters.")
    ] = None,
    units: Annotated[int | None, value("N", "Of each encoder LSTM.")] = None,
    width: Annotated[int | None, value("N", "Of the MLP's hidden layer.")] = None,
    layers: Annotated[int | None, value("N", "Of the seq2seq encoder: 1 or 2.")] = None,
    learning_rate: Annotated[float | None, value("X", "Adam's.")] = None,
    batch: Annotated[int | None, value("N", "Examples in a batch.")] = None,
    epochs: Annotated[int | None, value("N", "The most epochs to train for.")] = None,
    patience: Annotated[
        int | None, value("N", "Stop after this many epochs without a better validation loss.")
    ] = None,
    seed: Annotated[int | None, value("N", "Default: 1.")] = None,
    indel_tail: Annotated[
        str | None,
        value(
            "data|primate", "Whose indels of 19 to 100 bases: primate, if the data were filtered."
        ),
    ] = None,
    repeats_per_mb: Annotated[
        float | None,
        value("X", "Dinucleotide repeats that long branches keep. Default: as in the data."),
    ] = None,
    indel_power: Annotated[
        float | None,
        value("X", "Indels go as this power of the regional rate. Default: as in the data."),
    ] = None,
    note: Annotated[str, value("TEXT", "For the model's card: what the data is, and whose.")] = "",
    overwrite: Overwrite = False,
    **_: Any,
) -> None:
    """Learn a mutation model from MAF alignments. Run it again to resume."""
    from ..learning.train import train

    source, options = _source(invocation)
    with reporting_misuse(invocation), progress_bar("Training", "Finishing") as progress:
        model = train(source, say=_say, progress=progress, **options)
    _say(f"Wrote {out}: one pass is {model.unit_length:.4f} substitutions per site.")
    if test := model.card.get("test"):
        _say(
            f"Test cross-entropy: {test['cross_entropy']:.6f} nats a site, against "
            f"{test['cross_entropy_without_context']:.6f} from the base and the previous event."
        )


@taking(_SOURCE_OPTIONS)
def evaluate(
    invocation: typer.Context,
    alignments: Alignments,
    models: Annotated[
        list[str], value("NAME|FILE", "A model to score; may be repeated.", "--model")
    ],
    split: Annotated[
        str | None,
        value(
            "NAME",
            "train, validation, test or all. Default: test if a model was trained on "
            "one of the files, else all.",
        ),
    ] = None,
    as_json: Annotated[bool, switch("Print JSON, not a table.", "--json")] = False,
    report: Annotated[
        Path | None, value("FILE.html", "Also simulate from the ancestors, and compare.")
    ] = None,
    repeats: Annotated[int, value("N", "How often the report simulates. Default: 10.")] = 10,
    overwrite: Overwrite = False,
    **_: Any,
) -> None:
    """Score models on held-out alignments, in nats a site."""
    from ..learning.evaluate import evaluate

    source, options = _source(invocation)
    del options["as_json"]
    with reporting_misuse(invocation):
        scores = evaluate(source, say=_say, **options)
    if as_json:
        print(json.dumps(scores, indent=2))
        return
    longest = max(map(len, ["model", *scores]))
    print(f"{'model':<{longest}}  cross-entropy  sites")
    for name, score in scores.items():
        print(f"{name:<{longest}}  {score['cross_entropy']:<13.6f}  {score['sites']}")


def _source(invocation: typer.Context) -> tuple["Source", dict[str, Any]]:
    """The data that the command's options describe, and its other options."""
    from ..learning.source import Source

    options = dict(invocation.params)
    given = {field.name: options.pop(field.name) for field in fields(Source)}
    try:
        return Source(**{name: each for name, each in given.items() if each}), options
    except InputError as error:
        invocation.fail(str(error))


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
