"""vcf/TIP.vcf: each tip against the reference node, left-normalised and with no overlaps."""

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from tree_sim.accelerate import inlined, kernel
from tree_sim.arrays import Bytes, Ints, with_room
from tree_sim.chains import Chain, Links

from ..results import Result
from .comparison import Comparison, comparisons
from .destination import Destination, Piece
from .genome import htslib_writing, reference_lengths
from .junctions import STRUCTURE_HEADER, Junctions
from .text import MOST_DIGITS, TAB, Texts, as_texts, put_number, put_text

LONGEST_FOR_PLAIN_INDEX = 2**29

_RECORDS_A_PIECE = 2**16
_SYMBOLIC_HEADER = (
    '##INFO=<ID=SVTYPE,Number=1,Type=String,Description="Type of a symbolic allele">\n'
    '##INFO=<ID=END,Number=1,Type=Integer,Description="Last deleted base">\n'
)
_SHORTEST_STRUCTURAL = 50
# What follows a record's alleles, by its form; and then two more texts.
_PLAIN, _SYMBOLIC, _LONG_INSERTION, _LONG_DELETION, _NO_ID, _GENOTYPE = range(6)
_TEXTS = as_texts(
    [
        "\t.\tPASS\t.",
        "\t<DEL>\t.\tPASS\tSVTYPE=DEL;END=",
        "\t.\tPASS\tSVTYPE=INS;SVLEN=",
        "\t.\tPASS\tSVTYPE=DEL;SVLEN=-",
        "\t.\t",
        "\tGT\t1\n",
    ]
)
_IS_VCF_LETTER = np.isin(np.arange(256), list(b"ACGTN"))
_VCF_LETTER = np.where(_IS_VCF_LETTER, np.arange(256), ord("N")).astype(np.uint8)

_log = logging.getLogger("evolstm")


def write_vcf(result: Result, destination: Destination) -> None:
    lengths = reference_lengths(result)
    header = "".join(
        [
            "##fileformat=VCFv4.2\n##source=EvoLSTM\n",
            *(f"##contig=<ID={name},length={length}>\n" for name, length in lengths.items()),
            '##ALT=<ID=DEL,Description="Deletion with only ambiguity letters beside it">\n',
            STRUCTURE_HEADER if result.structure else _SYMBOLIC_HEADER,
            '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n',
            "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t",
        ]
    )

    def pieces(pair: Comparison) -> Iterator[Piece]:
        yield f"{header}{pair.tip_name}\n".encode()
        junctions = Junctions(pair)
        for index, (chain, links) in enumerate(pair.orthologs()):
            if chain.start < chain.stop and chain.other_start < chain.other_stop:
                yield from junctions.before(index)
                yield from _records(pair, chain, links, bool(result.structure))
                yield from junctions.after(index)
        _note_what_is_unsaid(pair)

    for pair in comparisons(result):
        path = Path(destination.write(f"vcf/{pair.stem}.vcf", pieces(pair)))
        if destination.bgzip:
            from pysam import tabix_index

            is_long = max(lengths.values(), default=0) > LONGEST_FOR_PLAIN_INDEX
            with htslib_writing(path) as name:
                tabix_index(name, preset="vcf", csi=bool(is_long))


def _note_what_is_unsaid(pair: Comparison) -> None:
    chains = pair.chains
    said = chains.take((chains.start < chains.stop) & (chains.other_start < chains.other_stop))
    for names, lengths, held, message in (
        (pair.names, pair.lengths, said.chromosome, "%s has lost all of %s"),
        (pair.tip_names, pair.tip_lengths, said.other_chromosome, "%s has gained all of %s"),
    ):
        for chromosome in np.setdiff1d(np.flatnonzero(lengths), held).tolist():
            _log.warning(f"{message}, which VCF cannot say.", pair.tip_name, names[chromosome])


def _records(pair: Comparison, chain: Chain, links: Links, has_structure: bool) -> Iterator[Piece]:
    (old, new), name = pair.letters(chain), pair.names[chain.chromosome]
    variants = normalised_variants(old, new, *links)
    # bcftools consensus compares REF with the reference's letters, unless ALT is symbolic.
    is_ambiguous = ~_IS_VCF_LETTER[[old[variants[:, 0]], new[variants[:, 2]]]]
    is_symbolic = is_ambiguous.all(axis=0) & (variants[:, 3] - variants[:, 2] == 1)
    if len(unmatched := variants[is_ambiguous.any(axis=0) & ~is_symbolic]):
        _log.warning(
            "%s's VCF has N for an ambiguity letter at %s:%d, the only anchor of an indel. For "
            "bcftools consensus, first change the reference's ambiguity letters to N.",
            pair.tip_name,
            name,
            chain.start + unmatched[0, 0] + 1,
        )
    forms = is_symbolic * _SYMBOLIC
    if has_structure:
        growth = np.diff(variants[:, 2:]) - np.diff(variants[:, :2])
        is_long = ~is_symbolic & (np.abs(growth[:, 0]) >= _SHORTEST_STRUCTURAL)
        forms[is_long] = np.where(growth[is_long, 0] > 0, _LONG_INSERTION, _LONG_DELETION)
    head = as_texts([f"{name}\t"])
    for start in range(0, len(variants), _RECORDS_A_PIECE):
        piece = slice(start, start + _RECORDS_A_PIECE)
        yield partial(_render, head, chain.start, (old, new), variants[piece], forms[piece])


