"""Events, as models propose them and as the alignment store keeps and counts them."""

from typing import NamedTuple

from .arrays import Bytes, Ints, Ints32

SUBSTITUTION, INSERTION, DELETION = range(3)
KIND_NAMES = ("substitution", "insertion", "deletion")

#: In a kernel, events are the rows of an int32 array with these columns: the fields of `Events`.
KIND, POSITION, LENGTH = range(3)


class Events(NamedTuple):
    """A column for each field. An insertion goes before its position."""

    kind: Ints32
    position: Ints32
    length: Ints32


class EventLog(NamedTuple):
    """What some nodes' edges did to one segment, node by node and in order of replay.

    A position is within the segment as it then stood. The letters are each event's old bases and
    then its new ones.
    """

    events: Events
    node_offsets: Ints  # where each node's events start, and then their end
    letters: Bytes


class EventCounts(NamedTuple):
    """Each is [node, kind], on the edge above the node. Only constraints reject."""

    accepted: Ints
    accepted_bases: Ints
    rejected: Ints
    rejected_bases: Ints

    @classmethod
    def of(cls, table: Ints) -> "EventCounts":
        """From one array, whose last axis is the fields."""
        return cls(*table.transpose(2, 0, 1))

    @property
    def totals(self) -> dict[str, int]:
        """The accepted substitutions, insertions and deletions of the whole tree."""
        totals = self.accepted.sum(axis=0).tolist()
        return {f"{name}s": total for name, total in zip(KIND_NAMES, totals, strict=True)}
