"""How well scores rank the rows: the areas under the ROC and precision-recall curves."""

from __future__ import annotations

import math
import numbers
from itertools import compress
from typing import Any, Literal, TypeAlias, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from mlaudit.core import formulas
from mlaudit.core.arrays import check_probabilities
from mlaudit.core.sorting import tally_pairs, tally_ranking, tally_score_ranges
from mlaudit.core.types import Flags, Floats, Label, Labels, Values
from mlaudit.messages import InputError
from mlaudit.metrics.averages import counted, mean_over_classes
from mlaudit.metrics.inputs import (
    ScoredRows,
    check_binary,
    code_by_column,
    flag_positives,
    reprs,
    validate_scores,
)
from mlaudit.metrics.notices import check_choice, warn_undefined

AreaMean: TypeAlias = Literal["micro", "macro", "weighted", "samples"]

_AVERAGES = ("micro", "macro", "weighted", "samples", None)


class _AreaOptions(TypedDict, total=False):
    pos_label: Label | None
    sample_weight: ArrayLike | None


class _RocOptions(_AreaOptions, total=False):
    max_fpr: float | None
    multi_class: Literal["raise", "ovr", "ovo"]
    labels: ArrayLike | None


@overload
def roc_auc_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: AreaMean = ...,
    **options: Unpack[_RocOptions],
) -> float: ...
@overload
def roc_auc_score(
    y_true: ArrayLike, y_score: ArrayLike, *, average: None, **options: Unpack[_RocOptions]
) -> Floats: ...
def roc_auc_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: AreaMean | None = "macro",
    sample_weight: ArrayLike | None = None,
    max_fpr: float | None = None,
    multi_class: Literal["raise", "ovr", "ovo"] = "raise",
    labels: ArrayLike | None = None,
    pos_label: Label | None = None,
) -> float | Floats:
    """The chance that a positive scores above a negative; a tie counts one half.

    Args:
        y_true: The true classes.
        y_score: With two classes, a score in which higher means ``pos_label``. With more, a column
            of probabilities for each class.
        average: With more than two classes: ``"macro"`` for their mean, ``"weighted"`` for their
            mean by size, ``"micro"`` to pool the columns, or None for each class.
        sample_weight: A weight for each row. Rows of weight zero are left out.
        max_fpr: Gives the standardized partial area up to this false positive rate.
        multi_class: Needed with more than two classes: ``"ovr"`` sets each against the rest, and
            ``"ovo"`` against each other one.
        labels: The classes in the order of the columns; sorted by default.
        pos_label: The positive class. It may be left out for 0 and 1, -1 and 1, or booleans.

    Returns:
        The area under the ROC curve; NaN with a warning if there is only one class. With columns
        and ``average=None``, an array with a value for each class.

    Examples:
        >>> roc_auc_score(["ok", "ok", "fraud", "fraud"], [0.1, 0.6, 0.4, 0.9], pos_label="fraud")
        0.75

    References:
        Hanley and McNeil (1982). The meaning and use of the area under a receiver operating
            characteristic (ROC) curve. Radiology 143, 29-36.
        McClish (1989). Analyzing a portion of the ROC curve. Medical Decision Making 9, 190-195.
        Hand and Till (2001). A simple generalisation of the area under the ROC curve for multiple
            class classification problems. Machine Learning 45, 171-186.
    """
    check_choice("average", average, _AVERAGES)
    check_choice("multi_class", multi_class, ("raise", "ovr", "ovo"))
    if max_fpr == 1:
        max_fpr = None
    if max_fpr is not None and not (isinstance(max_fpr, numbers.Real) and 0 < max_fpr < 1):
        raise InputError("metrics.max_fpr", value=repr(max_fpr))
    rows = validate_scores(y_true, y_score, sample_weight, columns_allowed=True)
    if rows.scores.ndim == 1:
        return _binary("roc_auc", rows, pos_label, max_fpr)
    truth = _validate_columns(rows, labels, pos_label)
    if multi_class == "raise":
        raise InputError("metrics.multi_class_needed")
    if max_fpr is not None:
        raise InputError("metrics.binary_option", name="max_fpr")
    check_probabilities(rows.scores, "y_score")
    if multi_class == "ovo":
        check_choice("average", average, ("macro", "weighted"))
        return _one_against_one(rows, truth, average)
    check_choice("average", average, ("micro", "macro", "weighted", None))
    return _one_against_rest("roc_auc", rows, truth, average)


