"""Read new rows a block at a time, as the training table was read, in memory that does not grow."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, NamedTuple

import polars as pl

from mlaudit.messages import InputError
from mlaudit.tables.build import RawTable, build_table
from mlaudit.tables.fixed import FixedTypes
from mlaudit.tables.matching import AllColumns, NewRows
from mlaudit.tables.names import safe_name
from mlaudit.tables.read import Reader, open_table
from mlaudit.tables.schema import Schema
from mlaudit.tables.source import source_name
from mlaudit.tables.table import Table


class Block(NamedTuple):
    table: Table
    """The model's columns."""
    ids: list[pl.Series]
    """As the file has them."""


def stream_table(
    source: str | PathLike[str], like: Schema, ids: Sequence[str] = (), **reading: Any
) -> Iterator[Block]:
    """Every row of a file, in order. An error may come after any block, even the last.

    The keywords are the reading flags among the fields of ``ReadOptions``.
    """
    with open_table(source) as read:
        yield from stream_open_table(read, source_name(source), like, ids, **reading)


def stream_open_table(
    read: Reader, name: str, like: Schema, ids: Sequence[str], **reading: Any
) -> Iterator[Block]:
    # Among nothing but words, a first row cannot be told from a header.
    only_words = all(column.kind in ("category", "text") for column in like.columns.values())
    reading.setdefault("no_header", like.is_numbered and bool(like.delimiter) and only_words)
    named = [*(column for column in like.needed if column not in like.parts), *ids]
    options, rows = NewRows(named, like=like, ids=ids, keys=ids, **reading), 0
    for raw, table in _typed(lambda: _with_all_columns(read, options, name), options):
        if len(table):
            rows += len(table)
            yield _block(raw, table, options)
    if not rows:
        raise InputError("tables.no_rows", source=name)


def survey(read: Reader, named: Sequence[str], **reading: Any) -> Iterator[Table]:
    """A file's blocks with all of their columns, each typed on its own evidence."""
    options = AllColumns(named, **reading)
    return (build_table(raw, options) for raw in read(options) if _has_rows(raw))


def _has_rows(raw: RawTable) -> bool:
    return bool(raw.columns) and len(raw.columns[0]) > len(raw.footer)


def _block(raw: RawTable, table: Table, options: NewRows) -> Block:
    kept = slice(None) if table.positions is None else table.positions
    columns = {cells.name: cells for cells in raw.columns}
    # A block of JSON Lines may lack any key.
    absent = pl.Series(dtype=pl.String).clear(len(table.stored))
    stored = pl.DataFrame([columns.get(x, absent).alias(x) for x in options.seen.values() if x])
    ids = {name: options.seen[name] for name in map(options.id_columns.__getitem__, options.ids)}
    written = [
        (_as_written(raw, columns[own]) if own in columns else absent).alias(safe_name(name))
        for name, own in ids.items()
    ]
    return Block(replace(table, stored=stored), [cells[kept] for cells in written])


def _with_all_columns(read: Reader, options: NewRows, name: str) -> Iterator[RawTable]:
    """In JSON Lines a key may first appear far down, so it is looked for before it is missed."""
    blocks = read(options)
    if (first := next(blocks, None)) is None:
        return
    if options.is_complete:
        yield first
        yield from blocks
        return
    if first.source.format == "jsonl":
        any(options.is_complete for _ in blocks)
    options.require_columns(name)
    yield from read(options)


def _typed(
    read: Callable[[], Iterator[RawTable]], options: NewRows
) -> Iterator[tuple[RawTable, Table]]:
    """At a cell such as 01/02/2024 whose notation is open, it looks ahead and then starts again."""
    types, done = None, 0
    while True:
        blocks = filter(_has_rows, read())
        for number, raw in enumerate(blocks):
            types = types or FixedTypes(options.like, raw.source)
            table = build_table(raw, options, types)
            if types.unsettled:
                break
            if number >= done:
                table.require_readable(options.like.columns)
                yield raw, table
                done += 1
        else:
            return types.require_same_types() if types else None
        while types.unsettled and (later := next(blocks, None)):
            build_table(later, options, types)
        types.settle(raw.notation)
        table.require_readable(types.unsettled)
        types.forget_counts()


def _as_written(raw: RawTable, cells: pl.Series) -> pl.Series:
    if raw.source.format == "excel":  # A workbook has no dates without a time.
        return cells.str.replace(r"^([0-9]{4}-[0-9]{2}-[0-9]{2}) 00:00:00$", "${1}")
    if cells.dtype == pl.Float32:  # As a double, 1.1 would gain digits.
        return cells.cast(pl.String).cast(pl.Float64)
    return raw.as_written(cells) if raw.as_written else cells
