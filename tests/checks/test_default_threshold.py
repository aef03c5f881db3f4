"""A default threshold stands unless the rows contradict it."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import recall_score, roc_curve

import mlaudit

RANDOM = np.random.default_rng(0)
Y = (RANDOM.random(1500) < 0.3).astype(int)
MARKER = 2 * Y + RANDOM.normal(size=1500)


def rare(rows=4000):
    """Features of a 3% outcome, whose true probability seldom reaches one half."""
    random = np.random.default_rng(1)
    X = random.normal(size=(rows, 2))
    risk = expit(X[:, 0] - 4)
    return X, (random.random(rows) < risk).astype(int), risk


def poor(audit):
    (finding,) = (each for each in audit.findings if each.code == "poor_threshold")
    return finding


@pytest.mark.parametrize(
    "scores",
    [MARKER - 4, MARKER + 2.5, MARKER - 2.6, expit(MARKER - 5), expit(MARKER + 3)],
    ids=["log marker", "high marker", "far from best", "flags nothing", "flags everything"],
)
def test_a_contradicted_default_gives_way_to_youdens(scores):
    audit = mlaudit.audit_scores(Y, {"m": scores})
    fpr, tpr, cuts = roc_curve(Y, scores)
    model, finding = audit.models["m"], poor(audit)
    assert np.array_equal(scores >= model.threshold.value, scores >= cuts[np.argmax(tpr - fpr)])
    default = finding.evidence["default"]
    assert finding.evidence["caught"] == pytest.approx(recall_score(Y, scores >= default))
    asked = mlaudit.audit_scores(Y, {"m": scores}, threshold="youden")
    assert model.reported.confusion == asked.models["m"].reported.confusion
    assert (
        mlaudit.audit_scores(Y, scores, threshold=default).models["model"].threshold.value
        == default
    )


def test_a_low_score_is_judged_in_its_own_units():
    threshold = mlaudit.audit_scores(Y, low_score={"m": 4 - MARKER}).models["m"].threshold
    assert threshold.replaced.recall == pytest.approx(recall_score(Y, MARKER >= 4))
    assert 2.5 < threshold.value < 3.5


@pytest.mark.parametrize("share", [0.5, 0.3, 0.1])
def test_calibrated_scores_with_useful_counts_keep_their_default(share):
    random = np.random.default_rng(2)
    y = random.random(2000) < share
    logit = 1.5 * (1.5 * y + random.normal(size=2000) - 0.75) + np.log(share / (1 - share))
    audit = mlaudit.audit_scores(y, {"p": expit(logit), "logit": logit})
    assert [model.threshold.rule for model in audit.models.values()] == ["half", "zero"]


def test_scores_without_skill_keep_their_default():
    assert (
        mlaudit.audit_scores(Y, {"m": RANDOM.random(1500) / 3}).models["m"].threshold.value == 0.5
    )


def test_a_fitted_model_gets_a_threshold_from_the_folds_and_keeps_it():
    X, y, _ = rare()
    audit = mlaudit.audit_models(X, y, models="logistic", cv=3, jobs=1)
    result, model = audit.models["logistic"], audit.best_model(refit=False)
    assert (result.threshold.chosen_on, poor(audit).variant) == ("folds", "replaced_predict")
    held = audit.predictions.filter(part="test")["row"].to_numpy()
    recall = recall_score(y[held], model.predict(X[held]))
    assert result.test.metrics["recall"].value == pytest.approx(recall) and recall > 0.4
    assert audit.models["baseline"].threshold.rule == "predict"


def test_classes_that_were_given_or_are_being_ranked_stay_with_a_warning():
    X, y, risk = rare()
    given = mlaudit.audit_scores(y, {"m": risk}, pred={"m": (risk >= 0.5) * 1})
    ranked = mlaudit.audit_models(X, y, models="logistic", cv=3, jobs=1, metric="mcc")
    by_accuracy = mlaudit.audit_scores(y, {"m": risk}, metric="accuracy")
    for audit in given, ranked, by_accuracy:
        assert poor(audit).variant.startswith("kept") and poor(audit).evidence["better"] < 0.1
    page = by_accuracy._repr_html_()
    assert "counts as flagged" in page and "to deploy" not in page


def test_a_timid_built_in_model_that_misses_most_positives_gets_a_better_threshold():
    random = np.random.default_rng(0)
    y = (random.random(200) < 0.3) * 1
    X = random.normal(size=(200, 300)) + 1.2 * y[:, None] * (np.arange(300) < 8)
    audit = mlaudit.audit_models(X, y, models="forest", cv=3, test_size=0, jobs=1)
    assert 0.1 < audit.models["forest"].threshold.replaced.recall < 0.5
    assert audit.metrics("forest")["recall"] > 0.7
