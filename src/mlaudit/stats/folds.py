"""Cross-validated figures: means over folds with Nadeau and Bengio's (2003) corrected variance."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mlaudit.core.formulas import METRICS
from mlaudit.core.predictions import Predictions
from mlaudit.core.study import Fold, RowSet
from mlaudit.core.types import Flags
from mlaudit.stats.intervals import Measurement
from mlaudit.stats.measure import output_kinds, point_values
from mlaudit.stats.sample import Sample

_FEWEST_DF = 4

FoldScores = dict[str, list[float]]


def in_folds(rows: Predictions, chosen: Flags) -> Flags:
    return chosen[rows.fold]


def first_repeat(rows: RowSet, classes: int) -> Sample:
    """The sample in which each row of the set counts once."""
    everything, repeat = Sample(rows.rows, classes), np.array([f.repeat for f in rows.folds])
    return everything.where(in_folds, repeat == repeat.min()) if repeat.any() else everything


class CrossValidation:
    """Out-of-fold predictions, by fold and by repeat."""

    def __init__(self, everything: Sample, folds: Sequence[Fold]) -> None:
        self._everything = everything
        self.folds = folds
        repeat = np.array([fold.repeat for fold in folds])
        self._repeats = [everything]
        if repeat.any():
            self._repeats = [everything.where(in_folds, repeat == r) for r in np.unique(repeat)]
        self.first = self._repeats[0]
        """The first repeat, in which each row counts once."""
        self.width = int(np.count_nonzero(repeat == repeat.min()))
        self._overlap = sum(f.test_rows for f in folds) / max(sum(f.train_rows for f in folds), 1)
        self.scores: dict[str, FoldScores] = {}
        self.complete_folds = 0
        """How many folds hold every class."""

    def score(self, keys: Sequence[str]) -> None:
        """Fill in ``scores``, for each model and each of ``keys`` that it can give."""
        everything = self._everything
        for name, has in output_kinds(everything.rows).items():
            self.scores[name] = {key: [] for key in keys if not has.lacks(key)}
        for index in range(len(self.folds)):
            fold = everything.where(in_folds, np.arange(len(self.folds)) == index)
            complete = len(fold.present) == max(len(everything.present), 2)
            self.complete_folds += complete
            for name, scores in self.scores.items():
                defined = [key for key in scores if complete or not METRICS[key].needs_every_class]
                values = point_values(fold, name, defined)
                for key, series in scores.items():
                    series.append(values.get(key, math.nan))

    def across(self, name: str, key: str, fixed: Measurement) -> Measurement:
        """The cross-validated measurement. ``fixed`` takes the first repeat's scores as given."""
        if not fixed.defined:
            return fixed
        if not self._must_pool(name, key):
            return self._mean(self.scores[name][key], fixed)
        again = [point_values(repeat, name, [key])[key] for repeat in self._repeats[1:]]
        return self._pooled(replace(fixed, value=float(np.mean([fixed.value, *again]))))

    def gap(self, a: str, b: str, key: str, fixed: Measurement, difference: float) -> Measurement:
        """The same for a difference between two models."""
        if not fixed.defined:
            return fixed
        if self._must_pool(a, key) or self._must_pool(b, key):
            return self._pooled(replace(fixed, value=difference))
        return self._mean(np.subtract(self.scores[a][key], self.scores[b][key]).tolist(), fixed)

    def _must_pool(self, name: str, key: str) -> bool:
        if len(self.folds) < 2 or np.isnan(self.scores[name][key]).any():
            return True
        rarest = self.first.counts[self.first.averaged].min()
        return bool(rarest < METRICS[key].fewest_positives_a_fold * self.width)

    def _mean(self, scores: list[float], fixed: Measurement) -> Measurement:
        mean = math.fsum(scores) / len(scores)
        df = len(scores) - 1
        variance = float(np.var(scores, ddof=1)) * (1 / len(scores) + self._overlap)
        if df < _FEWEST_DF and not math.isnan(fixed.variance):
            # Two or three folds say too little of their own spread, so the rows make up the rest.
            expected = self._pooled(fixed).variance
            variance, df = (df * variance + (_FEWEST_DF - df) * expected) / _FEWEST_DF, _FEWEST_DF
        floor = replace(fixed, value=mean)
        return replace(floor, variance=variance, method="corrected_t", df=df, floor=floor)

    def _pooled(self, fixed: Measurement) -> Measurement:
        """Pooling leaves no spread to correct, so the variance is raised by the same factor."""
        factor = 1 + self.width * self._overlap
        variance, size = fixed.variance * factor, fixed.size / factor
        return replace(fixed, variance=variance, size=size, pooled=True)
