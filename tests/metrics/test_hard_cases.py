"""Inputs on which metric libraries are known to go wrong, and the differences from scikit-learn."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from mlaudit import InputError, MlauditWarning
from mlaudit import metrics as m

pytestmark = pytest.mark.filterwarnings("error")

FRAUD = ["fraud", "ok", "ok", "fraud", "ok", "fraud", "ok"]
FRAUD_SCORES = [0.92, 0.15, 0.55, 0.48, 0.3, 0.81, 0.07]
GAMES = ["win", "loss", "win", "win"]
WIN_THEN_LOSS = np.array([[7, 1], [2, 6], [5, 3], [6, 2]]) / 8
THREE = ["a", "b", "c", "a"]
CHANCES = np.array([[6, 3, 1], [2, 3, 5], [1, 4, 5], [3, 4, 3]]) / 10


def exactly(value):
    return pytest.approx(value, rel=1e-12, abs=0)


def assert_curve(curve, *expected):
    for found, wanted in zip(curve, expected, strict=True):
        assert_allclose(found, wanted, rtol=1e-12)


class TestPositiveClass:
    def test_words_need_it_named(self):
        with pytest.raises(InputError, match=r"'fraud' \(3 rows\) and 'ok' \(4 rows\).*pos_label"):
            m.roc_auc_score(FRAUD, FRAUD_SCORES)
        assert m.roc_auc_score(FRAUD, FRAUD_SCORES, pos_label="fraud") == exactly(11 / 12)

    @pytest.mark.parametrize("score", [m.average_precision_score, m.log_loss, m.brier_score_loss])
    def test_one_and_two_need_it_named(self, score):
        with pytest.raises(InputError, match=r"1 \(4 rows\) and 2 \(2 rows\).*pos_label=2"):
            score([2, 1, 1, 2, 1, 1], [0.85, 0.2, 0.35, 0.7, 0.1, 0.45])

    def test_it_is_one_against_minus_one(self):
        truth, predicted = [-1, 1, 1, -1, 1, -1, 1, 1], [1, 1, -1, -1, 1, -1, -1, 1]
        assert m.recall_score(truth, predicted) == exactly(3 / 5)

    @pytest.mark.parametrize("wrong", ["Fraud", 1, ["fraud"], np.array(["fraud", "ok"])])
    def test_it_has_to_be_among_the_labels(self, wrong):
        with pytest.raises(InputError, match="not among the labels"):
            m.roc_curve(FRAUD, FRAUD_SCORES, pos_label=wrong)

    def test_a_stray_third_class_is_named(self):
        with pytest.raises(InputError, match="more than two classes: 0, 1 and 9"):
            m.roc_auc_score([0, 1, 9, 1, 0, 0], [0.22, 0.64, 0.71, 0.83, 0.12, 0.4])

    def test_a_curve_sets_a_named_class_against_the_rest(self):
        named = m.roc_curve(THREE, CHANCES[:, 1], pos_label="b")
        assert_curve(named, *m.roc_curve([0, 1, 0, 0], CHANCES[:, 1]))

    def test_it_is_said_when_an_average_ignores_it(self):
        with pytest.warns(MlauditWarning, match="no effect"):
            assert m.f1_score(FRAUD, FRAUD, pos_label="ok", average="macro") == 1


class TestLabels:
    def test_a_missing_word_is_called_missing(self):
        with pytest.raises(InputError, match=r"y_pred.*missing label.*position 1"):
            m.confusion_matrix(["red", "blue", "red", "blue"], ["red", None, "blue", "blue"])

    def test_digits_as_text_never_meet_numbers(self):
        with pytest.raises(InputError, match="mix text and numbers"):
            m.accuracy_score([0, 1, 1, 0, 1], list("01001"))

    def test_true_and_one_point_zero_are_one_class(self):
        truth, predicted = np.bool_([1, 0, 1, 1, 0, 0, 1]), np.float64([1, 0, 0, 1, 1, 0, 1])
        assert m.confusion_matrix(truth, predicted).tolist() == [[2, 1], [1, 3]]

    def test_scores_are_not_rounded_into_labels(self):
        with pytest.raises(InputError, match=r"y_pred.*continuous.*0\.82"):
            m.f1_score([1, 0, 0, 1, 1], [0.82, 0.09, 0.57, 0.66, 0.44])

    def test_hard_labels_as_scores_draw_a_warning_on_the_callers_line(self):
        with pytest.warns(MlauditWarning, match="hard labels") as caught:
            area = m.roc_auc_score([1, 1, 1, 0, 0, 0, 0, 1, 0], [1, 0, 1, 0, 0, 1, 0, 1, 0])
        assert (area, caught[0].filename) == (exactly(31 / 40), __file__)

    def test_series_pair_by_index_or_not_at_all(self):
        truth, scores = pd.Series([0, 0, 0, 1, 1, 1]), pd.Series([0.1, 0.2, 0.3, 0.7, 0.8, 0.9])
        with pytest.raises(InputError, match="indexes"):
            m.roc_auc_score(truth, scores[::-1])
        assert m.roc_auc_score(truth.set_axis([40, 7, 23, 2, 91, 15]), scores.to_numpy()) == 1

    def test_ids_as_classes_get_no_matrix_but_other_metrics(self):
        ids = np.arange(40_000)
        with pytest.raises(InputError, match="40,000 classes"):
            m.confusion_matrix(ids, ids)
        assert m.cohen_kappa_score(ids, ids) == m.f1_score(ids, ids, average="macro") == 1


class TestColumns:
    def test_they_follow_labels_in_any_order(self):
        loss = exactly(-math.log(7 / 8 * 6 / 8 * 5 / 8 * 6 / 8) / 4)
        assert m.log_loss(GAMES, WIN_THEN_LOSS, labels=["win", "loss"]) == loss
        assert m.log_loss(GAMES, WIN_THEN_LOSS[:, ::-1], labels=["loss", "win"]) == loss
        assert m.log_loss(GAMES, WIN_THEN_LOSS[:, 0], labels=["loss", "win"]) == loss
        assert m.log_loss(GAMES, WIN_THEN_LOSS[:, 1], pos_label="loss") == loss

    def test_unsorted_labels_do_not_say_what_a_vector_is(self):
        with pytest.raises(InputError, match="which class is positive"):
            m.log_loss(GAMES, WIN_THEN_LOSS[:, 0], labels=["win", "loss"])

    def test_each_class_keeps_its_area(self):
        options = {"multi_class": "ovr", "average": None}
        areas = m.roc_auc_score(THREE, CHANCES[:, ::-1], labels=["c", "b", "a"], **options)
        assert_allclose(areas, [5 / 6, 1 / 6, 1])

    @pytest.mark.parametrize("library", [pd, pl])
    def test_headings_out_of_order_are_not_misread(self, library):
        frame = library.DataFrame({"win": WIN_THEN_LOSS[:, 0], "loss": WIN_THEN_LOSS[:, 1]})
        with pytest.raises(InputError, match="sorted order"):
            m.log_loss(GAMES, frame)
        assert m.log_loss(GAMES, frame, labels=frame.columns) == pytest.approx(0.294724791693455)

    def test_a_class_of_zero_weight_may_keep_its_column(self):
        loss = m.log_loss(THREE, CHANCES, sample_weight=[1, 0, 1, 1])
        assert loss == exactly(-math.log(0.6 * 0.5 * 0.3) / 3)

    def test_one_against_one_takes_weights_as_repeats(self):
        options, rows = {"multi_class": "ovo", "average": "weighted"}, [0, 1, 1, 2, 3, 3, 3]
        weighted = m.roc_auc_score(THREE, CHANCES, sample_weight=[1, 2, 1, 3], **options)
        assert weighted == exactly(m.roc_auc_score(np.take(THREE, rows), CHANCES[rows], **options))


class TestScores:
    def test_a_backward_model_is_not_flipped(self):
        scores = [0.11, 0.77, 0.52, 0.93, 0.34, 0.26, 0.68]
        assert m.roc_auc_score([1, 0, 1, 0, 0, 1, 0], scores) == exactly(1 / 12)

    def test_ties_count_one_half(self):
        scores = [0.6, 0.2, 0.6, 0.2, 0.9, 0.9, 0.6, 0.2]
        assert m.roc_auc_score([1, 0, 0, 1, 0, 1, 1, 0], scores) == 19 / 32

    def test_the_two_zeros_tie(self):
        assert m.roc_auc_score([1, 0, 1, 0, 0], [0.0, -0.0, 0.0, -0.0, -1.5]) == exactly(2 / 3)

    def test_neighbouring_floats_do_not_tie(self):
        scores = 0.7 + np.spacing(0.7) * np.array([4, 0, 3, 2, 1])
        assert m.roc_auc_score([1, 0, 0, 1, 0], scores) == exactly(5 / 6)

    def test_huge_logits_are_not_squashed(self):
        logits = np.float32([812.5, 2400, 950.25, 905, 1300, 760])
        assert m.roc_auc_score([0, 1, 0, 1, 1, 0], logits) == exactly(8 / 9)

    def test_the_largest_floats_are_valid(self):
        scores = [1.7e308, 1.6e308, -1.5e308, -1.7e308]
        assert m.average_precision_score([1, 0, 1, 0], scores) == exactly(5 / 6)

    def test_nan_and_infinity_are_refused(self):
        with pytest.raises(InputError, match=r"NaN.*position 2"):
            m.roc_auc_score([1, 0, 1, 0, 1], [0.73, 0.18, math.nan, 0.41, 0.66])
        with pytest.raises(InputError, match=r"infinite.*position 0"):
            m.precision_recall_curve([0, 1, 0, 1], [-math.inf, -0.4, -2.1, -0.9])

    def test_average_precision_is_a_sum_of_steps(self):
        assert m.average_precision_score(np.arange(8) == 3, [0.25] * 8) == 1 / 8
        area = m.average_precision_score([0, 1, 1, 0, 0, 1, 1], np.linspace(0.95, 0.31, 7))
        assert area == exactly((1 / 2 + 2 / 3 + 3 / 6 + 4 / 7) / 4)

    def test_a_curve_never_hands_back_the_callers_array(self):
        scores = np.linspace(0.1, 0.9, 3000)
        thresholds = m.precision_recall_curve(np.arange(3000) % 2, scores)[2]
        assert thresholds.tolist() == scores.tolist() and not np.shares_memory(thresholds, scores)

    def test_a_score_at_the_threshold_is_flagged(self):
        roc = m.roc_curve([1, 0] * 3, [1, 0.5, 0.5, 0, 0.75, 0.25], drop_intermediate=False)
        rates = np.array([[0, 0, 0, 1, 2, 3], [0, 1, 2, 3, 3, 3]]) / 3
        assert_curve(roc, *rates, [math.inf, 1, 0.75, 0.5, 0.25, 0])
        curve = m.precision_recall_curve([0, 1, 1, 0, 1], [0.5, 0.5, 0.75, 0.25, 0.5])
        assert_curve(curve, [3 / 5, 3 / 4, 1, 1], [1, 1, 1 / 3, 0], [0.25, 0.5, 0.75])


class TestArithmetic:
    def test_float32_is_widened_first(self):
        loss = m.log_loss([0, 1, 1, 0], np.float32([0.15, 0.85, 0.6, 0.35]))
        assert loss == exactly(0.3166615822276718)

    def test_billions_do_not_overflow(self):
        billions = 10**9 * np.array([[5, 1, 2, 7], [4, 3, 2, 6]])
        mcc = m.matthews_corrcoef([1, 1, 0, 0], [1, 0, 1, 0], sample_weight=billions[0])
        area = m.roc_auc_score([1, 0, 1, 0], [0.86, 0.63, 0.47, 0.21], sample_weight=billions[1])
        assert (mcc, area) == exactly((33 / math.sqrt(6 * 7 * 8 * 9), 8 / 9))

    def test_narrow_types_do_not_stall_the_counts(self):
        rows = np.arange(200_000)
        truth = (rows % 2).astype(np.int8)
        assert m.matthews_corrcoef(truth, truth ^ (rows % 5 == 0)) == exactly(0.6)
        scores = np.where(rows % 3 == 0, 0.5, truth).astype(np.float16)
        assert m.roc_auc_score(truth[:6000], scores[:6000]) == exactly(17 / 18)

    def test_a_perfect_ranking_scores_at_most_one_under_any_weights(self):
        for weight in np.random.default_rng(0).random((50, 40)):
            for area in (m.roc_auc_score, m.average_precision_score):
                assert 1 - 1e-12 < area(np.arange(40) > 9, range(40), sample_weight=weight) <= 1

    def test_a_correlation_stays_in_range(self):
        assert m.matthews_corrcoef([0, 1, 1], [1, 0, 0], sample_weight=[0.1, 0.7, 0.3]) == -1

    def test_a_negative_weight_is_refused(self):
        with pytest.raises(InputError, match=r"negative weight.*position 2"):
            m.accuracy_score([1, 0, 1, 0], [1, 0, 0, 0], sample_weight=[2, 1, -2, 1])

    def test_a_zero_weight_leaves_no_point(self):
        scores, weight = [0.97, 0.8, 0.55, 0.4, 0.15], [0, 2, 3, 1, 1]
        curve = m.precision_recall_curve([0, 1, 0, 1, 1], scores, sample_weight=weight)
        assert_curve(curve, [4 / 7, 1 / 2, 2 / 5, 1, 1], [1, 0.75, 0.5, 0.5, 0], scores[:0:-1])


class TestUndefined:
    @pytest.mark.parametrize(
        ("call", "reason"),
        [
            (lambda: m.precision_score([0, 1, 0, 1, 1], [0] * 5), "no row is predicted as 1"),
            (lambda: m.precision_score(THREE, list("abba"), average="macro"), "predicted as 'c'"),
            (lambda: m.recall_score([0, 0], [0, 1]), "y_true has no row of 1"),
            (lambda: m.precision_score([0, 0], [0, 1], labels=[1], average="weighted"), "of 1"),
            (lambda: m.f1_score([0] * 4, [0] * 4), "neither y_true nor y_pred"),
            (lambda: m.matthews_corrcoef([1, 0, 0, 1, 0], [1] * 5), "y_pred has only one"),
            (lambda: m.cohen_kappa_score([1, 1], [1, 1]), "cannot disagree"),
            (lambda: m.balanced_accuracy_score([1, 1], [1, 1], adjusted=True), "only one class"),
            (lambda: m.confusion_matrix([0, 0], [0, 1], normalize="true")[1], "NaN for 1"),
            (lambda: m.roc_auc_score([1, 1, 1], [0.35, 0.62, 0.9]), "no negatives"),
            (lambda: m.roc_auc_score([0, 0], [0.3, 0.6], max_fpr=0.1), "no positives"),
            (lambda: m.roc_auc_score([1, 1], [0.3, 0.6], max_fpr=0.1), "no negatives"),
            (lambda: m.average_precision_score([0] * 3000, [0.3] * 3000), "no positives"),
            (lambda: m.precision_recall_curve([0, 0], [0.3, 0.6])[1], "no positives"),
            (lambda: m.det_curve([1, 1], [0.3, 0.6])[0], "no negatives"),
            (
                lambda: m.roc_auc_score(list("abba"), CHANCES, labels=THREE[:3], multi_class="ovr"),
                "no row of 'c'",
            ),
        ],
    )
    def test_it_is_nan_with_a_reason(self, call, reason):
        with pytest.warns(MlauditWarning, match=reason) as caught:
            assert np.isnan(call()).all()
        assert [warning.filename for warning in caught] == [__file__]

    def test_the_caller_may_choose_a_value(self):
        assert m.precision_score([0, 1, 0, 1, 1], [0] * 5, zero_division=0) == 0
        assert m.cohen_kappa_score([1, 1], [1, 1], replace_undefined_by=1) == 1

    def test_a_class_of_no_weight_does_not_spoil_a_weighted_mean(self):
        assert m.recall_score([0, 0, 1, 1], [0, 2, 1, 1], average="weighted") == 0.75


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: m.f1_score(THREE, THREE), "average='macro'"),
        (lambda: m.f1_score(THREE, THREE, average="samples"), "average='samples' is not"),
        (lambda: m.f1_score([0, 1], [0, 1], zero_division=2), "zero_division=2"),
        (lambda: m.fbeta_score([0, 1], [0, 1], beta=-1), "beta=-1"),
        (lambda: m.confusion_matrix(THREE, THREE, labels=["a", "a"]), "only once"),
        (lambda: m.confusion_matrix(THREE, THREE, labels=["z"]), "None of the labels"),
        (lambda: m.confusion_matrix(THREE, THREE, labels=[0, 1]), "Text never matches"),
        (lambda: m.classification_report(THREE, THREE, target_names=["x"]), "1 name for 3"),
        (
            lambda: m.classification_report(["accuracy"], ["accuracy"], output_dict=True),
            "same name",
        ),
        (lambda: m.roc_auc_score([0, 1], [0.2, 0.3], max_fpr=0), "max_fpr=0"),
        (lambda: m.roc_auc_score([0, 1, 0, 1], WIN_THEN_LOSS), "positive class's column"),
        (lambda: m.roc_auc_score(THREE, CHANCES), "multi_class='ovr'"),
        (lambda: m.roc_auc_score(THREE, CHANCES, multi_class="ovr", max_fpr=0.5), "two classes"),
        (lambda: m.roc_auc_score(THREE, CHANCES / 2, multi_class="ovr"), "sum to 0.5"),
        (lambda: m.roc_curve(THREE, CHANCES), "one number for each row"),
        (lambda: m.log_loss(THREE, CHANCES, labels=["a", "b", "d"]), "holds 'c'"),
        (lambda: m.log_loss(THREE, WIN_THEN_LOSS), "2 classes, but y_true has 3"),
        (lambda: m.log_loss([0, 1]), "probabilities once"),
        (lambda: m.brier_score_loss([0, 1], [20, 80]), "between 0 and 1"),
        (lambda: m.auc([0, 2, 1], [1, 1, 1]), "rises and falls"),
        (lambda: m.classification_report(THREE, THREE, digits=-1), "digits=-1"),
        (lambda: m.auc([0], [1]), "two points"),
    ],
)
def test_a_bad_option_or_shape_is_explained(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
