"""A table's columns in the form that a model from elsewhere was trained on.

Such a model learned from pandas' reading of a file, not from ours, in which spaces are trimmed and
"01" is a code. So cells stay as pandas has them, except where the model shows what it needs.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from mlaudit.core.arrays import is_missing
from mlaudit.core.text import label_key
from mlaudit.core.types import Values
from mlaudit.fitting.layout import convert, form_of, frame_of, kept_rows
from mlaudit.fitting.needs import Need
from mlaudit.messages import InputError
from mlaudit.tables import Table
from mlaudit.tables.names import Header, safe_name, unique_names
from mlaudit.tables.words import MISSING

# The default ``na_values`` of ``pandas.read_csv``.
_PANDAS_MISSING = (
    *("", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN"),
    *("<NA>", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null"),
)
_UNTYPED = ("text", "excel")


class Cells(NamedTuple):
    values: Any
    """A pandas or polars series, or an array."""
    unknown: int = 0
    """How many hold a level that the model has not seen."""
    respelt: int = 0
    """How many were given the model's spelling of their level."""


def own_spellings(table: Table, names: Iterable[str]) -> dict[str, str | None]:
    """The table's column that a model knows by each of ``names``, if it has one."""
    header = Header(table.name, table.stored.columns)
    return {name: _spelling(header, name) for name in names}


def _spelling(header: Header, name: str) -> str | None:
    # pandas calls the second x "x.1", and LightGBM turns spaces into underscores.
    copy = re.fullmatch(r"(.*)\.(\d+)", name)
    numbered = f"{copy[1]} ({int(copy[2]) + 1})" if copy else f"{name} (1)"
    for spelling in name, numbered, name.strip("_"), untitled(name):
        if spelling and header.matches(spelling):
            return header.find(spelling)
    return None


def untitled(name: str) -> str | None:
    """Our name for a column that pandas named for its lack of a title."""
    found = re.fullmatch(r"Unnamed:[ _](\d+)", name)
    return f"column {int(found[1]) + 1}" if found else None


def given_columns(table: Table, frame: Any, names: Sequence[str]) -> Any:
    """The kept rows of these columns, from the user's ``frame`` if there is one."""
    if form_of(frame) != "pandas":
        return kept_rows(replace(table, stored=table.stored[list(names)]))
    own = unique_names([str(name) for name in frame.columns])
    places = {safe_name(name): place for place, name in enumerate(own)}
    rows = slice(None) if table.positions is None else table.positions
    return frame.iloc[rows, [places[name] for name in names]].reset_index(drop=True)


def as_needed(table: Table, name: str, cells: Any, need: Need) -> Cells:
    """One column. ``cells`` are its kept rows as they were given."""
    untyped = table.source.format in _UNTYPED
    if need.categorical and str(cells.dtype) == "category":
        return Cells(cells, _as_levels(cells, need).unknown if need.levels is not None else 0)
    if need.categorical and need.levels is None:
        raise InputError("trained.no_categories", source=table.name, column=name)
    if need.levels is not None:
        worded = any(isinstance(level, str) for level in need.levels)
        if untyped and not worded and table.types.get(name) == "number":
            cells = table.frame[name]
        found = _as_levels(cells, need)
        # None is how polars, and not pandas, shows a missing word to an encoder.
        other_type = worded == _are_numbers(cells) or None in need.levels.tolist()
        if untyped or need.categorical or other_type:
            return found
        if isinstance(cells, pl.Series) and not found.respelt:
            return found  # The same values, in the types that pandas would hold them in.
        return Cells(cells, found.unknown + found.respelt)  # A frame's cells stay as they are.
    if untyped and cells.dtype == pl.String:
        words = cells.set(cells.is_in(_PANDAS_MISSING).fill_null(False), None)
        if need.text:
            return Cells(cells.fill_null(""))
        if table.types.get(name) == "number" and table.notations[name].decimal == ",":
            return Cells(_numbers(table, name))
        cells = _parsed(words)
    return Cells(_numbers(table, name) if need.numbers and not _are_numbers(cells) else cells)


def as_typed(table: Table, name: str, cells: Any) -> Any:
    """Text as dates or numbers, where we read it so beyond doubt."""
    clear = name not in table.doubts and name in table.types and not table.notations[name].percent
    typed = clear and table.types[name] in ("date", "number") and not _are_numbers(cells)
    return table.frame[name] if typed else cells


def only_in_pandas(cells: Any, need: Need) -> bool:
    """polars has neither pandas' categories, nor the NaN among words that an imputer looks for."""
    words = isinstance(cells, np.ndarray) and cells.dtype == object
    return need.categorical or (words and bool((cells != cells).any()))


