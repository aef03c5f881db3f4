"""Put the fields of a table's records, and the places of its lists, in columns of their own."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

import polars as pl

from mlaudit.messages import InputError, Message
from mlaudit.tables.limits import check_width
from mlaudit.tables.names import Header
from mlaudit.tables.nested import is_filled, spread, uneven_vectors
from mlaudit.tables.table import Table

if TYPE_CHECKING:
    from mlaudit.tables.build import ReadOptions


def with_all_fields(table: Table, options: ReadOptions) -> Table:
    """A column that the user named stays whole: as a subgroup, "[0, 5]" is one level."""
    like, header = options.like, Header(table.name, table.frame.columns)
    named = {found for name in options.named for found in header.matches(name)}
    columns, parts = [], {}
    doubts: dict[str, Message] = {}
    for cells in table.frame:
        name, known = cells.name, like and like.parts.get(cells.name)
        own = spread(cells) if known or (like is None and name not in named) else None
        if known:
            own, wrong = _in_known_parts(cells, own, known)
            if wrong is not None:
                doubts |= dict.fromkeys(
                    known, table.cell_message("tables.uneven_lists", cells, wrong)
                )
        elif own is None and like is None and (wrong := uneven_vectors(cells)) is not None:
            doubts[name] = table.cell_message("tables.uneven_lists", cells, wrong)
        if own:
            parts[name] = [part.name for part in own]
        columns += own or [cells]
    if not parts:
        return replace(table, doubts=doubts)
    check_width(table.name, len(columns))
    if (twice := Counter(cells.name for cells in columns).most_common(1)[0])[1] > 1:
        raise InputError("tables.nested_name_taken", source=table.name, column=twice[0])
    return replace(table, frame=pl.DataFrame(columns), parts=parts, doubts=doubts)


def with_named_fields(table: Table, options: ReadOptions) -> Table:
    """With the fields that were named, in place of the records and lists that hold them."""
    header = Header(table.name, table.frame.columns)
    named = [*options.named, *(part for name in options.named for part in name.split("+"))]
    fields = [name for name in named if not header.matches(name)]
    if not (holders := {column for name in fields for column in header.holders(name)}):
        return table
    columns = {cells.name: cells for cells in table.frame}
    kept = {*columns}
    for name in filter(holders.__contains__, header.names):
        if parts := spread(columns[name], ragged=True):
            columns |= {part.name: part for part in parts if part.name not in columns}
            kept.remove(name)
    gone = {*header.names} - kept - {found for name in named for found in header.matches(name)}
    wanted = options.wanted(Header(table.name, [name for name in columns if name not in gone]))
    kept = wanted if options.only_named and wanted else kept | wanted
    return replace(table, frame=pl.DataFrame([c for n, c in columns.items() if n in kept]))


def _in_known_parts(
    cells: pl.Series, own: list[pl.Series] | None, known: list[str]
) -> tuple[list[pl.Series], pl.Series | None]:
    """The training table's parts, and the rows that do not fit them. A record may lack fields."""
    found = {part.name: part for part in own or ()}
    absent = pl.Series(dtype=pl.String).clear(len(cells))
    columns = [found.get(name, absent).alias(name) for name in known]
    is_list = known[0] == f"{cells.name}.0"
    if list(found) == known or (found and not is_list):
        return columns, None
    wrong = uneven_vectors(cells)
    wrong = is_filled(cells) if wrong is None else wrong
    return columns, wrong if wrong.any() else None
