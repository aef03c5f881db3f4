"""The built-in boosting on very wide tables, and with weights."""

import pickle

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeRegressor

from mlaudit import audit_models
from mlaudit.fitting.boosting import WeightedHistGradientBoostingClassifier
from mlaudit.fitting.built_in import CLASSIFIERS, Size
from mlaudit.fitting.screening import ScreenedClassifier, best_splits, screen


def test_the_best_split_is_that_of_a_stump(rng):
    X = np.column_stack([rng.integers(0, 30, (40, 5)), np.ones(40)])
    targets, weights = rng.random((2, 40)) < 0.4, rng.random((2, 40)) * (rng.random((2, 40)) < 0.8)
    gains, cuts = best_splits(X, np.sort(X, axis=0), targets, weights)
    for (row, place), gain in np.ndenumerate(gains):
        column, target, weight = X[:, [place]], targets[row], weights[row]
        spread = weight @ (target - np.average(target, weights=weight)) ** 2
        for features in column, column > cuts[row, place]:
            stump = DecisionTreeRegressor(max_depth=1).fit(features, target, weight)
            left = weight @ (target - stump.predict(features)) ** 2
            assert gain == pytest.approx(spread - left, abs=1e-9)


@pytest.mark.parametrize(
    "rule",
    [
        lambda a, b: a + b > 0,
        lambda a, b: a**2 + b**2 > 1.4,
        lambda a, b: a * (1 + 1.5 * b) > 0,
        lambda a, b: np.where(a > 1.6, 2, b > 0),
    ],
    ids=["linear", "U-shaped", "interaction", "small class"],
)
def test_the_screen_finds_effects_of_any_shape(rng, rule):
    X = rng.normal(size=(300, 1000))
    kept = screen(X, rule(X[:, 700], X[:, 900]), np.ones(300), 20)
    assert len({*kept}) == 20
    assert {700, 900} <= {*kept}


def test_the_screen_follows_the_weights(rng):
    X, counted = rng.normal(size=(600, 500)), np.arange(600) < 60
    y = np.where(counted, X[:, 400], X[:, 300]) > 0
    assert screen(X, y, np.where(counted, 1, 1e-4), 1).tolist() == [400]
    assert screen(X, y, np.ones(600), 1).tolist() == [300]


@pytest.mark.parametrize(
    ("size", "keep"),
    [
        (Size(200, 2, 2000), None),
        (Size(200, 2, 2001), 500),
        (Size(3000, 2, 10_000), None),
        (Size(3000, 2, 20_000), 3000),
        (Size(200, 30, 20_000), 1500),
    ],
)
def test_only_a_table_that_is_wide_for_its_rows_and_classes_is_screened(size, keep):
    assert getattr(CLASSIFIERS["boosting"](size), "keep", None) == keep


def test_screening_finds_no_skill_in_noise(rng, tmp_path):
    X, y = rng.normal(size=(200, 2100)), np.arange(200) % 2
    audit = audit_models(X, y, models="boosting", metric="roc_auc", cv=2, test_size=0, jobs=1)
    assert audit.models["boosting"].cv.metrics["roc_auc"].value == pytest.approx(0.5, abs=0.12)
    assert "used only the 500 columns" in audit.save(tmp_path, "en").read_text()


def test_a_screened_model_with_weights_and_three_classes_ships_as_judged(rng):
    y = np.arange(90) % 3
    X = rng.normal(size=(90, 2100))
    X[:, 2000] += 6 * y
    audit = audit_models(X, y, weight=rng.uniform(1, 5, 90), models="boosting", cv=2, jobs=1)
    assert audit.models["boosting"].description.endswith("BoostingClassifier, keep=500)")
    model = pickle.loads(pickle.dumps(audit.best_model("boosting", refit=False)))
    assert isinstance(screened := model.estimator_[-1], ScreenedClassifier)
    assert "x2000" in model.get_feature_names_out()[screened.columns_]
    held = audit.predictions.filter(part="test")
    rows = held["row"].to_numpy()
    assert model.predict(X[rows]).tolist() == held["boosting_pred"].to_list()
    assert roc_auc_score(y[rows], model.predict_proba(X[rows]), multi_class="ovr") > 0.95


def test_weighted_boosting_learns_what_scikit_learns_does(rng):
    X = np.column_stack([rng.lognormal(size=3000), rng.normal(size=3000), rng.random(3000) < 0.02])
    y = np.log(X[:, 0]) + X[:, 1] ** 2 + 5 * X[:, 2] + rng.logistic(size=3000) > 1
    weight, given = rng.integers(0, 4, 3000), X.copy()
    ours, theirs = (
        kind(max_iter=20, max_leaf_nodes=6, max_bins=63).fit(X, y, weight).predict_proba(X)[:, 1]
        for kind in (WeightedHistGradientBoostingClassifier, HistGradientBoostingClassifier)
    )
    assert np.abs(ours - theirs).mean() < 0.02
    assert roc_auc_score(y, ours) == pytest.approx(roc_auc_score(y, theirs), abs=0.003)
    assert (given == X).all()
