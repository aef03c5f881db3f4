"""Parquet: a file, a folder (partitioned or not) or a glob."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from mlaudit.messages import InputError
from mlaudit.tables.build import RawTable, Request, build_table
from mlaudit.tables.table import Origin, Table

# With the first byte of the first page, so that a column called PAR1 is not taken for it.
MAGIC = b"PAR1\x15"
_BATCH_ROWS = 500_000


def parquet_files(source: str | PathLike[str]) -> list[Path] | None:
    """The files, in order, if ``source`` is Parquet; otherwise None."""
    path = Path(source).expanduser()
    if os.path.isfile(path):  # noqa: PTH113 (pathlib raises if the name is too long)
        return [path] if _is_parquet(path) else None
    matches = [path] if os.path.exists(path) else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH110, PTH207
    files = sorted({file for match in matches for file in _files_in(match)}, key=_natural_order)
    # A part that is broken or empty must be refused, not passed over.
    return [f for f in files if f.suffix.lower() == ".parquet" or _is_parquet(f)] or None


def _files_in(path: Path) -> list[Path]:
    """Writers keep their own bookkeeping under names like _metadata and .part-0.crc."""
    if path.is_file():
        return [] if path.name.startswith(("_", ".")) else [path]
    return [
        file
        for file in path.rglob("*")
        if file.is_file()
        and not any(
            part.startswith(("_", ".")) and "=" not in part for part in file.relative_to(path).parts
        )
    ]


def _natural_order(path: Path) -> list[tuple[str, int]]:
    """Dask writes part.9 and then part.10."""
    return [(text, int(n or 0)) for text, n in re.findall(r"(\D*)(\d*)", path.as_posix())]


def _is_parquet(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    except OSError:
        return False


def read_parquet(
    parts: Sequence[Path] | IO[bytes], name: str, request: Request, rows: range | None = None
) -> RawTable:
    with _refusing_damage(name):
        scan = _scan(parts) if rows is None else _scan(parts).slice(rows.start, len(rows))
        chosen = request.choose(name, scan.collect_schema().names())
        # pandas stores its index as a column.
        chosen = {p: c for p, c in chosen.items() if not c.startswith("__index_level_")}
        scan = scan.select(pl.nth(list(chosen)))
        columns = _stream(scan) if request.only_named else scan.collect().get_columns()
    columns = [cells.alias(column) for cells, column in zip(columns, chosen.values(), strict=True)]
    return RawTable(Origin(name, "parquet", rows.start if rows else 0), columns)


def count_rows(parts: Sequence[Path], name: str) -> int:
    with _refusing_damage(name):
        return int(_scan(parts).select(pl.len()).collect().item())


def read_rows(parts: Sequence[Path], name: str, named: Sequence[str], rows: range) -> Table:
    """The named columns of a stretch of rows, which errors number as in the whole table."""
    request = Request(named, only_named=True)
    return build_table(read_parquet(parts, name, request, rows), request)


@contextmanager
def _refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError("tables.bad_parquet", source=name, cause=cause) from None


def _scan(parts: Sequence[Path] | IO[bytes]) -> pl.LazyFrame:
    if not isinstance(parts, Sequence):
        return pl.scan_parquet(parts.read())
    # Each file is scanned alone, since writers give parts different types: int in one, float next.
    shared = len(Path(os.path.commonpath(parts)).parts)
    scans = [
        pl.scan_parquet(part, glob=False, hive_partitioning=False).with_columns(
            _partition_columns(part.parts[shared:-1] if len(parts) > 1 else ())
        )
        for part in parts
    ]
    return pl.concat(scans, how="diagonal_relaxed")


def _partition_columns(folders: Sequence[str]) -> list[pl.Expr]:
    from urllib.parse import unquote

    pairs = [unquote(folder).split("=", 1) for folder in folders if "=" in folder]
    return [
        pl.lit(None if value == "__HIVE_DEFAULT_PARTITION__" else value, pl.String).alias(key)
        for key, value in pairs
    ]


def _stream(scan: pl.LazyFrame) -> list[pl.Series]:
    """Read each column into one piece, which NumPy can then use without a copy."""
    rows = scan.select(pl.len()).collect().item()
    return [
        _stream_column(scan.select(pl.nth(place)), dtype, rows)
        for place, dtype in enumerate(scan.collect_schema().dtypes())
    ]


def _stream_column(scan: pl.LazyFrame, dtype: pl.DataType, rows: int) -> pl.Series:
    if rows > _BATCH_ROWS and (dtype.is_float() or dtype.is_integer()):
        values = np.empty(rows, pl.Series(dtype=dtype).to_numpy().dtype)
        start = 0
        for batch in scan.collect_batches(chunk_size=_BATCH_ROWS):
            cells = batch.to_series()
            if cells.null_count() and dtype.is_integer():
                break
            values[start : start + len(cells)] = cells.to_numpy()  # null becomes NaN
            start += len(cells)
        else:
            return pl.Series(values)
    if dtype == pl.String:
        scan = scan.cast(pl.Categorical(pl.Categories.random()))
    return scan.collect(engine="streaming").to_series()
