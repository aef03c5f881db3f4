"""Columns of lists and records, spread over a column for each place or field."""

from __future__ import annotations

import ast
import json
import re
from typing import Any

import numpy as np
import polars as pl

from mlaudit.tables.limits import MOST_COLUMNS
from mlaudit.tables.words import MISSING, is_among

_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*(?:[eE][-+]?[0-9]+)?|\.[0-9]+|nan|NaN|null|None|inf|Infinity)"
# As JSON, Python and NumPy write them. In round brackets, (1,234) is a negative number.
_LIST = (
    rf"^\s*(?:\[[\s\[\]]*(?:{_NUMBER}[\s,\[\]]+)*{_NUMBER}?[\s\]]*\]"
    rf"|\(({_NUMBER}, )+{_NUMBER}\))\s*$"
)
_RECORD = re.compile(r"""\s*\{\s*["']""")
# NumPy 2 prints the numbers in a Python list as np.float64(0.5).
_NUMPY_SCALAR = r"\bnp\.(?:float|u?int|str_)[0-9]*\(([^()]*)\)"
_NO_VALUE = (*MISSING, "None")
_NESTED = (pl.List, pl.Array)


def spread(cells: pl.Series, ragged: bool = False) -> list[pl.Series] | None:
    """The columns ``name.0``, ``name.1``... or ``name.field``; None if the column is plain.

    Lists that differ in length, such as tags, and lists of words or records stay whole, unless
    they may be ``ragged``.
    """
    cells = _parsed(cells, ragged) if cells.dtype == pl.String else cells
    if cells.dtype == pl.Struct:
        parts = [part.alias(f"{cells.name}.{part.name}") for part in cells.struct.unnest()]
    elif (lists := _number_lists(cells)) is not None and len(lengths := _lengths(lists)) == 1:
        parts = _by_place(lists, lengths[0])
    elif ragged and cells.dtype == pl.List:
        parts = _by_place(cells, min(max(_lengths(cells), default=0), MOST_COLUMNS))
    else:
        return None
    return [column for part in parts for column in spread(part, ragged) or [part]]


def _by_place(lists: pl.Series, count: int) -> list[pl.Series]:
    cells = pl.first().list
    places = [cells.get(at, null_on_oob=True).alias(f"{lists.name}.{at}") for at in range(count)]
    return lists.to_frame().select(places).get_columns()


def uneven_vectors(cells: pl.Series) -> pl.Series | None:
    """In a column of lists of fractions, the rows whose list has not the usual length."""
    lists = _number_lists(_parsed(cells) if cells.dtype == pl.String else cells)
    if lists is None or len(_lengths(lists)) < 2:
        return None
    numbers = lists.explode()
    if not numbers.dtype.is_float() or (numbers == numbers.floor()).all():
        return None
    return (lists.list.len() != lists.list.len().drop_nulls().mode().max()).fill_null(False)


def is_filled(cells: pl.Series) -> pl.Series:
    """The rows that hold something other than an empty list or record."""
    text = pl.Series(map(as_text, cells.to_list()), dtype=pl.String)
    return ~text.is_in(["[]", "{}", *_NO_VALUE]).fill_null(True)


def _number_lists(cells: pl.Series) -> pl.Series | None:
    """As a List in which an empty one is missing; None if the cells are something else."""
    inner: Any = cells.dtype
    if not isinstance(inner, _NESTED):
        return None
    while isinstance(inner, _NESTED):
        inner = inner.inner
    if not (inner.is_numeric() or inner == pl.Boolean):
        return None
    lists = cells.arr.to_list() if cells.dtype == pl.Array else cells
    return lists.zip_with(lists.list.len().fill_null(0) > 0, lists.clear(len(lists)))


def _lengths(lists: pl.Series) -> pl.Series:
    return lists.list.len().drop_nulls().unique()


def _parsed(cells: pl.Series, any_list: bool = False) -> pl.Series:
    """A text file holds lists and records as JSON, or as Python prints them."""
    if (first := cells[0]) is None or first in _NO_VALUE:
        first = next(iter(cells.filter(~is_among(cells, _NO_VALUE)).head(1)), "")
    if (opening := first.lstrip()[:1]) not in ("[", "(", "{"):
        return cells
    text = cells.set(is_among(cells, _NO_VALUE).fill_null(False), None)
    text = text.str.replace_all(_NUMPY_SCALAR, "${1}")
    if opening != "{" and text.str.contains(_LIST).all():
        return text.str.extract_all(_NUMBER).cast(pl.List(pl.Float64), strict=False)
    is_list = any_list and opening == "["
    if not (is_list or _RECORD.match(first)):
        return cells
    try:
        values = (None if cell is None else _literal(cell) for cell in text)
        records = [dict(enumerate(x or ())) if is_list else {**(x or {})} for x in values]
    except (ValueError, SyntaxError, TypeError, RecursionError):
        return cells
    fields = dict.fromkeys(key for record in records for key in record)
    texts = {str(key): [as_text(record.get(key)) for record in records] for key in fields}
    return pl.DataFrame(texts, dict.fromkeys(texts, pl.String)).to_struct(text.name)


def _literal(cell: str) -> Any:
    try:
        return json.loads(cell)
    except ValueError:
        return ast.literal_eval(cell)


def as_text(value: Any) -> str | None:
    """Any cell as text that reads back as the same value."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, dict | list | tuple) or np.ndim(value):
        return json.dumps(value, ensure_ascii=False, skipkeys=True, default=_plain)
    return str(value)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
