"""Precision, recall, F-scores and the Jaccard index: of one class, of each, or averaged."""

from __future__ import annotations

import numbers
from collections.abc import Collection
from typing import Any, TypedDict, Unpack, overload

from numpy.typing import ArrayLike

from mlaudit.core.types import Floats, Ints, Label
from mlaudit.messages import InputError
from mlaudit.metrics.class_counts import MEASURES, Average, Mean, ZeroDivision, count_for_average
from mlaudit.metrics.indicators import Targets


class _Options(TypedDict, total=False):
    labels: ArrayLike | None
    pos_label: Label | None
    sample_weight: ArrayLike | None
    zero_division: ZeroDivision


class _Averaged(_Options, total=False):
    average: Mean


class _ByClass(_Options):
    average: None


class _SupportOptions(_Options, total=False):
    beta: float
    warn_for: Collection[str]


def _check_beta(beta: Any) -> None:
    if not (isinstance(beta, numbers.Real) and float(beta) >= 0):
        raise InputError("metrics.beta", value=repr(beta))


@overload
def precision_score(y_true: Targets, y_pred: Targets, **options: Unpack[_Averaged]) -> float: ...
@overload
def precision_score(y_true: Targets, y_pred: Targets, **options: Unpack[_ByClass]) -> Floats: ...
def precision_score(
    y_true: Targets,
    y_pred: Targets,
    *,
    labels: ArrayLike | None = None,
    pos_label: Label | None = None,
    average: Average = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: ZeroDivision = "warn",
) -> float | Floats:
    """The share of the flagged rows that are positive.

    Args:
        y_true: The true classes, or a 0/1 column for each label.
        y_pred: The predicted ones, in the same form.
        labels: The classes, or the numbers of the columns, to report or average in order; all by
            default. Not used when ``average`` is ``"binary"``.
        pos_label: The positive class. It may be left out for 0 and 1, -1 and 1, or booleans.
        average: ``"binary"`` for the class ``pos_label``, ``"micro"`` to pool the classes' counts,
            ``"macro"`` for their mean, ``"weighted"`` for their mean by size, ``"samples"`` for
            the mean over multilabel rows, or None for each class.
        sample_weight: A weight for each row. Rows of weight zero are left out.
        zero_division: What stands for 0/0. ``"warn"`` gives NaN with a warning, and so does a mean
            over it; 0 or 1 takes its place; ``np.nan`` leaves it out of the mean.

    Returns:
        tp / (tp + fp). With ``average=None``, an array with a value for each class.

    Examples:
        >>> precision_score(["spam", "ham", "ham"], ["spam", "spam", "ham"], pos_label="spam")
        0.5
    """
    classes = count_for_average(
        y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
    )
    return classes.measure("precision", average)


@overload
def recall_score(y_true: Targets, y_pred: Targets, **options: Unpack[_Averaged]) -> float: ...
@overload
def recall_score(y_true: Targets, y_pred: Targets, **options: Unpack[_ByClass]) -> Floats: ...
def recall_score(
    y_true: Targets,
    y_pred: Targets,
    *,
    labels: ArrayLike | None = None,
    pos_label: Label | None = None,
    average: Average = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: ZeroDivision = "warn",
) -> float | Floats:
    """The share of the positives that were flagged.

    Args:
        y_true: The true classes, or a 0/1 column for each label.
        y_pred: The predicted ones, in the same form.
        labels: The classes, or the numbers of the columns, to report or average in order; all by
            default. Not used when ``average`` is ``"binary"``.
        pos_label: The positive class. It may be left out for 0 and 1, -1 and 1, or booleans.
        average: ``"binary"`` for the class ``pos_label``, ``"micro"`` to pool the classes' counts,
            ``"macro"`` for their mean, ``"weighted"`` for their mean by size, ``"samples"`` for
            the mean over multilabel rows, or None for each class.
        sample_weight: A weight for each row. Rows of weight zero are left out.
        zero_division: What stands for 0/0. ``"warn"`` gives NaN with a warning, and so does a mean
            over it; 0 or 1 takes its place; ``np.nan`` leaves it out of the mean.

    Returns:
        tp / (tp + fn). With ``average=None``, an array with a value for each class.

    Examples:
        >>> recall_score([1, 1, 1, 1, 0], [1, 1, 1, 0, 0])
        0.75
    """
    classes = count_for_average(
        y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
    )
    return classes.measure("recall", average)


