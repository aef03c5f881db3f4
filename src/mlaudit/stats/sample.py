"""The rows that models are judged on, and how much independent information they hold."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from mlaudit.core.arithmetic import ratio, weighted_sum
from mlaudit.core.counts import Cells
from mlaudit.core.formulas import METRICS
from mlaudit.core.predictions import Predictions
from mlaudit.core.registry import Metrics
from mlaudit.core.shards import Shards, compact
from mlaudit.core.sparse import SparseTable
from mlaudit.core.types import Floats, Ints, Values
from mlaudit.messages import InputError
from mlaudit.stats.groups import GroupShares, in_time_blocks
from mlaudit.stats.intervals import Measurement

# Variances take the fourth power of sums of weights, which has to fit in a float.
_HEAVIEST = 1e60
_ROUNDING = 1e-24


class Sample:
    """A *unit* is what was sampled independently: a row, a group of rows or a stretch of time.

    A metric's *influence* is each row's first-order share of its error, weight included. The
    variance is the sum over units of their squared influence.
    """

    def __init__(self, rows: Shards[Predictions], classes: int, metrics: Metrics = METRICS) -> None:
        self._given = self.rows = rows
        self.classes, self.metrics = classes, metrics
        sums, has_weights, codes, labels = zip(*rows.collect(_class_sums, classes), strict=True)
        self.multilabel = labels[0] is not None
        """The ``classes`` are then labels, and for the purpose of variances all rows are alike."""
        self.binary = classes == 2 and not self.multilabel
        counts, self.mass, self._squares = np.sum(sums, axis=0)
        self.counts = counts.astype(np.int64)
        self.weighted = any(has_weights)
        self._given_codes, times = map(max, zip(*codes, strict=True))
        self.group_codes: int = self._given_codes
        """One more than the highest code of a group or stretch of time; 0 without either."""
        self.in_time = times > 0
        if times:
            self.rows = in_time_blocks(rows, times, self._given_codes)
            self.group_codes = max(self.rows.collect(code_counts))[0]
        self.present = np.flatnonzero(self.counts)
        masses = self.mass[self.present]
        if self.weighted and not ((masses > 1 / _HEAVIEST) & (masses < _HEAVIEST)).all():
            raise InputError("stats.weight_range", least=1 / _HEAVIEST, most=_HEAVIEST)
        self.averaged = np.array([1]) if self.binary else self.present
        """The classes that a per-class metric is averaged over."""
        self.positives = np.sum(labels, axis=0) if self.multilabel else self.counts
        """The rows of each class or label."""
        self.varied = np.flatnonzero((self.positives > 0) & (self.positives < len(self)))
        """The classes or labels that some rows have and others lack."""
        if self.multilabel:
            self.averaged = self.varied

    def __len__(self) -> int:
        return int(self.counts.sum())

    def where(self, test: Callable[..., Any], *args: Any) -> Sample:
        """The rows for which ``test(shard, *args)`` holds."""
        return Sample(compact(self._given.map(select, test, *args)), self.classes, self.metrics)

    def map(self, function: Callable[..., Predictions], *args: Any) -> Sample:
        """With ``function`` applied to the rows as they were given."""
        return Sample(self._given.map(function, *args), self.classes, self.metrics)

    def with_fixed_units(self) -> Sample:
        """Its subsets keep these stretches of time, where they would otherwise cut their own."""
        return Sample(self.rows, self.classes, self.metrics) if self.in_time else self

    @cached_property
    def _group_mass(self) -> SparseTable:
        table: SparseTable = self.rows.total(_mass_by_group, self.group_codes, self.classes)
        return table

    @cached_property
    def _group_totals(self) -> Values:
        return self._group_mass.by_row(self._group_mass.sums[0])

    @cached_property
    def row_units(self) -> Values:
        """Each class's effective number of rows."""
        return ratio(self.mass**2, self._squares)

    @cached_property
    def class_units(self) -> Values:
        """Each class's effective number of units."""
        if not self.group_codes:
            return self.row_units
        return kish_by_column(self._group_mass, self._group_mass.sums[0])

    @property
    def effective_rows(self) -> float:
        return float(self.mass.sum() ** 2 / self._squares.sum())

    @cached_property
    def units(self) -> float:
        if self.group_codes:
            return float(kish(self._group_totals))
        return self.effective_rows

    @cached_property
    def groups(self) -> int:
        """How many of the user's groups have rows here."""
        if not self._given_codes:
            return 0
        return int(np.count_nonzero(self._given.total(group_sizes, self._given_codes)))

    @cached_property
    def shares(self) -> GroupShares:
        """Of each class among the groups. A mean over many classes rests on all their rows."""
        if self.binary:
            return GroupShares(self._group_mass.whole()[0][:, self.present])
        return GroupShares(self._group_totals[:, None])

    @cached_property
    def df(self) -> float:
        """The variance is estimated from the groups, chiefly from those with the scarcer class."""
        if not self.group_codes:
            return math.inf
        scarce = np.sort(self.class_units[self.present])[-2:].min()
        return float(self.shares.df if self.binary else max(min(self.shares.df, 2 * scarce - 1), 1))

    def variances(
        self, influence: Shards[Floats], less: Shards[Floats] | None = None
    ) -> tuple[float, float]:
        """Of a metric, or of its difference from another on the same rows.

        The second takes the rows as independent.
        """
        if not self.group_codes:
            return (float(influence.total(sum_of_squares, less)),) * 2
        sums, of_rows = self.by_group(influence, less)
        return float(self.shares.variance(sums, of_rows)), of_rows

    def by_group(
        self, influence: Shards[Floats], less: Shards[Floats] | None = None
    ) -> tuple[Floats, float]:
        """Each group's sum of the influences, and the sum of their squares over the rows."""
        sums = self.rows.total(_by_group, influence, less, self.group_codes)
        return sums[:-1], float(sums[-1])

    def variance(self, influence: Shards[Floats], less: Shards[Floats] | None = None) -> float:
        return self.variances(influence, less)[0]

    def design_effect(self, measurement: Measurement, of_rows: float) -> float:
        """How many rows are worth one independent row, given the variance ``of_rows``.

        Few errors cannot show how far errors cluster. They are then taken to cluster as much as
        the classes do, so that groups of one class each count as single rows.
        """
        if not self.group_codes:
            return 1.0
        if measurement.df <= 1:
            return math.inf
        variance = measurement.variance
        seen = variance / of_rows if of_rows > _ROUNDING else 1.0
        errors = measurement.error_scale**2 / variance if variance > _ROUNDING else 0.0
        return max(seen, self._class_design_effect / (1 + errors**2), 1.0)

    @cached_property
    def _class_design_effect(self) -> float:
        shares = self.mass / self.mass.sum()
        of_rows = float(self._squares @ (1 - 2 * shares + shares @ shares))
        if len(self.present) < 2 or not of_rows > 0:
            return self.effective_rows / self.units
        table, totals = self._group_mass, self._group_totals
        group, code = table.cells
        residuals = table.sums[0] - totals[group] * shares[code]
        of_empty = weighted_sum(table.unlisted(totals**2), shares**2)
        return float(np.square(residuals).sum() + of_empty) / of_rows

    def class_sizes(self, design_effect: float) -> Values:
        """Each class's worth in independent rows, which is never less than its units."""
        return np.maximum(self.row_units / design_effect, self.class_units)


