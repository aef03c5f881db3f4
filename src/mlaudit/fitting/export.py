"""The audited model as an ordinary scikit-learn classifier, to be used on new rows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_consistent_length, check_is_fitted
from threadpoolctl import threadpool_limits

from mlaudit.core.types import Floats, Ints, Values
from mlaudit.fitting.dataset import Dataset
from mlaudit.fitting.errors import describe
from mlaudit.fitting.fitted import Fitted
from mlaudit.fitting.fold import Setup, fit_whole
from mlaudit.fitting.inspection import final_step
from mlaudit.fitting.layout import Layout
from mlaudit.fitting.model import Model
from mlaudit.fitting.predictor import Predictor
from mlaudit.messages import InputError


def fit_final(
    models: Mapping[str, Model], training: Ints, name: str, threshold: float | None, refit: bool
) -> AuditedClassifier:
    """On all rows of the table, or else on the ``training`` rows, as for the hold-out."""
    model = models[name]
    parts = (model.estimator, model.data.labels, model.setup, model.data.layout, threshold)
    rows = model.data.strata().rows if refit else training
    try:
        return AuditedClassifier(*parts)._fit(model.data, rows)
    except Exception as error:  # No fit of the audit has learned from the held-out rows.
        raise InputError("model.final_fit_failed", model=name, cause=describe(error)) from error


def _offers(method: str) -> Any:
    def check(self: AuditedClassifier) -> bool:
        return hasattr(getattr(self, "estimator_", self.estimator), method)

    return available_if(check)


class AuditedClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A model with its preprocessing and its threshold. ``estimator_`` is the fitted model.

    In a binary task ``labels`` ends with the positive class, which is predicted wherever its
    probability (or, without one, its score) reaches ``threshold``. With no threshold the model's
    own ``predict`` decides.
    """

    def __init__(
        self,
        estimator: Any,
        labels: Values,
        setup: Setup,
        layout: Layout,
        threshold: float | None = None,
    ) -> None:
        self.estimator = estimator
        self.labels = labels
        self.setup = setup
        self.layout = layout
        self.threshold = threshold

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit afresh, such as on more rows. The threshold stays."""
        classes = self.labels.tolist()
        codes = {label: code for code, label in enumerate(classes)}
        seen = np.asarray(y).ravel().tolist()
        if strange := set(seen) - codes.keys():
            raise InputError("model.strange_class", labels=sorted(map(str, strange)), known=classes)
        rows = np.arange(len(seen))
        truth = np.array([codes[label] for label in seen])
        weight = None if sample_weight is None else np.asarray(sample_weight, dtype=float)
        features = self.layout.arrange(X)
        check_consistent_length(features, truth, weight)
        data = Dataset(
            features=features,
            layout=self.layout,
            truth=truth,
            classes=classes,
            labels=self.labels,
            position=rows,
            given_rows=len(rows),
            weight=weight,
        )
        return self._fit(data, rows)

    def predict(self, X: Any) -> Values:
        """``X`` is a frame, an array, or the path of a table, which is read a block at a time."""
        predictor = self._predictor()
        return self.labels[predictor.apply(predictor.classes, X)]

    @_offers("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """A column for each of ``classes_``."""
        predictor = self._predictor()
        shares = predictor.apply(predictor.fitted.probabilities, X)
        shares = np.column_stack([1 - shares, shares]) if shares.ndim == 1 else shares
        return shares[:, self.labels.argsort()]

    @_offers("decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Floats:
        """As in scikit-learn, a binary score is higher for ``classes_[1]``."""
        predictor = self._predictor()
        scores: Floats = predictor.apply(predictor.fitted.decision, X)
        if scores.ndim == 2:
            return scores[:, self.labels.argsort()]
        return scores if self.classes_[1] == self.labels[1] else -scores

    def get_feature_names_out(self, input_features: Any = None) -> Values:
        """The names of the columns that the classifier sees, after the preprocessing."""
        check_is_fitted(self)
        estimator = self.estimator_
        names = self.layout.columns if input_features is None else input_features
        if names is None and hasattr(estimator, "n_features_in_"):
            names = [f"x{place}" for place in range(estimator.n_features_in_)]
        names = final_step(estimator, None if names is None else [*map(str, names)]).features
        if names is None:
            raise AttributeError("A step of this model does not provide get_feature_names_out.")
        return np.array(names, dtype=object)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.estimator!r}, threshold={self.threshold})"

    def _fit(self, data: Dataset, rows: Ints) -> Self:
        with threadpool_limits(1):
            fitted = fit_whole(self.estimator, data, rows, self.setup)
        self.estimator_, self.codes_ = fitted.estimator, fitted.codes
        self.classes_ = np.sort(self.labels)
        return self

    def _predictor(self) -> Predictor:
        check_is_fitted(self)
        fitted = Fitted(self.estimator_, self.codes_, len(self.labels))
        return Predictor(fitted, self.layout, self.threshold)
