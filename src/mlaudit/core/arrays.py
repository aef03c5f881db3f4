"""Users' columns of numbers as checked NumPy arrays.

``what`` is always the name of the argument or column, for errors. Positions count from 0.
"""

from __future__ import annotations

import math
import numbers
import struct
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from mlaudit.core.types import Flags, Floats, Values
from mlaudit.messages import InputError

# A probability rounded to two decimals is off by this much at the most.
_ROUNDING = 0.005 + 1e-7
_MOST_ROUNDING_IN_A_ROW = 0.1
# ``argmax`` starts several times sooner than ``max``, but copies a strided or read-only array.
_SHORT = 1 << 14


def comes_from(library: str, values: Any, *kinds: str) -> bool:
    """Whether ``values`` is one of a library's types, without importing the library."""
    module = sys.modules.get(library)
    return isinstance(values, tuple(getattr(module, kind, ()) for kind in kinds))


def as_array(values: Any, what: str) -> Values:
    """Anything array-like as a plain array of one axis or more; a lone column becomes a vector."""
    if type(values) is not np.ndarray:
        values = _convert(values, what)
    if values.ndim == 1:
        return values
    if values.ndim == 0:
        raise InputError("values.not_a_column", what=what, type=type(values.item()).__name__)
    return values[:, 0] if values.ndim == 2 and values.shape[1] == 1 else values


def _convert(values: Any, what: str) -> Values:
    if isinstance(values, list | tuple):
        if values and isinstance(values[0], float):
            with suppress(struct.error):
                return _pack_floats(values)
        try:
            return np.asarray(values)
        except ValueError:
            raise InputError("values.ragged", what=what) from None
    if hasattr(type(values), "tocsr"):
        raise InputError("values.sparse", what=what)
    if hasattr(values, "mask") and comes_from("numpy.ma", values, "MaskedArray"):
        refuse_any(np.ma.getmaskarray(values), "values.missing_number", what)
    if comes_from("pandas", values, "Series"):
        values = values.values  # NumPy's own conversion probes a series slowly
    return np.asarray(values)


def _pack_floats(values: Sequence[Any]) -> Floats:
    """Several times quicker than NumPy's conversion, and it takes no text for a number."""
    packed = np.empty(len(values))
    for start in range(0, len(values), _SHORT):
        block = values[start : start + _SHORT]
        packed[start : start + _SHORT] = np.frombuffer(struct.Struct(f"{len(block)}d").pack(*block))
    return packed


def refuse_any(faults: Flags, key: str, what: str, values: Values = None) -> None:
    """Raise the error ``key`` about the first fault, if there is one."""
    if count := np.count_nonzero(faults):
        first = np.unravel_index(np.argmax(faults), faults.shape)
        value = None if values is None else values.item(first)
        position = int(first[0]) if first else 0
        raise InputError(key, what=what, position=position, count=int(count), value=value)


def smallest(array: Values) -> Any:
    """The least of one value or more, as a Python number; NaN if there is one."""
    return array.item(array.argmin()) if array.size < _SHORT else array.min().item()


def largest(array: Values) -> Any:
    """The greatest of one value or more, as a Python number; NaN if there is one."""
    return array.item(array.argmax()) if array.size < _SHORT else array.max().item()


def plain_flags(flags: Flags) -> Flags:
    """With every True stored as 1, so that the bytes can be added. Pillow's masks store 255."""
    stored = flags.view(np.uint8)
    return stored != 0 if flags.size and largest(stored) > 1 else flags


def is_missing(value: Any) -> bool:
    """None, NaN, NaT or pandas' NA."""
    return ((same := value == value) is not True and same is not np.True_) or value is None


