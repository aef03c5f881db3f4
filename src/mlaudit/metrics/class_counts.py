"""The counts of each class, label or row, and the averages of what is measured on them."""

from __future__ import annotations

import math
from itertools import compress
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mlaudit.core import formulas
from mlaudit.core.arithmetic import ratio
from mlaudit.core.counts import Confusion
from mlaudit.core.types import Flags, Floats, Label, Labels, Values
from mlaudit.messages import InputError, Message, warn
from mlaudit.metrics.averages import counted, mean_over_classes
from mlaudit.metrics.indicators import Targets
from mlaudit.metrics.inputs import (
    PredictedRows,
    check_binary,
    find_positive,
    reprs,
    validate_labels,
)
from mlaudit.metrics.multilabel import MultilabelRows, validate_targets
from mlaudit.metrics.notices import check_choice, label_names, rows_cause

Mean: TypeAlias = Literal["binary", "micro", "macro", "weighted", "samples"]
Average: TypeAlias = Mean | None
ZeroDivision: TypeAlias = Literal["warn"] | float

MEASURES = ("precision", "recall", "f-score")


class ClassCounts(NamedTuple):
    """The classes that were asked for, each against the rest, and what stands for 0/0.

    For the average ``"samples"``, the counts are those of each row, and the rows have weights.
    """

    classes: tuple[Label, ...]
    counts: Confusion
    zero_division: ZeroDivision
    multilabel: bool = False
    row_weight: Floats | None = None

    def measure(
        self, name: str, average: Average, beta: float = 1.0, *, quiet: bool = False
    ) -> float | Floats:
        """One of ``MEASURES``, or ``"jaccard_score"``: a float, or without an average an array."""
        _, counts, zero_division, _, row_weight = self
        if average == "micro":
            counts = Confusion(*(part.sum(keepdims=True) for part in counts))
        # An F-score runs from precision at a beta of 0 to recall at infinity.
        beta = {"precision": 0, "recall": math.inf}.get(name, beta)
        values: Floats = _formula(name, counts, beta)
        support, gaps, by_row = counts.actual, np.isnan(values), average == "samples"
        if by_row:
            average, support = (
                ("macro", support) if row_weight is None else ("weighted", row_weight)
            )
        if zero_division == "warn":
            if not quiet and (np.count_nonzero(gaps) or not np.count_nonzero(support)):
                self._warn_of_zero_division(name, beta, gaps, counted(support, average), by_row)
        else:
            np.putmask(values, gaps, zero_division)
            if average is not None and math.isnan(zero_division) and not gaps.all():
                values, support = values.compress(~gaps), support.compress(~gaps)
            if average == "weighted" and not by_row and not np.count_nonzero(support):
                average = "macro"  # as in scikit-learn
        if average is None:
            return values
        if average in ("binary", "micro"):
            return float(values[0])
        return mean_over_classes(values, support, average)

    def _warn_of_zero_division(
        self, name: str, beta: float, gaps: Flags, reaching: Flags, by_row: bool
    ) -> None:
        cause = {0: "never_predicted", math.inf: "never_true"}.get(beta, "never_seen")
        blamed = gaps & reaching
        if not reaching.any():
            cause, blamed = "never_true", ~reaching
        if not blamed.any():
            return
        if by_row:
            warn("metrics.zero_division_rows", measure=name, cause=rows_cause(cause, blamed))
            return
        chosen = compress(self.classes, np.broadcast_to(blamed, len(self.classes)))
        classes = label_names(chosen) if self.multilabel else reprs(chosen)
        reason = Message(f"metrics.cause.{cause}", classes=classes)
        warn("metrics.zero_division", measure=name, cause=reason)


def _formula(name: str, counts: Confusion, beta: float) -> Values:
    if name == "jaccard_score":
        return ratio(counts.tp, counts.actual + counts.fp)
    return formulas.precision(counts) if beta == 0 else formulas.fbeta(counts, beta)


