"""bam/TIP.bam: each tip's contigs as assembly-style alignments to the reference node."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from tree_sim.arrays import Ints
from tree_sim.errors import InputError
from tree_sim.genomes import Blocks

from ..results import Result
from .destination import Destination
from .genome import capitals, compared_tips, comparisons, htslib_writing, reference_lengths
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

    lengths = reference_lengths(result)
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
    indices = np.cumsum(result.genome(result.reference).lengths > 0) - 1
    genome, unmapped = result.genome(tip), []
    for chromosome, _, parts, blocks in comparisons(result, tip):
        name, letters = f"{result.tree.names[tip]}.{genome.names[chromosome]}", capitals(parts)
        if not len(letters):
            continue
        if len(name.encode()) > _LONGEST_NAME:
            raise InputError(f"{name!r} is longer than the {_LONGEST_NAME} bytes of a name in BAM")
        if not len(blocks.length):
            unmapped.append(record := new_record())
            record.query_name, record.flag = name, _UNMAPPED
            record.query_sequence = letters.tobytes()
            continue
        for position, start, stop, cigar in _spans(blocks, len(letters)):
            record = new_record()
            record.query_name, record.flag = name, _SUPPLEMENTARY if start else 0
            record.reference_id, record.reference_start = int(indices[chromosome]), position
            record.mapping_quality, record.cigartuples = _SURE, cigar
            record.query_sequence = letters[start:stop].tobytes()
            yield record
    yield from unmapped


def _spans(blocks: Blocks, length: int) -> Iterator[tuple[int, int, int, Cigar]]:
    """Each record's position, its bases [start, stop) of the tip, and its CIGAR."""
    positions, starts, lengths, firsts = _cut(blocks)
    gaps = (np.append(np.diff(each) - lengths[:-1], 0) for each in (starts, positions))
    sizes = np.column_stack([lengths, *gaps])
    kinds = np.broadcast_to([_MATCH, _INSERTION, _DELETION], sizes.shape)
    for first, stop in pairwise([*firsts.tolist(), len(lengths)]):
        used = sizes[first:stop] > 0
        cigar = list(
            zip(kinds[first:stop][used].tolist(), sizes[first:stop][used].tolist(), strict=True)
        )
        position, start = int(positions[first]), int(starts[first])
        end = int(starts[stop] if stop < len(lengths) else starts[-1] + lengths[-1])
        left = _clip(_HARD_CLIP if first else _SOFT_CLIP, start)
        right = _clip(_HARD_CLIP if stop < len(lengths) else _SOFT_CLIP, length - end)
        yield (
            position,
            start if first else 0,
            end if stop < len(lengths) else length,
            left + cigar + right,
        )


def _cut(blocks: Blocks) -> tuple[Ints, Ints, Ints, Ints]:
    """The blocks' two starts and lengths, split where a record starts; each record's first."""
    total = int(blocks.length.sum())
    if total <= PAIRS_A_RECORD and len(blocks.length) <= BLOCKS_A_RECORD:
        return blocks.start, blocks.other_start, blocks.length, np.zeros(1, np.int64)
    before = np.cumsum(blocks.length) - blocks.length
    cuts = np.union1d(before[::BLOCKS_A_RECORD], np.arange(0, total, PAIRS_A_RECORD))[1:]
    cuts += np.isin(cuts, before)  # so that a record seldom ends in an indel
    cuts = np.unique(cuts[cuts < total])
    starts = np.union1d(before, cuts)
    owners = np.searchsorted(before, starts, side="right") - 1
    split, into = blocks.take(owners), starts - before[owners]
    firsts = np.searchsorted(starts, np.append(0, cuts))
    return split.start + into, split.other_start + into, np.diff(starts, append=total), firsts


def _clip(kind: int, length: int) -> Cigar:
    steps = range(0, length, _LONGEST_OPERATION)
    return [(kind, min(length - done, _LONGEST_OPERATION)) for done in steps]
