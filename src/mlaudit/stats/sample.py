"""The rows that models are judged on, and how much independent information they hold."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from mlaudit.core.formulas import ratio, weighted_sum
from mlaudit.core.predictions import Predictions
from mlaudit.core.shards import Shards
from mlaudit.core.types import Floats, Ints, Values
from mlaudit.messages import InputError
from mlaudit.stats.intervals import Measurement

# Variances take the fourth power of sums of weights, which has to fit in a float.
_HEAVIEST = 1e60


class Sample:
    """A *unit* is what was sampled independently: a row, or a group of rows.

    A metric's *influence* is each row's first-order share of its error, weight included. The
    variance is the sum over units of their squared influence.
    """

    def __init__(self, rows: Shards[Predictions], classes: int) -> None:
        self.rows = rows
        self.classes = classes
        self.binary = classes == 2
        sums, has_weights, group_codes = zip(*rows.collect(_class_sums, classes), strict=True)
        counts, self.mass, self._squares = np.sum(sums, axis=0)
        self.counts = counts.astype(np.int64)
        self.weighted = any(has_weights)
        self.group_codes: int = max(group_codes)
        """One more than the highest group code; 0 without groups."""
        self.present = np.flatnonzero(self.counts)
        masses = self.mass[self.present]
        if self.weighted and not ((masses > 1 / _HEAVIEST) & (masses < _HEAVIEST)).all():
            raise InputError("stats.weight_range", least=1 / _HEAVIEST, most=_HEAVIEST)
        self.averaged = np.array([1]) if self.binary else self.present
        """The classes that a per-class metric is averaged over."""

    def __len__(self) -> int:
        return int(self.counts.sum())

    def where(self, test: Callable[..., Any], *args: Any) -> Sample:
        """The rows for which ``test(shard, *args)`` holds."""
        return Sample(self.rows.map(select, test, *args), self.classes)

    @cached_property
    def _group_mass(self) -> Values:
        return self.rows.total(_mass_by_group, self.group_codes, self.classes)

    @cached_property
    def row_units(self) -> Values:
        """Each class's effective number of rows."""
        return ratio(self.mass**2, self._squares)

    @cached_property
    def class_units(self) -> Values:
        """Each class's effective number of units."""
        return kish(self._group_mass) if self.group_codes else self.row_units

    @cached_property
    def units(self) -> float:
        if self.group_codes:
            return float(kish(self._group_mass.sum(axis=1)))
        return float(self.mass.sum() ** 2 / self._squares.sum())

    @cached_property
    def groups(self) -> int:
        return int(np.count_nonzero(self._group_mass.any(axis=1))) if self.group_codes else 0

    @property
    def df(self) -> float:
        """The variance is estimated from the groups, chiefly from those with the scarcer class."""
        if not self.group_codes:
            return math.inf
        scarce = np.sort(self.class_units[self.present])[-2:].min()
        return float(max(min(self.units, 2 * scarce) - 1, 1))

    def variance(self, influence: Shards[Floats], less: Shards[Floats] | None = None) -> float:
        """Of a metric, or of its difference from another on the same rows."""
        if not self.group_codes:
            return float(influence.total(_sum_of_squares, less))
        by_group = self.rows.total(_by_group, influence, less, self.group_codes)
        return float(self.group_variance(by_group))

    def group_variance(self, influence: Values) -> Values:
        """From influences already summed by group, along the first axis."""
        return np.square(influence).sum(axis=0) * self.groups / max(self.groups - 1, 1)


@dataclass
class ModelMeasurements:
    """One model on one sample."""

    measurements: dict[str, Measurement]
    matrix: Values | None = None
    per_class: list[dict[str, Measurement]] = field(default_factory=list)
    influence: Shards[Floats] | None = None
    """Each row's, on the metric that models are compared by."""
    summaries: list[list[Any]] = field(default_factory=list)
    """Of its rankings: by class, and then by score range."""


def in_row_order(influence: Any) -> Values:
    """A shard's influences may be kept as the call that puts them in row order, to save memory."""
    return influence() if callable(influence) else influence


def kish(masses: Values) -> Values:
    """How many equal units would carry as much information as these (Kish 1965)."""
    return ratio(masses.sum(axis=0, dtype=float) ** 2, np.square(masses, dtype=float).sum(axis=0))


def select(rows: Predictions, test: Callable[..., Any], *args: Any) -> Predictions:
    return rows.take(np.flatnonzero(test(rows, *args)))


def weighted(values: Floats, rows: Predictions) -> Floats:
    return values if rows.weight is None else values * rows.weight


def tally_by_group(rows: Predictions, codes: Ints, weight: Any, groups: int, size: int) -> Values:
    """A table with a row for each group and a column for each code."""
    assert rows.group is not None
    cells = rows.group.astype(np.intp) * size + codes
    return np.bincount(cells, weight, groups * size).reshape(groups, size)


def _class_sums(rows: Predictions, classes: int) -> tuple[Floats, bool, int]:
    """Each class's rows, weights and squared weights; whether weighted; and the group codes."""
    if classes == 2:
        positives = np.count_nonzero(rows.truth)
        counts: Values = [len(rows) - positives, positives]
    else:
        counts = np.bincount(rows.truth, minlength=classes)
    sums = [counts] * 3
    if rows.weight is not None:
        sums[1:] = (np.bincount(rows.truth, rows.weight**power, classes) for power in (1, 2))
    groups = 0 if rows.group is None else int(rows.group.max(initial=0)) + 1
    return np.array(sums, dtype=float), rows.weight is not None, groups


def _mass_by_group(rows: Predictions, groups: int, classes: int) -> Values:
    return tally_by_group(rows, rows.truth, rows.weight, groups, classes)


def _difference(values: Any, less: Any) -> Values:
    return in_row_order(values) if less is None else in_row_order(values) - in_row_order(less)


def _by_group(rows: Predictions, values: Any, less: Any, groups: int) -> Values:
    assert rows.group is not None
    return np.bincount(rows.group, _difference(values, less), groups)


def _sum_of_squares(values: Any, less: Any) -> Values:
    values = _difference(values, less)
    return weighted_sum(values, values)
