"""A search's choices and a linear model's coefficients, in the record and the report."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    KBinsDiscretizer,
    OneHotEncoder,
    PolynomialFeatures,
    StandardScaler,
)
from sklearn.svm import SVC

from mlaudit import audit_models, load

NUMBERS = ["age", "spend"]


@pytest.fixture
def rows(rng):
    frame = pd.DataFrame({"age": rng.normal(40, 9, 400), "spend": rng.normal(size=400)})
    frame["plan"] = rng.choice(["basic", "plus"], 400)
    risk = (frame.age - 40) / 9 - (frame.plan == "plus") + rng.logistic(size=400)
    return frame.assign(y=np.where(risk > 0, "left", "stayed"))


def audited(rows, models, **options):
    options = {"positive": "left", "cv": 3, "jobs": 1} | options
    return audit_models(rows, "y", models=models, **options)


def test_the_coefficients_are_those_of_the_judged_model_by_name(rows, tmp_path):
    rows["joined"] = pd.date_range("2020-01-01", periods=400)
    rows.loc[::9, "spend"] = np.nan
    audit = audited(rows, "logistic")
    model, found = audit.best_model(refit=False), audit.models["logistic"].fitted.coefficients
    names = model.get_feature_names_out().tolist()
    assert names == model.estimator_[:-1].get_feature_names_out().tolist()
    assert {"age", "spend=(missing)", "plan=plus", "joined (month)"} <= {*names}
    assert found.values == {
        n: [v] for n, v in zip(names, model.estimator_[-1].coef_[0], strict=True)
    }
    assert found.values["age"][0] > 0.5 and found.penalties == ["L2, C=1"]
    for lang in ("en", "zh"):
        page = load(audit.save(tmp_path / lang, lang).parent).save(tmp_path / "again", lang)
        for report in (page, page.with_suffix(".md")):
            words = report.read_text(encoding="utf-8")
            assert all(
                part in words for part in ("plan=plus", f"{found.values['age'][0]:.4g}", "C=1")
            )


@pytest.mark.parametrize(
    ("model", "penalty"),
    [
        (LogisticRegression(C=np.inf), ""),
        (LogisticRegression(C=0.5, l1_ratio=1, solver="liblinear"), "L1, C=0.5"),
        (RidgeClassifier(alpha=3), "L2, alpha=3"),
        (SGDClassifier(penalty="elasticnet", alpha=0.1), "L1 + L2, l1_ratio=0.15, alpha=0.1"),
    ],
)
def test_a_users_coefficients_point_toward_the_positive_class(rows, model, penalty):
    audit = audited(rows[[*NUMBERS, "y"]], {"m": make_pipeline(StandardScaler(), model)})
    found, fitted = audit.models["m"].fitted.coefficients, audit.best_model(refit=False).estimator_
    assert found.values["age"] == pytest.approx(-np.ravel(fitted[-1].coef_)[:1])
    assert found.values["age"][0] > 0 and found.penalties == [penalty]


def test_each_class_has_its_own_coefficients_and_pairs_of_classes_have_none(rng):
    y = np.array(["c", "a", "b"])[np.arange(300) % 3]
    X = rng.normal(size=(300, 3)) + 2 * (y[:, None] == ["a", "b", "c"])
    models = {"m": LogisticRegression(), "pairs": SVC(kernel="linear")}
    audit = audit_models(X, y, models=models, cv=2, jobs=1, test_size=0)
    values = audit.models["m"].fitted.coefficients.values
    assert [audit.task.classes[np.argmax(values[f"x{n}"])] for n in range(3)] == ["a", "b", "c"]
    assert audit.models["pairs"].fitted is None


@pytest.mark.parametrize("cache", [False, True])
def test_the_parameters_of_each_fold_are_the_searchs_own(rows, tmp_path, cache):
    rows, folds = rows[[*NUMBERS, "y"]], KFold(4)
    grid = {"logisticregression__C": [0.003, 0.03, 0.3, 3, 30]}
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    search = GridSearchCV(pipeline, grid, cv=2, scoring="neg_log_loss")
    for _ in range(1 + cache):
        audit = audited(rows, {"m": search}, cv=folds, test_size=0, cache=cache)
    fits = (search.fit(rows.iloc[t, :2], rows.y.iloc[t]) for t, _ in folds.split(rows))
    expected = [{key: f"{v:g}" for key, v in fit.best_params_.items()} for fit in fits]
    assert audit.models["m"].fitted.searched == expected
    assert set(audit.models["m"].fitted.coefficients.values) == set(NUMBERS)
    assert "logisticregression__C" in audit.save(tmp_path).read_text(encoding="utf-8")


def test_no_word_name_or_rare_level_is_recorded(rows, rng):
    rows["note"] = [f"called {rng.choice(['okonkwo', 'lindqvist'])} on day {n}" for n in range(400)]
    rows["agent"] = rng.choice(
        [f"Hargreaves {letter}" for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ"], 400
    )
    rows["主治医生"] = rows["doctor_name"] = rng.choice(["Abernathy", "Szabo"], 400)
    rows.loc[:7, "plan"] = "Villanueva's"
    columns = make_column_transformer(
        (StandardScaler(), NUMBERS),
        (OneHotEncoder(handle_unknown="ignore"), ["plan", "agent", "doctor_name"]),
        (CountVectorizer(), "note"),
    )
    audit = audited(rows, {"ours": "logistic", "own": make_pipeline(columns, LogisticRegression())})
    written = json.dumps(audit.to_dict())
    assert not [w for w in ("okonkwo", "Hargreaves", "Szabo", "Villanueva") if w in written]
    assert "plan=plus" in written and "onehotencoder__plan_plus" in written
    assert audit.models["own"].fitted.coefficients.unlisted > 26


def test_the_report_gives_the_log_odds_for_one_unit(rows, tmp_path):
    rows["smokes"] = rows.pop("plan") == "plus"
    audit = audited(rows, "logistic")
    model, words = audit.best_model(refit=False), audit.save(tmp_path, "en").read_text()
    people = pd.DataFrame({"age": [40, 41, 40], "spend": 0.0, "smokes": [False, False, True]})
    base, older, smoker = -model.decision_function(people)
    assert f"{older - base:+#.4g}" in words and f"{smoker - base:+#.4g}" in words


@pytest.mark.parametrize(
    ("step", "name"),
    [
        (PCA(1), "pca0"),
        (PolynomialFeatures(include_bias=False), "age in years spend"),
        (PolynomialFeatures(include_bias=False), "age in years^2"),
        (KBinsDiscretizer(3, strategy="uniform"), "spend_2.0"),
        (SelectKBest(k=1), "age in years"),
    ],
)
def test_the_steps_of_a_nested_pipeline_name_the_features(rows, step, name):
    rows = rows[[*NUMBERS, "y"]].rename(columns={"age": "age in years"})
    inner = GridSearchCV(make_pipeline(step, LogisticRegression()), {}, cv=2)
    audit = audited(rows, {"m": make_pipeline(StandardScaler(), inner)})
    found = audit.models["m"].fitted.coefficients
    assert name in found.values and not found.unlisted
    assert set(audit.best_model(refit=False).get_feature_names_out()) == set(found.values)
