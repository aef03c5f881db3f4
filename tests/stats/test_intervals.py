import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats as scipy_stats
from sklearn import metrics as sk

from mlaudit import InputError, MlauditWarning, stats
from mlaudit.core.counts import Confusion
from mlaudit.core.formulas import METRICS
from mlaudit.stats import compare, interval
from mlaudit.stats.measure import audit_keys
from tests.helpers import A, B, Y, draw

KEYS = audit_keys(binary=True)
ORACLES = {
    "roc_auc": sk.roc_auc_score,
    "average_precision": sk.average_precision_score,
    "f1": sk.f1_score,
    "mcc": sk.matthews_corrcoef,
    "kappa": sk.cohen_kappa_score,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "precision": sk.precision_score,
    "brier": sk.brier_score_loss,
    "log_loss": sk.log_loss,
}


def suited(key, scores):
    return (scores >= 0.4).astype(int) if METRICS[key].needs is Confusion else scores


def ends(found):
    return found.value, found.low, found.high


@pytest.mark.parametrize(
    ("right", "low", "high"), [(19, 0.7639, 0.9911), (20, 0.8389, 1), (0, 0, 0.1611)]
)
def test_proportions_near_the_ends(right, low, high):
    y = np.arange(20) % 2
    found = interval("accuracy", y, np.where(np.arange(20) < right, y, 1 - y))
    assert (found.low, found.high) == pytest.approx((low, high), abs=5e-5)


def test_auc_near_one_perfect_and_tied():
    near = interval("roc_auc", Y, A)
    assert near.se**2 == pytest.approx(0.0032) and near.high <= 1
    assert interval("roc_auc", Y, A, method="delong").high == 1
    perfect = interval("roc_auc", Y, range(10))
    assert perfect.low < perfect.value == perfect.high == 1
    order = np.random.default_rng(0).permutation(10)
    tied = interval("roc_auc", np.take(Y, order), np.take([1, 1, 2, 2, 3, 2, 3, 3, 4, 4], order))
    assert (tied.value, tied.se**2) == pytest.approx((0.88, 0.0108))


def test_delong_direction():
    ahead, behind = compare("roc_auc", Y, A, B), compare("roc_auc", Y, B, A)
    figures = ahead.difference.value, ahead.difference.se**2, ahead.statistic, ahead.p_value
    assert figures == pytest.approx((0.28, 0.0288, 1.6499, 0.09896), abs=5e-5)
    assert (behind.statistic, behind.p_value) == (-ahead.statistic, ahead.p_value)
    assert behind.difference.low == -ahead.difference.high


def test_delong_without_variance():
    with pytest.warns(MlauditWarning, match="no variance"):
        found = compare("roc_auc", Y, range(10), [1] * 10)
    assert found.difference.value == 0.5 and math.isnan(found.p_value)
    assert compare("roc_auc", Y, A, A).p_value == 1


def test_narrow_types_do_not_overflow():
    rows = np.arange(200_000)
    y = (rows % 2).astype(np.int8)
    predicted = np.where(rows % 5 == 0, 1 - y, y)
    assert interval("mcc", y, predicted).value == pytest.approx(0.6)
    assert ends(interval("roc_auc", y, predicted)) == pytest.approx((0.8,) * 3, abs=0.002)
    halves = np.where(rows % 3 == 0, 0.5, y)[:6000].astype(np.float16)
    assert interval("roc_auc", y[:6000], halves).value == pytest.approx(17 / 18)


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=6, max_size=40))
def test_delong_against_its_definition(rows):
    y, scores = np.arange(len(rows)) % 3 == 0, np.array(rows).T
    wins = np.sign(scores[:, y, None] - scores[:, None, ~y]) / 2
    covariance = np.cov(wins.mean(2)) / y.sum() + np.cov(wins.mean(1)) / (~y).sum()
    assert interval("roc_auc", y, scores[0]).se ** 2 == pytest.approx(covariance[0, 0], abs=1e-12)
    if (variance := np.array([1, -1]) @ covariance @ [1, -1]) > 1e-12:
        assert compare("roc_auc", y, *scores).difference.se ** 2 == pytest.approx(variance)


