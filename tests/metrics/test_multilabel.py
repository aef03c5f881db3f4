"""Multilabel input, dense and sparse, against scikit-learn and where the two differ."""

import inspect
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.metrics as sklearn
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from mlaudit import InputError, MlauditWarning, metrics

AVERAGES = [None, "micro", "macro", "weighted", "samples"]
AREAS = ["roc_auc_score", "average_precision_score"]
TRUTH = np.array([[1, 0, 1], [0, 1, 0], [1, 1, 0], [0, 0, 1]])
GUESS = np.array([[1, 0, 0], [0, 1, 1], [1, 1, 0], [1, 0, 1]])
SCORES = np.array([[0.6, 0.1, 0.3], [0.2, 0.4, 0.4], [0.3, 0.5, 0.2], [0.5, 0.3, 0.2]])

quiet = pytest.mark.filterwarnings("ignore")
brief = settings(max_examples=25)


def with_stored_zeros(cells):
    matrix = sparse.csr_array(np.ones(cells.shape))
    matrix.data[:] = cells.ravel()
    return matrix


def unsorted(cells):
    matrix = sparse.csr_array(cells[:, ::-1])
    return sparse.csr_array(
        (matrix.data, cells.shape[1] - 1 - matrix.indices, matrix.indptr), cells.shape
    )


CONTAINERS = [
    np.asarray,
    np.asfortranarray,
    np.ndarray.tolist,
    list,
    lambda cells: cells.astype(bool),
    lambda cells: cells.astype(bool).tolist(),
    lambda cells: cells.astype(float).tolist(),
    lambda cells: cells.astype(">i4"),
    lambda cells: cells.astype(np.float32),
    lambda cells: pd.Series(cells.tolist()),
    lambda cells: pd.Series(list(cells)),
    lambda cells: pl.Series(cells.tolist()),
    pl.Series,
    pd.DataFrame,
    lambda cells: pd.DataFrame(cells).astype({0: bool}),
    lambda cells: pd.DataFrame(cells).convert_dtypes(),
    lambda cells: pd.DataFrame(cells).astype(pd.SparseDtype(int, 0)),
    lambda cells: pl.DataFrame(cells, orient="row"),
    lambda cells: sparse.csr_matrix(cells).todense(),
    sparse.csr_matrix,
    sparse.csc_array,
    sparse.coo_array,
    sparse.bsr_array,
    sparse.dia_array,
    sparse.lil_matrix,
    sparse.dok_array,
    lambda cells: sparse.csr_array(cells.astype(bool)),
    with_stored_zeros,
    unsorted,
]
HOLDERS = st.sampled_from([np.asarray, sparse.csr_array])


