import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta

from mlaudit import InputError, audit_scores
from mlaudit.core import shards
from mlaudit.stats import band, best_threshold
from tests.helpers import codes, draw

# Each rule as (is it met, how good), from the four counts.
RULES = {
    "f1": lambda tp, fp, fn, tn: (True, 2 * tp / (2 * tp + fp + fn)),
    "youden": lambda tp, fp, fn, tn: (True, tp / (tp + fn) - fp / (fp + tn)),
    "recall=0.7": lambda tp, fp, fn, tn: (tp / (tp + fn) >= 0.7, -fp),
    "precision=0.6": lambda tp, fp, fn, tn: (tp / (tp + fp) >= 0.6, tp),
    "specificity=80%": lambda tp, fp, fn, tn: (tp > 0 and tn / (tn + fp) >= 0.8, tp),
    "top=30%": lambda tp, fp, fn, tn: (10 * (tp + fp) <= 3 * (tp + fp + fn + tn), tp + fp),
    "cost:fp=1,fn=5": lambda tp, fp, fn, tn: (True, -fp - 5 * fn),
}


@pytest.mark.parametrize("rule", RULES)
@given(st.lists(st.tuples(st.integers(0, 8), st.integers(1, 3)), min_size=4, max_size=30))
def test_rules_against_brute_force(rule, rows):
    y, (scores, weight) = np.arange(len(rows)) % 2 == 0, np.array(rows).T

    def judge(threshold):
        up = scores >= threshold
        return RULES[rule](*(weight[cell].sum() for cell in (y & up, ~y & up, y & ~up, ~y & ~up)))

    met, merit = max(map(judge, [*scores, *([np.inf] if rule.startswith("cost") else [])]))
    found = best_threshold(rule, y, scores, weight=weight)
    assert found.met == met
    assert not met or judge(found.threshold) == (True, pytest.approx(merit))


@pytest.mark.parametrize(
    "rule", ["recall", "recall>=90", "top=0", "cost:fp=1,fp=2", "nan", "1e999"]
)
def test_bad_rules_are_refused(rule):
    with pytest.raises(InputError, match="threshold rule"):
        audit_scores([0, 1], [0.2, 0.8], threshold=rule)


def test_a_score_at_the_threshold_is_flagged_in_counts_and_curves():
    part = audit_scores([0, 1, 1, 0], [0.25, 0.5, 0.75, 0.5], threshold=0.5).models["model"].test
    assert part.confusion == [[1, 1], [0, 2]]
    at = part.cuts.chosen
    assert (part.cuts.thresholds[at], part.cuts.tp[at], part.cuts.fp[at]) == (0.5, 2, 1)


@pytest.mark.parametrize(("move", "rule"), [(0, "half"), (-0.5, "zero"), (300, "youden")])
def test_default_threshold_suits_the_scores(move, rule):
    y, scores, _ = draw()
    found = audit_scores(y, scores + move).models["model"].threshold
    assert (found.rule, found.chosen_on) == (rule, "cross_fitted" if rule == "youden" else None)


def test_each_fold_is_judged_by_a_threshold_from_the_others():
    y, scores, _ = draw()
    fold = np.arange(len(y)) % 4
    audit = audit_scores(y, scores, fold=fold, threshold="f1")
    learned = [best_threshold("f1", y[fold != k], scores[fold != k]).threshold for k in range(4)]
    assert audit.predictions["model_pred"].to_list() == (scores >= np.take(learned, fold)).tolist()
    deployed, exact = (
        audit.models["model"].threshold.value,
        best_threshold("f1", y, scores).threshold,
    )
    assert np.array_equal(scores >= deployed, scores >= exact) and len(str(deployed)) <= 7


def test_an_impossible_demand_is_said():
    audit = audit_scores([0, 1] * 20, [0.5] * 38 + [0.9, 0.9], threshold="precision>=0.9")
    assert not audit.models["model"].threshold.met and "threshold_unmet" in codes(audit)


