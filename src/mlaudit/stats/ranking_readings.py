"""ROC AUC and average precision with their influences, and the metrics that follow from them."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from mlaudit.core import formulas
from mlaudit.core.counts import Ranking
from mlaudit.core.formulas import METRICS, weighted_sum
from mlaudit.core.predictions import Predictions
from mlaudit.core.shards import Shards
from mlaudit.core.types import Flags, Floats, Values
from mlaudit.stats.intervals import Measurement, of_average, undefined
from mlaudit.stats.ranked import Ranked, Visit
from mlaudit.stats.sample import Sample, realised
from mlaudit.stats.stretches import ByClass

# Both are set by simulation; see docs/methods.md.
_AUC_TRIALS_PER_UNIT = 1.8
_PRECISION_OPTIMISM = 0.33

AREAS = ("roc_auc", "average_precision")
RANKING_KEYS = (*AREAS, "gini", "ks")


@dataclass
class RankingReadings:
    measurements: dict[str, Measurement] = field(default_factory=dict)
    per_class: dict[int, dict[str, Measurement]] = field(default_factory=dict)
    influence: Shards[Floats] | None = None
    visited: list[list[Any]] = field(default_factory=list)
    """By class, and then by stretch."""


def pick_scores(name: str, positive: int, rows: Predictions) -> tuple[Flags, Floats]:
    scores = rows.outputs[name].scores
    assert scores is not None
    return rows.truth == positive, scores if scores.ndim == 1 else scores[:, positive]


def read_ranking(
    sample: Sample,
    name: str,
    keys: Collection[str],
    paired: str | None = None,
    visit: Visit | None = None,
) -> RankingReadings:
    """Measure ``keys``, keeping the influence of ``paired``. ``visit`` sees each ranking."""
    if len(sample.present) < 2:
        return RankingReadings({key: undefined("one_class") for key in keys})
    areas = [key for key in AREAS if key in keys or (key == "roc_auc" and {"gini", "ks"} & {*keys})]
    paired_area = "roc_auc" if paired == "gini" else paired
    # Summing over groups or over classes needs each row's influence; a cell's is enough otherwise.
    by_row = bool(sample.group_codes) or not sample.binary
    sent = [key for key in areas if by_row or key == paired_area]
    result = RankingReadings()
    totals: dict[str, Shards[Floats]] = {}
    for positive in sample.judged.tolist():
        ranked = Ranked(sample.rows, partial(pick_scores, name, positive), visit, bool(sent))
        result.visited.append(ranked.visited)
        result.per_class[positive], influences = _one_against_rest(
            sample, positive, ranked, areas, sent, with_ks="ks" in keys
        )
        for key, influence in influences.items():
            totals[key] = influence.drain(np.add, totals[key]) if key in totals else influence
    if sample.binary:
        result.measurements = result.per_class[1]
        result.measurements |= (
            {"gini": _gini(result.measurements["roc_auc"])} if "gini" in keys else {}
        )
    else:
        for key in areas:
            totals[key] = totals[key].drain(np.divide, len(sample.judged))
            each = [measurements[key] for measurements in result.per_class.values()]
            result.measurements[key] = _macro(each, sample.variance(totals[key]))
    if paired_area in totals:
        kept = totals[paired_area]
        result.influence = kept.drain(realised).drain(np.multiply, 2) if paired == "gini" else kept
    result.measurements = {key: result.measurements[key] for key in keys}
    return result


def ranking_values(sample: Sample, name: str, keys: Collection[str]) -> dict[str, float]:
    """The values alone, which is all that a fold needs."""
    each = []
    for positive in sample.judged.tolist():
        ranked = Ranked(sample.rows, partial(pick_scores, name, positive))
        values = _values(ranked.collect(_stretch_sums, AREAS, "ks" in keys))
        each.append(values | {"gini": 2 * values["roc_auc"] - 1})
    return {key: math.fsum(values[key] for values in each) / len(each) for key in keys}


def _macro(each: list[Measurement], variance: float) -> Measurement:
    value, optimism = np.mean(
        [(measurement.value, measurement.optimism) for measurement in each], 0
    ).tolist()
    mean = replace(each[0], value=value, variance=variance, optimism=optimism)
    return of_average(mean, [measurement.size for measurement in each])


def _one_against_rest(
    sample: Sample,
    positive: int,
    ranked: Ranked,
    areas: list[str],
    sent: list[str],
    with_ks: bool,
) -> tuple[dict[str, Measurement], dict[str, Shards[Floats]]]:
    sums = ranked.collect(_stretch_sums, areas, with_ks)
    rows = _against_rest(sample.row_units, positive)
    # DeLong's variance divides by n - 1 within each class.
    scale = tuple(math.sqrt(count / max(count - 1, 1)) for count in rows)
    values = _values(sums)
    pulls = np.array([part.get("pull", (0, 0)) for part in sums])
    below = Shards[Floats](list(pulls[::-1].cumsum(axis=0)[::-1] - pulls))
    variances: dict[str, float] = {}
    if not sample.group_codes:
        parts = ranked.collect(
            _stretch_variances, {key: values[key] for key in areas}, scale, below
        )
        variances = {key: math.fsum(part[key] for part in parts) for key in areas}
    influences = {}
    for key in sent:
        terms = key, values[key], scale, below
        influences[key] = ranked.to_rows(_influence, *terms, last=key == sent[-1])
        if sample.group_codes or not sample.binary:
            influences[key] = influences[key].drain(realised)
        if sample.group_codes:
            variances[key] = sample.variance(influences[key])
    negatives, positives = _against_rest(sample.class_units, positive)
    measurements = {}
    if "roc_auc" in areas:
        size = _AUC_TRIALS_PER_UNIT * min(positives, negatives)
        auc = values["roc_auc"], variances["roc_auc"]
        measurements["roc_auc"] = Measurement(*auc, size, "delong_score", df=sample.df)
    if (key := "average_precision") in areas:
        # What one negative at the very top would cost; a sample often has none there.
        negative_mass, positive_mass = _against_rest(sample.mass, positive)
        share = negative_mass / negatives / positive_mass
        optimism = _PRECISION_OPTIMISM * values[key] * share * math.log1p(1 / share)
        precision = values[key], variances[key], positives
        measurements[key] = Measurement(
            *precision, "influence_score", df=sample.df, optimism=optimism
        )
    if with_ks:
        size = 1 / (1 / positives + 1 / negatives)
        measurements["ks"] = Measurement(values["ks"], size=size, method="kolmogorov")
    return measurements, influences


def _against_rest(units: Floats, positive: int) -> tuple[float, float]:
    return float(np.nansum(np.delete(units, positive))), float(units[positive])


def _gini(auc: Measurement) -> Measurement:
    return replace(auc, value=2 * auc.value - 1, variance=4 * auc.variance, lowest=-1.0)


def _stretch_sums(
    ranks: Ranking, _: ByClass, areas: Collection[str], with_ks: bool
) -> dict[str, Any]:
    sums: dict[str, Any] = {key: float(METRICS[key].formula(ranks)) for key in areas}
    if "average_precision" in areas:
        sums["pull"] = [pull.sum() for pull in _pulls(ranks)]
    if with_ks:
        sums["ks"] = float(formulas.ks(ranks))
    return sums


def _values(sums: list[dict[str, Any]]) -> dict[str, float]:
    """Areas add up over the stretches; KS is their largest."""
    merges: dict[str, Any] = dict.fromkeys(AREAS, math.fsum) | {"ks": max}
    return {
        key: min(merge(part[key] for part in sums), 1.0)
        for key, merge in merges.items()
        if key in sums[0]
    }


def _pulls(ranks: Ranking) -> ByClass:
    """What one more negative or positive above a cell does to the precision of its positives."""
    step = ranks.pos / np.square(ranks.tp + ranks.fp, dtype=float)
    return -step * ranks.tp, step * ranks.fp


def _influence(
    ranks: Ranking, _: ByClass, key: str, value: float, scale: tuple[float, float], below: Values
) -> ByClass:
    """The influence of a negative, and of a positive, of weight 1 in each cell."""
    positives, negatives = float(ranks.positives), float(ranks.negatives)
    if key == "roc_auc":  # a row's placement among the other class (DeLong et al. 1988)
        of_negative = ranks.pos * -0.5
        of_negative += ranks.tp
        of_negative -= value * positives
        of_negative *= scale[0] / (positives * negatives)
        of_positive = ranks.neg * 0.5
        of_positive -= ranks.fp
        of_positive += (1 - value) * negatives
        of_positive *= scale[1] / (positives * negatives)
        return of_negative, of_positive
    of_negative, of_positive = (pull[::-1].cumsum()[::-1] for pull in _pulls(ranks))
    of_positive += ranks.tp / (ranks.tp + ranks.fp)
    return (
        (of_negative + below[0]) * (scale[1] / positives),
        (of_positive + (below[1] - value)) * (scale[1] / positives),
    )


def _stretch_variances(
    ranks: Ranking, squares: ByClass, values: dict[str, float], scale: Any, below: Values
) -> dict[str, float]:
    return {
        key: sum(
            float(weighted_sum(weights, np.square(influence, out=influence)))
            for weights, influence in zip(
                squares, _influence(ranks, squares, key, value, scale, below), strict=True
            )
        )
        for key, value in values.items()
    }
