"""Write a table that both a spreadsheet and ``read_table`` read back as it was."""

from __future__ import annotations

from os import PathLike
from pathlib import Path

import polars as pl

from mlaudit.messages import InputError

# A spreadsheet runs text that starts like this, unless an apostrophe comes first. Text that already
# has apostrophes there gets one more, so that reading can always take one away.
FORMULA_START = r"'*[=+\-@\t\r＝＋－＠]"
_OTHER_FORMATS = (
    "xls", "xlsx", "xlsm", "xlsb", "ods", "json", "jsonl", "ndjson", "feather", "arrow", "orc",
    "avro", "pkl", "pickle", "npy", "npz", "h5", "gz", "zip", "bz2", "xz", "zst",
)  # fmt: skip


def check_format(path: Path) -> None:
    """Refuse a name that promises a format other than the one that would be written."""
    if path.suffix[1:].lower() in _OTHER_FORMATS:
        raise InputError("tables.cannot_write_format", path=str(path))


def write_table(frame: pl.DataFrame, path: str | PathLike[str]) -> None:
    """Write Parquet or CSV, by the extension. ``replace_files`` makes it all or nothing."""
    path = Path(path)
    check_format(path)
    suffix = path.suffix.lower()
    try:
        with path.open("wb") as file:
            if suffix in (".parquet", ".pq"):
                frame.write_parquet(file)
            else:
                # Without the byte-order mark, Excel takes UTF-8 for the system's code page.
                separator = "\t" if suffix == ".tsv" else ","
                _for_spreadsheets(frame).write_csv(file, include_bom=True, separator=separator)
    except pl.exceptions.ComputeError as error:  # how the Parquet writer reports a full disk
        raise OSError(str(error)) from error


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
