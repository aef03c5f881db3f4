"""Every metric of one model on one set of rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mlaudit.core.counts import Cells, Confusion, Forecast, Ranking
from mlaudit.core.formulas import METRICS
from mlaudit.core.metric import Metric
from mlaudit.core.predictions import Predictions
from mlaudit.core.shards import Shards
from mlaudit.stats.confusion import ConfusionStatistics, confusion_value
from mlaudit.stats.intervals import undefined
from mlaudit.stats.means import MEANS, mean_value, measure_mean
from mlaudit.stats.range_counts import Summarise
from mlaudit.stats.ranking import measure_ranking, ranking_values
from mlaudit.stats.resampled import called_value, measure_called
from mlaudit.stats.sample import ModelMeasurements, Sample


class OutputKinds(NamedTuple):
    """Which kinds of output a model has."""

    predicted: bool
    scores: bool
    probabilities: bool
    finer_scores: bool
    """Its scores are something other than its probabilities."""
    low: bool

    def lacks(self, metric: Metric) -> str | None:
        """The reason why the model cannot have this metric, if there is one."""
        return (
            None
            if metric.output == "predicted" or getattr(self, metric.output)
            else f"needs_{metric.output}"
        )


def audit_keys(binary: bool) -> list[str]:
    """The metrics that every audit reports."""
    usual = (m for m in METRICS.values() if m.closed_form and not (m.descriptive or m.only_for))
    return [metric.key for metric in usual if binary or not metric.binary_only]


def output_kinds(rows: Shards[Predictions]) -> dict[str, OutputKinds]:
    return rows.first(_output_kinds)


def measure(
    sample: Sample,
    name: str,
    keys: Sequence[str],
    *,
    paired: str | None = None,
    by_class: bool = False,
    summarise: Summarise | None = None,
) -> ModelMeasurements:
    """Measure ``keys``. The influence of ``paired`` is kept, for comparing with other models."""
    if sample.multilabel:
        from mlaudit.stats.multilabel import measure_labels

        return measure_labels(sample, name, keys, paired, by_class, summarise)
    has, metrics = output_kinds(sample.rows)[name], sample.metrics
    measurements = {key: undefined(reason) for key in keys if (reason := has.lacks(metrics[key]))}
    wanted = _by_method(metrics[key] for key in keys if key not in measurements)
    result = ModelMeasurements(measurements)
    if wanted[Confusion]:
        confusion = ConfusionStatistics(sample, name)
        result.cells = confusion.cells
        measurements |= {key: confusion.measurement(key) for key in wanted[Confusion]}
        result.per_class = confusion.per_class() if by_class else []
        if paired in wanted[Confusion] and measurements[paired].defined:
            result.influence = confusion.influence(paired)
    for key in wanted[Forecast]:
        measurements[key], influence = measure_mean(sample, name, metrics[key], key == paired)
        result.influence = influence if key == paired else result.influence
    for key in wanted[Cells]:
        measurements[key], influence = measure_called(sample, name, metrics[key])
        result.influence = influence if key == paired else result.influence
    if wanted[Ranking]:
        kept = measure_ranking(result, sample, name, wanted[Ranking], [paired], summarise)
        result.influence = kept.get(paired or "", result.influence)
    result.measurements = {key: measurements[key] for key in keys}
    return result


def point_values(sample: Sample, name: str, keys: Sequence[str]) -> dict[str, float]:
    """The values of ``keys``, for which the model must have the outputs, without variances."""
    if sample.multilabel:
        return {key: found.value for key, found in measure(sample, name, keys).measurements.items()}
    wanted = _by_method(sample.metrics[key] for key in keys)
    values = ranking_values(sample, name, wanted[Ranking]) if wanted[Ranking] else {}
    if wanted[Confusion]:
        counts = ConfusionStatistics(sample, name).counts
        values |= {k: float(confusion_value(k, counts, sample)) for k in wanted[Confusion]}
    for key in wanted[Forecast]:
        values[key] = mean_value(sample, name, sample.metrics[key])
    for key in wanted[Cells]:
        values[key] = called_value(sample, name, sample.metrics[key])
    return values


def _by_method(metrics: Iterable[Metric]) -> dict[type, list[str]]:
    """Each way of measuring goes by its most usual input."""
    keys: dict[type, list[str]] = {Confusion: [], Ranking: [], Forecast: [], Cells: []}
    for metric in metrics:
        kind = Forecast if metric.needs in MEANS else metric.needs
        keys[Cells if metric.method == "bootstrap" else kind].append(metric.key)
    return keys


def _output_kinds(rows: Predictions) -> dict[str, OutputKinds]:
    return {
        name: OutputKinds(
            output.predicted is not None,
            output.scores is not None,
            output.probabilities is not None,
            output.scores is not output.decision_score,
            output.low,
        )
        for name, output in rows.outputs.items()
    }
