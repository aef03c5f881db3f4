"""A user's model gets the data that scikit-learn would give it, and the audit keeps none of it."""

import json
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import (
    BaggingClassifier,
    HistGradientBoostingClassifier,
    VotingClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances, roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, TargetEncoder
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from mlaudit import InputError, audit_models

FOLDS = StratifiedKFold(3)
QUICK = {"cv": FOLDS, "test_size": 0, "jobs": 1}
NUMBERS, WORDS = ("float", "whole", "flag"), ("word", "category", "digits")


def fold_scores(audit, name="m"):
    return audit.to_dict()["models"][name]["cv"]["folds"]["roc_auc"]


def variants(audit, code):
    return [finding.variant for finding in audit.findings if finding.code == code]


def make_frame(kinds, gaps, seed, rows=90):
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(rows) % 2)
    columns = {}
    for place, kind in enumerate(kinds):
        signal = random.normal(size=rows) + 0.7 * y
        level = np.digitize(signal, [0, 1])
        cells = pd.Series(
            {
                "float": signal,
                "whole": (3 * signal).astype(int),
                "flag": signal > 0,
                "word": np.array(["Aa", "aa", "NA"])[level],
                "category": pd.Categorical(np.array(["low", "mid", "top"])[level]),
                "digits": np.array(["01", "1.10", "1.1"])[level],
            }[kind]
        )
        gapped = gaps and kind != "flag"
        columns[f"{kind}{place}"] = cells.mask(random.random(rows) < gaps) if gapped else cells
    return pd.DataFrame(columns), y


def own_models(kinds):
    words = [place for place, kind in enumerate(kinds) if kind in WORDS]
    tree = DecisionTreeClassifier(max_depth=3, random_state=0)
    boosting = HistGradientBoostingClassifier(
        categorical_features=words or None, max_iter=4, min_samples_leaf=5, random_state=0
    )
    by_type = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
        (SimpleImputer(), make_column_selector(dtype_include="number")),
    )
    inner = boosting if words else tree
    return {
        "boosting": boosting,
        "pipeline": make_pipeline(by_type, LogisticRegression()),
        "search": GridSearchCV(inner, {"max_depth": [1, 3]}, cv=2),
        "ensemble": VotingClassifier([("one", inner)], voting="soft")
        if words
        else BaggingClassifier(tree, 3, random_state=0),
    }


@settings(max_examples=6, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(NUMBERS + WORDS), min_size=2, max_size=5),
    st.sampled_from([0, 0.02, 0.2]),
    st.integers(0, 99),
)
def test_fold_scores_equal_cross_val_score(kinds, gaps, seed):
    X, y = make_frame(kinds, gaps, seed)
    models = own_models(kinds)
    audit = audit_models(X, y, models=models, **QUICK)
    for name, model in models.items():
        with threadpool_limits(1):
            theirs = cross_val_score(model, X, y, cv=FOLDS, scoring="roc_auc", error_score="raise")
        assert fold_scores(audit, name) == pytest.approx(theirs, abs=1e-9)


def test_a_gap_that_only_the_test_table_has_brings_in_the_preprocessing(numbers):
    X, y = numbers
    test = np.where(np.eye(50, 4), np.nan, X[100:]), y[100:]
    audit = audit_models(X[:100], y[:100], test=test, models=LogisticRegression(), **QUICK)
    assert variants(audit, "model_preprocessed") == [None]


@pytest.mark.parametrize("searched", [False, True])
@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, pd.DataFrame.to_numpy])
def test_a_constraint_stays_with_its_column(form, searched):
    X, y = make_frame(["word", "float", "whole"], 0, 0, rows=200)
    X["float1"] *= -1
    codes = X.assign(word0=pd.factorize(X.word0, sort=True)[0])
    model = DecisionTreeClassifier(max_depth=3, random_state=0)
    if searched:
        model = GridSearchCV(model, {"monotonic_cst": [[0, -1, 0]]}, cv=2)
    else:
        model.set_params(monotonic_cst=[0, -1, 0])
    audit = audit_models(form(X), y, models={"m": model}, **QUICK)
    theirs = cross_val_score(model, codes, y, cv=FOLDS, scoring="roc_auc")
    assert fold_scores(audit) == pytest.approx(theirs, abs=1e-9)
    assert variants(audit, "model_preprocessed") == ["in_place"]
    assert (
        audit.best_model().predict(form(X)).tolist() == model.fit(codes, y).predict(codes).tolist()
    )


