import math

import numpy as np
import pytest
from scipy.stats import norm
from scipy.stats import t as student
from sklearn.metrics import average_precision_score, roc_auc_score

from mlaudit import InputError, audit_scores, metrics, stats
from tests.helpers import A, Y, codes, draw


def test_statuses():
    y, strong, twin, weak = draw(600, shifts=(1.5, 1.5, 0.5))
    noise = np.random.default_rng(1).random(600)
    assert audit_scores(y, strong).verdict.status == "single"
    assert audit_scores(y, {"a": noise, "b": noise[::-1]}).verdict.status == "no_skill"
    won = audit_scores(y, {"weak": weak, "strong": strong}).verdict
    assert (won.status, won.best, won.tied, won.optimistic) == ("winner", "strong", [], True)
    tie = audit_scores(y, {"weak": weak, "strong": strong, "twin": twin}).verdict
    assert (tie.status, sorted(tie.tied)) == ("tie", ["strong", "twin"])
    assert tie.rows_to_settle > 600
    same = audit_scores(y, {"a": strong, "b": strong}).verdict
    assert (same.status, same.rows_to_settle) == ("tie", None)


def test_the_deciding_metric_and_its_reason():
    def decided(*arguments, **keywords):
        verdict = audit_scores(*arguments, **keywords).verdict
        return verdict.metric, verdict.metric_reason

    y, good, poor = draw()
    assert decided(y, good) == ("roc_auc", "common_positives")
    assert decided(*draw(prevalence=0.05)[:2]) == ("average_precision", "rare_positives")
    assert decided(y, good, threshold="cost:fp=3,fn=1")[1] == "costs"
    assert decided(y, pred=good > 0.5) == ("macro_f1", "hard_labels")
    assert audit_scores(y, {"poor": poor, "good": good}, metric="log_loss").verdict.best == "good"
    with pytest.raises(InputError, match="no probabilities"):
        audit_scores(y, good * 10, metric="brier")


