"""Demands on new rows, where the groups are few or the rows change."""

import numpy as np
import polars as pl
import pytest

from mlaudit import audit_models, audit_scores, stats


@pytest.fixture
def scored(rng):
    y = rng.random(3000) < 0.3
    return y, 2 * y + rng.normal(size=3000)


def rates(y, flagged):
    recall, specificity = flagged[y].mean(), 1 - flagged[~y].mean()
    return {"recall": recall, "specificity": specificity, "precision": y[flagged].mean()}


@pytest.mark.parametrize("groups", [1, 2, 3, 4])
@pytest.mark.parametrize("rule", ["recall>=0.9", "specificity>=0.9", "precision>=0.7"])
def test_with_few_groups_the_counts_are_those_of_a_threshold_near_the_demand(scored, groups, rule):
    y, scores = scored
    model = audit_scores(y, {"m": scores}, groups=np.arange(3000) % groups, threshold=rule).models[
        "m"
    ]
    actual, (key, rate) = rates(y, scores >= model.threshold.value), rule.split(">=")
    assert actual[key] >= float(rate) and min(actual.values()) > 0.2
    for name, value in actual.items():
        assert model.reported.metrics[name].value == pytest.approx(value, abs=0.12)


def test_a_demand_that_the_hold_out_refutes_is_not_called_met(scored, tmp_path):
    y, scores = scored
    table = pl.DataFrame({"x": scores - 1.5 * (np.arange(3000) > 2100), "t": range(3000), "y": y})
    audit = audit_models(table, "y", models="logistic", time="t", threshold="recall>=0.8", jobs=1)
    model = audit.models["logistic"]
    assert model.test.metrics["recall"].high < 0.8
    assert not model.threshold.met and model.threshold.refuted
    assert ("threshold_unmet", "refuted") in [(one.code, one.variant) for one in audit.findings]
    words = audit.save(tmp_path, "en").with_suffix(".md").read_text()
    assert "Do not count on" in words and "Threshold to deploy" not in words


def test_a_threshold_that_flags_every_row_is_not_one_to_deploy(scored, tmp_path):
    y, scores = scored
    audit = audit_scores(y, {"m": 1.0 * (scores > 1.5)}, threshold="recall>=0.9")
    words = audit.save(tmp_path, "en").with_suffix(".md").read_text()
    assert "flags every row" in words and "Threshold to deploy" not in words


@pytest.mark.parametrize("threshold", [0.1, 0.3, 0.7, 0.9])
@pytest.mark.parametrize("kind", ["score", "low_score"])
def test_float32_scores_reach_the_threshold_that_they_stand_for(kind, threshold):
    random = np.random.default_rng(0)
    truth, scores = random.integers(2, size=500), random.integers(11, size=500) / 10
    single, double = (
        audit_scores(truth, threshold=threshold, **{kind: scores.astype(dtype)}).metrics()
        for dtype in (np.float32, float)
    )
    flagged = scores >= threshold if kind == "score" else scores <= threshold
    assert single["recall"] == double["recall"] == pytest.approx(flagged[truth == 1].mean())
    alone = stats.interval("recall", truth, scores.astype(np.float32), threshold=threshold)
    assert alone.value == pytest.approx((scores >= threshold)[truth == 1].mean())


@pytest.mark.parametrize(("under", "threshold"), [(600, 600.00001), (0.69999999, 0.7), (0, 1e-60)])
def test_a_score_just_under_the_threshold_does_not_reach_it(under, threshold):
    truth, scores = np.arange(40) % 2, np.tile([-1, under, -1, 1000], 10)
    assert audit_scores(truth, score=scores, threshold=threshold).metrics()["recall"] == 0.5
