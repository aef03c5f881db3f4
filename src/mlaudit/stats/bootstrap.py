"""A seeded bootstrap that resamples counts, so that scores are sorted once for all replicates."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mlaudit.core.arithmetic import ratio, weighted_sum
from mlaudit.core.counts import Cells, ClassScores, Confusion, Ranking
from mlaudit.core.formulas import METRICS
from mlaudit.core.metric import Metric
from mlaudit.core.predictions import Predictions
from mlaudit.core.records import Estimate
from mlaudit.core.shards import Shards
from mlaudit.core.sorting import sort_order
from mlaudit.core.types import Floats, Ints, Values
from mlaudit.messages import warn
from mlaudit.stats.confusion import confusion_value
from mlaudit.stats.intervals import Measurement, undefined
from mlaudit.stats.means import MEANS, losses
from mlaudit.stats.sample import Sample, weighted
from mlaudit.stats.validation import MetricLike, ValidatedInput, check_count, check_seed

_MOST_REPLICATES = 10**7
_DRAWS_A_BLOCK = 1 << 15
_DRAWS_WORTH_THREADS = 1 << 22
# Drawing a cell's count outright costs about as much as drawing this many of its rows.
_ROWS_A_CELL = 12


class Statistic(NamedTuple):
    """A metric as a function of how much each cell holds, for any leading axes."""

    cells: Ints
    """Each row's cell."""
    size: int
    of: Callable[[Values], Values]
    weighs: bool = True
    """False when ``of`` wants plain counts, and applies the weights itself."""
    width: int = 0
    """The cells that it stands for, if more than ``size``. They fix a seed's resamples."""

    def of_rows(self, amounts: Values | None) -> Values:
        """The metric when each row counts for its amount, along the last axis, or else once."""
        return self.of(_tally(self.cells[None], amounts, self.size))


def replicate(
    metric: MetricLike, data: ValidatedInput, options: dict[str, Any], replicates: int, seed: int
) -> tuple[list[float], Floats]:
    """Each model's value, and its replicates on the resamples where all models have one."""
    rows, sample, names = data.rows, data.sample, list(data.given)
    count, seed = check_count(replicates, "replicates", 20, _MOST_REPLICATES), check_seed(seed)
    if not isinstance(metric, str):
        statistics = [_function_statistic(metric, data, name, options) for name in names]
    elif METRICS[metric].needs is Ranking and len(sample.present) < 2:
        return [math.nan] * len(names), np.empty((len(names), 0))
    else:
        statistics = [_metric_statistic(metric, data, name, options) for name in names]
    weight = rows.weight[None] if statistics[0].weighs and rows.weight is not None else None
    values = [float(statistic.of_rows(weight)[0]) for statistic in statistics]
    if sample.groups == 1:  # every resample would be the sample itself
        return values, np.empty((len(names), 0))
    draws = resample(statistics, rows, count, seed)
    defined = np.isfinite(draws).all(axis=0)
    if not defined.all() and np.isfinite(values).all():
        warn("stats.replicates_lost", lost=count - int(defined.sum()), count=count)
    return values, draws[:, defined]


def percentiles(value: float, draws: Floats, level: float) -> Estimate:
    if math.isnan(value) or len(draws) < 2:
        return Estimate(value, math.nan, math.nan, "none", reason="not_computable")
    places = np.array([1 - level, 1 + level]) / 2 * (len(draws) - 1)
    low, high = np.interp(places, np.arange(len(draws)), np.sort(draws)).tolist()
    return Estimate(value, low, high, "bootstrap", se=float(draws.std(ddof=1)))


def score_measurement(value: float, draws: Floats, sample: Sample) -> Measurement:
    """Percentiles have no width on perfectly separated scores; a score interval has."""
    if math.isnan(value) or len(draws) < 2:
        return undefined("one_class" if math.isnan(value) else "not_computable")
    variance = float(draws.var(ddof=1)) * (
        1 + 1 / sample.df
    )  # few groups' resamples vary too little
    found = Measurement(value, variance, 0, "bootstrap_score", df=sample.df)
    effect = sample.design_effect(found, found.error_scale / sample.row_units.min())
    return replace(found, size=float(sample.class_sizes(effect).min()))


