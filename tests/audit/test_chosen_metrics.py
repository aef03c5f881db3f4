"""Metrics that a job asks for: the user's own, cost, top-k, ordinal kappas, and a prevalence."""

import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import metrics as sk

import mlaudit
from mlaudit import InputError, audit_scores, stats

pytestmark = pytest.mark.filterwarnings("ignore::mlaudit.MlauditWarning", "ignore::UserWarning")


def figure(audit, key, model=None):
    return audit.models[model or audit.verdict.best].reported.metrics[key]


@pytest.fixture
def loans():
    rng = np.random.default_rng(0)
    bad = rng.random(600) < 0.3
    return pd.DataFrame(
        {
            "y": np.where(bad, "bad", "good"),
            "strong": expit(2.5 * bad + rng.normal(size=600) - 1.7),
            "weak": expit(0.8 * bad + rng.normal(size=600) - 1),
            "Loan Amount": rng.lognormal(4, 1, 600),
            "region": rng.choice(["north", "south"], 600),
            "branch": rng.integers(40, size=600),
            "fold": np.arange(600) % 5,
            "w": rng.uniform(0.5, 2, 600),
        }
    )


def of_loans(loans, **options):
    return audit_scores(loans, "y", score=["weak", "strong"], positive="bad", **options)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 2**16), st.integers(3, 7), st.booleans())
def test_multiclass_figures_are_scikit_learns(seed, classes, weighted):
    rng = np.random.default_rng(seed)
    y = np.append(np.arange(classes), rng.integers(classes, size=40))
    shares = rng.dirichlet(np.ones(classes), len(y))
    said, w = shares.argmax(axis=1), rng.uniform(0.1, 3, len(y)) if weighted else None
    audit = audit_scores(y, proba=shares, weight=w)
    expected = {
        "micro_f1": sk.f1_score(y, said, average="micro", sample_weight=w),
        "weighted_f1": sk.f1_score(y, said, average="weighted", sample_weight=w),
        "linear_kappa": sk.cohen_kappa_score(y, said, weights="linear", sample_weight=w),
        "quadratic_kappa": sk.cohen_kappa_score(y, said, weights="quadratic", sample_weight=w),
        "top_2_accuracy": sk.top_k_accuracy_score(y, shares, k=2, sample_weight=w),
    }
    for key, value in expected.items():
        alone = stats.interval(key, y, shares if "top" in key else said, weight=w)
        assert [figure(audit, key).value, alone.value] == pytest.approx([value] * 2, abs=1e-12), key
        assert alone.low < alone.high


def test_tied_classes_share_the_top_places():
    y = [0, 0, 0, 1, 2, 3]
    assert stats.interval("top_2_accuracy", y, np.full((6, 4), 0.25)).value == 0.5
    with pytest.raises(InputError, match="more than 4 classes"):
        audit_scores(y, proba=np.full((6, 4), 0.25), metric="top_4_accuracy")


def test_near_misses_win_on_ratings():
    rng = np.random.default_rng(1)
    y = rng.integers(1, 6, 500)
    near = np.clip(y + rng.choice([-1, 0, 1], 500, p=[0.25, 0.5, 0.25]), 1, 5)
    wild = np.where(rng.random(500) < 0.65, y, rng.integers(1, 6, 500))
    models = {"near": near, "wild": wild}
    assert audit_scores(y, pred=models, metric="kappa").verdict.best == "wild"
    verdict = audit_scores(y, pred=models, metric="quadratic_kappa").verdict
    assert (verdict.best, verdict.status) == ("near", "winner")


def test_words_have_no_order_of_their_own():
    y = ["low", "mid", "high"] * 10
    with pytest.raises(InputError, match="lowest to highest"):
        audit_scores(y, pred=y[::-1], metric="quadratic_kappa")
    said, order = [*y[1:], "low"], ["low", "mid", "high"]
    expected = sk.cohen_kappa_score(y, said, labels=order, weights="linear")
    assert stats.interval("linear_kappa", y, said, labels=order).value == pytest.approx(expected)


def test_each_model_has_its_own_threshold(loans):
    audit = of_loans(loans, threshold={"weak": 0.4, "strong": "youden"})
    assert [m.threshold.rule for m in audit.models.values()] == ["fixed", "youden"]
    assert audit.record.run.options["threshold"] == ["weak=0.4", "strong=youden"]
    assert (audit.predictions["weak_pred"] == "bad").sum() == (loans.weak >= 0.4).sum()
    mixed = of_loans(loans, threshold=["recall=0.9", "strong=recall>=0.8"])
    assert [m.threshold.demand for m in mixed.models.values()] == ["recall=0.9", "recall>=0.8"]
    for rules, cause in (["wek=0.4"], "no model"), ([0.3, 0.4], "Two threshold rules"):
        with pytest.raises(InputError, match=cause):
            of_loans(loans, threshold=rules)


