"""Estimators that read a matrix of kernels or distances between rows."""

from __future__ import annotations

from typing import Any, Self

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import _safe_indexing, get_tags

from mlaudit.core.types import Ints
from mlaudit.fitting.dataset import Dataset


def is_pairwise(estimator: Any) -> bool:
    try:
        return bool(get_tags(estimator).input_tags.pairwise)
    except AttributeError:  # It, or one of its parts, is a plain object without tags.
        return False


class TrainingColumns(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Of a matrix with a column for each row of the audited data, those of the training rows."""

    def __init__(self, columns: Ints, width: int) -> None:
        self.columns = columns
        self.width = width

    @classmethod
    def of(cls, data: Dataset, rows: Ints) -> Self:
        # Rows without a target were left out, but their columns are still there.
        return cls(data.position[rows], max(data.given_rows, data.own_rows))

    def fit(self, matrix: Any, target: Any = None) -> Self:
        return self

    def transform(self, matrix: Any) -> Any:
        if matrix.shape[1:] != (self.width,):
            raise ValueError(
                "a precomputed kernel or distance matrix needs one column for each row of the "
                f"audited data, in order: {self.width} of them"
            )
        return _safe_indexing(matrix, self.columns, axis=1)

    def __sklearn_is_fitted__(self) -> bool:
        return True
