"""Write a table that both a spreadsheet and ``read_table`` read back as it was."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import IO

import polars as pl

from mlaudit.messages import InputError
from mlaudit.tables.nested import as_text
from mlaudit.tables.words import FORMULA_START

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
    write_blocks([frame], path)


def write_blocks(
    blocks: Iterable[pl.DataFrame], path: str | PathLike[str], mark: str | None = None
) -> None:
    """Write a table one block of rows at a time. A Parquet file's metadata keeps ``mark``."""
    path = Path(path)
    check_format(path)
    suffix = path.suffix.lower()
    with path.open("wb") as file:
        if suffix in (".parquet", ".pq"):
            _write_parquet(blocks, file, path.parent, {"mlaudit": mark} if mark else None)
            return
        for number, frame in enumerate(blocks):
            # Without the byte-order mark, Excel takes UTF-8 for the system's code page.
            first, separator = number == 0, "\t" if suffix == ".tsv" else ","
            text = _for_spreadsheets(frame)
            text.write_csv(file, include_bom=first, include_header=first, separator=separator)


def _write_parquet(
    blocks: Iterable[pl.DataFrame], file: IO[bytes], folder: Path, metadata: dict[str, str] | None
) -> None:
    """Polars cannot add to a Parquet file, so the blocks wait on the same disk."""
    with tempfile.TemporaryDirectory(prefix=".mlaudit-", dir=folder) as waiting:
        parts: list[Path] = []
        try:
            for frame in blocks:
                parts.append(Path(waiting, str(len(parts))))
                frame.write_parquet(parts[-1], compression="lz4", statistics=False)
            pl.scan_parquet(parts, glob=False, hive_partitioning=False).sink_parquet(
                file, metadata=metadata
            )
        except pl.exceptions.ComputeError as error:  # how the Parquet writer reports a full disk
            raise OSError(str(error)) from error


def _for_spreadsheets(frame: pl.DataFrame) -> pl.DataFrame:
    names = _escape_formulas(pl.Series(frame.columns, dtype=pl.String))
    return pl.DataFrame([_exact(s).alias(name) for s, name in zip(frame, names, strict=True)])


def _exact(series: pl.Series) -> pl.Series:
    if series.dtype.base_type() in (pl.String, pl.Categorical, pl.Enum):
        return _escape_formulas(series.cast(pl.String))
    if series.dtype.is_nested() or series.dtype in (pl.Binary, pl.Duration):
        return _escape_formulas(pl.Series(map(as_text, series.to_list()), dtype=pl.String))
    # The shortest digits of a float32 would read back as a different double.
    return series.cast(pl.Float64) if series.dtype.is_float() else series


def _escape_formulas(text: pl.Series) -> pl.Series:
    """A negative number runs nothing, and may be a key that has to stay as it is."""
    if not text.str.contains(f"^{FORMULA_START}").any():
        return text
    is_number = text.str.contains(r"^-[0-9]+(\.[0-9]+)?$").fill_null(False)
    return text.zip_with(is_number, text.str.replace(f"^({FORMULA_START})", "'${1}"))
