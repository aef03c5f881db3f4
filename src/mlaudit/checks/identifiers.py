"""``id_column``: row numbers, keys and names, which say nothing about a new row."""

from __future__ import annotations

import numpy as np
import polars as pl

from mlaudit.checks.context import Scene, is_whole, sounds_like_key, sounds_like_name

_FEWEST_ROWS = 10
# Shares of the training rows that are distinct. A few copied rows must not hide a key.
_UNIQUE, _NEARLY_UNIQUE = 0.95, 0.8
_LONGEST_SPAN = 1.5
_UNEVEN = 0.1


def find_identifiers(scene: Scene) -> list[str]:
    """Empty if nothing else would be left to fit on."""
    types = scene.data.types or {}
    rows = sorted(scene.plan.training)
    found = [
        name
        for name, kind in types.items()
        if name not in scene.allowed
        and _identifies(
            scene.columns[name].gather(rows).drop_nulls(), kind, len(rows), len(scene.columns)
        )
    ]
    return found if len(found) < len(types) else []


def _identifies(cells: pl.Series, kind: str, rows: int, all_rows: int) -> bool:
    # A column that is often empty carries information in being filled in.
    if len(cells) < max(_FEWEST_ROWS, _UNIQUE * rows) or not (
        cells.dtype == pl.String or is_whole(cells)
    ):
        return False
    distinct = cells.n_unique() / rows
    if distinct < _NEARLY_UNIQUE:
        return False
    if sounds_like_key(cells.name) or (cells.dtype == pl.String and sounds_like_name(cells.name)):
        return True
    if distinct < _UNIQUE:
        return False
    if cells.dtype == pl.String:  # codes, unlike sentences, have no spaces and no Chinese words
        return kind != "text" or float(cells.str.contains(r"\s|\p{Han}{4}").sum()) < len(cells) / 2
    values = cells.cast(pl.Float64).to_numpy()
    span, usual_step = np.ptp(values), np.median(np.diff(np.sort(values)))
    if span < _LONGEST_SPAN * all_rows or usual_step == 1:  # One run of numbers, or several.
        return True
    # A counter with gaps runs evenly down the file; a measurement that it is sorted by bunches up.
    steady = np.linspace(values[0], values[-1], len(values))
    in_order = cells.is_sorted() or cells.is_sorted(descending=True)
    return in_order and bool(np.abs(values - steady).max() < _UNEVEN * span)
