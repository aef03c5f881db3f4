"""From a value and its variance to an interval. docs/methods.md gives the reasoning."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from mlaudit.core.records import Estimate
from mlaudit.core.types import Values
from mlaudit.stats.distributions import clopper_pearson, quantile

# How many errors' worth of say the prior size has against the estimated variance.
_PRIOR_ERRORS = 2.5
_SYMMETRIC = ("delong", "unpaired_delong", "wald", "corrected_t")


@dataclass(frozen=True)
class Reading:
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
    hidden: float = 0.0
    """Variance that the sample cannot show, such as that of a class with a single row."""
    floor: Reading | None = None
    """Another reading of the same value, whose interval this one's must contain."""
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
    def trials(self) -> float:
        span = self.highest - self.lowest
        return float(effective_trials(self.share, self.variance / span**2 + self.hidden, self.size))


def undefined(reason: str) -> Reading:
    return Reading(math.nan, reason=reason)


def of_average(reading: Reading, sizes: Values) -> Reading:
    """The reading of a mean over classes, given the classes' own sizes."""
    hidden = float(np.sum(0.25 / (1 + np.square(sizes)))) / len(sizes) ** 2
    size = len(sizes) ** 2 / float(np.sum(np.divide(1, sizes)))
    return replace(reading, size=size, hidden=hidden if len(sizes) > 2 else 0.0)


def effective_trials(share: Values, variance: Values, size: Values) -> Values:
    """Trials at which a proportion would have ``variance``, shrunk toward ``size``."""
    errors = size * share * (1 - share)
    return (errors + _PRIOR_ERRORS) / (size * variance + _PRIOR_ERRORS / size)


def wilson(share: Values, trials: Values, z: float) -> tuple[Values, Values]:
    """Wilson's (1927) score interval."""
    pull = z * z / trials
    centre = (share + pull / 2) / (1 + pull)
    half = (pull * share * (1 - share) + pull**2 / 4) ** 0.5 / (1 + pull)
    # The factors make the ends exactly 0 and 1, whatever the rounding.
    return (centre - half) * (share > 0), 1 - (1 - centre - half) * (share < 1)


def bounds(reading: Reading, tail: float, *, strict: bool = False) -> tuple[float, float]:
    """Bounds that each miss with probability ``tail``.

    A two-sided interval may trade misses between its sides. ``strict`` bounds hold one at a time.
    """
    value, z = reading.value, quantile(tail, reading.df)
    if reading.method in _SYMMETRIC:
        half = z * math.sqrt(reading.variance)
        low, high = value - half, value + half
    elif reading.method == "kolmogorov":
        half = math.sqrt(-math.log(tail) / 2 / reading.size)
        low, high = value - half, value + half
    elif reading.method == "log_scale":
        low, high = _log_scale(reading, z)
    else:
        span = reading.highest - reading.lowest
        low, high = (reading.lowest + span * end for end in _score(reading, tail, z, strict))
    if reading.floor is not None:
        least = bounds(reading.floor, tail, strict=strict)
        low, high = min(low, least[0]), max(high, least[1])
    return min(max(low, reading.lowest), value), max(min(high, reading.highest), value)


def _score(reading: Reading, tail: float, z: float, strict: bool) -> tuple[float, float]:
    share, trials = reading.share, reading.trials
    if reading.method == "clopper_pearson" or (strict and reading.method == "wilson"):
        # Korn and Graubard (1998): few groups cost trials, as they cost a t test its precision.
        return clopper_pearson(share, trials * (quantile(tail) / z) ** 2, tail)
    continuity = 0.5 / trials if strict else 0.0
    low = wilson(max(share - reading.optimism - continuity, 0.0), trials, z)[0]
    return float(low), float(wilson(min(share + continuity, 1.0), trials, z)[1])


def _log_scale(reading: Reading, z: float) -> tuple[float, float]:
    if reading.value == 0:
        return 0.0, z * z / reading.size  # the score bound for a Poisson count of zero
    stretch = math.exp(min(z * math.sqrt(reading.variance) / reading.value, 50))
    return reading.value / stretch, reading.value * stretch + reading.optimism


def estimate(reading: Reading, level: float, *, gated: bool = False) -> Estimate:
    """The two-sided interval; with ``gated``, also the one-sided bounds that the gate reads."""
    if not reading.defined:
        return Estimate(math.nan, math.nan, math.nan, "none", reason=reading.reason)
    variance = float(np.fmax(reading.variance, reading.floor.variance if reading.floor else np.nan))
    return Estimate(
        reading.value,
        *bounds(reading, (1 - level) / 2),
        reading.method,
        se=None if math.isnan(variance) else math.sqrt(variance),
        one_sided=bounds(reading, 1 - level, strict=True) if gated else None,
        pooled=reading.pooled,
    )
