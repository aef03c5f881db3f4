"""Matrices that say which labels each row has. A sparse one costs only what its entries do."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from mlaudit.core.arithmetic import weighted_sum
from mlaudit.core.arrays import as_array, as_numbers, comes_from, plain_flags
from mlaudit.core.keys import BLOCK_ROWS, row_blocks
from mlaudit.core.types import Flags, Floats, Ints, Values
from mlaudit.messages import InputError


class SparseMatrix(Protocol):
    """Any of SciPy's sparse matrices and arrays."""

    def tocsr(self) -> object: ...


Targets: TypeAlias = ArrayLike | SparseMatrix


@dataclass
class Dense:
    cells: Flags

    @property
    def shape(self) -> tuple[int, ...]:
        return self.cells.shape

    def count_by_row(self) -> Ints:
        return _count(self.cells, axis=1)

    def count_by_label(self, weight: Floats | None) -> Values:
        if weight is None:
            return _count(self.cells, axis=0)
        return weighted_sum(weight, self.cells.T)

    def take_labels(self, labels: Ints) -> Dense:
        return Dense(self.cells[:, labels])

    def flags(self, rows: slice) -> Flags:
        return self.cells[rows]

    def columns(self) -> Iterator[Flags]:
        return columns_of(self.cells)

    def sparse(self) -> Sparse:
        labels = np.flatnonzero(self.cells) % self.shape[1]
        return Sparse(self.shape, _running_totals(self.count_by_row()), labels)


