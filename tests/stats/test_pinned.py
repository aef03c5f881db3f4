"""The bounds of every interval and test in docs/methods.md, on fixed inputs.

Where that page gives a formula, the test works it out again. The last test is different: the
numbers in pinned.json are what mlaudit gave when they were written, so they show that a method has
changed, not that it is right. After a deliberate change, check the coverage with `make simulate`,
rewrite them with `python tests/stats/test_pinned.py`, and read the diff.
"""

import json
import math
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit, logit, softmax
from scipy.stats import beta, binom, binomtest, ks_2samp, norm, t

from mlaudit import MlauditWarning, audit_models, audit_scores, gate, stats

PINNED = Path(__file__).with_name("pinned.json")
Z, Z_ONE_SIDED = norm.isf(0.025), norm.isf(0.05)
SIDES = np.array([-1, 1])


def sample(negatives, positives, shift=1.6, seed=0):
    """Classes, and two models' probabilities. RandomState's stream is the same in every NumPy."""
    random = np.random.RandomState(seed)
    y = random.permutation(np.repeat([0, 1], [negatives, positives]))
    noise = 0.6 * random.normal(size=len(y)) + 0.8 * random.normal(size=(2, len(y)))
    return y, *expit(noise + np.outer([shift, shift / 2], y - 0.6))


Y, A, B = sample(130, 70)
ROW = np.arange(200)
WEIGHT = 0.5 + ROW % 7 / 2
GROUPS = np.sqrt(3 * ROW).astype(int)  # 24 groups, of 1 to 15 rows
FLAGGED = A >= 0.5
TN, FP, FN, TP = np.bincount(2 * Y + FLAGGED)


def close(expected, rel=1e-7):
    expected = np.ravel(expected).tolist() if np.ndim(expected) else expected
    return pytest.approx(expected, rel=rel, abs=1e-11)


def ends(estimate):
    return estimate.low, estimate.high


def audited(y, scores, **settings):
    return audit_scores(y, {"a": scores}, **settings).record.models["a"].reported


@pytest.fixture(scope="module")
def plain():
    return audited(Y, A)


def wilson(p, n, z=Z):
    return (p * n + z**2 / 2 + SIDES * z * math.sqrt(n * p * (1 - p) + z**2 / 4)) / (n + z**2)


def trials(p, variance, size, prior=2.5):
    return (size * p * (1 - p) + prior) / (size * variance + prior / size)


def kish(weights):
    return weights.sum() ** 2 / (weights**2).sum()


def influences(formula, weight=None):
    """Each row's weight times the numerical derivative of ``formula(weights)`` in that weight."""
    weight = np.ones(len(Y)) if weight is None else weight
    steps = 1e-4 * np.diag(weight)
    return np.array([formula(weight + step) - formula(weight - step) for step in steps]) / 2e-4


def of_counts(formula, flagged=FLAGGED):
    return lambda weight: formula(*np.bincount(2 * Y + flagged, weight))


def auc_influences(y, scores):
    """DeLong's placements, scaled so that their squares add up to his variance."""
    wins = (1 + np.sign(scores[y == 1, None] - scores[y == 0])) / 2
    found = np.empty(len(y))
    for label, placements in enumerate([wins.mean(0), wins.mean(1)]):
        n = len(placements)
        found[y == label] = (placements - wins.mean()) / math.sqrt(n * (n - 1))
    return wins.mean(), found


def f1(tn, fp, fn, tp):
    return 2 * tp / (2 * tp + fp + fn)


def mcc(tn, fp, fn, tp):
    return (tp * tn - fp * fn) / math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))


def kappa(tn, fp, fn, tp):
    return 2 * (tp * tn - fp * fn) / ((tp + fp) * (fp + tn) + (tp + fn) * (fn + tn))


def balanced_accuracy(tn, fp, fn, tp):
    return (tp / (tp + fn) + tn / (tn + fp)) / 2


def assert_score_interval(
    found, value, variance, size, lowest=0, df=math.inf, optimism=0, prior=2.5
):
    """Wilson's interval for the effective trials; the gate's has a continuity correction."""
    span = 1 - lowest
    p = (value - lowest) / span
    n = trials(p, variance / span**2, size, prior)
    assert (found.value, found.se**2) == close((value, variance))
    for bounds, tail, half in (ends(found), 0.025, 0), (found.one_sided, 0.05, 0.5 / n):
        z = t.isf(tail, df)
        low, high = wilson(p - optimism - half, n, z)[0], wilson(min(p + half, 1), n, z)[1]
        assert bounds == close((lowest + span * low, lowest + span * high))


