"""How far predicted probabilities are from what happened. Lower is better."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from mlaudit.core import formulas
from mlaudit.core.counts import Forecast
from mlaudit.core.keys import BLOCK_ROWS
from mlaudit.core.types import Floats, Label
from mlaudit.messages import InputError
from mlaudit.metrics.inputs import check_binary, flag_positives, follow_columns, read_scored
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

    ``y_proba`` is a vector for ``pos_label``, or has a column for each of ``labels``. By default
    the sum is halved when there are two classes, so that it runs from 0 to 1.

    >>> brier_score_loss([0, 1], [0.5, 0.75])
    0.15625
    """
    check_choice("scale_by_half", scale_by_half, ("auto", True, False))
    forecast, weight = _read(y_true, y_proba, sample_weight, pos_label, labels, rescale=True)
    loss = _total(formulas.brier, forecast, weight, normalize=True)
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
    """The mean, or with ``normalize=False`` the sum, of minus the log of the true class's chance.

    ``y_proba`` is a vector for ``pos_label``, or has a column for each of ``labels``.
    scikit-learn also calls it ``y_pred``.

    >>> round(log_loss(["win", "loss"], [[0.9, 0.1], [0.2, 0.8]], labels=["win", "loss"]), 4)
    0.1643
    """
    if (y_proba is None) == (y_pred is None):
        raise InputError("metrics.one_of_two_names")
    given = y_pred if y_proba is None else y_proba
    forecast, weight = _read(y_true, given, sample_weight, pos_label, labels, rescale=normalize)
    return _total(formulas.log_loss, forecast, weight, normalize=normalize)


def _read(
    y_true: Any, y_proba: Any, sample_weight: Any, pos_label: Any, labels: Any, *, rescale: bool
) -> tuple[Forecast, Floats | None]:
    rows = read_scored(
        y_true,
        y_proba,
        sample_weight,
        "y_proba",
        columns_allowed=True,
        rescale=rescale,
        probabilities=True,
    )
    chances = rows.scores
    if chances.ndim == 2:
        return Forecast(follow_columns(rows, labels, chances.shape[1]).codes, chances), rows.weight
    truth = rows.truth
    check_binary(truth.classes, "metrics.remedy.columns")
    if labels is not None:
        truth = follow_columns(rows, labels, 2)
        # A vector is the second column, and a scorer passes the class that sorts last. Only when
        # those are the same class do the labels say which one is meant.
        if pos_label is None and truth.classes[1] == max(truth.classes):
            pos_label = truth.classes[1]
    return Forecast(flag_positives(truth, pos_label).view(np.uint8), chances), rows.weight


def _total(
    loss: Callable[[Forecast], Floats],
    forecast: Forecast,
    weight: Floats | None,
    *,
    normalize: bool,
) -> float:
    """Summed in blocks, so that widening or copying the probabilities takes little memory."""
    truth, chances = forecast
    step = max(BLOCK_ROWS * len(chances) // chances.size, 1)
    total = 0.0
    for start in range(0, len(truth), step):
        block = slice(start, start + step)
        losses = loss(Forecast(truth[block], chances[block].astype(np.float64, copy=False)))
        total += losses.sum() if weight is None else formulas.weighted_sum(weight[block], losses)
    if normalize:
        total /= len(truth) if weight is None else weight.sum()
    return float(total)
