"""Predictions as other tools write them."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

from mlaudit import InputError, audit_models, audit_scores

GRADES = ["low", "mid", "high"]


def estimate(audit, key):
    return audit.models[audit.verdict.best].reported.metrics[key]


def finding(audit, code):
    (found,) = (each for each in audit.findings if each.code == code)
    return found


@pytest.fixture
def graded(rng):
    x = rng.normal(size=150)
    place = np.digitize(x + rng.normal(size=150) / 2, [-0.5, 0.5])
    return pd.DataFrame({"x": x, "y": np.array(GRADES)[place]})


def test_labels_order_the_matrix_and_leave_named_columns_their_classes(graded, rng):
    shares = pd.DataFrame(rng.dirichlet([1, 1, 1], 150), columns=["p_high", "p_low", "p_mid"])
    audit = audit_scores(graded.y, proba=shares, labels="low, mid, high")
    said = shares.idxmax(axis=1).str[2:]
    assert audit.task.classes == GRADES
    want = sk.confusion_matrix(graded.y, said, labels=GRADES)
    assert audit.models["model"].test.confusion == want.tolist()
    assert estimate(audit, "log_loss").value == pytest.approx(sk.log_loss(graded.y, shares))


def test_labels_pair_columns_that_go_by_other_names(shared):
    columns = "m=prediction_setosa,prediction_versicolor,prediction_virginica"
    file = shared / "data/outputs/mljar_iris.csv"
    audit = audit_scores(file, "target", proba=columns, labels="0,1,2")
    assert estimate(audit, "log_loss").value == pytest.approx(0.212116, abs=1e-6)


@pytest.mark.parametrize("form", ["p_LABEL_{}", "pLABEL_{}", "P(LABEL_{})", "LABEL_{}_prob"])
def test_class_names_that_share_a_prefix(rng, form):
    y, shares = rng.choice(["LABEL_0", "LABEL_1", "LABEL_2"], 60), rng.dirichlet([1, 1, 1], 60)
    columns = pd.DataFrame({form.format(place): shares[:, place] for place in (2, 0, 1)})
    found = estimate(audit_scores(y, proba=columns), "log_loss")
    assert found.value == pytest.approx(sk.log_loss(y, shares))


@pytest.mark.parametrize("y", [[0, 1, 1, 0], [1, 1, 1, 1]])
def test_a_batch_that_lacks_classes(y):
    said = [0, 1, 2, 0]
    audit = audit_scores(y * 20, said * 20, labels=[2, 1, 0])
    assert audit.task.classes == [2, 1, 0]
    assert estimate(audit, "accuracy").value == sk.accuracy_score(y, said)


def test_the_positive_class_stays_last():
    audit = audit_scores([0, 1] * 5, [0.2, 0.7] * 5, labels=[1, 0])
    assert (audit.task.classes, estimate(audit, "roc_auc").value) == ([0, 1], 1)


@pytest.mark.parametrize("labels", [GRADES, ["none", *GRADES]])
@pytest.mark.parametrize("model", ["logistic", LogisticRegression()], ids=["built-in", "own"])
def test_labels_change_no_fit(graded, model, labels):
    plain, ordered = (
        audit_models(graded, "y", models=model, cv=3, jobs=1, labels=own) for own in (None, labels)
    )
    assert ordered.task.classes == labels
    for key in "accuracy", "roc_auc", "log_loss":
        assert estimate(ordered, key).value == pytest.approx(estimate(plain, key).value)
    one, other = plain.best_model(), ordered.best_model()
    assert other.predict(graded).tolist() == one.predict(graded).tolist()
    shares = pd.DataFrame(other.predict_proba(graded), columns=other.classes_)
    assert shares[one.classes_].to_numpy() == pytest.approx(one.predict_proba(graded))


def test_a_trained_model_keeps_its_classes_in_a_batch_that_lacks_one(graded):
    model, batch = LogisticRegression().fit(graded[["x"]], graded.y), graded[graded.y != "mid"]
    audit = audit_scores(batch, "y", fitted=model, labels=GRADES)
    assert estimate(audit, "accuracy").value == pytest.approx(model.score(batch[["x"]], batch.y))


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"pred": "y2", "labels": "low,high"}, 'row 1, column "y" holds "mid", which is not'),
        ({"pred": "y2", "labels": "low,mid,high,Low"}, "each once"),
        ({"score": "p_low", "labels": GRADES}, "exactly two"),
        ({"proba": "m=p_mid,p_low,p_top", "labels": GRADES}, "not the one at their place"),
    ],
)
def test_labels_that_do_not_fit(keywords, cause):
    rows = pd.DataFrame({"y": GRADES, "y2": GRADES, "p_low": 0.2, "p_mid": 0.3, "p_top": 0.5})
    with pytest.raises(InputError, match=cause):
        audit_scores(rows, "y", **keywords)
