"""Metrics of hard predictions, with variances from the derivative of each formula."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from mlaudit.core.arithmetic import ratio
from mlaudit.core.counts import Cells, Confusion
from mlaudit.core.formulas import METRICS
from mlaudit.core.metric import Metric
from mlaudit.core.predictions import Predictions
from mlaudit.core.shards import Shards
from mlaudit.core.sparse import SparseTable, listed_whole
from mlaudit.core.tally import tally_matrix
from mlaudit.core.types import Floats, Ints, Values
from mlaudit.stats.derivatives import STEP, Formula, differentiator
from mlaudit.stats.groups import GroupShares
from mlaudit.stats.intervals import Measurement, of_average, undefined
from mlaudit.stats.sample import Sample, kish, kish_by_column, weighted

_ROUNDING = 1e-12
_TRACE = 1e-7
# Set by simulation; see docs/methods.md.
_MEAN_TRIALS_PER_UNIT = 0.85
_FEW_ROWS = 3
_PRIOR_ERRORS_IN_GROUPS = 1.0


def confusion_value(key: str, counts: Confusion, sample: Sample) -> Values:
    """A metric as audits report it: averages leave out the classes that have no rows here."""
    metric = sample.metrics[key]
    if metric.macro_of and not sample.binary:
        metric = METRICS[metric.macro_of]
    values = metric.formula(counts)
    if not metric.per_class:
        return values
    return values[..., 1] if sample.binary else values[..., sample.averaged].mean(axis=-1)


class ConfusionStatistics:
    """One model's hard predictions, counted, and what follows from the counts."""

    def __init__(self, sample: Sample, name: str) -> None:
        self.sample = sample
        self.name = name
        self._table: SparseTable = sample.rows.total(_tally, name, sample.classes, 1)
        self._filled = self._table.sums[0] > 0
        self.cells = _cells(self._table, self._table.sums[0]).where(self._filled)
        self.counts = Confusion.from_cells(self.cells)
        self._known_slopes: dict[str, Floats] = {}
        self._known_shares: dict[bytes, GroupShares] = {}

    def measurement(self, key: str) -> Measurement:
        metric, sample = self.sample.metrics[key], self.sample
        value = float(confusion_value(key, self.counts, sample))
        if math.isnan(value):
            return undefined(self._why_undefined(key))
        value = min(max(value, metric.lowest), metric.highest)  # rounding may take it past an end
        slopes = self._slopes(key)
        true, predicted, squares, _ = self.square_cells
        variance = of_rows = (squares * _cell_influence(slopes, true, predicted) ** 2).sum()
        trials = metric.trials if sample.binary or not metric.per_class else None
        side = 1 if metric.per_class else ...
        df = sample.df
        if sample.group_codes:
            shares = sample.shares
            if trials:
                shares = self._shares_of(trials(self._group_totals)[:, side])
                df = float(shares.df)
            variance = shares.variance(self._by_group.by_row(self._by_group.dot(slopes)), of_rows)
        method = "wilson" if trials else "influence_score"
        if math.isinf(metric.highest):
            method = "log_scale"
            if variance <= (value * _ROUNDING) ** 2:  # allow for one unit that differs
                variance = (value / sample.class_units.min()) ** 2
        total = float(trials(self.counts)[side]) if trials else None
        limits = metric.lowest, metric.highest
        found = Measurement(value, float(variance), 0, method, *limits, df, denominator=total)
        if sample.group_codes and metric.trials is None:
            found = replace(found, prior_errors=_PRIOR_ERRORS_IN_GROUPS)
        effect = sample.design_effect(found, of_rows)
        if metric.method == "logit":
            return self._on_logit_scale(metric, found, effect)
        if not sample.binary:
            found = replace(found, pessimism=effect * self.pessimism(metric))
        return of_average(found, self._sizes(metric, effect))

    def pessimism(self, metric: Metric) -> float:
        """How low the classes' own F1 runs on so few rows, by the jackknife (Quenouille 1956).

        For one class it is lost in the noise. A mean over many shrinks the noise, but not this.
        """
        if not metric.per_class or metric.trials:
            return 0.0
        counts = np.array(self.counts, float)
        row = np.nan_to_num(ratio(np.array(self._square_counts), counts))
        fewer = (counts[:, None] - row[:, None] * np.eye(3)[..., None]).clip(0)
        losses = metric.formula(self.counts) - metric.formula(Confusion(*fewer))
        of_classes = np.nansum(ratio(counts, row) * losses, axis=0)
        return max(float(of_classes[self.sample.averaged].mean()), 0.0)

    def influence(self, key: str) -> Shards[Floats]:
        return self.sample.rows.map(_row_influence, self.name, self._slopes(key))

    def influence_of_cells(self, slopes: Floats) -> Shards[Floats]:
        """From the slope in each of ``cells``."""
        listed = np.zeros(len(self._filled))
        listed[self._filled] = slopes
        return self.sample.rows.map(_look_up, self.name, replace(self._table, sums=listed[None]))

    def per_class(self) -> list[dict[str, Measurement]]:
        """Each class against the rest, for the metrics that depend on its own counts alone."""
        sample = self.sample
        table: list[dict[str, Measurement]] = [{} for _ in range(sample.classes)]
        nudged = np.array(self.counts)[:, None] + 1j * STEP * np.eye(3)[..., None]
        for metric in (metric for metric in METRICS.values() if metric.in_class_table):
            with np.errstate(invalid="ignore"):
                slopes = metric.formula(Confusion(*nudged)).imag / STEP
            variances = of_rows = (np.array(self._square_counts) * slopes**2).sum(axis=0)
            df = np.full(sample.classes, math.inf)
            if sample.group_codes:
                counts = Confusion(*self._by_group.sums)
                masses = self._group_trials(metric)[0] if metric.trials else counts.actual
                shares = GroupShares(masses[:, None], self._by_group)
                variances, df = shares.variance(self._by_group.dot(slopes), of_rows), shares.df
            method = "influence_score" if metric.trials is None else "wilson"
            missing = undefined("nothing_flagged" if metric.needs_flagged else "absent_class")
            figures = np.array([metric.formula(self.counts), variances, df], float).T.tolist()
            found = [Measurement(value, v, 0, method, df=df) for value, v, df in figures]
            effects = np.array([*map(sample.design_effect, found, of_rows)])
            sizes = self._class_sizes(metric, effects).tolist()
            for row, one, size in zip(table, found, sizes, strict=True):
                row[metric.key] = replace(one, size=size) if one.defined else missing
        return table

    def _on_logit_scale(self, metric: Metric, found: Measurement, effect: float) -> Measurement:
        """With half a row more in each cell, which may be empty (Mercaldo, Lau and Zhou 2007)."""
        sizes = self.sample.class_sizes(effect)
        row = (self.sample.mass / sizes)[:, None]
        cells = self.cells.matrix() + row * [0.5, 0.5, 0]
        nudged = cells + 1j * STEP * row * np.eye(cells.size).reshape(-1, *cells.shape)
        values = metric.formula(Confusion.from_matrix(nudged))
        variance = float((cells / row).ravel() @ (values.imag / STEP) ** 2)
        found = replace(found, method="logit", size=float(sizes.min()))
        return replace(found, floor=replace(found, value=float(values[0].real), variance=variance))

    @cached_property
    def _squares(self) -> Values:
        """Of the weights in each cell that ``_table`` lists."""
        if not self.sample.weighted:
            return self._table.sums[0]
        return self.sample.rows.total(_tally, self.name, self.sample.classes, 2).sums[0]

    @cached_property
    def square_cells(self) -> Cells:
        return self.cells._replace(mass=self._squares[self._filled])

    @cached_property
    def _square_counts(self) -> Confusion:
        return Confusion.from_cells(self.square_cells)

    @cached_property
    def _by_group(self) -> SparseTable:
        """Each class's tp, fp and fn in each group."""
        shape = self.sample.group_codes, self.sample.classes
        table: SparseTable = self.sample.rows.total(_group_counts, self.name, shape)
        return table

    @cached_property
    def _group_totals(self) -> Confusion:
        """Each group's counts. More than two classes are taken together, as one."""
        table = self._by_group
        if self.sample.binary:
            return Confusion(*table.whole())
        return Confusion(*(table.by_row(each)[:, None] for each in table.sums))

    @cached_property
    def _against_rest(self) -> tuple[Confusion, Confusion]:
        """A class as the positive one, in each cell of ``_by_group`` and in a group without it."""
        own, totals = self._by_group.sums, np.array(self._group_totals).sum(axis=-1)
        rest = totals.take(self._by_group.cells[0], axis=1) - own
        listed, unlisted = (
            np.stack(pair).transpose(1, 2, 0) for pair in ((rest, own), (totals, 0 * totals))
        )
        return Confusion(*listed), Confusion(*unlisted)

    def _group_trials(self, metric: Metric) -> list[Values]:
        assert metric.trials is not None
        return [metric.trials(counts)[:, 1] for counts in self._against_rest]

    def _shares_of(self, trials: Values) -> GroupShares:
        """Several proportions have the same denominator."""
        if (key := trials.tobytes()) not in self._known_shares:
            self._known_shares[key] = GroupShares(trials[:, None])
        return self._known_shares[key]

    @cached_property
    def _gradient(self) -> Callable[[Formula], Floats]:
        return differentiator(self.counts)

    def _slopes(self, key: str) -> Floats:
        if key not in self._known_slopes:
            formula = partial(confusion_value, key, sample=self.sample)
            self._known_slopes[key] = self._gradient(formula)
        return self._known_slopes[key]

    def _class_sizes(self, metric: Metric, design_effect: Values) -> Values:
        """The units behind each class's value: a proportion's trials, else the class's own."""
        sample = self.sample
        if metric.trials is None:
            sizes = sample.class_sizes(design_effect)
            return _MEAN_TRIALS_PER_UNIT * np.where(np.isnan(sizes), 1, sizes)
        rows = metric.trials(self.counts)
        if sample.weighted:
            rows = ratio(rows, self._weight_of_a_trial(metric))
        if not sample.group_codes:
            return rows
        if metric.per_class and not sample.binary:
            groups = kish_by_column(self._by_group, *self._group_trials(metric))
        else:
            groups = kish(metric.trials(self._group_totals))
        return np.maximum(rows / design_effect, groups)

    def _weight_of_a_trial(self, metric: Metric) -> Values:
        """A proportion's noise comes mostly from its rarer outcome, and so from that one's weights.

        Precision near 0 rests on its few positives, however heavy the flagged negatives are.
        """
        assert metric.trials is not None
        trials, share = metric.trials, np.nan_to_num(metric.formula(self.counts))

        def hits_and_misses(counts: Confusion) -> Values:
            hits = np.nan_to_num(metric.formula(counts))
            return np.array([hits, 1 - hits]) * trials(counts)

        masses, squares = map(hits_and_misses, self._smoothed_counts)
        weights = np.nan_to_num(ratio(squares, masses))
        # Rounding can lose an outcome that has no rows and a very light class.
        of_hit, of_miss = np.where(weights > 0, weights, weights.max(axis=0))
        return (1 - share) * of_hit + share * of_miss

    @cached_property
    def _smoothed_counts(self) -> tuple[Confusion, Confusion]:
        """Sums of weights and of their squares, where a cell of few rows weighs as its class."""
        sample, table, squares = self.sample, self._table, self._squares
        (true, predicted), mass = table.cells, table.sums[0]
        of_class = np.nan_to_num(sample.mass / sample.row_units, nan=1)
        own = np.where(squares > 0, ratio(squares, mass), of_class[true])
        weight = own * (of_class[true] / own) ** (1 / (1 + (mass / own) ** 2 / _FEW_ROWS**2))
        trace = _TRACE * sample.mass
        filled = mass + trace[true] * (predicted < sample.classes)
        return _counts(table, filled, trace), _counts(table, filled * weight, trace * of_class)

    def _sizes(self, metric: Metric, design_effect: float) -> Values:
        """The size of each figure that the metric is the mean of."""
        sample = self.sample
        if math.isinf(metric.highest):  # a ratio of rates: used only when the upper one is zero
            uncleared = self.counts.fn[0] / sample.mass[0]
            lower_rate = uncleared if metric.higher_is_better else 1 - uncleared
            return [sample.class_sizes(design_effect)[1] * lower_rate]
        if metric.prior_size:
            return [metric.prior_size(sample.class_sizes(design_effect)[sample.present])]
        sizes = self._class_sizes(metric, design_effect)
        if np.ndim(sizes) == 0:
            return [sizes]
        return sizes[sample.averaged if metric.per_class else sample.present]

    def _why_undefined(self, key: str) -> str:
        if len(self.sample.present) < 2:
            return "one_class"
        if not self.sample.binary:
            return "class_never_predicted" if METRICS[key].needs_flagged else "constant_prediction"
        if not self.counts.flagged[1]:
            return "nothing_flagged"
        if not self.counts.flagged[0]:
            return "everything_flagged"
        if not METRICS[key].higher_is_better:
            return "no_true_negative"
        return "no_false_negative" if self.counts.fn[0] else "no_false_positive"


