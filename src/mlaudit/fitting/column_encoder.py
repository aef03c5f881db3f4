"""Preprocessing for a model that refers to its columns: each keeps its place, name and unit."""

from __future__ import annotations

from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from mlaudit.core.arrays import is_missing
from mlaudit.core.types import Floats, Values
from mlaudit.fitting.layout import form_of


class ColumnEncoder(BaseEstimator):  # type: ignore[misc]
    """Words become codes from 1, with 0 for gaps and unseen words, and dates become seconds.

    With ``fill``, gaps in numbers and dates get the median.
    """

    def __init__(self, fill: bool = True) -> None:
        self.fill = fill

    def fit(self, features: Any, target: Any = None) -> Self:
        self.codes_: dict[int, dict[str, int]] = {}
        self.fillers_: dict[int, float] = {}
        for place, cells in enumerate(_columns(features)):
            if cells.dtype.kind in "biufmM" or all(map(_is_number, cells)):
                known = (numbers := _numbers(cells))[~np.isnan(numbers)]
                median = float(np.median(known)) if len(known) else 0.0
                self.fillers_[place] = median if self.fill else np.nan
            else:
                levels = sorted({str(cell) for cell in cells if not is_missing(cell)})
                self.codes_[place] = {level: code for code, level in enumerate(levels, 1)}
        return self

    def transform(self, features: Any) -> Any:
        columns = [self._encode(place, cells) for place, cells in enumerate(_columns(features))]
        if form_of(features) == "array":
            return np.column_stack(columns)
        return type(features)(dict(zip(features.columns, columns, strict=True)))

    def _encode(self, place: int, cells: Values) -> Values:
        if place in self.codes_:
            return np.array([self.codes_[place].get(str(cell), 0) for cell in cells])
        if cells.dtype.kind in "iu":  # CatBoost takes whole numbers as categories, but no floats.
            return cells
        return np.nan_to_num(_numbers(cells), nan=self.fillers_[place])


def _columns(features: Any) -> list[Values]:
    if form_of(features) == "array":
        return list(np.asarray(features).reshape(len(features), -1).T)
    return [features[name].to_numpy() for name in features.columns]


def _is_number(cell: Any) -> bool:
    return isinstance(cell, Real | np.bool_) or is_missing(cell) or hasattr(cell, "timestamp")


def _numbers(cells: Values) -> Floats:
    if cells.dtype.kind in "mM":
        cells = (cells - np.zeros(1, cells.dtype)) / np.timedelta64(1, "s")
    elif cells.dtype.kind not in "biuf":
        cells = np.array([_number(cell) for cell in cells])
    numbers = cells.astype(float)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _number(cell: Any) -> float:
    if is_missing(cell) or not _is_number(cell):
        return np.nan
    return float(cell.timestamp() if hasattr(cell, "timestamp") else cell)
