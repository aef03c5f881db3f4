"""Reading a table of predictions, whole or in shards."""

from __future__ import annotations

import os
from typing import Any

from mlaudit.core.options import Arguments, options_for
from mlaudit.core.shards import Shards
from mlaudit.execution.cluster import partitions
from mlaudit.inputs import trained
from mlaudit.inputs.frames import is_pandas
from mlaudit.inputs.roles import Roles
from mlaudit.inputs.rows import Rows, read_rows


def read_shards(
    data: Any, roles: Roles, arguments: Arguments, client: Any
) -> tuple[Shards[Rows], Roles]:
    return _read_table(data, roles, arguments, client), roles


def _read_table(data: Any, roles: Roles, arguments: Arguments, client: Any) -> Shards[Rows]:
    from mlaudit.tables import ReadOptions, from_frame, read_table

    wanted: dict[str, Any] = {"named": roles.named, "only_named": not roles.diagnose}
    wanted["local_time"] = roles.time if isinstance(roles.time, str) else None
    if (pieces := partitions.split(data, ReadOptions(**wanted), client)) is not None:
        if type(pieces) is Shards or not roles.trained:
            return pieces.drain(_read_piece, roles)
        return pieces.drain(_read_on_worker, trained.for_workers(roles))
    if not isinstance(data, str | os.PathLike):
        return Shards([_read_piece((from_frame(data, name="data", **wanted), data), roles)])
    wanted |= options_for(ReadOptions, arguments)
    table = read_table(data, **wanted)
    if roles.trained and data != "-" and (more := trained.row_names(table, roles)):
        table = read_table(data, **wanted | {"named": roles.named + more})
    return Shards([_read_piece((table, None), roles)])


def _read_on_worker(piece: partitions.Piece, roles: Roles) -> Rows:
    return _read_piece(piece, trained.on_worker(roles))


def _read_piece(piece: partitions.Piece, roles: Roles) -> Rows:
    table, frame = piece
    rows = read_rows(table, roles, frame if is_pandas(frame) else None)
    if roles.trained:
        trained.add_features(rows, table, roles, frame)
    return rows
