"""What a fitted estimator says about rows, put in terms of the audit's classes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)

from mlaudit.core.predictions import Output
from mlaudit.core.types import Floats, Ints
from mlaudit.fitting.boosting import WeightedHistGradientBoostingClassifier
from mlaudit.fitting.errors import NotFiniteError
from mlaudit.fitting.parts import parameters
from mlaudit.fitting.splines import SplineClassifier

# Slow to predict, and known to predict the most probable class. Other classifiers need not.
_PREDICT_BY_ARGMAX = (RandomForestClassifier, ExtraTreesClassifier, SplineClassifier)
_BOOSTED = (HistGradientBoostingClassifier, WeightedHistGradientBoostingClassifier)
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Fitted:
    estimator: Any
    codes: dict[Any, int]
    """From each label that it was fitted on to the class code."""
    classes: int

    def output(self, features: Any) -> Output:
        """Its ``scores`` are the decision function's, or None."""
        probabilities = scores = None
        boosted = type(self.estimator) in _BOOSTED
        if boosted and self.classes == len(self.codes) == 2:  # One pass over its trees will do.
            scores = self.decision(features)
            predicted = scores > 0 if self._columns()[1] else scores >= 0
            return Output(predicted.astype(np.int16), scores, expit(scores))
        if type(self.estimator) in _PREDICT_BY_ARGMAX or (boosted and self.classes > 2):
            shares = self.estimator.predict_proba(features)
            return Output(self._columns()[shares.argmax(axis=1)], None, self._by_class(shares))
        if hasattr(self.estimator, "predict_proba"):
            probabilities = self.probabilities(features)
        if self._has_decision() and (self.classes == 2 or probabilities is None):
            scores = self.decision(features)
        return Output(self.predicted(features), scores, probabilities)

    def predicted(self, features: Any) -> Ints:
        labels = np.asarray(self.estimator.predict(features)).ravel()
        _check(labels, "predict", (features.shape[0],))
        return self._code(labels)

    def probabilities(self, features: Any) -> Floats:
        """Binary: of the positive class. A class that was never seen has probability 0."""
        shares = np.asarray(self.estimator.predict_proba(features), dtype=float)
        _check(shares, "predict_proba", (features.shape[0], len(self._columns())))
        if shares.min() < -_ROUNDING or shares.max() > 1 + _ROUNDING:
            raise ValueError("predict_proba gave values outside 0 to 1")
        return self._by_class(shares.clip(0, 1))

    def _has_decision(self) -> bool:
        """One against one, there is a column for each pair, which scores no single class."""
        by_pairs = self.classes > 2 and any(
            name.endswith("decision_function_shape") and value == "ovo"
            for name, value in parameters(self.estimator).items()
        )
        return hasattr(self.estimator, "decision_function") and not by_pairs

    def decision(self, features: Any) -> Floats:
        """Binary: higher for the positive class. A class that was never seen scores lowest."""
        scores = np.asarray(self.estimator.decision_function(features), dtype=float)
        columns = self._columns()
        if len(columns) == 2 and scores.size == features.shape[0]:
            scores = scores.reshape(-1, 1) * [-1, 1]
        _check(scores, "decision_function", (features.shape[0], len(columns)))
        return self._by_class(scores, np.finfo(float).min)

    def _columns(self) -> Ints:
        labels = getattr(self.estimator, "classes_", None)
        return self._code(np.asarray(sorted(self.codes) if labels is None else labels))

    def _code(self, labels: Any) -> Ints:
        try:
            return np.array([self.codes[label] for label in labels.tolist()], dtype=np.int16)
        except KeyError as error:
            raise ValueError(f"it predicted {error}, which is not one of the classes") from None

    def _by_class(self, values: Floats, absent: float = 0.0) -> Floats:
        by_class = np.full((len(values), self.classes), absent)
        by_class[:, self._columns()] = values
        return by_class[:, 1].copy() if self.classes == 2 else by_class


def most_probable(shares: Floats) -> Ints:
    """Class codes, from the positive class's probability or from a column for each class."""
    return np.asarray(shares > 0.5 if shares.ndim == 1 else shares.argmax(axis=1), np.int16)


def _check(values: Any, method: str, shape: tuple[int, ...]) -> None:
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise NotFiniteError(method)
    if values.shape != shape:
        raise ValueError(f"{method} gave the shape {values.shape} instead of {shape}")
