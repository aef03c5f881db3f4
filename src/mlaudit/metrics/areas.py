"""How well scores rank the rows: the areas under the ROC and precision-recall curves."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable
from itertools import compress
from typing import Any, Literal, NamedTuple, TypeAlias, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from mlaudit.core import formulas
from mlaudit.core.arrays import check_probabilities
from mlaudit.core.counts import Ranking
from mlaudit.core.keys import row_blocks
from mlaudit.core.sorting import tally_each_row, tally_pairs, tally_score_ranges
from mlaudit.core.types import Flags, Floats, Label, Labels, Values
from mlaudit.messages import InputError, warn
from mlaudit.metrics.averages import counted, mean_over_classes
from mlaudit.metrics.indicators import Dense, Targets, columns_of, is_multilabel
from mlaudit.metrics.inputs import (
    ScoredRows,
    check_binary,
    code_by_column,
    flag_positives,
    reprs,
    validate_scores,
)
from mlaudit.metrics.multilabel import MultilabelScores, validate_multilabel_scores
from mlaudit.metrics.notices import check_choice, label_names, rows_cause, warn_undefined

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
    y_true: Targets,
    y_score: ArrayLike,
    *,
    average: AreaMean = ...,
    **options: Unpack[_RocOptions],
) -> float: ...
@overload
def roc_auc_score(
    y_true: Targets, y_score: ArrayLike, *, average: None, **options: Unpack[_RocOptions]
) -> Floats: ...
def roc_auc_score(
    y_true: Targets,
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
        y_true: The true classes, or a 0/1 column for each label.
        y_score: With two classes, a score in which higher means ``pos_label``. With more, a column
            of probabilities for each class. With several labels, a column of scores for each.
        average: With columns: ``"macro"`` for their mean, ``"weighted"`` for their mean by size,
            ``"micro"`` to pool them, ``"samples"`` for the mean over multilabel rows, or None for
            each column.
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
    if is_multilabel(y_true):
        matrices = validate_multilabel_scores(y_true, y_score, sample_weight, pos_label, labels)
        return _multilabel(_Area("roc_auc", max_fpr), matrices, average)
    rows = validate_scores(y_true, y_score, sample_weight, columns_allowed=True)
    if rows.scores.ndim == 1:
        return _binary(_Area("roc_auc", max_fpr), rows, pos_label)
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
    return _one_against_rest(_Area("roc_auc"), rows, truth, average)


@overload
def average_precision_score(
    y_true: Targets,
    y_score: ArrayLike,
    *,
    average: AreaMean = ...,
    **options: Unpack[_AreaOptions],
) -> float: ...
@overload
def average_precision_score(
    y_true: Targets, y_score: ArrayLike, *, average: None, **options: Unpack[_AreaOptions]
) -> Floats: ...
def average_precision_score(
    y_true: Targets,
    y_score: ArrayLike,
    *,
    average: AreaMean | None = "macro",
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
) -> float | Floats:
    """The mean of the precision at each positive's score, with no interpolation.

    Args:
        y_true: The true classes, or a 0/1 column for each label.
        y_score: With two classes, a score in which higher means ``pos_label``. With more, a column
            for each class, in sorted order. With several labels, a column for each.
        average: With columns: ``"macro"`` for their mean, ``"weighted"`` for their mean by size,
            ``"micro"`` to pool them, ``"samples"`` for the mean over rows, or None for each column.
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
    area = _Area("average_precision")
    if is_multilabel(y_true):
        matrices = validate_multilabel_scores(y_true, y_score, sample_weight, pos_label)
        return _multilabel(area, matrices, average)
    rows = validate_scores(y_true, y_score, sample_weight, columns_allowed=True)
    if rows.scores.ndim == 1:
        return _binary(area, rows, pos_label)
    truth = _validate_columns(rows, None, pos_label)
    if average == "samples":
        return _mean_over_rows(area, MultilabelScores(_one_hot(truth), rows.scores, rows.weight))
    return _one_against_rest(area, rows, truth, average)


def _clip(area: float) -> float:
    """Rounding in sums of weights can step just outside [0, 1]. NaN stays."""
    return min(max(area, 0.0), 1.0)


