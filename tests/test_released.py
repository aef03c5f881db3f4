"""What release 0.1.0 saves still opens. That release is taken from the repository's history."""

import io
import json
import os
import pickle
import runpy
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone

import mlaudit
from docs.refresh import blocks, run_examples
from mlaudit.cli import main
from tests.tables.generated import make_table

RELEASE = "cc5ac2e"
SAVE = """
import json, pickle, sys
import cloudpickle, pandas as pd
from sklearn.linear_model import LogisticRegression
import mlaudit
from mlaudit.cli import main

assert mlaudit.__file__.startswith(sys.argv[1])
table = pd.read_parquet("t.parquet")
flags = "--target y --cv 2 --jobs 1 --by city --importance --learning-curve --threshold f1"
main(f"models t.parquet {flags} --model logistic --model tree --save-model file.pkl".split())
numbers = table[["x", "y"]]
for name, model, *data in [
    ("frame", LogisticRegression(), numbers, "y"),
    ("array", "forest", numbers[["x"]].to_numpy(), table.y),
]:
    audit = mlaudit.audit_models(*data, models=model, cv=2, jobs=1)
    open(f"{name}.pkl", "wb").write(cloudpickle.dumps(audit.best_model()))
answers = {}
for name, rows in ("file", table), ("frame", table), ("array", table[["x"]].to_numpy()):
    model = pickle.load(open(f"{name}.pkl", "rb"))
    answers[name] = model.predict(rows).tolist(), model.predict_proba(rows).tolist()
json.dump(answers, open("answers.json", "w"))
"""


@pytest.fixture(scope="module")
def table():
    kinds = ["money", "percent", "day_first", "city", "region", "postcode", "note"]
    text = make_table(kinds, 0, 0.1).text
    text.loc[3, "money"], text.loc[4, "city"] = "refused", "PARIS"
    return text.astype({"x": float, "y": int})


@pytest.fixture(scope="module")
def saved(tmp_path_factory, table):
    folder = tmp_path_factory.mktemp("release")
    source = subprocess.run(
        ["git", "archive", RELEASE], cwd=Path(__file__).parents[1], capture_output=True
    )
    if source.returncode:
        pytest.skip("the repository's history is absent")
    with tarfile.open(fileobj=io.BytesIO(source.stdout)) as archive:
        archive.extractall(folder, filter="data")
    table.to_parquet(folder / "t.parquet")
    paths = {"PYTHONPATH": str(folder / "src"), "MLAUDIT_CACHE_DIR": str(folder / "cache")}
    command = [sys.executable, "-c", SAVE, str(folder)]
    run = subprocess.run(command, cwd=folder, env=os.environ | paths, capture_output=True)
    assert run.returncode == 0, run.stderr.decode()
    return folder


@pytest.mark.filterwarnings("ignore::mlaudit.MlauditWarning")
@pytest.mark.parametrize("name", ["file", "frame", "array"])
def test_a_saved_model_predicts_the_same(saved, table, name):
    model = mlaudit.load_model(saved / f"{name}.pkl")
    classes, probabilities = json.loads((saved / "answers.json").read_text())[name]
    rows = table[["x"]].to_numpy() if name == "array" else table
    assert model.predict(rows).tolist() == classes
    assert model.predict_proba(rows) == pytest.approx(np.array(probabilities), abs=1e-12)


@pytest.mark.parametrize("name", ["file", "frame", "array"])
def test_a_saved_model_predicts_a_file(saved, table, name, tmp_path):
    new, out = tmp_path / "new.csv", tmp_path / "out.parquet"
    (table[["x"]] if name == "array" else table).to_csv(new, index=False)
    assert main(["predict", str(saved / f"{name}.pkl"), str(new), "--out", str(out)]) == 0
    classes, probabilities = json.loads((saved / "answers.json").read_text())[name]
    got = pl.read_parquet(out)
    assert got["prediction"].to_list() == classes
    assert got["probability"].to_numpy() == pytest.approx(np.array(probabilities)[:, 1])


@pytest.mark.parametrize("name", ["file", "frame", "array"])
def test_a_saved_model_can_be_audited(saved, table, name):
    rows = table[["x", "y"]] if name == "array" else table
    got = mlaudit.audit_scores(rows, "y", fitted={"m": saved / f"{name}.pkl"}).predictions
    classes, _ = json.loads((saved / "answers.json").read_text())[name]
    assert got["m_pred"].tolist() == [classes[row] for row in got["row"]]


def test_a_saved_audit_opens_whole(saved, tmp_path):
    path = saved / "mlaudit-report" / "audit.json"
    audit = mlaudit.load(path)
    assert audit.to_dict() == json.loads(path.read_bytes())
    assert {"stray_words", "spellings_merged"} <= {finding.code for finding in audit.findings}
    for lang in ("en", "zh"):
        assert "logistic" in audit.save(tmp_path / lang, lang).read_text(encoding="utf-8")


def test_a_saved_model_can_be_refitted_and_saved_again(saved, table, tmp_path):
    rows = table.drop(index=3)
    model = clone(mlaudit.load_model(saved / "file.pkl")).fit(rows, rows.y)
    (tmp_path / "again.pkl").write_bytes(pickle.dumps(model))
    again = mlaudit.load_model(tmp_path / "again.pkl")
    assert again.predict_proba(rows) == pytest.approx(model.predict_proba(rows))


@pytest.mark.parametrize(
    ("content", "said"),
    [(None, "cannot be read"), (b"x,y", "cannot be opened"), (pickle.dumps([]), "holds a list")],
)
def test_what_is_no_saved_model_is_refused(tmp_path, content, said):
    if content is not None:
        (tmp_path / "model.pkl").write_bytes(content)
    with pytest.raises(mlaudit.InputError, match=said):
        mlaudit.load_model(tmp_path / "model.pkl")


def test_every_example_in_the_released_docs_runs(saved, workplace, monkeypatch):
    monkeypatch.setattr(sys, "exit", lambda status: None)
    pages = [*filter(blocks, [*saved.glob("README*.md"), *saved.glob("docs/*.md")])]
    assert len(pages) >= 8
    for page in pages:
        run_examples(page)
    for script in saved.glob("examples/*.py"):
        runpy.run_path(str(script))
