"""vcf/TIP.vcf: each tip against the reference node, left-normalised and with no overlaps."""

import logging
from collections.abc import Iterator
from functools import partial

import numpy as np

from tree_sim.accelerate import inlined, kernel
from tree_sim.arrays import Bytes, Ints
from tree_sim.engine.lineage import with_room

from ..homology import shared_blocks
from ..results import AlignedContig, Result
from .destination import Destination, Piece
from .genome import capitals, compared_tips, htslib_writing, reference_contigs
from .text import MOST_DIGITS, TAB, put_number, put_slice

LONGEST_FOR_PLAIN_INDEX = 2**29

_RECORDS_A_PIECE = 2**16
_NO_ID, _REST = (np.frombuffer(text, np.uint8) for text in (b"\t.\t", b"\t.\tPASS\t.\tGT\t1\n"))
_IS_VCF_LETTER = np.isin(np.arange(256), list(b"ACGTN"))

_log = logging.getLogger("evolstm")


def write_vcf(result: Result, destination: Destination) -> None:
    contigs = reference_contigs(result)
    lengths = {name: contig.node_lengths[result.reference] for name, contig in contigs.items()}
    header = "".join(
        [
            "##fileformat=VCFv4.2\n##source=EvoLSTM\n",
            *(f"##contig=<ID={name},length={length}>\n" for name, length in lengths.items()),
            '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n',
            "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t",
        ]
    )

    def pieces(tip: int) -> Iterator[Piece]:
        yield f"{header}{result.tree.names[tip]}\n".encode()
        for name, contig in contigs.items():
            yield from _records(result, contig, name, tip)

    for tip, stem in compared_tips(result):
        path = destination.write(f"vcf/{stem}.vcf", pieces(tip))
        if destination.bgzip:
            from pysam import tabix_index

            is_long = max(lengths.values(), default=0) > LONGEST_FOR_PLAIN_INDEX
            with htslib_writing(path) as name:
                tabix_index(name, preset="vcf", csi=bool(is_long))


def _records(result: Result, contig: AlignedContig, name: str, tip: int) -> Iterator[Piece]:
    if not contig.node_lengths[tip]:
        _log.warning("%s has lost all of %s, which VCF cannot say.", result.tree.names[tip], name)
        return
    old, new = (capitals(result, contig, node) for node in (result.reference, tip))
    variants = normalised_variants(old, new, shared_blocks(result, contig, result.reference, tip))
    head = np.frombuffer(f"{name}\t".encode(), np.uint8)
    for start in range(0, len(variants), _RECORDS_A_PIECE):
        yield partial(_render, head, old, new, variants[start : start + _RECORDS_A_PIECE])


def _render(head: Bytes, old: Bytes, new: Bytes, variants: Ints) -> bytes:
    letters = (variants[:, 1::2] - variants[:, ::2]).sum()
    fixed = len(head) + MOST_DIGITS + len(_NO_ID) + 1 + len(_REST)
    text = np.empty(letters + fixed * len(variants), np.uint8)
    return text[: _format(text, (head, _NO_ID, _REST), old, new, variants)].tobytes()


@kernel
def _format(
    text: Bytes, constants: tuple[Bytes, Bytes, Bytes], old: Bytes, new: Bytes, variants: Ints
) -> int:
    head, no_id, rest = constants
    at = 0
    for index in range(len(variants)):
        at = put_slice(text, at, head, 0, len(head))
        at = put_number(text, at, variants[index, 0] + 1)
        at = put_slice(text, at, no_id, 0, len(no_id))
        at = put_slice(text, at, old, variants[index, 0], variants[index, 1])
        text[at] = TAB
        at = put_slice(text, at + 1, new, variants[index, 2], variants[index, 3])
        at = put_slice(text, at, rest, 0, len(rest))
    return at


@kernel
def normalised_variants(old: Bytes, new: Bytes, blocks: Ints) -> Ints:
    """Rows of start and stop in `old`, then in `new`. Between rows, the two are the same."""
    variants, count = np.empty(0, np.int64), 0
    old_end = new_end = 0
    for index in range(len(blocks) + 1):
        old_start, new_start, length = len(old), len(new), 0
        if index < len(blocks):
            old_start, new_start, length = blocks[index, 0], blocks[index, 1], blocks[index, 2]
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
        elif start and (_IS_VCF_LETTER[old[start - 1]] or stop == len(old) or new_stop == len(new)):
            start, new_start = start - 1, new_start - 1
        else:  # no letter on the left can anchor it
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