def _metric_statistic(key: str, data: ValidatedInput, name: str, options: Any) -> Statistic:
    rows, sample = data.rows, data.sample
    metric, output, positions = sample.metrics[key], rows.outputs[name], np.arange(len(rows))
    if metric.needs is Cells:
        return called_statistic(rows, name, metric, sample.classes)
    if metric.needs in MEANS:
        loss, per = losses(rows, name, metric)

        def mean_loss(counts: Values) -> Values:
            total = counts.sum(-1) if per is None else weighted_sum(counts, per)
            return ratio(weighted_sum(counts, loss), total)

        return Statistic(positions, len(rows), mean_loss)
    if metric.needs is Confusion:
        assert output.predicted is not None
        return _confusion_statistic(key, rows.truth, output.predicted, sample)
    scores = output.scores
    assert scores is not None
    if sample.binary:
        return _ranking_statistic(rows.truth == 1, scores, key, options)
    each = [
        _ranking_statistic(rows.truth == code, scores[:, code], key, options)
        for code in sample.averaged
    ]
    return Statistic(positions, len(rows), lambda n: np.mean([one.of_rows(n) for one in each], 0))


def _confusion_statistic(key: str, truth: Ints, predicted: Ints, sample: Sample) -> Statistic:
    """The matrix's cells are resampled or, if they are fewer, the rows."""
    classes, right = sample.classes, truth == predicted

    def of_matrix(n: Values) -> Values:
        return confusion_value(key, Confusion.from_matrix(n.reshape(-1, classes, classes)), sample)

    def of_rows(n: Values) -> Values:
        sums = (truth, n * right), (predicted, n * ~right), (truth, n * ~right)
        counts = Confusion(*(_tally(codes[None], amounts, classes) for codes, amounts in sums))
        return confusion_value(key, counts, sample)

    if classes**2 > len(truth):
        return Statistic(np.arange(len(truth)), len(truth), of_rows, width=classes**2)
    return Statistic(truth.astype(np.intp) * classes + predicted, classes**2, of_matrix)


def called_statistic(rows: Predictions, name: str, metric: Metric, classes: int) -> Statistic:
    """A formula that takes one sample at a time."""
    answers, positions = getattr(rows.outputs[name], metric.output), np.arange(len(rows))
    if metric.needs is Cells:
        codes = rows.truth.astype(np.intp) * (classes + 1) + answers
        codes, cells = np.unique(codes, return_inverse=True)

    def call(times: Values) -> Any:
        if metric.needs is Cells:
            mass = np.bincount(cells, weighted(times, rows))
            mass = mass.astype(np.int64) if rows.weight is None else mass
            truth, predicted = np.divmod(codes[mass > 0], classes + 1)
            return metric.formula(Cells(truth, predicted, mass[mass > 0], classes))
        drawn = positions.repeat(times.astype(np.intp))
        weight = None if rows.weight is None else rows.weight[drawn]
        return metric.formula(ClassScores(rows.truth[drawn], answers[drawn], weight))

    return Statistic(positions, len(rows), lambda n: np.array([*map(call, n)], float), weighs=False)


def _function_statistic(
    metric: Callable[..., float], data: ValidatedInput, name: str, options: Any
) -> Statistic:
    """The caller's own function, which is given each resample's rows."""
    columns = [np.asarray(column) for column in (data.y_true, data.given[name])]
    truth, predicted = columns if data.kept is None else (c[data.kept] for c in columns)
    if name in data.rows.outputs:  # a threshold has turned the scores into classes
        predicted = np.array(data.classes)[data.rows.outputs[name].predicted]
    weight, positions = data.rows.weight, np.arange(len(truth))

    def call(times: Values) -> float:
        rows = positions.repeat(times.astype(np.intp))
        weighing = {} if weight is None else {"sample_weight": weight[rows]}
        return metric(truth[rows], predicted[rows], **weighing, **options)

    def of(counts: Values) -> Values:
        return np.array([call(times) for times in counts], float)

    return Statistic(positions, len(truth), of, weighs=False)


