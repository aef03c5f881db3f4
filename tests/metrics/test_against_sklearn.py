"""Wherever the documented differences do not apply, the answers are scikit-learn's."""

import inspect

import numpy as np
import pytest
import sklearn.metrics as sklearn
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from mlaudit import metrics

pytestmark = pytest.mark.filterwarnings("ignore")

NAMES = st.sampled_from(
    [
        [0, 1, 2, 3, 4],
        [-1, 1, -7, 5, 300],
        [2.0, 1.0, 0.0, 9.0, 4.0],
        [10**12, -(10**12), 3, 70_000, 0],
        ["b", "a", "猫", "", "B"],
    ]
)
ROWS = st.sampled_from([5, 12, 40, 2500])
SEEDS = st.integers(0, 2**32 - 1)
ZERO_DIVISION = st.sampled_from([0, 1, np.nan])


@st.composite
def samples(draw, fewest=2, most=4):
    """A generator, classes, true labels that hold every class, and weights."""
    rng, rows = np.random.default_rng(draw(SEEDS)), draw(ROWS)
    classes = draw(NAMES)[: draw(st.integers(fewest, most))]
    shares = rng.dirichlet(np.ones(len(classes)))
    truth = rng.permutation([*classes, *rng.choice(classes, rows - len(classes), p=shares)])
    weight = draw(st.sampled_from([None, rng.integers(1, 5, rows), rng.uniform(0.01, 3, rows)]))
    return rng, classes, truth, weight


@st.composite
def decisions(draw, most=4):
    rng, classes, truth, weight = draw(samples(most=most))
    guesses = rng.choice(classes[: draw(st.integers(1, len(classes)))], len(truth))
    predicted = np.where(rng.random(len(truth)) < draw(st.floats(0, 1)), truth, guesses)
    spare = "other" if isinstance(classes[0], str) else 77
    labels = rng.permutation([*classes, spare])[: draw(st.integers(2, 5))].tolist()
    return truth, predicted, weight, draw(st.sampled_from([None, labels]))


@st.composite
def scored(draw):
    rng, classes, truth, weight = draw(samples(most=2))
    scores = rng.normal(size=len(truth)) + (truth == classes[0])
    scores = scores.round(draw(st.sampled_from([0, 1, 3, 15])))
    scores = scores.astype(draw(st.sampled_from(["f8", "f4", "f2", "i8", "i1"])))
    return truth, scores, weight, draw(st.sampled_from(classes))


@st.composite
def forecasts(draw, fewest=2):
    rng, classes, truth, weight = draw(samples(fewest))
    counts = rng.integers(0, draw(st.sampled_from([3, 10**6])), (len(truth), len(classes)))
    counts[:, 0] += 1
    return truth, counts / counts.sum(axis=1, keepdims=True), weight


