"""The built-in models, the forms that models and data may take, and the model handed back."""

import pickle
import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_digits
from sklearn.ensemble import StackingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mlaudit import InputError, audit_models
from mlaudit.fitting.built_in import CLASSIFIERS
from mlaudit.fitting.choices import choose


def score(audit, name, metric="roc_auc", part="cv"):
    return audit.to_dict()["models"][name][part]["metrics"][metric]["value"]


def found(audit, code):
    return [finding for finding in audit.findings if finding.code == code]


@pytest.mark.parametrize(
    ("file", "target", "auc"),
    [("telco_churn.csv", "Churn", 0.845), ("pima_diabetes.csv", "Outcome", 0.83)],
)
def test_real_tables(shared, file, target, auc):
    audit = audit_models(shared / "data/tables" / file, target, models="logistic", test_size=0)
    assert score(audit, "logistic") == pytest.approx(auc, abs=0.006)


def test_digits():
    audit = audit_models(*load_digits(return_X_y=True), models="logistic", cv=3)
    assert score(audit, "logistic", "accuracy", "test") > 0.95


def test_every_built_in_copes_with_every_kind_of_column(customers):
    customers.loc[3, "spend"], customers["blank"] = np.inf, None
    audit = audit_models(customers, "outcome", positive="left", models=[*CLASSIFIERS], cv=2)
    assert score(audit, "baseline") == 0.5
    assert all(score(audit, name) > 0.65 for name in CLASSIFIERS if name != "baseline")
    assert found(audit, "model_warning") == []


@pytest.mark.parametrize("words", [("truly awful", "rather lovely"), ("服务很差", "服务很好")])
def test_built_ins_read_free_text(words):
    y = np.arange(200) % 2
    frame = pl.DataFrame({"review": [f"order {row}: {words[row % 2]}" for row in range(200)]})
    assert score(audit_models(frame, y, models="logistic", cv=2), "logistic") > 0.99


def test_built_ins_learn_from_a_column_of_many_levels():
    random = np.random.default_rng(0)
    level = random.integers(0, 500, 5000)
    frame = pl.DataFrame({"area": [f"x{code}" for code in level], "y": level % 2})
    assert score(audit_models(frame, "y", models="logistic", cv=2), "logistic") > 0.95


def test_a_wide_sparse_matrix_is_never_made_dense():
    y = np.arange(2000) % 2
    noise = sparse.random(2000, 200_000, 1e-4, random_state=np.random.default_rng(0))
    X = sparse.hstack([noise, sparse.coo_array(y[:, None])])
    tracemalloc.start()
    audit = audit_models(X, y, models=["logistic", "bayes"], cv=2, jobs=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert min(score(audit, "logistic"), score(audit, "bayes")) > 0.99
    assert peak < 200e6  # Dense, it would take 3,200 MB.


def test_lists_of_documents_and_of_mixed_rows():
    y = [0, 1] * 30
    documents = [f"{'good' if label else 'poor'} film number {row}" for row, label in enumerate(y)]
    models = {"own": make_pipeline(CountVectorizer(), LogisticRegression()), "built in": "logistic"}
    audit = audit_models(documents, y, models=models, cv=2)
    assert score(audit, "own") == score(audit, "built in") == 1
    rows = [[float(row % 7), "ab"[label], None] for row, label in enumerate(y)]
    best = audit_models(rows, y, models="logistic", cv=2).best_model()
    assert best.predict([[1.0, "b", None], [2.0, "a", None]]).tolist() == [1, 0]


def test_a_bare_estimator_gets_the_built_in_preprocessing_only_when_it_needs_it(customers):
    options = {
        "positive": "left",
        "cv": 2,
        "models": {"bare": LogisticRegression(), "l": "logistic"},
    }
    for columns in (customers.columns, ["spend", "outcome"], ["plan", "outcome"]):
        audit = audit_models(
            customers[columns].astype({"outcome": "category"}), "outcome", **options
        )
        assert [finding.models for finding in found(audit, "model_preprocessed")] == [["bare"]]
        assert score(audit, "bare") == pytest.approx(score(audit, "l"))
    categories = customers[["plan", "outcome"]].dropna().astype("category")
    assert found(audit_models(categories, "outcome", **options), "model_preprocessed")
    plain = customers[["spend", "outcome"]].dropna()
    assert not found(audit_models(plain, "outcome", **options), "model_preprocessed")


def test_models_named_by_module_on_a_file(customers, tmp_path, monkeypatch):
    pytest.importorskip("lightgbm")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "my_models.py").write_text(
        "from sklearn.linear_model import LogisticRegression\nclass Own(LogisticRegression): ..."
    )
    customers.to_csv("customers.csv", index=False)
    by_type = make_column_transformer(("passthrough", make_column_selector(dtype_include=bool)))
    models = [
        "lightgbm:LGBMClassifier",
        "my_models:Own",
        make_pipeline(by_type, LogisticRegression()),
    ]
    audit = audit_models("customers.csv", "outcome", positive="left", models=models, cv=2, jobs=1)
    assert found(audit, "model_preprocessed")[0].models == ["LGBMClassifier", "Own"]
    assert min(score(audit, "LGBMClassifier"), score(audit, "Own")) > 0.75
    assert score(audit, "LogisticRegression") < 0.65


