"""A trained model gives on a table what it gives when its owner calls it."""

import pickle

import joblib
import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, VotingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from mlaudit import InputError, audit_models
from mlaudit.fitting.trained import load
from mlaudit.tables import from_frame, read_table

WORDS, NUMBERS = [" job", "zip", "member", "grade"], ["age", "debt ratio"]


@pytest.fixture
def file(tmp_path):
    """With all that pandas and mlaudit read differently."""
    rng = np.random.default_rng(0)
    jobs = [" clerk", "clerk", "Clerk", "NA", "None", "?", "cook ", ""]
    cells = {
        " job": rng.choice(jobs, 400),
        "zip": rng.choice(["01", "02", "10"], 400),
        "member": rng.choice(["True", "False", ""], 400),
        "grade": rng.choice(["1", "2", "3", "NA"], 400),
        "age": rng.choice([*map(str, range(20, 60)), "NA"], 400),
        "debt ratio": rng.normal(size=400),
        "id": [f"c{row}" for row in range(400)],
    }
    risk = cells["debt ratio"] + 2 * np.isin(cells[" job"], jobs[::2]) - (cells["zip"] == "01")
    frame = pd.DataFrame(cells).assign(y=(risk + rng.normal(size=400) > 1).astype(int))
    frame.to_csv(tmp_path / "loans.csv", index=False)
    return tmp_path / "loans.csv"


def pipeline(impute=True):
    fill = [SimpleImputer(strategy="most_frequent")] * impute
    words = make_pipeline(*fill, OneHotEncoder(handle_unknown="ignore"))
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    steps = make_column_transformer((words, WORDS), (numbers, NUMBERS))
    return make_pipeline(steps, LogisticRegression())


def probabilities(model, data):
    trained = load(model)
    is_frame = hasattr(data, "columns")
    table = from_frame(data) if is_frame else read_table(data)
    prepared = trained.features(table, data if is_frame else None, others=["y"])
    return trained.output(prepared.features).probabilities


def log_in_place(frame):
    frame["age"] = np.log(frame["age"].fillna(40))
    return frame


@pytest.mark.parametrize(
    "model",
    [
        pipeline(),
        pipeline(impute=False),
        GridSearchCV(pipeline(), {"logisticregression__C": [0.1, 1]}, cv=2),
        CalibratedClassifierCV(pipeline(), cv=2),
        VotingClassifier([("a", pipeline()), ("b", pipeline(False))], voting="soft"),
        make_pipeline(FunctionTransformer(log_in_place), pipeline()),
    ],
    ids=["imputed", "plain", "search", "calibrated", "voting", "own_step"],
)
def test_a_pipeline_reads_a_file_as_pandas_did(file, model):
    frame = pd.read_csv(file)
    model.fit(frame.drop(columns="y"), frame["y"])
    want = model.predict_proba(frame.drop(columns="y"))[:, 1]
    frame.to_parquet(parquet := file.with_suffix(".parquet"))
    backwards = frame[frame.columns[::-1]].set_axis(frame.index[::-1])
    for data in file, parquet, frame, backwards, pl.from_pandas(frame):
        np.testing.assert_allclose(probabilities(model, data), want, rtol=1e-12)
    np.testing.assert_allclose(probabilities(FrozenEstimator(model), file), want, rtol=1e-12)
    pd.testing.assert_frame_equal(frame, pd.read_csv(file))


@pytest.mark.parametrize(
    "reading", [{"keep_default_na": False}, {"dtype": {"zip": str}}, {"na_values": "?"}]
)
def test_the_models_levels_show_how_its_file_was_read(file, reading):
    words, numbers = pd.read_csv(file, **reading), pd.read_csv(file)
    rows = pd.concat([words[WORDS], numbers[NUMBERS]], axis=1)
    model = pipeline(impute=False).fit(rows, numbers["y"])
    np.testing.assert_allclose(probabilities(model, file), model.predict_proba(rows)[:, 1])


@pytest.mark.parametrize("kind", ["lightgbm", "xgboost", "histogram"])
def test_categories_keep_their_codes(file, kind):
    frame = pd.read_csv(file)
    rows = frame[[" job", "zip", *NUMBERS]].astype({"zip": "category"})
    rows[" job"] = pd.Categorical(rows[" job"], rows[" job"].dropna().unique())
    model = {
        "lightgbm": lightgbm.LGBMClassifier(n_estimators=9, min_data_per_group=5, verbose=-1),
        "xgboost": xgboost.XGBClassifier(n_estimators=9, enable_categorical=True),
        "histogram": HistGradientBoostingClassifier(max_iter=9),
    }[kind].fit(rows, frame["y"])
    want = model.predict_proba(rows)[:, 1]
    native = {"lightgbm": lambda: model.booster_, "xgboost": lambda: model.get_booster()}
    for each in model, native.get(kind, lambda: model)():
        for data in file, frame, rows:
            np.testing.assert_allclose(probabilities(each, data), want, rtol=1e-12)
    some = frame["zip"] == 10
    np.testing.assert_allclose(probabilities(model, frame[some]), want[some], rtol=1e-12)