# Fixed scores


@pytest.mark.parametrize(
    ("key", "hits", "misses"),
    [
        ("accuracy", TP + TN, FP + FN),
        ("precision", TP, FP),
        ("recall", TP, FN),
        ("specificity", TN, FP),
        ("npv", TN, FN),
    ],
)
def test_wilson_and_clopper_pearson(plain, key, hits, misses):
    found, bounds = plain.metrics[key], binomtest(hits, hits + misses).proportion_ci
    assert found.method == "wilson"
    assert ends(found) == close(bounds(0.95, "wilson"))
    assert found.one_sided == close(bounds(0.9, "exact"))
    exact = stats.interval(key, Y, FLAGGED * 1, method="clopper_pearson", level=0.99)
    assert ends(exact) == close(bounds(0.99, "exact"))


@pytest.mark.parametrize("hits", [0, 1, 11, 12])
@pytest.mark.parametrize(("method", "name"), [("wilson", "wilson"), ("clopper_pearson", "exact")])
def test_proportions_at_their_limits(hits, method, name):
    y = ROW[:12] % 2
    found = stats.interval("accuracy", y, np.where(ROW[:12] < hits, y, 1 - y), method=method)
    assert ends(found) == close(binomtest(hits, 12).proportion_ci(method=name))


def test_delong_and_delong_score(plain):
    auc, influence = auc_influences(Y, A)
    variance = influence @ influence
    assert plain.metrics["roc_auc"].method == plain.metrics["gini"].method == "delong_score"
    assert_score_interval(plain.metrics["roc_auc"], auc, variance, 1.8 * 70)
    assert_score_interval(plain.metrics["gini"], 2 * auc - 1, 4 * variance, 1.8 * 70, lowest=-1)
    found = stats.interval("roc_auc", Y, A, method="delong")
    assert ends(found) == close(auc + SIDES * Z * math.sqrt(variance))


def test_perfect_separation_falls_back_on_the_prior_size():
    y, scores, _ = sample(20, 10, shift=12)
    metrics = audited(y, scores).metrics
    assert_score_interval(metrics["roc_auc"], 1, 0, 1.8 * 10)
    assert_score_interval(metrics["f1"], 1, 0, 0.85 * 10)
    assert_score_interval(metrics["mcc"], 1, 0, 1.65 * 10, lowest=-1)


@pytest.mark.parametrize("weight", [None, WEIGHT], ids=["plain", "weighted"])
def test_influence_score(weight):
    metrics = audited(Y, A, weight=weight).metrics
    w = np.ones(200) if weight is None else weight
    negatives, positives = kish(w[Y == 0]), kish(w[Y == 1])
    for key, formula, size, lowest in [
        ("f1", of_counts(f1), 0.85 * positives, 0),
        ("mcc", of_counts(mcc), 1.65 * positives, -1),
        ("kappa", of_counts(kappa), 1.65 * positives, -1),
        (
            "balanced_accuracy",
            of_counts(balanced_accuracy),
            3.4 / (1 / positives + 1 / negatives),
            0,
        ),
        ("brier", lambda w: np.average((Y - A) ** 2, weights=w), kish(w), 0),
    ]:
        variance = np.sum(influences(formula, w) ** 2)
        assert metrics[key].method == "influence_score"
        prior = 0.5 if key == "brier" else 2.5
        assert_score_interval(metrics[key], formula(w), variance, size, lowest, prior=prior)


def test_average_precision_allows_for_a_negative_at_the_top(plain):
    above = A[Y == 1, None] <= A

    def precision(weight):
        return np.average(above @ (weight * Y) / (above @ weight), weights=weight[Y == 1])

    value, variance = precision(np.ones(200)), np.sum(influences(precision) ** 2) * 70 / 69
    optimism = 0.33 * value * math.log(1 + 70) / 70
    found = plain.metrics["average_precision"]
    assert_score_interval(found, value, variance, 70, optimism=optimism)