@overload
def f1_score(y_true: Targets, y_pred: Targets, **options: Unpack[_Averaged]) -> float: ...
@overload
def f1_score(y_true: Targets, y_pred: Targets, **options: Unpack[_ByClass]) -> Floats: ...
def f1_score(
    y_true: Targets,
    y_pred: Targets,
    *,
    labels: ArrayLike | None = None,
    pos_label: Label | None = None,
    average: Average = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: ZeroDivision = "warn",
) -> float | Floats:
    """The harmonic mean of precision and recall.

    Args:
        y_true: The true classes, or a 0/1 column for each label.
        y_pred: The predicted ones, in the same form.
        labels: The classes, or the numbers of the columns, to report or average in order; all by
            default. Not used when ``average`` is ``"binary"``.
        pos_label: The positive class. It may be left out for 0 and 1, -1 and 1, or booleans.
        average: ``"binary"`` for the class ``pos_label``, ``"micro"`` to pool the classes' counts,
            ``"macro"`` for their mean, ``"weighted"`` for their mean by size, ``"samples"`` for
            the mean over multilabel rows, or None for each class.
        sample_weight: A weight for each row. Rows of weight zero are left out.
        zero_division: What stands for 0/0. ``"warn"`` gives NaN with a warning, and so does a mean
            over it; 0 or 1 takes its place; ``np.nan`` leaves it out of the mean.

    Returns:
        2 tp / (2 tp + fp + fn). With ``average=None``, an array with a value for each class.

    Examples:
        >>> f1_score([0, 1, 2, 2], [0, 2, 1, 2], average="macro")
        0.5

    References:
        van Rijsbergen (1979). Information Retrieval, 2nd edition, chapter 7.
    """
    classes = count_for_average(
        y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
    )
    return classes.measure("f-score", average)


@overload
def fbeta_score(
    y_true: Targets, y_pred: Targets, *, beta: float, **options: Unpack[_Averaged]
) -> float: ...
@overload
def fbeta_score(
    y_true: Targets, y_pred: Targets, *, beta: float, **options: Unpack[_ByClass]
) -> Floats: ...
def fbeta_score(
    y_true: Targets,
    y_pred: Targets,
    *,
    beta: float,
    labels: ArrayLike | None = None,
    pos_label: Label | None = None,
    average: Average = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: ZeroDivision = "warn",
) -> float | Floats:
    """The F-score in which recall matters ``beta`` times as much as precision.

    Args:
        y_true: The true classes, or a 0/1 column for each label.
        y_pred: The predicted ones, in the same form.
        beta: Zero or more. At 0 the F-score is precision, and at infinity it is recall.
        labels: The classes, or the numbers of the columns, to report or average in order; all by
            default. Not used when ``average`` is ``"binary"``.
        pos_label: The positive class. It may be left out for 0 and 1, -1 and 1, or booleans.
        average: ``"binary"`` for the class ``pos_label``, ``"micro"`` to pool the classes' counts,
            ``"macro"`` for their mean, ``"weighted"`` for their mean by size, ``"samples"`` for
            the mean over multilabel rows, or None for each class.
        sample_weight: A weight for each row. Rows of weight zero are left out.
        zero_division: What stands for 0/0. ``"warn"`` gives NaN with a warning, and so does a mean
            over it; 0 or 1 takes its place; ``np.nan`` leaves it out of the mean.

    Returns:
        A value from 0 to 1. With ``average=None``, an array with a value for each class.

    Examples:
        >>> fbeta_score([1, 0, 0, 0], [1, 1, 1, 1], beta=2)
        0.625

    References:
        van Rijsbergen (1979). Information Retrieval, 2nd edition, chapter 7.
    """
    _check_beta(beta)
    classes = count_for_average(
        y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
    )
    return classes.measure("f-score", average, float(beta))


