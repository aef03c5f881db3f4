"""A row is read in one way: alone or in any batch, from a frame or from a file."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from mlaudit import InputError, MlauditWarning, audit_models, audit_scores
from tests.tables.generated import COLUMNS, ROWS, make_table, tables, write_csv

quick = settings(max_examples=20, suppress_health_check=list(HealthCheck))
batches = st.lists(st.integers(0, ROWS - 1), min_size=1, max_size=6)


def fit(data, target="y", **options):
    return audit_models(data, target, **{"models": "logistic", "cv": 2, "jobs": 1} | options)


def figures(audit):
    return audit.predictions["logistic_proba"].to_list()


def assert_rows_score_alike(table, batches, folder):
    model = fit(write_csv(table.text, folder / "t.csv")).best_model("logistic")
    model = pickle.loads(pickle.dumps(model))
    want = model.predict_proba(table.values)
    assert want.std() > 0
    for rows in batches:
        text = table.text.iloc[rows]
        forms = text, table.values.iloc[rows], write_csv(text, folder / "new.csv")
        for form in (*forms, pl.from_pandas(text)):
            assert model.predict_proba(form) == pytest.approx(want[rows], abs=1e-9)


@pytest.mark.parametrize("name", COLUMNS)
def test_each_kind_of_cell_scores_the_same_alone(name, tmp_path):
    assert_rows_score_alike(make_table([name], 1, 0.1), [[row] for row in range(10)], tmp_path)


@quick
@given(tables(), st.lists(batches, min_size=1, max_size=3))
def test_a_row_scores_the_same_in_any_batch(tmp_path, table, batches):
    assert_rows_score_alike(table, [list(range(ROWS)), *batches], tmp_path)


@quick
@given(tables(), st.sampled_from(["parquet", "jsonl", "xlsx"]))
def test_a_table_and_its_file_give_the_same_audit(tmp_path, table, kind):
    path = tmp_path / f"t.{kind}"
    if kind == "parquet":
        table.values.to_parquet(path)
    elif kind == "jsonl":
        table.values.to_json(path, orient="records", lines=True, date_format="iso")
    else:
        table.values.to_excel(path, index=False)
    want = figures(fit(table.values))
    for form in path, write_csv(table.text, tmp_path / "t.csv"), table.text:
        assert figures(fit(form)) == pytest.approx(want, abs=1e-9)


@pytest.fixture
def typed():
    random = np.random.default_rng(0)
    y = random.integers(2, size=200)
    size = np.array(["small", "medium", "large"])[(y + random.integers(2, size=200))]
    return pd.DataFrame(
        {
            "empty": np.nan,
            "size": pd.Categorical(size, ["small", "medium", "large", "huge"], ordered=True),
            "code": random.choice(["007", "120", "9"], 200),
            "whole": random.integers(5, size=200) + 1.0 * y,
            "y": y,
        }
    )


def by_own_types():
    columns = make_column_transformer(
        (FunctionTransformer(lambda f: f.apply(lambda c: c.cat.codes)), ["size"]),
        (OneHotEncoder(), [2]),
        (FunctionTransformer(lambda f: f.fillna(0)), make_column_selector(dtype_include=float)),
    )
    return make_pipeline(columns, LogisticRegression())


def test_a_parquet_file_reaches_the_users_model_as_pandas_loads_it(typed, tmp_path):
    typed.to_parquet(tmp_path / "t.parquet")
    audit = fit(tmp_path / "t.parquet", models={"m": by_own_types()}, cv=KFold(3), test_size=0)
    X = typed.drop(columns="y")
    want = cross_val_score(by_own_types(), X, typed.y, cv=KFold(3), scoring="roc_auc")
    assert audit.models["m"].cv.folds["roc_auc"] == pytest.approx(want, abs=1e-9)


def test_the_users_model_gets_its_training_types_from_any_batch(typed, tmp_path):
    model = fit(typed, models={"m": by_own_types()}).best_model()
    want = model.predict_proba(typed)
    typed.to_csv(tmp_path / "all.csv", index=False)
    assert model.predict_proba(tmp_path / "all.csv") == pytest.approx(want)
    assert model.predict_proba(pd.read_csv(tmp_path / "all.csv")) == pytest.approx(want)
    for row in range(8):
        alone = pd.DataFrame([typed.iloc[row].to_dict()]).astype({"size": "category"})
        assert model.predict_proba(alone) == pytest.approx(want[[row]])


def test_a_polars_model_gets_its_training_types(typed):
    frame = pl.from_pandas(typed).select(pl.col("size").cast(pl.String), "whole", "y")
    frame = frame.cast({"size": pl.Enum(["small", "medium", "large"])})
    model = fit(frame, models={"m": HistGradientBoostingClassifier(max_iter=9)}).best_model()
    assert model.predict_proba(typed.head(3)) == pytest.approx(model.predict_proba(frame)[:3])


def test_a_file_from_another_program_keeps_its_own_decimal_mark(tmp_path):
    table = make_table(["plain"], 0, 0).values
    model = fit(table).best_model()
    table.to_csv(tmp_path / "new.csv", sep=";", decimal=",", index=False)
    assert model.predict_proba(tmp_path / "new.csv") == pytest.approx(model.predict_proba(table))


@pytest.mark.parametrize(
    ("name", "cells", "said"),
    [
        ("thousands", ["1,234", "0,5"], "decimals or thousands"),
        ("day_first", ["01/02/2024", "01/13/2024"], "either way round"),
        ("percent", ["12"], "no percent sign"),
        ("embedding", ["[0.5, 0.25, 1.5]"], "not as long"),
        ("plain", list("abcd"), "not a number"),
    ],
)
def test_rows_that_contradict_the_training_table_are_refused(name, cells, said):
    model = fit(make_table([name], 0, 0).text).best_model()
    with pytest.raises(InputError, match=said):
        model.predict(pd.DataFrame({"x": 0.0, name: cells}))


def test_a_stray_word_is_missing_alone_as_in_a_batch():
    model = fit(make_table(["plain"], 0, 0.1).values).best_model()
    with pytest.warns(MlauditWarning, match="something else"):
        alone = model.predict_proba(pd.DataFrame({"x": [0.0], "plain": ["refused"]}))
    assert alone == pytest.approx(model.predict_proba(pd.DataFrame({"x": [0.0], "plain": [None]})))


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("models", ["logistic", LogisticRegression()])
def test_later_edits_reach_no_saved_model(form, models):
    table = make_table(["plain"], 0, 0).values
    X, y = np.array(table[["x", "plain"]], order="F"), table.y.to_numpy(copy=True)
    before = X.copy()
    audit = fit(form(X), y, models=models)
    want = audit.best_model().predict_proba(form(before))
    X *= -9
    y[:] = 1 - y
    assert audit.best_model().predict_proba(form(before)) == pytest.approx(want)


@pytest.mark.parametrize("as_frame", [False, True])
def test_later_edits_reach_no_predictions(as_frame):
    table = make_table(["plain"], 0, 0).values
    y, x, weight = (table[name].to_numpy(copy=True) for name in ("y", "x", "plain"))
    want = audit_scores(y.copy(), x.copy(), weight=weight.copy()).predictions.to_numpy().tolist()
    frame = pd.DataFrame({"y": y, "model": x, "w": weight}, copy=False)
    if as_frame:
        audit = audit_scores(frame, "y", score="model", weight="w")
    else:
        audit = audit_scores(y, x, weight=weight)
    y[:], x[:], weight[:] = 0, 0, 1
    assert audit.predictions.to_numpy().tolist() == want


@pytest.mark.parametrize("kind", ["csv", "NA", "parquet", "xlsx", "jsonl"])
def test_a_row_with_every_cell_missing_keeps_its_place(tmp_path, kind):
    table = make_table(["plain"], 0, 0.1).values
    model, path = fit(table).best_model(), tmp_path / f"new.{kind}"
    rows = table[["x", "plain"]].head(12).copy()
    rows.iloc[[3, 7]] = np.nan
    if kind == "parquet":
        rows.to_parquet(path)
    elif kind == "xlsx":
        rows.to_excel(path, index=False)
    else:
        as_json = rows.to_json(orient="records", lines=True)
        text = as_json if kind == "jsonl" else rows.to_csv(index=False, na_rep=kind.strip("csv"))
        path.write_text(text.replace("\n", "\n\n"))
    assert model.predict_proba(path) == pytest.approx(model.predict_proba(rows))


def test_a_records_fields_may_come_as_columns_and_a_dropped_one_reaches_no_model():
    table = make_table(["plain"], 0, 0).values
    nested = pd.DataFrame({"who": table.to_dict("records"), "y": table.y})
    model = fit(nested, drop="who.y").best_model()
    flat = table.add_prefix("who.")
    assert model.predict_proba(flat) == pytest.approx(model.predict_proba(nested))
    own = fit(nested, drop="who.y", models=LogisticRegression()).best_model()
    assert list(own.estimator_.feature_names_in_) == ["who.x", "who.plain"]
