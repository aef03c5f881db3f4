"""Put scores in order and tally them into cells of equal score.

Sorting takes most of the time, so the first of these that applies is used:

1. Scores that are already in order are not sorted.
2. Without weights, each score is packed with its label into one integer (``keys``). NumPy sorts
   values several times faster than it sorts positions.
3. Weighted rows that share a few scores are tallied by hashing (``ties``).
4. Each score is packed with its position, which then fetches the row's label and weight.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlaudit.core.arithmetic import weighted_sum
from mlaudit.core.cells import complete_ranking, range_cells, range_rows
from mlaudit.core.counts import Ranking
from mlaudit.core.keys import BLOCK_ROWS, run_edges, sorted_keys, split_keys
from mlaudit.core.ties import tally_few_scores
from mlaudit.core.types import Flags, Floats, Ints, Values

# Below this many rows, building keys costs more than it saves.
_FEW_ROWS = 2000
# A float32 that is widened has this many low bits of zero, which can hold a position without loss.
_WIDENED_BITS = 29

_Range = tuple[Flags, Flags | None, Floats | None]
"""The labels, edges and weights of whole cells, from the highest score down."""


class _Order(NamedTuple):
    rows: slice | Ints
    """From the highest score down."""
    edges: Flags | None
    """Where a run of equal scores starts, and where the last one ends; None if none tie."""

    def take(self, values: Values, part: slice = slice(None)) -> Values:
        if isinstance(self.rows, slice):
            return values[self.rows][part]
        return values.take(self.rows[part], mode="wrap")  # quicker than checking bounds


def sort_order(scores: NDArray[Any]) -> Ints:
    """The positions of the scores in ascending order; equal scores come in no set order."""
    if len(scores) < _FEW_ROWS:
        return scores.argsort()
    if order := _given_order(scores):
        return np.arange(len(scores))[order.rows][::-1].copy()
    return _sort_positions(scores)[0]


def _given_order(scores: Values) -> _Order | None:
    """The order of scores that came sorted either way; None if they did not, or are few."""
    if len(scores) < _FEW_ROWS:
        return None
    step = -1 if scores.item(0) < scores.item(-1) else 1
    sample = scores[:: step * (len(scores) // 16)].tolist()
    if sample != sorted(sample, reverse=True):
        return None
    higher, lower = (scores[:-1], scores[1:])[::step]
    edges = np.ones(len(scores) + 1, bool)
    np.greater(higher, lower, edges[1:-1])
    if np.count_nonzero(edges) == len(edges):
        return _Order(slice(None, None, step), None)
    if np.count_nonzero(higher < lower):
        return None
    return _Order(slice(None, None, step), np.ascontiguousarray(edges[::step]))


def _find_order(scores: Values) -> _Order:
    if len(scores) < _FEW_ROWS:
        rows = scores.argsort()[::-1]
        edges = run_edges(scores[rows])
    else:
        rising, tied = _sort_positions(scores)
        rows, edges = rising[::-1], ~tied[::-1]
    return _Order(rows, _if_tied(edges))


def _if_tied(edges: Flags) -> Flags | None:
    return edges if np.count_nonzero(edges) < len(edges) else None


def _sort_positions(scores: Values) -> tuple[Ints, Flags]:
    """The ascending order, and whether each place ties with the one before; False ends it."""
    rows = len(scores)
    spare = (1 << (rows - 1).bit_length()) - 1
    keys, places = np.empty(rows, np.int64), np.arange(min(rows, BLOCK_ROWS))
    for start in range(0, rows, BLOCK_ROWS):
        block = keys[start : start + BLOCK_ROWS]
        # Adding zero turns -0.0 into 0.0.
        np.add(scores[start : start + BLOCK_ROWS], 0.0, block.view(float), dtype=float)
        block &= ~spare
        block |= places[: len(block)]
        places += BLOCK_ROWS
    keys.sort()
    negative = keys[: keys.searchsorted(0)]
    negative[:] = negative[::-1]  # read as integers, negative floats sort backwards
    close = np.zeros(rows + 1, bool)
    for start in range(0, rows, BLOCK_ROWS):
        block = keys[start : start + BLOCK_ROWS + 1].view(np.uint64)
        close[start + 1 : start + len(block)] = (block[1:] ^ block[:-1]) <= spare
    keys &= spare
    if scores.dtype != np.float32 or spare >> _WIDENED_BITS:
        _sort_close_neighbours(keys, scores, close)
    return keys, close


def _sort_close_neighbours(order: Ints, scores: Values, close: Flags) -> None:
    """Sort the neighbours whose scores differ, if at all, in the bits that held the positions.

    ``close`` says whether each place is such a neighbour of the one before, and ends with False.
    It is left saying which of them tie.
    """
    if np.count_nonzero(close) < len(order) // 16:
        _sort_within(order, (close[1:] | close[:-1]).nonzero()[0], scores, close)
        return
    start = 0
    while start < len(order):
        stop = min(start + BLOCK_ROWS, len(order))
        stop += int(close[stop:].argmin())  # neighbours stay in one block
        _sort_within(order, slice(start, stop), scores, close)
        start = stop


def _sort_within(order: Ints, places: slice | Ints, scores: Values, close: Flags) -> None:
    rows = order[places]
    values = scores[rows]
    if descents := np.count_nonzero(values[1:] < values[:-1]):
        nearly_sorted = descents < len(values) // 64
        mended = values.argsort(kind="stable" if nearly_sorted else None)
        order[places], values = rows[mended], values[mended]
    close[places] = ~run_edges(values)[:-1]


def tally_ranking(
    is_positive: Flags, scores: Values, weight: Floats | None = None, *, complete: bool = False
) -> Ranking:
    """Cells of equal score, from the highest down, for one row or more with finite scores.

    A complete ranking has every distinct score, and thresholds, which may be a view of ``scores``.
    Otherwise there are only the cells that hold a positive, and no thresholds.
    """
    if not complete:
        return _join_positive_cells(list(tally_score_ranges(is_positive, scores, weight)))
    if order := _given_order(scores):
        return _tally_in_order(order, is_positive, scores, weight)
    if weight is None and len(scores) >= _FEW_ROWS and (keys := sorted_keys(is_positive, scores)):
        labels, edges = split_keys(keys.values)
        ranks = complete_ranking(labels, keys.values, _if_tied(edges), None)
        thresholds = keys.scores(ranks.thresholds).astype(scores.dtype, copy=False)
        return ranks._replace(thresholds=thresholds)
    if weight is not None and (few := tally_few_scores(is_positive, scores, weight)):
        return few
    return _tally_in_order(_find_order(scores), is_positive, scores, weight)


def tally_score_ranges(
    is_positive: Flags, scores: Values, weight: Floats | None = None
) -> Iterator[Ranking]:
    """The ranking in ranges that fit the processor's cache; their areas add up."""
    if len(scores) < _FEW_ROWS:
        return iter([_tally_in_order(_find_order(scores), is_positive, scores, weight)])
    if order := _given_order(scores):
        ranges = _ranges_in_order(order, is_positive, weight)
    elif weight is None and (keys := sorted_keys(is_positive, scores)):
        ranges = _ranges_of_keys(keys.values)
    elif weight is not None and (few := tally_few_scores(is_positive, scores, weight)):
        return iter([few])
    else:
        ranges = _ranges_in_order(_find_order(scores), is_positive, weight)
    return _tally_ranges(ranges, is_positive, weight)