class _Area(NamedTuple):
    key: str
    max_fpr: float | None = None

    def of(self, is_positive: Flags, scores: Values, weight: Floats | None) -> float:
        ranges = tally_score_ranges(is_positive, scores, weight)
        return _clip(self._standardize(math.fsum(map(self._formula, ranges))))

    def of_each_row(self, is_positive: Flags, scores: Values) -> Values:
        return self._standardize(self._formula(tally_each_row(is_positive, scores)))

    def _formula(self, ranks: Ranking) -> Values:
        """Not yet standardized, so that the areas of score ranges add up."""
        if self.max_fpr is None:
            return formulas.METRICS[self.key].formula(ranks)
        return formulas.partial_auc(ranks, max_fpr=float(self.max_fpr), standardized=False)

    def _standardize(self, area: Values) -> Values:
        if self.max_fpr is None:
            return area
        return formulas.standardize_partial_auc(area, float(self.max_fpr))


def _binary(area: _Area, rows: ScoredRows, pos_label: Any) -> float:
    check_binary(rows.truth.classes, "metrics.remedy.columns")
    is_positive = flag_positives(rows.truth, pos_label)
    value = area.of(is_positive, rows.scores, rows.weight)
    if math.isnan(value):
        warn_undefined(area.key, "no_negatives" if is_positive[0] else "no_positives")
    return value


def _validate_columns(rows: ScoredRows, labels: Any, pos_label: Any) -> Labels:
    width = rows.scores.shape[1]
    if width == 2 and len(rows.truth.classes) <= 2:
        raise InputError("metrics.two_columns")
    if pos_label not in (None, 1):
        raise InputError("metrics.binary_option", name="pos_label")
    return code_by_column(rows, labels, width)


def _one_hot(truth: Labels) -> Dense:
    return Dense(truth.codes[:, None] == np.arange(len(truth.classes)))


def _pooled(area: _Area, is_positive: Flags, scores: Values, weight: Floats | None) -> float:
    weight = None if weight is None else weight.repeat(scores.shape[1])
    return area.of(is_positive.ravel(), scores.ravel(), weight)


def _by_column(
    area: _Area, flags: Iterable[Flags], scores: Values, weight: Floats | None
) -> Floats:
    pairs = zip(flags, columns_of(scores), strict=True)
    return np.array([area.of(is_positive, column, weight) for is_positive, column in pairs])


def _one_against_rest(
    area: _Area, rows: ScoredRows, truth: Labels, average: AreaMean | None
) -> float | Floats:
    classes = len(truth.classes)
    if average == "micro":
        return _pooled(area, _one_hot(truth).cells, rows.scores, rows.weight)
    flags = (truth.codes == code for code in range(classes))
    values = _by_column(area, flags, rows.scores, rows.weight)
    support = np.bincount(truth.codes, rows.weight, classes)
    if np.count_nonzero(gaps := np.isnan(values) & counted(support, average)):
        if np.count_nonzero(support) == 1 and area.key == "roc_auc":
            warn_undefined(area.key, "one_true_class")
        else:
            warn_undefined(area.key, "never_true", classes=reprs(compress(truth.classes, gaps)))
    return values if average is None else mean_over_classes(values, support, average)


def _multilabel(area: _Area, rows: MultilabelScores, average: AreaMean | None) -> float | Floats:
    truth, scores, weight = rows
    if average == "samples":
        return _mean_over_rows(area, rows)
    if average == "micro":
        value = _pooled(area, truth.flags(slice(None)), scores, weight)
        if math.isnan(value):
            any_positive = truth.count_by_label(weight).any()
            warn_undefined(area.key, "no_negatives" if any_positive else "no_positives")
        return value
    values = _by_column(area, truth.columns(), scores, weight)
    support = truth.count_by_label(weight)
    gaps = np.isnan(values)
    if support.any():  # or else a weighted mean has nothing to go on
        gaps &= counted(support, average)
    for cause, blamed in _causes(gaps, support):
        warn_undefined(area.key, cause, classes=label_names(blamed.nonzero()[0]))
    return values if average is None else mean_over_classes(values, support, average)


def _mean_over_rows(area: _Area, rows: MultilabelScores) -> float:
    truth, scores, weight = rows
    values = np.empty(len(scores))
    for block in row_blocks(scores):
        values[block] = area.of_each_row(truth.flags(block), scores[block])
    weight = np.ones(len(values)) if weight is None else weight
    for cause, blamed in _causes(np.isnan(values) & (weight > 0), truth.count_by_row()):
        warn("metrics.undefined", metric=area.key, cause=rows_cause(cause, blamed))
    return _clip(mean_over_classes(values, weight, "weighted"))


def _causes(gaps: Flags, positives: Values) -> list[tuple[str, Flags]]:
    """Undefined areas, split into those without a positive and those without a negative."""
    causes = {"never_true": gaps & (positives == 0), "always_true": gaps & (positives > 0)}
    return [(cause, blamed) for cause, blamed in causes.items() if blamed.any()]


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