def as_numbers(values: Any, what: str, *, columns_allowed: bool = False) -> Values:
    """An array of integers, float32 or float64, which may still hold NaN or infinity."""
    array = as_array(values, what)
    if array.ndim > 1 and (array.ndim > 1 + columns_allowed or not array.shape[1]):
        key = "values.not_a_matrix" if columns_allowed else "values.not_a_vector"
        raise InputError(key, what=what, shape=str(array.shape))
    dtype = array.dtype
    if dtype.char in "dflqiIhHbBLQ" and dtype.isnative:
        return array
    if dtype.kind in "biu":
        return array.astype(np.uint8 if dtype.kind == "b" else dtype.newbyteorder())
    if dtype.kind == "f":
        return array.astype(np.float32 if dtype.itemsize < 8 else np.float64)
    if isinstance(values, list | tuple):  # NumPy turns every item into text if one is text
        array = np.array(values, object).reshape(array.shape)
    return _from_objects(array, what)


def _from_objects(items: Values, what: str) -> Floats:
    def is_real(kind: type) -> bool:
        if issubclass(kind, numbers.Complex):
            return issubclass(kind, numbers.Real) and not issubclass(kind, np.timedelta64)
        return issubclass(kind, numbers.Number | np.bool_)  # Decimal is only a Number

    if strange := {kind for kind in set(map(type, items.flat)) if not is_real(kind)}:
        faults = np.reshape([type(item) in strange for item in items.flat], items.shape)
        first = items[faults][0]
        missing = np.ndim(first) == 0 and is_missing(first)
        refuse_any(
            faults, "values.missing_number" if missing else "values.not_numbers", what, items
        )
    return np.asarray(items, np.float64)


def as_scores(values: Any, what: str, *, columns_allowed: bool = False) -> Values:
    """Finite numbers: a vector or, if allowed, a matrix. Integers and float32 keep their type."""
    array = as_numbers(values, what, columns_allowed=columns_allowed)
    if array.size and not -math.inf < smallest(array) <= largest(array) < math.inf:
        refuse_any(np.isnan(array), "values.missing_number", what)
        refuse_any(np.isinf(array), "values.infinite", what, array)
    return array


def as_weights(values: Any, what: str) -> Floats:
    """A vector of finite weights, none of them negative."""
    return weights_and_range(values, what)[0]


def weights_and_range(values: Any, what: str) -> tuple[Floats, float, float]:
    """The same, with the least and the greatest, which checking them finds."""
    weights: Floats = as_numbers(values, what).astype(np.float64, copy=False)
    low, high = (smallest(weights), largest(weights)) if weights.size else (0.0, 0.0)
    if not 0 <= low <= high < math.inf:
        refuse_any(as_scores(weights, what) < 0, "values.negative_weight", what, weights)
    return weights, low, high


def check_aligned(**columns: Any) -> None:
    """Refuse columns whose rows cannot be paired by position. None is skipped."""
    first, rows, indexed = "", None, None
    for what, column in columns.items():
        if column is None:
            continue
        plain = type(column) is np.ndarray and column.ndim
        length = len(column) if plain else _count_rows(column, what)
        if rows is None:
            first, rows = what, length
        if length != rows:
            raise InputError("values.lengths", first=first, rows=rows, what=what, length=length)
        if not plain and comes_from("pandas", column, "Series", "DataFrame"):
            indexed = indexed or what
            if what != indexed and not column.index.equals(columns[indexed].index):
                raise InputError("values.indexes", first=indexed, what=what)
    if rows == 0:
        raise InputError("values.empty", what=first)


def _count_rows(column: Any, what: str) -> int:
    if isinstance(column, list | tuple):
        return len(column)
    shape = getattr(column, "shape", None)
    return int(shape[0]) if shape else len(as_array(column, what))


def check_shares(array: Values, what: str) -> None:
    """Refuse finite numbers outside [0, 1]."""
    if array.size and (smallest(array) < 0 or largest(array) > 1):
        refuse_any((array < 0) | (array > 1), "values.not_probabilities", what, array)


def check_probabilities(array: Values, what: str) -> None:
    """Refuse finite numbers outside [0, 1], and rows of a matrix that do not sum to 1."""
    check_shares(array, what)
    if array.ndim == 2:
        sums = np.einsum("ij->i", array, dtype=np.float64)
        slack = min(array.shape[1] * _ROUNDING, _MOST_ROUNDING_IN_A_ROW)
        refuse_any(np.abs(sums - 1) > slack, "values.row_sums", what, sums)
