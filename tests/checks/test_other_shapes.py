"""Checks on tasks and tables that differ a little from the usual ones."""

import shlex

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from mlaudit import audit_models, audit_scores
from tests.helpers import codes, draw, run_json

QUICK = {"models": "logistic", "cv": 3, "jobs": 1}


def test_each_unmet_demand_is_named_with_its_own_models():
    y, a, b = draw(600, shifts=(1, 1))
    demands = {"a": "precision>=0.99", "b": "recall>=0.999", "c": "precision>=0.99"}
    audit = audit_scores(y, {"a": a, "b": b, "c": a * b}, threshold=demands)
    unmet = {f.evidence["demand"]: f.models for f in audit.findings if f.code == "threshold_unmet"}
    assert unmet == {"precision>=0.99": ["a", "c"], "recall>=0.999": ["b"]}


def test_a_feature_called_target_can_shift():
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.normal(size=(800, 2)), ["x", "target"])
    y = (table["x"].to_numpy() + random.logistic(size=800) > 0) * 1
    test = table[400:].with_columns(pl.col("target") + 3)
    audit = audit_models(table[:400], y[:400], test=(test, y[400:]), **QUICK)
    assert [f.columns for f in audit.findings if f.code == "shift"] == [["target"]]


@pytest.mark.parametrize("form", ["P{}_{}", "P{}-{}-left", "{}v{}"])
@pytest.mark.parametrize("odd_rows", [range(5, 10), range(700, 705)])
def test_a_few_ids_of_another_form_neither_hide_patients_nor_break_the_advice(
    tmp_path, capsys, form, odd_rows
):
    random, patient = np.random.default_rng(0), np.arange(150).repeat(5)
    features = random.normal(size=(150, 6))[patient] + 0.3 * random.normal(size=(750, 6))
    ids = ["unknown" if row in odd_rows else form.format(row // 5, row % 5) for row in range(750)]
    table = pl.DataFrame(features).with_columns(y=patient % 2, record=pl.Series(ids))
    table.write_csv(path := tmp_path / "visits.csv")
    finding = audit_models(path, "y", **QUICK).findings[0]
    assert (finding.code, finding.evidence["entities"]) == ("repeated_entity", 150)
    flags = finding.words("remedy").render().partition("again with ")[2].partition(". If")[0]
    command = "models", path, "--target", "y", "--model", "logistic", "--cv", 3, "--jobs", 1
    assert run_json(capsys, *command, *shlex.split(flags))["verdict"]["status"] != "untrusted"


def test_slices_are_searched_although_some_answers_are_no_class():
    random, names = np.random.default_rng(0), np.array(["a", "b", "c"])
    y, x = random.integers(3, size=2000), random.normal(size=2000)
    shares = (random.dirichlet([1, 1, 1], 2000) + np.eye(3)[y]) / 2
    guess = np.where(x > 1, "unsure", names[shares.argmax(axis=1)])
    table = pl.DataFrame(shares, ["p_a", "p_b", "p_c"]).with_columns(y=names[y], guess=guess, x=x)
    audit = audit_scores(table, label="y", pred="m=guess", proba="m=p_a,p_b,p_c", diagnose=True)
    assert "unanswered" in codes(audit) and audit.record.slices is not None


def test_the_checks_of_groups_and_folds_run_with_several_labels():
    random, row = np.random.default_rng(0), np.arange(600)
    truth = (random.random((600, 3)) < 0.3) * 1
    scores = expit(2 * truth - 1 + random.normal(size=truth.shape))
    assert codes(audit_scores(truth, scores, groups=row // 4, fold=row // 4 % 5)) == []
    assert codes(audit_scores(truth, scores, groups=row // 4, fold=row % 5)) == [
        "groups_cross_folds"
    ]
    assert codes(audit_scores(truth, scores, groups=row % 3)) == ["few_groups"]
    answers = {"all": np.ones_like(truth), "fair": (scores > 0.5) * 1}
    assert codes(audit_scores(truth, pred=answers, metric="recall")) == ["unskilled_leader"]


def test_a_column_that_restates_many_classes_is_a_leak_and_no_entity():
    random, y = np.random.default_rng(0), np.arange(600) % 20
    table = pl.DataFrame(random.normal(size=(20, 3))[y] + random.normal(size=(600, 3)))
    audit = audit_models(
        table.with_columns(y=y, shelf=np.char.add("s", y.astype(str))), "y", **QUICK
    )
    assert [f.code for f in audit.findings if f.columns == ["shelf"]] == ["target_leak"]


@pytest.mark.parametrize("columns, noise", [(4, 0.003), (24, 0.2)])
def test_near_copies_are_joined_in_a_long_table(columns, noise):
    random, original = np.random.default_rng(0), np.tile(np.arange(3000), 3)
    values = random.normal(size=(3000, columns))[original]
    values += noise * random.normal(size=values.shape)
    audit = audit_models(values, original % 2, **QUICK)
    groups = audit.predictions.sort("row")["group"].to_numpy().reshape(3, -1)
    assert (groups == groups[0]).all(axis=0).mean() > 0.98
    assert len(np.unique(groups)) == pytest.approx(3000, rel=0.02)


def test_a_demand_that_some_labels_do_not_meet_is_a_finding(tmp_path):
    random = np.random.default_rng(0)
    truth = pl.DataFrame(random.integers(2, size=(600, 2)), ["easy", "hard"])
    noise = random.normal(size=truth.shape)
    scores = {"a": noise + [9, 0.5] * truth.to_numpy(), "b": noise + 9 * truth.to_numpy()}
    audit = audit_scores(truth, scores, threshold="precision>=0.9")
    (unmet,) = (f for f in audit.findings if f.code == "threshold_unmet")
    assert (unmet.models, unmet.evidence["labels"]) == (["a"], ["hard"])
    assert "found nothing wrong" not in str(audit)
    assert "无法确认有阈值能满足要求" in audit.save(tmp_path, "zh").read_text(encoding="utf-8")


def test_the_order_of_the_columns_does_not_move_a_leaks_figures():
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.normal(size=(300, 4)), [*"abcd"])
    y = (table["a"] * table["b"] * 4 + random.logistic(size=300) > 0).to_numpy() * 1
    table = table.with_columns(leak=y + random.normal(size=300) / 10)
    audits = (
        audit_models(table[order], y, **QUICK) for order in (table.columns, table.columns[::-1])
    )
    first, second = ([f.evidence for f in a.findings if f.code == "target_leak"] for a in audits)
    assert first == second and first[0]["without"] > 0.6
