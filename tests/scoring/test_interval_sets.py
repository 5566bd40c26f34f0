"""Unions of intervals hold the same integers as Python's sets do."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tree_sim.intervals import Intervals, contains, cover, union

SPANS = st.lists(st.builds(lambda a, n: (a, a + n), st.integers(0, 40), st.integers(1, 9)))
PLACES = np.arange(50)


def as_intervals(spans):
    return Intervals(*np.array(spans, np.int64).reshape(-1, 2).T)


def as_set(spans):
    return {place for span in spans for place in range(*span)}


@given(SPANS, SPANS)
def test_a_union_contains_what_any_of_its_sets_does(one, other):
    merged = union(as_intervals(one), as_intervals(other))
    assert set(PLACES[contains(merged, PLACES)]) == as_set(one + other)
    assert (merged.starts[1:] > merged.stops[:-1]).all()


@given(SPANS)
def test_a_growing_union_tells_what_it_held_already(spans):
    edges = []
    for count, span in enumerate(spans):
        seen, places = cover(edges, *span), np.arange(*span)
        expected = as_set(spans[:count]) & as_set([span])
        assert set(places[contains(seen, places)]) == expected if expected else seen is None
