"""Asking a trained model of any library about rows, without changing it or them."""

from __future__ import annotations

import json
import sys
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.pipeline import Pipeline

from mlaudit.core.labels import encode
from mlaudit.core.predictions import Output
from mlaudit.core.types import Floats, Values
from mlaudit.fitting.classes import match_classes
from mlaudit.fitting.fitted import Fitted
from mlaudit.fitting.layout import form_of
from mlaudit.fitting.needs import unwrapped
from mlaudit.fitting.parts import booster_of, transformers_of
from mlaudit.fitting.reproducibility import reproducibly

_PROBABLE = ("binary", "multiclass", "cross_entropy", "binary:logistic", "multi:softprob")
_LEAVE_ROWS_ALONE = ("sklearn.ensemble._forest", "sklearn.ensemble._hist", "mlaudit.")


def is_native_booster(model: Any) -> bool:
    """LightGBM's or XGBoost's own, whose ``predict`` gives probabilities."""
    return booster_of(model) is not None and type(model).__name__ == "Booster"


def booster_classes(booster: Any) -> int:
    """How many classes a native booster gives probabilities for; 0 if it gives something else."""
    if booster_of(booster) == "lightgbm":
        facts = booster.dump_model(num_iteration=1)
        objective, count = facts.get("objective", "").partition(" ")[0], facts["num_class"]
    else:
        facts = json.loads(booster.save_config())["learner"]
        objective, count = facts["objective"]["name"], facts["learner_model_param"]["num_class"]
    return max(int(count), 2) if objective in _PROBABLE else 0


def offers_probabilities(model: Any) -> bool:
    return hasattr(model, "predict_proba") or is_native_booster(model)


def answers(model: Any, features: Any, codes: dict[Any, int], classes: int) -> Output:
    """``codes`` leads from each of the model's labels, in its own order, to a class code."""
    with reproducibly(0, get_config()):
        while type(model) is Pipeline:  # Its other steps need run only once.
            features = _copy(features)
            for step in transformers_of(model):
                features = step.transform(features)
            model = unwrapped(model.steps[-1][1])
        if type(model).__module__.startswith(_LEAVE_ROWS_ALONE):
            output = Fitted(model, codes, classes).output(features)
        else:
            output = Fitted(_Adapter(model, [*codes]), codes, classes).output(features)
    scores = output.probabilities if output.scores is None else output.scores
    if _decides(model):
        return replace(output, scores=scores)
    assert scores is not None
    return replace(output, scores=scores, predicted=scores.argmax(axis=1) if classes > 2 else None)


def refusal(model: Any, features: Any) -> BaseException | None:
    method = "predict_proba" if hasattr(model, "predict_proba") else "predict"
    try:
        with reproducibly(0, get_config()):
            getattr(model, method)(_copy(features))
    except (Exception, SystemExit) as error:  # The user's model may raise anything.
        return error
    return None


def _decides(model: Any) -> bool:
    return hasattr(model, "predict") and not is_native_booster(model)


def _copy(features: Any) -> Any:
    return features.clone() if form_of(features) == "polars" else features.copy()


class _Adapter:
    """Any model as a scikit-learn classifier. Each call gets its own rows, which it may change."""

    def __init__(self, model: Any, labels: list[Any]) -> None:
        self._model, self._labels = model, labels
        self.classes_ = np.asarray(getattr(model, "classes_", labels))
        if offers_probabilities(model):
            self.predict_proba = self._probabilities
        if hasattr(model, "decision_function"):
            self.decision_function = partial(self._call, "decision_function")
        if hasattr(model, "get_params"):
            self.get_params = model.get_params

    def predict(self, features: Any) -> Values:
        if not _decides(self._model):  # A threshold will.
            return np.full(features.shape[0], self._labels[0])
        said = self._call("predict", features).ravel()
        if hasattr(self._model, "classes_"):
            return said
        found = encode(said, "predict")
        return np.array(match_classes(found.classes, self._labels) or found.classes)[found.codes]

    def _probabilities(self, features: Any) -> Floats:
        native = is_native_booster(self._model)
        if native and booster_of(self._model) == "xgboost":
            rows = sys.modules["xgboost"].DMatrix(features, enable_categorical=True)
            shares = self._model.predict(rows)
        else:
            shares = self._call("predict" if native else "predict_proba", features)
        shares = shares.astype(float).reshape(len(shares), -1)
        return np.hstack([1 - shares, shares]) if shares.shape[1] == 1 else shares

    def _call(self, method: str, features: Any) -> Values:
        return np.asarray(getattr(self._model, method)(_copy(features)))
