"""One definition and its words put a metric in audits, the gate and ``mlaudit.stats``."""

import numpy as np
import pytest
from sklearn.metrics import jaccard_score

from mlaudit import audit_scores, gate, load, stats
from mlaudit.core import shards
from mlaudit.core.arithmetic import ratio, weighted_sum
from mlaudit.core.counts import Confusion, Forecast, Ranking
from mlaudit.core.formulas import METRICS, metric
from mlaudit.messages import LANGUAGES, catalog

RANDOM = np.random.default_rng(3)
Y = (RANDOM.random(900) < 0.4).astype(int)
GOOD, POOR = (
    (1 / (1 + np.exp(gap / 2 - gap * Y - RANDOM.normal(size=900)))).round(2) for gap in (2, 0.7)
)


def jaccard(counts):
    return ratio(counts.tp, counts.actual + counts.fp)


def strict_auc(ranks):
    pairs = weighted_sum(ranks.pos, ranks.negatives[..., None] - ranks.fp)
    return ratio(pairs, ranks.positives * ranks.negatives)


def strict_influence(ranks, value, below):
    of_negative = (ranks.tp - ranks.pos - value * ranks.positives) / ranks.negatives
    return of_negative, 1 - ranks.fp / ranks.negatives - value


def absolute_error(forecast):
    return np.abs(forecast.truth - forecast.probabilities)


def right_pairs(scores):
    return scores[Y == 1, None] > scores[Y == 0]


EXPECTED = {
    "jaccard": jaccard_score(Y, GOOD >= 0.5),
    "strict_auc": right_pairs(GOOD).mean(),
    "absolute_error": np.abs(Y - GOOD).mean(),
}


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    metric(needs=Confusion, per_class=True)(jaccard)
    metric(needs=Ranking, influence=strict_influence)(strict_auc)
    metric(needs=Forecast, higher_is_better=False)(absolute_error)
    for key in EXPECTED:
        for lang in LANGUAGES:
            monkeypatch.setitem(catalog(lang), f"metric.{key}.name", f"the {key}")
            monkeypatch.setitem(catalog(lang), f"metric.{key}.meaning", "What it means.")
    yield
    for key in EXPECTED:
        del METRICS[key]


@pytest.mark.parametrize("key", EXPECTED)
def test_it_is_in_audits_the_gate_and_stats(key, tmp_path):
    cut = {"threshold": 0.5} if key == "jaccard" else {}
    alone = stats.interval(key, Y, GOOD, **cut)
    assert alone.low < alone.value == pytest.approx(EXPECTED[key])
    resampled = stats.interval(key, Y, GOOD, method="bootstrap", **cut)
    assert alone.se == pytest.approx(resampled.se, rel=0.1)
    assert stats.compare(key, Y, GOOD, POOR, **cut).p_value < 1e-6

    audit_scores(Y, {"poor": POOR, "good": GOOD}, metric=key).save(tmp_path)
    audit = load(tmp_path)
    assert (audit.verdict.status, audit.verdict.best) == ("winner", "good")
    found = audit.models["good"].test.metrics[key]
    assert (found.low, found.high) == pytest.approx((alone.low, alone.high))
    assert f"the {key}" in (tmp_path / "report.html").read_text(encoding="utf-8")
    sign, step = (">=", 0.1) if METRICS[key].higher_is_better else ("<=", -0.1)
    assert gate(audit, require=f"{key}{sign}{alone.value - step:.3f}")
    assert not gate(audit, require=f"{key}{sign}{alone.value:.3f}")


def test_a_loss_has_the_range_that_it_declares():
    found = stats.interval("absolute_error", Y, 1 - GOOD)
    assert 0.5 < found.low < found.value < found.high < 1


def test_a_ranking_metric_is_the_same_over_many_shards(monkeypatch):
    whole = stats.interval("strict_auc", Y, GOOD)
    monkeypatch.setattr(shards, "SHARD_ROWS", 100)
    found = audit_scores(Y, {"good": GOOD, "poor": POOR}).models["good"].test.metrics["strict_auc"]
    assert (found.value, found.se) == pytest.approx((whole.value, whole.se))


def test_a_ranking_metric_without_an_influence_is_bootstrapped():
    metric(needs=Ranking)(strict_auc)
    found = stats.interval("strict_auc", Y, GOOD)
    assert found.method == "bootstrap_score"
    assert found.low < found.value == pytest.approx(EXPECTED["strict_auc"])
    assert "strict_auc" not in audit_scores(Y, {"good": GOOD}).models["good"].test.metrics
