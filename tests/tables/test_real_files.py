"""The real tables, unedited, give the row and class counts that their sources state."""

import json

import pytest

from mlaudit.cli import main
from mlaudit.tables import read_table

FILES = {
    "bank-additional.csv": ("y", None, 4119, 451),
    "adult_with_header.data": ("target", ">50K", 32561, 7841),
    "adult-test_noheader.csv": ("15", ">50K.", 16281, 3846),
    "titanic_train.csv": ("Survived", None, 891, 342),
    "titanic3.xls": ("survived", None, 1309, 500),
    "titanic3.csv": ("survived", None, 1309, 500),
    "telco_churn.csv": ("Churn", None, 7043, 1869),
    "german_noheader.csv": ("21", "2", 1000, 300),
    "mammography_noheader.csv": ("7", "'1'", 11183, 260),
    "pima_diabetes.csv": ("Outcome", None, 768, 268),
    "winequality-white.csv": ("quality", None, 4898, 5),
    "credit_default.xlsx": ("default payment next month", None, 30000, 6636),
    "parkinsons.data": ("status", None, 195, 147),
    "sme_credit_utf8bom.csv": ("是否违约", None, 123, 27),
    "sme_credit_gbk.csv": ("是否违约", None, 123, 27),
}


@pytest.fixture
def tables(shared):
    return shared / "data" / "tables"


def audit(tables, name, model, capsys):
    target, positive, *_ = FILES[name]
    flags = ["--target", target, "--model", model, "--cv", "2", "--jobs", "1", "--json"]
    flags += ["--positive", positive] * bool(positive) + ["--no-header"] * ("noheader" in name)
    assert main(["models", str(tables / name), *flags]) == 0, capsys.readouterr().err
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("name", FILES)
def test_rows_and_classes(tables, name, capsys):
    task = audit(tables, name, "bayes", capsys)["task"]
    assert (task["rows"], task["class_counts"][-1]) == FILES[name][2:]


def test_boosting_on_adult(tables, capsys):
    model = audit(tables, "adult_with_header.data", "boosting", capsys)["models"]["boosting"]
    assert model["cv"]["metrics"]["roc_auc"]["value"] == pytest.approx(0.925, abs=0.01)


def test_a_workbook_and_its_export_give_the_same_audit(tables, capsys):
    old, new = (audit(tables, f"titanic3.{kind}", "bayes", capsys) for kind in ("xls", "csv"))
    assert old | {"sources": None} == new | {"sources": None}


def test_awkward_files(tables):
    charges = read_table(tables / "telco_churn.csv").frame["TotalCharges"]
    assert (charges.dtype.is_float(), charges.null_count()) == (True, 11)
    assert read_table(tables / "credit_default.xlsx").record({}).header_row == 2
    old, new = (read_table(tables / f"titanic3.{kind}") for kind in ("xls", "csv"))
    assert old.frame.equals(new.frame)
    assert old.findings == new.findings


def test_adults_test_file_is_read_like_its_training_file(tables):
    train = read_table(tables / "adult_with_header.data")
    test = read_table(tables / "adult-test_noheader.csv", named=["target"], like=train.schema)
    assert test.frame.schema == train.frame.schema
    assert test.labels("target").classes == ("<=50K", ">50K")
    assert [f.code for f in test.findings] == ["columns_by_position", "spellings_merged"]
