"""Check a metric's arguments and turn them into codes, scores and weights."""

from __future__ import annotations

import math
from typing import Any, NamedTuple, cast

import numpy as np

from mlaudit.core.arrays import (
    as_numbers,
    as_scores,
    check_aligned,
    check_probabilities,
    smallest,
    weights_and_range,
)
from mlaudit.core.counts import Confusion
from mlaudit.core.labels import choose_positive, decode, encode, recode, take_rows, unite
from mlaudit.core.tally import tally_confusion
from mlaudit.core.types import Flags, Floats, Ints, Label, Labels, Values
from mlaudit.messages import InputError, Message, warn

# Products of sums of weights neither overflow nor vanish while the largest weight is in here.
_SAFE_WEIGHTS = 1e-100, 1e100


class Weights(NamedTuple):
    values: Floats | None = None
    """Of the rows that are kept."""
    kept: Flags | None = None
    """None when every row is."""
    integers: bool = True
    """They were given as integers, so their sums are counts."""


class PredictedRows(NamedTuple):
    """True and predicted classes, as codes into ``classes``."""

    classes: tuple[Label, ...]
    truth: Ints
    predicted: Ints
    weights: Weights

    def tally(self) -> Confusion:
        return tally_confusion(self.truth, self.predicted, len(self.classes), self.weights.values)


class ScoredRows(NamedTuple):
    truth: Labels
    scores: Values
    weight: Floats | None
    given: tuple[Label, ...]
    """The true classes before the rows of weight zero were removed."""
    headings: Any
    """The names of the score columns, if they came as a frame."""


_UNWEIGHTED = Weights()


def validate_weights(sample_weight: Any, *, rescale: bool, keep_zeros: bool = False) -> Weights:
    """With ``rescale``, which suits any ratio, extreme weights are brought near 1."""
    if sample_weight is None:
        return _UNWEIGHTED
    given = as_numbers(sample_weight, "sample_weight")
    values, lightest, heaviest = weights_and_range(given, "sample_weight")
    if not heaviest:
        raise InputError("metrics.zero_weights")
    if rescale and not _SAFE_WEIGHTS[0] < heaviest < _SAFE_WEIGHTS[1]:
        values = np.ldexp(values, -math.frexp(heaviest)[1])
        lightest = smallest(values)
    integers = given.dtype.kind != "f"
    if lightest or keep_zeros:
        return Weights(values, None, integers)
    kept = values > 0
    return Weights(values.compress(kept), kept, integers)


def validate_predicted(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any,
    names: tuple[str, str] = ("y_true", "y_pred"),
    *,
    rescale: bool = False,
) -> PredictedRows:
    truth, predicted = encode(y_true, names[0]), encode(y_pred, names[1])
    check_aligned(**{names[0]: y_true, names[1]: y_pred}, sample_weight=sample_weight)
    weights = validate_weights(sample_weight, rescale=rescale)
    if weights.kept is not None:
        truth, predicted = take_rows(truth, weights.kept), take_rows(predicted, weights.kept)
    truth, predicted = unite(truth, predicted)
    return PredictedRows(truth.classes, truth.codes, predicted.codes, weights)


def validate_scores(
    y_true: Any,
    y_score: Any,
    sample_weight: Any,
    *,
    columns_allowed: bool = False,
    rescale: bool = True,
    probabilities: bool = False,
) -> ScoredRows:
    """``probabilities`` are named ``y_proba``, and may always come as a column for each class."""
    what = "y_proba" if probabilities else "y_score"
    truth = encode(y_true, "y_true")
    scores = as_scores(y_score, what, columns_allowed=columns_allowed or probabilities)
    check_aligned(y_true=y_true, **{what: y_score}, sample_weight=sample_weight)
    if probabilities:
        check_probabilities(scores, what)
    weight, kept, _ = validate_weights(sample_weight, rescale=rescale)
    given = truth.classes
    if kept is not None:
        truth, scores = take_rows(truth, kept), scores.compress(kept, axis=0)
    check_soft(scores, given, what)
    headings = getattr(y_score, "columns", None) if scores.ndim > 1 else None
    return ScoredRows(truth, scores, weight, given, headings)


def check_soft(scores: Values, classes: tuple[Label, ...], what: str) -> None:
    if _are_hard_labels(scores, classes):
        warn("metrics.hard_labels", what=what)