@pytest.mark.parametrize(
    "model", [SVC(kernel="precomputed"), KNeighborsClassifier(metric="precomputed")]
)
def test_a_pairwise_matrix_is_split_on_both_axes(model):
    random = np.random.default_rng(0)
    y = np.arange(160) % 2
    distances = pairwise_distances(random.normal(size=(160, 2)) + 2.5 * y[:, None])
    matrix = np.exp(-distances) if isinstance(model, SVC) else distances
    own, new, models = matrix[:120, :120], matrix[120:, :120], {"m": model}
    audit = audit_models(own, y[:120], test=(new, y[120:]), models=models, **QUICK)
    theirs = cross_val_score(model, own, y[:120], cv=FOLDS, scoring="roc_auc")
    assert fold_scores(audit) == pytest.approx(theirs, abs=1e-9)
    assert not variants(audit, "target_leak") + variants(audit, "shift")

    audit = audit_models(own, y[:120], models=models, cv=3, jobs=1, learning_curve=True)
    rows = pd.DataFrame(audit.predictions.to_dict())
    train = np.sort(rows.row[rows.part != "test"])
    model.fit(own[np.ix_(train, train)], y[train])
    assert audit.best_model().predict(new).tolist() == model.predict(new[:, train]).tolist()
    assert audit.record.learning_curve is not None
    with pytest.raises(InputError, match="one column for each row"):
        audit_models(own[:, :50], y[:120], models={"m": SVC(kernel="precomputed")}, **QUICK)


def test_catboost_takes_its_categories_and_leaves_no_files(tmp_path, monkeypatch):
    catboost = pytest.importorskip("catboost")
    monkeypatch.chdir(tmp_path)
    X, y = make_frame(["float", "word"], 0, 0)

    def make(**more):
        return catboost.CatBoostClassifier(5, cat_features=["word1"], verbose=0, **more)

    models = {
        "m": make(class_weights={0: 1, 1: 1}),
        "s": GridSearchCV(make(), {"depth": [6]}, cv=2),
    }
    audit = audit_models(X, y, models=models, **QUICK)
    assert audit.best_model("m").estimator_.get_params()["thread_count"] == 1
    gapped = audit_models(X.mask(np.eye(90, 2, dtype=bool)), y, models=make(), **QUICK)
    assert variants(gapped, "model_preprocessed") == ["in_place"]
    assert not list(tmp_path.glob("catboost*"))
    theirs = [
        roc_auc_score(y[b], make().fit(X.iloc[a], y[a]).predict_proba(X.iloc[b])[:, 1])
        for a, b in FOLDS.split(X, y)
    ]
    assert fold_scores(audit) == fold_scores(audit, "s") == pytest.approx(theirs, abs=1e-9)


def test_a_part_that_does_not_shuffle_gets_no_seed():
    X, y = make_frame(["word", "digits"], 0, 0)
    model = make_pipeline(TargetEncoder(shuffle=False, random_state=None), LogisticRegression())
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        theirs = cross_val_score(model, X, y, cv=FOLDS, scoring="roc_auc")
    audit = audit_models(X, y, models={"m": model}, **QUICK)
    assert fold_scores(audit) == pytest.approx(theirs, abs=1e-9)


@pytest.mark.parametrize(
    "folds",
    [
        list(TimeSeriesSplit(3).split(range(400)))[::-1],
        list(TimeSeriesSplit(12, gap=7, max_train_size=90).split(range(400))),
        list(ShuffleSplit(4, train_size=0.5, test_size=0.3, random_state=0).split(range(400))),
    ],
)
def test_a_threshold_is_chosen_on_rows_that_the_fold_trained_on(folds):
    X, y = make_frame(["float", "whole"], 0, 0, rows=400)
    options = QUICK | {"cv": folds, "threshold": "youden"}
    rows = audit_models(X, y, models={"m": LogisticRegression()}, **options).predictions
    checked = 0
    for number, (train, _) in enumerate(folds, 1):
        own, known = rows[rows.fold == number], rows[rows.row.isin(train)]
        if len(known):
            scores, truth = known.m_score.to_numpy(), y[known.row] == 1
            cuts = np.sort(scores)[::-1]
            gains = [(scores[truth] >= c).mean() - (scores[~truth] >= c).mean() for c in cuts]
            best = cuts[np.round(gains, 9).argmax()]
            assert own.m_pred.tolist() == (own.m_score >= best).tolist()
            checked += 1
    assert checked >= len(folds) - 1


class Tells(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        row = X.iloc[0]
        warnings.warn(f"odd row for {row['name']}, phone {row.phone}, in 'name'", stacklevel=1)
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return np.zeros(len(X), int)


def test_errors_and_warnings_keep_no_cells():
    X, y = make_frame(["float"], 0, 0)
    X["name"] = [f"O'Zebra {row}" if row % 2 else f"zebra{row}" for row in range(90)]
    X["mail"], X["phone"] = [f"zebra.{row}@x.org" for row in range(90)], 5550199000 + np.arange(90)

    def encoded(column):
        encoder = make_column_transformer((OneHotEncoder(), [column]))
        return make_pipeline(encoder, LogisticRegression())

    models = {name: encoded(name) for name in ("name", "mail", "phone")}
    models |= {"floats": make_pipeline(LogisticRegression()), "tells": Tells(), "ok": "logistic"}
    audit = audit_models(X, y, models=models, **QUICK | {"cv": KFold(3)})
    record = json.dumps(audit.to_dict(), ensure_ascii=False)
    assert "zebra" not in record.lower() and "5550199" not in record
    assert "could not convert string to float: '…'" in record
    assert "Found unknown categories" in record and "odd row for …, phone …, in 'name'" in record
