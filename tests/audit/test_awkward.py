"""Inputs that once gave a wrong figure, a leak or a traceback."""

import json
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import accuracy_score, roc_auc_score

from mlaudit import InputError, audit_models, audit_scores, load, stats
from mlaudit.messages import MlauditWarning
from tests.helpers import codes, draw

Y, P, Q = draw(200)
FRAME = pd.DataFrame({"y": Y, "p": P, "sex": np.where(Q > 0.3, "m", "f")})
ANIMALS = np.arange(90) % 3


def metrics(audit):
    return audit.models[audit.verdict.best].reported.metrics


@pytest.mark.parametrize("keyword", ["label", "score", "weight", "groups", "fold", "by"])
def test_a_series_must_share_the_index_of_the_frame_beside_it(keyword):
    series = FRAME.p if keyword in ("score", "weight") else FRAME.y
    with pytest.raises(InputError, match="index"):
        audit_scores(FRAME, **{"label": "y", "score": "p", keyword: series[::-1]})


@pytest.mark.parametrize("name", ["target", "fold", "data", "weight"])
def test_no_name_of_a_model_escapes_the_pairing_of_rows(name):
    with pytest.raises(InputError, match="index"):
        audit_scores(FRAME.y, {name: FRAME.p[::-1]})


def test_two_logits_are_ranked_by_their_difference():
    shared = np.random.default_rng(0).normal(size=len(Y)) * 5
    logits = np.c_[np.log(1 - P), np.log(P)] + shared[:, None]
    found = metrics(audit_scores(Y, logits))
    assert found["roc_auc"].value == pytest.approx(roc_auc_score(Y, P))
    assert found["accuracy"].value == accuracy_score(Y, logits.argmax(axis=1))
    flipped = stats.interval("roc_auc", Y, logits[:, ::-1], labels=[1, 0])
    assert flipped.value == found["roc_auc"].value


def test_lists_of_text_are_rows_and_stay_out_of_the_record():
    guesses = ["yes" if p > 0.5 else "no" for p in P]
    audit = audit_scores(np.where(Y, "yes", "no"), pred=guesses, by=list(FRAME.sex))
    assert audit.record.run.options == {"objects": ["data", "pred", "by"]}
    assert [group.level for group in audit.record.subgroups[0].groups] == ["f", "m"]


@pytest.mark.parametrize(
    "by", [FRAME[["sex", "p"]], pl.from_pandas(FRAME[["sex", "p"]]), ["sex", FRAME.p]]
)
def test_several_subgroup_columns_as_values(by):
    expected = audit_scores(FRAME, "y", score="p", by=["sex", "p"]).to_dict()["subgroups"]
    assert audit_scores(FRAME, "y", score="p", by=by).to_dict()["subgroups"] == expected


def test_a_class_of_weight_zero_is_as_if_deleted():
    y, guess = np.arange(80) % 4, np.arange(80) % 4
    guess[:40:4] = 3
    kept = y < 3
    weighted, cut = (
        audit_scores(y, pred=guess, weight=kept),
        audit_scores(y[kept], pred=guess[kept]),
    )
    assert weighted.task == cut.task
    assert metrics(weighted)["accuracy"].value == accuracy_score(y[kept], guess[kept])


@pytest.mark.parametrize("given", [P, np.c_[1 - P, P], Y])
def test_all_weights_zero(given):
    with pytest.raises(InputError, match="no rows"):
        audit_scores(Y, given, weight=np.zeros(len(Y)))


@pytest.mark.parametrize("seed", range(10))
def test_an_empty_cell_stays_empty_under_weights(seed):
    weight = np.random.default_rng(seed).random(len(Y))
    found = metrics(audit_scores(Y, P, threshold=0, weight=weight))
    assert found["specificity"].value == 0
    assert math.isnan(found["negative_likelihood_ratio"].value)
    ratio = found["positive_likelihood_ratio"]
    assert ratio.low < ratio.value == 1 < ratio.high


def test_any_classes_given_as_scores_draw_the_warning():
    assert "hard_labels" in codes(audit_scores(Y + 1, score=(P > 0.5) + 1, positive=2))