@st.composite
def problems(draw, rows=(1, 4, 30, 300)):
    """A generator, true labels, and weights of which some may be zero."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    shape = draw(st.sampled_from(rows)), draw(st.sampled_from([2, 3, 20]))
    truth = (rng.random(shape) < draw(st.sampled_from([0.5, 0.1, 0.9, 0]))).astype(int)
    whole = np.append(1, rng.integers(0, 4, shape[0] - 1))
    return rng, truth, draw(st.sampled_from([None, whole, rng.uniform(0.01, 3, shape[0])]))


@st.composite
def decisions(draw):
    rng, truth, weight = draw(problems())
    predicted = np.where(rng.random(truth.shape) < 0.6, truth, rng.permutation(truth.T).T)
    labels = rng.permutation(truth.shape[1])[: draw(st.integers(1, 4))].tolist()
    options = {"sample_weight": weight, "labels": draw(st.sampled_from([None, labels]))}
    return draw(HOLDERS)(truth), draw(HOLDERS)(predicted), options


def assert_agrees(name, *args, **options):
    ours = getattr(metrics, name)(*args, **options)
    dense = (each.toarray() if sparse.issparse(each) else each for each in args)
    theirs = getattr(sklearn, name)(*dense, **options)
    pairs = zip(ours, theirs, strict=True) if isinstance(theirs, tuple) else [(ours, theirs)]
    for mine, expected in pairs:
        assert np.shape(mine) == np.shape(expected) and (mine is None) == (expected is None)
        if expected is not None:
            assert_allclose(mine, expected, rtol=1e-10, atol=1e-10)


@quiet
@pytest.mark.parametrize("average", AVERAGES)
@brief
@given(decisions(), st.sampled_from([0, 1, np.nan]), st.sampled_from([0, 0.5, 1, np.inf]))
def test_precision_and_its_kin(average, sample, zero_division, beta):
    truth, predicted, options = sample
    weight = options["sample_weight"]
    # Where only rows of weight zero have a value, scikit-learn takes their plain mean.
    assume(average != "samples" or zero_division in (0, 1) or weight is None or weight.all())
    options = options | {"average": average, "zero_division": zero_division}
    assert_agrees("precision_recall_fscore_support", truth, predicted, beta=beta, **options)
    if zero_division in (0, 1):
        assert_agrees("jaccard_score", truth, predicted, **options)


@quiet
@brief
@given(decisions(), st.booleans())
def test_counts_and_error_rates(sample, flag):
    truth, predicted, options = sample
    weight = options["sample_weight"]
    assert_agrees("multilabel_confusion_matrix", truth, predicted, samplewise=flag, **options)
    assert_agrees("hamming_loss", truth, predicted, sample_weight=weight)
    for name in ("accuracy_score", "zero_one_loss"):
        assert_agrees(name, truth, predicted, sample_weight=weight, normalize=flag)


@quiet
@brief
@given(decisions())
def test_classification_report(sample):
    truth, predicted, options = sample
    ours, theirs = (
        module.classification_report(truth, predicted, output_dict=True, zero_division=1, **options)
        for module in (metrics, sklearn)
    )
    assert list(ours) == list(theirs)
    for line in theirs:
        assert ours[line] == pytest.approx(theirs[line])


def test_the_report_reads_the_same():
    assert metrics.classification_report(TRUTH, GUESS) == sklearn.classification_report(
        TRUTH, GUESS
    )


@quiet
@pytest.mark.parametrize("average", AVERAGES)
@settings(max_examples=10)
@given(problems(rows=(4, 20)), HOLDERS, st.sampled_from([0, 1, 15]), st.sampled_from([0.1, 0.5]))
def test_areas(average, problem, hold, digits, max_fpr):
    rng, truth, weight = problem
    truth[:, 1], truth[:2] = 1 - truth[:, 0], np.arange(truth.shape[1]) % 2 == [[0], [1]]
    if weight is not None:
        weight[:2] = 1  # so every row and every label has both classes
    scores = (rng.normal(size=truth.shape) + truth).round(digits)
    options = {"average": average, "sample_weight": weight}
    for name in AREAS:
        assert_agrees(name, hold(truth), scores, **options)
    assert_agrees("roc_auc_score", hold(truth), scores, max_fpr=max_fpr, **options)


@quiet
@brief
@given(problems(rows=(4, 30)), HOLDERS, st.booleans())
def test_losses(problem, hold, flag):
    rng, truth, weight = problem
    chances = rng.dirichlet(np.ones(truth.shape[1]), len(truth))
    assert_agrees("log_loss", hold(truth), chances, sample_weight=weight, normalize=flag)
    assert_agrees("brier_score_loss", hold(truth), rng.random(truth.shape), sample_weight=weight)


@pytest.mark.parametrize("hold", [np.asarray, sparse.csr_array])
def test_input_that_spans_several_blocks(hold):
    rng = np.random.default_rng(0)
    truth = rng.random((2100, 300)) < 0.9
    predicted, scores = truth ^ (rng.random(truth.shape) < 0.1), rng.random(truth.shape).round(3)
    for samplewise in (False, True):
        assert_agrees("multilabel_confusion_matrix", hold(truth), predicted, samplewise=samplewise)
    by_label = metrics.roc_auc_score(hold(truth), scores, average=None)
    assert_allclose(by_label, list(map(metrics.roc_auc_score, truth.T, scores.T)))
    by_row = metrics.roc_auc_score(hold(truth.T), scores.T, average="samples")
    assert by_row == pytest.approx(by_label.mean())


@pytest.mark.parametrize("hold", CONTAINERS)
def test_the_container_does_not_matter(hold):
    expected = sklearn.multilabel_confusion_matrix(TRUTH, GUESS)
    for args in ((hold(TRUTH), hold(GUESS)), (TRUTH, hold(GUESS)), (hold(TRUTH), GUESS)):
        assert_array_equal(metrics.multilabel_confusion_matrix(*args), expected, strict=True)
    area = metrics.roc_auc_score(hold(TRUTH), SCORES)
    assert area == pytest.approx(sklearn.roc_auc_score(TRUTH, SCORES))


def test_sparse_input_stays_sparse_and_unchanged():
    rng, size = np.random.default_rng(0), 100_000
    rows, labels = rng.permutation(size), rng.integers(0, size, size)
    truth, predicted = (
        sparse.csr_array((np.ones(size), (rows, each)), (size, size))
        for each in (labels, np.where(rows % 3, labels, 7))
    )
    for part in (truth.data, truth.indices, truth.indptr):
        part.flags.writeable = False
    for picked in (None, rng.permutation(size)[:60_000]):
        options = {"average": "samples", "zero_division": 0, "labels": picked}
        tracemalloc.start()
        value = metrics.f1_score(truth, predicted, **options)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 400 * size
        assert value == pytest.approx(sklearn.f1_score(truth, predicted, **options))


NO_LAST_LABEL, NO_SECOND_ROW = TRUTH * [1, 1, 0], TRUTH * [[1], [0], [1], [1]]


@pytest.mark.parametrize("hold", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("name", "truth", "answers", "average", "cause"),
    [
        ("precision_score", TRUTH, NO_LAST_LABEL, "macro", "no row is predicted as label 2"),
        (
            "precision_score",
            TRUTH,
            0 * GUESS,
            "micro",
            "no row is predicted as label 0, label 1 and",
        ),
        ("precision_score", TRUTH, NO_SECOND_ROW, "samples", "y_pred has no label in 1 row, .* 1 "),
        ("recall_score", NO_SECOND_ROW, GUESS, "samples", "y_true has no label in 1 row"),
        ("f1_score", 0 * TRUTH, GUESS, "weighted", "y_true has no row of label 0, label 1 and"),
        ("jaccard_score", NO_SECOND_ROW, NO_SECOND_ROW, "samples", "neither y_true nor y_pred"),
        ("roc_auc_score", 1 - NO_LAST_LABEL, SCORES, "weighted", "every row of y_true has label 2"),
        ("roc_auc_score", 1 - NO_SECOND_ROW, SCORES, "samples", "every label in 1 row"),
        ("roc_auc_score", 1 + 0 * TRUTH, SCORES, "micro", "no negatives"),
        ("average_precision_score", NO_LAST_LABEL, SCORES, "macro", "no row of label 2"),
        ("average_precision_score", NO_SECOND_ROW, SCORES, "samples", "no label in 1 row"),
        (
            "average_precision_score",
            0 * TRUTH,
            SCORES,
            "weighted",
            "no row of label 0, label 1 and",
        ),
    ],
)
def test_an_undefined_mean_is_nan_with_its_cause(hold, name, truth, answers, average, cause):
    with pytest.warns(MlauditWarning, match=cause):
        assert np.isnan(getattr(metrics, name)(hold(truth), answers, average=average))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["recall_score", *AREAS])
def test_what_has_no_weight_does_not_spoil_a_mean(name):
    score, answers = getattr(metrics, name), SCORES if name in AREAS else GUESS
    weighted = score(NO_SECOND_ROW, answers, average="samples", sample_weight=[1, 0, 1, 1])
    assert weighted == pytest.approx(score(TRUTH[[0, 2, 3]], answers[[0, 2, 3]], average="samples"))
    by_size = score(NO_LAST_LABEL, answers, average="weighted")
    assert by_size == pytest.approx(score(TRUTH[:, :2], answers[:, :2], average="weighted"))


def named(cells, names):
    return pd.DataFrame(cells, columns=list(names))


@pytest.mark.parametrize(
    ("truth", "predicted", "options", "cause"),
    [
        (TRUTH, GUESS, {"average": "binary"}, "Pass average='micro'"),
        (TRUTH, None, {}, "single NoneType"),
        (pd.Series([[1, 0], None]), GUESS[:2], {}, "differ in length"),
        (TRUTH, GUESS[:, 0], {}, r"y_true\.argmax"),
        (TRUTH[:, 0], SCORES, {}, r"y_pred\.argmax"),
        (TRUTH, SCORES, {}, "0.6. If these are scores"),
        (TRUTH, sparse.csr_array(SCORES), {}, "0.6. If these are scores"),
        (TRUTH, GUESS[:, :2], {}, r"\(4, 3\), but y_pred has \(4, 2\)"),
        (TRUTH, sparse.csr_array(GUESS[:3]), {}, "same length"),
        (TRUTH[:0], GUESS[:0], {}, "is empty"),
        (TRUTH, GUESS, {"sample_weight": [1, 1]}, "same length"),
        (TRUTH, GUESS, {"sample_weight": [1, 1, 1, -1]}, "negative weight"),
        (TRUTH * [[1], [1], [2], [1]], GUESS, {}, 'position 2 .* holds "2"'),
        (sparse.csr_array(TRUTH * [[1], [1], [2], [1]]), GUESS, {}, 'position 2 .* holds "2"'),
        (sparse.csr_array(([1, 1], [0, 0], [0, 2]), (1, 2)), [[1, 0]], {}, 'holds "2"'),
        (sparse.coo_array(([1, 1], ([0, 0], [0, 0])), (1, 2)), [[1, 0]], {}, 'holds "2"'),
        (2 * TRUTH - 1, GUESS, {}, 'holds "-1"'),
        ([[1, 0], [1, None]], GUESS, {}, "missing value .* position 1"),
        (np.where(TRUTH, 1, np.nan), GUESS, {}, "missing value .* position 0"),
        (np.ma.masked_equal(TRUTH, 0), GUESS, {}, "missing value"),
        ([[1, 0], [1, "b"]], GUESS, {}, 'holds the text "b"'),
        ([["a", "b"], ["a"]], [["a", "b"], ["b"]], {}, "MultiLabelBinarizer"),
        ([["a"], ["a", "b"]], [["a"], ["b"]], {}, "differ in length"),
        (np.ones((4, 3, 2)), GUESS, {}, r"shape \(4, 3, 2\)"),
        (sparse.csr_array(TRUTH[:, :1]), GUESS[:, 0], {}, "is sparse"),
        (named(TRUTH, "abc"), named(GUESS, "acb"), {}, "same order"),
        (named(TRUTH, "abc"), named(GUESS, "abc")[::-1], {}, "indexes"),
        (named(TRUTH, "abc"), GUESS, {"labels": ["a"]}, "numbers of columns, from 0 to 2"),
        (TRUTH, GUESS, {"labels": [-1, 0, 3]}, "lists -1 and 3"),
        (TRUTH, GUESS, {"labels": [1, 1]}, "only once"),
    ],
)
def test_bad_labels_are_refused(truth, predicted, options, cause):
    with pytest.raises(InputError, match=cause):
        metrics.f1_score(truth, predicted, **{"average": "macro"} | options)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: metrics.roc_auc_score(TRUTH, SCORES[:, 0]), r"y_score has \(4,\)"),
        (lambda: metrics.roc_auc_score(TRUTH, sparse.csr_array(SCORES)), "is sparse"),
        (lambda: metrics.roc_auc_score(named(TRUTH, "abc"), named(SCORES, "bac")), "same order"),
        (lambda: metrics.average_precision_score(TRUTH, SCORES, pos_label=0), "pos_label=0"),
        (lambda: metrics.log_loss(TRUTH, SCORES * 1.5), "must sum to 1"),
        (lambda: metrics.brier_score_loss(TRUTH, SCORES * 2), "between 0 and 1"),
        (lambda: metrics.multilabel_confusion_matrix([0], [0], samplewise=True), "samplewise"),
        (lambda: metrics.top_k_accuracy_score([0, 1, 2, 0], SCORES, k=0), "k=0"),
    ],
)
def test_bad_scores_and_options_are_refused(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


@quiet
@pytest.mark.parametrize("name", sorted(set(metrics.__all__) - {"auc"}))
def test_each_function_takes_it_exactly_if_scikit_learn_does(name):
    parameters = list(inspect.signature(getattr(metrics, name)).parameters)
    answers = SCORES if parameters[1] in ("y_score", "y_proba") else GUESS
    wanted = {"beta": 2, "average": "macro"}
    options = {key: wanted[key] for key in wanted if key in parameters}
    try:
        getattr(sklearn, name)(TRUTH, answers, **options)
    except ValueError:
        with pytest.raises(InputError, match="not supported here"):
            getattr(metrics, name)(TRUTH, answers, **options)
    else:
        if name != "classification_report":
            assert_agrees(name, TRUTH, answers, **options)