def test_names_of_models():
    assert " ".join(choose(None, 0)) == "baseline logistic splines forest boosting blend"
    assert list(choose(["svm", "svm"], 0)) == ["baseline", "svm"]
    two = [LogisticRegression(), make_pipeline(StandardScaler(), LogisticRegression())]
    assert list(choose(two, 0)) == ["LogisticRegression", "LogisticRegression_2"]
    assert two[0].random_state is None


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"models": "xgb"}, "no built-in model"),
        ({"models": []}, "No model"),
        ({"models": "nowhere:model"}, "No module named"),
        ({"models": "sklearn.svm:Nothing"}, "has no attribute"),
        ({"models": LinearRegression()}, "not a classifier"),
        ({"models": StandardScaler()}, "not a classifier"),
        ({"jobs": 0}, "number of jobs"),
        ({"fit_timeout": 0}, "seconds above 0"),
        ({"drop": "a"}, "no named columns"),
        ({"time": "a"}, "no table"),
        ({"time": [1, 2]}, "150"),
        ({"test": np.eye(4)}, r"test=\(X, y\)"),
        ({"test": (np.eye(2), [0, 1])}, "same columns"),
    ],
)
def test_bad_input_is_refused_before_fitting(numbers, options, words):
    with pytest.raises(InputError, match=words):
        audit_models(*numbers, progress=pytest.fail, **options)


def test_columns_with_a_role_are_not_features(customers):
    customers["w"], customers["copy"] = 1.0, customers["outcome"]
    audit = audit_models(
        customers, "outcome", positive="left", models="logistic", cv=2,
        groups="id", time="joined", weight="w", by="plan", drop="copy",
    )  # fmt: skip
    result = audit.to_dict()
    features = [c["name"] for c in result["sources"][0]["columns"] if c["role"] == "feature"]
    assert features == ["spend", "plan", "note", "paperless"]
    assert (result["design"]["holdout"], result["design"]["time"]) == ("latest", "joined")
    assert len(audit.best_model().predict(customers[features])) == len(customers)


def test_a_test_table_is_scored_by_the_model_fitted_on_all_training_rows(studied, numbers):
    X, y = numbers
    test = (X[100:], y[100:])
    _, study = studied(X[:100], y[:100], test=test, models={"m": LogisticRegression()}, cv=2)
    theirs = LogisticRegression().fit(X[:100], y[:100]).decision_function(X[100:])
    (rows,) = study.sets[-1].rows.gather()
    assert rows.outputs["m"].scores == pytest.approx(theirs)
    assert rows.row.tolist() == list(range(50))


