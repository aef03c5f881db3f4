"""Precision, recall and F-scores: of the positive class, of each class, or averaged."""

from __future__ import annotations

import math
import numbers
from collections.abc import Collection
from itertools import compress
from typing import Any, Literal, NamedTuple, TypeAlias, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from mlaudit.core import formulas
from mlaudit.core.counts import Confusion
from mlaudit.core.types import Floats, Ints, Label, Labels, Values
from mlaudit.messages import InputError, Message, warn
from mlaudit.metrics.averages import counted, mean_over_classes
from mlaudit.metrics.inputs import (
    PredictedRows,
    check_binary,
    find_positive,
    reprs,
    validate_labels,
    validate_predicted,
)
from mlaudit.metrics.notices import check_choice

Mean: TypeAlias = Literal["binary", "micro", "macro", "weighted"]
Average: TypeAlias = Mean | None
ZeroDivision: TypeAlias = Literal["warn"] | float

MEASURES = ("precision", "recall", "f-score")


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


class ClassCounts(NamedTuple):
    """The classes that were asked for, each against the rest, and what stands for 0/0."""

    classes: tuple[Label, ...]
    counts: Confusion
    zero_division: ZeroDivision

    def measure(
        self, name: str, average: Average, beta: float = 1.0, *, quiet: bool = False
    ) -> float | Floats:
        """One of ``MEASURES``: a float, or without an average an array."""
        _, counts, zero_division = self
        if average == "micro":
            counts = Confusion(*(part.sum(keepdims=True) for part in counts))
        # An F-score runs from precision at a beta of 0 to recall at infinity.
        beta = {"precision": 0, "recall": math.inf}.get(name, beta)
        values: Floats = formulas.precision(counts) if beta == 0 else formulas.fbeta(counts, beta)
        support, gaps = counts.actual, np.isnan(values)
        if zero_division == "warn":
            if not quiet and (np.count_nonzero(gaps) or not np.count_nonzero(support)):
                self._warn_of_zero_division(name, beta, gaps, support, average)
        else:
            values[gaps] = zero_division
            if average is not None and math.isnan(zero_division) and not gaps.all():
                values, support = values[~gaps], support[~gaps]
            if average == "weighted" and not np.count_nonzero(support):
                average = "macro"  # as in scikit-learn
        if average is None:
            return values
        if average in ("binary", "micro"):
            return float(values[0])
        return mean_over_classes(values, support, average)

    def _warn_of_zero_division(
        self, name: str, beta: float, gaps: Values, support: Values, average: Average
    ) -> None:
        cause = {0: "never_predicted", math.inf: "never_true"}.get(beta, "never_seen")
        reaching = counted(support, average)
        blamed = gaps & reaching
        if not reaching.any():
            cause, blamed = "never_true", ~reaching
        if classes := reprs(compress(self.classes, np.broadcast_to(blamed, len(self.classes)))):
            warn(
                "metrics.zero_division",
                measure=name,
                cause=Message(f"metrics.cause.{cause}", classes=classes),
            )


def count_classes(rows: PredictedRows, labels: Any, zero_division: ZeroDivision) -> ClassCounts:
    """The classes in ``labels``, or all of them. Every row counts, whatever its classes."""
    counts = rows.tally()
    if labels is None:
        return ClassCounts(rows.classes, counts, zero_division)
    listed = validate_labels(labels, rows.classes)
    index = {label: code for code, label in enumerate(rows.classes)}
    codes = np.array([index.get(label, -1) for label in listed])
    counts = Confusion(*(part[codes] * (codes >= 0) for part in counts))
    return ClassCounts(listed, counts, zero_division)


def check_zero_division(zero_division: Any) -> None:
    if zero_division not in ("warn", 0, 1) and zero_division == zero_division:
        choices = ["'warn'", "0", "1", "np.nan"]
        raise InputError(
            "metrics.choice", name="zero_division", value=repr(zero_division), choices=choices
        )