def count_classes(
    rows: PredictedRows | MultilabelRows, labels: Any, zero_division: ZeroDivision
) -> ClassCounts:
    """The classes in ``labels``, or all of them. Every row counts, whatever its classes."""
    counts = rows.tally()
    if isinstance(rows, MultilabelRows):  # which hold no other labels
        return ClassCounts(rows.classes, counts, zero_division, multilabel=True)
    if labels is None:
        return ClassCounts(rows.classes, counts, zero_division)
    listed = validate_labels(labels, rows.classes)
    index = {label: code for code, label in enumerate(rows.classes)}
    codes = np.array([index.get(label, -1) for label in listed])
    counts = Confusion(*(part[codes] * (codes >= 0) for part in counts))
    return ClassCounts(listed, counts, zero_division)


def count_rows(rows: MultilabelRows, zero_division: ZeroDivision) -> ClassCounts:
    return ClassCounts(rows.classes, rows.tally_rows(), zero_division, True, rows.weights.values)


def check_zero_division(zero_division: Any) -> None:
    if zero_division not in ("warn", 0, 1) and zero_division == zero_division:
        choices = ["'warn'", "0", "1", "np.nan"]
        raise InputError(
            "metrics.choice", name="zero_division", value=repr(zero_division), choices=choices
        )


def count_for_average(
    y_true: Any,
    y_pred: Any,
    labels: Any,
    pos_label: Any,
    average: Average,
    sample_weight: Any,
    zero_division: ZeroDivision,
) -> ClassCounts:
    """Check the arguments that precision and its kin share, and count what ``average`` needs."""
    check_choice("average", average, ("binary", "micro", "macro", "weighted", "samples", None))
    check_zero_division(zero_division)
    rows = validate_targets(y_true, y_pred, sample_weight, labels)
    if average == "binary":
        if isinstance(rows, MultilabelRows):
            raise InputError("metrics.average_needed")
        return _count_positive(rows, pos_label, zero_division)
    if pos_label not in (None, 1):
        warn("metrics.positive_ignored", label=repr(pos_label))
    if average != "samples":
        return count_classes(rows, labels, zero_division)
    if not isinstance(rows, MultilabelRows):
        raise InputError("metrics.multilabel_option", option="average='samples'")
    return count_rows(rows, zero_division)


def _count_positive(
    rows: PredictedRows, pos_label: Any, zero_division: ZeroDivision
) -> ClassCounts:
    check_binary(rows.classes, "metrics.remedy.average")
    positive = find_positive(Labels(rows.classes, rows.truth), pos_label)
    if positive not in rows.classes:
        return count_classes(rows, [positive], zero_division)
    code = rows.classes.index(positive)
    picked = slice(code, code + 1)
    tp, fp, fn = rows.tally()
    counts = Confusion(tp[picked], fp[picked], fn[picked])
    return ClassCounts(rows.classes[picked], counts, zero_division)


def multilabel_confusion_matrix(
    y_true: Targets,
    y_pred: Targets,
    *,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    samplewise: bool = False,
) -> NDArray[np.int64 | np.float64]:
    """A binary confusion matrix for each label, or for each class against the rest.

    Args:
        y_true: The true classes, or a 0/1 column for each label.
        y_pred: The predicted ones, in the same form.
        sample_weight: A weight for each row.
        labels: The classes, or the numbers of the columns, to report in order; all by default.
        samplewise: With multilabel input, give a matrix for each row instead.

    Returns:
        A stack of ``[[tn, fp], [fn, tp]]``: integers, unless there are weights.

    Examples:
        >>> multilabel_confusion_matrix([[1, 0], [1, 1]], [[1, 1], [0, 1]]).tolist()
        [[[0, 0], [1, 1]], [[0, 1], [0, 1]]]
    """
    rows = validate_targets(y_true, y_pred, sample_weight, labels)
    weight = rows.weights.values
    if not samplewise:
        tp, fp, fn = count_classes(rows, labels, "warn").counts
        total = rows.truth.shape[0] if weight is None else weight.sum()
    elif isinstance(rows, MultilabelRows):
        (tp, fp, fn), total = rows.tally_rows(), len(rows.classes)
    else:
        raise InputError("metrics.multilabel_option", option="samplewise=True")
    matrices: NDArray[Any] = np.stack([np.maximum(total - tp - fp - fn, 0), fp, fn, tp], axis=1)
    if samplewise and weight is not None:
        matrices = matrices * weight[:, None]
    return matrices.reshape(-1, 2, 2)
