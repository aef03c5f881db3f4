"""Which of the true labels were predicted, counted by label or by row."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mlaudit.core.types import Flags, Floats, Ints, Values
from mlaudit.metrics.indicators import Dense, Indicators, Sparse

# A table of this many flags stays in the processor's cache.
_BLOCK_CELLS = 1 << 19
# With more cells than this for each entry, a search is quicker than clearing tables.
_MOST_CELLS_AN_ENTRY = 256


class DenseOverlap(NamedTuple):
    truth: Dense
    both: Dense

    def hits_by_row(self) -> Ints:
        return self.both.count_by_row()

    def hits_and_misses(self, weight: Floats | None) -> tuple[Values, Values]:
        """Of each label."""
        missed = Dense(self.truth.cells ^ self.both.cells)
        return self.both.count_by_label(weight), missed.count_by_label(weight)


class SparseOverlap(NamedTuple):
    truth: Sparse
    found: Flags
    """Whether each of its entries was predicted."""

    def hits_by_row(self) -> Ints:
        return np.diff(self.truth.starts_among(self.found)).astype(np.int64)

    def hits_and_misses(self, weight: Floats | None) -> tuple[Values, Values]:
        cells = np.multiply(self.truth.labels, 2, dtype=self.truth.rows.dtype)
        cells += self.found
        sums = self.truth.sum_entries(cells, 2 * self.truth.shape[1], weight)
        return sums[1::2], sums[::2]


def find_overlap(truth: Indicators, predicted: Indicators) -> DenseOverlap | SparseOverlap:
    if isinstance(truth, Dense) and isinstance(predicted, Dense):
        return DenseOverlap(truth, Dense(truth.cells & predicted.cells))
    truth = truth.sparse()
    return SparseOverlap(truth, _found_in(truth, predicted.sparse()))


def _found_in(wanted: Sparse, held: Sparse) -> Flags:
    """Whether each entry of one matrix is in the other."""
    rows, width = held.shape
    sought, cells = wanted.cell_numbers(), held.cell_numbers()
    if rows * width > _MOST_CELLS_AN_ENTRY * (len(sought) + len(cells)):
        cells = np.append(cells, rows * width)
        cells.sort(kind="stable")  # they are in order already, unless labels were picked
        found: Flags = cells.take(cells.searchsorted(sought)) == sought
        return found
    found, step = np.empty(len(sought), bool), max(_BLOCK_CELLS // width, 1)
    for first in range(0, rows, step):
        last = min(first + step, rows)
        table = np.zeros((last - first) * width, bool)
        marked = cells[held.starts[first] : held.starts[last]] - first * width
        table[marked.astype(np.intp, copy=False)] = True
        entries = slice(wanted.starts[first], wanted.starts[last])
        found[entries] = table.take(sought[entries] - first * width)
    return found
