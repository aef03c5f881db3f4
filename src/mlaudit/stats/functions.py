"""``mlaudit.stats``: an audit's intervals and tests, one call at a time."""

from __future__ import annotations

import inspect
import math
import numbers
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mlaudit.core.formulas import METRICS
from mlaudit.core.records import Estimate
from mlaudit.core.types import Label
from mlaudit.messages import InputError, Message, warn
from mlaudit.stats import comparisons, delong
from mlaudit.stats.bootstrap import percentiles, replicate, score_measurement
from mlaudit.stats.intervals import estimate
from mlaudit.stats.measure import measure
from mlaudit.stats.results import Comparison
from mlaudit.stats.validation import MetricLike, check_level, metric_key, validate


def interval(
    metric: MetricLike,
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    positive: Label | None = None,
    labels: ArrayLike | None = None,
    threshold: float | None = None,
    weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    level: float = 0.95,
    method: str | None = None,
    replicates: int = 1000,
    seed: int = 0,
    **options: object,
) -> Estimate:
    """A metric's value and confidence interval.

    Args:
        metric: A key such as ``"roc_auc"``, or a function of ``(y_true, y_pred)``, which is
            bootstrapped.
        y_true: The true classes.
        y_pred: What the metric needs: classes, scores or probabilities, with a column for each
            class if there are more than two.
        positive: The positive class. It may be left out for 0 and 1, -1 and 1, or booleans.
        labels: The classes in the order of the columns; sorted by default.
        threshold: Turns scores into classes, for a metric of classes or a function: a row is
            flagged at or above it.
        weight: A sampling weight for each row.
        groups: A group for each row. A group's rows count as one independent unit.
        level: The confidence level, above 0.5 and under 1.
        method: By default, the method that audits use. ``"delong"`` is the symmetric interval for
            an AUC, ``"wilson"`` and ``"clopper_pearson"`` are for proportions, and ``"bootstrap"``
            gives percentiles for any metric. The name that a result reports is accepted too.
        replicates: How many resamples a bootstrap draws.
        seed: The bootstrap's seed.
        **options: The metric's own: ``max_fpr`` and ``standardized`` for ``partial_auc``, and
            ``specificity`` for ``sensitivity_at_specificity``.

    Returns:
        An ``Estimate`` with ``value``, ``low``, ``high``, ``se`` and ``method``. An undefined value
        is NaN, with a ``reason`` and a warning.

    Examples:
        >>> found = interval("accuracy", [1] * 10 + [0] * 10, [1] * 9 + [0] * 11)
        >>> print(f"{found.value} ({found.low:.4f} to {found.high:.4f}, {found.method})")
        0.95 (0.7639 to 0.9911, wilson)

    References:
        DeLong, DeLong and Clarke-Pearson (1988). Comparing the areas under two or more correlated
            receiver operating characteristic curves. Biometrics 44, 837-845.
        Wilson (1927). Probable inference, the law of succession, and statistical inference. Journal
            of the American Statistical Association 22, 209-212.
        docs/methods.md gives the method and source for every metric.
    """
    metric, level = _resolve(metric, options), check_level(level)
    data = validate(
        metric, y_true, {"y_pred": y_pred}, positive, weight, groups, labels, threshold, options
    )
    if method == "bootstrap" or not _closed_form(metric):
        allowed = ["bootstrap_score"] * isinstance(metric, str) + ["bootstrap"]
        _check_method(metric, method, *allowed)
        values, draws = replicate(metric, data, options, replicates, seed)
        if (method or allowed[0]) == "bootstrap":
            return _with_warning(percentiles(values[0], draws[0], level))
        return _with_warning(estimate(score_measurement(values[0], draws[0], data.sample), level))
    assert isinstance(metric, str)
    measurement = measure(data.sample, "y_pred", [metric]).measurements[metric]
    if measurement.defined and method is not None:
        others = {"delong_score": ["delong"], "wilson": ["clopper_pearson"]}
        usual = measurement.method
        _check_method(metric, method, usual, *others.get(usual, []), "bootstrap")
        measurement = replace(measurement, method=method)
    return _with_warning(estimate(measurement, level))


