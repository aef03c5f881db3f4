from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import beta, norm

from mlaudit import Audit, InputError, audit_models, audit_scores, gate, stats
from mlaudit.audit.record import ModelResult
from mlaudit.core.records import Failure
from tests.helpers import draw

TRUTH, GOOD, POOR = draw(1000, shifts=(1.5, 0.8))


@pytest.fixture(scope="module")
def audit():
    return audit_scores(TRUTH, {"good": GOOD, "poor": POOR, "copy": GOOD})


def outcome(result):
    (check,) = result.checks
    assert bool(result) == (check.outcome == "passed")
    assert all(message.render("zh") != message.render("en") for message in result.words())
    return check.outcome


def test_a_floor_is_judged_by_clopper_pearson(audit):
    (_, _), (fn, tp) = audit.models["good"].test.confusion
    low, high = beta.ppf(0.05, tp, fn + 1), beta.ppf(0.95, tp + 1, fn)
    for floor, expected in [
        (low - 1e-6, "passed"),
        (low + 1e-6, "inconclusive"),
        (high - 1e-6, "inconclusive"),
        (high + 1e-6, "failed"),
    ]:
        assert outcome(gate(audit, require=f"recall>={floor}")) == expected
    assert gate(audit, require=f"recall>={low + 0.01}").checks[0].rows_to_settle > 1000


def test_a_ceiling(audit):
    assert outcome(gate(audit, require="brier<=0.2")) == "passed"
    assert outcome(gate(audit, require="log_loss ≤ 10%")) == "failed"


def test_against_is_a_one_sided_paired_test(audit):
    gap = stats.compare("roc_auc", TRUTH, GOOD, POOR).difference
    assert outcome(gate(audit, against="poor", margin=0)) == "passed"
    assert outcome(gate(audit, model="poor", against="good", margin=0.01)) == "failed"
    enough = gap.value + norm.ppf(0.95) * gap.se
    assert (
        outcome(gate(audit, model="poor", against="good", margin=enough * 0.99)) == "inconclusive"
    )
    assert outcome(gate(audit, model="poor", against="good", margin=enough * 1.05)) == "passed"
    assert outcome(gate(audit, model="copy", against="good", margin=0)) == "passed"


def test_a_loss_is_worse_when_higher():
    audit = audit_scores(TRUTH, {"good": GOOD, "poor": POOR}, metric="brier")
    assert gate(audit, model="good", against="poor", margin=0)
    assert outcome(gate(audit, model="poor", against="good", margin=0.001)) == "failed"


def test_baseline_is_unpaired_and_notices_the_same_rows(audit):
    same = gate(audit, baseline=audit_scores(TRUTH, POOR), margin=0.01)
    assert outcome(same) == "passed" and same.same_rows and "against=" in repr(same)
    other = gate(audit, baseline=audit_scores(*draw(1000, seed=1)[:2]), margin=0.001)
    assert outcome(other) == "inconclusive" and not other.same_rows


def test_what_never_passes(audit):
    record = audit.record
    untrusted = Audit(replace(record, verdict=replace(record.verdict, status="untrusted")))
    assert gate(untrusted, require="recall>=0").obstacles == ["untrusted"]
    assert not gate(audit, baseline=untrusted, margin=1)
    failed = ModelResult("failed", failure=Failure("raised", 1, "boom"))
    broken = Audit(replace(record, models=record.models | {"new": failed}))
    assert not gate(broken, model="new", require="recall>=0")
    assert outcome(gate(broken, against="new", margin=1)) == "undefined"
    silent = audit_scores(TRUTH, pred=np.zeros(1000, int))
    assert outcome(gate(silent, require="precision>=0")) == "undefined"


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({}, "nothing to check"),
        ({"against": "poor"}, "margin=0.01"),
        ({"against": "poor", "margin": -1}, "zero or more"),
        ({"against": "pour", "margin": 0}, "no model"),
        ({"model": "poor", "against": "poor", "margin": 0}, "itself"),
        ({"require": "recall"}, "not a requirement"),
        ({"require": "recall>=80"}, "range"),
    ],
)
def test_bad_usage(audit, keywords, cause):
    with pytest.raises(InputError, match=cause):
        gate(audit, **keywords)


def test_a_model_without_skill_passes_nothing():
    noise = 0.6 + 0.3 * np.random.default_rng(5).random(1000)
    audit = audit_scores(TRUTH, {"good": GOOD, "noise": noise})
    result = gate(audit, model="noise", require="recall>=0.9")
    assert (result.checks[0].outcome, result.obstacles) == ("passed", ["no_skill"])
    assert not result and "guessing" in repr(result)
    assert not gate(audit, model="noise", against="good", margin=1)


def test_flagging_every_row_does_not_meet_a_demand_for_recall():
    audit = audit_scores(TRUTH, GOOD, threshold=0)
    assert gate(audit, require="recall>=0.9").obstacles == ["no_skill_at_threshold"]
    assert gate(audit, require="roc_auc>=0.7")
    assert gate(audit_scores(TRUTH, GOOD, threshold="recall>=0.99"), require="recall>=0.9")


