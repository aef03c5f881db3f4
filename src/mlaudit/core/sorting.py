"""Put scores in order and tally them into cells of equal score.

NumPy sorts values several times faster than it sorts positions, so whatever has to travel with a
score (its label, or its position) rides in the low bits of an integer key.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlaudit.core.cells import complete_ranking, range_cells, score_ranges
from mlaudit.core.counts import Ranking
from mlaudit.core.formulas import weighted_sum
from mlaudit.core.keys import BLOCK_ROWS, Keys, labels_in, positive_cells, run_edges, sorted_keys
from mlaudit.core.ties import tally_few_scores
from mlaudit.core.types import Flags, Floats, Ints, Values

# Below this many rows, building keys costs more than it saves.
_FEW_ROWS = 2000
# A float32 that is widened has this many low bits of zero, which its key can give up for nothing.
_WIDENED_BITS = 29


class _Order(NamedTuple):
    rows: slice | Ints
    """From the highest score down."""
    edges: Flags | None
    """Where a run of equal scores starts, and where the last one ends; None if none tie."""

    def take(self, values: Values, part: slice = slice(None)) -> Values:
        if isinstance(self.rows, slice):
            return values[self.rows][part]
        return values.take(self.rows[part])


def sort_order(scores: NDArray[Any]) -> Ints:
    """The positions of the scores in ascending order; equal scores come in no set order."""
    if len(scores) < _FEW_ROWS:
        return scores.argsort()
    if order := _given_order(scores):
        return np.arange(len(scores))[order.rows][::-1].copy()
    return _sort_positions(scores)[0]


def _given_order(scores: Values) -> _Order | None:
    """The order of many scores that never rise, or never fall."""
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
    """Sort the neighbours whose scores differ, if at all, in the bits that the keys gave up.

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
    order = _given_order(scores) if complete or weight is not None else None
    keys = None if order else _keys_if_quicker(is_positive, scores, weight)
    if keys is None:
        ranks = None if order else tally_few_scores(is_positive, scores, weight)
        ranks = ranks or _tally_in_order(order or _find_order(scores), is_positive, scores, weight)
        return ranks if complete else _only_positive(ranks)
    if not complete:
        return Ranking(*positive_cells(keys.values), *_totals(is_positive, None))
    halves, labels = keys.values, labels_in(keys.values)
    halves >>= 1
    ranks = complete_ranking(labels, halves, _if_tied(run_edges(halves)), None)
    thresholds = keys.scores(ranks.thresholds).astype(scores.dtype, copy=False)
    return ranks._replace(thresholds=thresholds)


def tally_score_ranges(
    is_positive: Flags, scores: Values, weight: Floats | None = None
) -> Iterator[Ranking]:
    """The ranking in ranges that fit the processor's cache; their areas add up."""
    if len(scores) < _FEW_ROWS:
        return iter([_tally_in_order(_find_order(scores), is_positive, scores, weight)])
    if order := _given_order(scores):
        return _ranges_in_order(order, is_positive, weight)
    if keys := _keys_if_quicker(is_positive, scores, weight):
        return _ranges_of_keys(keys.values, is_positive)
    if ranks := tally_few_scores(is_positive, scores, weight):
        return iter([ranks])
    return _ranges_in_order(_find_order(scores), is_positive, weight)


def _ranges_of_keys(keys: Ints, is_positive: Flags) -> Iterator[Ranking]:
    totals = _totals(is_positive, None)
    start = caught = 0
    while start < len(keys):
        stop = start + BLOCK_ROWS
        if stop < len(keys):
            stop = int(keys.searchsorted(keys[stop] | 1, "right"))  # no cell is cut in two
        ranks = Ranking(*positive_cells(keys[start:stop], caught, start - caught), *totals)
        yield ranks
        start, caught = stop, int(ranks.tp[-1]) if len(ranks.tp) else caught


def _ranges_in_order(order: _Order, is_positive: Flags, weight: Floats | None) -> Iterator[Ranking]:
    totals, above = _totals(is_positive, weight), (0, 0)
    for part in score_ranges(len(is_positive), order.edges):
        labels = np.ascontiguousarray(order.take(is_positive, part))
        weights = None if weight is None else order.take(weight, part)
        edges = None if order.edges is None else order.edges[part.start : part.stop + 1]
        cells, above = range_cells(labels, edges, weights, above)
        yield Ranking(*cells, *totals)


def _keys_if_quicker(is_positive: Flags, scores: Values, weight: Floats | None) -> Keys | None:
    if weight is not None or len(scores) < _FEW_ROWS:
        return None
    return sorted_keys(is_positive, scores)


def _totals(is_positive: Flags, weight: Floats | None) -> tuple[Values, Values]:
    if weight is not None:
        return weighted_sum(weight, is_positive), weighted_sum(weight, ~is_positive)
    positives = np.count_nonzero(is_positive)
    return np.int64(positives), np.int64(len(is_positive) - positives)


def _only_positive(ranks: Ranking) -> Ranking:
    pos, neg, tp, fp, positives, negatives, _ = ranks
    kept = (pos > 0).nonzero()[0]
    return Ranking(pos[kept], neg[kept], tp[kept], fp[kept], positives, negatives)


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
