"""Metrics of the whole confusion matrix, for which no class is the positive one."""

from __future__ import annotations

import math
from itertools import compress
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mlaudit.core import formulas
from mlaudit.core.arithmetic import ratio
from mlaudit.core.counts import Cells, Confusion
from mlaudit.core.labels import recode
from mlaudit.core.sparse import SparseTable, listed_whole
from mlaudit.core.tally import tally_matrix
from mlaudit.core.types import Floats, Labels
from mlaudit.messages import InputError, warn
from mlaudit.metrics.indicators import Targets
from mlaudit.metrics.inputs import PredictedRows, reprs, validate_labels, validate_predicted
from mlaudit.metrics.multilabel import tally_decisions
from mlaudit.metrics.notices import check_choice, warn_undefined

# A matrix of this many classes takes 7 GB.
MOST_CLASSES_IN_A_MATRIX = 30_000


def confusion_matrix(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    normalize: Literal["true", "pred", "all"] | None = None,
) -> NDArray[np.int64 | np.float64]:
    """Count the rows of each true class (down) and predicted class (across).

    Args:
        y_true: The true classes.
        y_pred: The predicted classes.
        labels: The classes to keep, in order. By default all of them, sorted.
        sample_weight: A weight for each row. Rows of weight zero are left out.
        normalize: Divide by the sums of the rows (``"true"``), of the columns (``"pred"``) or of
            the whole matrix (``"all"``).

    Returns:
        A square array: integers, unless it is normalized or the weights are floats.

    Examples:
        >>> confusion_matrix(["cat", "dog", "dog"], ["cat", "cat", "dog"]).tolist()
        [[1, 0], [1, 1]]
    """
    check_choice("normalize", normalize, ("true", "pred", "all", None))
    rows = _select_labels(validate_predicted(y_true, y_pred, sample_weight), labels)
    if (classes := len(rows.classes)) > MOST_CLASSES_IN_A_MATRIX:
        raise InputError("metrics.too_many_classes", count=classes, most=MOST_CLASSES_IN_A_MATRIX)
    matrix: NDArray[Any] = tally_matrix(rows.truth, rows.predicted, classes, rows.weights.values)
    if labels is None and len(matrix) == 1:
        warn("metrics.single_class")
    if normalize is None:
        return matrix.astype(np.int64, copy=False) if rows.weights.integers else matrix
    totals = matrix.sum(axis={"true": 1, "pred": 0, "all": None}[normalize], keepdims=True)
    if np.count_nonzero(totals) < totals.size:
        empty = np.broadcast_to(totals.ravel() == 0, len(matrix)).nonzero()[0]
        warn("metrics.empty_totals", classes=reprs(rows.classes[code] for code in empty))
    shares: Floats = ratio(matrix, totals)
    return shares


