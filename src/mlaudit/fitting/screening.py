"""For a very wide table: choosing the columns on which trees are likely to split.

A test of the classes' means, such as the F statistic, would be simpler. But it misses a column
whose effect is not monotone or depends on another column, and it neglects small classes.
"""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone

from mlaudit.core.types import Flags, Floats, Ints, Values
from mlaudit.fitting.parts import parts_of

_CUTS, _FEWEST_ROWS = 12, 3
# For each class, so many of the best splits are followed to a second level.
_FIRST_SPLITS = 3
_BLOCK_CELLS = 250_000


class ScreenedClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Fits ``estimator`` on the ``keep`` columns that ``screen`` picks, which are ``columns_``."""

    def __init__(self, estimator: Any, keep: int) -> None:
        self.estimator = estimator
        self.keep = keep

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        weight = np.ones(len(X)) if sample_weight is None else np.asarray(sample_weight)
        self.columns_ = screen(X, np.asarray(y), weight, self.keep)
        self.estimator_ = clone(self.estimator).fit(X[:, self.columns_], y, sample_weight)
        self.classes_, self.n_features_in_ = self.estimator_.classes_, X.shape[1]
        return self

    def predict(self, X: Any) -> Values:
        return self.estimator_.predict(X[:, self.columns_])

    def predict_proba(self, X: Any) -> Values:
        return self.estimator_.predict_proba(X[:, self.columns_])

    def decision_function(self, X: Any) -> Values:
        return self.estimator_.decision_function(X[:, self.columns_])


def columns_kept(model: Any) -> int | None:
    """By the screened part of the model, if it has one."""
    return next((p.keep for p in parts_of(model) if isinstance(p, ScreenedClassifier)), None)


def screen(X: Floats, y: Values, weight: Floats, keep: int) -> Ints:
    """The places of the columns whose best split separates a class from the others best.

    Half are chosen on all rows, and half on one side or the other of the best splits.
    """
    classes = np.unique(y)
    targets = y == (classes[1:] if len(classes) == 2 else classes)[:, None]
    places = np.linspace(_FEWEST_ROWS - 1, len(X) - 1 - _FEWEST_ROWS, _CUTS).round().astype(int)
    cuts = np.sort(X, axis=0)[places.clip(0, len(X) - 1)]
    gains, best_cuts = best_splits(X, cuts, targets, np.broadcast_to(weight, targets.shape))

    first = _ranked(gains, _FIRST_SPLITS)
    above = X.T[first] > np.take_along_axis(best_cuts, first, axis=1)[..., None]
    sides = np.concatenate([above, ~above], axis=1).reshape(-1, len(X))
    within, _ = best_splits(X, cuts, targets.repeat(2 * first.shape[1], axis=0), sides * weight)
    halves = [_in_turns(_ranked(each, keep), keep) for each in (gains, within)]
    return np.sort(_in_turns(halves, keep))


def best_splits(X: Floats, cuts: Floats, targets: Flags, weights: Floats) -> tuple[Floats, Floats]:
    """For each target and column, the most that a cut lowers the squared error, and that cut.

    ``cuts`` has a column for each of ``X``, and each target has its own row of ``weights``.
    """
    stacked = np.vstack([weights, weights * targets])
    rows, hits = np.split(stacked.sum(axis=1, keepdims=True), 2)
    gains, best_cuts = np.zeros((2, len(targets), X.shape[1]))
    width = max(_BLOCK_CELLS // len(X), 1)
    for start in range(0, X.shape[1], width):
        block = np.s_[..., start : start + width]
        for cut in cuts[block]:
            rows_above, hits_above = np.split(stacked @ (X[block] > cut).astype(float), 2)
            sizes = rows_above * (rows - rows_above)
            # With weights, rounding can leave a trace of a row on a side that is empty.
            divisor = np.where(sizes > 1e-9 * rows**2, sizes * rows, np.inf)
            gain = (hits_above * rows - hits * rows_above) ** 2 / divisor
            np.copyto(best_cuts[block], cut, where=gain > gains[block])
            np.maximum(gains[block], gain, out=gains[block])
    return gains, best_cuts


def _ranked(gains: Floats, count: int) -> Ints:
    return np.argsort(-gains, kind="stable")[:, :count]


def _in_turns(rankings: Any, count: int) -> Ints:
    """The first of each ranking, then the second of each, and so on, without repeats."""
    return np.array([*dict.fromkeys(np.transpose(rankings).ravel().tolist())][:count])
