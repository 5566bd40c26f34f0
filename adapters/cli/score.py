"""`evolstm score`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tree_sim.errors import some

from .options import switch, value

if TYPE_CHECKING:
    from ..scoring.counts import Counts
    from ..scoring.result import Score, Views


def score(
    invocation: typer.Context,
    truth: Annotated[Path, typer.Argument(help="The true alignment: true.maf or true.fa.")],
    prediction: Annotated[
        list[Path],
        typer.Argument(
            help="Aligned FASTA, A2M, Clustal, PHYLIP, Stockholm, MAF, XMFA, PAF, SAM, BAM, "
            "chain, AXT or delta. Several files are pooled."
        ),
    ],
    as_json: Annotated[bool, switch("Print JSON, and no tables.", "--json")] = False,
    xml: Annotated[Path | None, typer.Option(help="Also write mafComparator's report.")] = None,
    regions: Annotated[
        list[str] | None,
        value(
            "[NAME=]FILE",
            "Also score the pairs inside a BED or GFF, as a stratum if named; repeatable.",
        ),
    ] = None,
    target: Annotated[
        str | None, value("GENOME", "Whose contigs the targets' and regions' names are.")
    ] = None,
    query: Annotated[str | None, value("GENOME", "Whose contigs the queries' names are.")] = None,
    near: Annotated[
        int, typer.Option(min=1, help="How many columns from a true indel count as near it.")
    ] = 5,
    pair: Annotated[
        list[str] | None, value("A,B", "Two genomes that the aligner was given; repeatable.")
    ] = None,
    all_pairs: Annotated[
        bool, switch("Hold a pairwise aligner to all pairs of genomes.", "--all-pairs")
    ] = False,
    per_pair: Annotated[
        bool | None,
        switch(
            "The pairs of genomes, the normalised score, off-target pairs, orthologs, the run's "
            "strata and breakpoints; by default up to 100 genomes."
        ),
    ] = None,
    ancestors: Annotated[bool, switch("Score ancestors too.", "--ancestors")] = False,
    tree: Annotated[
        Path | None,
        typer.Option(help="Tells tips from ancestors; by default tree.nwk beside the truth."),
    ] = None,
    comparator_rules: Annotated[
        bool,
        switch(
            "Count as mafComparator does: only names in both files, and no letter checked.",
            "--comparator-rules",
        ),
    ] = False,
    overwrite: Annotated[bool, switch("Replace an existing --xml file.", "--overwrite")] = False,
) -> None:
    """Score an aligner's output against the true alignment."""
    if any(text.count(",") != 1 for text in pair or ()):
        raise typer.BadParameter("give two genomes and a comma: human,mouse", param_hint="--pair")
    from ..scoring import api

    # In `params` a path is text, and a tree that is text may be taken for Newick.
    options: dict[str, Any] = invocation.params | {"truth": truth, "tree": tree}
    del options["as_json"], options["pair"]
    pairs = [text.partition(",")[::2] for text in pair] if pair else None
    result = api.score(pairs=pairs, **options)
    if not comparator_rules:
        _explain(result, pairs_given=bool(pair) or all_pairs)
    if as_json:
        print(json.dumps(result.as_dict(), indent=2))
    else:
        _print_tables(result)


def _explain(result: "Score", pairs_given: bool) -> None:
    notes = []
    if result.scored_pairs and not pairs_given:
        listed = " ".join(",".join(pair) for pair in result.scored_pairs[:10])
        notes.append(
            f"scored as a pairwise aligner, on {len(result.scored_pairs)} pair(s) of genomes "
            f"({listed}); if it was given others, use --pair or --all-pairs"
        )
    if result.missing:
        listed = some(result.missing, 10)
        notes.append(f"the prediction lacks {listed}, which counts against recall")
    if result.only_self_hits:
        notes.append("the prediction aligns each genome only with itself, which finds no homolog")
    elif result.looks_pairwise and not pairs_given:
        notes.append("if the aligner was given only some pairs of genomes, name them with --pair")
    if "duplicated" in result.strata and not result.orthologs:
        notes.append(
            "the truth has paralogs; to score orthologs too, keep the run's copies.tsv beside it"
        )
    for note in notes:
        print(f"evolstm: {note}", file=sys.stderr)


def _print_tables(result: "Score") -> None:
    header = ["true", "predicted", "correct", "precision", "recall", "F1"]
    subsets = {
        "all": result,
        "positional orthologs": result.orthologs,
        "on target": result.on_target if result.off_target_pairs else None,
        "all, gaps normalised": result.normalised,
        "near indels": result.near_indels,
        "in regions": result.regions,
    }
    _print_table([["pairs", *header], *([n, *_cells(c)] for n, c in subsets.items() if c)])
    if result.off_target_pairs is not None:
        print(f"\noff-target pairs  {result.off_target_pairs:,}")
    if result.column_score is not None:
        print(f"\ncolumn score  {_ratio(result.column_score)}")
    more = ["orthologs' F1"] * bool(result.orthologs)
    if result.strata:
        print()
        rows = [[name, *_both_views(counts)] for name, counts in result.strata.items()]
        _print_table([["stratum", *header, *more], *rows])
    if result.breakpoints:
        print()
        rows = [
            [
                row.kind,
                row.size,
                *(f"{n:,}" for n in row[2:4]),
                _ratio(row.recall),
                f"{row.false:,}",
            ]
            for row in result.breakpoints
        ]
        _print_table([["events", "bases", "true", "found", "share", "false"], *rows])
    if result.per_pair:
        print()
        rows = [
            [
                ", ".join(pair),
                *_both_views(own),
                _ratio(own.normalised.f1),
                f"{own.off_target_pairs:,}",
            ]
            for pair, own in result.per_pair.items()
        ]
        _print_table([["genomes", *header, *more, "normalised F1", "off-target"], *rows])


def _both_views(counts: "Views") -> list[str]:
    return _cells(counts) + ([_ratio(counts.orthologs.f1)] if counts.orthologs else [])


def _cells(counts: "Counts") -> list[str]:
    pairs = (counts.true_pairs, counts.predicted_pairs, counts.correct_pairs)
    return [*(f"{n:,}" for n in pairs), *map(_ratio, (counts.precision, counts.recall, counts.f1))]


def _ratio(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.5f}"


def _print_table(rows: list[list[str]]) -> None:
    name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        print(name.ljust(name_width), *map(str.rjust, cells, widths), sep="  ")