@pytest.mark.parametrize("decimals", [1, 3, 9])
def test_charts_hold_exact_counts(decimals):
    y, scores, _ = draw(5000)
    scores = np.where(np.arange(5000) % 4, scores.round(decimals), 0.3)
    part = audit_scores(y, scores).models["model"].test
    cuts = part.cuts
    flagged = scores >= np.array(cuts.thresholds)[:, None]
    assert (cuts.tp, cuts.fp) == ((flagged @ y).tolist(), (flagged @ (1 - y)).tolist())
    assert len(cuts.tp) < 300 and cuts.complete == (decimals == 1)
    assert cuts.thresholds[cuts.thresholds.index(0.3) - 1] == scores[scores > 0.3].min()
    area = np.trapezoid(part.roc.y, part.roc.x)
    assert area == pytest.approx(part.metrics["roc_auc"].value, abs=2e-3)
    risks = np.array(part.decision_curve.thresholds)
    flagged = scores >= risks[:, None]
    benefit = (flagged @ y - flagged @ (1 - y) * risks / (1 - risks)) / 5000
    assert part.decision_curve.net_benefit == pytest.approx(benefit)
    values, place = np.unique(scores, return_inverse=True)
    shared = (np.bincount(place, y) / np.bincount(place))[place][np.argsort(-scores)]
    assert part.gains.captured == pytest.approx(shared.cumsum()[499::500] / y.sum())
    assert band("roc", y, scores).high[-1] == 1 and len(values) > 1


@pytest.mark.parametrize("level", [0.8, 0.95])
@pytest.mark.parametrize("decimals", [1, 9])
@pytest.mark.parametrize(
    ("key", "rate"),
    [("recall", 0.85), ("specificity", 0.9), ("precision", 0.6), ("precision", 0.99)],
)
def test_demands_on_new_rows_against_exact_bounds_at_every_score(
    key, rate, decimals, level, monkeypatch
):
    y, scores, _ = draw(3000)
    scores, tail = scores.round(decimals), (1 - level) / (4 if key == "precision" else 1)
    cuts = np.unique(scores[y == 1])[::-1]
    tp, fp = ((scores[y == label] >= cuts[:, None]).sum(axis=1) for label in (1, 0))
    hits, misses = {
        "recall": (tp, y.sum() - tp),
        "specificity": ((1 - y).sum() - fp, fp),
        "precision": (tp, fp),
    }[key]
    bounds = np.nan_to_num(beta.ppf(tail, hits, misses + 1))
    passing = np.flatnonzero(bounds >= rate)
    best = passing[0 if key == "recall" else -1] if len(passing) else bounds.argmax()
    found = best_threshold(f"{key}>={rate}", y, scores, level=level)
    assert (found.threshold, found.met) == (cuts[best], rate < 0.99)
    monkeypatch.setattr(shards, "SHARD_ROWS", 700)
    saved = (
        audit_scores(y, scores, threshold=f"{key}>={rate}", level=level).models["model"].threshold
    )
    assert np.array_equal(scores >= saved.value, scores >= cuts[best])
    assert saved.assured == pytest.approx(bounds[best], abs=2e-3)


@pytest.mark.parametrize(("positives", "met"), [(28, False), (29, True)])
def test_too_few_rows_are_said_with_the_closest_threshold(positives, met):
    y, scores = np.arange(100) < positives, 1 - np.arange(100) / 100
    audit = audit_scores(y, scores, threshold="recall>=0.9")
    found = audit.models["model"].threshold
    assert (found.met, bool(found.too_few_rows)) == (met, not met)
    assert found.assured == pytest.approx(0.05 ** (1 / positives))
    assert np.array_equal(scores >= found.value, y)
    assert ("too few rows to be 95% sure" in str(audit)) == (not met)
    assert ("holds on new rows with 95% confidence" in str(audit)) == met
    aimed = audit_scores(y, scores, threshold="recall=0.9")
    assert aimed.models["model"].threshold.met and "no margin for new rows" in str(aimed)


def test_the_closest_specificity_keeps_the_recall_that_costs_nothing():
    y, scores = np.arange(20) < 10, -np.arange(20)
    found = best_threshold("specificity>=0.95", y, scores)
    assert (found.met, found.tp, found.fp) == (False, 10, 0)


def test_copies_weights_and_folds_buy_no_assurance():
    y, scores, _ = draw(600)

    def recall(copies=1, **design):
        found = audit_scores(
            y.repeat(copies), scores.repeat(copies), threshold="recall>=0.8", **design
        )
        return np.mean(scores[y == 1] >= found.models["model"].threshold.value)

    plain = recall()
    assert recall(10) < plain == recall(weight=np.full(600, 40.0))
    assert recall(10, groups=np.arange(600).repeat(10)) == pytest.approx(plain, abs=0.006)
    assert recall(fold=np.arange(600) % 5) > plain
