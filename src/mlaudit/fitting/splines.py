"""An additive model: logistic regression on a smooth curve of each number."""

from __future__ import annotations

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression

from mlaudit.core.types import Floats, Ints, Values

_PIECES, _MOST_QUANTILES, _MOST_CURVES = 4, 128, 100
# A value that many rows share, such as 0, must leave room on the curve for the others.
_MOST_SHARE_OF_ONE_VALUE = 0.1
# So few coefficients gain nothing from more rows, while the spline columns cost memory.
_MOST_ROWS = 60_000


class SplineClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Beside each number goes a quadratic B-spline basis on its quantiles, level past the ends."""

    def __init__(self, C: float = 0.3) -> None:
        self.C = C

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        rows, weight = _thinned(np.asarray(y))
        weight *= 1 if sample_weight is None else sample_weight[rows]
        X, y = X[rows], np.asarray(y)[rows]
        self.quantiles_ = {place: _quantiles(X[:, place]) for place in _curved_columns(X, y)}
        self.linear_ = LogisticRegression(C=self.C, max_iter=1000)
        self.classes_ = self.linear_.fit(self._expand(X), y, weight / weight.mean()).classes_
        return self

    def predict_proba(self, X: Any) -> Floats:
        blocks = (X[start : start + _MOST_ROWS] for start in range(0, len(X), _MOST_ROWS))
        return np.concatenate([self.linear_.predict_proba(self._expand(one)) for one in blocks])

    def predict(self, X: Any) -> Values:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _expand(self, X: Floats) -> Floats:
        width = _PIECES + 2
        expanded = np.zeros((len(X), X.shape[1] + width * len(self.quantiles_)))
        expanded[:, : X.shape[1]] = X
        rows = np.arange(len(X))
        for index, (place, quantiles) in enumerate(self.quantiles_.items()):
            position = np.interp(X[:, place], *quantiles) * _PIECES
            piece = np.minimum(position.astype(np.intp), _PIECES - 1)
            along, first = position - piece, X.shape[1] + width * index + piece
            expanded[rows, first] = (1 - along) ** 2 / 2
            expanded[rows, first + 1] = 0.5 + along * (1 - along)
            expanded[rows, first + 2] = along**2 / 2
        return expanded


def _thinned(y: Values) -> tuple[Ints, Floats]:
    """A sample of the large classes, with the weights that restore their shares."""
    _, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
    if len(y) <= _MOST_ROWS:
        return np.arange(len(y)), np.ones(len(y))
    kept = np.minimum(sizes, max(_MOST_ROWS // len(sizes), 1))
    by_class = np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes)[:-1])
    random = np.random.default_rng(0)
    drawn = [random.choice(own, n, replace=False) for own, n in zip(by_class, kept, strict=True)]
    rows = np.sort(np.concatenate(drawn))
    return rows, (sizes / kept)[codes[rows]]


def _curved_columns(X: Floats, y: Values) -> list[int]:
    """Those with more than two values; of very many, the ones that differ most by class."""
    places = np.flatnonzero(((X.min(axis=0) < X) & (X.max(axis=0) > X)).any(axis=0))
    if len(places) > _MOST_CURVES:
        with warnings.catch_warnings(action="ignore"):  # That a class has a single row.
            relevance = np.nan_to_num(f_classif(X[:, places], y)[0])
        places = np.sort(places[np.argsort(-relevance, kind="stable")[:_MOST_CURVES]])
    return list(places.tolist())


def _quantiles(numbers: Floats) -> tuple[Floats, Floats]:
    """Some of the values, and where each lies between 0 and 1."""
    values, counts = np.unique(numbers, return_counts=True)
    shares = np.minimum(counts / len(numbers), _MOST_SHARE_OF_ONE_VALUE)
    ranks = np.cumsum(shares) - shares / 2
    ranks = (ranks - ranks[0]) / (ranks[-1] - ranks[0])
    kept = np.unique(np.searchsorted(ranks, np.linspace(0, 1, _MOST_QUANTILES)))
    return values[kept], ranks[kept]
