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


class Keys(NamedTuple):
    values: Ints
    """Sorted, so the highest score comes first."""
    source: np.dtype[Any]
    """The type of the numbers that were packed."""
    scale: float = 1.0
    """The power of two that they were multiplied by."""

    def scores(self, halves: Ints) -> Values:
        """The scores behind sorted keys that ``split_keys`` has halved. It overwrites them."""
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


def split_keys(keys: Ints) -> tuple[Flags, Flags]:
    """The labels and the ``run_edges`` of the scores. The keys are left without their label bit."""
    low_bytes = keys.astype(np.uint8)
    low_bytes &= 1
    keys >>= 1
    return low_bytes.view(bool), run_edges(keys)


def run_edges(values: Values) -> Flags:
    """Where a run of equal values starts, with one more flag for the end of the last."""
    edges = np.empty(len(values) + 1, bool)
    edges[0] = edges[-1] = True
    np.not_equal(values[1:], values[:-1], edges[1:-1])
    return edges
