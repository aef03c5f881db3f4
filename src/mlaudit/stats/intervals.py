"""From a value and its variance to an interval. docs/methods.md gives the reasoning."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from mlaudit.core.records import Estimate
from mlaudit.core.types import Values
from mlaudit.stats.distributions import (
    clopper_pearson,
    cost_of_few_groups,
    gamma_quantile,
    poisson_lower_factor,
    quantile,
)

_SYMMETRIC = ("delong", "unpaired_delong", "wald", "corrected_t", "cv_influence")


@dataclass(frozen=True)
class Measurement:
    """A metric's value, with all that its interval at any level depends on."""

    value: float
    variance: float = math.nan
    size: float = math.nan
    """Trials of a proportion that would be as noisy as this metric typically is. It stands in for
    the variance when there are too few errors to estimate that."""
    method: str = "none"
    lowest: float = 0.0
    highest: float = 1.0
    df: float = math.inf
    optimism: float = 0.0
    """How far the value tends to flatter a model; the bound on the worse side allows for it."""
    pessimism: float = 0.0
    """How far a mean over classes tends to fall short; the upper bound allows for it."""
    unseen_variance: float = 0.0
    """Variance that the sample cannot show, such as that of a class with a single row."""
    floor: Measurement | None = None
    """Another measurement of the same value, whose interval this one's must contain."""
    prior_errors: float = 2.5
    """How many errors' worth of say ``size`` has against the estimated variance."""
    design_effect: float = 1.0
    """How many rows are worth one independent row."""
    denominator: float | None = None
    """Of a plain ratio of sums, by which several sets of rows can be pooled."""
    pooled: bool = False
    reason: str | None = None

    @property
    def defined(self) -> bool:
        return not math.isnan(self.value)

    @property
    def share(self) -> float:
        """The value's place within its range."""
        return min(max((self.value - self.lowest) / (self.highest - self.lowest), 0.0), 1.0)

    @property
    def error_scale(self) -> float:
        """Its square over the variance is about how many independent errors the value rests on."""
        span = self.highest - self.lowest
        return self.value if math.isinf(span) else span * self.share * (1 - self.share)

    @property
    def trials(self) -> float:
        """Trials at which a proportion would have this variance, shrunk toward ``size``."""
        variance = self.variance / (self.highest - self.lowest) ** 2 + self.unseen_variance
        share = self.share
        errors, prior = self.size * share * (1 - share), self.prior_errors
        return float((errors + prior) / (self.size * variance + prior / self.size))


def undefined(reason: str) -> Measurement:
    return Measurement(math.nan, reason=reason)


def of_average(measurement: Measurement, sizes: Values) -> Measurement:
    """The measurement of a mean over classes, given the classes' own sizes."""
    if (count := len(sizes)) == 1:
        return replace(measurement, size=float(sizes[0]), unseen_variance=0.0)
    unseen = float(np.sum(0.25 / (1 + np.square(sizes)))) / count**2 if count > 2 else 0.0
    size = count**2 / float(np.divide(1, sizes).sum())
    return replace(measurement, size=size, unseen_variance=unseen)


def wilson(share: Values, trials: Values, z: float) -> tuple[Values, Values]:
    """Wilson's (1927) score interval."""
    pull = z * z / trials
    centre = (share + pull / 2) / (1 + pull)
    half = (pull * share * (1 - share) + pull**2 / 4) ** 0.5 / (1 + pull)
    # The factors make the ends exactly 0 and 1, whatever the rounding.
    return (centre - half) * (share > 0), 1 - (1 - centre - half) * (share < 1)


def bounds(measurement: Measurement, tail: float, *, strict: bool = False) -> tuple[float, float]:
    """Bounds that each miss with probability ``tail``.

    A two-sided interval may trade misses between its sides. ``strict`` bounds hold one at a time.
    """
    value, z = measurement.value, quantile(tail, measurement.df)
    if measurement.method in _SYMMETRIC:
        half = z * math.sqrt(measurement.variance)
        low, high = value - half, value + half
    elif measurement.method == "kolmogorov":
        half = math.sqrt(-math.log(tail) / 2 / measurement.size)
        low, high = value - half, value + half
    elif measurement.method == "gamma":  # of a weighted count (Fay and Feuer 1997)
        one_more = value + measurement.optimism, measurement.variance + measurement.optimism**2
        low, high = gamma_quantile(value, measurement.variance, -z), gamma_quantile(*one_more, z)
    elif measurement.method == "logit":
        factor = math.exp(min(z * math.sqrt(measurement.variance) / (value * (1 - value) or 1), 50))
        low, high = (value * f / (value * f + (1 - value)) for f in (1 / factor, factor))
    elif measurement.method == "log_scale":
        low, high = _log_scale(measurement, z)
        if strict and measurement.denominator and value and measurement.variance:
            low = min(low, value * poisson_lower_factor(value**2 / measurement.variance, tail))
    else:
        low, high = _score_interval(measurement, tail, z, strict)
    if measurement.floor is not None:
        least = bounds(measurement.floor, tail, strict=strict)
        low, high = min(low, least[0]), max(high, least[1])
    return min(max(low, measurement.lowest), value), max(min(high, measurement.highest), value)


def _score_interval(measurement: Measurement, tail: float, z: float, strict: bool) -> list[float]:
    share, trials = measurement.share, measurement.trials
    if measurement.method == "clopper_pearson" or (strict and measurement.method == "wilson"):
        low, high = clopper_pearson(share, trials / cost_of_few_groups(measurement.df, tail), tail)
    else:
        continuity = 0.5 / trials if strict else 0.0
        low = wilson(max(share - measurement.optimism - continuity, 0.0), trials, z)[0]
        high = wilson(min(share + measurement.pessimism + continuity, 1.0), trials, z)[1]
    span = measurement.highest - measurement.lowest
    return [measurement.lowest + span * float(low), measurement.lowest + span * float(high)]


def _log_scale(measurement: Measurement, z: float) -> tuple[float, float]:
    if measurement.value == 0:
        return 0.0, z * z / measurement.size  # the score bound for a Poisson count of zero
    factor = math.exp(min(z * math.sqrt(measurement.variance) / measurement.value, 50))
    return measurement.value / factor, measurement.value * factor + measurement.optimism


def estimate(measurement: Measurement, level: float, *, one_sided: bool = False) -> Estimate:
    """The two-sided interval; with ``one_sided``, also the bounds that the gate reads."""
    if not measurement.defined:
        return Estimate(math.nan, math.nan, math.nan, "none", reason=measurement.reason)
    floor, variance = measurement.floor, measurement.variance
    if floor is not None:
        variance = float(np.fmax(variance, floor.variance))
    return Estimate(
        measurement.value,
        *bounds(measurement, (1 - level) / 2),
        measurement.method,
        se=None if math.isnan(variance) else math.sqrt(variance),
        one_sided=bounds(measurement, 1 - level, strict=True) if one_sided else None,
        pooled=measurement.pooled,
    )


def strict_estimate(measurement: Measurement, tail: float) -> Estimate:
    """With bounds that hold far out in the tails, as one of many tests needs."""
    return Estimate(measurement.value, *bounds(measurement, tail, strict=True), measurement.method)
