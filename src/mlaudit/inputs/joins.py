"""The arguments ``join`` and ``id``: which tables are joined, by what names and on what key."""

from __future__ import annotations

import os
from collections.abc import Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Any

from mlaudit.core.arrays import check_aligned, comes_from
from mlaudit.core.options import Arguments
from mlaudit.execution.cluster.partitions import is_dask
from mlaudit.inputs.frames import is_pandas
from mlaudit.inputs.roles import split_model
from mlaudit.messages import InputError

if TYPE_CHECKING:
    from mlaudit.tables import Table


def joined_tables(given: Any) -> dict[str, Any]:
    """``join`` may be a path, ``"NAME=FILE"`` or a frame, or a list or a dict of them."""
    if given is None:
        return {}
    from mlaudit.tables.join import stem_of

    if isinstance(given, Mapping):
        return {str(name): _as_table(table) for name, table in given.items()}
    tables: dict[str, Any] = {}
    listed = given if isinstance(given, list | tuple) else [given]
    for place, item in enumerate(listed, 1):
        name, table = split_model(item) if _is_spec(item) else (None, item)
        if isinstance(table, str | os.PathLike):
            name = name or stem_of(table)
        name = name or ("join" if len(listed) == 1 else f"join{place}")
        if name in tables:
            raise InputError("joins.same_name", name=name)
        tables[name] = _as_table(table)
    return tables


def refuse_join(arguments: Arguments) -> None:
    """For an audit of bare values."""
    if joined_tables(arguments["join"]):
        raise InputError("joins.needs_table")


def key_names(arguments: Arguments) -> list[str]:
    """Empty if the key came as values, which no join can use."""
    given = arguments["id"]
    names = [] if given is None else given if isinstance(given, list | tuple) else [given]
    if isinstance(given, Integral) or all(isinstance(name, str) for name in names):
        return list(dict.fromkeys(map(str, names)))
    if arguments["join"] is not None:
        raise InputError("joins.key_values")
    return []


def read_joined(data: Any, joined: Mapping[str, Any], reading: Mapping[str, Any]) -> Table:
    from mlaudit.inputs.identifiers import sounds_like_key
    from mlaudit.tables.join import join_tables

    tables = {"data": data} | {f"join[{name}]": table for name, table in joined.items()}
    if sum(isinstance(table, str) and table == "-" for table in tables.values()) > 1:
        raise InputError("joins.stdin_twice")
    if not reading["keys"]:
        check_aligned(**{what: table for what, table in tables.items() if is_pandas(table)})
    main, *others = (table.compute() if is_dask(table) else table for table in tables.values())
    return join_tables(main, dict(zip(joined, others, strict=True)), sounds_like_key, **reading)


def _is_spec(item: Any) -> bool:
    """A Parquet folder's path may have an equals sign too."""
    return isinstance(item, str) and not os.path.isdir(item)  # noqa: PTH112


def _as_table(table: Any) -> Any:
    is_series = any(comes_from(library, table, "Series") for library in ("pandas", "polars"))
    return table.to_frame() if is_series else table