@overload
def average_precision_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: AreaMean = ...,
    **options: Unpack[_AreaOptions],
) -> float: ...
@overload
def average_precision_score(
    y_true: ArrayLike, y_score: ArrayLike, *, average: None, **options: Unpack[_AreaOptions]
) -> Floats: ...
def average_precision_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: AreaMean | None = "macro",
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
) -> float | Floats:
    """The mean of the precision at each positive's score, with no interpolation.

    Args:
        y_true: The true classes.
        y_score: With two classes, a score in which higher means ``pos_label``. With more, a column
            for each class, in sorted order.
        average: With more than two classes: ``"macro"`` for their mean, ``"weighted"`` for their
            mean by size, ``"micro"`` to pool the columns, ``"samples"`` for the mean over rows, or
            None for each class.
        pos_label: The positive class. It may be left out for 0 and 1, -1 and 1, or booleans.
        sample_weight: A weight for each row. Rows of weight zero are left out.

    Returns:
        A value from 0 to 1; NaN with a warning if there is no positive. With columns and
        ``average=None``, an array with a value for each class.

    Examples:
        >>> average_precision_score([0, 1, 0, 1], [0.1, 0.3, 0.6, 0.9], sample_weight=[1, 1, 2, 1])
        0.75

    References:
        Manning, Raghavan and Schütze (2008). Introduction to Information Retrieval, section 8.4.
    """
    check_choice("average", average, _AVERAGES)
    rows = validate_scores(y_true, y_score, sample_weight, columns_allowed=True)
    if rows.scores.ndim == 1:
        return _binary("average_precision", rows, pos_label)
    truth = _validate_columns(rows, None, pos_label)
    if average == "samples":
        return _mean_over_rows(rows, truth)
    return _one_against_rest("average_precision", rows, truth, average)


def _clip(area: float) -> float:
    """Rounding in sums of weights can step just outside [0, 1]. NaN stays."""
    return min(max(area, 0.0), 1.0)


def _area(key: str, is_positive: Flags, scores: Values, weight: Floats | None) -> float:
    ranges = tally_score_ranges(is_positive, scores, weight)
    return _clip(math.fsum(map(formulas.METRICS[key].formula, ranges)))


def _binary(key: str, rows: ScoredRows, pos_label: Any, max_fpr: float | None = None) -> float:
    check_binary(rows.truth.classes, "metrics.remedy.columns")
    is_positive = flag_positives(rows.truth, pos_label)
    if max_fpr is None:
        value = _area(key, is_positive, rows.scores, rows.weight)
    else:
        ranks = tally_ranking(is_positive, rows.scores, rows.weight)
        value = min(float(formulas.partial_auc(ranks, max_fpr=float(max_fpr))), 1.0)
    if math.isnan(value):
        warn_undefined(key, "no_negatives" if is_positive[0] else "no_positives")
    return value


def _validate_columns(rows: ScoredRows, labels: Any, pos_label: Any) -> Labels:
    width = rows.scores.shape[1]
    if width == 2 and len(rows.truth.classes) <= 2:
        raise InputError("metrics.two_columns")
    if pos_label not in (None, 1):
        raise InputError("metrics.binary_option", name="pos_label")
    return code_by_column(rows, labels, width)


def _one_against_rest(
    key: str, rows: ScoredRows, truth: Labels, average: AreaMean | None
) -> float | Floats:
    classes = len(truth.classes)
    if average == "micro":
        is_positive = truth.codes[:, None] == np.arange(classes)
        weight = None if rows.weight is None else rows.weight.repeat(classes)
        return _area(key, is_positive.ravel(), rows.scores.ravel(), weight)
    values, support = np.empty(classes), np.bincount(truth.codes, rows.weight, classes)
    for code, column in enumerate(rows.scores.T):
        values[code] = _area(key, truth.codes == code, np.ascontiguousarray(column), rows.weight)
    if np.count_nonzero(gaps := np.isnan(values) & counted(support, average)):
        if np.count_nonzero(support) == 1 and key == "roc_auc":
            warn_undefined(key, "one_true_class")
        else:
            warn_undefined(key, "never_true", classes=reprs(compress(truth.classes, gaps)))
    return values if average is None else mean_over_classes(values, support, average)


def _one_against_one(rows: ScoredRows, truth: Labels, average: AreaMean | None) -> float:
    """Hand and Till 2001, over the pairs of classes that are present."""
    classes = len(truth.classes)
    support = np.bincount(truth.codes, rows.weight, classes)
    present = support.nonzero()[0]
    if len(present) < 2:
        warn_undefined("roc_auc", "one_true_class")
        return math.nan
    areas = np.empty((len(present), len(present)))
    for row, code in zip(areas, present.tolist(), strict=True):
        column = np.ascontiguousarray(rows.scores[:, code])
        ranks = tally_pairs(truth.codes, classes, code, column, rows.weight)
        row[:] = formulas.roc_auc(ranks)[present]
    pairs = ~np.eye(len(present), dtype=bool)
    sizes = support[present, None] + support[present]
    return _clip(mean_over_classes(areas[pairs], sizes[pairs], average))


def _mean_over_rows(rows: ScoredRows, truth: Labels) -> float:
    """Each row ranks the classes, and its one positive has a precision of 1 over its rank."""
    own = rows.scores[np.arange(len(truth.codes)), truth.codes]
    places = np.count_nonzero(rows.scores >= own[:, None], axis=1)
    return float(np.average(1 / places, weights=rows.weight))