@dataclass
class ModelMeasurements:
    """One model on one sample."""

    measurements: dict[str, Measurement]
    cells: Cells | None = None
    label_counts: list[list[float]] = field(default_factory=list)
    """Multilabel, in place of ``cells``: each label's TN, FP, FN and TP."""
    per_class: list[dict[str, Measurement]] = field(default_factory=list)
    influence: Shards[Floats] | None = None
    """Each row's, on the metric that models are compared by."""
    summaries: list[list[Any]] = field(default_factory=list)
    """Of its rankings: by class, and then by score range."""

    @property
    def matrix(self) -> Values | None:
        """For tasks of few classes. It leaves out the rows that got no answer."""
        return None if self.cells is None else self.cells.matrix()[:, :-1]


def in_row_order(influence: Any) -> Values:
    """A shard's influences may be kept as the call that puts them in row order, to save memory."""
    return influence() if callable(influence) else influence


def kish(masses: Values) -> Values:
    """How many equal units would carry as much information as these (Kish 1965)."""
    return ratio(masses.sum(axis=0, dtype=float) ** 2, np.square(masses, dtype=float).sum(axis=0))


def kish_by_column(table: SparseTable, masses: Values, unlisted: Values | None = None) -> Values:
    """``masses`` are of the listed cells. The others hold nothing, or their row's ``unlisted``."""
    total, squares = table.by_column(masses), table.by_column(np.square(masses, dtype=float))
    if unlisted is not None:
        total, squares = total + table.unlisted(unlisted), squares + table.unlisted(unlisted**2)
    return ratio(total**2, squares)