@pytest.mark.parametrize("key", ORACLES)
def test_variance_is_that_of_nudging_each_groups_weight_in_scikit_learn(key):
    rng = np.random.default_rng(1)
    y, scores, _ = draw(300)
    values, weight = suited(key, scores.round(2).clip(0.01, 0.99)), rng.uniform(0.5, 2, 300)
    groups = rng.integers(25, size=300)
    base = ORACLES[key](y, values, sample_weight=weight)
    slopes = [
        (ORACLES[key](y, values, sample_weight=weight * (1 + 1e-6 * (groups == g))) - base) / 1e-6
        for g in range(25)
    ]
    found = interval(key, y, values, weight=weight, groups=groups)
    assert found.value == pytest.approx(base, rel=1e-12)
    assert found.se**2 == pytest.approx(np.sum(np.square(slopes)) * 25 / 24, rel=0.02)


@pytest.mark.parametrize("key", ["roc_auc", "average_precision", "f1", "mcc", "recall", "brier"])
@pytest.mark.parametrize("classes", [2, 4])
def test_closed_form_variance_agrees_with_the_bootstrap(key, classes):
    rng = np.random.default_rng(2)
    y = rng.integers(classes, size=600)
    odds = np.exp(rng.normal(size=(2, 600, classes)) + np.eye(classes)[y])
    values = odds / odds.sum(-1, keepdims=True)
    values = values.argmax(-1) if METRICS[key].needs is Confusion else values
    for weight in None, rng.uniform(0.2, 2, 600):
        closed, drawn = (
            (
                interval(key, y, values[0], weight=weight, method=method, replicates=500),
                compare(key, y, *values, weight=weight, method=method, replicates=500).difference,
            )
            for method in (None, "bootstrap")
        )
        for one, other in zip(closed, drawn, strict=True):
            assert one.value == pytest.approx(other.value, abs=1e-12)
            assert one.se == pytest.approx(other.se, rel=0.12)


@pytest.mark.parametrize("key", KEYS)
def test_invariants_of_every_metric(key):
    y, scores, _ = draw(200)
    values, rng = suited(key, scores), np.random.default_rng(3)
    weight, order = rng.integers(0, 4, 200), rng.permutation(200)
    plain, weighted = interval(key, y, values), interval(key, y, values, weight=weight)
    assert METRICS[key].lowest <= plain.low < plain.value < plain.high <= METRICS[key].highest
    same = pytest.approx(ends(plain))
    assert ends(interval(key, y[order], values[order])) == same
    assert ends(interval(key, y, values, weight=np.full(200, 1e9))) == same
    kept = weight > 0
    rescaled = interval(key, y[kept], values[kept], weight=weight[kept] / 1000)
    assert ends(rescaled) == pytest.approx(ends(weighted))
    # Five copies of each row, known as copies, hold no more information than one.
    copies = interval(key, y.repeat(5), values.repeat(5), groups=np.arange(200).repeat(5))
    assert copies.high - copies.low == pytest.approx(plain.high - plain.low, rel=0.06)


def test_other_metrics_against_their_definitions():
    y, scores, _ = draw()
    flagged, (fpr, tpr, _) = scores >= 0.4, sk.roc_curve(y, scores, drop_intermediate=False)
    ratios = sk.class_likelihood_ratios(y, flagged)
    for expected, found in [
        (
            scipy_stats.ks_2samp(scores[y == 1], scores[y == 0]).statistic,
            interval("ks", y, scores),
        ),
        (2 * sk.roc_auc_score(y, scores) - 1, interval("gini", y, scores)),
        (sk.precision_score(y, flagged, pos_label=0), interval("npv", y, flagged)),
        (ratios[0], interval("positive_likelihood_ratio", y, flagged)),
        (ratios[1], interval("negative_likelihood_ratio", y, flagged)),
        (tpr[fpr <= 0.1].max(), interval("sensitivity_at_specificity", y, scores, specificity=0.9)),
        (sk.roc_auc_score(y, scores, max_fpr=0.2), interval("partial_auc", y, scores, max_fpr=0.2)),
    ]:
        assert found.low < found.value == pytest.approx(expected) and found.value < found.high


