"""Where in the root each base of a lineage comes from."""

from typing import NamedTuple

import numpy as np

from ..accelerate import kernel
from ..arrays import Flags, Ints
from .lineage import PADDING, Lineage


class Origins(NamedTuple):
    """For each base of a sequence, its position on a contig of the root, counted from 0.

    A copy has its donor's, an inserted base its left neighbour's, and padding the nearest one.
    """

    contig: str
    positions: Ints
    is_inserted: Flags


def origins(lineage: Lineage) -> Origins:
    """Of the bases as they stand."""
    (contig, first, spacing), (ids, is_inserted, count) = lineage.place, _root_ids(lineage)
    along = np.clip(ids - PADDING, 0, count - 2 * PADDING - 1) * spacing
    return Origins(contig, first + along.astype(np.int64), is_inserted)


@kernel
def _root_ids(lineage: Lineage) -> tuple[Ints, Flags, int]:
    roots, is_inserted = np.arange(lineage.id_count), np.zeros(lineage.id_count, np.bool_)
    for new_id in range(lineage.root_size, lineage.id_count):
        donor = lineage.donors[new_id] if new_id < lineage.slotted else -1
        roots[new_id] = roots[donor if donor >= 0 else lineage.left_ids[new_id - lineage.root_size]]
        is_inserted[new_id] = donor < 0 or is_inserted[donor]
    ids = lineage.ids[: lineage.size]
    return roots[ids], is_inserted[ids], lineage.root_size
