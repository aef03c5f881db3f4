"""Metrics that are a mean over rows, such as a loss or a cost."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from mlaudit.core.arithmetic import ratio, weighted_sum
from mlaudit.core.counts import ClassScores, Decisions, Forecast
from mlaudit.core.metric import Metric
from mlaudit.core.predictions import Predictions
from mlaudit.core.shards import Shards
from mlaudit.core.types import Floats, Values
from mlaudit.stats.intervals import Measurement, undefined
from mlaudit.stats.sample import Sample, weighted

MEANS = (Forecast, Decisions, ClassScores)
# Log loss is driven by rare, confident errors, and a small sample often has none.
_UNSEEN_LOSS = 2.0
# A row's loss is seldom all or nothing, so it varies far less than a proportion's trial.
_PRIOR_ERRORS = 0.5


def losses(rows: Predictions, name: str, metric: Metric) -> tuple[Values, Values | None]:
    """Each row's loss, and what it adds to the denominator unless that is 1."""
    given = _input(rows, name, metric)
    return metric.formula(given), metric.per and metric.per(given)


def mean_value(sample: Sample, name: str, metric: Metric) -> float:
    return float(ratio(*sample.rows.total(_loss_moments, name, metric)[:2]))


def measure_mean(
    sample: Sample, name: str, metric: Metric, paired: bool
) -> tuple[Measurement, Shards[Floats] | None]:
    total, mass, squares, cross, weights = sample.rows.total(_loss_moments, name, metric)
    if not mass:
        return undefined("not_computable"), None
    value = float(total / mass)
    influence = None
    if paired or sample.group_codes:
        influence = sample.rows.map(_loss_influence, name, metric, value, mass)
    spread = squares - 2 * value * cross + value**2 * weights
    # What is left of a constant loss is rounding error, which a square root would magnify.
    variance = of_rows = float(spread / mass**2) if spread > 1e-12 * squares else 0.0
    if influence is not None and sample.group_codes:
        variance = sample.variance(influence)
    rows = sample.effective_rows
    highest = (sample.binary and metric.binary_highest) or metric.highest
    measurement = Measurement(value, variance, rows, "influence_score", 0, highest, sample.df)
    size = max(rows / sample.design_effect(measurement, of_rows), sample.units)
    if metric.per:  # A count over its expectation: the size is the count that was expected.
        size *= float(mass / sample.mass.sum())
        measurement = replace(measurement, method="log_scale", denominator=float(mass))
    elif metric.stakes:  # The dearer class's errors are few, and may all be unseen.
        stakes, squares = sample.rows.total(_stake_moments, name, metric)
        one_error = float(np.nan_to_num(ratio(squares, stakes)).max()) / size
        measurement = replace(measurement, method="gamma", optimism=one_error)
    elif math.isinf(highest):
        measurement = replace(measurement, method="log_scale", optimism=_UNSEEN_LOSS / size)
    elif metric.higher_is_better:  # all or nothing, like accuracy
        return replace(measurement, size=size, method="wilson", denominator=float(mass)), influence
    return replace(measurement, size=size, prior_errors=_PRIOR_ERRORS), influence


def _loss_moments(rows: Predictions, name: str, metric: Metric) -> Floats:
    """With a the weighted loss and b the denominator's term: the sums of a, b, aa, ab and bb."""
    loss, per = losses(rows, name, metric)
    loss, per = weighted(loss, rows), rows.weight if per is None else weighted(per, rows)
    total, squares = loss.sum(), weighted_sum(loss, loss)
    if per is None:
        return np.array([total, len(rows), squares, total, len(rows)])
    return np.array([total, per.sum(), squares, weighted_sum(per, loss), weighted_sum(per, per)])


def _loss_influence(
    rows: Predictions, name: str, metric: Metric, value: float, mass: float
) -> Floats:
    loss, per = losses(rows, name, metric)
    return weighted((loss - (value if per is None else value * per)) / mass, rows)


def _input(rows: Predictions, name: str, metric: Metric) -> Any:
    values = getattr(rows.outputs[name], metric.output)
    if metric.needs is Decisions:
        return Decisions(rows.truth, values, rows.amounts)
    return metric.needs(rows.truth, values)


def _stake_moments(rows: Predictions, name: str, metric: Metric) -> Floats:
    """For each class, the sums of what its rows could lose and of the squares."""
    assert metric.stakes is not None
    stakes = metric.stakes(_input(rows, name, metric))
    return np.array([np.bincount(rows.truth, weighted(stakes**p, rows), 2) for p in (1, 2)])
