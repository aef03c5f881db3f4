"""Every metric of one model on one set of rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mlaudit.core.counts import Confusion, Forecast, Ranking
from mlaudit.core.formulas import METRICS, ratio, weighted_sum
from mlaudit.core.predictions import Predictions
from mlaudit.core.shards import Shards
from mlaudit.core.types import Floats, Values
from mlaudit.stats.confusion import ConfusionStatistics, confusion_value
from mlaudit.stats.intervals import Measurement, undefined
from mlaudit.stats.ranking import measure_ranking, ranking_values
from mlaudit.stats.sample import ModelMeasurements, Sample, weighted
from mlaudit.stats.score_ranges import Summarise

# Log loss is driven by rare, confident errors, and a small sample often has none.
_UNSEEN_LOSS = 2.0
# A row's loss is seldom all or nothing, so it varies far less than a proportion's trial.
_PRIOR_ERRORS = 0.5


class OutputKinds(NamedTuple):
    """Which kinds of output a model has."""

    predicted: bool
    scores: bool
    probabilities: bool
    finer_scores: bool
    """Its scores are something other than its probabilities."""
    low: bool

    def lacks(self, key: str) -> str | None:
        """The reason why the model cannot have this metric, if there is one."""
        needs = METRICS[key].needs
        if needs is Ranking and not self.scores:
            return "needs_scores"
        return "needs_probabilities" if needs is Forecast and not self.probabilities else None


def audit_keys(binary: bool) -> list[str]:
    """The metrics that an audit reports: all that need no setting of their own."""
    usual = (m for m in METRICS.values() if m.closed_form and not m.descriptive)
    return [metric.key for metric in usual if binary or not metric.binary_only]


def output_kinds(rows: Shards[Predictions]) -> dict[str, OutputKinds]:
    return rows.collect(_output_kinds)[0]


def measure(
    sample: Sample,
    name: str,
    keys: Sequence[str],
    *,
    paired: str | None = None,
    by_class: bool = False,
    summarise: Summarise | None = None,
) -> ModelMeasurements:
    """Measure ``keys``. The influence of ``paired`` is kept, for comparing with other models."""
    has = output_kinds(sample.rows)[name]
    measurements = {key: undefined(reason) for key in keys if (reason := has.lacks(key))}
    wanted = _by_input([key for key in keys if key not in measurements])
    result = ModelMeasurements(measurements)
    if wanted[Confusion]:
        confusion = ConfusionStatistics(sample, name)
        result.matrix = confusion.matrix
        measurements |= {key: confusion.measurement(key) for key in wanted[Confusion]}
        result.per_class = confusion.per_class() if by_class else []
        if paired in wanted[Confusion] and measurements[paired].defined:
            result.influence = confusion.influence(paired)
    for key in wanted[Forecast]:
        measurements[key], influence = _measure_loss(sample, name, key, key == paired)
        result.influence = influence if key == paired else result.influence
    if wanted[Ranking]:
        measure_ranking(result, sample, name, wanted[Ranking], paired, summarise)
    result.measurements = {key: measurements[key] for key in keys}
    return result


def point_values(sample: Sample, name: str, keys: Sequence[str]) -> dict[str, float]:
    """The values of ``keys``, for which the model must have the outputs, without variances."""
    wanted = _by_input(keys)
    values = ranking_values(sample, name, wanted[Ranking]) if wanted[Ranking] else {}
    if wanted[Confusion]:
        counts = ConfusionStatistics(sample, name).counts
        values |= {k: float(confusion_value(k, counts, sample)) for k in wanted[Confusion]}
    for key in wanted[Forecast]:
        values[key] = float(ratio(*sample.rows.total(_loss_moments, name, key)[:2]))
    return values


def _by_input(keys: Sequence[str]) -> dict[type, list[str]]:
    return {
        needs: [key for key in keys if METRICS[key].needs is needs]
        for needs in (Confusion, Forecast, Ranking)
    }


def losses(rows: Predictions, name: str, key: str) -> tuple[Values, Values | None]:
    """Each row's loss, and what it adds to the denominator unless that is 1."""
    probabilities = rows.outputs[name].probabilities
    assert probabilities is not None
    metric, forecast = METRICS[key], Forecast(rows.truth, probabilities)
    return metric.formula(forecast), metric.per and metric.per(forecast)


def _output_kinds(rows: Predictions) -> dict[str, OutputKinds]:
    return {
        name: OutputKinds(
            output.predicted is not None,
            output.scores is not None,
            output.probabilities is not None,
            output.scores is not output.decision_score,
            output.low,
        )
        for name, output in rows.outputs.items()
    }


def _measure_loss(
    sample: Sample, name: str, key: str, paired: bool
) -> tuple[Measurement, Shards[Floats] | None]:
    total, mass, squares, cross, weights = sample.rows.total(_loss_moments, name, key)
    if not mass:
        return undefined("not_computable"), None
    value = float(total / mass)
    influence = None
    if paired or sample.group_codes:
        influence = sample.rows.map(_loss_influence, name, key, value, mass)
    spread = squares - 2 * value * cross + value**2 * weights
    # What is left of a constant loss is rounding error, which a square root would magnify.
    variance = of_rows = float(spread / mass**2) if spread > 1e-12 * squares else 0.0
    if influence is not None and sample.group_codes:
        variance = sample.variance(influence)
    metric, rows = METRICS[key], sample.effective_rows
    highest = (sample.binary and metric.binary_highest) or metric.highest
    measurement = Measurement(value, variance, rows, "influence_score", 0, highest, sample.df)
    size = max(rows / sample.design_effect(measurement, of_rows), sample.units)
    if metric.per:  # A count over its expectation: the size is the count that was expected.
        size *= float(mass / sample.mass.sum())
        measurement = replace(measurement, method="log_scale", denominator=float(mass))
    elif math.isinf(highest):
        measurement = replace(measurement, method="log_scale", optimism=_UNSEEN_LOSS / size)
    return replace(measurement, size=size, prior_errors=_PRIOR_ERRORS), influence


def _loss_moments(rows: Predictions, name: str, key: str) -> Floats:
    """With a the weighted loss and b the denominator's term: the sums of a, b, aa, ab and bb."""
    loss, per = losses(rows, name, key)
    loss, per = weighted(loss, rows), rows.weight if per is None else weighted(per, rows)
    total, squares = loss.sum(), weighted_sum(loss, loss)
    if per is None:
        return np.array([total, len(rows), squares, total, len(rows)])
    return np.array([total, per.sum(), squares, weighted_sum(per, loss), weighted_sum(per, per)])


def _loss_influence(rows: Predictions, name: str, key: str, value: float, mass: float) -> Floats:
    loss, per = losses(rows, name, key)
    return weighted((loss - (value if per is None else value * per)) / mass, rows)
