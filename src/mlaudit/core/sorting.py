"""Put scores in order and tally them into cells of equal score.

NumPy sorts values several times faster than it sorts positions, so whatever has to travel with a
score (its label, or its position) rides in the low bits of an integer key.
"""

from __future__ import annotations

import math

import numpy as np

from mlaudit.core.counts import Ranking
from mlaudit.core.types import Flags, Floats, Ints, Values

# Below this many rows, building keys costs more than it saves.
_FEW_ROWS = 2000
_LARGEST_EXACT_INTEGER = 2**53


def sort_order(scores: Values) -> Ints:
    """The positions of the scores in ascending order; equal scores come in no set order."""
    rows = len(scores)
    if rows < _FEW_ROWS:
        return np.asarray(scores.argsort())
    order = np.arange(rows, dtype=np.int64)
    if not _descents(scores[:: rows // 64]) and not _descents(scores):
        return order
    spare = (1 << (rows - 1).bit_length()) - 1
    keys = np.add(scores, 0.0, dtype=np.float64).view(np.int64)  # adding zero turns -0.0 into 0.0
    keys &= ~spare
    keys |= order
    keys.sort()
    negative = keys[: keys.searchsorted(0)]
    negative[:] = negative[::-1]  # read as integers, negative floats sort backwards
    close = np.bitwise_xor(keys[1:], keys[:-1], out=order[1:]).view(np.uint64) <= spare
    keys &= spare
    _mend(keys, scores, close)
    return keys


def _descents(values: Values) -> int:
    return int(np.count_nonzero(values[1:] < values[:-1]))


def _mend(order: Ints, scores: Values, close: Flags) -> None:
    """Sort the neighbours whose scores differ, if at all, in the bits that the keys gave up."""
    doubtful: slice | Ints = slice(None)
    if np.count_nonzero(close) < len(order) // 4:
        doubtful = (np.append(close, False) | np.append(False, close)).nonzero()[0]
    rows = order[doubtful]
    values = scores.take(rows)
    if descents := _descents(values):
        nearly_sorted = descents < len(values) // 64
        order[doubtful] = rows.take(values.argsort(kind="stable" if nearly_sorted else None))


def tally_ranking(
    is_positive: Flags, scores: Values, weight: Floats | None = None, *, complete: bool = False
) -> Ranking:
    """Cells of equal score, from the highest down, for one row or more with finite scores.

    A complete ranking has every distinct score, and thresholds. Otherwise there are only the
    cells that hold a positive, and no thresholds.
    """
    if weight is None and len(scores) >= _FEW_ROWS:
        keys = _descending_keys(scores)
        if keys is not None:
            keys |= is_positive
            keys.sort()
            return _all_cells(keys, scores) if complete else _positive_cells(keys)
    ranks = _tally_in_order(is_positive, scores, weight)
    if complete:
        return ranks
    kept = (ranks.pos > 0).nonzero()[0]
    pos, neg, tp, fp, positives, negatives, _ = ranks
    return Ranking(pos[kept], neg[kept], tp[kept], fp[kept], positives, negatives)


def _descending_keys(scores: Values) -> Ints | None:
    """Even integers that fall as the scores rise, or None if the scores leave no bit to spare."""
    if scores.dtype.kind != "f":
        largest = max(int(scores.max()), -int(scores.min()))
        if largest >= _LARGEST_EXACT_INTEGER:
            return None
        return np.multiply(scores, -2, dtype=np.int32 if largest < 1 << 30 else np.int64)
    width = 8 * scores.itemsize
    bits: Ints = scores.view(f"i{scores.itemsize}")
    # A float's bits rise with its size, and from 0 to just under 2 the top two are clear.
    if not int(np.bitwise_or.reduce(bits)) >> (width - 2):
        return bits * -2
    _, exponent = math.frexp(max(scores.max(), -scores.min()))
    try:
        with np.errstate(under="raise"):  # scaling by a power of two is exact until it underflows
            keys: Ints = (scores * 2.0 ** min(1 - exponent, 0)).view(bits.dtype)
    except FloatingPointError:
        return _descending_keys(scores.astype(np.float64)) if width < 64 else None
    factors = (keys < 0).view(np.int8) * np.int8(4) - np.int8(2)
    keys *= factors  # doubling drops the sign bit, which also makes -0.0 equal to 0.0
    return keys


def _run_edges(values: Values) -> Flags:
    """Where a run of equal values starts, with one more flag for the end of the last."""
    edges = np.empty(len(values) + 1, bool)
    edges[0] = edges[-1] = True
    np.not_equal(values[1:], values[:-1], out=edges[1:-1])
    return edges


def _labels_in(keys: Ints) -> Flags:
    low_bytes = keys.astype(np.uint8)
    low_bytes &= 1
    return low_bytes.view(bool)


def _positive_cells(keys: Ints) -> Ranking:
    """In sorted keys, a cell is a run of negatives and then a run of positives."""
    edges, is_positive = _run_edges(keys), _labels_in(keys)
    starts = (edges[:-1] & is_positive).nonzero()[0]
    positives = np.int64(np.count_nonzero(is_positive))
    if len(starts) == positives:
        pos, tp = np.ones(positives, np.int64), np.arange(1, positives + 1)
    else:
        pos = (edges[1:] & is_positive).nonzero()[0]
        pos -= starts
        pos += 1
        tp = np.add.accumulate(pos)
    tied_keys = keys.take(starts)
    tied_keys -= 1
    tied = (keys.take(starts - 1) == tied_keys).nonzero()[0]
    neg = np.zeros(len(starts), np.int64)
    neg[tied] = starts[tied] - keys.searchsorted(tied_keys[tied])
    fp = starts
    fp += pos
    fp -= tp
    return Ranking(pos, neg, tp, fp, positives, len(keys) - positives)


def _all_cells(keys: Ints, scores: Values) -> Ranking:
    is_positive = _labels_in(keys)
    keys >>= 1
    return _count_cells(is_positive, np.sort(scores)[::-1], _run_edges(keys))


def _tally_in_order(is_positive: Flags, scores: Values, weight: Floats | None) -> Ranking:
    order = sort_order(scores)[::-1]
    ordered = scores[order]
    edges = _run_edges(ordered)
    if weight is None:
        return _count_cells(is_positive[order], ordered, edges)
    neg = weight[order]
    pos = neg * is_positive[order]
    neg -= pos
    tp, fp = np.add.accumulate(pos), np.add.accumulate(neg)
    if np.count_nonzero(edges) < len(edges):
        bounds = edges.nonzero()[0]
        starts, ends = bounds[:-1], bounds[1:] - 1
        # Summed apart, because a difference of running totals would lose the small weights.
        pos, neg = np.add.reduceat(pos, starts), np.add.reduceat(neg, starts)
        tp, fp, ordered = tp[ends], fp[ends], ordered[starts]
    return Ranking(pos, neg, tp, fp, tp[-1], fp[-1], ordered)


def _count_cells(is_positive: Flags, ordered: Values, edges: Flags) -> Ranking:
    """The complete ranking of unweighted rows that are in descending order."""
    bounds = edges.nonzero()[0]
    pos = is_positive.astype(np.int64)
    if len(bounds) == len(edges):
        neg = 1 - pos
    else:
        starts = bounds[:-1]
        pos, ordered = np.add.reduceat(pos, starts), ordered[starts]
        neg = bounds[1:] - starts
        neg -= pos
    tp = np.add.accumulate(pos)
    fp = bounds[1:]
    fp -= tp
    return Ranking(pos, neg, tp, fp, tp[-1], fp[-1], ordered)


def tally_pairs(
    truth: Ints, classes: int, positive: int, scores: Values, weight: Floats | None = None
) -> Ranking:
    """One class against each class in turn, along a leading axis; only cells with a positive."""
    order = sort_order(scores)[::-1]
    truth = truth[order].astype(np.intp)
    cells = np.add.accumulate(_run_edges(scores[order])[:-1], dtype=np.intp)
    has_positive = np.zeros(cells[-1] + 1, np.intp)
    has_positive[cells[truth == positive]] = 1
    # Odd slots are the cells with a positive, and even slots the stretches between them.
    slots = 2 * np.add.accumulate(has_positive) - has_positive
    width = int(slots[-1]) + 1
    weight = None if weight is None else weight[order]
    counts = np.bincount(truth * width + slots[cells], weight, classes * width).reshape(-1, width)
    totals = counts.cumsum(axis=1)
    neg, fp, negatives = counts[:, 1::2], totals[:, 1::2], totals[:, -1]
    return Ranking(neg[positive], neg, fp[positive], fp, negatives[positive], negatives)