@overload
def precision_recall_fscore_support(
    y_true: Targets, y_pred: Targets, *, average: None = ..., **options: Unpack[_SupportOptions]
) -> tuple[Floats, Floats, Floats, Ints | Floats]: ...
@overload
def precision_recall_fscore_support(
    y_true: Targets, y_pred: Targets, *, average: Mean, **options: Unpack[_SupportOptions]
) -> tuple[float, float, float, None]: ...
def precision_recall_fscore_support(
    y_true: Targets,
    y_pred: Targets,
    *,
    beta: float = 1.0,
    labels: ArrayLike | None = None,
    pos_label: Label | None = None,
    average: Average = None,
    warn_for: Collection[str] = MEASURES,
    sample_weight: ArrayLike | None = None,
    zero_division: ZeroDivision = "warn",
) -> tuple[float | Floats, float | Floats, float | Floats, Ints | Floats | None]:
    """Precision, recall, F-score and the number of true rows, from one count.

    Args:
        y_true: The true classes, or a 0/1 column for each label.
        y_pred: The predicted ones, in the same form.
        beta: Zero or more. At 0 the F-score is precision, and at infinity it is recall.
        labels: The classes, or the numbers of the columns, to report or average in order; all by
            default. Not used when ``average`` is ``"binary"``.
        pos_label: The positive class. It may be left out for 0 and 1, -1 and 1, or booleans.
        average: ``"binary"`` for the class ``pos_label``, ``"micro"`` to pool the classes' counts,
            ``"macro"`` for their mean, ``"weighted"`` for their mean by size, ``"samples"`` for
            the mean over multilabel rows, or None for each class.
        warn_for: Which of ``"precision"``, ``"recall"`` and ``"f-score"`` warn of 0/0.
        sample_weight: A weight for each row. Rows of weight zero are left out.
        zero_division: What stands for 0/0. ``"warn"`` gives NaN with a warning, and so does a mean
            over it; 0 or 1 takes its place; ``np.nan`` leaves it out of the mean.

    Returns:
        Four arrays with a value for each class. With an average, three floats and None.

    Examples:
        >>> precision, recall, f1, support = precision_recall_fscore_support([0, 1, 1], [0, 0, 1])
        >>> precision.tolist(), recall.tolist(), support.tolist()
        ([0.5, 1.0], [1.0, 0.5], [1, 2])
    """
    _check_beta(beta)
    classes = count_for_average(
        y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
    )
    precision, recall, f_score = (
        classes.measure(name, average, float(beta), quiet=name not in warn_for) for name in MEASURES
    )
    return precision, recall, f_score, classes.counts.actual if average is None else None


@overload
def jaccard_score(y_true: Targets, y_pred: Targets, **options: Unpack[_Averaged]) -> float: ...
@overload
def jaccard_score(y_true: Targets, y_pred: Targets, **options: Unpack[_ByClass]) -> Floats: ...
def jaccard_score(
    y_true: Targets,
    y_pred: Targets,
    *,
    labels: ArrayLike | None = None,
    pos_label: Label | None = None,
    average: Average = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: ZeroDivision = "warn",
) -> float | Floats:
    """The share of the flagged or positive rows that are both.

    Args:
        y_true: The true classes, or a 0/1 column for each label.
        y_pred: The predicted ones, in the same form.
        labels: The classes, or the numbers of the columns, to report or average in order; all by
            default. Not used when ``average`` is ``"binary"``.
        pos_label: The positive class. It may be left out for 0 and 1, -1 and 1, or booleans.
        average: ``"binary"`` for the class ``pos_label``, ``"micro"`` to pool the classes' counts,
            ``"macro"`` for their mean, ``"weighted"`` for their mean by size, ``"samples"`` for
            the mean over multilabel rows, or None for each class.
        sample_weight: A weight for each row. Rows of weight zero are left out.
        zero_division: What stands for 0/0. ``"warn"`` gives NaN with a warning, and so does a mean
            over it; 0 or 1 takes its place; ``np.nan`` leaves it out of the mean.

    Returns:
        tp / (tp + fp + fn). With ``average=None``, an array with a value for each class.

    Examples:
        >>> jaccard_score([[1, 1, 0], [0, 1, 1]], [[1, 0, 0], [0, 1, 1]], average="samples")
        0.75

    References:
        Jaccard (1912). The distribution of the flora in the alpine zone. New Phytologist 11, 37-50.
    """
    classes = count_for_average(
        y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
    )
    return classes.measure("jaccard_score", average)
