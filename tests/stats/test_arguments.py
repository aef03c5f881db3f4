"""No argument of ``mlaudit.stats`` is silently ignored or guessed."""

import numpy as np
import pytest
from sklearn import metrics as sk

from mlaudit import InputError, MlauditWarning, audit_scores, stats
from tests.helpers import draw

Y, NEW, OLD = draw()
WORDS = np.where(Y, "ill", "well")


def test_a_function_gets_the_classes_that_the_threshold_gives():
    weight = np.arange(400) % 3
    settings = {"positive": "ill", "threshold": 0.3, "weight": weight, "replicates": 20}
    new, old = (sk.f1_score(Y, scores >= 0.3, sample_weight=weight) for scores in (NEW, OLD))
    found = stats.compare(sk.f1_score, WORDS, NEW, OLD, pos_label="ill", **settings)
    assert found.difference.value == pytest.approx(new - old)
    columns = np.column_stack([NEW, 1 - NEW])
    found = stats.interval(sk.f1_score, WORDS, columns, pos_label="ill", **settings)
    assert found.value == pytest.approx(new)


@pytest.mark.parametrize("metric", ["accuracy", sk.accuracy_score])
def test_a_threshold_never_guesses_the_positive_class(metric):
    with pytest.raises(InputError, match="positive"):
        stats.interval(metric, WORDS, NEW, threshold=0.5)


def test_a_threshold_is_compared_with_huge_integers_not_their_ranks():
    assert stats.interval("accuracy", Y, (Y + 1) * 2**60, threshold=1.5 * 2**60).value == 1


def test_settings_that_would_have_no_effect_are_named():
    for setting in {"positive": 0}, {"labels": [0, 1]}:
        with pytest.raises(InputError, match=next(iter(setting))):
            stats.interval(sk.f1_score, Y, NEW > 0.5, **setting)
    with pytest.warns(MlauditWarning, match="no effect"):
        stats.interval("roc_auc", Y, NEW, threshold=0.5)
    sides = Y[:200], NEW[:200], Y[200:], NEW[200:]
    found = stats.compare_unpaired("roc_auc", *sides, method="bootstrap", replicates=20)
    assert found.method == "newcombe"


@pytest.mark.parametrize("scores", [NEW, -NEW, -NEW.round(1), np.abs(NEW - 0.4), 0 * NEW])
def test_ks_is_the_largest_lead_of_tpr_over_fpr(scores):
    weight = 1 + np.arange(400) % 3
    fpr, tpr, _ = sk.roc_curve(Y, scores, sample_weight=weight)
    alone = stats.interval("ks", Y, scores, weight=weight)
    audited = audit_scores(Y, scores, weight=weight).models["model"].test.metrics["ks"]
    for found in alone, audited:
        assert found.value == pytest.approx(max(tpr - fpr), abs=1e-12)
        assert 0 <= found.low <= found.value < found.high < found.value + 0.2


def test_a_warning_points_at_the_callers_line_however_deep_it_arose():
    with pytest.warns(UserWarning, match="NaN|undefined") as caught:
        stats.compare_unpaired("precision", [0, 1] * 5, [0] * 10, [0, 1] * 5, [0, 1] * 5)
    assert {warning.filename for warning in caught} == {__file__}