def test_a_cost_rule_ranks_by_cost():
    y = np.repeat([0, 1], 200)
    timid, eager = y * (np.arange(400) % 4 > 0), y | (np.arange(400) % 3 == 0)
    audit = audit_scores(y, pred={"timid": timid, "eager": eager}, threshold="cost:fp=1,fn=10")
    assert (audit.verdict.metric, audit.verdict.best) == ("cost", "eager")
    assert figure(audit, "cost", "timid").value == pytest.approx(50 * 10 / 400)
    assert audit.gate(require="cost<=0.5")
    assert stats.interval("cost", y, timid, fp=1, fn=np.full(400, 10)).value == pytest.approx(1.25)
    with pytest.raises(InputError, match="what the errors cost"):
        audit_scores(y, pred=timid, metric="cost")


def test_costs_from_a_column(loans):
    audit = of_loans(loans, threshold="cost:fp=20,fn=Loan Amount", by="region")
    rows, bad, amounts = audit.predictions, loans.y == "bad", loans["Loan Amount"]

    def cost(flagged):
        return np.where(flagged == bad, 0, np.where(bad, amounts, 20)).mean()

    assert figure(audit, "cost").value == pytest.approx(cost(rows.strong_pred == "bad"))
    cheapest = min(cost(loans.strong >= cut) for cut in loans.strong)
    assert cost(loans.strong >= audit.models["strong"].threshold.value) == pytest.approx(cheapest)
    assert audit.gate(require="cost<=40", each="region")
    with pytest.raises(InputError, match="Loan Amount"):
        stats.best_threshold("cost:fp=20,fn=Loan Amount", bad, loans.strong)


def test_predictive_values_at_a_prevalence():
    y, said = np.repeat([1, 1, 0, 0], [231, 27, 32, 54]), np.repeat([1, 0, 1, 0], [231, 27, 32, 54])
    audit = audit_scores(y, pred=said, prevalence=0.1)
    sensitivity, specificity = 231 / 258, 54 / 86
    odds = sensitivity / (1 - specificity) / 9
    ppv = figure(audit, "ppv_at_prevalence")
    assert ppv.value == pytest.approx(odds / (1 + odds))
    spread = np.sqrt((1 - sensitivity) / 231 + specificity / 32)  # Mercaldo's standard error
    ends = expit(np.log(odds) + 1.96 * spread * np.array([-1, 1]))
    assert [ppv.low, ppv.high] == pytest.approx(ends, abs=0.002)
    cleared = 0.9 * specificity
    npv = cleared / (cleared + 0.1 * (1 - sensitivity))
    assert figure(audit, "npv_at_prevalence").value == pytest.approx(npv)
    ratio = figure(audit, "diagnostic_odds_ratio")
    assert ratio.value == pytest.approx(231 * 54 / (27 * 32))
    assert ratio.se / ratio.value == pytest.approx(np.sqrt(1 / 231 + 1 / 27 + 1 / 32 + 1 / 54))


def test_no_false_alarm_leaves_the_predictive_value_in_doubt():
    y, said = np.repeat([1, 1, 0], [30, 10, 50]), np.repeat([1, 0, 0], [30, 10, 50])
    ppv = stats.interval("ppv_at_prevalence", y, said, prevalence=0.01)
    assert ppv.value == 1 and ppv.low < 0.1
    with pytest.raises(InputError, match="no false positive"):
        audit_scores(y, pred={"a": said, "b": said[::-1]}, metric="diagnostic_odds_ratio")


def regret(y_true, y_pred):
    return np.mean(
        5 * (y_true == "bad") * (y_pred != "bad") + (y_true != "bad") * (y_pred == "bad")
    )


def profit(y_true, y_pred):
    return 3 * np.sum((y_true == "good") & (y_pred == "good")) - 9 * np.sum(y_true != y_pred)


@pytest.mark.parametrize(
    ("metric", "key", "oracle"),
    [
        (regret, "regret", regret),
        (profit, "profit", profit),
        (sk.f1_score, "f1_score", partial(sk.f1_score, pos_label="bad")),
        (
            sk.make_scorer(sk.fbeta_score, beta=2),
            "fbeta_score",
            partial(sk.fbeta_score, beta=2, pos_label="bad"),
        ),
        (sk.make_scorer(regret, greater_is_better=False), "regret", regret),
    ],
)
def test_own_metrics_rank_whichever_way_is_better(loans, metric, key, oracle):
    audit = of_loans(loans, metric=metric, by="region", threshold=0.5)
    assert (audit.verdict.metric, audit.verdict.best, audit.verdict.status) == (
        key,
        "strong",
        "winner",
    )
    said = np.where(loans.strong >= 0.5, "bad", "good")
    assert figure(audit, key).value == pytest.approx(oracle(loans.y.to_numpy(), said))
    north = (loans.region == "north").to_numpy()
    in_north = audit.record.subgroups[0].groups[0].metrics[key].value
    assert in_north == pytest.approx(oracle(loans.y.to_numpy()[north], said[north]))