def test_bootstrap_is_seeded_and_takes_any_function():
    y, scores, other = draw(150)
    settings = {"replicates": 100, "seed": 5}
    own = interval(sk.roc_auc_score, y, scores, **settings)
    assert ends(own) == pytest.approx(
        ends(interval("roc_auc", y, scores, method="bootstrap", **settings))
    )
    assert own != interval(sk.roc_auc_score, y, scores, replicates=100, seed=6)
    settings |= {"groups": np.arange(150) // 5, "weight": np.arange(150) % 3}
    paired = compare(sk.average_precision_score, y, scores, other, **settings)
    counted = compare("average_precision", y, scores, other, method="bootstrap", **settings)
    assert ends(paired.difference) == pytest.approx(ends(counted.difference))


def test_bootstrap_says_when_it_loses_resamples():
    with pytest.warns(MlauditWarning, match="left out"):
        interval("roc_auc", [1] + [0] * 20, range(21), method="bootstrap")


def test_undefined_is_nan_with_a_reason():
    with pytest.warns(MlauditWarning, match="no row was flagged"):
        found = interval("precision", Y, [0] * 10)
    assert math.isnan(found.value) and found.reason == "nothing_flagged"
    for method in None, "bootstrap":
        with pytest.warns(MlauditWarning):
            assert math.isnan(interval("roc_auc", [1, 1, 1], [1, 2, 3], method=method).value)


def test_probability_columns_follow_labels():
    y, columns = ["win", "loss", "win"], np.array([[0.9, 0.1], [0.3, 0.7], [0.6, 0.4]])
    found = interval("log_loss", y, columns, labels=["win", "loss"], positive="loss")
    assert found.value == pytest.approx(-np.log([0.9, 0.7, 0.6]).mean())


@pytest.mark.parametrize(
    ("arguments", "keywords", "cause"),
    [
        (("auk", Y, A), {}, "no metric"),
        (("roc_auc", ["a", "b"], [1, 2]), {}, "positive="),
        (("roc_auc", Y, A), {"level": 95}, "confidence level"),
        (("roc_auc", Y, A), {"method": "wilson"}, "does not apply"),
        (("roc_auc", Y, A), {"max_fpr": 0.1}, "max_fpr"),
        (("partial_auc", Y, A), {}, "max_fpr"),
        (("roc_auc", Y, A), {"weight": [0] * 10}, "zero"),
        (("roc_auc", [0, 1, 2], [1, 2, 3]), {}, "column"),
        (("brier", Y, A), {}, "probabilit"),
    ],
)
def test_bad_arguments_name_their_cause(arguments, keywords, cause):
    with pytest.raises(InputError, match=cause):
        interval(*arguments, **keywords)


def test_calibration_against_statsmodels():
    sm = pytest.importorskip("statsmodels.api")
    y, scores, _ = draw(500)
    scores, groups = scores**1.5, np.arange(500) // 4
    design = sm.add_constant(np.log(scores / (1 - scores)))
    model = sm.GLM(y, design, sm.families.Binomial())
    for keywords, covariance in [
        ({}, {"cov_type": "HC0"}),
        ({"groups": groups}, {"cov_type": "cluster", "cov_kwds": {"groups": groups}}),
    ]:
        fit, found = model.fit(**covariance), stats.calibration(y, scores, **keywords)
        assert [found.intercept.value, found.slope.value] == pytest.approx(fit.params)
        assert [found.intercept.se, found.slope.se] == pytest.approx(fit.bse, rel=2e-3)
    line, sizes = found.reliability, found.bin_rows
    assert sum(sizes) == 500 and np.dot(sizes, line.y) == pytest.approx(y.sum())
    assert np.dot(sizes, line.x) == pytest.approx(scores.sum())


@pytest.mark.parametrize("scores", [[0.3] * 10, np.linspace(0.1, 0.9, 10), Y])
def test_calibration_slope_may_be_undefined(scores):
    assert stats.calibration(Y, scores).slope.reason == "no_calibration_fit"
