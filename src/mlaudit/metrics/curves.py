"""The trade-off at every threshold. A row is flagged when its score is at or above it."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mlaudit.core.arithmetic import weighted_sum
from mlaudit.core.arrays import as_numbers, check_aligned, smallest
from mlaudit.core.counts import Ranking
from mlaudit.core.keys import BLOCK_ROWS
from mlaudit.core.sorting import tally_ranking
from mlaudit.core.types import Flags, Floats, Label, Values
from mlaudit.messages import InputError, Message, warn
from mlaudit.metrics.inputs import check_binary, flag_positives, validate_scores


def roc_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
    drop_intermediate: bool = True,
) -> tuple[Floats, Floats, Floats]:
    """The false and true positive rates at every threshold.

    Args:
        y_true: The true classes.
        y_score: A score for each row; higher means ``pos_label``.
        pos_label: The positive class. It may be left out for 0 and 1, -1 and 1, or booleans.
        sample_weight: A weight for each row. Rows of weight zero are left out.
        drop_intermediate: Leave out the points that lie midway between their neighbours.

    Returns:
        False positive rates, true positive rates and thresholds, from infinity downward.

    Examples:
        >>> fpr, tpr, thresholds = roc_curve([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9])
        >>> fpr.tolist(), tpr.tolist()
        ([0.0, 0.0, 0.5, 0.5, 1.0], [0.0, 0.5, 0.5, 1.0, 1.0])

    References:
        Fawcett (2006). An introduction to ROC analysis. Pattern Recognition Letters 27, 861-874.
    """
    ranks = _rank(y_true, y_score, pos_label, sample_weight)
    fp, tp, thresholds = ranks.fp, ranks.tp, ranks.thresholds
    if drop_intermediate and len(tp) > 2:
        across, up = ranks.neg, ranks.pos
        if sample_weight is not None:  # the steps as scikit-learn rounds them
            across, up = _steps(fp), _steps(tp)
        bends = (across[1:-1] != across[2:]) | (up[1:-1] != up[2:])
        fp, tp, thresholds = _keep_points(bends, fp, tp, thresholds)
    return (
        _rate(_prepend(0, fp), ranks.negatives, "no_negatives"),
        _rate(_prepend(0, tp), ranks.positives, "no_positives"),
        _prepend(np.inf, thresholds),
    )


def precision_recall_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
    drop_intermediate: bool = False,
) -> tuple[Floats, Floats, Floats]:
    """Precision and recall at every threshold.

    Args:
        y_true: The true classes.
        y_score: A score for each row; higher means ``pos_label``.
        pos_label: The positive class. It may be left out for 0 and 1, -1 and 1, or booleans.
        sample_weight: A weight for each row. Rows of weight zero are left out.
        drop_intermediate: Keep only the ends of each run of equal recall.

    Returns:
        Precisions, recalls and rising thresholds. A last point, (1, 0), has no threshold.

    Examples:
        >>> precision, recall, thresholds = precision_recall_curve([0, 1, 1], [0.5, 0.5, 0.9])
        >>> recall.tolist(), thresholds.tolist()
        ([1.0, 0.5, 0.0], [0.5, 0.9])
    """
    ranks = _rank(y_true, y_score, pos_label, sample_weight)
    fp, tp, thresholds = ranks.fp, ranks.tp, ranks.thresholds
    if drop_intermediate and len(tp) > 2:
        fp, tp, thresholds = _keep_points(tp[2:] != tp[:-2], fp, tp, thresholds)
    caught, precision = _prepend(0, tp), _prepend(1, fp)
    precision += caught
    np.divide(caught[1:], precision[1:], out=precision[1:])
    recall = _rate(caught, ranks.positives, "no_positives")
    if thresholds.base is not None:  # it may be the caller's own array
        thresholds = thresholds.copy()
    return precision[::-1], recall[::-1], thresholds[::-1]


def det_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
    drop_intermediate: bool = False,
) -> tuple[Floats, Floats, Floats]:
    """The detection error trade-off: both error rates at every threshold.

    Args:
        y_true: The true classes.
        y_score: A score for each row; higher means ``pos_label``.
        pos_label: The positive class. It may be left out for 0 and 1, -1 and 1, or booleans.
        sample_weight: A weight for each row. Rows of weight zero are left out.
        drop_intermediate: Keep only the ends of each run of equal false negative rate.

    Returns:
        False positive rates, false negative rates and rising thresholds, from the last threshold
        that misses nothing to the first with no false alarm.

    Examples:
        >>> fpr, fnr, thresholds = det_curve([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9])
        >>> fpr.tolist(), fnr.tolist()
        ([0.5, 0.5, 0.0], [0.0, 0.5, 0.5])

    References:
        Martin, Doddington, Kamm, Ordowski and Przybocki (1997). The DET curve in assessment of
            detection task performance. Eurospeech, 1895-1898.
    """
    ranks = _rank(y_true, y_score, pos_label, sample_weight)
    fp, tp = _prepend(0, ranks.fp), _prepend(0, ranks.tp)
    thresholds = _prepend(np.inf, ranks.thresholds)
    if drop_intermediate and len(tp) > 2:
        fp, tp, thresholds = _keep_points(tp[2:] != tp[:-2], fp, tp, thresholds)
    span = slice(fp.searchsorted(0.0, "right") - 1, tp.searchsorted(tp[-1]) + 1)
    return (
        _rate(fp[span], ranks.negatives, "no_negatives")[::-1],
        _rate(tp[-1] - tp[span], ranks.positives, "no_positives")[::-1],
        thresholds[span][::-1],
    )


def auc(x: ArrayLike, y: ArrayLike) -> float:
    """The area under a curve, by the trapezoid rule.

    Args:
        x: Two positions or more, which only rise or only fall.
        y: The curve's height at each.

    Returns:
        The area.

    Examples:
        >>> auc([0, 0.5, 1], [0, 1, 1])
        0.75
    """
    across = as_numbers(x, "x").astype(float, copy=False)
    heights = as_numbers(y, "y").astype(float, copy=False)
    check_aligned(x=x, y=y)
    if len(across) < 2:
        raise InputError("metrics.too_few_points")
    if across[0] > across[-1]:
        across, heights = across[::-1], heights[::-1]
    area = 0.0
    for start in range(0, len(across) - 1, BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS + 1)
        places, sides = across[block], heights[block]
        widths = places[1:] - places[:-1]
        if smallest(widths) < 0:
            raise InputError("metrics.not_monotonic")
        area += float(weighted_sum(widths, sides[1:] + sides[:-1]))
    return area / 2


def _rank(y_true: Any, y_score: Any, pos_label: Any, sample_weight: Any) -> Ranking:
    rows = validate_scores(y_true, y_score, sample_weight)
    if pos_label is None:
        check_binary(rows.truth.classes, "metrics.remedy.pos_label")
    is_positive = flag_positives(rows.truth, pos_label)
    return tally_ranking(is_positive, rows.scores, rows.weight, complete=True)


def _prepend(first: float, values: Values) -> Floats:
    joined = np.empty(len(values) + 1)
    joined[0] = first
    joined[1:] = values
    return joined


def _steps(totals: Floats) -> Floats:
    steps = totals.copy()
    steps[1:] -= totals[:-1]
    return steps


def _keep_points(inner: Flags, fp: Values, tp: Values, thresholds: Values) -> tuple[Values, ...]:
    """The first point, the last, and the flagged ones between them."""
    flags = np.empty(len(inner) + 2, bool)
    flags[0] = flags[-1] = True
    flags[1:-1] = inner
    kept = flags.nonzero()[0]
    return fp[kept], tp[kept], thresholds[kept]


def _rate(counts: Floats, total: Values, cause: str) -> Floats:
    """Divides in place."""
    if not total:
        warn("metrics.undefined_rate", cause=Message(f"metrics.cause.{cause}"))
    counts /= float(total) or np.nan
    return counts
