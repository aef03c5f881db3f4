"""Looking up a few rows' own cells after the audit, as they were when it ran."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Collection, Mapping
from copy import copy
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mlaudit.core.arrays import comes_from
from mlaudit.core.options import Arguments, options_for
from mlaudit.core.records import Source
from mlaudit.core.types import Ints
from mlaudit.inputs.frames import is_pandas
from mlaudit.inputs.joins import joined_tables, key_names, read_joined
from mlaudit.messages import InputError, warn

if TYPE_CHECKING:
    import polars as pl

    from mlaudit.tables import Table

Cells = dict[str, list[Any]]
OwnColumns = Callable[[Ints], Cells]
"""From rows' positions in the user's table to their cells, by column."""

# So little is copied at no cost that anyone could notice.
_FEW_BYTES, _FEW_CELLS = 2**22, 2**18
_MOST_COLUMNS = 1000
_PARQUET_ROWS = 500_000


def of_scored(arguments: Arguments, source: Source) -> OwnColumns | None:
    """For an audit of scores, which may have read only the columns that have a role."""
    data, joined = arguments["data"], joined_tables(arguments["join"])
    if not (joined or isinstance(data, str | os.PathLike)):
        return of_frame(data, already_shown(source))
    from mlaudit.tables import ReadOptions

    named = [column.name for column in source.columns if column.role not in ("unused", "feature")]
    reading = {"named": named, "keys": key_names(arguments), **options_for(ReadOptions, arguments)}
    tables = [data, *joined.values()]
    if any(isinstance(table, str) and table == "-" for table in tables):
        return None
    read = partial(_joined_cells, [*joined], reading) if joined else partial(_read_cells, reading)
    return partial(_cells_of_kept, [*map(_keep, tables)], read)


def already_shown(source: Source) -> set[str]:
    """The true classes and the predictions, for which an audit has columns of its own."""
    return {column.name for column in source.columns if column.role in ("target", "score")}


def of_table(table: Table, positions: Ints | None) -> OwnColumns:
    """With the cells as written wherever typing changed what they say."""
    words = (name for name, kind in table.types.items() if kind in ("category", "text"))
    written = {name: table.verbatim[name] for name in words if name in table.verbatim}
    frame = table.frame.with_columns(**written | table.written)
    return partial(_kept_cells, frame, positions)


def of_matrix(matrix: Any, positions: Ints) -> OwnColumns | None:
    """``matrix`` is the audit's own copy of the rows at ``positions``."""
    dense = isinstance(matrix, np.ndarray) and matrix.ndim == 2
    return (
        partial(_matrix_cells, matrix, positions)
        if dense and matrix.shape[1] <= _MOST_COLUMNS
        else None
    )


def of_frame(frame: Any, without: Collection[str]) -> OwnColumns | None:
    """A long frame is not copied if its library leaves our view alone when the user edits it."""
    if isinstance(frame, np.ndarray):
        short = frame.size <= _FEW_CELLS
        return of_matrix(frame.copy(), np.arange(len(frame))) if short else None
    polars = comes_from("polars", frame, "DataFrame")
    if not (polars or is_pandas(frame)):
        return None
    if not (places := [at for at, name in enumerate(frame.columns) if str(name) not in without]):
        return None
    short = len(frame) * len(places) <= _FEW_CELLS
    if polars:
        own = type(frame)([frame.to_series(place) for place in places])
        return partial(_frame_cells, own[np.arange(len(own))] if short else own)
    if short or int(sys.modules["pandas"].__version__.partition(".")[0]) < 3:
        return partial(_frame_cells, frame.take(places, axis=1).copy())
    return partial(_frame_cells, frame.copy(deep=False))


class _KeptFile(NamedTuple):
    path: Path
    stamps: list[Any]
    content: bytes | None
    """Of a short file."""


def _keep(table: Any) -> Any:
    """Nothing is parsed until it is asked for. A short file's bytes are kept for then."""
    if not isinstance(table, str | os.PathLike):
        return table.copy() if is_pandas(table) else copy(table)
    path = Path(table).expanduser().absolute()
    if os.path.isfile(path) and path.stat().st_size <= _FEW_BYTES:  # noqa: PTH113
        return _KeptFile(path, [], path.read_bytes())
    return _KeptFile(path, _stamps(path), None)


def _frame_cells(frame: Any, rows: Any) -> Cells:
    from mlaudit.tables.names import unique_names

    if not is_pandas(frame):
        return {cells.name: cells.gather(rows).to_list() for cells in frame}
    names = unique_names([str(name) for name in frame.columns])
    return {
        name: cells.astype(object).where(cells.notna(), None).tolist()
        for name, (_, cells) in zip(names, frame.iloc[rows].items(), strict=True)
    }


def _kept_cells(frame: pl.DataFrame, positions: Ints | None, rows: Ints) -> Cells:
    import polars as pl

    if positions is None:
        return _frame_cells(frame, rows)
    places = pl.Series(positions.searchsorted(rows))
    return _frame_cells(frame, places.set(pl.Series(~np.isin(rows, positions)), None))


def _matrix_cells(matrix: Any, positions: Ints, rows: Ints) -> Cells:
    columns = matrix[positions.searchsorted(rows)].T.tolist()
    return {f"x{place}": cells for place, cells in enumerate(columns)}


def _stamps(path: Path) -> list[tuple[Any, ...]]:
    """They change when the file does, or any of a Parquet folder's."""
    from mlaudit.tables import parquet_files

    files = parquet_files(path) or [path] * os.path.isfile(path)  # noqa: PTH113
    return [(file, (s := file.stat()).st_size, s.st_mtime_ns, s.st_ino) for file in files]


def _cells_of_kept(kept: list[Any], read: Callable[..., Cells], rows: Ints) -> Cells:
    import tempfile

    tables = []
    with tempfile.TemporaryDirectory() as folder:
        for place, table in enumerate(kept):
            if not isinstance(table, _KeptFile):
                tables.append(table)
            elif table.content is not None:
                (path := Path(folder, str(place), table.path.name)).parent.mkdir()
                path.write_bytes(table.content)
                tables.append(path)
            elif table.stamps and _stamps(table.path) == table.stamps:
                tables.append(table.path)
            else:
                warn("trained.file_changed", source=table.path.name)
                return {}
        try:
            return read(rows, *tables)
        except InputError as error:  # The audit read only some of the columns.
            warn("trained.file_unreadable", cause=error.message)
            return {}


def _joined_cells(
    names: list[str], reading: Mapping[str, Any], rows: Ints, main: Any, *others: Any
) -> Cells:
    table = read_joined(main, dict(zip(names, others, strict=True)), reading)
    return of_table(table, table.positions)(rows)


def _read_cells(reading: Mapping[str, Any], rows: Ints, path: Path) -> Cells:
    import polars as pl

    from mlaudit.tables import ReadOptions, parquet_files, read_table
    from mlaudit.tables.parquet import read_parquet

    if (files := parquet_files(path)) is None:
        table = read_table(path, keep_blank=True, **reading)
        return of_table(table, table.positions)(rows)
    ordered, pieces = np.unique(rows), []
    for start in np.unique(np.append(ordered // _PARQUET_ROWS, 0)) * _PARQUET_ROWS:
        block = range(start, start + _PARQUET_ROWS)
        raw = read_parquet(files, path.name, ReadOptions(reading["named"]), block)
        inside = ordered[(ordered >= start) & (ordered < block.stop)]
        pieces.append(pl.DataFrame(raw.columns)[inside - start])
    return _kept_cells(pl.concat(pieces), ordered, rows)
