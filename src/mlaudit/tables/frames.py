"""Users' own data frames, typed as a file would be."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from mlaudit.core.arrays import comes_from
from mlaudit.core.records import Source
from mlaudit.core.types import Flags
from mlaudit.messages import InputError
from mlaudit.tables.build import RawTable, ReadOptions, build_table
from mlaudit.tables.names import Header, unique_names
from mlaudit.tables.nested import as_text
from mlaudit.tables.table import Table
from mlaudit.tables.words import encodable

_MOST_COMPACT_WORDS = 10_000


def from_frame(frame: Any, *, name: str = "table", first_row: int = 0, **reading: Any) -> Table:
    """A table from a pandas or polars frame, or any other that narwhals knows.

    Errors count rows from ``first_row``. The other keywords are the fields of ``ReadOptions``.
    """
    options = ReadOptions(**reading)
    return build_table(read_frame(frame, name, options, first_row), options)


def read_frame(frame: Any, name: str, options: ReadOptions, first_row: int = 0) -> RawTable:
    is_pandas = comes_from("pandas", frame, "DataFrame")
    if is_pandas and (levels := [n for n in frame.index.names if n in options.keys]):
        frame = frame.reset_index([name for name in levels if name not in frame.columns])
    frame = frame if is_pandas else _as_polars(frame)
    chosen = options.choose(name, unique_names([str(column) for column in frame.columns]))
    local = Header(name, [*chosen.values()]).matches(options.local_time or "")
    own = [cells for _, cells in frame.items()] if is_pandas else frame.get_columns()
    columns = [
        _from_pandas(own[place], options.only_named, column in local).alias(column)
        if is_pandas
        else own[place].alias(column)
        for place, column in chosen.items()
    ]
    return RawTable(Source(name, "frame"), columns, first_row)


def _as_polars(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame):
        return frame
    import narwhals as nw

    wrapped = nw.from_native(frame, pass_through=True)
    if isinstance(wrapped, nw.LazyFrame):
        wrapped = wrapped.collect()
    if not isinstance(wrapped, nw.DataFrame):
        raise InputError("tables.not_a_table", type=type(frame).__name__)
    return wrapped.to_polars()


def _from_pandas(column: Any, compact: bool, local: bool) -> pl.Series:
    """By way of NumPy, since the libraries' own conversions need pyarrow. Nothing is shared."""
    dtype = column.dtype
    if getattr(dtype, "tz", None):
        column = column.dt.tz_localize(None) if local else column.dt.tz_convert(None)
        dtype = column.dtype
    if dtype.kind == "m" or (dtype.kind == "M" and isinstance(dtype, np.dtype)):
        return pl.Series(column.astype(f"{dtype.kind}8[us]").to_numpy(copy=True))
    if dtype.kind in "biuf":
        if isinstance(dtype, np.dtype):
            return pl.Series(column.to_numpy(dtype.newbyteorder("="), copy=True))
        if (plain := getattr(dtype, "numpy_dtype", None)) is None:
            return pl.Series(np.asarray(column))  # sparse
        values = pl.Series(column.to_numpy(plain, copy=True, na_value=plain.type(0)))
        return values.set(pl.Series(column.isna().to_numpy()), None)
    try:
        codes, distinct = column.factorize()
    except (TypeError, NotImplementedError):  # lists, arrays and dicts
        return _from_containers(column.dropna().tolist(), column.notna().to_numpy())
    texts = (text if text.isascii() else encodable(text) for text in map(str, distinct.tolist()))
    words = pl.Series([*texts, None], dtype=pl.String)
    if compact and len(words) <= _MOST_COMPACT_WORDS:  # which spares finding them all again
        words = words.cast(pl.Enum(words.drop_nulls().unique(maintain_order=True)))
    return words.gather(codes)


def _from_containers(cells: list[Any], filled: Flags) -> pl.Series:
    values = None
    if all(isinstance(cell, list | np.ndarray) for cell in cells):
        with suppress(ValueError):  # They differ in length.
            matrix = np.array(cells)
            values = pl.Series(matrix) if matrix.dtype.kind in "biuf" and matrix.size else None
    if values is None:
        values = pl.Series(map(as_text, cells), dtype=pl.String)
    return values.gather(pl.Series(filled.cumsum() - 1).set(pl.Series(~filled), None))