def test_audit_and_one_line_functions_agree():
    y, first, second = draw()
    facts = {"groups": np.arange(400) // 3, "weight": 1 + np.arange(400) % 4}
    audit = audit_scores(y, {"a": first, "b": second}, **facts)
    for key in "roc_auc", "average_precision", "brier", "f1":
        alone = stats.interval(key, y, first, threshold=0.5 if key == "f1" else None, **facts)
        found = audit.models["a"].test.metrics[key]
        assert (found.low, found.high) == pytest.approx((alone.low, alone.high))
    alone = stats.compare("roc_auc", y, first, second, **facts)
    assert audit.record.comparisons[0].p_value == pytest.approx(alone.p_value)


def test_hard_labels_get_mcnemars_test():
    y, first, second = draw()
    audit = audit_scores(y, pred={"a": first > 0.5, "b": second > 0.5})
    assert [found.method for found in audit.record.comparisons] == ["paired_influence", "mcnemar"]
    assert audit.models["a"].test.metrics["roc_auc"].reason == "needs_scores"


def test_folds_use_the_corrected_t_and_never_undercut_fixed_scores():
    y, scores, _ = draw(2000)
    fold = np.arange(2000) % 10
    scores = scores + np.random.default_rng(0).normal(size=2000) * fold / 10
    by_fold = [roc_auc_score(y[fold == k], scores[fold == k]) for k in range(10)]
    half = student.ppf(0.975, 9) * math.sqrt((1 / 10 + 1 / 9) * np.var(by_fold, ddof=1))
    audit = audit_scores(y, scores, fold=fold)
    found = audit.models["model"].cv.metrics["roc_auc"]
    assert (found.low, found.high) == pytest.approx(np.mean(by_fold) + np.array([-half, half]))
    assert "unstable_folds" in codes(audit)
    perfect = audit_scores(y, y + scores / 100, fold=fold).models["model"].cv.metrics["roc_auc"]
    assert perfect.low < perfect.value == 1


def test_each_figure_says_whether_it_is_pooled():
    y, scores = [0, 0, 1, 1] * 2, [0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9]
    metrics = audit_scores(y, scores, fold=[1] * 4 + [2] * 4).models["model"].cv.metrics
    assert (metrics["roc_auc"].value, metrics["roc_auc"].pooled) == (1, False)
    assert metrics["average_precision"].pooled
    assert metrics["average_precision"].value == pytest.approx(average_precision_score(y, scores))
    assert audit_scores(y, scores).models["model"].test.metrics["roc_auc"].value == 0.75


def test_no_mean_skips_a_fold_without_positives():
    y = (np.arange(50) < 3).astype(int)
    audit = audit_scores(y, 10.0 * y + np.arange(50) / 50, fold=np.arange(50) % 5)
    part = audit.models["model"].cv
    assert np.isnan(part.folds["roc_auc"]).sum() == 2
    assert (part.metrics["roc_auc"].value, part.metrics["roc_auc"].pooled) == (1, True)
    (finding,) = (f for f in audit.findings if f.code == "incomplete_folds")
    assert "3 of 5 folds" in finding.words("text").render()


def test_a_perfect_model_beats_a_constant_one_without_a_p_value():
    y = np.arange(60) >= 30
    audit = audit_scores(y, {"perfect": np.arange(60), "constant": np.full(60, 2)})
    assert audit.verdict.status == "winner" and "no_variance" in codes(audit)
    assert audit.to_dict()["comparisons"][0]["p_value"] is None


def test_settings_do_not_outlive_their_call():
    def auc(**keywords):
        return audit_scores(Y, A, **keywords).models["model"].test.metrics["roc_auc"].value

    assert (auc(positive=1), auc(positive=0)) == pytest.approx((0.96, 0.04))
    with pytest.raises(InputError, match='no class "2"'):
        auc(positive=2)


def test_the_corrected_score_is_that_of_resampling_the_rows():
    y, *scores = draw(500, shifts=(1.0,) * 6)
    audit = audit_scores(y, dict(zip("abcdef", scores, strict=True)))
    rng, left_out = np.random.default_rng(0), []
    for times in rng.multinomial(500, np.full(500, 1 / 500), 600):
        picked = max(scores, key=lambda own: metrics.roc_auc_score(y, own, sample_weight=times))
        left_out.append(metrics.roc_auc_score(y[times == 0], picked[times == 0]))
    found, own = audit.verdict.corrected, audit.models[audit.verdict.best].test.metrics["roc_auc"]
    assert found.value == pytest.approx(np.mean(left_out), abs=0.004)
    assert found.value < own.value - 0.01 and found.low < own.low and found.high == own.high
    assert f"corrected, it is {found.value:.3f}" in str(audit)
    floor = f"roc_auc>={own.one_sided[0] - 0.001}"
    assert audit.gate(require=floor, model=audit.verdict.best) and not audit.gate(require=floor)


def test_a_clear_winner_or_a_copy_needs_no_correction_and_a_loss_is_raised():
    y, strong, twin, weak = draw(2000, shifts=(1.5, 1.5, 0.3))
    for rival in weak, strong:
        audit = audit_scores(y, {"a": strong, "b": rival})
        assert audit.verdict.corrected.value == pytest.approx(roc_auc_score(y, strong))
        assert "optimistic" not in str(audit)
    audit = audit_scores(y, {"a": strong, "b": twin}, metric="brier")
    best = audit.models[audit.verdict.best].test.metrics["brier"]
    assert audit.verdict.corrected.value > best.value
    assert audit_scores(y, strong).verdict.corrected is None


def test_rows_to_settle_names_its_gap_and_is_steady_on_like_samples():
    ties = []
    for seed in range(8):
        y, a, b = draw(600, shifts=(1.2, 1.2), seed=seed)
        audit = audit_scores(y, {"a": a, "b": b})
        if (verdict := audit.verdict).status == "tie":
            se = audit.record.comparisons[0].difference.se * math.sqrt(600 / verdict.rows_to_settle)
            assert 0.8 < norm.cdf(verdict.gap_to_settle / se - 1.96) < 0.9
            assert f"differ by 0.02 or more, about {verdict.rows_to_settle:,} rows" in str(audit)
            ties.append(verdict.rows_to_settle)
    assert len(ties) > 5 and max(ties) < 1.5 * min(ties)
