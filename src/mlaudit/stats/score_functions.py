"""``mlaudit.stats``: an audit's thresholds, curves and calibration, one call at a time."""

from __future__ import annotations

import math
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from mlaudit.core.types import Label
from mlaudit.messages import InputError
from mlaudit.stats import curves
from mlaudit.stats.measure import measure
from mlaudit.stats.reliability import calibrate
from mlaudit.stats.results import Calibration, Line, OperatingPoint
from mlaudit.stats.sharded_ranking import ShardedRanking
from mlaudit.stats.thresholds import choose, labels_and_scores, parse_rule
from mlaudit.stats.validation import ValidatedInput, check_level, validate


def best_threshold(
    rule: str,
    y_true: ArrayLike,
    scores: ArrayLike,
    *,
    positive: Label | None = None,
    weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    level: float = 0.95,
) -> OperatingPoint:
    """The threshold that a rule of ``--threshold`` picks on these rows.

    The counts come from the rows that chose it, so they flatter it; an audit judges it on others.

    Args:
        rule: ``"f1"``, ``"youden"``, ``"recall>=0.9"``, ``"precision>=0.8"``,
            ``"specificity>=0.95"``, ``"top=5%"`` or ``"cost:fp=1,fn=5"``, with any numbers. A
            rate with ``>=`` must hold on new rows; ``"recall=0.9"`` only aims at the value.
        y_true: The true classes.
        scores: A score for each row; higher means ``positive``.
        positive: The positive class. It may be left out for 0 and 1, -1 and 1, or booleans.
        weight: A sampling weight for each row.
        groups: A group for each row. A group's rows count as one independent unit.
        level: The confidence with which a rule with ``>=`` holds on new rows.

    Returns:
        An ``OperatingPoint`` with the ``threshold``, whether the rule was ``met``, and ``tp``,
        ``fp``, ``fn`` and ``tn``.

    Examples:
        >>> best_threshold("recall=0.9", [0, 1, 0, 1], [0.1, 0.4, 0.5, 0.8]).threshold
        0.4

    References:
        Tong, Feng and Li (2018). Neyman-Pearson classification algorithms and NP receiver operating
            characteristics. Science Advances 4, eaao1659.
        Youden (1950). Index for rating diagnostic tests. Cancer 3, 32-35.
    """
    data = _validate_binary(y_true, scores, positive, weight, groups)
    rows = data.rows
    negatives, positives = data.sample.mass.tolist()
    parsed = parse_rule(rule, check_level(level))
    for column in (cost for cost in parsed.costs or () if isinstance(cost, str)):
        raise InputError("rows.name_without_table", what="rule", column=column)
    threshold, met, *_ = choose(data.sample.rows, "scores", parsed)
    is_positive, values = labels_and_scores("scores", rows)
    flagged = values >= threshold
    sides = flagged & is_positive, flagged & ~is_positive
    tp, fp = (float(np.sum(side if rows.weight is None else rows.weight[side])) for side in sides)
    under = values[~flagged].max(initial=-math.inf)
    midpoint = float(threshold / 2 + under / 2) if math.isfinite(under) else threshold
    return OperatingPoint(threshold, midpoint, met, tp, fp, positives - tp, negatives - fp)


def band(
    curve: Literal["roc", "pr"],
    y_true: ArrayLike,
    scores: ArrayLike,
    *,
    positive: Label | None = None,
    weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    level: float = 0.95,
) -> Line:
    """A ROC or precision-recall curve, thinned to a few hundred points, with a pointwise band.

    Args:
        curve: ``"roc"``, or ``"pr"`` for precision against recall.
        y_true: The true classes.
        scores: A score for each row; higher means ``positive``.
        positive: The positive class. It may be left out for 0 and 1, -1 and 1, or booleans.
        weight: A sampling weight for each row.
        groups: A group for each row. A group's rows count as one independent unit.
        level: The confidence level, above 0.5 and under 1.

    Returns:
        A ``Line`` with the points ``x`` and ``y``, and the bounds ``low`` and ``high`` of each
        ``y``.

    Examples:
        >>> line = band("roc", [0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9])
        >>> line.x, line.y
        ([0.0, 0.0, 0.5, 0.5, 1.0], [0.0, 0.5, 0.5, 1.0, 1.0])
    """
    if curve not in ("roc", "pr"):
        raise InputError("stats.curve", curve=curve)
    sample = _validate_binary(y_true, scores, positive, weight, groups).sample
    cutoff = curves.Cutoff()
    get_scores = partial(labels_and_scores, "scores")
    ranking = ShardedRanking(sample.rows, get_scores, partial(curves.thin, cutoff))
    points = curves.cuts(curves.concatenate(ranking.summaries, cutoff))
    areas = measure(sample, "scores", curves.AREAS).measurements if sample.group_codes else {}
    return curves.lines(points, sample, areas, check_level(level))[curve == "pr"]


def calibration(
    y_true: ArrayLike,
    probabilities: ArrayLike,
    *,
    positive: Label | None = None,
    labels: ArrayLike | None = None,
    weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    level: float = 0.95,
) -> Calibration:
    """The reliability curve, and the slope and intercepts of the recalibrating regression.

    Args:
        y_true: The true classes.
        probabilities: The probability of ``positive``, or a column for each class. With more than
            two classes, the top class's probability is judged.
        positive: The positive class. It may be left out for 0 and 1, -1 and 1, or booleans.
        labels: The classes in the order of the columns; sorted by default.
        weight: A sampling weight for each row.
        groups: A group for each row. A group's rows count as one independent unit.
        level: The confidence level, above 0.5 and under 1.

    Returns:
        A ``Calibration`` with the ``reliability`` curve, and estimates of the ``slope`` (ideally
        1), the ``intercept`` and ``in_the_large`` (ideally 0).

    Examples:
        >>> y = [0, 0, 0, 1, 0, 1, 1, 1] * 10
        >>> overconfident = ([0.1] * 4 + [0.9] * 4) * 10
        >>> round(calibration(y, overconfident).slope.value, 2)
        0.5

    References:
        Cox (1958). Two further applications of a model for binary regression. Biometrika 45,
            562-565.
        Van Calster et al. (2016). A calibration hierarchy for risk models was defined. Journal of
            Clinical Epidemiology 74, 167-176.
    """
    given = {"probabilities": probabilities}
    data = validate("brier", y_true, given, positive, weight, groups, labels)
    return calibrate(data.sample, "probabilities", check_level(level))


def _validate_binary(
    y_true: Any, scores: Any, positive: Any, weight: Any, groups: Any = None
) -> ValidatedInput:
    data = validate("roc_auc", y_true, {"scores": scores}, positive, weight, groups)
    if len(data.sample.present) != 2:
        raise InputError("stats.needs_two_classes", count=len(data.sample.present))
    return data
