"""Whether the rows contradict a threshold that nobody chose, such as 0.5 or 0."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from mlaudit.core.predictions import Predictions
from mlaudit.core.types import Values
from mlaudit.stats.results import DefaultRule
from mlaudit.stats.sample import Sample
from mlaudit.stats.thresholds import Rule, choose, labels_and_scores

ALMOST_NONE = 0.1
"""A threshold is of no use if it gets less than this share of either class right."""
_LARGE_GAIN = 0.25
# A default stays while it gets this share of each class right. A marker's zero may mean nothing.
_FAIR_SHARES = {"predict": ALMOST_NONE, "half": 1 / 3, "zero": 1.0}
# Smirnov's one-sided 5% limit for Youden's index of scores that know nothing.
_SMIRNOV = 1.22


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
    best = _rates(sample, name, choose(sample.rows, name, Rule("youden")).threshold)
    noise = _SMIRNOV * math.sqrt((1 / sample.counts).sum())
    if useless:
        return own if best.youden > max(noise, 2 * own.youden) else None
    fewer_errors = np.dot(np.subtract(best, own), sample.mass[::-1]) > 0
    return own if fewer_errors and best.youden - own.youden > max(noise, _LARGE_GAIN) else None


def _rates(sample: Sample, name: str, threshold: float | None) -> Rates:
    negatives, positives = sample.rows.total(_flagged, name, threshold) / sample.mass
    return Rates(float(positives), 1 - float(negatives))


def _flagged(rows: Predictions, name: str, threshold: float | None) -> Values:
    """The weight of the flagged rows in each class."""
    truth, scores = labels_and_scores(name, rows)
    flagged = rows.outputs[name].predicted == 1 if threshold is None else scores >= threshold
    return np.bincount(truth[flagged], None if rows.weight is None else rows.weight[flagged], 2)
