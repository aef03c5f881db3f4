"""Tally rows that are in order of falling score into cells of equal score.

``edges`` flags the first row of each cell, with one more flag for the end of the last. It is None
when no two scores tie.
"""

from __future__ import annotations

from functools import cache

import numpy as np

from mlaudit.core.counts import ByClass, Ranking
from mlaudit.core.keys import BLOCK_ROWS
from mlaudit.core.types import Flags, Floats, Ints, Values

# ``reduceat`` is slow to start a run and quick along it, so it suits runs at least this long.
_LONG_RUN = 8
# A range has more arrays at once than a block does.
_RANGE_ROWS = BLOCK_ROWS // 2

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
    if edges is None or np.count_nonzero(edges) == len(edges):
        places = is_positive.nonzero()[0]
        if weight is None:
            return _count_untied(places, len(is_positive), above)
        return _weigh_untied(is_positive, places, weight, above)
    bounds = _edges_that_matter(is_positive, edges).nonzero()[0]
    if weight is None:
        pos, neg, tp, fp = _count_cells(is_positive, bounds, above)
    else:
        sums = _weigh_cells(is_positive, bounds, weight)
        totals = np.add.accumulate(sums)
        totals += complex(*above)
        pos, neg, tp, fp = sums.imag, sums.real, totals.imag, totals.real
    return (pos, neg, tp, fp), (fp[-1], tp[-1])


def _edges_that_matter(is_positive: Flags, edges: Flags) -> Flags:
    """Without those between two negatives that tie with nothing."""
    kept = edges.copy()
    kept[1:-1] &= is_positive[:-1] | is_positive[1:] | ~(edges[:-2] & edges[2:])
    return kept


def _count_cells(is_positive: Flags, bounds: Ints | None, above: ByClass) -> Cells:
    """Uses up ``bounds``."""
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


def _running_totals(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """Each sum waits for the one before, so two as one complex number take the time of one."""
    both = np.zeros(max(len(first), len(second)), complex)
    both.real[: len(first)], both.imag[: len(second)] = first, second
    np.add.accumulate(both, out=both)
    return both.real[: len(first)], both.imag[: len(second)]


@cache
def _single_positives() -> Values:
    """``pos``, ``neg`` and ``tp`` of the longest range of untied positives, shared by all."""
    cells = np.zeros((3, _RANGE_ROWS), np.int64)
    cells[0], cells[2] = 1, np.arange(1, _RANGE_ROWS + 1)
    cells.flags.writeable = False
    return tuple(cells)


def _count_untied(places: Ints, rows: int, above: ByClass) -> tuple[Cells, ByClass]:
    (fp, tp), count = above, len(places)
    pos, neg, caught = _single_positives()
    places -= caught[:count]
    places += fp + 1
    cells = pos[:count], neg[:count], caught[:count] + tp, places
    return cells, (fp + rows - count, tp + count)


def _weigh_untied(
    is_positive: Flags, places: Ints, weight: Floats, above: ByClass
) -> tuple[Cells, ByClass]:
    pos = weight.take(places)
    if len(places) * _LONG_RUN < len(weight):
        negatives = np.append(above[0], weight)
        negatives[places + 1] = 0
        gaps = np.add.reduceat(negatives, np.append(0, places + 1))
        passed, tp = _running_totals(gaps, pos)
        fp = passed[:-1]
    else:
        passed, tp = _running_totals(np.append(above[0], weight.compress(~is_positive)), pos)
        fp = passed[places - np.arange(len(places))]
    tp = tp + above[1]
    return (pos, np.zeros(len(pos)), tp, fp), (passed[-1], tp[-1] if len(tp) else above[1])


def score_ranges(rows: int, edges: Flags | None) -> list[slice]:
    """Ranges that fit the processor's cache, as far as no cell is cut in two."""
    ranges, start = [], 0
    while start < rows:
        stop = min(start + _RANGE_ROWS, rows)
        if edges is not None:
            stop += int(edges[stop:].argmax())
        ranges.append(slice(start, stop))
        start = stop
    return ranges
