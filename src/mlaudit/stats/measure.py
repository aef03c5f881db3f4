"""Every metric of one model on one set of rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from mlaudit.core.counts import Confusion, Forecast, Ranking
from mlaudit.core.formulas import METRICS, weighted_sum
from mlaudit.core.predictions import Predictions
from mlaudit.core.shards import Shards
from mlaudit.core.types import Floats, Values
from mlaudit.stats.confusion_readings import Tallied, confusion_value
from mlaudit.stats.intervals import Reading, undefined
from mlaudit.stats.population import Population, weighted
from mlaudit.stats.ranked import Visit
from mlaudit.stats.ranking_readings import RANKING_KEYS, ranking_values, read_ranking

# Log loss is driven by rare, confident errors, and a small sample often has none.
_UNSEEN_LOSS = 2.0


class Offers(NamedTuple):
    """Which kinds of output a model has."""

    predicted: bool
    scores: bool
    probabilities: bool
    finer_scores: bool
    """Its scores are something other than its probabilities."""

    def lacks(self, key: str) -> str | None:
        """The reason why the model cannot have this metric, if there is one."""
        needs = METRICS[key].needs
        if needs is Ranking and not self.scores:
            return "needs_scores"
        return "needs_probabilities" if needs is Forecast and not self.probabilities else None


@dataclass
class Measured:
    readings: dict[str, Reading]
    matrix: Values | None = None
    per_class: list[dict[str, Reading]] = field(default_factory=list)
    influence: Shards[Floats] | None = None
    visited: list[list[Any]] = field(default_factory=list)


def audit_keys(binary: bool) -> list[str]:
    """The metrics that an audit reports: all that need no setting of their own."""
    return [
        key
        for key, metric in METRICS.items()
        if (binary or not metric.binary_only)
        and (metric.needs is not Ranking or key in RANKING_KEYS)
    ]


def offers(rows: Shards[Predictions]) -> dict[str, Offers]:
    return rows.collect(_offers)[0]


def measure(
    population: Population,
    name: str,
    keys: Sequence[str],
    *,
    paired: str | None = None,
    by_class: bool = False,
    visit: Visit | None = None,
) -> Measured:
    """Read ``keys``. The influence of ``paired`` is kept, for comparing with other models."""
    has = offers(population.rows)[name]
    readings = {key: undefined(reason) for key in keys if (reason := has.lacks(key))}
    wanted = _by_input([key for key in keys if key not in readings])
    result = Measured(readings)
    if wanted[Confusion]:
        tallied = Tallied(population, name)
        result.matrix = tallied.matrix
        readings |= {key: tallied.reading(key) for key in wanted[Confusion]}
        result.per_class = tallied.per_class() if by_class else []
        if paired in wanted[Confusion] and readings[paired].defined:
            result.influence = tallied.influence(paired)
    for key in wanted[Forecast]:
        readings[key], influence = _read_loss(population, name, key, key == paired)
        result.influence = influence if key == paired else result.influence
    if wanted[Ranking]:
        ranking = read_ranking(population, name, wanted[Ranking], paired, visit)
        readings |= ranking.readings
        result.visited = ranking.visited
        result.influence = ranking.influence if paired in wanted[Ranking] else result.influence
        absent = dict.fromkeys(wanted[Ranking], undefined("absent_class"))
        for code, row in enumerate(result.per_class):
            row |= ranking.per_class.get(code, absent)
    result.readings = {key: readings[key] for key in keys}
    return result


def point_values(population: Population, name: str, keys: Sequence[str]) -> dict[str, float]:
    """The values of ``keys`` without their variances. The model must offer what they need."""
    wanted = _by_input(keys)
    values = ranking_values(population, name, wanted[Ranking]) if wanted[Ranking] else {}
    if wanted[Confusion]:
        counts = Tallied(population, name).counts
        values |= {k: float(confusion_value(k, counts, population)) for k in wanted[Confusion]}
    for key in wanted[Forecast]:
        values[key] = float(
            population.rows.total(_loss_moments, name, key)[0] / population.mass.sum()
        )
    return values


def _by_input(keys: Sequence[str]) -> dict[type, list[str]]:
    return {
        needs: [key for key in keys if METRICS[key].needs is needs]
        for needs in (Confusion, Forecast, Ranking)
    }


def losses(rows: Predictions, name: str, key: str) -> Values:
    probabilities = rows.outputs[name].probabilities
    assert probabilities is not None
    return METRICS[key].formula(Forecast(rows.truth, probabilities))


def _offers(rows: Predictions) -> dict[str, Offers]:
    return {
        name: Offers(
            output.predicted is not None,
            output.scores is not None,
            output.probabilities is not None,
            output.scores is not output.dial,
        )
        for name, output in rows.outputs.items()
    }


def _read_loss(
    population: Population, name: str, key: str, paired: bool
) -> tuple[Reading, Shards[Floats] | None]:
    mass = float(population.mass.sum())
    total, squares, cross, weights = population.rows.total(_loss_moments, name, key)
    value = float(total / mass)
    influence = None
    if paired or population.group_codes:
        influence = population.rows.map(_loss_influence, name, key, value, mass)
    if influence is not None and population.group_codes:
        variance = population.variance(influence)
    else:
        spread = squares - 2 * value * cross + value**2 * weights
        # What is left of a constant loss is rounding error, which a square root would magnify.
        variance = float(spread / mass**2) if spread > 1e-12 * squares else 0.0
    highest, units = METRICS[key].highest, population.units
    reading = Reading(value, variance, units, "influence_score", 0, highest, population.df)
    if math.isinf(highest):
        return replace(reading, method="log_scale", optimism=_UNSEEN_LOSS / units), influence
    return replace(reading, highest=highest / 2) if population.binary else reading, influence


def _loss_moments(rows: Predictions, name: str, key: str) -> Floats:
    """The sums of w * loss, (w * loss) ** 2, w ** 2 * loss and w ** 2."""
    loss = weighted(losses(rows, name, key), rows)
    total, squares = loss.sum(), weighted_sum(loss, loss)
    if rows.weight is None:
        return np.array([total, squares, total, len(rows)])
    weight = rows.weight
    return np.array([total, squares, weighted_sum(weight, loss), weighted_sum(weight, weight)])


def _loss_influence(rows: Predictions, name: str, key: str, value: float, mass: float) -> Floats:
    return weighted((losses(rows, name, key) - value) / mass, rows)
