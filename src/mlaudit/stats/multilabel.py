"""Figures over several labels, from the binary ones.

A macro figure is the mean of the labels' own, and a micro figure is that of all rows' labels as
one binary task. Either way a row's influences are added over its labels before they are squared,
which allows for those being related.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlaudit.core.counts import Confusion, Decisions, Ranking
from mlaudit.core.metric import Metric
from mlaudit.core.predictions import Output, Predictions
from mlaudit.core.shards import Shards, shard
from mlaudit.core.types import Values
from mlaudit.stats.confusion import ConfusionStatistics
from mlaudit.stats.intervals import Measurement, of_average, undefined
from mlaudit.stats.means import measure_mean
from mlaudit.stats.measure import measure, output_kinds
from mlaudit.stats.range_counts import Summarise
from mlaudit.stats.ranking import measure_ranking
from mlaudit.stats.resampled import measure_called
from mlaudit.stats.sample import ModelMeasurements, Sample, in_row_order

_IN_TABLE = ("precision", "recall", "f1", "roc_auc", "average_precision")

Influence = Shards[Values] | None


def one_label(rows: Predictions, label: int, names: Sequence[str] | None = None) -> Predictions:
    """As a binary task."""
    place = np.arange(len(rows)), label  # a copy, since a matrix's column is slow to read
    outputs = {name: rows.outputs[name].take(place) for name in names or rows.outputs}
    return replace(rows, truth=rows.truth[place], outputs=outputs)


def measure_labels(
    sample: Sample,
    name: str,
    keys: Sequence[str],
    paired: str | None,
    by_label: bool,
    summarise: Summarise | None,
) -> ModelMeasurements:
    has, (rows,) = output_kinds(sample.rows)[name], sample.rows.gather()
    result = ModelMeasurements(
        {key: undefined(has.lacks(sample.metrics[key]) or "") for key in keys}
    )
    metrics = [sample.metrics[key] for key in keys if not has.lacks(sample.metrics[key])]
    macro = [
        m for m in metrics if not (m.micro_of or m.needs is Decisions or m.method == "bootstrap")
    ]
    found = _macro(result, sample, name, macro, by_label, summarise)
    if micro := [metric for metric in metrics if metric.micro_of]:
        stacked = ConfusionStatistics(Sample(shard(_stacked(rows, name)), 2), name)
        for metric in micro:
            one = _binary(stacked, metric.micro_of or "", metric.key == paired)
            found[metric.key] = one.measurements[metric.micro_of or ""], _by_row(one, len(rows))
    for metric in metrics:
        if metric.method == "bootstrap":
            found[metric.key] = measure_called(sample, name, metric)
        elif metric.needs is Decisions:
            found[metric.key] = measure_mean(sample, name, metric, metric.key == paired)
    result.measurements |= {key: measurement for key, (measurement, _) in found.items()}
    result.influence = found[paired][1] if paired in found else None
    return result


def _macro(
    result: ModelMeasurements,
    sample: Sample,
    name: str,
    metrics: list[Metric],
    by_label: bool,
    summarise: Summarise | None,
) -> dict[str, tuple[Measurement, Influence]]:
    """Also fills in the table by label. The mean leaves out labels that never vary."""
    each: dict[str, list[Measurement]] = {metric.key: [] for metric in metrics}
    totals = {key: np.zeros(len(sample)) for key in each}
    pessimism = dict.fromkeys(each, 0.0)
    ranked = [metric.key for metric in metrics if metric.needs is Ranking]
    drawn = summarise if "roc_auc" in ranked else None
    for label in range(sample.classes):
        own = ConfusionStatistics(Sample(sample.rows.map(one_label, label, [name]), 2), name)
        matrix = own.cells.matrix()
        result.label_counts.append(matrix[:, :2].ravel().tolist())
        row: dict[str, Measurement] = {}
        influences: dict[str, Influence] = {}
        found = ModelMeasurements(row)
        if ranked:
            influences |= measure_ranking(found, own.sample, name, ranked, ranked, drawn)
        for key in (key for key in each if key not in ranked):
            one = _binary(own, key, True)
            row[key], influences[key] = one.measurements[key], one.influence
            pessimism[key] += own.pessimism(sample.metrics[key]) if label in sample.averaged else 0
        if label in sample.averaged:
            result.summaries += found.summaries if drawn else []
            for key in each:
                each[key].append(row[key])
                totals[key] += 0 if (kept := influences.get(key)) is None else _joined(kept)
        result.per_class += [{key: row[key] for key in _IN_TABLE if key in row}] * by_label
    return {key: _mean(sample, own, totals[key], pessimism[key]) for key, own in each.items()}


def _mean(
    sample: Sample, each: list[Measurement], total: Values, pessimism: float
) -> tuple[Measurement, Influence]:
    if not each:
        return undefined("one_class"), None
    if not all(one.defined for one in each):
        return undefined("label_never_flagged"), None
    influence = Shards[Values]([total / len(each)])
    value, optimism = np.mean([(one.value, one.optimism) for one in each], 0).tolist()
    method = "influence_score" if each[0].method == "wilson" else each[0].method
    mean = replace(each[0], value=value, optimism=optimism, method=method, denominator=None)
    mean = replace(mean, variance=sample.variance(influence), df=sample.df)
    if mean.method == "log_scale":
        return mean, influence
    mean = replace(mean, pessimism=pessimism / len(each))
    return of_average(mean, [one.size for one in each]), influence


def _binary(task: ConfusionStatistics, key: str, paired: bool) -> ModelMeasurements:
    """All metrics of a task's predicted classes share one tally."""
    if task.sample.metrics[key].needs is not Confusion:
        return measure(task.sample, task.name, [key], paired=key if paired else None)
    found = task.measurement(key)
    influence = task.influence(key) if paired and found.defined else None
    return ModelMeasurements({key: found}, influence=influence)


def _by_row(stacked: ModelMeasurements, rows: int) -> Influence:
    if stacked.influence is None:
        return None
    return Shards([_joined(stacked.influence).reshape(rows, -1).sum(axis=1)])


def _stacked(rows: Predictions, name: str) -> Predictions:
    """A row for each row and label. Those of one row, or of one given group, are a group."""
    width, output = rows.truth.shape[1], rows.outputs[name]
    group = np.arange(len(rows), dtype=np.int32) if rows.group is None else rows.group
    flat: list[Any] = [v if v is None else v.ravel() for v in (output.predicted, output.scores)]
    weight = None if rows.weight is None else rows.weight.repeat(width)
    outputs = {name: Output(*flat)}
    return Predictions(rows.truth.ravel(), outputs, weight, group.repeat(width))


def _joined(influence: Shards[Values]) -> Values:
    return np.concatenate(influence.collect(in_row_order))
