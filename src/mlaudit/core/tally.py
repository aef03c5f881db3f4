"""Count rows by their true and predicted classes.

Both columns hold codes from 0 to ``classes - 1``. Counts are int64, or float64 sums of weights.
"""

from __future__ import annotations

import numpy as np

from mlaudit.core.counts import Confusion
from mlaudit.core.keys import BLOCK_ROWS, row_blocks
from mlaudit.core.types import Floats, Ints, Values

_SMALL_MATRIX = 1024
_LANES = 16


def tally_matrix(
    truth: Ints, predicted: Ints, classes: int, weight: Floats | None = None, width: int = 0
) -> Values:
    """The confusion matrix: rows are true classes and columns are predicted ones.

    ``width`` is the number of columns, where it is not that of the classes.
    """
    width = width or classes
    if classes == width == 2 and weight is None:
        tp, fp, fn, tn = _count_binary(truth, predicted)
        return np.array([[tn, fp], [fn, tp]], np.int64)
    size = classes * width
    narrow = np.uint8 if size <= 1 << 8 else np.uint16 if size <= 1 << 16 else np.intp
    cells: Values = truth.astype(narrow)
    cells *= width
    cells += predicted.astype(narrow, copy=False)
    return tally_cells(cells, weight, size).reshape(classes, width)


def tally_cells(cells: Ints, weight: Floats | None, size: int) -> Values:
    """``np.bincount``, but quicker where many weighted rows share a few cells."""
    if weight is None or len(cells) < BLOCK_ROWS or size > _SMALL_MATRIX:
        return np.bincount(cells, weight, size)
    # An addition to a cell waits for the one before, so neighbouring rows add to separate copies.
    lanes = np.tile(np.arange(_LANES, dtype=np.uint16) * size, BLOCK_ROWS // _LANES)
    sums = np.zeros(_LANES * size)
    for block in row_blocks(cells):
        part = cells[block]
        np.add.at(sums, (part + lanes[: len(part)]).astype(np.intp), weight[block])
    return sums.reshape(_LANES, size).sum(axis=0)


def tally_confusion(
    truth: Ints, predicted: Ints, classes: int, weight: Floats | None = None
) -> Confusion:
    """Each class against the rest, in time and memory linear in the rows and the classes."""
    if classes == 2 and weight is None:
        tp, fp, fn, tn = _count_binary(truth, predicted)
        counts = np.array([tn, tp, fn, fp, fp, fn], np.int64)
        return Confusion(counts[:2], counts[2:4], counts[4:])
    if classes * classes <= max(_SMALL_MATRIX, len(truth) // 4):
        return Confusion.from_matrix(tally_matrix(truth, predicted, classes, weight))
    wrong = truth != predicted
    missed = np.bincount(truth.astype(np.intp) * 2 + wrong, weight, 2 * classes)
    flagged = np.bincount(predicted.astype(np.intp) * 2 + wrong, weight, 2 * classes)
    return Confusion(missed[::2], flagged[1::2], missed[1::2])


def _count_binary(truth: Ints, predicted: Ints) -> tuple[int, int, int, int]:
    tp = int(np.count_nonzero(truth & predicted))
    fp, fn = int(np.count_nonzero(predicted)) - tp, int(np.count_nonzero(truth)) - tp
    return tp, fp, fn, len(truth) - tp - fp - fn
