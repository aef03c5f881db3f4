"""Tail areas and quantiles. SciPy takes a while to import, so it loads only when needed."""

from __future__ import annotations

import math
from functools import lru_cache
from statistics import NormalDist


@lru_cache(maxsize=1024)
def quantile(tail: float, df: float = math.inf) -> float:
    """The point of Student's t, or of the normal, that has ``tail`` above it."""
    if math.isinf(df):
        return -NormalDist().inv_cdf(tail)
    from scipy.special import stdtrit

    return -float(stdtrit(df, tail))


def cost_of_few_groups(df: float, tail: float = 0.025) -> float:
    """The factor of trials by which Student's t is less precise (Korn and Graubard 1998)."""
    return (quantile(tail, df) / quantile(tail)) ** 2


def two_sided_p(statistic: float, df: float = math.inf) -> float:
    if math.isinf(df):
        return math.erfc(abs(statistic) / math.sqrt(2))
    from scipy.special import stdtr

    return 2 * float(stdtr(df, -abs(statistic)))


def clopper_pearson(share: float, trials: float, tail: float) -> tuple[float, float]:
    """Exact binomial bounds, each of which misses with probability ``tail`` at most."""
    from scipy.special import betaincinv

    hits, misses = share * trials, (1 - share) * trials
    return (
        float(betaincinv(hits, misses + 1, tail)) if hits > 0 else 0.0,
        float(betaincinv(hits + 1, misses, 1 - tail)) if misses > 0 else 1.0,
    )


def poisson_lower_factor(count: float, tail: float) -> float:
    """The exact lower bound of a Poisson mean, as a share of the count."""
    from scipy.special import gammaincinv

    return float(gammaincinv(count, tail)) / count


def sign_test(first: float, second: float) -> float:
    """The exact two-sided p-value that two outcomes are equally likely."""
    from scipy.special import betainc

    fewer, more = sorted((first, second))
    return min(1.0, 2 * float(betainc(more, fewer + 1, 0.5))) if more else 1.0


def gamma_quantile(mean: float, variance: float, z: float) -> float:
    """Of the gamma distribution with these moments, as far out as ``z`` is for the normal."""
    from scipy.special import gammainccinv, gammaincinv, ndtr

    if not (mean > 0 and variance > 0):
        return mean
    inverse = gammainccinv if z > 0 else gammaincinv
    return float(inverse(mean**2 / variance, float(ndtr(-min(abs(z), 30)))) * variance / mean)
