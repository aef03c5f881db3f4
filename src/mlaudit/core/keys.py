"""A score and its label in one integer, so that a plain sort of values ranks the rows.

Keys fall as scores rise, and the low bit is set for a positive. In sorted keys, a cell of equal
scores is therefore a run of negatives and then a run of positives.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mlaudit.core.arrays import largest, smallest
from mlaudit.core.types import Flags, Ints, Values

# Several passes over this many rows stay in the processor's cache.
BLOCK_ROWS = 1 << 15

_BITS = {4: np.dtype(np.int32), 8: np.dtype(np.int64)}
_Cells = tuple[Ints, Ints, Ints, Ints]


class Keys(NamedTuple):
    values: Ints
    """Sorted, so the highest score comes first."""
    source: np.dtype[Any]
    """The type of the numbers that were packed."""
    scale: float = 1.0
    """The power of two that they were multiplied by."""

    def scores(self, halves: Ints) -> Values:
        """The scores behind sorted keys that were shifted right by one bit, which are used up."""
        if self.source.kind != "f":
            return -halves
        first_negative = halves.searchsorted(halves.dtype.type(0), "right")
        scores = np.abs(halves, out=halves).view(self.source)
        scores[first_negative:] *= -1
        if self.scale != 1:
            scores /= self.scale
        return scores


def row_blocks(values: Values) -> Iterator[slice]:
    """Slices of a vector or of a matrix's rows, with about ``BLOCK_ROWS`` values in each."""
    step = max(BLOCK_ROWS * len(values) // max(values.size, 1), 1)
    return (slice(start, start + step) for start in range(0, len(values), step))


def sorted_keys(is_positive: Flags, scores: Values) -> Keys | None:
    """The rows' keys, or None if the scores leave no bit to spare."""
    low, high = smallest(scores), largest(scores)
    size, scale = max(high, -low), 1.0
    if scores.dtype.kind != "f":
        if size >= 1 << 62:
            return None
        keys: Ints = np.multiply(scores, -2, dtype="i4" if size < 1 << 30 else "i8")
        keys |= is_positive
    elif low >= 0 and high < 2:
        # A float's bits rise with its size, and under 2 they leave room to be doubled. Doubling
        # also drops the sign bit, which makes -0.0 equal to 0.0.
        keys = scores.view(_BITS[scores.itemsize]) * -2
        keys |= is_positive
    else:
        scale = 2.0 ** min(1 - math.frexp(size)[1], 0)
        try:
            keys = _signed_keys(is_positive, scores, scale)
        except FloatingPointError:
            return sorted_keys(is_positive, scores.astype(float)) if scores.itemsize < 8 else None
    keys.sort()
    return Keys(keys, scores.dtype, scale)


def _signed_keys(is_positive: Flags, scores: Values, scale: float) -> Ints:
    with np.errstate(under="raise"):  # scaling by a power of two is exact until it underflows
        keys: Ints = (scores * scale).view(_BITS[scores.itemsize])
    for start in range(0, len(keys), BLOCK_ROWS):
        block = keys[start : start + BLOCK_ROWS]
        signs = block >> (8 * keys.itemsize - 1)
        block <<= 1
        block ^= signs
        np.subtract(signs, block, out=block)  # with the line above, negates the positive scores
        block |= is_positive[start : start + BLOCK_ROWS]
    return keys


def labels_in(keys: Ints) -> Flags:
    low_bytes = keys.astype(np.uint8)
    low_bytes &= 1
    return low_bytes.view(bool)


def run_edges(values: Values) -> Flags:
    """Where a run of equal values starts, with one more flag for the end of the last."""
    edges = np.empty(len(values) + 1, bool)
    edges[0] = edges[-1] = True
    np.not_equal(values[1:], values[:-1], edges[1:-1])
    return edges


def positive_cells(keys: Ints, tp_above: int = 0, fp_above: int = 0) -> _Cells:
    """``pos``, ``neg``, ``tp`` and ``fp`` of the cells of sorted keys that hold a positive."""
    edges = run_edges(keys)
    heavily_tied = np.count_nonzero(edges) < len(keys) // 4
    pos, neg, tp, fp = (_cells_by_run if heavily_tied else _cells_by_row)(keys, edges)
    if tp_above or fp_above:
        tp += tp_above
        fp += fp_above
    return pos, neg, tp, fp


def _cells_by_run(keys: Ints, edges: Flags) -> _Cells:
    bounds = edges.nonzero()[0]
    distinct = keys[bounds[:-1]]
    runs = (distinct & 1).nonzero()[0]
    starts, stops = bounds[runs], bounds[1:][runs]
    pos = stops - starts
    tp = np.add.accumulate(pos)
    return pos, starts - bounds[distinct.searchsorted(distinct[runs] - 1)], tp, stops - tp


def _cells_by_row(keys: Ints, edges: Flags) -> _Cells:
    is_positive = labels_in(keys)
    starts = (edges[:-1] & is_positive).nonzero()[0]
    neg = np.zeros(len(starts), np.int64)
    last_negatives = ((keys[1:] ^ keys[:-1]) == 1).nonzero()[0]
    if len(last_negatives):
        shared = last_negatives + 1 - keys.searchsorted(keys[last_negatives])
        neg[starts.searchsorted(last_negatives)] = shared
    if len(starts) == np.count_nonzero(is_positive):
        tp = np.arange(len(starts) + 1)
        starts -= tp[:-1]
        return np.ones(len(starts), np.int64), neg, tp[1:], starts
    stops = (edges[1:] & is_positive).nonzero()[0]
    stops += 1
    pos = stops - starts
    tp = np.add.accumulate(pos)
    stops -= tp
    return pos, neg, tp, stops
