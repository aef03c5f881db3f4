"""Putting rows into the form that a model was fitted on."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import narwhals
import numpy as np
import polars as pl
from scipy.sparse import csr_array, issparse

from mlaudit.core.arrays import comes_from, is_missing
from mlaudit.core.records import Finding
from mlaudit.messages import InputError
from mlaudit.tables import from_frame, read_table
from mlaudit.tables.changes import FEWEST_ROWS, Changes, warn_of
from mlaudit.tables.matching import absent_error, require_columns
from mlaudit.tables.nested import as_text
from mlaudit.tables.schema import ColumnType, Schema
from mlaudit.tables.stream import Block, stream_table

if TYPE_CHECKING:
    from mlaudit.tables import Table

Form = Literal["pandas", "polars", "array", "sparse"]


def form_of(features: Any) -> Form:
    if comes_from("pandas", features, "DataFrame"):
        return "pandas"
    if comes_from("polars", features, "DataFrame"):
        return "polars"
    return "sparse" if issparse(features) else "array"


@dataclass(frozen=True, eq=False)
class Layout:
    form: Form
    columns: list[Any] | None = None
    """For a frame: the columns to take, in order."""
    like: Schema | None = None
    """How the training table's columns were read."""
    empty: Any = None
    """For a model that took the user's own frame: that frame without its rows, for the types."""

    @property
    def typed(self) -> bool:
        """Whether the model reads the table as mlaudit types it."""
        return self.like is not None and self.empty is None

    def arrange(self, rows: Any, *, check: bool = False) -> Any:
        """From a frame, an array or a file's path. No row has a say in how another is read.

        ``check`` warns of columns that have changed since training.
        """
        if self.columns is None:
            matrix = as_matrix(rows)
            return csr_array(matrix) if self.form == "sparse" != form_of(matrix) else matrix
        like, table = self.like, None
        if isinstance(rows, str | os.PathLike):
            named = [name for name in like.needed if name not in like.parts] if like else []
            table = read_table(rows, named=named, like=like, keep_blank=True)
            rows = kept_rows(table)
        frame = as_frame(rows)
        if like and table is None and self.typed:
            table = from_frame(frame, name="X", like=like)
        elif like and table is None and check:
            frame = self._own_columns(frame)
            if len(frame) >= FEWEST_ROWS:  # Fewer are not judged, and typing them takes time.
                table = from_frame(frame, name="X", like=like)
        if table is None or like is None:
            return self.from_frame(frame, table)
        require_columns(table, like)
        features = self.from_table(table) if self.typed else self.from_frame(frame, table)
        changes = Changes(like)
        changes.add(table)
        # A model that takes the user's own frame gets its cells as they are.
        of_cells = changes.of_reading() if self.typed else []
        warn_of([*of_cells, *(changes.of_columns() if check else [])])
        return features

    def stream(
        self, path: str | os.PathLike[str], report: Callable[[list[Finding]], None], **reading: Any
    ) -> Iterator[tuple[Any, Block]]:
        """A file's blocks, each with its features. ``report`` gets the findings after the last."""
        changes = Changes(like := self._for_file())
        for block in stream_table(path, like, **reading):
            changes.add(table := block.table)
            if self.typed:
                yield self.from_table(table), block
            else:
                yield self.from_frame(kept_rows(table), table), block
        report([*changes.of_reading(), *changes.of_columns()])

    def _for_file(self) -> Schema:
        assert self.like is not None
        if self.typed:
            return self.like
        # The model had these as text in the user's frame, and reads them itself.
        raw = {str(name) for name in self.columns or () if _holds(self.empty[name]) == "other"}
        columns = {
            name: ColumnType("text", filled=column.filled)
            for name, column in self.like.columns.items()
            if name in raw and column.kind in ("number", "date")
        }
        return replace(self.like, columns=self.like.columns | columns)

    def from_table(self, table: Table) -> Any:
        names = [table.column(name) for name in self.columns or ()]
        table.require_readable(names)
        return convert(table.frame[names], self.form)

    def from_frame(self, frame: Any, table: Table | None = None) -> Any:
        """The user's own columns, in the types that they had in training."""
        assert self.columns is not None
        frame = convert(self._own_columns(frame, table), self.form)
        if self.empty is None:
            return frame
        columns = dict(zip(self.columns, (frame[name] for name in frame.columns), strict=True))
        if unlike := [n for n in columns if _holds(columns[n]) != _holds(self.empty[n])]:
            # Such as numbers that came as text, or codes that came as numbers.
            if table is None:
                table = from_frame(frame, name="X", like=self.like)
            names = [table.column(str(name)) for name in unlike]
            table.require_readable(names)
            typed = convert(table.frame[names], self.form)
            if self.form == "pandas":
                typed.index = frame.index
            columns |= {name: typed[own] for name, own in zip(unlike, names, strict=True)}
        return type(frame)({n: _cast(cells, self.empty[n].dtype) for n, cells in columns.items()})

    def _own_columns(self, frame: Any, table: Table | None = None) -> Any:
        if form_of(frame) not in ("pandas", "polars"):
            frame = from_frame(frame).stored
        own, wanted = {str(name): name for name in frame.columns}, [*map(str, self.columns or ())]
        if absent := [name for name in wanted if name not in own]:
            used = {*wanted}
            others = [name for name in own if name not in used]
            raise absent_error("X" if table is None else table.name, absent, others)
        return frame[[own[name] for name in wanted]]


