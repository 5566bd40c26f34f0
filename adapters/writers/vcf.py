"""vcf/TIP.vcf: each tip against the reference node, left-normalised and with no overlaps."""

import logging
from collections.abc import Iterator
from functools import partial

import numpy as np

from tree_sim.accelerate import inlined, kernel
from tree_sim.arrays import Bytes, Flags, Ints, with_room

from ..results import Result
from .destination import Destination, Piece
from .genome import (
    Comparison,
    capitals,
    compared_tips,
    comparisons,
    htslib_writing,
    reference_lengths,
    reference_names,
)
from .text import MOST_DIGITS, TAB, put_number, put_slice

LONGEST_FOR_PLAIN_INDEX = 2**29

_RECORDS_A_PIECE = 2**16
_TEXTS = tuple(
    np.frombuffer(text, np.uint8)
    for text in (b"\t.\t", b"\t.\tPASS\t.", b"\t<DEL>\t.\tPASS\tSVTYPE=DEL;END=", b"\tGT\t1\n")
)
_IS_VCF_LETTER = np.isin(np.arange(256), list(b"ACGTN"))
_VCF_LETTER = np.where(_IS_VCF_LETTER, np.arange(256), ord("N")).astype(np.uint8)

_log = logging.getLogger("evolstm")


def write_vcf(result: Result, destination: Destination) -> None:
    names, lengths = reference_names(result), reference_lengths(result)
    header = "".join(
        [
            "##fileformat=VCFv4.2\n##source=EvoLSTM\n",
            *(f"##contig=<ID={name},length={length}>\n" for name, length in lengths.items()),
            '##ALT=<ID=DEL,Description="Deletion with only ambiguity letters beside it">\n',
            '##INFO=<ID=SVTYPE,Number=1,Type=String,Description="Type of a symbolic allele">\n',
            '##INFO=<ID=END,Number=1,Type=Integer,Description="Last deleted base">\n',
            '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n',
            "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t",
        ]
    )

    def pieces(tip: int) -> Iterator[Piece]:
        yield f"{header}{result.tree.names[tip]}\n".encode()
        for pair in comparisons(result, tip):
            if names[pair.chromosome] in lengths:
                yield from _records(pair, names[pair.chromosome], result.tree.names[tip])

    for tip, stem in compared_tips(result):
        path = destination.write(f"vcf/{stem}.vcf", pieces(tip))
        if destination.bgzip:
            from pysam import tabix_index

            is_long = max(lengths.values(), default=0) > LONGEST_FOR_PLAIN_INDEX
            with htslib_writing(path) as name:
                tabix_index(name, preset="vcf", csi=bool(is_long))


def _records(pair: Comparison, name: str, tip: str) -> Iterator[Piece]:
    old, new = capitals(pair.reference), capitals(pair.tip)
    if not len(new):
        _log.warning("%s has lost all of %s, which VCF cannot say.", tip, name)
        return
    blocks = pair.blocks
    variants = normalised_variants(old, new, blocks.start, blocks.other_start, blocks.length)
    # bcftools consensus compares REF with the reference's letters, unless ALT is symbolic.
    is_ambiguous = ~_IS_VCF_LETTER[[old[variants[:, 0]], new[variants[:, 2]]]]
    is_symbolic = is_ambiguous.all(axis=0) & (variants[:, 3] - variants[:, 2] == 1)
    if len(unmatched := variants[is_ambiguous.any(axis=0) & ~is_symbolic]):
        _log.warning(
            "%s's VCF has N for an ambiguity letter at %s:%d, the only anchor of an indel. For "
            "bcftools consensus, first change the reference's ambiguity letters to N.",
            tip,
            name,
            unmatched[0, 0] + 1,
        )
    head = np.frombuffer(f"{name}\t".encode(), np.uint8)
    for start in range(0, len(variants), _RECORDS_A_PIECE):
        piece = slice(start, start + _RECORDS_A_PIECE)
        yield partial(_render, head, old, new, variants[piece], is_symbolic[piece])


def _render(head: Bytes, old: Bytes, new: Bytes, variants: Ints, is_symbolic: Flags) -> bytes:
    letters = (variants[:, 1::2] - variants[:, ::2]).sum()
    fixed = len(head) + 2 * MOST_DIGITS + sum(map(len, _TEXTS))
    text = np.empty(letters + fixed * len(variants), np.uint8)
    return text[: _format(text, (head, *_TEXTS), old, new, variants, is_symbolic)].tobytes()


@kernel
def _format(
    text: Bytes,
    constants: tuple[Bytes, ...],
    old: Bytes,
    new: Bytes,
    variants: Ints,
    is_symbolic: Flags,
) -> int:
    head, no_id, no_info, deletion, genotype = constants
    at = 0
    for index in range(len(variants)):
        start, stop = variants[index, 0], variants[index, 1]
        at = put_slice(text, at, head, 0, len(head))
        at = put_number(text, at, start + 1)
        at = put_slice(text, at, no_id, 0, len(no_id))
        if is_symbolic[index]:
            at = _put_allele(text, at, old, start, start + 1)
            at = put_slice(text, at, deletion, 0, len(deletion))
            at = put_number(text, at, stop)
        else:
            at = _put_allele(text, at, old, start, stop)
            text[at] = TAB
            at = _put_allele(text, at + 1, new, variants[index, 2], variants[index, 3])
            at = put_slice(text, at, no_info, 0, len(no_info))
        at = put_slice(text, at, genotype, 0, len(genotype))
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
