"""Tally rows that are in order of falling score into cells of equal score.

``edges`` flags the first row of each cell, with one more flag for the end of the last. It is None
when no two scores tie.
"""

from __future__ import annotations

from functools import cache

import numpy as np

from mlaudit.core.counts import ByClass, Ranking
from mlaudit.core.types import Flags, Floats, Ints, Values

# ``reduceat`` is slow to start a run and quick along it, so it suits runs at least this long.
_LONG_RUN = 8
_VERY_LONG_RUN = 64
_FEWEST_RANGE_ROWS, _MOST_RANGE_ROWS = 1 << 14, 1 << 16

Cells = tuple[Values, Values, Values, Values]
"""``pos``, ``neg``, ``tp`` and ``fp``."""


def complete_ranking(
    is_positive: Flags, ordered: Values, edges: Flags | None, weight: Floats | None
) -> Ranking:
    """Every cell, with its score."""
    bounds = None if edges is None else edges.nonzero()[0]
    thresholds = ordered if bounds is None else ordered[bounds[:-1]]
    if weight is None:
        pos, neg, tp, fp = _count_cells(is_positive, bounds, (0, 0))
    else:
        pos = weight * is_positive
        neg = weight - pos
        # Row by row, as scikit-learn rounds them, so that a curve keeps the same points.
        tp, fp = np.add.accumulate(pos), np.add.accumulate(neg)
        if bounds is not None:
            sums, ends = _weigh_cells(is_positive, bounds, weight), bounds[1:] - 1
            pos, neg, tp, fp = sums.imag, sums.real, tp[ends], fp[ends]
    return Ranking(pos, neg, tp, fp, tp[-1], fp[-1], thresholds)


def range_cells(
    is_positive: Flags, edges: Flags | None, weight: Floats | None, above: ByClass
) -> tuple[Cells, ByClass]:
    """A score range's cells, of which those without a positive may be merged or left out.

    ``above`` is the negatives and positives in higher ranges. It is returned with this one added.
    """
    rows = len(is_positive)
    if edges is None or (distinct := np.count_nonzero(edges) - 1) == rows:
        if weight is None:
            return _count_untied(is_positive, above)
        return _weigh_untied(is_positive, weight, above)
    if distinct * _LONG_RUN > rows:
        edges = _edges_that_matter(is_positive, edges)
    bounds = edges.nonzero()[0]
    if weight is None:
        pos, neg, tp, fp = _count_cells(is_positive, bounds, above)
    else:
        sums = _weigh_cells(is_positive, bounds, weight)
        totals = np.add.accumulate(sums)
        totals += complex(*above)
        pos, neg, tp, fp = sums.imag, sums.real, totals.imag, totals.real
    return (pos, neg, tp, fp), (fp[-1], tp[-1])


def _edges_that_matter(is_positive: Flags, edges: Flags) -> Flags:
    """Merge neighbouring cells that each hold one negative, which changes no area."""
    kept = edges.copy()
    kept[1:-1] &= is_positive[:-1] | is_positive[1:] | ~(edges[:-2] & edges[2:])
    return kept


def _count_cells(is_positive: Flags, bounds: Ints | None, above: ByClass) -> Cells:
    """Overwrites ``bounds``."""
    if bounds is not None and len(bounds) * _VERY_LONG_RUN < len(is_positive):
        # With so few cells, a search is quicker than a running count of every row.
        fp, tp = bounds, is_positive.nonzero()[0].searchsorted(bounds) + above[1]
    else:
        tp = np.empty(len(is_positive) + 1, np.int64)
        tp[0], tp[1:] = above[1], is_positive
        np.add.accumulate(tp, out=tp)
        fp, tp = (np.arange(len(tp)), tp) if bounds is None else (bounds, tp.take(bounds))
    fp -= tp
    if any(above):
        fp += sum(above)
    return tp[1:] - tp[:-1], fp[1:] - fp[:-1], tp[1:], fp[1:]


def _weigh_cells(is_positive: Flags, bounds: Ints, weight: Floats) -> Values:
    """Each cell's negatives and positives, as the parts of a complex number.

    They are summed apart, because a difference of running totals would lose the small weights.
    """
    starts = bounds[:-1]
    sums = np.zeros(len(starts), complex)
    if len(starts) * _LONG_RUN < len(weight):
        part = weight * is_positive
        sums.imag = np.add.reduceat(part, starts)
        sums.real = np.add.reduceat(np.subtract(weight, part, out=part), starts)
        return sums
    cells = np.zeros(len(weight), np.intp)
    cells[starts[1:]] = 2
    np.add.accumulate(cells, out=cells)
    cells += is_positive
    np.add.at(sums.view(float), cells, weight)
    return sums


def _running_totals(above: ByClass, negatives: Floats, positives: Floats) -> ByClass:
    """Of each class, with ``above`` first.

    Each sum waits for the one before, so two as one complex number take the time of one.
    """
    both = np.zeros(max(len(negatives), len(positives)) + 1, complex)
    both[0] = complex(*above)
    fp, tp = both.real[: len(negatives) + 1], both.imag[: len(positives) + 1]
    fp[1:], tp[1:] = negatives, positives
    np.add.accumulate(both, out=both)
    return fp, tp


@cache
def _untied_constants() -> tuple[Ints, Ints, Ints]:
    """Ones, zeros and the numbers from 0, as many as a range has rows."""
    cells = np.zeros((3, _MOST_RANGE_ROWS), np.int64)
    cells[0], cells[2] = 1, np.arange(_MOST_RANGE_ROWS)
    cells.flags.writeable = False
    return cells[0], cells[1], cells[2]


def _count_untied(is_positive: Flags, above: ByClass) -> tuple[Cells, ByClass]:
    places = is_positive.nonzero()[0]
    (fp, tp), count = above, len(places)
    ones, zeros, earlier = _untied_constants()
    places -= earlier[:count]
    places += fp
    cells = ones[:count], zeros[:count], earlier[:count] + (tp + 1), places
    return cells, (fp + len(is_positive) - count, tp + count)


def _weigh_untied(is_positive: Flags, weight: Floats, above: ByClass) -> tuple[Cells, ByClass]:
    places = is_positive.nonzero()[0]
    pos = weight.take(places)
    if len(places) * _LONG_RUN < len(weight):
        # Add up the negatives between each positive and the next, so that fewer sums have to wait.
        negatives = np.empty(len(weight) + 1)
        negatives[0], negatives[1:] = 0, weight
        places += 1
        negatives[places] = 0
        passed, tp = _running_totals(above, np.add.reduceat(negatives, np.append(0, places)), pos)
        fp = passed[1:-1]
    else:
        passed, tp = _running_totals(above, weight.take((~is_positive).nonzero()[0]), pos)
        places -= _untied_constants()[2][: len(places)]
        fp = passed[places]
    return (pos, np.zeros(len(pos)), tp[1:], fp), (passed[-1], tp[-1])


def range_rows(rows: int) -> int:
    """How many of the rows to tally at once, unless that would cut a cell in two.

    Longer ranges take fewer calls. Their arrays should fit the processor's cache, and be small
    beside the input, or the allocator hands their memory back to the system after every range.
    """
    return min(max(rows // 16, _FEWEST_RANGE_ROWS), _MOST_RANGE_ROWS)
