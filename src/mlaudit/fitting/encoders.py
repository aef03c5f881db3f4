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
        places = np.arange(frame.width, dtype=np.int32).repeat(len(frame))
        cells = pl.DataFrame({"place": places, "level": _stacked(frame)})
        counts = cells.group_by("place", "level").len("rows")
        ranked = counts.sort("rows", "level", descending=True).group_by("place")
        commonest = ranked.agg(pl.col("level", "rows").head(self.most + 1)).sort("place")
        self.levels_: list[list[str]] = []
        self.has_other_: list[bool] = []
        for _, levels, rows in commonest.iter_rows():
            has_other = rows[-1] < self.fewest_rows or len(levels) > self.most
            common = sum(count >= self.fewest_rows for count in rows)
            self.levels_.append(sorted(levels[: min(common, self.most - has_other)]))
            self.has_other_.append(has_other)
        return self

    def transform(self, frame: pl.DataFrame) -> Floats:
        code = {level: code for code, level in enumerate(set().union(*self.levels_))}
        cells = _stacked(frame).cast(pl.Enum([*code]), strict=False).to_physical().cast(pl.Int32)
        columns = cells.fill_null(-1).to_numpy().reshape(frame.width, len(frame))
        width = sum(map(len, self.levels_)) + sum(self.has_other_)
        matrix, start = np.zeros((len(frame), width)), 0
        # From the codes that all columns share to one column's own.
        places = np.full(len(code) + 1, self.most)
        for column, levels, has_other in self._with_levels(columns):
            own = [code[level] for level in levels]
            places[own] = range(len(levels))
            codes = np.minimum(places[column], len(levels))
            places[own] = self.most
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


def _stacked(frame: pl.DataFrame) -> pl.Series:
    """All columns as one, since each call to polars costs more than the work on a short column."""
    return pl.concat(frame.cast(pl.String).get_columns()).fill_null("")
