"""Parquet files and Dask frames as tables in pieces, each read where it will be worked on."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mlaudit.core.shards import Shards
from mlaudit.messages import InputError

if TYPE_CHECKING:
    from pathlib import Path

    from mlaudit.tables import ReadOptions, Table

    Piece = tuple[Table, Any]
    """With the rows of the user's frame, if there is one and all of its columns were read."""

# Ranking takes a task for each pair of pieces, so pieces are as large as memory allows.
FEWEST_ROWS_A_PIECE = 1_000_000
_MOST_BYTES_A_PIECE = 400 << 20
_SHARE_OF_MEMORY, _USUAL_MEMORY = 1 / 16, 4 << 30
_SAMPLE_ROWS = 10_000
_COLUMNS = (
    *("label", "fold", "groups", "weight", "by", "sample", "time", "id", "repeat", "count"),
    *("predictions", "score", "low_score", "pred", "proba", "confidence"),
)


def is_dask(value: Any) -> bool:
    frames = sys.modules.get("dask.dataframe")
    return frames is not None and isinstance(value, frames.DataFrame | frames.Series)


def name_series(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Make each Dask series among the arguments a column of ``data``, and refer to it by name."""
    data, arguments = arguments["data"], dict(arguments)
    if data.ndim == 1:
        arguments["label"] = data
        data = data.to_frame()[[]]
    added: dict[str, Any] = {}

    def by_name(value: Any, what: str) -> Any:
        if isinstance(value, Mapping):
            return {key: by_name(item, str(key)) for key, item in value.items()}
        if is_dask(value) and value.ndim == 1:
            name = what if value.name is None or value.name in (*added, *data) else str(value.name)
            added[name] = value
            return name
        if value is None or all(isinstance(item, str | tuple) for item in value):
            return value
        raise InputError("scores.dask_values")

    arguments |= {what: by_name(arguments[what], what) for what in _COLUMNS}
    return arguments | {"data": data.assign(**added)}


def split(data: Any, wanted: ReadOptions, client: Any) -> Shards[Piece] | None:
    """The ``wanted`` columns in pieces. None for data that is better read here, whole."""
    if is_dask(data):
        return _split_frame(data, wanted, client or _default_client())
    if client is None or not isinstance(data, str | os.PathLike):
        return None
    from mlaudit.execution.cluster.shards import ClusterShards
    from mlaudit.tables import parquet_files
    from mlaudit.tables.parquet import count_rows
    from mlaudit.tables.source import source_name

    if (files := parquet_files(data)) is None:
        return None
    name, files = source_name(data), [file.absolute() for file in files]
    if not (total := count_rows(files, name)):
        return None
    sample = ClusterShards.of([range(min(total, _SAMPLE_ROWS))], client)
    step = _rows_a_piece(total, sample.first(_bytes_a_row, files, name, wanted), client)
    ranges = [range(start, min(start + step, total)) for start in range(0, total, step)]
    return ClusterShards.of(ranges, client).map(_read_range, files, name, wanted)


def _read_range(rows: range, files: Sequence[Path], name: str, wanted: ReadOptions) -> Piece:
    from mlaudit.tables.build import build_table
    from mlaudit.tables.parquet import read_parquet

    return build_table(read_parquet(files, name, wanted, rows), wanted), None


def _bytes_a_row(rows: range, files: Sequence[Path], name: str, wanted: ReadOptions) -> float:
    from mlaudit.tables.parquet import read_parquet

    columns = read_parquet(files, name, wanted, rows).columns
    return sum(max(cells.estimated_size() / len(rows), 8) for cells in columns)


def _frame_size(frame: Any) -> tuple[int, int]:
    return len(frame), int(frame.memory_usage().sum())


def _rows_a_piece(total: int, bytes_a_row: float, client: Any) -> int:
    """Each of the cluster's threads gets as many pieces, and as few as its memory allows."""
    threads, memory = 1, _USUAL_MEMORY
    if client and (workers := client.scheduler_info()["workers"].values()):
        threads = max(sum(client.nthreads().values()), 1)
        memory = min((each["memory_limit"] or memory) / each["nthreads"] for each in workers)
    most = min(memory * _SHARE_OF_MEMORY, _MOST_BYTES_A_PIECE) / bytes_a_row
    pieces = threads * math.ceil(total / threads / most)
    return max(math.ceil(total / pieces), min(FEWEST_ROWS_A_PIECE, math.ceil(most)))


def _default_client() -> Any:
    try:
        return sys.modules["distributed"].default_client()
    except (KeyError, ValueError):
        return None


def _split_frame(frame: Any, wanted: ReadOptions, client: Any) -> Shards[Piece]:
    from mlaudit.tables.names import Header

    header = Header("data", [str(column) for column in frame.columns])
    named = wanted.wanted(header)
    columns = [column for column in frame.columns if str(column) in named or not wanted.only_named]
    parts = frame[columns].to_delayed()
    pieces: Shards[Any]
    if client is None:
        pieces = Shards(part.compute() for part in parts)
    else:
        from mlaudit.execution.cluster.shards import ClusterShards

        pieces = ClusterShards.of(client.compute(parts), client)
    sizes, weights = np.array(pieces.collect(_frame_size)).T
    if not sizes.any():
        raise InputError("tables.no_rows", source="data")
    filled = np.flatnonzero(sizes)
    starts = (sizes.cumsum() - sizes)[filled]
    step = _rows_a_piece(int(sizes.sum()), weights.sum() / sizes.sum(), client)
    _, firsts = np.unique(starts // step, return_index=True)
    groups = [group.tolist() for group in np.split(filled, firsts[1:])]
    joined = pieces.merge(groups, sys.modules["pandas"].concat)
    return joined.drain(_type_rows, Shards(starts[firsts].tolist()), wanted)


def _type_rows(frame: Any, first_row: int, wanted: ReadOptions) -> Piece:
    from mlaudit.tables import from_frame

    table = from_frame(frame, name="data", first_row=first_row, **vars(wanted))
    if wanted.only_named:
        return table, None
    # Dask turns text into a type whose missing value scikit-learn does not know.
    frame = frame.copy(deep=False)
    for name in [name for name, dtype in frame.dtypes.items() if str(dtype) == "string"]:
        frame[name] = frame[name].to_numpy(object, na_value=np.nan)
    return table, frame
