"""Put scores in order and tally them into cells of equal score.

NumPy sorts values several times faster than it sorts positions, so whatever has to travel with a
score (its label, or its position) rides in the low bits of an integer key.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlaudit.core.counts import Ranking
from mlaudit.core.keys import BLOCK_ROWS, Keys, labels_in, positive_cells, run_edges, sorted_keys
from mlaudit.core.ties import tally_few_scores
from mlaudit.core.types import Flags, Floats, Ints, Values

# Below this many rows, building keys costs more than it saves.
_FEW_ROWS = 2000


def sort_order(scores: NDArray[Any]) -> Ints:
    """The positions of the scores in ascending order; equal scores come in no set order."""
    rows = len(scores)
    if rows < _FEW_ROWS:
        return scores.argsort()
    if step := _direction(scores):
        return np.arange(rows) if step > 0 else np.arange(rows - 1, -1, -1)
    spare = (1 << (rows - 1).bit_length()) - 1
    keys: Ints = np.add(scores, 0.0, dtype=float).view(np.int64)  # adding zero turns -0.0 into 0.0
    for start in range(0, rows, BLOCK_ROWS):
        block = keys[start : start + BLOCK_ROWS]
        block &= ~spare
        block |= np.arange(start, start + len(block))
    keys.sort()
    negative = keys[: keys.searchsorted(0)]
    negative[:] = negative[::-1]  # read as integers, negative floats sort backwards
    close = np.zeros(rows + 1, bool)
    for start in range(0, rows, BLOCK_ROWS):
        block = keys[start : start + BLOCK_ROWS + 1].view(np.uint64)
        close[start + 1 : start + len(block)] = (block[1:] ^ block[:-1]) <= spare
    keys &= spare
    _sort_close_neighbours(keys, scores, close)
    return keys


def _direction(scores: Values) -> int:
    """1 if many scores never fall, -1 if they never rise, and otherwise 0."""
    if len(scores) < _FEW_ROWS:
        return 0
    step = 1 if scores[0] <= scores[-1] else -1
    rising = scores[::step]
    return 0 if _descents(rising[:: len(scores) // 64]) or _descents(rising) else step


def _descents(values: Values) -> int:
    return int(np.count_nonzero(values[1:] < values[:-1]))


def _sort_close_neighbours(order: Ints, scores: Values, close: Flags) -> None:
    """Sort the neighbours whose scores differ, if at all, in the bits that the keys gave up.

    ``close`` says whether each place is such a neighbour of the one before, and ends with False.
    """
    if np.count_nonzero(close) < len(order) // 16:
        _sort_within(order, (close[1:] | close[:-1]).nonzero()[0], scores)
        return
    start = 0
    while start < len(order):
        stop = min(start + BLOCK_ROWS, len(order))
        stop += int(close[stop:].argmin())  # neighbours stay in one block
        _sort_within(order, slice(start, stop), scores)
        start = stop


def _sort_within(order: Ints, places: slice | Ints, scores: Values) -> None:
    rows = order[places]
    values = scores[rows]
    if descents := _descents(values):
        nearly_sorted = descents < len(values) // 64
        order[places] = rows[values.argsort(kind="stable" if nearly_sorted else None)]


def tally_ranking(
    is_positive: Flags, scores: Values, weight: Floats | None = None, *, complete: bool = False
) -> Ranking:
    """Cells of equal score, from the highest down, for one row or more with finite scores.

    A complete ranking has every distinct score, and thresholds, which may be a view of ``scores``.
    Otherwise there are only the cells that hold a positive, and no thresholds.
    """
    in_order = complete and _direction(scores)
    keys = None if in_order else _keys_if_quicker(is_positive, scores, weight)
    if keys is None:
        ranks = _tally_in_order(is_positive, scores, weight)
        return ranks if complete else _only_positive(ranks)
    if not complete:
        return Ranking(*positive_cells(keys.values), *_totals(is_positive))
    halves, labels = keys.values, labels_in(keys.values)
    halves >>= 1
    ranks = _count_cells(labels, halves)
    thresholds = keys.scores(ranks.thresholds).astype(scores.dtype, copy=False)
    return ranks._replace(thresholds=thresholds)


def tally_score_ranges(
    is_positive: Flags, scores: Values, weight: Floats | None = None
) -> Iterator[Ranking]:
    """The incomplete ranking in ranges that fit the processor's cache; their areas add up."""
    packed = _keys_if_quicker(is_positive, scores, weight)
    if packed is None:
        yield _only_positive(_tally_in_order(is_positive, scores, weight))
        return
    keys, totals = packed.values, _totals(is_positive)
    start = caught = 0
    while start < len(keys):
        stop = start + BLOCK_ROWS
        if stop < len(keys):
            stop = int(keys.searchsorted(keys[stop] | 1, "right"))  # no cell is cut in two
        ranks = Ranking(*positive_cells(keys[start:stop], caught, start - caught), *totals)
        yield ranks
        start, caught = stop, int(ranks.tp[-1]) if len(ranks.tp) else caught


def _keys_if_quicker(is_positive: Flags, scores: Values, weight: Floats | None) -> Keys | None:
    if weight is not None or len(scores) < _FEW_ROWS:
        return None
    return sorted_keys(is_positive, scores)


def _totals(is_positive: Flags) -> tuple[np.int64, np.int64]:
    positives = np.int64(np.count_nonzero(is_positive))
    return positives, len(is_positive) - positives


def _only_positive(ranks: Ranking) -> Ranking:
    pos, neg, tp, fp, positives, negatives, _ = ranks
    kept = (pos > 0).nonzero()[0]
    return Ranking(pos[kept], neg[kept], tp[kept], fp[kept], positives, negatives)


def _tally_in_order(is_positive: Flags, scores: Values, weight: Floats | None) -> Ranking:
    if weight is not None and (ranks := tally_few_scores(is_positive, scores, weight)):
        return ranks
    step = _direction(scores)
    order = slice(None, None, -step) if step else sort_order(scores)[::-1]
    ordered, is_positive = scores[order], is_positive[order]
    if weight is None:
        return _count_cells(is_positive, ordered)
    weight = weight[order]
    pos = weight * is_positive
    neg = weight - pos
    tp, fp = np.add.accumulate(pos), np.add.accumulate(neg)
    edges = run_edges(ordered)
    if np.count_nonzero(edges) < len(edges):
        bounds = edges.nonzero()[0]
        starts, ends = bounds[:-1], bounds[1:] - 1
        # Summed apart, because a difference of running totals would lose the small weights.
        pos, neg = np.add.reduceat(pos, starts), np.add.reduceat(neg, starts)
        tp, fp, ordered = tp[ends], fp[ends], ordered[starts]
    return Ranking(pos, neg, tp, fp, tp[-1], fp[-1], ordered)


def _count_cells(is_positive: Flags, ordered: Values) -> Ranking:
    """The complete ranking of unweighted rows that are in order."""
    bounds = run_edges(ordered).nonzero()[0]
    pos = is_positive.astype(np.int64)
    fp = bounds[1:]
    if len(fp) == len(ordered):
        neg = 1 - pos
    else:
        starts = bounds[:-1]
        pos, ordered = np.add.reduceat(pos, starts), ordered[starts]
        neg = fp - starts
        neg -= pos
    tp = np.add.accumulate(pos)
    fp -= tp
    return Ranking(pos, neg, tp, fp, tp[-1], fp[-1], ordered)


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
