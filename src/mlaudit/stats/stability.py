"""How far a column's distribution has moved from the reference's, and whether by chance."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mlaudit.core.counts import BinCounts
from mlaudit.core.formulas import psi, psi_terms
from mlaudit.core.predictions import Predictions
from mlaudit.core.records import Estimate
from mlaudit.core.types import Floats, Values
from mlaudit.stats.bins import Bins
from mlaudit.stats.distributions import quantile
from mlaudit.stats.results import Movement, Stability
from mlaudit.stats.sample import Sample, tally_by_group

_FEWEST_EXPECTED = 5
_ONE_WAY = 0.6
_MOST_TALLIES = 100_000


class Histogram(NamedTuple):
    """A sample's shares of some bins, and how precisely it knows them."""

    shares: Floats
    rows: int
    effective_rows: float
    covariance: Floats | None
    """Of the shares, where weights or groups make it other than the multinomial one."""
    df: float


def histograms(sample: Sample, columns: Sequence[Bins]) -> Iterator[Histogram]:
    """Every row of ``sample`` must be of one class. Columns share a pass, as memory allows."""
    step = max(_MOST_TALLIES // (sample.group_codes + 1), 1)
    for start in range(0, len(columns), step):
        some = columns[start : start + step]
        sums = sample.rows.total(_tallies, some, sample.group_codes)
        for own in np.split(sums, np.cumsum([len(bins) for bins in some[:-1]], dtype=int), axis=1):
            yield _histogram(sample, own)


def _histogram(sample: Sample, sums: Floats) -> Histogram:
    masses, squares, by_group = sums[0], sums[1], sums[2:]
    shares, covariance, df = masses / masses.sum(), None, math.inf
    if sample.group_codes:
        residuals = (by_group - np.outer(by_group.sum(axis=1), shares)) / masses.sum()
        covariance, df = sample.shares.covariance(residuals), float(sample.shares.df)
    elif sample.weighted:
        residuals = (np.eye(len(shares)) - shares) / masses.sum()
        covariance = (residuals.T * squares) @ residuals
    rows = sample.effective_rows if sample.units > 1 + 1e-9 else 1.0  # One group shows no spread.
    return Histogram(shares, len(sample), rows, covariance, df)


def stability(reference: Histogram, other: Histogram, bins: Bins, level: float) -> Stability:
    counts = BinCounts(reference.shares * reference.rows, other.shares * other.rows)
    value = float(psi(counts))
    p_value, noise = _test(reference, other)
    df = max(int(np.count_nonzero(reference.shares + other.shares)) - 1, 1)

    def bounds(tail: float) -> tuple[float, float]:
        """PSI over ``noise`` is a noncentral chi-square, whose root is close to normal."""
        root, z = math.sqrt(value / noise), quantile(tail, min(reference.df, other.df))
        low, high = (max(max(root + step, 0) ** 2 - df + 1, 0) * noise for step in (-z, z))
        return low if p_value < tail else 0.0, max(high, value)

    found = Estimate(value, *bounds((1 - level) / 2), "noncentral_chi2")
    found = replace(found, one_sided=bounds(1 - level))
    return Stability(found, p_value, _movement(counts, ordered=bins.edges is not None))


def _tallies(rows: Predictions, columns: Sequence[Bins], groups: int) -> Values:
    return np.hstack([_tally(rows, bins, groups) for bins in columns])


def _tally(rows: Predictions, bins: Bins, groups: int) -> Values:
    """Each bin's weights, their squares, and then its weights in each group."""
    codes = bins.assign(rows)
    masses = squares = np.bincount(codes, rows.weight, len(bins))
    if rows.weight is not None:
        squares = np.bincount(codes, rows.weight**2, len(bins))
    by_group = [tally_by_group(rows, codes, rows.weight, groups, len(bins))] if groups else []
    return np.vstack([masses, squares, *by_group]).astype(float, copy=False)


def _test(first: Histogram, second: Histogram) -> tuple[float, float]:
    """The p-value of Pearson's test, and the statistic's mean for each degree of freedom.

    Weights and groups get the second-order correction of Rao and Scott (1981), where it is the
    more cautious.
    """
    from scipy.special import chdtrc, fdtrc

    both = first, second
    sizes = np.array([each.effective_rows for each in both])
    pooled = sizes @ [each.shares for each in both] / sizes.sum()
    merge = _merging(pooled * sizes.min())
    pooled, gap = merge @ pooled, merge @ (second.shares - first.shares)
    noise, df = float((1 / sizes).sum()), len(pooled) - 1
    if not df:
        return 1.0, noise
    statistic = float((gap**2 / pooled).sum())
    p_value = float(chdtrc(df, statistic / noise))
    if first.covariance is None and second.covariance is None:
        return p_value, noise
    scale = merge / np.sqrt(pooled)[:, None]
    parts = [scale @ _covariance(each) @ scale.T for each in both]
    if (mean := float(np.trace(sum(parts)))) > 0:
        own_df = mean**2 / np.square(sum(parts)).sum()
        spread = sum(np.trace(p) ** 2 / each.df for p, each in zip(parts, both, strict=True))
        groups_df = mean**2 / max(spread, mean**2 * 1e-6)
        p_value = max(p_value, float(fdtrc(own_df, own_df * groups_df, statistic / mean)))
    return p_value, max(noise, mean / df)


def _covariance(found: Histogram) -> Floats:
    if found.covariance is not None:
        return found.covariance
    return (np.diag(found.shares) - np.outer(found.shares, found.shares)) / found.effective_rows


def _merging(expected: Floats) -> Floats:
    """The matrix that adds up the smallest bins, since the test needs a few rows in each."""
    order = np.argsort(expected, kind="stable")
    sparse = np.count_nonzero(expected < _FEWEST_EXPECTED)
    enough = np.searchsorted(expected[order].cumsum(), _FEWEST_EXPECTED) + 1
    joined = max(int(sparse), int(enough))
    lines = np.eye(len(expected))[order]
    return np.vstack([lines[:joined].sum(axis=0), lines[joined:]])


def _movement(counts: BinCounts, ordered: bool) -> Movement:
    terms = psi_terms(counts)
    gaps = counts.other / counts.other.sum() - counts.reference / counts.reference.sum()
    if terms[-1] > terms.sum() / 3:
        return "emptier" if gaps[-1] > 0 else "fuller"
    if not ordered:
        return "new_levels" if gaps[-2] > 0 and terms[-2] > terms.sum() / 2 else "mix"
    under = gaps[:-1].cumsum()
    if abs(under.sum()) <= _ONE_WAY * np.abs(under).sum():
        return "spread"
    return "lower" if under.sum() > 0 else "higher"
