"""Metrics of the order of the scores, with variances from their influences."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from mlaudit.core.counts import ByClass, Ranking
from mlaudit.core.formulas import METRICS
from mlaudit.core.predictions import Predictions
from mlaudit.core.shards import Shards
from mlaudit.core.types import Flags, Floats, Values
from mlaudit.stats import delong
from mlaudit.stats.distributions import cost_of_few_groups
from mlaudit.stats.intervals import Measurement, of_average, undefined
from mlaudit.stats.range_counts import Summarise
from mlaudit.stats.sample import ModelMeasurements, Sample, in_row_order
from mlaudit.stats.sharded_ranking import ShardedRanking


def measure_ranking(
    result: ModelMeasurements,
    sample: Sample,
    name: str,
    keys: Sequence[str],
    paired: Collection[str | None],
    summarise: Summarise | None,
) -> dict[str, Shards[Floats]]:
    """Add ``keys`` to ``result``, and return the influences of those that are ``paired``."""
    for row in result.per_class:
        row |= dict.fromkeys(keys, undefined("absent_class"))
    if len(sample.present) < 2:
        result.measurements |= dict.fromkeys(keys, undefined("one_class"))
        return {}
    # A Kolmogorov distance has no influence, so the AUC's show how far the rows cluster.
    bases = _bases([*keys, "roc_auc"] if sample.group_codes and "ks" in keys else keys)
    kept = [key for key in keys if key in paired]
    # Summing over groups or over classes needs each row's influence; a cell's is enough otherwise.
    by_row = _with_influence(bases) if sample.group_codes or not sample.binary else _bases(kept)
    each, totals = [], dict[str, Shards[Floats]]()
    for code in sample.averaged.tolist():
        ranking = ShardedRanking(sample.rows, partial(_scores, name, code), summarise, bool(by_row))
        result.summaries.append(ranking.summaries)
        found, influences = _one_against_rest(sample, code, ranking, bases, by_row)
        each.append(found)
        if result.per_class:
            result.per_class[code] |= {key: _rescaled(key, found) for key in keys}
        for key, influence in influences.items():
            totals[key] = influence.drain(np.add, totals[key]) if key in totals else influence
    if not sample.binary:
        totals = {key: total.drain(np.divide, len(each)) for key, total in totals.items()}
        found = {k: _macro([one[k] for one in each], sample.variance(totals[k])) for k in bases}
    result.measurements |= {key: _rescaled(key, found) for key in keys}
    return {key: _rescaled_influence(key, totals) for key in kept}


def ranking_values(sample: Sample, name: str, keys: Sequence[str]) -> dict[str, float]:
    """The values alone, which is all that a fold needs."""
    bases, each = _bases(keys), []
    for code in sample.averaged.tolist():
        ranking = ShardedRanking(sample.rows, partial(_scores, name, code))
        each.append(_values(bases, np.array(ranking.collect(_range_sums, bases, False))))
    means = {key: Measurement(math.fsum(one[key] for one in each) / len(each)) for key in bases}
    return {key: _rescaled(key, means).value for key in keys}


def _scores(name: str, positive: int, rows: Predictions) -> tuple[Flags, Floats]:
    scores = rows.outputs[name].scores
    assert scores is not None
    return rows.truth == positive, scores if scores.ndim == 1 else scores[:, positive]


def _bases(keys: Sequence[str]) -> list[str]:
    """The metrics to work out, of which the others are rescalings."""
    return list(dict.fromkeys(METRICS[key].rescales or key for key in keys))


def _with_influence(keys: list[str]) -> list[str]:
    return [key for key in keys if METRICS[key].method != "kolmogorov"]


def _rescaled(key: str, found: dict[str, Measurement]) -> Measurement:
    metric = METRICS[key]
    if metric.rescales is None:
        return found[key]
    base = found[metric.rescales]
    value, variance = metric.lowest + metric.span * base.value, metric.span**2 * base.variance
    return replace(
        base, value=value, variance=variance, lowest=metric.lowest, highest=metric.highest
    )


def _rescaled_influence(key: str, found: dict[str, Shards[Floats]]) -> Shards[Floats]:
    metric = METRICS[key]
    if metric.rescales is None:
        return found[key]
    return found[metric.rescales].drain(in_row_order).drain(np.multiply, metric.span)


def _macro(each: list[Measurement], variance: float) -> Measurement:
    value, optimism = np.mean([(one.value, one.optimism) for one in each], 0).tolist()
    mean = replace(each[0], value=value, variance=variance, optimism=optimism)
    return of_average(mean, [one.size for one in each])


def _one_against_rest(
    sample: Sample, positive: int, ranking: ShardedRanking, keys: list[str], by_row: list[str]
) -> tuple[dict[str, Measurement], dict[str, Shards[Floats]]]:
    def against_rest(sizes: Floats) -> tuple[float, float]:
        rest = sizes[0] if sample.binary else np.nansum(np.delete(sizes, positive))
        return float(rest), float(sizes[positive])

    sums = np.array(ranking.collect(_range_sums, keys, True))
    values, slopes = _values(keys, sums), sums[..., 1:]
    below = Shards[Floats](slopes[::-1].cumsum(axis=0)[::-1] - slopes)
    # The groups' variance makes its own correction for the mean.
    bessel = (
        (1, 1) if sample.group_codes else delong.bessel_factors(*against_rest(sample.row_units))
    )
    terms, mass = (values, bessel, below), against_rest(sample.mass)
    variances, of_rows, influences = {}, {}, {}
    if not sample.group_codes and (summed := _with_influence(keys)):
        parts = ranking.collect(_range_variances, summed, *terms)
        variances = dict(zip(summed, map(math.fsum, zip(*parts, strict=True)), strict=True))
    for key in by_row:
        to_rows = partial(ranking.to_rows, last=key == by_row[-1])
        if METRICS[key].influence:
            influences[key] = to_rows(_influence, key, *terms, finish=tuple)
        else:  # Counts take far less room than the placements that they give.
            finish = partial(delong.placements, totals=mass, auc=values[key], bessel=bessel)
            influences[key] = to_rows(
                _rows_above, float if sample.weighted else np.int64, finish=finish
            )
        if sample.group_codes or not sample.binary:
            influences[key] = influences[key].drain(in_row_order)
        if sample.group_codes:
            variances[key], of_rows[key] = sample.variances(influences[key])
    found: dict[str, Measurement] = {}
    for key in sorted(values, key=lambda key: key not in variances):
        metric, value = METRICS[key], values[key]
        method = "delong_score" if metric.method == "delong" else metric.method or "influence_score"
        variance, limits = variances.get(key, math.nan), (metric.lowest, metric.highest)
        one, effect = Measurement(value, variance, 0, method, *limits, sample.df), 1.0
        if key in of_rows:
            effect = sample.design_effect(one, of_rows[key])
        elif sample.group_codes:
            effect = found["roc_auc"].design_effect * cost_of_few_groups(sample.df)
        units = against_rest(sample.class_sizes(effect))
        share = mass[0] / units[0] / mass[1]
        found[key] = replace(
            one,
            size=metric.prior_size(units) if metric.prior_size else units[1],
            optimism=metric.optimism(value, share) if metric.optimism else 0.0,
            design_effect=effect,
        )
    return found, influences


def _range_sums(ranks: Ranking, _: ByClass, keys: list[str], with_slopes: bool) -> Floats:
    """A row for each metric: its value on this score range, and the sums of its cell slopes."""
    sums = np.zeros((len(keys), 3))
    for row, metric in zip(sums, map(METRICS.__getitem__, keys), strict=True):
        row[0] = metric.formula(ranks)
        if with_slopes and metric.cell_slopes:
            row[1:] = [slope.sum() for slope in metric.cell_slopes(ranks)]
    return sums


def _values(keys: list[str], sums: Floats) -> dict[str, float]:
    """Areas add up over the score ranges; a Kolmogorov distance is their largest."""
    return {
        key: min(
            max(parts) if METRICS[key].method == "kolmogorov" else math.fsum(parts),
            METRICS[key].highest,
        )
        for key, parts in zip(keys, sums[..., 0].T.tolist(), strict=True)
    }


def _influence(
    ranks: Ranking, _: ByClass, key: str, values: dict[str, float], bessel: ByClass, below: Values
) -> ByClass:
    """The influence of a negative, and of a positive, of weight 1 in each cell."""
    influence = METRICS[key].influence
    if influence is None:
        totals = ranks.negatives, ranks.positives
        return delong.placements(delong.rows_above(ranks), totals, values[key], bessel)
    of_negative, of_positive = influence(ranks, values[key], below[list(values).index(key)])
    scale = bessel[1] / float(ranks.positives)
    return of_negative * scale, of_positive * scale


def _rows_above(ranks: Ranking, _: ByClass, dtype: type) -> ByClass:
    negatives, positives = (each.astype(dtype, copy=False) for each in delong.rows_above(ranks))
    return negatives, positives


def _range_variances(
    ranks: Ranking, squares: ByClass, keys: list[str], *terms: Values
) -> list[float]:
    return [delong.variance(_influence(ranks, squares, key, *terms), squares) for key in keys]