def _are_hard_labels(scores: Values, classes: tuple[Label, ...]) -> bool:
    first = scores.item(0)
    if first % 1 or scores.item(scores.size // 2) % 1:  # sorted probabilities may start with 0 or 1
        return False
    for pair in ((0, 1), (-1, 1), classes):
        if len(pair) == 2 and first in pair:
            matches = np.count_nonzero(scores == pair[0]) + np.count_nonzero(scores == pair[1])
            if matches == scores.size:
                return True
    return False


def distinct_labels(labels: Any) -> tuple[Label, ...]:
    """The ``labels`` argument in its own order."""
    listed = encode(labels, "labels")
    if not listed.classes or len(listed.classes) < len(listed.codes):
        raise InputError("metrics.labels_not_distinct")
    return decode(listed)


def validate_labels(labels: Any, found: tuple[Label, ...]) -> tuple[Label, ...]:
    """The same, where ``found`` are the classes in the data."""
    listed = distinct_labels(labels)
    if isinstance(listed[0], str) != isinstance(found[0], str):
        raise InputError("metrics.labels_type", labels=reprs(listed), found=reprs(found))
    return listed


def find_positive(truth: Labels, pos_label: Any) -> Label:
    """The positive class, which no row holds if the one class present is the negative one."""
    classes = truth.classes
    if pos_label is None or isinstance(pos_label, str | int | float | np.generic):
        if (positive := choose_positive(classes, pos_label)) is not None:
            return positive
        if pos_label is None:
            sizes = np.bincount(truth.codes, minlength=len(classes)).tolist()
            counts = [
                Message("metrics.class_rows", label=label, rows=rows)
                for label, rows in zip(reprs(classes), sizes, strict=True)
            ]
            example = classes[sizes.index(min(sizes))]
            raise InputError("metrics.positive_needed", counts=counts, example=repr(example))
        if len(classes) == 1 and isinstance(pos_label, str) == isinstance(classes[0], str):
            return cast(Label, pos_label)
    raise InputError("metrics.positive_unknown", label=repr(pos_label), found=reprs(classes))


def flag_positives(truth: Labels, pos_label: Any) -> Flags:
    (classes, codes), positive = truth, find_positive(truth, pos_label)
    if len(classes) == 2 and positive == classes[1]:
        return codes.astype(np.uint8, copy=False).view(bool)
    return codes == classes.index(positive) if positive in classes else np.zeros(len(codes), bool)


def flag_second_class(rows: ScoredRows, labels: Any, pos_label: Any) -> Flags:
    """The rows of the class that a vector describes, where it stands for two columns."""
    truth = rows.truth
    check_binary(truth.classes, "metrics.remedy.columns")
    if labels is not None:
        truth = code_by_column(rows, labels, 2)
        # A vector is the second column, and a scorer passes the class that sorts last. Only when
        # those are the same class do the labels say which one is meant.
        if pos_label is None and truth.classes[1] == max(truth.classes):
            pos_label = truth.classes[1]
    return flag_positives(truth, pos_label)


def check_binary(classes: tuple[Label, ...], remedy: str) -> None:
    if len(classes) > 2:
        raise InputError("metrics.not_binary", found=reprs(classes), remedy=Message(remedy))


def code_by_column(rows: ScoredRows, labels: Any, width: int) -> Labels:
    """The true classes as column numbers. Columns follow ``labels``, or the sorted classes."""
    found = rows.truth.classes
    if labels is not None:
        classes = validate_labels(labels, found)
        if unlisted := sorted(set(found) - set(classes)):
            raise InputError("metrics.labels_incomplete", unlisted=reprs(unlisted))
    else:
        classes = rows.given if len(rows.given) == width else found
        _check_headings(rows.headings, classes)
    if len(classes) != width:
        key = "metrics.columns" if labels is None else "metrics.columns_and_labels"
        raise InputError(key, width=width, count=len(classes), classes=reprs(classes))
    return recode(rows.truth, classes)


def _check_headings(headings: Any, classes: tuple[Label, ...]) -> None:
    """A frame whose columns are named after the classes, out of order, would be misread."""
    if headings is not None:
        named, expected = list(map(str, headings)), list(map(str, classes))
        if named != expected and sorted(named) == sorted(expected):
            raise InputError("metrics.headings", named=named, expected=expected)


def reprs(classes: Any) -> list[str]:
    """As they would be typed, which tells 1 from "1"."""
    return [repr(label) for label in classes]
