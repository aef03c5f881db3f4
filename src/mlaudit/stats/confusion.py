"""Metrics of hard predictions, with variances from the derivative of each formula."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from mlaudit.core.counts import Confusion
from mlaudit.core.formulas import METRICS, ratio
from mlaudit.core.metric import Metric
from mlaudit.core.predictions import Predictions
from mlaudit.core.shards import Shards
from mlaudit.core.tally import tally_matrix
from mlaudit.core.types import Floats, Ints, Values
from mlaudit.stats.groups import GroupShares
from mlaudit.stats.intervals import Measurement, of_average, undefined
from mlaudit.stats.sample import Sample, kish, tally_by_group, weighted

_STEP = 1e-30
_ROUNDING = 1e-12
_TRACE = 1e-7
_BLOCK_CELLS = 1 << 16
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


def confusion_matrix(rows: Predictions, name: str, classes: int, power: int = 1) -> Values:
    """With a last column for the rows that got no answer."""
    weight = None if rows.weight is None else rows.weight**power
    matrix = np.zeros((classes, classes + 1), np.int64 if weight is None else float)
    if len(rows):
        predicted = _predicted(rows, name)
        width = max(int(predicted.max()) + 1, classes)
        matrix[:, :width] = tally_matrix(rows.truth, predicted, width, weight)[:classes]
    return matrix


class ConfusionStatistics:
    """One model's hard predictions, counted, and what follows from the counts."""

    def __init__(self, sample: Sample, name: str) -> None:
        self.sample = sample
        self.name = name
        self.cells = sample.rows.total(confusion_matrix, name, sample.classes)
        self.counts = Confusion.from_matrix(self.cells.astype(float))

    def measurement(self, key: str) -> Measurement:
        metric, sample = self.sample.metrics[key], self.sample
        value = float(confusion_value(key, self.counts, sample))
        if math.isnan(value):
            return undefined(self._why_undefined(key))
        value = min(max(value, metric.lowest), metric.highest)  # rounding may take it past an end
        slopes = self._slopes(key)
        true, predicted, squares = self._filled_cells
        variance = of_rows = (squares * _cell_influence(slopes, true, predicted) ** 2).sum()
        plain = metric.trials is not None and (sample.binary or not metric.per_class)
        df = sample.df
        if sample.group_codes:
            shares = sample.shares
            if plain and metric.trials:
                trials = metric.trials(self._by_group)
                shares = GroupShares((trials[:, 1] if metric.per_class else trials)[:, None])
                df = float(shares.df)
            variance = shares.variance(sum(map(np.matmul, self._by_group, slopes)), of_rows)
        method = "wilson" if plain else "influence_score"
        if math.isinf(metric.highest):
            method = "log_scale"
            if variance <= (value * _ROUNDING) ** 2:  # allow for one unit that differs
                variance = (value / sample.class_units.min()) ** 2
        found = Measurement(value, float(variance), 0, method, metric.lowest, metric.highest, df)
        if plain and metric.trials:
            total = metric.trials(self.counts)
            found = replace(found, denominator=float(total[1] if metric.per_class else total))
        if sample.group_codes and metric.trials is None:
            found = replace(found, prior_errors=_PRIOR_ERRORS_IN_GROUPS)
        effect = sample.design_effect(found, of_rows)
        if metric.method == "logit":
            return self._on_logit_scale(metric, found, effect)
        return of_average(found, self._sizes(metric, effect))

    def influence(self, key: str) -> Shards[Floats]:
        return self.sample.rows.map(_row_influence, self.name, self._slopes(key))

    def per_class(self) -> list[dict[str, Measurement]]:
        """Each class against the rest, for the metrics that depend on its own counts alone."""
        sample = self.sample
        table: list[dict[str, Measurement]] = [{} for _ in range(sample.classes)]
        nudged = np.array(self.counts)[:, None] + 1j * _STEP * np.eye(3)[..., None]
        for metric in (metric for metric in METRICS.values() if metric.in_class_table):
            with np.errstate(invalid="ignore"):
                slopes = metric.formula(Confusion(*nudged)).imag / _STEP
            variances = of_rows = (np.array(self._square_counts) * slopes**2).sum(axis=0)
            df = np.full(sample.classes, math.inf)
            if sample.group_codes:
                masses = metric.trials(self._by_group) if metric.trials else self._by_group.actual
                shares = GroupShares(masses[..., None])
                by_group = (np.array(self._by_group) * slopes[:, None]).sum(axis=0)
                variances, df = shares.variance(by_group, of_rows), shares.df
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
        cells = self.cells + row * [0.5, 0.5, 0]
        nudged = cells + 1j * _STEP * row * np.eye(cells.size).reshape(-1, *cells.shape)
        values = metric.formula(Confusion.from_matrix(nudged))
        variance = float((cells / row).ravel() @ (values.imag / _STEP) ** 2)
        found = replace(found, method="logit", size=float(sizes.min()))
        return replace(found, floor=replace(found, value=float(values[0].real), variance=variance))

    @cached_property
    def square_cells(self) -> Values:
        sample = self.sample
        if not sample.weighted:
            return self.cells
        return sample.rows.total(confusion_matrix, self.name, sample.classes, 2)

    @cached_property
    def _square_counts(self) -> Confusion:
        return Confusion.from_matrix(self.square_cells)

    @cached_property
    def _filled_cells(self) -> tuple[Ints, Ints, Values]:
        true, predicted = np.nonzero(self.square_cells)
        return true, predicted, self.square_cells[true, predicted]

    @cached_property
    def _by_group(self) -> Confusion:
        shape = self.sample.group_codes, self.sample.classes
        return Confusion(*self.sample.rows.total(_group_counts, self.name, *shape))

    def _slopes(self, key: str) -> Floats:
        """The metric's derivative in each class's tp, fp and fn, exact by a complex step."""
        flat = np.concatenate(self.counts)
        step = _STEP * flat.max()
        block = _BLOCK_CELLS // len(flat) + 1
        slopes = []
        for start in range(0, len(flat), block):
            nudged = flat + 1j * step * np.eye(min(block, len(flat) - start), len(flat), start)
            with np.errstate(invalid="ignore"):  # of classes that the average leaves out
                value = confusion_value(key, Confusion(*np.split(nudged, 3, axis=1)), self.sample)
            slopes.append(value.imag / step)
        return np.concatenate(slopes).reshape(3, -1)

    def _class_sizes(self, metric: Metric, design_effect: Values) -> Values:
        """The units behind each class's value: a proportion's trials, else the class's own."""
        sample = self.sample
        if metric.trials is None:
            return _MEAN_TRIALS_PER_UNIT * np.nan_to_num(sample.class_sizes(design_effect), nan=1)
        rows = metric.trials(self.counts)
        if sample.weighted:
            rows = ratio(rows, self._weight_of_a_trial(metric))
        if sample.group_codes:
            return np.maximum(rows / design_effect, kish(metric.trials(self._by_group)))
        return rows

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
        sample, matrix, squares = self.sample, self.cells, self.square_cells
        of_class = np.nan_to_num(sample.mass / sample.row_units, nan=1)[:, None]
        own = np.where(squares > 0, ratio(squares, matrix), of_class)
        weight = own * (of_class / own) ** (1 / (1 + (matrix / own) ** 2 / _FEW_ROWS**2))
        filled = matrix + _TRACE * sample.mass[:, None]
        filled[:, -1] = matrix[:, -1]
        return Confusion.from_matrix(filled), Confusion.from_matrix(filled * weight)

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


def _cell_influence(slopes: Floats, true: Ints, predicted: Ints) -> Values:
    of_tp, of_fp, of_fn = slopes
    of_fp = np.append(of_fp, 0)  # for no answer
    return np.where(true == predicted, of_tp[true], of_fn[true] + of_fp[predicted])


def _row_influence(rows: Predictions, name: str, slopes: Floats) -> Floats:
    return weighted(_cell_influence(slopes, rows.truth, _predicted(rows, name)), rows)


def _group_counts(rows: Predictions, name: str, groups: int, classes: int) -> Floats:
    predicted = _predicted(rows, name)
    right = rows.truth == predicted
    hits, errors = weighted(right * 1.0, rows), weighted(~right * 1.0, rows)
    tallies = (rows.truth, hits), (predicted, errors), (rows.truth, errors)
    return np.array(
        [tally_by_group(rows, *tally, groups, classes + 1)[:, :-1] for tally in tallies]
    )
