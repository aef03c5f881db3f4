"""Putting rows into the form that a model was fitted on."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from scipy.sparse import csr_array, issparse

from mlaudit.core.arrays import comes_from, is_missing
from mlaudit.messages import InputError

if TYPE_CHECKING:
    import polars as pl

    from mlaudit.tables import Table

_LEAST_SPECIMEN_ROWS, _MOST_SPECIMEN_LEVELS = 32, 500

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
    like: Table | None = None
    """A specimen of the training table, whose types new rows are given first."""

    def arrange(self, features: Any) -> Any:
        if self.like is not None:
            from mlaudit.tables import from_frame

            table = from_frame(as_frame(features), name="X", like=self.like)
            return self.from_table(table)
        if self.columns is None:
            matrix = as_matrix(features)
            return csr_array(matrix) if self.form == "sparse" != form_of(matrix) else matrix
        frame = as_frame(features)
        if absent := [name for name in self.columns if name not in frame.columns]:
            raise InputError("model.absent_columns", columns=absent)
        return _convert(frame[self.columns], self.form)

    def from_table(self, table: Table) -> Any:
        names = [table.column(name) for name in self.columns or ()]
        table.require_readable(names)
        return _convert(table.frame[names], self.form)


def specimen(table: Table, columns: list[str]) -> Table:
    """A table with the same types and spellings but made-up rows, as a saved model carries it."""
    import polars as pl

    types = {name: table.types[name] for name in columns}
    levels = {
        name: _common_levels(table.frame[name]) for name in columns if types[name] == "category"
    }
    # A column counts as a category while its values recur, and as text once many do not.
    height = max([_LEAST_SPECIMEN_ROWS, *(2 * len(values) for values in levels.values())])
    counter = pl.int_range(height, eager=True)
    frame = pl.DataFrame(
        {
            name: levels[name].gather(counter % len(levels[name]))
            if name in levels
            else counter.cast(table.frame[name].dtype, strict=False)
            for name in columns
        }
    )
    return type(table)(table.origin, frame, types, style=table.style)


def _common_levels(column: pl.Series) -> pl.Series:
    counts = column.alias("level").drop_nulls().value_counts()
    return counts.top_k(_MOST_SPECIMEN_LEVELS, by=["count", "level"])["level"]


def as_matrix(features: Any) -> Any:
    """Rows that are not a frame, as something that can be indexed by row."""
    if form_of(features) == "sparse":
        return features.tocsr()
    if comes_from("pandas", features, "Series") or comes_from("polars", features, "Series"):
        return features
    try:
        array = np.asarray(features)
    except ValueError:
        raise InputError("input.ragged", what="data") from None
    # NumPy turns a list's numbers into text if one item is text.
    mixed = array.dtype.kind in "US" and not isinstance(features, np.ndarray)
    return np.array(features, dtype=object) if mixed else array


def as_frame(features: Any) -> Any:
    """A frame as it is; other rows as text, in columns named 1, 2, 3..., ready to be typed."""
    if hasattr(type(features), "columns"):
        return features
    import polars as pl

    cells = np.array(features, dtype=object)
    if not cells.shape or not cells.size:
        raise InputError("model.new_rows", type=type(features).__name__)
    columns = cells.reshape(len(cells), -1).T
    return pl.DataFrame(
        pl.Series(str(number), [None if is_missing(v) else str(v) for v in column], pl.String)
        for number, column in enumerate(columns, 1)
    )


def _convert(frame: Any, form: Form) -> Any:
    """Column by column, since the libraries' own conversions need pyarrow."""
    if form_of(frame) == form:
        return frame
    if form == "pandas":
        import pandas

        # pandas keeps booleans with gaps as objects, which few estimators take.
        gapped = {c.name: float for c in frame if c.dtype.to_python() is bool and c.null_count()}
        return pandas.DataFrame({c.name: c.to_numpy(writable=True) for c in frame.cast(gapped)})
    import polars as pl

    return pl.DataFrame(
        pl.Series(name, [None if is_missing(v) else v for v in column], strict=False)
        for name, column in frame.items()
    )