def test_columns_without_names_go_by_order_and_must_be_as_many():
    rows = np.random.default_rng(0).normal(size=(50, 3))
    model = LogisticRegression().fit(rows, rows[:, 0] > 0)
    for names in ["c", "a", "b"], [0, 1, 2]:
        frame = pd.DataFrame(rows, columns=names).assign(y=1)
        np.testing.assert_allclose(probabilities(model, frame), model.predict_proba(rows)[:, 1])
    with pytest.raises(InputError, match=r"3 columns without names.* has 4"):
        probabilities(model, frame.assign(id=1))


def test_a_model_of_polars_frames_gets_one(file):
    pytest.importorskip("sklearn", "1.9")  # Before it, the names of a polars 2 frame go unrecorded.
    frame = pl.read_csv(file, null_values="NA").select("debt ratio", " job", "y")
    halve = FunctionTransformer(lambda rows: rows.with_columns(pl.col("debt ratio") / 2))
    words = make_column_transformer((OneHotEncoder(), [" job"]))
    for steps, rows in ([halve], frame["debt ratio",]), ([words], frame[" job",]):
        model = make_pipeline(*steps, LogisticRegression()).fit(rows, frame["y"])
        for data in frame, frame.to_pandas():
            np.testing.assert_allclose(probabilities(model, data), model.predict_proba(rows)[:, 1])


def test_a_model_of_parsed_dates_gets_them(tmp_path):
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=99)})
    days.assign(y=1).to_csv(tmp_path / "t.csv", index=False)
    month = FunctionTransformer(lambda rows: rows["day"].dt.month.to_frame())
    model = make_pipeline(month, LogisticRegression()).fit(days, days.index > 40)
    want = model.predict_proba(days)[:, 1]
    np.testing.assert_allclose(probabilities(model, tmp_path / "t.csv"), want)


def test_without_pandas_a_missing_word_is_not_passed_off_as_a_level(file, monkeypatch):
    frame = pd.read_csv(file)
    model = pipeline().fit(frame, frame["y"])
    monkeypatch.setattr("mlaudit.fitting.trained_features.find_spec", lambda name: None)
    with pytest.raises(InputError, match="pip install pandas"):
        probabilities(model, file)


def test_a_text_model_gets_its_one_column():
    frame = pd.DataFrame({"text": ["good film", "bad film", "so good", "so bad"], "y": [1, 0] * 2})
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(frame["text"], frame["y"])
    want = model.predict_proba(frame["text"])[:, 1]
    np.testing.assert_allclose(probabilities(model, frame), want)


def test_only_the_columns_that_it_uses_are_needed(file):
    frame = pd.read_csv(file)
    model = pipeline().fit(frame, frame["y"])
    assert load(model).columns == [*WORDS, *NUMBERS]
    want = model.predict_proba(frame)[:, 1]
    np.testing.assert_allclose(probabilities(model, frame.drop(columns=["id", "y"])), want)
    with pytest.raises(InputError, match='lacks the columns "zip" and "age"'):
        probabilities(model, frame.drop(columns=["age", "zip"]))


@pytest.mark.parametrize("own", [False, True])
def test_a_saved_model_reads_as_in_training_and_keeps_its_threshold(file, own):
    frame = pd.read_csv(file)
    data, model = (frame, pipeline()) if own else (file, "logistic")
    audit = audit_models(data, "y", models=model, cv=2, threshold=0.2, drop="id", jobs=1)
    saved = audit.best_model()
    trained = load(saved)
    output = trained.output(trained.features(read_table(file)).features)
    np.testing.assert_allclose(output.probabilities, saved.predict_proba(file)[:, 1])
    np.testing.assert_array_equal(output.predicted, output.probabilities >= 0.2)


def test_files_and_modules_are_opened_and_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    model = LogisticRegression().fit([[0], [1]], ["a", "b"])
    (tmp_path / "v1.2.pkl").write_bytes(pickle.dumps(model))
    joblib.dump(model, "prod.joblib.gz")
    (tmp_path / "serving.py").write_text("import joblib\nget = lambda: joblib.load('v1.2.pkl')")
    for spec, name in ("v1.2.pkl", "v1.2"), ("prod.joblib.gz", "prod"), ("serving:get", "get"):
        assert (load(spec).name, load(spec).classes) == (name, ["a", "b"])


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (LogisticRegression(), "has not been trained"),
        (pipeline(), "has not been trained"),
        (GridSearchCV(LogisticRegression(), {}), "has not been trained"),
        (xgboost.XGBClassifier(), "has not been trained"),
        (LinearRegression().fit([[0], [1]], [0, 1]), "neither classes nor"),
        (KMeans(1).fit([[0], [1]]), "neither classes nor"),
        (xgboost.train({}, xgboost.DMatrix([[0], [1]], [0, 1]), 1), "neither classes nor"),
        (StandardScaler(), "neither predict nor"),
        ("absent.pkl", "no model file"),
        ("absent:model", "No module named 'absent'"),
        (__file__, "cannot be opened"),
    ],
)
def test_what_is_no_trained_classifier_is_refused(model, words):
    with pytest.raises(InputError, match=words):
        load(model)
