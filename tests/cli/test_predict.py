"""``mlaudit predict``, and the saved model on a path."""

import gzip
import io
import pickle
import sys
import warnings
from pathlib import Path

import cloudpickle
import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OutputCodeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import LinearSVC

from mlaudit import InputError, MlauditWarning, audit_models
from mlaudit.cli import main
from mlaudit.tables import blocks, parquet

pytestmark = pytest.mark.filterwarnings("error::mlaudit.MlauditWarning")


@pytest.fixture(autouse=True)
def small_blocks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", 1500)
    monkeypatch.setattr(parquet, "BLOCK_CELLS", 200)


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    spend, plan = random.normal(size=240).round(4), random.choice(["基本", "plus", "pro"], 240)
    risk = 2 * spend + (plan == "pro") + random.normal(size=240)
    columns = {"spend": spend, "plan": plan, "visits": random.integers(9, size=240)}
    return pd.DataFrame(columns | {"y": np.where(risk > 0.8, "left", "stayed")})


def pipeline(classifier=None):
    words = (OneHotEncoder(handle_unknown="ignore"), ["plan"])
    columns = make_column_transformer(words, remainder="passthrough")
    return make_pipeline(columns, classifier or LogisticRegression())


def save(data, target="y", models="logistic", **options):
    options = {"positive": "left", "cv": 2, "jobs": 1} | options
    audit = audit_models(data, target, models={"m": models}, **options)
    model = audit.best_model("m")
    Path("model.pkl").write_bytes(cloudpickle.dumps(model))
    return model


def predict(table, *flags, out="out.csv"):
    assert main(["predict", "model.pkl", str(table), "--out", out, *flags]) == 0
    if out.endswith(".parquet"):
        return pd.read_parquet(out)
    return pd.read_csv(out, encoding="utf-8-sig")


def refused(capsys, *arguments):
    assert main(["predict", *arguments]) == 2
    return capsys.readouterr().err


def as_csv(frame, **options):
    frame.to_csv("new.csv", index=False, **options)
    return "new.csv"


WRITERS = {
    "csv": as_csv,
    "gbk": lambda new: as_csv(new, sep=";", decimal=",", encoding="gbk"),
    "utf-16": lambda new: as_csv(new.iloc[:, ::-1], sep="\t", encoding="utf-16"),
    "no header": lambda new: as_csv(new, header=False),
    "gz": lambda new: Path("new.csv").write_bytes(gzip.compress(new.to_csv().encode())),
    "parquet": lambda new: new.to_parquet("new.csv"),
    "jsonl": lambda new: new.to_json("new.csv", orient="records", lines=True),
    "xlsx": lambda new: (new.to_excel("a.xlsx", startrow=2), Path("a.xlsx").replace("new.csv")),
}


def test_every_form_of_file_gets_scikit_learns_answers(table, capsys, monkeypatch):
    model, new = save(table, models=pipeline(), threshold=0.3), table.drop(columns="y")
    shares = pipeline().fit(new, table.y).predict_proba(new)
    for form, write in WRITERS.items():
        write(new)
        got = predict("new.csv", out="out.parquet" if form == "parquet" else "out.csv")
        assert list(got) == ["prediction", "probability"]
        assert got.probability.to_numpy() == pytest.approx(shares[:, 0]), form
        assert got.prediction.tolist() == np.where(shares[:, 0] >= 0.3, "left", "stayed").tolist()
        assert model.predict_proba("new.csv") == pytest.approx(shares), form
        assert model.predict(Path("new.csv")).tolist() == got.prediction.tolist()
    assert '"left" where that reaches the threshold, 0.3.' in capsys.readouterr().out
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(new.to_csv().encode())))
    assert predict("-").probability.to_numpy() == pytest.approx(shares[:, 0])


@pytest.mark.parametrize("name", ["logistic", "boosting", "blend"])
@pytest.mark.parametrize("classes", [2, 3])
def test_the_file_holds_what_the_saved_model_says(table, name, classes):
    table.loc[table.spend < -0.8, "y"] = "paused" if classes == 3 else "stayed"
    positive = "left" if classes == 2 else None
    model = audit_models(table, "y", models=name, positive=positive, cv=2).best_model(name)
    Path("model.pkl").write_bytes(pickle.dumps(model))
    got, shares = predict(as_csv(table)), model.predict_proba(table)
    assert got.pop("prediction").tolist() == model.predict(table).tolist()
    names = ["probability_left", "probability_paused", "probability_stayed"]
    assert list(got) == (names if classes == 3 else ["probability"])
    assert got.to_numpy() == pytest.approx(shares if classes == 3 else shares[:, :1])


def test_a_model_without_probabilities_gives_its_score_or_only_classes(table, capsys):
    model, new = save(table, models=pipeline(LinearSVC())), table.drop(columns="y")
    want = pipeline(LinearSVC()).fit(new, table.y).decision_function(new)
    assert predict(as_csv(new)).score.to_numpy() == pytest.approx(-want, abs=1e-4)
    assert model.decision_function("new.csv") == pytest.approx(want, abs=1e-4)
    assert 'higher for the positive class, "left"' in capsys.readouterr().out
    model = save(table, models=pipeline(OutputCodeClassifier(LinearSVC(), code_size=9)))
    assert predict("new.csv").to_dict("list") == {"prediction": model.predict(new).tolist()}