def select(rows: Predictions, test: Callable[..., Any], *args: Any) -> Predictions:
    return rows.take(np.flatnonzero(test(rows, *args)))


def weighted(values: Floats, rows: Predictions) -> Floats:
    return values if rows.weight is None else values * rows.weight


def tally_by_group(rows: Predictions, codes: Ints, weight: Any, groups: int, size: int) -> Values:
    """A table with a row for each group and a column for each code."""
    assert rows.group is not None
    cells = rows.group.astype(np.intp) * size + codes
    return np.bincount(cells, weight, groups * size).reshape(groups, size)


def _class_sums(rows: Predictions, classes: int) -> tuple[Floats, bool, list[int], Values]:
    """Each class's rows, weights and squared weights; whether weighted; ``code_counts``; and the
    rows of each label, if there are several."""
    labels, truth = rows.truth.sum(axis=0) if rows.truth.ndim == 2 else None, _classes(rows)
    if classes == 2:
        positives = np.count_nonzero(truth)
        counts: Values = [len(rows) - positives, positives]
    else:
        counts = np.bincount(truth, minlength=classes)
    sums = [counts] * 3
    if rows.weight is not None:
        sums[1:] = (np.bincount(truth, rows.weight**power, classes) for power in (1, 2))
    return np.array(sums, dtype=float), rows.weight is not None, code_counts(rows), labels


def _classes(rows: Predictions) -> Ints:
    return rows.truth if rows.truth.ndim == 1 else np.zeros(len(rows), np.int8)


def code_counts(rows: Predictions) -> list[int]:
    """How many codes the groups and the times take."""
    return [0 if c is None else int(c.max(initial=0)) + 1 for c in (rows.group, rows.time)]


def group_sizes(rows: Predictions, groups: int) -> Values:
    assert rows.group is not None
    return np.bincount(rows.group, minlength=groups)


def _mass_by_group(rows: Predictions, groups: int, classes: int) -> SparseTable:
    assert rows.group is not None
    return SparseTable.tally(rows.group, _classes(rows), (groups, classes), [rows.weight])


def _difference(values: Any, less: Any) -> Values:
    return in_row_order(values) if less is None else in_row_order(values) - in_row_order(less)


def _by_group(rows: Predictions, values: Any, less: Any, groups: int) -> Values:
    """Each group's sum, and then the rows' sum of squares."""
    assert rows.group is not None
    values = _difference(values, less)
    return np.append(np.bincount(rows.group, values, groups), weighted_sum(values, values))


def sum_of_squares(values: Any, less: Any) -> Values:
    values = _difference(values, less)
    return weighted_sum(values, values)
