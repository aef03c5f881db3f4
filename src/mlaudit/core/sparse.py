"""Sums over rows by two codes, such as group and class, in memory that the rows bound."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mlaudit.core.types import Ints, Values

_FEW_COLUMNS, _FEW_CELLS = 32, 1 << 16
# Sorting a row costs about as much as passing over this many cells.
_CELLS_A_ROW = 4


def listed_whole(shape: tuple[int, int]) -> bool:
    """A narrow or small table is quicker to keep with its empty cells."""
    return shape[1] <= _FEW_COLUMNS or math.prod(shape) <= _FEW_CELLS


@dataclass(frozen=True)
class SparseTable:
    """A table of the cells that hold rows or, if it is ``listed_whole``, of every cell."""

    shape: tuple[int, int]
    sums: Values
    """A line for each amount that was summed, with an entry for each listed cell."""
    places: Ints | None = None
    """Where the listed cells are, counted row by row. None if all are listed."""

    @classmethod
    def tally(
        cls, row: Ints, column: Ints, shape: tuple[int, int], amounts: Sequence[Values | None]
    ) -> SparseTable:
        """An amount of None counts the rows."""
        return cls._at(row.astype(np.intp) * shape[1] + column, shape, amounts)

    @classmethod
    def _at(
        cls, cells: Ints, shape: tuple[int, int], amounts: Sequence[Values | None]
    ) -> SparseTable:
        size, places = math.prod(shape), None
        if not listed_whole(shape) and size > _CELLS_A_ROW * len(cells):
            places, cells = np.unique(cells, return_inverse=True)
            size = len(places)
        sums = np.array([np.bincount(cells, each, size) for each in amounts])
        if places is None and not listed_whole(shape):
            places = np.flatnonzero(np.bincount(cells))
            sums = sums[:, places]
        return cls(shape, sums, places)

    def __add__(self, other: SparseTable) -> SparseTable:
        if self.places is None or other.places is None:
            return SparseTable(self.shape, self.sums + other.sums)
        sums = np.hstack([self.sums, other.sums])
        both = self._at(np.append(self.places, other.places), self.shape, [*sums])
        return SparseTable(self.shape, both.sums.astype(sums.dtype), both.places)

    @cached_property
    def cells(self) -> tuple[Ints, Ints]:
        """The row and the column of each listed cell."""
        places = np.arange(self.sums.shape[1]) if self.places is None else self.places
        return np.divmod(places, self.shape[1])

    def find(self, row: Ints, column: Ints) -> Ints:
        """Where these cells are among the listed ones."""
        cells = row.astype(np.intp) * self.shape[1] + column
        return cells if self.places is None else np.searchsorted(self.places, cells)

    def by_row(self, values: Values) -> Values:
        """Add up ``values``, one for each listed cell."""
        if self.places is None:
            return np.einsum("rc->r", values.reshape(self.shape), dtype=float)
        return np.bincount(self.cells[0], values, self.shape[0])

    def by_column(self, values: Values) -> Values:
        """Likewise. Any axes after the first are kept."""
        if self.places is None:
            whole = values.reshape(*self.shape, *values.shape[1:])
            return np.einsum("rc...->c...", whole, dtype=float)
        lines = values.reshape(len(values), math.prod(values.shape[1:])).T
        sums = [np.bincount(self.cells[1], line, self.shape[1]) for line in lines]
        return np.transpose(sums).reshape(-1, *values.shape[1:])

    def dot(self, factors: Values) -> Values:
        """Add up each listed cell's amounts, each times its factor for the cell's column."""
        if self.places is None:
            return np.einsum("arc,ac->rc", self.whole(), factors).ravel()
        return np.einsum("ai,ai->i", self.sums, factors.take(self.cells[1], axis=1))

    def unlisted(self, of_row: Values) -> Values:
        """Each column's sum over the cells that are not listed, if each holds its row's value."""
        if self.places is None:
            return np.zeros(self.shape[1])
        row, column = self.cells
        has_any = np.bincount(column, minlength=self.shape[1]) < self.shape[0]
        return (of_row.sum() - self.by_column(of_row[row])).clip(0) * has_any

    def whole(self) -> Values:
        """The sums of a table that is listed whole, each in its shape."""
        assert self.places is None
        return self.sums.reshape(-1, *self.shape)
