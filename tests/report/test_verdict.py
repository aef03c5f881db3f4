import re
import shlex
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_iris
from sklearn.metrics import confusion_matrix, roc_auc_score
from sklearn.tree import DecisionTreeClassifier

import mlaudit
from mlaudit.cli import main
from mlaudit.report import frames, methods, text
from mlaudit.report.context import ReportContext
from mlaudit.report.verdict import failure_sentences, verdict_sentences


def said(record, lang="en"):
    return " ".join(verdict_sentences(record, lang))


def test_a_winner_is_told_in_counts(records, binary_data):
    y, (new, _) = binary_data
    _, fp, fn, tp = confusion_matrix(y, new >= 0.5).ravel()
    words = said(records("winner"))
    assert words.startswith('Use "new". It is the best model.')
    assert f"{roc_auc_score(y, new):.3f}" in words
    caught = f'caught {tp} of the {tp + fn} "1" cases (sensitivity {tp / (tp + fn):.0%})'
    assert f"{caught} and raised {fp} false alarms; {tp / (tp + fp):.0%} of its flags" in words
    assert words.index(caught) < words.index("The checks") < words.index("ROC AUC")


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("tie", "is about as good"),
        ("no_skill", "not clearly better than guessing"),
        ("signed", 'Use "margin". It is clearly better than guessing'),
        ("untrusted", "Do not trust"),
        ("folds", "optimistic"),
        ("models", "rows that it never saw"),
        ("weighted", "counted by weight"),
        ("multiclass", "of 30 classes"),
    ],
)
def test_each_kind_of_verdict(records, name, phrase):
    assert phrase in said(records(name))


def test_the_threshold_to_deploy_is_not_rounded(records):
    record = records("tie")
    shown = re.search(r"at least (\S+)", said(record))[1]
    assert float(shown) == record.models[record.verdict.best].threshold.value


def test_an_unmet_demand_is_said(records):
    record = records("tie")
    best = record.models[record.verdict.best]
    unmet = replace(best, threshold=replace(best.threshold, met=False))
    record = replace(record, models={**record.models, record.verdict.best: unmet})
    assert 'No threshold meets "recall>=0.9"' in said(record)


def test_a_failure_names_its_fold_and_cause(records):
    assert failure_sentences(ReportContext(records("failure"), "en")) == [
        '"broken" failed in fold 3: ValueError: <no> memory'
    ]


def test_an_untrusted_audit_offers_no_threshold_to_deploy(records):
    record = records("tie")
    assert "deploy" not in said(
        replace(record, verdict=replace(record.verdict, status="untrusted"))
    )


def test_a_winner_without_skill_in_an_earlier_audit_is_not_advised(records):
    record = records("winner")
    words = said(replace(record, verdict=replace(record.verdict, skilled=["old"])))
    assert words.startswith('"new" leads on ROC AUC, but is not') and "Use" not in words


def test_rounding_never_claims_perfection():
    assert [text.percent(share) for share in (0.5, 0.9991, 1.0)] == ["50%", "99.9%", "100%"]
    assert [text.number(x) for x in (0.99996, 0.00004, 1.0)] == ["0.99996", "0.00004", "1.000"]


def test_the_command_reproduces_the_audit(binary_data, tmp_path, monkeypatch):
    y, (a, b) = binary_data
    monkeypatch.chdir(tmp_path)
    pl.DataFrame({"is it": np.where(y, "a b", "c"), "a": a, "b": b}).write_csv("my scores.csv")
    first = mlaudit.audit_scores(
        "my scores.csv", label="is it", score=["a", "B=b"], positive="a b", threshold="recall>=0.9"
    )
    assert main(shlex.split(methods.command(ReportContext(first.record, "en")))[1:]) == 0
    assert mlaudit.load("mlaudit-report/audit.json").to_dict() == first.to_dict()


def test_frames_are_rectangular(record):
    tables = [build(record) for build in (frames.fold_scores, frames.comparisons, frames.per_class)]
    for table in *tables, frames.subgroups(record, record.verdict.best):
        assert len({len(column) for column in table.values()}) == 1
    board = pl.DataFrame(frames.leaderboard(record))
    assert board["model"][0] == record.verdict.best
    assert sorted(board["model"]) == sorted(record.models)


def test_fold_scores_average_to_the_leaderboard(records):
    record = records("folds")
    scores = pl.DataFrame(frames.fold_scores(record)).filter(model="bayes", metric="roc_auc")
    board = pl.DataFrame(frames.leaderboard(record)).filter(model="bayes")
    assert scores["fold"].to_list() == [1, 2, 3, 4, 5]
    assert scores["value"].mean() == pytest.approx(board["value"].item())


def test_only_built_in_models_get_chinese_names():
    X, y = load_iris(return_X_y=True)
    quick = {"cv": 2, "jobs": 1}
    built_in = ReportContext(mlaudit.audit_models(X, y, models="tree", **quick).record, "zh")
    assert [*map(built_in.model_name, ["baseline", "tree"])] == ["基线", "决策树"]
    assert "“决策树”" in verdict_sentences(built_in.record, "zh")[0]
    assert '"tree"' in verdict_sentences(built_in.record, "en")[0]
    own = mlaudit.audit_models(X, y, models={"tree": DecisionTreeClassifier()}, **quick)
    for audit in own, mlaudit.audit_scores(y, pred={"tree": y}):
        assert ReportContext(audit.record, "zh").model_name("tree") == "tree"


@pytest.mark.parametrize(
    ("models", "shown"),
    [
        ({"tree": "tree", "mine": "bayes"}, ["基线", "决策树", "mine"]),
        (["tree", DecisionTreeClassifier()], ["基线", "决策树", "DecisionTreeClassifier"]),
        ({"tree": "tree", "决策树": DecisionTreeClassifier()}, ["基线", "tree", "决策树"]),
    ],
)
def test_built_in_models_among_objects_get_chinese_names(models, shown):
    record = mlaudit.audit_models(*load_iris(return_X_y=True), models=models, cv=2, jobs=1).record
    report = ReportContext(record, "zh")
    assert [*map(report.short_name, record.models)] == shown
    assert methods.command(report) == "mlaudit.audit_models(..., cv=2, models=...)"


def test_the_printed_threshold_has_counts_of_its_own(records, binary_data):
    y, (new, _) = binary_data
    record = mlaudit.audit_scores(y, {"new": new}, threshold="f1").record
    flagged = new >= record.models["new"].threshold.value
    found = ReportContext(record, "en").counts_at_threshold("new")
    assert list(found) == confusion_matrix(y, flagged).ravel().tolist()
    assert ReportContext(records("winner"), "en").counts_at_threshold("new") is None
