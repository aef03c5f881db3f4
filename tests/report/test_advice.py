"""The first screen does not advise what its own figures contradict."""

import numpy as np
import pytest
from scipy.special import expit

from mlaudit import audit_scores


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    y = rng.random(800) < 0.15
    return y, 0.9 * y + rng.normal(size=800)


def page(audit, folder):
    audit.save(folder, "en")
    return (folder / "report.md").read_text(encoding="utf-8")


def test_a_model_must_cost_less_than_treating_all_rows_alike(rows):
    y, scores = rows
    audit = audit_scores(y, scores, threshold="cost:fp=1,fn=500", lang="en")
    (finding,) = (each for each in audit.findings if each.code == "no_saving")
    assert finding.evidence["alike"] == pytest.approx(1 - y.mean())
    assert "no model is needed" in str(audit)
    assert "no model" not in str(audit_scores(y, scores, threshold="cost:fp=1,fn=6", lang="en"))


def test_a_threshold_above_every_score_draws_a_warning(rows):
    (finding,) = audit_scores(*rows, threshold=50).findings[:1]
    assert (finding.code, finding.variant, finding.evidence["caught"]) == (
        "poor_threshold",
        "given",
        0,
    )


def test_neither_zero_nor_an_unmet_demand_is_put_forward_for_deployment(rows, tmp_path):
    y, scores = rows
    assert "to deploy" not in page(audit_scores(y, scores - 0.4), tmp_path / "zero")
    grades = 1 + (scores > -0.5) + (scores > 0.5)
    said = page(audit_scores(y, grades, threshold="specificity>=0.95"), tmp_path / "unmet")
    assert "to deploy" not in said
    assert f"specificity {np.mean(grades[~y] < 3):.3f}" in said


def test_figures_of_a_learned_threshold_are_labelled(rows, tmp_path):
    audit = audit_scores(*rows, threshold="youden", by=np.arange(800) % 2)
    assert page(audit, tmp_path).count("depend on the threshold are those to expect") == 2


def test_no_skill_quotes_the_figure_that_was_tested():
    y = np.arange(400) % 20 == 0
    audit = audit_scores(y, expit(np.random.default_rng(1).normal(size=400)), lang="en")
    assert (audit.verdict.status, audit.verdict.metric) == ("no_skill", "average_precision")
    assert f"{audit.metrics()['roc_auc']:.3f}" in str(audit)


def test_a_class_that_the_accuracy_hides_is_named():
    y, said = list("a" * 80 + "b" * 80 + "c" * 20), list("a" * 80 + "b" * 98 + "c" * 2)
    assert 'worst on "c", getting 10%' in str(audit_scores(y, pred=said, lang="en"))