IDS = ["007", "12345678901234567890", "1.10", "NA", "01/02/2024", "-5", "1e3", "a, b", "True"]


@pytest.mark.parametrize("out", ["out.csv", "out.parquet"])
def test_ids_stay_as_written_even_in_a_feature(table, out):
    model = save(table)
    new = table.assign(key=np.resize([*IDS, "=1+1"], 240), visits=table.visits.map("{:03}".format))
    predict(as_csv(new), "--id", "KEY", "--id", "visits", out=out)
    got = pl.read_csv(out, infer_schema=False) if out == "out.csv" else pl.read_parquet(out)
    formula = "'=1+1" if out == "out.csv" else "=1+1"
    assert got["key"].to_list() == [*IDS, formula] * 24
    assert got["visits"].to_list() == new.visits.tolist()
    shares = got["probability"].cast(float).to_numpy()
    assert shares == pytest.approx(model.predict_proba(table)[:, 0])


def test_ids_of_other_formats_stay_as_written(table):
    save(table)

    def ids(path):
        predict(path, "--id", "key")
        return pl.read_csv("out.csv", infer_schema=False)["key"].to_list()

    keys = ["1.10", "12345678901234567890", '"007"', "3", "1E5"]
    lines = (f'{{"key": {key}, "spend": 1, "plan": "pro", "visits": 1}}' for key in keys)
    Path("new.jsonl").write_text("\n".join(lines))
    assert ids("new.jsonl") == [key.strip('"') for key in keys]
    days = pd.to_datetime(["2024-03-01", "2024-03-02"])
    table.head(2).assign(key=days).to_excel("new.xlsx", index=False)
    assert ids("new.xlsx") == ["2024-03-01", "2024-03-02"]
    table.head(2).assign(key=[[1, 2], [3]]).to_parquet("new.parquet")
    assert ids("new.parquet") == ["[1, 2]", "[3]"]
    table.head(1).assign(key=np.float32(1.1)).to_parquet("new.parquet")
    assert ids("new.parquet") == ["1.1"]
    assert predict(as_csv(table.assign(**{"*": 7})), "--id", "*").iloc[0, 0] == 7


def test_a_model_of_an_array_takes_the_columns_by_position(table, capsys):
    X = table[["spend", "visits"]]
    save(X.to_numpy(), table.y, LogisticRegression())
    want = LogisticRegression().fit(X, table.y).predict_proba(X)[:, 0]
    assert predict(as_csv(X, header=False)).probability.to_numpy() == pytest.approx(want)
    got = predict(as_csv(table.drop(columns="y")), "--id", "plan")
    assert got.probability.to_numpy() == pytest.approx(want)
    assert "2 columns without names" in refused(capsys, "model.pkl", "new.csv", "--out=o")


def test_a_model_of_documents_takes_one_column(table):
    notes = [f"they {y} on {plan}" for y, plan in zip(table.y[::-1], table.plan, strict=True)]
    model = save(notes, table.y, make_pipeline(CountVectorizer(), LogisticRegression()))
    got = predict(as_csv(pd.DataFrame({"n": range(240), "note": notes})), "--id", "n")
    assert got.probability.to_numpy() == pytest.approx(model.predict_proba(notes)[:, 0])


def test_every_missing_column_is_named(table, capsys):
    names = [f"extra {letter}" for letter in "abcdefghijklmnopqrst"]
    model = save(table.assign(**dict.fromkeys(names, table.visits)))
    with pytest.raises(InputError) as error:
        model.predict(table)
    for said in str(error.value), refused(capsys, "model.pkl", as_csv(table), "--out", "out.csv"):
        assert [name for name in names if f'"{name}"' not in said] == []


@pytest.mark.parametrize("models", ["logistic", pipeline()])
@pytest.mark.parametrize(
    ("cell", "said"), [(None, "missing in 240 of 240"), ("gold", "240 of the 240 values")]
)
def test_a_changed_column_is_one_warning(table, capsys, models, cell, said):
    model, new = save(table, models=models), table.assign(plan=cell)
    for rows in new, as_csv(new):
        with pytest.warns(MlauditWarning, match=said) as caught:
            model.predict(rows)
        assert len(caught) == 1
    model.predict(new.head(5))
    predict("new.csv", "--lang", "zh")
    assert capsys.readouterr().err.count("警告") == 1


def test_one_odd_block_or_a_column_that_was_always_so_is_no_warning(table):
    table["rare"] = np.where(table.index % 20, np.nan, table.spend)
    table["shop"] = [f"shop {row if row % 3 == 0 else row % 2}" for row in range(240)]
    model = save(table, allow="shop")
    new = pd.concat([table] * 4, ignore_index=True)
    new.loc[:80, "plan"], new.loc[300:500, "spend"], new.loc[::3, "shop"] = "gold", np.nan, "new"
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", MlauditWarning)
        assert len(model.predict(as_csv(new))) == 960
        model.predict(table.head(100).assign(rare=np.nan))
    assert [str(warning.message) for warning in caught] == []


