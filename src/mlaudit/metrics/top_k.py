"""Whether the true class is among the few that score highest."""

from __future__ import annotations

import numbers

import numpy as np
from numpy.typing import ArrayLike

from mlaudit.core.arithmetic import ratio, weighted_sum
from mlaudit.core.arrays import largest, smallest
from mlaudit.core.counts import ClassScores
from mlaudit.core.formulas import top_k_accuracy
from mlaudit.core.types import Flags, Ints, Label, Values
from mlaudit.messages import InputError, warn
from mlaudit.metrics.inputs import code_by_column, flag_second_class, validate_scores


def top_k_accuracy_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    k: int = 2,
    normalize: bool = True,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    pos_label: Label | None = None,
) -> float:
    """The share of rows whose true class is among the ``k`` that score highest.

    Args:
        y_true: The true classes.
        y_score: A column of scores for each class; of two that tie, the later column comes first.
            With two classes it may be a vector, which favours ``pos_label`` above 0.5 if all its
            values are from 0 to 1, and otherwise above 0.
        k: How many classes a row may name.
        normalize: False gives the rows' number, or their total weight, in place of their share.
        sample_weight: A weight for each row. Rows of weight zero are left out.
        labels: The classes in the order of the columns; sorted by default.
        pos_label: The class that a vector describes. It may be left out for 0 and 1, -1 and 1, or
            booleans.

    Returns:
        A value from 0 to 1, or that number.

    Examples:
        >>> scores = [[0.5, 0.3, 0.2], [0.5, 0.3, 0.2], [0.5, 0.3, 0.2], [0.1, 0.3, 0.6]]
        >>> top_k_accuracy_score([0, 1, 2, 2], scores, k=2)
        0.75
    """
    if not isinstance(k, numbers.Integral) or k < 1:
        raise InputError("metrics.k", value=repr(k))
    rows = validate_scores(y_true, y_score, sample_weight, columns_allowed=True, rescale=normalize)
    scores, weight = rows.scores, rows.weight
    if scores.ndim == 1:
        threshold = 0.5 if smallest(scores) >= 0 and largest(scores) <= 1 else 0
        hits: Flags = flag_second_class(rows, labels, pos_label) == (scores > threshold)
        hits |= k > 1
        classes = 2
    else:
        classes = scores.shape[1]
        hits = _among_highest(
            code_by_column(rows, labels, classes).codes, scores, min(int(k), classes)
        )
    if k >= classes:
        warn("metrics.k_covers_all", k=int(k), count=classes)
    caught = np.count_nonzero(hits) if weight is None else weighted_sum(weight, hits)
    total = len(hits) if weight is None else weight.sum()
    return min(float(ratio(caught, total)), 1.0) if normalize else float(caught)


def _among_highest(truth: Ints, scores: Values, k: int) -> Flags:
    shares = top_k_accuracy(ClassScores(truth, scores), k=k)
    # An audit shares the last places among classes that tie; scikit-learn favours later columns.
    tied = ((shares > 0) & (shares < 1)).nonzero()[0]
    places = scores[tied].argsort(kind="stable").argsort()
    shares[tied] = top_k_accuracy(ClassScores(truth[tied], places), k=k)
    hits: Flags = shares > 0
    return hits