def test_groups_are_the_units():
    groups = np.argsort(np.argsort(A + B)) // 13  # so that rows of a group are alike
    metrics = audited(Y, A, groups=groups).metrics
    by_class = np.array([np.bincount(groups, 1 - Y), np.bincount(groups, Y)])

    def grouped(influence, masses):
        """The variance, the design effect and the degrees of freedom."""
        shares = masses / masses.sum(axis=1, keepdims=True)
        leverage = (shares**3).sum(0) / (shares**2).sum(0).clip(1e-99)
        variance = np.sum(np.bincount(groups, influence) ** 2 / (1 - leverage))
        parts = (shares / [[kish(each)] for each in masses]).sum(0)
        df = parts.sum() ** 2 / np.sum(parts**2 / (1 - leverage))
        return variance, variance / (influence @ influence), df

    auc, influence = auc_influences(Y, A)
    variance, effect, df = grouped(influence * np.sqrt(np.where(Y, 69 / 70, 129 / 130)), by_class)
    assert effect > 1.5
    assert_score_interval(metrics["roc_auc"], auc, variance, 1.8 * 70 / effect, df=df)
    variance, effect, df = grouped(influences(of_counts(f1)), by_class)
    size = 0.85 * max(70 / effect, kish(by_class[1]))
    assert_score_interval(metrics["f1"], f1(TN, FP, FN, TP), variance, size, df=df, prior=1)
    # Korn and Graubard's (1998) exact bounds.
    p = TP / 70
    variance, effect, df = grouped(Y * (FLAGGED - p) / 70, by_class[1:])
    size = max(70 / effect, kish(by_class[1]))
    n = trials(p, variance, size) * (Z_ONE_SIDED / t.isf(0.05, df)) ** 2
    exact = beta.ppf(0.05, n * p, n - n * p + 1), beta.isf(0.05, n * p + 1, n - n * p)
    assert metrics["recall"].one_sided == close(exact)


def test_log_scale(plain):
    losses = -np.log(np.where(Y, A, 1 - A))
    for key, value, log_variance, unseen in [
        ("positive_likelihood_ratio", TP / 70 / (FP / 130), 1 / TP - 1 / 70 + 1 / FP - 1 / 130, 0),
        ("negative_likelihood_ratio", FN / 70 / (TN / 130), 1 / FN - 1 / 70 + 1 / TN - 1 / 130, 0),
        ("log_loss", losses.mean(), losses.var() / 200 / losses.mean() ** 2, 2 / 200),
    ]:
        found = plain.metrics[key]
        assert found.method == "log_scale"
        for bounds, z in (ends(found), Z), (found.one_sided, Z_ONE_SIDED):
            expected = value * np.exp(SIDES * z * math.sqrt(log_variance)) + [0, unseen]
            assert bounds == close(expected)


def test_kolmogorov(plain):
    found, value = plain.metrics["ks"], ks_2samp(A[Y == 1], A[Y == 0]).statistic
    assert (found.method, found.value) == ("kolmogorov", close(value))
    for bounds, tail in (ends(found), 0.025), (found.one_sided, 0.05):
        assert bounds == close(value + SIDES * math.sqrt(-math.log(tail) / 2 * (1 / 70 + 1 / 130)))


def test_bootstrap_takes_percentiles_of_the_replicates():
    seen = []

    def brier(y, p):
        seen.append(np.mean((y - p) ** 2))
        return seen[-1]

    found = stats.interval(brier, Y, A, replicates=50, level=0.9)
    seen.remove(found.value)
    assert (found.method, len(seen)) == ("bootstrap", 50)
    assert (*ends(found), found.se) == close(
        (*np.quantile(seen, [0.05, 0.95]), np.std(seen, ddof=1))
    )


def test_bootstrap_of_a_proportion_nears_the_binomial():
    found = stats.interval("accuracy", Y, A, threshold=0.5, method="bootstrap", replicates=20_000)
    expected = binom.ppf([0.025, 0.975], 200, found.value) / 200
    assert ends(found) == pytest.approx(expected, abs=1.01 / 200)


@pytest.mark.parametrize(
    ("key", "option"), [("partial_auc", "max_fpr"), ("sensitivity_at_specificity", "specificity")]
)
def test_bootstrap_score(key, option):
    found = stats.interval(key, Y, A, **{option: 0.6})
    se = stats.interval(key, Y, A, method="bootstrap", **{option: 0.6}).se
    assert found.method == "bootstrap_score"
    assert ends(found) == close(wilson(found.value, trials(found.value, se**2, 70)))


@pytest.mark.parametrize(("key", "options"), [("roc_auc", {}), ("partial_auc", {"max_fpr": 0.2})])
def test_one_class_has_no_interval(key, options):
    with pytest.warns(MlauditWarning):
        found = stats.interval(key, 0 * Y, A, **options)
    assert (found.method, found.reason) == ("none", "one_class")


# Folds


