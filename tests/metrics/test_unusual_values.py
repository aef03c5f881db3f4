"""Values that look ordinary when printed, but are stored or spelt in an unusual way."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics as sklearn

import mlaudit
from mlaudit import metrics
from mlaudit.core.text import match_label


@pytest.mark.parametrize(
    ("name", "shape", "options"),
    [
        ("confusion_matrix", -1, {"sample_weight": np.arange(1.0, 601)}),
        ("cohen_kappa_score", -1, {"weights": "linear"}),
        ("f1_score", (30, 20), {"average": "micro"}),
        ("hamming_loss", (30, 20), {}),
    ],
)
def test_masks_that_store_true_as_255(name, shape, options):
    """Pillow gives such arrays for black and white images."""
    flags = np.random.default_rng(0).random((2, 600)) < 0.4
    masks = (flags * np.uint8(255)).view(bool)
    found = getattr(metrics, name)(*(mask.reshape(shape) for mask in masks), **options)
    expected = getattr(sklearn, name)(*(each.reshape(shape) for each in flags), **options)
    assert_allclose(found, expected)


def test_a_loss_of_such_a_mask():
    mask = np.array([0, 255], np.uint8).view(bool)
    assert metrics.brier_score_loss(mask, [0.5, 0.75]) == (0.5**2 + 0.25**2) / 2


@pytest.mark.parametrize(
    ("word", "label"), [("1,0", 1), ("1,00", 1), ("1.000", 1), ("1,000", None), ("-1,000", None)]
)
def test_a_thousand_is_not_taken_for_one(word, label):
    assert match_label(word, [-1, 1]) == label


def test_half_an_emoji_in_a_label_is_no_obstacle(tmp_path):
    truth = ["yes", "no", "maybe \ud83d"] * 20
    audit = mlaudit.audit_scores(truth, pred=truth)
    audit.save(tmp_path)
    assert audit.metrics()["accuracy"] == 1
    assert "maybe \ufffd" in mlaudit.load(tmp_path).record.task.classes


@pytest.mark.parametrize("weights", ["linear", "quadratic"])
@pytest.mark.parametrize("weighted", [False, True])
def test_weighted_kappa_of_many_classes(weights, weighted):
    rng = np.random.default_rng(0)
    first = rng.integers(0, 400, 2000)
    second = first + rng.integers(0, 90, 2000)
    options = {"weights": weights, "sample_weight": rng.random(2000) if weighted else None}
    assert_allclose(
        metrics.cohen_kappa_score(first, second, **options),
        sklearn.cohen_kappa_score(first, second, **options),
    )


def test_weighted_kappa_needs_no_matrix():
    grades = np.arange(40_000)
    tracemalloc.start()
    try:
        kappa = metrics.cohen_kappa_score(grades, grades[::-1], weights="quadratic")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert kappa == pytest.approx(-1)
    assert peak < 20e6
