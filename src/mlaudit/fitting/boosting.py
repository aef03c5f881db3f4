"""Histogram boosting that is as quick with row weights as without."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from mlaudit.core.types import Floats


class WeightedHistGradientBoostingClassifier(HistGradientBoostingClassifier):  # type: ignore[misc]
    """Finds the weighted bins of a column in one sort, where scikit-learn 1.9 sorts for each bin.

    It learns from values that are rounded to the nearest of ``max_bins`` quantiles. scikit-learn
    then puts the bins' edges halfway between those, so new rows need no rounding.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if sample_weight is not None:
            X = np.array(X, float, order="F")
            for column in X.T:
                column[:] = _rounded(column, np.asarray(sample_weight), self.max_bins)
        super().fit(X, y, sample_weight)
        return self


def _rounded(column: Floats, weight: Floats, bins: int) -> Floats:
    if len(np.unique(column)) <= bins:
        return column
    shares = (np.arange(bins) + 0.5) / bins
    values = np.unique(np.quantile(column, shares, weights=weight, method="inverted_cdf"))
    return values[np.searchsorted((values[:-1] + values[1:]) / 2, column)]