def _ranges_of_keys(keys: Ints) -> Iterator[_Range]:
    step = range_rows(len(keys))
    while len(keys):
        stop = step if step >= len(keys) else keys.searchsorted(keys[step - 1] | 1, "right")
        yield *split_keys(keys[:stop]), None
        keys = keys[stop:]


def _ranges_in_order(order: _Order, is_positive: Flags, weight: Floats | None) -> Iterator[_Range]:
    rows, start, edges = len(is_positive), 0, None
    while start < rows:
        stop = min(start + range_rows(rows), rows)
        if order.edges is not None:
            stop += int(order.edges[stop:].argmax())
            edges = order.edges[start : stop + 1]
        part, start = slice(start, stop), stop
        labels = np.ascontiguousarray(order.take(is_positive, part))
        yield labels, edges, None if weight is None else order.take(weight, part)


def _tally_ranges(
    ranges: Iterator[_Range], is_positive: Flags, weight: Floats | None
) -> Iterator[Ranking]:
    rows, above = len(is_positive), (np.int64(0), np.int64(0))
    # A lone range ends with the totals, which saves a pass.
    totals = _totals(is_positive, weight) if rows > range_rows(rows) else None
    for labels, edges, weights in ranges:
        cells, above = range_cells(labels, edges, weights, above)
        yield Ranking(*cells, *(totals or above[::-1]))


