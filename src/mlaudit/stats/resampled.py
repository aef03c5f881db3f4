"""Bootstrap answers to the questions that ``mlaudit.stats`` is asked."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mlaudit.core.counts import Ranking
from mlaudit.core.formulas import METRICS
from mlaudit.core.records import Estimate
from mlaudit.core.types import Floats, Ints
from mlaudit.messages import warn
from mlaudit.stats import bootstrap
from mlaudit.stats.intervals import Measurement, undefined
from mlaudit.stats.question import MetricLike, Question, check_count, check_seed

_MOST_REPLICATES = 10**7


def replicate(
    metric: MetricLike,
    question: Question,
    y_true: Any,
    given: dict[str, Any],
    options: dict[str, Any],
    replicates: int,
    seed: int,
) -> tuple[list[float], Floats]:
    """Each model's value, and its replicates on the resamples where all models have one."""
    rows, sample = question.rows, question.sample
    count, seed = check_count(replicates, "replicates", 20, _MOST_REPLICATES), check_seed(seed)
    statistics: Sequence[bootstrap.Statistic]
    if not isinstance(metric, str):
        calls = [_on_rows(metric, question, y_true, *each, options) for each in given.items()]
        statistics = [bootstrap.callable_statistic(call, len(rows)) for call in calls]
    elif METRICS[metric].needs is Ranking and len(sample.present) < 2:
        return [math.nan] * len(given), np.empty((len(given), 0))
    else:
        statistics = [bootstrap.metric_statistic(rows, sample, n, metric, options) for n in given]
    values = [bootstrap.observed(statistic, rows) for statistic in statistics]
    if sample.groups == 1:  # every resample would be the sample itself
        return values, np.empty((len(given), 0))
    draws = bootstrap.resample(statistics, rows, count, seed)
    defined = np.isfinite(draws).all(axis=0)
    if not defined.all() and np.isfinite(values).all():
        warn("stats.replicates_lost", stacklevel=4, lost=count - int(defined.sum()), count=count)
    return values, draws[:, defined]


def _on_rows(
    metric: Callable[..., float],
    question: Question,
    y_true: Any,
    name: str,
    y_pred: Any,
    options: Any,
) -> Callable[[Ints], float]:
    columns = [np.asarray(column) for column in (y_true, y_pred)]
    truth, predicted = columns if question.kept is None else (c[question.kept] for c in columns)
    if name in question.rows.outputs:  # a threshold has turned the scores into classes
        predicted = np.array(question.classes)[question.rows.outputs[name].predicted]
    weight = question.rows.weight

    def call(rows: Ints) -> float:
        weighing = {} if weight is None else {"sample_weight": weight[rows]}
        return metric(truth[rows], predicted[rows], **weighing, **options)

    return call


def percentiles(value: float, draws: Floats, level: float) -> Estimate:
    if math.isnan(value) or len(draws) < 2:
        return Estimate(value, math.nan, math.nan, "none", reason="not_computable")
    places = np.array([1 - level, 1 + level]) / 2 * (len(draws) - 1)
    low, high = np.interp(places, np.arange(len(draws)), np.sort(draws)).tolist()
    return Estimate(value, low, high, "bootstrap", se=float(draws.std(ddof=1)))


def score_reading(value: float, draws: Floats, question: Question) -> Measurement:
    """Percentiles have no width on perfectly separated scores; a score interval has."""
    if math.isnan(value) or len(draws) < 2:
        return undefined("one_class" if math.isnan(value) else "not_computable")
    sample = question.sample
    size = float(sample.class_units.min())
    return Measurement(value, float(draws.var(ddof=1)), size, "bootstrap_score", df=sample.df)
