"""Whether the rows contradict a threshold that nobody chose, such as 0.5 or 0."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from mlaudit.core.predictions import Predictions
from mlaudit.core.tally import tally_matrix
from mlaudit.core.types import Values
from mlaudit.stats.results import DefaultRule
from mlaudit.stats.sample import Sample
from mlaudit.stats.thresholds import Rule, choose, labels_and_scores, score_range

ALMOST_NONE = 0.1
"""A threshold is of no use if it gets less than this share of either class right."""
_LARGE_GAIN = 0.25
# A default stays while it gets this share of each class right. A marker's zero may mean nothing.
_FAIR_SHARES = {"predict": 1 / 2, "half": 1 / 3, "zero": 1.0}
# Smirnov's one-sided 5% limit for Youden's index of scores that know nothing.
_SMIRNOV = 1.22
_RANGES = 1000


class Rates(NamedTuple):
    recall: float
    specificity: float

    @property
    def youden(self) -> float:
        return self.recall + self.specificity - 1


def contradicted(
    sample: Sample, name: str, default: DefaultRule, cut: float | None
) -> Rates | None:
    """The rates at ``cut``, or of the predicted classes, if Youden's threshold is far better.

    Either the default all but ignores a class, or it is much worse at telling the classes apart and
    makes more errors too. The second is never true of 0.5 on calibrated probabilities.
    """
    if len(sample.present) < 2:
        return None
    own = _rates(sample, name, cut)
    useless = min(own) < ALMOST_NONE
    if own.youden > 1 - _LARGE_GAIN or min(own) >= _FAIR_SHARES[default]:
        return None
    noise = _SMIRNOV * math.sqrt((1 / sample.counts).sum())

    def is_far_better(recall: Values, specificity: Values) -> Values:
        youden = recall + specificity - 1
        if useless:
            return youden > max(noise, 2 * own.youden)
        saved = (recall - own.recall) * sample.mass[1] + (
            specificity - own.specificity
        ) * sample.mass[0]
        return (saved > 0) & (youden - own.youden > max(noise, _LARGE_GAIN))

    # Most audits end here, which spares a long table a second sort.
    if not is_far_better(*_best_possible(sample, name)).any():
        return None
    best = _rates(sample, name, choose(sample.rows, name, Rule("youden")).threshold)
    return own if is_far_better(*best) else None


def _best_possible(sample: Sample, name: str) -> tuple[Values, Values]:
    """For each of some equal ranges, a recall and a specificity that no threshold in it exceeds."""
    counts = sample.rows.total(_by_range, name, *score_range(sample.rows, name))
    negatives, positives = counts.reshape(-1, 2).T / sample.mass[:, None]
    return positives[::-1].cumsum()[::-1], negatives.cumsum()


def _by_range(rows: Predictions, name: str, low: float, high: float) -> Values:
    truth, scores = labels_and_scores(name, rows)
    width = (high / _RANGES - low / _RANGES) or 1.0  # Their difference could overflow.
    places = (scores / width - low / width).astype(np.intp).clip(0, _RANGES)
    return np.bincount(2 * places + truth, rows.weight, 2 * _RANGES + 2)


def _rates(sample: Sample, name: str, threshold: float | None) -> Rates:
    negatives, positives = sample.rows.total(_flagged, name, threshold) / sample.mass
    return Rates(float(positives), 1 - float(negatives))


def _flagged(rows: Predictions, name: str, threshold: float | None) -> Values:
    """The weight of the flagged rows in each class."""
    truth, scores = labels_and_scores(name, rows)
    flagged: Values = (
        rows.outputs[name].predicted == 1 if threshold is None else scores >= threshold
    )
    return tally_matrix(truth.view(np.int8), flagged.view(np.int8), 2, rows.weight)[:, 1]
