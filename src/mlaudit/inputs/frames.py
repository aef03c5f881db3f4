"""Between the user's data frames and ours."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mlaudit.core.arrays import as_array, comes_from
from mlaudit.messages import InputError

if TYPE_CHECKING:
    from mlaudit.tables import Table


def is_pandas(*values: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and any(
        isinstance(value, pandas.DataFrame | pandas.Series) for value in values
    )


def is_frame(value: Any) -> bool:
    return hasattr(type(value), "columns") and getattr(value, "ndim", 2) == 2


def has_columns(data: Any) -> bool:
    """Whether it is a file, or a frame that is more than a lone column of values."""
    several = is_frame(data) and getattr(data, "shape", ())[1:] != (1,)
    return several or isinstance(data, str | os.PathLike)


def as_table(values: Any, name: str, **reading: Any) -> Table:
    """A table of one column, so that bare values are typed as a file's would be."""
    import polars as pl

    from mlaudit.tables import from_frame

    if is_frame(values) and (values := as_array(values, name)).ndim > 1:
        raise InputError("values.not_a_vector", what=name, shape=str(values.shape))
    if is_pandas(values):
        return from_frame(values.to_frame(name), name=name, **reading)
    if comes_from("numpy.ma", values, "MaskedArray"):
        values = values.tolist()  # None where masked
    if getattr(values, "dtype", None) == "O":
        values = [None if value != value else value for value in values]
    return from_frame(pl.Series(name, values, strict=False).to_frame(), name=name, **reading)


def as_frame(columns: Mapping[Any, Any], as_pandas: bool) -> Any:
    if as_pandas:
        return sys.modules["pandas"].DataFrame(columns)
    import polars as pl

    plain = {n: c.tolist() if getattr(c, "dtype", None) == "O" else c for n, c in columns.items()}
    return pl.DataFrame(plain, strict=False)
