"""How far predicted probabilities are from what happened. Lower is better."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mlaudit.core.arithmetic import weighted_sum
from mlaudit.core.arrays import check_probabilities, check_shares
from mlaudit.core.counts import Forecast
from mlaudit.core.formulas import METRICS
from mlaudit.core.keys import row_blocks
from mlaudit.core.types import Flags, Floats, Ints, Label, Values
from mlaudit.messages import InputError
from mlaudit.metrics.indicators import Targets, is_multilabel
from mlaudit.metrics.inputs import code_by_column, flag_second_class, validate_scores
from mlaudit.metrics.multilabel import MultilabelScores, validate_multilabel_scores
from mlaudit.metrics.notices import check_choice


def brier_score_loss(
    y_true: Targets,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Label | None = None,
    labels: ArrayLike | None = None,
    scale_by_half: bool | Literal["auto"] = "auto",
) -> float:
    """The mean squared error of the probabilities, summed over the classes.

    Args:
        y_true: The true classes, or a 0/1 column for each.
        y_proba: The probability of ``pos_label``, or a column for each class.
        sample_weight: A weight for each row. Rows of weight zero are left out.
        pos_label: The positive class. It may be left out for 0 and 1, -1 and 1, or booleans.
        labels: The classes in the order of the columns; sorted by default.
        scale_by_half: Halve the sum, so that it runs from 0 to 1. ``"auto"`` does so for two
            classes.

    Returns:
        The loss, which is 0 at best.

    Examples:
        >>> brier_score_loss([0, 1], [0.5, 0.75])
        0.15625

    References:
        Brier (1950). Verification of forecasts expressed in terms of probability. Monthly Weather
            Review 78, 1-3.
    """
    check_choice("scale_by_half", scale_by_half, ("auto", True, False))
    rows = _validate(y_true, y_proba, sample_weight, pos_label, labels, rescale=True)
    loss = _total("brier", rows, normalize=True)
    columns = rows.scores.shape[1:]
    if not columns:
        loss *= 2  # the other class's error is the same
    halved = columns in ((), (2,)) if scale_by_half == "auto" else scale_by_half
    return loss / 2 if halved else loss


def log_loss(
    y_true: Targets,
    y_proba: ArrayLike | None = None,
    *,
    normalize: bool = True,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    pos_label: Label | None = None,
    y_pred: ArrayLike | None = None,
) -> float:
    """The mean of minus the natural logarithm of the true class's probability.

    Args:
        y_true: The true classes, or a 0/1 column for each.
        y_proba: The probability of ``pos_label``, or a column for each class.
        normalize: False gives the sum in place of the mean.
        sample_weight: A weight for each row. Rows of weight zero are left out.
        labels: The classes in the order of the columns; sorted by default.
        pos_label: The positive class. It may be left out for 0 and 1, -1 and 1, or booleans.
        y_pred: scikit-learn's other name for ``y_proba``. Give one of the two.

    Returns:
        The loss, which is 0 at best. Probabilities are clipped at 2.2e-16, so it is finite.

    Examples:
        >>> round(log_loss(["win", "loss"], [[0.9, 0.1], [0.2, 0.8]], labels=["win", "loss"]), 4)
        0.1643

    References:
        Good (1952). Rational decisions. Journal of the Royal Statistical Society B 14, 107-114.
    """
    if (y_proba is None) == (y_pred is None):
        raise InputError("metrics.one_of_two_names")
    given = y_pred if y_proba is None else y_proba
    rows = _validate(y_true, given, sample_weight, pos_label, labels, rescale=normalize)
    if isinstance(rows, MultilabelScores):
        # Only the true labels are scored, so without this check a row of ones would be perfect.
        check_probabilities(rows.scores, "y_proba")
    return _total("log_loss", rows, normalize=normalize)


class _CodedScores(NamedTuple):
    truth: Ints
    scores: Values
    weight: Floats | None


def _validate(
    y_true: Any, y_proba: Any, sample_weight: Any, pos_label: Any, labels: Any, *, rescale: bool
) -> _CodedScores | MultilabelScores:
    if is_multilabel(y_true):
        matrices = validate_multilabel_scores(
            y_true, y_proba, sample_weight, pos_label, labels, what="y_proba", rescale=rescale
        )
        check_shares(matrices.scores, "y_proba")
        return matrices
    rows = validate_scores(y_true, y_proba, sample_weight, rescale=rescale, probabilities=True)
    if rows.scores.ndim == 2:
        truth = code_by_column(rows, labels, rows.scores.shape[1]).codes
    else:
        truth = flag_second_class(rows, labels, pos_label).view(np.uint8)
    return _CodedScores(truth, rows.scores, rows.weight)


def _total(key: str, rows: _CodedScores | MultilabelScores, *, normalize: bool) -> float:
    """Summed in blocks, so that widening or copying the probabilities takes little memory."""
    truth, scores, weight = rows
    total = 0.0
    for block in row_blocks(scores):
        probabilities = scores[block].astype(np.float64, copy=False)
        if isinstance(truth, np.ndarray):
            losses = METRICS[key].formula(Forecast(truth[block], probabilities))
        else:
            losses = _sum_over_labels(key, truth.flags(block), probabilities)
        total += losses.sum() if weight is None else weighted_sum(weight[block], losses)
    if normalize:
        total /= len(scores) if weight is None else weight.sum()
    return float(total)


def _sum_over_labels(key: str, flags: Flags, probabilities: Floats) -> Values:
    """Each row's sum of its labels' binary losses; for the log loss, of its true labels only."""
    loss = METRICS[key].formula
    if key == "brier":
        losses = loss(Forecast(flags.ravel().view(np.uint8), probabilities.ravel()))
        return losses.reshape(flags.shape).sum(axis=1)
    cells = np.flatnonzero(flags)
    losses = loss(Forecast(np.ones(len(cells), np.uint8), probabilities.take(cells)))
    return np.bincount(cells // flags.shape[1], losses, len(flags))
