"""The tables that the drawing of events fills."""

import numpy as np

#: One genome-scale event. `first` and `last` are the ends of what it placed, or its junction.
EVENT = np.dtype(
    [
        ("time", np.float64),  # along the edge, in substitutions per site
        ("length", np.int64),  # in slots
        ("first", np.int64),  # twice a slot of all segments, and 1 for its far end
        ("last", np.int64),
        ("node", np.int32),
        ("source", np.int32),  # a mobile element's family, or the chromosome of a fission
        ("body", np.int32),  # the bases that a mobile element keeps
        ("tail", np.int32),
        ("kind", np.int8),
        ("strand", np.int8),  # minus if it placed the reverse complement
        ("stored_strand", np.int8),  # of a mobile element, along its slots
        ("tandem", np.bool_),
        ("placed", np.bool_),  # if not, nothing happened
    ],
    align=True,
)

NEW, COPY, REMOVE = range(3)
#: What an event does to one segment's bases. Moving and turning them takes no edit.
EDIT = np.dtype(
    [
        ("event", np.int32),
        ("segment", np.int32),
        ("slot", np.int32),  # the first that is copied or removed
        ("length", np.int32),
        ("host", np.int32),  # the slot after which the new ones are stored
        ("new_slot", np.int32),
        ("action", np.int8),
    ],
    align=True,
)

#: A key is (segment * SLOTS + slot) * 2, plus 1 for the end that faces the next slot.
SLOTS = 2**31
