import shlex

import pytest
from sklearn import datasets

from mlaudit import audit_models
from tests.helpers import run_json

QUICK = {"models": "logistic", "cv": 5, "jobs": 1}
TRUSTED = {
    "pima_diabetes.csv": ("Outcome", {}, []),
    "telco_churn.csv": ("Churn", {}, ["customerID"]),
    "adult_with_header.data": ("target", {"positive": ">50K"}, []),
    "german_noheader.csv": ("21", {"positive": 2, "no_header": True}, []),
    "mammography_noheader.csv": ("7", {"positive": 1, "no_header": True}, []),
    "titanic_train.csv": ("Survived", {}, ["PassengerId", "Name"]),
}


def by_code(audit):
    return {finding.code: finding for finding in audit.findings}


@pytest.mark.parametrize("name", TRUSTED)
def test_honest_tables_are_trusted(shared, name):
    target, keywords, identifiers = TRUSTED[name]
    audit = audit_models(shared / "data/tables" / name, target, **keywords, **QUICK)
    assert audit.verdict.status == "single" and "duplicate_rows" not in by_code(audit)
    assert [c.name for c in audit.record.sources[0].columns if c.role == "id"] == identifiers


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_strong_honest_columns_do_not_block(name):
    features, target = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
    audit = audit_models(features, target, **QUICK)
    assert audit.verdict.status == "single"
    assert not {"id_column", "target_leak", "dominant_column"} & by_code(audit).keys()


def test_the_lifeboat_gives_the_answer_away(shared):
    audit = audit_models(shared / "data/tables/titanic3.csv", "survived", **QUICK)
    leak = audit.findings[0]
    assert (audit.verdict.status, leak.code) == ("untrusted", "target_leak")
    assert leak.columns == ["boat", "body"]
    assert leak.evidence["auc"] == pytest.approx(0.968, abs=0.01)
    assert leak.evidence["without"] == pytest.approx(0.845, abs=0.025)


def test_the_advice_for_repeated_patients_works_as_pasted(shared, capsys):
    path = shared / "data/tables/parkinsons.data"
    audit = audit_models(path, "status", **QUICK)
    finding = audit.findings[0]
    assert (audit.verdict.status, finding.columns) == ("untrusted", ["name"])
    assert 0.1 < finding.evidence["auc"] - finding.evidence["grouped"] < 0.25
    flags = finding.words("remedy").render().partition("again with ")[2].partition(". If")[0]
    command = "models", path, "--target", "status", "--model", "logistic"
    assert run_json(capsys, *command, *shlex.split(flags))["verdict"]["status"] != "untrusted"
    assert run_json(capsys, *command, "--groups", "name")["verdict"]["status"] == "untrusted"


def test_copies_of_wines_stay_together(shared):
    audit = audit_models(shared / "data/tables/winequality-white.csv", "quality", **QUICK)
    found = by_code(audit)
    assert (found["duplicate_rows"].severity, found["duplicate_rows"].evidence["rows"]) == (
        "warning",
        937,
    )
    assert found["rare_class"].evidence["rows"][0] == 5 and "holdout_gap" not in found
    assert audit.predictions["group", "fold"].n_unique() == 4898 - 937


def test_everything_recorded_after_a_new_offence_is_named_at_once(shared):
    path = shared / "data/outputs/compas.csv"
    leak = audit_models(path, "two_year_recid", **QUICK).findings[0]
    assert leak.severity == "blocking"
    assert set(leak.columns) == {"is_recid", "r_charge_degree", "end", "event"}
    again = audit_models(path, "two_year_recid", drop=leak.columns, **QUICK)
    assert again.verdict.status == "single" and "dominant_column" not in by_code(again)
