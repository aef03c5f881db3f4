"""Users' class labels, in any container, as sorted classes and small integer codes."""

from __future__ import annotations

import itertools
import math
import numbers
import sys
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from mlaudit.core.arrays import (
    as_array,
    comes_from,
    is_missing,
    largest,
    plain_flags,
    refuse_any,
    smallest,
)
from mlaudit.core.text import NO_AND_YES, fold_text, match_label
from mlaudit.core.types import Flags, Ints, Label, Labels, Values
from mlaudit.messages import InputError

MOST_CLASSES = 10_000
"""The limit in an audit, whether the labels come from a table or as values."""

# The classes in a sample of this many rows are usually all of them, which is quick to confirm.
_SAMPLE_ROWS = 4096
_FEW_CLASSES = 4
# Python reads a shorter column of text sooner than NumPy or polars gets going.
_FEW_ROWS = 2000
_WIDEST_TABLE = 1 << 16
_BOOLEANS = {bool, np.bool_}
_NO_LABELS = Labels((), np.empty(0, np.uint8))
_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


def encode(values: Any, what: str) -> Labels:
    """The classes present, as sorted plain Python values, and each row's index among them.

    1, 1.0 and True are one class; only a column of nothing but booleans keeps them. Missing,
    continuous or mixed labels are errors. The codes may share memory with ``values``.
    """
    if type(values) is not np.ndarray or values.ndim != 1:
        if isinstance(values, list | tuple):
            return _from_objects(values, what)
        if (labels := _from_library(values, what)) is not None:
            return labels
        _check_single_label(getattr(values, "shape", ()), what)  # a sparse matrix is no array
        values = as_array(values, what)
        _check_single_label(values.shape, what)
    if not len(values):
        return _NO_LABELS
    kind = values.dtype.kind
    if kind in "iu":
        return _from_integers(values)
    if kind == "b":
        return _from_bits(plain_flags(values).view(np.uint8), (False, True))
    if kind == "f":
        return _from_floats(values, what)
    if kind in "UT":
        return _from_text(values, what)
    return _from_objects(values.tolist() if kind == "O" else list(values), what)


def unite(*columns: Labels) -> list[Labels]:
    """The same columns, coded on the sorted classes of them all."""
    # True equals 1, so the types have to agree as well.
    if len({(classes, *map(type, classes[:1])) for classes, _ in columns}) == 1:
        return list(columns)
    classes = _sorted_classes([label for column in columns for label in column.classes])
    return [recode(column, classes) for column in columns]


def recode(column: Labels, classes: tuple[Label, ...]) -> Labels:
    """The column coded on ``classes``, which hold all of its own, in any order."""
    if classes[: len(column.classes)] == column.classes:
        return Labels(classes, column.codes)
    index = {label: code for code, label in enumerate(classes)}
    table = np.array([index[label] for label in column.classes], _code_type(len(classes)))
    return Labels(classes, table.take(column.codes))


def drop_absent(column: Labels) -> Labels:
    """Without the classes that no row holds."""
    present = _from_integers(column.codes)
    return Labels(tuple(column.classes[int(code)] for code in present.classes), present.codes)


def take_rows(column: Labels, rows: Flags) -> Labels:
    """The flagged rows, and only the classes that they hold."""
    return drop_absent(Labels(column.classes, column.codes.compress(rows)))


def decode(column: Labels) -> tuple[Label, ...]:
    """Each row's class."""
    return tuple(column.classes[code] for code in column.codes.tolist())


def sort_values(values: Iterable[Label]) -> list[Label]:
    """Numbers, then words. Sorting them apart needs no key, which is several times faster."""
    values = list(values)
    words = sorted(value for value in values if isinstance(value, str))
    return [*sorted(value for value in values if not isinstance(value, str)), *words]


def default_positive(classes: Sequence[Label]) -> Label | None:
    """1 for classes among {0, 1} or {-1, 1}, True for booleans, and otherwise None."""
    found = set(classes)
    if not found or not (found <= {0, 1} or found <= {-1, 1}):
        return None
    return True if isinstance(classes[0], bool) else 1


