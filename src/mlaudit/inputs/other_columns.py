"""The columns that have no role, as numbers or codes, in which to look for drift and slices."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import numpy as np

from mlaudit.core.shards import Shards
from mlaudit.core.types import Floats, Label, Labels, Values
from mlaudit.inputs.periods import as_dates

if TYPE_CHECKING:
    import polars as pl

    from mlaudit.fitting.dataset import Dataset
    from mlaudit.tables import Table

OtherColumn = Floats | Labels | None
"""None is one that says nothing about a new row: an identifier, a date or free text."""
Levels = dict[str, list[Label] | None]
"""For each column, what its codes stand for; None for a column of numbers."""

_FEWEST_KEYS, _MOST_CODES = 100, 1000


def read_other_columns(table: Table, taken: Collection[str]) -> dict[str, OtherColumn]:
    """A column that is empty here is left out, since other shards may have its values."""
    return {
        name: None if name in table.doubts else _read(table.frame.get_column(name), kind)
        for name, kind in table.types.items()
        if name not in taken and kind != "empty"
    }


def feature_columns(data: Dataset, most: int) -> tuple[dict[str, Values], Levels]:
    """Of the training rows and then the test rows; none if they are sparse or over ``most``."""
    import polars as pl

    from mlaudit.fitting.layout import form_of

    if form_of(data.features) == "sparse" or not 0 < len(data.columns) <= most:
        return {}, {}
    frame = pl.concat(map(data.as_frame, data.tables), how="vertical_relaxed")
    types = data.types or dict.fromkeys(frame.columns, "number")
    own = {c.name: _read(c, types[c.name]) for c in frame if types[c.name] != "empty"}
    levels = common_levels(Shards([own]))
    return encode_columns(own, levels, len(frame)), levels


def common_levels(shards: Shards[dict[str, OtherColumn]]) -> Levels:
    """Of the columns that all shards read in one way."""
    from mlaudit.inputs.identifiers import sound_like_samples

    found = defaultdict(list)
    for described in shards.collect(_describe):
        for name, levels in described.items():
            found[name].append(levels)
    common = {
        name: None if each[0] == "number" else sorted(set().union(*each), key=str)
        for name, each in found.items()
        if each[0] is not None and len(set(map(type, each))) == 1
    }
    return {name: own for name, own in common.items() if not sound_like_samples(own or ())}


def encode_columns(own: dict[str, OtherColumn], levels: Levels, rows: int) -> dict[str, Values]:
    """Floats with NaN for missing, or codes with -1."""
    columns: dict[str, Values] = {}
    for name, known in levels.items():
        column = own.get(name)
        if isinstance(column, Labels) and known is not None:
            code = {level: code for code, level in enumerate(known)}
            columns[name] = np.array([*map(code.get, column.classes), -1], np.int32)[column.codes]
        else:
            empty = np.nan if known is None else -1
            columns[name] = np.full(rows, empty) if column is None else column
    return columns


def _read(cells: pl.Series, kind: str) -> OtherColumn:
    from mlaudit.inputs.identifiers import identifies, is_whole, sounds_like_code, sounds_like_key
    from mlaudit.tables.classes import as_codes

    if kind in ("text", "date"):
        return None
    may_be_key = sounds_like_key(cells.name) and (kind != "number" or is_whole(cells))
    if may_be_key and cells.n_unique() > _FEWEST_KEYS:  # even if it repeats from month to month
        return None
    if kind in ("category", "boolean") or (
        sounds_like_code(cells.name) and is_whole(cells) and cells.n_unique() <= _MOST_CODES
    ):
        return as_codes(cells)
    if kind == "number" and (identifies(cells, kind) or as_dates(cells, years=False) is not None):
        return None
    return np.array(cells.cast(float).to_numpy())


def _describe(columns: dict[str, OtherColumn]) -> dict[str, Any]:
    return {
        name: column.classes if isinstance(column, Labels) else None if column is None else "number"
        for name, column in columns.items()
    }
