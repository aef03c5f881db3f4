import doctest

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import log_loss

from mlaudit import InputError, audit_scores
from mlaudit import api as scores_module
from tests.helpers import assert_same, codes, draw

SIX = [0.1, 0.2, 0.3, 0.7, 0.8, 0.9]


def metric(audit, key="roc_auc"):
    return audit.models[audit.verdict.best].test.metrics[key].value


def test_docstring_example():
    assert doctest.testmod(scores_module).failed == 0


def test_indexes_must_agree_and_arrays_pair_by_position():
    y = pd.Series([0, 0, 0, 1, 1, 1])
    with pytest.raises(InputError, match="index"):
        audit_scores(y, pd.Series(SIX)[::-1])
    y.index = [40, 7, 23, 2, 91, 15]
    audit = audit_scores(y, np.array(SIX))
    assert (metric(audit), audit.task.rows) == (1, 6)
    assert isinstance(audit.leaderboard(), pd.DataFrame)


@pytest.mark.parametrize(
    "pair", [(0, 1), (-1, 1), (False, True), (0.0, 1.0), ("No", "YES"), ("n", "y"), ("否", "是")]
)
def test_known_positive_classes(pair):
    audit = audit_scores([pair[0]] * 3 + [pair[1]] * 3, SIX)
    assert audit.task.positive == pair[1] and metric(audit) == 1


@pytest.mark.parametrize("pair", [(1, 2), ("fraud", "ok"), ("0", "yes")])
def test_other_positive_classes_are_asked_for(pair):
    y = [pair[0]] * 2 + [pair[1]] * 4
    with pytest.raises(InputError, match=r"\(2 rows\) and .* \(4 rows\).*positive="):
        audit_scores(y, SIX)
    assert metric(audit_scores(y, SIX, positive=pair[0])) == 0


def test_every_way_to_pass_the_same_rows(tmp_path):
    y, old, new = draw(100)
    frame = pl.DataFrame({"y": y, "old": old, "P(y=1)": new})
    frame.write_csv(tmp_path / "rows.csv")
    want = audit_scores(y, {"old": old, "P(y=1)": new}).to_dict()["models"]
    for audit in (
        audit_scores(list(y), score={"old": frame["old"], "P(y=1)": list(new)}),
        audit_scores(frame, "y", score=["old", "P(y=1)"]),
        audit_scores(frame.to_pandas(), label="y", score={"old": "OLD", "P(y=1)": new}),
        audit_scores(tmp_path / "rows.csv", label="y", score=["old=old", "P(y=1)=P(y=1)"]),
        audit_scores(y, proba={"old": np.c_[1 - old, old], "P(y=1)": new}),
    ):
        assert_same(audit.to_dict()["models"], want)


@pytest.mark.parametrize("form", ["{}", "p_{}", "P({})", "{} prob", ".pred_{}"])
def test_probability_columns_match_classes_by_name(form):
    rng = np.random.default_rng(0)
    order = ["dog", "cat", "cow"]
    y, probabilities = rng.choice(order, 60), rng.dirichlet([1, 1, 1], 60)
    expected = log_loss(y, probabilities[:, [1, 2, 0]])
    frame = pd.DataFrame(probabilities, columns=[form.format(label) for label in order])
    for audit in (
        audit_scores(y, proba=frame),
        audit_scores(y, probabilities, labels=order),
        audit_scores(frame.assign(y=y), "y", proba="m=" + ",".join(frame.columns)),
    ):
        assert metric(audit, "log_loss") == pytest.approx(expected)


def test_a_class_without_rows_is_left_out_of_averages_and_said():
    probabilities = np.eye(4)[np.arange(60) % 3] * 0.6 + 0.1
    audit = audit_scores(np.arange(60) % 3, probabilities, labels=[0, 1, 2, 3])
    assert (metric(audit), metric(audit, "f1"), audit.task.class_counts[3]) == (1, 1, 0)
    assert "rare_class" in codes(audit)


def test_class_codes_are_not_mistaken_for_scores():
    y = [1, 2] * 10
    assert metric(audit_scores(y, y, positive=1), "accuracy") == 1
    assert metric(audit_scores([0, 1, 2] * 5, [0, 1, 2] * 5), "accuracy") == 1
    assert metric(audit_scores([0, 1] * 5, [0, 1] * 5, positive=0), "accuracy") == 1


def test_a_zero_weight_is_a_deleted_row():
    y, scores, _ = draw(100)
    weight = np.arange(100) % 3
    y[weight == 0] = 9
    kept = weight > 0
    audit = audit_scores(y, scores, weight=weight)
    want = audit_scores(y[kept], scores[kept], weight=weight[kept])
    assert_same(audit.to_dict(), want.to_dict())
    assert audit.predictions["row"].to_list() == np.flatnonzero(kept).tolist()


def test_groups_from_part_of_a_value():
    y, scores, _ = draw(100)
    ids = [f"p{row // 5:02}_visit{row % 5}" for row in range(100)]
    stems = audit_scores(y, scores, groups=ids, group_pattern="(.*)_")
    whole = audit_scores(y, scores, groups=np.arange(100) // 5)
    assert_same(stems.to_dict()["models"], whole.to_dict()["models"])


def test_worst_errors():
    y, scores, _ = draw(200)
    rows = audit_scores(y, scores).worst_errors(5)["row"].to_list()
    assert rows == np.argsort(-np.abs(y - scores))[:5].tolist()


@pytest.mark.parametrize(
    ("y", "keywords", "cause"),
    [
        ([0, 1, 9, 1, 0, 0], {"score": SIX}, 'position 2 holds "9"'),
        ([1] * 6, {"score": SIX}, "only the class"),
        ([0, 1] * 3, {}, "nothing to audit"),
        ([0, 1] * 3, {"score": [np.nan, *SIX[1:]]}, "position 0"),
        ([0, 1] * 3, {"score": SIX[1:]}, "5"),
        ([0, 1] * 3, {"pred": ["0", "1"] * 3}, "not among the true classes"),
        ([0, 1] * 3, {"pred": [1, 1, 2] * 2}, 'position 2 predicts "2"'),
        ([0, 1] * 3, {"proba": np.full((6, 2), 0.3)}, "add up to 0.6"),
        ([0, 1] * 3, {"proba": np.arange(6)}, "position 2 holds 2"),
        ([0, 1, 2] * 2, {"proba": np.full((6, 2), 0.5)}, "2 columns"),
        ([0, 1, 2] * 2, {"pred": [0] * 6, "threshold": 0.5}, "needs two classes"),
        ([0, 1] * 3, {"score": SIX, "groups": "patient"}, "no table"),
        ([0, 1] * 3, {"score": SIX, "groups": [1, 2, None] * 2}, "position 2 is empty"),
        ([0, 1] * 3, {"score": SIX, "groups": list("aabbcc"), "group_pattern": "("}, "regular"),
        ([0, 1] * 3, {"score": SIX, "fold": [1] * 6}, "1 value"),
    ],
)
def test_bad_input_names_its_cause(y, keywords, cause):
    with pytest.raises(InputError, match=cause):
        audit_scores(y, **keywords)
