"""The score of the best of several models, less the luck that made it the best."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mlaudit.core.metric import Metric
from mlaudit.core.records import Estimate
from mlaudit.core.types import Floats

_DRAWS = 2000


def selection_bias(behind: Floats, gap_variances: Floats) -> float:
    """How far the first model's score flatters it, by bootstrap bias correction.

    Tsamardinos, Greasidou and Borboudakis (2018) pick the best model on each resample and score it
    on the rows left out. What a resample adds to a score, those rows lack, and it is close to
    normal. So it is drawn from the variances of the models' gaps, and no row is read again.
    ``behind`` is each model's distance from the first.
    """
    to_first = gap_variances[0]
    values, vectors = np.linalg.eigh((to_first + to_first[:, None] - gap_variances) / 2)
    root = (vectors * np.sqrt(values.clip(0))) @ vectors.T
    luck = np.random.default_rng(0).standard_normal((_DRAWS, len(behind))) @ root
    luck = np.concatenate([luck, -luck])
    picked = (luck - behind).argmax(axis=1)
    return max(float(np.mean(behind[picked] + luck[np.arange(len(luck)), picked])), 0.0)


def corrected(found: Estimate, bias: float, metric: Metric) -> Estimate:
    """The bound on the better side stays, since the best model may have had no luck at all."""
    shift = -bias if metric.higher_is_better else bias

    def moved(value: float) -> float:
        return min(max(value + shift, metric.lowest), metric.highest)

    def widened(low: float, high: float) -> tuple[float, float]:
        return min(low, moved(low)), max(high, moved(high))

    low, high = widened(found.low, found.high)
    one_sided = found.one_sided and widened(*found.one_sided)
    found = replace(found, value=moved(found.value), method="bootstrap_corrected", se=None)
    return replace(found, low=low, high=high, one_sided=one_sided)
