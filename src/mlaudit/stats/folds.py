"""Cross-validated figures: means over folds with Nadeau and Bengio's (2003) corrected variance,
and the gaps between models."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mlaudit.core.predictions import Predictions
from mlaudit.core.study import Fold, RowSet
from mlaudit.core.types import Flags
from mlaudit.stats.intervals import Measurement
from mlaudit.stats.measure import output_kinds, point_values
from mlaudit.stats.sample import Sample

_FEWEST_DF = 4
# Of Nadeau and Bengio's term, which suits a learner that follows its rows' every accident.
_SHARE_OF_OVERLAP = 0.45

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
        everything, metrics = self._everything, self._everything.metrics
        for name, has in output_kinds(everything.rows).items():
            self.scores[name] = {key: [] for key in keys if not has.lacks(metrics[key])}
        for index in range(len(self.folds)):
            fold = everything.where(in_folds, np.arange(len(self.folds)) == index)
            complete = len(fold.varied) == max(len(everything.varied), 1)
            self.complete_folds += complete
            for name, scores in self.scores.items():
                defined = [key for key in scores if complete or not metrics[key].needs_every_class]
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
        fixed = replace(fixed, value=difference)
        pooled = self._must_pool(a, key) or self._must_pool(b, key)
        gaps = [] if pooled else np.subtract(self.scores[a][key], self.scores[b][key]).tolist()
        if self.folds[0].train is None:
            return self._gap_from_rows(fixed, gaps)
        return self._pooled(fixed) if pooled else self._mean(gaps, fixed)

    def _gap_from_rows(self, fixed: Measurement, gaps: list[float]) -> Measurement:
        """Where the folds divide the rows, the rows give the variance (Bayle et al. 2020).

        It is raised for what the rows do to the fits as well. Any spread of the folds beyond that,
        as an erratic learner has, is added with its own few degrees of freedom (Satterthwaite).
        """
        of_rows = fixed.variance * (1 + _SHARE_OF_OVERLAP * self.width * self._overlap)
        of_folds = float(np.var(gaps, ddof=1)) / self.width if gaps else 0.0
        # The rows' variance is itself estimated, chiefly from those of the scarcer class.
        variance, df = max(of_rows, of_folds), min(fixed.df, max(fixed.size / 2, 1))
        if of_folds > of_rows:
            share = of_rows / variance
            df = 1 / (share**2 / df + (1 - share) ** 2 / (len(gaps) - 1))
        return replace(fixed, variance=variance, method="cv_influence", df=df, pooled=not gaps)

    def _must_pool(self, name: str, key: str) -> bool:
        metric = self.first.metrics[key]
        if metric.pooled or len(self.folds) < 2 or np.isnan(self.scores[name][key]).any():
            return True
        rarest = self.first.positives[self.first.averaged].min()
        return bool(rarest < metric.fewest_positives_a_fold * self.width)

    def _mean(self, scores: list[float], fixed: Measurement) -> Measurement:
        mean = math.fsum(scores) / len(scores)
        df = len(scores) - 1
        variance = float(np.var(scores, ddof=1)) * (1 / len(scores) + self._overlap)
        if df < _FEWEST_DF and not math.isnan(fixed.variance):
            # Two or three folds say too little of their own spread, so the rows make up the rest.
            expected = self._pooled(fixed).variance
            variance, df = (df * variance + (_FEWEST_DF - df) * expected) / _FEWEST_DF, _FEWEST_DF
        # A fold's figure rests on fewer rows, and so runs lower than that of all.
        floor = replace(fixed, value=mean, pessimism=fixed.pessimism * self.width)
        return replace(floor, variance=variance, method="corrected_t", df=df, floor=floor)

    def _pooled(self, fixed: Measurement) -> Measurement:
        """Pooling leaves no spread to correct, so the variance is raised by the same factor."""
        factor = 1 + self.width * self._overlap
        variance, size = fixed.variance * factor, fixed.size / factor
        return replace(fixed, variance=variance, size=size, pooled=True)
