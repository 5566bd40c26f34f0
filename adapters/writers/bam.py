"""bam/TIP.bam: each tip's contigs as assembly-style alignments to the reference node."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from tree_sim.arrays import Ints
from tree_sim.errors import InputError

from ..homology import shared_blocks
from ..results import Result
from .destination import Destination
from .genome import capitals, compared_tips, htslib_writing, reference_contigs
from .vcf import LONGEST_FOR_PLAIN_INDEX

#: A gapless block can bring three operations, and a record holds 65,535.
BLOCKS_A_RECORD = 20_000
PAIRS_A_RECORD = 10_000_000

_MATCH, _INSERTION, _DELETION, _SOFT_CLIP, _HARD_CLIP = 0, 1, 2, 4, 5
_UNMAPPED, _SUPPLEMENTARY = 4, 2048
_LONGEST_OPERATION, _LONGEST_CONTIG, _LONGEST_NAME = 2**28 - 1, 2**31 - 1, 254
_SURE = 60

Cigar = list[tuple[int, int]]


def write_bam(result: Result, destination: Destination) -> None:
    import pysam

    contigs = reference_contigs(result)
    lengths = {name: int(contig.node_lengths[result.reference]) for name, contig in contigs.items()}
    longest = max(lengths.values(), default=0)
    if longest > _LONGEST_CONTIG:
        raise InputError(f"a contig has {longest:,} bases, and BAM holds {_LONGEST_CONTIG:,}")
    folder = destination.folder / "bam"
    folder.mkdir(exist_ok=True)
    for tip, stem in compared_tips(result):
        header = pysam.AlignmentHeader.from_dict(
            {
                "HD": {"VN": "1.6", "SO": "coordinate"},
                "SQ": [{"SN": name, "LN": length} for name, length in lengths.items()],
            }
        )
        options: dict[str, Any] = {"format_options": [b"level=1"], "threads": destination.workers}
        with htslib_writing(folder / f"{stem}.bam") as path:
            with pysam.AlignmentFile(path, "wb", header=header, **options) as file:
                for record in _records(result, tip, partial(pysam.AlignedSegment, header)):
                    file.write(record)
            pysam.index("-c" if longest > LONGEST_FOR_PLAIN_INDEX else "-b", path)


def _records(result: Result, tip: int, new_record: Any) -> Iterator[Any]:
    """In order of position, and then the contigs that have no pair."""
    indices = {contig.name: i for i, contig in enumerate(reference_contigs(result).values())}
    unmapped = []
    for contig in (contig for contig in result.contigs if contig.node_lengths[tip]):
        name = f"{result.tree.names[tip]}.{contig.name}"
        if len(name.encode()) > _LONGEST_NAME:
            raise InputError(f"{name!r} is longer than the {_LONGEST_NAME} bytes of a name in BAM")
        letters = capitals(result, contig, tip)
        blocks = shared_blocks(result, contig, result.reference, tip)
        if not len(blocks):
            unmapped.append(record := new_record())
            record.query_name, record.flag = name, _UNMAPPED
            record.query_sequence = letters.tobytes()
            continue
        for position, start, stop, cigar in _stretches(blocks, len(letters)):
            record = new_record()
            record.query_name, record.flag = name, _SUPPLEMENTARY if start else 0
            record.reference_id, record.reference_start = indices[contig.name], position
            record.mapping_quality, record.cigartuples = _SURE, cigar
            record.query_sequence = letters[start:stop].tobytes()
            yield record
    yield from unmapped


def _stretches(blocks: Ints, length: int) -> Iterator[tuple[int, int, int, Cigar]]:
    """Each record's position, its bases [start, stop) of the tip, and its CIGAR."""
    blocks, firsts = _cut(blocks)
    gaps = np.zeros((len(blocks), 2), np.int64)
    gaps[:-1] = blocks[1:, :2] - blocks[:-1, :2] - blocks[:-1, 2:]
    sizes = np.column_stack([blocks[:, 2], gaps[:, 1], gaps[:, 0]])
    kinds = np.broadcast_to([_MATCH, _INSERTION, _DELETION], sizes.shape)
    for first, stop in pairwise([*firsts.tolist(), len(blocks)]):
        used = sizes[first:stop] > 0
        cigar = list(
            zip(kinds[first:stop][used].tolist(), sizes[first:stop][used].tolist(), strict=True)
        )
        position, start, _ = blocks[first].tolist()
        end = int(blocks[stop, 1] if stop < len(blocks) else blocks[-1, 1:].sum())
        left = _clip(_HARD_CLIP if first else _SOFT_CLIP, start)
        right = _clip(_HARD_CLIP if stop < len(blocks) else _SOFT_CLIP, length - end)
        yield (
            position,
            start if first else 0,
            end if stop < len(blocks) else length,
            left + cigar + right,
        )


def _cut(blocks: Ints) -> tuple[Ints, Ints]:
    """The blocks, split where a record starts, and the first of each record."""
    total = int(blocks[:, 2].sum())
    if total <= PAIRS_A_RECORD and len(blocks) <= BLOCKS_A_RECORD:
        return blocks, np.zeros(1, np.int64)
    before = np.cumsum(blocks[:, 2]) - blocks[:, 2]
    cuts = np.union1d(before[::BLOCKS_A_RECORD], np.arange(0, total, PAIRS_A_RECORD))[1:]
    cuts += np.isin(cuts, before)  # so that a record seldom ends in an indel
    cuts = np.unique(cuts[cuts < total])
    starts = np.union1d(before, cuts)
    owners = np.searchsorted(before, starts, side="right") - 1
    positions = blocks[owners, :2] + (starts - before[owners])[:, np.newaxis]
    pieces = np.column_stack([positions, np.diff(starts, append=total)])
    return pieces, np.searchsorted(starts, np.append(0, cuts))


def _clip(kind: int, length: int) -> Cigar:
    steps = range(0, length, _LONGEST_OPERATION)
    return [(kind, min(length - done, _LONGEST_OPERATION)) for done in steps]
