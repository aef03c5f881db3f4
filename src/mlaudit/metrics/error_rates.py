"""How often the predictions are wrong. Lower is better."""

from __future__ import annotations

from numpy.typing import ArrayLike

from mlaudit.core import formulas
from mlaudit.core.arithmetic import ratio
from mlaudit.metrics.indicators import Targets
from mlaudit.metrics.multilabel import tally_decisions


def zero_one_loss(
    y_true: Targets,
    y_pred: Targets,
    *,
    normalize: bool = True,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The share of rows classified wrongly. A multilabel row is wrong if any of its labels is.

    Args:
        y_true: The true classes, or a 0/1 column for each label.
        y_pred: The predicted ones, in the same form.
        normalize: False gives their number, or their total weight, in place of their share.
        sample_weight: A weight for each row. Rows of weight zero are left out.

    Returns:
        One minus the accuracy, or that number.

    Examples:
        >>> zero_one_loss([[1, 0], [1, 1]], [[1, 0], [0, 1]])
        0.5
    """
    counts = tally_decisions(y_true, y_pred, sample_weight, whole_rows=True, rescale=normalize)
    return float(1 - formulas.accuracy(counts) if normalize else counts.fn.sum())


def hamming_loss(
    y_true: Targets, y_pred: Targets, *, sample_weight: ArrayLike | None = None
) -> float:
    """The share of labels that are wrong, over all rows.

    Args:
        y_true: The true classes, or a 0/1 column for each label.
        y_pred: The predicted ones, in the same form.
        sample_weight: A weight for each row. Rows of weight zero are left out.

    Returns:
        A value from 0 to 1. With one class for each row, it is one minus the accuracy.

    Examples:
        >>> hamming_loss([[1, 0], [1, 1]], [[1, 0], [0, 1]])
        0.25
    """
    counts = tally_decisions(y_true, y_pred, sample_weight, whole_rows=False, rescale=True)
    return float(ratio(counts.fn.sum(), counts.actual.sum()))
