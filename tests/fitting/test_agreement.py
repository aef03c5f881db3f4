"""With the same splitter and estimator, the audit sees what scikit-learn's own loops see."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    KFold,
    LeaveOneOut,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from mlaudit import InputError, audit_models

FIVE = StratifiedKFold(5, shuffle=True, random_state=0)


def out_of_fold(study, name):
    (rows,) = study.sets[0].rows.gather()
    return rows.outputs[name].take(rows.row.argsort())


def fold_scores(audit, name, metric):
    return audit.to_dict()["models"][name]["cv"]["folds"][metric]


@pytest.mark.parametrize("positive", ["fraud", "ok"])
def test_binary_outputs_and_fold_scores_equal_scikit_learns(studied, numbers, positive):
    X, y = numbers[0], np.array(["ok", "fraud"])[numbers[1]]
    models = {
        "weighted": make_pipeline(StandardScaler(), LogisticRegression(class_weight={"fraud": 5})),
        "ridge": make_pipeline(StandardScaler(), RidgeClassifier()),
        "tied votes": KNeighborsClassifier(2),
        "tied trees": RandomForestClassifier(4, random_state=1),
        "not argmax": FixedThresholdClassifier(LogisticRegression(), threshold=0.8),
    }
    audit, study = studied(X, y, models=models, cv=FIVE, test_size=0, positive=positive)
    side = sorted(set(y)).index(positive)
    for name, model in models.items():
        ours = out_of_fold(study, name)
        labels = np.array(study.task.classes)[ours.predicted]
        assert labels.tolist() == cross_val_predict(model, X, y, cv=FIVE).tolist()
        for metric in ("roc_auc", "accuracy"):
            theirs = cross_val_score(model, X, y, cv=FIVE, scoring=metric)
            assert fold_scores(audit, name, metric) == pytest.approx(theirs, abs=1e-12)
        if name == "weighted":
            continue  # For scores, cross_val_predict recodes the labels that class_weight names.
        if hasattr(model, "predict_proba"):
            theirs = cross_val_predict(model, X, y, cv=FIVE, method="predict_proba")
            assert ours.probabilities == pytest.approx(theirs[:, side], abs=1e-12)
        if hasattr(model, "decision_function"):
            theirs = cross_val_predict(model, X, y, cv=FIVE, method="decision_function")
            assert ours.scores == pytest.approx(theirs if side else -theirs, abs=1e-12)


def test_multiclass_outputs_equal_scikit_learns(studied):
    X, y = load_wine(return_X_y=True)
    y = np.array(["z", "a", "m"])[y]
    models = {
        "proba": make_pipeline(StandardScaler(), LogisticRegression()),
        "r": RidgeClassifier(),
    }
    audit, study = studied(X, y, models=models, cv=FIVE, test_size=0)
    for name, method in (("proba", "predict_proba"), ("r", "decision_function")):
        theirs = cross_val_predict(models[name], X, y, cv=FIVE, method=method)
        assert out_of_fold(study, name).scores == pytest.approx(theirs, abs=1e-12)
        theirs = cross_val_score(models[name], X, y, cv=FIVE, scoring="f1_macro")
        assert fold_scores(audit, name, "f1") == pytest.approx(theirs, abs=1e-12)


def test_a_pipeline_gets_the_frame_and_labels_as_the_user_has_them(numbers):
    X = pd.DataFrame({" size ": numbers[0][:, 0], "kind": pd.Categorical(["a", "?", "b"] * 50)})
    y = pd.Series([" no", " yes"]).iloc[numbers[1]].reset_index(drop=True)
    columns = make_column_transformer((OneHotEncoder(), ["kind"]), ("passthrough", [" size "]))
    model = make_pipeline(columns, LogisticRegression(class_weight={" yes": 3}))
    audit = audit_models(X.assign(y=y), "y", models={"m": model}, cv=FIVE, test_size=0)
    theirs = cross_val_score(model, X, y, cv=FIVE, scoring="neg_log_loss")
    assert fold_scores(audit, "m", "log_loss") == pytest.approx(-theirs, abs=1e-12)
    assert set(audit.best_model().predict(X)) == {" no", " yes"}


def test_weights_reach_the_classifier_or_the_audit_says_they_cannot(studied, numbers):
    X, y = numbers
    weight = np.random.default_rng(0).uniform(0.1, 9, len(y))
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    search = GridSearchCV(pipeline, {"logisticregression__C": [0.01, 1]}, cv=2)
    models = {"pipeline": pipeline, "search": search, "knn": KNeighborsClassifier()}
    audit, study = studied(X, y, models=models, cv=FIVE, test_size=0, weight=weight)
    params = {"logisticregression__sample_weight": weight}
    for name in ("pipeline", "search"):
        theirs = cross_val_predict(
            models[name], X, y, cv=FIVE, method="predict_proba", params=params
        )
        assert out_of_fold(study, name).probabilities == pytest.approx(theirs[:, 1], abs=1e-12)
    assert [f.models for f in audit.findings if f.code == "weights_unused"] == [["knn"]]


def test_zero_weight_equals_a_deleted_row_and_the_unit_is_nothing_to_built_ins(studied, numbers):
    X, y = numbers
    weight = np.arange(len(y)) % 3.0
    kept = weight > 0
    _, whole = studied(X, y, models="logistic", weight=weight)
    _, cut = studied(X[kept], y[kept], models="logistic", weight=1000 * weight[kept])
    (ours,), (theirs,) = whole.sets[-1].rows.gather(), cut.sets[-1].rows.gather()
    assert ours.row.tolist() == np.flatnonzero(kept)[theirs.row].tolist()
    assert ours.outputs["logistic"].scores == pytest.approx(theirs.outputs["logistic"].scores)


def test_lightgbm_xgboost_and_imbalanced_learn(studied, numbers):
    lightgbm, xgboost = pytest.importorskip("lightgbm"), pytest.importorskip("xgboost")
    samplers = pytest.importorskip("imblearn.over_sampling")
    from imblearn.pipeline import make_pipeline as with_sampler

    X, y = numbers
    words = np.array(["no", "yes"])[y]
    models = {
        "lightgbm": lightgbm.LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1),
        "xgboost": xgboost.XGBClassifier(n_estimators=5, n_jobs=1),
        "smote": with_sampler(samplers.SMOTE(random_state=0), LogisticRegression()),
    }
    _, study = studied(X, words, models=models, cv=FIVE, test_size=0, jobs=1)
    for name, model in models.items():
        theirs = cross_val_predict(model, X, y, cv=FIVE, method="predict_proba")
        assert out_of_fold(study, name).probabilities == pytest.approx(theirs[:, 1], abs=1e-7)


def test_oversampling_inside_folds_sees_only_training_rows():
    samplers = pytest.importorskip("imblearn.over_sampling")
    from imblearn.pipeline import make_pipeline as with_sampler

    X, y = np.random.default_rng(0).normal(size=(300, 5)), np.arange(300) < 30
    model = with_sampler(samplers.RandomOverSampler(), KNeighborsClassifier(1))
    cv = audit_models(X, y, models={"m": model}, cv=5, test_size=0, jobs=1).to_dict()["models"][
        "m"
    ]["cv"]
    assert cv["rows"] == 300
    assert cv["metrics"]["roc_auc"]["value"] < 0.65


def test_the_score_is_the_positive_column():
    X, y = np.arange(40.0)[:, None], np.repeat(["fraud", "ok"], 20)
    audit = audit_models(X, y, models={"m": LogisticRegression()}, positive="fraud", cv=5)
    assert fold_scores(audit, "m", "roc_auc") == [1] * 5


def test_confidence_is_not_taken_as_the_score():
    class Given(DummyClassifier):
        def predict_proba(self, X):
            return np.column_stack([1 - X[:, 0], X[:, 0]])

    X, y = np.tile([0.05, 0.1, 0.7, 0.8], 5)[:, None], np.tile([0, 0, 1, 1], 5)
    audit = audit_models(X, y, models={"m": Given()}, cv=5, test_size=0)
    assert fold_scores(audit, "m", "roc_auc") == [1] * 5


def test_groups_respected():
    random, group = np.random.default_rng(0), np.repeat(np.arange(100), 5)
    X = random.normal(size=(100, 5))[group] + 0.01 * random.normal(size=(500, 5))
    options = {"models": {"m": KNeighborsClassifier(1)}, "cv": 5, "test_size": 0}
    audit = audit_models(X, group % 2, groups=group, **options)
    assert np.mean(fold_scores(audit, "m", "accuracy")) < 0.7
    mixed = KFold(5, shuffle=True, random_state=0)
    assert cross_val_score(KNeighborsClassifier(1), X, group % 2, cv=mixed).mean() > 0.99


def test_a_frame_may_repeat_a_column_name():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 2)), columns=["a", "a"])
    y = frame.iloc[:, 1] > 0
    audit = audit_models(frame, y, models=LogisticRegression(), cv=3)
    assert audit.best_model().score(frame, y) > 0.9


def test_numbered_columns_are_named_by_their_numbers():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(120, 2)))
    frame[2], frame[3] = np.arange(120) // 3, frame[0] > 0
    audit = audit_models(frame, 3, groups=2, drop=frame.columns.to_numpy()[1], models="logistic")
    assert [c.role for c in audit.record.sources[0].columns] == [
        "feature",
        "unused",
        "group",
        "target",
    ]
    with pytest.raises(InputError, match="no file"):
        audit.best_model().predict("new.csv")


def test_class_absent_from_training(studied):
    y = np.array([0, 2] * 10 + [1])
    audit, study = studied(
        y[:, None], y, models={"m": LogisticRegression()}, cv=KFold(3), test_size=0
    )
    (finding,) = (f for f in audit.findings if f.code == "class_not_trained")
    assert (finding.severity, finding.evidence) == ("warning", {"labels": [1], "folds": [3]})
    assert out_of_fold(study, "m").probabilities[-1] == pytest.approx([0.5, 0, 0.5], abs=0.01)


def test_one_class_test_folds_are_undefined_rather_than_zero():
    y = (np.arange(50) < 3).astype(int)
    X = (10 * y + np.random.default_rng(0).normal(size=50))[:, None]
    audit = audit_models(X, y, models={"m": LogisticRegression()}, cv=5, test_size=0)
    assert sorted(fold_scores(audit, "m", "roc_auc"), key=str) == [1, 1, 1, None, None]
    assert "warning" in [finding.severity for finding in audit.findings]


def test_leave_one_out_prior_carries_a_warning():
    y = np.arange(20) % 2
    audit = audit_models(
        np.zeros((20, 1)), y, models={"m": DummyClassifier()}, cv=LeaveOneOut(), test_size=0
    )
    auc = audit.to_dict()["models"]["m"]["cv"]["metrics"]["roc_auc"]
    assert (auc["value"], auc["pooled"]) == (0, True)
    assert "warning" in [finding.severity for finding in audit.findings]
