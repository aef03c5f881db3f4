"""A long file's blocks, for a model that does not know how its training table was read."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from mlaudit.core.records import Finding
from mlaudit.fitting.needs import Need
from mlaudit.fitting.trained import Trained
from mlaudit.fitting.trained_columns import as_needed, given_columns, own_spellings
from mlaudit.messages import InputError
from mlaudit.tables import Table
from mlaudit.tables.changes import Changes
from mlaudit.tables.matching import absent_error
from mlaudit.tables.names import Header
from mlaudit.tables.parsed import Kind
from mlaudit.tables.read import open_table
from mlaudit.tables.schema import ColumnType, Schema
from mlaudit.tables.source import source_name
from mlaudit.tables.stream import Block, stream_open_table, survey

# With a level that is a word, a block of nothing but digits stays words too.
_WORDS = Need(levels=np.array(["\0"], object))


def stream_features(
    model: Trained,
    path: str | os.PathLike[str],
    report: Callable[[list[Finding]], None],
    ids: Sequence[str] = (),
    **reading: Any,
) -> Iterator[tuple[Any, Block]]:
    """As ``Layout.stream``. Each column's type is fixed for the whole file before any is used."""
    with open_table(path) as read:
        tables = partial(survey, read, [*(model.columns or ()), *ids], **reading)
        first = _first_block(model, tables(), ids, source_name(path))
        keys = _model_names(model, first, ids)
        needs = {name: model.needs.get(key, Need()) for name, key in keys.items()}
        kinds = _kinds(needs, tables())
        words = {name for name in keys if kinds[name] == "text" and not needs[name].known}
        if first.source.format in ("text", "excel"):
            model = replace(model, needs=model.needs | {keys[name]: _WORDS for name in words})
        like = _schema(first, kinds)
        changes = Changes(like)
        for block in stream_open_table(read, first.name, like, ids, **reading):
            changes.add(block.table)
            prepared = model.features(_with_fixed_types(block.table, like))
            changes.note(x for x in prepared.findings if not (x.models and x.columns[0] in words))
            yield prepared.features, block
    of_reading = [
        each
        for each in changes.of_reading()
        if each.code != "unknown_levels" or changes.are_many(each.columns[0], each.evidence["rows"])
    ]
    report([*of_reading, *changes.of_columns()])


def _first_block(model: Trained, tables: Iterator[Table], ids: Sequence[str], name: str) -> Table:
    """In JSON Lines a key may first appear far down, so it is looked for before it is missed."""
    if (first := next(tables, None)) is None:
        raise InputError("tables.no_rows", source=name)
    for later in tables if first.source.format == "jsonl" else ():
        if all(own_spellings(first, [*(model.columns or ()), *ids]).values()):
            break
        new = [key for key in later.stored.columns if key not in first.stored.columns]
        absent = (pl.lit(None, pl.Float64).alias(key) for key in new)
        first = replace(first, stored=first.stored.with_columns(absent))
    return first


def _model_names(model: Trained, table: Table, ids: Sequence[str]) -> dict[str, str]:
    """From the table's name for each column that is used to the model's."""
    names = table.stored.columns
    # pandas and R put their row names first, under no title. An ID may be a feature too.
    others = {"column 1"} & {names[0]}
    if len(names) - len(others) != model.width:
        others |= {Header(table.name, names).find(name) for name in ids}
    try:
        columns = model.features(table, others=others).columns
    except InputError as error:
        if error.message.key != "trained.absent":
            raise
        own = {*(model.names or ())}
        unused = [name for name in names if name not in own]
        raise absent_error(table.name, error.message.values["columns"], unused) from None
    keys = model.names or [f"x{place}" for place in range(model.width or 0)] or columns
    return {name: str(key) for name, key in zip(columns, keys, strict=True) if name is not None}


def _kinds(needs: dict[str, Need], tables: Iterator[Table]) -> dict[str, Kind]:
    """Where the model does not say, a column holds numbers only if every block's cells are."""
    kinds: dict[str, Kind] = {}
    for name, need in needs.items():
        coded = need.levels is not None and not any(isinstance(x, str) for x in need.levels)
        kinds[name] = "number" if need.numbers or coded else "text" if need.known else "empty"
    unsure = [name for name in kinds if kinds[name] == "empty"]
    while unsure and (table := next(tables, None)) is not None:
        for name in {*unsure} & {*table.stored.columns}:
            cells = as_needed(table, name, table.stored[name], Need()).values
            if cells.count():
                own: Kind = "number" if cells.dtype.is_numeric() else "text"
                own = "boolean" if cells.dtype == pl.Boolean else own
                kinds[name] = own if kinds[name] in ("empty", own) else "text"
        # Parquet's types hold for the whole file.
        typed = table.source.format == "parquet"
        unsure = [x for x in unsure if kinds[x] == "empty" or not (typed or kinds[x] == "text")]
    return {name: "number" if kind == "empty" else kind for name, kind in kinds.items()}


def _schema(first: Table, kinds: dict[str, Kind]) -> Schema:
    columns = {name: ColumnType(kind) for name, kind in kinds.items()}
    for name, kind in kinds.items():
        if kind == "number" and name in first.types:
            whole = first.frame[name].dtype.is_integer()
            columns[name] = ColumnType(kind, first.notations[name], whole)
    return Schema(columns, first.stored.columns, {}, True, first.source.delimiter)


def _with_fixed_types(table: Table, like: Schema) -> Table:
    """Only the model's columns, with numbers in place of the text that spells them."""
    stored = given_columns(table, None, list(like.columns))
    typed = [
        table.frame[name]
        for name, column in like.columns.items()
        # Percentages stay as they are, to be refused.
        if column.kind != "text" and not table.notations[name].percent
        if stored[name].dtype in (pl.String, pl.Null)
    ]
    return replace(table, stored=stored.with_columns(typed), positions=None)
