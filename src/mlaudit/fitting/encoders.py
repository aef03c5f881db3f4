"""The parts of the built-in preprocessing that turn numbers and categories into a matrix."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, TransformerMixin

from mlaudit.core.types import Floats

MISSING, OTHER = "(missing)", "(other)"
# The span is that of all values but a hundredth at each end.
_SPANS_TO_FENCE, _FEWEST_FOR_A_TAIL = 3, 20
_LARGEST = 1e100  # A variance squares it.


class NumberEncoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fills gaps with the median and marks them, and pulls in values that lie far out.

    A few cells such as 99999999 would otherwise decide a linear model. They keep their order.
    """

    def fit(self, numbers: Floats, target: Any = None) -> Self:
        known = np.count_nonzero(~np.isnan(numbers), axis=0)
        tail, last = np.where(known < _FEWEST_FOR_A_TAIL, 0, known // 100 + 1), known - 1
        ranks = np.array([0 * tail, tail, last // 2, known // 2, last - tail, last])
        ordered = np.take_along_axis(np.sort(numbers, axis=0), ranks, axis=0)
        least, low, *middle, high, most = np.nan_to_num(ordered).clip(-_LARGEST, _LARGEST)
        self.medians_ = (middle[0] + middle[1]) / 2
        self.marked_ = np.flatnonzero(known < len(numbers)).tolist()
        # Where nearly all values are equal, the few others are what the column says.
        self.spans_ = np.where(high > low, high - low, np.where(most > least, most - least, 1))
        self.fences_ = low - _SPANS_TO_FENCE * self.spans_, high + _SPANS_TO_FENCE * self.spans_
        return self

    def transform(self, numbers: Floats) -> Floats:
        if numbers.shape[1] != len(self.medians_):
            raise ValueError(f"X has {numbers.shape[1]} features, not {len(self.medians_)}")
        missing = np.isnan(numbers)
        filled = np.where(missing, self.medians_, numbers).clip(-_LARGEST, _LARGEST)
        inside = filled.clip(*self.fences_)
        far = np.nonzero(inside != filled)
        excess, spans = filled[far] - inside[far], self.spans_[far[1]]
        inside[far] += spans * (excess / (np.abs(excess) + spans))
        return np.hstack([inside, missing[:, self.marked_]])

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