def _predicted(rows: Predictions, name: str) -> Ints:
    predicted = rows.outputs[name].predicted
    assert predicted is not None
    return predicted


def _tally(rows: Predictions, name: str, classes: int, power: int) -> SparseTable:
    """The confusion matrix, with a last column for the rows that got no answer."""
    weight = None if rows.weight is None else rows.weight**power
    predicted, shape = _predicted(rows, name), (classes, classes + 1)
    if not listed_whole(shape):
        return SparseTable.tally(rows.truth, predicted, shape, [weight])
    matrix = np.zeros(shape, np.int64 if weight is None else float)
    if len(rows):
        width = max(int(predicted.max()) + 1, classes)
        matrix[:, :width] = tally_matrix(rows.truth, predicted, classes, weight, width)
    return SparseTable(shape, matrix.reshape(1, -1))


def _cells(table: SparseTable, mass: Values) -> Cells:
    return Cells(*table.cells, mass, table.shape[0])


def _counts(table: SparseTable, listed: Values, unlisted: Values) -> Confusion:
    """Of a matrix in which each answer that is not listed holds its true class's ``unlisted``."""
    tp, fp, fn = Confusion.from_cells(_cells(table, listed))
    hits, _, misses = Confusion.from_cells(_cells(table, 1.0 * (table.cells[1] < len(tp))))
    right, wrong = (1 - hits) * unlisted, (len(tp) - 1 - misses) * unlisted
    return Confusion(tp + right, fp + (table.unlisted(unlisted)[:-1] - right).clip(0), fn + wrong)


