"""Reading a table of predictions, whole or in shards."""

from __future__ import annotations

import os
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Any

from mlaudit.core.options import Arguments, options_for
from mlaudit.core.shards import Shards
from mlaudit.execution.cluster import partitions
from mlaudit.inputs import trained
from mlaudit.inputs.frames import is_pandas
from mlaudit.inputs.joins import joined_tables, key_names, read_joined
from mlaudit.inputs.patterns import expand_patterns
from mlaudit.inputs.roles import Roles, names_in
from mlaudit.inputs.rows import Rows, read_rows
from mlaudit.messages import InputError

if TYPE_CHECKING:
    from mlaudit.fitting.trained import Trained
    from mlaudit.tables import Table
    from mlaudit.tables.names import Header


def read_shards(
    data: Any, roles: Roles, arguments: Arguments, client: Any
) -> tuple[Shards[Rows], Roles]:
    """The rows, and the roles with each pattern replaced by its columns."""
    from mlaudit.tables import ReadOptions

    wanted: dict[str, Any] = {"named": roles.named, "only_named": not roles.diagnose}
    wanted["either_copy"] = True
    wanted["local_time"] = roles.time if isinstance(roles.time, str) else None
    wanted["coded"] = [name for model in roles.trained.values() for name in _coded(model)]
    joined = joined_tables(arguments["join"])
    given = {n for kinds in roles.outputs.values() for c in kinds.values() for n in names_in(c)}
    for name, column in product(joined, given.intersection(names_in(roles.target))):
        raise InputError("joins.label_as_score", column=column, example=f"{name}.{column}")
    pieces = None if joined else partitions.split(data, ReadOptions(**wanted), client)
    if pieces is None:
        table = read_whole(data, arguments, **wanted)
        is_file = isinstance(data, str | os.PathLike)
        if roles.trained and is_file and data != "-" and (more := trained.row_names(table, roles)):
            table = read_whole(data, arguments, **wanted | {"named": roles.named + more})
        # A model takes the user's own frame only if that has all of the columns.
        pieces = Shards([(table, None if is_file or (joined and roles.trained) else data)])
    if any("*" in name for name in roles.named):
        header, words = pieces.first(_header_and_words)
        roles = expand_patterns(roles, header, key_names(arguments), words)
    if type(pieces) is Shards:
        return pieces.drain(_read_piece, roles), roles
    return pieces.drain(_read_on_worker, trained.for_workers(roles)), roles


def read_whole(data: Any, arguments: Arguments, **wanted: Any) -> Table:
    """A file or a frame, with any tables that are joined to it. All rows are in this process.

    The keywords are fields of ``ReadOptions``. Without ``only_named``, it has every column.
    """
    from mlaudit.tables import ReadOptions, from_frame, read_table

    wanted = options_for(ReadOptions, arguments) | wanted | {"keys": key_names(arguments)}
    if joined := joined_tables(arguments["join"]):
        return read_joined(data, joined, wanted)
    if isinstance(data, str | os.PathLike):
        return read_table(data, **wanted)
    return from_frame(data, name="data", **wanted)


def _coded(model: Trained) -> list[str]:
    """The model's columns that were not words in its training."""
    if model.layout and (like := model.layout.like):
        return [name for name, own in like.columns.items() if own.kind not in ("category", "text")]
    worded = {
        name
        for name, need in model.needs.items()
        if need.text or (need.levels is not None and str in map(type, need.levels.tolist()))
    }
    return [name for name in model.columns or () if name not in worded]


def _header_and_words(piece: partitions.Piece) -> tuple[Header, list[str]]:
    table = piece[0]
    return table.header, [
        name for name, kind in table.types.items() if kind in ("category", "boolean")
    ]


def _read_on_worker(piece: partitions.Piece, roles: Roles) -> Rows:
    rows = _read_piece(piece, trained.on_worker(roles))
    # The arrays share the table's memory, but would each have their own after Dask moved them.
    return replace(rows, table=None if rows.table is None else rows.table.without_cells())


def _read_piece(piece: partitions.Piece, roles: Roles) -> Rows:
    table, frame = piece
    for kinds in roles.outputs.values():
        for target, predicted in product(names_in(roles.target), names_in(kinds.get("pred"))):
            table = table.coded_like(target, predicted)
    rows = read_rows(table, roles, frame if is_pandas(frame) else None)
    if roles.trained:
        trained.add_features(rows, table, roles, frame)
    return rows
