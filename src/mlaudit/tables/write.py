"""Write a table that both a spreadsheet and ``read_table`` read back as it was."""

from __future__ import annotations

import os
from os import PathLike
from pathlib import Path

import polars as pl

from mlaudit.messages import InputError

# A spreadsheet runs text that starts like this, unless an apostrophe comes first. Text that already
# has apostrophes there gets one more, so that reading can always take one away.
FORMULA_START = r"'*[=+\-@\t\r＝＋－＠]"


def write_table(frame: pl.DataFrame, path: str | PathLike[str]) -> None:
    """Write Parquet or CSV, by the extension. An earlier file stays whole if writing fails."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix in (".xls", ".xlsx", ".json", ".jsonl", ".gz", ".zip"):
        raise InputError("tables.cannot_write_format", path=str(path))
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                if suffix in (".parquet", ".pq"):
                    frame.write_parquet(file)
                else:
                    # Without the byte-order mark, Excel takes UTF-8 for the system's code page.
                    separator = "\t" if suffix == ".tsv" else ","
                    _for_spreadsheets(frame).write_csv(file, include_bom=True, separator=separator)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        cause = error.strerror or str(error)
        raise InputError("tables.cannot_write", path=str(path), cause=cause) from None


def _for_spreadsheets(frame: pl.DataFrame) -> pl.DataFrame:
    names = _defuse(pl.Series(frame.columns, dtype=pl.String))
    return pl.DataFrame([_exact(s).alias(name) for s, name in zip(frame, names, strict=True)])


def _exact(series: pl.Series) -> pl.Series:
    if series.dtype.base_type() in (pl.String, pl.Categorical, pl.Enum):
        return _defuse(series.cast(pl.String))
    # The shortest digits of a float32 would read back as a different double.
    return series.cast(pl.Float64) if series.dtype.is_float() else series


def _defuse(text: pl.Series) -> pl.Series:
    return text.str.replace(f"^({FORMULA_START})", "'${1}")
