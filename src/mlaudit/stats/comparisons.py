"""Whether two figures differ."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from mlaudit.core.counts import Confusion, Forecast, Ranking
from mlaudit.core.formulas import METRICS
from mlaudit.core.predictions import Predictions
from mlaudit.core.records import Estimate
from mlaudit.core.types import Values
from mlaudit.stats import delong
from mlaudit.stats.distributions import quantile, sign_test, two_sided_p
from mlaudit.stats.intervals import Measurement, bounds, estimate
from mlaudit.stats.results import Comparison
from mlaudit.stats.sample import ModelMeasurements, Sample

_ROUNDING = 1e-24
_TEST_NAMES = {"delong": "paired_delong", "wald": "paired_influence"}


def paired_gap(
    sample: Sample, key: str, first: ModelMeasurements, second: ModelMeasurements
) -> Measurement:
    """The first model's figure less the second's, on the same rows."""
    a, b = first.measurements[key], second.measurements[key]
    if first.influence is None or second.influence is None:
        return Measurement(math.nan, reason=a.reason or b.reason)
    span = METRICS[key].span
    if METRICS[key].method == "delong":
        return delong.paired_difference(sample, key, first, second, span)
    variance = sample.variance(first.influence, less=second.influence)
    # Unlike DeLong's, these variances run low on small samples, so they get Student's t.
    df = min(a.df, max(min(a.size, b.size) - 1, 1))
    return Measurement(a.value - b.value, variance, a.size, "wald", -span, span, df)


def wald_test(
    names: tuple[str, str],
    key: str,
    gap: Measurement,
    ends: tuple[Estimate, Estimate],
    level: float,
) -> Comparison:
    """Test ``gap.value / sqrt(gap.variance)`` against Student's t, or the normal.

    ``ends`` are the two figures' own estimates, used when the gap shows no variance.
    """
    if not gap.defined:
        return Comparison(*names, key, estimate(gap, level), math.nan, "none")
    method = _TEST_NAMES.get(gap.method, gap.method)
    tests = [
        (gap.value / math.sqrt(measurement.variance), measurement.df)
        for measurement in (gap, gap.floor)
        if measurement is not None and measurement.variance > _ROUNDING
    ]
    if not tests and gap.value**2 > _ROUNDING:
        difference = replace(separate_difference(*ends), reason="no_variance")
        return Comparison(*names, key, difference, math.nan, method)
    statistic, df = max(tests, key=lambda test: two_sided_p(*test), default=(0.0, math.inf))
    difference = replace(estimate(gap, level), method=method)
    p_value = two_sided_p(statistic, df)
    finite_df = None if math.isinf(df) else df
    return Comparison(*names, key, difference, p_value, method, statistic, finite_df)


def with_mcnemar(comparison: Comparison, sample: Sample) -> Comparison:
    """Accuracies of independent, equally weighted rows have an exact test (McNemar 1947)."""
    if METRICS[comparison.metric].method != "mcnemar" or sample.weighted or sample.group_codes:
        return comparison
    only_a, only_b = sample.rows.total(_discordant, comparison.a, comparison.b).tolist()
    return replace(
        comparison,
        p_value=sign_test(only_a, only_b),
        method="mcnemar",
        statistic=None,
        df=None,
        discordant=(only_a, only_b),
    )


def unpaired_test(
    names: tuple[str, str], key: str, a: Estimate, b: Estimate, level: float
) -> Comparison:
    """Figures from different rows, given their intervals at ``level``."""
    difference = separate_difference(a, b)
    toward_zero = difference.low if difference.value > 0 else difference.high
    reach = abs(difference.value - toward_zero)
    statistic = quantile((1 - level) / 2) * difference.value / reach if reach else 0.0
    return Comparison(*names, key, difference, two_sided_p(statistic), difference.method, statistic)


def separate_difference(a: Estimate, b: Estimate, correlation: float = 0.0) -> Estimate:
    """Square and add the two intervals' arms, which keeps their skew (Newcombe 1998)."""
    value = a.value - b.value

    def add(first: float, second: float) -> float:
        return math.sqrt(abs(first**2 + second**2 - 2 * correlation * first * second))

    def combine(of_a: tuple[float, float], of_b: tuple[float, float]) -> tuple[float, float]:
        return (
            value - add(a.value - of_a[0], of_b[1] - b.value),
            value + add(of_a[1] - a.value, b.value - of_b[0]),
        )

    return Estimate(
        value,
        *combine((a.low, a.high), (b.low, b.high)),
        "newcombe",
        se=None if a.se is None or b.se is None else add(a.se, b.se),
        one_sided=combine(a.one_sided, b.one_sided) if a.one_sided and b.one_sided else None,
        reason=a.reason or b.reason,
    )


def with_one_sided(
    comparison: Comparison, gap: Measurement, ends: tuple[Estimate, Estimate], level: float
) -> Comparison:
    """Add the one-sided bounds that the gate reads.

    Near a metric's limit a symmetric bound is far too hopeful, so it is widened to the one that
    the two models' own skewed bounds give.
    """
    a, b = ends
    difference = comparison.difference
    if difference.reason is not None:
        return comparison
    low, high = bounds(gap, 1 - level)
    spreads = a.se or 0.0, b.se or 0.0
    if (difference.se or 0.0) ** 2 > _ROUNDING or not all(spreads):
        covariance = delong.covariance(*(se**2 for se in (*spreads, difference.se or 0.0)))
        correlation = np.clip(covariance / math.prod(spreads), -1, 1) if all(spreads) else 0.0
        skewed = separate_difference(a, b, float(correlation)).one_sided or (low, high)
        low, high = min(low, skewed[0]), max(high, skewed[1])
    return replace(comparison, difference=replace(difference, one_sided=(low, high)))


def identical(rows: Predictions, a: str, b: str, key: str) -> bool:
    """Whether two models say the same, in the kind of output that a metric reads."""
    kinds = {Confusion: "predicted", Ranking: "scores", Forecast: "probabilities"}
    kind = kinds[METRICS[key].needs]
    return np.array_equal(getattr(rows.outputs[a], kind), getattr(rows.outputs[b], kind))


def separates(comparison: Comparison, level: float) -> bool:
    """Whether the two differ by more than noise."""
    if math.isnan(comparison.p_value):
        return comparison.difference.low > 0 or comparison.difference.high < 0
    return comparison.p_value < 1 - level


def _discordant(rows: Predictions, a: str, b: str) -> Values:
    first, second = (rows.outputs[name].predicted == rows.truth for name in (a, b))
    return np.array([np.count_nonzero(first > second), np.count_nonzero(second > first)])
