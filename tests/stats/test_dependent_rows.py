"""Groups, time order and uneven weights."""

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.special import expit, logit
from scipy.stats import binomtest, ttest_1samp
from sklearn.naive_bayes import GaussianNB

from mlaudit import audit_models, audit_scores, stats
from mlaudit.core import shards
from mlaudit.stats.measure import audit_keys
from tests.helpers import draw


def width(found):
    return found.high - found.low


def test_random_groups_cost_little_on_any_metric_or_band():
    y, scores, _ = draw(6000)
    plain = audit_scores(y, scores).models["model"].test
    audit = audit_scores(y, scores, groups=np.random.default_rng(4).integers(9, size=6000))
    grouped = audit.models["model"].test
    assert audit.verdict.status == "single"
    for key in audit_keys(binary=True):
        assert 0.6 < width(grouped.metrics[key]) / width(plain.metrics[key]) < 1.8, key
    for curve in "roc", "pr":
        wide, narrow = (
            np.subtract(c.high, c.low) for c in (getattr(p, curve) for p in (grouped, plain))
        )
        assert 1 < wide.mean() / narrow.mean() < 1.8


def test_equal_groups_get_about_the_t_interval_of_their_own_rates():
    rng = np.random.default_rng(0)
    right = rng.random((12, 500)) < rng.normal(0.6, 0.05, (12, 1))
    y = np.arange(6000) % 2
    found = stats.interval("accuracy", y, y ^ ~right.ravel(), groups=np.arange(6000) // 500)
    expected = ttest_1samp(right.mean(axis=1), 0).confidence_interval()
    assert (found.low, found.high) == pytest.approx(expected, abs=0.002)


def test_groups_of_one_row_have_delongs_variance():
    y, scores, _ = draw(80)
    alone = stats.interval("roc_auc", y, scores, groups=np.arange(80))
    assert alone.se == pytest.approx(stats.interval("roc_auc", y, scores).se)


def test_with_no_errors_groups_of_one_class_count_as_single_rows():
    groups = np.arange(2000) // 100
    by_group, by_row = groups % 2, np.arange(2000) % 2
    assert stats.interval("recall", by_group, by_group, groups=groups).low < 0.7
    assert stats.interval("recall", by_row, by_row, groups=groups).low > 0.99


def test_a_class_in_one_group_shows_no_skill():
    y, scores, _ = draw(2000)
    groups = np.where(y, 0, 1 + np.arange(2000) % 30)
    assert audit_scores(y, scores, groups=groups).verdict.status == "no_skill"


@pytest.mark.parametrize("key", ["precision", "npv"])
@pytest.mark.parametrize("prevalence", [0.002, 0.3, 0.95])
def test_predictive_values_of_a_case_control_sample_are_near_mercaldos(key, prevalence):
    tn, fp, fn, tp = cells = np.array([340, 60, 45, 155])
    y, said = np.repeat([0, 0, 1, 1], cells), np.repeat([0, 1, 0, 1], cells)
    found = stats.interval(
        key, y, said, weight=np.where(y, prevalence / 200, (1 - prevalence) / 400)
    )
    # The class shares are sampled too, so each cell adds its whole Poisson variance.
    se = np.sqrt(1 / tp + 1 / fp if key == "precision" else 1 / tn + 1 / fn)
    assert logit([found.low, found.high]) - logit(found.value) == pytest.approx(
        [-1.96 * se, 1.96 * se], rel=0.03
    )


def test_heavy_unflagged_rows_do_not_widen_precision():
    y, scores, _ = draw()
    flagged = scores >= 0.5
    found = stats.interval("precision", y, flagged, weight=np.where(flagged, 1, 50))
    exact = binomtest(y[flagged].sum(), flagged.sum()).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(exact, abs=0.003)


def test_a_class_of_next_to_no_weight_leaves_the_bounds_defined():
    y = np.arange(30) % 3
    found = stats.interval("npv", y, y, weight=np.where(y == 0, 1e-12, 1))
    assert 0.5 < found.low < found.high == 1


def in_time(autocorrelation, rows=1200, **options):
    noise = np.random.default_rng(2).normal(size=(rows, 2))
    z = lfilter([np.sqrt(1 - autocorrelation**2)], [1, -autocorrelation], noise, axis=0)
    options = {"time": np.arange(rows), "cv": 2, "jobs": 1, "test_size": 0.5} | options
    return audit_models(z[:, :1], z.sum(axis=1) > 0, models={"m": GaussianNB()}, **options)


def held_out(audit):
    rows = audit.predictions
    rows = rows.filter(rows["part"] == "test")
    return rows["truth"].to_numpy(), rows["m_proba"].to_numpy()


def test_time_order_is_six_groups_however_the_rows_are_sharded(monkeypatch):
    monkeypatch.setattr(shards, "SHARD_ROWS", 130)
    audit = in_time(0.9)
    found = audit.models["m"].test.metrics["roc_auc"]
    blocks = stats.interval("roc_auc", *held_out(audit), groups=np.arange(600) // 100)
    assert (found.low, found.high) == pytest.approx((blocks.low, blocks.high))
    assert width(found) > 1.5 * width(stats.interval("roc_auc", *held_out(audit)))
    assert audit.record.design.time_blocks == 6
    assert "few_groups" not in {finding.code for finding in audit.findings}


@pytest.mark.parametrize(
    "options",
    [
        {"time": np.arange(1200) // 200},
        {"time": np.minimum(np.arange(1200), 600)},
        {"groups": np.arange(1200) // 4},
    ],
    ids=["three periods", "one period", "groups too"],
)
def test_independent_rows_in_time_order_stay_sharp(options):
    audit = in_time(0, **options)
    found = audit.models["m"].test.metrics["roc_auc"]
    assert 0.7 < width(found) / width(stats.interval("roc_auc", *held_out(audit))) < 2


def test_a_subgroup_of_one_era_gets_blocks_of_its_own():
    audit = in_time(0, by={"era": np.arange(1200) // 100 == 11})
    late = min(audit.record.subgroups[0].groups, key=lambda group: group.rows)
    assert late.rows == 100 and width(late.metrics["roc_auc"]) < 0.4


def test_confident_probabilities_without_a_surprise_may_be_calibrated():
    y = np.arange(200) % 4 == 0
    found = stats.calibration(y, expit(np.where(y, 6, -8))).in_the_large
    assert found.low < 0 < found.high
