"""Methods asked for by name, and metrics that can only be called, on many rows or classes."""

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, fbeta_score

from mlaudit import InputError, audit_scores, stats
from mlaudit.audit import own_metric

RNG = np.random.default_rng(0)
Y = RNG.random(300) < 0.4
A, B = (np.clip(0.3 * Y + 0.7 * RNG.random(300), 0.01, 0.99) for _ in range(2))
OPTIONS = {"partial_auc": {"max_fpr": 0.2}, "f1": {"threshold": 0.5}, "recall": {"threshold": 0.5}}


@pytest.mark.parametrize("key", ["roc_auc", "ks", "log_loss", "brier", *OPTIONS])
def test_the_method_that_a_result_reports_can_be_asked_for(key):
    calls = {stats.interval: (Y, A), stats.compare: (Y, A, B), stats.compare_unpaired: (Y, A, Y, B)}
    for function, columns in calls.items():
        options = OPTIONS.get(key, {}) | {"replicates": 50}
        found = function(key, *columns, **options)
        assert function(key, *columns, method=found.method, **options) == found


def test_another_metrics_method_is_refused():
    with pytest.raises(InputError, match="wilson"):
        stats.interval("recall", Y, A > 0.5, method="delong_score")
    with pytest.raises(InputError, match="newcombe"):
        stats.compare_unpaired("brier", Y, A, Y, B, method="unpaired_delong")


def test_a_function_gets_a_row_for_each_cell_only_if_it_heeds_weights(monkeypatch):
    lengths = []

    def heeding(truth, predicted, sample_weight=None):
        lengths.append(len(truth))
        return fbeta_score(truth, predicted, beta=2, sample_weight=sample_weight)

    def ignoring(truth, predicted, sample_weight=None):
        return fbeta_score(truth, predicted, beta=2)

    def figures(metric):
        found = audit_scores(truth, pred=flagged, metric=metric).metrics()
        return [value for key, value in found.items() if key.startswith(metric.__name__)]

    truth, flagged = np.tile(Y, 70), np.tile(A > 0.5, 70)
    weighed, ignored = figures(heeding), figures(ignoring)
    assert max(lengths) < len(truth) / 2
    assert weighed[0] == pytest.approx(fbeta_score(truth, flagged, beta=2))
    monkeypatch.setattr(own_metric, "_MOST_ROWS_WRITTEN_OUT", 10**9)
    assert weighed == pytest.approx(figures(heeding)) == ignored


def test_kappa_of_hundreds_of_grades_is_bootstrapped():
    rng = np.random.default_rng(1)
    truth = np.arange(3000) % 150
    a, b = ((truth + rng.normal(0, sd, 3000)).round().clip(0, 149).astype(int) for sd in (20, 30))
    audit = audit_scores(truth, pred={"a": a, "b": b}, metric="quadratic_kappa")
    found = audit.models["a"].test.metrics["quadratic_kappa"]
    assert found.value == pytest.approx(cohen_kappa_score(truth, a, weights="quadratic"))
    assert (found.method, audit.verdict.status) == ("bootstrap_score", "winner")
    percentiles = stats.interval("quadratic_kappa", truth, a, method="bootstrap", replicates=300)
    assert found.se == pytest.approx(percentiles.se, rel=0.2)
    assert stats.interval("quadratic_kappa", truth, a).low == pytest.approx(found.low)