def _cell_influence(slopes: Floats, true: Ints, predicted: Ints) -> Values:
    of_tp, of_fp, of_fn = slopes
    of_fp = np.concatenate([of_fp, [0.0]])  # for no answer
    return np.where(true == predicted, of_tp[true], of_fn[true] + of_fp[predicted])


def _row_influence(rows: Predictions, name: str, slopes: Floats) -> Floats:
    return weighted(_cell_influence(slopes, rows.truth, _predicted(rows, name)), rows)


def _look_up(rows: Predictions, name: str, slopes: SparseTable) -> Floats:
    return weighted(slopes.sums[0][slopes.find(rows.truth, _predicted(rows, name))], rows)


def _group_counts(rows: Predictions, name: str, shape: tuple[int, int]) -> SparseTable:
    """A row counts under its true class, and a wrong answer also under the class that it names."""
    assert rows.group is not None
    predicted = _predicted(rows, name)
    right = rows.truth == predicted
    errors = weighted(~right * 1.0, rows)
    of_truth = SparseTable.tally(
        rows.group, rows.truth, shape, [weighted(right * 1.0, rows), errors]
    )
    if (blank := predicted == shape[1]).any():
        predicted, errors = np.where(blank, rows.truth, predicted), errors * ~blank
    of_answer = SparseTable.tally(rows.group, predicted, shape, [errors])
    (tp, fn), (fp,) = of_truth.sums, of_answer.sums
    if listed_whole(shape):
        return SparseTable(shape, np.array([tp, fp, fn], float))
    true = replace(of_truth, sums=np.array([tp, 0 * tp, fn], float))
    return true + replace(of_answer, sums=np.array([0 * fp, fp, 0 * fp], float))
