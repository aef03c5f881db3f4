"""The built-in models, their preprocessing, the number of folds and the model that ships."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import BSpline
from scipy.sparse import csr_array
from scipy.special import expit
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import OneHotEncoder

from mlaudit import InputError, audit_models, load_model
from mlaudit.cli import main
from mlaudit.fitting.built_in import CLASSIFIERS, Size
from mlaudit.fitting.encoders import LevelEncoder, NumberEncoder
from mlaudit.fitting.splines import SplineClassifier

MEMBERS = ["logistic", "splines", "forest", "boosting"]


def table(rng, rows=300):
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    frame["plan"] = rng.choice(["basic", "plus", "pro"], rows)
    risk = frame.a + frame.b**2 - 1 + (frame.plan == "pro")
    return frame.assign(y=np.where(rng.random(rows) < expit(risk), "yes", "no"))


def held_out(audit):
    return audit.predictions.query("part == 'test'")


@pytest.mark.parametrize("weighted", [False, True])
def test_the_blend_is_the_mean_of_the_default_models_and_costs_no_fit(rng, weighted):
    rows, totals = table(rng), set()
    options = {"weight": rng.uniform(1, 5, 300) if weighted else None, "cv": 2, "jobs": 1}
    audit = audit_models(rows, "y", progress=lambda done, total: totals.add(total), **options)
    assert list(audit.models) == ["baseline", *MEMBERS, "blend"]
    assert max(totals) == 5 * 3
    said = audit.predictions
    mean = said[[f"{name}_proba" for name in MEMBERS]].mean(axis=1)
    assert said.blend_proba.to_numpy() == pytest.approx(mean.to_numpy(), abs=1e-15)

    alone = audit_models(rows, "y", models="blend", **options)
    assert alone.to_dict()["models"]["blend"] == audit.to_dict()["models"]["blend"]
    model, held = (
        pickle.loads(pickle.dumps(audit.best_model("blend", refit=False))),
        held_out(audit),
    )
    new = rows.iloc[held.row]
    assert model.predict_proba(new)[:, 1] == pytest.approx(held.blend_proba.to_numpy(), abs=1e-12)
    assert model.predict(new).tolist() == held.blend_pred.tolist()


def test_the_blend_of_a_sparse_matrix_with_a_rare_class_ships_as_judged(rng):
    y = np.r_[np.arange(199) % 3, 3]
    X = csr_array((rng.normal(size=(200, 12)) + y[:, None]) * (rng.random((200, 12)) < 0.4))
    audit = audit_models(X, y, cv=2, jobs=1)
    held = audit.predictions.filter(part="test")
    predicted = audit.best_model("blend", refit=False).predict(X[held["row"].to_numpy()])
    assert predicted.tolist() == held["blend_pred"].to_list()


def test_splines_follow_a_curve_that_a_line_cannot(rng):
    x = np.exp(rng.normal(size=(4000, 2)))
    best = 2 * np.log(x[:, 0]) ** 2 - 2
    y = rng.random(4000) < expit(best)
    fitted = SplineClassifier().fit(x[:2000], y[:2000])
    found = roc_auc_score(y[2000:], fitted.predict_proba(x[2000:])[:, 1])
    assert found > roc_auc_score(y[2000:], best[2000:]) - 0.01
    line = LogisticRegression().fit(x[:2000], y[:2000]).decision_function(x[2000:])
    assert found > roc_auc_score(y[2000:], line) + 0.15


def test_the_spline_basis_is_scipys():
    x = np.linspace(0, 1, 101)[:, None]
    basis = SplineClassifier().fit(x, np.arange(101) % 2)._expand(x)[:, 1:]
    expected = BSpline.design_matrix(x[:, 0], np.arange(-2, 7) / 4, 2).toarray()
    assert basis == pytest.approx(expected)


def test_splines_on_a_sample_of_a_long_table_keep_the_share_of_positives(rng):
    x = rng.normal(size=(100_000, 1))
    y = rng.random(100_000) < expit(x[:, 0] - 4)
    assert SplineClassifier().fit(x, y).predict_proba(x)[:, 1].mean() == pytest.approx(
        y.mean(), rel=0.03
    )


@given(st.lists(st.sampled_from("aabbbcdef"), min_size=1, max_size=40), st.integers(2, 6))
def test_levels_are_encoded_as_scikit_learn_does(cells, most):
    ours = LevelEncoder(most, 3).fit(pl.DataFrame({"c": cells}))
    theirs = OneHotEncoder(
        handle_unknown="infrequent_if_exist", min_frequency=3, max_categories=most
    ).fit(np.array(cells)[:, None])
    new = list("abcdefz")
    expected = theirs.transform(np.array(new)[:, None]).toarray()
    # At exactly the most levels, scikit-learn calls the rarest "infrequent".
    if len(set(cells)) != most:
        assert ours.transform(pl.DataFrame({"c": new})).tolist() == expected.tolist()


@pytest.mark.parametrize("rows", [6, 7, 60])
def test_gaps_are_filled_as_scikit_learn_does(rng, rows):
    x = np.where(
        rng.random((rows + 5, 9)) < np.linspace(0, 1, 9), np.nan, rng.random((rows + 5, 9))
    )
    theirs = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    assert NumberEncoder().fit_transform(x[:rows]) == pytest.approx(theirs.fit_transform(x[:rows]))


@pytest.mark.parametrize("positive", ["no", "yes"])
def test_a_users_boosting_gives_its_own_three_outputs(rng, positive):
    rows, model = table(rng).drop(columns="plan"), HistGradientBoostingClassifier(max_iter=5)
    audit = audit_models(rows, "y", models={"m": model}, positive=positive, cv=2, jobs=1)
    held = held_out(audit)
    train, test = rows.drop(index=held.row), rows.iloc[held.row, :3]
    model.fit(train.iloc[:, :3], train.y)
    assert held.m_pred.tolist() == model.predict(test).tolist()
    shares = model.predict_proba(test)[:, int(positive == "yes")]
    assert held.m_proba.to_numpy() == pytest.approx(shares, abs=1e-14)


@pytest.mark.parametrize(
    ("rows", "share", "options", "folds"),
    [
        (600, 0.4, {}, 10),
        (2000, 0.4, {}, 5),
        (6000, 0.4, {}, 3),
        (6000, 0.004, {}, 10),
        (6000, 0.4, {"groups": np.arange(6000) % 40}, 10),
        (6000, 0.4, {"time": np.arange(6000)}, 5),
        (6000, 0.4, {"cv": 10}, 10),
        (6000, 0.4, {"cv": 3}, 3),
    ],
)
def test_a_long_table_gets_fewer_folds_and_the_report_says_so(
    rng, tmp_path, rows, share, options, folds
):
    y = rng.permutation(rows) < share * rows
    audit = audit_models(rng.normal(size=(rows, 2)), y, models="bayes", jobs=1, **options)
    assert audit.record.design.folds == folds
    assert "fewer_folds" not in [finding.code for finding in audit.findings]
    page = audit.save(tmp_path, "en").read_text()
    assert (f"{folds} folds are enough" in page) == (folds < 10 and "cv" not in options)


def test_the_shipped_model_learned_from_all_rows_but_no_test_table(rng):
    rows, other = table(rng).drop(columns="plan"), table(rng).drop(columns="plan")
    expected = LogisticRegression().fit(rows[["a", "b", "c"]], rows.y).coef_
    for options in ({}, {"test_size": 0}, {"test": other}, {"time": -np.arange(300)}):
        audit = audit_models(rows, "y", models=LogisticRegression(), cv=2, jobs=1, **options)
        assert audit.best_model().estimator_.coef_ == pytest.approx(expected)


def test_the_command_says_which_rows_the_saved_model_learned_from(rng, tmp_path, capsys):
    rows = table(rng)
    rows.to_csv(tmp_path / "t.csv", index=False)
    table(rng, 80).to_csv(tmp_path / "new.csv", index=False)
    command = ["models", tmp_path / "t.csv", "--target", "y", "--model", "logistic", "--lang", "en"]
    command += ["--no-cache", "--out", tmp_path / "out", "--save-model", tmp_path / "m.pkl"]
    for flags, said, learned in [
        ([], "all 300 rows", 300),
        (["--test", tmp_path / "new.csv"], "all 300 rows", 300),
        (["--no-refit"], "without the hold-out", 210),
    ]:
        assert main([*map(str, command + flags)]) == 0
        assert said in capsys.readouterr().out
        scaler = load_model(tmp_path / "m.pkl").estimator_[0].steps_.parts[0][0][-1]
        assert scaler.n_samples_seen_ == learned


def test_a_model_that_fails_only_on_all_rows_gets_a_clear_error(rng):
    class Small(LogisticRegression):
        def fit(self, X, y):
            if len(y) > 250:
                raise ValueError("too many rows")
            return super().fit(X, y)

    audit = audit_models(table(rng).drop(columns="plan"), "y", models=Small(), cv=2, jobs=1)
    with pytest.raises(InputError, match=r"too many rows.*refit=False"):
        audit.best_model()


def test_many_classes_leave_out_boosting_and_say_so(rng):
    y = np.arange(600) % 60
    audit = audit_models(rng.normal(size=(60, 4))[y] + rng.normal(size=(600, 4)), y, cv=2, jobs=1)
    assert audit.models["blend"].fitted.members == ["logistic", "splines", "forest"]
    assert "boosting" not in audit.models
    (note,) = [finding for finding in audit.findings if finding.code == "model_left_out"]
    assert note.evidence == {"names": ["boosting"], "classes": 60}


@pytest.mark.parametrize("name", ["forest", "tree"])
@pytest.mark.parametrize("classes", [2, 7, 100, 1000, 10_000])
@pytest.mark.parametrize("rows", [20_000, 5_000_000])
def test_trees_cannot_outgrow_100_megabytes(name, classes, rows):
    model = clone(CLASSIFIERS[name](Size(rows, classes)))
    drawn = rows * (getattr(model, "max_samples", None) or 1)
    leaves = min(drawn / model.min_samples_leaf, model.max_leaf_nodes or np.inf)
    assert getattr(model, "n_estimators", 1) * 2 * leaves * (64 + 8 * classes) < 1e8


@pytest.mark.parametrize("wild", [99_999_999, -1e300])
def test_a_few_wild_cells_do_not_decide_the_model(rng, wild):
    x = rng.normal(size=(1500, 2))
    y = rng.random(1500) < expit(2 * x[:, 0] - 2)
    best = roc_auc_score(y, x[:, 0])
    x[np.flatnonzero(y == (wild < 0))[:4], 0] = wild
    audit = audit_models(x, y, models=["logistic", "forest"], metric="roc_auc", cv=3, jobs=1)
    assert audit.models["logistic"].cv.metrics["roc_auc"].value > best - 0.04
    assert audit.best_model("forest").predict_proba([[1e308, -1e308]]).sum() == pytest.approx(1)


def test_far_values_keep_their_order_and_near_ones_their_value(rng):
    x = np.r_[rng.normal(size=500), 60, 5e3, 9e4][:, None]
    encoded = NumberEncoder().fit_transform(x)[:, 0]
    assert encoded[:500].tolist() == x[:500, 0].tolist()
    assert encoded[:500].max() < encoded[500] < encoded[501] < encoded[502] < 25
