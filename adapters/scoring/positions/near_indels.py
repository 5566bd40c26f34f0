"""The bases near where a true gap opens or closes."""

import numpy as np

from tree_sim.arrays import Ints
from tree_sim.intervals import Intervals, contains, union

from .runs import Runs
from .sequences import Sequences


def bases_near_indels(truth: Runs, layout: Runs, sequences: Sequences, distance: int) -> Intervals:
    """The bases within `distance` true columns of where any row's inner gap opens or closes.

    `layout` puts the columns of the tidied `truth` back in the order of the file.
    """
    layout = layout.within(union(truth.column_spans)).without_empty_columns().tidied()
    places = np.append(_gaps_within_runs(truth, layout), _gaps_at_ends(truth, layout, sequences))
    near = union(Intervals(places - distance, places + distance))
    columns = union(layout.in_columns(near).base_spans)
    spans = [union(part.in_columns(columns).base_spans) for part in truth.slices()]
    return union(*spans)


def _gaps_within_runs(truth: Runs, layout: Runs) -> Ints:
    """Where a run goes on from one piece of the layout to the next."""
    starts, stops = truth[truth.lengths > 1].column_spans
    entered = np.flatnonzero(contains(union(Intervals(starts + 1, stops)), layout.positions))
    return np.append(layout.column_spans.stops[entered - 1], layout.columns[entered])


def _gaps_at_ends(truth: Runs, layout: Runs, sequences: Sequences) -> Ints:
    """Where a run ends, but its sequence neither ends nor goes on in the next column."""

    def in_file(columns: Ints) -> Ints:
        pieces = np.searchsorted(layout.positions, columns, side="right") - 1
        found: Ints = columns + (layout.columns - layout.positions)[pieces]
        return found

    starts, stops = in_file(truth.columns), in_file(truth.column_spans.stops - 1) + 1
    ends = truth.positions + truth.lengths
    first_bases, last_ends = sequences.strand_bounds(truth.positions)
    closes, opens = truth.positions != first_bases, ends != last_ends
    for step in (1, -1):  # on the minus strand, the run that follows comes first
        goes_on = (np.roll(truth.positions, -step) == ends) & (np.roll(starts, -step) == stops)
        opens &= ~goes_on
        closes &= ~np.roll(goes_on, step)
    return np.append(starts[closes], stops[opens])