def compare(
    metric: MetricLike,
    y_true: ArrayLike,
    a: ArrayLike,
    b: ArrayLike,
    *,
    positive: Label | None = None,
    labels: ArrayLike | None = None,
    threshold: float | None = None,
    weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    level: float = 0.95,
    method: str | None = None,
    replicates: int = 1000,
    seed: int = 0,
    **options: object,
) -> Comparison:
    """Model ``a``'s metric less model ``b``'s on the same rows, with a two-sided paired test.

    Args:
        metric: A key such as ``"roc_auc"``, or a function of ``(y_true, y_pred)``, which is
            bootstrapped.
        y_true: The true classes.
        a: From the first model, what the metric needs: classes, scores or probabilities, with a
            column for each class if there are more than two.
        b: The same from the second model.
        positive: The positive class. It may be left out for 0 and 1, -1 and 1, or booleans.
        labels: The classes in the order of the columns; sorted by default.
        threshold: Turns scores into classes, for a metric of classes or a function: a row is
            flagged at or above it.
        weight: A sampling weight for each row.
        groups: A group for each row. A group's rows count as one independent unit.
        level: The confidence level, above 0.5 and under 1.
        method: By default, DeLong's test for an AUC, McNemar's exact test for accuracy, recall
            and specificity, and otherwise a t test on the rows' influences, or a bootstrap if the
            metric has none.
        replicates: How many resamples a bootstrap draws.
        seed: The bootstrap's seed.
        **options: The metric's own: ``max_fpr`` and ``standardized`` for ``partial_auc``, and
            ``specificity`` for ``sensitivity_at_specificity``.

    Returns:
        A ``Comparison`` with the ``difference`` and its interval, the ``p_value`` and the
        ``method``.

    Examples:
        >>> y = [0] * 5 + [1] * 5
        >>> a, b = [1, 2, 3, 4, 6, 5, 7, 8, 9, 10], [1, 5, 3, 8, 6, 2, 7, 4, 9, 10]
        >>> found = compare("roc_auc", y, a, b)
        >>> print(f"{found.difference.value:.2f}, p = {found.p_value:.3f}, {found.method}")
        0.28, p = 0.099, paired_delong

    References:
        DeLong, DeLong and Clarke-Pearson (1988). Comparing the areas under two or more correlated
            receiver operating characteristic curves. Biometrics 44, 837-845.
        McNemar (1947). Note on the sampling error of the difference between correlated proportions
            or percentages. Psychometrika 12, 153-157.
    """
    metric, level = _resolve(metric, options), check_level(level)
    data = validate(
        metric, y_true, {"a": a, "b": b}, positive, weight, groups, labels, threshold, options
    )
    key = metric if isinstance(metric, str) else getattr(metric, "__name__", "custom")
    sample = data.sample
    if method == "bootstrap" or not _closed_form(metric) or METRICS[key].method == "kolmogorov":
        _check_method(metric, method, "bootstrap")
        values, draws = replicate(metric, data, options, replicates, seed)
        gaps = draws[0] - draws[1]
        difference = _with_warning(percentiles(values[0] - values[1], gaps, level))
        tail = (min(np.sum(gaps <= 0), np.sum(gaps >= 0)) + 1) / (len(gaps) + 1)
        p_value = math.nan if math.isnan(difference.low) else min(2 * float(tail), 1.0)
        return Comparison("a", "b", key, difference, p_value, "bootstrap")
    first, second = (measure(sample, name, [key], paired=key) for name in data.given)
    ends = estimate(first.measurements[key], level), estimate(second.measurements[key], level)
    gap = comparisons.paired_gap(sample, key, first, second)
    found = comparisons.wald_test(("a", "b"), key, gap, ends, level)
    found = comparisons.with_mcnemar(found, sample, level)
    if gap.defined:
        short = found.method.removeprefix("paired_")
        _check_method(
            metric, found.method if method == short else method, found.method, "bootstrap"
        )
    if math.isnan(found.p_value):
        _with_warning(found.difference)
    return found


