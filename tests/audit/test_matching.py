"""Answers, columns and periods are paired with what they mean, and with nothing else."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

from mlaudit import InputError, audit_scores
from mlaudit.execution.cluster import partitions
from tests.helpers import codes, draw

Y, P, Q = draw(200)
SAID = (P > 0.5).astype(int)
TAGS = pd.DataFrame({"big cat": Y, "hot dog": (Q > 0.4).astype(int)})
CHANCES = np.column_stack([P, 1 - P])


def table(true, said):
    return pd.DataFrame({"y": np.array(true)[Y], "said": np.array(said)[SAID]})


@pytest.mark.parametrize(
    ("true", "said"),
    [
        (["no", "yes"], [False, True]),
        ([False, True], ["No.", "Yes."]),
        (["N", "Y"], ["no", "yes"]),
        (["否", "是"], ["FALSE", "TRUE"]),
    ],
)
def test_yes_and_no_may_be_answered_in_other_words(true, said):
    audit = audit_scores(table(true, said), "y", pred="said")
    assert audit.metrics()["recall"] == pytest.approx(sk.recall_score(Y, SAID))
    assert "unanswered" not in codes(audit)


@pytest.mark.parametrize(
    ("true", "said", "positive"),
    [
        (["no", "yes"], [0, 1], None),
        ([0, 1], ["no", "yes"], None),
        (["no", "yes"], [False, True], "no"),
        (["bad", "good"], [False, True], "bad"),
    ],
)
def test_answers_that_could_mean_either_class_are_refused(true, said, positive):
    with pytest.raises(InputError, match="written in another way"):
        audit_scores(table(true, said), "y", pred="said", positive=positive)


def test_unnamed_classes_beside_scores_are_the_models_classes():
    strict = (P > 0.8).astype(int)
    for kind in "score", "proba":
        figures = audit_scores(Y, strict, **{kind: P}).metrics()
        assert figures["recall"] == pytest.approx(sk.recall_score(Y, strict))
        assert figures["roc_auc"] == pytest.approx(sk.roc_auc_score(Y, P))


@pytest.mark.parametrize(("truth", "scores"), [(Y, P), (TAGS, CHANCES)])
def test_a_second_score_does_not_replace_the_first(truth, scores):
    with pytest.raises(InputError, match="same kind of column twice"):
        audit_scores(truth, scores, score=1 - scores)


def test_confidence_is_kept_in_a_shard_that_lacks_the_answered_class(monkeypatch):
    monkeypatch.setattr(partitions, "_rows_a_piece", lambda *_: 50)
    rows = pd.DataFrame({"y": Y, "said": SAID, "sure": np.maximum(P, 1 - P)})
    frame = dd.from_pandas(rows.sort_values("y", ignore_index=True), npartitions=4)
    audit = audit_scores(frame, "y", pred="m=said", confidence="m=sure")
    assert audit.metrics()["log_loss"] == pytest.approx(sk.log_loss(Y, P))


@pytest.mark.parametrize(("cell", "words"), [(np.nan, "is missing"), (85, "between 0 and 1")])
def test_an_answer_needs_a_confidence_in_a_shard_that_lacks_its_class(cell, words, monkeypatch):
    monkeypatch.setattr(partitions, "_rows_a_piece", lambda *_: 50)
    rows = pd.DataFrame({"y": Y, "said": SAID, "sure": np.maximum(P, 1 - P)})
    rows = rows.sort_values("y", ignore_index=True)
    rows.loc[3, ["said", "sure"]] = 1, cell
    frame, flags = dd.from_pandas(rows, npartitions=4), {"pred": "m=said", "confidence": "m=sure"}
    with pytest.raises(InputError, match=words):
        audit_scores(frame, "y", **flags)
    if np.isnan(cell):
        dropped = audit_scores(frame, "y", missing="drop", **flags)
        assert dropped.metrics() == pytest.approx(
            audit_scores(rows.drop(3), "y", **flags).metrics()
        )


@pytest.mark.parametrize(
    ("period", "same", "name", "other"),
    [
        ("month", "2024年3月", "2024-03", "2024Q3"),
        ("quarter", "2024年第3季度", "2024-Q3", "2024-03"),
        ("week", "2024w3", "2024-W03", "202403"),
    ],
)
def test_a_reference_is_a_period_of_the_same_unit(period, same, name, other):
    days = np.datetime64("2024-01-01") + np.arange(200) * 200 // (2000 if period == "week" else 200)
    options = {"time": days, "period": period}
    assert audit_scores(Y, P, reference=same, **options).record.design.reference == name
    with pytest.raises(InputError, match="no sample or period"):
        audit_scores(Y, P, reference=other, **options)


@pytest.mark.parametrize(
    ("columns", "labels"),
    [
        (["p_hot_dog", "p_big_cat"], None),
        (["probHot.Dog", "probBig.Cat"], None),
        (["hot dog", "big cat"], ["A", "B"]),
        (["B", "A"], ["A", "B"]),
    ],
)
def test_a_labels_column_is_found_by_name(columns, labels):
    audit = audit_scores(TAGS, pd.DataFrame(CHANCES[:, ::-1], columns=columns), labels=labels)
    assert audit.metrics()["roc_auc"] == pytest.approx(sk.roc_auc_score(TAGS, CHANCES))


def test_a_matrix_with_more_columns_than_labels_is_refused():
    with pytest.raises(InputError, match="one column for each of the labels"):
        audit_scores(TAGS.to_numpy(), np.column_stack([Q, CHANCES]))


@pytest.mark.parametrize("truth", [np.zeros((0, 2)), [[0, [1]], [1, 0]]])
def test_a_malformed_matrix_is_an_input_error(truth):
    with pytest.raises(InputError):
        audit_scores(truth, truth)


def test_predicted_labels_given_as_scores_are_no_probabilities():
    said = (CHANCES > 0.5).astype(int)
    assert audit_scores(TAGS, score=said).metrics() == audit_scores(TAGS, pred=said).metrics()


@pytest.mark.parametrize(
    ("value", "positive", "rows"), [(True, "1", 200), (-1, None, 0), ("No", None, 0)]
)
def test_a_constant_label_is_read_as_the_others_are(value, positive, rows):
    frame = pd.DataFrame({"a": Y, "b": value, "p_a": P, "p_b": Q})
    audit = audit_scores(frame, label=["a", "b"], score="m=p_*", positive=positive)
    assert audit.record.task.class_counts == [Y.sum(), rows]