def _ranking_statistic(is_positive: Values, scores: Floats, key: str, options: Any) -> Statistic:
    """The negatives between two positives' scores are one cell, however many they are."""
    order = sort_order(scores)[::-1]
    ordered, positive = scores[order], is_positive[order]
    run = np.append(0, (ordered[1:] != ordered[:-1]).cumsum())
    if METRICS[key].roc_only:  # On the ROC curve, positives in a row make one straight rise.
        pure = np.bincount(run[~positive], minlength=run[-1] + 1) == 0
        run = np.append(0, ~(pure[1:] & pure[:-1])).cumsum()[run]
    holds_positive = np.bincount(run[positive], minlength=run[-1] + 1) > 0
    steps = int(holds_positive.sum())
    step = (holds_positive.cumsum() - holds_positive)[run]
    tied = holds_positive[run] & ~positive
    ties = bool(tied.any())
    # The cells: positives by step, negatives above each step and under the last, tied negatives.
    cells = np.empty(len(order), np.intp)
    cells[order] = step + np.where(positive, 0, np.where(tied, 2 * steps + 1, steps))

    def of(counts: Values) -> Values:
        pos, above = counts[:, :steps], counts[:, steps : 2 * steps]
        zero = counts.dtype.type(0)
        neg = counts[:, 2 * steps + 1 :] if ties else np.broadcast_to(zero, pos.shape)
        tp, fp = pos.cumsum(axis=1), (above + neg if ties else above).cumsum(axis=1)
        ranks = Ranking(pos, neg, tp, fp, tp[:, -1], fp[:, -1] + counts[:, 2 * steps])
        return METRICS[key].formula(ranks, **options)

    return Statistic(cells, (3 if ties else 2) * steps + 1, of)


def _tally(cells: Ints, amounts: Values | None, size: int) -> Values:
    """Add up ``amounts`` in ``size`` cells, separately along the first axis."""
    count = len(cells if amounts is None else amounts)
    slots = cells if count == 1 else cells + np.arange(count)[:, None] * size
    flat = None if amounts is None else amounts.ravel()
    return np.bincount(slots.ravel(), flat, count * size).reshape(count, -1)


def resample(statistics: Sequence[Statistic], rows: Predictions, count: int, seed: int) -> Floats:
    """``count`` replicates of each statistic, all on the same resamples of rows or of groups."""
    first, shares = statistics[0], None
    width = max(len(rows), *(statistic.width or statistic.size for statistic in statistics))
    plain = len(statistics) == 1 and rows.weight is None and rows.group is None
    if plain and first.size * _ROWS_A_CELL <= len(rows):
        shares, width = np.bincount(first.cells, minlength=first.size) / len(rows), first.size
    step = _DRAWS_A_BLOCK // width + 1

    def block(start: int) -> Values:
        # Each block has its own stream, so the result does not depend on the number of threads.
        rng, size = np.random.default_rng([seed, start]), min(step, count - start)
        if shares is None:
            return _draw_units(statistics, rows, rng, size)
        return [first.of(rng.multinomial(len(rows), shares, size))]

    threaded = first.weighs and count * width > _DRAWS_WORTH_THREADS
    blocks = Shards[int](range(0, count, step), None if threaded else 1)
    return np.concatenate(blocks.collect(block), axis=1)


def _draw_units(
    statistics: Sequence[Statistic], rows: Predictions, rng: np.random.Generator, size: int
) -> list[Values]:
    """Each statistic on ``size`` resamples of the rows, or of the groups."""
    weight = rows.weight if statistics[0].weighs else None
    group = rows.group
    units = len(rows) if group is None else int(group.max()) + 1
    picks = rng.integers(units, size=(size, units), dtype=np.uint16 if units < 1 << 16 else int)
    if group is None:
        amounts = None if weight is None else weight[picks]
        return [one.of(_tally(one.cells.take(picks), amounts, one.size)) for one in statistics]
    times = _tally(picks, None, units)[:, group]
    return [one.of_rows(times if weight is None else times * weight) for one in statistics]
