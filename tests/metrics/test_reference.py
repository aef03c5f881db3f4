"""Point values from R's pROC and yardstick."""

import json

import polars as pl
import pytest

from mlaudit import metrics as m


def load(shared, name):
    expected = json.loads((shared / "data/reference" / f"{name}.json").read_text(encoding="utf-8"))
    table = pl.read_csv(shared / "data/predictions" / f"{name}.csv", infer_schema_length=None)
    return table, table[expected["label_column"]], expected


def assert_close(found, expected):
    assert found == pytest.approx({key: expected[key] for key in found}, abs=1e-12)


def agreement(truth, predicted):
    return {
        "accuracy": m.accuracy_score(truth, predicted),
        "mcc": m.matthews_corrcoef(truth, predicted),
        "kappa": m.cohen_kappa_score(truth, predicted),
    }


def rates(truth, predicted, average):
    figures = m.precision_recall_fscore_support(truth, predicted, average=average)
    return dict(zip(("precision", "recall", "f1"), figures[:3], strict=True))


@pytest.mark.filterwarnings("ignore:y_score holds only hard labels")
@pytest.mark.parametrize("name", ["asah", "pathology", "rocr_hiv", "two_class_example"])
def test_two_classes(shared, name):
    table, truth, reference = load(shared, name)
    positive = reference["positive_class"]
    for column, expected in reference["scores"].items():
        scores = table[column]
        if "coding" in expected:
            scores = scores.replace_strict(expected["coding"])
        scorers = {"auc": m.roc_auc_score, "average_precision": m.average_precision_score}
        if "brier" in expected:
            scorers |= {"brier": m.brier_score_loss, "log_loss": m.log_loss}
        assert_close(
            {k: f(truth, scores, pos_label=positive) for k, f in scorers.items()}, expected
        )
        for limit in (0.1, 0.2):
            area = m.roc_auc_score(truth, scores, pos_label=positive, max_fpr=limit)
            assert_close({"mcclish": area}, expected[f"partial_auc_fpr_0_{limit}"])
        if point := expected.get("at_threshold"):
            args = truth == positive, scores >= point["threshold"]
            cells = dict(zip(("tn", "fp", "fn", "tp"), m.confusion_matrix(*args).flat, strict=True))
            assert_close(cells | agreement(*args) | rates(*args, "binary"), point)


def test_four_classes(shared):
    table, truth, expected = load(shared, "hpc_cv")
    labels, predicted = expected["classes"], table["pred"]
    matrix = m.confusion_matrix(truth, predicted, labels=labels)
    assert matrix.tolist() == expected["confusion_matrix"]["counts"]
    for average in ("macro", "weighted"):
        assert_close(rates(truth, predicted, average), expected[average])

    def area(multi_class, average):
        options = {"labels": labels, "multi_class": multi_class, "average": average}
        return m.roc_auc_score(truth, table[labels], **options)

    found = {
        "auc_ovr_macro": area("ovr", "macro"),
        "auc_ovr_weighted": area("ovr", "weighted"),
        "auc_hand_till": area("ovo", "macro"),
        "log_loss": m.log_loss(truth, table[labels], labels=labels),
    }
    assert_close(found | agreement(truth, predicted), expected)
