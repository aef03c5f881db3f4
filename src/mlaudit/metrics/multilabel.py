"""Check multilabel arguments, and count them as one binary problem for each label or row."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from mlaudit.core.arithmetic import weighted_sum
from mlaudit.core.arrays import as_array, as_scores, check_aligned
from mlaudit.core.counts import Confusion
from mlaudit.core.types import Floats, Values
from mlaudit.messages import InputError, warn
from mlaudit.metrics.indicators import (
    Indicators,
    as_indicators,
    is_multilabel,
)
from mlaudit.metrics.inputs import (
    PredictedRows,
    Weights,
    check_soft,
    distinct_labels,
    reprs,
    validate_predicted,
    validate_weights,
)
from mlaudit.metrics.overlap import DenseOverlap, SparseOverlap, find_overlap


class MultilabelRows(NamedTuple):
    """True and predicted labels. Rows of weight zero keep their places, and count for nothing."""

    classes: tuple[int, ...]
    """The columns' numbers."""
    truth: Indicators
    predicted: Indicators
    overlap: DenseOverlap | SparseOverlap
    weights: Weights

    def tally(self) -> Confusion:
        """The counts of each label."""
        tp, fn = self.overlap.hits_and_misses(self.weights.values)
        fp = self.predicted.count_by_label(self.weights.values) - tp
        return Confusion(tp, np.maximum(fp, 0), fn)  # sums of weights can round to just below

    def tally_rows(self) -> Confusion:
        """The counts of each row, without its weight."""
        tp = self.overlap.hits_by_row()
        return Confusion(tp, self.predicted.count_by_row() - tp, self.truth.count_by_row() - tp)


class MultilabelScores(NamedTuple):
    truth: Indicators
    scores: Values
    weight: Floats | None


def validate_targets(
    y_true: Any, y_pred: Any, sample_weight: Any, labels: Any = None, *, rescale: bool = False
) -> PredictedRows | MultilabelRows:
    """Rows of either kind. Of multilabel ones, only the columns in ``labels`` are kept."""
    true_matrix, predicted_matrix = is_multilabel(y_true), is_multilabel(y_pred)
    if not (true_matrix or predicted_matrix):
        return validate_predicted(y_true, y_pred, sample_weight, rescale=rescale)
    if true_matrix != predicted_matrix:
        matrix, other = ("y_true", "y_pred") if true_matrix else ("y_pred", "y_true")
        as_array(y_pred if true_matrix else y_true, other)  # it may not be a column at all
        raise InputError("metrics.mixed_targets", matrix=matrix, other=other)
    truth, predicted = as_indicators(y_true, "y_true"), as_indicators(y_pred, "y_pred")
    check_aligned(y_true=y_true, y_pred=y_pred, sample_weight=sample_weight)
    _check_columns(y_true, truth.shape, y_pred, predicted.shape, "y_pred")
    if labels is None:
        classes = tuple(range(truth.shape[1]))
    else:
        classes = _validate_columns(labels, truth.shape[1])
        truth, predicted = (matrix.take_labels(np.array(classes)) for matrix in (truth, predicted))
    weights = validate_weights(sample_weight, rescale=rescale, keep_zeros=True)
    return MultilabelRows(classes, truth, predicted, find_overlap(truth, predicted), weights)


def tally_decisions(
    y_true: Any, y_pred: Any, sample_weight: Any, *, whole_rows: bool, rescale: bool
) -> Confusion:
    """Counts whose ``tp`` are the right decisions, and whose ``fn`` are the wrong ones.

    In multilabel input a decision is one label of one row, or with ``whole_rows`` all of them.
    """
    rows = validate_targets(y_true, y_pred, sample_weight, rescale=rescale)
    if isinstance(rows, PredictedRows):
        return rows.tally()
    _, fp, fn = rows.tally_rows()
    errors, decisions = (fp + fn > 0, 1) if whole_rows else (fp + fn, len(rows.classes))
    if (weight := rows.weights.values) is None:
        wrong = errors.sum()
        right = decisions * len(errors) - wrong
    else:
        errors = errors.astype(float)
        wrong, right = weighted_sum(weight, errors), weighted_sum(weight, decisions - errors)
    return Confusion(*np.array([[right], [wrong], [wrong]]))


def validate_multilabel_scores(
    y_true: Any,
    y_score: Any,
    sample_weight: Any,
    pos_label: Any,
    labels: Any = None,
    *,
    what: str = "y_score",
    rescale: bool = True,
) -> MultilabelScores:
    if pos_label not in (None, 1):
        raise InputError("metrics.multilabel_positive", label=repr(pos_label))
    if labels is not None:
        warn("metrics.labels_ignored")
    truth, scores = as_indicators(y_true, "y_true"), as_scores(y_score, what, columns_allowed=True)
    check_aligned(y_true=y_true, **{what: y_score}, sample_weight=sample_weight)
    _check_columns(y_true, truth.shape, y_score, scores.shape, what)
    check_soft(scores, (0, 1), what)
    weights = validate_weights(sample_weight, rescale=rescale, keep_zeros=True)
    return MultilabelScores(truth, scores, weights.values)


def _check_columns(
    y_true: Any, true_shape: tuple[int, ...], other: Any, shape: tuple[int, ...], what: str
) -> None:
    """Columns pair by position, so a name that two frames have in different places is a mistake."""
    if shape != true_shape:
        raise InputError("metrics.shapes", what=what, shape=str(shape), expected=str(true_shape))
    if hasattr(y_true, "columns") and hasattr(other, "columns"):
        expected, named = list(map(str, y_true.columns)), list(map(str, other.columns))
        known = set(expected)
        if any(name != own and name in known for name, own in zip(named, expected, strict=True)):
            raise InputError("metrics.column_order", what=what, named=named, expected=expected)


def _validate_columns(labels: Any, width: int) -> tuple[int, ...]:
    listed = distinct_labels(labels)
    strange = [label for label in listed if not (type(label) is int and 0 <= label < width)]
    if strange:
        raise InputError("metrics.labels_not_columns", labels=reprs(strange), last=width - 1)
    return tuple(map(int, listed))