def _render(
    head: Texts, offset: int, letters: tuple[Bytes, Bytes], variants: Ints, forms: Ints
) -> bytes:
    alleles = (variants[:, 1::2] - variants[:, ::2]).sum()
    fixed = len(head[0]) + 2 * MOST_DIGITS + len(_TEXTS[0])
    text = np.empty(alleles + fixed * len(variants), np.uint8)
    return text[: _format(text, (head, _TEXTS), offset, letters, variants, forms)].tobytes()


@kernel
def _format(
    text: Bytes,
    constants: tuple[Texts, Texts],
    offset: int,
    letters: tuple[Bytes, Bytes],
    variants: Ints,
    forms: Ints,
) -> int:
    (head, texts), (old, new), at = constants, letters, 0
    for index, form in enumerate(forms):
        start, stop = variants[index, 0], variants[index, 1]
        new_start, new_stop = variants[index, 2], variants[index, 3]
        at = put_number(text, put_text(text, at, head, 0), offset + start + 1)
        at = put_text(text, at, texts, _NO_ID)
        at = _put_allele(text, at, old, start, start + 1 if form == _SYMBOLIC else stop)
        if form != _SYMBOLIC:
            text[at] = TAB
            at = _put_allele(text, at + 1, new, new_start, new_stop)
        at = put_text(text, at, texts, form)
        if form != _PLAIN:
            change = abs(new_stop - new_start - (stop - start))
            at = put_number(text, at, offset + stop if form == _SYMBOLIC else change)
        at = put_text(text, at, texts, _GENOTYPE)
    return at


@inlined
def _put_allele(text: Bytes, at: int, letters: Bytes, start: int, stop: int) -> int:
    for offset in range(stop - start):
        text[at + offset] = _VCF_LETTER[letters[start + offset]]
    return int(at + stop - start)


@kernel
def normalised_variants(
    old: Bytes, new: Bytes, starts: Ints, new_starts: Ints, lengths: Ints
) -> Ints:
    """Rows of start and stop in `old`, then in `new`. Between rows, the two are the same."""
    variants, count = np.empty(0, np.int64), 0
    old_end = new_end = 0
    for index in range(len(lengths) + 1):
        old_start, new_start, length = len(old), len(new), 0
        if index < len(lengths):
            old_start, new_start, length = starts[index], new_starts[index], lengths[index]
        before, after = old[old_start : old_start + length], new[new_start : new_start + length]
        mismatches = 0
        for offset in range(length):
            mismatches += before[offset] != after[offset]
        variants = with_room(variants, 4 * (count + mismatches + 1))
        rows = variants[: len(variants) // 4 * 4].reshape(-1, 4)
        count = _add(rows, count, old, new, (old_end, old_start, new_end, new_start))
        for offset in range(length):
            if before[offset] != after[offset]:
                site, other = old_start + offset, new_start + offset
                count = _add(rows, count, old, new, (site, site + 1, other, other + 1))
        old_end, new_end = old_start + length, new_start + length
    return variants[: 4 * count].reshape(-1, 4)


@inlined
def _add(rows: Ints, count: int, old: Bytes, new: Bytes, edit: tuple[int, int, int, int]) -> int:
    """Trim an edit and slide it left. If it runs into the one before, the two become one."""
    start, stop, new_start, new_stop = edit
    while True:
        free = rows[count - 1, 1] if count else 0
        is_bare = start == stop or new_start == new_stop
        if start == stop and new_start == new_stop:
            return count
        if count and start - is_bare < free:
            count -= 1
            start, new_start = rows[count, 0], rows[count, 2]
        elif not is_bare and old[stop - 1] == new[new_stop - 1]:
            stop, new_stop = stop - 1, new_stop - 1
        elif not is_bare:
            break
        elif start and (
            _IS_VCF_LETTER[old[start - 1]]
            or stop == len(old)
            or new_stop == len(new)
            or not _IS_VCF_LETTER[old[stop]]
        ):
            start, new_start = start - 1, new_start - 1
        else:  # the better anchor, or the only one, is on the right
            stop, new_stop = stop + 1, new_stop + 1
            break
    while stop - start > 1 and new_stop - new_start > 1 and old[start] == new[new_start]:
        start, new_start = start + 1, new_start + 1
    rows[count, 0], rows[count, 1], rows[count, 2], rows[count, 3] = (
        start,
        stop,
        new_start,
        new_stop,
    )
    return count + 1
