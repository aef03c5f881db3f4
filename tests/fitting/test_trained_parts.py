"""Models that were trained, wholly or in part, before the audit."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import StackingClassifier
from sklearn.feature_selection import SelectFromModel, SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from mlaudit import InputError, audit_models
from mlaudit.fitting.choices import choose

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(120, 4)), RANDOM.integers(2, size=120)
QUICK = {"cv": 2, "jobs": 1}
# Named like an attribute of Wraps, as in a notebook, but no part of it.
inner = LogisticRegression().fit(X, Y)


class Remembers:
    def __init__(self, rate=0.1):
        self.rate, self.weights, self.calls = rate, None, []

    def fit(self, X, y):
        self.weights = (0 if self.weights is None else self.weights) + self.rate * X.T @ (y - 0.5)
        return self

    def predict(self, X):
        return (X @ self.weights > 0).astype(int)


class Wraps(ClassifierMixin, BaseEstimator):
    def __init__(self, inner=None):
        self.inner = inner
        self.history_, self.lambda_ = [], 0.5

    def fit(self, X, y):
        self.classes_ = self.inner.fit(X, y).classes_
        return self

    def predict(self, X):
        return self.inner.predict(X)


class KeepsItself(LogisticRegression):
    def __sklearn_clone__(self):
        return self


def tree():
    return DecisionTreeClassifier(random_state=0).fit(X, Y)


def picker():
    return SelectKBest(k=2).fit(X, Y)


def after(step):
    return make_pipeline(step, LogisticRegression())


def closure():
    known = tree()
    return after(FunctionTransformer(lambda rows: known.predict_proba(rows)))


def searched():
    pipeline = Pipeline([("pick", "passthrough"), ("model", LogisticRegression())])
    return GridSearchCV(pipeline, {"pick": [FrozenEstimator(picker())]}, cv=2)


PREFITTED = {
    "frozen": lambda: FrozenEstimator(tree()),
    "step": lambda: after(FrozenEstimator(picker())),
    "columns": lambda: after(make_column_transformer((FrozenEstimator(picker()), [0, 1, 2, 3]))),
    "grid": searched,
    "stack": lambda: StackingClassifier([("tree", tree())], cv="prefit"),
    "selection": lambda: after(SelectFromModel(tree(), prefit=True)),
    "method": lambda: after(FunctionTransformer(tree().predict_proba)),
    "closure": closure,
    "global": lambda: after(FunctionTransformer(lambda rows: inner.predict_proba(rows))),
    "plain": lambda: Remembers().fit(X, Y),
    "itself": lambda: KeepsItself(warm_start=True).fit(X, Y),
}


def found(audit, code):
    return [finding for finding in audit.findings if finding.code == code]


def test_a_trained_part_blocks_until_its_model_is_allowed():
    models = {name: make() for name, make in PREFITTED.items()}
    audit = audit_models(X, Y, models=models, allow="step", **QUICK)
    severities = {one.models[0]: one.severity for one in found(audit, "prefitted_part")}
    assert severities == dict.fromkeys(models, "blocking") | {"step": "note"}
    assert audit.verdict.status == "untrusted" and not found(audit, "refitted_model")
    for finding in found(audit, "prefitted_part"):
        assert all(finding.models[0] in finding.words("text").render(lang) for lang in ("en", "zh"))
    allowed = audit_models(X, Y, models={"m": models["step"]}, allow="m", **QUICK)
    assert allowed.verdict.status != "untrusted"
    with pytest.raises(InputError, match="column or model"):
        audit_models(X, Y, allow="m", **QUICK)


def test_a_booster_to_continue_from_is_a_trained_part():
    lightgbm = pytest.importorskip("lightgbm")
    booster = lightgbm.LGBMClassifier(n_estimators=2, verbose=-1).fit(X, Y).booster_
    assert choose({"m": Wraps(booster)}, 0)["m"].prefitted == ["Booster"]


def test_a_trained_model_is_fitted_afresh_and_untrained_ones_draw_no_finding():
    untrained = {
        "plain": Remembers(),
        "wrapper": Wraps(LogisticRegression()),
        "itself": KeepsItself(),
        "stateless": make_pipeline(Normalizer(), FunctionTransformer(), LogisticRegression()),
    }
    trained = {"tree": tree(), "inside": Wraps(tree()), "step": after(StandardScaler().fit(X))}
    audit = audit_models(X, Y, models=untrained | trained, **QUICK)
    assert [one.models for one in found(audit, "refitted_model")] == [list(trained)]
    assert not found(audit, "prefitted_part") and not hasattr(untrained["itself"], "coef_")
    assert audit.models["tree"].cv.metrics["accuracy"].value < 0.7


def test_later_edits_to_a_frozen_part_do_not_reach_the_audit():
    part = LogisticRegression().fit(X, Y)
    audit = audit_models(X, Y, models=CalibratedClassifierCV(FrozenEstimator(part)), **QUICK)
    before = audit.best_model().predict_proba(X)
    part.coef_[0, :2] *= -9
    assert audit.best_model().predict_proba(X).tolist() == before.tolist()