def as_pandas(columns: dict[Any, Any], categorical: dict[Any, Values]) -> Any:
    """``categorical`` has the levels of the columns that must be of that type."""
    import pandas

    def series(name: Any, cells: Any) -> Any:
        if isinstance(cells, pl.Series):
            return convert(cells.to_frame(), "pandas").iloc[:, 0]
        if not isinstance(cells, np.ndarray):
            return cells
        own = pandas.Series(cells, dtype=cells.dtype)
        if name in categorical:
            levels = pandas.Index(categorical[name].tolist())
            return pandas.Categorical.from_codes(levels.get_indexer(own), levels)
        return own

    return pandas.DataFrame({name: series(name, cells) for name, cells in columns.items()})


def as_polars(columns: dict[Any, Any]) -> pl.DataFrame:
    def series(name: str, cells: Any) -> pl.Series:
        if isinstance(cells, pl.Series):
            return cells.alias(name)
        return pl.Series(name, [None if is_missing(v) else v for v in cells.tolist()], strict=False)

    return frame_of(series(str(name), cells) for name, cells in columns.items())


def _are_numbers(cells: Any) -> bool:
    if isinstance(cells, pl.Series):
        return cells.dtype.is_numeric() or cells.dtype == pl.Boolean
    return getattr(cells.dtype, "categories", cells).dtype.kind in "biuf"


def _parsed(words: pl.Series) -> pl.Series:
    """Numbers or truth values if every cell is one, as in ``pandas.read_csv``."""
    trimmed = words.str.strip_chars()
    for dtype in pl.Int64, pl.Float64:
        if trimmed.head(100).cast(dtype, strict=False).null_count() == words.head(100).null_count():
            numbers = trimmed.cast(dtype, strict=False)
            if numbers.null_count() == words.null_count():
                return numbers
    lower = words.str.to_lowercase()
    return lower == "true" if lower.is_in(["true", "false"]).all() else words


def _numbers(table: Table, name: str) -> pl.Series:
    """Our own reading, which knows "?" and 1.234,5. Whether 9% was 9 or 0.09 nobody can tell."""
    table.require_readable([name] if name in table.types else [])
    if table.types.get(name) not in ("number", "boolean", "empty"):
        raise InputError("trained.not_numbers", source=table.name, column=name)
    if table.notations[name].percent:
        raise InputError("trained.percent", source=table.name, column=name)
    return table.frame[name].cast(pl.Float64)


def _as_levels(cells: Any, need: Need) -> Cells:
    """Each cell as the level that it spells. One that the model knows as written never changes."""
    levels = need.levels.tolist()
    known = {level: level for level in levels if not is_missing(level)}
    alike: dict[Any, list[Any]] = {}
    for level in known:
        alike.setdefault(_key(level), []).append(level)
    worded = any(isinstance(level, str) for level in known)
    gap = known.get("", None if None in levels else np.nan)

    if isinstance(cells, pl.Series):
        cells = cells.cast(pl.String) if cells.dtype in (pl.Categorical, pl.Enum) else cells
        distinct = cells.drop_nulls().unique().sort()
        codes = (cells.rank("dense").cast(pl.Int64) - 1).fill_null(-1).to_numpy()
    else:
        codes, distinct = cells.factorize()
    counts = np.bincount(codes[codes >= 0], minlength=len(distinct)).tolist()
    values, unknown, respelt = [], 0, 0
    for cell, count in zip(distinct.to_list(), counts, strict=True):
        if cell in known:
            values.append(known[cell])
        elif is_missing(cell) or cell in _PANDAS_MISSING:
            values.append(gap)
        elif len(found := alike.get(_key(cell), [])) == 1:
            values.append(found[0])
            respelt += count * (isinstance(cell, str) and isinstance(found[0], str))
        elif isinstance(cell, str) and cell.strip() in MISSING:
            values.append(gap)
            respelt += count
        else:
            values.append(str(cell) if worded else _key(cell))
            unknown += count
    column = np.array([*values, gap], object)[codes]
    if need.levels.dtype.kind in "biuf" and not any(isinstance(value, str) for value in values):
        column = np.array(column.tolist())
    return Cells(column, unknown, respelt)


def _key(cell: Any) -> Any:
    """The same for cells that differ only in padding, or in how a number is written."""
    if not isinstance(cell, str):
        return cell
    number = label_key(re.sub(r"^0+(?=\d)", "", cell.strip()))
    return cell.strip() if isinstance(number, str) else number