@pytest.mark.parametrize("out", ["out.csv", "out.parquet"])
def test_only_an_earlier_output_is_replaced_and_only_by_a_whole_one(table, capsys, out):
    save(table)
    assert len(predict(as_csv(table), "--id", "plan", out=out)) == 240
    assert len(predict(as_csv(table.head(9)), out=out)) == 9
    Path("new.csv").write_text(table.to_csv(index=False) + "1,2,3,4,5\n", encoding="utf-8")
    Path("theirs.csv").write_text("id,prediction\n1,left\n")
    pl.DataFrame({"prediction": [1]}).write_parquet("theirs.parquet")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for table_name, target, said in [
        ("new.csv", out, "row 242"),
        ("new.csv", "new.csv", "already an input"),
        (out, out, "already an input"),
        ("new.csv", "model.pkl", "already an input"),
        ("new.csv", "theirs.csv", "already exists"),
        ("new.csv", "theirs.parquet", "already exists"),
        ("new.csv", "out.xlsx", "that format"),
    ]:
        assert said in refused(capsys, "model.pkl", table_name, "--out", target)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_bad_input_is_explained(table, capsys):
    save(table, models=pipeline())
    for new, flags, said in [
        (table, ["--id", "key"], 'no column "key"'),
        (table.assign(prediction=1), ["--id", "prediction"], "same name"),
        (table.head(0), [], "no data rows"),
        (table.assign(spend=table.spend.shift()), [], "failed on rows 2 to"),
        (table.rename(columns={"visits": "visit"}), [], 'It does have "visit"'),
    ]:
        assert said in refused(capsys, "model.pkl", as_csv(new), "--out", "out.csv", *flags)


@pytest.mark.parametrize("form", ["csv", "gbk", "gz", "parquet", "jsonl", "xlsx"])
def test_anyones_model_gets_its_own_columns(table, form, capsys):
    new = table.drop(columns="y")
    model = pipeline().fit(new, table.y == "left")
    joblib.dump(model, "model.pkl", compress=3)
    WRITERS[form](table.iloc[:, ::-1])
    got = predict("new.csv", "--id", "y")
    assert got.y.tolist() == table.y.tolist()
    assert got.prediction.tolist() == model.predict(new).tolist()
    assert got.probability.to_numpy() == pytest.approx(model.predict_proba(new)[:, 1])
    assert capsys.readouterr().err == ""


def test_no_positive_class_is_guessed_for_anyones_model(table, capsys):
    new = table.drop(columns="y")
    joblib.dump(model := pipeline().fit(new, table.y), "model.pkl")
    got = predict(as_csv(new.assign(plan=new.plan.mask(new.index < 3, "gold"))))[3:]
    shares = got[["probability_left", "probability_stayed"]].to_numpy()
    assert shares == pytest.approx(model.predict_proba(new)[3:])
    assert capsys.readouterr().err == ""
    predict(as_csv(new.assign(plan="gold")))
    assert capsys.readouterr().err.count("In 240 rows") == 1
    said = refused(capsys, "model.pkl", as_csv(new[["plan"]]), "--out", "out.csv")
    assert '"spend" and "visits"' in said


def test_a_column_has_one_type_throughout_for_a_model_that_does_not_say(table):
    new = table[["spend"]].assign(code=["007"] * 200 + ["A1", None] * 20)
    lengths = FunctionTransformer(lambda rows: rows.assign(code=rows.code.str.len().fillna(0)))
    model = make_pipeline(lengths, LogisticRegression()).fit(new, table.y == "left")
    Path("model.pkl").write_bytes(cloudpickle.dumps(model))
    got = predict(as_csv(new))
    assert got.probability.to_numpy() == pytest.approx(model.predict_proba(new)[:, 1])


def test_a_native_booster_predicts_its_most_probable_class(table):
    lightgbm = pytest.importorskip("lightgbm")
    new = table[["spend", "plan"]].astype({"plan": "category"})
    rows = lightgbm.Dataset(new, table.y == "left")
    booster = lightgbm.train({"objective": "binary", "verbose": -1}, rows, 9)
    joblib.dump(booster, "model.pkl")
    got, want = predict(as_csv(table)), booster.predict(new)
    assert got.probability.to_numpy() == pytest.approx(want)
    assert got.prediction.tolist() == (want > 0.5).tolist()


def test_a_json_key_that_first_appears_far_down_reaches_anyones_model(table):
    new = table.drop(columns="y").assign(plan=table.plan.mask(table.index < 200))
    joblib.dump(model := pipeline().fit(new, table.y == "left"), "model.pkl")
    Path("new.jsonl").write_text("\n".join(row.dropna().to_json() for _, row in new.iterrows()))
    want = model.predict_proba(new)[:, 1]
    assert predict("new.jsonl").probability.to_numpy() == pytest.approx(want)
