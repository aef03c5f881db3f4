"""DeLong's variance of the ROC AUC, and the tests of whether two AUCs differ.

DeLong, DeLong and Clarke-Pearson (1988), Biometrics 44, 837-845.

================  ===========================================  =============================
In the paper      Meaning                                      Here
================  ===========================================  =============================
X_i, m            The positives' scores, and their number      ``ranks.pos``, ``.positives``
Y_j, n            The negatives' scores, and their number      ``ranks.neg``, ``.negatives``
psi(X, Y)         1 if Y < X, 1/2 if Y = X, and 0 if Y > X
theta             The mean of psi over all pairs               ``auc``, by ``formulas.roc_auc``
V10(X_i)          The mean of psi(X_i, Y_j) over j             ``placements``
V01(Y_j)          The mean of psi(X_i, Y_j) over i             ``placements``
S10, S01          Covariances of the V, over m - 1 and n - 1   ``bessel_factors``
S10/m + S01/n     The covariance matrix of the AUCs            ``variance``, ``covariance``
L theta           The difference, for L = (1, -1)              ``paired_difference``
================  ===========================================  =============================

Rows with equal scores share a cell of the ``Ranking``, and so a placement, which takes one sort
in place of m * n comparisons. With weights, m and n are sums of weights. With groups, placements
are added up within each group before they are squared (Obuchowski 1997).

Both tests refer ``value / sqrt(variance)`` of a difference to Student's t on its ``df``, which is
the paper's normal test when ``df`` is infinite. ``comparisons.wald_test`` does that for any metric.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from mlaudit.core.arithmetic import weighted_sum
from mlaudit.core.counts import ByClass, Ranking
from mlaudit.core.records import Estimate
from mlaudit.stats.intervals import Measurement
from mlaudit.stats.sample import ModelMeasurements, Sample


def bessel_factors(negatives: float, positives: float) -> ByClass:
    """sqrt(n / (n - 1)) and sqrt(m / (m - 1)), since S01 and S10 divide by n - 1 and m - 1."""
    n, m = negatives, positives
    return math.sqrt(n / max(n - 1, 1)), math.sqrt(m / max(m - 1, 1))


def rows_above(ranks: Ranking) -> ByClass:
    """For a negative and for a positive in each cell, twice the other class's rows above it.

    Those that tie with it count one half, so without weights these are whole numbers.
    """
    return 2 * ranks.tp - ranks.pos, 2 * ranks.fp - ranks.neg


def placements(above: ByClass, totals: ByClass, auc: float, bessel: ByClass) -> ByClass:
    """(V01 - theta) / sqrt(n (n - 1)) and (V10 - theta) / sqrt(m (m - 1)), from ``rows_above``.

    Centred and scaled like this, they are the rows' influences. The sums are made in place.
    """
    n, m = map(float, totals)
    # m V01 is the positives above a negative.
    of_negative = above[0] * 0.5
    of_negative -= auc * m
    of_negative *= bessel[0] / (m * n)
    # n V10 is the negatives under a positive, which is n less those above it.
    of_positive = above[1] * -0.5
    of_positive += (1 - auc) * n
    of_positive *= bessel[1] / (m * n)
    return of_negative, of_positive


def variance(influences: ByClass, rows: ByClass) -> float:
    """S01 / n + S10 / m: the sum over rows of their squared ``placements``, which it overwrites.

    ``rows`` are each cell's counts, or sums of squared weights. Other metrics' influences give
    their variances in the same way.
    """
    return sum(
        float(weighted_sum(count, np.square(influence, out=influence)))
        for count, influence in zip(rows, influences, strict=True)
    )


def paired_difference(
    sample: Sample, key: str, a: ModelMeasurements, b: ModelMeasurements, span: float
) -> Measurement:
    """Two AUCs on the same rows: L theta, and its variance L S L' = S_aa + S_bb - 2 S_ab.

    That is the sum over rows of the squared difference of the two placements, and summing it so
    loses no digits when the models are alike. ``span`` is 1, or 2 for the Gini coefficient.
    """
    assert a.influence is not None
    first, second = a.measurements[key], b.measurements[key]
    spread = sample.variance(a.influence, less=b.influence)
    gap = first.value - second.value
    return Measurement(gap, spread, first.size, "delong", -span, span, first.df)


def covariance(of_a: float, of_b: float, of_difference: float) -> float:
    """S_ab, from the variances S_aa, S_bb and L S L'."""
    return (of_a + of_b - of_difference) / 2


def unpaired_difference(a: Estimate, b: Estimate, rows: Sequence[int]) -> Measurement:
    """Two AUCs on different rows, so S_ab = 0.

    The paper has no such test. This is pROC's, with Welch's degrees of freedom (Robin et al. 2011).
    """
    variances = np.square([a.se or 0.0, b.se or 0.0])
    total = float(variances.sum())
    spread = float((variances**2 / np.maximum(np.subtract(rows, 1), 1)).sum())
    df = total**2 / spread if spread else math.inf
    return Measurement(a.value - b.value, total, math.nan, "unpaired_delong", -1, 1, df)