def choose_positive(classes: Sequence[Label], wanted: Any, *, typed: bool = False) -> Label | None:
    """The class that is ``wanted``, or else the evident one; None when there is no such class.

    Where people ``typed`` the labels, any spelling of a class will do, and "yes" is evident.
    """
    if wanted is not None and not typed:
        return classes[classes.index(wanted)] if wanted in classes else None
    if wanted is not None:
        return match_label(wanted, classes)
    if not (typed and all(isinstance(label, str) for label in classes)):
        return default_positive(classes)
    spelt = {fold_text(str(label)): label for label in classes}
    return next((spelt[yes] for no, yes in NO_AND_YES if spelt.keys() == {no, yes}), None)


def _code_type(classes: int) -> type[np.integer[Any]]:
    return np.uint8 if classes <= 1 << 8 else np.uint16 if classes <= 1 << 16 else np.uint32


def _sample(values: Values, rows: int) -> Values:
    return values[:: (len(values) // rows) | 1]


def _check_single_label(shape: tuple[int, ...], what: str) -> None:
    if len(shape) > 1 and shape[1:] != (1,):
        raise InputError("values.multilabel", what=what, shape=str(tuple(shape)))


def _from_library(values: Any, what: str) -> Labels | None:
    """Text and categories are coded fastest by the library that holds them."""
    if comes_from("pandas", values, "Series", "Index", "Categorical"):
        if values.dtype.name == "category":
            held = getattr(values, "array", values)
            codes, distinct = held.codes, held.categories
        elif values.dtype.kind in "OU" and values.dtype != object:
            codes, distinct = values.array.factorize()
        else:
            return None
        refuse_any(codes < 0, "values.missing_label", what)
        return _with_names(_from_integers(codes), distinct.tolist(), what) if len(codes) else None
    if comes_from("polars", values, "Series") and len(values):
        polars = sys.modules["polars"]
        if values.null_count():
            refuse_any(values.is_null().to_numpy(), "values.missing_label", what)
        if not isinstance(values.dtype, polars.String | polars.Enum | polars.Categorical):
            return None
        if len(values) < _FEW_ROWS:
            return _from_objects(values.to_list(), what)
        if values.dtype == polars.String:
            values = values.cast(polars.Enum(values.unique()))
        column = _from_integers(values.to_physical().to_numpy())
        distinct = values.unique()
        names = dict(zip(distinct.to_physical().to_list(), distinct.to_list(), strict=True))
        return _with_names(column, names, what)
    return None


def _from_bits(bits: Ints, pair: tuple[Label, Label]) -> Labels:
    ones = np.count_nonzero(bits)
    if ones == len(bits):
        return Labels(pair[1:], np.zeros(len(bits), np.uint8))
    return Labels(pair if ones else pair[:1], bits)


def _from_integers(values: Ints) -> Labels:
    # One pass settles the commonest case: read as unsigned, a negative number is huge.
    if values.dtype.isnative and largest(values.view(_UNSIGNED[values.itemsize])) <= 1:
        return _from_bits(values.astype(np.uint8, copy=False), (0, 1))
    low, high = smallest(values), largest(values)
    span = high - low + 1
    if span > max(_WIDEST_TABLE, len(values)):
        distinct = np.unique(values)
        codes = distinct.searchsorted(values).astype(_code_type(len(distinct)))
        return Labels(tuple(distinct.tolist()), codes)
    offsets = values.astype(_code_type(span))  # wraps around, as does the subtraction
    if low:
        offsets -= low % (1 << 8 * offsets.itemsize)
    seen = np.bincount(_sample(offsets, _SAMPLE_ROWS), minlength=span).nonzero()[0]
    if len(seen) == 2:
        is_high = offsets == span - 1
        if np.count_nonzero(is_high) == np.count_nonzero(offsets):
            return Labels((low, high), is_high.view(np.uint8))
    if len(seen) < span:
        seen = np.bincount(offsets).nonzero()[0]
    if len(seen) == span:
        return Labels(tuple(range(low, high + 1)), offsets)
    table = np.zeros(span, _code_type(len(seen)))
    table[seen] = np.arange(len(seen))
    return Labels(tuple(low + offset for offset in seen.tolist()), table.take(offsets))


def _from_floats(values: Values, what: str) -> Labels:
    ones = values == 1
    if np.count_nonzero(ones) + np.count_nonzero(values == 0) == len(values):
        return _from_bits(ones.view(np.uint8), (0, 1))
    with np.errstate(invalid="ignore"):
        whole = values.astype(np.int64)
    if not np.count_nonzero(whole != values):
        return _from_integers(whole)
    refuse_any(np.isnan(values), "values.missing_label", what)
    refuse_any(np.isinf(values) | (values != np.floor(values)), "values.continuous", what, values)
    return _from_objects(values.tolist(), what)


def _from_text(values: Values, what: str) -> Labels:
    """A few classes are found by comparison, without making a Python string for each row."""
    if len(values) >= _FEW_ROWS and len(set(_sample(values, 64).tolist())) <= _FEW_CLASSES:
        names: list[str] = []
        codes, left = np.zeros(len(values), np.uint8), np.ones(len(values), bool)
        while len(names) < _FEW_CLASSES and isinstance(name := values[left.argmax()], str):
            names.append(name)
            left &= values != name
            if not left.any():
                return _with_names(Labels(tuple(range(len(names))), codes), names, what)
            codes += left
    return _from_objects(values.tolist(), what)


def _from_objects(values: Sequence[Any], what: str) -> Labels:
    if not values:
        return _NO_LABELS
    first = values[0]
    if isinstance(first, list | tuple | np.ndarray):
        _check_single_label(as_array(list(values), what).shape, what)
        return _from_objects([np.asarray(row).item() for row in values], what)
    booleans = type(first) in _BOOLEANS and _BOOLEANS.issuperset(map(type, values))
    if isinstance(first, int):
        with suppress(TypeError, ValueError):  # only integers from 0 to 255 make bytes
            return encode(np.frombuffer(bytearray(values), bool if booleans else np.uint8), what)
    index: dict[Any, int] = defaultdict(itertools.count().__next__)
    try:
        codes = _look_up(index, values)
    except TypeError:
        items = np.fromiter(values, object)
        unhashable = np.array([not isinstance(item, Hashable) for item in values])
        refuse_any(unhashable, "values.label_type", what, items)
        raise
    names = [int(name) if type(name) in _BOOLEANS and not booleans else name for name in index]
    return _with_names(Labels(tuple(range(len(names))), codes), names, what)


def _look_up(index: dict[Any, int], values: Sequence[Any]) -> Ints:
    try:
        return np.frombuffer(bytearray(map(index.__getitem__, values)), np.uint8)
    except ValueError:  # more classes than a byte can tell apart
        codes = np.fromiter(map(index.__getitem__, values), np.uint32, len(values))
        return codes.astype(_code_type(len(index)), copy=False)


def _with_names(column: Labels, names: Any, what: str) -> Labels:
    """Replace each class of ``column`` by its entry in ``names``, and check those."""
    found = [names[key] for key in column.classes]
    plain = [_plain(label) for label in found]
    if None in plain:
        faults = {code: _fault(found[code]) for code, label in enumerate(plain) if label is None}
        key = max(faults.values())
        rows = np.isin(column.codes, [code for code, fault in faults.items() if fault == key])
        refuse_any(rows, key, what, np.fromiter(found, object)[column.codes])
    labels = tuple(label for label in plain if label is not None)
    return recode(Labels(labels, column.codes), _sorted_classes(labels, what))


def _plain(label: Any) -> Label | None:
    """The Python value of a label, or None if it cannot be one."""
    if type(label) in (str, int, bool):
        return label  # type: ignore[no-any-return]
    if isinstance(label, str):
        return str.__str__(label)
    if isinstance(label, np.bool_):
        return bool(label)
    if _is_number(label) and math.isfinite(label) and label == int(label):
        return int(label)
    return None


def _is_number(label: Any) -> bool:
    return isinstance(label, numbers.Number) and not isinstance(
        label, complex | np.complexfloating | np.timedelta64
    )


def _fault(label: Any) -> str:
    if is_missing(label):
        return "values.missing_label"
    return "values.continuous" if _is_number(label) else "values.label_type"


def _sorted_classes(labels: Sequence[Label], what: str | None = None) -> tuple[Label, ...]:
    kinds = set(map(type, labels))
    if str in kinds and len(kinds) > 1:
        text = min(label for label in labels if isinstance(label, str))
        number = min(label for label in labels if not isinstance(label, str))
        key = "values.mixed_labels" if what else "values.mixed_columns"
        raise InputError(key, what=what, text=text, number=number)
    return tuple(sorted(set(map(int, labels) if len(kinds) > 1 else labels)))
