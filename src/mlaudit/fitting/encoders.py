"""The parts of the built-in preprocessing that turn numbers and categories into a matrix."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, TransformerMixin

from mlaudit.core.types import Floats

MISSING, OTHER = "(missing)", "(other)"


class MedianImputer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """``SimpleImputer(strategy="median", add_indicator=True)``, without its slow masked arrays."""

    def fit(self, numbers: Floats, target: Any = None) -> Self:
        known = np.count_nonzero(~np.isnan(numbers), axis=0)
        middle = np.take_along_axis(
            np.sort(numbers, axis=0), np.array([(known - 1) // 2, known // 2]), axis=0
        )
        self.medians_ = np.nan_to_num(middle[0] / 2 + middle[1] / 2)
        self.marked_ = np.flatnonzero(known < len(numbers)).tolist()
        return self

    def transform(self, numbers: Floats) -> Floats:
        if numbers.shape[1] != len(self.medians_):
            raise ValueError(f"X has {numbers.shape[1]} features, not {len(self.medians_)}")
        missing = np.isnan(numbers)
        return np.hstack([np.where(missing, self.medians_, numbers), missing[:, self.marked_]])

    def get_feature_names_out(self, names: Sequence[str]) -> list[str]:
        return [*names, *(f"{names[place]}={MISSING}" for place in self.marked_)]


class LevelEncoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """One-hot encoding, in at most ``most`` columns for each category. Rare levels share one.

    A level that training never saw counts as rare, or sets no column where none was rare.
    ``OneHotEncoder`` does the same, but sorts Python strings and takes many times as long.
    """

    def __init__(self, most: int, fewest_rows: int) -> None:
        self.most = most
        self.fewest_rows = fewest_rows

    def fit(self, frame: pl.DataFrame, target: Any = None) -> Self:
        self.levels_: list[list[str]] = []
        self.has_other_: list[bool] = []
        for column in _as_text(frame):
            counts = column.alias("level").value_counts()
            common = counts.filter(counts["count"] >= self.fewest_rows)
            has_other = len(common) < len(counts) or len(counts) > self.most
            if len(common) > self.most - has_other:
                common = common.sort("count", "level", descending=True).head(self.most - 1)
            self.levels_.append(sorted(common["level"]))
            self.has_other_.append(has_other)
        return self

    def transform(self, frame: pl.DataFrame) -> Floats:
        width = sum(map(len, self.levels_)) + sum(self.has_other_)
        matrix, start = np.zeros((len(frame), width)), 0
        for column, levels, has_other in self._with_levels(_as_text(frame)):
            codes = column.cast(pl.Enum(levels), strict=False).to_physical().to_numpy()
            codes = np.nan_to_num(codes, nan=len(levels)).astype(np.intp)
            rows = np.flatnonzero(codes < len(levels) + has_other)
            matrix[rows, start + codes[rows]] = 1
            start += len(levels) + has_other
        return matrix

    def get_feature_names_out(self, names: Sequence[str]) -> list[str]:
        return [
            f"{name}={level or MISSING}"
            for name, levels, has_other in self._with_levels(names)
            for level in [*levels, *[OTHER] * has_other]
        ]

    def _with_levels(self, columns: Any) -> Any:
        return zip(columns, self.levels_, self.has_other_, strict=True)


def _as_text(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.cast(pl.String).fill_null("")
