"""How far predicted probabilities are from what happened. Lower is better."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from mlaudit.core.counts import Forecast
from mlaudit.core.formulas import METRICS, weighted_sum
from mlaudit.core.keys import BLOCK_ROWS
from mlaudit.core.types import Floats, Label
from mlaudit.messages import InputError
from mlaudit.metrics.inputs import check_binary, code_by_column, flag_positives, validate_scores
from mlaudit.metrics.notices import check_choice


def brier_score_loss(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Label | None = None,
    labels: ArrayLike | None = None,
    scale_by_half: bool | Literal["auto"] = "auto",
) -> float:
    """The mean squared error of the probabilities, summed over the classes.

    Args:
        y_true: The true classes.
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
    forecast, weight = _validate(y_true, y_proba, sample_weight, pos_label, labels, rescale=True)
    loss = _total("brier", forecast, weight, normalize=True)
    columns = forecast.probabilities.shape[1:]
    if not columns:
        loss *= 2  # the other class's error is the same
    halved = columns in ((), (2,)) if scale_by_half == "auto" else scale_by_half
    return loss / 2 if halved else loss


def log_loss(
    y_true: ArrayLike,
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
        y_true: The true classes.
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
    forecast, weight = _validate(y_true, given, sample_weight, pos_label, labels, rescale=normalize)
    return _total("log_loss", forecast, weight, normalize=normalize)


def _validate(
    y_true: Any, y_proba: Any, sample_weight: Any, pos_label: Any, labels: Any, *, rescale: bool
) -> tuple[Forecast, Floats | None]:
    rows = validate_scores(y_true, y_proba, sample_weight, rescale=rescale, probabilities=True)
    truth, scores = rows.truth, rows.scores
    if scores.ndim == 2:
        return Forecast(code_by_column(rows, labels, scores.shape[1]).codes, scores), rows.weight
    check_binary(truth.classes, "metrics.remedy.columns")
    if labels is not None:
        truth = code_by_column(rows, labels, 2)
        # A vector is the second column, and a scorer passes the class that sorts last. Only when
        # those are the same class do the labels say which one is meant.
        if pos_label is None and truth.classes[1] == max(truth.classes):
            pos_label = truth.classes[1]
    return Forecast(flag_positives(truth, pos_label).view(np.uint8), scores), rows.weight


def _total(key: str, forecast: Forecast, weight: Floats | None, *, normalize: bool) -> float:
    """Summed in blocks, so that widening or copying the probabilities takes little memory."""
    loss = METRICS[key].formula
    truth, probabilities = forecast
    step = max(BLOCK_ROWS * len(probabilities) // probabilities.size, 1)
    total = 0.0
    for start in range(0, len(truth), step):
        block = slice(start, start + step)
        losses = loss(Forecast(truth[block], probabilities[block].astype(np.float64, copy=False)))
        total += losses.sum() if weight is None else weighted_sum(weight[block], losses)
    if normalize:
        total /= len(truth) if weight is None else weight.sum()
    return float(total)