def as_matrix(features: Any) -> Any:
    """Rows that are not a frame, as something that can be indexed by row."""
    if form_of(features) == "sparse":
        return features.tocsr()
    if comes_from("pandas", features, "Series") or comes_from("polars", features, "Series"):
        return features
    if isinstance(features, str | os.PathLike):
        raise InputError("model.new_rows", type=type(features).__name__)
    try:
        array = np.asarray(_unmasked(features))
    except ValueError:
        raise InputError("values.ragged", what="data") from None
    # NumPy turns a list's numbers into text if one item is text.
    mixed = array.dtype.kind in "US" and not isinstance(features, np.ndarray)
    return np.array(features, dtype=object) if mixed else array


def is_records(rows: Any) -> bool:
    """Whether it is a NumPy array with named fields."""
    return isinstance(rows, np.ndarray) and rows.dtype.names is not None


def as_frame(features: Any) -> Any:
    """A frame as it is, records by their fields, and other rows as text in columns 1, 2, 3..."""
    if hasattr(type(features), "columns"):
        return features
    if is_records(features):
        return frame_of(_column(name, features[name]) for name in features.dtype.names)
    cells = np.array(_unmasked(features), dtype=object)
    if not cells.shape or not cells.size:
        raise InputError("model.new_rows", type=type(features).__name__)
    columns = cells.reshape(len(cells), -1).T
    return frame_of(_column(str(number), column) for number, column in enumerate(columns, 1))


def convert(frame: Any, form: Form) -> Any:
    """Column by column, since the libraries' own conversions need pyarrow."""
    if form_of(frame) == form:
        return frame
    if form == "pandas":
        import pandas

        return pandas.DataFrame({cells.name: _to_pandas(cells) for cells in frame})
    return frame_of(
        pl.Series(str(name), [None if is_missing(v) else v for v in column], strict=False)
        for name, column in frame.items()
    )


def frame_of(columns: Iterable[pl.Series]) -> pl.DataFrame:
    """Given an iterator, polars would stack each further thousand columns under the first."""
    return pl.DataFrame(list(columns))


def kept_rows(table: Table) -> pl.DataFrame:
    """As the source holds them, before typing."""
    return table.stored if table.positions is None else table.stored[table.positions]


def _unmasked(rows: Any) -> Any:
    if not comes_from("numpy.ma", rows, "MaskedArray"):
        return rows
    return rows.astype(float if rows.dtype.kind in "biuf" else object).filled(np.nan)


def _column(name: str, values: Any) -> pl.Series:
    values = np.array(_unmasked(values))
    if values.dtype.kind in "biufS":
        return pl.Series(name, values.astype(values.dtype.newbyteorder("=")))
    texts = [None if np.ndim(v) == 0 and is_missing(v) else as_text(v) for v in values]
    return pl.Series(name, texts, pl.String)


def _to_pandas(cells: pl.Series) -> Any:
    import pandas

    if cells.dtype == pl.Enum:
        return pandas.Categorical(cells.to_list(), cells.dtype.categories.to_list())  # type: ignore[attr-defined]
    if cells.dtype == pl.Categorical:
        return pandas.Categorical(cells.to_list())
    if cells.dtype == pl.Boolean and cells.has_nulls():
        cells = cells.cast(float)  # pandas would keep them as objects, which few estimators take.
    if cells.dtype == pl.Struct:
        return pandas.array(cells.to_list(), object)
    values = list(cells.to_numpy()) if cells.dtype == pl.Array else cells.to_numpy(writable=True)
    if cells.dtype == pl.String and cells.has_nulls():
        # As pandas reads a file; scikit-learn's imputers do not take None for missing.
        return np.where(cells.is_null().to_numpy(), np.nan, np.asarray(values))
    return values


def _holds(column: Any) -> str:
    """Numbers, dates or something else."""
    column = getattr(column.dtype, "categories", column)
    if comes_from("pandas", column, "Index"):
        column = column.to_series()
    dtype = narwhals.from_native(column, series_only=True).dtype
    if dtype.is_numeric() or dtype == narwhals.Boolean:
        return "numbers"
    return "dates" if dtype.is_temporal() else "other"


def _cast(column: Any, dtype: Any) -> Any:
    """In the type that it had in training, unless that would lose something."""
    categories = getattr(dtype, "categories", None)
    if isinstance(column, pl.Series):
        with suppress(pl.exceptions.PolarsError):
            cast = column.cast(dtype, strict=dtype != pl.Enum)
            if not (dtype.is_integer() or dtype == pl.Boolean) or (cast == column).all():
                return cast
        return column
    if categories is not None:  # A new level has no code, whichever rows it comes with.
        column = column.astype(object)
        return column.where(column.isin(categories)).astype(dtype)
    if getattr(dtype, "tz", None) and not getattr(column.dtype, "tz", None):
        column = column.dt.tz_localize("UTC")
    with suppress(ValueError, TypeError):
        cast = column.astype(dtype)
        if dtype.kind not in "biu" or cast.astype(float).equals(column.astype(float)):
            return cast
    return column