@pytest.mark.parametrize("count", [2, 3, 4, 5, 10])
def test_corrected_t(count):
    fold = np.argsort(np.argsort(Y, kind="stable")) % count
    scores = np.where(fold == 0, B, A)  # one weak fold, so that the folds' spread sets the width
    found = audited(Y, scores, fold=fold).metrics["roc_auc"]
    each = [auc_influences(Y[fold == k], scores[fold == k])[0] for k in range(count)]
    mean, df = np.mean(each), count - 1
    variance = np.var(each, ddof=1) * (1 / count + 1 / df)
    fixed = np.sum(auc_influences(Y, scores)[1] ** 2)
    if df < 4:
        variance, df = (df * variance + (4 - df) * fixed * (1 + count / df)) / 4, 4
    assert (found.method, found.value, found.pooled) == ("corrected_t", close(mean), False)
    for bounds, tail in (ends(found), 0.025), (found.one_sided, 0.05):
        assert bounds == close((mean + SIDES * t.isf(tail, df) * math.sqrt(variance)).clip(0, 1))


def test_folds_that_agree_get_the_fixed_score_interval():
    y, scores = np.tile(Y[:40], 5), np.tile(A[:40], 5)
    found = audited(y, scores, fold=ROW // 40).metrics["roc_auc"]
    auc, influence = auc_influences(y, scores)
    assert_score_interval(found, auc, influence @ influence, 1.8 * y.sum())


def test_a_fold_without_a_class_pools_the_rows():
    fold = np.where(Y, ROW % 4, ROW % 5)
    found = audited(Y, A, fold=fold).metrics["roc_auc"]
    auc, influence = auc_influences(Y, A)
    factor = 1 + 5 / 4
    assert found.pooled
    assert_score_interval(found, auc, influence @ influence * factor, 1.8 * 70 / factor)


@pytest.mark.parametrize(("positives", "pooled"), [(49, True), (50, False)])
def test_average_precision_is_pooled_under_25_positives_a_fold(positives, pooled):
    y, scores, _ = sample(100 - positives, positives)
    assert audited(y, scores, fold=ROW[:100] % 2).metrics["average_precision"].pooled == pooled


# Comparisons


def test_paired_delong():
    (first, of_a), (second, of_b) = auc_influences(Y, A), auc_influences(Y, B)
    gap, se = first - second, np.linalg.norm(of_a - of_b)
    for key, scale in ("roc_auc", 1), ("gini", 2):
        found = stats.compare(key, Y, A, B)
        assert (found.method, found.p_value) == ("paired_delong", close(2 * norm.sf(gap / se)))
        assert ends(found.difference) == close(scale * (gap + SIDES * Z * se))


@pytest.mark.parametrize(("only_a", "only_b"), [(9, 2), (0, 6), (4, 4), (1, 0), (0, 0)])
def test_mcnemar(only_a, only_b):
    a, b = Y ^ (only_b > ROW), Y ^ (only_a > ROW[::-1])
    found = stats.compare("accuracy", Y, a, b)
    assert (found.method, found.discordant) == ("mcnemar", (only_a, only_b))
    assert found.p_value == close(min(2 * binom.cdf(min(only_a, only_b), only_a + only_b, 0.5), 1))


@pytest.mark.parametrize(("count", "erratic"), [(3, False), (10, False), (5, True)])
def test_cv_influence(count, erratic):
    fold = np.argsort(np.argsort(Y, kind="stable")) % count
    other = np.where(fold == 0, 1 - A, A) if erratic else B
    (found,) = audit_scores(Y, {"a": A, "b": other}, fold=fold).record.comparisons
    gaps = [
        auc_influences(Y[own], A[own])[0] - auc_influences(Y[own], other[own])[0]
        for own in fold == np.arange(count)[:, None]
    ]
    of_rows = np.sum((auc_influences(Y, A)[1] - auc_influences(Y, other)[1]) ** 2)
    of_rows *= 1 + 0.45 * count / (count - 1)
    variance = max(of_rows, np.var(gaps, ddof=1) / count)
    share = of_rows / variance
    df = 1 / (share**2 / (1.8 * 70 / 2) + (1 - share) ** 2 / (count - 1))
    assert found.method == "cv_influence" and (df < 20 or not erratic)
    half = t.isf(0.025, df) * math.sqrt(variance)
    assert ends(found.difference) == close(np.mean(gaps) + SIDES * half)


def test_paired_influence():
    def difference(weight):
        return of_counts(f1)(weight) - of_counts(f1, B >= 0.5)(weight)

    gap, se, df = difference(None), np.linalg.norm(influences(difference)), 0.85 * 70 - 1
    found = stats.compare("f1", Y, A, B, threshold=0.5)
    assert (found.method, found.p_value) == ("paired_influence", close(2 * t.sf(gap / se, df)))
    assert ends(found.difference) == close(gap + SIDES * t.isf(0.025, df) * se)


def test_unpaired_delong():
    sides = (Y[:150], A[:150]), (Y[150:], B[150:])
    (first, of_a), (second, of_b) = (auc_influences(*side) for side in sides)
    gap, se = first - second, math.sqrt(of_a @ of_a + of_b @ of_b)
    df = se**4 / ((of_a @ of_a) ** 2 / 149 + (of_b @ of_b) ** 2 / 49)
    found = stats.compare_unpaired("roc_auc", *sides[0], *sides[1])
    assert (found.method, found.p_value) == ("unpaired_delong", close(2 * t.sf(abs(gap) / se, df)))
    assert ends(found.difference) == close(gap + SIDES * t.isf(0.025, df) * se)


def test_newcombe_gives_the_papers_example():
    """56/70 less 48/80, by method 10 of Newcombe (1998)."""
    sides = [(Y[:n], Y[:n] ^ (ROW[:n] >= hits)) for hits, n in [(56, 70), (48, 80)]]
    found = stats.compare_unpaired("accuracy", *sides[0], *sides[1])
    assert found.method == "newcombe"
    assert ends(found.difference) == pytest.approx((0.0524, 0.3339), abs=5e-5)
    assert found.p_value == close(2 * norm.sf(Z * 0.2 / (0.2 - found.difference.low)))


@pytest.mark.parametrize(("models", "skilled"), [(1, True), (2, False)])
def test_skill_is_corrected_for_the_number_of_models(models, skilled):
    y, scores, _ = sample(60, 40)
    shifts = (logit(scores) - y * step / 100 for step in range(200))
    # The first that is not clear of chance at 97.5%, which it still is at 95%.
    weak = next(s for s in shifts if stats.interval("roc_auc", y, s, level=0.975).low < 0.5)
    verdict = audit_scores(y, dict.fromkeys("ab"[:models], weak)).record.verdict
    assert bool(verdict.skilled) == skilled


@pytest.mark.parametrize(("wrong", "skilled"), [(80, True), (90, False)])
def test_hard_labels_have_skill_when_balanced_accuracy_is_clear_of_a_half(wrong, skilled):
    record = audit_scores(Y, pred={"a": Y ^ (wrong > ROW)}).record
    assert (record.models["a"].test.metrics["balanced_accuracy"].low > 0.5) == skilled
    assert bool(record.verdict.skilled) == skilled


def test_the_gate_reads_the_one_sided_bounds():
    new, old = audit_scores(Y, {"a": A, "b": B}), audit_scores(Y[:120], {"b": B[:120]})
    a, b, before = (
        one.record.models[name].test.metrics["roc_auc"]
        for one, name in [(new, "a"), (new, "b"), (old, "b")]
    )
    paired = new.record.comparisons[0].difference.one_sided[1]
    arms = b.value - b.one_sided[0], before.one_sided[1] - before.value
    unpaired = before.value - b.value + math.hypot(*arms)
    for slack in -1e-6, 1e-6:
        for found in (
            gate(new, model="a", require=f"roc_auc>={a.one_sided[0] - slack}"),
            gate(new, model="b", against="a", margin=paired + slack),
            gate(new, model="b", baseline=old, margin=unpaired + slack),
        ):
            assert bool(found) == (slack > 0)


# Thresholds, curves and probabilities


@pytest.mark.parametrize("weight", [np.ones(200), WEIGHT], ids=["plain", "weighted"])
def test_thresholds_against_trying_every_score(weight):
    cuts = np.sort(A)[::-1]
    flagged = cuts[:, None] <= A
    tp, fp = flagged @ (weight * Y), flagged @ (weight * (1 - Y))
    fn, tn = tp[-1] - tp, fp[-1] - fp
    for rule, merit in {
        "f1": f1(tn, fp, fn, tp),
        "youden": balanced_accuracy(tn, fp, fn, tp),
        "recall=0.9": tp / tp[-1] >= 0.9,
        "precision=0.8": tp * (tp / (tp + fp) >= 0.8),
        "specificity=0.95": tp * (tn / fp[-1] >= 0.95),
        "top=5%": (tp + fp) * (tp + fp <= 0.05 * weight.sum()),
        "cost:fp=1,fn=5": -(fp + 5 * fn),
    }.items():
        found, best = stats.best_threshold(rule, Y, A, weight=weight), np.argmax(merit)
        assert (found.threshold, found.midpoint) == close(
            (cuts[best], cuts[best : best + 2].mean())
        )
        assert (found.tp, found.fp, found.fn, found.tn) == close(
            [n[best] for n in (tp, fp, fn, tn)]
        )


def test_a_band_adds_the_noise_of_the_position_to_that_of_the_height():
    line = stats.band("roc", Y, A)
    for x, y, low, high in zip(line.x, line.y, line.low, line.high, strict=True):
        moved = np.interp(wilson(x, 130).round(14), line.x, line.y) - y
        arms = np.hypot(wilson(y, 70) - y, [min(moved[0], 0), max(moved[1], 0)])
        assert (low, high) == pytest.approx((y + SIDES * arms).clip(0, 1), abs=1e-9)


def test_gains_and_the_decision_curve(plain):
    caught = Y[np.argsort(-A)].reshape(10, 20).sum(axis=1)
    assert plain.gains.captured == close(caught.cumsum() / 70)
    assert plain.gains.lift == close(caught / 7)
    risks = np.r_[0.001, 0.002, 0.005, ROW[1:100] / 100]
    benefit = [np.mean((risk <= A) * np.where(Y, 1, -risk / (1 - risk))) for risk in risks]
    assert plain.decision_curve.thresholds == close(risks)
    assert plain.decision_curve.net_benefit == close(benefit)


def test_wald_intervals_of_calibration_against_statsmodels():
    from statsmodels.genmod.api import GLM, families

    def fit(columns, **offset):
        model = GLM(Y, np.column_stack(columns), families.Binomial(), **offset)
        return model.fit(cov_type="HC0", tol=1e-12).conf_int()

    found, ones = stats.calibration(Y, A), np.ones(200)
    assert found.slope.method == "wald"
    assert [*ends(found.intercept), *ends(found.slope)] == close(fit([ones, logit(A)]), 1e-5)
    assert ends(found.in_the_large) == close(fit([ones], offset=logit(A)), 1e-5)


def test_repeated_folds_and_importance():
    from sklearn.naive_bayes import GaussianNB

    features = np.column_stack([logit(A), logit(B)])
    settings = {"cv": 5, "repeats": 2, "importance": True, "jobs": 1}
    record = audit_models(features, Y, models={"m": GaussianNB()}, **settings).record
    part = record.models["m"].cv
    found, each = part.metrics["roc_auc"], part.folds["roc_auc"]
    half = t.isf(0.025, 9) * math.sqrt(np.var(each, ddof=1) * (1 / 10 + 1 / 4))
    assert (len(each), found.value) == (10, close(np.mean(each)))
    assert found.high == close(found.value + half)
    drop = next(iter(record.importance.drops.values()))
    assert drop.method == "wald"
    # Each of the 60 test rows is a group of its shuffles, and 21 of them are positive.
    welch = (1 / 21 + 1 / 39) ** 2 / (1 / (21**2 * 20) + 1 / (39**2 * 38))
    assert ends(drop) == close(drop.value + SIDES * t.isf(0.025, welch) * drop.se)


# Pinned numbers


def of_estimate(found):
    return [found.method, found.value, *ends(found), *(found.one_sided or ())]


def of_comparison(found):
    return [found.method, found.p_value, found.df, *of_estimate(found.difference)[1:]]


def of_line(line):
    """The number of points, and the mean of each coordinate."""
    return [len(line.x), *(np.mean(v) for v in (line.x, line.y, line.low, line.high) if len(v))]


def of_calibration(found):
    fits = {key: of_estimate(getattr(found, key)) for key in ("slope", "intercept", "in_the_large")}
    baselines = [found.baseline_brier, found.baseline_log_loss]
    return fits | {"reliability": of_line(found.reliability), "baselines": baselines}


def audit(y, *models, only=None, **settings):
    """The first model's figures, or ``only`` some of them, and the audit's comparisons."""
    record = audit_scores(y, dict(zip("ab", models, strict=False)), **settings).record
    part = record.models["a"].reported
    found = {key: of_estimate(one) for key, one in part.metrics.items() if key != "ks"}
    for key, one in part.per_class[-1].items() if part.per_class else ():
        found[f"last class's {key}"] = of_estimate(one)
    if part.roc:
        found |= {"roc": of_line(part.roc), "pr": of_line(part.pr)}
    if part.calibration:
        found |= of_calibration(part.calibration)
    if only is not None:
        found = {key: found[key] for key in only}
    for one in record.comparisons:
        found[f"{one.a} less {one.b}, {one.metric}"] = of_comparison(one)
    for group in record.subgroups[0].groups if record.subgroups else ():
        found[f"gap of {group.level}"] = of_comparison(group.gap) if group.gap else []
    if record.verdict.rows_to_settle:
        found["rows_to_settle"] = [record.verdict.rows_to_settle, record.verdict.gap_to_settle]
    return found


def many_classes(counts, **settings):
    random = np.random.RandomState(1)
    y = random.permutation(np.repeat(np.arange(len(counts)), counts))
    truth = np.eye(len(counts))[y]
    models = [softmax(random.normal(size=truth.shape) + by * truth, axis=1) for by in (1.8, 1.2)]
    return audit(y, *models, **settings)


def bootstraps(**settings):
    """These rest on the stream of NumPy's ``Generator.integers`` too."""
    area = {"max_fpr": 0.2, **settings}
    rounded = A.round(2), B.round(2)
    return {
        "partial_auc": of_estimate(stats.interval("partial_auc", Y, rounded[0], **area)),
        "brier": of_estimate(stats.interval("brier", Y, A, method="bootstrap", **settings)),
        "a less b": of_comparison(stats.compare("partial_auc", Y, *rounded, **area)),
        "b less a": of_comparison(stats.compare("partial_auc", Y, *rounded[::-1], **area)),
    }


def calibration(y, probabilities, **settings):
    return of_calibration(stats.calibration(y, probabilities, **settings))


def interval(*arguments, **settings):
    return {"interval": of_estimate(stats.interval(*arguments, **settings))}


def comparison(test, *arguments, **settings):
    return {"a less b": of_comparison(test(*arguments, **settings))}


TINY, LONG, LARGE = sample(3, 3, shift=1, seed=3), sample(240, 60), sample(35_000, 35_000)
FEW = ("roc_auc", "average_precision", "recall", "f1", "mcc", "log_loss")
CASES = {
    "plain": partial(audit, Y, A, B, only=["macro_f1", "pr", "reliability", "baselines"]),
    "level 80%": partial(audit, Y, A, B, level=0.8, only=[*FEW, "roc", "slope"]),
    "weights": partial(audit, Y, A, B, weight=WEIGHT, metric="average_precision"),
    "groups": partial(audit, Y, A, B, groups=GROUPS),
    "weights and groups": partial(
        audit, Y, A, B, weight=WEIGHT, groups=GROUPS, metric="brier", only=FEW
    ),
    "two groups": partial(audit, Y, A, B, groups=ROW // 150, metric="f1", only=FEW),
    "positives in few groups": partial(
        audit, np.sort(Y), A[np.argsort(Y, kind="stable")], groups=ROW // 20, only=FEW
    ),
    "ties": partial(audit, Y, A.round(1), B.round(1), only=[*FEW, "roc", "pr", "reliability"]),
    "long curves": partial(audit, *sample(900, 100)[:2], only=["roc", "pr", "reliability"]),
    "hard labels": partial(
        audit,
        Y.astype(str),
        *np.where([FLAGGED, B >= 0.5], "1", "0"),
        positive="1",
        only=["macro_f1"],
    ),
    "small sample": partial(audit, *sample(7, 4, seed=2)),
    "one positive": partial(audit, *sample(12, 1, shift=3), only=FEW),
    "perfect separation": partial(audit, *sample(20, 10, shift=12)),
    "one of two is perfect": partial(audit, *sample(20, 10, shift=5), only=["roc_auc"]),
    "perfectly wrong": partial(
        audit, *sample(20, 10, shift=-12)[:2], only=[*FEW, "positive_likelihood_ratio"]
    ),
    "no variance": partial(audit, Y, 0.2 + 0.6 * Y, np.full(200, 0.6), only=["brier", "log_loss"]),
    "three classes": partial(many_classes, [90, 70, 40]),
    "a class of two rows": partial(many_classes, [40, 30, 8, 2], metric="f1", only=FEW),
    "classes, weights and groups": partial(
        many_classes, [90, 70, 40], weight=WEIGHT, groups=GROUPS
    ),
    "classes in folds": partial(many_classes, [90, 70, 40], fold=ROW % 5, only=FEW),
    "3 folds": partial(audit, Y, A, B, fold=ROW % 3, only=FEW),
    "10 folds": partial(audit, Y, A, B, fold=ROW % 10, only=[*FEW, "gini"]),
    "folds of groups": partial(
        audit, Y, A, B, fold=GROUPS % 5, groups=GROUPS, weight=WEIGHT, only=FEW
    ),
    "pooled folds": partial(audit, *sample(54, 6), fold=ROW[:60] % 10, only=FEW),
    "cross-fitted threshold": partial(audit, Y, A, threshold="f1", only=["recall", "precision"]),
    "threshold from other folds": partial(
        audit, Y, A, threshold="recall>=0.9", fold=ROW % 5, only=["recall"]
    ),
    "two subgroups": partial(audit, Y, A, by={"site": ROW // 120}, only=[]),
    "uneven subgroups": partial(
        audit, Y, A, by={"site": np.digitize(ROW, [90, 141, 171])}, weight=WEIGHT, only=[]
    ),
    "bootstrap of rows": bootstraps,
    "bootstrap of weighted groups": partial(
        bootstraps, weight=WEIGHT, groups=GROUPS, replicates=200
    ),
    "bootstrap without ties": partial(interval, "partial_auc", Y, A, max_fpr=0.3, replicates=166),
    "bootstrap of weighted counts": partial(
        interval, "f1", Y, A, threshold=0.5, weight=WEIGHT, method="bootstrap"
    ),
    "bootstrap of many rows": partial(
        interval, "brier", *LARGE[:2], method="bootstrap", replicates=20
    ),
    "bootstrap of equal models": partial(
        comparison, stats.compare, "roc_auc", Y, A, A, method="bootstrap"
    ),
    "everything flagged": partial(
        interval, "positive_likelihood_ratio", Y, A, threshold=0, weight=WEIGHT
    ),
    "kappa of one class": partial(interval, "kappa", [0] * 9, [0] * 7 + [1] * 2),
    "log loss of two groups": partial(interval, "log_loss", Y, A, groups=ROW // 150, level=0.9999),
    "the same ranking twice": partial(audit, Y, A, A**2, only=[]),
    "unpaired, two groups": partial(
        comparison, stats.compare_unpaired, "roc_auc", Y, A, Y, B, groups=(ROW // 150, ROW % 2)
    ),
    "unpaired, cut to the range": partial(
        comparison, stats.compare_unpaired, "roc_auc", *TINY[:2], *TINY[::2], level=0.9999
    ),
    "thinned curves": partial(audit, *LONG[:2], only=["roc", "pr"]),
    "thinned curves with a large tie": partial(
        audit,
        LARGE[0][:3000],
        np.where(np.arange(3000) < 300, 0.45, LARGE[1][:3000]),
        only=["roc", "pr"],
    ),
    "everything flagged, in groups": partial(
        interval, "positive_likelihood_ratio", Y, A, threshold=0, weight=B, groups=GROUPS
    ),
    "a class that is only predicted": partial(
        audit,
        np.array(list("abc"))[ROW % 3],
        np.array(list("abcd"))[np.where(ROW < 9, 3, ROW % 3)],
        labels=list("abcd"),
        only=["f1", "last class's f1"],
    ),
    "bootstrap of two groups": partial(
        interval, "brier", Y, A, groups=ROW // 150, method="bootstrap"
    ),
    "one group": partial(interval, "roc_auc", Y, A, groups=0 * ROW),
    "many rows to calibrate": partial(calibration, *LARGE[:2]),
    "probabilities of 0 and 1": partial(calibration, Y, (1.4 * A - 0.2).clip(0, 1)),
    "no slope, in groups": partial(calibration, Y, 0.2 + 0.6 * Y, groups=GROUPS),
    "few rows to calibrate": partial(calibration, Y[:74], A[:74]),
    "extreme probabilities": partial(calibration, Y, expit(12 * logit(A)).round(12)),
}


@pytest.mark.parametrize("case", CASES)
def test_pinned_numbers(case):
    expected = json.loads(PINNED.read_text())[case]
    near = partial(pytest.approx, rel=1e-6, abs=1e-9, nan_ok=True)
    assert CASES[case]() == {
        key: [near(cell) if isinstance(cell, float) else cell for cell in row]
        for key, row in expected.items()
    }


if __name__ == "__main__":

    def line(key, row):
        rounded = [float(f"{cell:.8g}") if isinstance(cell, float) else cell for cell in row]
        return f'  "{key}": {json.dumps(rounded)}'

    blocks = {
        case: ",\n".join(map(line, *zip(*run().items(), strict=True)))
        for case, run in CASES.items()
    }
    body = ",\n".join(f'"{case}": {{\n{block}\n}}' for case, block in blocks.items())
    PINNED.write_text(f"{{\n{body}\n}}\n")
