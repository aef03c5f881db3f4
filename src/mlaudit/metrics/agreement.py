"""Metrics of the whole confusion matrix, for which no class is the positive one."""

from __future__ import annotations

import math
from itertools import compress
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from mlaudit.core import formulas
from mlaudit.core.counts import Confusion
from mlaudit.core.labels import recode
from mlaudit.core.tally import tally_matrix
from mlaudit.core.types import Labels, Values
from mlaudit.messages import InputError
from mlaudit.metrics.inputs import Decisions, read_decisions, read_labels, shown
from mlaudit.metrics.notices import caution, check_choice, undefined

# A matrix of this many classes takes 7 GB.
MOST_CLASSES_IN_A_MATRIX = 30_000


def confusion_matrix(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    normalize: Literal["true", "pred", "all"] | None = None,
) -> Values:
    """Count the rows of each true class (down) and predicted class (across).

    Classes are sorted, unless ``labels`` picks and orders them. ``normalize`` divides by the sums
    of the rows (``"true"``), of the columns (``"pred"``) or of the whole matrix (``"all"``).

    >>> confusion_matrix(["cat", "dog", "dog"], ["cat", "cat", "dog"]).tolist()
    [[1, 0], [1, 1]]
    """
    check_choice("normalize", normalize, ("true", "pred", "all", None))
    rows = _among(read_decisions(y_true, y_pred, sample_weight), labels)
    matrix = _matrix(rows)
    if labels is None and len(matrix) == 1:
        caution("metrics.single_class")
    if normalize is None:
        return matrix.astype(np.int64, copy=False) if rows.weights.whole else matrix
    totals = matrix.sum(axis={"true": 1, "pred": 0, "all": None}[normalize], keepdims=True)
    if np.count_nonzero(totals) < totals.size:
        empty = np.broadcast_to(totals.ravel() == 0, len(matrix)).nonzero()[0]
        caution("metrics.empty_totals", classes=shown(rows.classes[code] for code in empty))
    return formulas.ratio(matrix, totals)


def accuracy_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    normalize: bool = True,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The share of rows classified rightly, or with ``normalize=False`` their number.

    >>> accuracy_score([0, 1, 2, 2], [0, 1, 2, 1])
    0.75
    """
    counts = read_decisions(y_true, y_pred, sample_weight, rescale=normalize).tally()
    return float(formulas.accuracy(counts) if normalize else counts.tp.sum())


def balanced_accuracy_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    adjusted: bool = False,
) -> float:
    """The mean recall of the classes in ``y_true``. With ``adjusted``, chance scores 0.

    >>> balanced_accuracy_score([0, 0, 0, 0, 1], [0, 0, 0, 1, 1])
    0.875
    """
    rows = read_decisions(y_true, y_pred, sample_weight, rescale=True)
    counts = rows.tally()
    if np.count_nonzero(counts.actual) < len(rows.classes):
        real = counts.actual > 0
        caution("metrics.only_predicted", classes=shown(compress(rows.classes, ~real)))
        counts = Confusion(*(part[real] for part in counts))
    score = float(formulas.balanced_accuracy(counts))
    if not adjusted:
        return score
    chance = 1 / len(counts.tp)
    if chance == 1:
        undefined("balanced_accuracy", "metrics.cause.one_true_class")
        return math.nan
    return (score - chance) / (1 - chance)


def matthews_corrcoef(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """The correlation of the true and predicted classes; NaN if either is constant.

    >>> matthews_corrcoef([1, 1, 0, 0], [1, 0, 0, 1])
    0.0
    """
    counts = read_decisions(y_true, y_pred, sample_weight, rescale=True).tally()
    score = float(formulas.mcc(counts))
    if math.isnan(score):
        varied = np.count_nonzero(counts.actual) > 1
        undefined(
            "mcc", "metrics.cause.one_prediction" if varied else "metrics.cause.one_true_class"
        )
    return min(max(score, -1.0), 1.0)  # sums of weights can round to just beyond; NaN stays


def cohen_kappa_score(
    y1: ArrayLike,
    y2: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    weights: Literal["linear", "quadratic"] | None = None,
    sample_weight: ArrayLike | None = None,
    replace_undefined_by: float = np.nan,
) -> float:
    """How far two raters agree beyond chance.

    With ``weights``, a disagreement counts by how far apart the two classes are, in sorted order
    or in that of ``labels``. Rows with a class outside ``labels`` are left out.

    >>> cohen_kappa_score(["no", "no", "yes", "yes"], ["no", "yes", "yes", "yes"])
    0.5
    """
    check_choice("weights", weights, ("linear", "quadratic", None))
    rows = _among(read_decisions(y1, y2, sample_weight, ("y1", "y2"), rescale=True), labels)
    if weights is None:
        score = float(formulas.kappa(rows.tally()))
    else:
        score = _weighted_kappa(_matrix(rows), power=1 if weights == "linear" else 2)
    if not math.isnan(score):
        return score
    if math.isnan(replace_undefined_by):
        undefined("kappa", "metrics.cause.no_disagreement")
    return float(replace_undefined_by)


def _weighted_kappa(matrix: Values, power: int) -> float:
    """Cohen 1968."""
    places = np.arange(len(matrix), dtype=float)
    costs = np.abs(places[:, None] - places) ** power
    first, second = matrix.sum(axis=1), matrix.sum(axis=0)
    by_chance = formulas.weighted_sum(first, formulas.weighted_sum(costs, second))
    observed = formulas.weighted_sum(costs.ravel(), matrix.ravel())
    return float(1 - formulas.ratio(observed * first.sum(), by_chance))


def _among(rows: Decisions, labels: Any) -> Decisions:
    """The rows whose two classes are both in ``labels``, coded in that order."""
    if labels is None:
        return rows
    listed = read_labels(labels, rows.classes)
    unlisted = tuple(set(rows.classes) - set(listed))
    truth, predicted = (
        recode(Labels(rows.classes, codes), listed + unlisted).codes
        for codes in (rows.truth, rows.predicted)
    )
    kept = truth < len(listed)
    if not np.count_nonzero(kept):
        raise InputError("metrics.labels_absent", labels=shown(listed))
    if not unlisted:
        return Decisions(listed, truth, predicted, rows.weights)
    kept &= predicted < len(listed)
    weights = rows.weights
    if weights.values is not None:
        weights = weights._replace(values=weights.values.compress(kept))
    return Decisions(listed, truth.compress(kept), predicted.compress(kept), weights)


def _matrix(rows: Decisions) -> Values:
    classes = len(rows.classes)
    if classes > MOST_CLASSES_IN_A_MATRIX:
        raise InputError("metrics.too_many_classes", count=classes, most=MOST_CLASSES_IN_A_MATRIX)
    return tally_matrix(rows.truth, rows.predicted, classes, rows.weights.values)