@pytest.mark.parametrize("design", [{}, {"groups": "branch"}, {"weight": "w"}, {"fold": "fold"}])
@pytest.mark.parametrize(
    ("metric", "key"),
    [(sk.f1_score, "f1"), (sk.matthews_corrcoef, "mcc"), (sk.roc_auc_score, "roc_auc")],
)
def test_own_metrics_are_as_sure_as_their_built_in_twins(loans, metric, key, design):
    own, built_in = (of_loans(loans, metric=m, threshold=0.5, **design) for m in (metric, key))
    found, expected = figure(own, own.verdict.metric), figure(built_in, key)
    assert found.value == pytest.approx(expected.value)
    assert found.high - found.low == pytest.approx(expected.high - expected.low, rel=0.3)
    gaps = [audit.record.comparisons[0].difference.se for audit in (own, built_in)]
    assert gaps[0] == pytest.approx(gaps[1], rel=0.2)


def test_an_audit_with_an_own_metric_gates_without_its_code(loans, tmp_path):
    of_loans(loans, metric=regret, by="region", threshold=0.5).save(tmp_path)
    command = [sys.executable, "-m", "mlaudit", "gate", tmp_path, "--require", "regret<=1"]
    assert subprocess.run([*command, "--each", "region"], capture_output=True).returncode == 0
    audit = mlaudit.load(tmp_path)
    assert audit.gate(model="strong", against="weak", margin=0)
    assert not audit.gate(model="weak", against="strong", margin=0)
    assert "regret" in str(audit)
    with pytest.raises(InputError, match="does not hold the same"):
        audit.gate(baseline=of_loans(loans), margin=0.1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"metric": sk.make_scorer(regret)}, "greater_is_better=False"),
        ({"metric": regret, "weight": "w"}, "sample_weight"),
        ({"metric": sk.fbeta_score}, "beta"),
        ({"metric": "nowhere:regret"}, "cannot be loaded"),
        ({"metric": 3}, "make_scorer"),
    ],
)
def test_own_metrics_that_cannot_work_are_refused(loans, options, cause):
    with pytest.raises(InputError, match=cause):
        of_loans(loans, **options)


@pytest.mark.parametrize(
    "options", [{"metric": regret}, {"threshold": "cost:fp=20,fn=Loan Amount"}]
)
def test_fitted_models_are_judged_by_them_too(loans, options):
    table = loans[["y", "strong", "weak", "Loan Amount"]]
    audit = mlaudit.audit_models(
        table, "y", positive="bad", models=["baseline", "logistic"], cv=3, jobs=1,
        importance=True, learning_curve=True, **options,
    )  # fmt: skip
    assert audit.verdict.best == "logistic"
    assert next(iter(audit.record.importance.drops)) == "strong"
    assert audit.record.learning_curve.metric == audit.verdict.metric != "roc_auc"


def test_the_gate_tells_two_metrics_of_one_name_apart(loans):
    two, half, again = (
        of_loans(loans, metric=sk.make_scorer(sk.fbeta_score, beta=beta)) for beta in (2, 0.5, 2)
    )
    assert two.gate(baseline=again, margin=0.2)
    with pytest.raises(InputError, match="does not hold the same"):
        two.gate(baseline=half, margin=0.2)


def test_a_metric_that_expects_other_labels_is_refused(loans):
    with pytest.raises(InputError, match="same value"):
        of_loans(loans, metric=lambda y, said: np.mean((y == 1) & (said == 0)))


def test_diagnostic_figures_agree_when_rows_go_unanswered():
    y, said = np.repeat([1, 0], 100), np.repeat([1, 0, 9, 1, 0, 9], [80, 10, 10, 5, 75, 20])
    found = audit_scores(y, pred=said, prevalence="2%").metrics()
    assert (found["recall"], found["specificity"], found["false_positive_rate"]) == (
        0.8,
        0.75,
        0.25,
    )
    assert found["positive_likelihood_ratio"] == pytest.approx(3.2)
    assert found["diagnostic_odds_ratio"] == pytest.approx(3.2 / found["negative_likelihood_ratio"])


def test_cost_is_shown_by_group_and_by_sample(loans, tmp_path):
    loans["part"] = np.where(loans.fold < 3, "dev", "test")
    of_loans(loans, threshold="cost:fp=1,fn=4", by="region", sample="part").save(tmp_path, "en")
    lines = (tmp_path / "report.md").read_text(encoding="utf-8").splitlines()
    for start in "| Group", "| Sample":
        assert any(line.startswith(start) and "| Cost" in line for line in lines)