def accuracy_score(
    y_true: Targets,
    y_pred: Targets,
    *,
    normalize: bool = True,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The share of rows classified rightly. A multilabel row is right if all its labels are.

    Args:
        y_true: The true classes, or a 0/1 column for each label.
        y_pred: The predicted ones, in the same form.
        normalize: False gives their number, or their total weight, in place of their share.
        sample_weight: A weight for each row. Rows of weight zero are left out.

    Returns:
        The accuracy, from 0 to 1, or that number.

    Examples:
        >>> accuracy_score([0, 1, 2, 2], [0, 1, 2, 1])
        0.75
    """
    counts = tally_decisions(y_true, y_pred, sample_weight, whole_rows=True, rescale=normalize)
    return float(formulas.accuracy(counts) if normalize else counts.tp.sum())


def balanced_accuracy_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    adjusted: bool = False,
) -> float:
    """The mean recall of the classes in ``y_true``.

    Args:
        y_true: The true classes.
        y_pred: The predicted classes.
        sample_weight: A weight for each row. Rows of weight zero are left out.
        adjusted: Rescale it so that guessing scores 0.

    Returns:
        The mean, which is 1 at best.

    Examples:
        >>> balanced_accuracy_score([0, 0, 0, 0, 1], [0, 0, 0, 1, 1])
        0.875

    References:
        Brodersen, Ong, Stephan and Buhmann (2010). The balanced accuracy and its posterior
            distribution. ICPR, 3121-3124.
    """
    rows = validate_predicted(y_true, y_pred, sample_weight, rescale=True)
    counts = rows.tally()
    if np.count_nonzero(counts.actual) < len(rows.classes):
        real = counts.actual > 0
        warn("metrics.only_predicted", classes=reprs(compress(rows.classes, ~real)))
        counts = Confusion(*(part[real] for part in counts))
    score = float(formulas.balanced_accuracy(counts))
    if not adjusted:
        return score
    chance = 1 / len(counts.tp)
    if chance == 1:
        warn_undefined("balanced_accuracy", "one_true_class")
        return math.nan
    return (score - chance) / (1 - chance)


def matthews_corrcoef(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """The correlation of the true and predicted classes.

    Args:
        y_true: The true classes.
        y_pred: The predicted classes.
        sample_weight: A weight for each row. Rows of weight zero are left out.

    Returns:
        A value from -1 to 1; NaN with a warning if either column is constant.

    Examples:
        >>> matthews_corrcoef([1, 1, 0, 0], [1, 0, 0, 1])
        0.0

    References:
        Matthews (1975). Comparison of the predicted and observed secondary structure of T4 phage
            lysozyme. Biochimica et Biophysica Acta 405, 442-451.
        Gorodkin (2004). Comparing two K-category assignments by a K-category correlation
            coefficient. Computational Biology and Chemistry 28, 367-374.
    """
    counts = validate_predicted(y_true, y_pred, sample_weight, rescale=True).tally()
    score = float(formulas.mcc(counts))
    if math.isnan(score):
        cause = "one_prediction" if np.count_nonzero(counts.actual) > 1 else "one_true_class"
        warn_undefined("mcc", cause)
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

    Args:
        y1: One rater's classes.
        y2: The other's.
        labels: The classes to keep, in order. Rows with any other class are left out.
        weights: Count a disagreement by how far apart the two classes are, or by the square of
            that, in sorted order or in that of ``labels``.
        sample_weight: A weight for each row. Rows of weight zero are left out.
        replace_undefined_by: The result when chance would give no disagreement either.

    Returns:
        Kappa: 1 for full agreement, and 0 for what chance gives.

    Examples:
        >>> cohen_kappa_score(["no", "no", "yes", "yes"], ["no", "yes", "yes", "yes"])
        0.5

    References:
        Cohen (1960). A coefficient of agreement for nominal scales. Educational and Psychological
            Measurement 20, 37-46.
        Cohen (1968). Weighted kappa. Psychological Bulletin 70, 213-220.
    """
    check_choice("weights", weights, ("linear", "quadratic", None))
    rows = validate_predicted(y1, y2, sample_weight, ("y1", "y2"), rescale=True)
    rows = _select_labels(rows, labels)
    if weights is None:
        score = float(formulas.kappa(rows.tally()))
    else:
        cells = _cells(rows)
        score = float(formulas.weighted_kappa(cells, power=1 if weights == "linear" else 2))
    if not math.isnan(score):
        return score
    if math.isnan(replace_undefined_by):
        warn_undefined("kappa", "no_disagreement")
    return float(replace_undefined_by)


def _select_labels(rows: PredictedRows, labels: Any) -> PredictedRows:
    """The rows whose two classes are both in ``labels``, coded in that order."""
    if labels is None:
        return rows
    listed = validate_labels(labels, rows.classes)
    unlisted = tuple(set(rows.classes) - set(listed))
    truth, predicted = (
        recode(Labels(rows.classes, codes), listed + unlisted).codes
        for codes in (rows.truth, rows.predicted)
    )
    kept = truth < len(listed)
    if not np.count_nonzero(kept):
        raise InputError("metrics.labels_absent", labels=reprs(listed))
    if not unlisted:
        return PredictedRows(listed, truth, predicted, rows.weights)
    kept &= predicted < len(listed)
    weights = rows.weights
    if weights.values is not None:
        weights = weights._replace(values=weights.values.compress(kept))
    return PredictedRows(listed, truth.compress(kept), predicted.compress(kept), weights)


def _cells(rows: PredictedRows) -> Cells:
    classes, weight = len(rows.classes), rows.weights.values
    if listed_whole((classes, classes)):
        return Cells.from_matrix(tally_matrix(rows.truth, rows.predicted, classes, weight))
    table = SparseTable.tally(rows.truth, rows.predicted, (classes, classes), [weight])
    return Cells(*table.cells, table.sums[0], classes)
