"""Where the driver meets genes. It calls these by address, so other runs do not compile them."""

from ..accelerate import kernel
from ..arrays import Bytes, Ints32, with_room
from ..coding.codes import CODON_GRADES
from ..coding.roles import BEAT, GRADE_SHIFT, ZONE_SHIFT, Exons, goes_on
from ..streams import Stream, uniform
from .lineage import INHERITING, JUDGING, Lineage
from .selection import Proposal, select
from .tracks import call_by_address, carry_out_verdicts, give_verdicts, inherit_tracks


def heed_genes(lineage: Lineage, roles: Ints32, exons: Exons) -> None:
    """For a lineage at the root. Its tracks are heeded too."""
    _begin(lineage, roles.copy(), exons)
    call_by_address(lineage, JUDGING.address(_judge), INHERITING.address(_inherit_roles))


@kernel
def _begin(lineage: Lineage, roles: Ints32, exons: Exons) -> None:
    lineage.roles, lineage.exons = roles, exons
    _draw_grades(roles, exons, lineage.stream)


@kernel
def _judge(lineage: Lineage, events: Ints32, new_bases: Bytes, mutations: Ints32) -> None:
    give_verdicts(lineage, events, mutations)
    sites = lineage.bases[: lineage.size], lineage.ids[: lineage.size]
    proposal, verdicts = (
        Proposal(events, new_bases, lineage.work.first_bases),
        lineage.work.verdicts,
    )
    select(*sites, lineage.roles, lineage.exons, proposal, lineage.stream, verdicts)
    carry_out_verdicts(lineage, events)


@kernel
def _inherit_roles(lineage: Lineage, position: int, length: int) -> None:
    inherit_tracks(lineage, position, length)
    lineage.roles = with_room(lineage.roles, lineage.id_count + length)
    left, roles = lineage.roles[lineage.ids[position - 1]], lineage.roles[lineage.id_count :]
    zone = left >> ZONE_SHIFT << ZONE_SHIFT if goes_on(left) else 0
    for index in range(length):
        roles[index] = zone | ((left & BEAT) + 1 + index) % 3
    _draw_grades(roles[: length * (zone > 0)], lineage.exons, lineage.stream)


@kernel
def _draw_grades(roles: Ints32, exons: Exons, stream: Stream) -> None:
    """A codon has the grade of its third base."""
    if len(exons.table) and exons.codon_factors[0] < exons.codon_factors[-1]:
        for index in range(len(roles)):
            roles[index] |= int(uniform(stream) * CODON_GRADES) << GRADE_SHIFT