def test_a_baseline_that_leads_is_the_model_that_is_judged():
    y, scores = draw(600, prevalence=0.1, shifts=(0.8,))
    options = {"models": "tree", "metric": "specificity", "cv": 3, "jobs": 1}
    audit = audit_models(scores[:, None], y, by={"half": np.arange(600) % 2}, **options)
    result = audit.gate(require="accuracy>=0.7")
    assert (audit.verdict.best, result.model, result.obstacles) == (*["baseline"] * 2, ["no_skill"])
    assert set(audit.subgroups()["model"]) == {"baseline"}


def test_skill_must_hold_on_the_rows_that_the_gate_reads():
    X = GOOD[:, None]
    audit = audit_models(
        X[:700], TRUTH[:700], test=(X[700:], 1 - TRUTH[700:]), models="logistic", cv=3, jobs=1
    )
    assert audit.gate(require="brier<=0.9").obstacles == ["no_skill"]


def test_a_two_sided_ks_saved_by_an_earlier_release_is_not_believed():
    record = audit_scores(TRUTH, -GOOD).record
    assert outcome(gate(Audit(record), require="ks>=0.2")) == "failed"
    record.models["model"].test.metrics["ks"] = (
        audit_scores(TRUTH, GOOD).models["model"].test.metrics["ks"]
    )
    assert outcome(gate(Audit(record), require="ks>=0.2")) == "undefined"


def test_a_model_is_held_to_its_own_past_or_else_to_the_earlier_best(audit):
    def earlier(name, past):
        now = audit_scores(TRUTH, {name: POOR})
        return gate(now, baseline=past, margin=0.06).checks[0]

    assert (earlier("poor", audit).other, earlier("poor", audit).value) == ("poor", 0)
    assert (earlier("other", audit).other, earlier("other", audit).outcome) == ("good", "failed")
    failed = ModelResult("failed", failure=Failure("raised", 1, "boom"))
    past = Audit(replace(audit.record, models=audit.models | {"new": failed}))
    assert earlier("new", past).other == "good"
    assert earlier("model", audit_scores(TRUTH, POOR, metric="brier")).metric == "roc_auc"
    for cause, other in [("weighted", {"weight": 1 + TRUTH}), ("classes", {"positive": 0})]:
        with pytest.raises(InputError, match=cause):
            earlier("model", audit_scores(TRUTH, POOR, **other))


def test_the_gap_that_more_rows_would_reveal_fits_the_metrics_range():
    y = np.arange(200) % 2
    result = gate(audit_scores(y, pred=y), require="recall>=0.99")
    assert outcome(result) == "inconclusive" and result.checks[0].gap_to_settle == 0.005
    assert "clears the limit by 0.005 or more" in repr(result)
    assert gate(audit_scores(y, pred=y), require="recall>=1").checks[0].rows_to_settle is None


def test_flagging_every_label_does_not_pass_a_demand_on_recall():
    truth, scores = np.column_stack([TRUTH, TRUTH[::-1]]), np.column_stack([GOOD, POOR[::-1]])
    everything = gate(audit_scores(truth, scores, threshold=0), require="recall>=0.9")
    assert everything.obstacles == ["no_skill_at_threshold"]
    assert gate(audit_scores(truth, scores, threshold=0.05), require="recall>=0.9")


@pytest.mark.parametrize("sample", [None, "later"])
def test_always_naming_the_commonest_of_several_classes_does_not_pass(sample):
    random = np.random.default_rng(0)
    truth = random.choice(3, 3000, p=[0.94, 0.03, 0.03])
    shares = random.dirichlet([1, 1, 1], 3000) + np.eye(3)[truth] * 1.5
    for bias, obstacles in (0, []), (3, ["no_skill_at_threshold"]):
        biased = (shares + np.array([bias, 0, 0])) / (2.5 + bias)
        audit = audit_scores(truth, biased, sample=np.repeat(["first", "later"], 1500))
        assert gate(audit, require="accuracy>=0.9", sample=sample).obstacles == obstacles


def test_a_tiny_group_of_a_long_table_needs_rows_of_its_own():
    truth, scores = draw(3_000_000, shifts=(1.5,))
    group = np.arange(len(truth)) >= 40
    truth[:40], scores[:40] = np.arange(40) < 2, -9
    audit = audit_scores(truth, score=scores, by={"channel": group})
    result = gate(audit, require="recall>=0.4", each="channel")
    (unsure,) = (check for check in result.checks if check.outcome == "inconclusive")
    assert (unsure.reason, unsure.rows_to_settle) == ("few_rows", None)
    assert "collect more of that kind" in str(result)
    perfect = gate(audit_scores(TRUTH, score=TRUTH * 1.0), require="recall>=1")
    assert "no number of rows" in str(perfect)