def assert_agrees(name, *args, **options):
    ours, theirs = (getattr(module, name)(*args, **options) for module in (metrics, sklearn))
    for mine, expected in zip(*(r if isinstance(r, tuple) else [r] for r in (ours, theirs))):  # noqa: B905
        if expected is None:
            assert mine is None
        else:
            assert np.shape(mine) == np.shape(expected)
            assert_allclose(mine, expected, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("name", metrics.__all__)
def test_signatures_match(name):
    if name in ("log_loss", "cohen_kappa_score"):
        pytest.importorskip("sklearn", minversion="1.9", reason="these two changed in 1.9")
    ours, theirs = (inspect.signature(getattr(m, name)).parameters for m in (metrics, sklearn))
    added = (
        {"pos_label"} if name in ("roc_auc_score", "log_loss", "top_k_accuracy_score") else set()
    )
    assert [(key, p.kind) for key, p in ours.items() if key not in added] == [
        (key, p.kind) for key, p in theirs.items()
    ]
    for key in theirs.keys() - {"pos_label", "y_pred"}:
        assert repr(ours[key].default) == repr(theirs[key].default)


@given(decisions(), st.sampled_from([None, "true", "pred", "all"]))
def test_confusion_matrix(sample, normalize):
    truth, predicted, weight, labels = sample
    options = {"labels": labels, "sample_weight": weight, "normalize": normalize}
    ours = metrics.confusion_matrix(truth, predicted, **options)
    theirs = sklearn.confusion_matrix(truth, predicted, **options)
    assert ours.dtype == theirs.dtype
    assert_allclose(np.nan_to_num(ours), theirs)


@given(decisions(), st.booleans(), st.sampled_from([None, "linear", "quadratic"]))
def test_agreement(sample, flag, weights):
    truth, predicted, weight, labels = sample
    assert_agrees("accuracy_score", truth, predicted, sample_weight=weight, normalize=flag)
    assert_agrees("balanced_accuracy_score", truth, predicted, sample_weight=weight, adjusted=flag)
    assert_agrees(
        "cohen_kappa_score", truth, predicted, sample_weight=weight, labels=labels, weights=weights
    )
    assert_agrees("zero_one_loss", truth, predicted, sample_weight=weight, normalize=flag)
    assert_agrees("hamming_loss", truth, predicted, sample_weight=weight)
    options = {"sample_weight": weight, "labels": labels}
    assert_agrees("multilabel_confusion_matrix", truth, predicted, **options)
    for average in (None, "micro", "macro", "weighted"):
        assert_agrees(
            "jaccard_score", truth, predicted, average=average, zero_division=int(flag), **options
        )
    assume(len(set(predicted)) > 1)
    assert_agrees("matthews_corrcoef", truth, predicted, sample_weight=weight)


@pytest.mark.parametrize("average", [None, "micro", "macro", "weighted"])
@given(decisions(), ZERO_DIVISION, st.sampled_from([0, 0.5, 1, 2, np.inf]))
def test_averaged_precision_and_recall(average, sample, zero_division, beta):
    truth, predicted, weight, labels = sample
    options = {"labels": labels, "average": average, "zero_division": zero_division, "beta": beta}
    assert_agrees(
        "precision_recall_fscore_support", truth, predicted, sample_weight=weight, **options
    )


@given(decisions(most=2), ZERO_DIVISION)
def test_binary_precision_and_recall(sample, zero_division):
    truth, predicted, weight, _ = sample
    options = {"pos_label": truth.item(0), "sample_weight": weight, "zero_division": zero_division}
    for name in ("precision_score", "recall_score", "f1_score"):
        assert_agrees(name, truth, predicted, **options)
    assert_agrees("fbeta_score", truth, predicted, beta=0.3, **options)
    assert_agrees("jaccard_score", truth, predicted, **options | {"zero_division": 0})


@given(decisions(), ZERO_DIVISION, st.booleans())
def test_classification_report(sample, zero_division, named):
    truth, predicted, weight, labels = sample
    assume(np.any(truth == predicted))  # or scikit-learn prints its counts as floats
    names = [f"a rather long name {i}" for i in range(len(labels or set(truth)))] if named else None
    options = {"labels": labels, "zero_division": zero_division, "target_names": names}
    ours, theirs = (
        module.classification_report(
            truth, predicted, sample_weight=weight, output_dict=True, **options
        )
        for module in (metrics, sklearn)
    )
    assert list(ours) == list(theirs)
    for line in theirs:
        assert ours[line] == pytest.approx(theirs[line], nan_ok=True)
    ours, theirs = (
        module.classification_report(truth, predicted, digits=7, **options)
        for module in (metrics, sklearn)
    )
    assert ours == theirs


@pytest.mark.parametrize("name", ["roc_curve", "precision_recall_curve", "det_curve"])
@given(scored(), st.booleans())
def test_curves(name, sample, drop):
    truth, scores, weight, positive = sample
    options = {"pos_label": positive, "sample_weight": weight, "drop_intermediate": drop}
    assert_agrees(name, truth, scores, **options)


@given(scored(), st.sampled_from([None, 0.01, 0.25, 0.5, 1]))
def test_binary_areas(sample, max_fpr):
    truth, scores, weight, positive = sample
    assert_agrees(
        "average_precision_score", truth, scores, sample_weight=weight, pos_label=positive
    )
    assert_agrees("roc_auc_score", truth == positive, scores, sample_weight=weight, max_fpr=max_fpr)
    points = sklearn.roc_curve(truth, scores, pos_label=positive)[:2]
    assert_agrees("auc", *points)
    assert_agrees("auc", *np.flip(points, axis=1))


@pytest.mark.parametrize("digits", [0, 4, 15])
@pytest.mark.parametrize("share", [0.0001, 0.5])
def test_rows_that_span_several_blocks(digits, share):
    rng = np.random.default_rng(0)
    truth = rng.random(100_000) < share
    scores = (rng.normal(size=len(truth)) + truth).round(digits)
    for name in ("roc_auc_score", "average_precision_score"):
        assert_agrees(name, truth, scores)
    assert_agrees("auc", np.sort(scores).tolist(), scores.tolist())
    for name in ("log_loss", "brier_score_loss"):
        assert_agrees(name, truth, 1 / (1 + np.exp(-scores)), sample_weight=rng.random(len(truth)))


@given(forecasts(fewest=3), st.sampled_from([None, "micro", "macro", "weighted"]))
def test_multiclass_areas(sample, average):
    truth, chances, weight = sample
    options = {"average": average, "sample_weight": weight}
    assert_agrees("roc_auc_score", truth, chances, multi_class="ovr", **options)
    assert_agrees("average_precision_score", truth, chances, **options)
    if average in ("macro", "weighted"):
        assert_agrees("roc_auc_score", truth, chances, multi_class="ovo", average=average)
    if len(truth) < 20:
        assert_agrees("average_precision_score", truth, chances, **options | {"average": "samples"})


@given(forecasts(), st.integers(1, 4), st.booleans(), st.sampled_from([0, 0.5]))
def test_top_k_accuracy(sample, k, normalize, shift):
    truth, scores, weight = sample
    if scores.shape[1] == 2:
        truth, scores = truth == truth[0], scores[:, 1] - shift
    options = {"k": k, "normalize": normalize, "sample_weight": weight}
    assert_agrees("top_k_accuracy_score", truth, scores, **options)


@given(forecasts(), st.booleans(), st.sampled_from(["auto", True, False]))
def test_losses(sample, normalize, halve):
    truth, chances, weight = sample
    assert_agrees("log_loss", truth, chances, sample_weight=weight, normalize=normalize)
    assert_agrees("brier_score_loss", truth, chances, sample_weight=weight, scale_by_half=halve)
    flags, vector = truth == truth[0], chances[:, 1]
    assert_agrees("log_loss", flags, y_pred=vector, sample_weight=weight, normalize=normalize)
    assert_agrees("brier_score_loss", flags, vector, sample_weight=weight, scale_by_half=halve)


@pytest.mark.parametrize("classes", [16, 17, 40, 256, 257, 700])
@pytest.mark.parametrize("weighted", [False, True])
def test_many_classes(classes, weighted):
    rng = np.random.default_rng(0)
    truth, guesses = rng.permutation(np.arange(3000) % classes), rng.integers(0, classes, 3000)
    predicted = np.where(rng.random(3000) < 0.5, truth, guesses)
    options = {"sample_weight": rng.random(3000) if weighted else None}
    for name in ("confusion_matrix", "matthews_corrcoef", "cohen_kappa_score"):
        assert_agrees(name, truth, predicted, **options)
    assert_agrees("precision_recall_fscore_support", truth, predicted, zero_division=0, **options)


@pytest.mark.parametrize("classes", [2, 17, 32, 33])
def test_many_weighted_rows(classes):
    rng = np.random.default_rng(0)
    truth, predicted = rng.integers(0, classes, (2, 70_001))
    assert_agrees("confusion_matrix", truth, predicted, sample_weight=rng.random(len(truth)))


@pytest.mark.parametrize("rare", [0, 5, 3000])
def test_weighted_ties_with_scores_that_a_sample_misses(rare):
    rng = np.random.default_rng(0)
    truth, scores = rng.random(70_001) < 0.3, rng.random(70_001).round(1)
    scores[rng.integers(0, len(scores), rare)] = rng.random(rare)
    for name in ("roc_auc_score", "average_precision_score", "precision_recall_curve"):
        assert_agrees(name, truth, scores, sample_weight=rng.random(len(truth)))