def _totals(is_positive: Flags, weight: Floats | None) -> tuple[Values, Values]:
    if weight is not None:
        return weighted_sum(weight, is_positive), weighted_sum(weight, ~is_positive)
    positives = np.count_nonzero(is_positive)
    return np.int64(positives), np.int64(len(is_positive) - positives)


def _join_positive_cells(ranges: list[Ranking]) -> Ranking:
    cells = [np.concatenate(parts) for parts in zip(*(each[:4] for each in ranges), strict=True)]
    kept = slice(None) if cells[0].all() else (cells[0] > 0).nonzero()[0]
    pos, neg, tp, fp = (each[kept] for each in cells)
    return Ranking(pos, neg, tp, fp, ranges[0].positives, ranges[0].negatives)


def _tally_in_order(
    order: _Order, is_positive: Flags, scores: Values, weight: Floats | None
) -> Ranking:
    weight = None if weight is None else order.take(weight)
    return complete_ranking(order.take(is_positive), order.take(scores), order.edges, weight)


def tally_each_row(is_positive: Flags, scores: Values) -> Ranking:
    """A ranking of the columns in each row of a matrix.

    There is a cell for each column. Those that tie are counted in their last, and the others are
    empty, so that all rows have as many cells.
    """
    rows, width = scores.shape
    order = scores.argsort()[:, ::-1] + np.arange(0, rows * width, width)[:, None]
    ordered, ends = scores.take(order), np.ones(scores.shape, bool)
    np.not_equal(ordered[:, 1:], ordered[:, :-1], ends[:, :-1])
    pos = is_positive.take(order).astype(np.int64)
    tp = pos.cumsum(axis=1)
    fp = np.arange(1, width + 1) - tp
    if ends.all():
        return Ranking(pos, 1 - pos, tp, fp, tp[:, -1], fp[:, -1])
    tp, fp = (np.maximum.accumulate(total * ends, axis=1) for total in (tp, fp))
    return Ranking(np.diff(tp, prepend=0), np.diff(fp, prepend=0), tp, fp, tp[:, -1], fp[:, -1])


def tally_pairs(
    truth: Ints, classes: int, positive: int, scores: Values, weight: Floats | None = None
) -> Ranking:
    """One class against each class in turn, along a leading axis; only cells with a positive."""
    order = sort_order(scores)[::-1]
    truth = truth[order].astype(np.intp)
    cells = np.add.accumulate(run_edges(scores[order])[:-1], dtype=np.intp)
    has_positive = np.zeros(cells[-1] + 1, np.intp)
    has_positive[cells[truth == positive]] = 1
    # Odd slots are the cells with a positive, and even slots the gaps between them.
    slots = 2 * np.add.accumulate(has_positive) - has_positive
    width = int(slots[-1]) + 1
    weight = None if weight is None else weight[order]
    counts = np.bincount(truth * width + slots[cells], weight, classes * width).reshape(-1, width)
    totals = counts.cumsum(axis=1)
    neg, fp, negatives = counts[:, 1::2], totals[:, 1::2], totals[:, -1]
    return Ranking(neg[positive], neg, fp[positive], fp, negatives[positive], negatives)