def _check_beta(beta: Any) -> None:
    if not (isinstance(beta, numbers.Real) and float(beta) >= 0):
        raise InputError("metrics.beta", value=repr(beta))


def _validate(
    y_true: Any,
    y_pred: Any,
    labels: Any,
    pos_label: Any,
    average: Average,
    sample_weight: Any,
    zero_division: ZeroDivision,
) -> ClassCounts:
    check_choice("average", average, ("binary", "micro", "macro", "weighted", None))
    check_zero_division(zero_division)
    rows = validate_predicted(y_true, y_pred, sample_weight)
    if average != "binary":
        if pos_label not in (None, 1):
            warn("metrics.positive_ignored", label=repr(pos_label))
        return count_classes(rows, labels, zero_division)
    check_binary(rows.classes, "metrics.remedy.average")
    positive = find_positive(Labels(rows.classes, rows.truth), pos_label)
    if positive not in rows.classes:
        return count_classes(rows, [positive], zero_division)
    code = rows.classes.index(positive)
    picked = slice(code, code + 1)
    tp, fp, fn = rows.tally()
    counts = Confusion(tp[picked], fp[picked], fn[picked])
    return ClassCounts(rows.classes[picked], counts, zero_division)


@overload
def precision_score(
    y_true: ArrayLike, y_pred: ArrayLike, **options: Unpack[_Averaged]
) -> float: ...
@overload
def precision_score(
    y_true: ArrayLike, y_pred: ArrayLike, **options: Unpack[_ByClass]
) -> Floats: ...
def precision_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Label | None = None,
    average: Average = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: ZeroDivision = "warn",
) -> float | Floats:
    """The share of the flagged rows that are positive.

    Args:
        y_true: The true classes.
        y_pred: The predicted classes.
        labels: The classes to report or average, in order; all by default. Not used when
            ``average`` is ``"binary"``.
        pos_label: The positive class. It may be left out for 0 and 1, -1 and 1, or booleans.
        average: ``"binary"`` for the class ``pos_label``, ``"micro"`` to pool the classes' counts,
            ``"macro"`` for their mean, ``"weighted"`` for their mean by size, or None for each
            class.
        sample_weight: A weight for each row. Rows of weight zero are left out.
        zero_division: What stands for 0/0. ``"warn"`` gives NaN with a warning, and so does a mean
            over it; 0 or 1 takes its place; ``np.nan`` leaves it out of the mean.

    Returns:
        tp / (tp + fp). With ``average=None``, an array with a value for each class.

    Examples:
        >>> precision_score(["spam", "ham", "ham"], ["spam", "spam", "ham"], pos_label="spam")
        0.5
    """
    classes = _validate(y_true, y_pred, labels, pos_label, average, sample_weight, zero_division)
    return classes.measure("precision", average)


@overload
def recall_score(y_true: ArrayLike, y_pred: ArrayLike, **options: Unpack[_Averaged]) -> float: ...
@overload
def recall_score(y_true: ArrayLike, y_pred: ArrayLike, **options: Unpack[_ByClass]) -> Floats: ...
def recall_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Label | None = None,
    average: Average = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: ZeroDivision = "warn",
) -> float | Floats:
    """The share of the positives that were flagged.

    Args:
        y_true: The true classes.
        y_pred: The predicted classes.
        labels: The classes to report or average, in order; all by default. Not used when
            ``average`` is ``"binary"``.
        pos_label: The positive class. It may be left out for 0 and 1, -1 and 1, or booleans.
        average: ``"binary"`` for the class ``pos_label``, ``"micro"`` to pool the classes' counts,
            ``"macro"`` for their mean, ``"weighted"`` for their mean by size, or None for each
            class.
        sample_weight: A weight for each row. Rows of weight zero are left out.
        zero_division: What stands for 0/0. ``"warn"`` gives NaN with a warning, and so does a mean
            over it; 0 or 1 takes its place; ``np.nan`` leaves it out of the mean.

    Returns:
        tp / (tp + fn). With ``average=None``, an array with a value for each class.

    Examples:
        >>> recall_score([1, 1, 1, 1, 0], [1, 1, 1, 0, 0])
        0.75
    """
    classes = _validate(y_true, y_pred, labels, pos_label, average, sample_weight, zero_division)
    return classes.measure("recall", average)


