"""Which cells are empty, in a table's column or among bare values."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from mlaudit.core.arrays import comes_from, is_missing
from mlaudit.core.types import Flags

if TYPE_CHECKING:
    import polars as pl

    from mlaudit.tables import Table


def cells_of(table: Table, name: str, *, verbatim: bool = False) -> pl.Series:
    """With any words that typing lost. ``verbatim`` keeps all spellings and words for missing."""
    name = table.column(name)
    cells = table.written.get(name, table.frame.get_column(name))
    return table.verbatim.get(name, cells) if verbatim else cells


def is_filled(table: Table, name: str) -> Flags:
    return cells_of(table, name).is_not_null().to_numpy()


def is_blank_number(table: Table, name: str) -> Flags:
    """Among numbers, a dash or a word such as "None" is a blank too."""
    import polars as pl

    from mlaudit.tables.words import NO_VALUE

    if (cells := cells_of(table, name)).dtype.is_numeric():
        return cells.is_null().to_numpy()
    return cells.cast(pl.String).str.to_lowercase().is_in(NO_VALUE).fill_null(True).to_numpy()


def blank_values(values: Any) -> Flags:
    """None, NaN and masked values, in the shape of ``values``."""
    if comes_from("numpy.ma", values, "MaskedArray"):
        values = values.tolist()
    array = np.asarray(values, object if isinstance(values, list | tuple) else None)
    if array.dtype == object:
        return np.array([is_missing(value) for value in array.flat], bool).reshape(array.shape)
    return np.asarray(array != array)