@dataclass
class Sparse:
    """Row ``i`` has the labels ``labels[starts[i]:starts[i + 1]]``, in any order."""

    shape: tuple[int, ...]
    starts: Ints
    labels: Ints

    @cached_property
    def rows(self) -> Ints:
        """The row of each entry, in a type that can number the cells too."""
        dtype = np.int32 if self.shape[0] * self.shape[1] < 1 << 30 else np.int64
        steps: Ints = np.zeros(len(self.labels) + 1, dtype)
        np.add.at(steps, self.starts[1:-1], dtype(1))  # np.repeat is slower on uneven runs
        return np.add.accumulate(steps, dtype=dtype, out=steps)[:-1]

    def count_by_row(self) -> Ints:
        counts: Ints = np.subtract(self.starts[1:], self.starts[:-1], dtype=np.int64)
        return counts

    def count_by_label(self, weight: Floats | None) -> Values:
        return self.sum_entries(self.labels, self.shape[1], weight)

    def sum_entries(self, cells: Ints, size: int, weight: Floats | None) -> Values:
        """The entries' number, or their rows' weight, in each of the cells that they are put in."""
        sums = np.zeros(size, np.int64 if weight is None else float)
        for start in range(0, len(cells), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            added = 1 if weight is None else weight.take(self.rows[block])
            np.add.at(sums, cells[block].astype(np.intp, copy=False), added)
        return sums

    def starts_among(self, kept: Flags) -> Ints:
        return _running_totals(kept, self.starts.dtype).take(self.starts)

    def take_entries(self, kept: Flags) -> Sparse:
        return Sparse(self.shape, self.starts_among(kept), self.labels.compress(kept))

    def take_labels(self, labels: Ints) -> Sparse:
        places = np.full(self.shape[1], -1)
        places[labels] = np.arange(len(labels))
        moved = Sparse((self.shape[0], len(labels)), self.starts, places.take(self.labels))
        return moved.take_entries(moved.labels >= 0)

    def cell_numbers(self) -> Ints:
        cells = self.rows * self.shape[1]
        cells += self.labels
        return cells

    def flags(self, rows: slice) -> Flags:
        """Some rows in full, to go with their scores."""
        first, last, _ = rows.indices(self.shape[0])
        entries = slice(self.starts[first], self.starts[last])
        flags = np.zeros((last - first, self.shape[1]), bool)
        flags[self.rows[entries] - first, self.labels[entries]] = True
        return flags

    def columns(self) -> Iterator[Flags]:
        narrow = self.labels.astype(np.min_scalar_type(self.shape[1]))  # for a radix sort
        rows = self.rows.take(narrow.argsort(kind="stable"))
        for positives in np.split(rows, self.count_by_label(None).cumsum()[:-1]):
            flags = np.zeros(self.shape[0], bool)
            flags[positives] = True
            yield flags

    def sparse(self) -> Sparse:
        return self


Indicators: TypeAlias = Dense | Sparse


def _count(cells: Flags, axis: int) -> Ints:
    narrow = np.min_scalar_type(cells.shape[axis])  # several times quicker to add
    counts: Ints = cells.view(np.uint8).sum(axis, narrow).astype(np.int64)
    return counts


def _running_totals(counts: Values, dtype: Any = np.int64) -> Ints:
    totals = np.zeros(len(counts) + 1, dtype)
    totals[1:] = counts
    np.add.accumulate(totals, dtype=dtype, out=totals)
    return totals


def columns_of(matrix: Values) -> Iterator[Values]:
    """Each column, contiguous. They are copied several at a time, as they share cache lines."""
    if matrix.flags.f_contiguous:
        yield from matrix.T
        return
    for first in range(0, matrix.shape[1], 16):
        part = matrix[:, first : first + 16]
        columns = np.empty(part.shape[::-1], part.dtype)
        for start in range(0, len(part), 1024):
            columns[:, start : start + 1024] = part[start : start + 1024].T
        yield from columns


def is_multilabel(values: Any) -> bool:
    """Whether there are two columns or more. A single column holds classes."""
    shape: tuple[int, ...] = getattr(values, "shape", ())
    if len(shape) > 1:
        return shape[1] > 1
    if not (isinstance(values, list | tuple) or (shape and _may_hold_lists(values))):
        return False
    first: Any = next(iter(values), ())
    if isinstance(first, list | tuple):
        return len(first) > 1
    return math.prod(getattr(first, "shape", ())) > 1


def _may_hold_lists(column: Any) -> bool:
    if comes_from("polars", column, "Series"):
        return bool(column.dtype.is_nested())
    return getattr(getattr(column, "dtype", None), "kind", "") == "O"


def as_indicators(values: Any, what: str) -> Indicators:
    """A matrix of nothing but 0 and 1, or booleans."""
    if comes_from("pandas", values, "DataFrame") and all(map(_omits_zeros, values.dtypes)):
        values = values.sparse.to_coo()
    if hasattr(type(values), "tocsr"):
        return _from_sparse(values, what)
    if len(getattr(values, "shape", ())) == 1:  # a column of lists
        values = values.to_list() if comes_from("polars", values, "Series") else list(values)
    array = (
        _from_lists(values, what) if isinstance(values, list | tuple) else as_array(values, what)
    )
    if array.ndim != 2:
        raise InputError("metrics.not_indicators", what=what, shape=str(array.shape))
    if array.dtype.kind == "b":
        return Dense(plain_flags(array))
    if array.dtype.kind not in "iuf":
        try:
            array = as_numbers(array, what, columns_allowed=True)
        except InputError as error:
            if error.message.key == "values.missing_number":
                raise
            found = error.message.values
            raise _not_zero_or_one(what, found["position"], found["value"]) from None
    return _from_numbers(array, what)


def _from_numbers(array: Values, what: str) -> Dense:
    lines = array.T if array.flags.f_contiguous else array  # read in the order of memory
    ones = np.empty(lines.shape, bool)
    for block in row_blocks(lines):
        found = np.count_nonzero(np.equal(lines[block], 1, ones[block]))
        if found < np.count_nonzero(lines[block] != 0):
            row, column = divmod(int(np.argmax((array != 0) & (array != 1))), array.shape[1])
            raise _not_zero_or_one(what, row, array.item(row, column))
    return Dense(ones if lines is array else ones.T)


def _omits_zeros(dtype: Any) -> bool:
    return isinstance(fill := getattr(dtype, "fill_value", None), int | float) and fill == 0


def _from_lists(rows: Any, what: str) -> Values:
    if set(map(type, rows)) <= {list, tuple}:
        if len(set(map(len, rows))) > 1:
            raise InputError("metrics.label_lists", what=what)
        with suppress(TypeError, ValueError):  # only integers from 0 to 255 make bytes
            return np.frombuffer(b"".join(map(bytearray, rows)), np.uint8).reshape(len(rows), -1)
    array = as_array(rows, what)
    # NumPy turns every item into text if one is text.
    return np.array(rows, object) if array.dtype.kind == "U" else array


def _from_sparse(matrix: Any, what: str) -> Sparse:
    if len(matrix.shape) != 2:
        raise InputError("metrics.not_indicators", what=what, shape=str(matrix.shape))
    known = getattr(matrix, "has_canonical_format", False)  # a matrix remembers; its copy does not
    matrix = matrix.tocsr()
    if not (known or matrix.has_canonical_format):
        matrix = matrix.copy()
        matrix.sum_duplicates()
    stored = Sparse(matrix.shape, matrix.indptr, matrix.indices[: matrix.nnz])
    values = matrix.data[: matrix.nnz]
    ones = values == 1
    if ones.all():
        return stored
    if len(faults := np.flatnonzero(~ones & (values != 0))):
        raise _not_zero_or_one(what, stored.rows.item(faults[0]), values.item(faults[0]))
    return stored.take_entries(ones)


def _not_zero_or_one(what: str, row: int, value: Any) -> InputError:
    if value != value:
        return InputError("values.missing_number", what=what, position=row)
    key = "metrics.text_indicators" if isinstance(value, str) else "metrics.not_zero_or_one"
    if isinstance(value, float) and not value.is_integer():
        key = "metrics.continuous_indicators"
    return InputError(key, what=what, position=row, value=value)