@overload
def f1_score(y_true: ArrayLike, y_pred: ArrayLike, **options: Unpack[_Averaged]) -> float: ...
@overload
def f1_score(y_true: ArrayLike, y_pred: ArrayLike, **options: Unpack[_ByClass]) -> Floats: ...
def f1_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Label | None = None,
    average: Average = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: ZeroDivision = "warn",
) -> float | Floats:
    """The harmonic mean of precision and recall.

    Args:
        y_true: The true classes.
        y_pred: The predicted classes.
        labels: The classes to report or average, in order; all by default. Not used when
            ``average`` is ``"binary"``.
        pos_label: The positive class. It may be left out for 0 and 1, -1 and 1, or booleans.
        average: ``"binary"`` for the class ``pos_label``, ``"micro"`` to pool the classes' counts,
            ``"macro"`` for their mean, ``"weighted"`` for their mean by size, or None for each
            class.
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
    classes = _validate(y_true, y_pred, labels, pos_label, average, sample_weight, zero_division)
    return classes.measure("f-score", average)


@overload
def fbeta_score(
    y_true: ArrayLike, y_pred: ArrayLike, *, beta: float, **options: Unpack[_Averaged]
) -> float: ...
@overload
def fbeta_score(
    y_true: ArrayLike, y_pred: ArrayLike, *, beta: float, **options: Unpack[_ByClass]
) -> Floats: ...
def fbeta_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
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
        y_true: The true classes.
        y_pred: The predicted classes.
        beta: Zero or more. At 0 the F-score is precision, and at infinity it is recall.
        labels: The classes to report or average, in order; all by default. Not used when
            ``average`` is ``"binary"``.
        pos_label: The positive class. It may be left out for 0 and 1, -1 and 1, or booleans.
        average: ``"binary"`` for the class ``pos_label``, ``"micro"`` to pool the classes' counts,
            ``"macro"`` for their mean, ``"weighted"`` for their mean by size, or None for each
            class.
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
    classes = _validate(y_true, y_pred, labels, pos_label, average, sample_weight, zero_division)
    return classes.measure("f-score", average, float(beta))


@overload
def precision_recall_fscore_support(
    y_true: ArrayLike, y_pred: ArrayLike, *, average: None = ..., **options: Unpack[_SupportOptions]
) -> tuple[Floats, Floats, Floats, Ints | Floats]: ...
@overload
def precision_recall_fscore_support(
    y_true: ArrayLike, y_pred: ArrayLike, *, average: Mean, **options: Unpack[_SupportOptions]
) -> tuple[float, float, float, None]: ...
def precision_recall_fscore_support(
    y_true: ArrayLike,
    y_pred: ArrayLike,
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
        y_true: The true classes.
        y_pred: The predicted classes.
        beta: Zero or more. At 0 the F-score is precision, and at infinity it is recall.
        labels: The classes to report or average, in order; all by default. Not used when
            ``average`` is ``"binary"``.
        pos_label: The positive class. It may be left out for 0 and 1, -1 and 1, or booleans.
        average: ``"binary"`` for the class ``pos_label``, ``"micro"`` to pool the classes' counts,
            ``"macro"`` for their mean, ``"weighted"`` for their mean by size, or None for each
            class.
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
    classes = _validate(y_true, y_pred, labels, pos_label, average, sample_weight, zero_division)
    precision, recall, f_score = (
        classes.measure(name, average, float(beta), quiet=name not in warn_for) for name in MEASURES
    )
    return precision, recall, f_score, classes.counts.actual if average is None else None
