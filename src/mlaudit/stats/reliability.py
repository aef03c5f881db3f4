"""Whether probabilities mean what they say (Cox 1958; Van Calster et al. 2016)."""

from __future__ import annotations

import math
from functools import partial, reduce
from operator import add

import numpy as np

from mlaudit.core.arithmetic import weighted_sum
from mlaudit.core.predictions import Predictions
from mlaudit.core.records import Estimate
from mlaudit.core.types import Floats, Values
from mlaudit.stats.distributions import quantile
from mlaudit.stats.intervals import Measurement, estimate, undefined, wilson
from mlaudit.stats.results import Calibration, Line
from mlaudit.stats.sample import Sample, weighted

# A fine histogram of the logits gives the reliability bins, and starts Newton's method so near
# the answer that one pass over the rows usually makes it exact.
_WIDEST_LOGIT = 20
_SLOTS_A_LOGIT = 512
_SLOTS = 2 * _WIDEST_LOGIT * _SLOTS_A_LOGIT + 3
"""The first and last hold the probabilities 0 and 1."""
_MOST_BINS = 10
_FEWEST_ROWS_A_BIN = 15
_FEW_SURPRISES = 10
_CONVERGED = 1e-6
_MOST_STEPS = 40
# The fit takes thirty passes over the rows, which are quicker while those stay in the cache.
_BLOCK_ROWS = 1 << 16


