"""Metrics that can only be called, such as the user's own: by the jackknife, or the bootstrap."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from mlaudit.core.counts import Cells
from mlaudit.core.metric import Metric
from mlaudit.core.predictions import Predictions, join_rows
from mlaudit.core.shards import Shards
from mlaudit.core.types import Floats
from mlaudit.stats.bootstrap import called_statistic, resample
from mlaudit.stats.confusion import ConfusionStatistics
from mlaudit.stats.intervals import Measurement, undefined
from mlaudit.stats.sample import Sample

_REPLICATES = 200
# A metric of scores varies far less than a proportion of the same rows.
_PRIOR_ERRORS = 0.5
_MOST_CLASSES_WITH_UNSEEN_ERRORS = 5


def called_value(sample: Sample, name: str, metric: Metric) -> float:
    if metric.needs is Cells:
        return float(metric.formula(ConfusionStatistics(sample, name).cells))
    rows = _gathered(sample, name)
    return float(called_statistic(rows, name, metric, sample.classes).of_rows(None)[0])


def measure_called(
    sample: Sample, name: str, metric: Metric
) -> tuple[Measurement, Shards[Floats] | None]:
    """In place of the rows' influences, the bootstrap gives those of its replicates."""
    method = _bootstrap if metric.method == "bootstrap" else _jackknife
    if not math.isfinite(value := called_value(sample, name, metric)):
        return undefined("one_class" if len(sample.present) < 2 else "not_computable"), None
    found, of_rows, influence = method(sample, name, metric, value)
    if math.isinf(metric.span) or not metric.lowest <= value <= metric.highest:
        size = float(sample.class_units[sample.present].min())
        limits = (metric.lowest, metric.highest) if math.isinf(metric.span) else (-np.inf, np.inf)
        found = replace(found, lowest=limits[0], highest=limits[1], df=min(found.df, size))
        return replace(found, size=size, method="wald"), influence
    found = replace(found, lowest=metric.lowest, highest=metric.highest)
    sizes = sample.class_sizes(sample.design_effect(found, of_rows))[sample.present]
    assert metric.prior_size is not None
    return replace(found, size=metric.prior_size(sizes)), influence


def _jackknife(
    sample: Sample, name: str, metric: Metric, value: float
) -> tuple[Measurement, float, Shards[Floats]]:
    """Leaving out any row of one cell does the same, so each cell takes a single call."""
    confusion = ConfusionStatistics(sample, name)
    cells, squares = confusion.cells, confusion.square_cells.mass
    mass, total = cells.mass, cells.mass.sum()

    def change(cells: Cells, at: int, step: float) -> float:
        changed = cells._replace(mass=cells.mass.copy())
        changed.mass[at] += step
        return float(metric.formula(changed.where(changed.mass > 0))) - value

    slopes = np.zeros(len(mass))
    for at in range(len(mass)):
        row = squares[at] / mass[at] if sample.weighted else 1
        slope = -change(cells, at, -row) if total > row else math.nan
        slopes[at] = np.nan_to_num(slope if math.isfinite(slope) else change(cells, at, row)) / row
    slopes -= (slopes * mass).sum() / total  # A total grows with any row.
    influence = confusion.influence_of_cells(slopes)
    variance, of_rows = sample.variances(influence)
    if math.isinf(metric.span) and sample.classes <= _MOST_CLASSES_WITH_UNSEEN_ERRORS:
        # With no range to go by, one more error of each kind stands for those that are unseen.
        row = squares.sum() / total if sample.weighted else 1
        matrix = cells.matrix()
        truth, predicted = np.indices(matrix.shape).reshape(2, -1)
        every = Cells(truth, predicted, matrix.ravel(), sample.classes)
        errors = np.flatnonzero((truth != predicted) & (predicted < sample.classes))
        variance += float(np.nansum([change(every, at, row) ** 2 for at in errors.tolist()]))
    return Measurement(value, variance, 0, "jackknife_score", df=sample.df), of_rows, influence


def _bootstrap(
    sample: Sample, name: str, metric: Metric, value: float
) -> tuple[Measurement, float, Shards[Floats]]:
    """The seed is fixed, so that every model meets the same resamples."""
    rows = _gathered(sample, name)
    (draws,) = resample(
        [called_statistic(rows, name, metric, sample.classes)], rows, _REPLICATES, 0
    )
    known = np.isfinite(draws)
    # Few groups' resamples vary too little.
    scale = math.sqrt((1 + 1 / sample.df) / max(known.sum() - 1, 1))
    influence = np.where(known, draws - draws[known].sum() / max(known.sum(), 1), 0) * scale
    variance = float(influence @ influence)
    found = Measurement(value, variance, 0, "bootstrap_score", df=min(sample.df, _REPLICATES - 1))
    return replace(found, prior_errors=_PRIOR_ERRORS), variance, Shards([influence])


def _gathered(sample: Sample, name: str) -> Predictions:
    rows = join_rows(sample.rows.collect(_own_rows, name))
    if rows.group is None:
        return rows
    return replace(rows, group=np.unique(rows.group, return_inverse=True)[1])


def _own_rows(rows: Predictions, name: str) -> Predictions:
    return Predictions(rows.truth, {name: rows.outputs[name]}, rows.weight, rows.group)