def test_a_test_table_that_shares_groups_blocks_the_verdict(customers):
    train, test = customers[:160], customers[150:].iloc[:, ::-1]
    options = {"positive": "left", "models": "logistic", "cv": 2}
    audit = audit_models(train, "outcome", test=test, groups="id", **options)
    assert found(audit, "test_table_overlaps")[0].evidence == {"count": 10}
    assert audit.verdict.status == "untrusted"
    assert score(audit, "logistic", part="test") > 0.8


@pytest.mark.parametrize("inner", [3, KFold(3, shuffle=True), GroupKFold(3)])
@pytest.mark.parametrize("order", ["groups", "time"])
def test_groups_and_time_hold_in_an_inner_search(inner, order):
    if order == "time" and isinstance(inner, GroupKFold):
        inner = None
    random = np.random.default_rng(0)
    group = random.permutation(np.repeat(np.arange(80), 4))
    X, y = random.normal(size=(80, 5))[group], random.integers(0, 2, 80)[group]
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}, cv=inner)
    audit = audit_models(
        X, y, models=make_pipeline(StandardScaler(), search), cv=2, **{order: group}
    )
    fitted = audit.best_model().estimator_[-1]
    assert fitted.best_score_ < 0.7  # Copies of a row on both sides would score near 1.
    assert repr(fitted.cv) == repr(inner)


@pytest.mark.parametrize("order", ["groups", "time"])
def test_stacking_gets_inner_folds_that_cover_every_row(numbers, order):
    stack = StackingClassifier([("one", LogisticRegression())])
    audit = audit_models(*numbers, models={"m": stack}, cv=2, **{order: np.arange(150) // 3})
    assert score(audit, "m") > 0.7


def test_an_inner_split_that_cannot_be_reached_is_named(numbers):
    search = GridSearchCV(CalibratedClassifierCV(LogisticRegression(), cv=2), {}, cv=2)
    audit = audit_models(*numbers, models=search, groups=np.arange(150) // 3, cv=2)
    assert found(audit, "inner_split")[0].evidence == {"parts": ["CalibratedClassifierCV"]}


@pytest.mark.parametrize("threshold", [None, "recall>=0.95"])
@pytest.mark.parametrize("name", ["logistic", "svm", "tree"])
def test_the_best_model_is_the_one_that_was_scored(studied, customers, name, threshold):
    options = {"positive": "left", "models": name, "threshold": threshold, "cv": 3}
    audit, study = studied(customers, "outcome", **options)
    held = customers.iloc[study.sets[-1].rows.gather()[0].row]
    model = pickle.loads(pickle.dumps(audit.best_model(refit=False)))
    predicted = model.predict(held.iloc[:, ::-1].assign(extra=1))
    confusion = confusion_matrix(held["outcome"], predicted, labels=["stayed", "left"])
    assert confusion.tolist() == audit.to_dict()["models"][name]["test"]["confusion"]
    assert hasattr(model, "predict_proba") == (name != "svm")


def test_the_best_model_is_an_ordinary_classifier(customers):
    options = {"positive": "left", "models": "logistic", "cv": 2, "test_size": 0}
    model = audit_models(customers, "outcome", **options).best_model()
    assert is_classifier(model)
    assert model.classes_.tolist() == ["left", "stayed"]
    shares = model.predict_proba(customers)
    assert (model.classes_[shares.argmax(axis=1)] == model.predict(customers)).all()
    assert ((model.decision_function(customers) > 0) == (shares[:, 1] > 0.5)).all()
    again = clone(model).fit(customers, customers["outcome"])
    assert again.predict_proba(customers) == pytest.approx(shares)
    new = {"id": ["?"], "spend": ["-3"], "plan": ["unheard of"], "joined": [None], "note": [None]}
    for frame in (pl.DataFrame, pd.DataFrame):
        assert model.predict(frame({**new, "paperless": [True]})).tolist() == ["stayed"]
    with pytest.raises(InputError, match="paperless"):
        model.predict(pl.DataFrame(new))