def calibrate(sample: Sample, name: str, level: float) -> Calibration:
    histogram = sample.rows.total(_histogram, name)
    filled = np.flatnonzero(histogram[0] > 0)
    rows, misses, hits, expected, squares = histogram.take(filled, axis=1)
    mass, inner = misses + hits, (filled > 0) & (filled < _SLOTS - 1)
    means = _logit((expected[inner] / mass[inner]).clip(1e-300, 1 - 1e-16))
    outcomes = hits[inner] / mass[inner]
    starts = {free: _fit_histogram(means, outcomes, mass[inner], free) for free in (1, 2)}
    fits = _fit_rows(sample, name, {f: c for f, c in starts.items() if c is not None})
    missing = [estimate(undefined("no_calibration_fit"), level)] * 2
    in_the_large = _estimates(fits[1], sample, level)[0] if 1 in fits else missing[0]
    intercept, slope = _estimates(fits[2], sample, level) if 2 in fits else missing

    bins = int(np.clip(rows.sum() // _FEWEST_ROWS_A_BIN, 2, _MOST_BINS))
    edges = (mass.cumsum() - mass / 2) * (bins / mass.sum()) * (1 - 1e-12)
    slot_bins = edges.astype(int)
    sums = np.array([np.bincount(slot_bins, s) for s in (rows, mass, hits, expected, squares)])
    rows, mass, hits, expected, squares = sums[:, sums[0] > 0]
    design_effect = fits[1][2] if 1 in fits else len(sample) / sample.units
    trials = mass**2 / squares / max(design_effect, 1)
    observed = (hits / mass).clip(0, 1)
    low, high = wilson(observed, trials, quantile((1 - level) / 2, sample.df))
    shares = sample.mass[sample.present] / sample.mass.sum()
    return Calibration(
        Line((expected / mass).tolist(), observed.tolist(), low.tolist(), high.tolist()),
        rows.astype(int).tolist(),
        slope,
        intercept,
        in_the_large,
        baseline_brier=float(1 - shares @ shares) / (2 if sample.binary else 1),
        baseline_log_loss=float(-shares @ np.log(shares)),
    )


def _forecasts(rows: Predictions, name: str) -> tuple[Floats, Values]:
    """Each row's probability and whether it came true; with many classes, the top one's."""
    probabilities = rows.outputs[name].probabilities
    assert probabilities is not None
    if probabilities.ndim == 1:
        return probabilities, rows.truth
    top = probabilities.argmax(axis=1)
    return probabilities[np.arange(len(top)), top], top == rows.truth


def _logit(probabilities: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(probabilities / (1 - probabilities))


def _histogram(rows: Predictions, name: str) -> Floats:
    probabilities, outcomes = _forecasts(rows, name)
    position = _logit(probabilities).clip(-_WIDEST_LOGIT, _WIDEST_LOGIT)
    position *= _SLOTS_A_LOGIT
    position += _WIDEST_LOGIT * _SLOTS_A_LOGIT + 1
    slots = position.astype(np.intp)
    slots[probabilities == 0], slots[probabilities == 1] = 0, _SLOTS - 1
    expected = np.bincount(slots, weighted(probabilities, rows), _SLOTS)
    misses, hits = np.bincount(slots * 2 + outcomes, rows.weight, 2 * _SLOTS).reshape(-1, 2).T
    if rows.weight is None:
        return np.array([misses + hits, misses, hits, expected, misses + hits])
    squares = np.bincount(slots, rows.weight**2, _SLOTS)
    return np.array([np.bincount(slots, minlength=_SLOTS), misses, hits, expected, squares])


def _terms(
    x: Floats, outcomes: Values, weight: Values, coefficients: Floats
) -> tuple[Floats, Floats]:
    """A logistic regression's residuals and the diagonal of its information, row by row."""
    fitted = x * -coefficients[1]
    fitted -= coefficients[0]
    with np.errstate(over="ignore"):
        np.exp(fitted, out=fitted)
    fitted += 1
    np.reciprocal(fitted, out=fitted)
    residuals, information = outcomes - fitted, fitted - fitted**2
    if weight is None:
        return residuals, information
    return residuals * weight, information * weight


def _moments(values: Floats, x: Floats, free: int) -> Floats:
    """The weighted products of the first ``free`` of the regressors 1 and x."""
    if free == 1:
        return np.array([[values.sum()]])
    times_x = values * x
    cross = times_x.sum()
    return np.array([[values.sum(), cross], [cross, weighted_sum(times_x, x)]])


def _newton_step(gradient: Floats, information: Floats) -> Values | None:
    if np.linalg.det(information) <= 1e-12 * information.diagonal().prod():
        return None
    return np.linalg.solve(information, gradient)


def _fit_histogram(x: Floats, outcomes: Floats, mass: Floats, free: int) -> Floats | None:
    """Intercept and slope, of which the first ``free`` are fitted; None if they run away."""
    coefficients = np.array([0.0, 2.0 - free])
    for _ in range(_MOST_STEPS):
        residuals, information = _terms(x, outcomes, mass, coefficients)
        step = _newton_step(_moments(residuals, x, free)[0], _moments(information, x, free))
        if step is None:
            return None
        # With a fixed slope, extreme probabilities flatten the curvature and full steps overshoot.
        coefficients[:free] += step.clip(-1, 1) if free == 1 else step
        if np.abs(step).max() < _CONVERGED:
            return coefficients
    return None


def _row_sums(rows: Predictions, name: str, fits: dict[int, Floats], groups: int) -> Floats:
    """For each fit: gradient, information and the residuals' own products; then sums by group."""
    if len(rows) > _BLOCK_ROWS > groups:
        blocks = (rows.take(slice(at, at + _BLOCK_ROWS)) for at in range(0, len(rows), _BLOCK_ROWS))
        return reduce(add, (_row_sums(block, name, fits, groups) for block in blocks))
    probabilities, outcomes = _forecasts(rows, name)
    x, weight = _logit(probabilities), rows.weight
    if (certain := np.isinf(x)).any():  # 0 and 1 have no logit, and are left out
        x[certain] = 0
        weight = weighted(~certain * 1.0, rows)
    sums = np.zeros((len(fits), 5 + groups, 2))
    for into, (free, coefficients) in zip(sums, fits.items(), strict=True):
        residuals, information = _terms(x, outcomes, weight, coefficients)
        into[0] = residuals.sum(), weighted_sum(residuals, x)
        into[1 : 1 + free, :free] = _moments(information, x, free)
        into[3 : 3 + free, :free] = _moments(residuals**2, x, free)
        if rows.group is not None:
            into[5:].T[:] = [np.bincount(rows.group, r, groups) for r in (residuals, residuals * x)]
    return sums


def _fit_rows(
    sample: Sample, name: str, pending: dict[int, Floats]
) -> dict[int, tuple[Floats, Floats, float]]:
    """Exact coefficients, their sandwich variances, and how much the groups inflate those."""
    done = {}
    for _ in range(_MOST_STEPS):
        if not pending:
            break
        totals = sample.rows.total(_row_sums, name, pending, sample.group_codes)
        fits, pending = pending, {}
        for sums, (free, coefficients) in zip(totals, fits.items(), strict=True):
            sums = sums[:, :free]
            step = _newton_step(sums[0], sums[1 : 1 + free])
            if step is None:
                continue
            coefficients[:free] += step
            if np.abs(step).max() >= _CONVERGED:
                pending[free] = coefficients
                continue
            bread = np.linalg.inv(sums[1 : 1 + free])
            plain = variances = (bread @ sums[3 : 3 + free] @ bread).diagonal()
            if sample.group_codes:
                variances = np.array([*map(sample.shares.variance, (sums[5:] @ bread).T, plain)])
            effect = float(variances[0] / plain[0])
            if free == 1:
                variances = np.maximum(variances, _least_variance(float(bread[0, 0]), sample))
            done[free] = coefficients[:free], variances, effect
    return done


def _least_variance(inverse_information: float, sample: Sample) -> float:
    """Of the intercept alone, for which near-perfect probabilities leave almost no residuals.

    It is the model's own variance, about 1 over the count of surprises. The logarithm of so small a
    count has longer tails than the normal, which the second term allows for. With more
    than a few surprises the residuals can be trusted, and it fades.
    """
    variance = inverse_information * float(sample.mass.sum()) / sample.effective_rows
    return variance * (1 + 2 * min(variance, 1) ** 2) * min(_FEW_SURPRISES * variance, 1)


def _estimates(fit: tuple[Floats, Floats, float], sample: Sample, level: float) -> list[Estimate]:
    wald = partial(Measurement, method="wald", lowest=-math.inf, highest=math.inf, df=sample.df)
    coefficients = zip(fit[0].tolist(), fit[1].tolist(), strict=True)
    return [estimate(wald(value, max(variance, 0)), level) for value, variance in coefficients]