def compare_unpaired(
    metric: MetricLike,
    y_true_a: ArrayLike,
    a: ArrayLike,
    y_true_b: ArrayLike,
    b: ArrayLike,
    *,
    weights: tuple[ArrayLike | None, ArrayLike | None] = (None, None),
    groups: tuple[ArrayLike | None, ArrayLike | None] = (None, None),
    level: float = 0.95,
    positive: Label | None = None,
    labels: ArrayLike | None = None,
    threshold: float | None = None,
    method: str | None = None,
    replicates: int = 1000,
    seed: int = 0,
    **options: object,
) -> Comparison:
    """A metric on one set of rows less the same on another, independent set.

    ``roc_auc`` gets the unpaired DeLong test. Otherwise the two intervals are combined.

    Args:
        metric: A key such as ``"roc_auc"``, or a function of ``(y_true, y_pred)``, which is
            bootstrapped.
        y_true_a: The first set's true classes.
        a: For the first set, what the metric needs: classes, scores or probabilities, with a column
            for each class if there are more than two.
        y_true_b: The second set's true classes.
        b: The same for the second set.
        weights: Each set's sampling weights.
        groups: Each set's groups. A group's rows count as one independent unit.
        level: The confidence level, above 0.5 and under 1.
        positive: The positive class. It may be left out for 0 and 1, -1 and 1, or booleans.
        labels: The classes in the order of the columns; sorted by default.
        threshold: Turns scores into classes, for a metric of classes or a function: a row is
            flagged at or above it.
        method: That of each set's interval, as in ``interval``, or the name that a result reports.
        replicates: How many resamples a bootstrap draws.
        seed: The bootstrap's seed.
        **options: The metric's own, as in ``interval``.

    Returns:
        A ``Comparison`` with the ``difference`` and its interval, the ``p_value`` and the
        ``method``.

    Examples:
        >>> y = [0] * 5 + [1] * 5
        >>> a, b = [1, 2, 3, 4, 6, 5, 7, 8, 9, 10], [1, 5, 3, 8, 6, 2, 7, 4, 9, 10]
        >>> found = compare_unpaired("roc_auc", y, a, y, b)
        >>> print(f"{found.difference.value:.2f}, {found.method}")
        0.28, unpaired_delong

    References:
        Robin et al. (2011). pROC: an open-source package for R and S+ to analyze and compare ROC
            curves. BMC Bioinformatics 12, 77.
        Newcombe (1998). Interval estimation for the difference between independent proportions.
            Statistics in Medicine 17, 873-890.
    """
    sides: list[Any] = list(zip((y_true_a, y_true_b), (a, b), weights, groups, strict=True))
    key = metric_key(metric) if isinstance(metric, str) else getattr(metric, "__name__", "custom")
    of_each = None if method in ("unpaired_delong", "newcombe") else method
    first, second = (
        interval(
            metric, y, scores, positive=positive, labels=labels, threshold=threshold, weight=weight,
            groups=group, level=level, method=of_each, replicates=replicates, seed=seed, **options,
        )
        for y, scores, weight, group in sides
    )  # fmt: skip
    by_delong = "delong" in first.method and not METRICS[key].rescales
    if method == "unpaired_delong" and not by_delong and first.reason is None:
        _check_method(metric, method, "newcombe")
    if method == "newcombe" or not by_delong or first.se is None or second.se is None:
        return comparisons.unpaired_test(("a", "b"), key, first, second, level)
    units = [len(y) if group is None else len(set(group)) for y, _, _, group in sides]
    gap = delong.unpaired_difference(first, second, units)
    found = comparisons.wald_test(("a", "b"), key, gap, (first, second), level)
    if math.isnan(found.p_value):
        _with_warning(found.difference)
    return found


def _resolve(metric: MetricLike, options: dict[str, Any]) -> MetricLike:
    if callable(metric):
        return metric
    key = metric_key(metric)
    if not options and _closed_form(key) and METRICS[key].only_for != "options":
        return key
    try:
        inspect.signature(METRICS[key].formula).bind(None, **options)
    except TypeError as error:
        raise InputError("stats.options", metric=key, cause=str(error)) from None
    for name in options.keys() & METRICS[key].rates:
        if not (isinstance(options[name], numbers.Real) and 0 < options[name] <= 1):
            raise InputError("stats.rate", what=name, value=options[name])
    for name, value in options.items() if METRICS[key].stakes else ():
        if not np.ndim(value) and not (
            isinstance(value, numbers.Real) and 0 <= float(value) < math.inf
        ):
            raise InputError("stats.cost", what=name, value=value)
    return key


def _closed_form(metric: MetricLike) -> bool:
    return isinstance(metric, str) and METRICS[metric].closed_form


def _check_method(metric: MetricLike, method: str | None, *allowed: str) -> None:
    if method is not None and method not in allowed:
        name = getattr(metric, "__name__", metric)
        raise InputError("stats.method", method=method, metric=name, allowed=allowed)


def _with_warning(found: Estimate) -> Estimate:
    if found.reason is not None:
        warn("stats.undefined", reason=Message(f"reason.{found.reason}"))
    return found
