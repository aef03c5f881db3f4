"""Whether two figures differ."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mlaudit.core.counts import Confusion
from mlaudit.core.predictions import Predictions
from mlaudit.core.records import Estimate
from mlaudit.core.tally import tally_matrix
from mlaudit.core.types import Floats, Values
from mlaudit.stats import delong
from mlaudit.stats.distributions import clopper_pearson, quantile, sign_test, two_sided_p
from mlaudit.stats.intervals import Measurement, bounds, estimate
from mlaudit.stats.results import Comparison
from mlaudit.stats.sample import ModelMeasurements, Sample, sum_of_squares

_ROUNDING = 1e-24
_TEST_NAMES = {"delong": "paired_delong", "wald": "paired_influence"}


def paired_gap(
    sample: Sample, key: str, first: ModelMeasurements, second: ModelMeasurements
) -> Measurement:
    """The first model's figure less the second's, on the same rows."""
    a, b = first.measurements[key], second.measurements[key]
    if first.influence is None or second.influence is None:
        return Measurement(math.nan, reason=a.reason or b.reason)
    metric = sample.metrics[key]
    span = metric.span
    if metric.method == "delong":
        return delong.paired_difference(sample, key, first, second, span)
    if metric.method == "bootstrap":
        variance = float(first.influence.total(sum_of_squares, second.influence))
    else:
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


def with_mcnemar(
    comparison: Comparison, sample: Sample, level: float, *, fixed_scores: bool = True
) -> Comparison:
    """Two proportions of the same rows differ only in the rows that one model alone gets right.

    For independent, equally weighted rows, those have an exact test (McNemar 1947). Weights, groups
    and folds keep their own test, which may claim no more than this one. The interval is widened
    to agree.
    """
    metric, difference = sample.metrics[comparison.metric], comparison.difference
    macro = metric.per_class and not sample.binary
    if metric.method != "mcnemar" or macro or math.isnan(difference.value):
        return comparison
    sums = sample.rows.total(_discordant, comparison.a, comparison.b, sample.classes)
    sums = np.vstack([sums, sample.mass])
    assert metric.trials is not None
    trials = metric.trials(Confusion(sums, 0 * sums, 0 * sums))
    only_a, only_b, squares, total = (trials[:, 1] if metric.per_class else trials).tolist()
    differing = only_a + only_b
    count = differing**2 / squares if differing else 0.0
    share = only_a / differing if differing else 0.5

    def widened(ends: tuple[float, float], tail: float) -> tuple[float, float]:
        exact = (2 * np.array(clopper_pearson(share, count, tail)) - 1) * differing / total
        return min(ends[0], float(exact[0])), max(ends[1], float(exact[1]))

    low, high = widened((difference.low, difference.high), (1 - level) / 2)
    one_sided = difference.one_sided and widened(difference.one_sided, 1 - level)
    found = replace(
        comparison, difference=replace(difference, low=low, high=high, one_sided=one_sided)
    )
    p_value = sign_test(share * count, (1 - share) * count)
    if fixed_scores and not (sample.weighted or sample.group_codes):
        counts = round(only_a), round(only_b)
        return replace(
            found, p_value=p_value, method="mcnemar", statistic=None, df=None, discordant=counts
        )
    return replace(found, p_value=p_value) if p_value > found.p_value else found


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


def mean_estimate(estimates: Sequence[Estimate], masses: Floats) -> Estimate:
    """The weighted mean of figures from different rows, with their intervals' arms combined."""
    shares = masses / masses.sum()
    values, lows, highs = np.array([(one.value, one.low, one.high) for one in estimates]).T
    value = float(shares @ values)
    down, up = (float(np.linalg.norm(shares * (end - values))) for end in (lows, highs))
    return Estimate(value, value - down, value + up, "newcombe")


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


def identical(rows: Predictions, a: str, b: str, kind: str) -> bool:
    """Whether two models say the same, in one kind of output."""
    return np.array_equal(getattr(rows.outputs[a], kind), getattr(rows.outputs[b], kind))


def separates(comparison: Comparison, level: float) -> bool:
    """Whether the two differ by more than noise."""
    if math.isnan(comparison.p_value):
        return comparison.difference.low > 0 or comparison.difference.high < 0
    return comparison.p_value < 1 - level


def _discordant(rows: Predictions, a: str, b: str, classes: int) -> Values:
    """By class: the weight that only ``a`` gets right, the same for ``b``, and its squares."""
    first, second = (np.asarray(rows.outputs[name].predicted) == rows.truth for name in (a, b))

    def tally(chosen: Values, weight: Values) -> Values:
        return tally_matrix(rows.truth, chosen.view(np.uint8), classes, weight, width=2)[:, 1]

    only_a, only_b = tally(first > second, rows.weight), tally(second > first, rows.weight)
    squares = only_a + only_b if rows.weight is None else tally(first != second, rows.weight**2)
    return np.array([only_a, only_b, squares], float)