def test_few_groups_explain_a_verdict_of_no_skill():
    audit = audit_scores(FRAME, "y", score="p", groups=FRAME[["sex"]])
    assert audit.verdict.status == "no_skill" and "few_groups" in codes(audit)
    assert "few_groups" not in codes(audit_scores(Y, P, groups=np.arange(len(Y)) // 5))


def test_a_leader_without_skill_is_pointed_out():
    guesses = {"everyone": Y * 0 + 1, "real": (P > 0.5) * 1}
    audit = audit_scores(Y, pred=guesses, metric="recall")
    assert audit.verdict.best == "everyone" and audit.findings[0].code == "unskilled_leader"
    assert "real" in audit.findings[0].words("text").render("zh")
    assert "unskilled_leader" not in codes(audit_scores(Y, pred=guesses))


def test_the_only_model_that_can_be_ranked_was_not_picked():
    verdict = audit_scores(Y, score={"a": P}, pred={"b": Y}, metric="roc_auc").verdict
    assert verdict.status == "single" and not verdict.optimistic


def test_the_gate_on_many_classes():
    audit = audit_scores(ANIMALS, pred=ANIMALS)
    assert audit.gate(require="macro_f1>=5e-1")
    with pytest.raises(InputError, match="cannot be compared"):
        audit.gate(baseline=audit_scores(ANIMALS + 5, pred=ANIMALS + 5), margin=0.1)


@pytest.mark.parametrize(
    "call",
    [
        lambda: audit_scores(Y, P, level=0.5),
        lambda: audit_scores(Y, P, groups=FRAME),
        lambda: audit_scores(Y, P).worst_errors(-1),
        lambda: audit_scores(Y, P).gate(require=[0.8]),
        lambda: audit_scores(Y, {"a": P, "b": Q}).gate(against="b", margin="1%"),
        lambda: stats.interval("recall", Y, P, threshold="f1"),
        lambda: stats.interval("recall", Y, P, threshold=math.nan),
        lambda: stats.interval("partial_auc", Y, P, max_fpr="10%"),
    ],
)
def test_bad_arguments_are_input_errors(call):
    with pytest.raises(InputError):
        call()


def test_one_group_has_no_bootstrap_interval():
    with pytest.warns(MlauditWarning):
        found = stats.interval("roc_auc", Y, P, groups=Y * 0, method="bootstrap")
    assert math.isnan(found.low) and found.reason


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("findings", 0, "code"), "unheard_of"),
        (("findings", 0, "evidence"), {}),
        (("comparisons", 0, "method"), None),
        (("models", "a", "threshold", "rule"), "best"),
        (("models", "a", "test", "confusion", 0), [1]),
        (("models", "a", "test", "metrics", "recall", "one_sided"), [0.99, 1]),
        (("subgroups", 0, "groups", 0, "metrics"), {}),
    ],
)
def test_an_edited_audit_is_refused_at_the_edit(tmp_path, path, value):
    plain = holder = audit_scores(Y, {"a": P, "b": 1 - P}, by=FRAME.sex).to_dict()
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    (tmp_path / "audit.json").write_text(json.dumps(plain))
    with pytest.raises(InputError, match=rf"\$\.{path[0]}"):
        load(tmp_path)


@pytest.mark.parametrize("job", ["months", "slices", "models", "models in time"])
def test_blank_rows_move_no_figure(job, tmp_path):
    random = np.random.default_rng(0)
    x, z = random.normal(size=(2, 3000)).round(3)
    y = (np.where(z > 1, -x, 3 * x) + random.logistic(size=3000) > 0) * 1
    lines = [f"{y[at]},{x[at]},{z[at]},2024-0{1 + at % 7}-15" for at in range(3000)]

    def figures(lines):
        (path := tmp_path / "rows.csv").write_text("\n".join(["y,x,z,day", *lines]))
        if job.startswith("models"):
            flags = {"time": "day"} if job.endswith("time") else {"drop": "day"}
            audit = audit_models(path, "y", models="logistic", cv=2, jobs=1, **flags)
        else:
            flags = {"time": "day", "period": "month"} if job == "months" else {"diagnose": True}
            audit = audit_scores(path, "y", score="x", **flags)
        return repr((audit.record.models[audit.verdict.best].test.metrics, audit.record.slices))

    assert figures(lines) == figures(["", *lines[:700], ",,,", "  ", *lines[700:]])
